import type { Reference } from '../../api/status.ts';
import type { Instant } from '../../runtime/duration.ts';

/** A policy will delete `root`, and that removes the object in question. */
export interface Taking {
  readonly policy: string;
  readonly deleteAt: Instant;
  readonly root: Reference;
}

/** An object, and all above it whose deletion can take it along. The graph gives one, and so does a climb by requests. */
export interface Lineage {
  /** Those that policies plan for this very object. */
  readonly deletions: readonly (Taking & { readonly orphans: boolean })[];
  /** It goes with the last of these. `undefined` is one that is not known to go. */
  readonly owners: (Lineage | undefined)[];
  /** It goes with the first of these: its Namespace, its CRD, its claim or its Application. */
  readonly containers: Lineage[];
  /** Its dependents outlast it, whoever deletes it. */
  readonly orphans: boolean;
}

/** The first deletion of something above it that takes it along. */
export function firstTaking(object: Lineage): Taking | undefined {
  /** A circle of owners ends at an object whose answer is still open. */
  const answers = new Map<Lineage, Taking | undefined>();

  function fromAbove(one: Lineage): Taking | undefined {
    if (answers.has(one)) return answers.get(one);
    answers.set(one, undefined);
    const ends = one.owners.map((owner) => (owner && !owner.orphans ? endOf(owner, true) : undefined));
    const [last] = ends.every((end) => end !== undefined) ? ends.sort((a, b) => b.deleteAt - a.deleteAt) : [];
    const end = earliest([last, ...one.containers.map((container) => endOf(container, false))]);
    answers.set(one, end);
    return end;
  }

  function endOf(one: Lineage, asOwner: boolean): Taking | undefined {
    const own = one === object ? [] : one.deletions.filter(({ orphans }) => !asOwner || !orphans);
    return earliest([...own, fromAbove(one)]);
  }

  const taking = fromAbove(object);
  return taking && { policy: taking.policy, deleteAt: taking.deleteAt, root: taking.root };
}

export function earliest<Deletion extends { readonly deleteAt: Instant }>(
  deletions: readonly (Deletion | undefined)[],
): Deletion | undefined {
  return deletions.filter((deletion) => deletion !== undefined).sort((a, b) => a.deleteAt - b.deleteAt)[0];
}
