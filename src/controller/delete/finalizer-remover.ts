import { is, objectName } from '../../api/kind.ts';
import { outlastsRemoval, rootsOf } from '../../graph/blockers/explanation.ts';
import { guardOf, plannedPatches, type FinalizerPatch } from '../../cache/finalizer-patches.ts';
import type { Failed } from '../../decide/state.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { BlockerTracker } from '../blocker-tracker.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { about } from '../worker.ts';
import type { DuePatches } from '../../cache/backlog.ts';
import { creditFor } from './credit.ts';
import { DONE, NOT_YET, type Result } from '../../queue/result.ts';
import { reportable } from '../failures.ts';
import { PENDING_OR_STUCK } from '../../cache/phase.ts';
import type { Matched } from '../../cache/view.ts';
import type { PolicyContext } from '../policy-context.ts';
import { admit, mayAct, preflight } from './preflight.ts';

const GATHER_CHANGES = 200;
/** A blocker is patched only on the word of a search that is at most this old. */
const FINDING_LAPSES = 10_000;

/** What guards a finalizer, such as a keep mark on its namespace, can change with no news of the object itself. */
const PLAN_AGAIN_AFTER = 5000;

/** Removes the finalizers that a policy names, once their wait is over. */
export class FinalizerRemover implements DuePatches {
  /** By uid, the patches that are due. Each holds only the removals whose wait is over. */
  due = new Map<string, FinalizerPatch>();
  isComplete = false;
  /** When the next wait ends. */
  nextRemovalAt: Instant = Infinity;
  readonly failures = new Map<string, Failed>();
  /** What has been written, until the watch or a search shows it. */
  readonly #written = new Map<string, FinalizerPatch>();
  readonly #queue: WorkQueue<string>;
  #planAt = Infinity;
  #plannedFrom = 0;
  #isOutdated = false;

  constructor(
    private readonly blockers: BlockerTracker,
    private readonly context: PolicyContext,
  ) {
    this.#queue = new WorkQueue({
      admit: () => admit(context, context.policyViews.views, 'removeFinalizers'),
      isHeld: (uid) => {
        const patch = this.due.get(uid);
        return patch !== undefined && context.isHeld('removeFinalizers', patch);
      },
      process: async (uid, failures) => {
        const patch = this.due.get(uid);
        return patch ? this.#record(patch, await this.#patch(patch), failures) : DONE;
      },
    });
  }

  /** The uids of the objects that a guard holds back one by one. */
  get parked(): ReadonlySet<string> {
    return this.#queue.parked;
  }

  /** Some patch has neither been refused nor parked. */
  get hasPatchesAhead(): boolean {
    return this.due.size > this.failures.size + this.parked.size;
  }

  /** Something has changed that it has yet to plan for. */
  get isBehind(): boolean {
    return this.#isOutdated && this.context.policy.removals.size > 0;
  }

  /** Something about a terminating object has changed. */
  invalidate(): void {
    this.#isOutdated = true;
    this.#planAt = Math.min(this.#planAt, this.context.clock.now() + GATHER_CHANGES);
  }

  /** Works out which patches are due, if that may have changed. Returns when to be asked again. */
  plan(now: Instant): Instant {
    const { blockers } = this;
    const { policyViews } = this.context;
    if (policyViews.policy.removals.size === 0) return Infinity;
    if (now < this.#planAt && this.#plannedFrom === blockers.version) return this.#planAt;
    this.#isOutdated = false;
    this.#planAt = policyViews.counted.some((view) => view.count(PENDING_OR_STUCK) > 0)
      ? now + PLAN_AGAIN_AFTER
      : Infinity;
    this.#plannedFrom = blockers.version;
    this.isComplete = blockers.hasLooked;

    const planned = plannedPatches(this.context.store, policyViews.counted, (entry) => blockers.explanationOf(entry));
    const before = this.due;
    this.due = new Map();
    this.nextRemovalAt = Infinity;
    for (const [uid, patch] of planned) {
      for (const { at } of patch.removals) if (at > now) this.nextRemovalAt = Math.min(this.nextRemovalAt, at);
      const removals = patch.removals.filter(({ at }) => at <= now);
      if (removals.length === 0 || this.#writtenTo(patch.summary)) continue;
      this.due.set(uid, { ...patch, removals });
      if (before.get(uid)?.summary !== patch.summary) this.#queue.add(uid);
    }
    for (const uid of before.keys()) if (!this.due.has(uid)) this.#drop(uid);
    for (const uid of this.#written.keys()) if (!planned.has(uid)) this.#written.delete(uid);
    return (this.#planAt = Math.min(this.#planAt, this.nextRemovalAt));
  }

  recheck(): void {
    this.#queue.recheck();
  }

  stop(): void {
    this.#queue.stop();
  }

  async #patch(patch: FinalizerPatch): Promise<Result> {
    const { context } = this;
    const { account, store, totals } = context;
    const { kind, summary, removals } = patch;
    const justifying = () => patch.serves.filter((matched) => this.#justifies(matched, patch));
    const matched = justifying().find(({ view }) => mayAct(context, view, 'removeFinalizers'));
    if (!matched) {
      if (justifying().length === 0) this.#lookAgain(patch);
      return NOT_YET;
    }
    const isStillWanted = () => this.#justifies(matched, patch);
    const permit = await preflight(context, {
      verb: 'removeFinalizers',
      kind,
      summary,
      patch,
      ...matched,
      isStillWanted,
    });
    if (permit.is !== 'permitted') return permit;
    if (context.dryRun) return DONE;

    // A teardown ends with the Namespace's own DELETE, which earns the credit.
    const terminating = justifying().filter(({ entry }) => entry.summary.termination);
    const served = terminating.map((one) => ({
      ...one,
      expectation: store.expectationFor(one.entry),
      credit: creditFor(one, 'its finalizers were removed', this.context),
    }));
    const finalizers = removals.map(({ finalizer }) => finalizer);
    const result = await account.writer.removeFinalizers(patch, finalizers, permit.stillHolds);
    if (result.is !== 'done') return result;

    this.#written.set(summary.uid, patch);
    totals.countFinalizersRemoved(finalizers.length);
    for (const one of served) {
      if (this.#isFreed(one, patch)) one.expectation.credit(one.credit);
    }
    return DONE;
  }

  /** Whether this matched object is, right now, a reason for the patch. The plan may be a moment old. */
  #justifies(matched: Matched, patch: FinalizerPatch): boolean {
    const { store, clock, policyViews } = this.context;
    const { view, entry } = matched;
    const isPlanned = this.due.get(patch.summary.uid)?.serves.some((other) => other.entry === entry) ?? false;
    const waitIsOver = patch.removals.every(({ at }) => at <= clock.now());
    const isGuarded = [patch, { kind: view.scope.kind, summary: entry.summary }].some(
      (item) => guardOf(store, policyViews.views, view.scope, item) !== undefined,
    );
    return isPlanned && waitIsOver && !isGuarded && this.#isUpToDate(matched, patch);
  }

  /** The patch was planned from the matched object's present version and, for a blocker, from a recent search. */
  #isUpToDate({ view, entry }: Matched, { summary }: FinalizerPatch): boolean {
    const { uid, resourceVersion } = entry.summary;
    if (!view.has(entry, PENDING_OR_STUCK)) return false;
    if (summary.uid === uid) return summary.resourceVersion === resourceVersion;
    const isRecent = this.context.clock.now() - this.blockers.foundAt(entry) < FINDING_LAPSES;
    return isRecent && this.blockers.explanationOf(entry)?.summary.resourceVersion === resourceVersion;
  }

  /** Whether this policy's patches have removed the last thing that held a matched object. */
  #isFreed({ view, entry }: Matched, { summary, removals }: FinalizerPatch): boolean {
    const explanation = this.blockers.explanationOf(entry);
    const itselfFreed =
      entry.summary.uid === summary.uid && removals.length === new Set(summary.termination?.finalizers).size;
    if (itselfFreed && !is(view.scope.kind, 'Namespace')) return true;
    if (!explanation) return false;
    return [...rootsOf(explanation)].every(({ explanation: held, cause }) => {
      if (outlastsRemoval(cause)) return false;
      // Another version may no longer have held it up.
      const removed = this.#writtenTo(held.summary)?.removals.map(({ finalizer }) => finalizer) ?? [];
      if (cause.is === 'finalizer') return removed.includes(cause.name);
      return removed.includes('foregroundDeletion') || !['node', 'api', 'cycle'].includes(cause.is);
    });
  }

  #writtenTo({ uid, resourceVersion }: ObjectSummary): FinalizerPatch | undefined {
    const written = this.#written.get(uid);
    return written?.summary.resourceVersion === resourceVersion ? written : undefined;
  }

  #record(patch: FinalizerPatch, result: Result, earlierFailures: number): Result {
    const { kind, summary } = patch;
    const { log, dryRun, enqueue } = this.context;
    if (result.is === 'done') {
      this.#log(patch, dryRun ? 'dry run: would remove finalizer' : 'finalizer removed');
      this.#written.set(summary.uid, patch);
      this.due.delete(summary.uid);
      this.#drop(summary.uid);
    }
    const hasChanged = result.is === 'done' ? !dryRun : result.is === 'failed' && result.cause === 'conflict';
    if (hasChanged) this.#lookAgain(patch);

    const failure = this.due.has(summary.uid) ? reportable(result, earlierFailures) : undefined;
    if (failure && failure.detail !== this.failures.get(summary.uid)?.detail) {
      log.warn('cannot remove finalizer', { ...about(kind, summary), reason: failure.detail });
      this.failures.set(summary.uid, failure);
    }
    enqueue();
    return result;
  }

  #log({ kind, summary, removals, serves }: FinalizerPatch, message: string): void {
    const served = serves.find(({ entry }) => entry.summary.uid !== summary.uid);
    const holdsUp = served && objectName(served.view.scope.kind, served.entry.summary);
    for (const { finalizer, at } of removals) {
      const reason = `its wait ran out at ${formatTime(at)}`;
      this.context.log.info(message, { ...about(kind, summary), finalizer, reason, holdsUp });
    }
  }

  #lookAgain({ serves }: FinalizerPatch): void {
    for (const { entry } of serves) this.blockers.invalidate(entry);
    this.invalidate();
  }

  #drop(uid: string): void {
    this.#queue.forget(uid);
    this.failures.delete(uid);
  }
}
