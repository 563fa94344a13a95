import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import type { Log } from '../runtime/log.ts';
import { about, type Worker } from './worker.ts';

/** Says once for each object why it cannot be read. Status has only their number. */
export class UnreadableLogger implements Worker {
  readonly #logged = new WeakMap<Entry, string>();

  constructor(
    private readonly view: View,
    private readonly log: Log,
  ) {}

  sync(entry: Entry): void {
    const { objectState, expiry } = evaluationOf(entry, this.view) ?? {};
    if (expiry?.is === 'deferred') return;
    if (!objectState || !expiry || !('detail' in expiry)) return void this.#logged.delete(entry);
    if (this.#logged.get(entry) === expiry.detail) return;
    this.#logged.set(entry, expiry.detail);
    this.log.warn('kept, because it cannot be read', {
      ...about(this.view.scope.kind, entry.summary),
      reason: expiry.detail,
    });
  }
}
