import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { decide } from '../decide/decide.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import { expectedDue } from '../decide/forecast.ts';
import { describeFreeze } from '../decide/freezes.ts';
import { noticeUnder } from '../policy/evaluate/notice.ts';
import type { Instant } from '../runtime/duration.ts';
import { END_OF_TIME, formatTime } from '../runtime/timestamp.ts';
import type { Snapshot } from './snapshot.ts';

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
  const { expiry, objectState } = evaluationOf(entry, view) ?? {};
  if (expiry?.is !== 'timed' || !objectState) return undefined;
  const [{ scope }, { summary }, { now }] = [view, entry, snapshot];
  const { policy } = scope;
  const deadline = dueAt(summary, expiry);
  const matched = { scope, summary, expiry, objectState };
  const decision = decide(matched, snapshot.factsOf(policy), snapshot.lastSweepOf(policy));
  const { deleteAt, freeze } = decision;
  const causes = new Set([
    ...(freeze ? [`it is held by ${describeFreeze(freeze)}`] : []),
    ...(decision.is === 'blocked' ? [decision.brief ?? decision.message] : []),
  ]);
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
      ...causes,
    ],
  };
}
