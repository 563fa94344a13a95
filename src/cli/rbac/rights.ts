import type { Named } from '../../api/kind.ts';
import { resolveTargets } from '../../cache/targets.ts';
import type { Client } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import type { Policy } from '../../policy/policy.ts';
import { requireKind } from '../kinds.ts';
import { HOME_NAMESPACE } from '../namespace-options.ts';
import { warn } from '../terminal.ts';
import { boundRole, clusterRole } from './manifests.ts';
import { escalationBy, operatorRoles, sweepRoles, type Wanted } from './roles.ts';
import { tenantManifests } from './tenant.ts';

export interface RightsOptions {
  readonly lookInside?: boolean;
  readonly blocker?: string[];
  readonly namespaced?: boolean;
  readonly operatorNamespace?: string;
  readonly serviceAccount?: Named;
}

/** The manifests that grant what these policies need, and why some of the policies have none. */
export async function rightsFor(client: Client, policies: readonly Policy[], options: RightsOptions) {
  const catalog = await new Discovery(client).read();
  const blockers = options.blocker?.map((name) => requireKind(name, catalog));
  // The policies of a namespace share its ServiceAccount.
  const manifests = new Set<string>();
  const problems: string[] = [];

  for (const policy of policies) {
    const { kinds, problem } = resolveTargets(policy, catalog);
    const wanted: Wanted = { policy, targets: kinds, catalog, lookInside: options.lookInside, blockers };
    // A role for some of the targets would replace one that had all of them.
    const fault = problem?.message ?? (options.namespaced ? whyNotNamespaced(policy, wanted) : undefined);
    if (fault) problems.push(`${policy.name}: ${fault}`);
    else if (policy.tenant !== undefined && !options.serviceAccount) {
      for (const manifest of await tenantManifests(client, policy.tenant, wanted)) manifests.add(manifest);
    } else for (const manifest of rolesFor(wanted, options)) manifests.add(manifest);
    const escalation = fault ? undefined : escalationBy(wanted);
    if (escalation) warn(`${policy.name}: ${escalation}`);
  }
  return { yaml: [...manifests].join('---\n'), problems };
}

function rolesFor(
  wanted: Wanted,
  { namespaced, serviceAccount, operatorNamespace = HOME_NAMESPACE }: RightsOptions,
): string[] {
  const { policy } = wanted;
  const roles = [...operatorRoles(wanted), ...(serviceAccount ? sweepRoles(wanted, namespaced === true) : [])];
  // These must not take the place of the operator's roles for a policy of the same name.
  const renamed = (name: string) =>
    name
      .replace('kubesweep:', `kubesweep:${serviceAccount?.namespace ?? ''}:${serviceAccount?.name ?? ''}:`)
      .replace('/', ':');
  return roles.flatMap((role) => {
    if (namespaced && role.isSeldomNeeded) return [];
    const places = (namespaced ?? policy.tenant) && !role.isClusterWide ? policy.exactNamespaces : undefined;
    if (!serviceAccount && !places) return clusterRole(role);
    const account = serviceAccount ?? { namespace: operatorNamespace, name: 'kubesweep' };
    const own = serviceAccount ? { ...role, name: renamed(role.name) } : role;
    return (places ?? [undefined]).map((namespace) => boundRole(namespace, own, account));
  });
}

function whyNotNamespaced({ exactNamespaces }: Policy, { targets }: Wanted): string | undefined {
  const outside = targets.find(({ kind }) => !kind.namespaced)?.kind;
  if (outside) return `${outside.kind} is cluster-scoped, so Roles will not do; leave out --namespaced`;
  return exactNamespaces ? undefined : '--namespaced needs spec.namespaces to be exact names, with no glob and no !';
}
