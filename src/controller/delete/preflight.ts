import { setMaxListeners } from 'node:events';
import type { Readiness } from '../../api/status.ts';
import type { Store } from '../../cache/store.ts';
import type { View } from '../../cache/view.ts';
import type { Log } from '../../telemetry/log.ts';
import { monotonic, type Clock } from '../../time/clock.ts';
import type { RateLimiter } from '../../time/rate-limiter.ts';
import type { Usage } from '../../usage/usage.ts';
import { notYet, type FailedResult, type NotYet } from '../result.ts';
import type { Totals } from '../status/totals.ts';
import { checks, type CheckInput, type Purpose, type Write } from './checks.ts';
import type { Writer } from './writer.ts';

/** Every check has passed. */
export interface Permit {
  readonly is: 'permitted';
  /** The last word, asked as the request leaves. */
  readonly stillHolds: () => boolean;
  /** What the checks saw around the object. */
  readonly usage: Usage | undefined;
}

/** What whoever writes to a policy's targets needs. */
export interface Writing {
  readonly preflight: Preflight;
  readonly writer: Writer;
  readonly store: Store;
  readonly totals: Totals;
  readonly clock: Clock;
  readonly log: Log;
}

const fromMemory = checks.filter((check) => 'holds' in check);
const reads = checks.flatMap((check) => ('read' in check ? check.read : []));

/** Takes one policy's writes through its rate limits and the list of checks. */
export class Preflight {
  #turn = Promise.resolve();
  #teardownTurn = Promise.resolve();

  constructor(
    private readonly input: CheckInput,
    private readonly limiters: { readonly policy: RateLimiter; readonly operator: RateLimiter },
    private readonly stopped: AbortSignal,
  ) {
    setMaxListeners(0, stopped);
  }

  get dryRun(): boolean {
    return this.input.dryRun;
  }

  holds(view: View, purpose: Purpose): boolean {
    return fromMemory.every(({ holds }) => holds(this.input, view, purpose));
  }

  explain(): Readiness | undefined {
    for (const { holds, explain } of fromMemory) {
      const holdsBack = explain && this.input.policyViews.views.some((view) => !holds(this.input, view, 'delete'));
      const readiness = holdsBack && explain(this.input);
      if (readiness) return readiness;
    }
    return undefined;
  }

  /** Waits for a turn, if a write for one of these views could go now. */
  async admit(views: readonly View[], purpose: Purpose): Promise<boolean> {
    if (!views.some((view) => this.holds(view, purpose))) return false;
    // A policy queues at the operator's limiter with one write at a time, so its backlog cannot crowd out the others.
    if (!this.dryRun) await (this.#turn = this.#turn.then(() => this.#takeSlots()));
    return true;
  }

  /** For the writes of a teardown that has begun, which the policy's own rate has paced once. */
  takeOperatorSlot(): Promise<void> {
    return (this.#teardownTurn = this.#teardownTurn.then(() => this.limiters.operator.take(this.stopped)));
  }

  async check(write: Write): Promise<Permit | NotYet | FailedResult> {
    let until = Infinity;
    let usage: Usage | undefined;
    const stillHolds = () => monotonic.now() < until && write.isStillWanted() && this.holds(write.view, write.verb);
    if (!stillHolds()) return notYet();
    for (const read of reads) {
      const reading = read(this.input, write);
      if (!reading) continue;
      const result = await reading;
      if (result.is !== 'passed') return result;
      until = Math.min(until, result.until);
      usage ??= result.usage;
    }
    return stillHolds() ? { is: 'permitted', stillHolds, usage } : notYet();
  }

  async #takeSlots(): Promise<void> {
    await this.limiters.policy.take(this.stopped);
    await this.limiters.operator.take(this.stopped);
  }
}
