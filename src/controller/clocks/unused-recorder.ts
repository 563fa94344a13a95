import { formatUnusedSince } from '../../api/unused-since.ts';
import { type Entry, evaluationOf, isUnrecorded, View } from '../../cache/view.ts';
import { unusedClockIn, unusedSinceUnder } from '../../policy/evaluate/unused.ts';
import { useWatchInterval } from '../../policy/evaluate/use-watches.ts';
import { Loop } from '../../queue/loop.ts';
import { requeueAfter, type Result } from '../../queue/result.ts';
import { monotonic } from '../../runtime/clock.ts';
import { ceilToSecond, MINUTE } from '../../runtime/duration.ts';
import type { PolicyContext } from '../policy-context.ts';
import { ClockRecorder } from './recorder.ts';

/** Something may keep taking the annotation off. */
const BETWEEN_RECORDS = MINUTE;
const AWAIT_SEARCH_FOR = 2000;

/** Writes on an object since when it is unused, takes that off when it no longer holds, and records that it is watching. */
export class UnusedRecorder extends ClockRecorder {
  readonly write = 'unused';
  readonly #heartbeat = new Loop(() => this.#beat());
  #isInLongBreak = false;

  constructor(view: View, context: PolicyContext, key: string) {
    super(view, context, key);
    this.#heartbeat.runSoon();
  }

  wake(): void {
    this.mayRecord();
  }

  stop(): void {
    this.#heartbeat.stop();
  }

  protected owed(entry: Entry): string | null | undefined {
    const { view, context } = this;
    if (context.dryRun) return undefined;
    const { summary } = entry;
    const evaluation = evaluationOf(entry, view);
    if (isUnrecorded(evaluation)) {
      const since = ceilToSecond(context.clock.now());
      return formatUnusedSince({ since, policyUid: context.useWatches.policyUid }, summary.uid);
    }
    if (!evaluation || evaluation.expiry.is === 'deferred' || evaluation.phase === 'terminating') return undefined;
    const counts = unusedClockIn(evaluation.expiry)?.since !== undefined;
    return !counts && !summary.termination && unusedSinceUnder(view.scope.policy, summary) ? null : undefined;
  }

  /** While it may, it is watching. No annotation counts that is older than the watch, so that is noted first. */
  protected override mayRecord(): boolean {
    const { view, context } = this;
    if (context.dryRun || !super.mayRecord()) return false;
    const now = context.clock.now();
    const change = context.useWatches.note(view.scope, now, !this.#hasStaleAnnotation());
    if (change === 'begun') context.store.reviewAll(view, now);
    if (change) context.enqueue();
    return true;
  }

  protected override async record(entry: Entry): Promise<Result> {
    const { view } = this;
    if (!isUnrecorded(evaluationOf(entry, view))) return super.record(entry);
    if (!view.users?.isSearchedFor(entry)) {
      this.context.account.informers.users.searchSoonFor(view, entry);
      return requeueAfter(AWAIT_SEARCH_FOR);
    }
    const rest = (view.memo(entry).recordedUnusedAt ?? -Infinity) + BETWEEN_RECORDS - monotonic.now();
    if (rest > 0 && !unusedSinceUnder(view.scope.policy, entry.summary)) return requeueAfter(rest);
    const result = await super.record(entry);
    if (result.is === 'done') view.remember(entry, { recordedUnusedAt: monotonic.now() });
    return result;
  }

  #beat(): Result {
    const { view, context } = this;
    this.mayRecord();
    const now = context.clock.now();
    const isInLongBreak = context.useWatches.countsFrom(view.scope, view.scope.namespace, now) === Infinity;
    if (isInLongBreak && !this.#isInLongBreak) context.store.reviewAll(view, now);
    this.#isInLongBreak = isInLongBreak;
    return requeueAfter(useWatchInterval(view.scope.policy));
  }

  /** One that is void, and that it has failed to change. */
  #hasStaleAnnotation(): boolean {
    for (const { summary } of this.failures.keys()) if (unusedSinceUnder(this.view.scope.policy, summary)) return true;
    return false;
  }
}
