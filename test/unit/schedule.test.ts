import { expect } from 'chai';
import { formatTime } from '../../src/runtime/timestamp.ts';
import { MINUTE } from '../../src/runtime/duration.ts';
import { parseSchedule, parseTimeZone } from '../../src/policy/schedule.ts';

function ticks(text, zone, from, count) {
  const schedule = parseSchedule(text, zone);
  let at = Date.parse(from);
  return Array.from({ length: count }, () => formatTime((at = schedule.next(at))).slice(5, 16));
}

describe('schedules', () => {
  it('ticks in UTC by default, strictly after the given time', () => {
    expect(ticks('0 3 * * *', undefined, '2027-01-05T03:00:00Z', 2)).to.eql(['01-06T03:00', '01-07T03:00']);
  });

  it('knows @hourly and its kin', () => {
    const first = {
      ...{ hourly: '01-05T11:00', daily: '01-06T00:00', midnight: '01-06T00:00', weekly: '01-10T00:00' },
      ...{ monthly: '02-01T00:00', yearly: '01-01T00:00', annually: '01-01T00:00' },
    };
    for (const [name, tick] of Object.entries(first)) {
      expect(ticks(`@${name}`, undefined, '2027-01-05T10:20:00Z', 1), name).to.eql([tick]);
    }
  });

  it('reads steps, names and ? as a CronJob does', () => {
    expect(ticks('5/30 * * * *', undefined, '2027-01-05T10:00:00Z', 3)).to.eql([
      '01-05T10:05',
      '01-05T10:35',
      '01-05T11:05',
    ]);
    expect(ticks('0 0 ? feb MON', undefined, '2027-01-05T10:00:00Z', 2)).to.eql(['02-01T00:00', '02-08T00:00']);
  });

  it('ticks on either day when both the day of the month and of the week are given', () => {
    expect(ticks('0 0 7 * FRI', undefined, '2027-01-05T10:00:00Z', 2)).to.eql(['01-07T00:00', '01-08T00:00']);
  });

  it('leaves the day to the other field if one has a star without a step above 1, as a CronJob does', () => {
    for (const days of ['*', '?', '*/1', '?/1', '7,*']) {
      expect(ticks(`0 3 ${days} * 2`, undefined, '2027-01-05T10:00:00Z', 2), days).to.eql([
        '01-12T03:00',
        '01-19T03:00',
      ]);
    }
    expect(ticks('0 3 9 * */1', undefined, '2027-01-05T10:00:00Z', 2)).to.eql(['01-09T03:00', '02-09T03:00']);
    expect(ticks('0 3 */10 * 2', undefined, '2027-01-05T10:00:00Z', 2)).to.eql(['01-11T03:00', '01-12T03:00']);
  });

  it('ends the week on Saturday, and takes a step of any size', () => {
    expect(ticks('0 3 * * 5/1', undefined, '2027-01-08T10:00:00Z', 2)).to.eql(['01-09T03:00', '01-15T03:00']);
    expect(ticks('0 3 * * 0-sun', undefined, '2027-01-08T10:00:00Z', 2)).to.eql(['01-10T03:00', '01-17T03:00']);
    expect(ticks('*/90 3 * * *', undefined, '2027-01-08T10:00:00Z', 2)).to.eql(['01-09T03:00', '01-10T03:00']);
  });

  it('takes 7, L, W and a bare step, which a CronJob does not', () => {
    for (const [text, tick] of [
      ['0 3 * * 7', '01-10T03:00'],
      ['0 3 */1 * 7', '01-10T03:00'],
      ['0 3 * * fri-sun', '01-08T03:00'],
      ['0 3 L * *', '01-31T03:00'],
      ['0 3 LW * *', '01-29T03:00'],
      ['0 3 9W * *', '01-08T03:00'],
      ['0 3 * * 2L', '01-26T03:00'],
      ['/20 * * * *', '01-05T10:20'],
    ]) {
      expect(ticks(text, undefined, '2027-01-05T10:00:00Z', 1), text).to.eql([tick]);
    }
  });

  it('is refused if a star in a step leaves only a day that never comes', () => {
    expect(() => parseSchedule('0 0 30 2 */1')).to.throw(/never comes/);
  });

  it('does not tick on the day when the clocks skip its time', () => {
    expect(ticks('30 2 * * *', 'Europe/Berlin', '2027-03-27T00:00:00Z', 2)).to.eql(['03-27T01:30', '03-29T00:30']);
  });

  it('ticks twice on the day when the clocks repeat its time', () => {
    expect(ticks('30 2 31 10 *', 'Europe/Berlin', '2027-01-01T00:00:00Z', 2)).to.eql(['10-31T00:30', '10-31T01:30']);
  });

  const changes = [
    ['Europe/Berlin', '2027-03-28T01:00:00Z'],
    ['Europe/Berlin', '2027-10-31T01:00:00Z'],
    ['America/New_York', '2027-03-14T07:00:00Z'],
    ['America/New_York', '2027-11-07T06:00:00Z'],
    ['America/Santiago', '2024-04-07T03:00:00Z'],
    ['America/Santiago', '2024-09-08T04:00:00Z'],
  ];
  for (const [zone, change] of changes) {
    it(`ticks whenever the clocks show its time around ${change} in ${zone}`, () => {
      const clock = new Intl.DateTimeFormat('en-GB', { timeZone: zone, timeStyle: 'short' });
      const quarters = Array.from({ length: 300 }, (_, index) => Date.parse(change) + (index - 100) * 15 * MINUTE);
      for (const [text, shown] of [
        ['*/15 * * * *', /./],
        ['0 0 * * *', /00:00/],
        ['30 1 * * *', /01:30/],
        ['15 2,23 * * *', /(02|23):15/],
      ]) {
        const schedule = parseSchedule(text, zone);
        const wanted = quarters.filter((at) => shown.test(clock.format(at)));
        for (const now of quarters.slice(0, 110)) {
          expect(schedule.next(now), `${text} after ${formatTime(now)}`).to.equal(wanted.find((at) => at > now));
        }
      }
    });
  }

  it('refuses a value out of range, a day that never comes and an unknown zone', () => {
    expect(() => parseSchedule('61 * * * *')).to.throw(/Write five fields/);
    expect(() => parseSchedule('0 0 31 4 *')).to.throw(/never comes/);
    expect(() => parseTimeZone('Mars/Olympus')).to.throw(/IANA/);
  });
});
