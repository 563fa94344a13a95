import type { Clock } from './clock.ts';

/** Timers cannot wait for weeks, and the clock that a deadline is read on may be corrected meanwhile. */
export const LONGEST_WAIT = 10_000;

/** Rings once, at the earliest of the times that it has been set for. */
export class Timer {
  #at = Infinity;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    private readonly clock: Clock,
    private readonly ring: () => void,
  ) {}

  set(at: number): void {
    if (at >= this.#at || this.#stopped) return;
    this.#at = at;
    this.#wait();
  }

  /** For good. */
  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #wait(): void {
    clearTimeout(this.#timer);
    const wait = Math.max(0, Math.min(LONGEST_WAIT, this.#at - this.clock.now()));
    this.#timer = setTimeout(() => {
      if (this.clock.now() < this.#at) return this.#wait();
      this.#at = Infinity;
      this.ring();
    }, wait);
  }
}
