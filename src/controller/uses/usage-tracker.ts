import { is } from '../../api/kind.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { BegunTeardowns } from '../../graph/teardown/begun.ts';
import { runningStep, teardownUnderWay } from '../../graph/teardown/progress.ts';
import { planSteps } from '../../graph/teardown/steps.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SECOND, type Duration } from '../../runtime/duration.ts';
import { usageBy, type KeptByAnother, type Usage } from '../../graph/uses/usage.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about, type Worker } from '../worker.ts';
import type { PolicyContext } from '../context.ts';
import { failed, requeueAfter, type FailedResult, type Requeue } from '../../queue/result.ts';

/** A look inside a Namespace is a list of every kind. */
export const LOOKS_AT_ONCE = 4;
const LOOK_AGAIN_EVERY = 15_000;
/** With many to look at. A list may be shared for 10 s more, so what is no longer kept is noticed within a minute. */
const LOOK_AGAIN_AT_MANY_EVERY = 45_000;
const MANY = 10;
/** So that a notice is taken off what has come to be kept. Each look lists every kind, so their rate is bounded. */
const LOOK_AT_NOTICED_EVERY = 60_000;
const BETWEEN_LOOKS_AT_NOTICED = 2000;
/** Its multiples lie evenly between 0 and 1, however many there are. */
const GOLDEN_RATIO = 0.618034;

/** Keeps an expired object for as long as another one protects it: something inside a Namespace, or an implicit owner. */
export class UsageTracker implements Worker {
  readonly #kept = new WeakMap<Entry, KeptByAnother | undefined>();
  /** When each became due, on the monotonic clock. */
  readonly #dueSince = new WeakMap<Entry, number>();
  readonly #phases = new WeakMap<Entry, number>();
  #lastPhase = 0;
  readonly #queue: WorkQueue<Entry>;
  /** A sweep looks when an object's turn comes. Where that may take long, it must not pass for due meanwhile. */
  readonly #looksAtOnce: boolean;

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
    private readonly begun: BegunTeardowns,
  ) {
    const { schedule, suspend, limits } = view.scope.policy.spec;
    this.#looksAtOnce = schedule !== undefined || limits !== undefined || suspend === true;
    this.#queue = new WorkQueue({
      concurrency: LOOKS_AT_ONCE,
      admit: () => Promise.resolve(!context.lookInside.stops(view)),
      process: async (entry) => {
        const result = await this.look(entry, this.#kept.get(entry) ? monotonic.now() : this.#dueSince.get(entry));
        if (result.is !== 'done') return result;
        this.#resumeTeardown(entry, result.usage);
        return this.#carriesNotice(entry) ? requeueAfter(this.#nextLookAtNoticed) : result;
      },
    });
  }

  get isIdle(): boolean {
    return this.#queue.isIdle;
  }

  sync(entry: Entry): void {
    const { view } = this;
    const isExpired = view.expired.has(entry) || view.overdue.has(entry);
    if (!isExpired) this.#dueSince.delete(entry);
    if (!this.#isOfInterest(entry)) {
      this.#queue.forget(entry);
    } else if (view.obstacles.get(entry)?.state === 'kept') {
      this.#queue.addAfter(entry, this.#nextLookIn(entry));
    } else if (isExpired && this.#looksAtOnce && !this.#dueSince.has(entry)) {
      this.#dueSince.set(entry, monotonic.now());
      this.#queue.add(entry);
    } else if (this.#carriesNotice(entry)) {
      this.#queue.addAfter(entry, this.#nextLookAtNoticed);
    }
  }

  /** Done if nothing keeps the object. A read that began at `since` or later will do; without it, all is read afresh. */
  async look(entry: Entry, since?: number): Promise<{ is: 'done'; usage: Usage } | Requeue | FailedResult> {
    const { scope } = this.view;
    const finder = this.context.cluster.access.usage;
    const earlier = this.#kept.get(entry);
    try {
      const kept = earlier && (await finder.findAgain(scope, entry.summary, earlier));
      const usage = kept ? usageBy(kept) : await finder.find(scope, entry.summary, since);
      if (!usage.kept && is(scope.kind, 'Namespace')) this.context.lookInside.insistOn(usage);
      this.#record(entry, usage.kept);
      return usage.kept ? requeueAfter(this.#nextLookIn(entry)) : { is: 'done', usage };
    } catch (error) {
      return failed('refused', error);
    }
  }

  stop(): void {
    this.#queue.stop();
  }

  #isOfInterest(entry: Entry): boolean {
    return this.view.expired.has(entry) || this.view.noticeOf(entry) !== undefined;
  }

  /** One that has run out counts too: a freeze, a halt or a schedule can put the delete off for long. */
  #carriesNotice(entry: Entry): boolean {
    const { view } = this;
    const hasRunOut = view.scope.policy.notice !== undefined && view.isInBacklog(entry);
    return hasRunOut || view.noticeOf(entry) === 'given';
  }

  get #nextLookAtNoticed(): Duration {
    const noticed = this.view.notices.given + this.view.expired.size;
    return Math.max(LOOK_AT_NOTICED_EVERY, noticed * BETWEEN_LOOKS_AT_NOTICED) * (1 - Math.random() / 4);
  }

  /** After a restart or an edit. */
  #resumeTeardown(entry: Entry, { contents }: Usage): void {
    const { view } = this;
    const { teardown } = view.scope.policy;
    if (!teardown || !contents || !view.expired.has(entry) || view.obstacles.has(entry)) return;
    if (!this.begun.has(entry.summary.uid, view.dueAt(entry))) return;
    const { store, clock } = this.context;
    const step = runningStep(planSteps(teardown, contents));
    store.setObstacle(view, entry, teardownUnderWay(teardown, step, clock.now()), clock.now());
  }

  /** Each object has its own moment in the interval, so that the looks are spread over it. */
  #nextLookIn(entry: Entry): Duration {
    const interval = this.view.obstacles.size > MANY ? LOOK_AGAIN_AT_MANY_EVERY : LOOK_AGAIN_EVERY;
    const phase = this.#phases.get(entry) ?? (this.#lastPhase = (this.#lastPhase + GOLDEN_RATIO) % 1);
    this.#phases.set(entry, phase);
    // A timer can ring a moment early.
    return SECOND + interval - ((monotonic.now() + SECOND + phase * interval) % interval);
  }

  #record(entry: Entry, kept: KeptByAnother | undefined): void {
    const { view } = this;
    const { store, log, clock } = this.context;
    const shown = view.obstacles.get(entry);
    this.#kept.set(entry, kept);
    if (!this.#isOfInterest(entry) || (kept ? kept.detail === shown?.detail : shown?.state !== 'kept')) return;
    if (kept) log.info('kept', { ...about(view.scope.kind, entry.summary), reason: kept.detail });
    store.setObstacle(view, entry, kept, clock.now());
  }
}
