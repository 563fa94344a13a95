import { is, type Kind, resourceName } from '../../api/kind.ts';
import { hasLabel } from '../../graph/uses/programs.ts';
import { partsOf, type Term } from '../../graph/uses/terms.ts';
import { userKinds } from '../../graph/uses/users.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import { unusedClockIn } from '../../policy/evaluate/unused.ts';
import { once } from '../../runtime/once.ts';
import { type Entry, evaluationOf, type View } from '../view.ts';
import { type Candidate, Candidates } from './candidates.ts';
import { ConfigMapData } from './config-map-data.ts';
import { BuiltInUsers, CustomUsers, type Extent, type SourceEvents } from './sources.ts';

/** Who uses the objects that a use can keep. A kind is read once, however many of them it counts for. */
export class Uses {
  readonly candidates = new Candidates<Entry>();
  readonly #builtIn = new Map<string, BuiltInUsers<Entry>>();
  readonly #custom = new Map<string, CustomUsers<Entry>>();
  readonly #data = new Map<string | undefined, ConfigMapData<Entry>>();
  readonly #views = new Set<View>();
  readonly #events: SourceEvents<Entry> = {
    usersChanged: (candidates) => this.#review(candidates),
    termChanged: (source, namespace, term) => this.#review(this.#affectedBy(source, namespace, term)),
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
    const { builtIn, custom, data, releases, unavailable } = userKinds(scope.policy, scope.kind, catalog);
    const [before, { readers }] = [users.required, users];
    const isByDefault = users.uses === 'workloads';
    const extentOf = (kind: Kind): Extent => ({
      kind,
      // A workload can mount only what is in its own namespace.
      namespace: isByDefault ? home : undefined,
      skipsEndedPods: isByDefault && is(kind, 'Pod'),
      reads: isByDefault ? 'references' : 'terms',
    });
    users.sources = {
      builtIn: builtIn.map((kind) => this.#builtInSource(extentOf(kind))),
      custom: custom.map((kind) => this.#customSource(kind)),
      data: data && once(this.#data, home, () => new ConfigMapData(data, home, this.candidates, this.#events)),
      releases: releases.map((kind) => this.#builtInSource({ ...extentOf(kind), reads: 'releases' })),
      unavailable,
    };
    this.#views.add(view);
    const kept = new Set(users.required);
    this.#refresh(view, before.some((source) => !kept.has(source)) || (before.length > 0 && readers !== users.readers));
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
  retain(views: readonly View[]) {
    for (const view of this.#views) if (!views.includes(view)) this.#views.delete(view);
    this.#events.statusChanged();
    const sources = [...this.#views].flatMap(({ users }) => users?.sources ?? []);
    const builtIn = new Set(sources.flatMap((some) => [...some.builtIn, ...some.releases]));
    const data = new Set(sources.flatMap((some) => some.data ?? []));
    const custom = new Set(sources.flatMap((some) => some.custom));
    for (const [key, source] of this.#builtIn) if (!builtIn.has(source)) this.#builtIn.delete(key);
    for (const [key, source] of this.#custom) if (!custom.has(source)) this.#custom.delete(key);
    for (const [key, source] of this.#data) if (!data.has(source) && this.#data.delete(key)) source.close();
    return { builtIn, custom, data };
  }

  #builtInSource(extent: Extent): BuiltInUsers<Entry> {
    const { kind, namespace, skipsEndedPods, reads } = extent;
    const key = [kind.apiVersion, kind.plural, namespace, skipsEndedPods, reads].join();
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
    const { isKnown, isCurrent, releases, problem } = users;
    users.refresh();
    const bearsOnAll = reviewsAll || users.isKnown !== isKnown;
    if (bearsOnAll || users.releases !== releases) {
      // To have read more ends no use.
      const mayFree = reviewsAll || releases === 'hidden';
      const isSettled = ({ entry }: Candidate<Entry>) =>
        !mayFree && entry && unusedClockIn(evaluationOf(entry, view)?.expiry)?.phase === 'used';
      const isOwn = (one: Candidate<Entry>) => one.kind === users.target.kind && !isSettled(one);
      const isOfRelease = ({ ties }: Candidate<Entry>) => ties.some(({ kind }) => kind === 'Release');
      this.#review([...this.candidates].filter(bearsOnAll ? isOwn : isOfRelease));
    }
    if (users.isCurrent !== isCurrent || users.problem?.message !== problem?.message) view.invalidate();
  }

  #affectedBy(source: BuiltInUsers<Entry>, namespace: string | undefined, term: Term): Iterable<Candidate<Entry>> {
    const { candidates } = this;
    const [type, text] = partsOf(term);
    if (type === 'word') return candidates.at(namespace, text);
    if (type === 'exists') return candidates.tiedTo(namespace, term);
    const watching = [...this.#views].flatMap(({ users }) => (users?.sources.builtIn.includes(source) ? users : []));
    // After a first list, every candidate is reviewed anyway.
    const isFirstList = source.covers < 0;
    if (type === 'label') {
      return isFirstList ? [] : [...candidates.inNamespace(namespace)].filter((one) => hasLabel(one, text));
    }
    if (type === 'role' || type === 'subject') return [];
    if (isFirstList || namespace !== undefined) {
      for (const { readers } of watching) readers.forget(namespace);
      return isFirstList ? [] : candidates.inNamespace(namespace);
    }
    return watching.flatMap(({ readers }) => readers.refresh()).flatMap((one) => [...candidates.inNamespace(one)]);
  }

  /** With all that their data names, to any depth. */
  #review(candidates: Iterable<Candidate<Entry>>): void {
    const all = new Set(candidates);
    for (const candidate of all) {
      const { entry } = candidate;
      if (entry && this.candidates.of(entry) === candidate) this.review(entry);
      for (const data of entry ? [] : this.#data.values()) for (const named of data.namedBy(candidate)) all.add(named);
    }
  }
}
