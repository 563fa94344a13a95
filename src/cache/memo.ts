import type { Notice } from '../api/notice.ts';
import type { Taken } from '../api/taken.ts';
import type { Freed } from '../api/status.ts';
import type { Instant } from '../runtime/duration.ts';

/**
 * What the operator's workers remember about one object under one policy. A restart or an edit loses it. That may
 * repeat a read, a log line or a wait, and never lets anything go that would otherwise stay.
 */
export interface Memo {
  /** When it expired, on the monotonic clock. */
  readonly expiredSince?: number | undefined;

  /** When it was queued for a warning, on the monotonic clock. */
  readonly expiringSince?: number;
  /** The deadline that the warning was about. */
  readonly warnedOf?: Instant;

  /** The notice that it was last seen to carry. */
  readonly notice?: Notice | undefined;
  /** When it was lately given a notice that something else has taken off since. */
  readonly noticedAt?: readonly Instant[] | undefined;

  /** When it was last annotated as unused, on the monotonic clock. */
  readonly recordedUnusedAt?: number;

  /** By key, what it and the Pods that go with it would free. */
  readonly weights?: ReadonlyMap<string, Freed>;

  readonly teardown?: TeardownRounds | undefined;
  /** What its cascade held before its teardown took any of that. */
  readonly intact?: { readonly taken: Taken; readonly reachesOutside: boolean };
  /** Until when Pods in their grace periods were all that it waited for. */
  readonly graceEndsAt?: Instant | undefined;

  readonly isDryRunLogged?: boolean;
  /** Why the log has said that it cannot be read. */
  readonly loggedAsUnreadable?: string | undefined;
  readonly loggedAsKept?: string | undefined;
}

/** Tells a teardown that something keeps putting objects back. */
export interface TeardownRounds {
  readonly startedAt: Instant;
  /** The uids that earlier rounds met. */
  readonly seen: Set<string>;
  /** By step, how many rounds met new ones. */
  readonly rounds: Map<number, number>;
}
