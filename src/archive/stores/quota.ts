import { formatBytes, parseQuantity } from '../../api/quantity.ts';
import { monotonic } from '../../runtime/clock.ts';
import { MINUTE, SECOND } from '../../runtime/duration.ts';

/** Another shard may have added records. */
const COUNT_EVERY = 10 * MINUTE;
/** A person may have removed some. */
const COUNT_WHEN_FULL_EVERY = 10 * SECOND;
/** A count of a large archive takes long, and gets this share of the time at most. */
const COUNTING_SHARE = 1 / 10;

export class Full extends Error {}

/** Bounds what the archive puts in etcd: so much in all, and half of that for one policy. */
export class Quota {
  #used = new Map<string, number>();
  #counted = { at: -Infinity, took: 0 };
  #counting: Promise<void> | undefined;

  constructor(
    private readonly maxSize: number,
    private readonly sizes: () => AsyncIterable<{ readonly policy: string; readonly size: number }>,
  ) {}

  /** Throws Full if it does not fit. */
  async reserve(policy: string, size: number): Promise<void> {
    const { at, took } = this.#counted;
    const wait = this.#excess(policy, size) ? Math.max(COUNT_WHEN_FULL_EVERY, took / COUNTING_SHARE) : COUNT_EVERY;
    if (monotonic.now() - at > wait) {
      await (this.#counting ??= this.#count().finally(() => (this.#counting = undefined)));
    }
    const excess = this.#excess(policy, size);
    if (excess) throw new Full(excess);
    this.#add(policy, size);
  }

  release(policy: string, size: number): void {
    this.#add(policy, -size);
  }

  #add(policy: string, size: number): void {
    this.#used.set(policy, Math.max(0, (this.#used.get(policy) ?? 0) + size));
  }

  #excess(policy: string, size: number): string | undefined {
    const limit = `--archive-max-size (${formatBytes(this.maxSize)})`;
    if ((this.#used.get(policy) ?? 0) + size > this.maxSize / 2) {
      return `this policy's records would pass half of ${limit}`;
    }
    const total = [...this.#used.values()].reduce((sum, used) => sum + used, size);
    return total > this.maxSize ? `the records of all policies would pass ${limit}` : undefined;
  }

  async #count(): Promise<void> {
    const startedAt = monotonic.now();
    const used = new Map<string, number>();
    for await (const { policy, size } of this.sizes()) used.set(policy, (used.get(policy) ?? 0) + size);
    this.#used = used;
    this.#counted = { at: monotonic.now(), took: monotonic.now() - startedAt };
  }
}

/** A bare number, or one that ends in `m`, is more likely a slip than so few bytes. */
export function parseSize(text: string): number | undefined {
  const size = /[ikMGT]$/.test(text) ? Math.round(parseQuantity(text) ?? 0) : 0;
  return size > 0 ? size : undefined;
}
