import type { ObjectState, Obstacle } from '../decide/state.ts';
import type { Expiry } from '../policy/evaluate/expiry.ts';

/** Where an object stands under one policy, if that calls for work. Most objects wait or are kept, and are in no phase. */
export type Phase =
  /** A costly expression has yet to be run on it. */
  | 'deferred'
  /** The policy's expression fails on it. */
  | 'doubtful'
  /** A notice would be owed, but another object keeps it. */
  | 'withheld'
  /** It is past its deadline, and waits only for its notice. */
  | 'overdue'
  | 'due'
  /** It is due, and the last attempt to delete it was refused. */
  | 'failed'
  /** It would be due, but another object keeps it. */
  | 'keptByAnother'
  /** A Namespace that is being emptied. */
  | 'tearingDown'
  /** Its DELETE has been accepted. */
  | 'terminating';

export type Phases = readonly Phase[];

export const DEFERRED: Phases = ['deferred'];
export const OVERDUE: Phases = ['overdue'];
/** What a sweep takes. */
export const TO_DELETE: Phases = ['due', 'failed'];
/** What `limits.haltAbove` counts. */
export const BACKLOG: Phases = [...TO_DELETE, 'overdue'];
export const BOUND_FOR_DELETION: Phases = [...TO_DELETE, 'tearingDown'];
/** Past its deadline and its notice, with nothing on the object itself to keep it. */
export const EXPIRED: Phases = [...BOUND_FOR_DELETION, 'keptByAnother'];
export const PENDING_OR_STUCK: Phases = ['terminating', 'tearingDown'];
/** In any other phase, what the last attempt ran into no longer matters. */
export const HAS_OBSTACLE: Phases = ['failed', 'keptByAnother', 'tearingDown', 'withheld'];

export function phaseOf(expiry: Expiry, objectState?: ObjectState, obstacle?: Obstacle): Phase | undefined {
  if (!objectState) return expiry.is === 'deferred' ? 'deferred' : undefined;
  switch (objectState.state) {
    case 'waiting':
      if (objectState.notice === 'withheld') return 'withheld';
      return objectState.overdue ? 'overdue' : undefined;
    case 'kept':
      if (objectState === obstacle) return 'keptByAnother';
      return expiry.is === 'doubtful' ? 'doubtful' : undefined;
    case 'pending':
    case 'stuck':
      return objectState.inTeardown ? 'tearingDown' : 'terminating';
    default:
      return objectState.state;
  }
}
