import type { KeptReason } from '../api/status.ts';
import { dueAt, type Expiry } from '../policy/evaluate/expiry.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Facts } from './facts.ts';
import { expectedDue, forecast, type Forecast } from './forecast.ts';
import { heldBack, type Blocked, type NotNow } from './guards.ts';
import type { ObjectState } from './state.ts';

/** A matched object, with the state that the store has found it in. */
export interface Subject {
  readonly scope: Scope;
  readonly summary: ObjectSummary;
  readonly expiry: Expiry;
  readonly objectState: ObjectState;
}

/** What one policy does about one object. Under a schedule, `delete` means that the next sweep takes it. */
export type Decision =
  | { readonly is: 'delete' }
  | { readonly is: 'keep'; readonly reason: KeptReason }
  | { readonly is: 'wait'; readonly reason: NotNow['reason'] | 'NotDue' | 'Terminating' }
  | Blocked;

const DELETE: Decision = { is: 'delete' };
const NOT_DUE: Decision = { is: 'wait', reason: 'NotDue' };

/** The operator asks this as each DELETE leaves, and commands show the answer. `teardown` is for one that has begun. */
export function decide(subject: Subject, facts: Facts, action: 'delete' | 'teardown' = 'delete'): Decision {
  const { scope, summary, expiry, objectState } = subject;
  const { state } = objectState;
  if (state === 'kept') return { is: 'keep', reason: objectState.reason };
  if ((state === 'pending' || state === 'stuck') && !objectState.inTeardown) {
    return { is: 'wait', reason: 'Terminating' };
  }
  // What holds a policy back today says nothing of an object that expires next week.
  if (state === 'waiting' && !objectState.overdue) return NOT_DUE;

  const held = heldBack(
    { action, kind: scope.kind, place: scope.namespace, object: { kind: scope.kind, summary } },
    facts,
  );
  if (held) return held;
  const now = facts.clock.now();
  return state === 'waiting' || now < expectedDue(scope, summary, dueAt(summary, expiry), now) ? NOT_DUE : DELETE;
}

/** When the DELETE will be sent, if the decision leads to one and nothing else changes. */
export function timeOf(decision: Decision, { scope, summary, expiry }: Subject, facts: Facts): Forecast {
  const { freezes, cascades, sweeps, clock } = facts;
  const circumstances = { freezes: freezes.all, cascades, lastSweep: sweeps.lastStartedAt, now: clock.now() };
  const expected = forecast(scope, summary, dueAt(summary, expiry), circumstances);
  const hasNoEnd = decision.is === 'keep' || (decision.is === 'blocked' && decision.until === undefined);
  return hasNoEnd ? { ...expected, deleteAt: Infinity } : expected;
}
