import { Fates } from '../../cache/fates.ts';
import type { Entry, View } from '../../cache/view.ts';
import { heldAlone } from '../../decide/guards.ts';
import { dueAt } from '../../policy/evaluate/expiry.ts';
import type { Issuer } from '../../policy/evaluate/issuer.ts';
import { noticeFor } from '../../policy/evaluate/notice.ts';
import { DAY, type Duration, type Instant } from '../../runtime/duration.ts';
import { mayAct } from '../delete/preflight.ts';
import type { PolicyContext } from '../policy-context.ts';
import { noticeObject } from './message-object.ts';
import { owedNotice } from './wanted.ts';

/** Waiting for a fuller digest may put a deletion off by this share of the notice. */
const DIGEST_SHARE = 1 / 20;

/** Sends the `Notice` message about an object to each channel that wants it, once. */
export class OwnerTeller {
  /** The time that the last message gave, if that was another policy's. */
  readonly #toldAt = new WeakMap<Entry, Instant | undefined>();

  constructor(
    private readonly view: View,
    private readonly noticeLength: Duration,
    private readonly context: PolicyContext,
    /** Every channel has taken its message, or one must be asked again. */
    private readonly answered: (entry: Entry) => void,
  ) {}

  /** The channels that must still take a message before the notice is placed. */
  untold(entry: Entry): string[] {
    const { notifier, clock, takenMessages } = this.context;
    const subject = this.#subjectOf(entry);
    return notifier
      .channelsFor('Notice')
      .filter((channel) => !takenMessages.has(entry.summary.uid, subject, channel, clock.now()));
  }

  /** The sooner time that its notice may give. That is none which its owner has not heard. */
  soonerAt(entry: Entry, deleteAt: Instant): Instant | undefined {
    const { notifier, store, clock } = this.context;
    if (notifier.wants('Notice')) return this.#toldAt.get(entry);
    return new Fates(store, clock.now()).sooner(this.view, entry, deleteAt)?.deleteAt;
  }

  forget(entry: Entry): void {
    this.context.takenMessages.forget(entry.summary.uid);
  }

  tell(entry: Entry, issuer: Issuer): void {
    const { view, noticeLength, context } = this;
    const { notifier, store, clock, takenMessages } = context;
    const { kind } = view.scope;
    const subject = this.#subjectOf(entry);
    const content = () => {
      const [{ summary }, expiry] = [entry, owedNotice(view, entry)];
      const mayGive = mayAct(context, view, 'giveNotice') && !heldAlone('giveNotice', { kind, summary }, context);
      if (!expiry || !mayGive || this.#subjectOf(entry) !== subject) return undefined;
      const notice = noticeFor(view.scope, issuer, summary, expiry, clock.now());
      const sooner = new Fates(store, clock.now()).sooner(view, entry, notice.deleteAt);
      this.#toldAt.set(entry, sooner?.deleteAt);
      return noticeObject(store, view, entry, notice, sooner);
    };
    const { uid } = entry.summary;
    const owner = store.ownerOf(view, entry);
    const longestWait = noticeLength * DIGEST_SHARE;
    for (const channel of this.untold(entry)) {
      const settled = (isTaken: boolean) => {
        if (!owedNotice(view, entry)) return;
        if (isTaken) takenMessages.add(uid, subject, channel, clock.now(), Math.max(DAY, noticeLength));
        if (!isTaken || this.#subjectOf(entry) !== subject || this.untold(entry).length === 0) this.answered(entry);
      };
      notifier.announce(channel, { event: 'Notice', owner, key: uid, content, settled, longestWait });
    }
  }

  /** If any of this changes, what was said no longer holds. */
  #subjectOf(entry: Entry): string {
    const { view } = this;
    const expiry = owedNotice(view, entry);
    const deadline = expiry && dueAt(entry.summary, expiry);
    const owner = this.context.store.ownerOf(view, entry);
    const { schedule, timeZone } = view.scope.policy.spec;
    return [view.scope.issuer?.noticesSince, this.noticeLength, schedule, timeZone, deadline, owner].join();
  }
}
