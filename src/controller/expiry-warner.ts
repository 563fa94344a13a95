import { createHash } from 'node:crypto';
import { evaluationOf, type Entry } from '../cache/entry.ts';
import type { View } from '../cache/view.ts';
import { dueAt } from '../evaluate/expiry.ts';
import { KEEP } from '../evaluate/marks.ts';
import { referenceTo } from '../evaluate/summary.ts';
import { toApiError, Withdrawn } from '../kube/errors.ts';
import { createEvent } from '../kube/write/records.ts';
import { RateLimiter } from '../time/rate-limiter.ts';
import { formatTime } from '../time/timestamp.ts';
import type { Outcome } from './delete/writer.ts';
import type { Gate } from './gate.ts';
import type { Services } from './services.ts';
import { about, type Steward } from './steward.ts';
import { LOOKS_AT_ONCE, type UsageTracker } from './usage-tracker.ts';
import { WorkQueue } from './work-queue.ts';

const EVENT_INTERVAL = 20;

/** Sends `ExpiringSoon`, once for each object and deadline. */
export class ExpiryWarner {
  readonly #queue: WorkQueue<Entry>;
  readonly #warned = new WeakMap<Entry, number>();

  constructor(
    private readonly view: View,
    gate: Gate,
    private readonly lookout: UsageTracker | undefined,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    const pace = new RateLimiter(EVENT_INTERVAL);
    const mayWrite = () => gate.isInCharge(view);
    this.#queue = new WorkQueue({
      width: lookout && LOOKS_AT_ONCE,
      admit: () => pace.take().then(mayWrite),
      attempt: (entry) => this.#warn(entry, mayWrite),
    });
  }

  notice(entry: Entry): void {
    const deadline = this.#nearDeadline(entry);
    if (deadline === undefined) this.#queue.forget(entry);
    else if (this.#warned.get(entry) !== deadline) this.#queue.add(entry);
  }

  stop(): void {
    this.#queue.stop();
  }

  #nearDeadline(entry: Entry): number | undefined {
    const evaluation = evaluationOf(entry, this.view);
    return evaluation?.objectState?.state === 'waiting' && evaluation.objectState.expiring
      ? dueAt(entry.summary, evaluation.expiry)
      : undefined;
  }

  async #warn(entry: Entry, permitted: () => boolean): Promise<Outcome | undefined> {
    const { kind, policy } = this.view.scope;
    const { summary } = entry;
    const deadline = this.#nearDeadline(entry);
    if (deadline === undefined) return undefined;
    const obstacle = await this.lookout?.obstacleFor(entry);
    // What keeps it may go before the deadline.
    if (obstacle) return obstacle.is === 'withdrawn' ? { is: 'postponed' } : obstacle;
    // The same name after a restart or an edit, so the API server refuses a repeat.
    const digest = createHash('sha256').update(`${policy.name} ${summary.uid} ${deadline}`).digest('hex');
    try {
      const event = {
        name: `kubesweep-expiring.${digest.slice(0, 24)}`,
        about: { ...referenceTo(kind, summary), uid: summary.uid },
        type: 'Warning' as const,
        reason: 'ExpiringSoon',
        message: `The CleanupPolicy ${policy.name} will delete this at ${formatTime(policy.schedule?.next(deadline - 1) ?? deadline)}. To keep it, annotate it ${KEEP}=true`,
        time: formatTime(this.services.client.clock.now()),
      };
      await createEvent(this.services.client, event, permitted);
    } catch (thrown) {
      if (thrown instanceof Withdrawn) return { is: 'withdrawn' };
      const error = toApiError(thrown);
      if (error.overloaded) return { is: 'unanswered', error };
      if (error.status !== 409) {
        this.steward.log.warn('cannot warn', { ...about(kind, summary), reason: error.message });
      }
    }
    this.#warned.set(entry, deadline);
    // The deadline may have moved meanwhile.
    return { is: this.#nearDeadline(entry) === deadline ? 'accepted' : 'withdrawn' };
  }
}
