import { is, type Kind, sameKind } from '../api/kind.ts';
import { type Labels, valueOf } from '../api/labels.ts';
import { type KubeObject, wellFormed } from '../api/object.ts';
import { protectionOf } from '../decide/protections.ts';
import { isNearItsEnd, objectStateOf, type Obstacle, type StateInput } from '../decide/state.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { graceEndOf } from '../graph/blockers/grace.ts';
import type { KeptByCascade, Verdict } from '../graph/cascade/verdict.ts';
import type { VersionOf } from '../graph/contents/reader.ts';
import { dueAt, type Expiry, expiryOf, postponed } from '../policy/evaluate/expiry.ts';
import { match } from '../policy/evaluate/match.ts';
import { type NamespaceSummary, summarizeNamespace } from '../policy/evaluate/namespace.ts';
import { noticeUnder } from '../policy/evaluate/notice.ts';
import { ownerIn, possibleOwners } from '../policy/evaluate/owner.ts';
import { deploysIn, redeployed } from '../policy/evaluate/redeployed.ts';
import { isAnnotated, type ObjectSummary, summarize } from '../policy/evaluate/summary.ts';
import { sinceUnused, unusedClockIn, type UseState } from '../policy/evaluate/unused.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { Cascades } from './cascades.ts';
import { Collection, type Identity, identityKey } from './collection.ts';
import { DeletionExpectation } from './expectation.ts';
import { Heap, NOWHERE } from './heap.ts';
import { PackedSummary } from './packed-summary.ts';
import { EXPIRED, PENDING_OR_STUCK } from './phase.ts';
import { Recreations } from './recreations.ts';
import { Uses } from './uses/uses.ts';
import { type Entry, type Evaluation, evaluationOf, type View, waitingOf } from './view.ts';

/** Unless it is a whole evaluation, the obstacle and the approval are those that the object had. */
type ViewExpiry = Pick<Evaluation, 'view' | 'expiry'> | Evaluation;

const DEFERRED: Expiry = { is: 'deferred' };
const UNMATCHED: Expiry = { is: 'unmatched' };

const PROVISIONAL_FOR = 10_000;

export interface StoreOptions {
  /** For a change of users, which comes with no time of its own. */
  readonly clock?: Clock;
  /** An expression that needs more steps than this on an object is deferred, so that it holds up no other policy. */
  readonly maxInlineSteps?: number;
  /** What a view's first list did not show is no concern of it, or one sweep would go on for as long as objects come. */
  readonly firstListOnly?: boolean | undefined;
  /** `advance` should be called no later than this. */
  readonly wakeAt?: (time: Instant) => void;
  /** A view has come to need another kind of users, or a search of one. */
  readonly needsUsers?: () => void;
}

/**
 * What every policy makes of every object that it matches. An object is evaluated when it arrives and then dropped.
 * Whatever can change without it (the time, its namespace, its rank) is applied to the small entry that remains.
 */
export class Store {
  /** Those whose cascade is judged again every few seconds, since not all that it rests on brings news. */
  readonly provisional = new Set<Entry>();
  readonly uses = new Uses(
    (entry) => {
      this.review(entry, (this.options.clock ?? Date).now());
      for (const { view } of entry.summary.termination ? entry.evaluations : []) view.invalidate();
    },
    () => this.options.needsUsers?.(),
  );
  readonly #collections = new Set<Collection>();
  readonly cascades = new Cascades({
    collections: this.#collections,
    collectionOf: (view) => this.collectionOf(view),
    namespace: (name) => this.namespace(name),
    review: (entry, now) => this.review(entry, now),
    now: () => (this.options.clock ?? Date).now(),
  });
  readonly #collectionsByIdentity = new WeakMap<Kind, Collection>();
  readonly #collectionsByKey = new Map<string, Collection>();
  readonly #namespaces = new Map<string, NamespaceSummary>();
  readonly #namespaceAnnotations = new Map<string, Labels | undefined>();
  readonly #wakeUps = new Heap<Entry>((a, b) => a.wakeAt < b.wakeAt);
  readonly #expectations = new Map<string, DeletionExpectation>();
  readonly #recreations = new Recreations();
  #unlistedNamespaces = new Set<string>();

  constructor(private readonly options: StoreOptions = {}) {}

  /** Kinds are equal by value. This is asked several times for each write, so it also remembers them by identity. */
  collection(kind: Kind, namespace?: string, name?: string): Collection {
    const isWhole = namespace === undefined && name === undefined;
    const known = isWhole ? this.#collectionsByIdentity.get(kind) : undefined;
    if (known) return known;
    const key = [kind.apiVersion, kind.plural, kind.kind, kind.namespaced, namespace, name].join();
    const collection = this.#collectionsByKey.get(key) ?? new Collection(kind, namespace, name);
    this.#collectionsByKey.set(key, collection);
    this.#collections.add(collection);
    if (isWhole) this.#collectionsByIdentity.set(kind, collection);
    return collection;
  }

  collectionOf({ scope }: View): Collection {
    return this.collection(scope.kind, scope.namespace);
  }

  readonly versionOf: VersionOf = (kind, namespace) => this.cascades.versionIn(this.collection(kind), namespace);

  /** How many objects it holds. */
  get size(): number {
    return [...this.#collections].reduce((sum, { size }) => sum + size, 0);
  }

  /** Sets the views of a kind. New ones fill as objects are observed; those left out are emptied. */
  assign(collection: Collection, views: readonly View[], now: Instant): void {
    const closed = new Set(collection.views);
    for (const view of views) closed.delete(view);
    collection.views = views;
    for (const entry of closed.size > 0 ? collection.within([...closed]) : []) {
      const remaining = entry.evaluations.filter(({ view }) => !closed.has(view));
      if (remaining.length < entry.evaluations.length) this.#update(entry, entry.summary, remaining, now);
      if (!this.#isOfInterest(entry)) collection.remove(entry);
    }
  }

  /** The kind is no longer watched, so nothing can be confirmed gone. */
  close(collection: Collection, now: Instant): void {
    // It may be watched both cluster-wide and in one namespace.
    const twins = [...this.#collections].filter(
      (other) => other !== collection && sameKind(other.kind, collection.kind),
    );
    for (const { summary } of collection) {
      if (!twins.some((twin) => twin.find(summary))) this.#expectations.delete(identityKey(summary));
    }
    this.assign(collection, [], now);
    this.cascades.clear(collection, now);
    collection.error = undefined;
    for (const entry of collection) collection.remove(entry);
    if (collection.namespace === undefined) return;
    this.#collections.delete(collection);
    for (const [key, known] of this.#collectionsByKey) if (known === collection) this.#collectionsByKey.delete(key);
  }

  /** Evaluates a version of an object. With `joining`, the other views have it from the watch, or will. */
  observe(collection: Collection, served: KubeObject, now: Instant, joining?: ReadonlySet<View>): void {
    const object = wellFormed(served);
    if (!joining && is(collection.kind, 'Namespace')) this.observeNamespace(object, now);
    if (!joining) this.cascades.observe(collection, object, now);
    const { namespace, resourceVersion } = object.metadata;
    const known = collection.find(object.metadata);
    const views = collection.viewsIn(namespace);
    // All the evaluations of an entry are of one version.
    const isPartial = joining && (!known || known.summary.resourceVersion === resourceVersion);
    const expiries: ViewExpiry[] = isPartial ? (known?.evaluations.filter(({ view }) => !joining.has(view)) ?? []) : [];
    let summary = isPartial ? known?.summary : undefined;
    for (const view of views) {
      if (isPartial && !joining.has(view)) continue;
      if (this.options.firstListOnly && view.listed && !(known && evaluationOf(known, view))) continue;
      const matched = match(view.scope, object, this.options.maxInlineSteps);
      if ((matched === false && !isAnnotatedBy(view, object)) || this.#seenAsAlias(view, object.metadata)) continue;
      summary ??= this.#summarize(collection.kind, object);
      const isDeferred = typeof matched === 'object' && matched.overBudget && this.options.maxInlineSteps !== undefined;
      if (matched === false) expiries.push({ view, expiry: UNMATCHED });
      else expiries.push({ view, expiry: isDeferred ? DEFERRED : expiryOf(view.scope, object, summary, matched) });
    }
    if (!known && !joining) this.#noteArrival(collection.kind, object, summary, expiries, now);
    if (!summary && !known) return;
    summary ??= this.#summarize(collection.kind, object);
    // A view that joins must find the very summary that the others have.
    if (summary !== known?.summary) summary = PackedSummary.of(summary);

    const entry = known ?? { summary, evaluations: [], wakeAt: Infinity, position: NOWHERE, epoch: 0 };
    entry.epoch = collection.epoch;
    if (!known) collection.add(entry);
    if (expiries.some(({ view }) => view.users?.uses === 'all')) {
      const { candidates } = this.uses;
      candidates.describe(candidates.add(entry, collection.kind, object.metadata), collection.kind, object);
    }
    this.#update(entry, summary, expiries, now);
    if (!this.#isOfInterest(entry)) collection.remove(entry);
  }

  /** Runs a deferred expression to its end. `object` must be the version that the entry holds. */
  evaluateDeferred(view: View, entry: Entry, object: KubeObject, now: Instant): void {
    const matched = match(view.scope, object);
    const expiries: ViewExpiry[] = entry.evaluations.filter((evaluation) => evaluation.view !== view);
    if (matched) expiries.push({ view, expiry: expiryOf(view.scope, object, entry.summary, matched) });
    else if (isAnnotatedBy(view, object)) expiries.push({ view, expiry: UNMATCHED });
    this.#update(entry, entry.summary, expiries, now);
    if (!this.#isOfInterest(entry)) this.collectionOf(view).remove(entry);
  }

  /** The watch says that an object is gone. */
  forget(collection: Collection, identity: Identity, now: Instant): void {
    if (is(collection.kind, 'Namespace')) this.setNamespace(identity.name, undefined, now);
    const entry = collection.find(identity);
    if (entry) this.#forget(collection, entry, now);
    this.cascades.forget(collection, identity, now);
  }

  #forget(collection: Collection, entry: Entry, now: Instant): void {
    const expectation = this.#expectations.get(identityKey(entry.summary));
    this.#expectations.delete(identityKey(entry.summary));
    this.#update(entry, entry.summary, [], now);
    collection.remove(entry);
    expectation?.confirmGone();
  }

  beginList(collection: Collection): void {
    collection.epoch++;
    this.cascades.beginList(collection);
    if (is(collection.kind, 'Namespace')) this.#unlistedNamespaces = new Set(this.#namespaces.keys());
  }

  /** Only a whole list proves that what it did not show is gone. */
  endList(collection: Collection, now: Instant): void {
    if (is(collection.kind, 'Namespace')) {
      for (const name of this.#unlistedNamespaces) this.setNamespace(name, undefined, now);
    }
    for (const entry of collection) if (entry.epoch !== collection.epoch) this.#forget(collection, entry, now);
    this.cascades.endList(collection, now);
    this.listed(collection.views);
  }

  /** A whole list has been evaluated for these views. */
  listed(views: readonly View[]): void {
    for (const view of views) {
      view.listed = true;
      this.uses.listed(view);
    }
  }

  namespace(name: string): NamespaceSummary | undefined {
    return this.#namespaces.get(name);
  }

  namespaces(): Iterable<NamespaceSummary> {
    return this.#namespaces.values();
  }

  get namespaceCount(): number {
    return this.#namespaces.size;
  }

  setNamespace(name: string, namespace: NamespaceSummary | undefined, now: Instant): void {
    const former = this.#namespaces.get(name);
    if (JSON.stringify(namespace) === JSON.stringify(former)) return;
    if (namespace) this.#namespaces.set(name, namespace);
    else for (const known of [this.#namespaces, this.#namespaceAnnotations]) known.delete(name);
    for (const collection of this.#collections) {
      // A cluster-scoped object can have dependents in any namespace.
      const isAbove = !collection.kind.namespaced && namespace?.keepMark !== former?.keepMark;
      for (const entry of collection.inNamespace(isAbove ? undefined : name)) this.review(entry, now);
    }
  }

  get nextWakeUp(): Instant {
    return this.#wakeUps.first?.wakeAt ?? Infinity;
  }

  advance(now: Instant): void {
    for (let entry = this.#wakeUps.first; entry && entry.wakeAt <= now; entry = this.#wakeUps.first) {
      this.review(entry, now);
    }
    this.options.wakeAt?.(this.nextWakeUp);
  }

  /** When the next of this view's waiting objects falls due. */
  nextDeadline(view: View): Instant {
    const { deadlines } = view;
    if (deadlines.first !== undefined) return deadlines.first;
    deadlines.reset();
    if (view.counters.waiting === 0) return Infinity;
    // An entry wakes no later than any of its deadlines, so none that wakes after the horizon has one before it.
    this.#wakeUps.explore((entry) => {
      deadlines.set(entry, waitingUntil(entry.summary, evaluationOf(entry, view)));
      return entry.wakeAt < deadlines.horizon;
    });
    return this.nextDeadline(view);
  }

  /** Brings an entry's states up to date. */
  review(entry: Entry, now: Instant): void {
    this.#update(entry, entry.summary, entry.evaluations, now);
  }

  reviewAll(view: View, now: Instant): void {
    for (const entry of this.collectionOf(view).within([view])) this.review(entry, now);
  }

  reviewProvisional(now: Instant): void {
    for (const entry of [...this.provisional]) this.review(entry, now);
  }

  /** What will keep a waiting object once its deadline has come, as things stand. */
  protectionAhead(view: View, entry: Entry, now: Instant): KeptByCascade | undefined {
    const { expiry, obstacle } = evaluationOf(entry, view) ?? {};
    if (!expiry) return undefined;
    const cascade = this.cascades.verdictOn(view, entry.summary, expiry, now);
    const input = this.#stateInputOf(entry, view, expiry, cascade, view.users?.stateOf(entry));
    const kept = protectionOf(input, Math.max(now, dueAt(entry.summary, expiry)));
    return kept ?? (obstacle?.state === 'kept' ? obstacle : undefined);
  }

  setObstacle(view: View, entry: Entry, obstacle: Obstacle | undefined, now: Instant): void {
    const withholdsNotice = view.noticeOf(entry) !== undefined && (obstacle?.state ?? 'kept') === 'kept';
    if (!view.has(entry, EXPIRED) && !withholdsNotice) return;
    if (obstacle?.state === 'tearingDown') view.invalidate();
    this.#amend(view, entry, { obstacle }, now);
  }

  /** Takes in what a search found to hold an object. A grace period that it no longer shows has ended by now. */
  noteBlockers(view: View, entry: Entry, explanation: Explanation, now: Instant): void {
    const former = view.memo(entry).graceEndsAt;
    const graceEndsAt = graceEndOf(explanation) ?? (former === undefined ? undefined : Math.min(former, now));
    if (graceEndsAt === former || !view.has(entry, PENDING_OR_STUCK)) return;
    view.remember(entry, { graceEndsAt });
    this.review(entry, now);
  }

  /** It stays approved for as long as it stays in the backlog. */
  approve(view: View, entry: Entry, now: Instant): void {
    this.#amend(view, entry, { isApproved: true }, now);
  }

  #amend(view: View, entry: Entry, change: Partial<Evaluation>, now: Instant): void {
    const amended = entry.evaluations.map((one) => (one.view === view ? { ...one, ...change } : one));
    this.#update(entry, entry.summary, amended, now);
  }

  /** Taken before a write to an object that the store holds, since the object may be gone before the reply comes. */
  expectationFor({ summary }: Entry): DeletionExpectation {
    const expectation = this.#expectations.get(identityKey(summary)) ?? new DeletionExpectation();
    this.#expectations.set(identityKey(summary), expectation);
    return expectation;
  }

  /** A DELETE was accepted. The object is pending until the watch says that it is gone. */
  asked({ scope }: View, entry: Entry, expectation: DeletionExpectation, now: Instant): void {
    expectation.askedAt = now;
    this.#recreations.deleted(scope, entry.summary, now);
    this.review(entry, now);
  }

  /** Who to tell about an object. */
  ownerOf(view: View, entry: Entry): string | undefined {
    const { namespace = '' } = entry.summary;
    const [labels, annotations] = [this.#namespaces.get(namespace)?.labels, this.#namespaceAnnotations.get(namespace)];
    return evaluationOf(entry, view)?.expiry.owner ?? ownerIn(view.scope.policy, { labels, annotations });
  }

  #stateInputOf(
    entry: Entry,
    view: View,
    expiry: Expiry,
    cascade: Verdict | undefined,
    use: UseState | undefined,
    obstacle?: Obstacle,
  ): StateInput {
    const { summary } = entry;
    return {
      scope: view.scope,
      summary,
      expiry,
      namespace: summary.namespace === undefined ? undefined : this.#namespaces.get(summary.namespace),
      askedAt: this.#expectations.get(identityKey(summary))?.askedAt,
      recreated: this.#recreations.isRecreated(view.scope, summary),
      amongLast: view.ranking?.isAmongLast(entry) ?? false,
      use,
      keptByCascade: cascade?.kept,
      obstacle,
      graceEndsAt: (summary.termination ?? obstacle) && view.memo(entry).graceEndsAt,
    };
  }

  /** The one place where evaluations change. */
  #update(entry: Entry, summary: ObjectSummary, expiries: readonly ViewExpiry[], now: Instant): void {
    const { summary: formerSummary, evaluations: formerEvaluations } = entry;
    const isTerminating =
      summary.termination !== undefined || this.#expectations.get(identityKey(summary))?.askedAt !== undefined;
    const displaced: Entry[] = [];
    let wakeAt = Infinity;

    if (this.provisional.size > 0) this.provisional.delete(entry);
    entry.summary = summary;
    if (!expiries.some(({ view }) => view.users)) this.uses.candidates.remove(this.uses.candidates.of(entry));
    const former = new Map(formerEvaluations.map((evaluation) => [evaluation.view, evaluation]));
    const evaluations = expiries.map((given) => {
      const { view } = given;
      const deployed = this.#redeployed(given, summary, former.get(view), now);
      const carried = 'phase' in given ? given : former.get(view);
      const cascade = isTerminating ? undefined : this.cascades.verdictOn(view, summary, deployed, now);
      const use = view.users?.stateOf(entry);
      const own = isTerminating ? deployed : whileUnused(view, summary, deployed, cascade, use, former.get(view), now);
      const expiry = postponed(summary, own, cascade?.until);
      if (cascade?.isProvisional) {
        this.provisional.add(entry);
        wakeAt = Math.min(wakeAt, now + PROVISIONAL_FOR);
      }
      const rank = expiry.is === 'timed' && !isTerminating ? expiry.rank : undefined;
      if (view.ranking) displaced.push(...view.ranking.set(entry, summary, rank));
      const { objectState, until } = objectStateOf(
        this.#stateInputOf(entry, view, expiry, cascade, use, carried?.obstacle),
        now,
      );
      wakeAt = Math.min(wakeAt, until);
      // Most objects are far from their end, and a candidate would double what each of them costs.
      if (view.users && (isTerminating || isNearItsEnd(view.scope, summary, expiry, now))) {
        this.uses.addCandidate(entry, view.scope.kind, summary);
      }
      return view.evaluation(expiry, objectState, carried?.obstacle, carried?.isApproved);
    });
    entry.evaluations = evaluations[0]?.view.share(evaluations) ?? evaluations;
    entry.wakeAt = wakeAt;
    if (wakeAt < Infinity) this.#wakeUps.put(entry);
    else this.#wakeUps.remove(entry);
    this.options.wakeAt?.(wakeAt);

    const record = (view: View, before: Evaluation | undefined, after: Evaluation | undefined) => {
      if (isAlike(before, after) && summary === formerSummary) return;
      view.setDeadline(entry, waitingUntil(summary, after));
      view.record(entry, before, after, isAnnotated(formerSummary));
    };
    for (const after of entry.evaluations) {
      record(after.view, former.get(after.view), after);
      former.delete(after.view);
    }
    for (const [view, before] of former) {
      displaced.push(...(view.ranking?.set(entry, summary, undefined) ?? []));
      record(view, before, undefined);
    }
    for (const other of displaced) this.review(other, now);
  }

  /** What was last seen stands, even before it is on the object. */
  #redeployed(
    { view, expiry }: ViewExpiry,
    summary: ObjectSummary,
    former: Evaluation | undefined,
    now: Instant,
  ): Expiry {
    if (expiry.is !== 'timed' || !expiry.deploys) return expiry;
    const seen = deploysIn(former?.expiry)?.at ?? summary.createdAt;
    return redeployed(view.scope, summary, expiry, { others: this.cascades.deploysTo(view, summary), seen, now });
  }

  /** Namespaces are both objects to evaluate and the setting of all others. */
  observeNamespace(namespace: KubeObject, now: Instant): void {
    this.#namespaceAnnotations.set(namespace.metadata.name, possibleOwners(namespace));
    this.#unlistedNamespaces.delete(namespace.metadata.name);
    this.setNamespace(namespace.metadata.name, summarizeNamespace(namespace), now);
  }

  #noteArrival(
    kind: Kind,
    object: KubeObject,
    summary: ObjectSummary | undefined,
    expiries: readonly ViewExpiry[],
    now: Instant,
  ): void {
    const isDue = ({ expiry }: ViewExpiry) => summary && dueAt(summary, expiry) <= Math.max(now, summary.createdAt);
    const dueUnder = expiries.filter(isDue).map(({ view }) => view.scope.policy.name);
    this.#recreations.appeared(kind, object.metadata, dueUnder, now);
  }

  /** An object that was written to is followed to its end, even if it stops matching on the way. */
  #isOfInterest(entry: Entry): boolean {
    return entry.evaluations.length > 0 || this.#expectations.has(identityKey(entry.summary));
  }

  /** One object may be served under two groups or versions. A policy that reaches both counts it once. */
  #seenAsAlias(view: View, identity: Identity): boolean {
    return view.aliases.some((alias) => {
      const entry = identity.uid ? this.collectionOf(alias).find(identity) : undefined;
      return entry !== undefined && evaluationOf(entry, alias) !== undefined;
    });
  }

  #summarize(kind: Kind, object: KubeObject): ObjectSummary {
    const { namespace } = object.metadata;
    return summarize(kind, object, namespace === undefined ? undefined : this.#namespaces.get(namespace)?.name);
  }
}

/** Whatever keeps it from inside may hide a use, so that stops its clock too. */
function whileUnused(
  { scope }: View,
  summary: ObjectSummary,
  expiry: Expiry,
  cascade: Verdict | undefined,
  own: UseState | undefined,
  former: Evaluation | undefined,
  now: Instant,
): Expiry {
  if (expiry.is !== 'timed' || !expiry.unused || !own) return expiry;
  const use = cascade?.kept && cascade.kept.reason !== 'Unreadable' ? 'used' : own;
  return sinceUnused(scope, summary, expiry, { use, former: unusedClockIn(former?.expiry), now });
}

function isAlike(before: Evaluation | undefined, after: Evaluation | undefined): boolean {
  if (before?.objectState !== after?.objectState || before?.isApproved !== after?.isApproved) return false;
  const [a, b] = [before?.expiry, after?.expiry];
  if (a?.is !== 'timed' || b?.is !== 'timed') return a?.is === b?.is;
  return a.lifetime === b.lifetime && a.deploys?.owed === b.deploys?.owed && a.unused?.phase === b.unused?.phase;
}

function waitingUntil(summary: ObjectSummary, evaluation: Evaluation | undefined): Instant {
  const waiting = waitingOf(evaluation);
  if (!evaluation || !waiting) return Infinity;
  const { policy } = evaluation.view.scope;
  const deadline = dueAt(summary, evaluation.expiry);
  const notice = waiting.notice === 'given' ? noticeUnder(policy, summary) : undefined;
  if (notice) return notice.deleteAt;
  return waiting.overdue ? Infinity : deadline;
}

function isAnnotatedBy({ scope: { policy, issuer } }: View, { metadata }: KubeObject): boolean {
  const has = (key: string | undefined) => key !== undefined && valueOf(metadata.annotations, key) !== undefined;
  return has(issuer && policy.notice?.key) || has(policy.unusedKey);
}
