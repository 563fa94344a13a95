import { setMaxListeners } from 'node:events';
import type { View } from '../../cache/view.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import { monotonic } from '../../runtime/clock.ts';
import type { Limiter } from '../../runtime/rate-limiter.ts';
import type { Usage } from '../../graph/uses/usage.ts';
import { actionOf, checks, standing, type CheckInput, type Write } from './checks.ts';
import type { Facts } from '../../decide/facts.ts';
import { heldBack, isSingledOut, type Action } from '../../decide/guards.ts';
import { NOT_YET, type FailedResult, type Requeue } from '../../queue/result.ts';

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

/** Takes one policy's writes through its rate limits, the guards and the checks. */
export class Preflight {
  #turn = Promise.resolve();
  readonly #operatorTurns = { teardown: Promise.resolve(), notice: Promise.resolve() };

  constructor(
    private readonly facts: Facts,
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

  /** Nothing holds back this action for the whole view. */
  holds(view: View, action: Action): boolean {
    const { input, facts } = this;
    return standing.every((check) => check(input, view)) && !heldBack({ action, kind: view.scope.kind }, facts);
  }

  /** Nothing holds it back for this object in particular. What is held back is parked, and takes no turn. */
  allows(item: Item, action: Action): boolean {
    return !isSingledOut(action, item, this.facts);
  }

  /** Waits for a turn, if a write for one of these views could go now. */
  async admit(views: readonly View[], action: Action): Promise<boolean> {
    if (!views.some((view) => this.holds(view, action))) return false;
    // A policy queues at the operator's limiter with one write at a time, so its backlog cannot crowd out the others.
    if (!this.dryRun) await (this.#turn = this.#turn.then(() => this.#takeSlots()));
    return true;
  }

  /** The policy's own rate paces the start of a teardown and not its writes, and no notice. */
  takeOperatorSlot(job: 'teardown' | 'notice'): Promise<void> {
    return (this.#operatorTurns[job] = this.#operatorTurns[job].then(() => this.limiters.operator.take(this.stopped)));
  }

  async check(write: Write): Promise<Permit | Requeue | FailedResult> {
    const until = { oneWrite: Infinity, teardown: Infinity };
    let usage: Usage | undefined;
    const action = actionOf(write);
    const passes = () => write.isStillWanted() && this.holds(write.view, action) && this.allows(write, action);
    const stillHolds = () => monotonic.now() < until.oneWrite && passes();
    const coversTeardown = () => monotonic.now() < until.teardown && passes();
    if (!stillHolds()) return NOT_YET;
    for (const check of checks) {
      const reading = check(this.input, write);
      if (!reading) continue;
      const result = await reading;
      if (result.is !== 'passed') return result;
      until.oneWrite = Math.min(until.oneWrite, result.until);
      if (!result.isForOneWrite) until.teardown = Math.min(until.teardown, result.until);
      usage ??= result.usage;
    }
    return stillHolds() ? { is: 'permitted', stillHolds, coversTeardown, usage } : NOT_YET;
  }

  async #takeSlots(): Promise<void> {
    await this.limiters.policy.take(this.stopped);
    await this.limiters.operator.take(this.stopped);
  }
}
