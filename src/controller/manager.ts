import { NOTHING_FREED } from '../api/freed.ts';
import { CLEANUP_POLICY } from '../api/kind.ts';
import { namedNamespaces } from '../cache/named-namespaces.ts';
import { Discovery } from '../kube/discovery.ts';
import { monotonic, until } from '../runtime/clock.ts';
import { SECOND } from '../runtime/duration.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { TimeShare } from '../runtime/time-share.ts';
import { RecordCollector } from './archive/collector.ts';
import { ArchiveProbe } from './archive/probe.ts';
import { FreezeReader } from './delete/freeze-reader.ts';
import { DiscoveryPoller } from '../cache/discovery-poller.ts';
import { PolicyInformer } from './policy-informer.ts';
import type { PolicyEvents, PolicySource } from './policy-source.ts';
import { PolicyReconciler } from './reconciler.ts';
import { Tenants } from './tenants/tenants.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import { DONE, LONGEST_TIMER, requeueAfter, type Result } from '../queue/result.ts';
import { PENDING_OR_STUCK } from '../cache/phase.ts';
import type { View } from '../cache/view.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Sample } from '../runtime/metrics.ts';
import { Account } from './account.ts';
import type { ClusterContext, Environment } from './cluster-context.ts';
import type { Origin } from './policy-context.ts';
import { capacityOf, isHeld } from '../api/volume.ts';
import { HoldKeeper } from './volumes/keeper.ts';

/** Of the thread. It leaves most to the policies whose expressions are cheap. */
const SHARE_FOR_EXPRESSIONS = 1 / 3;

/* A clean stop must fit in ten seconds, with the last status write and the Lease still to come. */
const WAIT_FOR_REPLIES = 4000;
const WAIT_FOR_WATCH = 1500;
const WATCH_LAG = 300;

const WAIT_FOR_SECOND_REPLY = 10;

/** How `run --once` differs from the operator. */
export interface OneSweep {
  readonly policies: (events: PolicyEvents) => PolicySource;
  /** Present if its policies reach only these, so that it need not list Namespaces. */
  readonly namespaces: readonly string[] | undefined;
  readonly keepsArchive: boolean;
  /** Beside the cluster's. */
  readonly freezes: readonly Freeze[];
}

/** Runs every policy, for as long as this process leads. Whatever happens only puts a policy's name on the queue. */
export class Manager {
  readonly reconcilers = new Map<string, PolicyReconciler>();
  readonly cluster: ClusterContext;
  readonly #queue = new WorkQueue<string>({ process: (name) => this.#reconcile(name) });
  readonly #own: Origin;
  readonly #tenants: Tenants | undefined;
  #loggedDisagreements = 0;

  constructor(environment: Environment, isLeading: () => boolean, once?: OneSweep) {
    const { client, settings, log, archive } = environment;
    const { maxDeletesPerSecond, policySelector, tenants, namespace: home } = settings;
    const discovery = new Discovery(client);
    const changed = () => this.#enqueueAll();
    const mayWrite = () => isLeading() && client.clock.isSure;
    const freezesChanged = () => {
      changed();
      for (const part of [holds, collector]) part.recheck();
    };
    const freezes = new FreezeReader(client, discovery, freezesChanged, once?.freezes);
    const parts = { client, discovery, freezes, log, changed, mayWrite };
    const holds: HoldKeeper = new HoldKeeper({
      ...parts,
      letGo: () => collector.recheck(),
      reclaimed: (policy, { bytes }) =>
        this.reconcilers.get(policy)?.context.totals.countFreed({ ...NOTHING_FREED, storageBytes: bytes }),
    });
    const collector = new RecordCollector(archive, { ...parts, holds });
    const cluster = (this.cluster = {
      ...environment,
      isLeading,
      discovery: new DiscoveryPoller(discovery, log, (isNews) => this.#polled(isNews)),
      archiveProbe: new ArchiveProbe(archive.store, () => this.#all.some(({ archives }) => archives), changed),
      ...{ freezes, holds, collector },
    });

    const enqueue = (name: string) => this.#queue.add(name);
    const events: PolicyEvents = {
      enqueue,
      synced() {
        cluster.discovery.pollNow();
        if (settings.dryRun || once?.keepsArchive === false) return;
        holds.start();
        collector.start();
      },
    };
    const writeLimiter = new RateLimiter(maxDeletesPerSecond > 0 ? SECOND / maxDeletesPerSecond : 0);
    const expressionShare = new TimeShare(SHARE_FOR_EXPRESSIONS);
    const reading = once && {
      namespaces: once.namespaces && namedNamespaces(client, once.namespaces),
      firstListOnly: true,
    };
    this.#own = {
      account: new Account({ client, home, writeLimiter, expressionShare, reading }, cluster),
      source: once?.policies(events) ?? new PolicyInformer(client, CLEANUP_POLICY, policySelector, log, events),
    };
    this.#tenants = tenants && new Tenants(cluster, tenants.channelHosts, writeLimiter, enqueue);
  }

  /** The policies have been read once. */
  get ready(): boolean {
    return this.#own.source.hasSynced;
  }

  sample(): Sample {
    const { isLeading, holds } = this.cluster;
    const held = holds.volumes.filter(isHeld);
    return {
      leading: isLeading(),
      policies: this.#all.map((reconciler) => reconciler.sample()),
      volumes: { held: held.length, bytes: capacityOf(held), troubled: holds.problems.size },
    };
  }

  /** Sends nothing new, lets what is in flight finish, and writes exact totals. `last` sees how things then stand. */
  async drain(last?: () => Promise<void>): Promise<void> {
    this.#stopReconciling();
    for (const reconciler of this.#all) reconciler.stopWriting();
    await until(() => this.#accounts.every(({ writer }) => writer.inFlight === 0), WAIT_FOR_REPLIES);
    await until(() => this.#accounts.every(watchHasCaughtUp), WAIT_FOR_WATCH);
    await Promise.all(this.#all.map((reconciler) => reconciler.flush()));
    await last?.();
    this.stop();
  }

  /** At once, writing nothing. */
  stop(): void {
    this.#stopReconciling();
    for (const account of this.#accounts) account.stop();
    for (const reconciler of this.#all) reconciler.close();
  }

  get #all(): PolicyReconciler[] {
    return [...this.reconcilers.values()];
  }

  get #accounts(): Account[] {
    return [this.#own.account, ...(this.#tenants?.accounts ?? [])];
  }

  #reconcile(name: string): Result {
    const { cluster, reconcilers } = this;
    const { clock } = cluster.client;
    // A policy notes the time as it is taken up, for its ticks and its notices.
    if (clock.isProvisional) return requeueAfter(WAIT_FOR_SECOND_REPLY);
    const tenant = this.#tenants?.of(name);
    const tenants = tenant && this.#tenants;
    const origin = tenants ? { tenant, account: tenant.account, source: tenants.policies } : this.#own;
    const stored = origin.source.get(name);
    // A policy that was made again under the same name is another policy.
    if (reconcilers.get(name)?.uid !== stored?.metadata.uid) {
      reconcilers.get(name)?.close();
      reconcilers.delete(name);
    }
    if (!stored) {
      tenants?.forget(name, () => this.#all.some(({ context }) => context.tenant === tenant));
      return DONE;
    }
    const known = reconcilers.get(name);
    const delay = tenants && (known?.isEdit(stored) ?? true) ? tenants.delayOf(name, stored) : 0;
    if (delay > 0) return requeueAfter(delay);
    const reconciler = known ?? new PolicyReconciler(stored, cluster, origin, () => this.#queue.add(name));
    reconcilers.set(name, reconciler);
    const wait = reconciler.reconcile(stored) - clock.now();
    return wait < Infinity ? requeueAfter(Math.min(wait, LONGEST_TIMER)) : DONE;
  }

  #enqueueAll(): void {
    for (const name of this.reconcilers.keys()) this.#queue.add(name);
  }

  #polled(isNews: boolean): void {
    const { discovery, freezes } = this.cluster;
    if (discovery.catalog) freezes.follow(discovery.catalog);
    if (isNews) this.#enqueueAll();
    this.#logDisagreements();
  }

  #logDisagreements(): void {
    const { client, log } = this.cluster;
    const replies = client.clock.disagreements - this.#loggedDisagreements;
    this.#loggedDisagreements += replies;
    if (replies === 0) return;
    const reason = 'writes wait until replies agree again. Check the clocks of the API servers, and of any proxy';
    log.warn('replies disagree about the time', { replies, reason });
  }

  #stopReconciling(): void {
    const { discovery, freezes, archiveProbe, collector, holds } = this.cluster;
    const sources = [discovery, this.#own.source, this.#tenants?.policies, freezes];
    const parts = [this.#queue, ...sources, archiveProbe, collector, holds];
    for (const part of [...parts, ...this.#accounts.map(({ channels }) => channels)]) part?.stop();
  }
}

function watchHasCaughtUp({ writer, informers }: Account): boolean {
  const showsAll = (view: View) =>
    [...view.entries(PENDING_OR_STUCK)].every((entry) => view.pendingSince(entry) !== undefined);
  return monotonic.now() - writer.lastAcceptedAt > WATCH_LAG && informers.views.every(showsAll);
}
