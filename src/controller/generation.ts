import { currentStatus, type StoredPolicy } from '../api/cleanup-policy.ts';
import { is } from '../api/kind.ts';
import type { LookInside, Readiness } from '../api/status.ts';
import { PolicyViews } from '../cache/policy-views.ts';
import type { View } from '../cache/view.ts';
import { frozenPartOf, isInForce, type Frozen } from '../decide/freezes.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { Policy } from '../policy/policy.ts';
import { MINUTE, type Instant } from '../runtime/duration.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { dependsOnUsage } from '../graph/uses/finder.ts';
import type { Archiver } from './archive/archiver.ts';
import { Copier } from './archive/copier.ts';
import { NamespaceArchiver } from './archive/namespace-archiver.ts';
import { ObjectArchiver } from './archive/object-archiver.ts';
import { BlockerTracker } from './blocker-tracker.ts';
import { DeferredEvaluator } from './deferred-evaluator.ts';
import { Backlog } from '../cache/backlog.ts';
import { Deleter } from './delete/deleter.ts';
import { PolicyReader } from './delete/policy-reader.ts';
import { Preflight } from './delete/preflight.ts';
import { Releaser } from './delete/releaser.ts';
import { TeardownRunner } from './delete/teardown-runner.ts';
import { ExpiryWarner } from './expiry-warner.ts';
import { NoticeFailures } from './notice/failures.ts';
import { Noticer } from './notice/noticer.ts';
import { NoticeRemover } from './notice/remover.ts';
import { Scheduler, type Selection, type SweepTarget } from './scheduler.ts';
import type { ClusterContext, PolicyContext } from './context.ts';
import { writesNothing } from './environment.ts';
import { UnreadableLogger } from './unreadable-logger.ts';
import { UsageTracker } from './uses/usage-tracker.ts';
import { UseChecker } from './uses/use-checker.ts';
import type { Worker } from './worker.ts';
import { BegunTeardowns } from '../graph/teardown/begun.ts';
import type { Facts } from '../decide/facts.ts';
import { readinessUnder } from '../decide/guards.ts';

const LOOK_AT_FREEZES_EVERY = 15_000;

interface ViewQueues {
  readonly workers: readonly Worker[];
  /** A suspended policy has none. */
  readonly deleter: Deleter | undefined;
  readonly usage: UsageTracker | undefined;
  readonly uses: UseChecker | undefined;
  readonly noticeFailures: NoticeFailures;
}

/** Wires up the parts that carry out one valid spec. An edit stops them, and the next generation takes their place. */
export class Generation implements SweepTarget {
  readonly dryRun: boolean;
  readonly policyViews: PolicyViews;
  readonly scheduler: Scheduler;
  readonly blockers: BlockerTracker;
  readonly releaser: Releaser;
  readonly backlog: Backlog;
  readonly teardowns: BegunTeardowns;
  readonly facts: Facts;
  readonly queues = new Map<View, ViewQueues>();
  readonly #cluster: ClusterContext;
  readonly #context: PolicyContext;
  readonly #stop = new AbortController();
  readonly #discoveryReadsBefore: number;
  #catalog: Catalog | undefined;
  #freezesVersion = 0;

  constructor(
    readonly policy: Policy,
    private readonly stored: StoredPolicy,
    context: Omit<PolicyContext, 'preflight'>,
    previous: Generation | undefined,
  ) {
    const { cluster, store, log, lookInside, issuer, narrowed, enqueue } = context;
    const { settings, discovery, access } = cluster;
    const { client } = access;
    this.#cluster = cluster;
    const { limits } = policy.spec;
    const { signal } = this.#stop;
    this.dryRun = writesNothing(policy.spec, settings);
    this.policyViews = new PolicyViews(policy, settings.protectedNamespaces, store, issuer, narrowed);
    this.scheduler = new Scheduler(policy, stored, client.clock.now());
    this.blockers = new BlockerTracker(this.policyViews, () => access.blockerSearch(), client.clock, enqueue);
    this.backlog = new Backlog(this.policyViews, () => this.releaser, currentStatus(stored));
    const tearsDown = policy.teardown && !this.dryRun;
    this.teardowns = tearsDown ? (previous?.teardowns ?? new BegunTeardowns(stored)) : new BegunTeardowns();
    const { dryRun, backlog, policyViews } = this;
    const { freezes, policies, isLeading } = cluster;
    this.facts = {
      ...{ policy, dryRun, freezes, backlog, lookInside },
      isInCluster: policies.isCluster,
      clock: client.clock,
      archive: cluster.archiveProbe,
      sweeps: this.scheduler,
    };
    const preflight = new Preflight(
      this.facts,
      {
        ...{ client, dryRun, policyViews, freezes, isLeading },
        namespaces: access.namespaces,
        rights: cluster.tenant?.rights,
        policy: new PolicyReader(cluster.policies, stored, log, signal),
        usageIn: (view) => this.queues.get(view)?.usage,
        usesIn: (view) => this.queues.get(view)?.uses,
      },
      { policy: new RateLimiter(MINUTE / (limits?.deletesPerMinute ?? Infinity)), operator: access.writeLimiter },
      signal,
    );
    this.#context = { ...context, preflight };
    this.releaser = new Releaser(this.policyViews, this.blockers, this.#context, enqueue);
    this.#discoveryReadsBefore = discovery.reads;
    discovery.pollSoon();
    if (this.archives) cluster.archiveProbe.probeSoon();
    if (previous) this.#resumeSweep(previous);
  }

  get isSweeping(): boolean {
    return !this.backlog.isHalted && [...this.queues.values()].some(({ deleter }) => deleter?.isIdle === false);
  }

  get deletesNamespaces(): boolean {
    const { deletes, targetsNamespaces, tenant } = this.policy;
    return deletes && targetsNamespaces && tenant === undefined;
  }

  get archives(): boolean {
    return this.policy.spec.archive !== undefined && this.policy.deletes && !this.dryRun;
  }

  /** For the Ready message. */
  get archiveRemarks(): string[] {
    if (!this.archives) return [];
    const { archive, archiveProbe, collector } = this.#cluster;
    const uncollected = archiveProbe.problem ? undefined : collector.problem;
    return [
      `Its archive is in ${archive.store.name}`,
      ...(uncollected ? [`Expired records stay: ${uncollected}`] : []),
    ];
  }

  /** Likewise. */
  get limitRemarks(): string[] {
    const { tenant } = this.#cluster;
    if (!tenant) return [];
    const { policyViews, dryRun } = this;
    const unwritten = dryRun ? 0 : policyViews.notices('owed') + (this.isSweeping ? policyViews.counts.due : 0);
    return tenant.remarksOn(this.stored, policyViews, unwritten);
  }

  /** Undefined while that is not known, or does not matter. */
  get lookInside(): LookInside | undefined {
    return this.deletesNamespaces ? this.#context.lookInside.current : undefined;
  }

  /** What a guard that holds back its deletes has to say in status. */
  get heldBack(): Readiness | undefined {
    const kinds = this.policyViews.views.map(({ scope }) => scope.kind);
    let reach: PolicyViews['reach'] | undefined;
    return readinessUnder(kinds, () => (reach ??= this.policyViews.reach), this.facts);
  }

  /** The freezes in force that hold some of what it could delete. */
  get frozen(): Frozen | undefined {
    const { freezes, operator: client } = this.#cluster;
    return this.dryRun
      ? undefined
      : frozenPartOf(this.policy, () => this.policyViews.reach, freezes.all, client.clock.now());
  }

  /** How much of its reach a freeze holds changes as namespaces come and go, of which it hears nothing. */
  get nextLookAtFreezes(): Instant {
    const now = this.#cluster.operator.clock.now();
    const mayChange = this.#cluster.freezes.all.some((freeze) => freeze.namespaces && isInForce(freeze, now));
    return mayChange ? now + LOOK_AT_FREEZES_EVERY : Infinity;
  }

  /** What is under way, and about to change the status. */
  get awaited(): 'list' | 'search' | undefined {
    if (this.policyViews.problem?.reason === 'Syncing' || this.policyViews.deferred > 0) return 'list';
    const isLooking = [...this.queues.values()].some(({ usage }) => usage?.isIdle === false);
    return this.blockers.isBehind ||
      isLooking ||
      this.#context.notifier.isReading ||
      (this.deletesNamespaces && !this.lookInside)
      ? 'search'
      : undefined;
  }

  get nextSweep(): Instant {
    if (this.policyViews.problem?.reason === 'InvalidSpec') return Infinity;
    if (this.policy.schedule || this.policy.spec.suspend) return this.scheduler.nextTick;
    return Math.min(...this.policyViews.counted.map((view) => this.#cluster.access.informers.store.nextDeadline(view)));
  }

  /** Gives each kind that the targets now name a view, and its queues. */
  followDiscovery(): void {
    const { catalog, error, reads } = this.#cluster.discovery;
    const isNarrower = this.policyViews.narrow();
    if (reads === this.#discoveryReadsBefore || (catalog && catalog === this.#catalog && !isNarrower)) return;
    if (!catalog) return error && this.policyViews.cannotResolve(error);
    this.#catalog = catalog;
    this.policyViews.resolve(catalog);
    const { views } = this.policyViews;
    for (const view of this.queues.keys()) if (!views.includes(view)) this.#close(view);
    for (const view of views) if (!this.queues.has(view)) this.#open(view);
    this.#context.subscribe(views);
    this.blockers.invalidate();
  }

  /** Parks what a freeze now holds, and queues what it no longer does. */
  followFreezes(): void {
    if (this.#freezesVersion === this.#cluster.freezes.version) return;
    this.#freezesVersion = this.#cluster.freezes.version;
    // A sweep can outlast its time, and be frozen only then.
    if (!this.scheduler.isOpen(this.#cluster.operator.clock.now())) this.sweepEnded();
    this.releaser.recheck();
    for (const { workers } of this.queues.values()) for (const worker of workers) worker.recheck?.();
  }

  /** A sweep that an edit interrupts goes on, with what the new spec still selects. A dry run has begun none. */
  #resumeSweep(previous: Generation): void {
    if (previous.dryRun || !previous.policy.schedule) return;
    const unfinished = [...previous.queues.values()].flatMap(({ deleter }) => deleter?.queued() ?? []);
    this.scheduler.resume(previous.scheduler, unfinished, this.#cluster.operator.clock.now());
  }

  /** Of this view's due objects, some are neither held back by a check nor parked by a freeze. */
  hasDeletesAhead(view: View): boolean {
    const deleter = this.queues.get(view)?.deleter;
    if (!deleter || !this.#context.preflight.holds(view, 'delete')) return false;
    return !deleter.isIdle || (!this.dryRun && view.counters.due > deleter.parked);
  }

  mayStartSweep(view: View): boolean {
    return view.deferred.size === 0 && this.#context.preflight.holds(view, 'delete');
  }

  startSweep(view: View, selection: Selection): void {
    // Its timer may be about to ring for an object that falls due on the tick.
    this.#cluster.access.informers.store.advance(this.#cluster.operator.clock.now());
    this.queues.get(view)?.deleter?.sweep(selection);
  }

  sweepEnded(): void {
    for (const { deleter } of this.queues.values()) deleter?.endSweep();
  }

  sweepStarted(): void {
    this.#context.totals.sweepStarted();
  }

  /** No write leaves after this. The views go on counting until they are unsubscribed. */
  stop(): void {
    this.#stop.abort();
    this.releaser.stop();
    for (const view of this.queues.keys()) this.#close(view);
  }

  #open(view: View): void {
    const context = this.#context;
    const { store, clock, log, totals, takenMessages, preflight, enqueue } = context;
    const { access, discovery } = this.#cluster;
    const { client, deletions, expressionShare } = access;
    const { policy, dryRun } = this;
    const usage = dependsOnUsage(view.scope) ? new UsageTracker(view, context, this.teardowns) : undefined;
    const uses = view.users && new UseChecker(view, view.users, access.users, discovery, clock);
    const archiving = { ...context, archiver: this.#archiverFor(view) };
    const teardown = is(view.scope.kind, 'Namespace') && !dryRun ? policy.teardown : undefined;
    const deleter = policy.spec.suspend
      ? undefined
      : new Deleter(
          view,
          archiving,
          (wake) => teardown && new TeardownRunner(view, teardown, this.teardowns, client, deletions, archiving, wake),
        );
    const notice = policy.spec.suspend ? undefined : policy.notice;
    const noticeFailures = new NoticeFailures(view, log, enqueue);
    const mayWarn = () => preflight.holds(view, 'warn');
    const workers: (Worker | undefined)[] = [
      usage,
      uses,
      notice && new Noticer(view, notice, takenMessages, context, noticeFailures),
      notice && new NoticeRemover(view, notice.key, context, noticeFailures),
      notice && noticeFailures,
      deleter,
      policy.warnBefore && !dryRun
        ? new ExpiryWarner(view, client, usage, mayWarn, log, this.#cluster.tenant?.rights)
        : undefined,
      policy.expressions.length > 0 ? new DeferredEvaluator(view, client, store, expressionShare) : undefined,
      new UnreadableLogger(view, log),
    ];
    this.queues.set(view, {
      usage,
      uses,
      noticeFailures,
      deleter,
      workers: workers.filter((worker) => worker !== undefined),
    });
    view.enqueue = enqueue;
    if (!policy.reportOnly && !view.scope.byWildcard) totals.expect(view.scope.kind);
  }

  #archiverFor({ scope }: View): Archiver | undefined {
    if (!this.archives) return undefined;
    const { access, archive, collector, metrics } = this.#cluster;
    const copier = new Copier(access.client, archive, collector, metrics);
    metrics.expectArchiveWrites(this.policy.name);
    return is(scope.kind, 'Namespace') ? new NamespaceArchiver(copier) : new ObjectArchiver(copier);
  }

  #close(view: View): void {
    for (const worker of this.queues.get(view)?.workers ?? []) worker.stop?.();
    view.enqueue = undefined;
    this.queues.delete(view);
  }
}
