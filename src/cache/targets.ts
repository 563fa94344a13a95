import { CLEANUP_POLICY, groupOf, isCustom, isEvent, resourceName } from '../api/kind.ts';
import type { Target } from '../api/schema.ts';
import type { Readiness } from '../api/status.ts';
import { apiServiceName, supports, type Catalog, type ServedKind } from '../kube/discovery.ts';
import { describeFault } from '../api/fault.ts';
import type { Globs } from '../policy/glob.ts';
import type { Policy } from '../policy/policy.ts';
import { reachFaults } from '../policy/reach.ts';
import { editDistance, likeliestKind } from '../policy/suggest.ts';
import { clusterScopedFault, namesKind, stepTargets } from '../policy/teardown.ts';

export interface Resolved {
  readonly kind: ServedKind;
  readonly byWildcard: boolean;
}

export interface Resolution {
  readonly kinds: readonly Resolved[];
  /** Why a target has no kind. With InvalidSpec, none has. */
  readonly problem: Readiness | undefined;
}

/** The kinds that a policy's targets name in this cluster. */
export function resolveTargets(policy: Policy, catalog: Catalog): Resolution {
  const kinds: Resolved[] = [];
  const add = (kind: ServedKind, byWildcard: boolean) => {
    if (!kinds.some((other) => resourceName(other.kind) === resourceName(kind))) kinds.push({ kind, byWildcard });
  };
  let problem: Readiness | undefined;
  for (const [index, target] of policy.spec.targets.entries()) {
    if (target.kind === '*') continue;
    const found = findKind(target, catalog);
    if ('reason' in found) problem ??= { ...found, message: `spec.targets[${index}]: ${found.message}` };
    else add(found, false);
  }
  const wildcard = policy.spec.targets.some(({ kind }) => kind === '*');
  if (wildcard) for (const kind of catalog.preferred.filter(fitsWildcard)) add(kind, true);

  const faults = reachFaults(
    policy,
    kinds.map(({ kind }) => kind),
  );
  for (const { field, target } of stepTargets(policy)) {
    const found = findKind(target, catalog);
    if ('reason' in found) problem ??= { ...found, message: `${field}: ${found.message}` };
    else if (!found.namespaced) faults.push(clusterScopedFault(field, found));
  }
  const mistyped = mistypedCascadeKind(policy, catalog);
  if (faults.length === 0) return mistyped ? { kinds: [], problem: mistyped } : { kinds, problem };
  return { kinds: [], problem: { reason: 'InvalidSpec', message: faults.map(describeFault).join('; ') } };
}

/** The entries of `cascadeKinds` that the cluster does not serve. Such a kind has no objects, so there is nothing to search. */
export function unservedCascadeKinds({ spec }: Policy, { preferred }: Catalog): Target[] {
  const isServed = (target: Target) => preferred.some((kind) => namesKind({ targets: [target] }, kind));
  return (spec.cascadeKinds ?? []).filter((target) => target.kind !== '*' && !isServed(target));
}

/**
 * A slip there would hide every mark on the kind that was meant, so the policy matches nothing. Only a custom kind that is
 * like none in the cluster, in whatever group, passes for one that is not installed.
 */
function mistypedCascadeKind(policy: Policy, catalog: Catalog): Readiness | undefined {
  for (const target of unservedCascadeKinds(policy, catalog)) {
    const mayBeSlip = !isCustom({ group: groupOf(target.apiVersion) }) || guessKind(target.kind, catalog);
    const found = mayBeSlip && findKind(target, catalog);
    const field = `spec.cascadeKinds[${policy.spec.cascadeKinds?.indexOf(target) ?? 0}]`;
    if (found && 'reason' in found && found.reason === 'TargetNotFound') {
      return { ...found, message: `${field}: ${found.message}` };
    }
  }
  return undefined;
}

/** As `resolveTargets`, for an operator that protects these namespaces. */
export function resolveWithin(policy: Policy, catalog: Catalog, protectedNamespaces: Globs): Resolution {
  const { tenant } = policy;
  if (tenant === undefined || !protectedNamespaces.matches(tenant)) return resolveTargets(policy, catalog);
  const message = `metadata.namespace: "${tenant}" is protected, so no NamespacedCleanupPolicy runs there`;
  return { kinds: [], problem: { reason: 'InvalidSpec', message } };
}

function fitsWildcard(kind: ServedKind): boolean {
  const isOwn = kind.group === CLEANUP_POLICY.group;
  return kind.namespaced && supports(kind, 'list', 'watch', 'delete') && !isEvent(kind) && !isOwn;
}

function findKind({ apiVersion, kind }: Target, catalog: Catalog): ServedKind | Readiness {
  const fits = (version: string) =>
    apiVersion.endsWith('/*') ? groupOf(version) === groupOf(apiVersion) : version === apiVersion;
  const found = catalog.kinds.find(
    (served) => fits(served.apiVersion) && served.kind.toLowerCase() === kind.toLowerCase(),
  );
  if (found && supports(found, 'list', 'watch')) return found;
  if (found) {
    return {
      reason: 'TargetNotFound',
      message: `${resourceName(found)} cannot be listed and watched; remove this target`,
    };
  }

  const down = catalog.unavailable.find(fits);
  if (down) {
    return {
      reason: 'ListFailed',
      message: `the API ${down} is down. See: kubectl get apiservice ${apiServiceName(down)}`,
    };
  }
  const guess = guessKind(kind, catalog, groupOf(apiVersion));
  const advice = guess
    ? `did you mean {apiVersion: ${guess.apiVersion}, kind: ${guess.kind}}?`
    : 'install its CRD, or find its name with: kubectl api-resources';
  return { reason: 'TargetNotFound', message: `the cluster serves no kind ${kind} in ${apiVersion}; ${advice}` };
}

/** The kind that kubectl would take this for: `cm`, `jobs`, `Job`, `jobs.batch` or `jobs.v1.batch`. */
export function kindNamed(text: string, catalog: Catalog): ServedKind | undefined {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const qualifier = rest.join('.');
  const inGroup = (kind: ServedKind) =>
    `${kind.group}.`.startsWith(`${qualifier}.`) || apiServiceName(kind.apiVersion) === qualifier;
  const candidates = catalog.kinds.filter((kind) => qualifier === '' || inGroup(kind));
  return (
    candidates.find((kind) => kind.plural === name || kind.kind.toLowerCase() === name) ??
    candidates.find((kind) => kind.shortNames.includes(name))
  );
}

/** Custom kinds of different groups share names, such as Cluster, so a guess stays within the custom group that was given. */
export function guessKind(text: string, catalog: Catalog, group = ''): ServedKind | undefined {
  const names = catalog.preferred.flatMap(({ kind, plural }) => [kind, plural]);
  const name = kindNamed(text, catalog) ? text : likeliestKind(text.replace(/\..*/, ''), names);
  const guess = name === undefined ? undefined : (kindNamed(`${name}.${group}`, catalog) ?? kindNamed(name, catalog));
  const isElsewhere = guess && group.includes('.') && isCustom({ group }) && editDistance(group, guess.group) > 1;
  return isElsewhere ? undefined : guess;
}
