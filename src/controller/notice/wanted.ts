import type { Notice } from '../../api/notice.ts';
import { BOUND_FOR_DELETION } from '../../cache/phase.ts';
import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { dueAt, type Timed } from '../../policy/evaluate/expiry.ts';
import { noticeUnder, overrunNotice } from '../../policy/evaluate/notice.ts';

/** The expiry of an object that is to get a notice now. One that has lapsed is removed first. */
export function owedNotice(view: View, entry: Entry): Timed | undefined {
  const expiry = evaluationOf(entry, view)?.expiry;
  return view.noticeOf(entry) === 'owed' && expiry?.is === 'timed' && !lapsedNotice(view, entry) ? expiry : undefined;
}

/** The notice on an object that it no longer binds for deletion. One that is to be renewed still does. */
export function lapsedNotice(view: View, entry: Entry): Notice | undefined {
  const evaluation = evaluationOf(entry, view);
  if (!view.scope.issuer || !evaluation || evaluation.expiry.is === 'deferred' || entry.summary.termination) {
    return undefined;
  }
  const { summary } = entry;
  const stands =
    view.noticeOf(entry) === 'given' ||
    view.has(entry, [...BOUND_FOR_DELETION, 'terminating']) ||
    (view.noticeOf(entry) === 'owed' && overrunNotice(view.scope, summary, dueAt(summary, evaluation.expiry)));
  return stands ? undefined : noticeUnder(view.scope.policy, entry.summary);
}
