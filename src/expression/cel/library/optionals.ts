import { equal } from '../compare.ts';
import { fail } from '../failure.ts';
import { A, BOOL, optionalOf, UNBOUND } from '../type.ts';
import { Duration, List, Mapping, Optional, Timestamp, type Value } from '../value.ts';
import { overload, type Overload } from './overload.ts';

const ZEROS: readonly Value[] = [null, false, 0n, '', new Uint8Array(), new Duration(0n)];

function isZero(value: Value): boolean {
  if (value instanceof List) return value.size === 0;
  if (value instanceof Mapping) return value.keys().size === 0;
  // Go's zero time is the first moment of the year 1.
  if (value instanceof Timestamp) return value.seconds === -62_135_596_800n && value.nanosOfSecond === 0n;
  return ZEROS.some((zero) => equal(zero, value));
}

export const optionals: readonly Overload[] = [
  overload('optional.none', [], optionalOf(UNBOUND), () => Optional.none),
  overload('optional.of', [A], optionalOf(A), ([value]) => new Optional(value)),
  overload('optional.ofNonZeroValue', [A], optionalOf(A), ([value]) => new Optional(isZero(value) ? undefined : value)),
  overload('.hasValue', [optionalOf(A)], BOOL, ([{ value }]) => value !== undefined),
  overload('.value', [optionalOf(A)], A, ([{ value }]) =>
    value === undefined ? fail('the optional has no value') : value,
  ),
];
