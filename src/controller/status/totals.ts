import { policyKey, type StoredPolicy } from '../../api/cleanup-policy.ts';
import { combineFreed, NOTHING_FREED } from '../../api/freed.ts';
import type { Kind } from '../../api/kind.ts';
import { type Day, type Freed, MAX_DAYS, type Status } from '../../api/status.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Metrics } from '../../runtime/metrics.ts';
import type { Clock } from '../../runtime/clock.ts';
import { SECOND, type Duration } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';

/** The part of status that cannot be rebuilt from the cluster. */
export type TotalValues = Required<Pick<Status, 'deleted' | 'finalizersRemoved'>> &
  Pick<Status, 'freed' | 'daily' | 'lastSweepTime' | 'lastSweepRequest'>;

/** What a policy has done over its life, in its status and in the metrics. */
export class Totals {
  readonly values: TotalValues;
  readonly #policy: string;

  constructor(
    { metadata, status = {} }: StoredPolicy,
    /** Dropped when the policy goes, so that a late reply does not bring its series back. */
    private metrics: Metrics | undefined,
    private readonly clock: Clock,
    /** With the object, if one has been confirmed gone. */
    private readonly changed: (gone?: Item) => void,
  ) {
    const { deleted = 0, finalizersRemoved = 0, lastSweepTime, lastSweepRequest } = status;
    this.#policy = policyKey(metadata);
    this.values = {
      deleted,
      finalizersRemoved,
      ...(lastSweepTime && { lastSweepTime }),
      ...(lastSweepRequest && { lastSweepRequest }),
    };
    this.adopt(status);
  }

  /** Totals are absolute and only rise. A write that is repeated, or lands late, cannot count anything twice. */
  adopt({ deleted = 0, finalizersRemoved = 0, freed, daily = [] }: Status = {}): void {
    if (freed) this.values.freed = combineFreed(this.values.freed ?? NOTHING_FREED, freed, Math.max);
    for (const day of daily) this.#enter(day, Math.max);
    this.values.deleted = Math.max(this.values.deleted, deleted);
    this.values.finalizersRemoved = Math.max(this.values.finalizersRemoved, finalizersRemoved);
  }

  expect({ kind }: Kind): void {
    this.metrics?.expect(this.#policy, kind);
  }

  /** An object is confirmed gone, by this policy's doing. */
  countDeleted(item: Item): void {
    this.values.deleted++;
    this.#add(1, NOTHING_FREED);
    this.metrics?.countDeleted(this.#policy, item.kind.kind);
    this.changed(item);
  }

  /** Something that one of its deletions took along is confirmed gone. */
  countFreed(freed: Freed): void {
    this.#add(0, freed);
    this.metrics?.countFreed(this.#policy, freed);
    this.changed();
  }

  countFinalizersRemoved(finalizers: number): void {
    this.values.finalizersRemoved += finalizers;
    this.metrics?.countFinalizersRemoved(this.#policy, finalizers);
    this.changed();
  }

  observeLateness(lateness: Duration): void {
    this.metrics?.observeLateness(this.#policy, lateness / SECOND);
  }

  sweepStarted(): void {
    this.values.lastSweepTime = formatTime(this.clock.now());
    this.changed();
  }

  stop(): void {
    this.metrics?.forget(this.#policy);
    this.metrics = undefined;
  }

  #add(deleted: number, freed: Freed): void {
    this.values.freed = combineFreed(this.values.freed ?? NOTHING_FREED, freed);
    this.#enter({ date: formatTime(this.clock.now()).slice(0, 10), deleted, ...freed }, (a, b) => a + b);
  }

  /** A status that is being written holds the former list, so that is not changed. */
  #enter(day: Day, combine: (a: number, b: number) => number): void {
    const { daily = [] } = this.values;
    const known = daily.findLast(({ date }) => date === day.date);
    const sum = known && { ...day, deleted: combine(known.deleted, day.deleted), ...combineFreed(known, day, combine) };
    this.values.daily = sum
      ? daily.map((one) => (one === known ? sum : one))
      : [...daily, day].sort((a, b) => a.date.localeCompare(b.date)).slice(-MAX_DAYS);
  }
}
