import type { BlockerSearch } from '../blockers/search.ts';
import type { InformerManager } from '../cache/informer-manager.ts';
import type { Store } from '../cache/store.ts';
import type { ListRights } from '../contents/list-rights.ts';
import type { Client } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { Globs } from '../policy/glob.ts';
import type { Log } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { RateLimiter } from '../time/rate-limiter.ts';
import type { NamespaceReader } from './delete/namespace-reader.ts';
import type { Writer } from './delete/writer.ts';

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
  readonly store: Store;
  readonly informers: InformerManager;
  readonly discovery: Discovery;
  readonly listRights: ListRights;
  readonly writer: Writer;
  readonly namespaces: NamespaceReader;
  readonly pace: RateLimiter;
  readonly leading: () => boolean;
  /** A search that began a moment ago for another policy, or a new one. */
  readonly search: () => BlockerSearch;
  /** The watch on policies has missed a change. */
  readonly relistPolicies: () => void;
}
