import { type Ledger, ledgerOn } from '../../api/deploy-ledger.ts';
import { lastWritten } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import { asRelease, type Release } from '../../api/release.ts';
import type { Propagation } from '../../api/schema.ts';
import type { ExpressionError } from '../../expression/expression.ts';
import { type Duration, HOUR, type Instant } from '../../runtime/duration.ts';
import { END_OF_TIME } from '../../runtime/timestamp.ts';
import type { Policy } from '../policy.ts';
import type { Since } from '../since.ts';
import { capped, type Deadline, deadlineOf } from './deadline.ts';
import { type Deploy, deployOf } from './deploys.ts';
import { isExtension } from './extension.ts';
import { applicationSetOf } from './gitops.ts';
import { KEEP, type Marks, readMarks, RENEWED } from './marks.ts';
import { ownerIn } from './owner.ts';
import { propagationOf } from './propagation.ts';
import { type Rank, rankOf } from './rank.ts';
import type { Scope } from './scope.ts';
import { afterRelease, clockStart } from './start.ts';
import type { ObjectSummary } from './summary.ts';
import { isLeftToFinish } from './unfinished.ts';
import { type UnusedClock, unusedClockOf } from './unused-clock.ts';

/** When one matched object expires under one policy, or why that is unknown. It depends on the object alone. */
export type Expiry = Timing & {
  /** From the object itself. */
  readonly owner?: string | undefined;
};

type Timing =
  | { readonly is: 'doubtful'; readonly detail: string }
  | { readonly is: 'unreadable'; readonly detail: string }
  | { readonly is: 'unstarted' }
  /** A Job, or a Pod of one, that is given the time to finish. */
  | { readonly is: 'unfinished' }
  /** Its expression is costly, and has yet to be run to its end. Until then the object is in no state. */
  | { readonly is: 'deferred' }
  /** It no longer matches, and is remembered only until the policy's annotations have been removed. */
  | { readonly is: 'unmatched' }
  | Timed;

/** `lifetime` runs from creation, so that objects of different ages can share one expiry. It may be infinite. */
export interface Timed extends Omit<Deadline, 'at'> {
  readonly is: 'timed';
  readonly lifetime: Duration;
  /** The most that `maxTtl` allows, also from creation. */
  readonly maxLifetime: Duration;
  readonly propagation: Propagation;
  /** Its place under `keepLast`. Absent if it lacks what forms groups, or the number to rank by. */
  readonly rank: Rank | undefined;
  /** What it would be without the marks on what it takes along. */
  readonly unextended?: Timed;
  /** Present if deploys move its clock. */
  readonly deploys?: DeployClock;
  /** Present if its clock runs only while it is unused. */
  readonly unused?: UnusedClock;
}

export interface DeployClock {
  readonly marks: Marks;
  readonly own: Deploy | undefined;
  readonly ledger: Ledger;
  /** An ApplicationSet erases any annotation that its template lacks. */
  readonly canRecord: boolean;
  readonly at: Instant;
  /** The annotation that the object should have, and has not. */
  readonly owed: string | undefined;
}

/** The cause of a deadline that waits for Helm. */
const OPERATION = 'operation';
/** After this it counts as failed. */
const OPERATION_TAKES = HOUR;

/** `matched` is what `match` gave. An object is doubtful if it is not even sure that the policy means it. */
export function expiryOf(
  scope: Scope,
  object: KubeObject,
  summary: ObjectSummary,
  matched: true | ExpressionError,
): Expiry {
  const timing = timingOf(scope, object, summary, matched);
  return scope.policy.owner ? Object.assign(timing, { owner: ownerIn(scope.policy, object.metadata) }) : timing;
}

function timingOf(scope: Scope, object: KubeObject, summary: ObjectSummary, matched: true | ExpressionError): Timing {
  const { policy, kind } = scope;
  if (matched !== true) return { is: 'doubtful', detail: matched.error };
  if (!summary.uid || !summary.resourceVersion) return { is: 'doubtful', detail: 'it has no uid or resourceVersion' };
  if (!(summary.createdAt > 0)) return { is: 'unreadable', detail: 'it has no creationTimestamp' };

  const release = asRelease(kind, object);
  if (release?.record.defect) return { is: 'unreadable', detail: release.record.defect };

  // An extension's time is that of its Namespace.
  const marks = isExtension(kind, object) ? { ...readMarks(object), notBefore: undefined } : readMarks(object);
  const fault = faultThatKeeps(policy, marks);
  if (fault !== undefined) return { is: 'unreadable', detail: fault };
  const propagation = propagationOf(policy, object);
  if (typeof propagation === 'object') return { is: 'unreadable', detail: propagation.unreadable };

  const from = release && policy.spec.since === undefined ? LAST_DEPLOY_CLOCK : policy.since;
  const since = clockStart(from, kind, object, summary.createdAt);
  const start = policy.spec.reclaimVolumes ? afterRelease(since, object) : since;
  if (start === 'not started') return { is: 'unstarted' };
  if (typeof start === 'object') return { is: 'unreadable', detail: start.unreadable };

  const { deadline, startedAt, ...times } = runFrom(start, policy, marks, summary.createdAt);
  if (isLeftToFinish(scope, object, marks, deadline)) return { is: 'unfinished' };
  const timed: Timed = {
    is: 'timed',
    ...(policy.spec.keepInUse && policy.deletes && { unused: unusedClockOf(object, marks, start) }),
    lifetime: times.lifetime,
    maxLifetime: times.maxLifetime,
    cause: deadline.cause,
    cutShort: deadline.cutShort,
    propagation,
    rank: policy.keepLast && rankOf(policy.keepLast, object, startedAt),
  };
  if (release) return afterOperation(release, timed, summary.createdAt);
  if (from.from !== 'lastDeploy') return timed;
  const ledger = ledgerOn(object) ?? { at: start, templates: {} };
  const canRecord = applicationSetOf(kind, object) === undefined;
  return { ...timed, deploys: { marks, own: deployOf(kind, object), ledger, canRecord, at: start, owed: undefined } };
}

const LAST_DEPLOY_CLOCK: Since = { from: 'lastDeploy' };

export function runFrom(start: Instant, policy: Policy, marks: Marks, createdAt: Instant) {
  const cap = start + (policy.maxTtl ?? Infinity);
  const deadline = deadlineOf(policy, start, marks, cap);
  return {
    deadline,
    startedAt: Math.max(start, Math.min(marks.renewed ?? start, cap - (policy.ttl ?? 0))),
    lifetime: deadline.at > END_OF_TIME ? Infinity : deadline.at - createdAt,
    maxLifetime: cap - createdAt,
  };
}

/** No cap cuts this short. */
function afterOperation(release: Release, timed: Timed, createdAt: Instant): Timed {
  if (!/^(pending-|uninstalling)/.test(release.status.status)) return timed;
  const lifetime = (lastWritten(release, 'f:data') ?? createdAt) + OPERATION_TAKES - createdAt;
  if (lifetime <= timed.lifetime) return timed;
  const maxLifetime = Math.max(lifetime, timed.maxLifetime);
  return { ...timed, lifetime, maxLifetime, cause: OPERATION, cutShort: undefined };
}

/** Under `maxTtl` a mark that cannot be read counts as the cap, unless it may be meant to keep the object or to rank it. */
function faultThatKeeps({ maxTtl, keepLast }: Policy, { unreadable }: Marks): string | undefined {
  if (maxTtl === undefined) return [...unreadable.values()][0];
  return unreadable.get(KEEP) ?? (keepLast && !keepLast.rankBy ? unreadable.get(RENEWED) : undefined);
}

/** An object's expiry, given the latest time that anything which would go with it asks for. */
export function postponed(summary: ObjectSummary, expiry: Expiry, until: Deadline | undefined): Expiry {
  if (expiry.is !== 'timed') return expiry;
  const unextended = expiry.unextended ?? expiry;
  if (until === undefined || until.at <= dueAt(summary, unextended)) return unextended;
  const { at, cause, cutShort, markOn } = capped(until, capOf(summary, unextended));
  const lifetime = at > END_OF_TIME ? Infinity : at - summary.createdAt;
  return { ...unextended, lifetime, cause, cutShort, markOn, unextended };
}

/** Infinite for an object without a deadline. */
export function dueAt(summary: ObjectSummary, expiry: Expiry): Instant {
  return expiry.is === 'timed' ? summary.createdAt + expiry.lifetime : Infinity;
}

/** The latest that a time mark can make it expire. Infinite without `maxTtl`. */
export function capOf(summary: ObjectSummary, expiry: Expiry): Instant {
  return expiry.is === 'timed' ? summary.createdAt + expiry.maxLifetime : Infinity;
}

/** What sets a deadline, in words. */
export function describeCause(cause: string, markOn: string | undefined): string {
  if (cause === 'ttl') return 'the ttl';
  if (cause === 'maxTtl') return cause;
  if (cause === OPERATION) return 'the hour that Helm has to finish its operation';
  return markOn ? `the mark ${cause} on ${markOn}` : `its mark ${cause}`;
}

const TIMED_FIELDS = [
  ...['lifetime', 'maxLifetime', 'cause', 'cutShort', 'markOn'],
  ...['propagation', 'rank', 'unextended', 'deploys', 'unused'],
] as const;

export function sameExpiry(a: Expiry, b: Expiry): boolean {
  if (a.owner !== b.owner) return false;
  if (a.is === 'timed' && b.is === 'timed') return TIMED_FIELDS.every((field) => a[field] === b[field]);
  return 'detail' in a && 'detail' in b ? a.is === b.is && a.detail === b.detail : a.is === b.is;
}
