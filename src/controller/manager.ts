import { is, resourceName, type Kind } from '../api/kind.ts';
import { BlockerSearch } from '../blockers/search.ts';
import { InformerManager } from '../cache/informer-manager.ts';
import { Store } from '../cache/store.ts';
import { ListRights } from '../contents/list-rights.ts';
import { Discovery, type Catalog } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { sleep } from '../time/backoff.ts';
import { SECOND } from '../time/duration.ts';
import { RateLimiter } from '../time/rate-limiter.ts';
import { monotonic, Timer } from '../time/timer.ts';
import { NamespaceReader } from './delete/namespace-reader.ts';
import { Writer } from './delete/writer.ts';
import { PolicyInformer } from './policy-informer.ts';
import type { Environment, Services } from './services.ts';

const DISCOVER_EVERY = 10_000;
/** Policies that arrive together share one relist: it waits until they stop coming, but not for ever. */
const QUIET = 300;
const LONGEST_GATHERING = 3000;
const SHARE_SEARCH = 500;

/* A clean stop must fit in ten seconds, with the last status write and the Lease still to come. */
const WAIT_FOR_REPLIES = 4000;
const WAIT_FOR_WATCH = 1500;
const WATCH_LAG = 300;

/** Runs every policy, for as long as this process leads. */
export class Manager {
  readonly #services: Services;
  readonly #roster: PolicyInformer;
  readonly #timer = new Timer(monotonic, () => void this.#reconcile());
  #catalog: Catalog = { kinds: [], preferred: [], unavailable: [] };
  #edits: { first: number; last: number } | undefined;
  #search: BlockerSearch | undefined;
  #stopping = false;

  constructor(environment: Environment, leading: () => boolean) {
    const { client, settings, metrics } = environment;
    const store = new Store();
    const informers = new InformerManager(client, store, (kind, error) => this.#syncChanged(kind, error));
    this.#services = {
      ...environment,
      store,
      leading,
      informers,
      namespaces: new NamespaceReader(client, store, informers),
      discovery: new Discovery(client),
      listRights: new ListRights(client),
      writer: new Writer(client),
      pace: new RateLimiter(settings.maxDeletesPerSecond > 0 ? SECOND / settings.maxDeletesPerSecond : 0),
      search: () => this.#sharedSearch(),
      relistPolicies: () => this.#roster.relist(),
    };
    metrics.sample = () => ({
      leading: leading(),
      policies: this.#roster.controllers.map((one) => one.sample()),
    });
    this.#roster = new PolicyInformer(this.#services, {
      edited: () => this.#edited(),
      listed: () => {
        this.#edits = undefined;
        this.#timer.set(monotonic.now());
      },
    });
  }

  /** The policies have been read once. */
  get ready(): boolean {
    return this.#roster.ready;
  }

  /** Sends nothing new, lets what is in flight finish, and writes exact totals. */
  async drain(): Promise<void> {
    const { writer } = this.#services;
    this.#stopReconciling();
    for (const { enforcer } of this.#roster.controllers) enforcer?.stop();
    await until(() => writer.inFlight === 0, WAIT_FOR_REPLIES);
    const watchCaughtUp = () =>
      monotonic.now() - writer.lastAcceptedAt > WATCH_LAG &&
      this.#views().every(({ terminating }) => [...terminating].every(({ summary }) => summary.termination));
    await until(watchCaughtUp, WAIT_FOR_WATCH);
    await Promise.all(this.#roster.controllers.map((controller) => controller.flush()));
    this.stop();
  }

  /** At once, writing nothing. */
  stop(): void {
    this.#stopReconciling();
    this.#services.informers.stop();
    this.#services.metrics.sample = undefined;
    for (const controller of this.#roster.controllers) controller.close();
  }

  #stopReconciling(): void {
    this.#stopping = true;
    this.#timer.stop();
    this.#roster.stopWatching();
  }

  #edited(): void {
    const now = monotonic.now();
    this.#edits = { first: this.#edits?.first ?? now, last: now };
    this.#timer.set(now + QUIET);
  }

  /** Brings the streams in line with the policies and the cluster's kinds, whichever of them has changed. */
  async #reconcile(): Promise<void> {
    if (this.#isGathering()) return;
    const failure = await this.#discover();
    if (this.#stopping || this.#isGathering()) return;
    this.#edits = undefined;
    this.#timer.set(monotonic.now() + DISCOVER_EVERY * (failure ? 0.2 : 0.9 + Math.random() / 5));
    const blind = this.#catalog.kinds.length === 0 ? failure : undefined;
    for (const { enforcer } of this.#roster.controllers) {
      if (blind) enforcer?.cannotResolve(blind);
      else enforcer?.resolve(this.#catalog);
    }
    this.#services.informers.follow(this.#views());
    if (!blind) await this.#refreshRights();
  }

  async #refreshRights(): Promise<void> {
    const concerned = this.#roster.controllers.filter(({ enforcer }) => enforcer?.deletesNamespaces);
    if (concerned.length > 0) await this.#services.listRights.refresh(this.#catalog);
    for (const controller of concerned) controller.touch();
  }

  #isGathering(): boolean {
    const end = this.#edits ? Math.min(this.#edits.last + QUIET, this.#edits.first + LONGEST_GATHERING) : 0;
    if (monotonic.now() < end) this.#timer.set(end);
    return monotonic.now() < end;
  }

  /** On a failure, the last catalog stands. */
  async #discover(): Promise<ApiError | undefined> {
    try {
      this.#catalog = await this.#services.discovery.read();
      return undefined;
    } catch (error) {
      this.#services.log.debug('discovery failed', { reason: toApiError(error).message });
      return toApiError(error);
    }
  }

  #syncChanged(kind: Kind, error: ApiError | undefined): void {
    // A wildcard meets many kinds that it may not read. Each policy's status says what that means for it.
    const level = error && !error.forbidden ? 'warn' : 'debug';
    this.#services.log[level](error ? 'cannot read a kind' : 'sync changed', {
      resource: resourceName(kind),
      reason: error?.message,
    });
    if (error?.status === 404) this.#timer.set(monotonic.now());
    for (const { enforcer } of this.#roster.controllers) {
      const concerned =
        is(kind, 'Namespace') || enforcer?.policyViews.views.some(({ scope }) => scope.kind.plural === kind.plural);
      if (concerned) enforcer?.syncChanged();
    }
  }

  #views() {
    return this.#roster.controllers.flatMap(({ enforcer }) => enforcer?.policyViews.views ?? []);
  }

  #sharedSearch(): BlockerSearch {
    if (!this.#search) setTimeout(() => (this.#search = undefined), SHARE_SEARCH);
    return (this.#search ??= new BlockerSearch(this.#services.client, this.#catalog));
  }
}

async function until(condition: () => boolean, limit: number): Promise<void> {
  const end = monotonic.now() + limit;
  while (!condition() && monotonic.now() < end) await sleep(25);
}
