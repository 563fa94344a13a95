import type { Taken } from '../api/taken.ts';
import type { NotifyEvent } from '../api/schema.ts';
import type { Readiness, Reference } from '../api/status.ts';
import type { Markable } from '../graph/cascade/markable.ts';
import type { Instant } from '../runtime/duration.ts';

/** A longer digest is sent as several messages. */
export const MAX_OBJECTS = 500;

/** One object that a message tells of. */
export interface MessageObject extends Reference {
  readonly uid: string;
  /** Its kind as kubectl takes it: `jobs.batch`. */
  readonly resource: string;
  /** When it will be deleted, when it was to be, or when it was asked to go. */
  readonly deleteAt: Instant;
  /** Why it goes, or what holds it. */
  readonly message: string;
  /** In a Notice under `maxTtl`, the latest that an extension can reach. It may be past. */
  readonly extendUpTo?: Instant | undefined;
  /** In a Notice. */
  readonly cascade?: Taken;
  /** In a Notice, if its owner may not be allowed to mark the object itself. */
  readonly markable?: Markable | undefined;
  /** In a Stuck, an object of the same namespace that holds it up. */
  readonly blocker?: Markable | undefined;
  /** In a Deleted, if it has a record. */
  readonly restore?: Restore | undefined;
}

export interface Restore {
  /** What the command needs to find the record and open it. */
  readonly flags: readonly string[];
  /** The record lasts at least this long. */
  readonly until: Instant;
}

/** A digest: what one policy has to tell one owner about one event. */
export interface Message {
  /** The same for every attempt to send the same content, so that a receiver can drop a repeat. */
  readonly id: string;
  readonly time: Instant;
  readonly policy: string;
  readonly cluster?: string | undefined;
  readonly contact?: string | undefined;
  readonly event: NotifyEvent;
  readonly owner: string | undefined;
  /** None for NotReady, and otherwise at least one. */
  readonly objects: readonly MessageObject[];
  /** For NotReady. */
  readonly problem?: Readiness | undefined;
}
