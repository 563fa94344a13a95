import type { Schedule } from '../policy/schedule.ts';
import type { StoredPolicy } from '../report/stored-policies.ts';
import { HOUR, type Instant } from '../time/duration.ts';
import { Timer } from '../time/timer.ts';
import { parseTime } from '../time/timestamp.ts';

/** A sweep that cannot start within this time of its tick waits for the next. */
export const TOO_LATE = HOUR;

/** Calls `tick` at each tick of a schedule. However many were missed, it calls once, for the latest. */
export class Scheduler {
  next: Instant;
  readonly #timer: Timer;

  constructor(schedule: Schedule, stored: StoredPolicy, clock: { now(): Instant }, tick: (at: Instant) => void) {
    this.next = schedule.next(Math.max(servedUntil(stored) ?? clock.now(), clock.now() - TOO_LATE));
    this.#timer = new Timer(clock, () => {
      const now = clock.now();
      let latest = this.next;
      for (let at = schedule.next(Math.max(latest, now - TOO_LATE)); at <= now; at = schedule.next(at)) latest = at;
      this.next = schedule.next(now);
      this.#timer.set(this.next);
      tick(latest);
    });
    this.#timer.set(this.next);
  }

  stop(): void {
    this.#timer.stop();
  }
}

/** Ticks after this were missed while no operator ran. It is unknown after an edit, whose time nothing records. */
function servedUntil({ metadata, status }: StoredPolicy): Instant | undefined {
  if (status?.observedGeneration === undefined) {
    return metadata.generation === 1 ? parseTime(metadata.creationTimestamp) : undefined;
  }
  const planned = status.observedGeneration === metadata.generation ? parseTime(status.nextSweepTime) : undefined;
  return planned === undefined ? undefined : planned - 1;
}
