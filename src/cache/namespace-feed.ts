import { NAMESPACE } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import { WatchedCollection } from '../kube/watched-collection.ts';
import type { Source } from './source.ts';
import type { Store } from './store.ts';

/** A team may get its Namespace but not watch it. So one watch of the operator's gives each team its own, and no other. */
export class NamespaceFeed {
  readonly #followers = new Map<string, () => void>();
  #namespaces: WatchedCollection<KubeObject> | undefined;

  constructor(private readonly client: Client) {}

  /** Stands in for the informer of Namespaces in this store. */
  follow(name: string, store: Store, syncChanged: () => void): Source {
    const collection = store.collection(NAMESPACE);
    const namespaces = (this.#namespaces ??= this.#watch());
    const update = () => {
      const [namespace, now] = [namespaces.items.get(name), this.client.clock.now()];
      if (namespace) store.observeNamespace(namespace, now);
      else store.setNamespace(name, undefined, now);
      const { synced, error } = namespaces;
      if (synced === collection.synced && error === collection.error) return;
      Object.assign(collection, { synced, error });
      syncChanged();
    };
    this.#followers.set(name, update);
    return { setViews: update, relist: () => namespaces.relist(), stop: () => this.#unfollow(name) };
  }

  #unfollow(name: string): void {
    this.#followers.delete(name);
    if (this.#followers.size > 0) return;
    this.#namespaces?.stop();
    this.#namespaces = undefined;
  }

  #watch(): WatchedCollection<KubeObject> {
    return new WatchedCollection<KubeObject>(this.client, NAMESPACE, {
      whole: false,
      keyOf: ({ metadata }) => metadata.name,
      valueOf: ({ metadata: { name, labels, annotations } }) => ({ metadata: { name, labels, annotations } }),
      changed: (name) => this.#followers.get(name)?.(),
      syncChanged: () => this.#followers.forEach((update) => update()),
    });
  }
}
