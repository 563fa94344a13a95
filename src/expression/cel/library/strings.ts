import type { Budget } from '../../budget.ts';
import { fail } from '../failure.ts';
import { BOOL, INT, listOf, STRING } from '../type.ts';
import { toList, type List } from '../value.ts';
import { overload, type Overload } from './overload.ts';

const STRINGS = listOf(STRING);
const ESCAPES = new Map(
  Object.entries({
    '\x07': 'a',
    '\b': 'b',
    '\f': 'f',
    '\n': 'n',
    '\r': 'r',
    '\t': 't',
    '\v': 'v',
    '\\': '\\',
    '"': '"',
  }),
);

/** CEL counts code points, where JavaScript counts halves of some. */
const lengthOf = (text: string) => BigInt(Array.from(text).length);

function substring(text: string, start: bigint, end?: bigint): string {
  const characters = Array.from(text);
  const [from, to] = [Number(start), Number(end ?? characters.length)];
  if (from < 0 || from > to || to > characters.length) fail('index out of range');
  return characters.slice(from, to).join('');
}

function search(method: 'indexOf' | 'lastIndexOf', text: string, part: string, from?: bigint): bigint {
  const before = from === undefined ? undefined : substring(text, 0n, from).length;
  // Versions of Kubernetes differ on a search that starts at the end.
  if (before === text.length && part !== '') fail('index out of range');
  const found = text[method](part, before);
  return found < 0 ? -1n : lengthOf(text.slice(0, found));
}

/** JavaScript compares afresh at each place when it searches backwards. */
function searchBack(budget: Budget, text: string, part: string, from?: bigint): bigint {
  budget.spend((text.length * part.length) / 1024);
  return search('lastIndexOf', text, part, from);
}

/** A negative limit is none. Otherwise the last part holds the rest. */
function limited(parts: string[], separator: string, limit: bigint): string[] {
  if (limit === 0n) return [];
  if (limit < 0n || limit >= parts.length) return parts;
  return [...parts.slice(0, Number(limit) - 1), parts.slice(Number(limit) - 1).join(separator)];
}

function split(budget: Budget, text: string, separator: string, limit = -1n): List {
  const parts = separator === '' ? Array.from(text) : text.split(separator);
  budget.spend(parts.length);
  return toList(limited(parts, separator, limit));
}

function replace(budget: Budget, text: string, old: string, replacement: string, count = -1n): string {
  const parts = old === '' ? ['', ...Array.from(text), ''] : text.split(old);
  return join(budget, limited(parts, old, count < 0n ? count : count + 1n), replacement);
}

function join(budget: Budget, parts: readonly string[], separator: string): string {
  // The result can be far larger than the arguments, so it is paid for before it is made.
  budget.spendOn(parts.map(() => separator));
  return parts.join(separator);
}

function textsOf(list: List): string[] {
  const items = list.inOrder();
  return items.every(STRING.holds) ? items : fail('the list holds more than strings');
}

/** JavaScript's own takes U+FEFF for a space, and not U+0085. */
function trim(text: string): string {
  const isSpace = (index: number) => /\p{White_Space}/u.test(text.charAt(index));
  let [start, end] = [0, text.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

function quote(text: string): string {
  const escaped = Array.from(text, (character) =>
    ESCAPES.has(character) ? `\\${ESCAPES.get(character) ?? ''}` : character,
  );
  return `"${escaped.join('')}"`;
}

export const strings: readonly Overload[] = [
  overload('.contains', [STRING, STRING], BOOL, ([text, part]) => text.includes(part)),
  overload('.startsWith', [STRING, STRING], BOOL, ([text, part]) => text.startsWith(part)),
  overload('.endsWith', [STRING, STRING], BOOL, ([text, part]) => text.endsWith(part)),
  overload('.charAt', [STRING, INT], STRING, ([text, index]) => Array.from(substring(text, index))[0] ?? ''),
  overload('.substring', [STRING, INT], STRING, (values) => substring(...values)),
  overload('.substring', [STRING, INT, INT], STRING, (values) => substring(...values)),
  overload('.indexOf', [STRING, STRING], INT, (values) => search('indexOf', ...values)),
  overload('.indexOf', [STRING, STRING, INT], INT, (values) => search('indexOf', ...values)),
  overload('.lastIndexOf', [STRING, STRING], INT, (values, budget) => searchBack(budget, ...values)),
  overload('.lastIndexOf', [STRING, STRING, INT], INT, (values, budget) => searchBack(budget, ...values)),
  overload('.lowerAscii', [STRING], STRING, ([text]) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase())),
  overload('.upperAscii', [STRING], STRING, ([text]) => text.replace(/[a-z]+/g, (run) => run.toUpperCase())),
  overload('.trim', [STRING], STRING, ([text]) => trim(text)),
  overload('.replace', [STRING, STRING, STRING], STRING, (values, budget) => replace(budget, ...values)),
  overload('.replace', [STRING, STRING, STRING, INT], STRING, (values, budget) => replace(budget, ...values)),
  overload('.split', [STRING, STRING], STRINGS, (values, budget) => split(budget, ...values)),
  overload('.split', [STRING, STRING, INT], STRINGS, (values, budget) => split(budget, ...values)),
  overload('.join', [STRINGS], STRING, ([list]) => textsOf(list).join('')),
  overload('.join', [STRINGS, STRING], STRING, ([list, separator], budget) => join(budget, textsOf(list), separator)),
  overload('strings.quote', [STRING], STRING, ([text]) => quote(text)),
];
