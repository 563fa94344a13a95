/** An item remembers its own place, which lets it be removed in logarithmic time. It can be in one heap at a time. */
export interface Placed {
  position: number;
}

export const NOWHERE = -1;

export class Heap<Item extends Placed> {
  readonly #items: Item[] = [];

  constructor(private readonly precedes: (a: Item, b: Item) => boolean) {}

  get size(): number {
    return this.#items.length;
  }

  get first(): Item | undefined {
    return this.#items[0];
  }

  has(item: Item): boolean {
    return item.position !== NOWHERE && this.#items[item.position] === item;
  }

  /** Adds an item, or moves one whose key has changed. */
  put(item: Item): void {
    if (!this.has(item)) item.position = this.#items.push(item) - 1;
    while (item.position > 0) {
      const parent = this.#items[(item.position - 1) >> 1];
      if (!parent || !this.precedes(item, parent)) break;
      this.#swap(item, parent);
    }
    for (let child = this.#firstChild(item); child && this.precedes(child, item); child = this.#firstChild(item)) {
      this.#swap(item, child);
    }
  }

  remove(item: Item): void {
    if (!this.has(item)) return;
    const last = this.#items.pop();
    if (last && last !== item) {
      last.position = item.position;
      this.#items[last.position] = last;
      this.put(last);
    }
    item.position = NOWHERE;
  }

  /** Visits items from the top down. Where `visit` gives false, the items that follow that one are skipped. */
  explore(visit: (item: Item) => boolean, position = 0): void {
    const item = this.#items[position];
    if (!item || !visit(item)) return;
    this.explore(visit, 2 * position + 1);
    this.explore(visit, 2 * position + 2);
  }

  #firstChild({ position }: Item): Item | undefined {
    const left = this.#items[2 * position + 1];
    const right = this.#items[2 * position + 2];
    return left && right && this.precedes(right, left) ? right : left;
  }

  #swap(a: Item, b: Item): void {
    [a.position, b.position] = [b.position, a.position];
    this.#items[a.position] = a;
    this.#items[b.position] = b;
  }
}
