import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { recordSelector } from '../../api/release.ts';
import { findMentions, stemsOf } from '../../graph/uses/mentions.ts';
import { ReferenceIndex, type Referrer } from '../../graph/uses/reference-index.ts';
import type { Referent, User } from '../../graph/uses/reference.ts';
import { termsIn } from '../../graph/uses/terms-in.ts';
import { type Term, TermIndex } from '../../graph/uses/terms.ts';
import { releaseTerms } from '../../graph/uses/ties.ts';
import { KINDS_BESIDE_WORKLOADS } from '../../graph/uses/users.ts';
import type { ApiError } from '../../kube/errors.ts';
import { isPodTerminal } from '../../policy/evaluate/start.ts';
import { once } from '../../runtime/once.ts';
import type { Candidate, Candidates } from './candidates.ts';

export interface SourceEvents<Entry> {
  /** Their users have changed. */
  readonly usersChanged: (candidates: Iterable<Candidate<Entry>>) => void;
  /** A term has got its first holder there, or lost its last. */
  readonly termChanged: (source: BuiltInUsers<Entry>, namespace: string | undefined, term: Term) => void;
  /** It has been read, or has failed. */
  readonly statusChanged: () => void;
}

/** What is known of the objects of one kind as users. */
export interface UserSource {
  readonly kind: Kind;
  /** The serial of the newest candidate whose users it knows. Negative until it has been read whole. */
  readonly covers: number;
  readonly synced: boolean;
  readonly error: ApiError | undefined;
}

/** Which objects of a built-in kind count as users. */
export interface Extent {
  readonly kind: Kind;
  /** Without one, the whole cluster. */
  readonly namespace: string | undefined;
  readonly skipsEndedPods: boolean;
  /** Only the general rules need `terms`. For `releases`, it has only Helm's records, and only the terms of those. */
  readonly reads: 'references' | 'terms' | 'releases';
}

/** A built-in kind. Its references are few and exact, so all are kept, and a watch keeps them current. */
export class BuiltInUsers<Entry> implements UserSource {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly labelSelector: string | undefined;
  readonly index: ReferenceIndex;
  readonly terms: TermIndex<Referrer>;
  covers = -1;
  synced = false;
  error: ApiError | undefined;
  /** The Pods of one workload come in a row, and share one copy. */
  #lastTerms: string | undefined;

  constructor(
    private readonly extent: Extent,
    candidates: Candidates<Entry>,
    private readonly events: SourceEvents<Entry>,
  ) {
    this.kind = extent.kind;
    this.namespace = extent.namespace;
    this.labelSelector = extent.reads === 'releases' ? recordSelector() : undefined;
    this.terms = new TermIndex(this.kind, (namespace, term) => events.termChanged(this, namespace, term));
    this.index = new ReferenceIndex(this.kind, (reference) => events.usersChanged(candidates.meantBy(reference)));
  }

  /** Nothing if it says nothing of other objects, or does not count. */
  referrerOf(object: KubeObject): Referrer | undefined {
    const { skipsEndedPods, reads } = this.extent;
    if (skipsEndedPods && isPodTerminal(object)) return undefined;
    const { namespace, name } = object.metadata;
    const references = reads === 'releases' ? [] : this.index.referencesIn(object);
    const terms = reads === 'references' ? [] : reads === 'terms' ? termsIn(this.kind, object) : releaseTerms(object);
    if (terms.length === 0) return references.length > 0 ? { namespace, name, references } : undefined;
    const text = JSON.stringify(terms);
    if (text !== this.#lastTerms) this.#lastTerms = text;
    return { namespace, name, references, terms: this.#lastTerms };
  }

  add(referrer: Referrer): void {
    this.index.add(referrer);
    this.terms.add(referrer);
  }

  remove(referrer: Referrer): void {
    this.index.remove(referrer);
    this.terms.remove(referrer);
  }

  userOf(referent: Referent): User | undefined {
    return this.index.userOf(referent);
  }

  report(synced: boolean, error?: ApiError): void {
    Object.assign(this, { synced, error }, synced && { covers: Infinity });
    this.events.statusChanged();
  }
}

/** One list of a custom kind. Only `end` makes it count as whole. */
export interface Search {
  readonly put: (resource: KubeObject) => void;
  readonly end: () => void;
}

/** A custom kind. Any of its strings may be a reference, so only those that name a candidate are kept. */
export class CustomUsers<Entry> implements UserSource {
  covers = -1;
  error: ApiError | undefined;
  #users = new Map<Candidate<Entry>, User>();

  constructor(
    public kind: Kind,
    private readonly candidates: Candidates<Entry>,
    private readonly events: SourceEvents<Entry>,
  ) {}

  get synced(): boolean {
    return this.error === undefined;
  }

  userOf(candidate: Candidate<Entry>): User | undefined {
    return this.#users.get(candidate);
  }

  beginSearch(): Search {
    const { kind, candidates } = this;
    const covers = candidates.latest;
    const users = new Map<Candidate<Entry>, User>();
    const names = new Map<string | undefined, Set<string>>();
    const found = (candidate: Candidate<Entry>, userOf: () => User) => {
      if (users.has(candidate)) return;
      const [user, isNews] = [userOf(), !this.#users.has(candidate)];
      // A use counts at once, and though the rest of the list should fail.
      for (const known of [users, this.#users]) known.set(candidate, user);
      if (isNews) this.events.usersChanged([candidate]);
    };
    const put = (resource: KubeObject) => {
      const { namespace, name } = resource.metadata;
      if (namespace !== undefined) once(names, namespace, () => new Set<string>()).add(name);
      findMentions(
        resource,
        (text) => candidates.named(text),
        (candidate, field) => found(candidate, () => ({ kind, namespace, name, field: field() })),
      );
    };
    const end = () => {
      for (const [namespace, own] of names) {
        for (const candidate of candidates.inNamespace(namespace)) {
          const name = [...stemsOf(candidate.name)].findLast((stem) => own.has(stem));
          const how = 'is what it is named after';
          if (name === undefined || !KINDS_BESIDE_WORKLOADS.includes(candidate.kind)) continue;
          found(candidate, () => ({ kind, namespace, name, field: 'metadata.name', how }));
        }
      }
      this.#adopt(users, covers);
    };
    return { put, end };
  }

  fail(error: ApiError): void {
    this.error = error;
    this.events.statusChanged();
  }

  #adopt(users: Map<Candidate<Entry>, User>, covers: number): void {
    const freed = [...this.#users.keys()].filter((candidate) => !users.has(candidate));
    this.#users = users;
    Object.assign(this, { covers, error: undefined });
    this.events.usersChanged(freed);
    this.events.statusChanged();
  }
}
