import type { Entry, View } from '../cache/view.ts';
import { lookUp } from '../kube/list.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import type { Worker } from './worker.ts';
import { DONE, failed, requeueAfter, type Result } from '../queue/result.ts';
import { DEFERRED } from '../cache/phase.ts';
import type { PolicyContext } from './policy-context.ts';

const WAIT_FOR_WATCH = 15_000;

/**
 * Runs to their end the expressions that were too costly to run as their objects arrived. The answer is the same,
 * and only this policy waits for it. Objects are not kept, so each is fetched again.
 */
export class DeferredEvaluator implements Worker {
  readonly queue = new WorkQueue<Entry>({ concurrency: 1, process: (entry) => this.#evaluate(entry) });

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {}

  sync(entry: Entry): void {
    if (this.view.has(entry, DEFERRED)) this.queue.add(entry);
    else this.queue.forget(entry);
  }

  async #evaluate(entry: Entry): Promise<Result> {
    const { view } = this;
    const { account, store, clock } = this.context;
    try {
      const object = await lookUp(account.client, view.scope.kind, entry.summary);
      await account.expressionShare.run(() => {
        const isCurrent =
          view.has(entry, DEFERRED) && object?.metadata.resourceVersion === entry.summary.resourceVersion;
        if (isCurrent) store.evaluateDeferred(view, entry, object, clock.now());
      });
      return view.has(entry, DEFERRED) ? requeueAfter(WAIT_FOR_WATCH) : DONE;
    } catch (error) {
      return failed('unavailable', error);
    }
  }
}
