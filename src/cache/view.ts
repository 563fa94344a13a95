import { dueAt, sameExpiry, type Expiry } from '../policy/evaluate/expiry.ts';
import { validNotice } from '../policy/evaluate/notice.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { NoticeState, ObjectState, Obstacle, TearingDown, Waiting } from '../decide/state.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import type { ApiError } from '../kube/errors.ts';
import { showsUseInBody } from '../graph/uses/well-known.ts';
import type { Instant } from '../runtime/duration.ts';
import { count, emptyCounters } from './counts.ts';
import { EarliestDeadlines } from './deadlines.ts';
import type { Placed } from './heap.ts';
import { Ranking } from './ranking.ts';
import type { ViewUsers } from './uses/view-users.ts';
import { waitsForJobs } from '../policy/evaluate/unfinished.ts';
import { usesThatKeep } from '../graph/uses/users.ts';

/** The store's record of one uid. There is one, however many policies match the object. */
export interface Entry extends Placed {
  summary: ObjectSummary;
  evaluations: readonly Evaluation[];
  /** When time alone will next change one of its states. */
  wakeAt: Instant;
  /** The last list of its kind that showed it, or during whose watch it came. */
  epoch: number;
}

/** What one policy makes of an object. It is immutable and does not name the object, so that entries can share it. */
export interface Evaluation {
  readonly view: View;
  readonly expiry: Expiry;
  readonly objectState: ObjectState | undefined;
}

export function evaluationOf(entry: Entry, view: View): Evaluation | undefined {
  return entry.evaluations.find((evaluation) => evaluation.view === view);
}

/** How the reading of a kind is going. */
export interface SyncStatus {
  synced: boolean;
  error: ApiError | undefined;
  /** When it was last read after being forbidden, on the monotonic clock. */
  grantedAt?: number;
  /** When an attempt last failed, likewise. */
  failedAt?: number;
}

/** What has happened in a view since its policy was last reconciled. */
export interface Changes {
  /** Those that may call for work. The rest show only in the counters. */
  readonly entries: Set<Entry>;
  /** What holds a terminating object may have changed. */
  terminating: boolean;
}

/** One policy's part of the store, for one kind. Waiting and kept objects, which are most, are only counted. */
export class View {
  readonly counters = emptyCounters();
  /** Past their deadline and unprotected: due, or held up by an obstacle. */
  readonly expired = new Set<Entry>();
  readonly obstacles = new Map<Entry, Obstacle>();
  /** Past their deadline, and waiting only for their notice. */
  readonly overdue = new Set<Entry>();
  readonly notices: Record<NoticeState, number> = { owed: 0, given: 0, withheld: 0 };
  /** The part of the backlog that `sweep-now` has let past `haltAbove`. */
  readonly approved = new Set<Entry>();
  /** Pending or stuck. */
  readonly terminating = new Set<Entry>();
  readonly doubtful = new Set<Entry>();
  readonly deferred = new Set<Entry>();
  readonly ranking: Ranking<Entry> | undefined;
  /** Of its waiting objects. */
  readonly deadlines = new EarliestDeadlines<Entry>();

  /** A whole list of the kind has been evaluated for this view. Before that, its counts and ranks mean nothing. */
  listed = false;
  /** Why that list has failed, if this view had one of its own. */
  listError: ApiError | undefined;
  /** The same policy's views that may see the same objects, under another group or version. */
  aliases: readonly View[] = [];
  /** Asks for the policy to be reconciled. It is called in mid-change, and may only enqueue. */
  enqueue: (() => void) | undefined;

  #changes: Changes | undefined;
  #lastEvaluation: Evaluation | undefined;
  #lastEvaluations: readonly Evaluation[] = [];

  constructor(
    readonly scope: Scope,
    readonly source: Readonly<SyncStatus>,
    /** Present if a use can keep its objects. */
    readonly users?: ViewUsers<Entry>,
  ) {
    this.ranking = scope.policy.keepLast && new Ranking(scope.policy.keepLast.count);
  }

  get synced(): boolean {
    return this.listed && this.source.synced;
  }

  /** Evaluating takes more of an object than its metadata. */
  get readsBody(): boolean {
    const { scope } = this;
    return (
      scope.policy.readsBody || waitsForJobs(scope) || (usesThatKeep(scope) === 'all' && showsUseInBody(scope.kind))
    );
  }

  get error(): ApiError | undefined {
    return this.source.error ?? (this.listed ? undefined : this.listError);
  }

  /** It is due, or failed. */
  isInBacklog(entry: Entry): boolean {
    return this.expired.has(entry) && (this.obstacles.get(entry)?.state ?? 'failed') === 'failed';
  }

  /** It is in the backlog, or in a teardown. */
  isBoundForDeletion(entry: Entry): boolean {
    return this.expired.has(entry) && this.obstacles.get(entry)?.state !== 'kept';
  }

  /** The time on the notice that it carries, or else its deadline. Infinite without a deadline. */
  dueAt(entry: Entry): Instant {
    const [{ summary }, evaluation] = [entry, evaluationOf(entry, this)];
    const deadline = evaluation ? dueAt(summary, evaluation.expiry) : Infinity;
    return validNotice(this.scope, summary, deadline)?.deleteAt ?? deadline;
  }

  noticeOf(entry: Entry): NoticeState | undefined {
    return waitingOf(evaluationOf(entry, this))?.notice;
  }

  teardownOf(entry: Entry): TearingDown | undefined {
    const obstacle = this.obstacles.get(entry);
    return obstacle?.state === 'tearingDown' ? obstacle : undefined;
  }

  /** When the deletion that it waits for began, if that is known. */
  pendingSince(entry: Entry): Instant | undefined {
    return entry.summary.termination?.since ?? this.teardownOf(entry)?.since;
  }

  backlog(): Entry[] {
    return [...this.expired].filter((entry) => this.isInBacklog(entry));
  }

  /** Most objects of a view fare alike. Reusing the last evaluation keeps ten policies nearly as small as one. */
  evaluation(expiry: Expiry, objectState: ObjectState | undefined): Evaluation {
    const last = this.#lastEvaluation;
    if (last && last.objectState === objectState && sameExpiry(last.expiry, expiry)) return last;
    return (this.#lastEvaluation = { view: this, expiry, objectState });
  }

  /** Likewise for an entry's whole list of evaluations, of which this view's is the first. */
  share(evaluations: readonly Evaluation[]): readonly Evaluation[] {
    const last = this.#lastEvaluations;
    if (last.length !== evaluations.length || last.some((evaluation, index) => evaluation !== evaluations[index])) {
      this.#lastEvaluations = evaluations;
    }
    return this.#lastEvaluations;
  }

  /** An object has a new version or state. */
  record(entry: Entry, before: Evaluation | undefined, after: Evaluation | undefined, hadNotices: boolean): void {
    const objectState = after?.objectState;
    count(this.counters, before?.objectState, -1);
    count(this.counters, objectState, 1);
    const hadWork = hadNotices || this.expired.has(entry) || this.deferred.has(entry);
    const expired =
      objectState !== undefined &&
      (objectState.state === 'due' || 'inTeardown' in objectState || objectState === this.obstacles.get(entry));
    const [noticeBefore, notice] = [waitingOf(before)?.notice, waitingOf(after)?.notice];
    if (noticeBefore) this.notices[noticeBefore]--;
    if (notice) this.notices[notice]++;
    if (!expired && notice !== 'withheld') this.obstacles.delete(entry);
    include(this.overdue, entry, waitingOf(after)?.overdue === true);
    include(this.expired, entry, expired);
    include(this.terminating, entry, isTerminating(after));
    include(this.doubtful, entry, objectState !== undefined && after?.expiry.is === 'doubtful');
    include(this.deferred, entry, after?.expiry.is === 'deferred');
    if (!this.isInBacklog(entry) && !this.overdue.has(entry)) this.approved.delete(entry);

    const hasWork = expired || entry.summary.notices !== undefined || mayNeedWork(after);
    if (hadWork || hasWork || mayNeedWork(before)) this.#changed()?.entries.add(entry);
    else if (before?.objectState !== objectState) this.#changed();
    if (isTerminating(before) || isTerminating(after)) this.invalidate();
  }

  /** Infinity stands for not waiting. */
  setDeadline(entry: Entry, deadline: Instant): void {
    if (this.deadlines.set(entry, deadline)) this.#changed();
  }

  /** Anything about its terminating objects may have changed, as when sync is gained or lost. */
  invalidate(): void {
    const changes = this.#changed();
    if (changes) changes.terminating = true;
  }

  takeChanges(): Changes | undefined {
    const changes = this.#changes;
    this.#changes = undefined;
    return changes;
  }

  #changed(): Changes | undefined {
    if (this.#changes || !this.enqueue) return this.#changes;
    this.enqueue();
    return (this.#changes = { entries: new Set(), terminating: false });
  }
}

function isTerminating(evaluation: Evaluation | undefined): boolean {
  return evaluation?.objectState?.state === 'pending' || evaluation?.objectState?.state === 'stuck';
}

function mayNeedWork(evaluation: Evaluation | undefined): boolean {
  if (!evaluation) return false;
  const { expiry } = evaluation;
  const { expiring = false, notice } = waitingOf(evaluation) ?? {};
  return (
    expiry.is === 'deferred' || expiry.is === 'unmatched' || 'detail' in expiry || expiring || notice !== undefined
  );
}

export function waitingOf(evaluation: Evaluation | undefined): Waiting | undefined {
  return evaluation?.objectState?.state === 'waiting' ? evaluation.objectState : undefined;
}

function include<Item>(set: Set<Item>, item: Item, included: boolean): void {
  if (included) set.add(item);
  else set.delete(item);
}
