import { CLEANUP_FREEZE } from '../../api/kind.ts';
import { listFreezes, servesFreezes } from '../../cache/freezes.ts';
import { nextChange } from '../../decide/freezes.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog, Discovery } from '../../kube/discovery.ts';
import { toApiError, type ApiError } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import type { Freeze } from '../../policy/freeze.ts';
import { Loop } from '../../queue/loop.ts';
import { DONE, failed, NOT_YET, type Result } from '../../queue/result.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

const REUSE_FOR = 1000;
/** Writes go on by the last list while the next is fetched, or a sweep would stall once a second. */
const OVERLAP = 600;
const TAKES_HOLD_WITHIN = 2000;
const LONGEST_BACKOFF = 10_000;
const FAILURES_BEFORE_REPORT = 3;

/**
 * Knows the cluster's freezes. A freeze must take hold behind a silent watch too, so every write rests on a list of a
 * moment ago. The watch only says when to list again while nothing is being written.
 */
export class FreezeReader {
  all: readonly Freeze[] = [];
  /** The last attempt to read them worked. */
  isKnown = false;
  /** Why they cannot be read, once that is more than a passing fault. */
  error: ApiError | undefined;
  /** Rises whenever what they hold may have changed. */
  version = 0;
  readonly #refresh = new Loop(() => this.#readAgain(), { longestRetry: LONGEST_BACKOFF });
  readonly #boundary: Loop;
  readonly #stop = new AbortController();
  #reflector: Reflector | undefined;
  readonly #reads = new SharedReads((_: undefined, startedAt) => this.#read(startedAt));
  /** The last list that worked, unless there has been news since. */
  #last: { readonly startedAt: number; readonly until: number } | undefined;
  #newsAt = -Infinity;
  #failures = 0;

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly changed: () => void,
    private readonly fromFiles: readonly Freeze[] = [],
  ) {
    this.#boundary = new Loop(() => this.#announce(), { clock: client.clock });
  }

  /** Call it after each poll of discovery. */
  follow(catalog: Catalog): void {
    if (this.#stop.signal.aborted) return;
    if (!servesFreezes(catalog)) {
      this.#reflector?.stop();
      this.#reflector = undefined;
      if (!this.isKnown || this.all.length > 0) this.#invalidate();
    } else if (!this.#reflector) {
      const news = () => this.#invalidate();
      const sink = { put: news, remove: news, syncChanged: news };
      this.#reflector = new Reflector(this.client, CLEANUP_FREEZE, { whole: false, changesOnly: true }, sink);
    } else if (!this.#reflector.synced) this.#invalidate();
  }

  /** Until when, on the monotonic clock, a write may rely on `all`. Nothing if it may not. */
  confirm(): Promise<number | undefined> {
    const now = monotonic.now();
    const next = this.#reads.get(undefined, Math.max(this.#newsAt, now - REUSE_FOR)).catch(() => undefined);
    return this.#last && this.#last.startedAt >= now - REUSE_FOR - OVERLAP ? Promise.resolve(this.#last.until) : next;
  }

  stop(): void {
    this.#stop.abort();
    for (const part of [this.#refresh, this.#boundary, this.#reflector]) part?.stop();
  }

  #invalidate(): void {
    this.#last = undefined;
    this.#newsAt = monotonic.now();
    this.#refresh.retryNow();
  }

  #readAgain(): Promise<Result> {
    return this.#reads.get(undefined).then(
      () => DONE,
      (error: unknown) => failed('unavailable', error),
    );
  }

  async #read(startedAt: number): Promise<number> {
    try {
      this.#adopt([...(await this.#list()), ...this.fromFiles], true, undefined);
      this.#failures = 0;
      // A server that takes seconds to answer must not stop every write for good.
      const until = Math.max(startedAt, monotonic.now() - REUSE_FOR) + TAKES_HOLD_WITHIN;
      if (startedAt >= this.#newsAt) this.#last = { startedAt, until };
      return until;
    } catch (thrown) {
      const error = toApiError(thrown);
      const isLasting = ++this.#failures >= FAILURES_BEFORE_REPORT || error.forbidden;
      this.#adopt(this.all, false, isLasting ? error : undefined);
      this.#refresh.runSoon(NOT_YET.after + error.retryAfter);
      throw error;
    }
  }

  async #list(): Promise<readonly Freeze[]> {
    const isServed = this.#reflector !== undefined || servesFreezes(await this.discovery.read());
    // An API server that is starting can leave a CRD out of discovery, so that alone lifts no freeze.
    if (!isServed && this.all.length <= this.fromFiles.length) return [];
    return listFreezes(this.client, this.#stop.signal).catch((error: unknown) => {
      if (!isServed && [403, 404].includes(toApiError(error).status)) return [];
      throw error;
    });
  }

  #adopt(all: readonly Freeze[], isKnown: boolean, error: ApiError | undefined): void {
    const before = JSON.stringify([this.all, this.isKnown, this.error?.message]);
    Object.assign(this, { all, isKnown, error });
    if (JSON.stringify([all, isKnown, error?.message]) !== before) this.#announce();
  }

  #announce(): undefined {
    this.version++;
    this.#boundary.runAt(nextChange(this.all, this.client.clock.now()));
    this.changed();
  }
}
