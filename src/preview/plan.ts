import { resourceName } from '../api/kind.ts';
import type { Readiness, Reference } from '../api/status.ts';
import type { FinalizerPatch } from '../cache/finalizer-patches.ts';
import type { Counts } from '../cache/counts.ts';
import type { PolicyViews } from '../cache/policy-views.ts';
import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { freezeOver } from '../decide/freezes.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { cautions, unsearchedFor } from './cautions.ts';
import { conditionsOf, hasDelays, reportOn, type ObjectReport } from './object-report.ts';
import { unseenKeepMark, type Snapshot } from './snapshot.ts';
import { OVERDUE } from '../cache/phase.ts';
import type { Facts } from '../decide/facts.ts';
import { heldBack } from '../decide/guards.ts';
import { describeTaking, Fates } from '../cache/fates.ts';

export interface PlannedObject extends Reference, ObjectReport {
  readonly alsoMatchedBy?: string[];
  /** Present if another deletion removes it first. That is then its `deleteAt`. */
  readonly goesWith?: Reference & { readonly policy: string; readonly deleteAt: string };
}

export interface PlannedRemoval extends Reference {
  readonly finalizer: string;
  readonly state: 'due' | 'waiting';
  readonly dueAt: string;
  /** A freeze that holds it back at that time. */
  readonly frozenBy?: string;
  /** What a guard that holds it back now has to say. */
  readonly heldBy?: string;
  /** The matched object that it holds up, unless it is matched itself. */
  readonly holdsUp?: Reference;
}

/** What one policy would do now. */
export interface Plan {
  readonly name: string;
  /** With one, the plan is incomplete. */
  readonly problem: Readiness | undefined;
  readonly notes: string[];
  readonly counts: Counts;
  readonly hasTeardown: boolean;
  /** A notice, a window or a freeze comes between its objects' deadlines and their deletion. */
  readonly hasDelays: boolean;
  readonly finalizers: readonly PlannedRemoval[];
  /** By name, how many of these objects another policy matches too. */
  readonly overlaps: Readonly<Record<string, number>>;
  /** Most urgent first. Made one at a time, since there may be very many. */
  objects(): Generator<PlannedObject>;
}

/** `overdue` is the part of `waiting` that has expired. */
const ORDER = ['due', 'overdue', 'failed', 'stuck', 'pending', 'kept', 'waiting'] as const;

/** `all` holds every view that was counted, those of other policies included. */
export function planOf(snapshot: Snapshot, policyViews: PolicyViews, all: readonly View[], now: Instant): Plan {
  const { policy, counts, counted } = policyViews;
  const overdue = counted.flatMap((view) =>
    [...view.entries(OVERDUE)].filter((entry) => snapshot.waitsOnlyForNotice(view, entry)),
  ).length;
  const backlog = snapshot.countBacklog(policyViews);
  const finalizers = removalsIn(snapshot.patches(counted), snapshot.factsOf(policy));
  const notes = [
    ...conditionsOf(snapshot, policy, now),
    ...cautions(snapshot, counted, () => true),
    ...policyViews.warnings,
  ];
  const { approval } = backlog.status;
  if (approval) notes.unshift(`the approval of ${approval.time} lets ${approval.remaining} more past limits.haltAbove`);
  if (overdue > 0 && !backlog.isHalted) {
    notes.unshift(
      `${overdue} of those waiting ${overdue === 1 ? 'has' : 'have'} expired, and will go once the notice has stood`,
    );
  }
  if (backlog.isHalted) {
    notes.unshift(`the policy would halt and touch nothing: its backlog of ${backlog.size} is above limits.haltAbove`);
  }
  if (counted[0] && !policyViews.problem) notes.push(...unsearchedFor(snapshot, counted[0]));
  if (policyViews.passedOver.length > 0) {
    notes.push(`passed over, since you may not list them: ${policyViews.passedOver.join(', ')}`);
  }

  for (const name of policy.exactNamespaces?.filter((one) => snapshot.assumedNamespaces.has(one)) ?? []) {
    notes.push(unseenKeepMark(name));
  }

  const overlaps = new Map<string, number>();
  for (const view of counted) {
    const rivals = rivalsOf(snapshot, view, all);
    for (const entry of entriesOf(snapshot, view)) {
      for (const name of rivals(entry)) overlaps.set(name, (overlaps.get(name) ?? 0) + 1);
    }
  }

  function* objects(): Generator<PlannedObject> {
    const fates = new Fates(snapshot.store, now);
    for (const part of ORDER) {
      const state = part === 'overdue' ? 'waiting' : part;
      for (const view of counted.filter((one) => (part === 'overdue' ? one.count(OVERDUE) : one.counters[state]) > 0)) {
        const rivals = rivalsOf(snapshot, view, all);
        const entries = entriesOf(snapshot, view).filter(
          (entry) =>
            evaluationOf(entry, view)?.objectState?.state === state &&
            view.has(entry, OVERDUE) === (part === 'overdue'),
        );
        if (state === 'waiting') entries.sort((a, b) => view.dueAt(a) - view.dueAt(b) || 0);
        for (const entry of entries) {
          const [object, alsoMatchedBy] = [plannedObject(snapshot, fates, view, entry), rivals(entry)];
          if (object) yield alsoMatchedBy.length > 0 ? Object.assign(object, { alsoMatchedBy }) : object;
        }
      }
    }
  }
  return {
    name: policy.name,
    problem: policyViews.problem,
    notes,
    counts,
    hasTeardown: policy.teardown !== undefined || policy.deletesReleases,
    hasDelays: hasDelays(snapshot, policy),
    finalizers,
    overlaps: Object.fromEntries(overlaps),
    objects,
  };
}

export function plannedObject(snapshot: Snapshot, fates: Fates, view: View, entry: Entry): PlannedObject | undefined {
  const report = reportOn(snapshot, view, entry);
  // A spread would give each of very many rows a hidden class of its own.
  return (
    report && Object.assign(referenceTo(view.scope.kind, entry.summary), report, soonerEnd(fates, view, entry, report))
  );
}

function soonerEnd(fates: Fates, view: View, entry: Entry, report: ObjectReport): Partial<PlannedObject> | undefined {
  if (report.state === 'pending' || report.state === 'stuck') return undefined;
  const sooner = fates.sooner(view, entry, parseTime(report.deleteAt) ?? Infinity);
  if (!sooner) return undefined;
  const deleteAt = formatTime(sooner.deleteAt);
  const message = `${report.message}; but ${describeTaking(sooner, view.scope.kind, entry.summary)} at ${deleteAt}`;
  return { deleteAt, message, goesWith: { ...sooner.root, policy: sooner.policy, deleteAt } };
}

export function removalsIn(patches: readonly FinalizerPatch[], facts: Facts): PlannedRemoval[] {
  const now = facts.clock.now();
  return patches.flatMap(({ kind, summary, removals, serves }) => {
    const held = heldBack({ action: 'removeFinalizers', kind, object: { kind, summary } }, facts);
    const heldBy = held?.is === 'blocked' && (held.brief ?? held.message);
    const frozenAt = (time: Instant) => {
      const freeze = freezeOver(facts.freezes.all, { kind, summary }, time, facts.cascades);
      return freeze && { frozenBy: freeze.name };
    };
    const served = serves.some(({ entry }) => entry.summary.uid === summary.uid) ? undefined : serves[0];
    return removals.map(({ finalizer, at }) => ({
      ...frozenAt(Math.max(at, now)),
      ...(heldBy && at <= now && { heldBy }),
      ...referenceTo(kind, summary),
      finalizer,
      state: at <= now ? ('due' as const) : ('waiting' as const),
      dueAt: formatTime(at),
      ...(served && { holdsUp: referenceTo(served.view.scope.kind, served.entry.summary) }),
    }));
  });
}

/** In place of its time, if something puts it off. */
export function delayOf({ frozenBy, heldBy }: PlannedRemoval): string | undefined {
  return frozenBy ? `after the freeze ${frozenBy}` : heldBy && `later, since ${heldBy}`;
}

function entriesOf({ store }: Snapshot, view: View): Entry[] {
  return [...store.collectionOf(view)].filter((entry) => evaluationOf(entry, view)?.objectState);
}

/** Finds the other policies that match an object, under whatever version they name its kind. */
function rivalsOf({ store }: Snapshot, { scope }: View, all: readonly View[]): (entry: Entry) => string[] {
  const others = all
    .filter(
      (other) => other.scope.policy !== scope.policy && resourceName(other.scope.kind) === resourceName(scope.kind),
    )
    .map((view) => ({ view, collection: store.collectionOf(view) }));
  return ({ summary }) =>
    others.flatMap(({ view, collection }) => {
      const entry = collection.find(summary);
      return entry && evaluationOf(entry, view)?.objectState ? view.scope.policy.name : [];
    });
}
