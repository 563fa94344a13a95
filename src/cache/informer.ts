import type { KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import { ApiError, toApiError } from '../kube/errors.ts';
import { visitAll } from '../kube/list.ts';
import { Reflector } from '../kube/reflector.ts';
import type { Sink } from '../kube/sink.ts';
import { Loop } from '../queue/loop.ts';
import { DONE, failed, type Result } from '../queue/result.ts';
import { monotonic } from '../runtime/clock.ts';
import { MINUTE } from '../runtime/duration.ts';
import type { TimeShare } from '../runtime/time-share.ts';
import { identityKey, type Collection } from './collection.ts';
import type { Refusals } from './refusals.ts';
import type { Store } from './store.ts';
import type { View } from './view.ts';

const RETRY_WHEN_FULL = 5 * MINUTE;

/** What bounds the reading that is done for one team. */
export interface ReadLimits {
  readonly maxObjects: number;
  readonly share: TimeShare;
  readonly watchSeconds: number;
}

/** A list for views that have joined a running watch. */
interface Join {
  readonly views: ReadonlySet<View>;
  /** What the watch has shown since. The list may be older for those, and the views have them already. */
  readonly watched: Set<string>;
  readonly abort: AbortController;
}

/**
 * Keeps one kind current in the store, with one watch however many policies name it. Objects are not kept, so a view
 * that joins fills itself with a list of its own, while the watch and every other view go on.
 */
export class Informer {
  readonly #joins = new Loop((failures) => this.#fill(failures));
  #views: readonly View[] = [];
  #reflector: Reflector | undefined;
  #join: Join | undefined;

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    private readonly collection: Collection,
    private readonly syncChanged: () => void,
    private readonly refusals: Refusals,
    private readonly limits?: ReadLimits,
  ) {}

  setViews(views: readonly View[]): void {
    const [before, after] = [new Set(this.#views), new Set(views)];
    const isNew = (view: View) => !before.has(view);
    this.#reflector?.fetchWhole(this.collection.readsBody(views));
    if (this.#reflector && before.size === after.size && !views.some(isNew)) return;
    this.#views = views;
    this.#assign(this.collection.views.filter((view) => after.has(view)));
    if (![...(this.#join?.views ?? [])].some((view) => after.has(view))) this.#endJoin();
    this.#reflector ??= this.#watch();
    // A new policy may come with the right that was missing, so it does not wait for a back-off.
    if (views.some(isNew)) this.#reflector.retryNow();
    this.#joins.retryNow();
  }

  /** The watch has been caught missing a change or, with an error, outliving the right to it. */
  relist(error?: ApiError): void {
    this.#reflector?.relist();
    // The reflector would not report its own error again.
    if (!error || this.#reflector?.error) return;
    this.collection.error = error;
    this.syncChanged();
  }

  stop(): void {
    this.#joins.stop();
    this.#endJoin();
    this.#reflector?.stop();
    if (this.#reflector) this.refusals.note(this.#reflector, false);
    this.collection.synced = false;
  }

  get #readsBody(): boolean {
    return this.collection.readsBody(this.#views);
  }

  #assign(views: readonly View[]): void {
    this.store.assign(this.collection, views, this.client.clock.now());
  }

  #watch(): Reflector {
    const { client, store, collection } = this;
    const sink: Sink = {
      beginList: () => {
        this.#endJoin();
        this.#assign(this.#views);
        store.beginList(collection);
      },
      put: (object) => {
        this.#join?.watched.add(identityKey(object.metadata));
        if (collection.synced) collection.news.versions++;
        this.#observe(object);
      },
      remove: ({ metadata }) => {
        this.#join?.watched.add(identityKey(metadata));
        collection.news.removals++;
        store.forget(collection, metadata, client.clock.now());
      },
      endList: () => store.endList(collection, client.clock.now()),
      failed: () => (collection.failedAt = monotonic.now()),
      syncChanged: () => {
        if (collection.error?.forbidden && reflector.synced) collection.grantedAt = monotonic.now();
        Object.assign(collection, { synced: reflector.synced, error: reflector.error });
        this.refusals.note(reflector, reflector.error?.forbidden === true);
        this.syncChanged();
        this.#joins.runSoon();
      },
    };
    const { namespace, fieldSelector } = collection;
    const restsWhenForbidden = () => this.#views.length === 0 && fieldSelector === undefined && this.refusals.areMany;
    const options = { ...this.limits, whole: this.#readsBody, namespace, fieldSelector, restsWhenForbidden };
    const reflector: Reflector = new Reflector(client, collection.kind, options, sink);
    return reflector;
  }

  #observe(object: KubeObject, joining?: ReadonlySet<View>): void {
    const { client, store, collection, limits } = this;
    store.observe(collection, object, client.clock.now(), joining);
    if (!limits || store.size <= limits.maxObjects) return;
    this.#assign([]);
    const most = limits.maxObjects.toLocaleString('en-US');
    const advice = 'narrow them with selector or names, or ask for a CleanupPolicy';
    const error = new ApiError(
      507,
      `the policies of one namespace may match ${most} objects; ${advice}`,
      RETRY_WHEN_FULL,
    );
    if (!joining) throw error;
    this.relist(error);
  }

  async #fill(failures: number): Promise<Result> {
    const { client, store, collection } = this;
    const views = this.#views.filter(({ listed }) => !listed);
    if (views.length === 0 || !collection.synced) return DONE;
    const join = (this.#join = { views: new Set(views), watched: new Set<string>(), abort: new AbortController() });
    const { signal } = join.abort;
    this.#assign(this.#views);
    try {
      const namespace = collection.namespace ?? onlyNamespaceOf(views);
      const options = { whole: this.#readsBody, share: this.limits?.share, namespace, signal };
      await visitAll(client, collection.kind, options, (object) => {
        if (!join.watched.has(identityKey(object.metadata))) this.#observe(object, join.views);
      });
      signal.throwIfAborted();
      store.listed(views);
      return DONE;
    } catch (thrown) {
      if (signal.aborted) return DONE;
      const error = toApiError(thrown);
      collection.failedAt = monotonic.now();
      // A continue token that has expired is routine.
      for (const view of views) if (error.status !== 410 || failures > 1) view.listError = error;
      return failed('unavailable', error);
    } finally {
      this.#endJoin();
      for (const view of views) view.invalidate();
    }
  }

  #endJoin(): void {
    this.#join?.abort.abort();
    this.#join = undefined;
  }
}

function onlyNamespaceOf(views: readonly View[]): string | undefined {
  const patterns = views.flatMap(
    ({ scope: { kind, policy } }) => (kind.namespaced && !policy.notice && policy.spec.namespaces) || ['*'],
  );
  const [only, another] = new Set(patterns);
  return another === undefined && /^[a-z0-9-]+$/.test(only ?? '') ? only : undefined;
}
