import { resourceName } from '../api/kind.ts';
import type { Readiness, Reference, State } from '../api/status.ts';
import { TO_DELETE } from '../cache/phase.ts';
import type { PolicyViews } from '../cache/policy-views.ts';
import { evaluationOf, type Entry, type Matched, type View } from '../cache/view.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import { isDryRun, type Policy } from '../policy/policy.ts';
import { END_OF_TIME, formatTime } from '../runtime/timestamp.ts';
import { reportOn, type ObjectReport } from './object-report.ts';
import type { Plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';
import { specChanges, type FieldChange } from './spec-changes.ts';

export type Fate = State | 'unmatched';

export interface ChangedObject extends Reference, Partial<Omit<ObjectReport, 'state'>> {
  readonly before: Fate;
  readonly after: Fate;
}

export interface ClaimsInReach {
  readonly count: number;
  readonly storageBytes: number;
  /** The first few, as `NAMESPACE/NAME`. */
  readonly names: readonly string[];
}

const CLAIMS_NAMED = 5;

/** What applying one file's policy would change. */
export interface Diff {
  readonly name: string;
  readonly change: 'new' | 'changed' | 'unchanged';
  readonly fields: readonly FieldChange[];
  readonly counts: {
    /** They would go, now or once their notice has stood, and would not have. */
    readonly newlyDue: number;
    readonly noLongerDue: number;
    readonly otherChanges: number;
    /** They were due already, and a dry run or a suspension no longer holds them. */
    readonly noLongerHeld: number;
    /** Still waiting, for an earlier or a later deadline. */
    readonly sooner: number;
    readonly later: number;
    readonly finalizersNewlyDue: number;
    /** The policy did not match them, and now does, whatever their state. */
    readonly newlyMatched: number;
  };
  /** The bound claims that had no deadline, by themselves or with what takes them along, and now have one. */
  readonly claims: ClaimsInReach;
  /** The new policy writes nothing. */
  readonly isDryRun: boolean;
  readonly problem: Readiness | undefined;
  readonly notes: string[];
  /** Newly due first. */
  objects(): Iterable<ChangedObject>;
}

const NO_CHANGES = {
  newlyDue: 0,
  noLongerDue: 0,
  otherChanges: 0,
  noLongerHeld: 0,
  sooner: 0,
  later: 0,
  finalizersNewlyDue: 0,
  newlyMatched: 0,
};
const LISTED = ['newlyDue', 'noLongerDue', 'otherChanges'] as const;

export function unchanged(policy: Policy): Diff {
  const claims = { count: 0, storageBytes: 0, names: [] };
  const none = { fields: [], counts: NO_CHANGES, claims, problem: undefined, notes: [], objects: () => [] };
  return { name: policy.name, change: 'unchanged', isDryRun: isDryRun(policy.spec), ...none };
}

/** `plan` is that of `newer`. Both must have been counted in this snapshot. */
export function diffOf(snapshot: Snapshot, older: PolicyViews | undefined, newer: PolicyViews, plan: Plan): Diff {
  const isLifted = older !== undefined && isDryRun(older.policy.spec) && !isDryRun(newer.policy.spec);
  const fateOf = (side: Matched | undefined): Fate =>
    (side && evaluationOf(side.entry, side.view)?.objectState?.state) ?? 'unmatched';
  const goes = (side: Matched | undefined) =>
    side !== undefined && (side.view.has(side.entry, TO_DELETE) || snapshot.waitsOnlyForNotice(side.view, side.entry));

  function sortOf(before: Matched | undefined, after: Matched | undefined): keyof typeof NO_CHANGES | undefined {
    // To drop a notice makes due at once what was to have had one.
    const isHastened = fateOf(after) === 'due' && fateOf(before) === 'waiting';
    if (goes(after) && (!goes(before) || isHastened)) return 'newlyDue';
    if (goes(before) && !goes(after)) return 'noLongerDue';
    if (fateOf(before) !== fateOf(after)) return 'otherChanges';
    if (goes(after)) return isLifted ? 'noLongerHeld' : undefined;
    if (!before || !after || fateOf(after) !== 'waiting') return undefined;
    const [from, to] = [before.view.dueAt(before.entry), after.view.dueAt(after.entry)];
    return from === to ? undefined : to < from ? 'sooner' : 'later';
  }

  let soonest = Infinity;
  const counts = { ...NO_CHANGES, finalizersNewlyDue: newRemovals(snapshot, isLifted ? undefined : older, newer) };
  for (const [before, after] of pairs(snapshot, older, newer)) {
    const sort = sortOf(before, after);
    if (sort) counts[sort]++;
    if (!before && newer.policy.deletes) counts.newlyMatched++;
    if (sort === 'sooner' && after) soonest = Math.min(soonest, after.view.dueAt(after.entry));
  }

  function* objects(): Generator<ChangedObject> {
    for (const wanted of LISTED.filter((sort) => counts[sort] > 0)) {
      for (const [before, after] of pairs(snapshot, older, newer)) {
        const side = after ?? before;
        if (sortOf(before, after) !== wanted) continue;
        const report = after && reportOn(snapshot, after.view, after.entry);
        const fates = { before: fateOf(before), after: fateOf(after) };
        yield Object.assign(referenceTo(side.view.scope.kind, side.entry.summary), fates, report, { state: undefined });
      }
    }
  }
  return {
    name: plan.name,
    change: older ? 'changed' : 'new',
    fields: older ? specChanges(older.policy, newer.policy) : [],
    counts,
    claims: claimsInReach(snapshot, isLifted ? undefined : older, newer),
    isDryRun: isDryRun(newer.policy.spec),
    // An older version that names a kind which is not served matches nothing of it, and that is all there is to know.
    problem:
      plan.problem ?? (['Forbidden', 'ListFailed'].includes(older?.problem?.reason ?? '') ? older?.problem : undefined),
    notes: [
      ...(soonest <= END_OF_TIME ? [`the first of those that are due sooner is due at ${formatTime(soonest)}`] : []),
      ...plan.notes,
      ...Object.entries(plan.overlaps).map(
        ([name, count]) => `the policy ${name} also matches ${count} of its objects, and acts on its own`,
      ),
    ],
    objects,
  };
}

/** Each object that either version matches, once, though they name its kind in different versions. */
function* pairs(snapshot: Snapshot, older: PolicyViews | undefined, newer: PolicyViews) {
  const [olderViews, newerViews] = [older?.counted ?? [], newer.counted];
  for (const [after, before] of matches(snapshot, newerViews, olderViews)) yield [before, after] as const;
  for (const [before, after] of matches(snapshot, olderViews, newerViews)) {
    if (!after) yield [before, undefined] as const;
  }
}

function* matches(
  { store }: Snapshot,
  own: readonly View[],
  others: readonly View[],
): Generator<[Matched, Matched | undefined]> {
  const isMatched = (view: View, entry: Entry) => evaluationOf(entry, view)?.objectState !== undefined;
  for (const view of own) {
    const counterparts = others
      .filter(({ scope }) => resourceName(scope.kind) === resourceName(view.scope.kind))
      .map((other) => ({ view: other, collection: store.collectionOf(other) }));
    for (const entry of store.collectionOf(view)) {
      if (!isMatched(view, entry)) continue;
      const [counterpart] = counterparts.flatMap((other) => {
        const found = other.collection.find(entry.summary);
        return found && isMatched(other.view, found) ? { view: other.view, entry: found } : [];
      });
      yield [{ view, entry }, counterpart];
    }
  }
}

function claimsInReach(snapshot: Snapshot, older: PolicyViews | undefined, newer: PolicyViews): ClaimsInReach {
  const before = claimsBoundToGo(snapshot, older);
  const added = [...claimsBoundToGo(snapshot, newer)].filter(([name]) => !before.has(name));
  return {
    count: added.length,
    storageBytes: added.reduce((sum, [, bytes]) => sum + bytes, 0),
    names: added
      .map(([name]) => name)
      .sort()
      .slice(0, CLAIMS_NAMED),
  };
}

/** With the capacity of their volumes. */
function claimsBoundToGo({ store, now }: Snapshot, policyViews: PolicyViews | undefined): Map<string, number> {
  const claims = new Map<string, number>();
  for (const view of policyViews?.counted ?? []) {
    for (const entry of store.collectionOf(view)) {
      const state = evaluationOf(entry, view)?.objectState?.state;
      if (!state || state === 'kept' || entry.summary.termination || view.dueAt(entry) === Infinity) continue;
      const taken = store.cascades.cascadeOf(view, entry)?.members.flatMap(({ links }) => links?.claim ?? []) ?? [];
      if (taken.length === 0 || store.protectionAhead(view, entry, now)) continue;
      for (const { namespace, name, bytes } of taken) claims.set(`${namespace}/${name}`, bytes);
    }
  }
  return claims;
}

function newRemovals(snapshot: Snapshot, older: PolicyViews | undefined, newer: PolicyViews): number {
  const dueUnder = (policyViews: PolicyViews | undefined) =>
    snapshot
      .patches(policyViews?.counted ?? [])
      .flatMap(({ summary, removals }) =>
        removals.filter(({ at }) => at <= snapshot.now).map(({ finalizer }) => `${summary.uid} ${finalizer}`),
      );
  const before = new Set(dueUnder(older));
  return dueUnder(newer).filter((removal) => !before.has(removal)).length;
}
