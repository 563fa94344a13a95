import { conditionOf, waivesLookInside, type StoredPolicy } from '../api/cleanup-policy.ts';
import type { Readiness, Status } from '../api/status.ts';
import { cannotLookInside, howToWaive, unsearchableApis } from '../graph/contents/unsearched.ts';
import type { Facts } from '../decide/facts.ts';
import type { Catalog } from '../kube/discovery.ts';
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
  readonly catalog: Catalog;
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
    lookInside: { problem: lookInsideProblem(readings), cascadeProblem: () => cascadeProblem(readings) },
    archive: { problem: isArchiveDown ? ready.message : undefined },
    // The forecast says when the window opens.
    sweeps: { isInWindow: () => true, lastStartedAt: parseTime(readings.stored?.status?.lastSweepTime) },
  };
}

function isWaived({ policy, stored }: Readings): boolean {
  return waivesLookInside(policy) || (stored !== undefined && waivesLookInside(stored.metadata));
}

function cascadeProblem(readings: Readings): Readiness | undefined {
  const { policy, status } = readings;
  if (
    isWaived(readings) ||
    policy.targetsNamespaces ||
    conditionOf({ status }, 'LookInside')?.reason !== 'NotGranted'
  ) {
    return undefined;
  }
  return { reason: 'Forbidden', message: 'the operator may not read every kind that a deletion can take along' };
}

/** An API that is down is down for the operator too. The user's own rights say nothing of the operator's. */
function lookInsideProblem(readings: Readings): Readiness | undefined {
  const { policy, stored, status, catalog } = readings;
  const unsearched = { forbidden: [], unavailable: unsearchableApis(catalog) };
  if (isWaived(readings)) {
    // No waiver lets an archive leave a kind out.
    const problem = policy.spec.archive && cannotLookInside(unsearched, undefined);
    return problem && { ...problem, reason: 'ArchiveFailed' };
  }
  const shown = conditionOf({ status }, 'LookInside');
  if (shown?.reason === 'NotGranted' || shown?.reason === 'Revoked') {
    return { reason: 'Forbidden', message: 'the operator may not list every kind inside a Namespace' };
  }
  const waiver = policy.spec.archive ? undefined : howToWaive(stored?.metadata.name);
  return cannotLookInside(unsearched, waiver);
}
