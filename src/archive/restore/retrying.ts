import type { Kind } from '../../api/kind.ts';
import { RESTORE_MANAGER } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { amend } from '../../kube/write/records.ts';
import { backoff } from '../../runtime/backoff.ts';
import { sleep } from '../../runtime/clock.ts';

/** How many objects are on their way at once. */
export const AT_ONCE = 32;

const ATTEMPTS = 6;
/** A conflict is over as soon as it is reported. */
const LONGEST_AFTER_CONFLICT = 100;

export async function retrying<Value>(statuses: readonly number[], attempt: () => Promise<Value>): Promise<Value> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (thrown) {
      const { status, retryAfter } = toApiError(thrown);
      if (!statuses.includes(status) || failures + 1 >= ATTEMPTS) throw thrown;
      await sleep(backoff(failures, status === 409 ? LONGEST_AFTER_CONFLICT * 2 ** failures : 4000, retryAfter));
    }
  }
}

export class DeletedMeanwhile extends Error {
  override message = 'it has been deleted meanwhile, so run this again';
}

type Patch = Parameters<typeof amend>[3];

/** Patches an object that controllers are changing too. `patchFor` is asked for each version, and may give nothing. */
export function revise(
  client: Client,
  kind: Kind,
  known: KubeObject,
  patchFor: (live: KubeObject) => Patch | undefined,
  manager = RESTORE_MANAGER,
): Promise<KubeObject> {
  let attempts = 0;
  return retrying([404, 409, 429], async () => {
    const live = attempts++ === 0 ? known : await get(client, kind, known.metadata);
    if (!live || live.metadata.uid !== known.metadata.uid) throw new DeletedMeanwhile();
    const patch = patchFor(live);
    return patch ? amend(client, kind, live, patch, manager) : live;
  });
}
