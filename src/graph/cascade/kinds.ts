import { builtInKind, is, isCrd, isEvent, listKinds, resourceName, type Kind } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import { supports, type Catalog, type ServedKind } from '../../kube/discovery.ts';
import type { Policy } from '../../policy/policy.ts';
import { grantHint } from '../../policy/rights.ts';

/** Both installs may list and watch these. */
export const ALWAYS_SEARCHED: readonly Kind[] = [
  ...['Pod', 'PersistentVolumeClaim', 'PersistentVolume', 'ReplicationController'],
  ...['DaemonSet', 'Deployment', 'ReplicaSet', 'StatefulSet', 'CronJob', 'Job'],
].map(builtInKind);

export function isAlwaysSearched(kind: Kind): boolean {
  return ALWAYS_SEARCHED.some((other) => is(kind, other.kind, other.group));
}

/** A CRD takes its instances, and those can own anything. */
export function searchesEveryKind(policy: Policy, targets: readonly Kind[]): boolean {
  return policy.deletes && targets.some(isCrd);
}

/** The kinds, beside its targets, in which a policy looks for what a deletion would take along. */
export function furtherKinds(policy: Policy, targets: readonly Kind[], { preferred, unavailable }: Catalog): Kind[] {
  if (!policy.deletes || policy.tenant !== undefined) return [];
  const names = new Set(targets.map(resourceName));
  const isWatchable = (kind: ServedKind) =>
    supports(kind, 'list', 'watch', 'delete') && !isEvent(kind) && !unavailable.includes(kind.apiVersion);
  const isSearched = searchesEveryKind(policy, targets) ? isWatchable : isAlwaysSearched;
  return preferred.filter((kind) => isSearched(kind) && !names.has(resourceName(kind)));
}

/** Why a policy that may not read these kinds deletes nothing. */
export function cannotSeeCascade(forbidden: readonly Kind[], waiver: string): Readiness {
  const what = `cannot list and watch ${listKinds(forbidden)} to see what a deletion takes along, so nothing is deleted`;
  const onVolumes = forbidden.some((kind) => is(kind, 'PersistentVolume')) ? ' (volumes need a ClusterRole)' : '';
  const mend = forbidden.some(isAlwaysSearched) ? `${onVolumes}, or apply the install again` : '';
  return { reason: 'Forbidden', message: `${what}. ${grantHint()}${mend}. Or go on without them: ${waiver}` };
}
