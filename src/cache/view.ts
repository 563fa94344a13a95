import type { Subject } from '../decide/decide.ts';
import type { Facts } from '../decide/facts.ts';
import type { Kept } from '../decide/protections.ts';
import type { NoticeState, ObjectState, Obstacle, TearingDown, Waiting } from '../decide/state.ts';
import { usesThatKeep } from '../graph/uses/users.ts';
import { showsUseInBody } from '../graph/uses/well-known.ts';
import type { ApiError } from '../kube/errors.ts';
import { dueAt, type Expiry, sameExpiry } from '../policy/evaluate/expiry.ts';
import { validNotice } from '../policy/evaluate/notice.ts';
import { deploysIn } from '../policy/evaluate/redeployed.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import { isAnnotated, type ObjectSummary } from '../policy/evaluate/summary.ts';
import { waitsForJobs } from '../policy/evaluate/unfinished.ts';
import type { Instant } from '../runtime/duration.ts';
import { count, emptyCounters } from './counts.ts';
import { EarliestDeadlines } from './deadlines.ts';
import type { Placed } from './heap.ts';
import type { Memo } from './memo.ts';
import { BACKLOG, HAS_OBSTACLE, PENDING_OR_STUCK, type Phase, phaseOf, type Phases } from './phase.ts';
import { Ranking } from './ranking.ts';
import type { ViewUsers } from './uses/view-users.ts';

/** The store's record of one uid. There is one, however many policies match the object. */
export interface Entry extends Placed {
  summary: ObjectSummary;
  evaluations: readonly Evaluation[];
  /** When time alone will next change one of its states. */
  wakeAt: Instant;
  /** The last list of its kind that showed it, or during whose watch it came. */
  epoch: number;
}

/** The record of one object under one policy. It is immutable and does not name the object, so that entries can share it. */
export interface Evaluation {
  readonly view: View;
  readonly expiry: Expiry;
  readonly objectState: ObjectState | undefined;
  readonly phase: Phase | undefined;
  readonly obstacle: Obstacle | undefined;
  /** `sweep-now` has let it past `haltAbove`. */
  readonly isApproved: boolean;
}

export interface Matched {
  readonly view: View;
  readonly entry: Entry;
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

const NO_MEMO: Memo = {};

/** One policy's part of the store, for one kind. Objects that are in no phase, which are most, are only counted. */
export class View {
  readonly counters = emptyCounters();
  readonly notices: Record<NoticeState, number> = { owed: 0, given: 0, withheld: 0 };
  /** How many of its objects are approved. */
  approved = 0;
  readonly ranking: Ranking<Entry> | undefined;
  /** Of its waiting objects. */
  readonly deadlines = new EarliestDeadlines<Entry>();

  /** A whole list of the kind has been evaluated for this view. Before that, its counts and ranks mean nothing. */
  listed = false;
  /** Why that list has failed, if this view had one of its own. */
  listError: ApiError | undefined;
  /** The same policy's views that may see the same objects, under another group or version. */
  aliases: readonly View[] = [];

  readonly #byPhase = new Map<Phase, Set<Entry>>();
  readonly #memos = new WeakMap<Entry, Memo>();
  #changes: Changes | undefined;
  #lastEvaluation: Evaluation | undefined;
  #lastEvaluations: readonly Evaluation[] = [];

  constructor(
    readonly scope: Scope,
    readonly source: Readonly<SyncStatus>,
    /** Present if a use can keep its objects. */
    readonly users?: ViewUsers<Entry>,
    /** Asks for the policy to be reconciled. It is called in mid-change, and may only enqueue. */
    private readonly enqueue?: () => void,
    /** Those of its policy, for another policy that reaches the same object. */
    readonly facts?: () => Facts,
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

  has(entry: Entry, phases: Phases): boolean {
    return phases.some((phase) => this.#byPhase.get(phase)?.has(entry));
  }

  count(phases: Phases): number {
    return phases.reduce((sum, phase) => sum + (this.#byPhase.get(phase)?.size ?? 0), 0);
  }

  /** Within each phase, in the order in which they entered it. */
  *entries(phases: Phases): Generator<Entry> {
    for (const phase of phases) yield* this.#byPhase.get(phase) ?? [];
  }

  memo(entry: Entry): Memo {
    return this.#memos.get(entry) ?? NO_MEMO;
  }

  remember(entry: Entry, change: Memo): void {
    const memo = this.#memos.get(entry);
    const isNews = memo ?? Object.values(change).some((value) => value !== undefined);
    if (isNews) this.#memos.set(entry, { ...memo, ...change });
  }

  /** What `decide` is asked about. Nothing if the policy does not match it. */
  subjectOf(entry: Entry): Subject | undefined {
    const { expiry, objectState } = evaluationOf(entry, this) ?? {};
    return expiry && objectState && { scope: this.scope, summary: entry.summary, expiry, objectState };
  }

  obstacleOf(entry: Entry): Obstacle | undefined {
    return evaluationOf(entry, this)?.obstacle;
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
    const obstacle = this.obstacleOf(entry);
    return obstacle?.state === 'tearingDown' ? obstacle : undefined;
  }

  /** When the deletion that it waits for began, if that is known. */
  pendingSince(entry: Entry): Instant | undefined {
    return entry.summary.termination?.since ?? this.teardownOf(entry)?.since;
  }

  /** Most objects of a view fare alike. Reusing the last evaluation keeps ten policies nearly as small as one. */
  evaluation(expiry: Expiry, objectState?: ObjectState, lastObstacle?: Obstacle, wasApproved = false): Evaluation {
    const phase = phaseOf(expiry, objectState, lastObstacle);
    const obstacle = phase && HAS_OBSTACLE.includes(phase) ? lastObstacle : undefined;
    const isApproved = wasApproved && phase !== undefined && BACKLOG.includes(phase);
    const last = this.#lastEvaluation;
    const isAlike = last?.objectState === objectState && last?.obstacle === obstacle && last?.isApproved === isApproved;
    if (isAlike && sameExpiry(last.expiry, expiry)) return last;
    return (this.#lastEvaluation = { view: this, expiry, objectState, phase, obstacle, isApproved });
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
  record(entry: Entry, before: Evaluation | undefined, after: Evaluation | undefined, wasAnnotated: boolean): void {
    this.#count(before, -1);
    this.#count(after, 1);
    if (before?.phase !== after?.phase) {
      if (before?.phase) this.#byPhase.get(before.phase)?.delete(entry);
      if (after?.phase) this.#byPhase.set(after.phase, (this.#byPhase.get(after.phase) ?? new Set<Entry>()).add(entry));
    }
    if (wasAnnotated || isAnnotated(entry.summary) || mayNeedWork(before) || mayNeedWork(after)) {
      this.#changed()?.entries.add(entry);
    } else if (before?.objectState !== after?.objectState) this.#changed();
    if (isIn(before, PENDING_OR_STUCK) || isIn(after, PENDING_OR_STUCK)) this.invalidate();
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

  #count(evaluation: Evaluation | undefined, change: 1 | -1): void {
    const notice = waitingOf(evaluation)?.notice;
    count(this.counters, evaluation?.objectState, change);
    if (notice) this.notices[notice] += change;
    if (evaluation?.isApproved) this.approved += change;
  }

  #changed(): Changes | undefined {
    if (this.#changes || !this.enqueue) return this.#changes;
    this.enqueue();
    return (this.#changes = { entries: new Set(), terminating: false });
  }
}

export function isIn(evaluation: Evaluation | undefined, phases: Phases): boolean {
  return evaluation?.phase !== undefined && phases.includes(evaluation.phase);
}

function mayNeedWork(evaluation: Evaluation | undefined): boolean {
  if (!evaluation) return false;
  const { expiry, phase } = evaluation;
  if ((phase && phase !== 'terminating') || keptByCascadeIn(evaluation) || deploysIn(expiry)?.owed) return true;
  if (isUnrecorded(evaluation)) return true;
  const { expiring = false, notice } = waitingOf(evaluation) ?? {};
  return expiry.is === 'unmatched' || 'detail' in expiry || expiring || notice !== undefined;
}

/** It is unused, nothing else keeps it, and its ttl begins once its annotation says so. */
export function isUnrecorded(evaluation: Evaluation | undefined): boolean {
  const expiry = waitingOf(evaluation) && evaluation?.expiry;
  return expiry?.is === 'timed' && expiry.lifetime < Infinity && expiry.unused?.phase === 'unrecorded';
}

/** Nothing if it is not kept, or for a reason of its own. */
export function keptByCascadeIn(evaluation: Evaluation | undefined): Kept | undefined {
  const state = evaluation?.objectState;
  return state?.state === 'kept' && ('by' in state || 'user' in state) ? state : undefined;
}

export function waitingOf(evaluation: Evaluation | undefined): Waiting | undefined {
  return evaluation?.objectState?.state === 'waiting' ? evaluation.objectState : undefined;
}
