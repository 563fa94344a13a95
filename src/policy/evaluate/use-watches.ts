import { type Kind, resourceName } from '../../api/kind.ts';
import { Status, type UseWatch } from '../../api/status.ts';
import { type Duration, floorToSecond, HOUR, type Instant, SECOND } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';
import type { Policy } from '../policy.ts';

/** One policy on one kind. */
interface Watched {
  readonly policy: Policy;
  readonly kind: Kind;
  readonly namespace?: string | undefined;
}

interface Span extends Pick<UseWatch, 'resource' | 'namespace'> {
  readonly since: Instant;
  until: Instant;
  /** What status says of `until`. */
  recordedUntil: Instant;
}

/** A use can begin and end unseen in a break. One that is longer than this voids every clock. Status can lag by 4 s. */
function longestBreak({ ttl = 0 }: Policy): Duration {
  return Math.max(ttl / 4, 5 * SECOND);
}

/** How often status says that the watch goes on. A restart takes the time since then for part of the break. */
export function useWatchInterval(policy: Policy): Duration {
  return Math.min(Math.max(longestBreak(policy) / 8, SECOND), HOUR);
}

/** For how long one policy has watched the uses of each kind. Only what it found unused in that time counts. */
export class UseWatches {
  readonly #spans = new Map<string, Span>();

  /** Nothing is `recorded` for a policy in a file. It sees uses only as it runs, and knows of no break. */
  constructor(
    readonly policyUid: string,
    private readonly recorded: readonly UseWatch[] | undefined,
  ) {
    for (const { resource, namespace, ...times } of recorded ?? []) {
      const [since = Infinity, until = -Infinity] = [times.since, times.until].map(parseTime);
      this.#spans.set(keyOf(resource, namespace), { resource, namespace, since, until, recordedUntil: until });
    }
  }

  get status(): Pick<Status, 'useWatches'> {
    const useWatches = [...this.#spans.values()].map(({ resource, namespace, since, recordedUntil }) => ({
      ...{ resource, ...(namespace !== undefined && { namespace }) },
      ...{ since: formatTime(since), until: formatTime(recordedUntil) },
    }));
    return useWatches.length > 0 ? { useWatches } : {};
  }

  /** The earliest time at which an object in this namespace may have been found unused. Infinite in a long break. */
  countsFrom({ policy, kind }: Watched, namespace: string | undefined, now: Instant): Instant {
    if (!this.recorded) return -Infinity;
    const resource = resourceName(kind);
    const spans = [namespace, undefined].flatMap((place) => this.#spans.get(keyOf(resource, place)) ?? []);
    return Math.min(...spans.map(({ since, until }) => (now - until > longestBreak(policy) ? Infinity : since)));
  }

  /**
   * Its users are being watched now. Unless `isRecorded`, some object does not show what has been seen of them, so the
   * next process must take this time for a break.
   */
  note(watched: Watched, now: Instant, isRecorded: boolean): 'begun' | 'extended' | undefined {
    if (!this.recorded) return undefined;
    const { policy, kind, namespace } = watched;
    for (const [key, { until }] of this.#spans) if (now - until > longestBreak(policy)) this.#spans.delete(key);
    const resource = resourceName(kind);
    const span = this.#spans.get(keyOf(resource, namespace));
    if (!span) {
      const since = floorToSecond(now);
      this.#spans.set(keyOf(resource, namespace), { resource, namespace, since, until: now, recordedUntil: now });
      return 'begun';
    }
    span.until = now;
    if (!isRecorded || now - span.recordedUntil < useWatchInterval(policy)) return undefined;
    span.recordedUntil = now;
    return 'extended';
  }

  /** The policy no longer keeps the time, so its annotations fall behind. */
  clear(): void {
    this.#spans.clear();
  }
}

function keyOf(resource: string, namespace = ''): string {
  return `${resource}/${namespace}`;
}
