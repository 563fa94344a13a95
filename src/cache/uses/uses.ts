import { is, resourceName, type Kind } from '../../api/kind.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import { userKinds } from '../../graph/uses/users.ts';
import type { Entry, View } from '../view.ts';
import { Candidates, type Candidate } from './candidates.ts';
import { BuiltInUsers, CustomUsers, type Extent, type SourceEvents } from './sources.ts';

/** Who uses the objects that a use can keep. A kind is read once, however many of them it counts for. */
export class Uses {
  readonly candidates = new Candidates<Entry>();
  readonly #builtIn = new Map<string, BuiltInUsers<Entry>>();
  readonly #custom = new Map<string, CustomUsers<Entry>>();
  readonly #views = new Set<View>();
  readonly #events: SourceEvents<Entry> = {
    usersChanged: (candidates) => this.#review(candidates),
    statusChanged: () => {
      for (const view of this.#views) this.#refresh(view);
    },
  };

  constructor(
    private readonly review: (entry: Entry) => void,
    /** A view has come to need another kind, or a search. */
    private readonly needsChanged: () => void,
  ) {}

  get views(): ReadonlySet<View> {
    return this.#views;
  }

  /** Gives a view the kinds that count for it in this catalog. `home` is the one namespace of its objects, if known. */
  resolve(view: View, catalog: Catalog, home: string | undefined): void {
    const { users, scope } = view;
    if (!users) return;
    const { builtIn, custom, unavailable } = userKinds(scope.policy, scope.kind, catalog);
    const before = users.sources;
    const isByDefault = users.uses === 'workloads';
    const extentOf = (kind: Kind) => ({
      kind,
      // A workload can mount only what is in its own namespace.
      namespace: isByDefault ? home : undefined,
      skipsEndedPods: isByDefault && is(kind, 'Pod'),
    });
    users.sources = {
      builtIn: builtIn.map((kind) => this.#builtInSource(extentOf(kind))),
      custom: custom.map((kind) => this.#customSource(kind)),
      unavailable,
    };
    this.#views.add(view);
    const kept = new Set([...users.sources.builtIn, ...users.sources.custom]);
    const hasLostOne = [...before.builtIn, ...before.custom].some((source) => !kept.has(source));
    this.#refresh(view, hasLostOne);
    this.needsChanged();
  }

  /** It is near its end, or terminating. */
  addCandidate(entry: Entry, kind: Kind, summary: ObjectSummary): void {
    const isFirst = this.candidates.latest === 0;
    this.candidates.add(entry, kind, summary);
    if (isFirst) this.needsChanged();
  }

  /** A view's first list has ended. */
  listed(view: View): void {
    if (!view.users || view.users.firstListEnd !== undefined) return;
    view.users.firstListEnd = this.candidates.latest;
    this.#refresh(view);
    this.needsChanged();
  }

  /** Whether the built-in kinds are to be watched by now. */
  get areNeeded(): boolean {
    return [...this.#views].some(({ users }) => users?.isDormant === false);
  }

  /** Forgets all other views, and the kinds that only those needed. Gives the kinds that are left. */
  retain(views: readonly View[]): { builtIn: Set<BuiltInUsers<Entry>>; custom: Set<CustomUsers<Entry>> } {
    for (const view of this.#views) if (!views.includes(view)) this.#views.delete(view);
    this.#events.statusChanged();
    const sources = [...this.#views].flatMap(({ users }) => users?.sources ?? []);
    const builtIn = new Set(sources.flatMap((some) => some.builtIn));
    const custom = new Set(sources.flatMap((some) => some.custom));
    for (const [key, source] of this.#builtIn) if (!builtIn.has(source)) this.#builtIn.delete(key);
    for (const [key, source] of this.#custom) if (!custom.has(source)) this.#custom.delete(key);
    return { builtIn, custom };
  }

  #builtInSource(extent: Extent): BuiltInUsers<Entry> {
    const key = [extent.kind.apiVersion, extent.kind.plural, extent.namespace, extent.skipsEndedPods].join();
    const source = this.#builtIn.get(key) ?? new BuiltInUsers(extent, this.candidates, this.#events);
    this.#builtIn.set(key, source);
    return source;
  }

  #customSource(kind: Kind): CustomUsers<Entry> {
    const source = this.#custom.get(resourceName(kind)) ?? new CustomUsers(kind, this.candidates, this.#events);
    this.#custom.set(resourceName(kind), Object.assign(source, { kind }));
    return source;
  }

  #refresh(view: View, reviewsAll = false): void {
    const { users } = view;
    if (!users) return;
    const { isKnown, isCurrent, problem } = users;
    users.refresh();
    if (reviewsAll || users.isKnown !== isKnown) {
      this.#review([...this.candidates].filter(({ kind }) => kind === users.target.kind));
    }
    if (users.isCurrent !== isCurrent || users.problem?.message !== problem?.message) view.invalidate();
  }

  #review(candidates: Iterable<Candidate<Entry>>): void {
    for (const candidate of candidates) {
      if (this.candidates.of(candidate.entry) === candidate) this.review(candidate.entry);
    }
  }
}
