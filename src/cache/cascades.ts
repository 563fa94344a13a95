import { isDeepStrictEqual } from 'node:util';
import { is, sameKind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { Cascade } from '../graph/cascade/cascade.ts';
import { Graph } from '../graph/cascade/graph.ts';
import { hasLinks } from '../graph/cascade/links.ts';
import { isContainer, nodeOf, plainNode, type Node } from '../graph/cascade/node.ts';
import { verdictOn, type Verdict } from '../graph/cascade/verdict.ts';
import type { Expiry } from '../policy/evaluate/expiry.ts';
import type { NamespaceSummary } from '../policy/evaluate/namespace.ts';
import { isOutOfBounds, type Scope } from '../policy/evaluate/scope.ts';
import type { Item, ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import { Collection, identityKey, type Identity } from './collection.ts';
import { Departures } from './departures.ts';
import { Listing } from './listing.ts';
import { BOUND_FOR_DELETION, type Phases } from './phase.ts';
import { evaluationOf, isIn, keptByCascadeIn, waitingOf, type Entry, type View } from './view.ts';
import type { Searched } from './searched.ts';
import { showsDeploys, type Deploy } from '../policy/evaluate/deploys.ts';

const LEAVING: Phases = [...BOUND_FOR_DELETION, 'overdue', 'terminating'];

/** Beside the two that every namespace has. */
const FIRST_CONTENTS = 3;

/** What the cascades need to know of the store. */
interface Objects {
  readonly collections: Iterable<Collection>;
  readonly collectionOf: (view: View) => Collection;
  readonly namespace: (name: string) => NamespaceSummary | undefined;
  readonly review: (entry: Entry, now: Instant) => void;
  readonly now: () => Instant;
}

/** A list that runs beside the watch, or in place of one. */
export interface Search {
  /** Returns whether the object has a mark that its watch has yet to show. */
  put(object: KubeObject): boolean;
  end(isComplete: boolean, now: Instant): void;
}

/** Feeds the graph from every collection, and has an object judged again when something changes in its cascade. */
export class Cascades {
  readonly graph = new Graph();
  readonly departures = new Departures();
  /** Those that delete. */
  views: readonly View[] = [];
  hasArchives = false;
  /** Where each view looks for what a deletion would take along. */
  readonly searched = new WeakMap<View, Searched>();
  readonly #ownLists = new Map<Collection, Listing>();
  readonly #searches = new Map<Listing, Collection>();
  /** What lists have changed, so that a large cascade is walked once and not for each of its objects. */
  readonly #unjudged = new Set<Entry>();
  /** By the namespaces that a collection with a roster has objects in, the number of its last change there. */
  readonly #versions = new WeakMap<Collection, Map<string, number>>();
  #changes = 0;
  /** Of the views whose objects can take something in any namespace. */
  #wideScopes: readonly Scope[] = [];
  #keepsInUse = false;

  constructor(private readonly objects: Objects) {}

  /** Names all the views there are, before what they search is listed. */
  follow(views: readonly View[]): void {
    this.views = views.filter(({ scope }) => scope.policy.deletes);
    this.#wideScopes = this.views.flatMap((view) => (this.searched.get(view)?.needsRosters ? view.scope : []));
    this.hasArchives = this.views.some(({ scope }) => scope.policy.spec.archive);
    this.#keepsInUse = this.views.some(({ scope }) => scope.policy.spec.keepInUse);
    const searches = new Set(this.views.map((view) => this.searched.get(view)));
    const wanted = new Set([...searches].flatMap((searched) => (searched?.needsRosters ? [...searched.sources] : [])));
    const deploying = new Set(
      [...searches].flatMap((searched) => (searched?.followsDeploys ? [...searched.sources] : [])),
    );
    /** What has been read of these does not tell its deploys. */
    const outdated = new Set<Collection>();
    for (const collection of this.objects.collections) {
      const followsDeploys = deploying.has(collection) && showsDeploys(collection.kind);
      if (followsDeploys && !collection.followsDeploys) outdated.add(collection);
      collection.followsDeploys = followsDeploys;
      if (!wanted.has(collection)) collection.roster = 'none';
      else if (collection.roster === 'none' || outdated.has(collection)) collection.roster = 'partial';
    }
    const fills = (collection: Collection) => wanted.has(collection) && !outdated.has(collection);
    for (const [collection, listing] of this.#ownLists) listing.fillsRoster &&= fills(collection);
    for (const [listing, collection] of this.#searches) listing.fillsRoster &&= fills(collection);
  }

  /** Those of what is inside a Namespace, and of the Applications that deploy to it. */
  deploysTo(view: View, summary: ObjectSummary): Deploy[] {
    const { graph } = this;
    const sources = is(view.scope.kind, 'Namespace') ? this.searched.get(view)?.sources : undefined;
    if (!sources) return [];
    const inside = [...sources].flatMap((one) => (one.followsDeploys ? [...graph.within(one, summary.name)] : []));
    const applications = [...graph.applicationsNear(this.nodeFor(view, summary))];
    const nodes = [...inside, ...applications.filter(({ links }) => links?.destination === summary.name)];
    return nodes.flatMap(({ deploy }) => deploy ?? []);
  }

  get hasClaims(): boolean {
    return [...this.objects.collections].some((collection) => this.hasClaimsIn(collection, 'any'));
  }

  /** Without a claim, no deletion can take a volume. */
  hasClaimsIn(collection: Collection, which: 'any' | 'owned'): boolean {
    if (!is(collection.kind, 'PersistentVolumeClaim')) return false;
    for (const namespace of this.graph.namespacesIn(collection)) {
      for (const { owners } of this.graph.within(collection, namespace)) if (which === 'any' || owners[0]) return true;
    }
    return false;
  }

  versionIn(collection: Collection, namespace: string): number | undefined {
    if (!collection.isWatched || collection.roster !== 'whole') return undefined;
    return this.graph.count(collection, namespace) === 0 ? 0 : this.#versions.get(collection)?.get(namespace);
  }

  observe(collection: Collection, object: KubeObject, now: Instant): void {
    const key = identityKey(object.metadata);
    this.#set(collection, object.metadata.namespace, key, this.#nodeOf(collection, key, object));
    if (!this.#ownLists.has(collection)) this.#judge(now);
  }

  forget(collection: Collection, identity: Identity, now: Instant): void {
    const key = identityKey(identity);
    this.#set(collection, identity.namespace, key, undefined);
    this.departures.confirm(key);
    this.#judge(now);
  }

  beginList(collection: Collection): void {
    this.#ownLists.set(collection, new Listing(this.graph, collection, undefined));
  }

  endList(collection: Collection, now: Instant): void {
    const listing = this.#ownLists.get(collection);
    this.#ownLists.delete(collection);
    if (listing) this.#complete(collection, listing);
    this.#judge(now);
  }

  /** Forgets all of its objects. */
  clear(collection: Collection, now: Instant): void {
    this.beginList(collection);
    this.endList(collection, now);
    if (collection.roster === 'whole') collection.roster = 'partial';
  }

  /** For some objects that are read by name. No namespace is called '', so it takes none for gone. */
  beginLookUp(collection: Collection): Search {
    return this.beginSearch(collection, '');
  }

  beginSearch(collection: Collection, namespace: string | undefined): Search {
    const listing = new Listing(this.graph, collection, namespace);
    this.#searches.set(listing, collection);
    return {
      put: (object) => {
        const [key, place] = [identityKey(object.metadata), object.metadata.namespace];
        const node = this.#nodeOf(collection, key, object);
        const isNews = !!node?.holds && !isDeepStrictEqual(node.holds, this.graph.get(collection, place, key)?.holds);
        if (!listing.overtaken.has(key)) this.#set(collection, place, key, node, listing);
        return isNews && collection.isWatched;
      },
      end: (isComplete, now) => {
        this.#searches.delete(listing);
        if (isComplete) this.#complete(collection, listing);
        this.#judge(now);
      },
    };
  }

  /** Nothing if it takes nothing along, as with most objects. */
  cascadeOf(view: View, entry: Entry): Cascade | undefined {
    const expiry = evaluationOf(entry, view)?.expiry;
    return expiry && this.#cascadeOf(view, entry.summary, expiry);
  }

  /** What the deletion of one part of a view's object takes, as in a step of a teardown. */
  cascadeOfPart(view: View, { kind, summary }: Item): Cascade | undefined {
    const searched = this.searched.get(view);
    const source = [...(searched?.sources ?? [])].find((one) => sameKind(one.kind, kind));
    const key = identityKey(summary);
    const node = source && (this.graph.get(source, summary.namespace, key) ?? plainNode(source, key, summary));
    return node && searched && new Cascade(node, false, this.graph, searched, () => true);
  }

  verdictOn(view: View, summary: ObjectSummary, expiry: Expiry, now: Instant): Verdict | undefined {
    const [{ scope }, sight] = [view, this.searched.get(view)];
    const cascade = this.#cascadeOf(view, summary, expiry);
    if (!cascade || !sight) return undefined;
    const hasKeepMark = (name: string) => this.objects.namespace(name)?.keepMark !== undefined;
    const verdict = verdictOn({ cascade, scope, graph: this.graph, sight, hasKeepMark, now });
    const holdsBack = verdict.kept !== undefined || (verdict.until?.at ?? -Infinity) > now;
    return holdsBack && unwatchedIn(cascade).length > 0 ? { ...verdict, isProvisional: true } : verdict;
  }

  /** What the store holds of an object, under whatever version or in whatever namespace its kind is read. */
  entriesOf(key: string, home: string | undefined): Entry[] {
    const entries: Entry[] = [];
    for (const collection of this.objects.collections) {
      const entry = collection.views.length > 0 && collection.findByKey(home, key);
      if (entry) entries.push(entry);
    }
    return entries;
  }

  nodeFor(view: View, summary: ObjectSummary): Node {
    const [collection, key] = [this.objects.collectionOf(view), identityKey(summary)];
    return this.graph.get(collection, summary.namespace, key) ?? plainNode(collection, key, summary);
  }

  #cascadeOf(view: View, summary: ObjectSummary, expiry: Expiry): Cascade | undefined {
    const [{ scope }, searched] = [view, this.searched.get(view)];
    if (expiry.is !== 'timed' || !searched || !scope.policy.deletes) return undefined;
    const mayTakeAny =
      isContainer(scope.kind) || hasLinks(scope.kind) || this.graph.hasDependents(identityKey(summary));
    if (!mayTakeAny) return undefined;
    const willStay = (owner: string, home: string | undefined) => this.#willStay(owner, home);
    return new Cascade(this.nodeFor(view, summary), expiry.propagation === 'Orphan', this.graph, searched, willStay);
  }

  #nodeOf(collection: Collection, key: string, object: KubeObject): Node | undefined {
    return nodeOf(
      collection,
      key,
      object,
      collection.roster !== 'none' || is(collection.kind, 'PersistentVolumeClaim'),
    );
  }

  #complete(collection: Collection, listing: Listing): void {
    for (const [place, keys] of listing.unlisted) for (const key of keys) this.#set(collection, place, key, undefined);
    if (listing.fillsRoster) collection.roster = 'whole';
  }

  #set(collection: Collection, place: string | undefined, key: string, node: Node | undefined, by?: Listing): void {
    if (!by) this.#ownLists.get(collection)?.unlisted.get(place)?.delete(key);
    for (const [listing, listed] of this.#searches) {
      if (listed !== collection) continue;
      listing.unlisted.get(place)?.delete(key);
      if (listing !== by) listing.overtaken.add(key);
    }
    const changed = this.graph.set(collection, place, key, node);
    if (collection.roster !== 'none' && place !== undefined) this.#noteChange(collection, place);
    for (const version of changed) {
      if (!this.#matters(version)) continue;
      for (const [above, home] of this.graph.above(version)) {
        for (const entry of this.entriesOf(above, home)) this.#unjudged.add(entry);
      }
    }
  }

  #noteChange(collection: Collection, namespace: string): void {
    const versions = this.#versions.get(collection) ?? new Map<string, number>();
    this.#versions.set(collection, versions);
    if (this.graph.count(collection, namespace) > 0) versions.set(namespace, ++this.#changes);
    else versions.delete(namespace);
  }

  #judge(now: Instant): void {
    for (const entry of this.#unjudged) {
      this.#unjudged.delete(entry);
      if (entry.evaluations.length > 0) this.objects.review(entry, now);
    }
  }

  /** Whether it can hold a deletion back, or lead to something that does. */
  #matters(node: Node): boolean {
    const { key, holds, links, namespace, owners, source } = node;
    if (this.views.length === 0) return false;
    if (
      holds ||
      links ||
      node.deploy ||
      node.tag?.role === 'member' ||
      namespace === undefined ||
      this.graph.hasDependents(key)
    ) {
      return true;
    }
    const mayBeUse = () =>
      (owners[0] && !node.traits.isDerived) || this.graph.count(source, namespace) <= FIRST_CONTENTS;
    if (this.#keepsInUse && mayBeUse()) return true;
    if (this.#wideScopes.length === 0) return false;
    const isKept = this.objects.namespace(namespace)?.keepMark !== undefined;
    return isKept || this.#wideScopes.some((scope) => isOutOfBounds(scope, namespace));
  }

  /** Two owners that fall due together must not each count on the other to keep their dependent. */
  #willStay(key: string, home: string | undefined): boolean {
    const node = this.graph.find(key, home);
    const isKnown = node !== undefined || this.entriesOf(key, home).length > 0;
    const isLeaving = ([one, place]: readonly [string, string | undefined]) =>
      this.graph.find(one, place)?.traits.isTerminating === true ||
      this.entriesOf(one, place).some(({ evaluations }) => evaluations.some((evaluation) => isIn(evaluation, LEAVING)));
    const mayGo = isLeaving([key, home]) || this.entriesOf(key, home).some((entry) => this.#isUndecided(entry));
    return isKnown && !mayGo && ![...(node ? this.graph.above(node) : [])].some(isLeaving);
  }

  /** It has expired, and nothing of its own keeps it. Which of two such owners is judged first must make no difference. */
  #isUndecided(entry: Entry): boolean {
    return entry.evaluations.some(
      (one) => keptByCascadeIn(one) ?? (waitingOf(one) && one.view.dueAt(entry) <= this.objects.now()),
    );
  }
}

/** The members of which no watch brings news. */
export function unwatchedIn({ members }: Cascade): { collection: Collection; namespace: string | undefined }[] {
  return members.flatMap(({ source, namespace }) =>
    source instanceof Collection && !source.isWatched ? { collection: source, namespace } : [],
  );
}
