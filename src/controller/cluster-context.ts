import type { ArchiveWriter } from '../archive/writer.ts';
import type { DiscoveryPoller } from '../cache/discovery-poller.ts';
import type { Client } from '../kube/client.ts';
import type { Globs } from '../policy/glob.ts';
import type { Log } from '../runtime/log.ts';
import type { Metrics } from '../runtime/metrics.ts';
import type { RecordCollector } from './archive/collector.ts';
import type { ArchiveProbe } from './archive/probe.ts';
import type { FreezeReader } from './delete/freeze-reader.ts';
import type { HoldKeeper } from './volumes/keeper.ts';

export interface Settings {
  readonly dryRun: boolean;
  /** 0 means no limit. */
  readonly maxDeletesPerSecond: number;
  /** The operator's own, which holds the channels. */
  readonly namespace: string;
  readonly clusterName?: string | undefined;
  readonly protectedNamespaces: Globs;
  readonly policySelector: string | undefined;
  /** What `restore` must be given to find and open this operator's records. */
  readonly restoreFlags: readonly string[];
  /** Present if teams' own policies are served. */
  readonly tenants?: { readonly channelHosts: Globs } | undefined;
}

/** What the process has from its start, whether or not it leads. */
export interface Environment {
  /** With the operator's own rights. A policy's targets are reached through its `Account`. */
  readonly client: Client;
  readonly settings: Settings;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly archive: ArchiveWriter;
}

/** What all policies share. */
export interface ClusterContext extends Environment {
  readonly isLeading: () => boolean;
  readonly discovery: DiscoveryPoller;
  readonly freezes: FreezeReader;
  readonly archiveProbe: ArchiveProbe;
  readonly collector: RecordCollector;
  readonly holds: HoldKeeper;
}
