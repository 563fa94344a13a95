import { is, objectName } from '../../api/kind.ts';
import { outlastsRelease, rootsOf } from '../../blockers/explanation.ts';
import { guardOf, isBeyondDoubt, plannedReleases, type Matched, type Release } from '../../blockers/releases.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { Failed } from '../../evaluate/state.ts';
import { ApiError, toApiError } from '../../kube/errors.ts';
import { Timer } from '../../time/timer.ts';
import { formatTime } from '../../time/timestamp.ts';
import type { BlockerTracker } from '../blocker-tracker.ts';
import type { Gate } from '../gate.ts';
import type { Services } from '../services.ts';
import { about, failureIn, type Steward } from '../steward.ts';
import { WorkQueue } from '../work-queue.ts';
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
  readonly #timer: Timer;

  constructor(
    private readonly policyViews: PolicyViews,
    private readonly blockers: BlockerTracker,
    private readonly gate: Gate,
    private readonly steward: Steward,
    private readonly services: Services,
  ) {
    this.#timer = new Timer(services.client.clock, () => this.plan());
    this.#queue = new WorkQueue({
      admit: async () => policyViews.views.some((view) => gate.isOpen(view)) && (await gate.takeTurn()),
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
    if (this.policyViews.policy.removals.size > 0) this.#timer.set(this.services.client.clock.now() + GATHER_CHANGES);
  }

  plan(): void {
    const now = this.services.client.clock.now();
    const planned = plannedReleases(this.services.store, this.policyViews.counted, (entry) =>
      this.blockers.explanationOf(entry),
    );
    const before = this.due;
    this.due = new Map();
    for (const [uid, release] of planned) {
      for (const { at } of release.removals) if (at > now) this.#timer.set(at);
      const removals = release.removals.filter(({ at }) => at <= now);
      const written = this.#written.get(uid)?.summary.resourceVersion === release.summary.resourceVersion;
      if (removals.length === 0 || written) continue;
      this.due.set(uid, { ...release, removals });
      if (before.get(uid)?.summary !== release.summary) this.#queue.add(uid);
    }
    for (const uid of before.keys()) if (!this.due.has(uid)) this.#drop(uid);
    for (const uid of this.#written.keys()) if (!planned.has(uid)) this.#written.delete(uid);
    this.steward.touch();
  }

  stop(): void {
    this.#timer.stop();
    this.#queue.stop();
  }

  async #release(release: Release): Promise<Outcome> {
    const { store, writer } = this.services;
    const { kind, summary, removals } = release;
    const names = removals.map(({ finalizer }) => finalizer);
    const obstacle = this.gate.dryRun ? undefined : await this.#obstacleAround(release);
    if (obstacle) return obstacle;
    const serves = release.serves.filter((matched) => this.#justifies(matched, release));
    if (serves.length === 0) {
      this.#lookAgain(release);
      return { is: 'withdrawn' };
    }

    const expectations = serves.map((matched) => ({ matched, expectation: store.expectationFor(matched.entry) }));
    const permitted = () =>
      serves.some((matched) => this.gate.permits(matched.view) && this.#justifies(matched, release));
    const outcome = await writer.release({ kind, summary, dryRun: this.gate.dryRun, permitted }, names);
    if (outcome.is !== 'accepted') return outcome;

    this.#written.set(summary.uid, release);
    this.steward.countReleased(names.length);
    for (const { matched, expectation } of expectations) {
      if (this.#isFreed(matched, release)) expectation.credit(() => this.steward.countDeleted(matched.view.scope.kind));
    }
    return outcome;
  }

  /** Looks at what the ledger may be behind on. */
  async #obstacleAround(release: Release): Promise<Outcome | undefined> {
    const { client, namespaces } = this.services;
    try {
      if (!(await isBeyondDoubt(client, this.policyViews.views, release))) {
        return { is: 'outdated', error: new ApiError(409, "it has changed, or the policy's expression fails on it") };
      }
    } catch (error) {
      return { is: 'unanswered', error: toApiError(error) };
    }
    return namespaces.obstacleIn(release.summary.namespace);
  }

  /** Whether this matched object is, right now, a reason to release. The plan may be a moment old. */
  #justifies(matched: Matched, release: Release): boolean {
    const { store, client } = this.services;
    const { view, entry } = matched;
    const isPlanned = this.due.get(release.summary.uid)?.serves.some((other) => other.entry === entry) ?? false;
    const waitIsOver = release.removals.every(({ at }) => at <= client.clock.now());
    const isGuarded = [release, { kind: view.scope.kind, summary: entry.summary }].some(
      (item) => guardOf(store, this.policyViews.views, view.scope, item) !== undefined,
    );
    return isPlanned && waitIsOver && !isGuarded && this.#isUpToDate(matched, release);
  }

  /** The release was planned from the matched object's present version and, for a blocker, from a recent search. */
  #isUpToDate({ view, entry }: Matched, { summary }: Release): boolean {
    const { uid, resourceVersion } = entry.summary;
    if (!view.terminating.has(entry)) return false;
    if (summary.uid === uid) return summary.resourceVersion === resourceVersion;
    const isRecent = this.services.client.clock.now() - this.blockers.foundAt(entry) < FINDING_LAPSES;
    return isRecent && this.blockers.explanationOf(entry)?.summary.resourceVersion === resourceVersion;
  }

  /** Whether this policy's releases have removed the last thing that held a matched object. */
  #isFreed({ view, entry }: Matched, { summary, removals }: Release): boolean {
    const explanation = this.blockers.explanationOf(entry);
    const itselfFreed =
      entry.summary.uid === summary.uid && removals.length === new Set(summary.termination?.finalizers).size;
    if (itselfFreed && !is(view.scope.kind, 'Namespace')) return true;
    if (!explanation) return false;
    return [...rootsOf(explanation)].every(({ explanation: held, cause }) => {
      if (outlastsRelease(cause)) return false;
      const removed = this.#written.get(held.summary.uid)?.removals.map(({ finalizer }) => finalizer) ?? [];
      if (cause.is === 'finalizer') return removed.includes(cause.name);
      return removed.includes('foregroundDeletion') || !['node', 'api', 'cycle'].includes(cause.is);
    });
  }

  #report(release: Release, outcome: Outcome, failures: number): void {
    const { kind, summary, removals, serves } = release;
    const { log } = this.steward;
    if (outcome.is === 'accepted' || outcome.is === 'rehearsed') {
      const served = serves.find(({ entry }) => entry.summary.uid !== summary.uid);
      const holdsUp = served && objectName(served.view.scope.kind, served.entry.summary);
      const message = outcome.is === 'accepted' ? 'finalizer removed' : 'dry run: would remove finalizer';
      for (const { finalizer, at } of removals) {
        log.info(message, {
          ...about(kind, summary),
          finalizer,
          reason: `its wait ran out at ${formatTime(at)}`,
          holdsUp,
        });
      }
      this.#written.set(summary.uid, release);
      this.due.delete(summary.uid);
      this.#drop(summary.uid);
    }
    if (outcome.is === 'accepted' || outcome.is === 'outdated') this.#lookAgain(release);

    const failure = this.due.has(summary.uid) ? failureIn(outcome, failures) : undefined;
    if (failure && failure.detail !== this.failures.get(summary.uid)?.detail) {
      log.warn('cannot remove finalizer', { ...about(kind, summary), reason: failure.detail });
      this.failures.set(summary.uid, failure);
    }
    this.steward.touch();
  }

  #lookAgain({ serves }: Release): void {
    for (const { entry } of serves) this.blockers.prompt(entry);
    this.prompt();
  }

  #drop(uid: string): void {
    this.#queue.forget(uid);
    this.failures.delete(uid);
  }
}
