import type { Propagation } from '../../api/schema.ts';
import { evaluationOf, type Entry } from '../../cache/entry.ts';
import { DeletionExpectation } from '../../cache/expectation.ts';
import type { View } from '../../cache/view.ts';
import { dueAt } from '../../evaluate/expiry.ts';
import type { Failed, ObjectState } from '../../evaluate/state.ts';
import type { Instant } from '../../time/duration.ts';
import { formatTime } from '../../time/timestamp.ts';
import type { Gate } from '../gate.ts';
import type { Services } from '../services.ts';
import { about, failureIn, type Steward } from '../steward.ts';
import { LOOKS_AT_ONCE, type UsageTracker } from '../usage-tracker.ts';
import { WorkQueue } from '../work-queue.ts';
import type { Outcome } from './writer.ts';

/** If the connection takes longer than this, what was seen around the object is too old to act on. */
const LOOK_LAPSES = 10_000;

/** Deletes one policy's expired objects of one kind. Each kind has its own, so that a slow one holds up no other. */
export class Deleter {
  readonly #queue: WorkQueue<Entry>;
  readonly #rehearsed = new WeakSet<Entry>();

  constructor(
    private readonly view: View,
    private readonly gate: Gate,
    private readonly lookout: UsageTracker | undefined,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    this.#queue = new WorkQueue({
      width: lookout && LOOKS_AT_ONCE,
      admit: async () => gate.isOpen(view) && !lookout?.isBlind && (await gate.takeTurn()),
      attempt: async (entry, failures) => {
        const outcome = await this.#delete(entry);
        const failure = failureIn(outcome, failures);
        if (failure || outcome.is === 'rehearsed') this.#setObstacle(entry, failure);
        services.informers.wind();
        return outcome;
      },
    });
  }

  get isIdle(): boolean {
    return this.#queue.isIdle;
  }

  /** Under a schedule, only `start` lets an object in. */
  notice(entry: Entry, objectState: ObjectState | undefined): void {
    if (objectState?.state !== 'due' && objectState?.state !== 'failed') this.#queue.forget(entry);
    else if (!this.view.scope.policy.schedule || this.#queue.has(entry)) this.#queue.add(entry);
  }

  start(): void {
    for (const entry of this.view.backlog()) this.#queue.hurry(entry);
  }

  wake(): void {
    this.#queue.wake();
  }

  stop(): void {
    this.#queue.stop();
  }

  async #delete(entry: Entry): Promise<Outcome> {
    const { view, gate } = this;
    const { store, writer, client } = this.services;
    const { kind } = view.scope;

    // The clock may have been corrected since the object fell due.
    store.review(entry, client.clock.now());
    const { summary } = entry;
    const isStillDue = () =>
      view.expired.has(entry) &&
      view.obstacles.get(entry)?.state !== 'kept' &&
      entry.summary.resourceVersion === summary.resourceVersion;

    const obstacle = isStillDue() ? await this.#obstacleAround(entry) : undefined;
    if (obstacle || !isStillDue()) return obstacle ?? { is: 'withdrawn' };

    const reason = this.#reasonFor(entry);
    const lapsesAt = performance.now() + LOOK_LAPSES;
    const permitted = () => gate.permits(view) && isStillDue() && performance.now() < lapsesAt;
    const write = { kind, summary, dryRun: gate.dryRun, permitted };
    const { propagation } = reason;
    // A rehearsal must not get in the way of another policy's real DELETE.
    const expectation = gate.dryRun ? new DeletionExpectation() : store.expectationFor(entry);
    if (expectation.deleting || expectation.askedAt !== undefined) return { is: 'withdrawn' };
    expectation.deleting = true;
    const outcome = await writer.delete(write, propagation);
    expectation.deleting = false;

    if (outcome.is === 'accepted') {
      expectation.credit(() => this.steward.countDeleted(kind));
      store.asked(view, entry, expectation, client.clock.now());
      this.steward.accepted(client.clock.now() - reason.deadline);
      this.steward.log.info('deletion accepted', { ...about(kind, summary), reason: reason.text, propagation });
    } else if (outcome.is === 'rehearsed' && !this.#rehearsed.has(entry)) {
      this.#rehearsed.add(entry);
      this.steward.log.info('dry run: would delete', { ...about(kind, summary), reason: reason.text, propagation });
    }
    return outcome;
  }

  /** Looks at what preconditions cannot guard: the namespace that an object lies in, or the objects in a Namespace. */
  async #obstacleAround(entry: Entry): Promise<Outcome | undefined> {
    const { gate, lookout, services } = this;
    const obstacle =
      (await lookout?.obstacleFor(entry)) ??
      (gate.dryRun ? undefined : await services.namespaces.obstacleIn(entry.summary.namespace));
    if (obstacle || !lookout) return obstacle;
    // A look takes a while, and the policy may have changed meanwhile.
    return (await gate.confirm()) ? undefined : { is: 'withdrawn' };
  }

  #reasonFor(entry: Entry): { deadline: Instant; text: string; propagation: Propagation } {
    const expiry = evaluationOf(entry, this.view)?.expiry;
    if (expiry?.is !== 'timed') throw new Error('an object without a deadline is among the expired');
    const deadline = dueAt(entry.summary, expiry);
    return { deadline, text: `${expiry.cause} ran out at ${formatTime(deadline)}`, propagation: expiry.propagation };
  }

  #setObstacle(entry: Entry, obstacle: Failed | undefined): void {
    const { view } = this;
    if (!view.expired.has(entry) || view.obstacles.get(entry)?.detail === obstacle?.detail) return;
    const fields = { ...about(view.scope.kind, entry.summary), reason: obstacle?.detail };
    if (obstacle) this.steward.log.warn('cannot delete', fields);
    this.services.store.setObstacle(view, entry, obstacle, this.services.client.clock.now());
  }
}
