import type { ApiError } from '../kube/errors.ts';
import { backoff, sleep } from '../time/backoff.ts';
import type { Outcome } from './delete/writer.ts';

export interface Worker<Key> {
  /** How many attempts may be under way, if fewer than usual. */
  readonly width?: number | undefined;
  /** Waits for a turn. False means not now; the queue will ask again. */
  admit(): Promise<boolean>;
  /** `failures` counts the attempts in a row that did not settle this key. No outcome means nothing is left to do. */
  attempt(key: Key, failures: number): Promise<Outcome | undefined>;
}

interface Task {
  failures: number;
  /** Its object has changed since the current attempt began. */
  changed: boolean;
  /** It is resting until its object changes, or the timer ends. */
  outdated: boolean;
  timer: NodeJS.Timeout | undefined;
}

export const MAX_IN_FLIGHT = 32;
const ASK_AGAIN_AFTER = 500;
const LONGEST_PAUSE = 8000;
const WAIT_FOR_WATCH = 15_000;
const POSTPONE_FOR = 15_000;
/** Short enough that a granted right, or a server that is back, takes effect within 30 s. */
const LONGEST_RETRY = 15_000;
const LONGEST_RETRY_IF_DENIED = 60_000;

/** After this many failures in a row, an outcome that is usually harmless is worth reporting. */
export const PATIENCE = 2;

/** Works through keys, several at a time. It owns every retry, and eases off while the server is in trouble. */
export class WorkQueue<Key> {
  readonly #tasks = new Map<Key, Task | undefined>();
  readonly #ready = new Set<Key>();
  readonly #stop = new AbortController();
  #draining = false;
  #askAgain: NodeJS.Timeout | undefined;
  #inFlight = 0;
  #onRoom: (() => void) | undefined;
  readonly #width: number;
  #window: number;
  #troubles = 0;
  #pausedUntil = 0;

  constructor(private readonly worker: Worker<Key>) {
    this.#window = this.#width = worker.width ?? MAX_IN_FLIGHT;
  }

  /** Nothing is waiting for its turn or under way. Retries may lie ahead. */
  get isIdle(): boolean {
    return this.#ready.size === 0 && this.#inFlight === 0;
  }

  has(key: Key): boolean {
    return this.#tasks.has(key);
  }

  /** Adds a key, or says that its object has changed. A change does not cut short the back-off after a refusal. */
  add(key: Key): void {
    const task = this.#tasks.get(key);
    if (task) task.changed = true;
    if (!task || task.outdated) this.hurry(key);
  }

  /** Adds a key, or ends its back-off. */
  hurry(key: Key): void {
    const task = this.#tasks.get(key);
    if ((task && !task.timer) || this.#stop.signal.aborted) return;
    clearTimeout(task?.timer);
    if (task) Object.assign(task, { timer: undefined, outdated: false });
    this.#tasks.set(key, task);
    this.#ready.add(key);
    this.wake();
  }

  /** Adds a key that is not here yet, for later. */
  postpone(key: Key): void {
    if (this.#tasks.has(key) || this.#stop.signal.aborted) return;
    const timer = setTimeout(() => this.hurry(key), POSTPONE_FOR);
    this.#tasks.set(key, { failures: 0, changed: false, outdated: false, timer });
  }

  forget(key: Key): void {
    clearTimeout(this.#tasks.get(key)?.timer);
    this.#tasks.delete(key);
    this.#ready.delete(key);
  }

  /** Something that `admit` depends on may have changed. */
  wake(): void {
    if (this.#draining || this.#ready.size === 0 || this.#stop.signal.aborted) return;
    clearTimeout(this.#askAgain);
    this.#draining = true;
    // Keys are added while the ledger is in mid-change, so work never starts in the same call.
    queueMicrotask(() => void this.#drain());
  }

  stop(): void {
    this.#stop.abort();
    clearTimeout(this.#askAgain);
    for (const key of this.#tasks.keys()) this.forget(key);
  }

  async #drain(): Promise<void> {
    // One iterator for the whole run: a fresh one would step over every key that has been taken.
    const keys = this.#ready.values();
    while (this.#ready.size > 0) {
      await this.#room();
      if (!(await this.worker.admit())) break;
      const next = keys.next();
      if (next.done) break;
      this.#ready.delete(next.value);
      void this.#attempt(next.value);
    }
    this.#draining = false;
    if (this.#ready.size > 0) this.#askAgain = setTimeout(() => this.wake(), ASK_AGAIN_AFTER);
  }

  async #room(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      const pause = this.#pausedUntil - performance.now();
      if (pause > 0) await sleep(Math.ceil(pause), this.#stop.signal);
      else if (this.#inFlight >= Math.floor(this.#window)) {
        await new Promise<void>((resolve) => (this.#onRoom = resolve));
      } else return;
    }
  }

  async #attempt(key: Key): Promise<void> {
    const task = this.#tasks.get(key) ?? { failures: 0, changed: false, outdated: false, timer: undefined };
    this.#tasks.set(key, task);
    task.changed = false;
    this.#inFlight++;
    try {
      const outcome = await this.worker.attempt(key, task.failures);
      if (outcome) this.#adjustWindow(outcome);
      if (this.#tasks.get(key) === task) this.#settle(key, task, outcome);
    } finally {
      this.#inFlight--;
      this.#onRoom?.();
    }
  }

  #settle(key: Key, task: Task, outcome: Outcome | undefined): void {
    const retryIn = (wait: number) => (task.timer = setTimeout(() => this.hurry(key), wait));
    switch (outcome?.is) {
      case 'withdrawn':
        retryIn(ASK_AGAIN_AFTER);
        break;
      case 'postponed':
        retryIn(POSTPONE_FOR);
        break;
      case 'outdated':
        task.failures = task.changed ? 0 : task.failures + 1;
        task.outdated = true;
        retryIn(task.changed ? 0 : WAIT_FOR_WATCH);
        break;
      case 'unanswered':
      case 'refused':
        retryIn(backoff(++task.failures, longestRetry(outcome.error), outcome.error.retryAfter));
        break;
      default:
        this.#tasks.delete(key);
    }
  }

  /** Halves on trouble and grows back by one for each window of answers, as TCP does, so recovery brings no storm. */
  #adjustWindow(outcome: Outcome): void {
    if (outcome.is === 'withdrawn') return;
    if (outcome.is !== 'unanswered') {
      this.#troubles = 0;
      this.#window = Math.min(this.#width, this.#window + 1 / this.#window);
      return;
    }
    const now = performance.now();
    // The requests that were in flight together fail together, and count as one trouble.
    const pause = now < this.#pausedUntil ? 0 : backoff(this.#troubles++ - 2, LONGEST_PAUSE);
    this.#pausedUntil = Math.max(this.#pausedUntil, now + pause + outcome.error.retryAfter);
    this.#window = Math.max(1, this.#window / 2);
  }
}

function longestRetry(error: ApiError): number {
  return error.status === 403 || error.status === 401 || error.status === 0 || error.status >= 429
    ? LONGEST_RETRY
    : LONGEST_RETRY_IF_DENIED;
}
