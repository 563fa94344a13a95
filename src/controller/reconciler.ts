import { conditionOf, SWEEP_NOW, type StoredPolicy } from '../api/cleanup-policy.ts';
import { valueOf } from '../api/labels.ts';
import type { Status } from '../api/status.ts';
import type { View } from '../cache/view.ts';
import type { Fault } from '../policy/fault.ts';
import { compilePolicy } from '../policy/policy.ts';
import { withFields, type Log } from '../telemetry/log.ts';
import type { PolicySample } from '../telemetry/metrics.ts';
import type { Instant } from '../time/duration.ts';
import { Generation } from './generation.ts';
import type { Shared } from './shared.ts';
import { composeStatus, type StatusFacts } from './status/compose.ts';
import { EventRecorder } from './status/events.ts';
import { LookInsideCondition } from './status/look-inside.ts';
import { StatusRecorder, type StatusSource } from './status/recorder.ts';
import { sampleOf } from './status/sample.ts';
import { Totals } from './status/totals.ts';

/** One policy, by uid, through all its edits. */
export class PolicyReconciler {
  readonly uid: string | undefined;
  readonly #log: Log;
  readonly #totals: Totals;
  readonly #lookInside: LookInsideCondition;
  readonly #status: StatusRecorder;
  readonly #events: EventRecorder;
  #stored: StoredPolicy;
  /** Absent while the spec is invalid. */
  #generation: Generation | undefined;
  #faults: readonly Fault[] = [];

  constructor(
    stored: StoredPolicy,
    private readonly shared: Shared,
    private readonly enqueue: () => void,
  ) {
    const { client, isLeading, metrics, listRights } = shared;
    this.uid = stored.metadata.uid;
    this.#stored = stored;
    this.#log = withFields(shared.log, { policy: stored.metadata.name });
    this.#totals = new Totals(stored, metrics, client.clock, () => this.#status.touch());
    this.#lookInside = new LookInsideCondition(() => this.#stored, listRights, shared.couldLookInside);
    this.#events = new EventRecorder(stored, () => this.#generation?.isSweeping ?? false, client, isLeading, this.#log);
    const source: StatusSource = {
      compose: ({ status }) => composeStatus(this.#facts(), status, client.clock.now()),
      awaited: () => this.#generation?.awaited,
      stored: ({ status }) => this.#adopt(status),
      unwritable: (status) => this.#events.note(status),
    };
    this.#status = new StatusRecorder(stored, source, client, isLeading, this.#log);
    this.#compile();
  }

  get deletesNamespaces(): boolean {
    return this.#generation?.deletesNamespaces ?? false;
  }

  /**
   * Serves every cause alike: an edit, an event, a deadline, a tick, the end of a search. It only hands out work, so it
   * never waits, and costs no more than what has changed. Returns when time alone will call for it again.
   */
  reconcile(stored: StoredPolicy): Instant {
    const now = this.shared.client.clock.now();
    if (stored !== this.#stored) this.#update(stored);
    this.#status.touch();
    this.#takeSweepRequest(now);
    const generation = this.#generation;
    if (!generation) return Infinity;

    generation.followDiscovery();
    generation.followFreezes();
    const { blockers, releaser, scheduler } = generation;
    for (const [view, { workers }] of generation.queues) {
      const changes = view.takeChanges();
      for (const entry of changes?.entries ?? []) for (const worker of workers) worker.sync(entry);
      if (changes?.terminating) for (const part of [blockers, releaser]) part.invalidate();
    }
    const next = Math.min(blockers.refresh(now), releaser.plan(now), scheduler.run(now, generation));
    for (const { deleter } of generation.queues.values()) deleter?.wake();
    return next;
  }

  sample(): PolicySample {
    return sampleOf(this.#stored.metadata.name, this.#facts(), this.shared.client.clock.now());
  }

  /** No write to a target leaves after this. Counting goes on. */
  stopWriting(): void {
    this.#generation?.stop();
  }

  flush(): Promise<void> {
    return this.#status.flush();
  }

  /** The policy is gone, or no longer this process's. */
  close(): void {
    for (const part of [this.#generation, this.#status, this.#events, this.#totals]) part?.stop();
    this.shared.informers.subscribe(this, []);
  }

  #update(stored: StoredPolicy): void {
    const isEdited = stored.metadata.generation !== this.#stored.metadata.generation;
    this.#stored = this.#status.policy = stored;
    this.#adopt(stored.status);
    if (isEdited) this.#compile();
  }

  #compile(): void {
    const [stored, previous] = [this.#stored, this.#generation];
    const compiled = compilePolicy(stored.metadata.name, stored.spec);
    const subscribe = (views: readonly View[]) => this.shared.informers.subscribe(this, views);
    const parts = {
      log: this.#log,
      totals: this.#totals,
      lookInside: this.#lookInside,
      enqueue: this.enqueue,
      subscribe,
    };
    this.#faults = 'faults' in compiled ? compiled.faults : [];
    this.#generation = 'policy' in compiled ? new Generation(compiled.policy, stored, parts, this.shared) : undefined;
    if (previous) this.#generation?.takeOverFrom(previous);
    previous?.stop();
    if (!this.#generation) subscribe([]);
  }

  #takeSweepRequest(now: Instant): void {
    const request = valueOf(this.#stored.metadata.annotations, SWEEP_NOW);
    if (!request || request === this.#totals.values.lastSweepRequest) return;
    this.#totals.values.lastSweepRequest = request;
    this.#generation?.scheduler.request(now, showsHalted(this.#stored));
  }

  #adopt(status: Status | undefined): void {
    this.#totals.adopt(status);
    this.#events.note(status);
  }

  #facts(): StatusFacts {
    return {
      observedGeneration: this.#stored.metadata.generation ?? 0,
      totals: this.#totals.values,
      faults: this.#faults,
      generation: this.#generation,
    };
  }
}

/** Whoever set `sweep-now` on this version could see that this very spec was halted. */
function showsHalted(stored: StoredPolicy): boolean {
  return (
    conditionOf(stored, 'Ready')?.reason === 'Halted' &&
    stored.status?.observedGeneration === stored.metadata.generation
  );
}
