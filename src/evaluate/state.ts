import type { Instant } from '../time/duration.ts';
import { dueAt } from './expiry.ts';
import { protectionOf, type Kept, type ProtectionInput } from './protections.ts';
import type { Item } from './summary.ts';

/** The state that a matched object is in at one moment. */
export type ObjectState =
  | { readonly state: 'waiting'; readonly expiring: boolean }
  | { readonly state: 'due' }
  | { readonly state: 'pending' | 'stuck'; readonly inTeardown?: true }
  | Kept
  | Failed;

export interface Failed {
  readonly state: 'failed';
  readonly forbidden: boolean;
  /** The detail names the right that is missing, and how to grant it. */
  readonly isExplained?: boolean;
  readonly detail: string;
}

/** A Namespace that is being emptied, and has not been deleted itself yet. */
export interface TearingDown {
  readonly state: 'tearingDown';
  /** Which step is running, in words. */
  readonly detail: string;
  /** The oldest deletion that it waits for. */
  readonly since: Instant;
  readonly waitsFor: readonly Item[];
  /** Why the step cannot end by waiting. */
  readonly problem: string | undefined;
}

/** What the last attempt to delete an expired object ran into. */
export type Obstacle = Failed | Kept | TearingDown;

/** Everything that a state depends on, but the time. */
export interface StateInput extends ProtectionInput {
  /** When a DELETE was accepted, which the watch may not have shown yet. */
  readonly askedAt: Instant | undefined;
  readonly obstacle: Obstacle | undefined;
}

const WAITING: ObjectState = { state: 'waiting', expiring: false };
const EXPIRING: ObjectState = { state: 'waiting', expiring: true };
const DUE: ObjectState = { state: 'due' };
const PENDING: ObjectState = { state: 'pending' };
const STUCK: ObjectState = { state: 'stuck' };
const PENDING_TEARDOWN: ObjectState = { state: 'pending', inTeardown: true };
const STUCK_TEARDOWN: ObjectState = { state: 'stuck', inTeardown: true };
const UNREADABLE: ObjectState = { state: 'kept', reason: 'Unreadable', detail: 'it cannot be read' };

/**
 * The first state that fits wins. `until` is when time alone will change it.
 * There is none if `namespaceSelector` rules the object out, or while it is not known whether it matches.
 */
export function objectStateOf(
  input: StateInput,
  now: Instant,
): { objectState: ObjectState | undefined; until: Instant } {
  const { scope, summary, expiry, namespace } = input;
  const { namespaceSelector, stuckAfter, warnBefore = 0 } = scope.policy;
  const settled = (objectState: ObjectState | undefined) => ({ objectState, until: Infinity });

  if (expiry.is === 'deferred') return settled(undefined);
  if (scope.kind.namespaced && namespaceSelector && !(namespace && namespaceSelector.matches(namespace.labels))) {
    return settled(undefined);
  }
  const terminatingSince = summary.termination?.since ?? input.askedAt;
  if (terminatingSince !== undefined) {
    return now < terminatingSince + stuckAfter
      ? { objectState: PENDING, until: terminatingSince + stuckAfter }
      : settled(STUCK);
  }
  if (expiry.is === 'doubtful' || expiry.is === 'unreadable') return settled(UNREADABLE);
  // A namespace that has not been seen may turn out to carry a keep mark.
  if (scope.kind.namespaced && !namespace) return settled(WAITING);

  const deadline = dueAt(summary, expiry);
  if (now < deadline - warnBefore) return { objectState: WAITING, until: deadline - warnBefore };
  const kept = protectionOf(input, Math.max(now, deadline));
  if (now < deadline) return { objectState: kept ? WAITING : EXPIRING, until: deadline };
  if (kept) return { objectState: kept, until: laterThan(now, summary.protectedUntil) };
  const { obstacle } = input;
  if (obstacle?.state !== 'tearingDown') return settled(obstacle ?? DUE);
  const stuckAt = obstacle.problem ? now : obstacle.since + stuckAfter;
  return now < stuckAt ? { objectState: PENDING_TEARDOWN, until: stuckAt } : settled(STUCK_TEARDOWN);
}

/** The earliest of these times that is still to come. */
function laterThan(now: Instant, ...times: readonly (Instant | undefined)[]): Instant {
  return times.reduce<Instant>(
    (earliest, time = Infinity) => (time > now && time < earliest ? time : earliest),
    Infinity,
  );
}
