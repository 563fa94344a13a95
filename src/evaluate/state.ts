import { CLEANUP_POLICY, is, resourceName } from '../api/kind.ts';
import type { KeptReason } from '../api/status.ts';
import type { Labels } from '../policy/selector.ts';
import type { Instant } from '../time/duration.ts';
import { dueAt, type Expiry } from './expiry.ts';
import { KEEP } from './marks.ts';
import type { Scope } from './scope.ts';
import type { ObjectSummary } from './summary.ts';

export interface Kept {
  readonly state: 'kept';
  readonly reason: KeptReason;
  readonly detail: string;
}

/** The state that a matched object is in at one moment. */
export type ObjectState =
  | { readonly state: 'waiting'; readonly expiring: boolean }
  | { readonly state: 'due' | 'pending' | 'stuck' }
  | Kept
  | Failed;

export interface Failed {
  readonly state: 'failed';
  readonly forbidden: boolean;
  readonly detail: string;
}

/** What the last attempt to delete an expired object ran into: a refusal, or another object that keeps it. */
export type Obstacle = Failed | Kept;

export interface NamespaceSummary {
  readonly name: string;
  readonly labels: Labels | undefined;
  /** Its key, which may be a near miss. */
  readonly keepMark: string | undefined;
}

/** Everything that a standing depends on. */
export interface StateInput {
  readonly scope: Scope;
  readonly summary: ObjectSummary;
  readonly expiry: Expiry;
  /** Absent for a cluster-scoped object, and while its namespace has not been seen. */
  readonly namespace: NamespaceSummary | undefined;
  /** When a DELETE was accepted, which the watch may not have shown yet. */
  readonly askedAt: Instant | undefined;
  readonly recreated: boolean;
  readonly amongLast: boolean;
  readonly obstacle: Obstacle | undefined;
}

type Protection = (facts: StateInput) => Kept | undefined;

function protection(
  reason: KeptReason,
  detail: string,
  applies: (facts: StateInput) => boolean | undefined,
): Protection {
  const kept: Kept = { state: 'kept', reason, detail };
  return (facts) => (applies(facts) ? kept : undefined);
}

/** Strongest first. The first that applies keeps an expired object. */
const protections: readonly Protection[] = [
  protection('Protected', 'the cluster or kubesweep depends on it', isEssential),
  protection('KeepMark', `it carries ${KEEP}`, ({ summary }) => summary.traits.keepMark),
  protection('KeepMark', `its namespace carries ${KEEP}`, ({ namespace }) => namespace?.keepMark === KEEP),
  protection('KeepMark', `its namespace carries a near miss of ${KEEP}`, ({ namespace }) => !!namespace?.keepMark),
  protection('GitOpsManaged', 'Argo CD manages it; see includeGitOpsManaged', managedBy('Argo CD')),
  protection('GitOpsManaged', 'Flux manages it; see includeGitOpsManaged', managedBy('Flux')),
  protection('Owned', 'it has a controlling owner; name its kind in targets to reach it', ownedUnderWildcard),
  protection('Recreated', 'it came back already due after each of three deletions', ({ recreated }) => recreated),
  protection('KeepLast', 'it is among the last of its group', ({ amongLast }) => amongLast),
  protection('KeepLast', 'it lacks the owner, label or whole number that keepLast goes by', hasNoRank),
];

function isEssential({ scope: { kind, protectedNamespaces }, summary: { name, namespace } }: StateInput): boolean {
  if (is(kind, 'Namespace')) return name === 'default' || protectedNamespaces.matches(name);
  if (is(kind, 'ConfigMap')) return name === 'kube-root-ca.crt';
  if (is(kind, 'ServiceAccount')) return name === 'default';
  if (is(kind, 'Service')) return name === 'kubernetes' && namespace === 'default';
  return is(kind, 'CustomResourceDefinition', 'apiextensions.k8s.io') && name === resourceName(CLEANUP_POLICY);
}

function managedBy(tool: ObjectSummary['traits']['gitOps']) {
  return ({ scope, summary }: StateInput) => summary.traits.gitOps === tool && !scope.policy.spec.includeGitOpsManaged;
}

/** Children inherit labels and annotations, so a wildcard would match the parts of things that are in use. */
function ownedUnderWildcard({ scope, summary }: StateInput): boolean {
  return scope.byWildcard && summary.traits.controlled;
}

function hasNoRank({ scope, expiry }: StateInput): boolean {
  return scope.policy.keepLast !== undefined && expiry.is === 'timed' && !expiry.rank;
}

/** What would keep this object once it expires. */
export function protectionOf(facts: StateInput): Kept | undefined {
  for (const check of protections) {
    const kept = check(facts);
    if (kept) return kept;
  }
  return undefined;
}

const WAITING: ObjectState = { state: 'waiting', expiring: false };
const EXPIRING: ObjectState = { state: 'waiting', expiring: true };
const DUE: ObjectState = { state: 'due' };
const PENDING: ObjectState = { state: 'pending' };
const STUCK: ObjectState = { state: 'stuck' };
const UNREADABLE: ObjectState = { state: 'kept', reason: 'Unreadable', detail: 'it cannot be read' };

/**
 * The first state that fits wins. `until` is when time alone will change it.
 * There is no standing if `namespaceSelector` rules the object out.
 */
export function objectStateOf(
  facts: StateInput,
  now: Instant,
): { objectState: ObjectState | undefined; until: Instant } {
  const { scope, summary, expiry, namespace } = facts;
  const { namespaceSelector, stuckAfter, warnBefore = 0 } = scope.policy;
  const settled = (objectState: ObjectState | undefined) => ({ objectState, until: Infinity });

  if (scope.kind.namespaced && namespaceSelector && !(namespace && namespaceSelector.matches(namespace.labels))) {
    return settled(undefined);
  }
  const terminatingSince = summary.termination?.since ?? facts.askedAt;
  if (terminatingSince !== undefined) {
    return now < terminatingSince + stuckAfter
      ? { objectState: PENDING, until: terminatingSince + stuckAfter }
      : settled(STUCK);
  }
  if (expiry.is === 'doubtful' || expiry.is === 'unreadable') return settled(UNREADABLE);
  // A namespace that has not been seen may turn out to carry a keep mark.
  if (scope.kind.namespaced && !namespace) return settled(WAITING);

  const deadline = dueAt(summary, expiry);
  if (now < deadline - warnBefore) return { objectState: WAITING, until: deadline - warnBefore };
  const kept = protectionOf(facts);
  if (now < deadline) return { objectState: kept ? WAITING : EXPIRING, until: deadline };
  return settled(kept ?? facts.obstacle ?? DUE);
}
