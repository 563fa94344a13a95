import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { dependsOnUsage } from '../../usage/finder.ts';
import { DONE, notYet, reportable, type Result } from '../result.ts';
import { LOOKS_AT_ONCE } from '../usage-tracker.ts';
import { WorkQueue } from '../work-queue.ts';
import { about, type Worker } from '../worker.ts';
import type { Write } from './checks.ts';
import type { Writing } from './preflight.ts';
import { describeDeletion, steps, type Step } from './steps.ts';

/** Takes one view's due objects through the checks and the steps. */
export class Deleter implements Worker {
  readonly #queue: WorkQueue<Entry>;
  readonly #steps: readonly Step[];

  constructor(
    private readonly view: View,
    private readonly writing: Writing,
  ) {
    this.#steps = writing.preflight.dryRun ? [logOnce()] : steps;
    this.#queue = new WorkQueue({
      concurrency: dependsOnUsage(view.scope) ? LOOKS_AT_ONCE : undefined,
      admit: () => writing.preflight.admit([view], 'delete'),
      process: async (entry, failures) => this.#record(entry, await this.#delete(entry), failures),
    });
  }

  get isIdle(): boolean {
    return this.#queue.isIdle;
  }

  /** The uids that it has yet to finish with. */
  queued(): string[] {
    return this.#queue.keys().map(({ summary }) => summary.uid);
  }

  /** Under a schedule, only a sweep lets an object in. */
  sync(entry: Entry): void {
    if (!this.view.isInBacklog(entry)) this.#queue.forget(entry);
    else if (!this.view.scope.policy.schedule || this.#queue.has(entry)) this.#queue.add(entry);
  }

  sweep(only: ReadonlySet<string> | undefined): void {
    for (const entry of this.view.backlog()) if (only?.has(entry.summary.uid) ?? true) this.#queue.addNow(entry);
  }

  wake(): void {
    this.#queue.wake();
  }

  stop(): void {
    this.#queue.stop();
  }

  async #delete(entry: Entry): Promise<Result> {
    const { view, writing } = this;
    // The clock may have been corrected since the object fell due.
    writing.store.review(entry, writing.clock.now());
    const { summary } = entry;
    const expiry = evaluationOf(entry, view)?.expiry;
    if (expiry?.is !== 'timed') return notYet();

    const isStillWanted = () => view.isInBacklog(entry) && entry.summary.resourceVersion === summary.resourceVersion;
    const write: Write = { verb: 'delete', kind: view.scope.kind, view, entry, summary, isStillWanted };
    for (const step of this.#steps) {
      const permit = await writing.preflight.check(write);
      const result = permit.is === 'permitted' ? await step({ view, entry, summary, expiry, permit }, writing) : permit;
      if (result.is !== 'done') return result;
    }
    return DONE;
  }

  /** Shows a failure in status, until the object has gone or a dry run has got through. */
  #record(entry: Entry, result: Result, earlierFailures: number): Result {
    const { view } = this;
    const { store, clock, log } = this.writing;
    const failure = reportable(result, earlierFailures);
    const isNews =
      (failure !== undefined || result.is === 'done') && view.obstacles.get(entry)?.detail !== failure?.detail;
    if (isNews && view.isInBacklog(entry)) {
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
