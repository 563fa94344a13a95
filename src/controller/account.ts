import { BlockerSearch } from '../graph/blockers/search.ts';
import { InformerManager, type Reading } from '../cache/informer-manager.ts';
import { ContentsReader } from '../graph/contents/reader.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { Globs } from '../policy/glob.ts';
import { DeletionWatcher } from '../graph/teardown/deletion-watcher.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Limiter } from '../runtime/rate-limiter.ts';
import type { TimeShare } from '../runtime/time-share.ts';
import { NamespaceReader } from './delete/namespace-reader.ts';
import { Writer } from './delete/writer.ts';
import { ChannelReader } from './notice/channel-reader.ts';
import { SharedReads } from '../runtime/shared-reads.ts';
import type { ClusterContext } from './cluster-context.ts';
import { Inspector } from '../cache/inspector.ts';

const SHARE_SEARCH = 500;
const NO_KINDS: Catalog = { kinds: [], preferred: [], unavailable: [] };

export interface AccountOptions {
  readonly client: Client;
  /** The namespace that holds its channels. */
  readonly home: string;
  readonly writeLimiter: Limiter;
  /** For the expressions that are too costly to run as their objects arrive. */
  readonly expressionShare: TimeShare;
  readonly reading?: Reading | undefined;
  /** Present if its channels may name no others. */
  readonly channelHosts?: Globs;
}

/**
 * Every reader, cache and writer of one ServiceAccount: the operator's, or a team's. Its policies share them, and no
 * others do, so what was read under one account cannot reach another.
 */
export class Account {
  readonly client: Client;
  readonly writeLimiter: Limiter;
  readonly expressionShare: TimeShare;
  readonly informers: InformerManager;
  readonly inspector: Inspector;
  readonly deletions: DeletionWatcher;
  readonly namespaces: NamespaceReader;
  readonly channels: ChannelReader;
  readonly writer: Writer;
  readonly #searches: SharedReads<BlockerSearch>;

  constructor(options: AccountOptions, { client: operator, discovery, log }: ClusterContext) {
    const { client, home, writeLimiter, expressionShare, reading, channelHosts } = options;
    this.client = client;
    this.writeLimiter = writeLimiter;
    this.expressionShare = expressionShare;
    this.informers = new InformerManager(client, discovery, log, reading);
    const contents = new ContentsReader(client, this.informers.store.versionOf);
    this.inspector = new Inspector(client, discovery.source, this.informers.store, this.informers.lister);
    this.deletions = new DeletionWatcher(client, reading?.limits && home);
    // A keep mark on a team's Namespace binds it, whether or not it may read that.
    this.namespaces = new NamespaceReader(operator, this.informers.store, this.informers);
    this.channels = new ChannelReader(client, home, channelHosts);
    this.writer = new Writer(client);
    this.#searches = new SharedReads(() =>
      Promise.resolve(new BlockerSearch(client, contents, discovery.catalog ?? NO_KINDS)),
    );
  }

  /** A search that began a moment ago for another policy, or a new one. */
  blockerSearch(): Promise<BlockerSearch> {
    return this.#searches.get(undefined, monotonic.now() - SHARE_SEARCH);
  }

  stop(): void {
    for (const part of [this.informers, this.deletions, this.channels]) part.stop();
  }
}
