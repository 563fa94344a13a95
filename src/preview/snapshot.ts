import { isDeepStrictEqual } from 'node:util';
import { currentStatus, newSweepRequest, policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { listAt, textAt } from '../api/json.ts';
import { is, NAMESPACE, namespaceOf, objectName, resourceName } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Status } from '../api/status.ts';
import { Backlog } from '../cache/backlog.ts';
import type { Collection } from '../cache/collection.ts';
import { type FinalizerPatch, plannedPatches } from '../cache/finalizer-patches.ts';
import { listFreezes, servesFreezes } from '../cache/freezes.ts';
import { Inspector } from '../cache/inspector.ts';
import { Lister } from '../cache/lister.ts';
import { OVERDUE } from '../cache/phase.ts';
import { byCollection, PolicyViews } from '../cache/policy-views.ts';
import { Store } from '../cache/store.ts';
import type { Entry, View } from '../cache/view.ts';
import { isApplication } from '../convert/defaults.ts';
import type { Facts } from '../decide/facts.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { BlockerSearch } from '../graph/blockers/search.ts';
import { ContentsReader } from '../graph/contents/reader.ts';
import type { Inspection } from '../graph/inspection/inspection.ts';
import type { PlannedStep } from '../graph/teardown/steps.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog, Discovery } from '../kube/discovery.ts';
import { type ApiError, toApiError } from '../kube/errors.ts';
import { get } from '../kube/list.ts';
import { Issuer, issuerOf } from '../policy/evaluate/issuer.ts';
import { UseWatches } from '../policy/evaluate/use-watches.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Globs } from '../policy/glob.ts';
import { isDryRun, type Policy } from '../policy/policy.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { factsFrom } from './facts.ts';
import { type Consumer, listFor, survivable } from './listing.ts';
import { builtInConsumer, owedSearches, unreadUsers } from './user-lists.ts';

/** What the inspection of one object has shown, or else why it could not tell. */
export interface Finding extends Partial<Pick<Inspection, 'kept' | 'forbidden'>> {
  /** Of the Namespace's teardown, if the policy has one. */
  readonly steps?: readonly PlannedStep[] | undefined;
  readonly doubt?: string | undefined;
}

/** Further views, and readers of whole objects, that share the lists of a plan. */
export interface Sharing {
  readonly views: readonly View[];
  readonly also: readonly Consumer[];
}

/** The operator's data path, run once: lists in place of watches, and no writer. */
export class Snapshot {
  readonly store: Store;
  readonly explanations = new Map<Entry, Explanation>();
  /** Those that the user may not get, and that are taken to carry no mark. */
  readonly assumedNamespaces = new Set<string>();
  freezes: readonly Freeze[] = [];
  /** Why they could not be read. */
  freezeError: ApiError | undefined;
  readonly search: BlockerSearch;
  readonly inspector: Inspector;
  readonly lister: Lister;
  /** The kinds of the owners of all that has been listed. */
  readonly ownerKinds = new Set<string>();
  readonly #policyViews = new Map<Policy, PolicyViews>();
  readonly #findings = new Map<View, Map<Entry, Finding>>();
  readonly #stored = new Map<string, StoredPolicy>();
  readonly #facts = new Map<Policy, Facts>();
  /** A read that began since then will do. On the monotonic clock. */
  readonly startedAt = monotonic.now();

  constructor(
    readonly client: Client,
    discovery: Discovery,
    private readonly catalog: Catalog,
    readonly progress: (doing: string) => void,
    /** Sees each listed object, for what the store does not keep of it. */
    private readonly onObject?: (object: KubeObject) => void,
  ) {
    this.store = new Store({ clock: client.clock });
    const reader = new ContentsReader(client, () => undefined);
    this.search = new BlockerSearch(client, reader, catalog);
    this.lister = new Lister(client, this.store);
    this.inspector = new Inspector(client, discovery, this.store, this.lister);
  }

  get now(): Instant {
    return this.client.clock.now();
  }

  /** Their status tells which notices count, and whether a sweep or a teardown has begun. */
  remember(stored: readonly StoredPolicy[]): this {
    for (const policy of stored) this.#stored.set(policyKey(policy.metadata), policy);
    return this;
  }

  /** The cluster's policy of that name. */
  storedAs({ name }: Policy): StoredPolicy | undefined {
    return this.#stored.get(name);
  }

  factsOf(policy: Policy): Facts {
    return this.#facts.get(policy) ?? this.#learnFacts(policy, undefined);
  }

  #learnFacts(policy: Policy, backlog: Backlog | undefined): Facts {
    const { freezes, client } = this;
    const [stored, status] = [this.#stored.get(policy.name), this.#statusOf(policy)];
    const policyViews = this.#policyViews.get(policy);
    const facts = factsFrom({ policy, stored, status, policyViews, freezes, backlog, clock: client.clock });
    this.#facts.set(policy, facts);
    return facts;
  }

  /** A file with another spec is an edit, which the status does not speak for. */
  #statusOf({ name, spec }: Policy): Status | undefined {
    const stored = this.#stored.get(name);
    return stored && isDeepStrictEqual(stored.spec, spec) ? currentStatus(stored) : undefined;
  }

  /** Counts it as the operator does. The policy's facts then go by that count. */
  countBacklog(policyViews: PolicyViews): Backlog {
    const { policy, counted } = policyViews;
    const patches = this.patches(counted).filter(({ removals }) => removals.some(({ at }) => at <= this.now));
    const due = new Map(patches.map((patch) => [patch.summary.uid, patch]));
    const [stored, status] = [this.#stored.get(policy.name), this.#statusOf(policy)];
    const backlog = new Backlog(policyViews, this.client.clock, () => ({ due, isComplete: true }), status);
    backlog.resumeApproval();
    const request = stored && status && newSweepRequest(stored, status.lastSweepRequest, this.now);
    if (request?.approvedAt !== undefined) backlog.approve(request.approvedAt);
    this.#learnFacts(policy, backlog);
    return backlog;
  }

  async readFreezes(): Promise<void> {
    try {
      if (servesFreezes(this.catalog)) this.freezes = await listFreezes(this.client);
      this.#facts.clear();
    } catch (thrown) {
      this.freezeError = survivable(thrown);
    }
  }

  /** With `home`, only objects of that namespace will be evaluated. */
  viewsOf(policy: Policy, protectedNamespaces: Globs, home?: string): PolicyViews {
    const { metadata, status } = this.#stored.get(policy.name) ?? {};
    const useWatches = new UseWatches(metadata?.uid ?? policy.name, metadata && (status?.useWatches ?? []));
    const parts = { issuer: this.#issuerFor(policy), useWatches, facts: () => this.factsOf(policy) };
    const policyViews = new PolicyViews(policy, protectedNamespaces, this.store, parts);
    this.#policyViews.set(policy, policyViews);
    policyViews.resolve(this.catalog, home);
    return policyViews;
  }

  /** A file's policy is an edit of the cluster's. */
  #issuerFor(policy: Policy): Issuer | undefined {
    const namesake = this.#stored.get(policy.name);
    if (!namesake || !policy.notice || isDryRun(policy.spec)) return undefined;
    const issuer = issuerOf(namesake, this.client.clock);
    issuer?.pauses.resume(this.now);
    return issuer?.hasTold(policy.spec) ? issuer : undefined;
  }

  /** Evaluates every object of these views' kinds, or those of one namespace. `also` shares the lists. */
  async count(views: readonly View[], namespace?: string, also: readonly Consumer[] = []): Promise<void> {
    if (namespace !== undefined) {
      this.store.assign(this.store.collection(NAMESPACE), views.filter(isOnNamespaces), this.now);
      await this.#getNamespaces([namespace]);
    }
    await this.read(views, { namespace, also: [...unreadUsers(views), ...also] });
    await this.readFreezes();
  }

  /** Lists what these views need and has yet to be listed. With `targetsOnly`, not what their objects take along. */
  async read(
    views: readonly View[],
    { namespace, also = [], targetsOnly }: { namespace?: string; also?: readonly Consumer[]; targetsOnly?: true } = {},
  ): Promise<void> {
    const { store } = this;
    store.cascades.follow([...new Set([...store.cascades.views, ...views])]);
    const unread: Collection[] = [];
    for (const [collection, own] of byCollection(store, views)) {
      const added = own.filter((view) => !collection.views.includes(view));
      store.assign(collection, [...collection.views, ...added], this.now);
      const isWanted = added.length > 0 || (!targetsOnly && isUnread(collection));
      if (isWanted && (namespace === undefined || collection.kind.namespaced)) unread.push(collection);
    }
    await listFor(this.client, [...unread.map((one) => this.#consumer(one, namespace)), ...also], this.progress);
    await this.#searchAgain(views);
    store.reviewProvisional(this.now);
    store.advance(this.now);
  }

  /** Like `count`. Where the cluster may not be read, a policy with exact namespaces reads just those. */
  async countPolicies(
    planned: readonly PolicyViews[],
    others: readonly PolicyViews[],
    sharing?: Sharing,
  ): Promise<View[]> {
    const own = () => planned.flatMap(({ views }) => views);
    const resources = new Set(own().map(({ scope }) => resourceName(scope.kind)));
    const isRelevant = ({ scope }: View) => resources.has(resourceName(scope.kind));
    const all = () => [...own(), ...others.flatMap(({ views }) => views).filter(isRelevant)];
    const wide = new Set(all());
    await this.count([...wide, ...(sharing?.views ?? [])], undefined, sharing?.also);
    for (const policyViews of planned) if (policyViews.narrow()) policyViews.resolve(this.catalog);
    const { store } = this;
    const places = planned.map(({ policy, views }) => {
      const isInside = !policy.namespaceSelector && views.every(({ scope }) => scope.kind.namespaced);
      return isInside ? policy.exactNamespaces : undefined;
    });
    const mayNotList = store.collection(NAMESPACE).error?.forbidden;
    if (mayNotList && places.every((names) => names !== undefined)) await this.#getNamespaces(places.flat());
    await this.read(all(), { also: unreadUsers(all().filter((view) => !wide.has(view))) });
    return all();
  }

  list(collection: Collection, namespace?: string): Promise<void> {
    return listFor(this.client, [this.#consumer(collection, namespace)], this.progress);
  }

  /** For one object: most of what it can take along lies in its namespace, if it has one. */
  listCascades(views: readonly View[], namespace: string | undefined): Promise<void> {
    this.store.cascades.follow(views);
    const unread = [...byCollection(this.store, views).keys()].filter(
      (one) => isUnread(one) && (namespace === undefined || !is(one.kind, 'Namespace')),
    );
    const consumers = unread.map((one) => this.#consumer(one, one.kind.namespaced ? namespace : undefined));
    return listFor(this.client, views.length > 0 ? consumers : [], this.progress);
  }

  /** For one object. Its own namespace comes first, since most users are there and most people may read it. */
  async findUsers(view: View, entry: Entry): Promise<void> {
    const { users, scope } = view;
    if (!users) return;
    this.store.uses.listed(view);
    const home = namespaceOf(scope.kind, entry.summary);
    const atHome = home === undefined ? [] : users.sources.builtIn.filter(({ kind }) => kind.namespaced);
    for (const consumers of [atHome.map((source) => builtInConsumer(source, home)), unreadUsers([view])]) {
      if (!users.useOf(entry)) await listFor(this.client, consumers, this.progress);
    }
    await this.#searchAgain([view]);
  }

  /** The data of a ConfigMap counts if that is in use itself, so each that turns up is searched for in its turn. */
  async #searchAgain(views: readonly View[]): Promise<void> {
    for (let owed = owedSearches(views); owed.length > 0; owed = owedSearches(views)) {
      await listFor(this.client, owed, this.progress);
    }
  }

  #consumer(collection: Collection, namespace: string | undefined): Consumer {
    const { store, client } = this;
    const begin = () => {
      store.beginList(collection);
      const end = () => {
        store.endList(collection, client.clock.now());
        collection.synced = true;
      };
      const put = (object: KubeObject) => {
        store.observe(collection, object, client.clock.now());
        this.onObject?.(object);
        for (const owner of listAt(object.metadata, 'ownerReferences')) {
          this.ownerKinds.add(textAt(owner, 'kind') ?? '');
        }
      };
      return { put, end };
    };
    return {
      kind: collection.kind,
      whole: collection.readsBody(),
      // An Application lies elsewhere than the Namespace whose clock it moves.
      namespace:
        collection.namespace ?? (collection.followsDeploys && isApplication(collection.kind) ? undefined : namespace),
      fieldSelector: collection.fieldSelector,
      begin,
      fail: (error) => (collection.error = error),
    };
  }

  /** Whoever has rights in a namespace may often get it, but not list them. Nothing is due in one that is not known. */
  async #getNamespaces(names: readonly string[]): Promise<void> {
    const collection = this.store.collection(NAMESPACE);
    const { put, end } = this.#consumer(collection, undefined).begin();
    collection.error = undefined;
    for (const name of new Set(names)) {
      try {
        const namespace = await get(this.client, NAMESPACE, { name });
        if (namespace) put(namespace);
      } catch (thrown) {
        if (!toApiError(thrown).forbidden) throw thrown;
        this.assumedNamespaces.add(name);
        this.store.observeNamespace({ metadata: { name } }, this.now);
      }
    }
    end?.();
  }

  async explain(view: View, entry: Entry): Promise<Explanation> {
    const item = { kind: view.scope.kind, summary: entry.summary };
    this.progress(`finding what holds ${objectName(item.kind, item.summary)}`);
    const explanation = this.explanations.get(entry) ?? (await this.search.explain(item, view.teardownOf(entry)));
    this.noteBlockers(view, entry, explanation);
    return explanation;
  }

  noteBlockers(view: View, entry: Entry, explanation: Explanation): void {
    this.explanations.set(entry, explanation);
    this.store.noteBlockers(view, entry, explanation, this.now);
  }

  patches(views: readonly View[]): FinalizerPatch[] {
    return [...plannedPatches(this.store, views, (entry) => this.explanations.get(entry)).values()];
  }

  findingsIn(view: View): Map<Entry, Finding> {
    const findings = this.#findings.get(view) ?? new Map<Entry, Finding>();
    this.#findings.set(view, findings);
    return findings;
  }

  waitsOnlyForNotice(view: View, entry: Entry): boolean {
    return view.has(entry, OVERDUE) && !this.findingsIn(view).get(entry)?.doubt;
  }
}

export function unseenKeepMark(namespace: string): string {
  return `cannot get the Namespace ${namespace}; a keep mark on it would keep all that is inside`;
}

function isUnread({ synced, error, roster }: Collection): boolean {
  return !error && (!synced || roster === 'partial');
}

function isOnNamespaces({ scope }: View): boolean {
  return is(scope.kind, 'Namespace');
}
