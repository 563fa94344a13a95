import type { InformerManager } from '../../cache/informer-manager.ts';
import type { BuiltInUsers, CustomUsers } from '../../cache/uses/sources.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import { MINUTE, SECOND, type Duration } from '../../runtime/duration.ts';
import type { TimeShare } from '../../runtime/time-share.ts';
import { Timer } from '../../runtime/timer.ts';
import { failed, notYet, type Result } from '../result.ts';
import { WorkQueue } from '../work-queue.ts';
import { UserWatch } from './user-watch.ts';

type Custom = CustomUsers<Entry>;

export const LISTS_AT_ONCE = 4;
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
  readonly #searches = new WeakMap<Custom, { startedAt: number; done: Promise<void>; took?: Duration }>();
  readonly #queue = new WorkQueue<Custom>({ concurrency: LISTS_AT_ONCE, process: (source) => this.#poll(source) });
  readonly #changes = new Timer(monotonic, () => this.#follow());
  readonly #newcomers = new Set<Custom>();
  readonly #newcomerTimer = new Timer(monotonic, () => this.#searchForNewcomers());
  readonly #served = new WeakSet<View>();
  readonly #stop = new AbortController();
  #custom: ReadonlySet<Custom> = new Set();
  #newcomersSearchedAt = -Infinity;

  constructor(
    private readonly client: Client,
    private readonly informers: Pick<InformerManager, 'store' | 'views'>,
    private readonly kindIsGone: () => void,
    /** Present for a team. */
    private readonly share?: TimeShare,
  ) {
    informers.store.uses.needsChanged = () => this.#changes.set(monotonic.now());
  }

  watchOf(source: BuiltInUsers<Entry>): UserWatch | undefined {
    return this.#watches.get(source);
  }

  /** Done once a search that began at this monotonic time or later has ended. The source records how. */
  async search(source: Custom, since: number): Promise<void> {
    for (let last = this.#searches.get(source); last; last = this.#searches.get(source)) {
      await last.done;
      if (last.startedAt >= since) return;
      if (last === this.#searches.get(source)) break;
    }
    const search = { startedAt: monotonic.now(), done: this.#list(source) };
    this.#searches.set(source, search);
    await search.done;
    Object.assign(search, { took: monotonic.now() - search.startedAt });
  }

  /** An object passes for unused, and these kinds have not been searched for its name. */
  searchSoon(sources: readonly Custom[]): void {
    for (const source of sources) this.#newcomers.add(source);
    if (sources.length > 0) this.#newcomerTimer.set(this.#newcomersSearchedAt + SEARCH_FOR_NEWCOMERS_EVERY);
  }

  stop(): void {
    this.#stop.abort();
    for (const part of [this.#queue, this.#changes, this.#newcomerTimer, ...this.#watches.values()]) part.stop();
  }

  #follow(): void {
    const { uses } = this.informers.store;
    const { builtIn, custom } = uses.retain(this.informers.views);
    for (const [source, watch] of this.#watches) {
      if (builtIn.has(source)) continue;
      watch.stop();
      this.#watches.delete(source);
    }
    for (const source of builtIn) {
      if (this.#watches.has(source)) continue;
      this.#watches.set(source, new UserWatch(this.client, source, uses.candidates, this.share));
    }
    for (const source of this.#custom) if (!custom.has(source)) this.#queue.forget(source);
    this.#custom = custom;
    for (const view of uses.views) {
      for (const source of view.users?.unsearched() ?? []) this.#queue.addNow(source);
      if (this.#served.has(view)) continue;
      this.#served.add(view);
      for (const source of view.users?.sources.builtIn ?? []) this.#watches.get(source)?.retry();
    }
  }

  #searchForNewcomers(): void {
    this.#newcomersSearchedAt = monotonic.now();
    for (const source of this.#newcomers) if (this.#custom.has(source)) this.#queue.add(source);
    this.#newcomers.clear();
  }

  async #poll(source: Custom): Promise<Result> {
    await this.search(source, monotonic.now());
    if (source.error) return failed('refused', source.error);
    const took = this.#searches.get(source)?.took ?? 0;
    const interval = Math.max(SEARCH_EVERY.atMost, this.#custom.size * BETWEEN_SEARCHES, took * REST_PER_SEARCH);
    return notYet(Math.min(SEARCH_EVERY.atLeast, interval) * (1 - Math.random() / 2));
  }

  async #list(source: Custom): Promise<void> {
    const { signal } = this.#stop;
    const [search, wasSynced] = [source.beginSearch(), source.synced];
    try {
      for await (const resource of objects(this.client, source.kind, { whole: true, signal })) search.put(resource);
      search.end();
    } catch (thrown) {
      if (signal.aborted) return;
      const error = toApiError(thrown);
      source.fail(error);
      if (error.status === 404) this.kindIsGone();
      // A search before a write has no retry of its own.
      if (wasSynced && this.#custom.has(source)) this.#queue.add(source);
    }
  }
}
