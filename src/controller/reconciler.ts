import { newSweepRequest, policyKey, type StoredPolicy, waivesLookInside } from '../api/cleanup-policy.ts';
import { describeFault } from '../api/fault.ts';
import type { Readiness, Status } from '../api/status.ts';
import type { View } from '../cache/view.ts';
import { Issuer } from '../policy/evaluate/issuer.ts';
import { UseWatches } from '../policy/evaluate/use-watches.ts';
import { checkPolicySpec, compileStored, isDryRun, type Policy } from '../policy/policy.ts';
import { sleep } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { withFields } from '../runtime/log.ts';
import type { PolicySample } from '../runtime/metrics.ts';
import { archives } from './archive/archivers.ts';
import type { ClusterContext } from './cluster-context.ts';
import { Generation } from './generation.ts';
import { IssuerTracker } from './notice/issuer-tracker.ts';
import { Notifier } from './notice/notifier.ts';
import { StatusAnnouncer } from './notice/status-announcer.ts';
import { TakenMessages } from './notice/taken-messages.ts';
import type { Lasting, Origin } from './policy-context.ts';
import { composeStatus } from './status/compose.ts';
import { EventRecorder } from './status/events.ts';
import type { StatusFacts } from './status/facts.ts';
import { LookInsideCondition } from './status/look-inside.ts';
import { StatusRecorder, type StatusSource } from './status/recorder.ts';
import { sampleOf } from './status/sample.ts';
import { Totals } from './status/totals.ts';

const LAST_MESSAGES_WITHIN = 3000;

/** One policy, by uid, through all its edits. */
export class PolicyReconciler {
  readonly uid: string | undefined;
  readonly context: Lasting;
  readonly #name: string;
  readonly #status: StatusRecorder;
  readonly #events: EventRecorder;
  readonly #announcer: StatusAnnouncer;
  readonly #issuer = new IssuerTracker();
  #stored: StoredPolicy;
  /** Absent while there is a refusal. */
  #generation: Generation | undefined;
  #refusal: Readiness | undefined;
  #isOverQuota = false;
  /** As of the last version that read anything. Until then it may yet turn out to have only Roles. */
  #hasReadAll = false;

  constructor(stored: StoredPolicy, cluster: ClusterContext, origin: Origin, enqueue: () => void) {
    const {
      isLeading,
      metrics,
      client: { clock },
    } = cluster;
    const { account, tenant, source } = origin;
    const name = (this.#name = policyKey(stored.metadata));
    const log = withFields(cluster.log, { policy: name });
    const takenMessages = new TakenMessages();
    this.uid = stored.metadata.uid;
    this.#stored = stored;
    this.context = {
      ...{ ...origin, cluster, log, enqueue },
      store: account.informers.store,
      totals: new Totals(stored, metrics, clock, (gone) => {
        if (gone) source.noteDeleted?.(name, gone);
        this.#status.touch();
      }),
      lookInside: new LookInsideCondition(
        () => this.#stored,
        () => this.#generation?.policyViews,
        source.isCluster,
      ),
      notifier: new Notifier(name, {
        channels: account.channels,
        cluster: cluster.settings.clusterName,
        clock,
        metrics,
        log,
        changed: enqueue,
        takenMessages,
      }),
      takenMessages,
      useWatches: new UseWatches(this.uid ?? '', source.isCluster ? (stored.status?.useWatches ?? []) : undefined),
      narrowed: new Set(),
    };
    this.#events = new EventRecorder(stored, () => this.#generation?.isSweeping ?? false, this.context);
    this.#announcer = new StatusAnnouncer(stored.status, this.context);
    const status: StatusSource = {
      compose: ({ status: previous }) => composeStatus(this.facts(), previous, clock.now()),
      awaited: () => this.#generation?.awaited,
      confirm: () => tenant?.rights.confirmNews(this.#generation?.policyViews.counted ?? []),
      stored: (policy) => this.#adopt(policy.status),
      unwritable: (composed) => this.#report(composed),
    };
    this.#status = new StatusRecorder(stored, status, source, isLeading, log);
    this.#compile();
  }

  get archives(): boolean {
    return this.#generation !== undefined && archives(this.#generation.context);
  }

  isEdit({ metadata }: StoredPolicy): boolean {
    return metadata.generation !== this.#stored.metadata.generation;
  }

  /**
   * Serves every cause alike: an edit, an event, a deadline, a tick, the end of a search. It only hands out work, so it
   * never waits, and costs no more than what has changed. Returns when time alone will call for it again.
   */
  reconcile(stored: StoredPolicy): Instant {
    const now = this.#now;
    const isEdit = this.isEdit(stored);
    if (stored !== this.#stored) this.#update(stored);
    if (isEdit || this.#isOverQuota !== (this.context.tenant?.refusalOf(stored) !== undefined)) this.#compile();
    this.#status.touch();
    this.#takeSweepRequest(now);
    return this.#generation?.reconcile(now) ?? Infinity;
  }

  sample(): PolicySample {
    return sampleOf(this.#name, this.facts(), this.#now);
  }

  /** No write to a target leaves after this. Counting goes on. */
  stopWriting(): void {
    this.#generation?.stop();
  }

  async flush(): Promise<void> {
    const tooLate = sleep(LAST_MESSAGES_WITHIN);
    const sendMessages = () => Promise.race([this.context.notifier.flush(), tooLate]);
    await Promise.all([this.#status.flush(), sendMessages()]);
    // The last status may have had news.
    await sendMessages();
  }

  /** The policy is gone, or no longer this process's. */
  close(): void {
    const { notifier, totals } = this.context;
    for (const part of [this.#generation, this.#status, this.#events, notifier, totals]) part?.stop();
    this.#subscribe([]);
  }

  get #now(): Instant {
    return this.context.cluster.client.clock.now();
  }

  #subscribe(views: readonly View[]): void {
    this.context.account.informers.subscribe(this, views);
  }

  #update(stored: StoredPolicy): void {
    const hasWaiverChanged = waivesLookInside(stored.metadata) !== waivesLookInside(this.#stored.metadata);
    this.#stored = this.#status.policy = stored;
    if (hasWaiverChanged) this.context.store.reviewProvisional(this.#now);
    this.#adopt(stored.status);
  }

  #compile(): void {
    const [stored, previous] = [this.#stored, this.#generation];
    const overQuota = this.context.tenant?.refusalOf(stored);
    const { policy, refusal } = overQuota ? { policy: undefined, refusal: overQuota } : compile(stored);
    this.#isOverQuota = overQuota !== undefined;
    if (previous?.policyViews.views.length) this.#hasReadAll = previous.policyViews.isComplete;
    const issuer = this.#configureMessages(policy);
    if (policy && policy.unusedKey === undefined) this.context.useWatches.clear();
    const setup = { stored, previous, issuer, subscribe: this.#subscribe.bind(this) };
    this.#refusal = refusal;
    this.#generation = policy && new Generation(policy, this.context, setup);
    previous?.stop();
    if (!this.#generation) this.#subscribe([]);
  }

  /** A spec that only a parser refuses, such as for its expression, still says where to report that. */
  #configureMessages(policy: Policy | undefined): Issuer | undefined {
    const {
      cluster: { settings },
      tenant,
      notifier,
      narrowed,
      takenMessages,
    } = this.context;
    const checked = policy ?? checkPolicySpec(this.#name, this.#stored.spec);
    const isBarred =
      this.#isOverQuota || (tenant && settings.protectedNamespaces.matches(this.#stored.metadata.namespace ?? ''));
    const spec = 'spec' in checked && !isBarred ? checked.spec : undefined;
    const isSilent = !spec || isDryRun(spec) || settings.dryRun;
    notifier.configure(spec, isSilent);
    takenMessages.prune(this.#now);
    const mayBeNarrow = narrowed.size > 0 || !this.#hasReadAll;
    return this.#issuer.follow(this.#stored, { policy, isSilent, mayBeNarrow }, this.context.cluster.client.clock);
  }

  #takeSweepRequest(now: Instant): void {
    const { values } = this.context.totals;
    const request = newSweepRequest(this.#stored, values.lastSweepRequest, now);
    if (!request) return;
    values.lastSweepRequest = request.value;
    this.#generation?.scheduler.request(now, request.approvedAt);
  }

  #adopt(status: Status | undefined): void {
    this.context.totals.adopt(status);
    this.#report(status);
  }

  #report(status: Status | undefined): void {
    this.#events.note(status);
    this.#announcer.note(status, this.#generation);
  }

  facts(): StatusFacts {
    return {
      observedGeneration: this.#stored.metadata.generation ?? 0,
      totals: this.context.totals.values,
      refusal: this.#refusal,
      generation: this.#generation,
      notifier: this.context.notifier,
      issuer: this.#issuer.issuer,
      useWatches: this.context.useWatches,
    };
  }
}

function compile(stored: StoredPolicy): { policy?: Policy; refusal?: Readiness } {
  const compiled = compileStored(stored);
  if ('policy' in compiled) return compiled;
  return { refusal: { reason: 'InvalidSpec', message: compiled.faults.map(describeFault).join('; ') } };
}
