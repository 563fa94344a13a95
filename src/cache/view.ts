import { sameExpiry, type Expiry } from '../evaluate/expiry.ts';
import type { Scope } from '../evaluate/scope.ts';
import type { ObjectState, Obstacle } from '../evaluate/state.ts';
import type { Instant } from '../time/duration.ts';
import { count, emptyCounters } from './counts.ts';
import type { Entry, Evaluation } from './entry.ts';
import { Ranking } from './ranking.ts';

/** Hears of each new version or standing of an object. It is called in mid-change, and must not call the ledger. */
export type Listener = (entry: Entry, after: Evaluation | undefined, before: Evaluation | undefined) => void;

/** One policy's part of the ledger, for one kind. Waiting and kept objects, which are most, are only counted. */
export class View {
  readonly counters = emptyCounters();
  /** Past their deadline and unprotected: due, or held up by a setback. */
  readonly expired = new Set<Entry>();
  readonly terminating = new Set<Entry>();
  readonly doubtful = new Set<Entry>();
  readonly obstacles = new Map<Entry, Obstacle>();
  readonly ranking: Ranking<Entry> | undefined;

  /** A whole list of the kind has been judged for this account. Before that, its counts and ranks mean nothing. */
  listed = false;
  /** The earliest deadline of a waiting object. Undefined when that object has left, until the ledger looks again. */
  nextDeadline: Instant | undefined = Infinity;
  /** The same policy's accounts that may see the same objects, under another group or version. */
  aliases: readonly View[] = [];
  listener: Listener | undefined;

  #lastEvaluation: Evaluation | undefined;
  #lastEvaluations: readonly Evaluation[] = [];

  constructor(readonly scope: Scope) {
    this.ranking = scope.policy.keepLast && new Ranking(scope.policy.keepLast.count);
  }

  /** What is due or failed. */
  backlog(): Entry[] {
    return [...this.expired].filter((entry) => this.obstacles.get(entry)?.state !== 'kept');
  }

  /** Most objects of an account fare alike. Reusing the last claim keeps ten policies nearly as small as one. */
  evaluation(expiry: Expiry, objectState: ObjectState | undefined): Evaluation {
    const last = this.#lastEvaluation;
    if (last && last.objectState === objectState && sameExpiry(last.expiry, expiry)) return last;
    return (this.#lastEvaluation = { view: this, expiry, objectState });
  }

  /** Likewise for an entry's whole list of claims, of which this account's is the first. */
  share(evaluations: readonly Evaluation[]): readonly Evaluation[] {
    const last = this.#lastEvaluations;
    if (last.length !== evaluations.length || last.some((evaluation, index) => evaluation !== evaluations[index])) {
      this.#lastEvaluations = evaluations;
    }
    return this.#lastEvaluations;
  }

  post(entry: Entry, before: Evaluation | undefined, after: Evaluation | undefined): void {
    const objectState = after?.objectState;
    count(this.counters, before?.objectState, -1);
    count(this.counters, objectState, 1);
    const expired =
      objectState !== undefined && (objectState.state === 'due' || objectState === this.obstacles.get(entry));
    if (!expired) this.obstacles.delete(entry);
    include(this.expired, entry, expired);
    include(this.terminating, entry, objectState?.state === 'pending' || objectState?.state === 'stuck');
    include(this.doubtful, entry, objectState !== undefined && after?.expiry.is === 'doubtful');
    this.listener?.(entry, after, before);
  }

  /** An object's deadline has changed. Infinity stands for not waiting. */
  moveDeadline(from: Instant, to: Instant): void {
    if (this.nextDeadline === undefined || from === to) return;
    if (to <= this.nextDeadline && to < Infinity) this.nextDeadline = to;
    else if (from === this.nextDeadline && from < Infinity) this.nextDeadline = undefined;
  }
}

function include<Item>(set: Set<Item>, item: Item, included: boolean): void {
  if (included) set.add(item);
  else set.delete(item);
}
