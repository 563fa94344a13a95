import { expect } from 'chai';
import fc from 'fast-check';
import { ServerClock } from '../../src/kube/server-clock.ts';
import { FakeClock } from '../simulation/clock.ts';

const DAY = 86_400_000;

/** Runs `use` on a machine whose wall clock is off by `skew`. `time.now` is the server's time. */
async function withSkew(skew, use) {
  const time = new FakeClock();
  const clock = new ServerClock();
  async function exchange({ there = 0, back = 0, serverShift = 0 } = {}) {
    const sentAt = performance.now();
    await time.run(there);
    const header = new Date(time.now + serverShift).toUTCString();
    await time.run(back);
    clock.learn(header, sentAt);
  }
  const restore = time.install({ skew });
  await use({ time, clock, exchange }).finally(restore);
}

describe("the API server's clock", () => {
  it("is this machine's until a reply gives a date", () =>
    withSkew(DAY, async ({ time, clock }) => {
      for (const header of [undefined, '', 'yesterday']) clock.learn(header, performance.now());
      expect(clock.now()).to.equal(time.now + DAY);
    }));

  it('is never early, nor later than a second and the second quickest reply, whatever this machine believes', () => {
    const delay = fc.nat(20_000);
    const exchanges = fc.array(fc.record({ there: delay, back: delay, pause: delay }), { minLength: 1 });
    const holds = fc.asyncProperty(fc.integer({ min: -DAY, max: DAY }), exchanges, (skew, all) =>
      withSkew(skew, async ({ time, clock, exchange }) => {
        const delays = [];
        for (const { pause, ...legs } of all) {
          await exchange(legs);
          await time.run(pause);
          delays.push(legs.back);
          const [quickest, second = quickest] = delays.sort((a, b) => a - b);
          expect(time.now - clock.now()).to.be.within(0, 999 + second);
          expect(clock.isSure).to.equal(delays.length > 1);
        }
      }),
    );
    return fc.assert(holds, { seed: 1 });
  });

  it('closes in on the true time as replies fall on different parts of a second', () =>
    withSkew(0, async ({ time, clock, exchange }) => {
      await exchange({ there: 930 });
      expect(time.now - clock.now()).to.equal(930);
      await exchange({ there: 80 });
      await exchange({ there: 10 });
      expect(time.now - clock.now()).to.equal(20);
    }));

  for (const [direction, serverShift] of Object.entries({ back: -DAY, forward: DAY })) {
    it(`follows after a minute when the server's clock is set ${direction}, and is unsure until then`, () =>
      withSkew(0, async ({ time, clock, exchange }) => {
        for (const there of [0, 0]) await exchange({ there });
        for (const there of [0, 30_000, 29_000]) await exchange({ there, serverShift });
        expect([clock.now(), clock.isSure]).to.eql([time.now, false]);
        await exchange({ there: 1000, serverShift });
        expect([clock.now(), clock.isSure]).to.eql([time.now + serverShift, true]);
      }));

    it(`does not follow one of several servers whose clock is set ${direction}`, () =>
      withSkew(0, async ({ time, clock, exchange }) => {
        for (let round = 0; round < 5; round++) {
          for (const there of [1000, 1000]) await exchange({ there });
          expect(clock.isSure).to.equal(true);
          for (const there of [10_000, 10_000, 10_000]) await exchange({ there, serverShift });
          expect(clock.now()).to.equal(time.now);
        }
      }));
  }

  it('is never sure of an early time for one wrong reply, wherever that comes and however wrong it is', () => {
    const exchanges = fc.array(fc.record({ there: fc.nat(2000), back: fc.nat(2000) }), { minLength: 2 });
    const shift = fc.oneof(fc.integer({ min: -5000, max: 5000 }), fc.integer({ min: -2 * DAY, max: 2 * DAY }));
    const holds = fc.asyncProperty(exchanges, fc.nat(), shift, (all, pick, serverShift) =>
      withSkew(0, async ({ time, clock, exchange }) => {
        for (const [index, legs] of all.entries()) {
          await exchange({ ...legs, serverShift: index === pick % all.length ? serverShift : 0 });
          if (!clock.isProvisional) expect(clock.now()).to.be.at.most(time.now);
        }
      }),
    );
    return fc.assert(holds, { seed: 1, numRuns: 500 });
  });

  it("does not move when this machine's wall clock jumps", () =>
    withSkew(0, async ({ time, clock, exchange }) => {
      await exchange();
      Date.now = () => time.now + DAY;
      await time.run(500);
      expect(clock.now()).to.equal(time.now);
    }));
});
