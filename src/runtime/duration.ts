/** A length of time in milliseconds. */
export type Duration = number;

/** A moment, in milliseconds since 1970. */
export type Instant = number;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const ceilToSecond = (time: Instant): Instant => Math.ceil(time / SECOND) * SECOND;
export const floorToSecond = (time: Instant): Instant => Math.floor(time / SECOND) * SECOND;

export const UNITS: ReadonlyMap<string, Duration> = new Map([
  ['w', 7 * DAY],
  ['d', DAY],
  ['h', HOUR],
  ['m', MINUTE],
  ['s', SECOND],
]);

/** The one grammar of durations. The CRD carries this text, so it must mean the same to Go and to JavaScript. */
export const DURATION_PATTERN = '^([0-9]{1,9}[smhdw]){1,5}$';
const grammar = new RegExp(DURATION_PATTERN);

export function parseDuration(text: string): Duration | undefined {
  if (!grammar.test(text)) return undefined;
  let total = 0;
  for (const [, count, unit = ''] of text.matchAll(/(\d+)(.)/g)) total += Number(count) * (UNITS.get(unit) ?? NaN);
  return total;
}

const NAMES: Readonly<Record<string, string>> = { d: 'day', h: 'hour', m: 'minute', s: 'second' };

/** As a person would say it: `1 day and 12 hours`. */
export function spellDuration(duration: Duration): string {
  const parts = [...formatDuration(duration, 2).matchAll(/(\d+)(.)/g)];
  return parts
    .map(([, count, unit = '']) => `${count ?? ''} ${NAMES[unit] ?? ''}${count === '1' ? '' : 's'}`)
    .join(' and ');
}

/** As a policy would write it, to the second. `parts` keeps only that many of the largest units. */
export function formatDuration(duration: Duration, parts = UNITS.size): string {
  const written: string[] = [];
  let rest = duration;
  for (const [unit, length] of UNITS) {
    if (unit === 'w' || rest < length) continue;
    written.push(`${Math.floor(rest / length)}${unit}`);
    rest %= length;
  }
  return written.slice(0, parts).join('') || '0s';
}
