import { backoff } from '../runtime/backoff.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Duration } from '../runtime/duration.ts';
import type { Result } from './result.ts';

const LONGEST_PAUSE = 8000;

/** Halves on trouble and grows back by one for each window of answers, as TCP does, so recovery brings no storm. */
export class ConcurrencyLimit {
  #window: number;
  #troubles = 0;
  #pausedUntil = 0;

  constructor(private readonly max: number) {
    this.#window = max;
  }

  get value(): number {
    return Math.floor(this.#window);
  }

  get pausedFor(): Duration {
    return this.#pausedUntil - monotonic.now();
  }

  adjust(result: Result): void {
    if (result.is === 'requeue') return;
    if (result.is === 'done' || result.cause !== 'unavailable') {
      this.#troubles = 0;
      this.#window = Math.min(this.max, this.#window + 1 / this.#window);
      return;
    }
    const now = monotonic.now();
    // The requests that were in flight together fail together, and count as one trouble.
    const pause = now < this.#pausedUntil ? 0 : backoff(this.#troubles++ - 2, LONGEST_PAUSE);
    this.#pausedUntil = Math.max(this.#pausedUntil, now + pause + result.error.retryAfter);
    this.#window = Math.max(1, this.#window / 2);
  }
}
