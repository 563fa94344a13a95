import { MAX_APPROVED_UIDS, type Status } from '../api/status.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import type { Removal } from '../decide/finalizers.ts';
import { SECOND, type Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import type { PolicyViews } from './policy-views.ts';
import { evaluationOf, type Entry, type View } from './view.ts';
import type { Clock } from '../runtime/clock.ts';
import { BACKLOG } from './phase.ts';

/** What is up for finalizer removal. */
export interface DuePatches {
  /** By uid. A new plan is a new map. */
  readonly due: ReadonlyMap<string, { readonly removals: readonly Removal[] }>;
  /** Every blocker has been searched for, and planned. */
  readonly isComplete: boolean;
}

interface Approval {
  readonly time: Instant;
  /** It covers no more objects than this. */
  readonly most: number;
}

/** What a policy has yet to delete or remove finalizers from. While that is more than `limits.haltAbove`, it touches none of it. */
export class Backlog {
  #approval: Approval | undefined;
  /** An approval from an earlier process, until the backlog has been counted. */
  #recorded: Status['approval'];
  #approvedPatches = new Set<string>();
  #countedPatches: DuePatches['due'] | undefined;

  /** `status` must be that of this very spec, since an edit ends an approval. */
  constructor(
    private readonly policyViews: PolicyViews,
    private readonly clock: Clock,
    private readonly patches: () => DuePatches,
    status: Status | undefined,
  ) {
    this.#recorded = status?.approval;
  }

  get #limit(): number {
    return this.policyViews.policy.spec.limits?.haltAbove ?? Infinity;
  }

  /** Less what is approved. */
  get size(): number {
    const deletes = this.policyViews.counted.reduce((sum, view) => sum + view.count(BACKLOG), 0);
    return deletes + this.patches().due.size - this.#approved;
  }

  get isKnown(): boolean {
    const { isComplete, mayGainKinds, deferred, policy } = this.policyViews;
    return isComplete && !mayGainKinds && deferred === 0 && (policy.removals.size === 0 || this.patches().isComplete);
  }

  get isHalted(): boolean {
    return this.#limit < Infinity && this.size - (this.#recorded?.remaining ?? 0) > this.#limit;
  }

  /** A backlog that has only partly been counted may be over the limit. */
  get isWithinLimit(): boolean {
    return this.#limit === Infinity || (this.isKnown && !this.#recorded && !this.isHalted);
  }

  get status(): Pick<Status, 'approval'> {
    if (this.#recorded) return { approval: this.#recorded };
    const remaining = this.#approved;
    if (!this.#approval || remaining === 0) return {};
    const uids = this.#covered <= MAX_APPROVED_UIDS && this.#approvedUids();
    return { approval: { time: formatTime(this.#approval.time), remaining, ...(uids && { uids }) } };
  }

  /** What was in it at that time no longer counts. Whatever has joined it since does. */
  approve(time: Instant): void {
    this.#cover({ time, most: Infinity });
  }

  /** Status has no room to name the objects of a large approval. Then it covers no more objects than were left. */
  resumeApproval(): void {
    if (!this.#recorded || !this.isKnown) return;
    const { time, remaining, uids } = this.#recorded;
    this.#cover({ time: parseTime(time) ?? -Infinity, most: remaining }, uids && new Set(uids));
  }

  #cover(approval: Approval, named?: ReadonlySet<string>): void {
    const covers = (uid: string, since: Instant) => named?.has(uid) ?? since < approval.time + SECOND;
    for (const { view, entry } of [...this.policyViews.matched(BACKLOG)]) {
      if (covers(entry.summary.uid, expiredAt(view, entry))) {
        this.policyViews.store.approve(view, entry, this.clock.now());
      }
    }
    const patches = [...this.patches().due].filter(([uid, { removals }]) => removals.some(({ at }) => covers(uid, at)));
    this.#approvedPatches = new Set(patches.map(([uid]) => uid));
    this.#approval = approval;
    this.#recorded = undefined;
  }

  get #approved(): number {
    return this.#approval ? Math.min(this.#covered, this.#approval.most) : 0;
  }

  get #covered(): number {
    return this.policyViews.counted.reduce((sum, { approved }) => sum + approved, this.#patchesLeft());
  }

  #approvedUids(): string[] {
    const approved = [...this.policyViews.matched(BACKLOG)].filter(
      ({ view, entry }) => evaluationOf(entry, view)?.isApproved,
    );
    return [...approved.map(({ entry }) => entry.summary.uid), ...this.#approvedPatches].sort();
  }

  /** Counted once for each plan, since this is asked before every write. */
  #patchesLeft(): number {
    const { due } = this.patches();
    if (this.#countedPatches !== due) {
      for (const uid of this.#approvedPatches) if (!due.has(uid)) this.#approvedPatches.delete(uid);
      this.#countedPatches = due;
    }
    return Math.min(due.size, this.#approvedPatches.size);
  }
}

/** A mark can set a deadline before the object's creation. */
function expiredAt(view: View, entry: Entry): Instant {
  const expiry = evaluationOf(entry, view)?.expiry;
  return expiry ? Math.max(entry.summary.createdAt, dueAt(entry.summary, expiry)) : Infinity;
}
