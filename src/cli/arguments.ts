import { InvalidArgumentError } from 'commander';
import { parseDuration, type Duration } from '../runtime/duration.ts';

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
