import { sleep } from './clock.ts';

/** Spaces actions evenly, first come first served. Idle time earns no burst. */
export class RateLimiter {
  #nextSlot = 0;

  constructor(private readonly interval: number) {}

  async take(signal?: AbortSignal): Promise<void> {
    const now = performance.now();
    const slot = Math.max(now, this.#nextSlot);
    this.#nextSlot = slot + this.interval;
    if (slot > now) await sleep(slot - now, signal);
  }

  /** Puts the next slot off, for an action that took more than its share. */
  pause(milliseconds: number): void {
    this.#nextSlot = Math.max(performance.now(), this.#nextSlot) + milliseconds;
  }
}
