import pMap from 'p-map';
import { Loop } from '../queue/loop.ts';
import { DONE, failed, requeueAfter, type Result } from '../queue/result.ts';
import { monotonic } from '../runtime/clock.ts';
import { unwatchedIn } from './cascades.ts';
import type { Collection } from './collection.ts';
import { LISTS_AT_ONCE } from '../kube/client.ts';
import type { Lister } from './lister.ts';
import type { Store } from './store.ts';

/** So that a mark which is removed is noticed within a minute. */
const REVISIT_EVERY = 30_000;

/** Lists what the graph needs and no watch brings. While that holds nothing back and none is refused, it asks for nothing. */
export class Poller {
  readonly #fills = new Loop(() => this.#fill());
  readonly #revisits = new Loop(() => this.#revisit());
  #collections: readonly Collection[] = [];
  #triesRefused = false;
  #round = 0;

  constructor(
    private readonly store: Store,
    private readonly lister: Lister,
  ) {}

  /** All that some policy reads, watched or not. */
  follow(collections: readonly Collection[]): void {
    this.#collections = collections;
    this.fillSoon();
    this.#revisits.runSoon(REVISIT_EVERY);
  }

  fillSoon(): void {
    this.#fills.runSoon();
  }

  /** Rights come together. */
  retryRefused(): void {
    this.#triesRefused = true;
    this.lister.invalidate();
    this.#fills.retryNow();
  }

  stop(): void {
    this.#fills.stop();
    this.#revisits.stop();
  }

  /** A first list of what is polled, and a roster for a policy that has joined a running watch. */
  async #fill(): Promise<Result> {
    const triesRefused = this.#triesRefused;
    this.#triesRefused = false;
    const unread = this.#collections.filter(({ synced, isPolled, error, roster }) =>
      synced ? roster === 'partial' : isPolled && (triesRefused || !error?.forbidden),
    );
    const fill = (collection: Collection) => this.lister.refresh(collection, undefined, monotonic.now());
    // All teams start together, and each list at once takes a connection.
    const options = {
      concurrency: unread.some(({ isPolled }) => isPolled) ? 1 : LISTS_AT_ONCE.operator,
      stopOnError: false,
    };
    const result = await pMap(unread, fill, options).then(
      () => DONE,
      (error: unknown) => failed('unavailable', error),
    );
    const isFilled = unread.every(({ synced, roster }) => !synced || roster !== 'partial');
    return isFilled || result.is === 'failed' ? result : failed('refused', 'a roster is not whole');
  }

  async #revisit(): Promise<Result> {
    const { store, lister } = this;
    const since = monotonic.now() - REVISIT_EVERY / 3;
    for (const entry of [...store.provisional]) {
      const cascades = entry.evaluations.flatMap(({ view }) => store.cascades.cascadeOf(view, entry) ?? []);
      for (const { collection, namespace } of cascades.flatMap(unwatchedIn)) {
        // The next round tries again. Meanwhile the mark stands.
        await lister.refresh(collection, namespace, since).catch(() => undefined);
      }
    }
    if (++this.#round % 2 === 0) await this.#probe(this.#round / 2);
    return this.#collections.length > 0 ? requeueAfter(REVISIT_EVERY) : DONE;
  }

  /** The refused kinds take turns. */
  async #probe(turn: number): Promise<void> {
    const refused = this.#collections.filter(({ isPolled, error }) => isPolled && error?.forbidden);
    const one = refused[turn % refused.length];
    if (one) await this.lister.refresh(one, undefined, monotonic.now()).catch(() => undefined);
    if (one?.synced) this.retryRefused();
  }
}
