import type { ApiError } from '../kube/errors.ts';
import { backoff } from '../runtime/backoff.ts';
import { sleep } from '../runtime/clock.ts';
import type { Duration } from '../runtime/duration.ts';
import { ConcurrencyLimit } from './concurrency-limit.ts';
import { LONGEST_RETRY, requeueAfter, type Result } from './result.ts';

export interface QueueOptions<Key> {
  /** How many attempts may be under way, if fewer than usual. */
  readonly concurrency?: number | undefined;
  /** Waits for a turn. False means not now; the queue will ask again. */
  readonly admit?: () => Promise<boolean>;
  /** A key that is held is parked, and takes no turn until `recheck` finds it free. */
  readonly isHeld?: (key: Key) => boolean;
  /** `failures` counts the attempts in a row at this key that have failed. */
  readonly process: (key: Key, failures: number) => Promise<Result> | Result;
}

export const MAX_IN_FLIGHT = 32;
const ASK_AGAIN_AFTER = 500;
const WAIT_FOR_WATCH = 15_000;
const LONGEST_RETRY_IF_DENIED = 60_000;

/**
 * As client-go's: a key is queued once however often it is added, is never processed twice at a time, and is processed
 * again if it was added meanwhile. The queue owns every retry, and a retry yields to a key that has not failed.
 */
export class WorkQueue<Key> {
  readonly #fresh = new Fifo<Key>();
  readonly #retries = new Fifo<Key>();
  readonly #parked = new Set<Key>();
  readonly #processing = new Map<Key, { dirty: boolean; forgotten: boolean }>();
  readonly #delayed = new Map<Key, { timer: NodeJS.Timeout; isBackoff: boolean }>();
  readonly #failures = new Map<Key, number>();
  readonly #stop = new AbortController();
  readonly #limit: ConcurrencyLimit;
  #running = false;
  #askAgain: NodeJS.Timeout | undefined;
  #onChange: (() => void) | undefined;

  constructor(private readonly options: QueueOptions<Key>) {
    this.#limit = new ConcurrencyLimit(options.concurrency ?? MAX_IN_FLIGHT);
  }

  /** Nothing is waiting for its turn or under way. Delayed and parked keys may lie ahead. */
  get isIdle(): boolean {
    return this.#ready === 0 && this.#processing.size === 0;
  }

  get isEmpty(): boolean {
    return [this.#processing, ...this.#waiting].every(({ size }) => size === 0);
  }

  has(key: Key): boolean {
    const isProcessing = this.#processing.get(key)?.forgotten === false || this.#processing.get(key)?.dirty === true;
    return isProcessing || this.#waiting.some((keys) => keys.has(key));
  }

  isProcessing(key: Key): boolean {
    return this.#processing.has(key);
  }

  keys(): Key[] {
    return [this.#processing, ...this.#waiting].flatMap((keys) => [...keys.keys()]).filter((key) => this.has(key));
  }

  get parked(): ReadonlySet<Key> {
    return this.#parked;
  }

  /** What `isHeld` says may have changed. */
  recheck(): void {
    for (const key of [...this.#fresh, ...this.#retries, ...this.#parked]) this.addNow(key);
  }

  /** Does not cut short the back-off after a refusal. */
  add(key: Key): void {
    if (!this.#delayed.get(key)?.isBackoff) this.addNow(key);
  }

  /** Ends any back-off. */
  addNow(key: Key): void {
    if (this.#stop.signal.aborted) return;
    const attempt = this.#processing.get(key);
    if (attempt) return void (attempt.dirty = true);
    const isRetry = this.#delayed.get(key)?.isBackoff ?? this.#retries.has(key);
    this.#undelay(key);
    if (this.options.isHeld?.(key)) return this.#park(key);
    this.#parked.delete(key);
    (isRetry ? this.#retries : this.#fresh).add(key);
    this.wake();
  }

  /** Unless the key is here already. */
  addAfter(key: Key, wait: Duration): void {
    if (this.has(key)) return;
    if (this.#processing.has(key)) this.add(key);
    else this.#delay(key, wait, false);
  }

  /** An attempt that is under way runs on, and its result is ignored. */
  forget(key: Key): void {
    const attempt = this.#processing.get(key);
    if (attempt) Object.assign(attempt, { dirty: false, forgotten: true });
    this.#undelay(key);
    for (const keys of [this.#failures, this.#fresh, this.#retries, this.#parked]) keys.delete(key);
  }

  /** Something that `admit` depends on may have changed. */
  wake(): void {
    this.#onChange?.();
    if (this.#running || this.#ready === 0) return;
    clearTimeout(this.#askAgain);
    this.#running = true;
    // Keys are added while the store is in mid-change, so work never starts in the same call.
    queueMicrotask(() => void this.#run());
  }

  stop(): void {
    this.#stop.abort();
    clearTimeout(this.#askAgain);
    for (const key of this.keys()) this.forget(key);
  }

  get #waiting() {
    return [this.#fresh, this.#retries, this.#delayed, this.#parked];
  }

  #park(key: Key): void {
    this.#fresh.delete(key);
    this.#retries.delete(key);
    this.#parked.add(key);
  }

  get #ready(): number {
    return this.#fresh.size + this.#retries.size;
  }

  async #run(): Promise<void> {
    const { admit } = this.options;
    while (this.#ready > 0) {
      if (this.#limit.pausedFor > 0) await sleep(Math.ceil(this.#limit.pausedFor), this.#stop.signal);
      else if (!this.#hasRoom) await new Promise<void>((resolve) => (this.#onChange = resolve));
      else if (admit && !(await admit())) break;
      else for (const key of (this.#fresh.size > 0 ? this.#fresh : this.#retries).take()) void this.#process(key);
    }
    this.#running = false;
    if (this.#ready > 0) this.#askAgain = setTimeout(() => this.wake(), ASK_AGAIN_AFTER);
  }

  /** Retries leave one place free, since a webhook can take many seconds to refuse. */
  get #hasRoom(): boolean {
    const reserved = this.#fresh.size === 0 && this.#limit.value > 1 ? 1 : 0;
    return this.#processing.size + reserved < this.#limit.value;
  }

  async #process(key: Key): Promise<void> {
    const attempt = { dirty: false, forgotten: false };
    this.#processing.set(key, attempt);
    let result: Result = requeueAfter(LONGEST_RETRY);
    try {
      result = await this.options.process(key, this.#failures.get(key) ?? 0);
    } finally {
      this.#processing.delete(key);
      this.#limit.adjust(result);
      if (!attempt.forgotten) this.#requeue(key, result, attempt.dirty);
      if (attempt.dirty) this.add(key);
      this.#onChange?.();
    }
  }

  #requeue(key: Key, result: Result, changedMeanwhile: boolean): void {
    if (result.is === 'requeue') return this.#delay(key, result.after, false);
    if (result.is === 'done' || (result.cause === 'conflict' && changedMeanwhile)) {
      return void this.#failures.delete(key);
    }
    const { cause, error } = result;
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    if (cause === 'conflict') this.#delay(key, WAIT_FOR_WATCH, false);
    else this.#delay(key, backoff(failures, longestRetry(error), error.retryAfter), true);
  }

  #delay(key: Key, wait: Duration, isBackoff: boolean): void {
    if (!this.#stop.signal.aborted) {
      this.#delayed.set(key, { timer: setTimeout(() => this.addNow(key), wait), isBackoff });
    }
  }

  #undelay(key: Key): void {
    clearTimeout(this.#delayed.get(key)?.timer);
    this.#delayed.delete(key);
  }
}

class Fifo<Key> extends Set<Key> {
  /** One iterator for life: a new one would step over every key that has been taken. It is never run to its end. */
  readonly #next = this.values();

  /** The oldest key, if there is one. */
  take(): Key[] {
    const next = this.size > 0 ? this.#next.next() : undefined;
    if (!next || next.done) return [];
    this.delete(next.value);
    return [next.value];
  }
}

function longestRetry({ status }: ApiError): number {
  return [0, 401, 403].includes(status) || status >= 429 ? LONGEST_RETRY : LONGEST_RETRY_IF_DENIED;
}
