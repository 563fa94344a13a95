import { encryptorFor } from '../../archive/keys.ts';
import { openStore, type Location } from '../../archive/location.ts';
import { ArchiveWriter } from '../../archive/writer.ts';
import type { Environment } from '../../controller/cluster-context.ts';
import type { Client } from '../../kube/client.ts';
import type { Cluster, ClusterChoice } from '../../kube/config.ts';
import { Globs } from '../../policy/glob.ts';
import type { Log } from '../../runtime/log.ts';
import { Metrics } from '../../runtime/metrics.ts';
import { restoreFlags } from '../archive-options.ts';
import { connect } from '../connect.ts';
import { WrongCall } from '../failure.ts';
import { HOME_NAMESPACE, protectedBy } from '../namespace-options.ts';

/** The flags that the operator and one sweep share. */
export interface RunOptions extends ClusterChoice {
  readonly maxDeletesPerSecond: number;
  readonly dryRun?: boolean;
  readonly namespace?: string;
  readonly clusterName?: string;
  readonly protectNamespace?: string[];
  readonly policySelector?: string;
  readonly tenants?: boolean;
  readonly tenantChannelHost?: string[];
  readonly archive?: Location;
  readonly archiveMaxSize?: number;
  readonly archiveRecipient?: string[];
}

export const STOP_WITHIN = 9500;

export async function openEnvironment(options: RunOptions, log: Log): Promise<Environment & { cluster: Cluster }> {
  const metrics = new Metrics();
  const { client, cluster } = connect(options, { onRequest: (verb, code) => metrics.countRequest(verb, code) });
  const namespace = options.namespace ?? (cluster.inPod ? cluster.namespace : undefined) ?? HOME_NAMESPACE;
  const { dryRun = false, maxDeletesPerSecond, policySelector, protectNamespace, clusterName } = options;
  const settings = {
    ...{ dryRun, maxDeletesPerSecond, policySelector, namespace, clusterName },
    protectedNamespaces: protectedBy({ operatorNamespace: namespace, protectNamespace }),
    restoreFlags: restoreFlags({ ...options, operatorNamespace: namespace }, options.archiveRecipient !== undefined),
    tenants: options.tenants ? { channelHosts: new Globs(options.tenantChannelHost ?? []) } : undefined,
  };
  return { cluster, client, log, metrics, settings, archive: await openArchive(client, namespace, options) };
}

export function signalled(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}

async function openArchive(client: Client, namespace: string, options: RunOptions): Promise<ArchiveWriter> {
  const recipients = options.archiveRecipient?.map((recipient) => recipient.trim());
  const encrypt = recipients && (await encryptorFor(recipients));
  if (recipients && !encrypt) {
    throw new WrongCall('--archive-recipient takes an age public key, age1…, as age-keygen -y KEY_FILE prints it');
  }
  return new ArchiveWriter(
    await openStore(options.archive, client, namespace, options.archiveMaxSize),
    client.clock,
    encrypt,
  );
}
