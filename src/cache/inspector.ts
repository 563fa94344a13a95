import pMap from 'p-map';
import { is, namespaceOf, resourceName, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Cascade } from '../graph/cascade/cascade.ts';
import type { Node } from '../graph/cascade/node.ts';
import { byKind, objectsAmong } from '../graph/contents/among.ts';
import { contentOf, type Content, type Unread } from '../graph/contents/reader.ts';
import { ImplicitOwners, mayHaveImplicitOwner } from '../graph/inspection/implicit-owners.ts';
import type { Inspection, KeptByAnother } from '../graph/inspection/inspection.ts';
import { mountableIn, OutsideUsers } from '../graph/inspection/outside-users.ts';
import { cannotSeeUsers } from '../graph/uses/use.ts';
import { ignoresUsesBy } from '../graph/uses/users.ts';
import type { Client } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { ApiError, MissingRight, toApiError } from '../kube/errors.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Collection } from './collection.ts';
import type { Lister } from './lister.ts';
import type { Searched } from './searched.ts';
import type { Store } from './store.ts';
import { evaluationOf, type Entry, type View } from './view.ts';
import type { Policy } from '../policy/policy.ts';
import { isVolume } from '../api/volume.ts';
import { VolumeUsers } from '../graph/volumes/users.ts';
import { isRelease, RELEASE } from '../api/release.ts';
import { LiveReleases, mayBeLeftToHelm } from '../graph/releases/live.ts';
import { ReleaseReader } from './release-reader.ts';
import type { BegunTeardowns } from '../graph/teardown/begun.ts';

/**
 * A `look` lists only what no watch shows. A `preview` and a `copy` also read the versions that a teardown or an archive
 * acts on. Before a `delete`, every kind inside a Namespace is listed, since any of their watches may be behind.
 */
export type Purpose = 'look' | 'preview' | 'copy' | 'delete';

const REUSE_FOR = 2000;

/** The cluster serves a kind that the policy has yet to search. */
export class KindsChanged extends ApiError {
  constructor() {
    super(404, 'the kinds that the cluster serves have just changed');
  }
}

const HAS_LATER_RECORD: KeptByAnother = {
  state: 'kept',
  reason: 'Unreadable',
  detail: 'a release has a later record than the one that was judged; see helm history',
};

type Inside = Omit<Inspection, 'kept' | 'beyond'>;

/** Lists what bears on an expired object and is not known from watches. */
export class Inspector {
  readonly #owners: ImplicitOwners;
  readonly #users: OutsideUsers;
  readonly #volumeUsers: VolumeUsers;
  readonly #releases: ReleaseReader;
  readonly #liveReleases: LiveReleases;

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly store: Store,
    private readonly lister: Lister,
  ) {
    this.#owners = new ImplicitOwners(client);
    this.#users = new OutsideUsers(client, () => discovery.read(-Infinity));
    this.#volumeUsers = new VolumeUsers(client);
    this.#releases = new ReleaseReader(client, store.cascades);
    this.#liveReleases = new LiveReleases(client);
  }

  isNeeded(view: View, entry: Entry, purpose: Purpose): boolean {
    const [{ scope }, searched] = [view, this.store.cascades.searched.get(view)];
    if (!searched || !scope.policy.deletes) return false;
    if (mayHaveImplicitOwner(scope) || mayBeLeftToHelm(scope, entry.summary, evaluationOf(entry, view)?.expiry)) {
      return true;
    }
    if ((is(scope.kind, 'Namespace') || isRelease(scope.kind)) && purpose !== 'look') return true;
    if (scope.policy.spec.reclaimVolumes || searched.unwatched(scope.namespace).length > 0) return true;
    const cascade = this.store.cascades.cascadeOf(view, entry);
    return !!cascade && mountableIn(cascade, scope.policy).length + toSave(view, cascade, purpose).length > 0;
  }

  /**
   * Throws if it cannot tell. A read that began at `since` or later will do; without it, one of a moment ago. Once a
   * teardown has begun, Pods outlast their owners for a moment, and must not pass for users from outside.
   */
  async inspect(
    view: View,
    entry: Entry,
    purpose: Purpose,
    begun: BegunTeardowns,
    since?: number,
  ): Promise<Inspection> {
    const { scope } = view;
    const overdue = this.client.clock.now() - view.dueAt(entry);
    const recently = since ?? monotonic.now() - Math.min(REUSE_FOR, overdue >= 0 ? overdue : Infinity);
    const searched = await this.#search(view, entry, purpose, recently);
    const { isOutdated, ...inside } = await this.#withReleases(view, entry, purpose, searched);
    const cascade = this.store.cascades.cascadeOf(view, entry);
    const isOfHelm = mayBeLeftToHelm(scope, entry.summary, evaluationOf(entry, view)?.expiry);
    const hasBegun = begun.has(entry.summary.uid, view.dueAt(entry));
    const kept =
      (isOutdated ? HAS_LATER_RECORD : undefined) ??
      (isOfHelm
        ? await this.#liveReleases.find(this.store.cascades.nodeFor(view, entry.summary), recently)
        : undefined) ??
      (await this.#owners.find(scope, entry.summary, since)) ??
      (cascade && !hasBegun ? await this.#users.find(cascade, scope.policy, recently) : undefined) ??
      (scope.policy.spec.reclaimVolumes ? await this.#keptFromReclaiming(entry, recently) : undefined);
    const beyond = cascade && !kept ? await this.#versionsOf(toSave(view, cascade, purpose)) : [];
    return { ...inside, kept, beyond };
  }

  /** A release has contents as a Namespace does: the very versions that its copy and its teardown act on. */
  async #withReleases(view: View, entry: Entry, purpose: Purpose, inside: Inside) {
    const { cascades } = this.store;
    const [searched, isRoot] = [cascades.searched.get(view), isRelease(view.scope.kind)];
    if (purpose === 'look' || !searched || !view.scope.policy.deletesReleases) return { ...inside, isOutdated: false };
    const nodes = cascades.cascadeOf(view, entry)?.releases ?? [];
    const found = await pMap(nodes, (node) => this.#releases.read(node, searched), { concurrency: 1 });
    const isOutdated = found.some((release) => release.isOutdated);
    if (!isRoot) return { ...inside, isOutdated, contents: inside.contents && { ...inside.contents, releases: found } };
    const objects = found.flatMap(({ members, records }) => [...members, ...records]);
    // The DELETE of the release itself takes its newest record.
    const releases = found.map(({ members, records }) => ({
      members,
      records: records.filter(({ summary }) => summary.uid !== entry.summary.uid),
    }));
    const contents = { objects, releases, listed: [RELEASE], forbidden: [], unavailable: [] };
    return { ...inside, contents, isOutdated: isOutdated || nodes.length === 0 };
  }

  async #keptFromReclaiming({ summary }: Entry, since: number): Promise<KeptByAnother | undefined> {
    const detail = await this.#volumeUsers.find(summary.name, since);
    return detail === undefined ? undefined : { state: 'kept', reason: 'InUse', detail };
  }

  async #search(view: View, entry: Entry, purpose: Purpose, since: number): Promise<Inside> {
    const [{ scope }, searched] = [view, this.store.cascades.searched.get(view)];
    const home = namespaceOf(scope.kind, entry.summary);
    const unwatched = searched?.unwatched(scope.namespace) ?? [];
    const isSearchedInside = searched && home !== undefined && is(scope.kind, 'Namespace') && purpose !== 'look';
    const inside = isSearchedInside ? await this.#searchInside(view, searched, home, purpose) : undefined;
    const refresh = (collections: readonly Collection[]) =>
      this.lister.refreshAll(collections, home, since).catch((thrown: unknown) => {
        const { status, message, retryAfter } = toApiError(thrown);
        throw new ApiError(status, `cannot search what it takes along: ${message}`, retryAfter);
      });
    if (!inside) await refresh(unwatched.filter(({ kind }) => kind.namespaced));
    // The claims tell whether the volumes matter.
    await refresh(unwatched.filter(({ kind }) => !kind.namespaced && searched?.needs(kind, scope.namespace)));
    return inside ?? { forbidden: [], unavailable: [], isNews: false, contents: undefined };
  }

  async #searchInside(
    { scope: { policy } }: View,
    searched: Searched,
    name: string,
    purpose: Purpose,
  ): Promise<Inside> {
    const { graph } = this.store.cascades;
    const wantsContents = policy.teardown !== undefined || (!!policy.spec.archive && purpose !== 'preview');
    const all = [...searched.sources].filter(({ kind }) => kind.namespaced);
    const unavailable = purpose === 'delete' ? await this.#confirmKinds(searched) : searched.search.unavailable;
    const isListed = (one: Collection) =>
      purpose === 'delete' || !one.isWatched || (wantsContents && graph.count(one, name) > 0);

    const objects: Content[] = [];
    const unread: Unread[] = [];
    const list = (collection: Collection) => {
      const { kind } = collection;
      const isWanted = wantsContents && collection.name === undefined && !isRelease(kind);
      const collect = (object: KubeObject) => void objects.push(contentOf(kind, object));
      return this.lister.list(collection, name, isWanted ? collect : undefined).catch((error: unknown) => {
        // No waiver passes over a collection with a name.
        if (collection.name !== undefined) throw error;
        return unread.push({ kind, error: toApiError(error) }) < 0;
      });
    };
    const news = await pMap(all.filter(isListed), list, { concurrency: this.client.listsAtOnce });
    const forbidden = forbiddenAmong(unread, policy);
    const listed = all.flatMap(({ kind }) => (forbidden.includes(kind) ? [] : kind));
    const contents = wantsContents ? { objects, listed, forbidden, unavailable } : undefined;
    return { forbidden, unavailable, contents, isNews: news.includes(true) };
  }

  /** Gives the APIs that are down now. */
  async #confirmKinds(searched: Searched): Promise<readonly string[]> {
    const { kinds, unavailable } = searched.searchIn(await this.discovery.read());
    const known = new Set(searched.search.kinds.map(resourceName));
    if (kinds.some((kind) => !known.has(resourceName(kind)))) throw new KindsChanged();
    return unavailable;
  }

  async #versionsOf(members: readonly Node[]): Promise<Content[]> {
    const versions: Content[] = [];
    for (const [kind, nodes] of byKind(members, ({ source }) => source.kind)) {
      for await (const object of objectsAmong(this.client, kind, nodes)) versions.push(contentOf(kind, object));
    }
    return versions;
  }
}

/** What a copy holds beside the object itself and, for a Namespace, its contents. */
function toSave({ scope }: View, { root, members, deployed }: Cascade, purpose: Purpose): Node[] {
  if (!scope.policy.spec.archive || (purpose !== 'copy' && purpose !== 'delete')) return [];
  const own = is(scope.kind, 'Namespace') ? root.name : undefined;
  // Such a volume outlasts its claim if it is held, and is no use without its disk if it is not.
  const goesByItsClaim = ({ source, owners, key }: Node) =>
    isVolume(source.kind) && owners.length === 0 && !deployed.has(key);
  return members.filter(
    (node) => !node.traits.isDerived && !goesByItsClaim(node) && (own === undefined || node.namespace !== own),
  );
}

/** Throws if a list has failed otherwise, or if a Namespace would pass for empty for want of one. */
function forbiddenAmong(unread: Unread[], policy: Policy): Kind[] {
  unread.sort((a, b) => resourceName(a.kind).localeCompare(resourceName(b.kind)));
  const blind = cannotSeeUsers(
    policy.spec.keepInUse ? unread.filter(({ kind }) => !ignoresUsesBy(policy, kind)) : [],
    'all',
  );
  if (blind) throw blind.reason === 'Forbidden' ? new MissingRight(blind.message) : new ApiError(0, blind.message);
  const failed = unread.find(({ error }) => !error.forbidden);
  if (!failed) return unread.map(({ kind }) => kind);
  const message = `cannot search ${resourceName(failed.kind)} in it for keep marks: ${failed.error.message}`;
  throw new ApiError(failed.error.status, message, failed.error.retryAfter);
}
