import { type Referrer, sayTheSame } from '../../graph/uses/reference-index.ts';
import type { Reference } from '../../graph/uses/reference.ts';
import { type Term, termsOf } from '../../graph/uses/terms.ts';
import { refersFromBody } from '../../graph/uses/users.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import { WatchedCollection } from '../../kube/watched-collection.ts';
import { Loop } from '../../queue/loop.ts';
import { DONE, requeueAfter, type Result } from '../../queue/result.ts';
import { monotonic, sleep } from '../../runtime/clock.ts';
import type { TimeShare } from '../../runtime/time-share.ts';
import type { Entry } from '../view.ts';
import type { Candidates } from './candidates.ts';
import type { BuiltInUsers } from './sources.ts';

/** A use outlasts its end by this much, so that `kubectl replace --force` leaves no gap. */
const LINGER = 5000;
const WATCH_LAG = 1000;
/** There are some twenty kinds, and a write does not rest on their watches alone. */
export const USER_WATCH_SECONDS = 240;

/** Keeps the references of one built-in kind current. */
export class UserWatch {
  readonly #referrers: WatchedCollection<Referrer>;
  /** Oldest first, with when each goes. */
  readonly #lingering = new Map<Referrer, number>();
  readonly #expiry = new Loop(() => this.#dropLingering());

  constructor(
    private readonly client: Client,
    private readonly source: BuiltInUsers<Entry>,
    private readonly candidates: Candidates<Entry>,
    /** Present for a team. */
    share: TimeShare | undefined,
  ) {
    const { kind, namespace, labelSelector } = source;
    this.#referrers = new WatchedCollection<Referrer>(client, kind, {
      ...{ whole: refersFromBody(kind), namespace, labelSelector, share, watchSeconds: USER_WATCH_SECONDS },
      keyOf: ({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`,
      valueOf: (object, former) => {
        const referrer = source.referrerOf(object);
        return sayTheSame(former, referrer) ? former : referrer;
      },
      changed: (_, referrer, former) => this.#replace(former, referrer),
      syncChanged: () => source.report(this.#referrers.synced, this.#referrers.error),
    });
  }

  /** Lists the kind, to learn whether the watch has missed a use. If it has, the source is out of sync until relisted. */
  async verify(namespace: string | undefined): Promise<void> {
    const { kind, labelSelector, index, terms } = this.source;
    const startedAt = monotonic.now();
    // A user that had gone before the list began is not the one that the list shows.
    const mayBeListed = (referrer: Referrer) => (this.#lingering.get(referrer) ?? Infinity) - LINGER >= startedAt;
    const isMissed = (reference: Reference) =>
      !index.has(reference, mayBeListed) && this.candidates.meantBy(reference).length > 0;
    const hasTerm = (referrer: Referrer, term: Term) => {
      for (const holder of terms.holdersOf(referrer.namespace, term)) if (mayBeListed(holder)) return true;
      return false;
    };
    const isNews = (referrer: Referrer) =>
      referrer.references.some(isMissed) || !termsOf(referrer).every((term) => hasTerm(referrer, term));
    const missed: Referrer[] = [];
    try {
      for await (const object of objects(this.client, kind, {
        namespace,
        labelSelector,
        whole: refersFromBody(kind),
      })) {
        const referrer = this.source.referrerOf(object);
        if (referrer && isNews(referrer)) missed.push(referrer);
      }
    } catch (error) {
      // An open watch outlives the right to it.
      if (toApiError(error).forbidden) this.#referrers.relist();
      throw error;
    }
    if (missed.length === 0) return;
    await sleep(WATCH_LAG);
    if (missed.some(isNews)) this.#referrers.relist();
  }

  /** A new policy may come with the right that was missing, so it does not wait for a back-off. */
  retryNow(): void {
    this.#referrers.retryNow();
  }

  stop(): void {
    this.#referrers.stop();
    this.#expiry.stop();
  }

  #replace(former: Referrer | undefined, referrer: Referrer | undefined): void {
    if (referrer) this.source.add(referrer);
    if (!former) return;
    this.#lingering.set(former, monotonic.now() + LINGER);
    this.#expiry.runSoon(LINGER);
  }

  #dropLingering(): Result {
    for (const [referrer, until] of this.#lingering) {
      if (until > monotonic.now()) return requeueAfter(until - monotonic.now());
      this.#lingering.delete(referrer);
      this.source.remove(referrer);
    }
    return DONE;
  }
}
