import type { StoredPolicy } from '../../api/cleanup-policy.ts';
import { MAX_TEARDOWNS, type BegunTeardown, type Status } from '../../api/status.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import { SECOND, type Instant } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';

/** What is said of one whose teardown has begun, if it stays. */
export function describeDamage({ namespace, startTime }: Omit<BegunTeardown, 'uid'>): string {
  const remedy = namespace
    ? 'Another helm upgrade makes that again, but not its data'
    : 'Only restore brings that back';
  return `its deletion began at ${startTime}, so part of it may be missing. ${remedy}`;
}

/**
 * The Namespaces and releases of which a policy has deleted a part. Their teardowns go on outside its schedule and its window,
 * so this is recorded in status. What is terminating inside a Namespace proves nothing: anybody may have deleted it.
 */
export class BegunTeardowns {
  readonly #byUid: Map<string, BegunTeardown>;

  constructor(stored?: StoredPolicy) {
    // Two edits that no operator has seen may have been a `suspend` and its end.
    const unseenEdits = (stored?.metadata.generation ?? 0) - (stored?.status?.observedGeneration ?? 0);
    const recorded = unseenEdits <= 1 ? stored?.status?.teardowns : undefined;
    this.#byUid = new Map(recorded?.map((teardown) => [teardown.uid, teardown]));
  }

  get status(): Pick<Status, 'teardowns'> {
    return this.#byUid.size > 0 ? { teardowns: [...this.#byUid.values()].slice(0, MAX_TEARDOWNS) } : {};
  }

  /** A Namespace that fell due after its teardown began was extended in between, and that ended it. */
  has(uid: string, dueAt: Instant): boolean {
    const begun = this.#byUid.get(uid);
    return begun !== undefined && !begun.stopped && dueAt < (parseTime(begun.startTime) ?? -Infinity) + SECOND;
  }

  /** Whether or not it has stopped. An upgrade gives a release another uid. */
  of({ namespace, name, uid }: Pick<ObjectSummary, 'namespace' | 'name' | 'uid'>): BegunTeardown | undefined {
    const isItsRelease = (one: BegunTeardown) => one.namespace === namespace && one.name === name;
    return this.#byUid.get(uid) ?? (namespace === undefined ? undefined : [...this.#byUid.values()].find(isItsRelease));
  }

  add({ namespace, name, uid }: ObjectSummary, time: Instant): void {
    this.#byUid.set(uid, { ...(namespace && { namespace }), name, uid, startTime: formatTime(time) });
  }

  /** Those that were left half deleted. */
  get stopped(): BegunTeardown[] {
    return [...this.#byUid.values()].filter(({ stopped }) => stopped);
  }

  review(stateOf: (teardown: BegunTeardown) => 'unchanged' | 'stopped' | 'over'): void {
    for (const teardown of this.#byUid.values()) {
      const state = stateOf(teardown);
      if (state === 'over') this.#byUid.delete(teardown.uid);
      if (state === 'stopped') this.#byUid.set(teardown.uid, { ...teardown, stopped: true });
    }
  }
}
