import type { Kind, Named } from '../api/kind.ts';
import { reachesInto } from '../policy/evaluate/match.ts';
import type { ApiError } from '../kube/errors.ts';
import { PackedSummary } from './packed-summary.ts';
import type { Entry, SyncStatus, View } from './view.ts';
import { packUid } from '../api/uid.ts';
import { hasLinks } from '../graph/cascade/links.ts';
import { nameSelector } from '../kube/list.ts';
import { hasTemplate } from '../policy/evaluate/deploys.ts';

export interface Identity extends Named {
  readonly uid?: string | undefined;
}

const REMEMBERED_NAMESPACES = 10_000;

/** The entries of one kind, in all namespaces or in one, indexed by namespace and uid, and the views for which its objects are evaluated. */
export class Collection implements SyncStatus {
  synced = false;
  error: ApiError | undefined;
  grantedAt?: number;
  failedAt?: number;
  /** No watch follows it. It is listed when a decision rests on it. */
  isPolled = false;
  /** Whether the graph has all of its objects, and not only those with an owner, a mark or a link. */
  roster: 'none' | 'partial' | 'whole' = 'none';
  /** Some Namespace's clock goes by its objects. */
  followsDeploys = false;
  /** Counts the lists that have begun. */
  epoch = 0;
  /** Counts what the watch has shown: new versions, and objects that went. */
  readonly news = { versions: 0, removals: 0 };
  readonly #byNamespace = new Map<string | undefined, Map<string, Entry>>();
  readonly #viewsByNamespace = new Map<string, readonly View[]>();
  #views: readonly View[] = [];

  constructor(
    readonly kind: Kind,
    readonly namespace?: string,
    /** Present if it has only the objects of this name. */
    readonly name?: string,
  ) {}

  get fieldSelector(): string | undefined {
    return this.name && nameSelector(this.name);
  }

  /** A watch shows each change to it. */
  get isWatched(): boolean {
    return this.synced && !this.isPolled;
  }

  get size(): number {
    return [...this.#byNamespace.values()].reduce((sum, entries) => sum + entries.size, 0);
  }

  get views(): readonly View[] {
    return this.#views;
  }

  set views(views: readonly View[]) {
    this.#views = views;
    this.#viewsByNamespace.clear();
  }

  /** Whether these views, or the graph, need more of its objects than their metadata. */
  readsBody(views = this.#views): boolean {
    return (
      hasLinks(this.kind) || (this.followsDeploys && hasTemplate(this.kind)) || views.some(({ readsBody }) => readsBody)
    );
  }

  /** The views that an object here can match, so that an event costs nothing for the policies of other namespaces. */
  viewsIn(namespace: string | undefined): readonly View[] {
    if (namespace === undefined) return this.#views;
    let views = this.#viewsByNamespace.get(namespace);
    if (views) return views;
    if (this.#viewsByNamespace.size >= REMEMBERED_NAMESPACES) this.#viewsByNamespace.clear();
    views = this.#views.filter(({ scope }) => reachesInto(scope, namespace));
    this.#viewsByNamespace.set(namespace, views);
    return views;
  }

  find(identity: Identity): Entry | undefined {
    return this.#byNamespace.get(identity.namespace)?.get(identityKey(identity));
  }

  /** By its `identityKey`. */
  findByKey(namespace: string | undefined, key: string): Entry | undefined {
    return this.#byNamespace.get(this.kind.namespaced ? namespace : undefined)?.get(key);
  }

  add(entry: Entry): void {
    const entries = this.#byNamespace.get(entry.summary.namespace) ?? new Map<string, Entry>();
    this.#byNamespace.set(entry.summary.namespace, entries.set(identityKey(entry.summary), entry));
  }

  remove({ summary }: Entry): void {
    const entries = this.#byNamespace.get(summary.namespace);
    entries?.delete(identityKey(summary));
    if (entries?.size === 0) this.#byNamespace.delete(summary.namespace);
  }

  inNamespace(namespace: string | undefined): Iterable<Entry> {
    return this.#byNamespace.get(namespace)?.values() ?? [];
  }

  /** Every entry that one of these views can hold, and perhaps others. */
  *within(views: readonly View[]): Generator<Entry> {
    for (const [namespace, entries] of this.#byNamespace) {
      if (namespace === undefined || views.some(({ scope }) => reachesInto(scope, namespace))) yield* entries.values();
    }
  }

  *[Symbol.iterator](): Generator<Entry> {
    for (const entries of this.#byNamespace.values()) yield* entries.values();
  }
}

/** Some aggregated APIs serve objects without a uid. */
export function identityKey(identity: Identity): string {
  if (identity instanceof PackedSummary) return identity.packedUid;
  const { uid, name } = identity;
  return uid === undefined || uid === '' ? name : packUid(uid);
}
