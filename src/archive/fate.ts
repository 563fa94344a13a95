import { groupOf, is } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { RELEASE } from '../api/release.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import { toApiError } from '../kube/errors.ts';
import { lookUp } from '../kube/list.ts';
import type { Description } from './format.ts';

/** What has become of an object that was saved. `unknown`: its kind may not be listed. */
export type Fate = 'deleted' | 'terminating' | 'live' | 'unknown';

/** Nothing while its API is down, since discovery may then lack its kind. */
export async function fateOf(
  client: Client,
  catalog: Catalog,
  saved: Description['object'],
): Promise<Fate | undefined> {
  const isDown = catalog.unavailable.some((apiVersion) => groupOf(apiVersion) === groupOf(saved.apiVersion));
  if (isDown) return undefined;
  const kind = [...catalog.preferred, RELEASE].find((served) => is(served, saved.kind, groupOf(saved.apiVersion)));
  if (!kind) return 'deleted';
  try {
    const found: KubeObject | undefined = await lookUp(client, kind, saved);
    if (found?.metadata.uid !== saved.uid) return 'deleted';
    return found.metadata.deletionTimestamp ? 'terminating' : 'live';
  } catch (error) {
    if (toApiError(error).forbidden) return 'unknown';
    throw error;
  }
}
