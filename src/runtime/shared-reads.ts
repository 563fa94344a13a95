import { monotonic } from './clock.ts';
import type { Duration } from './duration.ts';

interface Read<Value> {
  readonly startedAt: number;
  endedAt: number;
  readonly result: Promise<Value>;
}

/**
 * Lets callers reuse a recent read, or join the one that is under way. Each key has one read at a time, and a read that
 * has failed is not reused. Times are those of the monotonic clock.
 */
export class SharedReads<Value, Key = undefined> {
  /** Oldest first. */
  readonly #reads = new Map<Key, Read<Value>>();

  constructor(
    private readonly read: (key: Key, startedAt: number) => Promise<Value>,
    /** How long after its end a read is dropped, whatever a caller would accept. */
    private readonly keepFor: Duration = 10_000,
  ) {}

  /** How many keys have been read lately. */
  get size(): number {
    this.#dropOld();
    return this.#reads.size;
  }

  has(key: Key, since: number): boolean {
    const read = this.#recent(key);
    return read !== undefined && read.startedAt >= since;
  }

  /** The result of a read that began at `since` or later, by default now. Another caller's read must also fit. */
  async get(key: Key, since = Infinity, fits: (value: Value) => boolean = () => true): Promise<Value> {
    const earliest = Math.min(since, monotonic.now());
    for (let seen, read = this.#recent(key); read && read !== seen; seen = read, read = this.#recent(key)) {
      if (read.startedAt < earliest) await read.result.catch(() => undefined);
      else if (fits(await read.result)) return read.result;
    }
    return this.#start(key);
  }

  #start(key: Key): Promise<Value> {
    const startedAt = monotonic.now();
    const read = { startedAt, endedAt: Infinity, result: this.read(key, startedAt) };
    this.#dropOld();
    this.#reads.delete(key);
    this.#reads.set(key, read);
    read.result.then(
      () => (read.endedAt = monotonic.now()),
      () => this.#reads.delete(key),
    );
    return read.result;
  }

  #recent(key: Key): Read<Value> | undefined {
    const read = this.#reads.get(key);
    return read && monotonic.now() - read.endedAt < this.keepFor ? read : undefined;
  }

  #dropOld(): void {
    for (const key of this.#reads.keys()) {
      if (this.#recent(key)) return;
      this.#reads.delete(key);
    }
  }
}
