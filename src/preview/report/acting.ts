import { identityKey } from '../../cache/collection.ts';
import type { Fates } from '../../cache/fates.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { Entry, Matched, View } from '../../cache/view.ts';
import { isDryRun } from '../../policy/policy.ts';
import type { Snapshot } from '../snapshot.ts';

/** The part of a snapshot that belongs to the policies that really delete. */
export class Acting {
  readonly #views: ReadonlySet<View>;
  /** Those whose objects the store may hold twice: under two versions, or for one namespace and for all. */
  readonly #repeated: ReadonlySet<View>;

  constructor(
    readonly snapshot: Snapshot,
    readonly fates: Fates,
    policies: readonly PolicyViews[],
  ) {
    const { store } = snapshot;
    const views = policies.flatMap(({ policy, counted }) => (policy.deletes && !isDryRun(policy.spec) ? counted : []));
    const hasTwin = (view: View) =>
      views.some(
        (other) =>
          other.scope.kind.kind === view.scope.kind.kind && store.collectionOf(other) !== store.collectionOf(view),
      );
    this.#views = new Set(views);
    this.#repeated = new Set(views.filter(hasTwin));
  }

  /** Each matched object once, with all the policies that match it. */
  *objects(): Generator<[Matched, ...Matched[]]> {
    const { store } = this.snapshot;
    for (const collection of new Set([...this.#views].map((view) => store.collectionOf(view)))) {
      for (const entry of collection) {
        const own = this.#matchesOf(entry);
        const [first, ...others] = own.some(({ view }) => this.#repeated.has(view)) ? this.#everyMatchOf(entry) : own;
        if (first?.entry === entry) yield [first, ...others];
      }
    }
  }

  /** Under whatever version, or in whatever namespace, their kind is read. */
  #everyMatchOf({ summary }: Entry): Matched[] {
    return this.matchesByKey(identityKey(summary), summary.namespace);
  }

  matchesByKey(key: string, home: string | undefined): Matched[] {
    return this.snapshot.store.cascades.entriesOf(key, home).flatMap((entry) => this.#matchesOf(entry));
  }

  #matchesOf(entry: Entry): Matched[] {
    const matches: Matched[] = [];
    for (const { view, objectState } of entry.evaluations) {
      if (objectState && this.#views.has(view)) matches.push({ view, entry });
    }
    return matches;
  }

  /** Whether a policy has a deadline for what a recipe has found in `view`, or will take it along. */
  covers(view: View, entry: Entry): boolean {
    const hasDeadline = (matches: readonly Matched[]) => matches.some((one) => one.view.dueAt(one.entry) < Infinity);
    if (hasDeadline(this.#matchesOf(entry)) || hasDeadline(this.#everyMatchOf(entry))) return true;
    return this.fates.sooner(view, entry, Infinity) !== undefined;
  }
}
