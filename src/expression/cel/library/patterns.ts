import { RE2JS } from 're2js';
import type { Budget } from '../../budget.ts';
import { BOOL, INT, listOf, STRING } from '../type.ts';
import { toList } from '../value.ts';
import { overload, type Overload } from './overload.ts';

/** An expression's patterns are all quoted in it. They go when its budget does. */
const compiled = new WeakMap<Budget, Map<string, RE2JS>>();

/** The pattern, with one search of the text paid for. */
function prepare(budget: Budget, text: string, source: string): RE2JS {
  const known = compiled.get(budget) ?? new Map<string, RE2JS>();
  const pattern = known.get(source) ?? RE2JS.compile(source);
  compiled.set(budget, known.set(source, pattern));
  budget.spend((text.length * pattern.programSize()) / 16);
  return pattern;
}

/** A negative limit is none. */
function findAll(budget: Budget, text: string, source: string, limit = -1n): string[] {
  const found: string[] = [];
  const matcher = prepare(budget, text, source).matcher(text);
  for (let end = -1; found.length !== Number(limit) && matcher.find(); end = matcher.end()) {
    // Go drops an empty match that touches the one before, and never splits a character.
    const dropped = matcher.end() === end || /[\udc00-\udfff]/.test(text.charAt(matcher.start()));
    if (!dropped) found.push(matcher.group() ?? '');
    // Each search may read to the end of the text.
    if (found.length !== Number(limit)) prepare(budget, text, source);
  }
  return found;
}

export const patterns: readonly Overload[] = [
  ...['matches', '.matches'].map((name) =>
    overload(name, [STRING, STRING], BOOL, ([text, source], budget) => prepare(budget, text, source).test(text)),
  ),
  overload('.find', [STRING, STRING], STRING, (values, budget) => findAll(budget, ...values, 1n)[0] ?? ''),
  overload('.findAll', [STRING, STRING], listOf(STRING), (values, budget) => toList(findAll(budget, ...values))),
  overload('.findAll', [STRING, STRING, INT], listOf(STRING), (values, budget) => toList(findAll(budget, ...values))),
];
