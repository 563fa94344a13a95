import { isDeepStrictEqual } from 'node:util';
import { conditionOf, currentStatus, newSweepRequest, policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { is, NAMESPACE, namespaceOf, objectName, resourceName } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { hasBlockers, plannedPatches, type FinalizerPatch } from '../cache/finalizer-patches.ts';
import { BlockerSearch } from '../graph/blockers/search.ts';
import { Backlog } from '../cache/backlog.ts';
import type { Collection } from '../cache/collection.ts';
import { listFreezes, servesFreezes } from '../cache/freezes.ts';
import { byCollection, PolicyViews } from '../cache/policy-views.ts';
import { Store } from '../cache/store.ts';
import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { ContentsReader } from '../graph/contents/reader.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import { takesExtensions } from '../policy/evaluate/extension.ts';
import { Issuer, issuerOf, keepsNotices } from '../policy/evaluate/issuer.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { TearingDown } from '../decide/state.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog, Discovery } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { get } from '../kube/list.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Globs } from '../policy/glob.ts';
import { compileStored, isDryRun, type Policy } from '../policy/policy.ts';
import { BegunTeardowns } from '../graph/teardown/begun.ts';
import { teardownUnderWay, unlistable } from '../graph/teardown/progress.ts';
import { planSteps, type PlannedStep } from '../graph/teardown/steps.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { Inspector, needsInspection } from '../graph/inspection/inspector.ts';
import type { Inspection, KeptByAnother } from '../graph/inspection/inspection.ts';
import { builtInConsumer, customConsumer, listFor, survivable, type Consumer } from './listing.ts';
import type { Status } from '../api/status.ts';
import type { Facts } from '../decide/facts.ts';
import { factsFrom } from './facts.ts';
import { OVERDUE, PENDING_OR_STUCK, TO_DELETE } from '../cache/phase.ts';
import { heldBack } from '../decide/guards.ts';

/** What the inspection of one object has shown, or else why it could not tell. */
export interface Finding extends Partial<Omit<Inspection, 'contents'>> {
  /** Of the Namespace's teardown, if the policy has one. */
  readonly steps?: readonly PlannedStep[] | undefined;
  readonly doubt?: string | undefined;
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
  readonly #inspector: Inspector;
  readonly #findings = new Map<View, Map<Entry, Finding>>();
  readonly #stored = new Map<string, StoredPolicy>();
  readonly #facts = new Map<Policy, Facts>();
  readonly #since = monotonic.now();

  constructor(
    private readonly client: Client,
    discovery: Discovery,
    private readonly catalog: Catalog,
    private readonly progress: (doing: string) => void,
  ) {
    this.store = new Store({ clock: client.clock });
    const reader = new ContentsReader(client);
    this.search = new BlockerSearch(client, reader, catalog);
    this.#inspector = new Inspector(client, discovery, reader);
  }

  get now(): Instant {
    return this.client.clock.now();
  }

  /** Their status tells which notices count, and whether a sweep or a teardown has begun. */
  remember(stored: readonly StoredPolicy[]): this {
    for (const policy of stored) this.#stored.set(policyKey(policy.metadata), policy);
    return this;
  }

  factsOf(policy: Policy): Facts {
    return this.#facts.get(policy) ?? this.#learnFacts(policy, undefined);
  }

  #learnFacts(policy: Policy, backlog: Backlog | undefined): Facts {
    const { catalog, freezes, client } = this;
    const [stored, status] = [this.#stored.get(policy.name), this.#statusOf(policy)];
    const facts = factsFrom({ policy, stored, status, catalog, freezes, backlog, clock: client.clock });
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
    } catch (thrown) {
      this.freezeError = survivable(thrown);
    }
  }

  /** With `home`, only objects of that namespace will be evaluated. */
  viewsOf(policy: Policy, protectedNamespaces: Globs, home?: string): PolicyViews {
    const policyViews = new PolicyViews(policy, protectedNamespaces, this.store, this.#issuerFor(policy));
    policyViews.resolve(this.catalog, home);
    return policyViews;
  }

  /** A file's policy is an edit of the cluster's. */
  #issuerFor(policy: Policy): Issuer | undefined {
    const namesake = this.#stored.get(policy.name);
    if (!namesake || !policy.notice || isDryRun(policy.spec)) return undefined;
    const older = compileStored(namesake);
    return 'policy' in older && keepsNotices(older.policy, policy) ? issuerOf(namesake) : undefined;
  }

  /** Evaluates every object of these views' kinds, or those of one namespace. `also` shares the lists. */
  async count(views: readonly View[], namespace?: string, also: readonly Consumer[] = []): Promise<void> {
    const { store, client } = this;
    const collections = byCollection(store, views);
    for (const [collection, own] of collections) store.assign(collection, own, client.clock.now());
    if (namespace !== undefined) await this.#getNamespaces([namespace]);
    const targets = [...collections.keys()]
      .filter(({ kind }) => namespace === undefined || kind.namespaced)
      .map((collection) => this.#consumer(collection, namespace));
    await listFor(client, [...targets, ...unreadUsers(views), ...also], this.progress);
    await this.readExtensions(views, namespace);
    await this.readFreezes();
    store.advance(client.clock.now());
  }

  /** Like `count`. Where the cluster may not be read, a policy with exact namespaces reads just those. */
  async countPolicies(planned: readonly PolicyViews[], others: readonly PolicyViews[]): Promise<View[]> {
    const own = () => planned.flatMap(({ views }) => views);
    const resources = new Set(own().map(({ scope }) => resourceName(scope.kind)));
    const isRelevant = ({ scope }: View) => resources.has(resourceName(scope.kind));
    const all = () => [...own(), ...others.flatMap(({ views }) => views).filter(isRelevant)];
    const wide = new Set(all());
    await this.count([...wide]);
    for (const policyViews of planned) if (policyViews.narrow()) policyViews.resolve(this.catalog);
    const { store, client } = this;
    const places = planned.map(({ policy, views }) => {
      const isInside = !policy.namespaceSelector && views.every(({ scope }) => scope.kind.namespaced);
      return isInside ? policy.exactNamespaces : undefined;
    });
    const mayNotList = store.collection(NAMESPACE).error?.forbidden;
    if (mayNotList && places.every((names) => names !== undefined)) await this.#getNamespaces(places.flat());
    const narrow = byCollection(
      store,
      own().filter((view) => !wide.has(view)),
    );
    for (const [collection, views] of narrow) {
      if (views.length === 0) continue;
      store.assign(collection, [...collection.views, ...views], client.clock.now());
      await this.list(collection);
    }
    await listFor(client, unreadUsers(all().filter((view) => !wide.has(view))), this.progress);
    store.advance(client.clock.now());
    return all();
  }

  list(collection: Collection, namespace?: string): Promise<void> {
    return listFor(this.client, [this.#consumer(collection, namespace)], this.progress);
  }

  /** For one object. Its own namespace comes first, since most users are there and most people may read it. */
  async findUsers(view: View, entry: Entry): Promise<void> {
    const { users, scope } = view;
    if (!users) return;
    this.store.uses.listed(view);
    const home = namespaceOf(scope.kind, entry.summary);
    const atHome = home === undefined ? [] : users.sources.builtIn.filter(({ kind }) => kind.namespaced);
    for (const consumer of [...atHome.map((source) => builtInConsumer(source, home)), ...unreadUsers([view])]) {
      if (!users.useOf(entry)) await listFor(this.client, [consumer], this.progress);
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
      return { put: (object: KubeObject) => store.observe(collection, object, client.clock.now()), end };
    };
    const whole = collection.views.some(({ readsBody }) => readsBody);
    return {
      kind: collection.kind,
      whole,
      namespace: collection.namespace ?? namespace,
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

  async readExtensions(views: readonly View[], namespace?: string): Promise<void> {
    if (!views.some(({ scope }) => takesExtensions(scope))) return;
    const { extensions } = this.store;
    await extensions.list(this.client, namespace).catch((thrown: unknown) => (extensions.error = survivable(thrown)));
  }

  /** Takes the looks that the operator would take before it acts: at what may keep an object, and for blockers. */
  async investigate(views: readonly View[]): Promise<void> {
    for (const view of views) {
      for (const entry of [...view.entries(TO_DELETE), ...this.#expiring(view)]) await this.inspect(view, entry);
      await this.findBlockers(view);
    }
  }

  async findBlockers(view: View): Promise<void> {
    const { kind, policy } = view.scope;
    for (const entry of view.entries(PENDING_OR_STUCK)) {
      const isStuck = entry.evaluations.some(({ objectState }) => objectState?.state === 'stuck');
      const mayRemoveFinalizers = policy.removals.size > 0 && hasBlockers(kind, entry.summary);
      if (isStuck || mayRemoveFinalizers || view.teardownOf(entry)) await this.explain(view, entry);
    }
  }

  async explain(view: View, entry: Entry): Promise<Explanation> {
    const item = { kind: view.scope.kind, summary: entry.summary };
    this.progress(`finding what holds ${objectName(item.kind, item.summary)}`);
    const explanation = this.explanations.get(entry) ?? (await this.search.explain(item, view.teardownOf(entry)));
    this.explanations.set(entry, explanation);
    return explanation;
  }

  patches(views: readonly View[]): FinalizerPatch[] {
    return [...plannedPatches(this.store, views, (entry) => this.explanations.get(entry)).values()];
  }

  /** Waiting, and either a Namespace with a deadline or within its notice. */
  #expiring(view: View): Entry[] {
    const { scope } = view;
    if (!needsInspection(scope)) return [];
    return [...this.store.collectionOf(view)].filter((entry) => {
      const { objectState, expiry } = evaluationOf(entry, view) ?? {};
      if (!expiry || objectState?.state !== 'waiting') return false;
      return is(scope.kind, 'Namespace') ? dueAt(entry.summary, expiry) < Infinity : objectState.notice !== undefined;
    });
  }

  findingsIn(view: View): ReadonlyMap<Entry, Finding> {
    return this.#findings.get(view) ?? new Map<Entry, Finding>();
  }

  waitsOnlyForNotice(view: View, entry: Entry): boolean {
    return view.has(entry, OVERDUE) && !this.findingsIn(view).get(entry)?.doubt;
  }

  async inspect(view: View, entry: Entry): Promise<void> {
    const { scope } = view;
    if (!needsInspection(scope)) return;
    this.progress(`looking for what keeps ${objectName(scope.kind, entry.summary)}`);
    const findings = this.#findings.get(view) ?? new Map<Entry, Finding>();
    this.#findings.set(view, findings);
    try {
      const finding = await this.#find(view, entry);
      findings.set(entry, finding);
      this.store.setObstacle(view, entry, finding.kept ?? this.#teardownOf(view, entry, finding), this.now);
    } catch (error) {
      const doubt = toApiError(error).message;
      findings.set(entry, { doubt });
      this.store.setObstacle(view, entry, { state: 'failed', forbidden: false, detail: doubt }, this.now);
    }
  }

  async #find(view: View, entry: Entry): Promise<Finding> {
    const { scope } = view;
    const { teardown } = scope.policy;
    const { contents, kept, ...found } = await this.#inspector.inspect(scope, entry.summary, this.#since);
    if (kept) return { ...found, kept: this.#asOperatorSees(scope, kept) };
    const error = teardown && contents && unlistable(teardown, contents);
    if (error) throw error;
    // The operator's missing right says nothing of what is inside, and may be granted long before the deadline.
    const mayMissSomething = view.has(entry, OVERDUE) || found.unavailable.length > 0;
    const blocked = mayMissSomething && heldBack({ action: 'inspect', kind: scope.kind }, this.factsOf(scope.policy));
    const doubt = blocked && blocked.is === 'blocked' ? blocked.message : undefined;
    return { ...found, doubt, steps: teardown && contents && planSteps(teardown, contents) };
  }

  /** The user may see more inside a Namespace than the operator does. */
  #asOperatorSees({ kind, policy }: Scope, kept: KeptByAnother): KeptByAnother {
    const stored = this.#stored.get(policy.name);
    const reason = stored && is(kind, 'Namespace') ? conditionOf(stored, 'LookInside')?.reason : undefined;
    if (reason !== 'Waived') return kept;
    const doubt = `but it goes unless the operator may list ${resourceName(kept.by)}; see the condition LookInside`;
    return { ...kept, detail: `${kept.detail}, ${doubt}` };
  }

  /** Under a schedule or `haltAbove`, only status can tell that a teardown which has deleted nothing has had its turn. */
  #teardownOf(view: View, entry: Entry, { steps }: Finding): TearingDown | undefined {
    const { teardown, spec, name } = view.scope.policy;
    if (!teardown || !steps || isDryRun(spec)) return undefined;
    const stored = this.#stored.get(name);
    const status = stored && currentStatus(stored);
    const hasBegun = new BegunTeardowns(stored).has(entry.summary.uid, view.dueAt(entry));
    const hasItsTurn =
      (!spec.schedule && spec.limits?.haltAbove === undefined) ||
      status?.stuckObjects?.some((stuck) => stuck.reason === 'Teardown' && stuck.name === entry.summary.name);
    return teardownUnderWay(teardown, steps, { hasBegun, hasItsTurn }, this.now);
  }
}

export function unseenKeepMark(namespace: string): string {
  return `cannot get the Namespace ${namespace}; a keep mark on it would keep all that is inside`;
}

function unreadUsers(views: readonly View[]): Consumer[] {
  const sources = views.flatMap(({ users }) => users?.sources ?? []);
  const builtIn = new Set(sources.flatMap((some) => some.builtIn).filter(({ synced, error }) => !synced && !error));
  const custom = new Set(sources.flatMap((some) => some.custom));
  return [...[...builtIn].map((source) => builtInConsumer(source)), ...[...custom].map(customConsumer)];
}
