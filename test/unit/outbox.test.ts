import { expect } from 'chai';
import { Outbox } from '../../src/notify/outbox.ts';
import { MINUTE, SECOND } from '../../src/runtime/duration.ts';
import { FakeClock } from '../simulation/clock.ts';
import { job } from '../support/messages.ts';

const TAKEN = { is: 'taken' };
const DOWN = { is: 'failed', cause: 'down' };

/** A test of an outbox on a fake clock. Its channel takes 100 ms, and answers as `far.answer(message)` says. */
const withOutbox = (test) => async () => {
  const clock = new FakeClock(0);
  const restore = clock.install();
  const far = { answer: () => TAKEN, attempts: [], taken: () => far.attempts.filter(({ is }) => is === 'taken') };
  async function send(message) {
    await new Promise((resolve) => clock.after(100, resolve));
    const delivery = far.answer(message);
    far.attempts.push({ ...message, ...delivery, at: clock.now });
    return delivery;
  }
  const ignore = () => {};
  const options = {
    sender: () => ({ policy: 'p' }),
    clock: { now: () => clock.now },
    attempted: ignore,
    failureChanged: ignore,
  };
  const outbox = new Outbox({ ...options, channel: () => ({ send }), holdsNotices: () => far.isBackedUp });
  const add = (key, more) =>
    outbox.add({ event: 'Deleted', owner: 'a', key, content: () => job(key, { uid: key }), ...more });
  await test({ clock, far, outbox, add }).finally(restore);
};

describe('an outbox', () => {
  for (const perSecond of [10_000, 500, 100]) {
    it(
      `makes at most 100 messages of 10,000 objects with 20 owners, at ${perSecond} a second, the first within 10 s`,
      withOutbox(async ({ clock, far, add }) => {
        for (let index = 0; index < 10_000; index++) {
          add(`o${index}`, { owner: `team-${index % 20}` });
          if ((index + 1) % perSecond === 0) await clock.run(SECOND);
        }
        await clock.run(10 * MINUTE);
        expect(far.attempts.length).to.be.at.most(100);
        expect(far.attempts[0].at).to.be.below(10 * SECOND);
        const names = far.attempts.flatMap(({ objects }) => objects.map(({ name }) => name));
        expect([names.length, new Set(names).size]).to.eql([10_000, 10_000]);
      }),
    );
  }

  it(
    'holds a Notice back while earlier notices wait to be placed, and no other event',
    withOutbox(async ({ clock, far, add }) => {
      far.isBackedUp = true;
      add('told', { event: 'Notice' });
      add('gone');
      await clock.run(MINUTE);
      expect(far.attempts.map(({ event }) => event)).to.eql(['Deleted']);
      far.isBackedUp = false;
      await clock.run(SECOND);
      expect(far.attempts.map(({ event }) => event)).to.eql(['Deleted', 'Notice']);
    }),
  );

  it(
    'is prompt again after a quiet spell, and for what may not wait',
    withOutbox(async ({ clock, far, add }) => {
      for (let second = 0; second < 200; second++) await clock.run(SECOND).then(() => add(`busy-${second}`));
      for (const [wait, more] of [
        [0, { longestWait: 5 * SECOND }],
        [20 * MINUTE, {}],
      ]) {
        await clock.run(wait);
        add(`after-${wait}`, more);
        await clock.run(6 * SECOND);
        expect(far.attempts.at(-1).objects.at(-1).name).to.equal(`after-${wait}`);
      }
    }),
  );

  it(
    'repeats a message under one id, backs off, and is through within 30 s of the recovery',
    withOutbox(async ({ clock, far, outbox, add }) => {
      far.answer = () => DOWN;
      add('one');
      await clock.run(60 * MINUTE);
      expect([outbox.failure, far.attempts.length < 250]).to.eql(['down', true]);
      far.answer = () => TAKEN;
      await clock.run(30_200);
      expect([outbox.failure, far.taken().length]).to.eql([undefined, 1]);
      expect(new Set(far.attempts.map(({ id }) => id)).size).to.equal(1);
    }),
  );

  it(
    "keeps a Notice's id through its retries, though its time moves, and gives the next notice another",
    withOutbox(async ({ clock, far, add }) => {
      const notice = () => add('x', { event: 'Notice', content: () => job('x', { uid: 'x', deleteAt: clock.now }) });
      far.answer = () => (far.attempts.length < 3 ? DOWN : TAKEN);
      for (let round = 0; round < 2; round++) {
        notice();
        await clock.run(MINUTE);
      }
      expect(far.attempts.map(({ id }) => id === far.attempts[0].id)).to.eql([true, true, true, true, false]);
    }),
  );

  it(
    'sends nothing until Retry-After is over, unless the channel changes',
    withOutbox(async ({ clock, far, outbox, add }) => {
      far.answer = () => ({ ...DOWN, retryAfter: 10 * MINUTE });
      for (const owner of ['a', 'b']) add(owner, { owner });
      await clock.run(10 * MINUTE);
      expect(far.attempts).to.have.length(1);
      await clock.run(MINUTE);
      expect(far.attempts).to.have.length(2);
      far.answer = () => TAKEN;
      outbox.retryNow();
      await clock.run(SECOND);
      expect(far.taken()).to.have.length(2);
    }),
  );

  it(
    "sends the other owners' digests past one that is never taken, and goes on reporting that",
    withOutbox(async ({ clock, far, outbox, add }) => {
      far.answer = ({ owner }) => (owner === 'a' ? DOWN : TAKEN);
      for (const owner of ['a', 'b', 'c']) add(owner, { owner });
      await clock.run(MINUTE);
      expect([outbox.failure, far.taken().map(({ owner }) => owner)]).to.eql(['down', ['b', 'c']]);
    }),
  );

  it(
    'leaves out what is no longer true, and then has no failure to report',
    withOutbox(async ({ clock, far, outbox, add }) => {
      const outcomes = [];
      let content = job('one');
      far.answer = () => DOWN;
      add('one', { event: 'Notice', content: () => content, settled: (isTaken) => outcomes.push(isTaken) });
      await clock.run(MINUTE);
      content = undefined;
      far.answer = () => TAKEN;
      await clock.run(MINUTE);
      expect([outbox.failure, outcomes, far.taken()]).to.eql([undefined, [false], []]);
    }),
  );

  it(
    'holds 10,000 objects while its channel is down, and beyond that only what a deletion waits for',
    withOutbox(async ({ clock, far, add }) => {
      far.answer = () => DOWN;
      expect(Array.from({ length: 10_005 }, (_, index) => add(`o${index}`)).filter(Boolean)).to.have.length(10_000);
      expect(add('notice', { event: 'Notice', settled: () => {} })).to.equal(true);
      far.answer = () => TAKEN;
      await clock.run(MINUTE);
      expect([far.taken().flatMap(({ objects }) => objects).length, add('more')]).to.eql([10_001, true]);
    }),
  );
});
