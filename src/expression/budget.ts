export const MAX_STEPS = 1_000_000;
const CHARACTERS_PER_STEP = 32;

export const OVER_BUDGET = { error: 'it takes too many steps on this object; simplify its loops', overBudget: true };

/** Made once: a costly expression may throw it for every object. */
const overBudget = new Error(OVER_BUDGET.error);

/** Bounds one expression's work on one object. Steps are counted, not timed, so that a busy machine changes no answer. */
export class Budget {
  #steps = MAX_STEPS;

  get exhausted(): boolean {
    return this.#steps < 0;
  }

  reset(steps: number): void {
    this.#steps = steps;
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
