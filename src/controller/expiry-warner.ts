import { policyTitle } from '../api/cleanup-policy.ts';
import { evaluationOf, type Entry, type View } from '../cache/view.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import { expectedDue } from '../decide/forecast.ts';
import { KEEP } from '../policy/evaluate/marks.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import { toApiError, Withdrawn } from '../kube/errors.ts';
import { createEvent, type Event } from '../kube/write/records.ts';
import { monotonic } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { sha256 } from '../runtime/hash.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { inspect, LOOKS_AT_ONCE } from './inspections.ts';
import { WorkQueue } from '../queue/work-queue.ts';
import { about, type Worker } from './worker.ts';
import { DONE, failed, NOT_YET, type Result } from '../queue/result.ts';
import { mayAct } from './delete/preflight.ts';
import type { PolicyContext } from './policy-context.ts';
import { describeTaking, Fates } from '../cache/fates.ts';

const EVENT_INTERVAL = 20;

/** Sends `ExpiringSoon`, once for each object and deadline. */
export class ExpiryWarner implements Worker {
  readonly queue: WorkQueue<Entry>;

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {
    const limiter = new RateLimiter(EVENT_INTERVAL);
    this.queue = new WorkQueue({
      concurrency: LOOKS_AT_ONCE,
      admit: () => limiter.take().then(() => mayAct(context, view, 'warn')),
      process: (entry) => this.#warn(entry),
    });
  }

  sync(entry: Entry): void {
    if (this.#unannouncedDeadline(entry) === undefined) this.queue.forget(entry);
    else {
      this.view.remember(entry, { expiringSince: monotonic.now() });
      this.queue.add(entry);
    }
  }

  #unannouncedDeadline(entry: Entry): Instant | undefined {
    const { objectState, expiry } = evaluationOf(entry, this.view) ?? {};
    if (!expiry || objectState?.state !== 'waiting' || !objectState.expiring) return undefined;
    const deadline = dueAt(entry.summary, expiry);
    return deadline === this.view.memo(entry).warnedOf ? undefined : deadline;
  }

  async #warn(entry: Entry): Promise<Result> {
    const { view, context } = this;
    const { account, tenant, log } = context;
    // What keeps it now may go before the deadline, so it stays on the queue.
    const inspected = (await inspect(context, view, entry, 'look', view.memo(entry).expiringSince)) ?? DONE;
    if (inspected.is !== 'done') return inspected;
    const deadline = this.#unannouncedDeadline(entry);
    if (deadline === undefined) return DONE;
    const mayRead = (await tenant?.rights.mayStillRead(view).catch(toApiError)) ?? true;
    if (mayRead !== true) return mayRead ? failed('unavailable', mayRead) : NOT_YET;
    try {
      await createEvent(account.client, this.#eventFor(entry, deadline), () => mayAct(context, view, 'warn'));
    } catch (thrown) {
      if (thrown instanceof Withdrawn) return NOT_YET;
      const error = toApiError(thrown);
      if (error.overloaded) return failed('unavailable', error);
      if (error.status !== 409) {
        log.warn('cannot warn', { ...about(view.scope.kind, entry.summary), reason: error.message });
      }
    }
    view.remember(entry, { warnedOf: deadline });
    return DONE;
  }

  #eventFor(entry: Entry, deadline: Instant): Event {
    const { summary } = entry;
    const { kind, policy } = this.view.scope;
    // The same name after a restart or an edit, so the API server refuses a repeat.
    const digest = sha256(`${policy.name} ${summary.uid} ${deadline}`);
    const due = expectedDue(this.view.scope, summary, deadline, this.context.clock.now());
    const goesAt = policy.schedule?.next(due - 1) ?? due;
    const sooner = new Fates(this.context.store, this.context.clock.now()).sooner(this.view, entry, goesAt);
    const but = sooner ? `, but ${describeTaking(sooner, kind, summary)} at ${formatTime(sooner.deleteAt)}` : '';
    return {
      name: `kubesweep-expiring.${digest.slice(0, 24)}`,
      about: { ...referenceTo(kind, summary), uid: summary.uid },
      type: 'Warning',
      reason: 'ExpiringSoon',
      message: `The ${policyTitle(policy.name)} will delete this at ${formatTime(goesAt)}${but}. To keep it, annotate it ${KEEP}=true`,
      time: formatTime(this.context.clock.now()),
    };
  }
}
