import { isDeepStrictEqual } from 'node:util';
import { policyKey, waivesLookInside, type StoredPolicy } from '../../api/cleanup-policy.ts';
import { toApiError } from '../../kube/errors.ts';
import type { Log } from '../../runtime/log.ts';
import { monotonic } from '../../runtime/clock.ts';
import type { PolicySource } from '../policy-source.ts';
import { Loop } from '../../queue/loop.ts';
import { DONE, failed, NOT_YET, type Result } from '../../queue/result.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

/** A long sweep confirms its policy this often. */
const REUSE_FOR = 1000;
/** A write that has waited this long since then, on a slow connection or in a frozen process, is withdrawn. */
const GOOD_FOR = 12_000;
const TIMEOUT = 5000;
const LONGEST_BACKOFF = 8000;

/** Knows whether one generation of a policy is still in force. Its watch may have gone silent, so it also asks. */
export class PolicyReader {
  readonly #key: string;
  readonly #reads = new SharedReads((_: undefined, startedAt) => this.#ask(startedAt));
  /** After a read that did not confirm it, it is asked for until one does. */
  readonly #retries = new Loop(() => this.#askAgain(), { longestRetry: LONGEST_BACKOFF });
  #isInDoubt = false;
  #mismatches = 0;

  constructor(
    readonly source: PolicySource,
    private readonly own: StoredPolicy,
    private readonly log: Log,
    private readonly stopped: AbortSignal,
  ) {
    this.#key = policyKey(own.metadata);
    stopped.addEventListener('abort', () => this.#retries.stop());
  }

  /** As far as is known without asking. */
  get isCurrent(): boolean {
    const { uid, generation } = this.own.metadata;
    const watched = this.source.get(this.#key)?.metadata;
    const isSame = watched?.uid === uid && watched?.generation === generation;
    return isSame && !this.stopped.aborted && !this.#isInDoubt;
  }

  /** Until when, on the monotonic clock, a write may rely on the policy. Nothing if it may not. */
  confirm(): Promise<number | undefined> {
    return this.#reads.get(undefined, monotonic.now() - REUSE_FOR).catch(() => undefined);
  }

  async #ask(startedAt: number): Promise<number> {
    this.#isInDoubt = !(await this.#isUnchanged());
    if (!this.#isInDoubt) return startedAt + GOOD_FOR;
    this.#retries.runSoon(NOT_YET.after);
    throw new Error('the policy is not confirmed');
  }

  #askAgain(): Promise<Result> {
    return this.#reads.get(undefined).then(
      () => DONE,
      (error: unknown) => failed('unavailable', error),
    );
  }

  async #isUnchanged(): Promise<boolean> {
    const believed = essenceOf(this.source.get(this.#key));
    try {
      const fresh = await this.source.fetch(this.own, TIMEOUT);
      this.#mismatches = isDeepStrictEqual(essenceOf(fresh), believed) ? 0 : this.#mismatches + 1;
      // Once, the watch may be a moment behind. Twice, it has gone silent.
      if (this.#mismatches > 1) this.source.relist();
      return this.#mismatches === 0;
    } catch (error) {
      this.log.warn('cannot confirm the policy, so its sweep waits', { reason: toApiError(error).message });
      return false;
    }
  }
}

/** Labels decide which shard a policy belongs to. */
function essenceOf(policy: StoredPolicy | undefined): unknown[] {
  const { uid, generation, labels } = policy?.metadata ?? {};
  return [uid, generation, labels, policy && waivesLookInside(policy.metadata)];
}
