import type { Store } from '../cache/store.ts';
import type { Entry, View } from '../cache/view.ts';
import type { Client } from '../kube/client.ts';
import { lookUp } from '../kube/list.ts';
import type { TimeShare } from '../runtime/time-share.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import type { Worker } from './worker.ts';
import { DONE, failed, requeueAfter, type Result } from '../queue/result.ts';

const WAIT_FOR_WATCH = 15_000;

/**
 * Runs to their end the expressions that were too costly to run as their objects arrived. The answer is the same,
 * and only this policy waits for it. Objects are not kept, so each is fetched again.
 */
export class DeferredEvaluator implements Worker {
  readonly #queue = new WorkQueue<Entry>({ concurrency: 1, process: (entry) => this.#evaluate(entry) });

  constructor(
    private readonly view: View,
    private readonly client: Client,
    private readonly store: Store,
    private readonly share: TimeShare,
  ) {}

  sync(entry: Entry): void {
    if (this.view.deferred.has(entry)) this.#queue.add(entry);
    else this.#queue.forget(entry);
  }

  stop(): void {
    this.#queue.stop();
  }

  async #evaluate(entry: Entry): Promise<Result> {
    const { view, client, store, share } = this;
    try {
      const object = await lookUp(client, view.scope.kind, entry.summary);
      await share.run(() => {
        const isCurrent =
          view.deferred.has(entry) && object?.metadata.resourceVersion === entry.summary.resourceVersion;
        if (isCurrent) store.evaluateDeferred(view, entry, object, client.clock.now());
      });
      return view.deferred.has(entry) ? requeueAfter(WAIT_FOR_WATCH) : DONE;
    } catch (error) {
      return failed('unavailable', error);
    }
  }
}
