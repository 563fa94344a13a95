import type { Instant } from '../../../runtime/duration.ts';

/* In UTC and in English, so that all who are sent the page read the same. */

function partsOf(time: Instant) {
  const [weekday = '', day = '', month = '', year = '', clock = ''] = new Date(time).toUTCString().split(/,? /);
  return { weekday, day: Number(day), month, year, clock: clock.slice(0, 5) };
}

/** `Mon 4`. */
export function weekdayOf(time: Instant): string {
  const { weekday, day } = partsOf(time);
  return `${weekday} ${day}`;
}

/** `4 Jan`. */
export function dayOf(time: Instant): string {
  const { day, month } = partsOf(time);
  return `${day} ${month}`;
}

/** `4 Jan 2027`. */
export function dateOf(time: Instant): string {
  return `${dayOf(time)} ${partsOf(time).year}`;
}

/** `Mon 4 Jan, 09:30`. */
export function momentOf(time: Instant): string {
  const { month, clock } = partsOf(time);
  return `${weekdayOf(time)} ${month}, ${clock}`;
}

/** `4 Jan 2027, 09:30 UTC`. */
export function stampOf(time: Instant): string {
  return `${dateOf(time)}, ${partsOf(time).clock} UTC`;
}
