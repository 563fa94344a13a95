import { CLEANUP_POLICY } from '../api/kind.ts';
import { namedNamespaces } from '../cache/named-namespaces.ts';
import { Discovery } from '../kube/discovery.ts';
import { monotonic, sleep } from '../runtime/clock.ts';
import { SECOND } from '../runtime/duration.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { TimeShare } from '../runtime/time-share.ts';
import { Access } from './access.ts';
import { RecordCollector } from './archive/collector.ts';
import { ArchiveProbe } from './archive/probe.ts';
import { FreezeReader } from './delete/freeze-reader.ts';
import { DiscoveryPoller } from './discovery-poller.ts';
import { PolicyInformer } from './policy-informer.ts';
import type { PolicyEvents } from './policy-source.ts';
import { PolicyReconciler } from './reconciler.ts';
import type { ClusterContext } from './context.ts';
import type { Environment, OneSweep } from './environment.ts';
import { Tenants } from './tenants/tenants.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import { DONE, LONGEST_TIMER, requeueAfter, type Result } from '../queue/result.ts';

/** Of the thread. It leaves most to the policies whose expressions are cheap. */
const SHARE_FOR_EXPRESSIONS = 1 / 3;

/* A clean stop must fit in ten seconds, with the last status write and the Lease still to come. */
const WAIT_FOR_REPLIES = 4000;
const WAIT_FOR_WATCH = 1500;
const WATCH_LAG = 300;

const WAIT_FOR_SECOND_REPLY = 10;

/** Runs every policy, for as long as this process leads. Whatever happens only puts a policy's name on the queue. */
export class Manager {
  readonly #queue = new WorkQueue<string>({ process: (name) => this.#reconcile(name) });
  readonly #reconcilers = new Map<string, PolicyReconciler>();
  readonly #cluster: ClusterContext;
  readonly #tenants: Tenants | undefined;
  #loggedDisagreements = 0;

  constructor({ client, ...environment }: Environment, isLeading: () => boolean, once?: OneSweep) {
    const { settings, metrics, log, archive } = environment;
    const { maxDeletesPerSecond, policySelector, tenants } = settings;
    const discovery = new Discovery(client);
    const poller = new DiscoveryPoller(discovery, log, (isNews) => void this.#polled(isNews));
    const base = { operator: client, discovery: poller, settings, log };
    const writeLimiter = new RateLimiter(maxDeletesPerSecond > 0 ? SECOND / maxDeletesPerSecond : 0);
    const expressionShare = new TimeShare(SHARE_FOR_EXPRESSIONS);
    const enqueue = (name: string) => this.#queue.add(name);
    const changed = () => this.#enqueueAll();
    const mayWrite = () => isLeading() && client.clock.isSure;
    const collector = new RecordCollector(archive, { client, discovery, log, changed, mayWrite });
    const namespaces = once?.namespaces && namedNamespaces(client, once.namespaces);
    const reading = once && { namespaces, firstListOnly: true };
    const events: PolicyEvents = {
      enqueue,
      synced() {
        poller.pollNow();
        if (!settings.dryRun && (once?.keepsArchive ?? true)) collector.start();
      },
    };
    this.#cluster = {
      ...environment,
      ...base,
      access: new Access({ client, home: settings.namespace, writeLimiter, expressionShare, reading }, base),
      isLeading,
      policies: once?.policies(events) ?? new PolicyInformer(client, CLEANUP_POLICY, policySelector, log, events),
      confirmedGone: once?.confirmedGone,
      freezes: new FreezeReader(client, discovery, changed, once?.freezes),
      archiveProbe: new ArchiveProbe(archive.store, () => this.#all.some(({ archives }) => archives), changed),
      collector,
    };
    this.#tenants = tenants && new Tenants(base, tenants.channelHosts, writeLimiter, enqueue);
    metrics.sample = () => ({ leading: isLeading(), policies: this.#all.map((reconciler) => reconciler.sample()) });
  }

  /** The policies have been read once. */
  get ready(): boolean {
    return this.#cluster.policies.hasSynced;
  }

  get reconcilers(): ReadonlyMap<string, PolicyReconciler> {
    return this.#reconcilers;
  }

  /** Sends nothing new, lets what is in flight finish, and writes exact totals. `last` sees how things then stand. */
  async drain(last?: () => Promise<void>): Promise<void> {
    this.#stopReconciling();
    for (const reconciler of this.#all) reconciler.stopWriting();
    await until(() => this.#accesses.every(({ writer }) => writer.inFlight === 0), WAIT_FOR_REPLIES);
    await until(() => this.#accesses.every(watchHasCaughtUp), WAIT_FOR_WATCH);
    await Promise.all(this.#all.map((reconciler) => reconciler.flush()));
    await last?.();
    this.stop();
  }

  /** At once, writing nothing. */
  stop(): void {
    this.#stopReconciling();
    for (const access of this.#accesses) access.stop();
    this.#cluster.metrics.sample = undefined;
    for (const reconciler of this.#all) reconciler.close();
  }

  get #all(): PolicyReconciler[] {
    return [...this.#reconcilers.values()];
  }

  get #accesses(): Access[] {
    return [this.#cluster.access, ...(this.#tenants?.accesses ?? [])];
  }

  #contextOf(name: string): ClusterContext {
    const tenant = this.#tenants?.of(name);
    if (!this.#tenants || !tenant) return this.#cluster;
    return { ...this.#cluster, tenant, access: tenant.access, policies: this.#tenants.policies };
  }

  #reconcile(name: string): Result {
    // A policy notes the time as it is taken up, for its ticks and its notices.
    if (this.#cluster.operator.clock.isProvisional) return requeueAfter(WAIT_FOR_SECOND_REPLY);
    const tenants = this.#tenants?.of(name) && this.#tenants;
    const stored = (tenants ?? this.#cluster).policies.get(name);
    // A policy that was made again under the same name is another policy.
    if (this.#reconcilers.get(name)?.uid !== stored?.metadata.uid) {
      this.#reconcilers.get(name)?.close();
      this.#reconcilers.delete(name);
    }
    if (!stored) {
      tenants?.release(name, (tenant) => this.#all.some((other) => other.cluster.tenant === tenant));
      return DONE;
    }
    const known = this.#reconcilers.get(name);
    const delay = tenants && (known?.isEdit(stored) ?? true) ? tenants.delayOf(name, stored) : 0;
    if (delay > 0) return requeueAfter(delay);
    const reconciler = known ?? new PolicyReconciler(stored, this.#contextOf(name), () => this.#queue.add(name));
    this.#reconcilers.set(name, reconciler);
    const wait = reconciler.reconcile(stored) - this.#cluster.operator.clock.now();
    return wait < Infinity ? requeueAfter(Math.min(wait, LONGEST_TIMER)) : DONE;
  }

  #enqueueAll(): void {
    for (const name of this.#reconcilers.keys()) this.#queue.add(name);
  }

  async #polled(isNews: boolean): Promise<void> {
    const { discovery, access, freezes } = this.#cluster;
    if (discovery.catalog) freezes.follow(discovery.catalog);
    if (isNews) this.#enqueueAll();
    this.#logDisagreements();
    const concerned = [...this.#reconcilers].filter(([, reconciler]) => reconciler.deletesNamespaces);
    if (discovery.catalog && concerned.length > 0) await access.listRights.refresh(discovery.catalog);
    for (const [name] of concerned) this.#queue.add(name);
  }

  #logDisagreements(): void {
    const { operator, log } = this.#cluster;
    const replies = operator.clock.disagreements - this.#loggedDisagreements;
    this.#loggedDisagreements += replies;
    if (replies === 0) return;
    const reason = 'writes wait until replies agree again. Check the clocks of the API servers, and of any proxy';
    log.warn('replies disagree about the time', { replies, reason });
  }

  #stopReconciling(): void {
    const { discovery, policies, freezes, archiveProbe, collector } = this.#cluster;
    const parts = [this.#queue, discovery, policies, this.#tenants?.policies, freezes, archiveProbe, collector];
    for (const part of [...parts, ...this.#accesses.map(({ channels }) => channels)]) part?.stop();
  }
}

function watchHasCaughtUp({ writer, informers }: Access): boolean {
  return (
    monotonic.now() - writer.lastAcceptedAt > WATCH_LAG &&
    informers.views.every((view) => [...view.terminating].every((entry) => view.pendingSince(entry) !== undefined))
  );
}

async function until(condition: () => boolean, limit: number): Promise<void> {
  const end = monotonic.now() + limit;
  while (!condition() && monotonic.now() < end) await sleep(25);
}
