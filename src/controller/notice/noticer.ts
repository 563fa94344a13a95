import { formatNotice, type Notice } from '../../api/notice.ts';
import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { dueAt, type Timed } from '../../evaluate/expiry.ts';
import type { Issuer } from '../../evaluate/issuer.ts';
import { noticeFor, noticeUnder, placedAtFor } from '../../evaluate/notice.ts';
import type { Failed } from '../../evaluate/state.ts';
import { ApiError } from '../../kube/errors.ts';
import type { Policy } from '../../policy/policy.ts';
import { DAY, HOUR, type Instant } from '../../time/duration.ts';
import { formatTime } from '../../time/timestamp.ts';
import { dependsOnUsage } from '../../usage/finder.ts';
import type { Writing } from '../delete/preflight.ts';
import { DONE, failed, notYet, reportable, type Result } from '../result.ts';
import { LOOKS_AT_ONCE } from '../usage-tracker.ts';
import { WorkQueue } from '../work-queue.ts';
import { about, type Worker } from '../worker.ts';
import { messageObject, whyItGoes } from './message-object.ts';
import type { TakenMessages } from './taken-messages.ts';

/** A notice that vanishes this often in an hour is being overwritten, and the owner has heard enough. */
const MAX_PLACEMENTS = 3;
/** Waiting for a fuller digest may put a deletion off by this share of the notice. */
const DIGEST_SHARE = 1 / 20;

/** Tells the owner and then places the notice, and removes one that no longer holds. Each write passes the checks. */
export class Noticer implements Worker {
  readonly failures = new Map<Entry, Failed>();
  readonly #giving: WorkQueue<Entry>;
  readonly #removing: WorkQueue<Entry>;
  /** When each was lately given a notice that something else has taken off since. */
  readonly #placements = new WeakMap<Entry, Instant[]>();
  readonly #logged = new WeakSet<Entry>();

  constructor(
    private readonly view: View,
    private readonly terms: NonNullable<Policy['notice']>,
    private readonly taken: TakenMessages,
    private readonly writing: Writing,
    private readonly enqueue: () => void,
  ) {
    const { preflight } = writing;
    this.#giving = new WorkQueue({
      concurrency: dependsOnUsage(view.scope) ? LOOKS_AT_ONCE : undefined,
      isHeld: ({ summary }) => !preflight.allows({ kind: view.scope.kind, summary }, 'giveNotice'),
      admit: () => Promise.resolve(preflight.holds(view, 'giveNotice')),
      process: async (entry, failures) => this.#record(entry, await this.#give(entry), failures),
    });
    this.#removing = new WorkQueue({
      admit: () => Promise.resolve(preflight.holds(view, 'removeNotice')),
      process: async (entry, failures) => this.#record(entry, await this.#remove(entry), failures),
    });
  }

  sync(entry: Entry): void {
    const { view } = this;
    const { uid } = entry.summary;
    const isOwed = this.#owed(entry) !== undefined;
    if (!isOwed) this.taken.forget(uid);
    if (isOwed) this.#giving.add(entry);
    else this.#giving.forget(entry);

    const isLapsed = this.#lapsed(entry) !== undefined;
    if (isLapsed) this.#removing.add(entry);
    else this.#removing.forget(entry);
    if (isLapsed && this.writing.preflight.holds(view, 'removeNotice')) this.#revoke(entry);
    if (!evaluationOf(entry, view) || !noticeUnder(view.scope.policy, entry.summary)) {
      view.scope.issuer?.revoked.delete(uid);
    }
    if (!isOwed && !isLapsed) this.failures.delete(entry);
  }

  recheck(): void {
    this.#giving.recheck();
  }

  stop(): void {
    this.#giving.stop();
    this.#removing.stop();
  }

  /** Its expiry, if it is to get a notice now. One that has lapsed is removed first. */
  #owed(entry: Entry): Timed | undefined {
    const expiry = evaluationOf(entry, this.view)?.expiry;
    return this.view.noticeOf(entry) === 'owed' && expiry?.is === 'timed' && !this.#lapsed(entry) ? expiry : undefined;
  }

  /** The notice on an object that it no longer binds for deletion. */
  #lapsed(entry: Entry): Notice | undefined {
    const { view } = this;
    const evaluation = evaluationOf(entry, view);
    if (!view.scope.issuer || !evaluation || evaluation.expiry.is === 'deferred' || entry.summary.termination) {
      return undefined;
    }
    const stands = view.noticeOf(entry) === 'given' || view.isBoundForDeletion(entry) || view.terminating.has(entry);
    return stands ? undefined : noticeUnder(view.scope.policy, entry.summary);
  }

  async #give(entry: Entry): Promise<Result> {
    const { view, terms } = this;
    const { preflight, writer, clock, log } = this.writing;
    const { kind, policy, issuer } = view.scope;
    const placements = (this.#placements.get(entry) ?? []).filter((time) => clock.now() - time < HOUR);
    if (placements.length >= MAX_PLACEMENTS) {
      return failed(
        'refused',
        new ApiError(422, `something keeps removing or overwriting its annotation ${terms.key}`),
      );
    }
    const untold = this.#untold(entry);
    if (issuer && untold.length === 0) await preflight.takeOperatorSlot('notice');

    const { summary } = entry;
    const expiry = this.#owed(entry);
    if (!expiry) return DONE;
    const isStillWanted = () => entry.summary === summary && this.#owed(entry) !== undefined;
    const permit = await preflight.check({ verb: 'giveNotice', kind, summary, view, entry, isStillWanted });
    if (permit.is !== 'permitted') return permit;
    if (!issuer) return this.#logOnce(entry);
    if (this.#untold(entry).length > 0) return this.#tell(entry, issuer);

    const notice = noticeFor(policy, issuer, summary, expiry, clock.now());
    // A wait for a connection must not come off the notice.
    const permitted = () => permit.stillHolds() && placedAtFor(clock.now()) <= notice.placedAt;
    const result = await writer.setNotice({ kind, summary }, terms.key, formatNotice(notice), permitted);
    if (result.is !== 'done') return result;
    this.#placements.set(entry, [...placements, clock.now()]);
    log.info('notice given', { ...about(kind, summary), deleteAt: formatTime(notice.deleteAt) });
    return DONE;
  }

  /** The channels that must still take a message before the notice is placed. */
  #untold(entry: Entry): string[] {
    const { notifier, clock } = this.writing;
    const subject = this.#subjectOf(entry);
    return notifier
      .channelsFor('Notice')
      .filter((channel) => !this.taken.has(entry.summary.uid, subject, channel, clock.now()));
  }

  #subjectOf(entry: Entry): string {
    const { view } = this;
    const expiry = this.#owed(entry);
    const deadline = expiry && dueAt(entry.summary, expiry);
    return [
      view.scope.issuer?.noticesSince,
      this.terms.length,
      deadline,
      this.writing.store.ownerOf(view, entry),
    ].join();
  }

  /** The object comes back to the queue as each channel answers. */
  #tell(entry: Entry, issuer: Issuer): Result {
    const { view, terms } = this;
    const { notifier, preflight, store, clock } = this.writing;
    const { kind, policy } = view.scope;
    const subject = this.#subjectOf(entry);
    const content = () => {
      const [{ summary }, expiry] = [entry, this.#owed(entry)];
      const mayGive = preflight.holds(view, 'giveNotice') && preflight.allows({ kind, summary }, 'giveNotice');
      if (!expiry || !mayGive || this.#subjectOf(entry) !== subject) return undefined;
      const { deleteAt, extendUpTo } = noticeFor(policy, issuer, summary, expiry, clock.now());
      const object = messageObject(kind, summary, deleteAt, whyItGoes(policy, expiry, view.overdue.has(entry)));
      return extendUpTo < Infinity ? { ...object, extendUpTo } : object;
    };
    const { uid } = entry.summary;
    const owner = store.ownerOf(view, entry);
    for (const channel of this.#untold(entry)) {
      const settled = (isTaken: boolean) => {
        if (!this.#owed(entry)) return;
        if (isTaken) this.taken.add(uid, subject, channel, clock.now(), Math.max(DAY, terms.length));
        if (!isTaken || this.#subjectOf(entry) !== subject || this.#untold(entry).length === 0) this.#giving.add(entry);
      };
      notifier.announce(channel, {
        event: 'Notice',
        owner,
        key: uid,
        content,
        settled,
        longestWait: terms.length * DIGEST_SHARE,
      });
    }
    return DONE;
  }

  #logOnce(entry: Entry): Result {
    if (!this.#logged.has(entry)) {
      this.writing.log.info('dry run: would give notice', about(this.view.scope.kind, entry.summary));
    }
    this.#logged.add(entry);
    return DONE;
  }

  /** False while the state may only be for want of its namespace, which the watch has yet to show. */
  #revoke(entry: Entry): boolean {
    const { uid, namespace } = entry.summary;
    const notice = this.#lapsed(entry);
    if (!notice || (namespace !== undefined && !this.writing.store.namespace(namespace))) return false;
    this.view.scope.issuer?.revoked.set(uid, notice.placedAt);
    this.#placements.delete(entry);
    return true;
  }

  async #remove(entry: Entry): Promise<Result> {
    const { view } = this;
    const { preflight, writer, log } = this.writing;
    const { kind } = view.scope;
    if (!this.#revoke(entry)) return this.#lapsed(entry) ? notYet() : DONE;
    await preflight.takeOperatorSlot('notice');
    const { summary } = entry;
    const isStillWanted = () => entry.summary === summary && this.#lapsed(entry) !== undefined;
    const permit = await preflight.check({ verb: 'removeNotice', kind, summary, view, entry, isStillWanted });
    if (permit.is !== 'permitted') return permit;
    const result = await writer.setNotice({ kind, summary }, this.terms.key, null, permit.stillHolds);
    if (result.is === 'done') log.info('notice removed', about(kind, summary));
    return result;
  }

  #record(entry: Entry, result: Result, earlierFailures: number): Result {
    const isOpen = (this.#owed(entry) ?? this.#lapsed(entry)) !== undefined;
    const failure = isOpen ? reportable(result, earlierFailures) : undefined;
    if ((!failure && result.is !== 'done') || failure?.detail === this.failures.get(entry)?.detail) return result;
    if (failure) {
      this.writing.log.warn('cannot write a notice', {
        ...about(this.view.scope.kind, entry.summary),
        reason: failure.detail,
      });
      this.failures.set(entry, failure);
    } else this.failures.delete(entry);
    this.enqueue();
    return result;
  }
}
