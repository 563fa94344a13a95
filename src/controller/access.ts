import { resourceName, type Kind } from '../api/kind.ts';
import { BlockerSearch } from '../graph/blockers/search.ts';
import { InformerManager, type Reading } from '../cache/informer-manager.ts';
import { ListRights } from '../graph/contents/list-rights.ts';
import { ContentsReader } from '../graph/contents/reader.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Globs } from '../policy/glob.ts';
import { DeletionWatcher } from '../graph/teardown/deletion-watcher.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Limiter } from '../runtime/rate-limiter.ts';
import type { TimeShare } from '../runtime/time-share.ts';
import { UsageFinder } from '../graph/uses/finder.ts';
import { NamespaceReader } from './delete/namespace-reader.ts';
import { Writer } from './delete/writer.ts';
import { ChannelReader } from './notice/channel-reader.ts';
import { UserInformer } from './uses/user-informer.ts';
import type { BaseContext } from './environment.ts';
import { SharedReads } from '../runtime/shared-reads.ts';

const SHARE_SEARCH = 500;
const NO_KINDS: Catalog = { kinds: [], preferred: [], unavailable: [] };

export interface Identity {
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
 * Every reader, cache and writer of one identity: the operator's, or a team's. Its policies share them, and no others
 * do, so what was read under one identity cannot reach another.
 */
export class Access {
  readonly client: Client;
  readonly writeLimiter: Limiter;
  readonly expressionShare: TimeShare;
  readonly informers: InformerManager;
  readonly listRights: ListRights;
  readonly usage: UsageFinder;
  readonly users: UserInformer;
  readonly deletions: DeletionWatcher;
  readonly namespaces: NamespaceReader;
  readonly channels: ChannelReader;
  readonly writer: Writer;
  readonly #contents: ContentsReader;
  readonly #searches = new SharedReads(() =>
    Promise.resolve(new BlockerSearch(this.client, this.#contents, this.cluster.discovery.catalog ?? NO_KINDS)),
  );

  constructor(
    { client, home, writeLimiter, expressionShare, reading, channelHosts }: Identity,
    private readonly cluster: BaseContext,
  ) {
    const { operator, discovery } = cluster;
    this.client = client;
    this.writeLimiter = writeLimiter;
    this.expressionShare = expressionShare;
    this.informers = new InformerManager(client, (kind, error) => this.#syncChanged(kind, error), reading);
    this.#contents = new ContentsReader(client);
    this.listRights = new ListRights(client);
    this.usage = new UsageFinder(client, discovery.source, this.#contents);
    this.users = new UserInformer(client, this.informers, () => discovery.pollNow(), reading?.limits?.share);
    this.deletions = new DeletionWatcher(client);
    // A keep mark on a team's Namespace binds it, whether or not it may read that.
    this.namespaces = new NamespaceReader(operator, this.informers.store, this.informers);
    this.channels = new ChannelReader(client, home, channelHosts);
    this.writer = new Writer(client);
  }

  /** A search that began a moment ago for another policy, or a new one. */
  blockerSearch(): Promise<BlockerSearch> {
    return this.#searches.get(undefined, monotonic.now() - SHARE_SEARCH);
  }

  stop(): void {
    for (const part of [this.informers, this.users, this.deletions, this.channels]) part.stop();
  }

  #syncChanged(kind: Kind, error: ApiError | undefined): void {
    // A wildcard meets many kinds that it may not read. Each policy's status says what that means for it.
    const level = error && !error.forbidden ? 'warn' : 'debug';
    this.cluster.log[level](error ? 'cannot read a kind' : 'sync changed', {
      resource: resourceName(kind),
      reason: error?.message,
    });
    if (error?.status === 404) this.cluster.discovery.pollNow();
  }
}
