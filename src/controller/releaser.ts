import type { Failed } from '../decide/standing.ts';
import { formatTime } from '../decide/time.ts';
import { Alarm } from '../inspect/alarm.ts';
import type { Coverage } from '../inspect/coverage.ts';
import { outlastsRelease, rootsOf } from '../inspect/hold.ts';
import { guardOf, isBeyondDoubt, plannedReleases, type Matched, type Release } from '../inspect/releases.ts';
import { ApiError, toApiError } from '../kube/errors.ts';
import { is, objectName } from '../policy/kind.ts';
import type { Gate } from './gate.ts';
import type { Investigator } from './investigator.ts';
import type { Services } from './services.ts';
import { about, failureIn, type Steward } from './steward.ts';
import { WorkQueue } from './work-queue.ts';
import type { Outcome } from './writer.ts';

const GATHER_CHANGES = 200;
/** A blocker is released only on the word of a search that is at most this old. */
const FINDING_LAPSES = 10_000;

/** Removes the finalizers that a policy names, once their wait is over. */
export class Releaser {
  /** By uid, what is up for release now. Each holds only the removals whose wait is over. */
  due = new Map<string, Release>();
  readonly failures = new Map<string, Failed>();
  /** What has been written, until the watch or a search shows it. */
  readonly #written = new Map<string, Release>();
  readonly #queue: WorkQueue<string>;
  readonly #alarm: Alarm;

  constructor(
    private readonly coverage: Coverage,
    private readonly investigator: Investigator,
    private readonly gate: Gate,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    this.#alarm = new Alarm(services.client.clock, () => this.plan());
    this.#queue = new WorkQueue({
      admit: async () => coverage.accounts.some((account) => gate.isOpen(account)) && (await gate.takeTurn()),
      attempt: async (uid, failures) => {
        const release = this.due.get(uid);
        const outcome = release && (await this.#release(release));
        if (release && outcome) this.#report(release, outcome, failures);
        return outcome;
      },
    });
  }

  /** Something about a terminating object has changed. */
  prompt(): void {
    if (this.coverage.policy.removals.size > 0) this.#alarm.set(this.services.client.clock.now() + GATHER_CHANGES);
  }

  plan(): void {
    const now = this.services.client.clock.now();
    const planned = plannedReleases(this.services.ledger, this.coverage.counted, (entry) =>
      this.investigator.holdOf(entry),
    );
    const before = this.due;
    this.due = new Map();
    for (const [uid, release] of planned) {
      for (const { at } of release.removals) if (at > now) this.#alarm.set(at);
      const removals = release.removals.filter(({ at }) => at <= now);
      const written = this.#written.get(uid)?.subject.resourceVersion === release.subject.resourceVersion;
      if (removals.length === 0 || written) continue;
      this.due.set(uid, { ...release, removals });
      if (before.get(uid)?.subject !== release.subject) this.#queue.add(uid);
    }
    for (const uid of before.keys()) if (!this.due.has(uid)) this.#drop(uid);
    for (const uid of this.#written.keys()) if (!planned.has(uid)) this.#written.delete(uid);
    this.steward.touch();
  }

  stop(): void {
    this.#alarm.stop();
    this.#queue.stop();
  }

  async #release(release: Release): Promise<Outcome> {
    const { ledger, writer } = this.services;
    const { kind, subject, removals } = release;
    const names = removals.map(({ finalizer }) => finalizer);
    const obstacle = this.gate.dryRun ? undefined : await this.#obstacleAround(release);
    if (obstacle) return obstacle;
    const serves = release.serves.filter((matched) => this.#justifies(matched, release));
    if (serves.length === 0) {
      this.#lookAgain(release);
      return { is: 'withdrawn' };
    }

    const receipts = serves.map((matched) => ({ matched, receipt: ledger.receiptFor(matched.entry) }));
    const permitted = () =>
      serves.some((matched) => this.gate.permits(matched.account) && this.#justifies(matched, release));
    const outcome = await writer.release({ kind, subject, dryRun: this.gate.dryRun, permitted }, names);
    if (outcome.is !== 'accepted') return outcome;

    this.#written.set(subject.uid, release);
    this.steward.countReleased(names.length);
    for (const { matched, receipt } of receipts) {
      if (this.#isFreed(matched, release)) receipt.credit(() => this.steward.countDeleted(matched.account.scope.kind));
    }
    return outcome;
  }

  /** Looks at what the ledger may be behind on. */
  async #obstacleAround(release: Release): Promise<Outcome | undefined> {
    const { client, namespaces } = this.services;
    try {
      if (!(await isBeyondDoubt(client, this.coverage.accounts, release))) {
        return { is: 'outdated', error: new ApiError(409, "it has changed, or the policy's expression fails on it") };
      }
    } catch (error) {
      return { is: 'unanswered', error: toApiError(error) };
    }
    return namespaces.obstacleIn(release.subject.namespace);
  }

  /** Whether this matched object is, right now, a reason to release. The plan may be a moment old. */
  #justifies(matched: Matched, release: Release): boolean {
    const { ledger, client } = this.services;
    const { account, entry } = matched;
    const isPlanned = this.due.get(release.subject.uid)?.serves.some((other) => other.entry === entry) ?? false;
    const waitIsOver = release.removals.every(({ at }) => at <= client.clock.now());
    const isGuarded = [release, { kind: account.scope.kind, subject: entry.subject }].some(
      (item) => guardOf(ledger, this.coverage.accounts, account.scope, item) !== undefined,
    );
    return isPlanned && waitIsOver && !isGuarded && this.#isUpToDate(matched, release);
  }

  /** The release was planned from the matched object's present version and, for a blocker, from a recent search. */
  #isUpToDate({ account, entry }: Matched, { subject }: Release): boolean {
    const { uid, resourceVersion } = entry.subject;
    if (!account.terminating.has(entry)) return false;
    if (subject.uid === uid) return subject.resourceVersion === resourceVersion;
    const isRecent = this.services.client.clock.now() - this.investigator.foundAt(entry) < FINDING_LAPSES;
    return isRecent && this.investigator.holdOf(entry)?.subject.resourceVersion === resourceVersion;
  }

  /** Whether this policy's releases have removed the last thing that held a matched object. */
  #isFreed({ account, entry }: Matched, { subject, removals }: Release): boolean {
    const hold = this.investigator.holdOf(entry);
    const itselfFreed =
      entry.subject.uid === subject.uid && removals.length === new Set(subject.ending?.finalizers).size;
    if (itselfFreed && !is(account.scope.kind, 'Namespace')) return true;
    if (!hold) return false;
    return [...rootsOf(hold)].every(({ hold: held, cause }) => {
      if (outlastsRelease(cause)) return false;
      const removed = this.#written.get(held.subject.uid)?.removals.map(({ finalizer }) => finalizer) ?? [];
      if (cause.is === 'finalizer') return removed.includes(cause.name);
      return removed.includes('foregroundDeletion') || !['node', 'api', 'cycle'].includes(cause.is);
    });
  }

  #report(release: Release, outcome: Outcome, failures: number): void {
    const { kind, subject, removals, serves } = release;
    const { log } = this.steward;
    if (outcome.is === 'accepted' || outcome.is === 'rehearsed') {
      const served = serves.find(({ entry }) => entry.subject.uid !== subject.uid);
      const holdsUp = served && objectName(served.account.scope.kind, served.entry.subject);
      const message = outcome.is === 'accepted' ? 'finalizer removed' : 'dry run: would remove finalizer';
      for (const { finalizer, at } of removals) {
        log.info(message, {
          ...about(kind, subject),
          finalizer,
          reason: `its wait ran out at ${formatTime(at)}`,
          holdsUp,
        });
      }
      this.#written.set(subject.uid, release);
      this.due.delete(subject.uid);
      this.#drop(subject.uid);
    }
    if (outcome.is === 'accepted' || outcome.is === 'outdated') this.#lookAgain(release);

    const failure = this.due.has(subject.uid) ? failureIn(outcome, failures) : undefined;
    if (failure && failure.detail !== this.failures.get(subject.uid)?.detail) {
      log.warn('cannot remove finalizer', { ...about(kind, subject), reason: failure.detail });
      this.failures.set(subject.uid, failure);
    }
    this.steward.touch();
  }

  #lookAgain({ serves }: Release): void {
    for (const { entry } of serves) this.investigator.prompt(entry);
    this.prompt();
  }

  #drop(uid: string): void {
    this.#queue.forget(uid);
    this.failures.delete(uid);
  }
}
