import { conditionOf, SWEEP_NOW, type StoredPolicy } from '../api/cleanup-policy.ts';
import { valueOf } from '../api/labels.ts';
import { Spec } from '../api/schema.ts';
import type { Status } from '../api/status.ts';
import type { View } from '../cache/view.ts';
import { checkSpec } from '../policy/check.ts';
import type { Fault } from '../policy/fault.ts';
import { compilePolicy, type Policy } from '../policy/policy.ts';
import { withFields, type Log } from '../telemetry/log.ts';
import type { PolicySample } from '../telemetry/metrics.ts';
import { sleep } from '../time/clock.ts';
import type { Instant } from '../time/duration.ts';
import { Generation } from './generation.ts';
import { IssuerTracker } from './notice/issuer-tracker.ts';
import { Notifier } from './notice/notifier.ts';
import { StatusAnnouncer } from './notice/status-announcer.ts';
import { TakenMessages } from './notice/taken-messages.ts';
import { writesNothing, type Shared } from './shared.ts';
import { composeStatus } from './status/compose.ts';
import { EventRecorder } from './status/events.ts';
import type { StatusFacts } from './status/facts.ts';
import { LookInsideCondition } from './status/look-inside.ts';
import { StatusRecorder, type StatusSource } from './status/recorder.ts';
import { sampleOf } from './status/sample.ts';
import { Totals } from './status/totals.ts';

const LAST_MESSAGES_WITHIN = 2000;

/** One policy, by uid, through all its edits. */
export class PolicyReconciler {
  readonly uid: string | undefined;
  readonly #log: Log;
  readonly #totals: Totals;
  readonly #lookInside: LookInsideCondition;
  readonly #status: StatusRecorder;
  readonly #events: EventRecorder;
  readonly #notifier: Notifier;
  readonly #announcer: StatusAnnouncer;
  readonly #issuer = new IssuerTracker();
  readonly #takenMessages = new TakenMessages();
  #stored: StoredPolicy;
  /** Absent while the spec is invalid. */
  #generation: Generation | undefined;
  #faults: readonly Fault[] = [];

  constructor(
    stored: StoredPolicy,
    private readonly shared: Shared,
    private readonly enqueue: () => void,
  ) {
    const { client, isLeading, metrics, listRights, channels, informers } = shared;
    const { clock } = client;
    this.uid = stored.metadata.uid;
    this.#stored = stored;
    this.#log = withFields(shared.log, { policy: stored.metadata.name });
    this.#totals = new Totals(stored, metrics, client.clock, () => this.#status.touch());
    this.#lookInside = new LookInsideCondition(() => this.#stored, listRights, shared.couldLookInside);
    this.#events = new EventRecorder(stored, () => this.#generation?.isSweeping ?? false, client, isLeading, this.#log);
    this.#notifier = new Notifier(stored.metadata.name, { channels, clock, metrics, log: this.#log, changed: enqueue });
    this.#announcer = new StatusAnnouncer(stored.status, this.#notifier, informers.store, clock);
    const source: StatusSource = {
      compose: ({ status }) => composeStatus(this.#facts(), status, client.clock.now()),
      awaited: () => this.#generation?.awaited,
      stored: ({ status }) => this.#adopt(status),
      unwritable: (status) => this.#report(status),
    };
    this.#status = new StatusRecorder(stored, source, client, isLeading, this.#log);
    this.#compile();
  }

  get deletesNamespaces(): boolean {
    return this.#generation?.deletesNamespaces ?? false;
  }

  get archives(): boolean {
    return this.#generation?.archives ?? false;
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

  async flush(): Promise<void> {
    await Promise.all([this.#status.flush(), Promise.race([this.#notifier.flush(), sleep(LAST_MESSAGES_WITHIN)])]);
  }

  /** The policy is gone, or no longer this process's. */
  close(): void {
    for (const part of [this.#generation, this.#status, this.#events, this.#notifier, this.#totals]) part?.stop();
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
    this.#configureMessages('policy' in compiled ? compiled.policy : undefined);
    const parts = {
      log: this.#log,
      totals: this.#totals,
      lookInside: this.#lookInside,
      notifier: this.#notifier,
      takenMessages: this.#takenMessages,
      issuer: this.#issuer.current,
      enqueue: this.enqueue,
      subscribe,
    };
    this.#faults = 'faults' in compiled ? compiled.faults : [];
    this.#generation = 'policy' in compiled ? new Generation(compiled.policy, stored, parts, this.shared) : undefined;
    if (previous) this.#generation?.takeOverFrom(previous);
    previous?.stop();
    if (!this.#generation) subscribe([]);
  }

  /** A spec that only a parser refuses, such as for its expression, still says where to report that. */
  #configureMessages(policy: Policy | undefined): void {
    const { settings, client } = this.shared;
    const checked = policy ?? checkSpec(Spec, this.#stored.spec);
    const spec = 'spec' in checked ? checked.spec : undefined;
    const isSilent = !spec || writesNothing(spec, settings);
    this.#notifier.configure(spec?.notify, isSilent);
    this.#issuer.follow(this.#stored, isSilent ? undefined : policy, client.clock.now());
    this.#takenMessages.prune(client.clock.now());
  }

  #takeSweepRequest(now: Instant): void {
    const request = valueOf(this.#stored.metadata.annotations, SWEEP_NOW);
    if (!request || request === this.#totals.values.lastSweepRequest) return;
    this.#totals.values.lastSweepRequest = request;
    this.#generation?.scheduler.request(now, showsHalted(this.#stored));
  }

  #adopt(status: Status | undefined): void {
    this.#totals.adopt(status);
    this.#report(status);
  }

  #report(status: Status | undefined): void {
    this.#events.note(status);
    this.#announcer.note(status, this.#generation);
  }

  #facts(): StatusFacts {
    return {
      observedGeneration: this.#stored.metadata.generation ?? 0,
      totals: this.#totals.values,
      faults: this.#faults,
      generation: this.#generation,
      notifier: this.#notifier,
      noticesSince: this.#issuer.current?.noticesSince,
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
