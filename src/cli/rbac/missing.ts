import { TENANT_ACCOUNT, waivesLookInside } from '../../api/cleanup-policy.ts';
import { listKinds, resourceName, type Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { resolveTargets } from '../../cache/targets.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { Policy } from '../../policy/policy.ts';
import { allows, grantHint } from '../../policy/rights.ts';
import type { GrantedRights } from '../../preview/granted-rights.ts';
import { survivable } from '../../preview/listing.ts';
import { once } from '../../runtime/once.ts';
import { HOME_NAMESPACE } from '../namespace-options.ts';
import { operatorRoles, searchFor, targetsRole, type Wanted } from './roles.ts';

interface Planned {
  readonly policy: Policy;
  readonly catalog: Catalog;
  /** Of the cluster's policy of that name, whose waiver outlasts an apply. */
  readonly stored: KubeObject['metadata'] | undefined;
}

interface Right {
  readonly kind: Pick<Kind, 'group' | 'plural'>;
  readonly verb: string;
  readonly name?: string | undefined;
  readonly isClusterWide: boolean;
}

const KINDS_NAMED = 5;

/** Notes for a plan: what the account that would run this policy may not do. */
export async function missingRights(
  granted: GrantedRights,
  planned: Planned,
  { operatorNamespace = HOME_NAMESPACE }: { readonly operatorNamespace?: string },
): Promise<string[]> {
  const { tenant, exactNamespaces = [] } = planned.policy;
  const account = { namespace: tenant ?? operatorNamespace, name: tenant ? TENANT_ACCOUNT : 'kubesweep' };
  const lacks = (rules: readonly unknown[]) => (right: Right) => !allows(rules, right.kind, right.verb, right.name);
  try {
    const everywhere = tenant ? { rules: [], isNamed: true } : await granted.of(account, undefined);
    // No operator is installed there.
    if (!everywhere.isNamed) return [];
    const wanting = rightsOf(planned).filter(lacks(everywhere.rules));
    const missing = new Set(wanting.filter(({ isClusterWide }) => isClusterWide || exactNamespaces.length === 0));
    for (const namespace of wanting.length > missing.size ? exactNamespaces : []) {
      for (const right of wanting.filter(lacks((await granted.of(account, namespace)).rules))) missing.add(right);
    }
    const who = tenant ? `the ServiceAccount ${TENANT_ACCOUNT}` : 'the operator';
    return missing.size > 0 ? [`${who} has no role that lets it ${describe([...missing])}. ${grantHint()}`] : [];
  } catch (thrown) {
    survivable(thrown);
    const needed = 'that takes list on role bindings and get on roles, of both scopes';
    return tenant ? [] : [`the operator's rights for this policy were not checked: ${needed}`];
  }
}

/** Without those that it can do without, such as on the kinds that a wildcard passes over. */
function rightsOf({ policy, catalog, stored }: Planned): Right[] {
  const targets = resolveTargets(policy, catalog).kinds.filter(({ byWildcard }) => !byWildcard);
  const wanted: Wanted = { policy, targets, catalog, lookInside: undefined, blockers: undefined };
  const roles = policy.tenant === undefined ? [...operatorRoles(wanted)] : [targetsRole(wanted)];
  const isWaived = waivesLookInside(policy) || waivesLookInside(stored ?? {});
  const search = searchFor(wanted);
  const searched = isWaived || policy.tenant !== undefined ? [] : search.kinds;
  const onSearched = searched.flatMap((kind) =>
    ['list', 'watch'].map((verb) => ({ kind, verb, isClusterWide: search.isClusterWide || !kind.namespaced })),
  );
  const others = roles.flatMap(({ rules, isClusterWide = false, isWaivable = false, isSeldomNeeded = false }) =>
    (isWaivable || isSeldomNeeded ? [] : rules).flatMap(
      ({ apiGroups: [group = ''], resources, resourceNames = [], verbs }) =>
        resources.flatMap((plural) =>
          verbs.map((verb) => ({ kind: { group, plural }, verb, name: resourceNames[0], isClusterWide })),
        ),
    ),
  );
  return [...others, ...onSearched];
}

/** `delete jobs.batch, or list and watch secrets`. */
function describe(rights: readonly Right[]): string {
  const kindsByVerb = new Map<string, Map<string, Right['kind']>>();
  for (const { kind, verb } of rights) {
    once(kindsByVerb, verb, () => new Map<string, Right['kind']>()).set(resourceName(kind), kind);
  }
  const verbsByKinds = new Map<string, string[]>();
  for (const [verb, kinds] of kindsByVerb) {
    once(verbsByKinds, listKinds([...kinds.values()], KINDS_NAMED), (): string[] => []).push(verb);
  }
  return [...verbsByKinds]
    .map(([kinds, verbs]) => `${new Intl.ListFormat('en-GB').format(verbs)} ${kinds}`)
    .join('; or ');
}
