const STEPS_PER_OBJECT = 5000;
const MAX_STEPS = 1_000_000;
const CHARACTERS_PER_STEP = 32;

export const OVER_BUDGET = 'it takes too many steps on this object; simplify its loops';

/** Made once: a costly expression may throw it for every object. */
const overBudget = new Error(OVER_BUDGET);

/**
 * Bounds the work of one expression, which shares a thread with every other policy. Each object adds to a capped
 * allowance, so that a rare large object is affordable and a costly expression is not. Steps are counted rather than
 * timed, so that a busy machine changes no verdict.
 */
export class Budget {
  #steps = MAX_STEPS;

  get exhausted(): boolean {
    return this.#steps < 0;
  }

  nextObject(): void {
    this.#steps = Math.min(MAX_STEPS, Math.max(0, this.#steps) + STEPS_PER_OBJECT);
  }

  spend(steps: number): void {
    this.#steps -= steps;
    if (this.exhausted) throw overBudget;
  }

  /** Pays for an operation that may read all of `value`. */
  spendOn(value: unknown): void {
    this.spend(typeof value === 'string' || value instanceof Uint8Array ? 1 + value.length / CHARACTERS_PER_STEP : 1);
    if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return;
    for (const part of value instanceof Map ? value.values() : Object.values(value)) this.spendOn(part);
  }
}
