import { monotonic } from './clock.ts';

/** Lets callers reuse the result of a recent read, or join the read that is under way. Times are monotonic. */
export class SharedRead<Value> {
  underWay: Promise<Value> | undefined;
  #last: { readonly startedAt: number; readonly value: Value } | undefined;

  /** A read that throws, or gives nothing, is not reused. */
  constructor(private readonly read: () => Promise<Value>) {}

  /** The result of a read that began at `since` or later, and has ended. */
  recent(since: number): Value | undefined {
    return this.#last && this.#last.startedAt >= since ? this.#last.value : undefined;
  }

  /** That, or else the result of the read under way, which may have begun earlier, or else of a new one. */
  get(since = Infinity): Promise<Value> {
    const value = this.recent(since);
    if (value !== undefined) return Promise.resolve(value);
    return (this.underWay ??= this.#read().finally(() => (this.underWay = undefined)));
  }

  forget(): void {
    this.#last = undefined;
  }

  async #read(): Promise<Value> {
    const startedAt = monotonic.now();
    const value = await this.read();
    if (value !== undefined) this.#last = { startedAt, value };
    return value;
  }
}
