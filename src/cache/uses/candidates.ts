import type { Kind, Named } from '../../api/kind.ts';
import type { Labels } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { refersTo, type Reference, type Referent } from '../../graph/uses/reference.ts';
import { evidentUse } from '../../graph/uses/well-known.ts';

/** An object that a use can keep. */
export interface Candidate<Entry> extends Referent {
  readonly uid: string;
  readonly entry: Entry;
  /** Counts up as they arrive. A search of custom resources knows only those that came before it began. */
  readonly serial: number;
  labels: Labels | undefined;
  evidentUse: string | undefined;
}

/** The objects whose users are wanted, by name. */
export class Candidates<Entry> {
  /** The serial of the newest. */
  latest = 0;
  readonly #byEntry = new Map<Entry, Candidate<Entry>>();
  readonly #byName = new Map<string, Candidate<Entry>[]>();

  of(entry: Entry): Candidate<Entry> | undefined {
    return this.#byEntry.get(entry);
  }

  named(name: string): readonly Candidate<Entry>[] | undefined {
    return this.#byName.get(name);
  }

  meantBy(reference: Reference): Candidate<Entry>[] {
    const possible = reference.fits ? [...this] : (this.named(reference.name) ?? []);
    return possible.filter((candidate) => refersTo(reference, candidate));
  }

  /** With what this version says of itself. */
  put(entry: Entry, kind: Kind, object: KubeObject): void {
    const { labels } = object.metadata;
    Object.assign(this.add(entry, kind, object.metadata), { labels, evidentUse: evidentUse(kind, object) });
  }

  add(entry: Entry, { kind }: Kind, identity: Named & { readonly uid?: string }): Candidate<Entry> {
    const known = this.of(entry);
    if (known) return known;
    const { namespace, name, uid = '' } = identity;
    const serial = ++this.latest;
    const candidate = { kind, namespace, name, uid, entry, serial, labels: undefined, evidentUse: undefined };
    this.#byEntry.set(entry, candidate);
    if (!this.#byName.get(name)?.push(candidate)) this.#byName.set(name, [candidate]);
    return candidate;
  }

  remove(entry: Entry): void {
    const candidate = this.of(entry);
    if (!candidate) return;
    this.#byEntry.delete(entry);
    const namesakes = this.#byName.get(candidate.name) ?? [];
    namesakes.splice(namesakes.indexOf(candidate), 1);
    if (namesakes.length === 0) this.#byName.delete(candidate.name);
  }

  [Symbol.iterator](): Iterator<Candidate<Entry>> {
    return this.#byEntry.values();
  }
}
