import { formatBytes, parseQuantity } from '../../api/quantity.ts';
import { monotonic } from '../../runtime/clock.ts';
import { MINUTE, SECOND } from '../../runtime/duration.ts';
import { Full } from '../store.ts';

/** Another shard may have added records. */
const COUNT_EVERY = 10 * MINUTE;
/** A person may have removed some. */
const COUNT_WHEN_FULL_EVERY = 10 * SECOND;
/** A count of a large archive takes long, and gets this share of the time at most. */
const COUNTING_SHARE = 1 / 10;

/** Managed clusters support as few as 30,000 Secrets in all, and some controllers cache every one. */
const MAX_SECRETS = 10_000;

/** What some files take in etcd. */
export interface Usage {
  readonly bytes: number;
  readonly secrets: number;
}

const NOTHING: Usage = { bytes: 0, secrets: 0 };

export function sum(usages: Iterable<Usage>): Usage {
  return [...usages].reduce((a, b) => ({ bytes: a.bytes + b.bytes, secrets: a.secrets + b.secrets }), NOTHING);
}

/** By policy. */
class Tally extends Map<string, Usage> {
  add(policy: string, usage: Usage): void {
    this.set(policy, sum([this.get(policy) ?? NOTHING, usage]));
  }
}

/** Bounds what the archive puts in etcd: so much in all, and half of that for one policy. */
export class Quota {
  #used = new Tally();
  /** The counts that are under way. A list shows none of what has changed since it began. */
  readonly #counts = new Set<Tally>();
  #counted = { at: -Infinity, took: 0 };
  #counting: Promise<void> | undefined;

  /** `recount` lists all the Secrets through `count`. */
  constructor(
    private readonly maxSize: number,
    private readonly recount: () => Promise<void>,
  ) {}

  fullness(policy?: string): number {
    const share = ({ bytes, secrets }: Usage) => Math.max(bytes / this.maxSize, secrets / MAX_SECRETS);
    const own = policy === undefined ? undefined : this.#used.get(policy);
    return Math.max(share(sum(this.#used.values())), 2 * share(own ?? NOTHING));
  }

  /** Throws Full if it does not fit. */
  async expectRoom(policy: string, usage: Usage): Promise<void> {
    const { at, took } = this.#counted;
    const wait = this.#excess(policy, usage) ? Math.max(COUNT_WHEN_FULL_EVERY, took / COUNTING_SHARE) : COUNT_EVERY;
    if (monotonic.now() - at > wait) {
      await (this.#counting ??= this.recount().finally(() => (this.#counting = undefined)));
    }
    this.#insistOnRoom(policy, usage);
  }

  /** Likewise. */
  async reserve(policy: string, usage: Usage): Promise<void> {
    await this.expectRoom(policy, usage);
    // Another write may have taken the room meanwhile.
    this.#insistOnRoom(policy, usage);
    this.#add(policy, usage);
  }

  release(policy: string, { bytes, secrets }: Usage): void {
    this.#add(policy, { bytes: -bytes, secrets: -secrets });
  }

  /** Passes a list of the whole store through. If that is read to its end, it is the new count. */
  async *count<Secret>(all: AsyncIterable<Secret>, usageOf: (secret: Secret) => [policy: string, usage: Usage]) {
    const [tally, startedAt] = [new Tally(), monotonic.now()];
    this.#counts.add(tally);
    try {
      for await (const secret of all) {
        tally.add(...usageOf(secret));
        yield secret;
      }
    } finally {
      this.#counts.delete(tally);
    }
    this.#used = tally;
    this.#counted = { at: monotonic.now(), took: monotonic.now() - startedAt };
  }

  #add(policy: string, usage: Usage): void {
    for (const tally of [this.#used, ...this.#counts]) tally.add(policy, usage);
  }

  #insistOnRoom(policy: string, usage: Usage): void {
    const excess = this.#excess(policy, usage);
    if (excess) throw new Full(excess);
  }

  #excess(policy: string, usage: Usage): string | undefined {
    const [own, all] = [sum([this.#used.get(policy) ?? NOTHING, usage]), sum([...this.#used.values(), usage])];
    const bySize = `--archive-max-size (${formatBytes(this.maxSize)}). Wait for records to expire, raise that flag`;
    const byCount = `${MAX_SECRETS.toLocaleString('en-US')} Secrets. Wait for records to expire, shorten keepFor`;
    if (own.bytes > this.maxSize / 2) return `this policy's records would pass half of ${bySize}`;
    if (own.secrets > MAX_SECRETS / 2) return `this policy's records would pass half of the limit of ${byCount}`;
    if (all.bytes > this.maxSize) return `the records of all policies would pass ${bySize}`;
    return all.secrets > MAX_SECRETS ? `the records of all policies would pass the limit of ${byCount}` : undefined;
  }
}

/** A bare number, or one that ends in `m`, is more likely a slip than so few bytes. */
export function parseSize(text: string): number | undefined {
  const size = /[ikMGT]$/.test(text) ? Math.round(parseQuantity(text) ?? 0) : 0;
  return size > 0 ? size : undefined;
}
