import { monotonic } from '../runtime/clock.ts';
import { HOUR } from '../runtime/duration.ts';
import { DeletionExpectation } from './expectation.ts';

/** What goes later than this may have been spared, and then deleted by somebody else. */
const AWAITED_FOR = HOUR;

/** Follows the objects that a deletion takes along, by their keys, until a watch says that each has gone. */
export class Departures {
  /** Oldest first. */
  readonly #awaited = new Map<string, { readonly expectation: DeletionExpectation; readonly until: number }>();

  expect(key: string): DeletionExpectation {
    const now = monotonic.now();
    for (const [other, { until }] of this.#awaited) {
      if (until > now) break;
      this.#awaited.delete(other);
    }
    const awaited = this.#awaited.get(key) ?? { expectation: new DeletionExpectation(), until: now + AWAITED_FOR };
    this.#awaited.set(key, awaited);
    return awaited.expectation;
  }

  confirm(key: string): void {
    const awaited = this.#awaited.get(key);
    if (awaited && this.#awaited.delete(key) && monotonic.now() < awaited.until) awaited.expectation.confirmGone();
  }
}
