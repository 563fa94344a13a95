import type { Catalog, Discovery } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import type { Log } from '../runtime/log.ts';
import { monotonic } from '../runtime/clock.ts';
import { Timer } from '../runtime/timer.ts';

const POLL_EVERY = 10_000;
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
  readonly #timer = new Timer(monotonic, () => void this.#poll());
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
    this.#timer.set(now + QUIET);
  }

  pollNow(): void {
    this.#requests = { first: -Infinity, last: -Infinity };
    this.#timer.set(monotonic.now());
  }

  stop(): void {
    this.#timer.stop();
  }

  async #poll(): Promise<void> {
    if (this.#isGathering()) return;
    const before = this.catalog;
    try {
      this.catalog = await this.source.read();
      this.error = undefined;
    } catch (error) {
      this.error = toApiError(error);
      this.log.debug('discovery failed', { reason: this.error.message });
    }
    const isRequested = this.#requests !== undefined;
    if (!this.#isGathering()) {
      this.reads++;
      this.#requests = undefined;
      this.#timer.set(monotonic.now() + POLL_EVERY * (this.error ? 0.2 : 0.9 + Math.random() / 5));
    }
    this.polled(isRequested || !before || before !== this.catalog);
  }

  #isGathering(): boolean {
    const end = this.#requests ? Math.min(this.#requests.last + QUIET, this.#requests.first + LONGEST_GATHERING) : 0;
    if (monotonic.now() < end) this.#timer.set(end);
    return monotonic.now() < end;
  }
}
