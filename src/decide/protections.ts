import { is, isOwnCrd } from '../api/kind.ts';
import type { KeptReason } from '../api/status.ts';
import { isVolume } from '../api/volume.ts';
import type { Expiry } from '../policy/evaluate/expiry.ts';
import { isApplication } from '../policy/evaluate/gitops.ts';
import { KEEP } from '../policy/evaluate/marks.ts';
import type { NamespaceSummary } from '../policy/evaluate/namespace.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { Item, ObjectSummary } from '../policy/evaluate/summary.ts';
import type { UseState } from '../policy/evaluate/unused.ts';
import type { Instant } from '../runtime/duration.ts';

export interface Kept {
  readonly state: 'kept';
  readonly reason: KeptReason;
  readonly detail: string;
}

export interface ProtectionInput {
  readonly scope: Scope;
  readonly summary: ObjectSummary;
  readonly expiry: Expiry;
  /** Absent for a cluster-scoped object, and while its namespace has not been seen. */
  readonly namespace: NamespaceSummary | undefined;
  readonly recreated: boolean;
  readonly amongLast: boolean;
  /** Present if a use can keep it. */
  readonly use?: UseState | undefined;
  /** Why something that would go with it must stay. */
  readonly keptByCascade?: Kept | undefined;
}

type Protection = (input: ProtectionInput, at: Instant) => Kept | undefined;

function protection(
  reason: KeptReason,
  detail: string,
  applies: (input: ProtectionInput, at: Instant) => boolean | undefined,
): Protection {
  const kept: Kept = { state: 'kept', reason, detail };
  return (input, at) => (applies(input, at) ? kept : undefined);
}

const WOULD_ORPHAN =
  'what it deployed would run on with no Application. Give it the finalizer resources-finalizer.argocd.argoproj.io, ' +
  'or set propagationPolicy: Orphan';

/** Strongest first. The first that applies keeps an expired object. */
const protections: readonly Protection[] = [
  protection('Protected', 'it is a held volume, which goes when its hold ends', isHeldVolume),
  protection('Protected', 'the cluster or kubesweep depends on it', isEssential),
  protection('KeepMark', `it carries ${KEEP}`, ({ summary }) => summary.traits.keepMark),
  protection('KeepMark', `its namespace carries ${KEEP}`, ({ namespace }) => namespace?.keepMark === KEEP),
  protection('KeepMark', `its namespace carries a near miss of ${KEEP}`, ({ namespace }) => !!namespace?.keepMark),
  protection('GitOpsManaged', 'Argo CD manages it; see includeGitOpsManaged', managedBy('Argo CD')),
  protection('GitOpsManaged', 'Flux manages it; see includeGitOpsManaged', managedBy('Flux')),
  protection('Owned', 'it has a controlling owner; name its kind in targets to reach it', ownedUnderWildcard),
  protection('InUse', 'something uses it', ({ use }) => use === 'used'),
  ({ keptByCascade }) => keptByCascade,
  protection('WouldOrphan', WOULD_ORPHAN, leavesWorkloadsRunning),
  protection('Recreated', 'it came back already due after each of three deletions', ({ recreated }) => recreated),
  protection('KeepLast', 'it is among the last of its group', ({ amongLast }) => amongLast),
  protection('KeepLast', 'it lacks the owner, label or whole number that keepLast goes by', hasNoRank),
  protection('Unreadable', 'not every kind that could use it has been read', ({ use }) => use === 'unknown'),
];

function isHeldVolume({ scope, summary }: ProtectionInput): boolean {
  return summary.protectedUntil !== undefined && isVolume(scope.kind);
}

function isEssential({ scope: { kind, protectedNamespaces }, summary }: ProtectionInput, at: Instant): boolean {
  if (is(kind, 'Namespace')) return summary.name === 'default' || protectedNamespaces.matches(summary.name);
  return isProtected({ kind, summary }, at);
}

/** Of any kind but Namespace. Without a time: whether it ever is. */
export function isProtected({ kind, summary: { name, namespace, protectedUntil } }: Item, at = -Infinity): boolean {
  if (protectedUntil !== undefined) return at < protectedUntil;
  if (is(kind, 'ConfigMap')) return name === 'kube-root-ca.crt';
  if (is(kind, 'ServiceAccount')) return name === 'default';
  if (is(kind, 'Service')) return name === 'kubernetes' && namespace === 'default';
  return isOwnCrd(kind, { name });
}

function managedBy(tool: ObjectSummary['traits']['gitOps']) {
  return ({ scope, summary }: ProtectionInput) =>
    summary.traits.gitOps === tool && !scope.policy.spec.includeGitOpsManaged;
}

/** Children inherit labels and annotations, so a wildcard would match the parts of things that are in use. */
function ownedUnderWildcard({ scope, summary }: ProtectionInput): boolean {
  return scope.byWildcard && summary.traits.controlled;
}

function leavesWorkloadsRunning({ scope: { kind, policy }, summary }: ProtectionInput): boolean {
  return isApplication(kind) && summary.traits.impact !== 'argoCdCascade' && policy.propagation !== 'Orphan';
}

function hasNoRank({ scope, expiry }: ProtectionInput): boolean {
  return scope.policy.keepLast !== undefined && expiry.is === 'timed' && !expiry.rank;
}

/** What would keep this object if it were expired at this time. */
export function protectionOf(input: ProtectionInput, at: Instant): Kept | undefined {
  for (const check of protections) {
    const kept = check(input, at);
    if (kept) return kept;
  }
  return undefined;
}
