import { groupOf, is, listKinds, type Kind } from '../api/kind.ts';
import type { NamespaceContents } from '../contents/reader.ts';
import type { TearingDown } from '../evaluate/state.ts';
import type { Item } from '../evaluate/summary.ts';
import { ApiError, MissingRight } from '../kube/errors.ts';
import { grantHint } from '../policy/rights.ts';
import { coversEveryKind, coversKind, namesKind, stepTargets, type Teardown } from '../policy/teardown.ts';
import { SECOND, type Instant } from '../time/duration.ts';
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
 * The teardown that a policy has begun on a Namespace which fell due at `dueAt`. An object that was deleted before then
 * is no sign of one, nor is any if the policy has deleted nothing since. Both times are cut to the second.
 */
export function teardownUnderWay(
  teardown: Teardown,
  step: PlannedStep | undefined,
  dueAt: Instant,
  lastSweep: Instant | undefined,
): TearingDown | undefined {
  if ((lastSweep ?? -Infinity) <= dueAt - SECOND) return undefined;
  const isRecent = ({ summary }: Item) => (summary.termination?.since ?? -Infinity) > dueAt - SECOND;
  return step?.since !== undefined && step.objects.some(isRecent) ? tearingDown(teardown, step, step.since) : undefined;
}

/** A step that cannot see all that it takes would pass for finished. Gives the reason not to go on. */
export function unlistable(
  teardown: Teardown,
  { objects, listed, forbidden, unavailable }: NamespaceContents,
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
