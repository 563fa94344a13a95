import { monotonic } from '../../runtime/clock.ts';
import type { Duration } from '../../runtime/duration.ts';

/** A token bucket for each namespace. It outlives the policies, or deleting them all would fill it again. */
export class EditPace {
  readonly #fullAt = new Map<string, number>();

  constructor(
    private readonly burst: number,
    private readonly interval: Duration,
  ) {}

  /** Takes a token and gives 0, or gives how long it is until there is one. */
  take(namespace: string): Duration {
    const now = monotonic.now();
    for (const [other, fullAt] of this.#fullAt) if (fullAt <= now) this.#fullAt.delete(other);
    const fullAt = (this.#fullAt.get(namespace) ?? now) + this.interval;
    const wait = fullAt - now - this.burst * this.interval;
    if (wait <= 0) this.#fullAt.set(namespace, fullAt);
    return Math.max(0, wait);
  }
}
