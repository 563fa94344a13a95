import type { Kind } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import type { ApiError } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import { Timer } from '../time/timer.ts';
import type { Collection } from './collection.ts';
import { byCollection, type Sources } from './policy-views.ts';
import { sinkInto } from './sink.ts';
import type { Store } from './store.ts';
import type { View } from './view.ts';

/** Keeps the ledger current: one stream for each kind, however many policies name it, and one alarm for deadlines. */
export class InformerManager implements Sources {
  readonly #feeds = new Map<Collection, { reflector: Reflector; whole: boolean }>();
  /** The last error of each kind. It outlives a restart of the stream, so that status does not flicker. */
  readonly #errors = new Map<Collection, ApiError | undefined>();
  readonly #timer: Timer;

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    /** A kind has gained or lost sync. */
    private readonly changed: (kind: Kind, error: ApiError | undefined) => void,
  ) {
    this.#timer = new Timer(client.clock, () => {
      store.advance(client.clock.now());
      this.wind();
    });
  }

  /** Follows the kinds of exactly these accounts. Objects are not kept, so a kind with a new account is listed again. */
  follow(views: readonly View[]): void {
    const wanted = byCollection(this.store, views);
    const now = this.client.clock.now();
    for (const [collection, { reflector }] of this.#feeds) {
      if (wanted.has(collection)) continue;
      reflector.stop();
      this.#feeds.delete(collection);
      this.#errors.delete(collection);
      this.store.close(collection, now);
    }
    for (const [collection, own] of wanted) {
      const feed = this.#feeds.get(collection);
      const whole = own.some(({ scope }) => scope.policy.readsBody);
      const joined = own.some((view) => !collection.views.includes(view));
      this.store.assign(collection, own, now);
      if (feed?.whole !== whole || joined) this.#restart(collection, whole);
    }
  }

  /** Its watch has been caught missing a change. */
  relist(kind: Kind): void {
    const collection = this.store.collection(kind);
    const feed = this.#feeds.get(collection);
    if (feed?.reflector.synced) this.#restart(collection, feed.whole);
  }

  inSync(kind: Kind): boolean {
    return this.#feeds.get(this.store.collection(kind))?.reflector.synced ?? false;
  }

  errorOf(kind: Kind): ApiError | undefined {
    return this.#errors.get(this.store.collection(kind));
  }

  /** Whoever changes the ledger calls this, since the next deadline may have moved. */
  wind(): void {
    this.#timer.set(this.store.nextWakeUp);
  }

  stop(): void {
    this.#timer.stop();
    for (const { reflector } of this.#feeds.values()) reflector.stop();
  }

  #restart(collection: Collection, whole: boolean): void {
    this.#feeds.get(collection)?.reflector.stop();
    this.#feeds.set(collection, { reflector: this.#open(collection, whole), whole });
  }

  #open(collection: Collection, whole: boolean): Reflector {
    const into = sinkInto(this.store, collection, this.client.clock);
    const thenWind =
      <Args extends unknown[]>(step: (...args: Args) => void) =>
      (...args: Args) => {
        step(...args);
        this.wind();
      };
    const reflector: Reflector = new Reflector(
      this.client,
      collection.kind,
      { whole },
      {
        beginList: into.beginList,
        put: thenWind(into.put),
        endList: thenWind(into.endList),
        remove: thenWind(into.remove),
        changed: () => {
          this.#errors.set(collection, reflector.error);
          this.changed(collection.kind, reflector.error);
        },
      },
    );
    return reflector;
  }
}
