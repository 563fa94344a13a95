import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** A policy as it stands when metrics are scraped. */
export interface PolicySample {
  readonly policy: string;
  readonly ready: boolean;
  readonly objects: Readonly<Record<string, number>>;
  readonly keptBy: Readonly<Record<string, number>>;
  readonly oldestStuckSeconds: number;
  readonly frozen: boolean;
  readonly notices: Readonly<Record<string, number>>;
  readonly channelsUp: Readonly<Record<string, boolean>>;
  /** Present if it writes to a store with a limit. */
  readonly archiveFullness?: number | undefined;
}

export interface Sample {
  readonly leading: boolean;
  readonly policies: readonly PolicySample[];
  readonly volumes?: { readonly held: number; readonly bytes: number; readonly troubled: number };
}

interface Series {
  readonly channel: string | undefined;
  readonly remove: () => void;
}

/** No series is labelled by object, and a policy's series go when it does. */
export class Metrics {
  readonly registry = new Registry();

  /** By policy, how to remove each series that has labels beyond the policy's name. */
  readonly #series = new Map<string, Map<string, Series>>();
  readonly #deleted = this.#counter('deleted_total', 'Objects confirmed gone.', ['policy', 'kind']);
  readonly #finalizersRemoved = this.#counter('finalizers_removed_total', 'Finalizers removed.', ['policy']);
  readonly #freedStorage = this.#counter('freed_storage_bytes_total', 'The capacity of volumes that have gone.', [
    'policy',
  ]);
  readonly #freedCpu = this.#counter('freed_cpu_cores_total', 'CPU requests of running Pods that went.', ['policy']);
  readonly #freedMemory = this.#counter('freed_memory_bytes_total', 'Memory requests of running Pods that went.', [
    'policy',
  ]);
  readonly #requests = this.#counter('api_requests_total', 'API requests. Code 0 is no reply.', ['verb', 'code']);
  readonly #messages = this.#counter('messages_total', 'Attempts to send a message. The result is taken or failed.', [
    'policy',
    'channel',
    'event',
    'result',
  ]);
  readonly #dropped = this.#counter(
    'messages_dropped_objects_total',
    'Objects left out of messages, since too many were waiting.',
    ['policy', 'channel'],
  );
  readonly #archiveWrites = this.#counter(
    'archive_writes_total',
    'Attempts to store a file of a record. The result is stored or failed.',
    ['policy', 'result'],
  );
  readonly #archiveUsage = this.#gauge(
    'archive_usage_ratio',
    "How full the default archive is, or the policy's half of it if that is fuller. At 1 its copies are refused.",
    ['policy'],
  );
  readonly #heldVolumes = this.#gauge('held_volumes', 'Volumes whose data is held for a restore.', []);
  readonly #heldBytes = this.#gauge('held_volume_bytes', 'The capacity of the held volumes.', []);
  readonly #holdProblems = this.#gauge('held_volume_problems', 'Volumes whose hold cannot end as it should.', []);
  readonly #frozen = this.#gauge('policy_frozen', "1 if a freeze holds any of the policy's namespaces.", ['policy']);
  readonly #notices = this.#gauge('notices', 'Waiting objects that are owed a notice, or were given one.', [
    'policy',
    'state',
  ]);
  readonly #channelUp = this.#gauge('channel_up', '0 if the channel is missing, malformed or failing.', [
    'policy',
    'channel',
  ]);
  readonly #objects = this.#gauge('objects', 'Matched objects by state.', ['policy', 'state']);
  readonly #kept = this.#gauge('kept_objects', 'Kept objects by reason.', ['policy', 'reason']);
  readonly #ready = this.#gauge('policy_ready', '1 if the Ready condition is True.', ['policy']);
  readonly #oldestStuck = this.#gauge(
    'oldest_stuck_age_seconds',
    'How long the oldest stuck object has been terminating, or 0.',
    ['policy'],
  );
  readonly #leader = this.#gauge(
    'leader',
    '1 while this process may write: 0 on a standby, or without a renewed Lease.',
    [],
  );
  readonly #memory = this.#gauge('resident_memory_bytes', 'Resident memory of this process.', []);
  readonly #lateness = new Histogram({
    name: 'kubesweep_delete_lateness_seconds',
    help: "From an object's deadline to its accepted DELETE.",
    labelNames: ['policy'],
    buckets: [0.25, 1, 5, 30, 300, 3600, 86_400],
    registers: [this.registry],
  });

  /** Starts the counters at zero, so that `increase()` sees the first deletion too. */
  expect(policy: string, kind: string): void {
    this.countDeleted(policy, kind, 0);
    this.countFinalizersRemoved(policy, 0);
    this.countFreed(policy, { storageBytes: 0, cpuMillis: 0, memoryBytes: 0 });
  }

  /** Likewise. Without it, an alert would miss objects that were all dropped between two scrapes. */
  expectMessages(policy: string, channel: string, events: readonly string[]): void {
    this.#increase(this.#dropped, { policy, channel }, 0);
    for (const event of events) {
      for (const result of ['taken', 'failed']) this.#increase(this.#messages, { policy, channel, event, result }, 0);
    }
  }

  expectArchiveWrites(policy: string): void {
    for (const result of ['stored', 'failed']) this.#increase(this.#archiveWrites, { policy, result }, 0);
  }

  countArchiveWrite(policy: string, result: 'stored' | 'failed'): void {
    this.#increase(this.#archiveWrites, { policy, result }, 1);
  }

  countDeleted(policy: string, kind: string, count = 1): void {
    this.#increase(this.#deleted, { policy, kind }, count);
  }

  countFreed(policy: string, freed: Record<'storageBytes' | 'cpuMillis' | 'memoryBytes', number>): void {
    this.#freedStorage.inc({ policy }, freed.storageBytes);
    this.#freedCpu.inc({ policy }, freed.cpuMillis / 1000);
    this.#freedMemory.inc({ policy }, freed.memoryBytes);
  }

  countMessage(policy: string, channel: string, event: string, result: string): void {
    this.#increase(this.#messages, { policy, channel, event, result }, 1);
  }

  countDropped(policy: string, channel: string): void {
    this.#increase(this.#dropped, { policy, channel }, 1);
  }

  countFinalizersRemoved(policy: string, count: number): void {
    this.#finalizersRemoved.inc({ policy }, count);
  }

  observeLateness(policy: string, seconds: number): void {
    this.#lateness.observe({ policy }, seconds);
  }

  countRequest(verb: string, code: number): void {
    this.#requests.inc({ verb, code });
  }

  forgetChannel(policy: string, name: string): void {
    const series = this.#series.get(policy);
    for (const [key, { channel, remove }] of series ?? []) if (channel === name && series?.delete(key)) remove();
  }

  forget(policy: string): void {
    for (const { remove } of this.#series.get(policy)?.values() ?? []) remove();
    this.#series.delete(policy);
    const byPolicyAlone = [this.#finalizersRemoved, this.#freedStorage, this.#freedCpu, this.#freedMemory];
    for (const metric of [...byPolicyAlone, this.#lateness]) metric.remove({ policy });
  }

  /** A standby has no sample. */
  render({ leading, policies, volumes }: Sample = { leading: false, policies: [] }): Promise<string> {
    for (const gauge of [this.#objects, this.#kept, this.#notices, this.#channelUp]) gauge.reset();
    for (const gauge of [this.#ready, this.#oldestStuck, this.#frozen, this.#archiveUsage]) gauge.reset();
    for (const { policy, archiveFullness } of policies) {
      if (archiveFullness !== undefined) this.#archiveUsage.set({ policy }, archiveFullness);
    }
    for (const { policy, ready, objects, keptBy, oldestStuckSeconds, frozen, notices, channelsUp } of policies) {
      for (const [state, count] of Object.entries(objects)) this.#objects.set({ policy, state }, count);
      for (const [reason, count] of Object.entries(keptBy)) this.#kept.set({ policy, reason }, count);
      for (const [state, count] of Object.entries(notices)) this.#notices.set({ policy, state }, count);
      for (const [channel, isUp] of Object.entries(channelsUp)) this.#channelUp.set({ policy, channel }, Number(isUp));
      this.#frozen.set({ policy }, Number(frozen));
      this.#ready.set({ policy }, Number(ready));
      this.#oldestStuck.set({ policy }, oldestStuckSeconds);
    }
    this.#heldVolumes.set(volumes?.held ?? 0);
    this.#heldBytes.set(volumes?.bytes ?? 0);
    this.#holdProblems.set(volumes?.troubled ?? 0);
    this.#leader.set(Number(leading));
    this.#memory.set(process.memoryUsage.rss());
    return this.registry.metrics();
  }

  #increase(counter: Counter, labels: { policy: string } & Record<string, string>, count: number): void {
    const series = this.#series.get(labels.policy) ?? new Map<string, Series>();
    series.set(JSON.stringify(labels), { channel: labels.channel, remove: () => counter.remove(labels) });
    this.#series.set(labels.policy, series);
    counter.inc(labels, count);
  }

  #counter(name: string, help: string, labelNames: string[]) {
    return new Counter({ name: `kubesweep_${name}`, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, labelNames: string[]) {
    return new Gauge({ name: `kubesweep_${name}`, help, labelNames, registers: [this.registry] });
  }
}
