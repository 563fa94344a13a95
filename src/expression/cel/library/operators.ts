import { compare, equal } from '../compare.ts';
import { fail } from '../failure.ts';
import { A, B, BOOL, BYTES, DOUBLE, INT, listOf, mapOf, ORDERED, STRING, UINT, type Type } from '../type.ts';
import { int64, toList, Uint } from '../value.ts';
import { overload, type Overload } from './overload.ts';

const ARITHMETIC: Record<string, (a: bigint, b: bigint) => bigint> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => (b === 0n ? fail('division by zero') : a / b),
  '%': (a, b) => {
    if (b === 0n) fail('modulus by zero');
    // Kubernetes fails where the quotient would overflow.
    if (b === -1n) int64(-a);
    return a % b;
  },
};

const RELATIONS: Record<string, (order: number) => boolean> = {
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

const NUMBERS: readonly Type[] = [INT, UINT, DOUBLE];
const COMPARABLE = ORDERED.flatMap((a) => (NUMBERS.includes(a) ? NUMBERS : [a]).map((b) => [a, b] as const));

export const operators: readonly Overload[] = [
  overload('!', [BOOL], BOOL, ([a]) => !a),
  overload('==', [A, A], BOOL, ([a, b]) => equal(a, b)),
  overload('!=', [A, A], BOOL, ([a, b]) => !equal(a, b)),
  ...Object.entries(RELATIONS).flatMap(([name, holds]) =>
    COMPARABLE.map((pair) => overload(name, pair, BOOL, ([a, b]) => holds(compare(a, b)))),
  ),
  overload('in', [A, listOf(A)], BOOL, ([a, list]) =>
    // Kubernetes makes a set of a constant list, and cannot hash bytes.
    BYTES.holds(a) && ![...list].every(BYTES.holds)
      ? fail('bytes are sought among other values')
      : [...list].some((item) => equal(a, item)),
  ),
  overload('in', [A, mapOf(A, B)], BOOL, ([key, map]) => map.has(key)),

  ...Object.entries(ARITHMETIC).flatMap(([name, apply]) => [
    overload(name, [INT, INT], INT, ([a, b]) => int64(apply(a, b))),
    overload(name, [UINT, UINT], UINT, ([a, b]) => new Uint(apply(a.value, b.value))),
  ]),
  overload('+', [DOUBLE, DOUBLE], DOUBLE, ([a, b]) => a + b),
  overload('-', [DOUBLE, DOUBLE], DOUBLE, ([a, b]) => a - b),
  overload('*', [DOUBLE, DOUBLE], DOUBLE, ([a, b]) => a * b),
  overload('/', [DOUBLE, DOUBLE], DOUBLE, ([a, b]) => a / b),
  overload('-', [INT], INT, ([a]) => int64(-a)),
  overload('-', [DOUBLE], DOUBLE, ([a]) => -a),

  overload('+', [STRING, STRING], STRING, ([a, b]) => a + b),
  overload('+', [BYTES, BYTES], BYTES, ([a, b]) => Buffer.concat([a, b])),
  overload('+', [listOf(A), listOf(A)], listOf(A), ([a, b]) => toList([...a, ...b], a.ordered && b.ordered)),

  ...['size', '.size'].flatMap((name) => [
    overload(name, [STRING], INT, ([text]) => BigInt(Array.from(text).length)),
    overload(name, [BYTES], INT, ([bytes]) => BigInt(bytes.length)),
    overload(name, [listOf(A)], INT, ([list]) => BigInt(list.size)),
    overload(name, [mapOf(A, B)], INT, ([map]) => BigInt(map.keys().size)),
  ]),
];
