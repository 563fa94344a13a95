import { isDeepStrictEqual } from 'node:util';
import { namespaceOf, objectName, resourceName } from '../../api/kind.ts';
import { packUid } from '../../api/uid.ts';
import type { Entry, View } from '../../cache/view.ts';
import { contentOf, type Contents } from '../../graph/contents/reader.ts';
import { ApiError, MissingRight } from '../../kube/errors.ts';
import { lookUp } from '../../kube/list.ts';
import { grantHint } from '../../policy/rights.ts';
import { coversKind, namesKind, type Teardown } from '../../policy/teardown.ts';
import type { Wait } from '../../graph/teardown/deletion-watcher.ts';
import { lastDeletion, runningStep, teardownUnderWay, tearingDown, unlistable } from '../../graph/teardown/progress.ts';
import { planSteps, type PlannedStep, type StepObject } from '../../graph/teardown/steps.ts';
import { DAY, HOUR, MINUTE, SECOND, type Instant } from '../../runtime/duration.ts';
import type { Archiver } from '../archive/archiver.ts';
import { about } from '../worker.ts';
import type { Deletion } from './deletion.ts';
import { DONE, failed, NOT_YET, requeueAfter, type Result } from '../../queue/result.ts';
import type { TeardownRounds } from '../../cache/memo.ts';
import { BOUND_FOR_DELETION, DEFERRED } from '../../cache/phase.ts';
import type { PolicyContext } from '../policy-context.ts';
import { FreedCounter } from './freed-counter.ts';
import { preflight } from './preflight.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { inspect, LOOKS_AT_ONCE } from '../inspections.ts';
import { RELEASE } from '../../api/release.ts';
import type { Node } from '../../graph/cascade/node.ts';
import { parseTime } from '../../runtime/timestamp.ts';

/** A step is run this many times over objects that are new each time. Then something is putting them back. */
const MAX_ROUNDS = 3;
/** Only without the right to watch, or while a watch is down. */
const POLL_EVERY = 15_000;
const LOOK_AGAIN_AFTER = HOUR;
/** That can end with a change to an owner, which no wait for deletions shows. */
const LOOK_AT_CONFLICT_EVERY = MINUTE;

/** For how long status tells of a Namespace or a release that was left half deleted. */
const SHOW_STOPPED_FOR = DAY;

/** Empties the Namespaces or releases of one view in order. Each attempt does what it can and ends, so one that hangs holds no other. */
export class TeardownRunner {
  readonly #waits = new Map<Entry, Wait>();
  readonly #unshown = new WorkQueue<Entry>({
    concurrency: LOOKS_AT_ONCE,
    admit: () => Promise.resolve(this.context.policyViews.isCurrent(this.view)),
    process: (entry) => this.#show(entry),
  });
  /** A teardown that is recorded as begun may have ended. */
  #mayHaveEnded = true;

  constructor(
    private readonly view: View,
    private readonly teardown: Teardown,
    private readonly context: PolicyContext,
    private readonly archiver: Archiver | undefined,
    private readonly freed: FreedCounter,
    /** What a Namespace waited for has gone. */
    private readonly wake: (entry: Entry) => void,
  ) {}

  /** One of its DELETEs has been accepted. To wait for what somebody else has deleted is no beginning. */
  hasBegun(entry: Entry): boolean {
    return this.context.teardowns.has(entry.summary.uid, this.view.dueAt(entry));
  }

  /** Takes out of the record what has gone, or is no longer to go. The view must be current. */
  pruneBegun(): void {
    const { view } = this;
    const { teardowns, store, clock } = this.context;
    if ((!this.#mayHaveEnded && teardowns.stopped.length === 0) || view.count(DEFERRED) > 0) return;
    this.#mayHaveEnded = false;
    const collection = store.collectionOf(view);
    teardowns.review((teardown) => {
      const { namespace, name, startTime } = teardown;
      const isOwn =
        (namespace !== undefined) === view.scope.kind.namespaced && (collection.namespace ?? namespace) === namespace;
      const entry = collection.find(teardown);
      if (!isOwn || (entry && view.has(entry, BOUND_FOR_DELETION) && this.hasBegun(entry))) return 'unchanged';
      const isRecent = clock.now() < (parseTime(startTime) ?? 0) + SHOW_STOPPED_FOR;
      const isLeft = (node: Node) =>
        !store.cascades.entriesOf(node.key, namespace).some((one) => view.has(one, ['terminating']));
      const namesakes = [...store.cascades.graph.within(collection, namespace, new Set([name]))];
      // An upgrade gives a release another uid.
      const itself = namesakes.filter(({ key }) => namespace !== undefined || key === packUid(teardown.uid));
      return isRecent && itself.some(isLeft) ? 'stopped' : 'over';
    });
  }

  /** After a restart or an edit, one that has begun must not pass for due while a guard holds its next attempt back. */
  showProgress(entry: Entry): void {
    if (this.view.has(entry, ['due'])) this.#unshown.add(entry);
  }

  async #show(entry: Entry): Promise<Result> {
    const { view, teardown, context } = this;
    const isUnshown = () => view.has(entry, ['due']) && this.hasBegun(entry);
    const result = isUnshown() ? await inspect(context, view, entry, 'preview') : undefined;
    const contents = result?.is === 'done' ? result.inspection.contents : undefined;
    if (!contents || unlistable(teardown, contents) || !isUnshown()) return result ?? DONE;
    const [steps, now] = [planSteps(teardown, contents), context.clock.now()];
    context.store.setObstacle(view, entry, teardownUnderWay(teardown, steps, { hasBegun: true }, now), now);
    return DONE;
  }

  /** Call it before the Namespace's contents are read, so that no deletion after that is missed. */
  watch(entry: Entry): void {
    this.#waits.get(entry)?.cancel();
    const { kind, policy } = this.view.scope;
    const namespace = policy.spec.helm?.outsideKinds ? undefined : namespaceOf(kind, entry.summary);
    this.#waits.set(entry, this.context.account.deletions.begin(namespace));
  }

  forget(entry: Entry): void {
    this.#waits.get(entry)?.cancel();
    this.#waits.delete(entry);
    this.#unshown.forget(entry);
    this.view.remember(entry, { teardown: undefined });
    this.#mayHaveEnded = true;
  }

  stop(): void {
    this.#unshown.stop();
    for (const entry of this.#waits.keys()) this.forget(entry);
  }

  /** Nothing if the Namespace itself may go now. */
  advance(deletion: Deletion): Promise<Result> | undefined {
    const { view, entry, summary, permit } = deletion;
    const { clock, log } = this.context;
    const contents = permit.inspection?.contents;
    if (!contents) throw new Error('a teardown needs the contents that the checks read');
    const error = unlistable(this.teardown, contents);
    if (error) return Promise.resolve(failed('refused', error));
    const step = runningStep(planSteps(this.teardown, contents));
    if (!step) return undefined;

    const problem = step.conflict ?? this.#comingBack(entry, step);
    const startedAt = problem && !step.conflict ? view.memo(entry).teardown?.startedAt : undefined;
    const since = step.since ?? startedAt;
    const timesOutAt = (startedAt ?? lastDeletion(step)) + this.teardown.timeout;
    if (clock.now() < timesOutAt) return this.#run(deletion, step, contents, { since, problem, timesOutAt });
    log.warn('teardown timed out', { ...about(view.scope.kind, summary), step: step.number });
    return undefined;
  }

  #comingBack(entry: Entry, { number, objects }: PlannedStep): string | undefined {
    const { rounds, seen } = this.view.memo(entry).teardown ?? {};
    const back = (rounds?.get(number) ?? 0) >= MAX_ROUNDS && objects.find(({ summary }) => !seen?.has(summary.uid));
    if (!back) return undefined;
    return `its objects keep coming back, such as ${objectName(back.kind, back.summary)}. Delete what makes them in an earlier step`;
  }

  async #run(
    deletion: Deletion,
    step: PlannedStep,
    contents: Contents,
    { since, problem, timesOutAt }: { since: Instant | undefined; problem: string | undefined; timesOutAt: Instant },
  ): Promise<Result> {
    const { view, entry } = deletion;
    const { store, clock } = this.context;
    const live = problem ? [] : step.objects.filter(({ summary }) => !summary.termination);
    const saved = await this.archiver?.include(deletion, live);
    if (saved && saved.is !== 'done') return saved;
    const startedAt = clock.now();
    let result: Result = DONE;
    let accepted = 0;
    for (const object of live) {
      result = await this.#delete(deletion, step, object);
      if (result.is !== 'done') break;
      accepted++;
    }
    if (accepted > 0) this.#remember(entry, step, contents, startedAt);
    if (result.is === 'failed' || (result.is === 'requeue' && accepted === 0)) return result;

    const waitingSince = since ?? (problem ? view.teardownOf(entry)?.since : undefined) ?? startedAt;
    if (view.has(entry, BOUND_FOR_DELETION)) {
      store.setObstacle(view, entry, tearingDown(this.teardown, step, waitingSince, problem), clock.now());
    }
    if (result.is === 'requeue') return result;
    const wait = this.#waits.get(entry);
    // It was not due for a moment of this attempt, so deletions since then may have been missed.
    if (!wait) return NOT_YET;
    wait.until(step.objects, () => this.wake(entry));
    const untilTimeout = (accepted > 0 ? clock.now() + this.teardown.timeout : timesOutAt) - clock.now();
    const nextLook = wait.isBlind() ? POLL_EVERY : step.conflict ? LOOK_AT_CONFLICT_EVERY : LOOK_AGAIN_AFTER;
    return requeueAfter(Math.max(SECOND, Math.min(untilTimeout, nextLook)));
  }

  #remember(entry: Entry, { number, objects, orphans }: PlannedStep, contents: Contents, startedAt: Instant): void {
    const history: TeardownRounds = this.view.memo(entry).teardown ?? { startedAt, seen: new Set(), rounds: new Map() };
    this.view.remember(entry, { teardown: history });
    if (objects.some(({ summary }) => !history.seen.has(summary.uid))) {
      history.rounds.set(number, (history.rounds.get(number) ?? 0) + 1);
    }
    for (const { summary } of [...contents.objects, ...objects, ...orphans]) history.seen.add(summary.uid);
  }

  /** A busy controller changes its object faster than a namespace can be read, so a conflict gets one more look. */
  async #delete(deletion: Deletion, step: PlannedStep, object: StepObject): Promise<Result> {
    const result = await this.#send(deletion, step, object);
    if (result.is !== 'failed' || result.cause !== 'conflict') return result;
    try {
      const found = await lookUp(this.context.account.client, object.kind, object.summary);
      const current = found && contentOf(object.kind, found);
      if (current?.summary.uid !== object.summary.uid || current.summary.termination) return DONE;
      const isAsJudged = isDeepStrictEqual(
        [current.controller, current.finalizers, current.holds],
        [object.controller, object.finalizers, object.holds],
      );
      // The change may be an upgrade's, which no watch has shown yet.
      if (!isAsJudged || (object.tag && this.view.scope.policy.deletesReleases)) return NOT_YET;
      const saved = await this.archiver?.include(deletion, [current]);
      if (saved && saved.is !== 'done') return saved;
      return await this.#send(deletion, step, { ...object, summary: current.summary });
    } catch (error) {
      return failed('unavailable', error);
    }
  }

  async #send({ view, entry, permit }: Deletion, step: PlannedStep, object: StepObject): Promise<Result> {
    const { context } = this;
    const { account, totals, log, clock } = context;
    const { kind, summary, propagation } = object;
    await context.takeTurn('teardown');
    const own = await preflight(context, {
      verb: 'teardown',
      kind,
      summary,
      view,
      isStillWanted: permit.coversTeardown,
    });
    const [sentAt, countFreed] = [clock.now(), this.freed.expect(entry, object)];
    const result = own.is === 'permitted' ? await account.writer.delete(object, propagation, own.stillHolds) : own;
    if (result.is === 'done') {
      log.info('teardown: deletion accepted', { ...about(kind, summary), step: step.number, propagation });
      if (!view.scope.policy.schedule) totals.sweepStarted();
      this.#recordBeginning(entry, sentAt);
      countFreed();
    }
    return result.is === 'failed' ? failed(result.cause, this.#explain(result.error, step, object)) : result;
  }

  #recordBeginning(entry: Entry, time: Instant): void {
    if (this.hasBegun(entry)) return;
    this.context.teardowns.add(entry.summary, time);
    this.#mayHaveEnded ||= !this.view.has(entry, BOUND_FOR_DELETION);
    this.view.invalidate();
  }

  #explain(error: ApiError, { number }: PlannedStep, { kind, summary }: StepObject): ApiError {
    if (!error.forbidden) {
      return new ApiError(
        error.status,
        `step ${number} of its teardown cannot delete ${objectName(kind, summary)}: ${error.message}`,
        error.retryAfter,
      );
    }
    const isCovered = this.teardown.steps.some((step) => coversKind(step, kind) || namesKind(step, RELEASE));
    const advice = isCovered ? '' : ` It owns what the step takes, so add ${kind.kind} to the step's targets first.`;
    const place = summary.namespace === undefined ? '' : ` in "${summary.namespace}"`;
    const what = `cannot delete ${resourceName(kind)}${place} for step ${number} of the teardown`;
    return new MissingRight(`${what}: forbidden.${advice} ${grantHint()}`);
  }
}
