import { MINUTE, SECOND, type Instant } from './duration.ts';

/** The last moment that RFC 3339 can write. A later deadline is no deadline. */
export const END_OF_TIME: Instant = Date.UTC(9999, 11, 31, 23, 59, 59);

const TIME =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(\.\d{1,9})?)? ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)))?$/i;

/**
 * A time with a zone, or a date, which means 00:00 UTC. `Date.parse` would guess: it reads "1" as a year, a time with
 * no zone as local, and February 30 as a day in March.
 */
export function parseTime(text: unknown): Instant | undefined {
  const parts = typeof text === 'string' ? TIME.exec(text) : null;
  if (!parts) return undefined;
  const part = (index: number) => Number(parts[index] ?? 0);
  const date = new Date(0);
  date.setUTCFullYear(part(1), part(2) - 1, part(3));
  const isReal = date.getUTCMonth() === part(2) - 1 && date.getUTCDate() === part(3);
  if (!isReal || part(4) > 23 || part(5) > 59 || part(6) > 59 || part(9) > 23 || part(10) > 59) return undefined;
  const offset = (parts[8] === '-' ? -1 : 1) * (part(9) * 60 + part(10));
  return date.getTime() + (part(4) * 60 + part(5) - offset) * MINUTE + Math.ceil((part(6) + part(7)) * SECOND);
}

/** RFC 3339 to the second, as Kubernetes writes times. */
export function formatTime(time: Instant): string {
  return `${new Date(Math.min(time, END_OF_TIME)).toISOString().slice(0, -5)}Z`;
}
