import { formatNotice, type Notice } from '../../api/notice.ts';
import { Fates, SAME_TIME } from '../../cache/fates.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Taking } from '../../graph/cascade/lineage.ts';
import { takenBy } from '../../graph/cascade/taken.ts';
import { noticeUnder } from '../../policy/evaluate/notice.ts';
import { Loop, type LoopResult } from '../../queue/loop.ts';
import { DONE, requeueAfter, type Result } from '../../queue/result.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { monotonic } from '../../runtime/clock.ts';
import { HOUR, type Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { mayAct, preflight } from '../delete/preflight.ts';
import type { PolicyContext } from '../policy-context.ts';
import { about, type Worker } from '../worker.ts';
import { noticeObject } from './message-object.ts';

const COMPARE_EVERY = 10_000;
/** Of the thread, at most. */
const REST_PER_COMPARISON = 50;

interface Correction {
  readonly notice: Notice;
  readonly sooner: Taking | undefined;
}

/**
 * Keeps the time on a notice true while other policies change. If the object will go sooner than its owner was told, they
 * are told again. The notice keeps running, so this never moves the policy's own DELETE.
 */
export class NoticeCorrector implements Worker {
  readonly queue: WorkQueue<Entry>;
  readonly #noticed = new Set<Entry>();
  /** The time that its owner is being told, and the channels that have yet to take it. */
  readonly #told = new WeakMap<Entry, { readonly time: Instant; readonly untold: Set<string> }>();
  readonly #comparisons = new Loop(() => this.#compare());

  constructor(
    private readonly view: View,
    private readonly key: string,
    private readonly context: PolicyContext,
  ) {
    this.queue = new WorkQueue({
      admit: () => Promise.resolve(mayAct(context, view, 'giveNotice')),
      process: (entry) => this.#correct(entry),
    });
  }

  sync(entry: Entry): void {
    if (this.view.noticeOf(entry) === 'given') {
      this.#noticed.add(entry);
      this.#comparisons.runSoon(COMPARE_EVERY);
    } else if (this.#noticed.delete(entry)) this.queue.forget(entry);
  }

  stop(): void {
    this.#comparisons.stop();
  }

  #compare(): LoopResult {
    const [fates, startedAt] = [this.#fates(), monotonic.now()];
    for (const entry of this.#noticed) if (this.#correctionOf(entry, fates)) this.queue.add(entry);
    const rest = (monotonic.now() - startedAt) * REST_PER_COMPARISON;
    return this.#noticed.size > 0 ? { ...requeueAfter(COMPARE_EVERY), rest } : DONE;
  }

  #fates(): Fates {
    return new Fates(this.context.store, this.context.clock.now());
  }

  #correctionOf(entry: Entry, fates = this.#fates()): Correction | undefined {
    const notice = this.view.noticeOf(entry) === 'given' && noticeUnder(this.view.scope.policy, entry.summary);
    if (!notice) return undefined;
    const sooner = fates.sooner(this.view, entry, notice.deleteAt);
    const [shown, time] = [notice.soonerAt ?? notice.deleteAt, sooner?.deleteAt ?? notice.deleteAt];
    // A deletion that waits for a notice of its own moves along with the clock.
    const isWrong = time < shown - SAME_TIME || (time > shown && (!sooner || time > shown + HOUR));
    return isWrong ? { notice, sooner } : undefined;
  }

  async #correct(entry: Entry): Promise<Result> {
    const { view, context } = this;
    const { kind } = view.scope;
    const correction = this.#correctionOf(entry);
    if (!correction || context.isHeld('giveNotice', { kind, summary: entry.summary })) return DONE;
    if (!this.#hasTold(entry, correction)) return DONE;

    await context.takeTurn('notice');
    const { summary } = entry;
    const { notice, sooner } = correction;
    const isStillWanted = () => entry.summary === summary && this.#correctionOf(entry)?.notice === notice;
    const permit = await preflight(context, { verb: 'giveNotice', kind, summary, view, entry, isStillWanted });
    if (permit.is !== 'permitted') return permit;
    const time = sooner?.deleteAt ?? notice.deleteAt;
    const taken = takenBy(context.store.cascades.cascadeOf(view, entry), context.policy, time);
    const text = formatNotice({ ...notice, soonerAt: sooner?.deleteAt }, taken);
    const result = await context.account.writer.annotate({ kind, summary }, this.key, text, permit.stillHolds);
    const deleteAt = formatTime(time);
    if (result.is === 'done') context.log.info('notice corrected', { ...about(kind, summary), deleteAt });
    return result;
  }

  /** If not, the messages are on their way, and the last to be taken puts the object back on the queue. */
  #hasTold(entry: Entry, { notice, sooner }: Correction): boolean {
    const { notifier, store } = this.context;
    if (!sooner || sooner.deleteAt >= (notice.soonerAt ?? notice.deleteAt)) return true;
    const earlier = this.#told.get(entry);
    const isKnown = earlier && earlier.time <= sooner.deleteAt + SAME_TIME;
    const told = isKnown ? earlier : { time: sooner.deleteAt, untold: new Set(notifier.channelsFor('Notice')) };
    this.#told.set(entry, told);
    const content = () => {
      const current = this.#correctionOf(entry);
      return current?.sooner && noticeObject(store, this.view, entry, current.notice, current.sooner);
    };
    for (const channel of told.untold) {
      const settled = (isTaken: boolean) => {
        if (isTaken && told.untold.delete(channel) && told.untold.size === 0) this.queue.add(entry);
      };
      const owner = store.ownerOf(this.view, entry);
      notifier.announce(channel, { event: 'Notice', owner, key: entry.summary.uid, content, settled, longestWait: 0 });
    }
    if (told.untold.size === 0) this.#told.delete(entry);
    return told.untold.size === 0;
  }
}
