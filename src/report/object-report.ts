import type { State } from '../api/status.ts';
import { diagnose } from '../blockers/diagnosis.ts';
import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { dueAt } from '../evaluate/expiry.ts';
import { protectionOf } from '../evaluate/protections.ts';
import type { Policy } from '../policy/policy.ts';
import type { Instant } from '../time/duration.ts';
import { formatTime } from '../time/timestamp.ts';
import type { Snapshot } from './snapshot.ts';

/** What one policy will do with one matched object, for people to read. */
export interface ObjectReport {
  readonly state: State;
  /** One word: why it is kept or stuck, or else how it stands to its deadline. */
  readonly reason: string;
  readonly dueAt: string | null;
  readonly message: string;
}

export function reportOn(snapshot: Snapshot, view: View, entry: Entry): ObjectReport | undefined {
  const { objectState, expiry } = evaluationOf(entry, view) ?? {};
  if (!objectState || !expiry) return undefined;
  const deadline = dueAt(entry.summary, expiry);
  const report = (reason: string, message: string) => ({
    state: objectState.state,
    reason,
    dueAt: deadline < Infinity ? formatTime(deadline) : null,
    message,
  });
  const cause = expiry.is === 'timed' && expiry.cause !== 'ttl' ? `its mark ${expiry.cause}` : 'the ttl';

  switch (objectState.state) {
    case 'kept':
      return report(objectState.reason, 'detail' in expiry ? expiry.detail : objectState.detail);
    case 'failed':
      return report('DeleteFailed', objectState.detail);
    case 'due':
      return report('Expired', `${cause} has run out`);
    case 'pending':
      return report('Terminating', 'it is terminating, for less than stuckAfter so far');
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
        return report('NotStarted', `its clock has not started (since: ${policy.spec.since ?? ''})`);
      }
      if (deadline === Infinity) {
        return report('NoDeadline', cause === 'the ttl' ? whyNoDeadline(policy) : `${cause} says never`);
      }
      const input = snapshot.store.stateInputOf(entry, view, expiry);
      if (view.scope.kind.namespaced && !input.namespace) {
        return report('NotDue', 'its namespace could not be read');
      }
      const kept = protectionOf(input) ?? snapshot.usageIn(view).get(entry)?.kept;
      return report('NotDue', kept ? `it will be kept even then: ${kept.detail}` : `${cause} sets its deadline`);
    }
  }
}

/** Since when the oldest of these has been due. A deadline before its creation counts from that. */
export function dueSince(view: View, entries: readonly Entry[]): Instant {
  return entries.reduce((oldest, entry) => {
    const evaluation = evaluationOf(entry, view);
    if (evaluation?.objectState?.state !== 'due') return oldest;
    return Math.min(oldest, Math.max(dueAt(entry.summary, evaluation.expiry), entry.summary.createdAt));
  }, Infinity);
}

function whyNoDeadline({ deletes, ttl }: Policy): string {
  if (!deletes) return 'this policy deletes nothing';
  return ttl === undefined ? 'it has no trusted mark, and the policy has no ttl' : 'the ttl never runs out';
}

/** What stands between `due` and the DELETE. `from` is when the objects in question are due, if ever. */
export function conditionsOf({ spec, schedule }: Policy, from: Instant | undefined): string[] {
  if (spec.suspend) return ['the policy is suspended, so nothing is deleted or released'];
  const tick = from === undefined ? undefined : schedule?.next(from - 1);
  return [
    ...(spec.dryRun ? ['dryRun is set, so nothing is deleted or released'] : []),
    ...(tick === Infinity ? ['its schedule names a day that never comes, so only sweep-now deletes anything'] : []),
    ...(tick !== undefined && tick < Infinity ? [`what is due goes at the sweep of ${formatTime(tick)}`] : []),
  ];
}
