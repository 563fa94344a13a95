import type { Kind } from '../api/kind.ts';
import type { Identity } from '../cache/collection.ts';
import type { Entry } from '../cache/view.ts';
import type { WorkQueue } from '../queue/work-queue.ts';
import type { Fields } from '../runtime/log.ts';

/** Does one job for one view, from a queue of its own, so that a slow kind or job holds up no other. */
export interface Worker {
  /** Its generation wakes it after each reconcile, has it recheck when a guard may have changed its answer, and stops it. */
  readonly queue?: WorkQueue<Entry>;
  /** This object has changed. Puts it on the queue or takes it off, going by its present state alone. */
  sync(entry: Entry): void;
  /* The same three, for what it has beside that queue. */
  wake?(): void;
  recheck?(): void;
  stop?(): void;
}

/** How a log line names an object. */
export function about({ apiVersion, kind }: Kind, { namespace, name, uid }: Identity): Fields {
  return { apiVersion, kind, namespace, name, uid };
}
