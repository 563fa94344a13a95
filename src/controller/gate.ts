import { setMaxListeners } from 'node:events';
import type { PolicyViews } from '../cache/policy-views.ts';
import type { View } from '../cache/view.ts';
import { backoff } from '../time/backoff.ts';
import { MINUTE } from '../time/duration.ts';
import { RateLimiter } from '../time/rate-limiter.ts';
import type { Services } from './services.ts';

/** A long sweep confirms its policy this often. */
const CONFIRM_EVERY = 1000;
/** A write that has waited this long since then, on a slow connection or in a frozen process, is withdrawn. */
const CONFIRMATION_LAPSES = 12_000;
const LONGEST_BACKOFF = 8000;

export interface GateChecks {
  /** Reads the policy afresh, since its watch may have gone silent. */
  readonly isUnchanged: () => Promise<boolean>;
  /** `limits.haltAbove` lets the policy act. */
  readonly isWithinLimit: () => boolean;
}

/** Decides, for one generation of one policy, whether a write may go now. Sweeps and releases both pass through it. */
export class Gate {
  readonly dryRun: boolean;
  readonly #closed = new AbortController();
  readonly #pace: RateLimiter;
  #turn = Promise.resolve();
  #confirming: Promise<boolean> | undefined;
  #confirmed = { askedAt: -Infinity, at: -Infinity };
  #doubt = { count: 0, until: 0 };

  constructor(
    private readonly policyViews: PolicyViews,
    private readonly checks: GateChecks,
    private readonly services: Services,
  ) {
    const { dryRun = false, suspend = false, limits } = policyViews.policy.spec;
    this.dryRun = dryRun || suspend || services.settings.dryRun;
    this.#pace = new RateLimiter(MINUTE / (limits?.deletesPerMinute ?? Infinity));
    setMaxListeners(0, this.#closed.signal);
  }

  /** Withdraws every write that has not left yet. */
  close(): void {
    this.#closed.abort();
  }

  /** This process is in charge of the policy, and what it knows of this kind is current. */
  isInCharge(view: View): boolean {
    return !this.#closed.signal.aborted && this.services.leading() && this.policyViews.isCurrent(view);
  }

  isOpen(view: View): boolean {
    return this.isInCharge(view) && (this.dryRun || this.checks.isWithinLimit());
  }

  /** The last word, asked as the request leaves. */
  permits(view: View): boolean {
    return this.isOpen(view) && performance.now() - this.#confirmed.askedAt < CONFIRMATION_LAPSES;
  }

  /** Waits for the policy's pace and the operator's, and then confirms the policy. */
  async takeTurn(): Promise<boolean> {
    if (this.dryRun) return true;
    if (performance.now() < this.#doubt.until) return false;
    // A policy queues for the operator's pace with one write at a time, so its backlog cannot crowd out the others.
    const { signal } = this.#closed;
    await (this.#turn = this.#turn.then(() => this.#pace.take(signal)).then(() => this.services.pace.take(signal)));
    return this.confirm();
  }

  async confirm(): Promise<boolean> {
    if (this.#closed.signal.aborted) return false;
    if (this.dryRun || performance.now() - this.#confirmed.at < CONFIRM_EVERY) return true;
    return (this.#confirming ??= this.#ask().finally(() => (this.#confirming = undefined)));
  }

  async #ask(): Promise<boolean> {
    const askedAt = performance.now();
    if (await this.checks.isUnchanged()) {
      this.#confirmed = { askedAt, at: performance.now() };
      this.#doubt = { count: 0, until: 0 };
      return true;
    }
    this.#confirmed = { askedAt: -Infinity, at: -Infinity };
    this.#doubt = {
      count: this.#doubt.count + 1,
      until: performance.now() + backoff(this.#doubt.count, LONGEST_BACKOFF),
    };
    return false;
  }
}
