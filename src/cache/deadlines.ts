import type { Instant } from '../runtime/duration.ts';

const MAX_TRACKED = 512;

/**
 * The earliest deadlines of one view. The store's heap has every policy's, and a search of it for those of a small
 * policy would stop the thread for as long as it takes to pass all the others.
 */
export class EarliestDeadlines<Item> {
  /** Nothing that is tracked is later than this, and nothing else is earlier. */
  horizon: Instant = Infinity;
  #tracked = new Map<Item, Instant>();
  #first: Instant | undefined = Infinity;

  /** Undefined once all that it tracked have left, until it is reset and filled again. */
  get first(): Instant | undefined {
    if (this.#tracked.size === 0 && this.horizon < Infinity) return undefined;
    return (this.#first ??= Math.min(...this.#tracked.values()));
  }

  /** Infinity stands for no deadline. Returns whether the first, as it was last read, has just ceased to hold. */
  set(item: Item, deadline: Instant): boolean {
    const [former, first] = [this.#tracked.get(item), this.#first];
    if (deadline === former) return false;
    if (deadline < this.horizon) this.#tracked.set(item, deadline);
    else if (!this.#tracked.delete(item)) return false;
    if (this.#tracked.size > MAX_TRACKED) this.#dropLaterHalf();
    if (former === first || deadline < (first ?? Infinity)) this.#first = undefined;
    return first !== undefined && this.#first === undefined;
  }

  reset(): void {
    this.horizon = Infinity;
    this.#first = Infinity;
  }

  #dropLaterHalf(): void {
    const sorted = [...this.#tracked].sort(([, a], [, b]) => a - b);
    const dropped = sorted.splice(MAX_TRACKED / 2);
    this.horizon = Math.min(...dropped.map(([, deadline]) => deadline));
    this.#tracked = new Map(sorted);
  }
}
