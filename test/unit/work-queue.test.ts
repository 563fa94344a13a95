import { expect } from 'chai';
import { DONE, failed, NOT_YET } from '../../src/queue/result.ts';
import { MAX_IN_FLIGHT, WorkQueue } from '../../src/queue/work-queue.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { FakeClock } from '../simulation/clock.ts';

const failing = (cause, status, retryAfter) => failed(cause, new ApiError(status, 'no', retryAfter));
const range = (length) => Array.from({ length }, (_, index) => index);

/** A test of a queue on a fake clock. Each attempt takes `worker.takes` ms, and ends as `worker.answer(key)` says. */
const withQueue = (test) => async () => {
  const clock = new FakeClock(0);
  const attempts = [];
  let inFlight = 0;
  const worker = {
    open: true,
    takes: 10,
    answer: () => DONE,
    admit: async () => worker.open,
    async process(key, failures) {
      attempts.push({ key, failures, at: clock.now, inFlight: ++inFlight });
      await new Promise((resolve) => clock.after(worker.takes, resolve));
      inFlight--;
      return worker.answer(key);
    },
  };
  const queue = new WorkQueue(worker);
  const seen = (field) => attempts.map((attempt) => attempt[field]);
  const gaps = () => attempts.slice(1).map(({ at }, index) => at - attempts[index].at);
  const add = (keys) => keys.forEach((key) => queue.add(key));
  const restore = clock.install();
  await test({ clock, queue, worker, attempts, seen, gaps, add }).finally(restore);
};

describe('the work queue', () => {
  const scenario = (name, test) => it(name, withQueue(test));

  scenario('attempts each key once, in order, several at a time', async ({ clock, queue, seen, add }) => {
    add([...range(100), ...range(100)]);
    expect(seen('key'), 'attempts begun inside add').to.eql([]);
    await clock.run(60_000);
    expect(seen('key')).to.eql(range(100));
    expect(Math.max(...seen('inFlight'))).to.equal(MAX_IN_FLIGHT);
    expect([queue.isIdle, queue.has(0)]).to.eql([true, false]);
  });

  scenario('attempts nothing until it is admitted, and asks again by itself', async ({ clock, worker, seen, add }) => {
    worker.open = false;
    add(['a']);
    await clock.run(5000);
    expect(seen('key')).to.eql([]);
    worker.open = true;
    await clock.run(500);
    expect(seen('key')).to.eql(['a']);
  });

  scenario('never has two attempts at one key under way', async ({ clock, queue, seen }) => {
    queue.add('a');
    await clock.run(5);
    queue.add('a');
    queue.addNow('a');
    await clock.run(4);
    expect(seen('inFlight')).to.eql([1]);
  });

  for (const [title, meanwhile] of [
    ['added', (queue) => queue.add('a')],
    ['forgotten and added', (queue) => [queue.forget('a'), queue.add('a')]],
  ]) {
    scenario(`attempts a key again that was ${title} during its attempt`, async ({ clock, queue, seen }) => {
      queue.add('a');
      await clock.run(5);
      meanwhile(queue);
      await clock.run(60_000);
      expect([seen('at'), seen('inFlight')]).to.eql([
        [0, 10],
        [1, 1],
      ]);
    });
  }

  scenario('gives a new key the next turn, ahead of every retry', async ({ clock, queue, worker, seen, add }) => {
    worker.answer = () => failing('refused', 422);
    add(range(300));
    await clock.run(200);
    worker.open = false;
    await clock.run(5000);
    queue.add('new');
    worker.open = true;
    await clock.run(1000);
    expect(seen('key').indexOf('new')).to.equal(300);
  });

  scenario(
    'keeps a place for a new key while slow refusals are retried',
    async ({ clock, queue, worker, ...given }) => {
      Object.assign(worker, { takes: 10_000, answer: () => failing('refused', 422) });
      given.add(range(300));
      await clock.run(205_000);
      queue.add('new');
      await clock.run(1);
      expect(given.attempts.at(-1)).to.include({ key: 'new', at: 205_000 });
    },
  );

  for (const [status, longest] of [
    [403, 15_000],
    [422, 60_000],
  ]) {
    scenario(`backs off after a ${status}, with jitter, up to ${longest / 1000} s`, async (given) => {
      given.worker.answer = () => failing('refused', status);
      given.add(['a']);
      await given.clock.run(20 * longest);
      const [first, ...later] = given.gaps();
      expect(first).to.be.within(500, 1010);
      for (const gap of later.slice(6)) expect(gap).to.be.within(longest / 2, longest + 10);
      expect(new Set(later.slice(6)).size).to.be.above(5);
      expect(given.seen('failures')).to.eql(range(given.attempts.length));
    });
  }

  scenario('cuts a back-off short on request, but not for a change', async ({ clock, queue, worker, seen }) => {
    worker.answer = () => failing('refused', 403);
    queue.add('a');
    await clock.run(100);
    queue.add('a');
    await clock.run(100);
    queue.addNow('a');
    await clock.run(100);
    expect(seen('at')).to.eql([0, 200]);
  });

  scenario('after a conflict, waits for a change or else 15 s', async ({ clock, queue, worker, seen }) => {
    worker.answer = () => failing('conflict', 409);
    queue.add('a');
    await clock.run(3000);
    queue.add('a');
    await clock.run(16_000);
    expect(seen('at')).to.eql([0, 3000, 18_010]);
  });

  scenario('tries again at once if the change came before the conflict', async ({ clock, queue, worker, ...given }) => {
    worker.answer = () => failing('conflict', 409);
    queue.add('a');
    await clock.run(5);
    queue.add('a');
    await clock.run(1000);
    expect(given.seen('at')).to.eql([0, 10]);
    expect(given.seen('failures')).to.eql([0, 0]);
  });

  scenario('does not count a withdrawn write as a failure', async ({ clock, worker, seen, add }) => {
    worker.answer = () => NOT_YET;
    add(['a']);
    await clock.run(1200);
    expect(seen('failures')).to.eql([0, 0, 0]);
  });

  scenario('sends nothing for as long as Retry-After asks', async ({ clock, worker, seen, add }) => {
    worker.answer = (key) => (key === 'a' && clock.now < 100 ? failing('unavailable', 429, 7000) : DONE);
    add(['a']);
    await clock.run(20);
    add(['b']);
    await clock.run(6900);
    expect(seen('key')).to.eql(['a']);
    await clock.run(2000);
    expect(seen('key')).to.have.members(['a', 'a', 'b']);
  });

  scenario('eases off during an outage, and comes back without a storm', async ({ clock, worker, attempts, add }) => {
    worker.answer = () => failing('unavailable', 503);
    add(range(800));
    await clock.run(120_000);
    expect(attempts.splice(0).length).to.be.below(MAX_IN_FLIGHT + 44);

    worker.answer = () => DONE;
    await clock.run(30_000);
    expect(attempts.map(({ key }) => key)).to.have.members(range(800));
    expect(Math.max(...attempts.slice(0, 8).map(({ inFlight }) => inFlight))).to.be.at.most(4);
    expect(Math.max(...attempts.map(({ inFlight }) => inFlight))).to.equal(MAX_IN_FLIGHT);
  });

  scenario('drops a forgotten key, be it waiting, under way or backing off', async ({ clock, queue, ...given }) => {
    given.worker.answer = () => failing('refused', 403);
    queue.add('backing off');
    await clock.run(20);
    queue.add('under way');
    await clock.run(5);
    queue.add('waiting');
    for (const key of ['waiting', 'under way', 'backing off']) queue.forget(key);
    await clock.run(60_000);
    expect(given.seen('key')).to.eql(['backing off', 'under way']);
  });

  scenario('begins nothing after it is stopped', async ({ clock, queue, worker, seen, add }) => {
    worker.answer = () => failing('refused', 403);
    add(range(MAX_IN_FLIGHT + 4));
    await clock.run(5);
    queue.stop();
    queue.add('late');
    await clock.run(60_000);
    expect(seen('key')).to.eql(range(MAX_IN_FLIGHT));
  });
});
