import { is, objectName, resourceName } from '../api/kind.ts';
import type { Explanation } from '../blockers/explanation.ts';
import { hasBlockers, plannedReleases, type Release } from '../blockers/releases.ts';
import { BlockerSearch } from '../blockers/search.ts';
import type { Collection } from '../cache/collection.ts';
import { byCollection, PolicyViews } from '../cache/policy-views.ts';
import { Store } from '../cache/store.ts';
import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { ContentsReader } from '../contents/reader.ts';
import { dueAt } from '../evaluate/expiry.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog, Discovery } from '../kube/discovery.ts';
import { toApiError } from '../kube/errors.ts';
import { pages } from '../kube/list.ts';
import type { Globs } from '../policy/glob.ts';
import type { Policy } from '../policy/policy.ts';
import { monotonic } from '../time/clock.ts';
import { dependsOnUsage, UsageFinder } from '../usage/finder.ts';
import type { Usage } from '../usage/usage.ts';

/** The operator's data path, run once: lists in place of watches, and no writer. */
export class Snapshot {
  readonly store = new Store();
  readonly explanations = new Map<Entry, Explanation>();
  readonly search: BlockerSearch;
  readonly #finder: UsageFinder;
  readonly #usage = new Map<View, Map<Entry, Usage>>();
  readonly #since = monotonic.now();

  constructor(
    private readonly client: Client,
    discovery: Discovery,
    private readonly catalog: Catalog,
    private readonly progress: (doing: string) => void,
  ) {
    const reader = new ContentsReader(client);
    this.search = new BlockerSearch(client, reader, catalog);
    this.#finder = new UsageFinder(client, discovery, reader);
  }

  viewsOf(policy: Policy, protectedNamespaces: Globs): PolicyViews {
    const policyViews = new PolicyViews(policy, protectedNamespaces, this.store);
    policyViews.resolve(this.catalog);
    return policyViews;
  }

  /** Evaluates every object of these views' kinds. */
  async count(views: readonly View[]): Promise<void> {
    for (const [collection, own] of byCollection(this.store, views)) {
      this.store.assign(collection, own, this.client.clock.now());
      await this.list(collection);
    }
    this.store.advance(this.client.clock.now());
  }

  /** A kind that fails is noted, and fails alone. Losing the cluster, or the login, ends the snapshot. */
  async list(collection: Collection, namespace?: string): Promise<void> {
    const { store, client } = this;
    const whole = collection.views.some(({ scope }) => scope.policy.readsBody);
    let read = 0;
    try {
      store.beginList(collection);
      for await (const { items } of pages(client, collection.kind, { whole, namespace })) {
        for (const object of items) store.observe(collection, object, client.clock.now());
        this.progress(`reading ${resourceName(collection.kind)}: ${(read += items.length)}`);
      }
      store.endList(collection, client.clock.now());
      collection.synced = true;
    } catch (thrown) {
      const error = toApiError(thrown);
      if (error.status === 0 || error.status === 401) throw error;
      collection.error = error;
    }
  }

  /** Takes the looks that the operator would take before it acts: at what may keep an object, and for blockers. */
  async investigate(views: readonly View[]): Promise<void> {
    for (const view of views) {
      const { kind, policy } = view.scope;
      for (const entry of view.backlog()) await this.findUsage(view, entry);
      if (is(kind, 'Namespace')) for (const entry of this.#expiring(view)) await this.findUsage(view, entry);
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

  /** Waiting, with a deadline. */
  #expiring(view: View): Entry[] {
    return [...this.store.collection(view.scope.kind)].filter((entry) => {
      const { objectState, expiry } = evaluationOf(entry, view) ?? {};
      return expiry && objectState?.state === 'waiting' && dueAt(entry.summary, expiry) < Infinity;
    });
  }

  usageIn(view: View): ReadonlyMap<Entry, Usage> {
    return this.#usage.get(view) ?? new Map<Entry, Usage>();
  }

  async findUsage(view: View, entry: Entry): Promise<void> {
    const { scope } = view;
    if (!dependsOnUsage(scope)) return;
    this.progress(`looking for what keeps ${objectName(scope.kind, entry.summary)}`);
    try {
      const found = await this.#finder.find(scope, entry.summary, this.#since);
      const known = this.#usage.get(view) ?? new Map<Entry, Usage>();
      this.#usage.set(view, known.set(entry, found));
      this.store.setObstacle(view, entry, found.kept, this.client.clock.now());
    } catch (error) {
      const failed = { state: 'failed', forbidden: false, detail: toApiError(error).message } as const;
      this.store.setObstacle(view, entry, failed, this.client.clock.now());
    }
  }
}
