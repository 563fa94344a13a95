import type { LookInside } from '../api/status.ts';
import type { Entry, Evaluation } from '../cache/entry.ts';
import { PolicyViews } from '../cache/policy-views.ts';
import type { View } from '../cache/view.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Policy } from '../policy/policy.ts';
import type { StoredPolicy } from '../report/stored-policies.ts';
import type { Instant } from '../time/duration.ts';
import { Timer } from '../time/timer.ts';
import { dependsOnUsage } from '../usage/finder.ts';
import { BlockerTracker } from './blocker-tracker.ts';
import { Backlog } from './delete/backlog.ts';
import { Deleter } from './delete/deleter.ts';
import { Releaser } from './delete/releaser.ts';
import { ExpiryWarner } from './expiry-warner.ts';
import { Gate } from './gate.ts';
import { Scheduler, TOO_LATE } from './scheduler.ts';
import type { Services } from './services.ts';
import { about, type Steward } from './steward.ts';
import { UsageTracker } from './usage-tracker.ts';

/** The work for one kind. A suspended policy has no sweep, and a dry run warns nobody. */
interface Lane {
  readonly lookout: UsageTracker | undefined;
  readonly sweep: Deleter | undefined;
  readonly warnings: ExpiryWarner | undefined;
}

/** A scheduled or requested sweep. Each kind starts as soon as it can. */
interface Owed {
  readonly since: Instant;
  readonly started: Set<View>;
  pardon: boolean;
}

const TRY_OWED_EVERY = 500;

/** Carries out one generation of one valid policy. An edit stops it, and a new one takes its place. */
export class Generation {
  readonly policyViews: PolicyViews;
  readonly gate: Gate;
  readonly halt: Backlog;
  readonly blockers: BlockerTracker;
  readonly releaser: Releaser;
  readonly #lanes = new Map<View, Lane>();
  readonly #scheduler: Scheduler | undefined;
  readonly #owedTimer: Timer;
  #owed: Owed | undefined;
  #catalog: Catalog | undefined;

  constructor(
    readonly policy: Policy,
    stored: StoredPolicy,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    const { clock } = services.client;
    const checks = { isUnchanged: () => steward.isUnchanged(), isWithinLimit: () => this.#isWithinLimit() };
    this.policyViews = new PolicyViews(policy, services.settings.protectedNamespaces, services.informers);
    this.gate = new Gate(this.policyViews, checks, services);
    this.blockers = new BlockerTracker(this.policyViews, services, () => {
      this.releaser.plan();
      this.#wakeSweeps();
    });
    this.releaser = new Releaser(this.policyViews, this.blockers, this.gate, steward, services);
    this.halt = new Backlog(this.policyViews, this.releaser);
    this.#owedTimer = new Timer(clock, () => this.#startOwed());
    const schedule = policy.spec.suspend ? undefined : policy.schedule;
    this.#scheduler = schedule && new Scheduler(schedule, stored, clock, (tick) => this.sweep(tick, false));
  }

  get isSweeping(): boolean {
    return !this.halt.isHalted && [...this.#lanes.values()].some(({ sweep }) => sweep?.isIdle === false);
  }

  get deletesNamespaces(): boolean {
    const { deletes, spec } = this.policy;
    return deletes && spec.targets.some(({ apiVersion, kind }) => apiVersion === 'v1' && /^namespace$/i.test(kind));
  }

  /** Undefined while that is not known, or does not matter. */
  get lookInside(): LookInside | undefined {
    const { forbidden } = this.services.listRights;
    return forbidden && this.deletesNamespaces ? this.steward.lookInside(forbidden) : undefined;
  }

  get isLookingAround(): boolean {
    return [...this.#lanes.values()].some(({ lookout }) => lookout?.isIdle === false);
  }

  get nextSweep(): Instant {
    if (this.policy.spec.suspend) return Infinity;
    return (
      this.#scheduler?.next ??
      Math.min(...this.policyViews.counted.map((view) => this.services.store.nextDeadline(view)))
    );
  }

  resolve(catalog: Catalog): void {
    if (catalog === this.#catalog) return;
    this.#catalog = catalog;
    this.policyViews.resolve(catalog);
    for (const view of this.#lanes.keys()) if (!this.policyViews.views.includes(view)) this.#closeLane(view);
    for (const view of this.policyViews.views) if (!this.#lanes.has(view)) this.#openLane(view);
    this.syncChanged();
  }

  cannotResolve(error: ApiError): void {
    this.policyViews.cannotResolve(error);
    this.steward.touch();
  }

  syncChanged(): void {
    this.blockers.prompt();
    this.releaser.prompt();
    this.#startOwed();
    this.#wakeSweeps();
    this.steward.touch();
  }

  /** `pardon` lets the present backlog past `haltAbove`. */
  sweep(since: Instant, pardon: boolean): void {
    if (this.policy.spec.suspend) return;
    this.#owed = { since, started: new Set(), pardon: pardon || (this.#owed?.pardon ?? false) };
    this.#startOwed();
    this.steward.touch();
  }

  /** No write leaves after this. The accounts go on counting until the tracker drops them. */
  stop(): void {
    this.gate.close();
    for (const part of [this.#scheduler, this.#owedTimer, this.blockers, this.releaser]) part?.stop();
    for (const view of this.#lanes.keys()) this.#closeLane(view);
  }

  #openLane(view: View): void {
    const { policy, gate, steward, services } = this;
    const lookout = dependsOnUsage(view.scope) ? new UsageTracker(view, steward, services) : undefined;
    const lane = {
      lookout,
      sweep: policy.spec.suspend ? undefined : new Deleter(view, gate, lookout, steward, services),
      warnings:
        policy.warnBefore && !gate.dryRun ? new ExpiryWarner(view, gate, lookout, steward, services) : undefined,
    };
    this.#lanes.set(view, lane);
    view.listener = (entry, after, before) => this.#notice(view, lane, entry, after, before);
    if (!policy.reportOnly && !view.scope.byWildcard) services.metrics.expect(policy.name, view.scope.kind.kind);
  }

  #closeLane(view: View): void {
    const lane = this.#lanes.get(view);
    lane?.lookout?.stop();
    lane?.sweep?.stop();
    lane?.warnings?.stop();
    view.listener = undefined;
    this.#lanes.delete(view);
  }

  #notice(view: View, lane: Lane, entry: Entry, after: Evaluation | undefined, before: Evaluation | undefined): void {
    const state = after?.objectState?.state;
    if (state !== 'due' && state !== 'failed') this.halt.left(view, entry);
    lane.lookout?.notice(entry, after?.objectState, before?.objectState);
    lane.sweep?.notice(entry, after?.objectState);
    lane.warnings?.notice(entry);
    if (isTerminating(after) || isTerminating(before)) {
      this.blockers.prompt();
      this.releaser.prompt();
    }
    const reason = unreadableIn(after);
    if (reason !== undefined && reason !== unreadableIn(before)) {
      this.steward.log.warn('kept, because it cannot be read', { ...about(view.scope.kind, entry.summary), reason });
    }
    this.steward.touch();
  }

  /** A backlog that has only partly been counted may be over the limit. */
  #isWithinLimit(): boolean {
    return this.halt.limit === Infinity || (this.#isBacklogKnown() && !this.halt.isHalted);
  }

  #isBacklogKnown(): boolean {
    return this.policyViews.isComplete && (this.policy.removals.size === 0 || this.blockers.hasLooked);
  }

  #startOwed(): void {
    const owed = this.#owed;
    const now = this.services.client.clock.now();
    if (!owed || now - owed.since >= TOO_LATE) return void (this.#owed = undefined);
    if (owed.pardon && this.#isBacklogKnown()) {
      this.halt.pardon();
      owed.pardon = false;
      this.steward.touch();
    }
    for (const [view, { sweep }] of this.#lanes) {
      if (owed.started.has(view) || !this.gate.isOpen(view)) continue;
      if (owed.started.size === 0) this.steward.sweepStarted();
      owed.started.add(view);
      sweep?.start();
    }
    const done = this.policyViews.isComplete && this.policyViews.counted.every((view) => owed.started.has(view));
    if (done) this.#owed = undefined;
    else this.#owedTimer.set(now + TRY_OWED_EVERY);
  }

  #wakeSweeps(): void {
    for (const { sweep } of this.#lanes.values()) sweep?.wake();
  }
}

function isTerminating(evaluation: Evaluation | undefined): boolean {
  return evaluation?.objectState?.state === 'pending' || evaluation?.objectState?.state === 'stuck';
}

function unreadableIn(evaluation: Evaluation | undefined): string | undefined {
  return evaluation?.objectState && 'detail' in evaluation.expiry ? evaluation.expiry.detail : undefined;
}
