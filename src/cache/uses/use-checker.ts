import pMap from 'p-map';
import { LISTS_AT_ONCE } from '../../kube/client.ts';
import { type Kind, namespaceOf, resourceName } from '../../api/kind.ts';
import { refersAcrossNamespaces, userKinds } from '../../graph/uses/users.ts';
import { ApiError, MissingRight, toApiError } from '../../kube/errors.ts';
import { type Clock, monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import type { DiscoveryPoller } from '../discovery-poller.ts';
import type { Entry, View } from '../view.ts';
import type { BuiltInUsers } from './sources.ts';
import type { UserInformer } from './user-informer.ts';
import type { ViewUsers } from './view-users.ts';

/** A search is good for as long again as it took, within these bounds, so that a slow one lets writes through too. */
const GOOD_FOR = { atLeast: 2000, atMost: 10_000 };
/** The checks that follow take a moment. A write that is withdrawn has lost its turn under `deletesPerMinute`. */
const TIME_TO_WRITE = 500;

interface Search {
  /** The serial of the newest candidate as it began. It passes over references to any that came later. */
  readonly covers: number;
  /** Until when it is good. */
  readonly until: number;
}

/** Looks afresh for the users of one view's objects. What it finds goes to the store, which then keeps them. */
export class UseChecker {
  /** By namespace, of the kinds that refer only within one. Under no name, of all the rest. */
  readonly #searches = new SharedReads((namespace: string | undefined, startedAt) => this.#read(namespace, startedAt));

  constructor(
    private readonly view: View,
    private readonly users: ViewUsers<Entry>,
    private readonly informer: UserInformer,
    private readonly poller: DiscoveryPoller,
    private readonly clock: Clock,
  ) {}

  /** Until when, on the monotonic clock, the store can be trusted about this object's users. Throws if it cannot tell. */
  async confirm(entry: Entry): Promise<number> {
    const { users } = this;
    const releases = users.releases === 'known' ? users.candidates.of(entry)?.ties : undefined;
    for (const { kind, namespace } of releases ?? []) {
      for (const source of kind === 'Release' ? users.sources.releases : []) await this.#verify(source, namespace);
    }
    let [serial, until] = [-1, 0];
    // A search can turn up a ConfigMap that names the object. Then the users of that are wanted too.
    while (serial < users.serialOf(entry)) [serial, until] = [users.serialOf(entry), await this.#searchFor(entry)];
    // The quicker search can lapse while the slower one runs.
    return until > monotonic.now() + TIME_TO_WRITE ? until : this.#searchFor(entry);
  }

  async #searchFor(entry: Entry): Promise<number> {
    const { view, users } = this;
    const home = namespaceOf(view.scope.kind, entry.summary);
    // A search from before the object fell due, or before it came, would not do.
    const overdue = this.clock.now() - view.dueAt(entry);
    const since = overdue >= 0 ? monotonic.now() - overdue : -Infinity;
    const serial = users.serialOf(entry);
    const [atHome, elsewhere] = await Promise.all([
      home === undefined ? Infinity : this.#search(home, since, serial),
      users.uses === 'workloads'
        ? Infinity
        : this.#search(undefined, users.unsearched(entry).length > 0 ? monotonic.now() : since, serial),
    ]);
    return Math.min(atHome, elsewhere);
  }

  async #search(namespace: string | undefined, since: number, serial: number): Promise<number> {
    const fits = ({ covers, until }: Search) => covers >= serial && until > monotonic.now() + TIME_TO_WRITE;
    return (await this.#searches.get(namespace, since, fits)).until;
  }

  async #read(namespace: string | undefined, startedAt: number): Promise<Search> {
    const covers = this.users.candidates.latest;
    await (namespace === undefined ? this.#readCluster(startedAt) : this.#readNamespace(namespace, startedAt));
    const now = monotonic.now();
    return { covers, until: now + Math.min(GOOD_FOR.atMost, Math.max(GOOD_FOR.atLeast, now - startedAt)) };
  }

  async #readNamespace(namespace: string, startedAt: number): Promise<void> {
    const local = this.users.sources.builtIn.filter(({ kind }) => !refersAcrossNamespaces(kind, this.users.target));
    await pMap(local, (source) => this.#verify(source, namespace), { concurrency: LISTS_AT_ONCE.operator });
    const { data } = this.users.sources;
    if (data) await this.#explained(data.kind, this.informer.dataWatchOf(this.users)?.search(namespace, startedAt));
  }

  async #readCluster(startedAt: number): Promise<void> {
    const { informer, poller } = this;
    const discovery = poller.source;
    const { sources, target } = this.users;
    const served = userKinds(this.view.scope.policy, target, await discovery.read(startedAt));
    const known = new Set([...sources.builtIn, ...sources.custom].map(({ kind }) => resourceName(kind)));
    const isNew = (kind: Kind) => !known.has(resourceName(kind));
    if (served.unavailable.length > 0 || [...served.builtIn, ...served.custom].some(isNew)) {
      poller.pollNow();
      throw new ApiError(0, 'the kinds that could use it have just changed');
    }
    const wide = sources.builtIn.filter(({ kind }) => refersAcrossNamespaces(kind, target));
    await pMap(wide, (source) => this.#verify(source, undefined), { concurrency: LISTS_AT_ONCE.operator });
    await pMap(sources.custom, (source) => informer.search(source, startedAt), { concurrency: LISTS_AT_ONCE.operator });
  }

  #verify(source: BuiltInUsers<Entry>, namespace: string | undefined): Promise<void> {
    return this.#explained(source.kind, this.informer.watchOf(source)?.verify(namespace));
  }

  async #explained(kind: Kind, list: Promise<void> | undefined): Promise<void> {
    try {
      await list;
    } catch (thrown) {
      const error = toApiError(thrown);
      const { message = '' } = this.users.cannotSee([{ kind, error }]) ?? {};
      throw error.forbidden ? new MissingRight(message) : new ApiError(error.status, message, error.retryAfter);
    }
  }
}
