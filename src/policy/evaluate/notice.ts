import { namespaceOf } from '../../api/kind.ts';
import type { Notice, NoticeText } from '../../api/notice.ts';
import type { Policy } from '../policy.ts';
import { ceilToSecond, HOUR, type Instant, SECOND } from '../../runtime/duration.ts';
import { END_OF_TIME } from '../../runtime/timestamp.ts';
import { capOf, dueAt, type Expiry } from './expiry.ts';
import type { Issuer } from './issuer.ts';
import type { Scope } from './scope.ts';
import type { ObjectSummary } from './summary.ts';

/** The notice on an object under this policy's key, whether or not it counts. */
export function noticeUnder({ notice }: Policy, { notices }: ObjectSummary): Notice | undefined {
  return notice && notices?.[notice.key];
}

/** The notice that counts. */
export function validNotice(scope: Scope, summary: ObjectSummary, deadline: Instant): Notice | undefined {
  const notice = trueNotice(scope, summary, deadline);
  return notice && hasOverrun(scope, summary, notice) ? undefined : notice;
}

/** A notice that would count, had it not run out while nothing could be deleted. It is renewed. */
export function overrunNotice(scope: Scope, summary: ObjectSummary, deadline: Instant): Notice | undefined {
  const notice = trueNotice(scope, summary, deadline);
  return notice && hasOverrun(scope, summary, notice) ? notice : undefined;
}

function hasOverrun({ kind, issuer, cascades }: Scope, summary: ObjectSummary, { deleteAt }: Notice): boolean {
  const placesOf = () => [namespaceOf(kind, summary), ...(cascades?.namespacesTakenWith({ kind, summary }) ?? [])];
  return issuer?.pauses.covers(deleteAt, placesOf) ?? false;
}

/** It is this issuer's, and what it says is still true. */
function trueNotice({ policy, issuer }: Scope, summary: ObjectSummary, deadline: Instant): Notice | undefined {
  const notice = noticeUnder(policy, summary);
  if (!notice || !issuer?.hasIssued(notice) || notice.writer === 'other') return undefined;
  const isExtended = deadline > Math.max(notice.expiresAt, notice.placedAt);
  if (isExtended || issuer.hasWithdrawn(notice)) return undefined;
  return notice.deleteAt === announcedTime(policy, deadline, notice) ? notice : undefined;
}

/** A patch takes a moment to land, and that must not come off the notice. */
export function placedAtFor(now: Instant): Instant {
  return ceilToSecond(now + SECOND);
}

/** The notice that the object would get now. */
export function noticeFor(
  scope: Scope,
  issuer: Issuer,
  summary: ObjectSummary,
  expiry: Expiry,
  now: Instant,
): NoticeText {
  const deadline = dueAt(summary, expiry);
  const placing = placingAt(scope, summary, deadline, now);
  return {
    deleteAt: announcedTime(scope.policy, deadline, placing),
    extendUpTo: capOf(summary, expiry),
    ...placing,
    expiresAt: ceilToSecond(deadline),
    uid: summary.uid,
    policyUid: issuer.policyUid,
    noticesSince: issuer.noticesSince,
  };
}

type Placing = Pick<NoticeText, 'placedAt' | 'renewedAt'>;

/** A renewed notice gives this much longer, or its own length if that is shorter. */
const RENEWED_FOR = HOUR;

/** From when a notice would run that is written now. */
export function placingAt(scope: Scope, summary: ObjectSummary, deadline: Instant, now: Instant): Placing {
  const overrun = overrunNotice(scope, summary, deadline);
  return overrun ? { placedAt: overrun.placedAt, renewedAt: placedAtFor(now) } : { placedAt: placedAtFor(now) };
}

/** The time that a notice gives the owner: once it has stood its length, and under a schedule the tick after that. */
export function announcedTime(
  policy: Policy,
  deadline: Instant,
  { placedAt, renewedAt = -Infinity }: Placing,
): Instant {
  const length = policy.notice?.length ?? 0;
  const due = Math.max(ceilToSecond(deadline), placedAt + length, renewedAt + Math.min(length, RENEWED_FOR));
  return due > END_OF_TIME ? END_OF_TIME : Math.min(policy.schedule?.next(due - 1) ?? due, END_OF_TIME);
}
