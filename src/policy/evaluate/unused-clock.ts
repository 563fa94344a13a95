import { FIELD_MANAGER } from '../../api/annotation.ts';
import { lastWrittenByOthers } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import { isPolicyAnnotation } from '../../api/policy-annotations.ts';
import type { Instant } from '../../runtime/duration.ts';
import type { Marks } from './marks.ts';

/** The clock of one object under `keepInUse: true`. */
export interface UnusedClock {
  /* What this version of the object shows. */
  readonly version: string;
  readonly marks: Marks;
  /** When somebody else last changed it. */
  readonly changedAt: Instant;
  /** The later of that and the policy's `since`. */
  readonly start: Instant;
  /** All that policies have written on it, to tell their changes from those of others. */
  readonly written: string;

  /* What has been seen of it. */
  /** It is `settling` for a minute after it was made or used, and `unrecorded` until it has its annotation. */
  readonly phase: 'used' | 'unknown' | 'settling' | 'unrecorded' | 'running';
  /** When its ttl began, or will. */
  readonly from: Instant;
  readonly settledAt: Instant;
  /** Infinite while it is in use. */
  readonly usedUntil: Instant;
  /** Since when this process has found it unused. */
  readonly quietSince: Instant;
  /** The time in its annotation, if that counts. */
  readonly since: Instant | undefined;
  /** No earlier time counts there any more. */
  readonly voidBefore: Instant;
}

/** The clock of an object of whose users nothing is known yet. */
export function unusedClockOf(object: KubeObject, marks: Marks, sinceStart: Instant): UnusedClock {
  const { resourceVersion: version = '', annotations = {} } = object.metadata;
  const changedAt = lastWrittenByOthers(object, FIELD_MANAGER);
  const start = Math.max(sinceStart, changedAt);
  const written = Object.keys(annotations)
    .filter(isPolicyAnnotation)
    .map((key) => annotations[key])
    .join();
  return {
    version,
    marks,
    changedAt,
    start,
    written,
    phase: 'unknown',
    from: NaN,
    settledAt: Infinity,
    usedUntil: -Infinity,
    since: undefined,
    voidBefore: -Infinity,
    quietSince: Infinity,
  };
}
