import { isDeepStrictEqual } from 'node:util';
import { conditionOf, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Status } from '../../api/status.ts';
import { toApiError, Withdrawn } from '../../kube/errors.ts';
import type { Log } from '../../runtime/log.ts';
import { backoff } from '../../runtime/backoff.ts';
import { monotonic, sleep } from '../../runtime/clock.ts';
import { Timer } from '../../runtime/timer.ts';
import type { PolicySource } from '../policy-source.ts';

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

/** Writes a policy's status when it differs from what is stored, at most every two seconds. */
export class StatusRecorder {
  readonly #timer = new Timer(monotonic, () => void this.#tick());
  #notBefore = 0;
  #delay: { cause: string | undefined; since: number } | undefined;
  #writing: Promise<void> | undefined;
  #failures = 0;
  #unwritableAt: string | undefined;
  #touched = false;
  #loggedReason: string | undefined;

  constructor(
    /** The newest version seen, by whatever way. */
    public policy: StoredPolicy,
    private readonly source: StatusSource,
    private readonly policies: Pick<PolicySource, 'fetch' | 'putStatus'>,
    private readonly isLeading: () => boolean,
    private readonly log: Log,
  ) {}

  touch(): void {
    if (this.#touched) return;
    this.#touched = true;
    this.#timer.set(Math.max(this.#notBefore, monotonic.now() + GATHER_CHANGES));
  }

  stop(): void {
    this.#timer.stop();
  }

  /** One last write, for a clean stop. */
  async flush(): Promise<void> {
    this.stop();
    await this.#writing;
    for (let attempt = 0; attempt < 2 && this.#difference(); attempt++) {
      await sleep(Math.min(BETWEEN_WRITES, this.#notBefore - monotonic.now()));
      await this.#write();
    }
  }

  async #tick(): Promise<void> {
    this.#touched = false;
    const now = monotonic.now();
    const cause = this.source.awaited();
    if (!this.#delay || this.#delay.cause !== cause) this.#delay = { cause, since: now };
    const delay = cause !== undefined && now - this.#delay.since < LONGEST_DELAY;
    if (delay || this.#writing || now < this.#notBefore) {
      this.touch();
      return;
    }
    this.#delay = undefined;
    await (this.#writing = this.#write().finally(() => (this.#writing = undefined)));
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

  async #write(): Promise<void> {
    const { policies, policy, isLeading } = this;
    const status = this.#difference();
    // Under constant change that alters nothing, composing is the cost, so that is spaced out too.
    this.#notBefore = monotonic.now() + BETWEEN_WRITES / 4;
    if (!status || this.policy.metadata.resourceVersion === this.#unwritableAt) return;
    // Only now, since what the watch shows during the wait is not confirmed by it.
    const confirming = this.source.confirm();
    if (confirming && !(await this.#isConfirmed(confirming))) return;
    const { resourceVersion } = policy.metadata;
    try {
      this.#adopt(await policies.putStatus(policy, status, isLeading));
      this.#failures = 0;
      this.#notBefore = monotonic.now() + BETWEEN_WRITES;
    } catch (thrown) {
      const error = toApiError(thrown);
      if (error.status === 422 && !error.byAdmission) {
        // The server checks the spec on a status write too, so a policy stored under a looser schema cannot have one.
        this.#unwritableAt = resourceVersion;
        this.source.unwritable(status);
      }
      if (error.status === 409) {
        this.#adopt(await policies.fetch(this.policy, 10_000).catch(() => undefined));
      } else if (error.status !== 404 && !(thrown instanceof Withdrawn) && this.#failures === 0) {
        this.log.warn('cannot write status', { reason: error.message });
      }
      // A write whose reply was lost may have been carried out.
      const wait = backoff(this.#failures++, LONGEST_BACKOFF, error.retryAfter);
      this.#notBefore = monotonic.now() + (error.status === 409 ? wait : Math.max(wait, BETWEEN_WRITES));
      this.touch();
    }
  }

  async #isConfirmed(confirming: Promise<boolean>): Promise<boolean> {
    try {
      if (await confirming) return true;
    } catch {
      this.#notBefore = monotonic.now() + backoff(this.#failures++, LONGEST_BACKOFF);
    }
    this.touch();
    return false;
  }

  /** A policy that was made again under the same name is another policy. */
  #adopt(policy: StoredPolicy | undefined): void {
    if (!policy || policy.metadata.uid !== this.policy.metadata.uid) return;
    this.policy = policy;
    this.source.stored(policy);
  }
}
