import { isCustom } from '../../api/kind.ts';
import { isThirdParty } from '../../policy/teardown.ts';
import type { Content, ReleaseParts } from '../contents/reader.ts';

/** Helm's, with what can refuse a write first. Any other kind comes before the Namespace. */
const UNINSTALL_ORDER = `ValidatingWebhookConfiguration MutatingWebhookConfiguration APIService Ingress IngressClass
  Service CronJob Job StatefulSet HorizontalPodAutoscaler Deployment ReplicaSet ReplicationController Pod DaemonSet
  RoleBinding Role ClusterRoleBinding ClusterRole PersistentVolumeClaim PersistentVolume StorageClass ConfigMap Secret
  ServiceAccount PodDisruptionBudget LimitRange ResourceQuota NetworkPolicy * Namespace`.split(/\s+/);

/**
 * Each round starts when the one before it has gone. A finalizer needs its operator, which may be a member too. The
 * records go last, so that `helm list` shows a release for as long as any of it is left.
 */
export function roundsOf(releases: readonly ReleaseParts[]): Content[][] {
  const members = releases.flatMap((release) => release.members).sort((a, b) => placeOf(a) - placeOf(b));
  const goesFirst = ({ kind, finalizers }: Content) => isCustom(kind) || finalizers.some(isThirdParty);
  const rounds = [
    members.filter(goesFirst),
    members.filter((member) => !goesFirst(member)),
    releases.flatMap(({ records }) => records),
  ];
  return rounds.filter((round) => round.length > 0);
}

function placeOf({ kind: { kind } }: Content): number {
  return UNINSTALL_ORDER.indexOf(UNINSTALL_ORDER.includes(kind) ? kind : '*');
}
