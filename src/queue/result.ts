import { toApiError, type ApiError } from '../kube/errors.ts';
import type { Duration } from '../runtime/duration.ts';

/** How an attempt ended. A queue decides from this alone whether, and when, there is another. */
export type Result = Done | Requeue | FailedResult;

export interface Done {
  readonly is: 'done';
}

/** Nothing is wrong. It is tried again after this long, or as soon as it is asked for. */
export interface Requeue {
  readonly is: 'requeue';
  readonly after: Duration;
}

export interface FailedResult {
  readonly is: 'failed';
  /**
   * `conflict`: the object has changed or gone since it was evaluated.
   * `unavailable`: the server was busy or silent, so a write may or may not have been carried out.
   */
  readonly cause: 'conflict' | 'unavailable' | 'refused';
  readonly error: ApiError;
}

export const DONE: Done = { is: 'done' };

/** Short enough that a granted right, or a server that is back, takes effect within 30 s. */
export const LONGEST_RETRY = 15_000;

/** A timer cannot wait for weeks, and the clock that a time is read on may be corrected meanwhile. */
export const LONGEST_TIMER = 10_000;

export function requeueAfter(after: Duration): Requeue {
  return { is: 'requeue', after };
}

/** Something that it depends on is about to change. */
export const NOT_YET = requeueAfter(500);

export function failed(cause: FailedResult['cause'], error: unknown): FailedResult {
  return { is: 'failed', cause, error: toApiError(error) };
}
