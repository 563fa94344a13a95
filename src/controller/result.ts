import type { Failed } from '../decide/state.ts';
import { ApiError, MissingRight, toApiError } from '../kube/errors.ts';
import type { Duration } from '../runtime/duration.ts';

/** How an attempt ended. The queue decides from this alone whether, and when, there is another. */
export type Result = { readonly is: 'done' } | NotYet | FailedResult;

/** Nothing is wrong. It is tried again after this long, or as soon as its key is added. */
export interface NotYet {
  readonly is: 'notYet';
  readonly after: Duration;
}

export interface FailedResult {
  readonly is: 'failed';
  /**
   * `conflict`: the object has changed or gone since it was evaluated.
   * `unavailable`: the server was busy or silent. A write may or may not have been carried out, so it earns nothing.
   */
  readonly cause: 'conflict' | 'unavailable' | 'refused';
  readonly error: ApiError;
}

/** No copy could be stored, so no DELETE was sent. The message has the way out. */
export class NotArchived extends ApiError {
  constructor(message: string, retryAfter: Duration) {
    super(0, message, retryAfter);
  }
}

export const DONE = { is: 'done' } as const;

export function notYet(after: Duration = 500): NotYet {
  return { is: 'notYet', after };
}

export function failed(cause: FailedResult['cause'], error: unknown): FailedResult {
  return { is: 'failed', cause, error: toApiError(error) };
}

/** After this many failures in a row, one that is usually harmless is worth reporting. */
const FAILURES_BEFORE_REPORT = 2;

/** What status shows of a result. A refusal shows at once; a busy server or a conflict only when it does not pass. */
export function reportable(result: Result, earlierFailures: number): Failed | undefined {
  if (result.is !== 'failed' || (result.cause !== 'refused' && earlierFailures < FAILURES_BEFORE_REPORT)) {
    return undefined;
  }
  return {
    state: 'failed',
    forbidden: result.error.forbidden,
    isExplained: result.error instanceof MissingRight,
    isNotArchived: result.error instanceof NotArchived,
    detail: result.error.message,
  };
}
