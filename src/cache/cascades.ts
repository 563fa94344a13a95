import { is, isCrd, resourceName } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { verdictOn, type Verdict } from '../graph/cascade/cascade.ts';
import { Graph } from '../graph/cascade/graph.ts';
import { isOutOfBounds, type Scope } from '../policy/evaluate/scope.ts';
import { containerKey, crdKeyOf, nodeOf, type Node, type Source } from '../graph/cascade/node.ts';
import type { Expiry } from '../policy/evaluate/expiry.ts';
import type { NamespaceSummary } from '../policy/evaluate/namespace.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import { identityKey, type Collection } from './collection.ts';
import { BOUND_FOR_DELETION, type Phases } from './phase.ts';
import { Instances } from './instances.ts';
import { isIn, type Entry, type View } from './view.ts';

const LEAVING: Phases = [...BOUND_FOR_DELETION, 'overdue', 'terminating'];

/** A CRD can be seen before discovery shows its kind, or before that has been listed. */
const INSTANCES_UNKNOWN: Verdict = {
  kept: { state: 'kept', reason: 'Unreadable', detail: 'its kind is not served, or has yet to be listed' },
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
  readonly instances = new Instances();
  readonly #graph = new Graph();
  /** The keys that a list under way has yet to show. */
  readonly #unlisted = new Map<Collection, Set<string>>();
  /** By key, whether each claim has an owner. */
  readonly #claims = new Map<Collection, Map<string, boolean>>();
  /** What a first list has changed, so that a large cascade is walked once and not for each of its objects. */
  readonly #unjudged = new Map<Collection, Set<Entry>>();
  /** Of the views whose objects can have dependents in any namespace. */
  #clusterScopes: readonly Scope[] = [];

  constructor(private readonly objects: Objects) {}

  /** Names all the views there are, before what they search is listed. */
  follow(views: readonly View[]): void {
    this.instances.follow(views);
    this.#clusterScopes = views.flatMap(({ scope }) => (scope.policy.deletes && !scope.kind.namespaced ? scope : []));
  }

  /** Without a claim, no deletion can take a volume. */
  hasClaimsIn(collection: Collection, which: 'any' | 'owned'): boolean {
    for (const isOwned of this.#claims.get(collection)?.values() ?? []) if (isOwned || which === 'any') return true;
    return false;
  }

  observe(collection: Collection, object: KubeObject, now: Instant): void {
    const key = identityKey(object.metadata);
    this.#unlisted.get(collection)?.delete(key);
    if (is(collection.kind, 'PersistentVolumeClaim')) {
      const claims = this.#claims.get(collection) ?? new Map<string, boolean>();
      this.#claims.set(collection, claims.set(key, !!object.metadata.ownerReferences?.length));
    }
    this.#set(collection, key, nodeOf(collection, object, this.instances.wants(collection)), now);
  }

  forget(collection: Collection, key: string, now: Instant): void {
    this.#claims.get(collection)?.delete(key);
    this.#set(collection, key, undefined, now);
  }

  beginList(collection: Collection): void {
    this.instances.beginList(collection);
    this.#unlisted.set(
      collection,
      new Set([...this.#graph.keysIn(collection), ...(this.#claims.get(collection)?.keys() ?? [])]),
    );
  }

  endList(collection: Collection, now: Instant): void {
    for (const key of this.#unlisted.get(collection) ?? []) this.forget(collection, key, now);
    this.#unlisted.delete(collection);
    this.instances.endList(collection);
    const entries = new Set(this.#unjudged.get(collection));
    this.#unjudged.delete(collection);
    if (this.instances.wants(collection)) {
      for (const crd of this.#entriesOf(crdKeyOf(collection.kind), undefined)) entries.add(crd);
    }
    for (const entry of entries) this.objects.review(entry, now);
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
    const showsInstances = (source: Source) =>
      resourceName(source.kind) === summary.name && !this.instances.isPartial(source);
    if (isCrd(scope.kind) && ![...searched].some(showsInstances)) return INSTANCES_UNKNOWN;
    const root = { scope, name: summary.name, key: identityKey(summary), propagation: expiry.propagation };
    return verdictOn(root, this.#graph, {
      searches: (source) => searched.has(source),
      willStay: (owner, { home }) => this.#willStay(owner, home),
      hasKeepMark: (name) => this.objects.namespace(name)?.keepMark !== undefined,
    });
  }

  #set(collection: Collection, key: string, node: Node | undefined, now: Instant): void {
    for (const version of this.#graph.set(collection, key, node)) {
      if (!this.#matters(version)) continue;
      const entries = [...this.#graph.above(version)].flatMap((above) => this.#entriesOf(above, version.home));
      if (!collection.synced && this.#unlisted.has(collection)) {
        const unjudged = this.#unjudged.get(collection) ?? new Set<Entry>();
        for (const entry of entries) unjudged.add(entry);
        this.#unjudged.set(collection, unjudged);
      } else for (const entry of entries) this.objects.review(entry, now);
    }
  }

  /** Whether it can hold a deletion back, or lead to something that does. */
  #matters({ key, holds, namespace, source }: Node): boolean {
    if (holds || this.#graph.hasBelow(key) || !source.kind.namespaced) return true;
    if (namespace === undefined || this.#clusterScopes.length === 0) return false;
    const isKept = this.objects.namespace(namespace)?.keepMark !== undefined;
    return isKept || this.#clusterScopes.some((scope) => isOutOfBounds(scope, namespace));
  }

  /** Two owners that fall due together must not each count on the other to keep their dependent. */
  #willStay(key: string, home: string | undefined): boolean {
    const node = this.#graph.find(key);
    const isKnown = node !== undefined || this.#entriesOf(key, home).length > 0;
    const isLeaving = (one: string) =>
      this.#graph.find(one)?.isTerminating === true ||
      this.#entriesOf(one, home).some(({ evaluations }) => evaluations.some((evaluation) => isIn(evaluation, LEAVING)));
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
