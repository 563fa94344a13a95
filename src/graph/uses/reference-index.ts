import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { type Reference, type Referent, refersTo, type User } from './reference.ts';
import { referencesIn } from './references.ts';
import type { Holder } from './terms.ts';

/** All that is remembered of a built-in object. */
export interface Referrer extends Holder {
  readonly references: readonly Reference[];
}

function keyOf({ to, namespace = '', name }: Pick<Reference, 'name'> & { to: string; namespace?: string | undefined }) {
  return `${to}/${namespace}/${name}`;
}

/** What the objects of one built-in kind refer to. */
export class ReferenceIndex {
  readonly #referrers = new Map<string, Set<Referrer>>();
  /** Those that it has ever referred to. Most kinds refer to few others, so most look-ups end here. */
  readonly #kinds = new Set<string>();
  readonly #patterns = new Map<string, Reference>();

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
      const key = keyOf(reference);
      if (this.#referrers.get(key)?.add(referrer)) continue;
      this.#referrers.set(key, new Set([referrer]));
      this.#kinds.add(reference.to);
      if (reference.fits) this.#patterns.set(key, reference);
      this.changed(reference);
    }
  }

  remove(referrer: Referrer): void {
    for (const reference of referrer.references) {
      const key = keyOf(reference);
      const referrers = this.#referrers.get(key);
      if (!referrers?.delete(referrer) || referrers.size > 0) continue;
      this.#referrers.delete(key);
      this.#patterns.delete(key);
      this.changed(reference);
    }
  }

  has(reference: Reference, counts: (referrer: Referrer) => boolean): boolean {
    for (const referrer of this.#referrers.get(keyOf(reference)) ?? []) if (counts(referrer)) return true;
    return false;
  }

  userOf(referent: Referent): User | undefined {
    if (!this.#kinds.has(referent.kind)) return undefined;
    const { kind: to, namespace, name } = referent;
    const [referrer] =
      this.#referrers.get(keyOf({ to, namespace, name })) ??
      this.#referrers.get(keyOf({ to, name })) ??
      this.#byPattern(referent) ??
      [];
    const reference = referrer?.references.find((one) => refersTo(one, referent));
    return (
      referrer && { kind: this.kind, namespace: referrer.namespace, name: referrer.name, field: reference?.field ?? '' }
    );
  }

  #byPattern(referent: Referent): Set<Referrer> | undefined {
    for (const [key, pattern] of this.#patterns) if (refersTo(pattern, referent)) return this.#referrers.get(key);
    return undefined;
  }

  /** The Pods of one workload all say the same, so they share one copy of it. */
  #shared(reference: Reference): Reference {
    const [other] = this.#referrers.get(keyOf(reference)) ?? [];
    return other?.references.find((one) => isSame(one, reference)) ?? reference;
  }
}

function isSame(a: Reference, b: Reference | undefined): boolean {
  return a.name === b?.name && a.to === b.to && a.namespace === b.namespace && a.field === b.field;
}

export function sayTheSame(a: Referrer | undefined, b: Referrer | undefined): boolean {
  if (a?.terms !== b?.terms) return false;
  const [these = [], those = []] = [a?.references, b?.references];
  return these.length === those.length && these.every((reference, index) => isSame(reference, those[index]));
}
