import { is, resourceName, sameKind, type Kind } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Collection } from './collection.ts';
import { Informer, type ReadLimits } from './informer.ts';
import type { NamespaceSource, Source } from './source.ts';
import { byCollection } from './policy-views.ts';
import { Store, type StoreOptions } from './store.ts';
import type { View } from './view.ts';
import { Loop } from '../queue/loop.ts';
import type { Limiter } from '../runtime/rate-limiter.ts';
import type { Log } from '../runtime/log.ts';
import type { DiscoveryPoller } from './discovery-poller.ts';
import { UseChecker } from './uses/use-checker.ts';
import { UserInformer } from './uses/user-informer.ts';
import { supports } from '../kube/discovery.ts';
import { Lister, type ListerOptions } from './lister.ts';
import { Poller } from './poller.ts';
import { Refusals } from './refusals.ts';
import { RevocationProbe } from './revocations.ts';

/** About a third of a millisecond. Whatever takes longer is run apart from the watch that all policies share. */
const MAX_INLINE_STEPS = 5000;

/** How the informers of a team, or of one sweep, differ from the operator's. */
export interface Reading extends Pick<StoreOptions, 'maxInlineSteps' | 'firstListOnly'> {
  readonly limits?: ReadLimits;
  /** In place of a list and watch of them all. */
  readonly namespaces?: NamespaceSource | undefined;
  readonly volumes?: ListerOptions['volumes'];
  /** Spaces out the teams that begin to watch their workloads. */
  readonly openings?: Limiter;
}

/** Keeps the store current: an informer for each kind that some policy names, and one timer for all deadlines. */
export class InformerManager {
  readonly store: Store;
  readonly users: UserInformer;
  readonly lister: Lister;
  readonly #poller: Poller;
  readonly #revocations: RevocationProbe;
  readonly #refusals = new Refusals();
  readonly #served = new WeakSet<View>();
  readonly #checkers = new WeakMap<View, UseChecker>();
  readonly #informers = new Map<Collection, Source>();
  readonly #subscriptions = new Map<object, readonly View[]>();
  readonly #deadlines: Loop;
  /** Policies that are reconciled together share one list. */
  readonly #resubscribe = new Loop(() => this.#follow());

  constructor(
    private readonly client: Client,
    private readonly discovery: DiscoveryPoller,
    private readonly log: Log,
    private readonly reading: Reading = {},
  ) {
    const { maxInlineSteps = MAX_INLINE_STEPS, firstListOnly, limits, volumes, openings } = reading;
    const { clock } = client;
    this.store = new Store({
      ...{ clock, maxInlineSteps, firstListOnly },
      wakeAt: (time) => this.#deadlines.runAt(time),
      needsUsers: () => this.users.followSoon(),
    });
    const kindIsGone = () => discovery.pollNow();
    this.users = new UserInformer(client, this.store.uses, () => this.views, kindIsGone, limits?.share, openings);
    this.#deadlines = new Loop(() => this.#advance(), { clock });
    this.lister = new Lister(client, this.store, { limits, volumes, syncChanged: (one) => this.#syncChanged(one) });
    this.#poller = new Poller(this.store, this.lister);
    this.#revocations = new RevocationProbe(client, this.store, (collection) => this.relist(collection));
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

  stop(): void {
    const loops = [this.#deadlines, this.#resubscribe, this.#poller, this.#refusals, this.#revocations];
    for (const part of [...loops, this.users, ...this.#informers.values()]) part.stop();
  }

  #advance(): undefined {
    this.store.advance(this.client.clock.now());
  }

  #follow(): undefined {
    const { store, views } = this;
    const wanted = byCollection(store, views);
    store.cascades.follow(views);
    for (const [collection, informer] of this.#informers) {
      const own = wanted.get(collection);
      if (own && collection.isPolled === this.#isPolled(collection, own)) continue;
      informer.stop();
      this.#informers.delete(collection);
      if (!own) store.close(collection, this.client.clock.now());
    }
    for (const [collection, own] of wanted) {
      const informer = this.#informers.get(collection) ?? this.#open(collection, own);
      this.#informers.set(collection, informer);
      informer.setViews(own);
    }
    this.#poller.follow([...wanted.keys()]);
    this.#revocations.start();
    this.users.followSoon();
    if (views.every((view) => this.#served.has(view))) return;
    for (const view of views) this.#served.add(view);
    // A new policy may come with the rights that were missing.
    this.#refusals.retryAll();
    this.#poller.retryRefused();
  }

  /** A team's watches are short, and one for each kind that it searches would multiply its requests. */
  #isPolled({ kind }: Collection, views: readonly View[]): boolean {
    if (views.length > 0 || is(kind, 'Namespace')) return false;
    const served = this.discovery.catalog?.kinds.find((other) => sameKind(other, kind));
    return this.reading.limits !== undefined || (served !== undefined && !supports(served, 'watch'));
  }

  #open(collection: Collection, views: readonly View[]): Source {
    const { client, store } = this;
    const { limits, namespaces } = this.reading;
    const syncChanged = () => this.#syncChanged(collection);
    collection.isPolled = this.#isPolled(collection, views);
    if (namespaces && is(collection.kind, 'Namespace')) return namespaces(store, syncChanged);
    if (!collection.isPolled) return new Informer(client, store, collection, syncChanged, this.#refusals, limits);
    return {
      setViews: () => store.assign(collection, [], client.clock.now()),
      relist: () => undefined,
      stop: () => void (collection.synced = false),
    };
  }

  #syncChanged(collection: Collection): void {
    const { store, reading } = this;
    const { kind, error, synced, roster } = collection;
    const now = this.client.clock.now();
    // What a team may no longer read must not go on showing in its counts.
    if (reading.limits && error?.forbidden && kind.namespaced) store.cascades.clear(collection, now);
    store.reviewProvisional(now);
    // Every view depends on the namespaces.
    for (const view of this.views) {
      const reads = sameKind(view.scope.kind, kind) || store.cascades.searched.get(view)?.reads(collection);
      if (reads || is(kind, 'Namespace')) view.invalidate();
    }
    if (synced && roster === 'partial') this.#poller.fillSoon();
    this.#report(kind, error);
  }

  #report(kind: Kind, error: ApiError | undefined): void {
    // A wildcard meets many kinds that it may not read. Each policy's status says what that means for it.
    const level = error && !error.forbidden ? 'warn' : 'debug';
    const fields = { resource: resourceName(kind), reason: error?.message };
    this.log[level](error ? 'cannot read a kind' : 'sync changed', fields);
    if (error?.status === 404) this.discovery.pollNow();
  }
}
