import pMap from 'p-map';
import { is } from '../api/kind.ts';
import { wellFormed, type KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import { ApiError, toApiError } from '../kube/errors.ts';
import { visitAll } from '../kube/list.ts';
import { monotonic } from '../runtime/clock.ts';
import { SharedReads } from '../runtime/shared-reads.ts';
import type { Collection } from './collection.ts';
import type { ReadLimits } from './informer.ts';
import type { Store } from './store.ts';

const REFUSAL_STANDS_FOR = 10_000;

export interface ListerOptions {
  readonly limits?: ReadLimits | undefined;
  /** For a team, which may not list volumes: those of its claims. */
  readonly volumes?: (() => Promise<readonly KubeObject[]>) | undefined;
  /** A polled collection has been read or refused, or a roster has been filled. */
  readonly syncChanged?: (collection: Collection) => void;
}

/** Brings the graph up to date by lists, where no watch does or where a watch is not to be relied on. */
export class Lister {
  readonly #reads = new WeakMap<Collection, SharedReads<undefined, string | undefined>>();
  #staleBefore = -Infinity;

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    private readonly options: ListerOptions = {},
  ) {}

  /** No list from before this call is reused. A new policy may come with new rights. */
  invalidate(): void {
    this.#staleBefore = monotonic.now();
  }

  /** Lists it, unless it was since this monotonic time. It passes over a refusal, and throws on any other failure. */
  async refresh(collection: Collection, namespace: string | undefined, since: number): Promise<void> {
    const { error, failedAt = -Infinity } = collection;
    const standsSince = Math.max(this.#staleBefore, monotonic.now() - REFUSAL_STANDS_FOR);
    if (collection.isPolled && error?.forbidden && failedAt >= standsSince) return;
    const reads =
      this.#reads.get(collection) ??
      new SharedReads((place: string | undefined) => this.list(collection, place).then(() => undefined));
    this.#reads.set(collection, reads);
    await reads.get(placeIn(collection, namespace), Math.max(since, this.#staleBefore)).catch((thrown: unknown) => {
      if (!toApiError(thrown).forbidden) throw thrown;
    });
  }

  async refreshAll(collections: readonly Collection[], namespace: string | undefined, since: number): Promise<void> {
    await pMap(collections, (one) => this.refresh(one, namespace, since), { concurrency: this.client.listsAtOnce });
  }

  /** Lists it afresh. Returns whether that has shown a mark which its watch has not. */
  async list(collection: Collection, namespace: string | undefined, visit?: (object: KubeObject) => void) {
    const { client, store } = this;
    const place = placeIn(collection, namespace);
    const search = store.cascades.beginSearch(collection, place);
    const [found, { roster }] = [{ isNews: false, isComplete: false }, collection];
    const report = (error?: ApiError) => place === collection.namespace && this.#report(collection, error);
    try {
      await this.#read(collection, place, (served) => {
        const object = wellFormed(served);
        found.isNews = search.put(object) || found.isNews;
        visit?.(object);
      });
      found.isComplete = true;
    } catch (thrown) {
      report(toApiError(thrown));
      throw thrown;
    } finally {
      search.end(found.isComplete, client.clock.now());
    }
    report();
    if (collection.roster !== roster) this.options.syncChanged?.(collection);
    return found.isNews;
  }

  async #read(collection: Collection, namespace: string | undefined, put: (object: KubeObject) => void) {
    const { kind, fieldSelector } = collection;
    const { limits, volumes } = this.options;
    if (volumes && is(kind, 'PersistentVolume')) {
      if (this.store.cascades.hasClaims) (await volumes()).forEach(put);
      return;
    }
    let count = 0;
    const options = { namespace, fieldSelector, whole: collection.readsBody([]), share: limits?.share };
    await visitAll(this.client, kind, options, (object) => {
      if (limits && ++count > limits.maxObjects) {
        throw new ApiError(
          507,
          `a team's policy searches ${limits.maxObjects.toLocaleString('en-US')} of a kind at most`,
        );
      }
      put(object);
    });
  }

  #report(collection: Collection, error: ApiError | undefined): void {
    if (!collection.isPolled) return;
    if (error) collection.failedAt = monotonic.now();
    // A passing failure is that of the one write which needed the list.
    if (error && !error.forbidden && collection.synced) return;
    if (collection.synced === !error && collection.error?.message === error?.message) return;
    Object.assign(collection, { synced: !error, error });
    this.options.syncChanged?.(collection);
  }
}

function placeIn({ kind, namespace }: Collection, wanted: string | undefined): string | undefined {
  return kind.namespaced ? (namespace ?? wanted) : undefined;
}
