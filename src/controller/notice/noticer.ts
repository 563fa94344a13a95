import { formatNotice } from '../../api/notice.ts';
import type { Entry, View } from '../../cache/view.ts';
import { sameExpiry } from '../../policy/evaluate/expiry.ts';
import { noticeFor, placedAtFor } from '../../policy/evaluate/notice.ts';
import { ApiError } from '../../kube/errors.ts';
import type { Policy } from '../../policy/policy.ts';
import { HOUR, SECOND } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { LOOKS_AT_ONCE } from '../inspections.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about, type Worker } from '../worker.ts';
import type { NoticeFailures } from './failures.ts';
import { OwnerTeller } from './teller.ts';
import { lapsedNotice, owedNotice } from './wanted.ts';
import { DONE, failed, requeueAfter, type Result } from '../../queue/result.ts';
import { mayAct, preflight } from '../delete/preflight.ts';
import type { PolicyContext } from '../policy-context.ts';
import { mayHaveImplicitOwner } from '../../graph/inspection/implicit-owners.ts';
import { takenBy } from '../../graph/cascade/taken.ts';

/** A notice that vanishes this often in an hour is being overwritten, and the owner has heard enough. */
const MAX_PLACEMENTS = 3;

/** Tells the owner, and then places the notice. The checks run before each. */
export class Noticer implements Worker {
  readonly queue: WorkQueue<Entry>;
  readonly #teller: OwnerTeller;

  constructor(
    private readonly view: View,
    private readonly terms: NonNullable<Policy['notice']>,
    private readonly context: PolicyContext,
    failures: NoticeFailures,
  ) {
    this.#teller = new OwnerTeller(view, terms.length, context, (entry) => this.queue.add(entry));
    this.queue = new WorkQueue({
      concurrency: mayHaveImplicitOwner(view.scope) || view.users ? LOOKS_AT_ONCE : undefined,
      isHeld: ({ summary }) => context.isHeld('giveNotice', { kind: view.scope.kind, summary }),
      admit: () => Promise.resolve(mayAct(context, view, 'giveNotice')),
      process: async (entry, earlier) => failures.record(entry, await this.#give(entry), earlier),
    });
  }

  sync(entry: Entry): void {
    if (owedNotice(this.view, entry)) return this.queue.add(entry);
    this.#teller.forget(entry);
    this.queue.forget(entry);
    if (lapsedNotice(this.view, entry)) this.view.remember(entry, { noticedAt: undefined });
  }

  async #give(entry: Entry): Promise<Result> {
    const { view, terms, context } = this;
    const { account, clock, log } = context;
    const { kind, policy, issuer } = view.scope;
    const placements = (view.memo(entry).noticedAt ?? []).filter((time) => clock.now() - time < HOUR);
    if (placements.length >= MAX_PLACEMENTS) {
      const cause = `something keeps removing or overwriting its annotation ${terms.key}`;
      return failed('refused', new ApiError(422, cause));
    }
    if (issuer && this.#teller.untold(entry).length === 0) await context.takeTurn('notice');

    const { summary } = entry;
    const expiry = owedNotice(view, entry);
    if (!expiry) return DONE;
    // A Namespace's deadline can move with no change to the Namespace.
    const isStillWanted = () => {
      const owed = owedNotice(view, entry);
      return entry.summary === summary && owed !== undefined && sameExpiry(owed, expiry);
    };
    const permit = await preflight(context, { verb: 'giveNotice', kind, summary, view, entry, isStillWanted });
    if (permit.is !== 'permitted') return permit;
    if (!issuer) return this.#logOnce(entry);
    if (this.#teller.untold(entry).length > 0) {
      this.#teller.tell(entry, issuer);
      return DONE;
    }

    const notice = noticeFor(view.scope, issuer, summary, expiry, clock.now());
    // Its time is cut to the second, so it could pass for the one that has just been withdrawn.
    if (issuer.hasWithdrawn(notice)) return requeueAfter(notice.placedAt - SECOND - clock.now() + 1);
    // A wait for a connection must not come off the notice.
    const permitted = () => permit.stillHolds() && placedAtFor(clock.now()) <= (notice.renewedAt ?? notice.placedAt);
    const soonerAt = this.#teller.soonerAt(entry, notice.deleteAt);
    const taken = takenBy(context.store.cascades.cascadeOf(view, entry), policy, soonerAt ?? notice.deleteAt);
    const text = formatNotice({ ...notice, soonerAt }, taken);
    const result = await account.writer.annotate({ kind, summary }, terms.key, text, permitted);
    if (result.is !== 'done') return result;
    view.remember(entry, { noticedAt: notice.renewedAt ? placements : placements.concat(clock.now()) });
    log.info('notice given', { ...about(kind, summary), deleteAt: formatTime(soonerAt ?? notice.deleteAt) });
    return DONE;
  }

  #logOnce(entry: Entry): Result {
    if (!this.view.memo(entry).isDryRunLogged) {
      this.context.log.info('dry run: would give notice', about(this.view.scope.kind, entry.summary));
    }
    this.view.remember(entry, { isDryRunLogged: true });
    return DONE;
  }
}
