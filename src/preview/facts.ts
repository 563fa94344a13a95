import { conditionOf, waivesLookInside, type StoredPolicy } from '../api/cleanup-policy.ts';
import type { Readiness, Status } from '../api/status.ts';
import type { PolicyViews } from '../cache/policy-views.ts';
import type { Facts } from '../decide/facts.ts';
import { cannotLookInside } from '../graph/cascade/unsearched.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Policy } from '../policy/policy.ts';
import type { Clock } from '../runtime/clock.ts';
import { parseTime } from '../runtime/timestamp.ts';

/** What a command has read about one policy. */
export interface Readings {
  readonly policy: Policy;
  /** The cluster's policy of that name. */
  readonly stored: StoredPolicy | undefined;
  /** Its status, if that is for this very spec. */
  readonly status: Status | undefined;
  readonly policyViews: PolicyViews | undefined;
  readonly freezes: readonly Freeze[];
  /** Absent if the command has not counted all of the policy's objects. */
  readonly backlog: { readonly size: number; readonly isHalted: boolean } | undefined;
  readonly clock: Clock;
}

/** A command shows what a policy would do if it acted. What only the operator can know is taken from status. */
export function factsFrom(readings: Readings): Facts {
  const { policy, status, freezes, clock } = readings;
  const ready = conditionOf({ status }, 'Ready');
  const { size, isHalted } = readings.backlog ?? { size: status?.due ?? 0, isHalted: ready?.reason === 'Halted' };
  // With a failed object, the store does answer, and has refused that one.
  const isArchiveDown = ready?.reason === 'ArchiveFailed' && !status?.failed;
  return {
    policy,
    clock,
    isInCluster: true,
    dryRun: false,
    freezes: { all: freezes, isKnown: true, error: undefined },
    backlog: { size, isHalted, isWithinLimit: !isHalted },
    lookInside: { isWaived: isWaived(readings), problem: () => lookInsideProblem(readings) },
    cascades: readings.policyViews ?? { namespacesTakenWith: () => [], archivingRivalOf: () => undefined },
    uses: { surelyUnusedAt: () => -Infinity },
    archive: { problem: isArchiveDown ? ready.message : undefined },
    // The forecast says when the window opens.
    sweeps: {
      isInWindow: () => true,
      mayBeUnderWay: true,
      lastStartedAt: parseTime(readings.stored?.status?.lastSweepTime),
    },
  };
}

function isWaived({ policy, stored }: Readings): boolean {
  return waivesLookInside(policy) || (stored !== undefined && waivesLookInside(stored.metadata));
}

/** An API that is down is down for the operator too. The user's own rights say nothing of the operator's. */
function lookInsideProblem(readings: Readings): Readiness | undefined {
  const { policy, stored, status, policyViews } = readings;
  const unavailable = policyViews?.searched?.search.unavailable ?? [];
  const problem = cannotLookInside({ forbidden: [], unavailable }, policy, stored !== undefined);
  if (isWaived(readings)) {
    // No waiver lets an archive leave a kind out of a Namespace.
    return problem && policy.targetsNamespaces && policy.spec.archive
      ? { ...problem, reason: 'ArchiveFailed' }
      : undefined;
  }
  const shown = conditionOf({ status }, 'LookInside')?.reason;
  if (shown !== 'NotGranted' && shown !== 'Revoked') return problem;
  const what = policy.targetsNamespaces ? 'inside a Namespace' : 'that a deletion can take along';
  return { reason: 'Forbidden', message: `the operator may not list every kind ${what}` };
}
