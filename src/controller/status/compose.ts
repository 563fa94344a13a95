import { objectName } from '../../api/kind.ts';
import { LOOK_INSIDE_STATUS, READY_STATUS, type Condition, type Status, type StuckObject } from '../../api/status.ts';
import { diagnose, type Diagnosis } from '../../graph/blockers/diagnosis.ts';
import { rootsOf } from '../../graph/blockers/explanation.ts';
import { sumUp } from '../../cache/counts.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import { ceilToSecond, type Instant } from '../../runtime/duration.ts';
import { END_OF_TIME, formatTime } from '../../runtime/timestamp.ts';
import type { Generation } from '../generation.ts';
import type { StatusFacts } from './facts.ts';
import { readinessOf, refusalsOf } from './ready.ts';
import type { Matched } from '../../cache/view.ts';

const UNEXPLAINED: Diagnosis = {
  reason: 'Unknown',
  message: 'the search for what holds it has not finished',
  blockers: [],
};

const MAX_OBJECT_MESSAGE = 600;
const MAX_CONDITION_MESSAGE = 4000;
const MAX_BYTES = 60_000;

/** `previous` supplies the times at which conditions last changed. Nothing else here depends on `now`. */
export function composeStatus(facts: StatusFacts, previous: Status | undefined, now: Instant): Status {
  const { observedGeneration, totals, generation, issuer } = facts;
  const readiness = readinessOf(facts);
  const counts = generation?.policyViews.counts ?? sumUp([]);
  const stuckObjects = generation?.blockers.listed().map((matched) => describeStuck(matched, generation, now)) ?? [];
  const failures = (generation ? refusalsOf(generation) : []).map(({ kind, summary, detail }) => ({
    ...referenceTo(kind, summary),
    message: shorten(detail, MAX_OBJECT_MESSAGE),
  }));
  const nextSweep = generation?.nextSweep ?? Infinity;

  const condition = (type: string, status: string, reason: string, message: string): Condition => {
    const before = previous?.conditions?.find((other) => other.type === type && other.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? formatTime(now);
    return {
      type,
      status,
      reason,
      message: shorten(message, MAX_CONDITION_MESSAGE),
      observedGeneration,
      lastTransitionTime,
    };
  };
  const [oldest] = stuckObjects;
  const nothingStuck =
    readiness.reason === 'Syncing'
      ? condition('Stuck', 'Unknown', 'Syncing', 'not every kind has been read yet')
      : condition('Stuck', 'False', 'NothingStuck', 'no matched object is stuck');
  const conditions = [
    condition('Ready', READY_STATUS[readiness.reason], readiness.reason, readiness.message),
    oldest
      ? condition(
          'Stuck',
          'True',
          oldest.reason,
          `${counts.stuck} stuck. The oldest is ${objectName(oldest, oldest)}: ${oldest.message}`,
        )
      : nothingStuck,
  ];
  if (readiness.reason === 'InvalidSpec') {
    conditions.push(condition('Stalled', 'True', readiness.reason, readiness.message));
  }
  const lookInside = generation?.lookInside;
  if (lookInside) {
    conditions.push(
      condition('LookInside', LOOK_INSIDE_STATUS[lookInside.reason], lookInside.reason, lookInside.message),
    );
  } else if (generation?.deletesNamespaces) {
    // The last word stands until the rights are known again.
    conditions.push(...(previous?.conditions?.filter(({ type }) => type === 'LookInside') ?? []));
  }

  const status: Status = {
    observedGeneration,
    conditions,
    ...counts,
    ...(generation?.policy.notice && { noticed: generation.policyViews.notices('given') }),
    ...totals,
    ...issuer?.status,
    ...facts.useWatches.status,
    ...generation?.context.teardowns.status,
    ...generation?.backlog.status,
    ...(nextSweep <= END_OF_TIME && { nextSweepTime: formatTime(ceilToSecond(nextSweep)) }),
    ...(stuckObjects.length > 0 && { stuckObjects }),
    ...(failures.length > 0 && { failures }),
  };
  // Names and finalizers can be hundreds of characters long.
  while (stuckObjects.length > 1 && Buffer.byteLength(JSON.stringify(status)) > MAX_BYTES) stuckObjects.pop();
  return status;
}

function describeStuck(
  { view, entry }: Matched,
  { blockers: tracker, remover }: Generation,
  now: Instant,
): StuckObject {
  const { summary } = entry;
  const head = { ...referenceTo(view.scope.kind, summary), since: formatTime(view.pendingSince(entry) ?? now) };
  const explanation = tracker.explanationOf(entry);
  const { reason, message, blockers } = explanation ? diagnose(explanation) : UNEXPLAINED;
  const uids =
    remover.failures.size > 0
      ? [summary.uid, ...(explanation ? [...rootsOf(explanation)] : []).map((root) => root.explanation.summary.uid)]
      : [];
  const refusal = uids.map((uid) => remover.failures.get(uid)).find(Boolean);
  const suffix = refusal ? `; the release was refused: ${refusal.detail}` : '';
  return {
    ...head,
    reason,
    message: shorten(message, MAX_OBJECT_MESSAGE) + suffix,
    ...(blockers.length > 0 && { blockers }),
  };
}

function shorten(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).toWellFormed();
}
