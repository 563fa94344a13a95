import type { Account } from '../decide/account.ts';
import { claimOf, type Entry } from '../decide/entry.ts';
import { protectionOf } from '../decide/standing.ts';
import { formatTime } from '../decide/time.ts';
import { dueAt } from '../decide/verdict.ts';
import type { Instant } from '../policy/duration.ts';
import type { Policy } from '../policy/policy.ts';
import type { State } from '../policy/status.ts';
import type { Census } from './census.ts';
import { diagnose } from './diagnosis.ts';

/** What one policy will do with one matched object, for people to read. */
export interface Outlook {
  readonly state: State;
  /** One word: why it is kept or stuck, or else how it stands to its deadline. */
  readonly reason: string;
  readonly dueAt: string | null;
  readonly message: string;
}

export function outlookOf(census: Census, account: Account, entry: Entry): Outlook | undefined {
  const { standing, verdict } = claimOf(entry, account) ?? {};
  if (!standing || !verdict) return undefined;
  const deadline = dueAt(entry.subject, verdict);
  const outlook = (reason: string, message: string) => ({
    state: standing.state,
    reason,
    dueAt: deadline < Infinity ? formatTime(deadline) : null,
    message,
  });
  const cause = verdict.is === 'timed' && verdict.cause !== 'ttl' ? `its mark ${verdict.cause}` : 'the ttl';

  switch (standing.state) {
    case 'kept':
      return outlook(standing.reason, 'detail' in verdict ? verdict.detail : standing.detail);
    case 'failed':
      return outlook('DeleteFailed', standing.detail);
    case 'due':
      return outlook('Expired', `${cause} has run out`);
    case 'pending':
      return outlook('Terminating', 'it is terminating, for less than stuckAfter so far');
    case 'stuck': {
      const hold = census.holds.get(entry);
      const { reason, message } = hold ? diagnose(hold) : { reason: 'Unknown', message: 'it became stuck just now' };
      return outlook(reason, message);
    }
    case 'waiting': {
      const { policy } = account.scope;
      if (verdict.is === 'unstarted') {
        return outlook('NotStarted', `its clock has not started (since: ${policy.spec.since ?? ''})`);
      }
      if (deadline === Infinity) {
        return outlook('NoDeadline', cause === 'the ttl' ? whyNoDeadline(policy) : `${cause} says never`);
      }
      const facts = census.ledger.caseOf(entry, account, verdict);
      if (account.scope.kind.namespaced && !facts.namespace) {
        return outlook('NotDue', 'its namespace could not be read');
      }
      const kept = protectionOf(facts) ?? census.surroundingsIn(account).get(entry)?.kept;
      return outlook('NotDue', kept ? `it will be kept even then: ${kept.detail}` : `${cause} sets its deadline`);
    }
  }
}

/** Since when the oldest of these has been due. A deadline before its creation counts from that. */
export function dueSince(account: Account, entries: readonly Entry[]): Instant {
  return entries.reduce((oldest, entry) => {
    const claim = claimOf(entry, account);
    if (claim?.standing?.state !== 'due') return oldest;
    return Math.min(oldest, Math.max(dueAt(entry.subject, claim.verdict), entry.subject.createdAt));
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
