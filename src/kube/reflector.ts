import { isRelease, RECORD } from '../api/release.ts';
import { backoff } from '../runtime/backoff.ts';
import { sleep } from '../runtime/clock.ts';
import type { TimeShare } from '../runtime/time-share.ts';
import { parseJson, type Client } from './client.ts';
import { ApiError, ConnectionCut, errorFrom, toApiError } from './errors.ts';
import { currentVersion, visitAll } from './list.ts';
import { asReleases, currentRecords } from './releases.ts';
import { acceptMetadata, collectionPath, isApiObject, withTypeMeta, type Resource } from './resource.ts';
import type { Sink } from './sink.ts';
import type { WatchEvent } from './watch-event.ts';

export interface ReflectorOptions {
  readonly whole: boolean;
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  /** Asked when it is refused again. If so, it waits for `retryNow`. */
  readonly restsWhenForbidden?: () => boolean;
  /** Lists nothing, and shows only what changes once it is in sync. */
  readonly changesOnly?: boolean;
  /** The least time for which a watch runs. Its right is checked only as it starts. */
  readonly watchSeconds?: number | undefined;
  /** How much of the thread the sink may take for a list. */
  readonly share?: TimeShare | undefined;
}

/** The server ends each watch after this, and up to a third more. */
const WATCH_SECONDS = 60;
/** One that outlasts its time by this much has gone silent. */
const GRACE = 10_000;
const LONGEST_BACKOFF = 15_000;
/** If two watches in a row end sooner than this, watching does not work. */
const SHORTEST_WATCH = 1000;

const LONGEST_REST = 3_600_000;

/** Follows one collection, with a list and then a watch, until it is stopped. */
export class Reflector {
  /** The sink has seen a whole list and everything since. */
  synced = false;
  /** Why it is not in sync, until it is again. */
  error: ApiError | undefined;
  isResting = false;
  #run = new AbortController();
  #failures = 0;
  #watching: AbortController | undefined;

  constructor(
    private readonly client: Client,
    private readonly resource: Resource,
    private options: ReflectorOptions,
    private readonly sink: Sink,
  ) {
    if (isRelease(resource)) {
      this.resource = RECORD;
      this.options = { ...options, whole: true, labelSelector: currentRecords() };
      this.sink = asReleases(sink);
    }
    void this.#follow(this.#run.signal);
  }

  /** The sink hears nothing more. */
  stop(): void {
    this.synced = false;
    this.#abort();
  }

  /** The watch has been caught missing a change. */
  relist(): void {
    if (this.synced) this.#restart();
  }

  /** Ends the back-off after an error. The error stands until there is news, so that status does not flicker. */
  retryNow(): void {
    if (this.error && !this.#run.signal.aborted) this.#restart();
  }

  /** From the next event on. The watch is taken up where it stands, so nothing is listed and sync is not lost. */
  fetchWhole(whole: boolean): void {
    if (whole === this.options.whole) return;
    this.options = { ...this.options, whole };
    this.#watching?.abort();
  }

  #abort(): void {
    this.#run.abort();
    this.#watching?.abort();
  }

  #restart(): void {
    this.#abort();
    this.#run = new AbortController();
    this.#failures = this.isResting ? 1 : 0;
    this.isResting = false;
    this.#report(false, this.error);
    void this.#follow(this.#run.signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        const position = { resourceVersion: await this.#list(signal), briefWatches: 0 };
        while (!signal.aborted) await this.#watch(position);
        return;
      } catch (thrown) {
        if (signal.aborted) return;
        // After a gap, resuming would replay events while the sink already acts. A list has an end to wait for.
        const error = toApiError(thrown);
        const routine = error.status === 410 && this.#failures < 2;
        this.sink.failed?.();
        this.#report(false, routine ? this.error : error);
        this.isResting = error.forbidden && this.#failures > 0 && this.options.restsWhenForbidden?.() === true;
        const pause = backoff(this.#failures++, LONGEST_BACKOFF, error.retryAfter);
        await sleep(this.isResting ? LONGEST_REST : pause, signal);
      }
    }
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { client, resource, options, sink } = this;
    signal.throwIfAborted();
    if (options.changesOnly) return currentVersion(client, resource, { namespace: options.namespace, signal });
    sink.beginList?.();
    const resourceVersion = await visitAll(client, resource, { ...options, signal }, (object) => sink.put?.(object));
    signal.throwIfAborted();
    sink.endList?.();
    return resourceVersion;
  }

  /** Returns if the next watch can take up where this one ended. */
  async #watch(position: { resourceVersion: string; briefWatches: number }): Promise<void> {
    const { signal } = (this.#watching = new AbortController());
    const { whole, namespace, labelSelector, fieldSelector, watchSeconds = WATCH_SECONDS } = this.options;
    const seconds = Math.floor(watchSeconds * (1 + Math.random() / 3));
    const query = new URLSearchParams({
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(seconds),
      resourceVersion: position.resourceVersion,
      ...(labelSelector && { labelSelector }),
      ...(fieldSelector && { fieldSelector }),
    });
    let openedAt = Infinity;
    const lasted = () => performance.now() - openedAt;
    try {
      await this.client.send({
        verb: 'watch',
        path: `${collectionPath(this.resource, namespace)}?${query.toString()}`,
        headers: whole ? {} : acceptMetadata('PartialObjectMetadata'),
        timeout: seconds * 1000 + GRACE,
        signal,
        onHead: ({ status }) => {
          if (status !== 200 || signal.aborted) return;
          openedAt = performance.now();
          this.#report(true, undefined);
        },
        onLine: (line) => {
          signal.throwIfAborted();
          position.resourceVersion = this.#apply(parseJson<WatchEvent>(line)) ?? position.resourceVersion;
        },
      });
    } catch (error) {
      // Load balancers cut healthy connections. That leaves no gap worth a list, as silence or an error does.
      if (!(error instanceof ConnectionCut) && !signal.aborted) throw error;
    } finally {
      if (lasted() >= SHORTEST_WATCH) this.#failures = 0;
    }
    if (signal.aborted) return;
    position.briefWatches = lasted() < SHORTEST_WATCH ? position.briefWatches + 1 : 0;
    if (position.briefWatches > 1) throw new ApiError(410, 'the watch keeps ending at once');
  }

  #apply({ type, object }: WatchEvent): string | undefined {
    if (type === 'ERROR') throw errorFrom(object.code ?? 500, object);
    const { resourceVersion } = object.metadata;
    if (type === 'BOOKMARK' || !isApiObject(object)) return resourceVersion;
    if (type === 'DELETED') this.sink.remove(object);
    else this.sink.put?.(withTypeMeta(object, this.resource));
    return resourceVersion;
  }

  #report(synced: boolean, error: ApiError | undefined): void {
    if (synced === this.synced && error?.message === this.error?.message) return;
    this.synced = synced;
    this.error = error;
    this.sink.syncChanged();
  }
}
