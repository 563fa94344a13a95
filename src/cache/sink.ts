import { is } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { keepMarkOf } from '../evaluate/marks.ts';
import type { NamespaceSummary } from '../evaluate/state.ts';
import type { Sink } from '../kube/reflector.ts';
import type { ServerClock } from '../kube/server-clock.ts';
import type { Collection } from './collection.ts';
import type { Store } from './store.ts';

export type StoreSink = Omit<Sink, 'changed'>;

/** Carries a kind's objects into the ledger. Namespaces are both objects to judge and the setting of all others. */
export function sinkInto(store: Store, collection: Collection, clock: ServerClock): StoreSink {
  const isNamespace = is(collection.kind, 'Namespace');
  let unseen = new Set<string>();
  return {
    beginList() {
      store.beginList(collection);
      if (isNamespace) unseen = new Set(store.namespaceNames());
    },
    put(object) {
      if (isNamespace) {
        unseen.delete(object.metadata.name);
        store.setNamespace(object.metadata.name, summarizeNamespace(object), clock.now());
      }
      try {
        store.observe(collection, object, clock.now());
      } catch {
        // An aggregated API can serve metadata of any shape. Without a resourceVersion the object is only reported.
        const { name, namespace, uid } = object.metadata;
        store.observe(collection, { metadata: { name, namespace, uid } }, clock.now());
      }
    },
    endList() {
      for (const name of unseen) store.setNamespace(name, undefined, clock.now());
      store.endList(collection, clock.now());
    },
    remove({ metadata }) {
      if (isNamespace) store.setNamespace(metadata.name, undefined, clock.now());
      store.forget(collection, metadata, clock.now());
    },
  };
}

export function summarizeNamespace(namespace: KubeObject): NamespaceSummary {
  return { name: namespace.metadata.name, labels: namespace.metadata.labels, keepMark: keepMarkOf(namespace) };
}
