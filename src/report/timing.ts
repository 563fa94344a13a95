import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { dueAt } from '../evaluate/expiry.ts';
import { expectedDue, forecast } from '../evaluate/forecast.ts';
import { describeFreeze } from '../evaluate/freezes.ts';
import { noticeUnder } from '../evaluate/notice.ts';
import type { Instant } from '../time/duration.ts';
import { END_OF_TIME, formatTime } from '../time/timestamp.ts';
import type { Snapshot } from './snapshot.ts';

/** When an object that nothing keeps will go. */
export interface TimingReport {
  /** With its notice and its cap. */
  readonly dueAt: string | null;
  /** With the schedule, the window and the freezes too. */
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
  const expiry = evaluationOf(entry, view)?.expiry;
  if (expiry?.is !== 'timed') return undefined;
  const [{ scope }, { summary }, { freezes, now }] = [view, entry, snapshot];
  const { policy } = scope;
  const deadline = dueAt(summary, expiry);
  const { deleteAt, freeze } = forecast(scope, summary, deadline, {
    freezes,
    now,
    lastSweep: snapshot.lastSweepOf(policy),
  });
  const state = view.noticeOf(entry);
  const notice = state === 'given' || view.expired.has(entry) ? noticeUnder(policy, summary) : undefined;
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
      ...(freeze ? [`it is held by ${describeFreeze(freeze)}`] : []),
    ],
  };
}
