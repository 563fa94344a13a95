import type { Kind, Named } from '../../api/kind.ts';
import { MultiMap } from '../../runtime/multi-map.ts';
import { once } from '../../runtime/once.ts';

/* An object holds terms: short facts about it that the general rules look up, each as `type:text`. */

export type TermType =
  /** Of a workload: a word in its command, arguments or variables; one of them that may select a label; its account. */
  | 'word'
  | 'label'
  | 'account'
  /** Of a role: a kind of which it may read every object. */
  | 'reads'
  /** Of a binding: its role, each subject, and the two together. */
  | 'role'
  | 'subject'
  | 'grant'
  /** Of what another object is tied to. */
  | 'exists';

export type Term = `${TermType}:${string}`;

export function partsOf(term: Term): [type: TermType, text: string] {
  const colon = term.indexOf(':');
  return [term.slice(0, colon) as TermType, term.slice(colon + 1)];
}

/** An object with its terms. They are one string of JSON, which is small and keeps no larger text alive. */
export interface Holder extends Named {
  readonly terms?: string | undefined;
}

export function termsOf({ terms }: Holder): readonly Term[] {
  return terms === undefined ? [] : (JSON.parse(terms) as Term[]);
}

/** Which objects of one built-in kind hold each term, by namespace. */
export class TermIndex<Some extends Holder = Holder> {
  readonly #byNamespace = new Map<string | undefined, MultiMap<Some>>();

  /** `changed` hears when a term gets its first holder in a namespace, or loses its last. */
  constructor(
    readonly kind: Kind,
    private readonly changed: (namespace: string | undefined, term: Term) => void,
  ) {}

  add(holder: Some): void {
    if (holder.terms === undefined) return;
    const holders = once(this.#byNamespace, holder.namespace, () => new MultiMap<Some>());
    const terms = termsOf(holder);
    const news = terms.filter((term) => !holders.has(term));
    for (const term of terms) holders.add(term, holder);
    for (const term of news) this.changed(holder.namespace, term);
  }

  remove(holder: Some): void {
    const [holders, terms] = [this.#byNamespace.get(holder.namespace), termsOf(holder)];
    if (!holders) return;
    for (const term of terms) holders.delete(term, holder);
    if (holders.size === 0) this.#byNamespace.delete(holder.namespace);
    for (const term of terms) if (!holders.has(term)) this.changed(holder.namespace, term);
  }

  holdersOf(namespace: string | undefined, term: Term): Iterable<Some> {
    return this.#byNamespace.get(namespace)?.get(term) ?? [];
  }

  /** The text of each term of this type. */
  *textsIn(namespace: string, type: TermType): Generator<string> {
    for (const term of this.#byNamespace.get(namespace)?.keys() ?? []) {
      if (term.startsWith(`${type}:`)) yield term.slice(type.length + 1);
    }
  }

  hasAnyIn(namespace: string | undefined): boolean {
    return this.#byNamespace.has(namespace);
  }
}

/** The first object that holds the term, in any of these. */
export function holderOf(
  indexes: readonly TermIndex[],
  namespace: string | undefined,
  term: Term,
): (Named & { readonly kind: Kind }) | undefined {
  for (const index of indexes) {
    for (const { name } of index.holdersOf(namespace, term)) return { kind: index.kind, namespace, name };
  }
  return undefined;
}
