import { dueAt, type Expiry } from '../policy/evaluate/expiry.ts';
import { noticeUnder, validNotice } from '../policy/evaluate/notice.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { Item, ObjectSummary } from '../policy/evaluate/summary.ts';
import type { UnusedClock } from '../policy/evaluate/unused-clock.ts';
import { unusedClockIn } from '../policy/evaluate/unused.ts';
import type { Instant } from '../runtime/duration.ts';
import { type Kept, type ProtectionInput, protectionOf } from './protections.ts';

/** The state that a matched object is in at one moment. */
export type ObjectState =
  | Waiting
  | { readonly state: 'due' }
  | { readonly state: 'pending' | 'stuck'; readonly inTeardown?: true }
  | Kept
  | Failed;

/** `withheld`: a notice would be owed, but a look at other objects has found something that keeps this one. */
export type NoticeState = 'owed' | 'given' | 'withheld';

export interface Waiting {
  readonly state: 'waiting';
  /** Within `warnBefore` of its deadline. */
  readonly expiring: boolean;
  /** Present from `notice` before its deadline. */
  readonly notice?: NoticeState;
  /** It is past its deadline, and waits only for its notice. */
  readonly overdue?: boolean;
}

export interface Failed {
  readonly state: 'failed';
  readonly forbidden: boolean;
  /** The detail names the right that is missing, and how to grant it. */
  readonly isExplained?: boolean;
  /** No DELETE was sent, for want of a copy. */
  readonly isNotArchived?: boolean;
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
  /** Until when Pods in their grace periods were all that it waited for. */
  readonly graceEndsAt: Instant | undefined;
}

const WAITING: ObjectState = { state: 'waiting', expiring: false };
const EXPIRING: ObjectState = { state: 'waiting', expiring: true };
const DUE: ObjectState = { state: 'due' };
const PENDING: ObjectState = { state: 'pending' };
const STUCK: ObjectState = { state: 'stuck' };
const PENDING_TEARDOWN: ObjectState = { state: 'pending', inTeardown: true };
const STUCK_TEARDOWN: ObjectState = { state: 'stuck', inTeardown: true };
const UNREADABLE: ObjectState = { state: 'kept', reason: 'Unreadable', detail: 'it cannot be read' };

/** Objects share their states, which the store compares by identity. */
const noticeStates = new Map<string, Waiting>();

function inNotice(notice: NoticeState, expiring: boolean, overdue: boolean): Waiting {
  const key = [notice, expiring, overdue].join();
  const state = noticeStates.get(key) ?? { state: 'waiting', expiring, notice, overdue };
  noticeStates.set(key, state);
  return state;
}

interface Judgement {
  readonly objectState: ObjectState | undefined;
  /** When time alone will change it. */
  readonly until: Instant;
}

function settled(objectState: ObjectState | undefined): Judgement {
  return { objectState, until: Infinity };
}

/**
 * The first state that fits wins.
 * There is none if `namespaceSelector` rules the object out, or while it is not known whether it matches.
 */
export function objectStateOf(input: StateInput, now: Instant): Judgement {
  const { scope, summary, expiry, namespace } = input;
  const { namespaceSelector } = scope.policy;

  if (expiry.is === 'deferred' || expiry.is === 'unmatched') return settled(undefined);
  if (scope.kind.namespaced && namespaceSelector && !(namespace && namespaceSelector.matches(namespace.labels))) {
    return settled(undefined);
  }
  const terminatingSince = summary.termination?.since ?? input.askedAt;
  if (terminatingSince !== undefined) {
    const stuckAt = stuckTime(input, terminatingSince);
    return now < stuckAt ? { objectState: PENDING, until: stuckAt } : settled(STUCK);
  }
  if (expiry.is === 'doubtful' || expiry.is === 'unreadable') return settled(UNREADABLE);
  // A namespace that has not been seen may turn out to carry a keep mark.
  if (scope.kind.namespaced && !namespace) return settled(WAITING);
  const clock = unusedClockIn(expiry);
  const isStopped = clock && clock.phase !== 'running' && dueAt(summary, expiry) < Infinity;
  return isStopped ? whileStopped(input, clock, now) : byDeadline(input, now);
}

/** Its ttl has yet to begin, so what keeps it shows at once, and it gets no notice or warning. */
function whileStopped(input: StateInput, { settledAt }: UnusedClock, now: Instant): Judgement {
  const { summary, expiry } = input;
  const kept = protectionOf(input, now);
  const until = laterThan(now, settledAt, summary.protectedUntil, kept ? undefined : dueAt(summary, expiry));
  return { objectState: kept ?? WAITING, until };
}

/** A Pod's own deletionTimestamp is the end of its grace period. What waits for the Pod gets as long. */
function stuckTime({ scope, graceEndsAt }: StateInput, since: Instant): Instant {
  return Math.max(since, graceEndsAt ?? since) + scope.policy.stuckAfter;
}

/** Until then it is waiting, whatever protects it. */
export function isNearItsEnd({ policy }: Scope, summary: ObjectSummary, expiry: Expiry, now: Instant): boolean {
  const lead = Math.max(policy.warnBefore ?? 0, policy.notice?.length ?? 0);
  return now >= dueAt(summary, expiry) - lead || noticeUnder(policy, summary) !== undefined;
}

function byDeadline(input: StateInput, now: Instant): Judgement {
  const { scope, summary, expiry, obstacle } = input;
  const { policy } = scope;
  const deadline = dueAt(summary, expiry);
  const notice = validNotice(scope, summary, deadline);
  const warnAt = deadline - (policy.warnBefore ?? 0);
  const noticeAt = policy.notice ? (notice ? -Infinity : deadline - policy.notice.length) : Infinity;
  const noticeEndsAt = notice?.deleteAt ?? Infinity;
  const until = laterThan(now, warnAt, noticeAt, deadline, noticeEndsAt);
  if (now < warnAt && now < noticeAt) return { objectState: WAITING, until };

  const isExpired = now >= deadline;
  const kept = protectionOf(input, Math.max(now, deadline));
  if (kept && !isExpired) return { objectState: WAITING, until };
  if (kept) return { objectState: kept, until: laterThan(now, summary.protectedUntil) };

  if (now >= noticeAt && obstacle?.state === 'kept') {
    return isExpired ? settled(obstacle) : { objectState: inNotice('withheld', false, false), until };
  }
  if (now >= noticeAt && now < Math.max(deadline, noticeEndsAt)) {
    return { objectState: inNotice(notice ? 'given' : 'owed', !isExpired && now >= warnAt, isExpired), until };
  }
  if (!isExpired) return { objectState: EXPIRING, until };
  if (obstacle?.state !== 'tearingDown') return settled(obstacle ?? DUE);
  const stuckAt = obstacle.problem ? now : stuckTime(input, obstacle.since);
  return now < stuckAt ? { objectState: PENDING_TEARDOWN, until: stuckAt } : settled(STUCK_TEARDOWN);
}

/** The earliest of these times that is still to come. */
function laterThan(now: Instant, ...times: readonly (Instant | undefined)[]): Instant {
  return times.reduce<Instant>(
    (earliest, time = Infinity) => (time > now && time < earliest ? time : earliest),
    Infinity,
  );
}
