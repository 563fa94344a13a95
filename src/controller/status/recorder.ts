import { isDeepStrictEqual } from 'node:util';
import { conditionOf, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Status } from '../../api/status.ts';
import { toApiError, Withdrawn } from '../../kube/errors.ts';
import type { Log } from '../../runtime/log.ts';
import { monotonic, sleep } from '../../runtime/clock.ts';
import type { PolicySource } from '../policy-source.ts';
import { Loop, type LoopResult } from '../../queue/loop.ts';
import { DONE, failed, NOT_YET, requeueAfter } from '../../queue/result.ts';

const BETWEEN_WRITES = 2000;
/** Changes come in bursts. */
const GATHER_CHANGES = 50;
/** How long a write is put off for a picture that is about to be complete. */
const LONGEST_DELAY = 1500;
const LONGEST_BACKOFF = 10_000;

export interface StatusSource {
  compose(stored: StoredPolicy): Status;
  /** What is under way and about to change the picture: the first list, or the search for a blocker. */
  awaited(): 'list' | 'search' | undefined;
  /** Whether all that is known now may be told. Nothing if there is no doubt of that. */
  confirm(): Promise<boolean> | undefined;
  /** The server holds this. */
  stored(policy: StoredPolicy): void;
  /** The server will not take this until the policy is edited. */
  unwritable(status: Status): void;
}

/** Writes a policy's status when it differs from what is stored, at most every two seconds once its lists are read. */
export class StatusRecorder {
  readonly #loop = new Loop((failures) => this.#record(failures), { longestRetry: LONGEST_BACKOFF });
  #delay: { cause: string | undefined; since: number } | undefined;
  #unwritableAt: string | undefined;
  #loggedReason: string | undefined;

  constructor(
    /** The newest version seen, by whatever way. */
    public policy: StoredPolicy,
    private readonly source: StatusSource,
    private readonly policies: Pick<PolicySource, 'fetch' | 'putStatus' | 'isCluster'>,
    private readonly isLeading: () => boolean,
    private readonly log: Log,
  ) {}

  touch(): void {
    this.#loop.runSoon(GATHER_CHANGES);
  }

  stop(): void {
    this.#loop.stop();
  }

  /** One last write, for a clean stop. */
  async flush(): Promise<void> {
    await this.#loop.finish();
    let rest = this.#loop.restsFor;
    for (let attempt = 0; attempt < 2 && this.#difference(); attempt++) {
      if (this.policies.isCluster) await sleep(Math.min(BETWEEN_WRITES, rest));
      rest = (await this.#write(attempt))?.rest ?? 0;
    }
  }

  async #record(failures: number): Promise<LoopResult> {
    const now = monotonic.now();
    const cause = this.source.awaited();
    if (!this.#delay || this.#delay.cause !== cause) this.#delay = { cause, since: now };
    if (cause !== undefined && now - this.#delay.since < LONGEST_DELAY) return requeueAfter(GATHER_CHANGES);
    this.#delay = undefined;
    return this.#write(failures);
  }

  #difference(): Status | undefined {
    const status = this.source.compose(this.policy);
    this.#logReadiness(status);
    return isDeepStrictEqual(status, this.policy.status) ? undefined : status;
  }

  #logReadiness(status: Status): void {
    const ready = conditionOf({ status }, 'Ready');
    if (!ready || ready.reason === this.#loggedReason) return;
    this.#loggedReason = ready.reason;
    this.log[ready.status === 'False' ? 'warn' : 'info'](`policy is ${ready.reason}`, { reason: ready.message });
  }

  async #write(failures: number): Promise<LoopResult> {
    const { policies, policy, isLeading } = this;
    const { resourceVersion } = policy.metadata;
    const status = this.#difference();
    // Under constant change that alters nothing, composing is the cost, so that is spaced out too.
    const rest = BETWEEN_WRITES / 4;
    if (!status || resourceVersion === this.#unwritableAt) return { ...DONE, rest };
    // Only now, since what the watch shows during the wait is not confirmed by it.
    const isConfirmed = (await this.source.confirm()?.catch(toApiError)) ?? true;
    if (isConfirmed !== true) return isConfirmed ? failed('unavailable', isConfirmed) : { ...NOT_YET, rest };
    try {
      this.#adopt(await policies.putStatus(policy, status, isLeading));
      // Whoever waits for Ready should hear as soon as the lists end.
      const isSyncing = conditionOf({ status }, 'Ready')?.reason === 'Syncing';
      return { ...DONE, rest: isSyncing ? GATHER_CHANGES : BETWEEN_WRITES };
    } catch (thrown) {
      const error = toApiError(thrown);
      if (error.status === 422 && !error.byAdmission) {
        // The server checks the spec on a status write too, so a policy stored under a looser schema cannot have one.
        this.#unwritableAt = resourceVersion;
        this.source.unwritable(status);
      }
      if (error.status === 409) {
        this.#adopt(await policies.fetch(this.policy, 10_000).catch(() => undefined));
        return failed('conflict', error);
      }
      if (error.status !== 404 && !(thrown instanceof Withdrawn) && failures === 0) {
        this.log.warn('cannot write status', { reason: error.message });
      }
      // A write whose reply was lost may have been carried out.
      return { ...failed('unavailable', error), rest: BETWEEN_WRITES };
    }
  }

  /** A policy that was made again under the same name is another policy. */
  #adopt(policy: StoredPolicy | undefined): void {
    if (!policy || policy.metadata.uid !== this.policy.metadata.uid) return;
    this.policy = policy;
    this.source.stored(policy);
  }
}
