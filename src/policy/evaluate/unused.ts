import type { UnusedSince } from '../../api/unused-since.ts';
import { type Instant, MINUTE, SECOND } from '../../runtime/duration.ts';
import type { Policy } from '../policy.ts';
import { type Expiry, runFrom, type Timed } from './expiry.ts';
import { noticeUnder } from './notice.ts';
import type { Scope } from './scope.ts';
import type { ObjectSummary } from './summary.ts';
import type { UnusedClock } from './unused-clock.ts';

/** For this long after it was made or last used, no object is unused: its next user may be about to come. */
const SETTLES_FOR = MINUTE;

/** `unknown`: no user has been found, but not every kind that counts has been read. */
export type UseState = 'used' | 'unused' | 'unknown';

/** What the store has found, beside the object itself. */
export interface Sighting {
  readonly use: UseState;
  /** Its clock as it was last judged. */
  readonly former: UnusedClock | undefined;
  readonly now: Instant;
}

/** An expiry under `keepInUse: true`, whose ttl runs only while the object is unused and unchanged. */
export function sinceUnused(
  scope: Scope,
  summary: ObjectSummary,
  expiry: Timed,
  { use, former, now }: Sighting,
): Timed {
  const own = expiry.unextended ?? expiry;
  const { unused: clock } = own;
  if (!clock || (use === 'used' && clock === former && clock.phase === 'used')) return expiry;
  const { policy, useWatches } = scope;
  const wasUsedUntil = former?.usedUntil ?? -Infinity;
  const usedUntil = use === 'used' ? Infinity : wasUsedUntil === Infinity ? now : wasUsedUntil;
  const voidBefore = Math.max(former?.voidBefore ?? -Infinity, isChangedWithoutTrace(former, clock) ? now : -Infinity);

  // A notice shows that the object had been found unused by then.
  const madeUntil = Math.min(
    summary.createdAt + SECOND + SETTLES_FOR,
    noticeUnder(policy, summary)?.placedAt ?? Infinity,
  );
  const settledAt = Math.max(madeUntil, usedUntil + SETTLES_FOR);
  const record = unusedSinceUnder(policy, summary);
  const earliest = Math.max(settledAt, voidBefore, useWatches?.countsFrom(scope, summary.namespace, now) ?? Infinity);
  const since =
    record && record.policyUid === useWatches?.policyUid && record.since >= earliest ? record.since : undefined;
  const isUnrecorded = policy.unusedKey !== undefined && since === undefined;

  const phase = use !== 'unused' ? use : now < settledAt ? 'settling' : isUnrecorded ? 'unrecorded' : 'running';
  const start =
    use === 'used' ? clock.start : Math.max(clock.start, settledAt, voidBefore, since ?? (isUnrecorded ? now : 0));
  const unused: UnusedClock = {
    version: clock.version,
    marks: clock.marks,
    changedAt: clock.changedAt,
    start: clock.start,
    written: clock.written,
    phase,
    from: start,
    settledAt,
    usedUntil,
    since,
    voidBefore: Math.max(voidBefore, Math.min(since ?? -Infinity, now)),
    quietSince: use === 'unused' ? Math.min(former?.quietSince ?? now, now) : Infinity,
  };
  if (SEEN.every((field) => unused[field] === clock[field])) return expiry;
  const { deadline, lifetime, maxLifetime } = runFrom(start, policy, clock.marks, summary.createdAt);
  // There is one for each object, and a spread would give each its own hidden class.
  return Object.assign({}, own, { lifetime, maxLifetime, cause: deadline.cause, cutShort: deadline.cutShort, unused });
}

const SEEN = ['phase', 'from', 'settledAt', 'usedUntil', 'since', 'voidBefore', 'quietSince'] as const;

/** `managedFields` has no time for the removal of a field, and some objects have none at all. */
function isChangedWithoutTrace(former: UnusedClock | undefined, { version, changedAt, written }: UnusedClock): boolean {
  return !!former && former.version !== version && former.written === written && changedAt <= former.changedAt;
}

export function unusedClockIn(expiry: Expiry | undefined): UnusedClock | undefined {
  return expiry?.is === 'timed' ? expiry.unused : undefined;
}

/** What the object's annotation says under this policy's key, whether or not it counts. */
export function unusedSinceUnder({ unusedKey }: Policy, { unusedSince }: ObjectSummary): UnusedSince | undefined {
  return unusedKey === undefined ? undefined : unusedSince?.[unusedKey];
}

/** A process that has just begun to watch cannot tell whether a use ended a moment before. From this time on, it can. */
export function surelyUnusedAt({ policy }: Scope, summary: ObjectSummary, expiry: Expiry): Instant {
  const { quietSince = -Infinity, since = Infinity } = unusedClockIn(expiry) ?? {};
  const notice = noticeUnder(policy, summary);
  // A renewal follows a pause, in which a use could not have the notice removed.
  return Math.min(quietSince, since, notice?.renewedAt ?? notice?.placedAt ?? Infinity) + SETTLES_FOR;
}
