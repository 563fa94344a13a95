import type { StoredPolicy } from '../api/cleanup-policy.ts';
import { resourceName } from '../api/kind.ts';
import type { PolicyViews } from '../cache/policy-views.ts';
import type { View } from '../cache/view.ts';
import type { Policy } from '../policy/policy.ts';
import { TOO_LATE } from '../policy/schedule.ts';
import { MINUTE, type Duration, type Instant } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';
import type { Backlog } from '../cache/backlog.ts';

/** A tick that had yet to start when the policy was edited still counts, unless something was holding it back. */
const SURVIVES_EDIT_FOR = MINUTE;
const TRY_AGAIN_AFTER = 500;

/** What a scheduler starts sweeps on. */
export interface SweepTarget {
  readonly policyViews: Pick<PolicyViews, 'views' | 'counted' | 'isComplete'>;
  readonly backlog: Pick<Backlog, 'isKnown' | 'approve'>;
  mayStartSweep(view: View): boolean;
  startSweep(view: View, selection: Selection): void;
  sweepStarted(): void;
  /** The time in which a sweep may start is over. */
  sweepEnded(): void;
}

/** Which of the due objects a sweep takes. */
export interface Selection {
  /** Its tick, or when it was requested. */
  readonly since: Instant;
  /** It is the rest of a sweep that an edit interrupted: these uids. */
  readonly only?: ReadonlySet<string>;
}

/** A sweep that has yet to start on every kind. Each kind starts as soon as it can. */
interface Sweep extends Selection {
  /** By `keyOf`, which outlives an edit. */
  readonly started: Set<string>;
  /** It lets the backlog of that time past `haltAbove`. */
  approvedAt?: Instant | undefined;
}

/** Starts a policy's sweeps: at each tick of its schedule, on request, and again after an edit. */
export class Scheduler {
  /** Infinite without a schedule. */
  nextTick: Instant;
  #sweeps: Sweep[] = [];
  /** Of the latest tick or request, until its time is over. */
  #openedAt: Instant | undefined;
  readonly #openFor: Duration;

  constructor(
    private readonly policy: Pick<Policy, 'schedule' | 'window' | 'spec'>,
    stored: StoredPolicy,
    now: Instant,
  ) {
    const schedule = policy.spec.suspend ? undefined : policy.schedule;
    this.#openFor = policy.window ?? TOO_LATE;
    const earliest = now - this.#openFor;
    const served = policy.window && sweptSince(stored, earliest) ? earliest : (servedUntil(stored) ?? now);
    this.nextTick = schedule?.next(Math.max(served, earliest)) ?? Infinity;
  }

  /** A sweep has yet to start on some kind. */
  get isStarting(): boolean {
    return this.#sweeps.length > 0;
  }

  /** Always, for a policy without one. */
  isInWindow(now: Instant): boolean {
    return this.policy.window === undefined || this.isOpen(now);
  }

  /** The time of the latest tick or request is not over. */
  isOpen(now: Instant): boolean {
    return this.#openedAt !== undefined && now < this.#closesAt;
  }

  request(at: Instant, approvedAt = this.#sweeps[0]?.approvedAt): void {
    if (this.policy.spec.suspend) return;
    // A tick that is taken up late must not cut short a later request.
    const since = Math.max(at, this.#openedAt ?? at);
    this.#openedAt = since;
    // It takes all that any earlier one would have.
    this.#sweeps = [{ since, started: new Set(), approvedAt }];
  }

  /** Takes over from the scheduler of the spec before. No approval outlives the spec that it was given for. */
  resume(previous: Scheduler, unfinished: readonly string[], now: Instant): void {
    const [spec, before] = [this.policy.spec, previous.policy.spec];
    if (spec.suspend) return;
    const hasSameTicks = spec.schedule === before.schedule && spec.timeZone === before.timeZone;
    const isOnTime = ({ since }: Sweep) => hasSameTicks && now - since < (this.policy.window ?? SURVIVES_EDIT_FOR);
    if (hasSameTicks) this.#openedAt = previous.#openedAt;
    this.#sweeps = previous.#sweeps
      .filter((sweep) => sweep.only ?? isOnTime(sweep))
      .map((sweep) => ({ ...sweep, approvedAt: undefined }));
    if (unfinished.length > 0) this.#sweeps.push({ since: now, started: new Set(), only: new Set(unfinished) });
  }

  /** Returns when to be run again. */
  run(now: Instant, target: SweepTarget): Instant {
    if (now >= this.nextTick) this.request(this.#tick(now));
    if (now >= this.#closesAt) {
      this.#openedAt = undefined;
      target.sweepEnded();
    }
    this.#sweeps = this.#sweeps.filter((sweep) => now - sweep.since < this.#openFor && !start(sweep, target));
    return Math.min(this.nextTick, this.#closesAt, this.#sweeps.length > 0 ? now + TRY_AGAIN_AFTER : Infinity);
  }

  get #closesAt(): Instant {
    return (this.#openedAt ?? Infinity) + this.#openFor;
  }

  /** However many ticks have passed, gives the latest. */
  #tick(now: Instant): Instant {
    const next = (after: Instant) => this.policy.schedule?.next(after) ?? Infinity;
    let latest = this.nextTick;
    for (let at = next(Math.max(latest, now - this.#openFor)); at <= now; at = next(at)) latest = at;
    this.nextTick = next(now);
    return latest;
  }
}

/** Starts a sweep on the kinds that can. Returns whether all have now. */
function start(sweep: Sweep, target: SweepTarget): boolean {
  const { policyViews, backlog } = target;
  const hasStarted = (view: View) => sweep.started.has(keyOf(view));
  if (sweep.approvedAt !== undefined && backlog.isKnown) {
    backlog.approve(sweep.approvedAt);
    sweep.approvedAt = undefined;
  }
  for (const view of policyViews.views) {
    if (hasStarted(view) || !target.mayStartSweep(view)) continue;
    if (sweep.started.size === 0 && !sweep.only) target.sweepStarted();
    sweep.started.add(keyOf(view));
    target.startSweep(view, sweep);
  }
  return policyViews.isComplete && policyViews.counted.every(hasStarted);
}

function keyOf({ scope }: View): string {
  return `${resourceName(scope.kind)} ${scope.namespace ?? ''}`;
}

/** Then a restart has interrupted a window, and it is taken up again. */
function sweptSince({ metadata, status }: StoredPolicy, time: Instant): boolean {
  return status?.observedGeneration === metadata.generation && (parseTime(status?.lastSweepTime) ?? -Infinity) >= time;
}

/** Ticks after this were missed while no operator ran. It is unknown after an edit, whose time nothing records. */
function servedUntil({ metadata, status }: StoredPolicy): Instant | undefined {
  if (status?.observedGeneration === undefined) {
    return metadata.generation === 1 ? parseTime(metadata.creationTimestamp) : undefined;
  }
  const planned = status.observedGeneration === metadata.generation ? parseTime(status.nextSweepTime) : undefined;
  return planned === undefined ? undefined : planned - 1;
}
