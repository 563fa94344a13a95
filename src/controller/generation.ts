import { currentStatus, type StoredPolicy } from '../api/cleanup-policy.ts';
import type { LookInside } from '../api/status.ts';
import { Backlog } from '../cache/backlog.ts';
import { DEFERRED } from '../cache/phase.ts';
import { PolicyViews } from '../cache/policy-views.ts';
import type { View } from '../cache/view.ts';
import { isInForce } from '../decide/freezes.ts';
import { BegunTeardowns } from '../graph/teardown/begun.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { Issuer } from '../policy/evaluate/issuer.ts';
import { Pauses } from '../policy/evaluate/pauses.ts';
import { isDryRun, type Policy } from '../policy/policy.ts';
import { SECOND, type Instant } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';
import { archives } from './archive/archivers.ts';
import { BlockerTracker } from './blocker-tracker.ts';
import { PolicyReader } from './delete/policy-reader.ts';
import { mayAct, turnsUnder } from './delete/preflight.ts';
import { FinalizerRemover } from './delete/finalizer-remover.ts';
import type { Lasting, PolicyContext } from './policy-context.ts';
import { Scheduler, type Selection, type SweepTarget } from './scheduler.ts';
import { tell, workersFor, type ViewWorkers } from './view-workers.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import { heldAlone, type Action } from '../decide/guards.ts';

const ASK_GUARDS_EVERY = 15_000;

export interface Setup {
  readonly stored: StoredPolicy;
  readonly previous: Generation | undefined;
  readonly issuer: Issuer | undefined;
  readonly subscribe: (views: readonly View[]) => void;
}

/** Carries out one valid spec. An edit stops it, and the next generation takes its place. */
export class Generation implements SweepTarget {
  readonly context: PolicyContext;
  readonly stored: StoredPolicy;
  readonly policyViews: PolicyViews;
  readonly scheduler: Scheduler;
  readonly blockers: BlockerTracker;
  readonly remover: FinalizerRemover;
  readonly backlog: Backlog;
  readonly workers = new Map<View, ViewWorkers>();
  readonly #subscribe: Setup['subscribe'];
  readonly #pauses: Pauses | undefined;
  readonly #stop = new AbortController();
  readonly #discoveryReadsBefore: number;
  #catalog: Catalog | undefined;
  #freezesVersion = 0;
  /** When a guard may let go of an object that is parked. */
  #recheckAt = Infinity;

  constructor(
    readonly policy: Policy,
    lasting: Lasting,
    { stored, previous, issuer, subscribe }: Setup,
  ) {
    const { cluster, account, source, store, log, totals, useWatches, narrowed, enqueue } = lasting;
    const {
      settings,
      discovery,
      freezes,
      archiveProbe,
      client: { clock },
    } = cluster;
    const { signal } = this.#stop;
    const dryRun = isDryRun(policy.spec) || settings.dryRun;
    const policyViews = new PolicyViews(policy, settings.protectedNamespaces, store, {
      ...{ issuer, useWatches, narrowed, enqueue },
      facts: () => this.context,
    });
    const scheduler = new Scheduler(policy, stored, clock.now());
    const backlog = new Backlog(policyViews, clock, () => this.remover, currentStatus(stored));
    const tearsDown = (policy.teardown !== undefined || policy.deletesReleases) && !dryRun;
    const hasQueued = () => [...this.workers.values()].some(({ deleter }) => deleter?.hasQueued);
    this.context = {
      ...{ ...lasting, policy, policyViews, dryRun, clock, freezes, backlog },
      isInCluster: source.isCluster,
      archive: archiveProbe,
      cascades: policyViews,
      uses: policyViews,
      sweeps: {
        isInWindow: (now) => scheduler.isInWindow(now),
        get mayBeUnderWay() {
          return scheduler.isStarting || hasQueued();
        },
        get lastStartedAt() {
          return parseTime(totals.values.lastSweepTime);
        },
      },
      policyReader: new PolicyReader(source, stored, log, signal),
      teardowns: tearsDown ? (previous?.context.teardowns ?? new BegunTeardowns(stored)) : new BegunTeardowns(),
      isHeld: (action, object) => this.#isHeld(action, object),
      takeTurn: turnsUnder(policy, account.writeLimiter, signal),
    };
    this.stored = stored;
    this.policyViews = policyViews;
    this.scheduler = scheduler;
    this.backlog = backlog;
    this.blockers = new BlockerTracker(this.context);
    this.remover = new FinalizerRemover(this.blockers, this.context);
    this.#subscribe = subscribe;
    this.#pauses = issuer?.pauses;
    this.#discoveryReadsBefore = discovery.reads;
    discovery.pollSoon();
    if (archives(this.context)) archiveProbe.probeSoon();
    if (previous) this.#resumeSweep(previous);
  }

  get isSweeping(): boolean {
    return !this.backlog.isHalted && [...this.workers.values()].some(({ deleter }) => deleter?.isIdle === false);
  }

  get deletesNamespaces(): boolean {
    const { deletes, targetsNamespaces, tenant } = this.policy;
    return deletes && targetsNamespaces && tenant === undefined;
  }

  /** Undefined while that is not known, or does not matter. */
  get lookInside(): LookInside | undefined {
    return this.context.lookInside.current;
  }

  /** What is under way, and about to change the status. */
  get awaited(): 'list' | 'search' | undefined {
    const { policyViews, notifier, cluster } = this.context;
    if (policyViews.problem?.reason === 'Syncing' || policyViews.deferred > 0) return 'list';
    const isSearching =
      this.blockers.isBehind ||
      [...this.workers.values()].some(({ inspections }) => inspections?.queue.isIdle === false) ||
      notifier.isReading ||
      (archives(this.context) && cluster.archiveProbe.isAwaited) ||
      (this.deletesNamespaces && !this.lookInside);
    return isSearching ? 'search' : undefined;
  }

  get nextSweep(): Instant {
    if (this.policyViews.problem?.reason === 'InvalidSpec') return Infinity;
    if (this.policy.schedule || this.policy.spec.suspend) return this.scheduler.nextTick;
    return Math.min(...this.policyViews.counted.map((view) => this.context.store.nextDeadline(view)));
  }

  /** Hands what has changed to the workers. Returns when time alone will call for it again. */
  reconcile(now: Instant): Instant {
    const { blockers, remover, scheduler } = this;
    this.#followDiscovery();
    this.#recheck(now);
    for (const [view, { all }] of this.workers) {
      const changes = view.takeChanges();
      for (const entry of changes?.entries ?? []) for (const worker of all) worker.sync(entry);
      if (changes?.terminating) for (const part of [blockers, remover]) part.invalidate();
    }
    const nextLook = Math.min(blockers.refresh(now), remover.plan(now));
    this.backlog.resumeApproval();
    const nextRun = scheduler.run(now, this);
    for (const workers of this.workers.values()) tell(workers, 'wake');
    // How much of its reach a freeze holds changes as namespaces come and go, of which a policy hears nothing.
    const isPartlyFrozen = this.context.freezes.all.some((freeze) => freeze.namespaces && isInForce(freeze, now));
    return Math.min(nextLook, nextRun, this.#recheckAt, isPartlyFrozen ? now + ASK_GUARDS_EVERY : Infinity);
  }

  mayStartSweep(view: View): boolean {
    return view.count(DEFERRED) === 0 && mayAct(this.context, view, 'delete');
  }

  startSweep(view: View, selection: Selection): void {
    // The store may be about to wake for an object that falls due on the tick.
    this.context.store.advance(this.context.clock.now());
    this.workers.get(view)?.deleter?.sweep(selection);
  }

  sweepStarted(): void {
    this.context.totals.sweepStarted();
  }

  sweepEnded(): void {
    for (const { deleter } of this.workers.values()) deleter?.endSweep();
  }

  /** No write leaves after this. The views go on counting until they are unsubscribed. */
  stop(): void {
    this.#stop.abort();
    this.remover.stop();
    for (const view of this.workers.keys()) this.#close(view);
  }

  /** Gives each kind that the targets now name a view, and its workers. */
  #followDiscovery(): void {
    const { policyViews, cluster, totals } = this.context;
    const { catalog, error, reads } = cluster.discovery;
    const isNarrower = policyViews.narrow();
    if (reads === this.#discoveryReadsBefore || (catalog && catalog === this.#catalog && !isNarrower)) return;
    if (!catalog) return error && policyViews.cannotResolve(error);
    this.#catalog = catalog;
    policyViews.resolve(catalog);
    const { views } = policyViews;
    for (const view of this.workers.keys()) if (!views.includes(view)) this.#close(view);
    for (const view of views.filter((one) => !this.workers.has(one))) {
      this.workers.set(view, workersFor(view, this.context));
      if (!this.policy.reportOnly && !view.scope.byWildcard) totals.expect(view.scope.kind);
    }
    this.#subscribe(views);
    this.blockers.invalidate();
  }

  #isHeld(action: Action, object: Item): boolean {
    const held = heldAlone(action, object, this.context);
    if (!held) return false;
    const now = this.context.clock.now();
    const at = Math.max(now + SECOND, held.until ?? now + ASK_GUARDS_EVERY);
    if (at < this.#recheckAt) {
      this.#recheckAt = at;
      this.context.enqueue();
    }
    return true;
  }

  /** Parks what a guard now holds, and queues what it no longer does. */
  #recheck(now: Instant): void {
    const { version } = this.context.cluster.freezes;
    if (this.#freezesVersion === version && now < this.#recheckAt) return;
    this.#freezesVersion = version;
    this.#recheckAt = Infinity;
    this.#followFreezes(now);
    // A sweep can outlast its time, and be frozen only then.
    if (!this.scheduler.isOpen(now)) this.sweepEnded();
    this.remover.recheck();
    for (const workers of this.workers.values()) tell(workers, 'recheck');
  }

  #followFreezes(now: Instant): void {
    const [pauses, { freezes, store }] = [this.#pauses, this.context];
    if (!pauses || !freezes.isKnown) return;
    const { version } = pauses;
    pauses.follow(freezes.all, now);
    for (const view of pauses.version === version ? [] : this.workers.keys()) store.reviewAll(view, now);
  }

  /** A sweep that an edit interrupts goes on, with what the new spec still selects. A dry run has begun none. */
  #resumeSweep(previous: Generation): void {
    if (previous.context.dryRun || !previous.policy.schedule) return;
    const unfinished = [...previous.workers.values()].flatMap(({ deleter }) => deleter?.queued() ?? []);
    this.scheduler.resume(previous.scheduler, unfinished, this.context.clock.now());
  }

  #close(view: View): void {
    tell(this.workers.get(view), 'stop');
    this.workers.delete(view);
  }
}
