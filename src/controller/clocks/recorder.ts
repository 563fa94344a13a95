import { type Entry, View } from '../../cache/view.ts';
import type { Failed } from '../../decide/state.ts';
import { DONE, NOT_YET, type Result } from '../../queue/result.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { mayAct } from '../delete/preflight.ts';
import { reportable } from '../failures.ts';
import type { PolicyContext } from '../policy-context.ts';
import type { Worker } from '../worker.ts';

/** Keeps one annotation on the objects of a view, in which their clock outlasts this process. */
export abstract class ClockRecorder implements Worker {
  readonly queue: WorkQueue<Entry>;
  readonly failures = new Map<Entry, Failed>();
  abstract readonly write: 'deploy' | 'unused';

  constructor(
    protected readonly view: View,
    protected readonly context: PolicyContext,
    private readonly key: string,
  ) {
    this.queue = new WorkQueue({
      admit: () => Promise.resolve(this.mayRecord()),
      process: async (entry, earlier) => this.#report(entry, await this.record(entry), earlier),
    });
  }

  /** It has a write to make that has not been refused. */
  get isBehind(): boolean {
    return this.mayRecord() && this.queue.keys().some((entry) => !this.failures.has(entry));
  }

  sync(entry: Entry): void {
    if (this.owed(entry) !== undefined) return this.queue.add(entry);
    this.queue.forget(entry);
    this.failures.delete(entry);
  }

  /** What the annotation should be, and is not. `null` stands for none. */
  protected abstract owed(entry: Entry): string | null | undefined;

  protected mayRecord(): boolean {
    return mayAct(this.context, this.view, 'recordTime');
  }

  protected async record(entry: Entry): Promise<Result> {
    const { view, context } = this;
    await context.takeTurn('notice');
    const [{ summary }, text] = [entry, this.owed(entry)];
    if (text === undefined) return DONE;
    const permitted = () => entry.summary === summary && typeof this.owed(entry) === typeof text && this.mayRecord();
    if (!permitted()) return NOT_YET;
    return context.account.writer.annotate({ kind: view.scope.kind, summary }, this.key, text, permitted);
  }

  #report(entry: Entry, result: Result, earlierFailures: number): Result {
    const failure = this.owed(entry) === undefined ? undefined : reportable(result, earlierFailures);
    if (failure) this.failures.set(entry, failure);
    if (failure ?? (result.is === 'done' && this.failures.delete(entry))) this.context.enqueue();
    return result;
  }
}
