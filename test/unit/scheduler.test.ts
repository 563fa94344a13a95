import { mock } from 'node:test';
import { expect } from 'chai';
import { Scheduler } from '../../src/controller/scheduler.ts';
import { formatTime } from '../../src/runtime/timestamp.ts';
import { HOUR, MINUTE, SECOND } from '../../src/runtime/duration.ts';
import { parseSchedule } from '../../src/policy/schedule.ts';

const day = (time) => `2027-01-05T${time}:00Z`;
const planned = (time, generation = 1) => ({
  metadata: { generation },
  status: { observedGeneration: 1, nextSweepTime: day(time) },
});
const created = (time) => ({ metadata: { generation: 1, creationTimestamp: time } });

describe('the scheduler', () => {
  function start(text, time, stored = created(time), zone = undefined) {
    let now = Date.parse(time);
    const ticks = [];
    const scheduler = new Scheduler({ schedule: parseSchedule(text, zone), spec: {} }, stored, now);
    mock.method(scheduler, 'request', (at) => ticks.push(formatTime(at)));
    return {
      scheduler,
      /** Lets time pass, in steps, and returns all ticks so far. */
      after(duration, step = 10 * SECOND) {
        for (let passed = 0; passed < duration; passed += step) scheduler.run((now += step), {});
        return ticks;
      },
    };
  }

  it('calls for a sweep at each tick', () => {
    const { scheduler, after } = start('@hourly', day('10:20'));
    expect(after(39 * MINUTE)).to.eql([]);
    expect(after(2 * HOUR)).to.eql([day('11:00'), day('12:00')]);
    expect(formatTime(scheduler.nextTick)).to.equal(day('13:00'));
  });

  it('makes up many missed ticks with one call, for the latest', () => {
    expect(start('*/10 * * * *', day('10:25'), planned('06:00')).after(MINUTE)).to.eql([day('10:20')]);
  });

  it('makes up a tick that is under an hour late, and no other', () => {
    expect(start('0 3 * * *', day('03:59'), planned('03:00')).after(MINUTE)).to.eql([day('03:00')]);
    expect(start('0 3 * * *', day('04:01'), planned('03:00')).after(MINUTE)).to.eql([]);
  });

  it('does not repeat a tick that was served before a restart', () => {
    expect(start('@hourly', day('10:05'), planned('11:00')).after(MINUTE)).to.eql([]);
  });

  it("makes up a tick since a policy's creation, but none from before it", () => {
    expect(start('@hourly', day('10:05'), created(day('09:58'))).after(MINUTE)).to.eql([day('10:00')]);
    expect(start('@hourly', day('10:05'), created(day('10:02'))).after(MINUTE)).to.eql([]);
  });

  it('makes up nothing after an edit, since the new schedule may not have held then', () => {
    expect(start('@hourly', day('10:05'), planned('10:00', 2)).after(MINUTE)).to.eql([]);
  });

  it('calls once after the process was frozen through several ticks', () => {
    expect(start('@hourly', day('10:20')).after(5 * HOUR, 5 * HOUR)).to.eql([day('15:00')]);
  });

  for (const [change, night, calls] of [
    ['skip', '2027-03-27T22:00:00Z', 0],
    ['repeat', '2027-10-30T22:00:00Z', 2],
  ]) {
    it(`calls ${calls} times, as a CronJob runs, in the night when the clocks ${change} its time`, () => {
      expect(start('30 2 * * *', night, created(night), 'Europe/Berlin').after(8 * HOUR)).to.have.length(calls);
    });

    it(`never calls twice for one tick in the night when the clocks ${change} an hour`, () => {
      const ticks = start('*/15 * * * *', night, created(night), 'Europe/Berlin').after(6 * HOUR);
      expect(ticks)
        .to.eql([...new Set(ticks)].sort())
        .and.have.length.within(20, 24);
    });
  }
});
