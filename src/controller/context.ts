import type { Spec } from '../api/schema.ts';
import type { ArchiveWriter } from '../archive/writer.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import type { Client } from '../kube/client.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Globs } from '../policy/glob.ts';
import { isDryRun } from '../policy/policy.ts';
import type { Log } from '../runtime/log.ts';
import type { Metrics } from '../runtime/metrics.ts';
import type { Access } from './access.ts';
import type { RecordCollector } from './archive/collector.ts';
import type { ArchiveProbe } from './archive/probe.ts';
import type { FreezeReader } from './delete/freeze-reader.ts';
import type { DiscoveryPoller } from './discovery-poller.ts';
import type { PolicyEvents, PolicySource } from './policy-source.ts';
import type { Tenant } from './tenants/tenant.ts';
import type { Store } from '../cache/store.ts';
import type { View } from '../cache/view.ts';
import type { Issuer } from '../policy/evaluate/issuer.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Preflight } from './delete/preflight.ts';
import type { Writer } from './delete/writer.ts';
import type { Notifier } from './notice/notifier.ts';
import type { TakenMessages } from './notice/taken-messages.ts';
import type { LookInsideCondition } from './status/look-inside.ts';
import type { Totals } from './status/totals.ts';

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

/** What a policy shares with others. */
export interface ClusterContext extends Omit<Environment, 'client'> {
  /** For the policy itself: reading it, its status and its events. */
  readonly operator: Client;
  /** For all that has to do with its targets. */
  readonly access: Access;
  /** Present for a team's own policy. */
  readonly tenant?: Tenant;
  readonly isLeading: () => boolean;
  readonly policies: PolicySource;
  readonly confirmedGone?: OneSweep['confirmedGone'] | undefined;
  readonly discovery: DiscoveryPoller;
  readonly freezes: FreezeReader;
  readonly archiveProbe: ArchiveProbe;
  readonly collector: RecordCollector;
}

/** What is made before any identity has its `Access`. */
export type BaseContext = Pick<ClusterContext, 'operator' | 'discovery' | 'settings' | 'log'>;

/** What the workers of one policy share. */
export interface PolicyContext {
  readonly cluster: ClusterContext;
  readonly clock: Clock;
  /** Those of the identity that the policy acts as. */
  readonly store: Store;
  readonly writer: Writer;

  /* These outlast an edit. */
  readonly log: Log;
  readonly totals: Totals;
  readonly lookInside: LookInsideCondition;
  readonly notifier: Notifier;
  readonly takenMessages: TakenMessages;
  /** The kinds that it reads in each of its namespaces, since it may not cluster-wide. */
  readonly narrowed: Set<string>;
  readonly enqueue: () => void;
  readonly subscribe: (views: readonly View[]) => void;

  /* These are for one spec. */
  readonly issuer: Issuer | undefined;
  readonly preflight: Preflight;
}
