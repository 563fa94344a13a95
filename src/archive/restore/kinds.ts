import { at, listAt, textAt } from '../../api/json.ts';
import type { Kind } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import { listOne } from '../../kube/list.ts';
import type { SavedObject } from '../reader.ts';
import { retrying } from './retrying.ts';

/** The kinds that a CRD defines. The API server takes a moment to serve a new one, and with a client this waits for that. */
export async function kindsOf(crd: SavedObject, client: Client | undefined): Promise<Kind[]> {
  const [group = '', scope] = ['group', 'scope'].map((key) => textAt(crd, 'spec', key));
  const [kind = '', plural = ''] = ['kind', 'plural'].map((key) => textAt(crd, 'spec', 'names', key));
  const served = listAt(crd, 'spec', 'versions').filter((version) => at(version, 'served') === true);
  const apiVersions = served.map((version) => `${group}/${textAt(version, 'name') ?? ''}`);
  const kinds = apiVersions.map((apiVersion) => ({
    group,
    apiVersion,
    kind,
    plural,
    namespaced: scope === 'Namespaced',
  }));
  const [first] = kinds;
  // If it never does, each instance says so.
  if (client && first) await retrying([404, 429, 503], () => listOne(client, first, undefined)).catch(() => undefined);
  return kinds;
}
