import type { Command } from 'commander';
import type { Named } from '../api/kind.ts';
import { resolveTargets } from '../cache/targets.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Policy } from '../policy/policy.ts';
import { matching, repeated } from './arguments.ts';
import { connect } from './connect.ts';
import { Findings } from './failure.ts';
import { requireKind } from './kinds.ts';
import { HOME_NAMESPACE, namespaceName, operatorNamespaceOption } from './namespace-options.ts';
import { fileOption, readValidPolicies } from './policy-files.ts';
import { boundRole, clusterRole } from './rbac/manifests.ts';
import { operatorRoles, sweepRole, type Wanted } from './rbac/roles.ts';
import { tenantManifests } from './rbac/tenant.ts';

interface Options extends ClusterChoice {
  readonly filename: string[];
  readonly lookInside?: boolean;
  readonly blocker?: string[];
  readonly namespaced?: boolean;
  readonly namespace?: string;
  readonly operatorNamespace?: string;
  readonly serviceAccount?: Named;
}

const accountForm = matching(/^[a-z0-9-]+\/[a-z0-9.-]+$/, 'NAMESPACE/NAME');

function parseAccount(text: string): Named {
  const [namespace, name = ''] = accountForm(text).split('/');
  return { namespace, name };
}

export function addRbac(program: Command): void {
  program
    .command('rbac')
    .description('print the least rights that policies need')
    .addOption(fileOption().makeOptionMandatory())
    .option('--namespaced', "print Roles in a policy's exact namespaces, in place of ClusterRoles")
    .option('-n, --namespace <name>', "of a NamespacedCleanupPolicy (default: the context's)", namespaceName)
    .addOption(operatorNamespaceOption('whose ServiceAccount those Roles are bound to'))
    .option(
      '--service-account <namespace/name>',
      'bind the roles to this account, for run --once, and not to the operator',
      parseAccount,
    )
    .option('--look-inside', 'always print the role that lists every kind')
    .option('--no-look-inside', 'never print it')
    .option(
      '--blocker <kind>',
      'let finalizers.remove reach blockers of this kind, and no others; may be repeated',
      repeated,
    )
    .action((_, command: Command) => rbac(command.optsWithGlobals<Options>()));
}

async function rbac(options: Options): Promise<void> {
  const policies = await readValidPolicies(options.filename, options);
  const { client } = connect(options);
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
  }

  process.stdout.write([...manifests].join('---\n'));
  if (problems.length > 0) throw new Findings(problems);
}

function rolesFor(
  wanted: Wanted,
  { namespaced, serviceAccount, operatorNamespace = HOME_NAMESPACE }: Options,
): string[] {
  const { policy } = wanted;
  const roles = [...operatorRoles(wanted), ...(serviceAccount ? [sweepRole(policy)] : [])];
  // These must not take the place of the operator's roles for a policy of the same name.
  const renamed = (name: string) =>
    name
      .replace('kubesweep:', `kubesweep:${serviceAccount?.namespace ?? ''}:${serviceAccount?.name ?? ''}:`)
      .replace('/', ':');
  return roles.flatMap((role) => {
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
