import { describeFault } from '../api/fault.ts';
import { hasNamespace, type Kind, NAMESPACE, namespaceOf, resourceName, sameKind } from '../api/kind.ts';
import type { Readiness } from '../api/status.ts';
import type { Facts } from '../decide/facts.ts';
import type { NoticeState } from '../decide/state.ts';
import { usesThatKeep } from '../graph/uses/users.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Issuer } from '../policy/evaluate/issuer.ts';
import { isOutOfBounds, type Scope } from '../policy/evaluate/scope.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import { surelyUnusedAt } from '../policy/evaluate/unused.ts';
import { UseWatches } from '../policy/evaluate/use-watches.ts';
import type { Globs } from '../policy/glob.ts';
import type { Policy } from '../policy/policy.ts';
import { grantHint, IMPERSONATION_HINT } from '../policy/rights.ts';
import type { Instant } from '../runtime/duration.ts';
import { Collection } from './collection.ts';
import { type Counts, sumUp } from './counts.ts';
import { DEFERRED, type Phases } from './phase.ts';
import { archivingRivalOf } from './rivals.ts';
import { Searched } from './searched.ts';
import type { Store } from './store.ts';
import { resolveWithin, unservedCascadeKinds } from './targets.ts';
import { ViewUsers } from './uses/view-users.ts';
import { evaluationOf, type Matched, type SyncStatus, View } from './view.ts';

export interface Parts {
  readonly issuer?: Issuer | undefined;
  readonly useWatches?: UseWatches | undefined;
  /** The kinds, by resource name, that may not be read cluster-wide. */
  readonly narrowed?: Set<string>;
  /** Absent in a preview. */
  readonly enqueue?: () => void;
  readonly facts?: () => Facts;
}

/** The kinds that one policy covers in this cluster, and whether the store can be trusted about them. */
export class PolicyViews {
  views: readonly View[] = [];
  readonly #namespaces: SyncStatus;
  /** Absent until it has followed a catalog. */
  searched: Searched | undefined;
  /** What is valid, but does not do what it seems to. */
  warnings: readonly string[] = [];
  readonly #narrowed: Set<string>;
  #resolved = false;
  #everComplete = false;
  #unresolved: Readiness | undefined;

  constructor(
    readonly policy: Policy,
    private readonly protectedNamespaces: Globs,
    readonly store: Store,
    private readonly parts: Parts = {},
  ) {
    this.#namespaces = store.collection(NAMESPACE);
    this.#narrowed = parts.narrowed ?? new Set();
    this.warnings = policy.warnings.map(describeFault);
  }

  /**
   * Follows the catalog. A kind that is still served in the same way keeps its view.
   * With `home`, only objects of that namespace will be evaluated.
   */
  resolve(catalog: Catalog, home?: string): void {
    const { policy, protectedNamespaces } = this;
    const { issuer, useWatches, facts, enqueue } = this.parts;
    const { kinds, problem } = resolveWithin(policy, catalog, protectedNamespaces);
    const { views: formerViews, searched: formerlySearched } = this;
    this.#resolved = true;
    this.#unresolved = problem;
    this.views = kinds.flatMap(({ kind, byWildcard }) =>
      this.#placesOf(kind).map((namespace) =>
        this.#viewOf({ policy, kind, namespace, byWildcard, protectedNamespaces, issuer, useWatches, cascades: this }),
      ),
    );
    const isWaived = () => facts?.().lookInside.isWaived ?? false;
    this.searched = new Searched({ policy, views: this.views, isWaived, isPreview: !enqueue }, this.store, catalog);
    this.warnings = [
      ...policy.warnings.map(describeFault),
      ...(kinds.length > 0 ? unservedCascadeKinds(policy, catalog) : []).map(
        ({ apiVersion, kind }) => `spec.cascadeKinds: the cluster serves no kind ${kind} in ${apiVersion}`,
      ),
    ];
    for (const view of this.views) {
      const { kind, namespace } = view.scope;
      this.store.cascades.searched.set(view, this.searched);
      this.store.uses.resolve(view, catalog, namespace ?? home);
      view.aliases = this.views.filter(
        (other) => other !== view && other.scope.kind.kind === kind.kind && other.scope.namespace === namespace,
      );
    }
    // Another policy may have read a new source already, and then no list brings news of it.
    if (!facts || !formerlySearched || this.searched.hasSourcesOf(formerlySearched)) return;
    for (const view of this.views) if (formerViews.includes(view)) this.store.reviewAll(view, facts().clock.now());
  }

  /**
   * One cluster-wide watch serves every policy, so that is tried first. Where it is forbidden, Roles in a policy's
   * exact namespaces may do. If this gives true, `resolve` has yet to follow.
   */
  narrow(): boolean {
    const refused = this.views.filter((view) => this.#canNarrow(view));
    for (const { scope } of refused) this.#narrowed.add(resourceName(scope.kind));
    return refused.length > 0 || this.searched?.isOutdated === true;
  }

  namespacesTakenWith(object: Item): string[] {
    const matched = this.#find(object);
    const members = (matched && this.store.cascades.cascadeOf(matched.view, matched.entry)?.members) ?? [];
    return [...new Set(members.flatMap((member) => namespaceOf(member.source.kind, member) ?? []))];
  }

  archivingRivalOf(object: Item): string | undefined {
    const matched = this.store.cascades.hasArchives && this.#find(object);
    return matched ? archivingRivalOf(this.store, matched.view, matched.entry) : undefined;
  }

  surelyUnusedAt(object: Item): Instant {
    const { view, entry } = this.#find(object) ?? {};
    const subject = entry && view?.subjectOf(entry);
    return subject ? surelyUnusedAt(subject.scope, subject.summary, subject.expiry) : -Infinity;
  }

  #find({ kind, summary }: Item): Matched | undefined {
    for (const view of this.views) {
      const entry = sameKind(view.scope.kind, kind) && this.store.collectionOf(view).find(summary);
      if (entry && evaluationOf(entry, view)) return { view, entry };
    }
    return undefined;
  }

  #canNarrow({ scope: { kind, namespace }, error, users }: View): boolean {
    const isForbidden =
      error?.forbidden === true || (users?.uses === 'workloads' && users.problem?.reason === 'Forbidden');
    return isForbidden && kind.namespaced && namespace === undefined && !!this.policy.exactNamespaces;
  }

  #placesOf(kind: Kind): readonly (string | undefined)[] {
    const { tenant, exactNamespaces } = this.policy;
    const isNarrow = tenant !== undefined || this.#narrowed.has(resourceName(kind));
    return isNarrow && exactNamespaces ? exactNamespaces : [undefined];
  }

  #viewOf(scope: Scope): View {
    const { kind, namespace } = scope;
    const known = this.views.find((view) => view.scope.namespace === namespace && sameKind(view.scope.kind, kind));
    const uses = usesThatKeep(scope);
    const users = uses && new ViewUsers(kind, uses, this.store.uses.candidates, this.policy.tenant !== undefined);
    return (
      known ?? new View(scope, this.store.collection(kind, namespace), users, this.parts.enqueue, this.parts.facts)
    );
  }

  /** There is no catalog to follow. */
  cannotResolve(error: ApiError): void {
    this.#unresolved = { reason: 'ListFailed', message: `cannot discover the cluster's kinds: ${error.message}` };
  }

  /** Nothing may be written for a view that is not current. */
  isCurrent(view: View): boolean {
    return (
      view.synced &&
      this.#namespaces.synced &&
      (view.users?.isCurrent ?? true) &&
      this.searched?.isCurrent(view.scope.namespace) === true
    );
  }

  /** Every kind is current or passed over, so a count over all of them means something. */
  get isComplete(): boolean {
    const unknown = !this.#resolved || this.#unresolved?.reason === 'ListFailed';
    return (
      !unknown &&
      this.#namespaces.synced &&
      this.views.every((view) => this.isCurrent(view) || this.#isPassedOver(view))
    );
  }

  /** The views whose counts are worth showing. They keep their last counts after an error, unless they are a team's. */
  get counted(): View[] {
    const isWithheld = (view: View) => this.policy.tenant !== undefined && view.error !== undefined;
    return this.views.filter((view) => view.listed && !this.#isPassedOver(view) && !isWithheld(view));
  }

  /** Rights come together but are found kind by kind, so one that it passes over may be about to join the counts. */
  get mayGainKinds(): boolean {
    const lastGrant = Math.max(...this.views.map(({ source }) => source.grantedAt ?? -Infinity));
    return this.views.some((view) => this.#isPassedOver(view) && (view.source.failedAt ?? -Infinity) < lastGrant);
  }

  get counts(): Counts {
    return sumUp(this.counted.map(({ counters }) => counters));
  }

  /** The objects of the counted views that are in these phases. */
  *matched(phases: Phases): Generator<Matched> {
    for (const view of this.counted) for (const entry of view.entries(phases)) yield { view, entry };
  }

  notices(state: NoticeState): number {
    return this.counted.reduce((sum, { notices }) => sum + notices[state], 0);
  }

  /** The namespaces in which it can act, and `undefined` if it can on what lies in none. */
  get reach(): (string | undefined)[] {
    const { namespaces, namespaceSelector } = this.policy;
    const inNamespaces = this.views.find(({ scope }) => hasNamespace(scope.kind));
    if (!inNamespaces) return [undefined];
    return [...this.store.namespaces()]
      .filter(({ name, labels }) => (namespaces?.matches(name) ?? true) && (namespaceSelector?.matches(labels) ?? true))
      .map(({ name }) => name)
      .filter((name) => !isOutOfBounds(inNamespaces.scope, name));
  }

  /** How many objects await a costly expression. */
  get deferred(): number {
    return this.views.reduce((sum, view) => sum + view.count(DEFERRED), 0);
  }

  /** Kinds that the wildcard reaches and the caller may not read. */
  get passedOver(): string[] {
    const views = this.views.filter((view) => this.#isPassedOver(view));
    return [...new Set(views.map(({ scope }) => resourceName(scope.kind)))];
  }

  /** The first thing that keeps the policy from seeing all that it names. */
  get problem(): Readiness | undefined {
    if (this.#unresolved) return this.#unresolved;
    if (this.#namespaces.error) {
      return readFailure({ kind: NAMESPACE, namespace: this.#namespaces.error.namespace }, this.#namespaces.error);
    }
    const failed = this.searched?.failed;
    if (failed?.error && failed.name) {
      return readFailure(failed, failed.error, ` named ${failed.name}, so no Namespace is deleted`);
    }
    if (failed?.error) return readFailure(failed, failed.error, '', 'The policy deletes nothing until it can be read');
    for (const view of this.views) {
      if (this.#isPassedOver(view) || this.#canNarrow(view)) continue;
      if (view.error) return readFailure(view.scope, view.error);
      if (view.listed && view.users?.problem) return view.users.problem;
    }
    const [first] = this.views;
    if (this.policy.tenant !== undefined && first?.error && this.views.every((view) => this.#isPassedOver(view))) {
      return readFailure(first.scope, first.error, ', or any other kind');
    }
    // A routine relist is no news.
    this.#everComplete ||= this.isComplete;
    if (this.#everComplete) return undefined;
    return { reason: 'Syncing', message: 'reading the cluster; nothing is deleted meanwhile' };
  }

  #isPassedOver(view: View): boolean {
    const { scope, error } = view;
    return scope.byWildcard && error?.forbidden === true && !error.cannotImpersonate && !this.#canNarrow(view);
  }
}

function readFailure(
  { kind, namespace }: Pick<Scope, 'kind' | 'namespace'>,
  error: ApiError,
  more = '',
  effect = 'Nothing of this kind is deleted until it can be read',
): Readiness {
  const verb = /cannot (watch|get) /.exec(error.message)?.[1] ?? 'list';
  const what = `cannot ${verb} ${resourceName(kind)}${namespace === undefined ? '' : ` in "${namespace}"`}${more}`;
  if (error.cannotImpersonate) return { reason: 'Forbidden', message: `${what}: ${IMPERSONATION_HINT}` };
  if (error.forbidden) return { reason: 'Forbidden', message: `${what}: forbidden. ${grantHint()}` };
  return { reason: 'ListFailed', message: `${what}: ${error.message}${more ? '' : `. ${effect}`}` };
}

/** Groups views by what they read. Namespaces are always among the kinds, and so is all that the views search. */
export function byCollection(store: Store, views: readonly View[]): Map<Collection, View[]> {
  const collections = new Map<Collection, View[]>([[store.collection(NAMESPACE), []]]);
  for (const view of views) {
    const collection = store.collectionOf(view);
    const own = collections.get(collection) ?? [];
    own.push(view);
    collections.set(collection, own);
  }
  for (const searched of new Set(views.map((view) => store.cascades.searched.get(view)))) {
    for (const collection of searched?.wanted ?? []) if (!collections.has(collection)) collections.set(collection, []);
  }
  return collections;
}
