import { backoff } from '../runtime/backoff.ts';
import { monotonic, type Clock } from '../runtime/clock.ts';
import type { Duration } from '../runtime/duration.ts';
import { DONE, LONGEST_RETRY, LONGEST_TIMER, type Result } from './result.ts';

/** With `rest`, the next run comes no sooner than that, whoever asks for it. Nothing means that it is done. */
export type LoopResult = (Result & { readonly rest?: Duration }) | undefined;

/**
 * A work queue for a job of which there is only one. The job never runs twice at a time, and runs again if it was asked
 * for meanwhile. The loop owns its retries.
 */
export class Loop {
  readonly #clock: Clock;
  readonly #longestRetry: Duration;
  #wantedAt = Infinity;
  #notBefore = -Infinity;
  #failures = 0;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #isStopped = false;

  /** `failures` counts the runs in a row that have failed. */
  constructor(
    private readonly job: (failures: number) => LoopResult | Promise<LoopResult>,
    { clock = monotonic, longestRetry = LONGEST_RETRY } = {},
  ) {
    this.#clock = clock;
    this.#longestRetry = longestRetry;
  }

  /** How much is left of a rest or a back-off. */
  get restsFor(): Duration {
    return Math.max(0, this.#notBefore - this.#clock.now());
  }

  /** The earliest time that it is asked for counts. The job never starts in this call. */
  runAt(time: number): void {
    if (time >= this.#wantedAt) return;
    this.#wantedAt = time;
    this.#wait();
  }

  runSoon(wait: Duration = 0): void {
    this.runAt(this.#clock.now() + wait);
  }

  /** Ends any back-off. */
  retryNow(): void {
    this.#failures = 0;
    this.#wantedAt = this.#notBefore = -Infinity;
    this.#wait();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  /** Stops, and waits for the run that is under way. */
  async finish(): Promise<void> {
    this.stop();
    await this.#running;
  }

  get #left(): Duration {
    return Math.max(this.#wantedAt, this.#notBefore) - this.#clock.now();
  }

  #wait(): void {
    clearTimeout(this.#timer);
    if (this.#isStopped || this.#running || this.#wantedAt === Infinity) return;
    this.#timer = setTimeout(() => this.#ring(), Math.max(0, Math.min(LONGEST_TIMER, this.#left)));
  }

  #ring(): void {
    if (this.#running || this.#left > 0) return this.#wait();
    this.#wantedAt = Infinity;
    this.#running = this.#run().finally(() => {
      this.#running = undefined;
      this.#wait();
    });
  }

  async #run(): Promise<void> {
    const result: NonNullable<LoopResult> = (await this.job(this.#failures)) ?? DONE;
    const now = this.#clock.now();
    const pause = result.is === 'failed' ? backoff(this.#failures++, this.#longestRetry, result.error.retryAfter) : 0;
    this.#notBefore = now + Math.max(pause, result.rest ?? 0);
    if (result.is === 'done') this.#failures = 0;
    else this.#wantedAt = Math.min(this.#wantedAt, now + (result.is === 'requeue' ? result.after : 0));
  }
}
