import { DAY, SECOND } from '../../../runtime/duration.ts';
import { findZone } from '../../../runtime/zone.ts';
import { fail } from '../failure.ts';
import { DURATION, INT, STRING, TIMESTAMP } from '../type.ts';
import { Duration, NANOS_PER_SECOND, Timestamp } from '../value.ts';
import { parseOffset } from './go-text.ts';
import { overload, type Overload } from './overload.ts';

const STEPS_PER_ZONE = 50;

const PARTS: Record<string, (clock: Date) => number> = {
  getFullYear: (clock) => clock.getUTCFullYear(),
  getMonth: (clock) => clock.getUTCMonth(),
  getDayOfYear: (clock) => (clock.getTime() - new Date(clock).setUTCMonth(0, 1)) / DAY,
  getDayOfMonth: (clock) => clock.getUTCDate() - 1,
  getDate: (clock) => clock.getUTCDate(),
  getDayOfWeek: (clock) => clock.getUTCDay(),
  getHours: (clock) => clock.getUTCHours(),
  getMinutes: (clock) => clock.getUTCMinutes(),
  getSeconds: (clock) => clock.getUTCSeconds(),
  getMilliseconds: (clock) => clock.getUTCMilliseconds(),
};

const UNITS: Record<string, bigint> = {
  getHours: 3600n * NANOS_PER_SECOND,
  getMinutes: 60n * NANOS_PER_SECOND,
  getSeconds: NANOS_PER_SECOND,
  getMilliseconds: NANOS_PER_SECOND / 1000n,
};

/** What the clocks of a zone show, as a Date in UTC. */
function clockIn(zone: string, { seconds, nanosOfSecond }: Timestamp): Date {
  const instant = Number(seconds) * SECOND + Number(nanosOfSecond / 1_000_000n);
  if (zone === 'UTC') return new Date(instant);
  const fixed = parseOffset(zone);
  if (fixed !== undefined) {
    // Kubernetes takes the sign from the hours, and so loses that of -00:30.
    return zone.startsWith('-00') && fixed !== 0 ? fail('unknown time zone') : new Date(instant + fixed * SECOND);
  }
  // Unlike Go, Intl takes abbreviations, and names in any case.
  const named = /^[A-Z][a-z]+(\/[A-Z][\w+-]*)+$/.test(zone) ? findZone(zone) : undefined;
  if (!named || (named.name !== zone && named.name.toLowerCase() === zone.toLowerCase())) fail('unknown time zone');
  if (instant < 0) fail('time zone databases differ before 1970');
  return new Date(instant + named.offsetAt(instant));
}

const shift = ({ nanos, offset }: Timestamp, by: bigint) => new Timestamp(nanos + by, offset);

export const times: readonly Overload[] = [
  overload('+', [DURATION, DURATION], DURATION, ([a, b]) => new Duration(a.nanos + b.nanos)),
  overload('-', [DURATION, DURATION], DURATION, ([a, b]) => new Duration(a.nanos - b.nanos)),
  overload('+', [TIMESTAMP, DURATION], TIMESTAMP, ([time, { nanos }]) => shift(time, nanos)),
  overload('+', [DURATION, TIMESTAMP], TIMESTAMP, ([{ nanos }, time]) => shift(time, nanos)),
  overload('-', [TIMESTAMP, DURATION], TIMESTAMP, ([time, { nanos }]) => shift(time, new Duration(-nanos).nanos)),
  overload('-', [TIMESTAMP, TIMESTAMP], DURATION, ([a, b]) => new Duration(a.nanos - b.nanos)),

  ...Object.entries(PARTS).flatMap(([name, partOf]) => [
    overload(`.${name}`, [TIMESTAMP], INT, ([time]) => BigInt(partOf(clockIn('UTC', time)))),
    overload(`.${name}`, [TIMESTAMP, STRING], INT, ([time, zone], budget) => {
      budget.spend(STEPS_PER_ZONE);
      return BigInt(partOf(clockIn(zone, time)));
    }),
  ]),
  ...Object.entries(UNITS).map(([name, unit]) => overload(`.${name}`, [DURATION], INT, ([{ nanos }]) => nanos / unit)),
];
