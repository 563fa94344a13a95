import { Cron } from 'croner';
import { DAY, HOUR, type Instant } from '../runtime/duration.ts';
import { readCrontab } from './cron.ts';
import { InvalidValue, messageOf } from '../api/fault.ts';
import { findZone, UTC, type Zone } from '../runtime/zone.ts';

/** Without a window, a sweep that cannot start within this time of its tick waits for the next. */
export const TOO_LATE = HOUR;

export interface Schedule {
  /** The first tick that is later than `after`, or Infinity if there is none. */
  next(after: Instant): Instant;
}

export function parseTimeZone(name: string): string {
  return zoneNamed(name).name;
}

function zoneNamed(name: string): Zone {
  const zone = findZone(name);
  if (!zone) throw new InvalidValue(`"${name}" is not a time zone. Use an IANA name, such as Europe/Berlin`);
  return zone;
}

export function parseSchedule(text: string, timeZone: string | undefined, opensWindows = false): Schedule {
  const zone = timeZone === undefined ? UTC : zoneNamed(timeZone);
  const { pattern, surelyTicks } = readCrontab(text.trim());
  if (!surelyTicks && !everTicks(pattern)) {
    throw new InvalidValue(`"${text}" names a day that never comes. Check its day and month`);
  }
  const find = opensWindows && !ticksEveryHour(pattern) ? nextTickOnce : nextTick;
  // Many objects ask for the same tick.
  let last = { after: Infinity, tick: Infinity };
  return {
    next(after) {
      if (after < last.after || after >= last.tick) last = { after, tick: find(pattern, zone, after) };
      return last.tick;
    },
  };
}

function ticksEveryHour(pattern: string): boolean {
  const [, hours = '*'] = pattern.split(/\s+/);
  return cronFor(`0 ${hours} * * *`).nextRuns(24, new Date(-1)).at(-1)?.getTime() === DAY - HOUR;
}

function everTicks(pattern: string): boolean {
  try {
    return nextTick(pattern, UTC, 0) < Infinity;
  } catch (error) {
    throw new InvalidValue(`${messageOf(error).replace(/^CronPattern: /, '')}. Write five fields, as in "0 3 * * *"`);
  }
}

/**
 * A CronJob ticks whenever the zone's clocks show its time: not at all if they skip it, and twice if they repeat it.
 * croner does neither, so it is asked only about stretches with one offset.
 */
function nextTick(pattern: string, zone: Zone, after: Instant): Instant {
  const cron = cronFor(pattern);
  for (let from = after; ;) {
    const offset = zone.offsetAt(from + 1);
    const tick = (cron.nextRun(new Date(from + offset))?.getTime() ?? Infinity) - offset;
    if (tick === Infinity) return tick;
    // Clocks change at most once in a day, and by at most a day.
    const horizon = Math.min(tick, from + DAY);
    if (zone.offsetAt(horizon) !== offset) from = lastBeforeChange(zone, from + 1, horizon);
    else if (horizon < tick) from = Math.max(horizon, tick - 2 * DAY);
    else return tick;
  }
}

/** For windows. A time that the clocks repeat counts the first time, and one that they skip comes when it would have. */
function nextTickOnce(pattern: string, zone: Zone, after: Instant): Instant {
  const cron = cronFor(pattern);
  const offsetsAround = (time: Instant) => [zone.offsetAt(time - DAY), zone.offsetAt(time + DAY)] as const;
  let earliest = Infinity;
  for (let shown = after + Math.min(...offsetsAround(after)); ;) {
    shown = cron.nextRun(new Date(shown))?.getTime() ?? Infinity;
    if (shown === Infinity) return earliest;
    const [old, next] = offsetsAround(shown);
    if (shown - Math.max(old, next) >= earliest) return earliest;
    const hasChanged = zone.offsetAt(shown - old) !== old && zone.offsetAt(shown - next) === next;
    const tick = shown - (hasChanged ? next : old);
    if (tick > after) earliest = Math.min(earliest, tick);
  }
}

/** A Cron holds a table of 10,000 years, so no policy has its own. */
const recent = new Map<string, Cron>();
const MAX_RECENT = 64;

function cronFor(pattern: string): Cron {
  const cron = recent.get(pattern) ?? new Cron(pattern, { utcOffset: 0, mode: '5-part', sloppyRanges: true });
  if (recent.size > MAX_RECENT) recent.clear();
  recent.set(pattern, cron);
  return cron;
}

function lastBeforeChange(zone: Zone, before: Instant, after: Instant): Instant {
  if (after - before <= 1) return before;
  const middle = Math.floor((before + after) / 2);
  return zone.offsetAt(middle) === zone.offsetAt(before)
    ? lastBeforeChange(zone, middle, after)
    : lastBeforeChange(zone, before, middle);
}
