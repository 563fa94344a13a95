import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { isPodTerminal } from '../../policy/evaluate/start.ts';
import type { ApiError } from '../../kube/errors.ts';
import { findMentions } from '../../graph/uses/mentions.ts';
import { ReferenceIndex, type Referrer } from '../../graph/uses/reference-index.ts';
import type { Referent, User } from '../../graph/uses/reference.ts';
import type { Candidate, Candidates } from './candidates.ts';

export interface SourceEvents<Entry> {
  /** Their users have changed. */
  readonly usersChanged: (candidates: Iterable<Candidate<Entry>>) => void;
  /** It has been read, or has failed. */
  readonly statusChanged: () => void;
}

/** What is known of the objects of one kind as users. */
interface Source<Entry> {
  readonly kind: Kind;
  /** The serial of the newest candidate whose users it knows. Negative until it has been read whole. */
  readonly covers: number;
  readonly synced: boolean;
  readonly error: ApiError | undefined;
  userOf(candidate: Candidate<Entry>): User | undefined;
}

/** Which objects of a built-in kind count as users. */
export interface Extent {
  readonly kind: Kind;
  /** Without one, the whole cluster. */
  readonly namespace: string | undefined;
  readonly skipsEndedPods: boolean;
}

/** A built-in kind. Its references are few and exact, so all are kept, and a watch keeps them current. */
export class BuiltInUsers<Entry> implements Source<Entry> {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly index: ReferenceIndex;
  covers = -1;
  synced = false;
  error: ApiError | undefined;

  constructor(
    private readonly extent: Extent,
    candidates: Candidates<Entry>,
    private readonly events: SourceEvents<Entry>,
  ) {
    this.kind = extent.kind;
    this.namespace = extent.namespace;
    this.index = new ReferenceIndex(this.kind, (reference) => events.usersChanged(candidates.meantBy(reference)));
  }

  /** Nothing if it refers to nothing, or does not count. */
  referrerOf(object: KubeObject): Referrer | undefined {
    return this.extent.skipsEndedPods && isPodTerminal(object) ? undefined : this.index.referrerOf(object);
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
export class CustomUsers<Entry> implements Source<Entry> {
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
    const put = (resource: KubeObject) => {
      const { namespace, name } = resource.metadata;
      findMentions(
        resource,
        (text) => candidates.named(text),
        (candidate, field) => {
          if (users.has(candidate)) return;
          const [user, isNews] = [{ kind, namespace, name, field: field() }, !this.#users.has(candidate)];
          // A use counts at once, and though the rest of the list should fail.
          for (const known of [users, this.#users]) known.set(candidate, user);
          if (isNews) this.events.usersChanged([candidate]);
        },
      );
    };
    return { put, end: () => this.#adopt(users, covers) };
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
