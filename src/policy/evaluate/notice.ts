import type { Notice, NoticeText } from '../../api/notice.ts';
import type { Policy } from '../policy.ts';
import { SECOND, type Instant } from '../../runtime/duration.ts';
import { END_OF_TIME } from '../../runtime/timestamp.ts';
import { capOf, dueAt, type Expiry } from './expiry.ts';
import type { Issuer } from './issuer.ts';
import type { Scope } from './scope.ts';
import type { ObjectSummary } from './summary.ts';

/** The notice on an object under this policy's key, whether or not it counts. */
export function noticeUnder({ notice }: Policy, { notices }: ObjectSummary): Notice | undefined {
  return notice && notices?.[notice.key];
}

/** The notice that counts: it is this issuer's, and what it says is still true. */
export function validNotice({ policy, issuer }: Scope, summary: ObjectSummary, deadline: Instant): Notice | undefined {
  const notice = noticeUnder(policy, summary);
  if (!notice || !issuer?.hasIssued(notice) || notice.writer === 'other') return undefined;
  const isExtended = deadline > Math.max(notice.expiresAt, notice.placedAt);
  if (isExtended || issuer.hasWithdrawn(notice)) return undefined;
  return notice.deleteAt === announcedTime(policy, deadline, notice.placedAt) ? notice : undefined;
}

/** A patch takes a moment to land, and that must not come off the notice. */
export function placedAtFor(now: Instant): Instant {
  return wholeSecond(now + SECOND);
}

/** The notice that the object would get now. */
export function noticeFor(
  policy: Policy,
  issuer: Issuer,
  summary: ObjectSummary,
  expiry: Expiry,
  now: Instant,
): NoticeText {
  const [deadline, placedAt] = [dueAt(summary, expiry), placedAtFor(now)];
  return {
    deleteAt: announcedTime(policy, deadline, placedAt),
    extendUpTo: capOf(summary, expiry),
    placedAt,
    expiresAt: wholeSecond(deadline),
    uid: summary.uid,
    policyUid: issuer.policyUid,
    noticesSince: issuer.noticesSince,
  };
}

/** The time that a notice gives the owner: once it has stood its length, and under a schedule the tick after that. */
export function announcedTime(policy: Policy, deadline: Instant, placedAt: Instant): Instant {
  const due = Math.max(wholeSecond(deadline), placedAt + (policy.notice?.length ?? 0));
  return due > END_OF_TIME ? END_OF_TIME : Math.min(policy.schedule?.next(due - 1) ?? due, END_OF_TIME);
}

function wholeSecond(time: Instant): Instant {
  return Math.ceil(time / SECOND) * SECOND;
}
