import type { Kind, Named } from '../api/kind.ts';
import type { Entry } from './entry.ts';
import type { View } from './view.ts';

export interface Identity extends Named {
  readonly uid?: string | undefined;
}

/** The entries of one kind, by namespace and then by uid, and the accounts for which its objects are judged. */
export class Collection {
  views: readonly View[] = [];
  /** Counts the lists that have begun. */
  epoch = 0;
  readonly #byNamespace = new Map<string | undefined, Map<string, Entry>>();

  constructor(readonly kind: Kind) {}

  find(identity: Identity): Entry | undefined {
    return this.#byNamespace.get(identity.namespace)?.get(keyOf(identity));
  }

  add(entry: Entry): void {
    const entries = this.#byNamespace.get(entry.summary.namespace) ?? new Map<string, Entry>();
    this.#byNamespace.set(entry.summary.namespace, entries.set(keyOf(entry.summary), entry));
  }

  remove({ summary }: Entry): void {
    const entries = this.#byNamespace.get(summary.namespace);
    entries?.delete(keyOf(summary));
    if (entries?.size === 0) this.#byNamespace.delete(summary.namespace);
  }

  inNamespace(namespace: string): Iterable<Entry> {
    return this.#byNamespace.get(namespace)?.values() ?? [];
  }

  *[Symbol.iterator](): Generator<Entry> {
    for (const entries of this.#byNamespace.values()) yield* entries.values();
  }
}

/** Some aggregated APIs serve objects without a uid. */
function keyOf({ uid, name }: Identity): string {
  return uid === undefined || uid === '' ? name : uid;
}
