import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { once } from '../../runtime/once.ts';
import { type Reference, type Referent, refersTo, type User } from './reference.ts';
import { referencesIn } from './references.ts';
import type { Holder } from './terms.ts';

/** All that is remembered of a built-in object. */
export interface Referrer extends Holder {
  readonly references: readonly Reference[];
}

/** The references to one kind in one namespace, or in any, by their name. */
interface Place {
  readonly referrers: Map<string, Set<Referrer>>;
  readonly patterns: Map<string, Reference>;
}

/** What the objects of one built-in kind refer to. */
export class ReferenceIndex {
  /** By the kind and the namespace that are referred to. A look-up builds no key, and tries only its own patterns. */
  readonly #places = new Map<string, Map<string | undefined, Place>>();

  /** `changed` hears when a reference gets its first referrer, or loses its last. */
  constructor(
    readonly kind: Kind,
    private readonly changed: (reference: Reference) => void,
  ) {}

  referencesIn(object: KubeObject): Reference[] {
    return referencesIn(this.kind, object).map((one) => this.#shared(one));
  }

  add(referrer: Referrer): void {
    for (const reference of referrer.references) {
      if (this.#referrersOf(reference)?.add(referrer)) continue;
      const places = once(this.#places, reference.to, () => new Map<string | undefined, Place>());
      const place = once(places, reference.namespace, (): Place => ({ referrers: new Map(), patterns: new Map() }));
      place.referrers.set(reference.name, new Set([referrer]));
      if (reference.fits) place.patterns.set(reference.name, reference);
      this.changed(reference);
    }
  }

  remove(referrer: Referrer): void {
    for (const reference of referrer.references) {
      const { to, namespace, name } = reference;
      const place = this.#places.get(to)?.get(namespace);
      const referrers = place?.referrers.get(name);
      if (!place || !referrers?.delete(referrer) || referrers.size > 0) continue;
      place.referrers.delete(name);
      place.patterns.delete(name);
      if (place.referrers.size === 0) this.#places.get(to)?.delete(namespace);
      this.changed(reference);
    }
  }

  has(reference: Reference, counts: (referrer: Referrer) => boolean): boolean {
    for (const referrer of this.#referrersOf(reference) ?? []) if (counts(referrer)) return true;
    return false;
  }

  userOf(referent: Referent): User | undefined {
    const places = this.#places.get(referent.kind);
    if (!places) return undefined;
    const [referrer] =
      referrersIn(places.get(referent.namespace), referent) ?? referrersIn(places.get(undefined), referent) ?? [];
    const reference = referrer?.references.find((one) => refersTo(one, referent));
    return (
      referrer && { kind: this.kind, namespace: referrer.namespace, name: referrer.name, field: reference?.field ?? '' }
    );
  }

  #referrersOf({ to, namespace, name }: Reference): Set<Referrer> | undefined {
    return this.#places.get(to)?.get(namespace)?.referrers.get(name);
  }

  /** The Pods of one workload all say the same, so they share one copy of it. */
  #shared(reference: Reference): Reference {
    const [other] = this.#referrersOf(reference) ?? [];
    return other?.references.find((one) => isSame(one, reference)) ?? reference;
  }
}

function referrersIn(place: Place | undefined, referent: Referent): Set<Referrer> | undefined {
  const byName = place?.referrers.get(referent.name);
  if (byName || !place) return byName;
  for (const [name, pattern] of place.patterns) if (refersTo(pattern, referent)) return place.referrers.get(name);
  return undefined;
}

function isSame(a: Reference, b: Reference | undefined): boolean {
  return a.name === b?.name && a.to === b.to && a.namespace === b.namespace && a.field === b.field;
}

export function sayTheSame(a: Referrer | undefined, b: Referrer | undefined): boolean {
  if (a?.terms !== b?.terms) return false;
  const [these = [], those = []] = [a?.references, b?.references];
  return these.length === those.length && these.every((reference, index) => isSame(reference, those[index]));
}
