import { setMaxListeners } from 'node:events';
import type { Readiness } from '../../api/status.ts';
import type { Store } from '../../cache/store.ts';
import type { View } from '../../cache/view.ts';
import type { Item } from '../../evaluate/summary.ts';
import type { Log } from '../../telemetry/log.ts';
import { monotonic, type Clock } from '../../time/clock.ts';
import type { Limiter } from '../../time/rate-limiter.ts';
import type { Usage } from '../../usage/usage.ts';
import type { Notifier } from '../notice/notifier.ts';
import { notYet, type FailedResult, type NotYet } from '../result.ts';
import type { Totals } from '../status/totals.ts';
import { checks, purposeOf, type CheckInput, type Purpose, type Write } from './checks.ts';
import type { Writer } from './writer.ts';

/** Every check has passed. */
export interface Permit {
  readonly is: 'permitted';
  /** The last word, asked as the request leaves. */
  readonly stillHolds: () => boolean;
  /** The same, for the writes inside a Namespace that its teardown makes on the strength of it. */
  readonly coversTeardown: () => boolean;
  /** What the checks saw around the object. */
  readonly usage: Usage | undefined;
}

/** What whoever writes to a policy's targets needs. */
export interface Writing {
  readonly preflight: Preflight;
  readonly writer: Writer;
  readonly store: Store;
  readonly totals: Totals;
  readonly notifier: Notifier;
  readonly clock: Clock;
  readonly log: Log;
}

const fromMemory = checks.filter((check) => 'holds' in check);
const perObject = checks.filter((check) => 'allows' in check);
const reads = checks.flatMap((check) => ('read' in check ? check.read : []));

/** Takes one policy's writes through its rate limits and the list of checks. */
export class Preflight {
  #turn = Promise.resolve();
  readonly #operatorTurns = { teardown: Promise.resolve(), notice: Promise.resolve() };

  constructor(
    private readonly input: CheckInput,
    private readonly limiters: { readonly policy: Limiter; readonly operator: Limiter },
    private readonly stopped: AbortSignal,
  ) {
    setMaxListeners(0, stopped);
  }

  get dryRun(): boolean {
    return this.input.dryRun;
  }

  isInSync(view: View): boolean {
    return this.input.policyViews.isCurrent(view);
  }

  holds(view: View, purpose: Purpose): boolean {
    return fromMemory.every(({ holds }) => holds(this.input, view, purpose));
  }

  allows(item: Item, purpose: Purpose): boolean {
    return perObject.every(({ allows }) => allows(this.input, item, purpose));
  }

  explain(): Readiness | undefined {
    const { input } = this;
    for (const check of checks) {
      if ('read' in check) continue;
      const passes = 'holds' in check && input.policyViews.views.every((view) => check.holds(input, view, 'delete'));
      const readiness = !passes && check.explain?.(input);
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

  /** The policy's own rate paces the start of a teardown and not its writes, and no notice. */
  takeOperatorSlot(job: 'teardown' | 'notice'): Promise<void> {
    return (this.#operatorTurns[job] = this.#operatorTurns[job].then(() => this.limiters.operator.take(this.stopped)));
  }

  async check(write: Write): Promise<Permit | NotYet | FailedResult> {
    const until = { oneWrite: Infinity, teardown: Infinity };
    let usage: Usage | undefined;
    const purpose = purposeOf(write);
    const passes = () => write.isStillWanted() && this.holds(write.view, purpose) && this.allows(write, purpose);
    const stillHolds = () => monotonic.now() < until.oneWrite && passes();
    const coversTeardown = () => monotonic.now() < until.teardown && passes();
    if (!stillHolds()) return notYet();
    for (const read of reads) {
      const reading = read(this.input, write);
      if (!reading) continue;
      const result = await reading;
      if (result.is !== 'passed') return result;
      until.oneWrite = Math.min(until.oneWrite, result.until);
      if (!result.isForOneWrite) until.teardown = Math.min(until.teardown, result.until);
      usage ??= result.usage;
    }
    return stillHolds() ? { is: 'permitted', stillHolds, coversTeardown, usage } : notYet();
  }

  async #takeSlots(): Promise<void> {
    await this.limiters.policy.take(this.stopped);
    await this.limiters.operator.take(this.stopped);
  }
}
