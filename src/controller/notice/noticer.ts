import { formatNotice } from '../../api/notice.ts';
import type { Entry, View } from '../../cache/view.ts';
import { sameExpiry } from '../../policy/evaluate/expiry.ts';
import { noticeFor, placedAtFor } from '../../policy/evaluate/notice.ts';
import { ApiError } from '../../kube/errors.ts';
import type { Policy } from '../../policy/policy.ts';
import { HOUR, SECOND, type Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { dependsOnUsage } from '../../graph/uses/finder.ts';
import { LOOKS_AT_ONCE } from '../uses/usage-tracker.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about, type Worker } from '../worker.ts';
import type { NoticeFailures } from './failures.ts';
import type { TakenMessages } from './taken-messages.ts';
import { OwnerTeller } from './teller.ts';
import { lapsedNotice, owedNotice } from './wanted.ts';
import type { PolicyContext } from '../context.ts';
import { DONE, failed, requeueAfter, type Result } from '../../queue/result.ts';

/** A notice that vanishes this often in an hour is being overwritten, and the owner has heard enough. */
const MAX_PLACEMENTS = 3;

/** Tells the owner, and then places the notice. The checks run before each. */
export class Noticer implements Worker {
  readonly #queue: WorkQueue<Entry>;
  readonly #teller: OwnerTeller;
  /** When each was lately given a notice that something else has taken off since. */
  readonly #placements = new WeakMap<Entry, Instant[]>();
  readonly #logged = new WeakSet<Entry>();

  constructor(
    private readonly view: View,
    private readonly terms: NonNullable<Policy['notice']>,
    taken: TakenMessages,
    private readonly context: PolicyContext,
    failures: NoticeFailures,
  ) {
    const { preflight } = context;
    this.#teller = new OwnerTeller(view, terms.length, taken, context, (entry) => this.#queue.add(entry));
    this.#queue = new WorkQueue({
      concurrency: dependsOnUsage(view.scope) || view.users ? LOOKS_AT_ONCE : undefined,
      isHeld: ({ summary }) => !preflight.allows({ kind: view.scope.kind, summary }, 'giveNotice'),
      admit: () => Promise.resolve(preflight.holds(view, 'giveNotice')),
      process: async (entry, earlier) => failures.record(entry, await this.#give(entry), earlier),
    });
  }

  sync(entry: Entry): void {
    if (owedNotice(this.view, entry)) return this.#queue.add(entry);
    this.#teller.forget(entry);
    this.#queue.forget(entry);
    if (lapsedNotice(this.view, entry)) this.#placements.delete(entry);
  }

  wake(): void {
    this.#queue.wake();
  }

  recheck(): void {
    this.#queue.recheck();
  }

  stop(): void {
    this.#queue.stop();
  }

  async #give(entry: Entry): Promise<Result> {
    const { view, terms } = this;
    const { preflight, writer, clock, log } = this.context;
    const { kind, policy, issuer } = view.scope;
    const placements = (this.#placements.get(entry) ?? []).filter((time) => clock.now() - time < HOUR);
    if (placements.length >= MAX_PLACEMENTS) {
      const cause = `something keeps removing or overwriting its annotation ${terms.key}`;
      return failed('refused', new ApiError(422, cause));
    }
    if (issuer && this.#teller.untold(entry).length === 0) await preflight.takeOperatorSlot('notice');

    const { summary } = entry;
    const expiry = owedNotice(view, entry);
    if (!expiry) return DONE;
    // A Namespace's deadline can move with no change to the Namespace.
    const isStillWanted = () => {
      const owed = owedNotice(view, entry);
      return entry.summary === summary && owed !== undefined && sameExpiry(owed, expiry);
    };
    const permit = await preflight.check({ verb: 'giveNotice', kind, summary, view, entry, isStillWanted });
    if (permit.is !== 'permitted') return permit;
    if (!issuer) return this.#logOnce(entry);
    if (this.#teller.untold(entry).length > 0) {
      this.#teller.tell(entry, issuer);
      return DONE;
    }

    const notice = noticeFor(policy, issuer, summary, expiry, clock.now());
    // Its time is cut to the second, so it could pass for the one that has just been withdrawn.
    if (issuer.hasWithdrawn(notice)) return requeueAfter(notice.placedAt - SECOND - clock.now() + 1);
    // A wait for a connection must not come off the notice.
    const permitted = () => permit.stillHolds() && placedAtFor(clock.now()) <= notice.placedAt;
    const result = await writer.setNotice({ kind, summary }, terms.key, formatNotice(notice), permitted);
    if (result.is !== 'done') return result;
    this.#placements.set(entry, placements.concat(clock.now()));
    log.info('notice given', { ...about(kind, summary), deleteAt: formatTime(notice.deleteAt) });
    return DONE;
  }

  #logOnce(entry: Entry): Result {
    if (!this.#logged.has(entry)) {
      this.context.log.info('dry run: would give notice', about(this.view.scope.kind, entry.summary));
    }
    this.#logged.add(entry);
    return DONE;
  }
}
