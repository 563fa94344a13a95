import { is, resourceName } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { verdictOn, type Verdict } from '../graph/cascade/cascade.ts';
import { Graph } from '../graph/cascade/graph.ts';
import { containerKey, nodeOf, type Node } from '../graph/cascade/node.ts';
import type { Expiry } from '../policy/evaluate/expiry.ts';
import type { NamespaceSummary } from '../policy/evaluate/namespace.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import { identityKey, type Collection } from './collection.ts';
import { BOUND_FOR_DELETION, type Phases } from './phase.ts';
import type { Entry, View } from './view.ts';
const LEAVING: Phases = [...BOUND_FOR_DELETION, 'overdue', 'terminating'];

/** A CRD can be seen before discovery shows its kind. */
const INSTANCES_UNKNOWN: Verdict = {
  kept: { state: 'kept', reason: 'Unreadable', detail: 'its kind is not served, so its instances cannot be listed' },
  until: undefined,
  isProvisional: true,
};

/** What the cascades need to know of the store. */
interface Objects {
  readonly collections: Iterable<Collection>;
  readonly namespace: (name: string) => NamespaceSummary | undefined;
  readonly review: (entry: Entry, now: Instant) => void;
}

/** Feeds the graph from every collection, and has an object judged again when something changes in its cascade. */
export class Cascades {
  readonly #graph = new Graph();
  /** The keys that a list under way has yet to show. */
  readonly #unlisted = new Map<Collection, Set<string>>();
  readonly #claims = new Map<Collection, Set<string>>();

  constructor(private readonly objects: Objects) {}

  /** Whether any claim has been seen there. Without one, no deletion can take a volume. */
  hasClaimsIn(collection: Collection): boolean {
    return !!this.#claims.get(collection)?.size;
  }

  observe(collection: Collection, object: KubeObject, now: Instant): void {
    const key = identityKey(object.metadata);
    this.#unlisted.get(collection)?.delete(key);
    if (is(collection.kind, 'PersistentVolumeClaim')) {
      this.#claims.set(collection, (this.#claims.get(collection) ?? new Set<string>()).add(key));
    }
    this.#set(collection, key, nodeOf(collection, object), now);
  }

  forget(collection: Collection, key: string, now: Instant): void {
    this.#claims.get(collection)?.delete(key);
    this.#set(collection, key, undefined, now);
  }

  beginList(collection: Collection): void {
    this.#unlisted.set(
      collection,
      new Set([...this.#graph.keysIn(collection), ...(this.#claims.get(collection) ?? [])]),
    );
  }

  endList(collection: Collection, now: Instant): void {
    for (const key of this.#unlisted.get(collection) ?? []) this.forget(collection, key, now);
    this.#unlisted.delete(collection);
  }

  close(collection: Collection, now: Instant): void {
    this.beginList(collection);
    this.endList(collection, now);
    this.#claims.delete(collection);
  }

  verdictOn({ scope, searched }: View, summary: ObjectSummary, expiry: Expiry): Verdict | undefined {
    // What a cluster-scoped object takes along can also be kept by its namespace.
    if (expiry.is !== 'timed' || searched.size === 0 || (this.#graph.holding === 0 && scope.kind.namespaced)) {
      return undefined;
    }
    const isCrd = is(scope.kind, 'CustomResourceDefinition', 'apiextensions.k8s.io');
    if (isCrd && ![...searched].some(({ kind }) => resourceName(kind) === summary.name)) return INSTANCES_UNKNOWN;
    const root = { scope, name: summary.name, key: identityKey(summary), propagation: expiry.propagation };
    return verdictOn(root, this.#graph, {
      searches: (source) => searched.has(source),
      willStay: (owner, { home }) => this.#willStay(owner, home),
      hasKeepMark: (name) => this.objects.namespace(name)?.keepMark !== undefined,
    });
  }

  #set(collection: Collection, key: string, node: Node | undefined, now: Instant): void {
    for (const version of this.#graph.set(collection, key, node)) {
      for (const above of this.#graph.above(version)) {
        for (const entry of this.#entriesOf(above, version.home)) this.objects.review(entry, now);
      }
    }
  }

  /** Two owners that fall due together must not each count on the other to keep their dependent. */
  #willStay(key: string, home: string | undefined): boolean {
    const node = this.#graph.find(key);
    const isKnown = node !== undefined || this.#entriesOf(key, home).length > 0;
    const isLeaving = (one: string) =>
      this.#graph.find(one)?.isTerminating === true ||
      this.#entriesOf(one, home).some(({ evaluations }) =>
        evaluations.some(({ phase }) => phase && LEAVING.includes(phase)),
      );
    return isKnown && ![key, ...(node ? this.#graph.above(node) : [])].some(isLeaving);
  }

  #entriesOf(key: string, home: string | undefined): Entry[] {
    return [...this.objects.collections].flatMap((collection) => {
      const { kind, views } = collection;
      if (views.length === 0) return [];
      const prefix = containerKey(kind, '');
      if (!prefix || !key.startsWith(prefix)) return collection.findByKey(home, key) ?? [];
      const name = key.slice(prefix.length);
      return [...collection.inNamespace(undefined)].filter(({ summary }) => summary.name === name);
    });
  }
}
