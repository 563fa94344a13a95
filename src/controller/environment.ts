import type { Spec } from '../api/schema.ts';
import type { ArchiveWriter } from '../archive/writer.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import type { Client } from '../kube/client.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Globs } from '../policy/glob.ts';
import { isDryRun } from '../policy/policy.ts';
import type { Log } from '../runtime/log.ts';
import type { Metrics } from '../runtime/metrics.ts';
import type { DiscoveryPoller } from './discovery-poller.ts';
import type { PolicyEvents, PolicySource } from './policy-source.ts';

export interface Settings {
  readonly dryRun: boolean;
  /** 0 means no limit. */
  readonly maxDeletesPerSecond: number;
  /** Its own, which holds the channels. */
  readonly namespace: string;
  readonly protectedNamespaces: Globs;
  readonly policySelector: string | undefined;
  /** What `restore` must be given to find and open this operator's records. */
  readonly restoreFlags: readonly string[];
  /** Present if teams' own policies are served. */
  readonly tenants?: { readonly channelHosts: Globs } | undefined;
}

export function writesNothing(spec: Spec, settings: Settings): boolean {
  return isDryRun(spec) || settings.dryRun;
}

/** What outlives any one spell as the leader. */
export interface Environment {
  readonly client: Client;
  readonly settings: Settings;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly archive: ArchiveWriter;
}

/** How `run --once` differs from the operator. */
export interface OneSweep {
  readonly policies: (events: PolicyEvents) => PolicySource;
  /** Present if its policies reach only these, so that it need not list Namespaces. */
  readonly namespaces: readonly string[] | undefined;
  readonly keepsArchive: boolean;
  /** Beside the cluster's. */
  readonly freezes: readonly Freeze[];
  readonly confirmedGone: (policy: string, item: Item) => void;
}

/** The part of the cluster's context that is made before any identity has its `Access`. */
export interface BaseContext extends Pick<Environment, 'settings' | 'log'> {
  /** For a policy itself: reading it, its status and its events. */
  readonly operator: Client;
  readonly discovery: DiscoveryPoller;
}
