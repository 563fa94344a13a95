import type { Book } from '../decide/book.ts';
import type { Ledger } from '../decide/ledger.ts';
import { keepMarkOf } from '../decide/marks.ts';
import type { KubeObject } from '../decide/object.ts';
import type { NamespaceFacts } from '../decide/standing.ts';
import type { ServerClock } from '../kube/server-clock.ts';
import type { Sink } from '../kube/stream.ts';
import { is } from '../policy/kind.ts';

export type Intake = Omit<Sink, 'changed'>;

/** Carries a kind's objects into the ledger. Namespaces are both objects to judge and the setting of all others. */
export function intake(ledger: Ledger, book: Book, clock: ServerClock): Intake {
  const isNamespace = is(book.kind, 'Namespace');
  let unseen = new Set<string>();
  return {
    beginList() {
      ledger.beginList(book);
      if (isNamespace) unseen = new Set(ledger.namespaceNames());
    },
    put(object) {
      if (isNamespace) {
        unseen.delete(object.metadata.name);
        ledger.setNamespace(object.metadata.name, namespaceFacts(object), clock.now());
      }
      try {
        ledger.observe(book, object, clock.now());
      } catch {
        // An aggregated API can serve metadata of any shape. Without a resourceVersion the object is only reported.
        const { name, namespace, uid } = object.metadata;
        ledger.observe(book, { metadata: { name, namespace, uid } }, clock.now());
      }
    },
    endList() {
      for (const name of unseen) ledger.setNamespace(name, undefined, clock.now());
      ledger.endList(book, clock.now());
    },
    remove({ metadata }) {
      if (isNamespace) ledger.setNamespace(metadata.name, undefined, clock.now());
      ledger.forget(book, metadata, clock.now());
    },
  };
}

export function namespaceFacts(namespace: KubeObject): NamespaceFacts {
  return { name: namespace.metadata.name, labels: namespace.metadata.labels, keepMark: keepMarkOf(namespace) };
}
