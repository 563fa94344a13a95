import { monotonic } from '../../runtime/clock.ts';

/** No read is shared for longer than this, whatever the caller would accept. */
const RECENT = 10_000;

/** Lets callers share a read that began recently enough for them. Times are those of the monotonic clock. */
export class RecentReads<Value> {
  readonly #reads = new Map<string, { readonly at: number; readonly value: Value }>();

  /** A read of this key that began at `since` or later. */
  get(key: string, since: number): Value | undefined {
    for (const [oldest, { at }] of this.#reads) {
      if (monotonic.now() - at < RECENT) break;
      this.#reads.delete(oldest);
    }
    const read = this.#reads.get(key);
    return read && read.at >= since ? read.value : undefined;
  }

  /** Records a read that begins now. */
  set(key: string, value: Value): Value {
    this.#reads.delete(key);
    this.#reads.set(key, { at: monotonic.now(), value });
    return value;
  }
}
