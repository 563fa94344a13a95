import { isDeepStrictEqual } from 'node:util';
import { CLEANUP_POLICY, type Kind } from '../api/kind.ts';
import { READY_STATUS, STATES, type LookInside, type Readiness, type Status } from '../api/status.ts';
import { toApiError } from '../kube/errors.ts';
import { get } from '../kube/list.ts';
import { describeFault } from '../policy/fault.ts';
import { compilePolicy } from '../policy/policy.ts';
import { valueOf } from '../policy/selector.ts';
import type { StoredPolicy } from '../report/stored-policies.ts';
import { withFields, type Log } from '../telemetry/log.ts';
import type { PolicySample } from '../telemetry/metrics.ts';
import { SECOND, type Duration } from '../time/duration.ts';
import { formatTime } from '../time/timestamp.ts';
import { Generation } from './generation.ts';
import type { Services } from './services.ts';
import { composeStatus, type History } from './status/compose.ts';
import { EventRecorder } from './status/events.ts';
import { couldLookInside, lookInsideOf, waivesLookInside } from './status/look-inside.ts';
import { readinessOf } from './status/ready.ts';
import { StatusRecorder } from './status/recorder.ts';
import type { Steward } from './steward.ts';

const SWEEP_NOW = 'kubesweep.io/sweep-now';
const CONFIRM_TIMEOUT = 5000;

/** One policy, by uid, through all its edits. It owns the totals and the status. */
export class PolicyReconciler implements Steward {
  readonly log: Log;
  /** Absent while the spec is invalid. */
  enforcer: Generation | undefined;
  readonly #history: History = { deleted: 0, finalizersRemoved: 0 };
  readonly #status: StatusRecorder;
  readonly #journal: EventRecorder;
  /** As the watch last showed it. Only the watch gives versions in order, so only it may change the spec. */
  #watched: StoredPolicy;
  #faults = '';
  #loggedReason: string | undefined;
  #doubts = 0;
  #closed = false;
  #couldLookInside: boolean;

  constructor(
    policy: StoredPolicy,
    private readonly services: Services,
  ) {
    const { lastSweepTime, lastSweepRequest } = policy.status ?? {};
    Object.assign(this.#history, lastSweepTime && { lastSweepTime }, lastSweepRequest && { lastSweepRequest });
    this.#watched = policy;
    this.#couldLookInside = couldLookInside(policy);
    this.log = withFields(services.log, { policy: policy.metadata.name });
    this.#journal = new EventRecorder(policy, () => this.enforcer?.isSweeping ?? false, this.log, services);
    const source = {
      compose: ({ status }: StoredPolicy) => this.#compose(status),
      awaited: () => this.#awaited(),
      stored: ({ status }: StoredPolicy) => this.#adopt(status),
      unwritable: (status: Status) => this.#journal.note(status),
    };
    this.#status = new StatusRecorder(policy, source, this.log, services);
    this.#compile(policy);
    this.update(policy);
  }

  get name(): string {
    return this.#watched.metadata.name;
  }

  /** Returns whether the spec has changed. */
  update(policy: StoredPolicy): boolean {
    const edited = policy.metadata.generation !== this.#watched.metadata.generation;
    this.#watched = this.#status.policy = policy;
    this.#adopt(policy.status);
    if (edited) this.#compile(policy);

    const request = valueOf(policy.metadata.annotations, SWEEP_NOW);
    if (request && request !== this.#history.lastSweepRequest) {
      this.#history.lastSweepRequest = request;
      this.enforcer?.sweep(this.services.client.clock.now(), showsHalted(policy));
    }
    this.touch();
    return edited;
  }

  /** The policy is gone, or no longer this process's. */
  close(): void {
    this.#closed = true;
    for (const part of [this.enforcer, this.#status, this.#journal]) part?.stop();
    this.services.metrics.forget(this.name);
  }

  flush(): Promise<void> {
    return this.#status.flush();
  }

  sample(): PolicySample {
    const counts = this.enforcer?.policyViews.counts;
    const now = this.services.client.clock.now();
    const oldest = this.enforcer?.blockers.listed()[0]?.entry.summary.termination?.since ?? now;
    return {
      policy: this.name,
      ready: READY_STATUS[this.#readiness().reason] === 'True',
      objects: Object.fromEntries(STATES.map((state) => [state, counts?.[state] ?? 0])),
      oldestStuckSeconds: Math.floor((now - oldest) / SECOND),
    };
  }

  countDeleted({ kind }: Kind): void {
    this.#history.deleted++;
    if (!this.#closed) this.services.metrics.countDeleted(this.name, kind);
    this.touch();
  }

  countReleased(finalizers: number): void {
    this.#history.finalizersRemoved += finalizers;
    if (!this.#closed) this.services.metrics.countReleased(this.name, finalizers);
    this.touch();
  }

  accepted(lateness: Duration): void {
    if (!this.#closed) this.services.metrics.observeLateness(this.name, lateness / SECOND);
    if (!this.enforcer?.policy.schedule) this.sweepStarted();
  }

  sweepStarted(): void {
    this.#history.lastSweepTime = formatTime(this.services.client.clock.now());
    this.touch();
  }

  touch(): void {
    this.#status.touch();
  }

  lookInside(forbidden: readonly Kind[]): LookInside {
    this.#couldLookInside ||= this.services.listRights.forbidden?.length === 0;
    return lookInsideOf(this.#watched, this.#couldLookInside, forbidden);
  }

  async isUnchanged(): Promise<boolean> {
    // Labels decide which shard a policy belongs to.
    const essence = (policy?: StoredPolicy) => [
      policy?.metadata.uid,
      policy?.metadata.generation,
      policy?.metadata.labels,
      policy && waivesLookInside(policy),
    ];
    const believed = essence(this.#watched);
    try {
      const fresh = await get(this.services.client, CLEANUP_POLICY, this.#watched.metadata, CONFIRM_TIMEOUT);
      this.#doubts = isDeepStrictEqual(essence(fresh), believed) ? 0 : this.#doubts + 1;
      // Once, the watch may be a moment behind. Twice, it has gone silent.
      if (this.#doubts > 1) this.services.relistPolicies();
      return this.#doubts === 0;
    } catch (error) {
      this.log.warn('cannot confirm the policy, so its sweep waits', { reason: toApiError(error).message });
      return false;
    }
  }

  #compile(stored: StoredPolicy): void {
    this.enforcer?.stop();
    this.#doubts = 0;
    const compiled = compilePolicy(stored.metadata.name, stored.spec);
    this.enforcer = 'policy' in compiled ? new Generation(compiled.policy, stored, this, this.services) : undefined;
    this.#faults = 'faults' in compiled ? compiled.faults.map(describeFault).join('; ') : '';
  }

  /** Totals are absolute and only rise. A write that is repeated, or lands late, cannot count anything twice. */
  #adopt(status: Status | undefined): void {
    this.#history.deleted = Math.max(this.#history.deleted, status?.deleted ?? 0);
    this.#history.finalizersRemoved = Math.max(this.#history.finalizersRemoved, status?.finalizersRemoved ?? 0);
    this.#journal.note(status);
  }

  #readiness(): Readiness {
    return this.enforcer ? readinessOf(this.enforcer) : { reason: 'InvalidSpec', message: this.#faults };
  }

  #awaited(): 'list' | 'search' | undefined {
    if (!this.enforcer) return undefined;
    const { policyViews, blockers } = this.enforcer;
    if (policyViews.problem?.reason === 'Syncing') return 'list';
    const { deletesNamespaces, lookInside, isLookingAround } = this.enforcer;
    return blockers.isBehind || isLookingAround || (deletesNamespaces && !lookInside) ? 'search' : undefined;
  }

  #compose(previous: Status | undefined): Status {
    const readiness = this.#readiness();
    if (readiness.reason !== this.#loggedReason) {
      this.#loggedReason = readiness.reason;
      this.log[READY_STATUS[readiness.reason] === 'False' ? 'warn' : 'info'](`policy is ${readiness.reason}`, {
        reason: readiness.message,
      });
    }
    const snapshot = {
      generation: this.#watched.metadata.generation ?? 0,
      history: this.#history,
      readiness,
      enforcer: this.enforcer,
    };
    return composeStatus(snapshot, previous, this.services.client.clock.now());
  }
}

/** Whoever set `sweep-now` on this version could see that this very spec was halted. */
function showsHalted({ metadata, status }: StoredPolicy): boolean {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.reason === 'Halted' && status?.observedGeneration === metadata.generation;
}
