import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { ApiError } from '../../kube/errors.ts';
import { SECOND } from '../../runtime/duration.ts';
import { dependsOnUsage } from '../../graph/uses/finder.ts';
import type { Selection } from '../scheduler.ts';
import { LOOKS_AT_ONCE } from '../uses/usage-tracker.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about, type Worker } from '../worker.ts';
import type { Write } from './checks.ts';
import { describeDeletion } from './deletion.ts';
import type { Permit } from './preflight.ts';
import { steps, type Step, type StepInput } from './steps.ts';
import type { TeardownRunner } from './teardown-runner.ts';
import { DONE, failed, NOT_YET, type Result } from '../../queue/result.ts';
import { reportable } from '../failures.ts';

/** Each holds a whole object in memory, a few times over. */
const COPIES_AT_ONCE = 16;

/** Takes one view's due objects through the checks and the steps. */
export class Deleter implements Worker {
  readonly #queue: WorkQueue<Entry>;
  /** Teardowns that have begun. Neither the policy's rate nor its schedule holds those up again. */
  readonly #begun: WorkQueue<Entry>;
  readonly #attempting = new Set<Entry>();
  readonly #steps: readonly Step[];
  /** What a sweep had yet to take when its users ceased to be known, as at a new CRD. It is kept meanwhile. */
  readonly #interrupted = new Set<Entry>();
  readonly #input: StepInput;

  constructor(
    private readonly view: View,
    context: Omit<StepInput, 'teardown'>,
    teardownFor: (wake: (entry: Entry) => void) => TeardownRunner | undefined,
  ) {
    const { preflight } = context;
    const concurrency = dependsOnUsage(view.scope) || view.users ? LOOKS_AT_ONCE : context.archiver && COPIES_AT_ONCE;
    const isHeld = ({ summary }: Entry) => !preflight.allows({ kind: view.scope.kind, summary }, 'delete');
    this.#steps = preflight.dryRun ? [logOnce()] : steps;
    const stepHasEnded = (entry: Entry) => (this.#hasBegun(entry) ? this.#begun.add(entry) : this.sync(entry));
    this.#input = { ...context, teardown: teardownFor(stepHasEnded) };
    this.#queue = new WorkQueue({
      concurrency,
      isHeld,
      admit: () => preflight.admit([view], 'delete'),
      process: async (entry, failures) => this.#handOver(entry, await this.#attempt(entry, failures)),
    });
    this.#begun = new WorkQueue({
      concurrency,
      isHeld,
      admit: async () => preflight.holds(view, 'teardown') && preflight.takeOperatorSlot('teardown').then(() => true),
      process: (entry, failures) => this.#attempt(entry, failures),
    });
  }

  get isIdle(): boolean {
    return this.#queue.isIdle && this.#begun.isIdle;
  }

  /** How many objects a freeze holds. */
  get parked(): number {
    return this.#queue.parked().length;
  }

  /** The uids that it has yet to finish with. */
  queued(): string[] {
    return [...this.#queue.keys(), ...this.#begun.keys(), ...this.#interrupted].map(({ summary }) => summary.uid);
  }

  /** Under a schedule, only a sweep lets an object in. */
  sync(entry: Entry): void {
    const { view } = this;
    if (!view.isBoundForDeletion(entry)) {
      if (view.scope.policy.schedule && view.users?.isKnown === false && this.#queue.has(entry)) {
        this.#interrupted.add(entry);
      }
      for (const part of [this.#queue, this.#begun, this.#input.teardown]) part?.forget(entry);
    } else if (this.#hasBegun(entry)) {
      if (this.#attempting.has(entry) || this.#begun.has(entry)) return;
      this.#queue.forget(entry);
      this.#begun.add(entry);
    } else {
      this.#begun.forget(entry);
      if (!view.scope.policy.schedule || this.#queue.has(entry)) this.#queue.add(entry);
      else this.#callOffTeardown(entry);
    }
  }

  sweep({ since, only }: Selection): void {
    const { view } = this;
    // Such a policy has named the tick at which each object goes, so a sweep that starts late takes no more.
    const { window, notice } = view.scope.policy;
    const dueBy = window || notice ? since : Infinity;
    for (const entry of view.backlog()) {
      const isSelected = (only?.has(entry.summary.uid) ?? true) && view.dueAt(entry) <= dueBy;
      if (isSelected) (this.#hasBegun(entry) ? this.#begun : this.#queue).addNow(entry);
    }
  }

  /** What a freeze still holds waits for the next tick. With a window, so does all that is left. */
  endSweep(): void {
    const { schedule, window } = this.view.scope.policy;
    if (!schedule) return;
    this.#interrupted.clear();
    for (const entry of window ? this.#queue.keys() : this.#queue.parked()) {
      this.#queue.forget(entry);
      this.sync(entry);
    }
  }

  recheck(): void {
    this.#queue.recheck();
    this.#begun.recheck();
  }

  wake(): void {
    if (this.view.users?.isKnown) {
      for (const entry of this.#interrupted) if (this.view.isInBacklog(entry)) this.#queue.add(entry);
      this.#interrupted.clear();
    }
    if (this.#input.preflight.isInSync(this.view)) this.#input.teardown?.pruneBegun();
    this.#queue.wake();
    this.#begun.wake();
  }

  stop(): void {
    for (const part of [this.#queue, this.#begun, this.#input.teardown]) part?.stop();
  }

  #hasBegun(entry: Entry): boolean {
    return this.#input.teardown?.hasBegun(entry) ?? false;
  }

  /** Its sweep has ended before its first DELETE, so it is due again, and waits for the next. */
  #callOffTeardown(entry: Entry): void {
    const { store, clock, teardown } = this.#input;
    if (!this.view.teardownOf(entry)) return;
    teardown?.forget(entry);
    store.setObstacle(this.view, entry, undefined, clock.now());
  }

  #handOver(entry: Entry, result: Result): Result {
    if (result.is === 'done' || !this.#hasBegun(entry) || !this.view.isBoundForDeletion(entry)) return result;
    this.#queue.forget(entry);
    this.#begun.addAfter(entry, result.is === 'requeue' ? result.after : SECOND + result.error.retryAfter);
    return DONE;
  }

  async #attempt(entry: Entry, earlierFailures: number): Promise<Result> {
    this.#attempting.add(entry);
    try {
      return this.#record(entry, await this.#delete(entry), earlierFailures);
    } catch (error) {
      // A bug must not leave the object passing for due under a healthy policy.
      this.#record(entry, failed('refused', new ApiError(0, "internal error; see the operator's log")), 0);
      throw error;
    } finally {
      this.#attempting.delete(entry);
    }
  }

  async #delete(entry: Entry): Promise<Result> {
    const { view } = this;
    const { store, clock, preflight, teardown } = this.#input;
    // The clock may have been corrected since the object fell due.
    store.review(entry, clock.now());
    const { summary } = entry;
    const expiry = evaluationOf(entry, view)?.expiry;
    if (expiry?.is !== 'timed') return NOT_YET;

    const isStillWanted = () =>
      view.isBoundForDeletion(entry) &&
      entry.summary.resourceVersion === summary.resourceVersion &&
      clock.now() >= view.dueAt(entry);
    const endsTeardown = this.#begun.has(entry);
    const write: Write = { verb: 'delete', kind: view.scope.kind, view, entry, summary, isStillWanted, endsTeardown };
    teardown?.watch(entry);
    let permit: Permit | undefined;
    for (const step of this.#steps) {
      const checked = permit ?? (await preflight.check(write));
      if (checked.is !== 'permitted') return checked;
      const taking = step({ view, entry, summary, expiry, permit: checked }, this.#input);
      permit = taking ? undefined : checked;
      const result = taking ? await taking : DONE;
      if (result.is !== 'done') return result;
    }
    return DONE;
  }

  /** Shows a failure in status, until the object has gone or a dry run has got through. */
  #record(entry: Entry, result: Result, earlierFailures: number): Result {
    const { view } = this;
    const { store, clock, log } = this.#input;
    const failure = reportable(result, earlierFailures);
    const isNews =
      (failure !== undefined || result.is === 'done') && view.obstacles.get(entry)?.detail !== failure?.detail;
    if (isNews && view.isBoundForDeletion(entry)) {
      if (failure) log.warn('cannot delete', { ...about(view.scope.kind, entry.summary), reason: failure.detail });
      store.setObstacle(view, entry, failure, clock.now());
    }
    return result;
  }
}

/** All that a dry run does in place of the steps. */
function logOnce(): Step {
  const logged = new WeakSet<Entry>();
  return (deletion, { log }) => {
    if (!logged.has(deletion.entry)) log.info('dry run: would delete', describeDeletion(deletion));
    logged.add(deletion.entry);
    return Promise.resolve(DONE);
  };
}
