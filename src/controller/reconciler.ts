import { conditionOf, currentStatus, policyKey, SWEEP_NOW, type StoredPolicy } from '../api/cleanup-policy.ts';
import { valueOf } from '../api/labels.ts';
import { metadataField, writtenBy } from '../api/managed-fields.ts';
import type { Readiness, Status } from '../api/status.ts';
import type { View } from '../cache/view.ts';
import { describeFault } from '../api/fault.ts';
import { checkPolicySpec, compileStored, type Policy } from '../policy/policy.ts';
import { withFields, type Log } from '../runtime/log.ts';
import type { PolicySample } from '../runtime/metrics.ts';
import { sleep } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { Generation } from './generation.ts';
import { IssuerTracker } from './notice/issuer-tracker.ts';
import { Notifier } from './notice/notifier.ts';
import { StatusAnnouncer } from './notice/status-announcer.ts';
import { TakenMessages } from './notice/taken-messages.ts';
import type { ClusterContext } from './context.ts';
import { writesNothing } from './environment.ts';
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
  readonly #name: string;
  readonly #log: Log;
  readonly #totals: Totals;
  readonly #lookInside: LookInsideCondition;
  readonly #status: StatusRecorder;
  readonly #events: EventRecorder;
  readonly #notifier: Notifier;
  readonly #announcer: StatusAnnouncer;
  readonly #issuer = new IssuerTracker();
  readonly #takenMessages = new TakenMessages();
  readonly #narrowed = new Set<string>();
  #stored: StoredPolicy;
  /** Absent while there is a refusal. */
  #generation: Generation | undefined;
  #refusal: Readiness | undefined;
  #isOverQuota = false;
  /** As of the last version that read anything. Until then it may yet turn out to have only Roles. */
  #hasReadAll = false;

  constructor(
    stored: StoredPolicy,
    readonly cluster: ClusterContext,
    private readonly enqueue: () => void,
  ) {
    const { isLeading, metrics, tenant, policies } = cluster;
    const { listRights, channels, informers } = cluster.access;
    const { clock } = cluster.operator;
    this.uid = stored.metadata.uid;
    this.#stored = stored;
    this.#name = policyKey(stored.metadata);
    this.#log = withFields(cluster.log, { policy: this.#name });
    this.#totals = new Totals(stored, metrics, clock, (item) => {
      if (item) cluster.confirmedGone?.(this.#name, item);
      this.#status.touch();
    });
    this.#lookInside = new LookInsideCondition(() => this.#stored, listRights, policies.isCluster);
    this.#events = new EventRecorder(
      stored,
      () => this.#generation?.isSweeping ?? false,
      policies,
      clock,
      isLeading,
      this.#log,
    );
    this.#notifier = new Notifier(this.#name, { channels, clock, metrics, log: this.#log, changed: enqueue });
    this.#announcer = new StatusAnnouncer(stored.status, this.#notifier, informers.store, clock, tenant?.rights);
    const source: StatusSource = {
      compose: ({ status }) => composeStatus(this.facts(), status, clock.now()),
      awaited: () => this.#generation?.awaited,
      confirm: () => tenant?.rights.confirmNews(this.#generation?.policyViews.counted ?? []),
      stored: ({ status }) => this.#adopt(status),
      unwritable: (status) => this.#report(status),
    };
    this.#status = new StatusRecorder(stored, source, policies, isLeading, this.#log);
    this.#compile();
  }

  get deletesNamespaces(): boolean {
    return this.#generation?.deletesNamespaces ?? false;
  }

  get archives(): boolean {
    return this.#generation?.archives ?? false;
  }

  isEdit({ metadata }: StoredPolicy): boolean {
    return metadata.generation !== this.#stored.metadata.generation;
  }

  /**
   * Serves every cause alike: an edit, an event, a deadline, a tick, the end of a search. It only hands out work, so it
   * never waits, and costs no more than what has changed. Returns when time alone will call for it again.
   */
  reconcile(stored: StoredPolicy): Instant {
    const now = this.cluster.operator.clock.now();
    const isEdit = this.isEdit(stored);
    if (stored !== this.#stored) this.#update(stored);
    if (isEdit || this.#isOverQuota !== (this.cluster.tenant?.refusalOf(stored) !== undefined)) this.#compile();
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
    const nextLook = Math.min(blockers.refresh(now), releaser.plan(now));
    generation.backlog.resumeApproval();
    const next = Math.min(nextLook, scheduler.run(now, generation));
    for (const { workers } of generation.queues.values()) for (const worker of workers) worker.wake?.();
    return Math.min(next, generation.nextLookAtFreezes);
  }

  sample(): PolicySample {
    return sampleOf(this.#name, this.facts(), this.cluster.operator.clock.now());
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
    this.cluster.access.informers.subscribe(this, []);
  }

  #update(stored: StoredPolicy): void {
    this.#stored = this.#status.policy = stored;
    this.#adopt(stored.status);
  }

  #compile(): void {
    const [stored, previous] = [this.#stored, this.#generation];
    const overQuota = this.cluster.tenant?.refusalOf(stored);
    const { policy, refusal } = overQuota ? { policy: undefined, refusal: overQuota } : compile(stored);
    const subscribe = (views: readonly View[]) => this.cluster.access.informers.subscribe(this, views);
    this.#isOverQuota = overQuota !== undefined;
    if (previous?.policyViews.views.length) this.#hasReadAll = previous.policyViews.isComplete;
    this.#configureMessages(policy);
    const { cluster } = this;
    const context = {
      cluster,
      clock: cluster.operator.clock,
      store: cluster.access.informers.store,
      writer: cluster.access.writer,
      log: this.#log,
      totals: this.#totals,
      lookInside: this.#lookInside,
      notifier: this.#notifier,
      takenMessages: this.#takenMessages,
      issuer: this.#issuer.current,
      narrowed: this.#narrowed,
      enqueue: this.enqueue,
      subscribe,
    };
    this.#refusal = refusal;
    this.#generation = policy && new Generation(policy, stored, context, previous);
    previous?.stop();
    if (!this.#generation) subscribe([]);
  }

  /** A spec that only a parser refuses, such as for its expression, still says where to report that. */
  #configureMessages(policy: Policy | undefined): void {
    const { settings, operator: client, tenant } = this.cluster;
    const checked = policy ?? checkPolicySpec(this.#name, this.#stored.spec);
    const isBarred =
      this.#isOverQuota || (tenant && settings.protectedNamespaces.matches(this.#stored.metadata.namespace ?? ''));
    const spec = 'spec' in checked && !isBarred ? checked.spec : undefined;
    const isSilent = !spec || writesNothing(spec, settings);
    this.#notifier.configure(spec?.notify, isSilent);
    const mayBeNarrow = this.#narrowed.size > 0 || !this.#hasReadAll;
    this.#issuer.follow(this.#stored, isSilent ? undefined : policy, client.clock.now(), mayBeNarrow);
    this.#takenMessages.prune(client.clock.now());
  }

  #takeSweepRequest(now: Instant): void {
    const request = valueOf(this.#stored.metadata.annotations, SWEEP_NOW);
    if (!request || request === this.#totals.values.lastSweepRequest) return;
    this.#totals.values.lastSweepRequest = request;
    // It may have been set long ago, while no operator ran.
    const setAt = Math.min(now, writtenBy(this.#stored, ...metadataField('annotations', SWEEP_NOW)));
    this.#generation?.scheduler.request(now, showsHalted(this.#stored) ? setAt : undefined);
  }

  #adopt(status: Status | undefined): void {
    this.#totals.adopt(status);
    this.#report(status);
  }

  #report(status: Status | undefined): void {
    this.#events.note(status);
    this.#announcer.note(status, this.#generation);
  }

  facts(): StatusFacts {
    return {
      observedGeneration: this.#stored.metadata.generation ?? 0,
      totals: this.#totals.values,
      refusal: this.#refusal,
      generation: this.#generation,
      notifier: this.#notifier,
      issuer: this.#issuer.current,
    };
  }
}

function compile(stored: StoredPolicy): { policy?: Policy; refusal?: Readiness } {
  const compiled = compileStored(stored);
  if ('policy' in compiled) return compiled;
  return { refusal: { reason: 'InvalidSpec', message: compiled.faults.map(describeFault).join('; ') } };
}

/** Whoever set `sweep-now` on this version could see that this very spec was halted. */
function showsHalted(stored: StoredPolicy): boolean {
  return conditionOf({ status: currentStatus(stored) }, 'Ready')?.reason === 'Halted';
}
