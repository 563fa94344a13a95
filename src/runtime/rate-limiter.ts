import { sleep } from './clock.ts';

export interface Limiter {
  take(signal?: AbortSignal): Promise<void>;
}

/** Spaces actions evenly, first come first served. Idle time earns no burst. */
export class RateLimiter implements Limiter {
  #nextSlot = 0;

  constructor(private readonly interval: number) {}

  async take(signal?: AbortSignal): Promise<void> {
    const now = performance.now();
    const slot = Math.max(now, this.#nextSlot);
    this.#nextSlot = slot + this.interval;
    if (slot > now) await sleep(slot - now, signal);
  }
}

/** Lets many callers count as one at each of these limiters, by passing them on one at a time. */
export class OneAtATime implements Limiter {
  #turn = Promise.resolve();

  constructor(private readonly limiters: readonly Limiter[]) {}

  take(signal?: AbortSignal): Promise<void> {
    return (this.#turn = this.#turn.then(async () => {
      for (const limiter of this.limiters) if (!signal?.aborted) await limiter.take(signal);
    }));
  }
}
