import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { ApiError } from '../../kube/errors.ts';
import { SECOND } from '../../runtime/duration.ts';
import type { Selection } from '../scheduler.ts';
import { LOOKS_AT_ONCE } from '../inspections.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about, type Worker } from '../worker.ts';
import { describeDeletion, type Deletion } from './deletion.ts';
import { FreedCounter } from './freed-counter.ts';
import { admit, mayAct, preflight, type Permit } from './preflight.ts';
import { preparations, steps, type Step } from './steps.ts';
import { TeardownRunner } from './teardown-runner.ts';
import { DONE, failed, NOT_YET, type Result } from '../../queue/result.ts';
import { NotArchived, reportable } from '../failures.ts';
import { is } from '../../api/kind.ts';
import { BOUND_FOR_DELETION, TO_DELETE } from '../../cache/phase.ts';
import type { Archiver } from '../archive/archiver.ts';
import { archiverFor } from '../archive/archivers.ts';
import type { PolicyContext } from '../policy-context.ts';
import { mayHaveImplicitOwner } from '../../graph/inspection/implicit-owners.ts';
import { VolumeHolder } from '../volumes/holder.ts';
import { isRelease } from '../../api/release.ts';
import { teardownOf } from '../../policy/teardown.ts';

/** Each holds a whole object in memory, a few times over. */
const COPIES_AT_ONCE = 16;
const BETWEEN_FAILED_COPIES = 10_000;
const MOST_TURNS = 30;
const WOKEN_BY_A_COPY = 2;

/** Takes one view's due objects through the checks and the steps. */
export class Deleter implements Worker {
  readonly queue: WorkQueue<Entry>;
  /** Teardowns that have begun. Neither the policy's rate nor its schedule holds those up again. */
  readonly #begun: WorkQueue<Entry>;
  readonly #steps: readonly Step[];
  /** What a sweep had yet to take when its users ceased to be known, as at a new CRD. It is kept meanwhile. */
  readonly #interrupted = new Set<Entry>();
  /** Those whose copy has failed. */
  readonly #unsaved = new Set<Entry>();
  readonly #archiver: Archiver | undefined;
  readonly #holder: VolumeHolder | undefined;
  readonly #teardown: TeardownRunner | undefined;
  readonly #freed: FreedCounter;

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {
    const { kind } = view.scope;
    const { policy, dryRun } = context;
    const archiver = archiverFor(context);
    const teardown = dryRun ? undefined : teardownOf(view.scope);
    const stepHasEnded = (entry: Entry) => (this.#hasBegun(entry) ? this.#begun.add(entry) : this.sync(entry));
    this.#archiver = archiver;
    this.#holder = archiver && policy.holdsVolumes ? new VolumeHolder(view, context) : undefined;
    this.#freed = new FreedCounter(view, context);
    this.#teardown = teardown && new TeardownRunner(view, teardown, context, archiver, this.#freed, stepHasEnded);
    this.#steps = dryRun ? [logOnce] : steps;

    const listsForEach = is(kind, 'Namespace') || isRelease(kind) || mayHaveImplicitOwner(view.scope) || view.users;
    const concurrency = listsForEach ? LOOKS_AT_ONCE : archiver && COPIES_AT_ONCE;
    const isHeld = ({ summary }: Entry) => context.isHeld('delete', { kind, summary });
    this.queue = new WorkQueue({
      concurrency,
      isHeld,
      admit: () => admit(context, [view], 'delete'),
      process: async (entry, failures) => this.#handOver(entry, await this.#attempt(entry, failures)),
    });
    this.#begun = new WorkQueue({
      concurrency,
      isHeld,
      admit: async () => mayAct(context, view, 'teardown') && context.takeTurn('teardown').then(() => true),
      process: (entry, failures) => this.#attempt(entry, failures),
    });
  }

  get isIdle(): boolean {
    return this.queue.isIdle && this.#begun.isIdle;
  }

  /** Some due object is neither held back by a guard nor parked. */
  get hasDeletesAhead(): boolean {
    const { view, context } = this;
    if (!mayAct(context, view, 'delete')) return false;
    return !this.isIdle || (!context.dryRun && view.counters.due > this.queue.parked.size);
  }

  get hasQueued(): boolean {
    return !this.queue.isEmpty || !this.#begun.isEmpty || this.#interrupted.size > 0;
  }

  /** The uids that it has yet to finish with. */
  queued(): string[] {
    return [...this.queue.keys(), ...this.#begun.keys(), ...this.#interrupted].map(({ summary }) => summary.uid);
  }

  /** Under a schedule, only a sweep lets an object in. */
  sync(entry: Entry): void {
    const { view } = this;
    if (!view.has(entry, BOUND_FOR_DELETION)) {
      if (view.scope.policy.schedule && view.users?.isKnown === false && this.queue.has(entry)) {
        this.#interrupted.add(entry);
      }
      for (const part of [this.queue, this.#begun, this.#teardown]) part?.forget(entry);
      this.#unsaved.delete(entry);
    } else if (this.#hasBegun(entry)) {
      this.#teardown?.showProgress(entry);
      if (this.queue.isProcessing(entry) || this.#begun.has(entry)) return;
      this.queue.forget(entry);
      this.#begun.add(entry);
    } else {
      this.#begun.forget(entry);
      if (!view.scope.policy.schedule || this.queue.has(entry)) this.queue.add(entry);
      else this.#callOffTeardown(entry);
    }
  }

  sweep({ since, only }: Selection): void {
    const { view } = this;
    // Such a policy has named the tick at which each object goes, so a sweep that starts late takes no more.
    const { window, notice } = view.scope.policy;
    const dueBy = window || notice ? since : Infinity;
    for (const entry of view.entries(TO_DELETE)) {
      const isSelected = (only?.has(entry.summary.uid) ?? true) && view.dueAt(entry) <= dueBy;
      // The attempt that began a teardown hands it over when it ends. Two at once would each miss what the other deletes.
      const isHandedOver = this.#hasBegun(entry) && !this.queue.isProcessing(entry);
      if (isSelected) (isHandedOver ? this.#begun : this.queue).addNow(entry);
    }
  }

  /** What a freeze still holds waits for the next tick. With a window, so does all that is left. */
  endSweep(): void {
    const { schedule, window } = this.view.scope.policy;
    if (!schedule) return;
    this.#interrupted.clear();
    for (const entry of window ? this.queue.keys() : [...this.queue.parked]) {
      this.queue.forget(entry);
      this.sync(entry);
    }
  }

  recheck(): void {
    this.#begun.recheck();
  }

  wake(): void {
    if (this.view.users?.isKnown) {
      for (const entry of this.#interrupted) if (this.view.has(entry, TO_DELETE)) this.queue.add(entry);
      this.#interrupted.clear();
    }
    if (this.context.policyViews.isCurrent(this.view)) this.#teardown?.pruneBegun();
    this.#begun.wake();
  }

  stop(): void {
    this.#begun.stop();
    this.#teardown?.stop();
  }

  #hasBegun(entry: Entry): boolean {
    return this.#teardown?.hasBegun(entry) ?? false;
  }

  /** Its sweep has ended before its first DELETE, so it is due again, and waits for the next. */
  #callOffTeardown(entry: Entry): void {
    const { store, clock } = this.context;
    if (!this.view.teardownOf(entry)) return;
    this.#teardown?.forget(entry);
    store.setObstacle(this.view, entry, undefined, clock.now());
  }

  #handOver(entry: Entry, result: Result): Result {
    if (result.is === 'done' || !this.#hasBegun(entry) || !this.view.has(entry, BOUND_FOR_DELETION)) return result;
    this.queue.forget(entry);
    this.#begun.addAfter(entry, result.is === 'requeue' ? result.after : SECOND + result.error.retryAfter);
    return DONE;
  }

  async #attempt(entry: Entry, earlierFailures: number): Promise<Result> {
    try {
      return this.#paced(entry, this.#record(entry, await this.#delete(entry), earlierFailures));
    } catch (error) {
      // A bug must not leave the object passing for due under a healthy policy.
      this.#record(entry, failed('refused', new ApiError(0, "internal error; see the operator's log")), 0);
      throw error;
    }
  }

  /** Each attempt at a copy reads all that it would hold. So those that failed take turns, until one gets through. */
  #paced(entry: Entry, result: Result): Result {
    const unsaved = this.#unsaved;
    if (result.is === 'failed' && result.error instanceof NotArchived) {
      const turn = Math.min(unsaved.add(entry).size - 1, MOST_TURNS) * BETWEEN_FAILED_COPIES;
      return failed(result.cause, new NotArchived(result.error.message, result.error.retryAfter + turn));
    }
    if (result.is !== 'done' || !this.#archiver) return result;
    unsaved.delete(entry);
    let woken = 0;
    for (const next of unsaved) {
      if (woken++ >= WOKEN_BY_A_COPY) break;
      unsaved.delete(next);
      for (const queue of [this.queue, this.#begun]) if (queue.has(next)) queue.addNow(next);
    }
    return result;
  }

  async #delete(entry: Entry): Promise<Result> {
    const { view, context } = this;
    const extras = { archiver: this.#archiver, holder: this.#holder, teardown: this.#teardown, freed: this.#freed };
    const weighing = context.dryRun ? undefined : this.#freed.weigh(entry);
    if (weighing) await weighing;
    // The clock may have been corrected since the object fell due.
    context.store.review(entry, context.clock.now());
    const { summary } = entry;
    const expiry = evaluationOf(entry, view)?.expiry;
    if (expiry?.is !== 'timed') return NOT_YET;

    const isStillWanted = () => entry.summary.resourceVersion === summary.resourceVersion;
    const endsTeardown = this.#begun.has(entry);
    const write = { verb: 'delete', kind: view.scope.kind, view, entry, summary, isStillWanted, endsTeardown } as const;
    this.#teardown?.watch(entry);
    const take = (step: Step, permit: Permit) => step({ view, entry, summary, expiry, permit }, context, extras);

    const isForCopy = this.#isUnprepared(entry);
    let permit = await preflight(context, { ...write, isForCopy });
    if (permit.is !== 'permitted') return permit;
    let isFresh = !isForCopy;
    for (const step of preparations) {
      const result = await take(step, permit);
      if (result && result.is !== 'done') return result;
      isFresh &&= !result;
    }
    for (const step of this.#steps) {
      if (!isFresh) permit = await preflight(context, { ...write, isForCopy: false });
      if (permit.is !== 'permitted') return permit;
      const taking = take(step, permit);
      isFresh = !taking;
      const result = taking ? await taking : DONE;
      if (result.is !== 'done') return result;
    }
    return DONE;
  }

  #isUnprepared(entry: Entry): boolean {
    return this.#archiver !== undefined && (!this.#archiver.savedAs(entry) || this.#holder?.isOwed(entry) === true);
  }

  /** Shows a failure in status, until the object has gone or a dry run has got through. */
  #record(entry: Entry, result: Result, earlierFailures: number): Result {
    const { view } = this;
    const { store, clock, log } = this.context;
    const failure = reportable(result, earlierFailures);
    const isNews =
      (failure !== undefined || result.is === 'done') && view.obstacleOf(entry)?.detail !== failure?.detail;
    if (isNews && view.has(entry, BOUND_FOR_DELETION)) {
      if (failure) log.warn('cannot delete', { ...about(view.scope.kind, entry.summary), reason: failure.detail });
      store.setObstacle(view, entry, failure, clock.now());
    }
    return result;
  }
}

/** All that a dry run does in place of the steps. */
function logOnce(deletion: Deletion, { log }: PolicyContext): Promise<Result> {
  const { view, entry } = deletion;
  if (!view.memo(entry).isDryRunLogged) log.info('dry run: would delete', describeDeletion(deletion));
  view.remember(entry, { isDryRunLogged: true });
  return Promise.resolve(DONE);
}
