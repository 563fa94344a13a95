import type { Catalog, Discovery } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import type { Log } from '../runtime/log.ts';
import { monotonic } from '../runtime/clock.ts';
import { Loop } from '../queue/loop.ts';
import { failed, requeueAfter, type Result } from '../queue/result.ts';
import type { Duration } from '../runtime/duration.ts';

const POLL_EVERY = 10_000;
const LONGEST_RETRY = 2000;
/** Policies that arrive together share one read, and so one list: it waits until they stop coming, but not for ever. */
const QUIET = 300;
const LONGEST_GATHERING = 3000;

/** Follows the kinds that the cluster serves. */
export class DiscoveryPoller {
  /** After a failure the last catalog stands. */
  catalog: Catalog | undefined;
  error: ApiError | undefined;
  /** Counts the reads that have ended. A policy may come with its CRD, so it waits for one that ends after it came. */
  reads = 0;
  readonly #loop = new Loop(() => this.#poll(), { longestRetry: LONGEST_RETRY });
  #requests: { first: number; last: number } | undefined;

  constructor(
    /** For whoever needs a catalog that is newer than the last poll. */
    readonly source: Discovery,
    private readonly log: Log,
    /** `isNews` if the result has changed, or was asked for. */
    private readonly polled: (isNews: boolean) => void,
  ) {}

  pollSoon(): void {
    const now = monotonic.now();
    this.#requests = { first: this.#requests?.first ?? now, last: now };
    this.#loop.runSoon(QUIET);
  }

  pollNow(): void {
    this.#requests = { first: -Infinity, last: -Infinity };
    this.#loop.runSoon();
  }

  stop(): void {
    this.#loop.stop();
  }

  async #poll(): Promise<Result> {
    if (this.#gathersFor > 0) return requeueAfter(this.#gathersFor);
    const before = this.catalog;
    try {
      this.catalog = await this.source.read();
      this.error = undefined;
    } catch (error) {
      this.error = toApiError(error);
      this.log.debug('discovery failed', { reason: this.error.message });
    }
    const [isRequested, gathersFor] = [this.#requests !== undefined, this.#gathersFor];
    if (gathersFor <= 0) {
      this.reads++;
      this.#requests = undefined;
    }
    this.polled(isRequested || !before || before !== this.catalog);
    if (this.error) return failed('unavailable', this.error);
    return requeueAfter(gathersFor > 0 ? gathersFor : POLL_EVERY * (0.9 + Math.random() / 5));
  }

  /** How much longer to wait for further requests. */
  get #gathersFor(): Duration {
    const { first = -Infinity, last = -Infinity } = this.#requests ?? {};
    return Math.min(last + QUIET, first + LONGEST_GATHERING) - monotonic.now();
  }
}
