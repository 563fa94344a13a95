import { conditionOf, policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { at, listAt } from '../api/json.ts';
import type { Policy } from '../policy/policy.ts';
import { MINUTE, SECOND, type Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import type { Leader } from './leases.ts';

/** A change shows in status within half of this. */
const STATUS_LAG = 10 * SECOND;

export interface Evidence {
  readonly stored: StoredPolicy;
  readonly leaders: readonly Leader[];
  /** The stored spec, and since when the oldest object in question has been due under it. Absent for a file's spec. */
  readonly current: { readonly policy: Policy; readonly dueSince: Instant } | undefined;
  readonly now: Instant;
}

/** What a preview cannot work out from the objects: whether an operator acts on the policy, and what stops it. */
export function operatorNotes(evidence: Evidence): string[] {
  const lookInside = conditionOf(evidence.stored, 'LookInside');
  const ready = conditionOf(evidence.stored, 'Ready');
  const isNews = ready?.status === 'False' || (ready?.reason === 'DryRun' && !evidence.current?.policy.spec.dryRun);
  const readiness = evidence.current && ready && isNews && `the policy is ${ready.reason}: ${ready.message}`;
  const recreated = (evidence.current && evidence.stored.status?.keptBy?.Recreated) ?? 0;
  const absence = notRunning(evidence) ?? (evidence.current && outOfDate(evidence, evidence.current));
  const isRepeated = readiness && !absence && lookInside && ready.message.startsWith(lookInside.message);
  return [
    absence ?? readiness,
    recreated > 0 && `the operator keeps ${recreated} of its objects as Recreated, which show as due here`,
    lookInside?.status === 'False' && !isRepeated && `for the operator, ${lookInside.message}`,
  ].filter((note) => typeof note === 'string');
}

/** An operator without `--leader-elect` has no Lease, but a status that is newer than every Lease gives it away. */
function notRunning({ stored, leaders }: Evidence): string | undefined {
  const own = leaders.filter((leader) => leader.runs(policyKey(stored.metadata)));
  const renewedAt = Math.max(...own.map((leader) => leader.renewedAt));
  if (own.length === 0 || own.some(({ isAlive }) => isAlive) || statusWrittenAt(stored) > renewedAt + STATUS_LAG) {
    return undefined;
  }
  return (
    `nothing is acting on this policy: the operator is not running, and last held its Lease at ${formatTime(renewedAt)}. ` +
    'The status is as it left it. Check its Pods'
  );
}

function outOfDate(evidence: Evidence, current: NonNullable<Evidence['current']>): string | undefined {
  const { stored, leaders } = evidence;
  const alive = leaders.filter(({ isAlive }) => isAlive);
  const isRun = alive.some((leader) => leader.runs(policyKey(stored.metadata)));
  const cause = isRun
    ? 'An operator runs, so read its log: it may be unable to read this policy or to write its status'
    : alive.length > 0
      ? "No running operator's --policy-selector matches its labels"
      : 'Is kubesweep running?';
  if (!stored.status && stored.metadata.namespace !== undefined) {
    return 'no operator has picked up this policy. Is kubesweep running, with --tenants?';
  }
  if (stored.status?.observedGeneration !== stored.metadata.generation) {
    const outcome = isRun
      ? 'this version of the policy has no status, yet it may be deleting'
      : 'no operator has picked up this version of the policy';
    return `${outcome}. ${cause}`;
  }
  const sign = staleSign(evidence, current);
  const outcome = isRun
    ? 'its status is out of date, and it may or may not be deleting'
    : 'nothing seems to be acting on this policy';
  return sign && `${outcome}: ${sign}. ${cause}`;
}

/** Something in status that a working operator would have changed by now. */
function staleSign(
  { stored, now }: Evidence,
  { policy, dueSince }: NonNullable<Evidence['current']>,
): string | undefined {
  const { due = 0, failed = 0, keptBy, nextSweepTime } = stored.status ?? {};
  const reason = conditionOf(stored, 'Ready')?.reason;
  if (reason !== 'Active' && reason !== 'DryRun') return undefined;
  const quietFor = now - statusWrittenAt(stored);
  if (quietFor < STATUS_LAG) return undefined;
  const nextSweep = parseTime(nextSweepTime) ?? Infinity;
  if (now - nextSweep > STATUS_LAG) return `its status still awaits the sweep of ${formatTime(nextSweep)}`;
  if (now - dueSince < STATUS_LAG || keptBy?.Recreated) return undefined;
  if (due + failed === 0) {
    return `its status shows nothing due, though something has been since ${formatTime(dueSince)}`;
  }
  const betweenDeletes = MINUTE / (policy.spec.limits?.deletesPerMinute ?? Infinity);
  const hasStalled = reason === 'Active' && !policy.schedule && quietFor > MINUTE + betweenDeletes;
  return hasStalled ? `its status has shown ${due + failed} due since ${formatTime(now - quietFor)}` : undefined;
}

function statusWrittenAt(stored: StoredPolicy): Instant {
  const writes = listAt(stored, 'metadata', 'managedFields').filter((fields) => at(fields, 'subresource') === 'status');
  return Math.max(0, ...writes.map((fields) => parseTime(at(fields, 'time')) ?? 0));
}
