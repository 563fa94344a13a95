import { conditionOf, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';

interface Place {
  readonly uid: string | undefined;
  readonly createdAt: Instant;
  /** Creation is stamped to the second. Within one, a policy that ran goes before one that did not, as does the first seen. */
  readonly wasRefused: boolean;
}

/** Which of one namespace's policies run: the oldest so many. */
export class PolicyQuota {
  readonly #places = new Map<string, Place>();
  #running: [string, Place][] = [];

  constructor(private readonly limit: number) {}

  get isEmpty(): boolean {
    return this.#places.size === 0;
  }

  runs(key: string): boolean {
    return this.#running.some(([other]) => other === key);
  }

  /** Gives the policies that have gained or lost their place. */
  set(key: string, stored: StoredPolicy | undefined): string[] {
    if (this.#places.get(key)?.uid === stored?.metadata.uid) return [];
    const before = this.#running.map(([other]) => other);
    this.#places.delete(key);
    // However many are waiting, they are looked at only when a place falls free.
    const contenders = before.includes(key) ? [...this.#places] : [...this.#running];
    if (stored) {
      const { uid, creationTimestamp } = stored.metadata;
      const wasRefused = conditionOf(stored, 'Ready')?.reason === 'TooManyPolicies';
      const place = { uid, createdAt: parseTime(creationTimestamp) ?? Infinity, wasRefused };
      this.#places.set(key, place);
      contenders.push([key, place]);
    }
    contenders.sort(([, a], [, b]) => a.createdAt - b.createdAt || Number(a.wasRefused) - Number(b.wasRefused));
    this.#running = contenders.slice(0, this.limit);
    const after = this.#running.map(([other]) => other);
    return [...before, ...after].filter((other) => before.includes(other) !== after.includes(other));
  }
}
