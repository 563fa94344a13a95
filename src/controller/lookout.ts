import type { Account } from '../decide/account.ts';
import type { Entry } from '../decide/entry.ts';
import type { Standing } from '../decide/standing.ts';
import type { KeptByAnother } from '../inspect/contents.ts';
import { lookAround } from '../inspect/surroundings.ts';
import { ApiError, toApiError } from '../kube/errors.ts';
import { is } from '../policy/kind.ts';
import type { Services } from './services.ts';
import { about, type Steward } from './steward.ts';
import { WorkQueue } from './work-queue.ts';
import type { Outcome } from './writer.ts';

/** A look inside a Namespace is a list of every kind. */
export const LOOKS_AT_ONCE = 4;

/** Keeps an expired object for as long as another one protects it: something inside a Namespace, or an implicit owner. */
export class Lookout {
  readonly #kept = new WeakMap<Entry, KeptByAnother | undefined>();
  readonly #queue: WorkQueue<Entry>;
  /** A sweep looks when an object's turn comes. Where that may take long, it must not pass for due meanwhile. */
  readonly #looksAtOnce: boolean;

  constructor(
    private readonly account: Account,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    const { schedule, suspend, limits } = account.scope.policy.spec;
    this.#looksAtOnce = schedule !== undefined || limits !== undefined || suspend === true;
    this.#queue = new WorkQueue({
      width: LOOKS_AT_ONCE,
      admit: () => Promise.resolve(!this.isBlind),
      attempt: async (entry) => {
        const outcome = await this.obstacleFor(entry);
        if (!outcome) this.#show(entry, undefined);
        return outcome?.is === 'withdrawn' ? { is: 'postponed' } : outcome;
      },
    });
  }

  get isIdle(): boolean {
    return this.#queue.isIdle;
  }

  /** The policy could see inside Namespaces, and no longer can. */
  get isBlind(): boolean {
    const { forbidden = [] } = this.services.listRights;
    return is(this.account.scope.kind, 'Namespace') && this.steward.lookInside(forbidden).reason === 'Revoked';
  }

  notice(entry: Entry, after: Standing | undefined, before: Standing | undefined): void {
    if (!this.account.expired.has(entry)) this.#queue.forget(entry);
    else if (after?.state === 'kept') this.#queue.postpone(entry);
    else if (this.#looksAtOnce && after?.state === 'due' && before?.state !== 'due') this.#queue.add(entry);
  }

  /** Looks afresh. Gives no outcome if nothing keeps the object. */
  async obstacleFor(entry: Entry): Promise<Outcome | undefined> {
    const { client, discovery, listRights } = this.services;
    const { scope } = this.account;
    try {
      const { kept, forbidden } = await lookAround(client, discovery, scope, entry.subject, this.#kept.get(entry));
      this.#kept.set(entry, kept);
      if (kept) this.#show(entry, kept);
      if (kept) return { is: 'withdrawn' };
      if (!is(scope.kind, 'Namespace')) return undefined;
      listRights.compare(forbidden);
      const { reason, message } = this.steward.lookInside(forbidden);
      return reason === 'Revoked' ? { is: 'refused', error: new ApiError(424, message) } : undefined;
    } catch (error) {
      return { is: 'refused', error: toApiError(error) };
    }
  }

  stop(): void {
    this.#queue.stop();
  }

  #show(entry: Entry, kept: KeptByAnother | undefined): void {
    const { account } = this;
    const shown = account.setbacks.get(entry);
    if (!account.expired.has(entry) || (kept ? kept.detail === shown?.detail : shown?.state !== 'kept')) return;
    if (kept) this.steward.log.info('kept', { ...about(account.scope.kind, entry.subject), reason: kept.detail });
    this.services.ledger.setBack(account, entry, kept, this.services.client.clock.now());
  }
}
