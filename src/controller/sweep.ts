import type { Account } from '../decide/account.ts';
import { claimOf, type Entry } from '../decide/entry.ts';
import { Receipt } from '../decide/receipt.ts';
import type { Failed, Standing } from '../decide/standing.ts';
import { formatTime } from '../decide/time.ts';
import { dueAt } from '../decide/verdict.ts';
import type { Instant } from '../policy/duration.ts';
import type { Propagation } from '../policy/schema.ts';
import type { Gate } from './gate.ts';
import { LOOKS_AT_ONCE, type Lookout } from './lookout.ts';
import type { Services } from './services.ts';
import { about, failureIn, type Steward } from './steward.ts';
import { WorkQueue } from './work-queue.ts';
import type { Outcome } from './writer.ts';

/** If the connection takes longer than this, what was seen around the object is too old to act on. */
const LOOK_LAPSES = 10_000;

/** Deletes one policy's expired objects of one kind. Each kind has its own, so that a slow one holds up no other. */
export class Sweep {
  readonly #queue: WorkQueue<Entry>;
  readonly #rehearsed = new WeakSet<Entry>();

  constructor(
    private readonly account: Account,
    private readonly gate: Gate,
    private readonly lookout: Lookout | undefined,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    this.#queue = new WorkQueue({
      width: lookout && LOOKS_AT_ONCE,
      admit: async () => gate.isOpen(account) && !lookout?.isBlind && (await gate.takeTurn()),
      attempt: async (entry, failures) => {
        const outcome = await this.#delete(entry);
        const failure = failureIn(outcome, failures);
        if (failure || outcome.is === 'rehearsed') this.#setBack(entry, failure);
        services.tracker.wind();
        return outcome;
      },
    });
  }

  get isIdle(): boolean {
    return this.#queue.isIdle;
  }

  /** Under a schedule, only `start` lets an object in. */
  notice(entry: Entry, standing: Standing | undefined): void {
    if (standing?.state !== 'due' && standing?.state !== 'failed') this.#queue.forget(entry);
    else if (!this.account.scope.policy.schedule || this.#queue.has(entry)) this.#queue.add(entry);
  }

  start(): void {
    for (const entry of this.account.backlog()) this.#queue.hurry(entry);
  }

  wake(): void {
    this.#queue.wake();
  }

  stop(): void {
    this.#queue.stop();
  }

  async #delete(entry: Entry): Promise<Outcome> {
    const { account, gate } = this;
    const { ledger, writer, client } = this.services;
    const { kind } = account.scope;

    // The clock may have been corrected since the object fell due.
    ledger.review(entry, client.clock.now());
    const { subject } = entry;
    const isStillDue = () =>
      account.expired.has(entry) &&
      account.setbacks.get(entry)?.state !== 'kept' &&
      entry.subject.resourceVersion === subject.resourceVersion;

    const obstacle = isStillDue() ? await this.#obstacleAround(entry) : undefined;
    if (obstacle || !isStillDue()) return obstacle ?? { is: 'withdrawn' };

    const reason = this.#reasonFor(entry);
    const lapsesAt = performance.now() + LOOK_LAPSES;
    const permitted = () => gate.permits(account) && isStillDue() && performance.now() < lapsesAt;
    const write = { kind, subject, dryRun: gate.dryRun, permitted };
    const { propagation } = reason;
    // A rehearsal must not get in the way of another policy's real DELETE.
    const receipt = gate.dryRun ? new Receipt() : ledger.receiptFor(entry);
    if (receipt.deleting || receipt.askedAt !== undefined) return { is: 'withdrawn' };
    receipt.deleting = true;
    const outcome = await writer.delete(write, propagation);
    receipt.deleting = false;

    if (outcome.is === 'accepted') {
      receipt.credit(() => this.steward.countDeleted(kind));
      ledger.asked(account, entry, receipt, client.clock.now());
      this.steward.accepted(client.clock.now() - reason.deadline);
      this.steward.log.info('deletion accepted', { ...about(kind, subject), reason: reason.text, propagation });
    } else if (outcome.is === 'rehearsed' && !this.#rehearsed.has(entry)) {
      this.#rehearsed.add(entry);
      this.steward.log.info('dry run: would delete', { ...about(kind, subject), reason: reason.text, propagation });
    }
    return outcome;
  }

  /** Looks at what preconditions cannot guard: the namespace that an object lies in, or the objects in a Namespace. */
  async #obstacleAround(entry: Entry): Promise<Outcome | undefined> {
    const { gate, lookout, services } = this;
    const obstacle =
      (await lookout?.obstacleFor(entry)) ??
      (gate.dryRun ? undefined : await services.namespaces.obstacleIn(entry.subject.namespace));
    if (obstacle || !lookout) return obstacle;
    // A look takes a while, and the policy may have changed meanwhile.
    return (await gate.confirm()) ? undefined : { is: 'withdrawn' };
  }

  #reasonFor(entry: Entry): { deadline: Instant; text: string; propagation: Propagation } {
    const verdict = claimOf(entry, this.account)?.verdict;
    if (verdict?.is !== 'timed') throw new Error('an object without a deadline is among the expired');
    const deadline = dueAt(entry.subject, verdict);
    return { deadline, text: `${verdict.cause} ran out at ${formatTime(deadline)}`, propagation: verdict.propagation };
  }

  #setBack(entry: Entry, setback: Failed | undefined): void {
    const { account } = this;
    if (!account.expired.has(entry) || account.setbacks.get(entry)?.detail === setback?.detail) return;
    const fields = { ...about(account.scope.kind, entry.subject), reason: setback?.detail };
    if (setback) this.steward.log.warn('cannot delete', fields);
    this.services.ledger.setBack(account, entry, setback, this.services.client.clock.now());
  }
}
