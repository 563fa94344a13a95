import type { KeptReason } from '../api/status.ts';
import { dueAt, type Expiry } from '../policy/evaluate/expiry.ts';
import { forecast, type Forecast } from './forecast.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { ObjectState } from './state.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import type { Facts } from './facts.ts';
import { heldBack, type Blocked, type NotNow } from './guards.ts';

/** A matched object, with the state that the store has found it in. */
export interface Matched {
  readonly scope: Scope;
  readonly summary: ObjectSummary;
  readonly expiry: Expiry;
  readonly objectState: ObjectState;
}

/** What one policy does next about one object, and when the DELETE will be sent. */
export type Decision = Forecast &
  (
    | { readonly is: 'delete' }
    | { readonly is: 'keep'; readonly reason: KeptReason }
    | { readonly is: 'wait'; readonly reason: NotNow['reason'] | 'NotDue' | 'NextSweep' | 'Terminating' }
    | Blocked
  );

const NO_TIME: Forecast = { deleteAt: Infinity, freeze: undefined };

/** `lastSweep` is when the policy's latest sweep started. */
export function decide(matched: Matched, facts: Facts, lastSweep: Instant | undefined): Decision {
  const { scope, summary, expiry, objectState } = matched;
  const { state } = objectState;
  if (state === 'kept') return { is: 'keep', reason: objectState.reason, ...NO_TIME };
  if (state === 'pending' || state === 'stuck') return { is: 'wait', reason: 'Terminating', ...NO_TIME };

  const now = facts.clock.now();
  const expected = forecast(scope, summary, dueAt(summary, expiry), { freezes: facts.freezes.all, lastSweep, now });
  // What holds a policy back today says nothing of an object that expires next week.
  if (state === 'waiting' && !objectState.overdue) return { is: 'wait', reason: 'NotDue', ...expected };

  const question = { action: 'delete', kind: scope.kind } as const;
  const held = heldBack(question, facts) ?? heldBack({ ...question, object: { kind: scope.kind, summary } }, facts);
  if (held?.is === 'blocked' && held.until === undefined) return { ...held, ...expected, deleteAt: Infinity };
  if (held) return { ...held, ...expected };
  if (state === 'waiting') return { is: 'wait', reason: 'NotDue', ...expected };
  return expected.deleteAt > now ? { is: 'wait', reason: 'NextSweep', ...expected } : { is: 'delete', ...expected };
}
