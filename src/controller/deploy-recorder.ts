import { LAST_DEPLOY } from '../api/deploy-ledger.ts';
import { namespaceOf } from '../api/kind.ts';
import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import type { Failed } from '../decide/state.ts';
import { deploysIn } from '../policy/evaluate/redeployed.ts';
import { isOutOfBounds } from '../policy/evaluate/scope.ts';
import { DONE, NOT_YET, type Result } from '../queue/result.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import { mayAct } from './delete/preflight.ts';
import { reportable } from './failures.ts';
import type { PolicyContext } from './policy-context.ts';
import type { Worker } from './worker.ts';

/** Writes each deploy on the object whose clock it moves, so that the clock never moves back. */
export class DeployRecorder implements Worker {
  readonly queue: WorkQueue<Entry>;
  readonly failures = new Map<Entry, Failed>();

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {
    this.queue = new WorkQueue({
      admit: () => Promise.resolve(mayAct(context, view, 'recordDeploy')),
      process: async (entry, earlier) => this.#report(entry, await this.#record(entry), earlier),
    });
  }

  /** It has a write to make that has not been refused. */
  get isBehind(): boolean {
    return (
      mayAct(this.context, this.view, 'recordDeploy') && this.queue.keys().some((entry) => !this.failures.has(entry))
    );
  }

  sync(entry: Entry): void {
    if (this.#owed(entry) !== undefined) return this.queue.add(entry);
    this.queue.forget(entry);
    this.failures.delete(entry);
  }

  /** Nothing for what is on its way out, or is never deleted. */
  #owed(entry: Entry): string | undefined {
    const { scope } = this.view;
    const { expiry, objectState } = evaluationOf(entry, this.view) ?? {};
    const isStaying = objectState?.state === 'waiting' || objectState?.state === 'kept';
    return isStaying && !isOutOfBounds(scope, namespaceOf(scope.kind, entry.summary) ?? '')
      ? deploysIn(expiry)?.owed
      : undefined;
  }

  async #record(entry: Entry): Promise<Result> {
    const { view, context } = this;
    await context.takeTurn('notice');
    const [{ summary }, ledger] = [entry, this.#owed(entry)];
    if (ledger === undefined) return DONE;
    const permitted = () => entry.summary === summary && mayAct(context, view, 'recordDeploy');
    if (!permitted()) return NOT_YET;
    return context.account.writer.annotate({ kind: view.scope.kind, summary }, LAST_DEPLOY, ledger, permitted);
  }

  #report(entry: Entry, result: Result, earlierFailures: number): Result {
    const failure = this.#owed(entry) === undefined ? undefined : reportable(result, earlierFailures);
    if (failure) this.failures.set(entry, failure);
    if (failure ?? (result.is === 'done' && this.failures.delete(entry))) this.context.enqueue();
    return result;
  }
}
