import { conditionOf, type StoredPolicy } from '../api/cleanup-policy.ts';
import { resourceName } from '../api/kind.ts';
import type { Reference, State } from '../api/status.ts';
import type { Taken } from '../api/taken.ts';
import { type Entry, evaluationOf, type View } from '../cache/view.ts';
import { heldAlone } from '../decide/guards.ts';
import { diagnose } from '../graph/blockers/diagnosis.ts';
import { graceEndOf } from '../graph/blockers/grace.ts';
import { takenBy } from '../graph/cascade/taken.ts';
import type { KeptByCascade } from '../graph/cascade/verdict.ts';
import { leftoversOf } from '../graph/releases/leftovers.ts';
import type { PlannedStep } from '../graph/teardown/steps.ts';
import { describeUse } from '../graph/uses/use.ts';
import { capOf, describeCause, dueAt } from '../policy/evaluate/expiry.ts';
import { deploysIn } from '../policy/evaluate/redeployed.ts';
import { type ObjectSummary, referenceTo } from '../policy/evaluate/summary.ts';
import type { UnusedClock } from '../policy/evaluate/unused-clock.ts';
import { unusedClockIn, unusedSinceUnder } from '../policy/evaluate/unused.ts';
import type { Policy } from '../policy/policy.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import type { Snapshot } from './snapshot.ts';
import { timeOrNull, timingOf, type TimingReport } from './timing.ts';

/** What one policy will do with one matched object, for people to read. */
export interface ObjectReport extends Partial<TimingReport> {
  readonly state: State;
  /** One word: why it is kept or stuck, or else how it stands to its deadline. */
  readonly reason: string;
  readonly dueAt: string | null;
  readonly message: string;
  /** Under `maxTtl`. */
  readonly extendUpTo?: string;
  readonly owner?: string;
  /** Under `since: lastDeploy`, but for a release. */
  readonly lastDeploy?: string;
  /** Under `keepInUse: true`: since when it has been unused and unchanged, once its ttl runs. */
  readonly unusedSince?: string;
  /** An object that uses it, and the field that says so. */
  readonly usedBy?: Reference & { readonly field?: string };
  /** What goes along, if it is to go. */
  readonly cascade?: Taken;
  /** It has expired, and waits only for its notice. */
  readonly expired?: true;
  /** For a Namespace, what each step of its teardown would delete. */
  readonly teardown?: readonly StepReport[];
}

export interface StepReport {
  readonly step: number;
  readonly objects: readonly (Reference & { readonly terminating?: true })[];
  readonly problem?: string;
}

export function reportOn(snapshot: Snapshot, view: View, entry: Entry): ObjectReport | undefined {
  const { objectState, expiry } = evaluationOf(entry, view) ?? {};
  if (!objectState || !expiry) return undefined;
  const deadline = dueAt(entry.summary, expiry);
  const { steps, kept: found, doubt } = snapshot.findingsIn(view).get(entry) ?? {};
  const { store, now } = snapshot;
  const isHeld = objectState.state === 'kept' || objectState.state === 'waiting';
  const keptBy: KeptByCascade | undefined =
    objectState.state === 'kept'
      ? objectState
      : isHeld
        ? (store.protectionAhead(view, entry, now) ?? found)
        : undefined;
  const owner = view.scope.policy.owner && snapshot.store.ownerOf(view, entry);
  const extendUpTo = timeOrNull(capOf(entry.summary, expiry));
  const lastDeploy = timeOrNull(deploysIn(expiry)?.at ?? NaN);
  const clock = unusedClockIn(expiry);
  const use = view.users?.useOf(entry);
  const user = use && 'user' in use ? use.user : keptBy?.user;
  const why = (kept: KeptByCascade) =>
    kept.reason === 'InUse' && use ? describeUse(use) : asOperatorSees(snapshot.storedAs(view.scope.policy), kept);
  const report = (reason: string, message: string) => ({
    state: objectState.state,
    reason,
    dueAt: timeOrNull(deadline),
    message,
    ...(extendUpTo && { extendUpTo }),
    ...(owner && { owner }),
    ...(lastDeploy && { lastDeploy }),
    ...(clock?.since !== undefined && { unusedSince: formatTime(clock.from) }),
    ...(user && { usedBy: { ...referenceTo(user.kind, user), ...(user.field && { field: user.field }) } }),
    ...(snapshot.waitsOnlyForNotice(view, entry) && { expired: true as const }),
    ...(steps && { teardown: steps.map(reportOnStep) }),
  });
  const boundToGo = (reason: string, message: string) => {
    const { timing, remarks = [] } = timingOf(snapshot, view, entry) ?? {};
    const deleteAt = Math.max(now, parseTime(timing?.deleteAt) ?? Infinity);
    const [whole, sight] = [store.cascades.cascadeOf(view, entry), store.cascades.searched.get(view)];
    const left = whole && sight ? leftoversOf(whole, store.cascades.graph, sight) : [];
    const leaves = left.length > 0 ? [`it leaves ${left.join(', ')}`] : [];
    const cascade = takenBy(whole, view.scope.policy, deleteAt);
    const missing = view.users?.missingOf(entry) ?? [];
    return Object.assign(report(reason, [message].concat(missing, remarks, leaves).join('; ')), timing, { cascade });
  };
  const cause = expiry.is === 'timed' ? describeCause(expiry.cause, expiry.markOn) : 'the ttl';
  const unused = view.scope.policy.spec.keepInUse ? ', and nothing uses it' : '';
  const cut =
    expiry.is === 'timed' && expiry.cutShort ? `, in spite of ${describeCause(expiry.cutShort, expiry.markOn)}` : '';

  switch (objectState.state) {
    case 'kept':
      return report(objectState.reason, 'detail' in expiry ? expiry.detail : why(objectState));
    case 'failed':
      return boundToGo('DeleteFailed', objectState.detail);
    case 'due':
      return boundToGo('Expired', `${cause} has run out${cut}${unused}`);
    case 'pending': {
      const explanation = snapshot.explanations.get(entry);
      const inGrace = explanation && graceEndOf(explanation) !== undefined ? diagnose(explanation).message : undefined;
      if (objectState.inTeardown) {
        return report('Teardown', inGrace ?? `it is at ${view.teardownOf(entry)?.detail ?? ''} of its teardown`);
      }
      return report('Terminating', inGrace ?? 'it is terminating, for less than stuckAfter so far');
    }
    case 'stuck': {
      const explanation = snapshot.explanations.get(entry);
      const { reason, message } = explanation
        ? diagnose(explanation)
        : { reason: 'Unknown', message: 'it became stuck just now' };
      return report(reason, message);
    }
    case 'waiting': {
      const { policy } = view.scope;
      if (expiry.is === 'unstarted') {
        const since = [policy.spec.since, policy.spec.reclaimVolumes && 'Released, with the reclaim policy Retain'];
        return report('NotStarted', `its clock has not started (since: ${since.filter(Boolean).join(', and ')})`);
      }
      if (expiry.is === 'unfinished') {
        return report('NotFinished', 'it has not finished; since: creation would delete it anyway');
      }
      if (deadline === Infinity) {
        return report('NoDeadline', cause === 'the ttl' ? whyNoDeadline(policy) : `${cause} says never`);
      }
      const { namespace } = entry.summary;
      if (namespace !== undefined && !store.namespace(namespace)) {
        return report('NotDue', 'its namespace could not be read');
      }
      if (keptBy) return report('NotDue', `it will be kept even then: ${why(keptBy)}`);
      if (doubt) return report('NotDue', `it is not known whether anything keeps it: ${doubt}`);
      if (clock && clock.phase !== 'running' && cause === 'the ttl') {
        return boundToGo('NotDue', beforeItRuns(clock, policy, entry.summary));
      }
      return boundToGo(
        'NotDue',
        `${cause} ${objectState.overdue ? 'has run out' : 'sets its deadline'}${cut}${unused}`,
      );
    }
  }
}

function beforeItRuns({ phase }: UnusedClock, policy: Policy, summary: ObjectSummary): string {
  if (phase === 'settling') return 'nothing uses it, but no object counts as unused in its first minute';
  const isVoid = phase === 'unrecorded' && unusedSinceUnder(policy, summary) !== undefined;
  const again = "; its clock starts again, after a use, a change, or a long break in this policy's watch";
  return `unused now, due ${policy.spec.ttl ?? ''} from now${isVoid ? again : ''}`;
}

/** The user may see more of a cascade than the operator does. */
function asOperatorSees(stored: StoredPolicy | undefined, { detail, by }: KeptByCascade): string {
  if (!stored || !by || conditionOf(stored, 'LookInside')?.reason !== 'Waived') return detail;
  return `${detail}, but it goes unless the operator may list ${resourceName(by)}; see the condition LookInside`;
}

function reportOnStep({ number, objects, orphans, conflict }: PlannedStep): StepReport {
  return {
    step: number,
    objects: [...objects, ...orphans].map(({ kind, summary }) => ({
      ...referenceTo(kind, summary),
      ...(summary.termination && { terminating: true }),
    })),
    ...(conflict && { problem: conflict }),
  };
}

const NAMED_IN_STEP = 5;

/** `Widget a, Widget b (terminating)`. */
export function describeStep({ objects, problem }: StepReport): string {
  if (problem) return `stuck: ${problem}`;
  const names = objects
    .slice(0, NAMED_IN_STEP)
    .map(({ kind, name, terminating }) => `${kind} ${name}${terminating ? ' (terminating)' : ''}`);
  const more = objects.length - names.length;
  return (names.join(', ') || 'nothing') + (more > 0 ? ` and ${more} more` : '');
}

/** Since when the oldest of these has been due. A deadline before its creation counts from that. */
export function dueSince(snapshot: Snapshot, view: View, entries: readonly Entry[]): Instant {
  const { kind, policy } = view.scope;
  // The operator may see a mark that this user cannot.
  if (snapshot.store.cascades.searched.get(view)?.unsearched().forbidden.length) return Infinity;
  return entries.reduce((oldest, entry) => {
    const isHeld = heldAlone('delete', { kind, summary: entry.summary }, snapshot.factsOf(policy)) !== undefined;
    if (isHeld || evaluationOf(entry, view)?.objectState?.state !== 'due') return oldest;
    return Math.min(oldest, Math.max(view.dueAt(entry), entry.summary.createdAt));
  }, Infinity);
}

function whyNoDeadline({ deletes, ttl }: Policy): string {
  if (!deletes) return 'this policy deletes nothing';
  return ttl === undefined ? 'it has no trusted mark, and the policy has no ttl' : 'the ttl never runs out';
}

/** Then each object has its own time, which is neither its deadline nor simply the next tick. */
export function hasDelays({ freezes, now }: Snapshot, { window, notice, reportOnly }: Policy): boolean {
  return window !== undefined || notice !== undefined || (!reportOnly && freezes.some(({ until }) => until > now));
}

/** What stands between `due` and the DELETE. `from` is when the objects in question are due, if ever. */
export function conditionsOf(snapshot: Snapshot, policy: Policy, from: Instant | undefined): string[] {
  const { spec, schedule, reportOnly } = policy;
  if (spec.suspend) return ['the policy is suspended, so nothing is deleted or released'];
  const tick = from === undefined || hasDelays(snapshot, policy) ? undefined : schedule?.next(from - 1);
  const { freezeError } = snapshot;
  return [
    ...(freezeError && !reportOnly ? [`a freeze may hold it up: they could not be read (${freezeError.message})`] : []),
    ...(spec.window ? [`deletes are sent for ${spec.window} from each tick, and what is left waits for the next`] : []),
    ...(spec.dryRun ? ['dryRun is set, so nothing is deleted or released'] : []),
    ...(tick !== undefined && tick < Infinity ? [`what is due goes at the sweep of ${formatTime(tick)}`] : []),
  ];
}
