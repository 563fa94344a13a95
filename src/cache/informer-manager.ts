import { is, resourceName, sameKind, type Kind } from '../api/kind.ts';
import { CONFIG_MAP, takesExtensions } from '../policy/evaluate/extension.ts';
import type { Client } from '../kube/client.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Reflector } from '../kube/reflector.ts';
import type { Collection } from './collection.ts';
import { Informer, type ReadLimits } from './informer.ts';
import type { NamespaceSource, Source } from './source.ts';
import { byCollection } from './policy-views.ts';
import { Store, type StoreOptions } from './store.ts';
import type { View } from './view.ts';
import { Loop } from '../queue/loop.ts';
import type { Log } from '../runtime/log.ts';
import type { DiscoveryPoller } from './discovery-poller.ts';
import { UseChecker } from './uses/use-checker.ts';
import { UserInformer } from './uses/user-informer.ts';

/** About a third of a millisecond. Whatever takes longer is run apart from the watch that all policies share. */
const MAX_INLINE_STEPS = 5000;

/** How the informers of a team, or of one sweep, differ from the operator's. */
export interface Reading extends Pick<StoreOptions, 'maxInlineSteps' | 'firstListOnly'> {
  readonly limits?: ReadLimits;
  /** In place of a list and watch of them all. */
  readonly namespaces?: NamespaceSource | undefined;
}

/** Keeps the store current: an informer for each kind that some policy names, and one timer for all deadlines. */
export class InformerManager {
  readonly store: Store;
  readonly users: UserInformer;
  readonly #checkers = new WeakMap<View, UseChecker>();
  readonly #informers = new Map<Collection, Source>();
  readonly #subscriptions = new Map<object, readonly View[]>();
  readonly #deadlines: Loop;
  #extensions: Reflector | undefined;
  /** Policies that are reconciled together share one list. */
  readonly #resubscribe = new Loop(() => this.#follow());

  constructor(
    private readonly client: Client,
    private readonly discovery: DiscoveryPoller,
    private readonly log: Log,
    private readonly reading: Reading = {},
  ) {
    const { maxInlineSteps = MAX_INLINE_STEPS, firstListOnly, limits } = reading;
    const { clock } = client;
    this.store = new Store({
      ...{ clock, maxInlineSteps, firstListOnly },
      wakeAt: (time) => this.#deadlines.runAt(time),
      needsUsers: () => this.users.followSoon(),
    });
    const kindIsGone = () => discovery.pollNow();
    this.users = new UserInformer(client, this.store.uses, () => this.views, kindIsGone, limits?.share);
    this.#deadlines = new Loop(() => this.#advance(), { clock });
  }

  get views(): View[] {
    return [...this.#subscriptions.values()].flat();
  }

  /** Replaces a subscriber's views. A kind that it had before and after is watched throughout. */
  subscribe(subscriber: object, views: readonly View[]): void {
    if (views.length > 0) this.#subscriptions.set(subscriber, views);
    else this.#subscriptions.delete(subscriber);
    this.#resubscribe.runSoon();
  }

  /** Nothing if no use can keep this view's objects. */
  useCheckerOf(view: View): UseChecker | undefined {
    if (!view.users) return undefined;
    const checker =
      this.#checkers.get(view) ?? new UseChecker(view, view.users, this.users, this.discovery, this.client.clock);
    this.#checkers.set(view, checker);
    return checker;
  }

  relist(collection: Collection, error?: ApiError): void {
    this.#informers.get(collection)?.relist(error);
  }

  /** Their watch has been caught missing a change. */
  relistExtensions(): void {
    this.#extensions?.relist();
  }

  stop(): void {
    for (const part of [
      this.#deadlines,
      this.#resubscribe,
      this.#extensions,
      this.users,
      ...this.#informers.values(),
    ]) {
      part?.stop();
    }
  }

  #advance(): undefined {
    this.store.advance(this.client.clock.now());
  }

  #follow(): undefined {
    const { cascades } = this.store;
    const wanted = byCollection(this.store, this.views);
    cascades.follow(this.views);
    for (const [collection, informer] of this.#informers) {
      if (wanted.has(collection)) continue;
      informer.stop();
      this.#informers.delete(collection);
      this.store.close(collection, this.client.clock.now());
    }
    for (const [collection, views] of wanted) {
      const informer = this.#informers.get(collection) ?? this.#open(collection);
      this.#informers.set(collection, informer);
      informer.setViews(views);
      if (cascades.instances.needsList(collection)) informer.relist();
    }
    this.#followExtensions();
    this.users.followSoon();
  }

  #followExtensions(): void {
    if (this.views.some(({ scope }) => takesExtensions(scope))) {
      // A new policy may come with the right that was missing, so it does not wait for a back-off.
      (this.#extensions ??= this.#watchExtensions()).retryNow();
      return;
    }
    this.#extensions?.stop();
    this.#extensions = undefined;
    Object.assign(this.store.extensions, { synced: false, error: undefined });
  }

  #watchExtensions(): Reflector {
    const { extensions } = this.store;
    return extensions.watch(this.client, () => {
      for (const view of this.views) if (takesExtensions(view.scope)) view.invalidate();
      this.#report(CONFIG_MAP, extensions.error);
    });
  }

  #open(collection: Collection): Source {
    const { client, store } = this;
    const { limits, namespaces } = this.reading;
    const syncChanged = () => {
      // Every view depends on the namespaces.
      for (const view of this.views) {
        const reads = sameKind(view.scope.kind, collection.kind) || view.searched.has(collection);
        if (reads || is(collection.kind, 'Namespace')) view.invalidate();
      }
      this.#report(collection.kind, collection.error);
      if (collection.synced && store.cascades.instances.needsList(collection)) this.#resubscribe.runSoon();
    };
    if (namespaces && is(collection.kind, 'Namespace')) return namespaces(store, syncChanged);
    return new Informer(client, store, collection, syncChanged, limits);
  }

  #report(kind: Kind, error: ApiError | undefined): void {
    // A wildcard meets many kinds that it may not read. Each policy's status says what that means for it.
    const level = error && !error.forbidden ? 'warn' : 'debug';
    const fields = { resource: resourceName(kind), reason: error?.message };
    this.log[level](error ? 'cannot read a kind' : 'sync changed', fields);
    if (error?.status === 404) this.discovery.pollNow();
  }
}
