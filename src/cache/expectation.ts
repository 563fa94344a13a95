import type { Instant } from '../runtime/duration.ts';

/**
 * Follows one object from the first write to it until it is gone, and has it counted once.
 * The reply to a write and the watch's word that the object is gone may come in either order.
 */
export class DeletionExpectation {
  /** A DELETE is under way. No other policy sends one meanwhile. */
  deleting = false;
  /** When a DELETE was accepted. */
  askedAt: Instant | undefined;
  #gone = false;
  #count: (() => void) | undefined;

  /** The first to earn the credit keeps it. A DELETE precedes any removal of finalizers, so it has priority. */
  credit(count: () => void): void {
    if (this.#count) return;
    this.#count = count;
    if (this.#gone) count();
  }

  confirmGone(): void {
    if (this.#gone) return;
    this.#gone = true;
    this.#count?.();
  }
}
