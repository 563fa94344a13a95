import type { Command } from 'commander';
import type { Named } from '../api/kind.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { matching, repeated } from './arguments.ts';
import { connect } from './connect.ts';
import { Findings } from './failure.ts';
import { namespaceName, operatorNamespaceOption } from './namespace-options.ts';
import { fileOption, readValidPolicies } from './policy-files.ts';
import { rightsFor, type RightsOptions } from './rbac/rights.ts';

interface Options extends ClusterChoice, RightsOptions {
  readonly filename: string[];
  readonly namespace?: string;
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
    .option(
      '-n, --namespace <name>',
      "the namespace of a NamespacedCleanupPolicy (default: the context's)",
      namespaceName,
    )
    .addOption(operatorNamespaceOption('whose ServiceAccount those Roles are bound to'))
    .option(
      '--service-account <namespace/name>',
      'bind the roles to this account, for run --once, and not to the operator',
      parseAccount,
    )
    .option('--look-inside', 'always print the role that lists every kind')
    .option('--no-look-inside', 'never print the role that lists every kind')
    .option(
      '--blocker <kind>',
      'let finalizers.remove reach blockers of this kind, and no others; may be repeated',
      repeated,
    )
    .action((_, command: Command) => rbac(command.optsWithGlobals<Options>()));
}

async function rbac(options: Options): Promise<void> {
  const policies = await readValidPolicies(options.filename, options);
  const { yaml, problems } = await rightsFor(connect(options).client, policies, options);
  process.stdout.write(yaml);
  if (problems.length > 0) throw new Findings(problems);
}
