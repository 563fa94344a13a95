import { is } from '../api/kind.ts';
import { MAX_LISTED } from '../api/status.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { hasBlockers } from '../cache/finalizer-patches.ts';
import type { BlockerSearch } from '../graph/blockers/search.ts';
import { evaluationOf, type Entry, type Matched } from '../cache/view.ts';
import type { TearingDown } from '../decide/state.ts';
import type { Instant } from '../runtime/duration.ts';
import { PENDING_OR_STUCK } from '../cache/phase.ts';
import type { PolicyContext } from './policy-context.ts';

interface Finding {
  readonly explanation: Explanation;
  readonly teardown: TearingDown | undefined;
  readonly at: Instant;
  againAt: Instant;
}

/** Most terminating objects go by themselves in this time, and are never searched. */
const SETTLE = 2000;
const BETWEEN_ROUNDS = 1000;
/** A young deletion changes quickly, and an old one hardly at all. */
const INTERVALS = [32_000, 16_000, 8000, 4000];
/** An object that may only be waiting for a Pod to shut down is searched this long before it would be called stuck. */
const LOOK_AHEAD = 30_000;
const MAX_LOOKED_AHEAD = 100;

/**
 * Keeps up with what holds a policy's objects: those that status lists or is about to, and those whose blockers it may
 * patch.
 */
export class BlockerTracker {
  /** Everything that is terminating has been looked at once. */
  hasLooked = false;
  /** Counts the rounds that brought news. */
  version = 0;
  readonly #findings = new Map<Entry, Finding>();
  #looking = false;
  #nextRoundAt = Infinity;
  #lastRoundAt = -Infinity;

  constructor(private readonly context: PolicyContext) {}

  /** A stuck object may still be without an explanation. */
  get isBehind(): boolean {
    return (this.#nextRoundAt === -Infinity || this.#looking) && this.context.policyViews.counts.stuck > 0;
  }

  explanationOf(entry: Entry): Explanation | undefined {
    return this.#findings.get(entry)?.explanation;
  }

  foundAt(entry: Entry): Instant {
    return this.#findings.get(entry)?.at ?? -Infinity;
  }

  stuck(): Matched[] {
    const { policyViews } = this.context;
    return policyViews.counts.stuck > 0 ? [...policyViews.matched(PENDING_OR_STUCK)].filter(isStuck) : [];
  }

  /** The oldest stuck objects. */
  listed(): Matched[] {
    return this.stuck().sort(oldestFirst).slice(0, MAX_LISTED);
  }

  /** Something about a terminating object has changed. With `entry`, what was found for it is out of date. */
  invalidate(entry?: Entry): void {
    const finding = entry && this.#findings.get(entry);
    if (finding) finding.againAt = -Infinity;
    this.#nextRoundAt = -Infinity;
  }

  /** Begins a round of searches if one is due. Returns when to be asked again; the end of a round enqueues. */
  refresh(now: Instant): Instant {
    if (this.#looking) return Infinity;
    const at = Math.max(this.#nextRoundAt, this.#lastRoundAt + BETWEEN_ROUNDS);
    if (now < at) return at;
    this.#looking = true;
    this.#lastRoundAt = now;
    this.#nextRoundAt = Infinity;
    void this.#round().finally(() => {
      this.#looking = false;
      this.context.enqueue();
    });
    return Infinity;
  }

  async #round(): Promise<void> {
    const { clock, policyViews, account, store } = this.context;
    const complete = policyViews.isComplete;
    const wanted = this.#wanted();
    for (const entry of this.#findings.keys()) if (!wanted.has(entry)) this.#findings.delete(entry);

    const explanations = new Map<Entry, Pick<Finding, 'explanation' | 'teardown'>>();
    let search: BlockerSearch | undefined;
    for (const { view, entry } of [...wanted.values()].filter((matched) => this.#lookAt(matched) <= clock.now())) {
      if (!view.has(entry, PENDING_OR_STUCK)) continue;
      search ??= await account.blockerSearch();
      const teardown = view.teardownOf(entry);
      explanations.set(entry, {
        teardown,
        explanation: await search.explain({ kind: view.scope.kind, summary: entry.summary }, teardown),
      });
    }

    // Findings appear all at once, so that `haltAbove` sees the whole backlog before the first patch.
    for (const [entry, found] of explanations) {
      const since = found.teardown?.since ?? found.explanation.summary.termination?.since;
      this.#findings.set(entry, { ...found, at: clock.now(), againAt: nextLook(since, clock.now()) });
      const view = wanted.get(entry)?.view;
      if (view) store.noteBlockers(view, entry, found.explanation, clock.now());
    }
    for (const matched of wanted.values()) {
      this.#nextRoundAt = Math.min(this.#nextRoundAt, Math.max(this.#lookAt(matched), clock.now() + BETWEEN_ROUNDS));
    }
    if (explanations.size > 0 || (complete && !this.hasLooked)) this.version++;
    this.hasLooked ||= complete;
  }

  #wanted(): Map<Entry, Matched> {
    const wanted = new Map(this.listed().map((matched) => [matched.entry, matched]));
    const pending: Matched[] = [];
    for (const matched of this.context.policyViews.matched(PENDING_OR_STUCK)) {
      if (this.#mayPatchBlockers(matched)) wanted.set(matched.entry, matched);
      else if (mayAwaitPods(matched) && !isStuck(matched)) pending.push(matched);
    }
    for (const matched of pending.sort(oldestFirst).slice(0, MAX_LOOKED_AHEAD)) wanted.set(matched.entry, matched);
    return wanted;
  }

  #mayPatchBlockers(matched: Matched): boolean {
    return this.context.policy.removals.size > 0 && waitsForOthers(matched);
  }

  #firstLookAt(matched: Matched): Instant {
    if (isStuck(matched)) return -Infinity;
    const wait = this.#mayPatchBlockers(matched) ? 0 : this.context.policy.stuckAfter - LOOK_AHEAD;
    return (matched.view.pendingSince(matched.entry) ?? 0) + Math.max(SETTLE, wait);
  }

  #lookAt(matched: Matched): Instant {
    const { view, entry } = matched;
    const finding = this.#findings.get(entry);
    if (!finding) return this.#firstLookAt(matched);
    const isCurrent =
      finding.explanation.summary.resourceVersion === entry.summary.resourceVersion &&
      finding.teardown === view.teardownOf(entry);
    return isCurrent ? finding.againAt : -Infinity;
  }
}

/** On a grid that all objects and policies share, so that they also share the search. */
function nextLook(since: Instant | undefined, now: Instant): Instant {
  const age = now - (since ?? now);
  const interval = INTERVALS.find((length) => length <= age / 2) ?? SETTLE;
  return (Math.floor(now / interval) + 1) * interval;
}

function waitsForOthers({ view, entry }: Matched): boolean {
  return view.teardownOf(entry) !== undefined || hasBlockers(view.scope.kind, entry.summary);
}

function mayAwaitPods(matched: Matched): boolean {
  const { kind } = matched.view.scope;
  const isVolume = is(kind, 'PersistentVolumeClaim') || is(kind, 'PersistentVolume');
  return waitsForOthers(matched) || (isVolume && matched.entry.summary.termination !== undefined);
}

function isStuck({ view, entry }: Matched): boolean {
  return evaluationOf(entry, view)?.objectState?.state === 'stuck';
}

function oldestFirst(a: Matched, b: Matched): number {
  const since = ({ view, entry }: Matched) => view.pendingSince(entry) ?? Infinity;
  const name = ({ entry: { summary } }: Matched) => `${summary.namespace ?? ''} ${summary.name} ${summary.uid}`;
  return since(a) - since(b) || (name(a) < name(b) ? -1 : 1);
}
