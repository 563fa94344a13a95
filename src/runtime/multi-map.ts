/** Several values for each key. Most keys have one, and a set for each would double the memory. */
export class MultiMap<Value extends object> {
  readonly #values = new Map<string, Value | Set<Value>>();

  get size(): number {
    return this.#values.size;
  }

  keys(): Iterable<string> {
    return this.#values.keys();
  }

  has(key: string): boolean {
    return this.#values.has(key);
  }

  get(key: string): Iterable<Value> {
    const values = this.#values.get(key);
    return values instanceof Set ? values : values ? [values] : [];
  }

  add(key: string, value: Value): void {
    const values = this.#values.get(key);
    if (values instanceof Set) values.add(value);
    else this.#values.set(key, values && values !== value ? new Set([values, value]) : value);
  }

  delete(key: string, value: Value): void {
    const values = this.#values.get(key);
    if (values instanceof Set) values.delete(value);
    if (values === value || (values instanceof Set && values.size === 0)) this.#values.delete(key);
  }
}
