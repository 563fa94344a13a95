import type { Notice } from '../../api/notice.ts';
import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { describeDamage } from '../../graph/teardown/begun.ts';
import { noticeUnder } from '../../policy/evaluate/notice.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about, type Worker } from '../worker.ts';
import type { NoticeFailures } from './failures.ts';
import { sparedObject } from './message-object.ts';
import { lapsedNotice } from './wanted.ts';
import { DONE, NOT_YET, type Result } from '../../queue/result.ts';
import { mayAct, preflight } from '../delete/preflight.ts';
import type { PolicyContext } from '../policy-context.ts';

/** Removes a notice that no longer holds. It is withdrawn first, so that it never counts again if the removal fails. */
export class NoticeRemover implements Worker {
  readonly queue: WorkQueue<Entry>;
  /** Lapses that were seen while the view could not be trusted, as during its first list. */
  readonly #unconfirmed = new Set<Entry>();

  constructor(
    private readonly view: View,
    private readonly key: string,
    private readonly context: PolicyContext,
    failures: NoticeFailures,
  ) {
    this.queue = new WorkQueue({
      admit: () => Promise.resolve(mayAct(context, view, 'removeNotice')),
      process: async (entry, earlier) => failures.record(entry, await this.#remove(entry), earlier),
    });
  }

  sync(entry: Entry): void {
    const { view } = this;
    this.#followRemoval(entry);
    const isLapsed = lapsedNotice(view, entry) !== undefined;
    if (isLapsed) this.queue.add(entry);
    else this.queue.forget(entry);
    // A use that has been seen is a fact, even while another kind is out of sync.
    if (isLapsed && (mayAct(this.context, view, 'removeNotice') || view.users?.useOf(entry))) {
      this.#withdraw(entry);
    } else if (isLapsed) this.#unconfirmed.add(entry);
    if (!isLapsed) this.#unconfirmed.delete(entry);
  }

  wake(): void {
    if (this.#unconfirmed.size === 0 || !mayAct(this.context, this.view, 'removeNotice')) return;
    for (const entry of this.#unconfirmed) this.#withdraw(entry);
    this.#unconfirmed.clear();
  }

  /** Anybody may take a notice off, or overwrite it. */
  #followRemoval(entry: Entry): void {
    const { policy, issuer } = this.view.scope;
    const [before, notice] = [this.view.memo(entry).notice, noticeUnder(policy, entry.summary)];
    if (before && before.placedAt !== notice?.placedAt) issuer?.removed(before, this.context.clock.now());
    if (before && !notice) this.#sparing(entry, before)?.();
    this.view.remember(entry, { notice });
    const hasGone = notice && !evaluationOf(entry, this.view);
    if (hasGone) issuer?.forget(notice);
  }

  /** Gives the way to tell the owner that it stays, unless they were not told of this notice, or will get another. */
  #sparing(entry: Entry, notice: Notice): (() => void) | undefined {
    const { view } = this;
    const { store, notifier, clock, teardowns } = this.context;
    const wasGiven = view.scope.issuer?.hasIssued(notice) && notice.writer !== 'other';
    if (!wasGiven || !evaluationOf(entry, view) || view.noticeOf(entry) === 'owed') return undefined;
    const begun = teardowns.of(entry.summary);
    const object = sparedObject(store, view, entry, notice, clock.now(), begun && describeDamage(begun));
    const owner = store.ownerOf(view, entry);
    return object && (() => notifier.tell('Spared', owner, object, () => !view.noticeOf(entry)));
  }

  /** False while the state may only be for want of its namespace, which the watch has yet to show. */
  #withdraw(entry: Entry): boolean {
    const { namespace } = entry.summary;
    const notice = lapsedNotice(this.view, entry);
    if (!notice || (namespace !== undefined && !this.context.store.namespace(namespace))) return false;
    this.view.scope.issuer?.withdraw(notice, this.context.clock.now());
    return true;
  }

  async #remove(entry: Entry): Promise<Result> {
    const { view, context } = this;
    const { account, log } = context;
    const { kind } = view.scope;
    if (!this.#withdraw(entry)) return lapsedNotice(view, entry) ? NOT_YET : DONE;
    await context.takeTurn('notice');
    const { summary } = entry;
    const isStillWanted = () => entry.summary === summary && lapsedNotice(view, entry) !== undefined;
    const permit = await preflight(context, { verb: 'removeNotice', kind, summary, view, entry, isStillWanted });
    if (permit.is !== 'permitted') return permit;
    // The store forgets an object that no longer matches as soon as its notice has gone.
    const notice = evaluationOf(entry, view)?.objectState ? undefined : lapsedNotice(view, entry);
    const tell = notice && this.#sparing(entry, notice);
    const result = await account.writer.annotate({ kind, summary }, this.key, null, permit.stillHolds);
    if (result.is !== 'done') return result;
    log.info('notice removed', about(kind, summary));
    tell?.();
    return result;
  }
}
