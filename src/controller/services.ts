import type { Ledger } from '../decide/ledger.ts';
import type { Client } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { ListRights } from '../inspect/list-rights.ts';
import type { Search } from '../inspect/search.ts';
import type { Tracker } from '../inspect/tracker.ts';
import type { Globs } from '../policy/glob.ts';
import type { Log } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { NamespaceCheck } from './namespace-check.ts';
import type { Pace } from './pace.ts';
import type { Writer } from './writer.ts';

export interface Settings {
  readonly dryRun: boolean;
  /** 0 means no limit. */
  readonly maxDeletesPerSecond: number;
  readonly protectedNamespaces: Globs;
  readonly policySelector: string | undefined;
}

/** What outlives any one spell as the leader. */
export interface Environment {
  readonly client: Client;
  readonly settings: Settings;
  readonly log: Log;
  readonly metrics: Metrics;
}

/** What all the policies of a running operator share. */
export interface Services extends Environment {
  readonly ledger: Ledger;
  readonly tracker: Tracker;
  readonly discovery: Discovery;
  readonly listRights: ListRights;
  readonly writer: Writer;
  readonly namespaces: NamespaceCheck;
  readonly pace: Pace;
  readonly leading: () => boolean;
  /** A search that began a moment ago for another policy, or a new one. */
  readonly search: () => Search;
  /** The watch on policies has missed a change. */
  readonly relistPolicies: () => void;
}
