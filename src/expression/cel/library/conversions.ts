import { fail } from '../failure.ts';
import { BOOL, BYTES, DOUBLE, DURATION, DYN, INT, STRING, TIMESTAMP, TYPE, typeOf, UINT } from '../type.ts';
import { int64, NANOS_PER_SECOND, Timestamp, TypeName, Uint } from '../value.ts';
import {
  formatDouble,
  formatDuration,
  formatTimestamp,
  parseBool,
  parseDouble,
  parseDuration,
  parseInteger,
  parseTimestamp,
} from './go-text.ts';
import { overload, type Overload } from './overload.ts';

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    return fail('the bytes are not UTF-8');
  }
}

function truncate(value: number, inRange: boolean): bigint {
  return inRange ? BigInt(Math.trunc(value)) : fail('integer overflow');
}

export const conversions: readonly Overload[] = [
  overload('dyn', [DYN], DYN, ([value]) => value),
  overload('type', [DYN], TYPE, ([value]) => new TypeName(typeOf(value).name)),

  overload('bool', [BOOL], BOOL, ([value]) => value),
  overload('bool', [STRING], BOOL, ([text]) => parseBool(text)),

  overload('int', [INT], INT, ([value]) => value),
  overload('int', [UINT], INT, ([{ value }]) => int64(value)),
  overload('int', [DOUBLE], INT, ([value]) => truncate(value, Math.abs(value) < 2 ** 63)),
  overload('int', [STRING], INT, ([text]) => int64(parseInteger(text, { signed: true }))),
  overload('int', [TIMESTAMP], INT, ([{ seconds }]) => seconds),
  overload('int', [DURATION], INT, ([{ nanos }]) => nanos),

  overload('uint', [UINT], UINT, ([value]) => value),
  overload('uint', [INT], UINT, ([value]) => new Uint(value)),
  overload('uint', [DOUBLE], UINT, ([value]) => new Uint(truncate(value, value >= 0 && value < 2 ** 64))),
  overload('uint', [STRING], UINT, ([text]) => new Uint(parseInteger(text, { signed: false }))),

  overload('double', [DOUBLE], DOUBLE, ([value]) => value),
  overload('double', [INT], DOUBLE, ([value]) => Number(value)),
  overload('double', [UINT], DOUBLE, ([{ value }]) => Number(value)),
  overload('double', [STRING], DOUBLE, ([text]) => parseDouble(text)),

  overload('string', [STRING], STRING, ([text]) => text),
  overload('string', [BOOL], STRING, ([value]) => String(value)),
  overload('string', [INT], STRING, ([value]) => String(value)),
  overload('string', [UINT], STRING, ([{ value }]) => String(value)),
  overload('string', [DOUBLE], STRING, ([value]) => formatDouble(value)),
  overload('string', [BYTES], STRING, ([bytes]) => decode(bytes)),
  overload('string', [TIMESTAMP], STRING, ([time]) => formatTimestamp(time)),
  overload('string', [DURATION], STRING, ([duration]) => formatDuration(duration)),

  overload('bytes', [BYTES], BYTES, ([bytes]) => bytes),
  overload('bytes', [STRING], BYTES, ([text]) => Buffer.from(text)),

  overload('timestamp', [TIMESTAMP], TIMESTAMP, ([time]) => time),
  overload('timestamp', [INT], TIMESTAMP, ([seconds]) => new Timestamp(seconds * NANOS_PER_SECOND)),
  overload('timestamp', [STRING], TIMESTAMP, ([text]) => parseTimestamp(text)),

  overload('duration', [DURATION], DURATION, ([duration]) => duration),
  overload('duration', [STRING], DURATION, ([text], budget) => {
    budget.spend(text.length);
    return parseDuration(text);
  }),
];
