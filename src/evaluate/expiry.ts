import type { KubeObject } from '../api/object.ts';
import type { Propagation } from '../api/schema.ts';
import type { ExpressionError } from '../policy/expression/expression.ts';
import type { Duration, Instant } from '../time/duration.ts';
import { END_OF_TIME } from '../time/timestamp.ts';
import { deadlineOf } from './deadline.ts';
import { readMarks } from './marks.ts';
import { propagationOf } from './propagation.ts';
import { rankOf, type Rank } from './rank.ts';
import type { Scope } from './scope.ts';
import { clockStart } from './start.ts';
import type { ObjectSummary } from './summary.ts';

/** When one matched object expires under one policy, or why that is unknown. It depends on the object alone. */
export type Expiry =
  | { readonly is: 'doubtful'; readonly detail: string }
  | { readonly is: 'unreadable'; readonly detail: string }
  | { readonly is: 'unstarted' }
  /** Its expression is costly, and has yet to be run to its end. Until then the object is in no state. */
  | { readonly is: 'deferred' }
  | Timed;

/** `lifetime` runs from creation, so that objects of different ages can share one expiry. It may be infinite. */
export interface Timed {
  readonly is: 'timed';
  readonly lifetime: Duration;
  readonly cause: string;
  readonly propagation: Propagation;
  /** Its place under `keepLast`. Absent if it lacks what forms groups, or the number to rank by. */
  readonly rank: Rank | undefined;
}

/** `matched` is what `match` gave. An object is doubtful if it is not even sure that the policy means it. */
export function expiryOf(
  scope: Scope,
  object: KubeObject,
  summary: ObjectSummary,
  matched: true | ExpressionError,
): Expiry {
  const { policy, kind } = scope;
  if (matched !== true) return { is: 'doubtful', detail: matched.error };
  if (!summary.uid || !summary.resourceVersion) return { is: 'doubtful', detail: 'it has no uid or resourceVersion' };
  if (!(summary.createdAt > 0)) return { is: 'unreadable', detail: 'it has no creationTimestamp' };

  const marks = readMarks(object);
  if ('unreadable' in marks) return { is: 'unreadable', detail: marks.unreadable };
  const propagation = propagationOf(policy, object);
  if (typeof propagation === 'object') return { is: 'unreadable', detail: propagation.unreadable };

  const start = clockStart(policy.since, kind, object, summary.createdAt);
  if (start === 'not started') return { is: 'unstarted' };
  if (typeof start === 'object') return { is: 'unreadable', detail: start.unreadable };

  const startedAt = Math.max(start, marks.renewed ?? start);
  const { at, cause } = deadlineOf(policy, startedAt, marks.deadlines);
  return {
    is: 'timed',
    lifetime: at > END_OF_TIME ? Infinity : at - summary.createdAt,
    cause,
    propagation,
    rank: policy.keepLast && rankOf(policy.keepLast, object, startedAt),
  };
}

/** Infinite for an object without a deadline. */
export function dueAt(summary: ObjectSummary, expiry: Expiry): Instant {
  return expiry.is === 'timed' ? summary.createdAt + expiry.lifetime : Infinity;
}

export function sameExpiry(a: Expiry, b: Expiry): boolean {
  if (a.is === 'timed' && b.is === 'timed') {
    return a.lifetime === b.lifetime && a.cause === b.cause && a.propagation === b.propagation && a.rank === b.rank;
  }
  return 'detail' in a && 'detail' in b ? a.is === b.is && a.detail === b.detail : a.is === b.is;
}
