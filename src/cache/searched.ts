import { groupOf, is, isEvent, resourceName, type Kind } from '../api/kind.ts';
import { RELEASE } from '../api/release.ts';
import type { Sight } from '../graph/cascade/cascade.ts';
import { followsDeploys, isAlwaysSearched, searchOf, type Search } from '../graph/cascade/kinds.ts';
import type { Resources } from '../graph/cascade/links.ts';
import type { Unsearched } from '../graph/cascade/unsearched.ts';
import { supports, type Catalog, type ServedKind } from '../kube/discovery.ts';
import { CONFIG_MAP, EXTENSION, readsExtensions } from '../policy/evaluate/extension.ts';
import { isApplication } from '../policy/evaluate/gitops.ts';
import type { Policy } from '../policy/policy.ts';
import { namesKind, takesOutside } from '../policy/teardown.ts';
import type { Collection } from './collection.ts';
import type { View } from './view.ts';

/** What it needs of the store. */
interface Collections {
  collection(kind: Kind, namespace?: string, name?: string): Collection;
  collectionOf(view: View): Collection;
  readonly cascades: { hasClaimsIn(collection: Collection, which: 'any' | 'owned'): boolean };
}

export interface Searcher {
  readonly policy: Policy;
  readonly views: readonly View[];
  readonly isWaived: () => boolean;
  /** It reads with a user's rights, which say nothing of what the operator sees. */
  readonly isPreview: boolean;
}

/**
 * The collections in which one policy looks for what a deletion would take along, and whether they can be trusted.
 * `place` is the one namespace that a view reads, if it has one. What fails in another does not bear on it.
 */
export class Searched implements Sight {
  readonly sources = new Set<Collection>();
  readonly search: Search;
  /** Its cascades can hold objects by their place or their name, so the graph must know every one. */
  readonly needsRosters: boolean;
  readonly tearsDownReleases: boolean;
  /** Not those that only the wildcard reaches, which it passes over if they fail. */
  readonly #required = new Set<Collection>();
  /** The policy waits while one of these fails. Any other is listed before each DELETE, where that takes something. */
  readonly #essential = new Set<Collection>();
  /** The cluster-wide collections for which Roles in the policy's namespaces may stand in, and whether they do. */
  readonly #replaceable = new Map<Collection, boolean>();
  readonly #named: readonly Kind[];
  #hasBeenTried = false;

  constructor(
    private readonly searcher: Searcher,
    private readonly store: Collections,
    private readonly catalog: Catalog,
  ) {
    const { policy, views } = searcher;
    this.#named = views.flatMap(({ scope }) => (scope.byWildcard ? [] : scope.kind));
    this.search = this.searchIn(catalog);
    for (const view of policy.deletes ? views : []) {
      if (view.scope.byWildcard) this.sources.add(store.collectionOf(view));
      else this.#require(store.collectionOf(view), true);
    }
    for (const kind of this.search.kinds) {
      for (const collection of this.#collectionsOf(kind)) this.#require(collection, isAlwaysSearched(kind));
    }
    this.tearsDownReleases = policy.deletes && !!policy.teardown?.steps.some((step) => namesKind(step, RELEASE));
    if (this.tearsDownReleases) this.#require(store.collection(RELEASE), false);
    if (readsExtensions(policy)) this.#require(store.collection(CONFIG_MAP, undefined, EXTENSION), true);
    this.needsRosters = this.search.isClusterWide || [...this.sources].some(({ kind }) => isApplication(kind));
  }

  searchIn(catalog: Catalog): Search {
    return searchOf(this.searcher.policy, this.#named, catalog);
  }

  /** All that must be read for it. A refused cluster-wide watch goes on being tried. */
  get wanted(): Collection[] {
    return [...this.sources, ...this.#replaceable.keys()];
  }

  reads(collection: Collection): boolean {
    return this.sources.has(collection) || this.#replaceable.has(collection);
  }

  hasSourcesOf({ sources }: Searched): boolean {
    return sources.size === this.sources.size && [...sources].every((source) => this.sources.has(source));
  }

  get seesEveryKind(): boolean {
    return this.search.isOfEveryKind;
  }

  get isWaived(): boolean {
    return this.searcher.isWaived();
  }

  /** A cluster-wide right has been refused or granted since it chose its collections. */
  get isOutdated(): boolean {
    for (const [{ error }, isReplaced] of this.#replaceable) {
      if (isReplaced ? !error : error?.forbidden) return true;
    }
    return false;
  }

  /** Each collection has been read or refused at least once. */
  get hasBeenTried(): boolean {
    return (this.#hasBeenTried ||= !this.isOutdated && [...this.sources].every(({ synced, error }) => synced || error));
  }

  get followsDeploys(): boolean {
    return followsDeploys(this.searcher.policy);
  }

  kindOf({ group, kind }: Resources): ServedKind | undefined {
    return this.catalog.preferred.find((served) => is(served, kind, group));
  }

  takesOutside(kind: Kind): boolean {
    return takesOutside(this.searcher.policy, kind);
  }

  accountsFor(resources: Resources): boolean {
    const { group, kind: name, namespace = '' } = resources;
    const { catalog, searcher, search } = this;
    const { spec, tenant, exactNamespaces } = searcher.policy;
    const kind = this.kindOf(resources);
    if (!kind) return !catalog.unavailable.some((apiVersion) => groupOf(apiVersion) === group);
    if (isEvent(kind) || !supports(kind, 'list', 'delete')) return true;
    const isInReach =
      search.isClusterWide || !exactNamespaces || (kind.namespaced && exactNamespaces.includes(namespace));
    if (!isInReach) return false;
    const sources = [...this.sources].filter((source) => is(source.kind, name, group) && source.name === undefined);
    if (sources.length === 0) return spec.cascadeKinds !== undefined && (kind.namespaced || tenant === undefined);
    return searcher.isPreview || sources.some((source) => bearsOn(source, namespace) && !source.error);
  }

  /** A kind that may not be read is a matter for a guard, which a policy can waive. */
  isCurrent(place: string | undefined): boolean {
    for (const collection of this.sources) {
      const isRead = collection.synced && (!this.needsRosters || collection.roster === 'whole');
      if (!isRead && bearsOn(collection, place) && (!collection.error || this.#stops(collection))) return false;
    }
    return !this.isOutdated;
  }

  /** The first whose failure the policy waits for. */
  get failed(): Collection | undefined {
    return [...this.#essential].find((collection) => this.#stops(collection));
  }

  /** Those of which only a list can tell how they stand now. */
  unwatched(place: string | undefined): Collection[] {
    const unwatched: Collection[] = [];
    for (const collection of this.#required) {
      const { isPolled, error } = collection;
      if ((isPolled || (error && !error.forbidden)) && bearsOn(collection, place)) unwatched.push(collection);
    }
    return unwatched;
  }

  /** What it cannot read, though it should. */
  unsearched(place?: string): Unsearched {
    const forbidden = new Map<string, Kind>();
    for (const collection of this.#required) {
      const { kind, error, name } = collection;
      if (!error?.forbidden || name !== undefined || !bearsOn(collection, place)) continue;
      if (this.#replaceable.get(collection) !== false && this.needs(kind, place)) {
        forbidden.set(resourceName(kind), kind);
      }
    }
    return { forbidden: [...forbidden.values()], unavailable: this.search.unavailable };
  }

  /** Not a kind that only the wildcard reaches. */
  requires(collection: Collection): boolean {
    return this.#required.has(collection) && this.needs(collection.kind, undefined);
  }

  /** Roles in a namespace give no right on volumes, and none is needed until a deletion can take a claim. */
  needs(kind: Kind, place: string | undefined): boolean {
    if (!is(kind, 'PersistentVolume')) return true;
    const { views } = this.searcher;
    const takesAny =
      this.search.isClusterWide ||
      this.searcher.policy.deletesReleases ||
      views.some(({ scope }) => is(scope.kind, 'PersistentVolumeClaim'));
    return [...this.sources].some(
      (one) => bearsOn(one, place) && this.store.cascades.hasClaimsIn(one, takesAny ? 'any' : 'owned'),
    );
  }

  #stops(collection: Collection): boolean {
    const { error, name } = collection;
    return error !== undefined && this.#essential.has(collection) && (!error.forbidden || name !== undefined);
  }

  #require(collection: Collection, isEssential: boolean): void {
    this.sources.add(collection);
    this.#required.add(collection);
    if (isEssential) this.#essential.add(collection);
  }

  #collectionsOf(kind: Kind): Collection[] {
    const { store, search } = this;
    const { policy, views } = this.searcher;
    const own = views.filter(({ scope }) => resourceName(scope.kind) === resourceName(kind));
    if (own[0] && !(search.isClusterWide && own[0].scope.namespace)) return own.map((view) => store.collectionOf(view));
    const places = kind.namespaced && !search.isClusterWide ? policy.exactNamespaces : undefined;
    if (places && policy.tenant !== undefined) return places.map((place) => store.collection(kind, place));
    const wide = store.collection(kind);
    const isReplaced = wide.error?.forbidden === true;
    if (places) this.#replaceable.set(wide, isReplaced);
    return places && isReplaced ? places.map((place) => store.collection(kind, place)) : [wide];
  }
}

function bearsOn({ namespace }: Collection, place: string | undefined): boolean {
  return place === undefined || namespace === undefined || namespace === place;
}
