import type { Kind, Named } from '../../api/kind.ts';
import type { Labels } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { type Reference, type Referent, refersTo } from '../../graph/uses/reference.ts';
import type { Term } from '../../graph/uses/terms.ts';
import { termFor, type Tie, tiesOf } from '../../graph/uses/ties.ts';
import { evidentUse } from '../../graph/uses/well-known.ts';
import { MultiMap } from '../../runtime/multi-map.ts';

/** An object whose users are wanted. */
export interface Candidate<Entry> extends Referent {
  readonly uid: string;
  /** Absent for a ConfigMap that matters only for the names in its data. */
  readonly entry: Entry | undefined;
  /** Counts up as they arrive. A search knows only those that came before it began. */
  readonly serial: number;
  labels: Labels | undefined;
  evidentUse: string | undefined;
  ties: readonly Tie[];
}

const NO_TIES: readonly Tie[] = [];

/** The objects that a use can keep, by name, by namespace, and by what they are tied to. */
export class Candidates<Entry> {
  /** The serial of the newest. */
  latest = 0;
  readonly #byEntry = new Map<Entry, Candidate<Entry>>();
  readonly #byName = new MultiMap<Candidate<Entry>>();
  readonly #byNamespace = new MultiMap<Candidate<Entry>>();
  readonly #byTie = new MultiMap<Candidate<Entry>>();

  of(entry: Entry): Candidate<Entry> | undefined {
    return this.#byEntry.get(entry);
  }

  named(name: string): Iterable<Candidate<Entry>> {
    return this.#byName.get(name);
  }

  /** Many namespaces can have an object of one name, and one namespace can have very many objects. */
  *at(namespace: string | undefined, name: string): Generator<Candidate<Entry>> {
    for (const candidate of this.named(name)) if (candidate.namespace === namespace) yield candidate;
  }

  inNamespace(namespace: string | undefined): Iterable<Candidate<Entry>> {
    return this.#byNamespace.get(namespace ?? '');
  }

  tiedTo(namespace: string | undefined, term: Term): Iterable<Candidate<Entry>> {
    return this.#byTie.get(`${namespace ?? ''}/${term}`);
  }

  meantBy(reference: Reference): Candidate<Entry>[] {
    const { fits, namespace, name } = reference;
    const possible = fits ? (namespace === undefined ? this : this.inNamespace(namespace)) : this.named(name);
    return [...possible].filter((candidate) => refersTo(reference, candidate));
  }

  /** Takes in what this version says of itself. */
  describe(candidate: Candidate<Entry>, kind: Kind, object: KubeObject): void {
    const { reason, ties } = tiesOf(kind, object);
    this.#tie(candidate, ties);
    Object.assign(candidate, { labels: object.metadata.labels, evidentUse: evidentUse(kind, object) ?? reason });
  }

  add(entry: Entry | undefined, { kind }: Kind, identity: Named & { readonly uid?: string }): Candidate<Entry> {
    const known = entry && this.of(entry);
    if (known) return known;
    const { namespace, name, uid = '' } = identity;
    const serial = ++this.latest;
    const candidate = {
      kind,
      namespace,
      name,
      uid,
      entry,
      serial,
      labels: undefined,
      evidentUse: undefined,
      ties: NO_TIES,
    };
    if (entry) this.#byEntry.set(entry, candidate);
    this.#byName.add(name, candidate);
    this.#byNamespace.add(namespace ?? '', candidate);
    return candidate;
  }

  remove(candidate: Candidate<Entry> | undefined): void {
    if (!candidate) return;
    if (candidate.entry) this.#byEntry.delete(candidate.entry);
    this.#byName.delete(candidate.name, candidate);
    this.#byNamespace.delete(candidate.namespace ?? '', candidate);
    this.#tie(candidate, NO_TIES);
  }

  *[Symbol.iterator](): Iterator<Candidate<Entry>> {
    for (const namespace of this.#byNamespace.keys()) yield* this.#byNamespace.get(namespace);
  }

  #tie(candidate: Candidate<Entry>, ties: readonly Tie[]): void {
    const keyOf = (tie: Tie) => `${tie.namespace}/${termFor(tie)}`;
    for (const tie of candidate.ties) this.#byTie.delete(keyOf(tie), candidate);
    for (const tie of ties) this.#byTie.add(keyOf(tie), candidate);
    candidate.ties = ties;
  }
}
