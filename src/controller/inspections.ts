import { is } from '../api/kind.ts';
import { EXPIRED, HAS_OBSTACLE, OVERDUE, TO_DELETE } from '../cache/phase.ts';
import type { Entry, View } from '../cache/view.ts';
import { heldBack } from '../decide/guards.ts';
import type { Inspection, KeptByAnother } from '../graph/inspection/inspection.ts';
import { needsInspection } from '../graph/inspection/inspector.ts';
import { teardownUnderWay } from '../graph/teardown/progress.ts';
import { planSteps } from '../graph/teardown/steps.ts';
import {
  DONE,
  failed,
  requeueAfter,
  type Done,
  type FailedResult,
  type Requeue,
  type Result,
} from '../queue/result.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import { monotonic } from '../runtime/clock.ts';
import { SECOND, type Duration } from '../runtime/duration.ts';
import type { PolicyContext } from './policy-context.ts';
import { about, type Worker } from './worker.ts';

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

export type Inspected = (Done & { readonly inspection: Inspection }) | Requeue | FailedResult;

/**
 * Looks for another object that keeps this one, and records the answer. It is done if there is none, and nothing if
 * there can be none. A read that began at `since` or later will do; without it, all is read afresh.
 */
export function inspect(
  context: PolicyContext,
  view: View,
  entry: Entry,
  since?: number,
): Promise<Inspected> | undefined {
  if (!needsInspection(view.scope)) return undefined;
  return context.account.inspector
    .inspect(view.scope, entry.summary, since, view.memo(entry).keptBy)
    .then((inspection): Inspected => {
      if (!inspection.kept && is(view.scope.kind, 'Namespace')) context.lookInside.insistOn(inspection);
      record(context, view, entry, inspection.kept);
      return inspection.kept ? requeueAfter(intervalIn(view)) : { is: 'done', inspection };
    })
    .catch((error: unknown) => failed('refused', error));
}

function record({ store, log, clock }: PolicyContext, view: View, entry: Entry, kept: KeptByAnother | undefined): void {
  const shown = view.obstacleOf(entry);
  view.remember(entry, { keptBy: kept });
  if (!isOfInterest(view, entry) || (kept ? kept.detail === shown?.detail : shown?.state !== 'kept')) return;
  if (kept) log.info('kept', { ...about(view.scope.kind, entry.summary), reason: kept.detail });
  store.setObstacle(view, entry, kept, clock.now());
}

function isOfInterest(view: View, entry: Entry): boolean {
  return view.has(entry, EXPIRED) || view.noticeOf(entry) !== undefined;
}

function intervalIn(view: View): Duration {
  return view.count(HAS_OBSTACLE) > MANY ? LOOK_AGAIN_AT_MANY_EVERY : LOOK_AGAIN_EVERY;
}

/** Inspects objects that no write is about to: those that were found kept, carry a notice, or wait for their turn. */
export class InspectionWorker implements Worker {
  readonly queue: WorkQueue<Entry>;
  /** A write inspects its object first. Where that may be long in coming, the object must not pass for due meanwhile. */
  readonly #looksAtOnce: boolean;
  #lastOffset = 0;

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {
    const { schedule, suspend, limits } = view.scope.policy.spec;
    this.#looksAtOnce = schedule !== undefined || limits !== undefined || suspend === true;
    this.queue = new WorkQueue({
      concurrency: LOOKS_AT_ONCE,
      admit: () => Promise.resolve(!heldBack({ action: 'inspect', kind: view.scope.kind }, context)),
      process: (entry) => this.#inspect(entry),
    });
  }

  sync(entry: Entry): void {
    const { view } = this;
    const isExpired = view.has(entry, EXPIRED) || view.has(entry, OVERDUE);
    if (!isExpired) view.remember(entry, { expiredSince: undefined });
    if (!isOfInterest(view, entry)) {
      this.queue.forget(entry);
    } else if (view.obstacleOf(entry)?.state === 'kept') {
      this.queue.addAfter(entry, this.#nextLookIn(entry));
    } else if (isExpired && this.#looksAtOnce && view.memo(entry).expiredSince === undefined) {
      view.remember(entry, { expiredSince: monotonic.now() });
      this.queue.add(entry);
    } else if (this.#carriesNotice(entry)) {
      this.queue.addAfter(entry, this.#nextLookAtNoticed);
    }
  }

  async #inspect(entry: Entry): Promise<Result> {
    const { keptBy, expiredSince } = this.view.memo(entry);
    const result = await inspect(this.context, this.view, entry, keptBy ? monotonic.now() : expiredSince);
    if (result?.is === 'requeue') return requeueAfter(this.#nextLookIn(entry));
    if (result?.is !== 'done') return result ?? DONE;
    this.#resumeTeardown(entry, result.inspection);
    return this.#carriesNotice(entry) ? requeueAfter(this.#nextLookAtNoticed) : DONE;
  }

  /** One that has run out counts too: a freeze, a halt or a schedule can put the delete off for long. */
  #carriesNotice(entry: Entry): boolean {
    const { view } = this;
    const hasRunOut = view.scope.policy.notice !== undefined && view.has(entry, TO_DELETE);
    return hasRunOut || view.noticeOf(entry) === 'given';
  }

  get #nextLookAtNoticed(): Duration {
    const noticed = this.view.notices.given + this.view.count(EXPIRED);
    return Math.max(LOOK_AT_NOTICED_EVERY, noticed * BETWEEN_LOOKS_AT_NOTICED) * (1 - Math.random() / 4);
  }

  /** After a restart or an edit. */
  #resumeTeardown(entry: Entry, { contents }: Inspection): void {
    const { view } = this;
    const {
      policy: { teardown },
      teardowns,
      store,
      clock,
    } = this.context;
    const hasBegun = teardowns.has(entry.summary.uid, view.dueAt(entry));
    if (!teardown || !contents || !hasBegun || !view.has(entry, ['due'])) return;
    const underWay = teardownUnderWay(teardown, planSteps(teardown, contents), { hasBegun }, clock.now());
    store.setObstacle(view, entry, underWay, clock.now());
  }

  /** Each object has its own moment in the interval, so that the looks are spread over it. */
  #nextLookIn(entry: Entry): Duration {
    const interval = intervalIn(this.view);
    const { offset = (this.#lastOffset = (this.#lastOffset + GOLDEN_RATIO) % 1) } = this.view.memo(entry);
    this.view.remember(entry, { offset });
    // A timer can ring a moment early.
    return SECOND + interval - ((monotonic.now() + SECOND + offset * interval) % interval);
  }
}
