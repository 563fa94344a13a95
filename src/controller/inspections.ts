import { is } from '../api/kind.ts';
import { KindsChanged, type Purpose } from '../cache/inspector.ts';
import { EXPIRED, HAS_OBSTACLE, OVERDUE, TO_DELETE } from '../cache/phase.ts';
import type { Entry, View } from '../cache/view.ts';
import { heldBack } from '../decide/guards.ts';
import type { Inspection, KeptByAnother } from '../graph/inspection/inspection.ts';
import { toApiError } from '../kube/errors.ts';
import {
  DONE,
  failed,
  NOT_YET,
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

/** A look can be a list of many kinds. */
export const LOOKS_AT_ONCE = 4;
const LOOK_AGAIN_EVERY = 15_000;
/** With many to look at, or one that nothing keeps. With `SHARE_FOR`, a change is still noticed within a minute. */
const LOOK_AGAIN_SELDOM = 45_000;
const SHARE_FOR = 10_000;
const MANY = 10;

export type Inspected = (Done & { readonly inspection: Inspection }) | Requeue | FailedResult;

/**
 * Lists what the watches do not show of an object, and records the answer. It is done if nothing keeps the object, and
 * nothing if the watches show all. A read that began at `since` or later will do.
 */
export function inspect(
  context: PolicyContext,
  view: View,
  entry: Entry,
  purpose: Purpose,
  since?: number,
): Promise<Inspected> | undefined {
  const { account, store, lookInside, clock, cluster } = context;
  if (!account.inspector.isNeeded(view, entry, purpose)) return undefined;
  return account.inspector
    .inspect(view, entry, purpose, context.teardowns, since)
    .then((inspection): Inspected => {
      store.review(entry, clock.now());
      record(context, view, entry, inspection.kept);
      if (inspection.kept) return requeueAfter(intervalIn(view));
      if (inspection.isNews) return NOT_YET;
      if (is(view.scope.kind, 'Namespace') && isOfInterest(view, entry)) lookInside.insistOn(inspection);
      return { is: 'done', inspection };
    })
    .catch((error: unknown) => {
      if (toApiError(error).status !== 404) return failed('refused', error);
      cluster.discovery.pollNow();
      return error instanceof KindsChanged ? NOT_YET : failed('unavailable', error);
    });
}

function record({ store, log, clock }: PolicyContext, view: View, entry: Entry, kept: KeptByAnother | undefined): void {
  const shown = view.obstacleOf(entry);
  if (!isOfInterest(view, entry) || (kept ? kept.detail === shown?.detail : shown?.state !== 'kept')) return;
  if (kept) log.info('kept', { ...about(view.scope.kind, entry.summary), reason: kept.detail });
  store.setObstacle(view, entry, kept, clock.now());
}

function isOfInterest(view: View, entry: Entry): boolean {
  return view.has(entry, EXPIRED) || view.noticeOf(entry) !== undefined;
}

function intervalIn(view: View): Duration {
  return view.count(HAS_OBSTACLE) > MANY ? LOOK_AGAIN_SELDOM : LOOK_AGAIN_EVERY;
}

/** Inspects objects that no write is about to: those that were found kept, carry a notice, or wait for their turn. */
export class InspectionWorker implements Worker {
  readonly queue: WorkQueue<Entry>;
  /** A write inspects its object first. Where that may be long in coming, the object must not pass for due meanwhile. */
  readonly #looksAtOnce: boolean;

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {
    const { kind, policy, namespace: place } = view.scope;
    const { schedule, suspend, limits } = policy.spec;
    const mayLook = () => context.policyViews.isCurrent(view) && !heldBack({ action: 'inspect', kind, place }, context);
    this.#looksAtOnce = schedule !== undefined || limits !== undefined || suspend === true || context.dryRun;
    this.queue = new WorkQueue({
      concurrency: LOOKS_AT_ONCE,
      admit: () => Promise.resolve(mayLook()),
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
      this.queue.addAfter(entry, untilNextLook(intervalIn(view)));
    } else if (isExpired && this.#looksAtOnce && view.memo(entry).expiredSince === undefined) {
      // Until the view is current, it is not known whether its objects need a look.
      if (!this.#needsLook(entry) && this.context.policyViews.isCurrent(view)) return;
      view.remember(entry, { expiredSince: monotonic.now() });
      this.queue.add(entry);
    } else if (this.#isWaiting(entry) && (this.#needsLook(entry) || !this.context.policyViews.isCurrent(view))) {
      this.queue.addAfter(entry, untilNextLook(LOOK_AGAIN_SELDOM));
    }
  }

  async #inspect(entry: Entry): Promise<Result> {
    const { view, context } = this;
    const since = Math.max(view.memo(entry).expiredSince ?? -Infinity, monotonic.now() - SHARE_FOR);
    const result = await inspect(context, view, entry, 'look', since);
    if (!result) record(context, view, entry, undefined);
    if (result?.is === 'requeue') return requeueAfter(untilNextLook(intervalIn(view)));
    if (result?.is !== 'done') return result ?? DONE;
    return this.#isWaiting(entry) ? requeueAfter(untilNextLook(LOOK_AGAIN_SELDOM)) : DONE;
  }

  #needsLook(entry: Entry): boolean {
    return this.context.account.inspector.isNeeded(this.view, entry, 'look');
  }

  /** A notice, a freeze, a halt or a schedule can put its DELETE off for long. */
  #isWaiting(entry: Entry): boolean {
    const { view } = this;
    const mayWait = this.#looksAtOnce || view.scope.policy.notice !== undefined;
    return (mayWait && view.has(entry, TO_DELETE)) || view.noticeOf(entry) === 'given';
  }
}

/** On a grid that all objects share, so that they also share the lists. A timer can ring a moment early. */
function untilNextLook(interval: Duration): Duration {
  return SECOND + interval - ((monotonic.now() + SECOND) % interval);
}
