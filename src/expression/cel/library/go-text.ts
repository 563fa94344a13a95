// Values to and from text as Go's strconv and time have them. JavaScript's own parsers make a value of almost anything.
import { fail } from '../failure.ts';
import { Duration, NANOS_PER_SECOND, Timestamp } from '../value.ts';

export function parseBool(text: string): boolean {
  if (['1', 't', 'T', 'true', 'True', 'TRUE'].includes(text)) return true;
  return ['0', 'f', 'F', 'false', 'False', 'FALSE'].includes(text) ? false : fail('the text is not a boolean');
}

export function parseInteger(text: string, { signed }: { signed: boolean }): bigint {
  const [, sign, digits] = /^([+-])?0*(\d{1,20})$/.exec(text) ?? [];
  if (digits === undefined || (sign && !signed)) fail('the text is not an integer');
  return sign === '-' ? -BigInt(digits) : BigInt(digits);
}

export function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : fail('the text is not a number');
}

/** As `%g`. */
export function formatDouble(value: number): string {
  if (Number.isNaN(value)) return 'NaN';
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}

const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(?:Z|([+-]\d\d:\d\d))$/;

export function parseTimestamp(text: string): Timestamp {
  const [, clock = '', fraction = '', zone = '+00:00'] = RFC_3339.exec(text) ?? [];
  const [date, offset] = [new Date(`${clock}Z`), parseOffset(zone)];
  // Date takes February 30 for a day in March.
  if (offset === undefined || Number.isNaN(date.getTime()) || date.toISOString().slice(0, 19) !== clock) {
    fail('the text is not an RFC 3339 time');
  }
  const seconds = BigInt(date.getTime() / 1000 - offset);
  return new Timestamp(seconds * NANOS_PER_SECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')), offset);
}

/** The seconds in `+05:30`. */
export function parseOffset(text: string): number | undefined {
  const [, sign, hours, minutes] = /^([+-])([01]\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  return sign === undefined ? undefined : (sign === '-' ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
}

export function formatTimestamp({ seconds, nanosOfSecond, offset }: Timestamp): string {
  const iso = (at: number) => new Date(at * 1000).toISOString();
  const clock = iso(Number(seconds) + offset);
  if (clock.startsWith('+')) fail('timestamp overflow');
  const fraction = `.${String(nanosOfSecond).padStart(9, '0')}`.replace(/\.?0*$/, '');
  const zone = offset === 0 ? 'Z' : `${offset < 0 ? '-' : '+'}${iso(Math.abs(offset)).slice(11, 16)}`;
  return `${clock.slice(0, 19)}${fraction}${zone}`;
}

const NANOS = new Map(Object.entries({ ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12 }));

export function parseDuration(text: string): Duration {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return new Duration(0n);
  let [nanos, read] = [0n, 0];
  for (const [term, whole = '', fraction = '', name = ''] of unsigned.matchAll(
    /(\d{0,20})(?:\.(\d{0,18}))?([^\d.]+)/gy,
  )) {
    const unit = NANOS.get(name);
    if (unit === undefined || whole + fraction === '') break;
    // Go too works out the fraction in floating point.
    nanos +=
      BigInt(whole) * BigInt(unit) + BigInt(Math.trunc(Number(fraction) * (unit / Number(`1e${fraction.length}`))));
    read += term.length;
  }
  if (read === 0 || read < unsigned.length) fail('the text is not a duration, such as 1h30m');
  return new Duration(text.startsWith('-') ? -nanos : nanos);
}

export function formatDuration({ nanos }: Duration): string {
  const seconds = Number(nanos / NANOS_PER_SECOND) + Number(nanos % NANOS_PER_SECOND) / 1e9;
  // Below a microsecond, String() would give an exponent.
  return `${seconds !== 0 && Math.abs(seconds) < 1e-6 ? seconds.toFixed(9).replace(/0+$/, '') : seconds}s`;
}
