import { policyKey, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Kind } from '../../api/kind.ts';
import type { Status } from '../../api/status.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Metrics } from '../../runtime/metrics.ts';
import type { Clock } from '../../runtime/clock.ts';
import { SECOND, type Duration } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';

/** The part of status that cannot be rebuilt from the cluster. */
export type TotalValues = Required<Pick<Status, 'deleted' | 'finalizersRemoved'>> &
  Pick<Status, 'lastSweepTime' | 'lastSweepRequest'>;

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
  }

  /** Totals are absolute and only rise. A write that is repeated, or lands late, cannot count anything twice. */
  adopt({ deleted = 0, finalizersRemoved = 0 }: Status = {}): void {
    this.values.deleted = Math.max(this.values.deleted, deleted);
    this.values.finalizersRemoved = Math.max(this.values.finalizersRemoved, finalizersRemoved);
  }

  expect({ kind }: Kind): void {
    this.metrics?.expect(this.#policy, kind);
  }

  /** An object is confirmed gone, by this policy's doing. */
  countDeleted(item: Item): void {
    this.values.deleted++;
    this.metrics?.countDeleted(this.#policy, item.kind.kind);
    this.changed(item);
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
}
