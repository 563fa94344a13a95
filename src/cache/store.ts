import { sameKind, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { dueAt, expiryOf, type Expiry } from '../evaluate/expiry.ts';
import { match } from '../evaluate/match.ts';
import { objectStateOf, type NamespaceSummary, type Obstacle, type StateInput } from '../evaluate/state.ts';
import { summarize, type ObjectSummary } from '../evaluate/summary.ts';
import type { Instant } from '../time/duration.ts';
import { Collection, type Identity } from './collection.ts';
import { evaluationOf, type Entry, type Evaluation } from './entry.ts';
import { DeletionExpectation } from './expectation.ts';
import { Heap, NOWHERE } from './heap.ts';
import { Recreations } from './recreations.ts';
import type { View } from './view.ts';

type ViewExpiry = Pick<Evaluation, 'view' | 'expiry'>;

/**
 * What every policy makes of every object that it matches. An object is judged when it arrives and then dropped.
 * Whatever can change without it (the time, its namespace, its rank) is applied to the small entry that remains.
 */
export class Store {
  readonly #collections = new Set<Collection>();
  readonly #collectionsByIdentity = new WeakMap<Kind, Collection>();
  readonly #namespaces = new Map<string, NamespaceSummary>();
  readonly #wakeUps = new Heap<Entry>((a, b) => a.wakeAt < b.wakeAt);
  readonly #expectations = new Map<string, DeletionExpectation>();
  readonly #recreations = new Recreations();

  /** Kinds are equal by value. This is asked several times for each write, so it also remembers them by identity. */
  collection(kind: Kind): Collection {
    const known = this.#collectionsByIdentity.get(kind);
    if (known) return known;
    const collection = [...this.#collections].find((other) => sameKind(other.kind, kind)) ?? new Collection(kind);
    this.#collections.add(collection);
    this.#collectionsByIdentity.set(kind, collection);
    return collection;
  }

  /** Sets the accounts of a kind. New ones fill as objects are observed; those left out are emptied. */
  assign(collection: Collection, views: readonly View[], now: Instant): void {
    const closed = new Set(collection.views.filter((view) => !views.includes(view)));
    collection.views = views;
    if (closed.size === 0) return;
    for (const entry of collection) {
      const remaining = entry.evaluations.filter(({ view }) => !closed.has(view));
      if (remaining.length < entry.evaluations.length) this.#settle(entry, entry.summary, remaining, now);
      if (!this.#isOfInterest(entry)) collection.remove(entry);
    }
  }

  /** The kind is no longer watched, so nothing can be confirmed gone. */
  close(collection: Collection, now: Instant): void {
    for (const { summary } of collection) this.#expectations.delete(summary.uid);
    this.assign(collection, [], now);
    for (const entry of collection) collection.remove(entry);
  }

  observe(collection: Collection, object: KubeObject, now: Instant): void {
    const known = collection.find(object.metadata);
    let summary: ObjectSummary | undefined;
    const expiries: ViewExpiry[] = [];
    for (const view of collection.views) {
      const matched = match(view.scope, object);
      if (matched === false || this.#seenAsAlias(view, object.metadata)) continue;
      summary ??= this.#summarize(collection.kind, object);
      expiries.push({ view, expiry: expiryOf(view.scope, object, summary, matched) });
    }
    if (!summary && !known) return this.#recreations.appeared(collection.kind, object.metadata, [], now);
    summary ??= this.#summarize(collection.kind, object);

    const entry = known ?? { summary, evaluations: [], wakeAt: Infinity, position: NOWHERE, epoch: 0 };
    entry.epoch = collection.epoch;
    if (!known) {
      const dueUnder = expiries
        .filter(({ expiry }) => dueAt(entry.summary, expiry) <= Math.max(now, entry.summary.createdAt))
        .map(({ view }) => view.scope.policy.name);
      this.#recreations.appeared(collection.kind, summary, dueUnder, now);
      collection.add(entry);
    }
    this.#settle(entry, summary, expiries, now);
    if (!this.#isOfInterest(entry)) collection.remove(entry);
  }

  /** The watch says that an object is gone. */
  forget(collection: Collection, identity: Identity, now: Instant): void {
    const entry = collection.find(identity);
    if (!entry) return;
    const expectation = this.#expectations.get(entry.summary.uid);
    this.#expectations.delete(entry.summary.uid);
    this.#settle(entry, entry.summary, [], now);
    collection.remove(entry);
    expectation?.confirmGone();
  }

  beginList(collection: Collection): void {
    collection.epoch++;
  }

  /** Only a whole list proves that what it did not show is gone. */
  endList(collection: Collection, now: Instant): void {
    for (const entry of collection) if (entry.epoch !== collection.epoch) this.forget(collection, entry.summary, now);
    for (const view of collection.views) view.listed = true;
  }

  namespace(name: string): NamespaceSummary | undefined {
    return this.#namespaces.get(name);
  }

  get namespaceCount(): number {
    return this.#namespaces.size;
  }

  namespaceNames(): Iterable<string> {
    return this.#namespaces.keys();
  }

  setNamespace(name: string, facts: NamespaceSummary | undefined, now: Instant): void {
    if (JSON.stringify(facts) === JSON.stringify(this.#namespaces.get(name))) return;
    if (facts) this.#namespaces.set(name, facts);
    else this.#namespaces.delete(name);
    for (const collection of this.#collections)
      for (const entry of collection.inNamespace(name)) this.review(entry, now);
  }

  get nextWakeUp(): Instant {
    return this.#wakeUps.first?.wakeAt ?? Infinity;
  }

  advance(now: Instant): void {
    for (let entry = this.#wakeUps.first; entry && entry.wakeAt <= now; entry = this.#wakeUps.first) {
      this.review(entry, now);
    }
  }

  /** When the next of this account's waiting objects falls due. */
  nextDeadline(view: View): Instant {
    if (view.nextDeadline !== undefined) return view.nextDeadline;
    let earliest = Infinity;
    // An entry wakes no later than any of its deadlines, so one that wakes after `earliest` cannot improve on it.
    this.#wakeUps.explore((entry) => {
      earliest = Math.min(earliest, waitingUntil(entry.summary, evaluationOf(entry, view)));
      return entry.wakeAt < earliest;
    });
    return (view.nextDeadline = earliest);
  }

  /** Brings an entry's standings up to date. */
  review(entry: Entry, now: Instant): void {
    this.#settle(entry, entry.summary, entry.evaluations, now);
  }

  setObstacle(view: View, entry: Entry, obstacle: Obstacle | undefined, now: Instant): void {
    if (!view.expired.has(entry)) return;
    if (obstacle) view.obstacles.set(entry, obstacle);
    else view.obstacles.delete(entry);
    this.review(entry, now);
  }

  /** Taken before a write to an object that the ledger holds, since the object may be gone before the reply comes. */
  expectationFor({ summary }: Entry): DeletionExpectation {
    const expectation = this.#expectations.get(summary.uid) ?? new DeletionExpectation();
    this.#expectations.set(summary.uid, expectation);
    return expectation;
  }

  /** A DELETE was accepted. The object is pending until the watch says that it is gone. */
  asked({ scope }: View, entry: Entry, expectation: DeletionExpectation, now: Instant): void {
    expectation.askedAt = now;
    this.#recreations.deleted(scope, entry.summary, now);
    this.review(entry, now);
  }

  stateInputOf(entry: Entry, view: View, expiry: Expiry): StateInput {
    const { summary } = entry;
    return {
      scope: view.scope,
      summary,
      expiry,
      namespace: summary.namespace === undefined ? undefined : this.#namespaces.get(summary.namespace),
      askedAt: this.#expectations.get(summary.uid)?.askedAt,
      recreated: this.#recreations.isRecreated(view.scope, summary),
      amongLast: view.ranking?.isAmongLast(entry) ?? false,
      obstacle: view.obstacles.get(entry),
    };
  }

  /** The one place where claims change. */
  #settle(entry: Entry, summary: ObjectSummary, expiries: readonly ViewExpiry[], now: Instant): void {
    const { summary: formerSummary, evaluations: formerEvaluations } = entry;
    const termination = summary.termination !== undefined || this.#expectations.get(summary.uid)?.askedAt !== undefined;
    const displaced: Entry[] = [];
    let wakeAt = Infinity;

    entry.summary = summary;
    const evaluations = expiries.map(({ view, expiry }) => {
      const rank = expiry.is === 'timed' && !termination ? expiry.rank : undefined;
      if (view.ranking) displaced.push(...view.ranking.set(entry, summary, rank));
      const { objectState, until } = objectStateOf(this.stateInputOf(entry, view, expiry), now);
      wakeAt = Math.min(wakeAt, until);
      return view.evaluation(expiry, objectState);
    });
    entry.evaluations = evaluations[0]?.view.share(evaluations) ?? evaluations;
    entry.wakeAt = wakeAt;
    if (wakeAt < Infinity) this.#wakeUps.put(entry);
    else this.#wakeUps.remove(entry);

    const post = (view: View, before: Evaluation | undefined, after: Evaluation | undefined) => {
      if (before && after && summary === formerSummary && before.objectState === after.objectState) return;
      view.moveDeadline(waitingUntil(formerSummary, before), waitingUntil(summary, after));
      view.post(entry, before, after);
    };
    const former = new Map(formerEvaluations.map((evaluation) => [evaluation.view, evaluation]));
    for (const after of entry.evaluations) {
      post(after.view, former.get(after.view), after);
      former.delete(after.view);
    }
    for (const [view, before] of former) {
      displaced.push(...(view.ranking?.set(entry, summary, undefined) ?? []));
      post(view, before, undefined);
    }
    for (const other of displaced) this.review(other, now);
  }

  /** An object that was written to is followed to its end, even if it stops matching on the way. */
  #isOfInterest(entry: Entry): boolean {
    return entry.evaluations.length > 0 || this.#expectations.has(entry.summary.uid);
  }

  /** One object may be served under two groups or versions. A policy that reaches both claims it once. */
  #seenAsAlias(view: View, identity: Identity): boolean {
    return view.aliases.some((alias) => {
      const entry = identity.uid ? this.collection(alias.scope.kind).find(identity) : undefined;
      return entry !== undefined && evaluationOf(entry, alias) !== undefined;
    });
  }

  #summarize(kind: Kind, object: KubeObject): ObjectSummary {
    const { namespace } = object.metadata;
    return summarize(kind, object, namespace === undefined ? undefined : this.#namespaces.get(namespace)?.name);
  }
}

function waitingUntil(summary: ObjectSummary, evaluation: Evaluation | undefined): Instant {
  return evaluation?.objectState?.state === 'waiting' ? dueAt(summary, evaluation.expiry) : Infinity;
}
