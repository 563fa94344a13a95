import { Option, type Command } from 'commander';
import { builtInKind, NAMESPACE } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import { mayList } from '../kube/list.ts';
import { Snapshot } from '../preview/snapshot.ts';
import { scan } from '../preview/scan/scan.ts';
import { connect } from './connect.ts';
import { Failure } from './failure.ts';
import { namespaceName, protectedBy, withProtectionOptions, type ProtectionOptions } from './namespace-options.ts';
import { describeGap, SCAN_FORMATS } from './scan-output.ts';
import { print, shellWord, warn, withProgress } from './terminal.ts';

interface Options extends ClusterChoice, ProtectionOptions {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly output: keyof typeof SCAN_FORMATS;
}

export function addScan(program: Command): void {
  const command = program
    .command('scan')
    .description('find junk and what is stuck, with no policy or operator; reads only')
    .option(
      '-n, --namespace <name>',
      "only this namespace (default: all, or the context's if you may not)",
      namespaceName,
    )
    .addOption(new Option('-A, --all-namespaces', 'all namespaces, however little you may read').conflicts('namespace'))
    .addOption(
      new Option('-o, --output <format>', 'the format of the result')
        .choices(Object.keys(SCAN_FORMATS))
        .default('table'),
    );
  withProtectionOptions(command).action(() => scanCluster(command.optsWithGlobals<Options>()));
}

async function scanCluster(options: Options): Promise<void> {
  const { client, cluster } = connect(options);
  const result = await withProgress(async (progress) => {
    progress('finding out which kinds the cluster has');
    const discovery = new Discovery(client);
    const catalog = await discovery.read();
    const namespace =
      options.namespace ??
      (options.allNamespaces || (await seesCluster(client)) ? undefined : (cluster.namespace ?? 'default'));
    const snapshot = new Snapshot(client, discovery, catalog, progress);
    const found = await scan(snapshot, catalog, protectedBy(options), namespace);
    if (namespace !== undefined && !snapshot.store.namespace(namespace)) {
      throw new Failure(`the cluster has no namespace "${namespace}". See: kubectl get namespaces`);
    }
    return found;
  });
  const { namespace, hasRead, findings, gaps } = result;
  if (!hasRead) {
    const where = namespace === undefined ? 'the cluster' : `the namespace "${namespace}"`;
    throw new Failure(`you may list nothing in ${where}. Name one of yours with -n, or use another --context`);
  }
  if (namespace !== options.namespace) warn(`You may not read the whole cluster, so this is for "${namespace ?? ''}".`);
  if (namespace !== undefined && protectedBy(options).matches(namespace)) {
    warn(`"${namespace}" is protected: only a policy that names it reaches in, and much there is read by name alone.`);
  }
  await print(SCAN_FORMATS[options.output](result, clusterFlags(options)));
  if (options.output !== 'policies') return;
  for (const gap of gaps) warn(describeGap(gap));
  if (findings.length === 0) warn('There is no finding, and so no policy.');
}

/** Many clusters let everyone list Namespaces, and nothing inside them. */
async function seesCluster(client: Client): Promise<boolean> {
  if (!(await mayList(client, NAMESPACE))) return false;
  for (const kind of ['Pod', 'Job', 'ConfigMap']) if (await mayList(client, builtInKind(kind))) return true;
  return false;
}

/** A command that is pasted next must reach the same cluster. */
function clusterFlags({ kubeconfig, context }: ClusterChoice): string {
  const flags = Object.entries({ kubeconfig, context });
  return flags.map(([flag, value]) => (value === undefined ? '' : ` --${flag} ${shellWord(value)}`)).join('');
}
