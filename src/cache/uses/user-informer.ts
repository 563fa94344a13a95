import { LISTS_AT_ONCE, type Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import { Loop, type LoopResult } from '../../queue/loop.ts';
import { DONE, failed, requeueAfter, type Result } from '../../queue/result.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { monotonic } from '../../runtime/clock.ts';
import { type Duration, MINUTE, SECOND } from '../../runtime/duration.ts';
import { once } from '../../runtime/once.ts';
import type { Limiter } from '../../runtime/rate-limiter.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import type { TimeShare } from '../../runtime/time-share.ts';
import { EXPIRED } from '../phase.ts';
import { type Entry, evaluationOf, isUnrecorded, type View } from '../view.ts';
import { ConfigMapData } from './config-map-data.ts';
import { DataWatch } from './data-watch.ts';
import type { BuiltInUsers, CustomUsers } from './sources.ts';
import { UserWatch } from './user-watch.ts';
import type { Uses } from './uses.ts';
import { ViewUsers } from './view-users.ts';

type Custom = CustomUsers<Entry>;

/** At rest, the custom kinds take turns at this pace. */
const BETWEEN_SEARCHES = 20 * SECOND;
const SEARCH_EVERY = { atMost: MINUTE, atLeast: 45 * MINUTE };
/** A large kind is searched less often, so that this takes a hundredth of the time. */
const REST_PER_SEARCH = 100;
/** For objects that have come since the last search. */
const SEARCH_FOR_NEWCOMERS_EVERY = 10 * SECOND;

/**
 * Reads the users that policies need. Built-in kinds are watched. Custom kinds are many, and a watch
 * on each would cost more than it tells, so they are listed in turn.
 */
export class UserInformer {
  readonly #watches = new Map<BuiltInUsers<Entry>, UserWatch>();
  readonly #dataWatches = new Map<ConfigMapData<Entry>, DataWatch>();
  readonly #searches = new SharedReads((source: Custom) => this.#list(source));
  readonly #queue = new WorkQueue<Custom>({
    concurrency: LISTS_AT_ONCE.operator,
    process: (source) => this.#poll(source),
  });
  readonly #changes = new Loop(() => this.#follow());
  readonly #newcomers = new Set<Custom>();
  readonly #newcomerSearch = new Loop(() => this.#searchForNewcomers());
  readonly #served = new WeakSet<View>();
  readonly #stop = new AbortController();
  #custom: ReadonlySet<Custom> = new Set();
  #turn: 'unasked' | 'awaited' | 'given' = 'unasked';

  constructor(
    private readonly client: Client,
    private readonly uses: Uses,
    private readonly subscribed: () => readonly View[],
    private readonly kindIsGone: () => void,
    /** Present for a team. */
    private readonly share?: TimeShare,
    /** Gives it its turn to open its first watches. */
    private readonly openings?: Limiter,
  ) {}

  /** The kinds that are needed may have changed. */
  followSoon(): void {
    this.#changes.runSoon();
  }

  watchOf(source: BuiltInUsers<Entry>): UserWatch | undefined {
    return this.#watches.get(source);
  }

  dataWatchOf({ sources: { data } }: ViewUsers<Entry>): DataWatch | undefined {
    return data && this.#dataWatches.get(data);
  }

  /** Done once a search that began at this monotonic time or later has ended. The source records how. */
  search(source: Custom, since: number): Promise<unknown> {
    return this.#searches.get(source, since);
  }

  /** Searches the kinds that have not been searched for this object's name. That keeps the counts true under a schedule or a halt. */
  searchSoonFor(view: View, entry: Entry): void {
    const { users } = view;
    const passesForUnused =
      view.has(entry, EXPIRED) || !!view.noticeOf(entry) || isUnrecorded(evaluationOf(entry, view));
    if (!users?.isKnown || !passesForUnused) return;
    const sources = users.unsearched(entry);
    for (const source of sources) this.#newcomers.add(source);
    if (sources.length > 0) this.#newcomerSearch.runSoon();
    if (!users.isDataSearchedFor(entry)) this.dataWatchOf(users)?.searchSoon(entry.summary.namespace ?? '');
  }

  stop(): void {
    this.#stop.abort();
    const watches = [...this.#watches.values(), ...this.#dataWatches.values()];
    for (const part of [this.#queue, this.#changes, this.#newcomerSearch, ...watches]) part.stop();
  }

  #follow(): undefined {
    const { uses } = this;
    const { builtIn, custom, data } = uses.retain(this.subscribed());
    closeAllBut(builtIn, this.#watches);
    closeAllBut(data, this.#dataWatches);
    for (const source of uses.areNeeded && this.#mayOpen() ? builtIn : []) {
      if (this.#watches.has(source)) continue;
      this.#watches.set(source, new UserWatch(this.client, source, uses.candidates, this.share));
    }
    for (const source of this.#custom) if (!custom.has(source)) this.#queue.forget(source);
    this.#custom = custom;
    for (const view of uses.views) if (view.users) this.#serve(view, view.users);
  }

  /** A search looks for the names that are known by then, so none begins before the view's first list has ended. */
  #serve(view: View, users: ViewUsers<Entry>): void {
    const { sources, firstListEnd } = users;
    const { builtIn, releases, data } = sources;
    for (const source of users.unsearched()) this.#queue.addNow(source);
    if (data && firstListEnd !== undefined) {
      once(this.#dataWatches, data, () => new DataWatch(this.client, data, () => this.followSoon())).cover(
        firstListEnd,
      );
    }
    if (this.#served.has(view)) return;
    this.#served.add(view);
    for (const source of [...builtIn, ...releases]) this.#watches.get(source)?.retryNow();
    this.dataWatchOf(users)?.retryNow();
  }

  #mayOpen(): boolean {
    if (!this.openings) return true;
    if (this.#turn === 'unasked') {
      this.#turn = 'awaited';
      this.openings.take(this.#stop.signal).then(
        () => {
          this.#turn = 'given';
          this.followSoon();
        },
        () => undefined,
      );
    }
    return this.#turn === 'given';
  }

  #searchForNewcomers(): LoopResult {
    for (const source of this.#newcomers) if (this.#custom.has(source)) this.#queue.add(source);
    this.#newcomers.clear();
    return { ...DONE, rest: SEARCH_FOR_NEWCOMERS_EVERY };
  }

  async #poll(source: Custom): Promise<Result> {
    const took = await this.#searches.get(source);
    if (source.error) return failed('refused', source.error);
    const interval = Math.max(SEARCH_EVERY.atMost, this.#custom.size * BETWEEN_SEARCHES, took * REST_PER_SEARCH);
    return requeueAfter(Math.min(SEARCH_EVERY.atLeast, interval) * (1 - Math.random() / 2));
  }

  /** Returns how long it took. */
  async #list(source: Custom): Promise<Duration> {
    const [{ signal }, startedAt] = [this.#stop, monotonic.now()];
    const [search, wasSynced] = [source.beginSearch(), source.synced];
    try {
      for await (const resource of objects(this.client, source.kind, { whole: true, signal })) search.put(resource);
      search.end();
    } catch (thrown) {
      if (signal.aborted) return 0;
      const error = toApiError(thrown);
      source.fail(error);
      if (error.status === 404) this.kindIsGone();
      // A search before a write has no retry of its own.
      if (wasSynced && this.#custom.has(source)) this.#queue.add(source);
    }
    return monotonic.now() - startedAt;
  }
}

function closeAllBut<Source>(wanted: ReadonlySet<Source>, watches: Map<Source, { stop(): void }>): void {
  for (const [source, watch] of watches) if (!wanted.has(source) && watches.delete(source)) watch.stop();
}
