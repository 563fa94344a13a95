import { CLEANUP_FREEZE } from '../../api/kind.ts';
import { listFreezes, servesFreezes } from '../../cache/freezes.ts';
import { nextChange } from '../../decide/freezes.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog, Discovery } from '../../kube/discovery.ts';
import { toApiError, type ApiError } from '../../kube/errors.ts';
import { Reflector } from '../../kube/reflector.ts';
import type { Freeze } from '../../policy/freeze.ts';
import { backoff } from '../../runtime/backoff.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedRead } from '../../runtime/shared-read.ts';
import { Timer } from '../../runtime/timer.ts';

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
  readonly #refresh = new Timer(monotonic, () => void this.#readAgain());
  readonly #boundary: Timer;
  readonly #stop = new AbortController();
  #reflector: Reflector | undefined;
  readonly #reads = new SharedRead(() => this.#read());
  #failures = 0;

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly changed: () => void,
    private readonly fromFiles: readonly Freeze[] = [],
  ) {
    this.#boundary = new Timer(client.clock, () => this.#announce());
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
      const sink = { beginList: () => undefined, endList: () => undefined, put: news, remove: news, changed: news };
      this.#reflector = new Reflector(this.client, CLEANUP_FREEZE, { whole: false, changesOnly: true }, sink);
    } else if (!this.#reflector.synced) this.#invalidate();
  }

  /** Until when, on the monotonic clock, a write may rely on `all`. Nothing if it may not. */
  confirm(): Promise<number | undefined> {
    const now = monotonic.now();
    const next = this.#reads.get(now - REUSE_FOR);
    const last = this.#reads.recent(now - REUSE_FOR - OVERLAP);
    return last === undefined ? next : Promise.resolve(last);
  }

  stop(): void {
    this.#stop.abort();
    for (const part of [this.#refresh, this.#boundary, this.#reflector]) part?.stop();
  }

  #invalidate(): void {
    this.#reads.forget();
    this.#refresh.set(monotonic.now());
  }

  /** A read that is under way may have begun before the news. */
  async #readAgain(): Promise<void> {
    await this.#reads.underWay;
    this.#reads.forget();
    await this.confirm();
  }

  async #read(): Promise<number | undefined> {
    const startedAt = monotonic.now();
    try {
      this.#adopt([...(await this.#list()), ...this.fromFiles], true, undefined);
      this.#failures = 0;
      // A server that takes seconds to answer must not stop every write for good.
      return Math.max(startedAt + TAKES_HOLD_WITHIN, monotonic.now() + TAKES_HOLD_WITHIN - REUSE_FOR);
    } catch (thrown) {
      const error = toApiError(thrown);
      const isLasting = ++this.#failures >= FAILURES_BEFORE_REPORT || error.forbidden;
      this.#adopt(this.all, false, isLasting ? error : undefined);
      this.#refresh.set(monotonic.now() + backoff(this.#failures - 1, LONGEST_BACKOFF, error.retryAfter));
      return undefined;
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

  #announce(): void {
    this.version++;
    this.#boundary.set(nextChange(this.all, this.client.clock.now()));
    this.changed();
  }
}
