import { is } from '../api/kind.ts';
import type { Entry } from '../cache/entry.ts';
import type { View } from '../cache/view.ts';
import type { ObjectState } from '../evaluate/state.ts';
import { ApiError, toApiError } from '../kube/errors.ts';
import { findUsage } from '../usage/finder.ts';
import type { KeptByAnother } from '../usage/namespace.ts';
import type { Outcome } from './delete/writer.ts';
import type { Services } from './services.ts';
import { about, type Steward } from './steward.ts';
import { WorkQueue } from './work-queue.ts';

/** A look inside a Namespace is a list of every kind. */
export const LOOKS_AT_ONCE = 4;

/** Keeps an expired object for as long as another one protects it: something inside a Namespace, or an implicit owner. */
export class UsageTracker {
  readonly #kept = new WeakMap<Entry, KeptByAnother | undefined>();
  readonly #queue: WorkQueue<Entry>;
  /** A sweep looks when an object's turn comes. Where that may take long, it must not pass for due meanwhile. */
  readonly #looksAtOnce: boolean;

  constructor(
    private readonly view: View,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    const { schedule, suspend, limits } = view.scope.policy.spec;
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
    return is(this.view.scope.kind, 'Namespace') && this.steward.lookInside(forbidden).reason === 'Revoked';
  }

  notice(entry: Entry, after: ObjectState | undefined, before: ObjectState | undefined): void {
    if (!this.view.expired.has(entry)) this.#queue.forget(entry);
    else if (after?.state === 'kept') this.#queue.postpone(entry);
    else if (this.#looksAtOnce && after?.state === 'due' && before?.state !== 'due') this.#queue.add(entry);
  }

  /** Looks afresh. Gives no outcome if nothing keeps the object. */
  async obstacleFor(entry: Entry): Promise<Outcome | undefined> {
    const { client, discovery, listRights } = this.services;
    const { scope } = this.view;
    try {
      const { kept, forbidden } = await findUsage(client, discovery, scope, entry.summary, this.#kept.get(entry));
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
    const { view } = this;
    const shown = view.obstacles.get(entry);
    if (!view.expired.has(entry) || (kept ? kept.detail === shown?.detail : shown?.state !== 'kept')) return;
    if (kept) this.steward.log.info('kept', { ...about(view.scope.kind, entry.summary), reason: kept.detail });
    this.services.store.setObstacle(view, entry, kept, this.services.client.clock.now());
  }
}
