import { type Entry, evaluationOf, keptByCascadeIn, View } from '../cache/view.ts';
import { DeployRecorder } from './clocks/deploy-recorder.ts';
import { ClockRecorder } from './clocks/recorder.ts';
import { UnusedRecorder } from './clocks/unused-recorder.ts';
import { DeferredEvaluator } from './deferred-evaluator.ts';
import { Deleter } from './delete/deleter.ts';
import { ExpiryWarner } from './expiry-warner.ts';
import { InspectionWorker } from './inspections.ts';
import { NoticeCorrector } from './notice/corrector.ts';
import { NoticeFailures } from './notice/failures.ts';
import { Noticer } from './notice/noticer.ts';
import { NoticeRemover } from './notice/remover.ts';
import type { PolicyContext } from './policy-context.ts';
import { about, type Worker } from './worker.ts';

export interface ViewWorkers {
  readonly all: readonly Worker[];
  /** A suspended policy has none. */
  readonly deleter: Deleter | undefined;
  readonly inspections: InspectionWorker | undefined;
  readonly noticeFailures: NoticeFailures;
  readonly recorders: readonly ClockRecorder[];
}

/** A policy pays only for the fields that it uses. */
export function workersFor(view: View, context: PolicyContext): ViewWorkers {
  const { policy, dryRun, account } = context;
  const { suspend } = policy.spec;
  const notice = suspend ? undefined : policy.notice;
  const inspections = policy.deletes ? new InspectionWorker(view, context) : undefined;
  const deleter = suspend ? undefined : new Deleter(view, context);
  const noticeFailures = new NoticeFailures(view, context);
  const recorders = recordersFor(view, context);
  const all: (Worker | undefined)[] = [
    inspections,
    ...recorders,
    view.users && { sync: (entry) => account.informers.users.searchSoonFor(view, entry) },
    notice && new Noticer(view, notice, context, noticeFailures),
    notice && new NoticeRemover(view, notice.key, context, noticeFailures),
    notice && !dryRun ? new NoticeCorrector(view, notice.key, context) : undefined,
    notice && noticeFailures,
    deleter,
    policy.warnBefore && !dryRun ? new ExpiryWarner(view, context) : undefined,
    policy.expressions.length > 0 ? new DeferredEvaluator(view, context) : undefined,
    { sync: (entry) => logIfUnreadable(view, entry, context) },
    { sync: (entry) => logIfKeptByCascade(view, entry, context) },
  ];
  return { all: all.filter((worker) => worker !== undefined), deleter, inspections, noticeFailures, recorders };
}

function recordersFor(view: View, context: PolicyContext): ClockRecorder[] {
  const { deletes, since, unusedKey } = context.policy;
  return [
    ...(deletes && since.from === 'lastDeploy' && !context.dryRun ? [new DeployRecorder(view, context)] : []),
    ...(unusedKey === undefined ? [] : [new UnusedRecorder(view, context, unusedKey)]),
  ];
}

export function tell(workers: ViewWorkers | undefined, to: 'wake' | 'recheck' | 'stop'): void {
  for (const worker of workers?.all ?? []) for (const part of [worker, worker.queue]) part?.[to]?.();
}

/** Nothing on the object itself shows why it stays. */
function logIfKeptByCascade(view: View, entry: Entry, { log }: PolicyContext): void {
  const evaluation = evaluationOf(entry, view);
  // An inspection logs what it finds.
  const reason = evaluation?.obstacle ? undefined : keptByCascadeIn(evaluation)?.detail;
  if (reason === view.memo(entry).loggedAsKept) return;
  view.remember(entry, { loggedAsKept: reason });
  if (reason) log.info('kept', { ...about(view.scope.kind, entry.summary), reason });
}

/** Says once for each object why it cannot be read. Status has only their number. */
function logIfUnreadable(view: View, entry: Entry, { log }: PolicyContext): void {
  const { objectState, expiry, phase } = evaluationOf(entry, view) ?? {};
  const reason = objectState && expiry && 'detail' in expiry ? expiry.detail : undefined;
  if (phase === 'deferred' || reason === view.memo(entry).loggedAsUnreadable) return;
  view.remember(entry, { loggedAsUnreadable: reason });
  if (reason) log.warn('kept, because it cannot be read', { ...about(view.scope.kind, entry.summary), reason });
}
