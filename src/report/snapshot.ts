import { objectName, resourceName, type Kind } from '../api/kind.ts';
import type { Explanation } from '../blockers/explanation.ts';
import { hasBlockers, plannedReleases, type Release } from '../blockers/releases.ts';
import { BlockerSearch } from '../blockers/search.ts';
import type { Collection } from '../cache/collection.ts';
import type { Entry } from '../cache/entry.ts';
import { byCollection, PolicyViews, type Sources } from '../cache/policy-views.ts';
import { sinkInto } from '../cache/sink.ts';
import { Store } from '../cache/store.ts';
import type { View } from '../cache/view.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog, Discovery } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { pages } from '../kube/list.ts';
import type { Globs } from '../policy/glob.ts';
import type { Policy } from '../policy/policy.ts';
import { dependsOnUsage, findUsage } from '../usage/finder.ts';
import type { Usage } from '../usage/namespace.ts';

/** The operator's data path, run once: lists in place of streams, and no writer. */
export class Snapshot implements Sources {
  readonly store = new Store();
  readonly explanations = new Map<Entry, Explanation>();
  readonly search: BlockerSearch;
  readonly #usage = new Map<View, Map<Entry, Usage>>();
  readonly #errors = new Map<Collection, ApiError | undefined>();

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly catalog: Catalog,
    private readonly progress: (doing: string) => void,
  ) {
    this.search = new BlockerSearch(client, catalog);
  }

  viewsOf(policy: Policy, protectedNamespaces: Globs): PolicyViews {
    const policyViews = new PolicyViews(policy, protectedNamespaces, this);
    policyViews.resolve(this.catalog);
    return policyViews;
  }

  inSync(kind: Kind): boolean {
    return this.#errors.has(this.store.collection(kind)) && !this.errorOf(kind);
  }

  errorOf(kind: Kind): ApiError | undefined {
    return this.#errors.get(this.store.collection(kind));
  }

  /** Judges every object of these accounts' kinds. */
  async count(views: readonly View[]): Promise<void> {
    for (const [collection, own] of byCollection(this.store, views)) {
      this.store.assign(collection, own, this.client.clock.now());
      await this.list(collection);
    }
    this.store.advance(this.client.clock.now());
  }

  /** A kind that fails is noted, and fails alone. Losing the cluster, or the login, ends the census. */
  async list(collection: Collection, namespace?: string): Promise<void> {
    const into = sinkInto(this.store, collection, this.client.clock);
    const whole = collection.views.some(({ scope }) => scope.policy.readsBody);
    let read = 0;
    try {
      into.beginList();
      for await (const { items } of pages(this.client, collection.kind, { whole, namespace })) {
        for (const object of items) into.put(object);
        this.progress(`reading ${resourceName(collection.kind)}: ${(read += items.length)}`);
      }
      into.endList();
      this.#errors.set(collection, undefined);
    } catch (thrown) {
      const error = toApiError(thrown);
      if (error.status === 0 || error.status === 401) throw error;
      this.#errors.set(collection, error);
    }
  }

  /** Takes the looks that the operator would take before it acts: at what may keep an object, and for blockers. */
  async investigate(views: readonly View[]): Promise<void> {
    for (const view of views) {
      const { kind, policy } = view.scope;
      for (const entry of view.backlog()) await this.findUsage(view, entry);
      for (const entry of view.terminating) {
        const isStuck = entry.evaluations.some(({ objectState }) => objectState?.state === 'stuck');
        const mayRelease = policy.removals.size > 0 && hasBlockers(kind, entry.summary);
        if (this.explanations.has(entry) || !(isStuck || mayRelease)) continue;
        this.progress(`finding what holds ${kind.kind} ${entry.summary.name}`);
        this.explanations.set(entry, await this.search.explain({ kind, summary: entry.summary }));
      }
    }
  }

  releases(views: readonly View[]): Release[] {
    return [...plannedReleases(this.store, views, (entry) => this.explanations.get(entry)).values()];
  }

  usageIn(view: View): ReadonlyMap<Entry, Usage> {
    return this.#usage.get(view) ?? new Map<Entry, Usage>();
  }

  async findUsage(view: View, entry: Entry): Promise<void> {
    const { scope } = view;
    if (!dependsOnUsage(scope)) return;
    this.progress(`looking for what keeps ${objectName(scope.kind, entry.summary)}`);
    try {
      const found = await findUsage(this.client, this.discovery, scope, entry.summary);
      const known = this.#usage.get(view) ?? new Map<Entry, Usage>();
      this.#usage.set(view, known.set(entry, found));
      this.store.setObstacle(view, entry, found.kept, this.client.clock.now());
    } catch (error) {
      const failed = { state: 'failed', forbidden: false, detail: toApiError(error).message } as const;
      this.store.setObstacle(view, entry, failed, this.client.clock.now());
    }
  }
}
