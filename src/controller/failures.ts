import type { Failed } from '../decide/state.ts';
import { ApiError, MissingRight } from '../kube/errors.ts';
import type { Result } from '../queue/result.ts';
import type { Duration } from '../runtime/duration.ts';

/** No copy could be stored, so no DELETE was sent. The message has the way out. */
export class NotArchived extends ApiError {
  constructor(message: string, retryAfter: Duration) {
    super(0, message, retryAfter);
  }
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
