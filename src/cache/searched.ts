import { is, type Kind } from '../api/kind.ts';
import { furtherKinds, isAlwaysSearched } from '../graph/cascade/kinds.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { Policy } from '../policy/policy.ts';
import type { Collection } from './collection.ts';
import type { Store } from './store.ts';
import type { View } from './view.ts';

/**
 * The collections in which one policy looks for what a deletion would take along, and whether they can be trusted.
 * `place` is the one namespace that a view reads, if it has one. What fails in another does not bear on it.
 */
export class Searched {
  readonly all: ReadonlySet<Collection>;
  /** Not those that only the wildcard reaches, which it passes over if they fail. */
  readonly #required: readonly Collection[];
  /** The claims that its deletions can take. */
  readonly #claims: 'any' | 'owned';

  constructor(
    private readonly policy: Policy,
    views: readonly View[],
    private readonly store: Store,
    catalog: Catalog | undefined,
  ) {
    const own = policy.deletes ? views : [];
    const kinds = catalog
      ? furtherKinds(
          policy,
          own.map(({ scope }) => scope.kind),
          catalog,
        )
      : [];
    const places = [...new Set(own.map(({ scope }) => scope.namespace))];
    const further = places.flatMap((place) =>
      kinds.map((kind) => store.collection(kind, kind.namespaced ? place : undefined)),
    );
    this.#claims = own.some(({ scope: { kind } }) => !kind.namespaced || is(kind, 'PersistentVolumeClaim'))
      ? 'any'
      : 'owned';
    const named = own.filter(({ scope }) => !scope.byWildcard || isAlwaysSearched(scope.kind));
    this.all = new Set([...own.map((view) => store.collectionOf(view)), ...further]);
    this.#required = [...new Set([...named.map((view) => store.collectionOf(view)), ...further])];
  }

  /** A kind that may not be read is a matter for a guard, which a policy can waive. */
  isCurrent(place: string | undefined): boolean {
    for (const collection of this.all) {
      const { synced, error } = collection;
      const isPassedOver = error !== undefined && (error.forbidden || !this.#required.includes(collection));
      if (!synced && !isPassedOver && bearsOn(collection, place)) return false;
    }
    return true;
  }

  /** The first that fails for another reason than a missing right. */
  get failed(): Collection | undefined {
    return this.#required.find(({ error }) => error && !error.forbidden);
  }

  /** The kinds that may not be read. A team's policy searches what it may. */
  forbidden(place?: string): Kind[] {
    const refused = this.#required.filter((collection) => collection.error?.forbidden && bearsOn(collection, place));
    if (refused.length === 0 || this.policy.tenant !== undefined) return [];
    // Roles in a namespace give no right on volumes, and none is needed until a deletion can take a claim.
    const hasClaims = [...this.all].some(
      (one) => bearsOn(one, place) && this.store.cascades.hasClaimsIn(one, this.#claims),
    );
    return [...new Set(refused.map(({ kind }) => kind))].filter((kind) => hasClaims || !is(kind, 'PersistentVolume'));
  }
}

function bearsOn({ namespace }: Collection, place: string | undefined): boolean {
  return place === undefined || namespace === undefined || namespace === place;
}
