import type { Entry, View } from '../cache/view.ts';
import { decide, timeOf } from '../decide/decide.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import { expectedDue } from '../decide/forecast.ts';
import { describeFreeze } from '../decide/freezes.ts';
import { noticeUnder } from '../policy/evaluate/notice.ts';
import type { Instant } from '../runtime/duration.ts';
import { END_OF_TIME, formatTime } from '../runtime/timestamp.ts';
import type { Snapshot } from './snapshot.ts';
import { EXPIRED } from '../cache/phase.ts';

/** When an object that nothing keeps will go. */
export interface TimingReport {
  /** With its notice and its cap. */
  readonly dueAt: string | null;
  /** With the schedule, the window and the freezes too. Null while a guard blocks it with no end in sight. */
  readonly deleteAt: string | null;
  /** When it was given the notice that counts. */
  readonly noticedAt?: string;
  readonly frozenBy?: string;
}

export function timeOrNull(time: Instant): string | null {
  return time <= END_OF_TIME ? formatTime(time) : null;
}

/** `remarks` says in words what puts it off. */
export function timingOf(
  snapshot: Snapshot,
  view: View,
  entry: Entry,
): { timing: TimingReport; remarks: string[] } | undefined {
  const subject = view.subjectOf(entry);
  if (subject?.expiry.is !== 'timed') return undefined;
  const [{ scope, summary, expiry }, { now }] = [subject, snapshot];
  const { policy } = scope;
  const deadline = dueAt(summary, expiry);
  const facts = snapshot.factsOf(policy);
  const decision = decide(subject, facts);
  const { deleteAt, freeze } = timeOf(decision, subject, facts);
  const causes = new Set([
    ...(freeze ? [`it is held by ${describeFreeze(freeze)}`] : []),
    ...(decision.is === 'blocked' ? [decision.brief ?? decision.message] : []),
  ]);
  const state = view.noticeOf(entry);
  const notice = state === 'given' || view.has(entry, EXPIRED) ? noticeUnder(policy, summary) : undefined;
  return {
    timing: {
      dueAt: timeOrNull(expectedDue(scope, summary, deadline, now)),
      deleteAt: timeOrNull(deleteAt),
      ...(notice && { noticedAt: formatTime(notice.placedAt) }),
      ...(freeze && { frozenBy: freeze.name }),
    },
    remarks: [
      ...(state === 'owed' ? [`it has yet to get its notice of ${policy.spec.notice ?? ''}`] : []),
      ...(state === 'given' && notice
        ? [`its notice of ${policy.spec.notice ?? ''} runs from ${formatTime(notice.placedAt)}`]
        : []),
      ...causes,
    ],
  };
}
