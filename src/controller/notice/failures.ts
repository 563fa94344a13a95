import type { Entry, View } from '../../cache/view.ts';
import type { Failed } from '../../decide/state.ts';
import type { Result } from '../../queue/result.ts';
import { reportable } from '../failures.ts';
import type { PolicyContext } from '../policy-context.ts';
import { about, type Worker } from '../worker.ts';
import { lapsedNotice, owedNotice } from './wanted.ts';

/** The notices of one view that cannot be written or removed, for status. */
export class NoticeFailures implements Worker {
  readonly all = new Map<Entry, Failed>();

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {}

  sync(entry: Entry): void {
    if (this.all.has(entry) && !this.#needsWrite(entry)) this.all.delete(entry);
  }

  record(entry: Entry, result: Result, earlierFailures: number): Result {
    const failure = this.#needsWrite(entry) ? reportable(result, earlierFailures) : undefined;
    if ((!failure && result.is !== 'done') || failure?.detail === this.all.get(entry)?.detail) return result;
    if (failure) {
      this.context.log.warn('cannot write a notice', {
        ...about(this.view.scope.kind, entry.summary),
        reason: failure.detail,
      });
      this.all.set(entry, failure);
    } else this.all.delete(entry);
    this.context.enqueue();
    return result;
  }

  #needsWrite(entry: Entry): boolean {
    return (owedNotice(this.view, entry) ?? lapsedNotice(this.view, entry)) !== undefined;
  }
}
