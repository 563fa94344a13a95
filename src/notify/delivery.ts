import type { Duration } from '../runtime/duration.ts';

/** A `cause` may be logged and shown in status: it holds no part of the channel's URL or authorization. */
export type Delivery = { is: 'taken' } | { is: 'failed'; cause: string; retryAfter?: Duration | undefined };
