import { HOUR, MINUTE, SECOND, type Duration, type Instant } from './duration.ts';

export interface Zone {
  /** As the time zone database spells it. */
  readonly name: string;
  /** How far its clocks are ahead of UTC. */
  offsetAt(instant: Instant): Duration;
}

/** Spares loading the time zone database. */
export const UTC: Zone = { name: 'UTC', offsetAt: () => 0 };

/** A formatter takes tens of KiB, so there is one for each zone, however it is spelt. */
const zones = new Map<string, Zone>();

/** The zone with this IANA name, in any case. */
export function findZone(name: string): Zone | undefined {
  const key = name.toLowerCase();
  const zone = zones.get(key) ?? loadZone(name);
  if (zone) zones.set(key, zone);
  return zone;
}

function loadZone(timeZone: string): Zone | undefined {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return undefined;
  }
  return {
    name: format.resolvedOptions().timeZone,
    offsetAt(instant) {
      const [, sign, hours = 0, minutes = 0, seconds = 0] =
        /GMT(.)(\d+):(\d+)(?::(\d+))?/.exec(format.format(instant)) ?? [];
      return (sign === '+' ? 1 : -1) * (Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND);
    },
  };
}
