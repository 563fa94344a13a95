import { SECOND, type Duration } from '../../runtime/duration.ts';
import { goDuration, type Relation } from './age.ts';
import { quote } from './cel-text.ts';
import { all, where, type Formula } from './formula.ts';
import { refuse } from './obstacle.ts';
import { compare, isText, literal, numberIn, onText } from './operand-tests.ts';
import type { Operand } from './variable.ts';

/** GreaterThan and its kin, with or without Duration before them. */
export interface Ordering {
  readonly relation: Relation;
  readonly ofDurations: boolean;
}

/** What Kyverno makes of a value beside a duration. A number is whole seconds, and only the Duration operators take "0". */
export function durationIn(value: unknown, { ofDurations }: Ordering): Duration | undefined {
  if (typeof value === 'number') return Math.trunc(value) * SECOND;
  return typeof value === 'string' && (ofDurations || value !== '0') ? goDuration(value) : undefined;
}

export function compareNumbers(key: Operand, relation: Relation, number: number): Formula {
  const fallback = numberIn(key.fallback);
  // A ConfigMap's data is text too.
  if (isText(key) || key.path?.[0] === 'data' || (key.path?.[0] === 'metadata' && key.path.length === 3)) {
    return onText({ ...key, fallback: fallback?.toString() ?? key.fallback }, 'a number in text', (subject) =>
      all(where(`${subject}.matches('^-?[0-9]+([.][0-9]+)?$')`), where(`double(${subject}) ${relation} ${number}`)),
    );
  }
  const quoted = `${literal(key.fallback ?? null)})`;
  const isQuoted = fallback !== undefined && key.text.endsWith(quoted);
  const text = isQuoted ? `${key.text.slice(0, -quoted.length)}${literal(fallback)})` : key.text;
  return compare({ ...key, text }, relation, number);
}

export function compareDurations(key: Operand, ordering: Ordering, value: unknown): Formula {
  if (key.type === 'number') refuse('it compares a number with a duration; write the seconds');
  const written = typeof value === 'string' ? value : `${(durationIn(value, ordering) ?? 0) / SECOND}s`;
  return onText(key, 'a duration', (subject) =>
    all(
      where(`${subject}.matches('^([0-9.]+(h|m|s|ms))+$')`),
      where(`duration(${subject}) ${ordering.relation} duration(${quote(written)})`),
    ),
  );
}
