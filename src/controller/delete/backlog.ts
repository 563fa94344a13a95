import type { Entry } from '../../cache/entry.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { View } from '../../cache/view.ts';
import type { Releaser } from './releaser.ts';

/** `limits.haltAbove`: while the backlog is larger, the policy touches none of it. */
export class Backlog {
  /** A backlog that `sweep-now` let through. It no longer counts; whatever joins it does. */
  readonly #pardonedDeletes = new WeakMap<View, Set<Entry>>();
  #pardonedReleases = new Set<string>();
  #releases: { of: ReadonlyMap<string, unknown>; count: number } | undefined;

  constructor(
    private readonly policyViews: PolicyViews,
    private readonly releaser: Pick<Releaser, 'due'>,
  ) {}

  get limit(): number {
    return this.policyViews.policy.spec.limits?.haltAbove ?? Infinity;
  }

  get backlog(): number {
    const deletes = (view: View) =>
      view.counters.due + view.counters.failed - (this.#pardonedDeletes.get(view)?.size ?? 0);
    return this.policyViews.counted.reduce((sum, view) => sum + deletes(view), this.#unpardonedReleases());
  }

  get isHalted(): boolean {
    return this.limit < Infinity && this.backlog > this.limit;
  }

  pardon(): void {
    for (const view of this.policyViews.counted) this.#pardonedDeletes.set(view, new Set(view.backlog()));
    this.#pardonedReleases = new Set(this.releaser.due.keys());
    this.#releases = undefined;
  }

  /** This object is no longer due or failed. */
  left(view: View, entry: Entry): void {
    this.#pardonedDeletes.get(view)?.delete(entry);
  }

  /** Counted once for each plan, since this is asked before every write. */
  #unpardonedReleases(): number {
    const { due } = this.releaser;
    if (this.#releases?.of !== due) {
      for (const uid of this.#pardonedReleases) if (!due.has(uid)) this.#pardonedReleases.delete(uid);
      this.#releases = { of: due, count: due.size - this.#pardonedReleases.size };
    }
    return this.#releases.count;
  }
}
