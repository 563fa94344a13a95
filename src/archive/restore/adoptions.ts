import pMap from 'p-map';
import type { Kind } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import type { Outcome } from './outcome.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { toApiError } from '../../kube/errors.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import { handBack, handedBack, ownersManagerOf } from './managers.ts';
import type { Caveat } from './manifest.ts';
import type { Owners } from './owners.ts';
import { AT_ONCE, DeletedMeanwhile, revise } from './retrying.ts';

/** On an object that came back before its owner, until it is given to that. It lets a second run finish the job. */
export const AWAITS_OWNER = 'kubesweep.io/awaits-owner';

/** Only the metadata is kept, since there may be thousands. */
interface Orphan {
  readonly kind: Kind;
  readonly saved: KubeObject;
  readonly live: KubeObject;
}

/** Gives each object that came back before its owner to that owner. */
export class Adoptions {
  readonly #orphans: Orphan[] = [];

  constructor(
    private readonly client: Client,
    private readonly owners: Owners,
  ) {}

  /** Returns whether it is still to be given to an owner. `isWaiting`: one of its owners has yet to come back. */
  consider(kind: Kind, { metadata: saved }: KubeObject, { metadata: live }: KubeObject, isWaiting: boolean): boolean {
    // One that has outlasted its owner so far is about to be collected, unless it gets the new one. One that has come back
    // with another of its owners would go with that alone. That owner may have been taken off it before this copy was made.
    const { ownerReferences: owners = [] } = saved;
    const mayHaveOthers = owners.length > 1 || owners.some(({ controller }) => !controller);
    const isShared = mayHaveOthers && (live.ownerReferences?.length ?? 0) > 0;
    const needsOwner = (live.uid === saved.uid || isShared) && isWaiting && !live.deletionTimestamp;
    if (!needsOwner && valueOf(live.annotations, AWAITS_OWNER) !== saved.uid) return false;
    this.#orphans.push({ kind, saved: { metadata: saved }, live: { metadata: live } });
    return true;
  }

  /** Gives what went wrong. */
  async finish(): Promise<Outcome[]> {
    const adopt = async (orphan: Orphan): Promise<Outcome[]> => {
      const caveats = await this.#adopt(orphan).catch((error: unknown) => [
        { text: `it could not be given to its owner: ${toApiError(error).message}` },
      ]);
      return caveats.length > 0
        ? [{ object: referenceTo(orphan.kind, orphan.saved.metadata), result: 'failed', caveats }]
        : [];
    };
    return (await pMap(this.#orphans, adopt, { concurrency: AT_ONCE })).flat();
  }

  async #adopt({ kind, saved, live }: Orphan): Promise<Caveat[]> {
    const { references, isWaiting } = await this.owners.resolve(saved);
    // Its owner is not back, which has been reported.
    if (isWaiting) return [];
    const manager = ownersManagerOf(saved);
    function patchFor(current: KubeObject) {
      const { ownerReferences: present = [], annotations, deletionTimestamp } = current.metadata;
      if (deletionTimestamp) throw new DeletedMeanwhile();
      const added = references.filter(({ uid }) => !present.some((other) => other.uid === uid));
      if (added.length === 0 && valueOf(annotations, AWAITS_OWNER) === undefined) return undefined;
      // In the name of their manager, one write can set the owners and hand the other fields back.
      const managedFields = manager === undefined ? undefined : handedBack(current, saved);
      return {
        metadata: { ownerReferences: [...present, ...added], annotations: { [AWAITS_OWNER]: null }, managedFields },
      };
    }
    const adopted = await revise(this.client, kind, live, patchFor, manager);
    return (await handBack(this.client, kind, adopted, saved)).filter(({ isLoss }) => isLoss);
  }
}
