import type { Account } from '../decide/account.ts';
import type { Claim, Entry } from '../decide/entry.ts';
import { Alarm } from '../inspect/alarm.ts';
import { Coverage } from '../inspect/coverage.ts';
import type { StoredPolicy } from '../inspect/stored.ts';
import { dependsOnSurroundings } from '../inspect/surroundings.ts';
import type { Catalog } from '../kube/discovery.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Instant } from '../policy/duration.ts';
import type { Policy } from '../policy/policy.ts';
import type { LookInside } from '../policy/status.ts';
import { Gate } from './gate.ts';
import { Halt } from './halt.ts';
import { Investigator } from './investigator.ts';
import { Lookout } from './lookout.ts';
import { Releaser } from './releaser.ts';
import type { Services } from './services.ts';
import { about, type Steward } from './steward.ts';
import { Sweep } from './sweep.ts';
import { Timetable, TOO_LATE } from './timetable.ts';
import { Warnings } from './warnings.ts';

/** The work for one kind. A suspended policy has no sweep, and a dry run warns nobody. */
interface Lane {
  readonly lookout: Lookout | undefined;
  readonly sweep: Sweep | undefined;
  readonly warnings: Warnings | undefined;
}

/** A scheduled or requested sweep. Each kind starts as soon as it can. */
interface Owed {
  readonly since: Instant;
  readonly started: Set<Account>;
  pardon: boolean;
}

const TRY_OWED_EVERY = 500;

/** Carries out one generation of one valid policy. An edit stops it, and a new one takes its place. */
export class Enforcer {
  readonly coverage: Coverage;
  readonly gate: Gate;
  readonly halt: Halt;
  readonly investigator: Investigator;
  readonly releaser: Releaser;
  readonly #lanes = new Map<Account, Lane>();
  readonly #timetable: Timetable | undefined;
  readonly #owedAlarm: Alarm;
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
    this.coverage = new Coverage(policy, services.settings.protectedNamespaces, services.tracker);
    this.gate = new Gate(this.coverage, checks, services);
    this.investigator = new Investigator(this.coverage, services, () => {
      this.releaser.plan();
      this.#wakeSweeps();
    });
    this.releaser = new Releaser(this.coverage, this.investigator, this.gate, steward, services);
    this.halt = new Halt(this.coverage, this.releaser);
    this.#owedAlarm = new Alarm(clock, () => this.#startOwed());
    const schedule = policy.spec.suspend ? undefined : policy.schedule;
    this.#timetable = schedule && new Timetable(schedule, stored, clock, (tick) => this.sweep(tick, false));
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
      this.#timetable?.next ??
      Math.min(...this.coverage.counted.map((account) => this.services.ledger.nextDeadline(account)))
    );
  }

  resolve(catalog: Catalog): void {
    if (catalog === this.#catalog) return;
    this.#catalog = catalog;
    this.coverage.resolve(catalog);
    for (const account of this.#lanes.keys()) if (!this.coverage.accounts.includes(account)) this.#closeLane(account);
    for (const account of this.coverage.accounts) if (!this.#lanes.has(account)) this.#openLane(account);
    this.syncChanged();
  }

  cannotResolve(error: ApiError): void {
    this.coverage.cannotResolve(error);
    this.steward.touch();
  }

  syncChanged(): void {
    this.investigator.prompt();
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
    for (const part of [this.#timetable, this.#owedAlarm, this.investigator, this.releaser]) part?.stop();
    for (const account of this.#lanes.keys()) this.#closeLane(account);
  }

  #openLane(account: Account): void {
    const { policy, gate, steward, services } = this;
    const lookout = dependsOnSurroundings(account.scope) ? new Lookout(account, steward, services) : undefined;
    const lane = {
      lookout,
      sweep: policy.spec.suspend ? undefined : new Sweep(account, gate, lookout, steward, services),
      warnings: policy.warnBefore && !gate.dryRun ? new Warnings(account, gate, lookout, steward, services) : undefined,
    };
    this.#lanes.set(account, lane);
    account.listener = (entry, after, before) => this.#notice(account, lane, entry, after, before);
    if (!policy.reportOnly && !account.scope.byWildcard) services.metrics.expect(policy.name, account.scope.kind.kind);
  }

  #closeLane(account: Account): void {
    const lane = this.#lanes.get(account);
    lane?.lookout?.stop();
    lane?.sweep?.stop();
    lane?.warnings?.stop();
    account.listener = undefined;
    this.#lanes.delete(account);
  }

  #notice(account: Account, lane: Lane, entry: Entry, after: Claim | undefined, before: Claim | undefined): void {
    const state = after?.standing?.state;
    if (state !== 'due' && state !== 'failed') this.halt.left(account, entry);
    lane.lookout?.notice(entry, after?.standing, before?.standing);
    lane.sweep?.notice(entry, after?.standing);
    lane.warnings?.notice(entry);
    if (isTerminating(after) || isTerminating(before)) {
      this.investigator.prompt();
      this.releaser.prompt();
    }
    const reason = unreadableIn(after);
    if (reason !== undefined && reason !== unreadableIn(before)) {
      this.steward.log.warn('kept, because it cannot be read', { ...about(account.scope.kind, entry.subject), reason });
    }
    this.steward.touch();
  }

  /** A backlog that has only partly been counted may be over the limit. */
  #isWithinLimit(): boolean {
    return this.halt.limit === Infinity || (this.#isBacklogKnown() && !this.halt.isHalted);
  }

  #isBacklogKnown(): boolean {
    return this.coverage.isComplete && (this.policy.removals.size === 0 || this.investigator.hasLooked);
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
    for (const [account, { sweep }] of this.#lanes) {
      if (owed.started.has(account) || !this.gate.isOpen(account)) continue;
      if (owed.started.size === 0) this.steward.sweepStarted();
      owed.started.add(account);
      sweep?.start();
    }
    const done = this.coverage.isComplete && this.coverage.counted.every((account) => owed.started.has(account));
    if (done) this.#owed = undefined;
    else this.#owedAlarm.set(now + TRY_OWED_EVERY);
  }

  #wakeSweeps(): void {
    for (const { sweep } of this.#lanes.values()) sweep?.wake();
  }
}

function isTerminating(claim: Claim | undefined): boolean {
  return claim?.standing?.state === 'pending' || claim?.standing?.state === 'stuck';
}

function unreadableIn(claim: Claim | undefined): string | undefined {
  return claim?.standing && 'detail' in claim.verdict ? claim.verdict.detail : undefined;
}
