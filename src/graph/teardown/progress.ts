import { groupOf, is, listKinds, type Kind } from '../../api/kind.ts';
import type { Contents } from '../contents/reader.ts';
import type { TearingDown } from '../../decide/state.ts';
import { ApiError, MissingRight } from '../../kube/errors.ts';
import { grantHint } from '../../policy/rights.ts';
import { coversEveryKind, coversKind, namesKind, stepTargets, type Teardown } from '../../policy/teardown.ts';
import type { Instant } from '../../runtime/duration.ts';
import type { PlannedStep } from './steps.ts';

/** Where a teardown stands is read from the cluster alone, so that a restart goes on where it was. */
export function runningStep(steps: readonly PlannedStep[]): PlannedStep | undefined {
  return steps.find(({ objects }) => objects.length > 0);
}

/**
 * When the last of a step's objects was deleted, or Infinity while one has not been. A timeout runs from this, so that
 * an object that has hung since last week does not cost the others their turn.
 */
export function lastDeletion({ objects }: PlannedStep): Instant {
  return objects.reduce((last, { summary }) => Math.max(last, summary.termination?.since ?? Infinity), -Infinity);
}

export function tearingDown(
  { steps }: Teardown,
  step: PlannedStep,
  since: Instant,
  problem = step.conflict,
): TearingDown {
  return {
    state: 'tearingDown',
    detail: `step ${step.number} of ${steps.length}`,
    since,
    waitsFor: step.objects.map(({ kind, summary }) => ({ kind, summary })),
    problem,
  };
}

/**
 * What a Namespace's contents say of a teardown that nobody is about to advance. Before it has begun, it shows only if
 * it is its turn and the step has nothing to send: it is misordered, or all that it takes is terminating.
 */
export function teardownUnderWay(
  teardown: Teardown,
  steps: readonly PlannedStep[],
  { hasBegun, hasItsTurn = false }: { hasBegun: boolean; hasItsTurn?: boolean },
  now: Instant,
): TearingDown | undefined {
  const step = runningStep(steps);
  const canOnlyWait = step && (step.conflict !== undefined || lastDeletion(step) < Infinity);
  if (!hasBegun && !(hasItsTurn && canOnlyWait)) return undefined;
  if (step) return tearingDown(teardown, step, step.since ?? now);
  return { state: 'tearingDown', detail: 'the end', since: now, waitsFor: [], problem: undefined };
}

/** A step that cannot see all that it takes would pass for finished. Gives the reason not to go on. */
export function unlistable(
  teardown: Teardown,
  { objects, listed, forbidden, unavailable }: Contents,
): ApiError | undefined {
  const { steps } = teardown;
  const byUid = new Set(objects.map(({ summary }) => summary.uid));
  const isCovered = (kind: Kind) => steps.some((step) => coversKind(step, kind));
  const missingOwners = objects.flatMap(({ kind, controller }) =>
    controller && isCovered(kind) && !byUid.has(controller.uid) ? controller : [],
  );
  const mayOwn = (kind: Kind) =>
    missingOwners.some((owner) => is(kind, owner.kind ?? '', groupOf(owner.apiVersion ?? '')));
  const needed = forbidden.filter((kind) => isCovered(kind) || mayOwn(kind));
  if (needed.length > 0) {
    return new MissingRight(`cannot list ${listKinds(needed)} for the teardown: forbidden. ${grantHint()}`);
  }
  const unserved = stepTargets({ teardown }).find(
    ({ target }) => !listed.some((kind) => namesKind({ targets: [target] }, kind)),
  );
  const [down] = steps.some(coversEveryKind) ? unavailable : [];
  const cause = unserved
    ? `the cluster does not serve ${unserved.target.kind} (${unserved.field})`
    : down && `the API ${down} is down`;
  return cause ? new ApiError(503, `the teardown cannot see all that it takes: ${cause}`) : undefined;
}
