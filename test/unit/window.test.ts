import { expect } from 'chai';
import { Scheduler } from '../../src/controller/scheduler.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { DAY, HOUR, MINUTE } from '../../src/runtime/duration.ts';
import { formatTime } from '../../src/runtime/timestamp.ts';
import { kinds } from '../support/fixtures.ts';

const policyWith = (spec) =>
  compilePolicy('p', { targets: [kinds.Job], namespaces: ['ci'], ttl: '1h', ...spec }).policy;
const NIGHTLY = { schedule: '0 2 * * *', window: '3h' };
const day = (time) => Date.parse(`2027-01-05T${time}:00Z`);
const target = { policyViews: { views: [], counted: [], isComplete: true }, sweepEnded() {} };
const running = (status) => ({ metadata: { generation: 1 }, status: { observedGeneration: 1, ...status } });

/** Runs a scheduler minute by minute, and gives each stretch for which it is in its window, in UTC. */
function windows(scheduler, from, duration) {
  const edges = [];
  for (let now = from; now <= from + duration; now += MINUTE) {
    scheduler.run(now, target);
    if (scheduler.isInWindow(now) !== (edges.length % 2 === 1)) edges.push(formatTime(now).slice(11, 16));
  }
  return edges.join(' ').replace(/(\S+) (\S+)/g, '$1-$2');
}

const started = (spec, now, stored = running()) => new Scheduler(policyWith(spec), stored, now);

describe('windows', () => {
  it('open at each tick, for their length', () => {
    expect(windows(started(NIGHTLY, day('00:00')), day('00:00'), 2 * DAY)).to.equal('02:00-05:00 02:00-05:00');
  });

  it("run from the tick's nominal time, however late the operator starts", () => {
    const missed = running({ nextSweepTime: formatTime(day('02:00')) });
    expect(windows(started(NIGHTLY, day('04:30'), missed), day('04:30'), 9 * HOUR)).to.equal('04:30-05:00');
    expect(windows(started(NIGHTLY, day('05:00'), missed), day('05:00'), 9 * HOUR)).to.equal('');
  });

  it('are taken up again after a restart', () => {
    const served = running({ lastSweepTime: formatTime(day('02:00')), nextSweepTime: formatTime(day('02:00') + DAY) });
    expect(windows(started(NIGHTLY, day('03:00'), served), day('03:00'), 9 * HOUR)).to.equal('03:00-05:00');
  });

  it('stay open through an edit, at the new length, unless the schedule has changed', () => {
    const before = started(NIGHTLY, day('01:00'));
    windows(before, day('01:00'), 2 * HOUR);
    for (const [change, expected] of [
      [{ window: '2h' }, '03:00-04:00'],
      [{ schedule: '0 23 * * *' }, ''],
    ]) {
      const after = started({ ...NIGHTLY, ...change }, day('03:00'));
      after.resume(before, ['uid'], day('03:00'));
      expect(windows(after, day('03:00'), 9 * HOUR)).to.equal(expected);
    }
  });

  it('open once on request', () => {
    const scheduler = started(NIGHTLY, day('12:00'));
    scheduler.request(day('12:00'));
    expect(windows(scheduler, day('12:00'), 9 * HOUR)).to.equal('12:00-15:00');
  });

  for (const [change, night, expected] of [
    ['skip', '2027-03-27T22:00:00Z', '01:30-01:50'],
    ['repeat', '2027-10-30T22:00:00Z', '00:30-00:50'],
  ]) {
    it(`open exactly once in the night when the clocks ${change} their time`, () => {
      const spec = { schedule: '30 2 * * *', timeZone: 'Europe/Berlin', window: '20m' };
      expect(windows(started(spec, Date.parse(night)), Date.parse(night), 8 * HOUR)).to.equal(expected);
    });

    it(`open in each hour of that night, if their schedule is hourly and the clocks ${change} one`, () => {
      const spec = { schedule: '30 * * * *', timeZone: 'Europe/Berlin', window: '20m' };
      expect(windows(started(spec, Date.parse(night)), Date.parse(night), 8 * HOUR).split(' ')).to.have.length(8);
    });
  }

  it('open once on each day of a year, at any time of night in any zone', () => {
    const zones = ['America/New_York', 'America/Santiago', 'America/Havana', 'Australia/Lord_Howe', 'Africa/Cairo'];
    for (const timeZone of zones) {
      for (const time of ['0 0', '30 1', '15 2', '30 23']) {
        const { schedule } = policyWith({ schedule: `${time} * * *`, timeZone, window: '1h' });
        const ticks = [schedule.next(Date.UTC(2027, 0, 1))];
        while (ticks.length < 366) ticks.push(schedule.next(ticks.at(-1)));
        const gaps = ticks.slice(1).map((tick, index) => tick - ticks[index]);
        expect([Math.min(...gaps) >= 23 * HOUR, Math.max(...gaps) <= 25 * HOUR], `${time} ${timeZone}`).to.eql([
          true,
          true,
        ]);
      }
    }
  });
});
