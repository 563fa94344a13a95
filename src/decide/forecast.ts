import type { Freeze } from '../policy/freeze.ts';
import { TOO_LATE } from '../policy/schedule.ts';
import type { Instant } from '../runtime/duration.ts';
import { END_OF_TIME } from '../runtime/timestamp.ts';
import { freezeOver } from './freezes.ts';
import { announcedTime, placedAtFor, placingAt, validNotice } from '../policy/evaluate/notice.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Facts } from './facts.ts';

/** When an object that nothing keeps will be due: at its deadline or, under `notice`, at the time that its notice gives. */
export function expectedDue(scope: Scope, summary: ObjectSummary, deadline: Instant, now: Instant): Instant {
  const { policy } = scope;
  if (!policy.notice || deadline === Infinity) return deadline;
  const notice = validNotice(scope, summary, deadline);
  return notice?.deleteAt ?? announcedTime(policy, deadline, placingAt(scope, summary, deadline, now));
}

export interface Circumstances {
  readonly freezes: readonly Freeze[];
  readonly cascades: Facts['cascades'];
  /** When the policy's latest sweep started. */
  readonly lastSweep: Instant | undefined;
  readonly now: Instant;
}

export interface Forecast {
  /** Infinite if nobody can say yet. It is past if the DELETE is about to be sent. */
  readonly deleteAt: Instant;
  /** A freeze that has put it off. */
  readonly freeze: Freeze | undefined;
}

/** When the DELETE will be sent, given the notice, the schedule, the window and the freezes. */
export function forecast(
  scope: Scope,
  summary: ObjectSummary,
  deadline: Instant,
  { freezes, cascades, lastSweep, now }: Circumstances,
): Forecast {
  const { kind, policy } = scope;
  let freeze: Freeze | undefined;
  /** The first moment from then on that no freeze holds. */
  function thawed(time: Instant): Instant {
    const holding = time < Infinity ? freezeOver(freezes, { kind, summary }, Math.max(time, now), cascades) : undefined;
    freeze ??= holding;
    return holding ? thawed(holding.until) : time;
  }

  const isOwed = policy.notice && !validNotice(scope, summary, deadline);
  const noticeAt = isOwed ? Math.max(now, deadline - policy.notice.length) : now;
  const placing = isOwed ? thawed(noticeAt) : now;
  let due = expectedDue(scope, summary, deadline, placing > noticeAt ? placing : now);
  // A notice that runs out in a freeze is renewed when that ends.
  while (policy.notice && due < END_OF_TIME && freezeOver(freezes, { kind, summary }, due, cascades)) {
    const renewedAt = thawed(due);
    if (renewedAt === Infinity) return { deleteAt: Infinity, freeze };
    due = announcedTime(policy, deadline, { placedAt: -Infinity, renewedAt: placedAtFor(Math.max(renewedAt, now)) });
  }
  const { schedule, window } = policy;
  if (!schedule || due > END_OF_TIME) return { deleteAt: thawed(due), freeze };

  const openFor = window ?? TOO_LATE;
  const opened = lastSweep === undefined ? -Infinity : Math.min(lastSweep, schedule.next(lastSweep - openFor));
  if (due <= opened && now < opened + openFor) {
    const time = thawed(opened);
    if (time < opened + openFor && (window || freeze)) return { deleteAt: time, freeze };
  }
  for (let tick = schedule.next(Math.max(due, now) - 1); ;) {
    const time = thawed(tick);
    if (time > END_OF_TIME) return { deleteAt: Infinity, freeze };
    if (time < tick + openFor) return { deleteAt: time, freeze };
    tick = schedule.next(time - openFor);
  }
}
