import { InvalidArgumentError } from 'commander';
import { type Duration, type Instant, parseDuration } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';

export function matching(pattern: RegExp, wanted: string): (text: string) => string {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(`Give ${wanted}.`);
    return text;
  };
}

export function positiveDuration(text: string): Duration {
  const duration = parseDuration(text.trim());
  if (!duration) throw new InvalidArgumentError('Give a duration above zero in s, m, h, d or w, such as 90m or 2d.');
  return duration;
}

export function time(text: string): Instant {
  const typed = text.trim();
  const instant = parseTime(/^\d{4}-\d\d-\d\d$/.test(typed) ? `${typed}T00:00:00Z` : typed);
  if (instant === undefined) {
    throw new InvalidArgumentError(
      'Give a date, which is in UTC, or a time with its zone, such as 2027-01-15T18:00:00Z.',
    );
  }
  return instant;
}

/** For a variadic option, whose values may also be joined by commas. */
export function listOf(parse: (text: string) => string) {
  return (text: string, earlier: readonly string[] = []) => [
    ...earlier,
    ...text.split(',').map((one) => parse(one.trim())),
  ];
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}
