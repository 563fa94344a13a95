import { expect } from 'chai';
import { MAX_APPROVED_UIDS } from '../../src/api/status.ts';
import { DAY } from '../../src/runtime/duration.ts';
import { explore } from '../simulation/explore.ts';
import { strangerHistory } from '../simulation/histories.ts';
import {
  apply,
  crash,
  create,
  disturb,
  edit,
  inOrder,
  LATER,
  marked,
  play,
  SOON,
  sweepNow,
  widgets,
} from '../simulation/scripts.ts';
import { kinds } from '../support/fixtures.ts';

const HISTORIES = 150;
const DEAD = 'example.com/dead';

describe('a teardown beside strangers', () => {
  const objects = [create('Widget', 'hanging', { finalizers: [DEAD] }), create('Gadget', 'database')];
  const raid = (wait) => ({ wait, do: 'deleteInside', pick: 0 });
  /** kube-system, pr-1 and hanging are there, in that order. */
  const finish = (wait) => ({ wait, do: 'change', pick: 2, change: { metadata: { finalizers: [] } } });
  const window = { schedule: LATER, window: '2s' };

  for (const [guard, spec] of Object.entries({
    schedule: { schedule: LATER },
    window,
    haltAbove: { limits: { haltAbove: 0 } },
  })) {
    it(`does not pass its ${guard} for what they have deleted`, async () => {
      const { left } = await play({
        policies: [inOrder({}, { ttl: '1h', ...spec })],
        objects: [...objects, create('Widget', 'live')],
        steps: [sweepNow(1000), raid(4000), edit(1000, { ttl: '1s' })],
      });
      expect(left).to.eql(['hanging', 'live', 'database']);
    });
  }

  it('does not begin outside its window, though it waited inside it for what they had deleted', async () => {
    const history = { policies: [inOrder({}, window)], objects, steps: [raid(0), sweepNow(2000), finish(5000)] };
    expect((await play(history)).left).to.eql(['database']);
    expect((await play({ ...history, steps: [...history.steps, sweepNow(5000)] })).left).to.eql([]);
  });

  it('begins inside its window once what they deleted has gone', async () => {
    const policies = [inOrder({}, { ...window, window: '9s' })];
    expect((await play({ policies, objects, steps: [raid(0), sweepNow(2000), finish(3000)] })).left).to.eql([]);
  });

  it('goes on outside its window after a crash once it has begun, though nothing is terminating any more', async () => {
    const steps = [sweepNow(2000), crash(4000, 3000), finish(1000)];
    expect((await play({ policies: [inOrder({}, window)], objects, steps })).left).to.eql([]);
  });

  it('stays out of the backlog after a crash once it has begun', async () => {
    const policies = [inOrder({}, { limits: { haltAbove: 0 } })];
    const steps = [sweepNow(3000), crash(4000, 3000), finish(1000)];
    expect((await play({ policies, objects, steps })).left).to.eql([]);
  });

  const keep = (wait, value) => ({ wait, do: 'change', pick: 1, change: marked('keep', value) });
  for (const [cause, ...steps] of [
    ['a keep mark', keep(4000, 'true'), keep(1000, null)],
    ['a suspension', edit(4000, { suspend: true }), edit(1000, { suspend: null })],
    [
      'an extension that came and went while no operator ran',
      crash(4000, 3000),
      { wait: 0, do: 'extend', pick: 0, until: 2 },
    ],
  ]) {
    it(`waits for the next sweep after ${cause}`, async () => {
      const history = { policies: [inOrder({}, window)], objects, steps: [sweepNow(2000), ...steps, finish(5000)] };
      expect((await play(history)).left).to.eql(['database']);
    });
  }
});

describe('a notice that was withdrawn', () => {
  const policies = [apply(kinds.Widget, { notice: '4s' })];
  const extend = { wait: 2500, do: 'extend', pick: 0, until: 3600 };
  const rollBack = (wait) => ({ wait, do: 'rollBack', pick: 0 });

  for (const isBare of [false, true]) {
    const objects = [create('Widget', 'a', { isBare })];
    const where = `on an object ${isBare ? 'without' : 'with'} managedFields`;

    it(`does not count when it is written back ${where}, after a restart or without one`, async () => {
      for (const steps of [
        [extend, rollBack(6000)],
        [extend, crash(4000), rollBack(2000)],
        [extend, crash(4000, 3000), rollBack(1000)],
      ]) {
        expect((await play({ policies, objects, steps })).counts).to.include({ notices: 2, deletes: 1 });
      }
    });

    it(`does not count after a crash if it could not be removed, ${where}`, async () => {
      const lapse = { wait: 0, do: 'waver', pick: 0, change: marked('keep', 'true'), lasts: 100 };
      const steps = [{ wait: 2500, ...disturb('patch', 4, { status: 500 }) }, lapse, crash(3000)];
      expect((await play({ policies, objects, steps })).counts).to.include({ notices: 2, deletes: 1 });
    });
  }

  it('leaves the notices of other objects standing', async () => {
    const objects = ['a', 'b'].map((name) => create('Widget', name, { isBare: true }));
    const { counts } = await play({
      policies: [apply(kinds.Widget, { notice: '9s' })],
      objects,
      steps: [extend, crash(4000)],
    });
    expect(counts).to.include({ notices: 2, deletes: 1 });
  });
});

describe('an approved backlog', () => {
  const halting = (spec) => [apply(kinds.Widget, { ...spec, limits: { haltAbove: 1, ...spec.limits } })];
  const objects = widgets('a', 'b', 'c', 'e');

  it('goes no sooner than its notices say, however often a sweep is requested', async () => {
    const steps = [sweepNow(3000), sweepNow(9000)];
    const { counts, left } = await play({ policies: halting({ notice: '2s', schedule: LATER }), objects, steps });
    expect(counts).to.include({ notices: 4 });
    expect(left).to.have.length(4);
  });

  it('goes at the tick that its notices name', async () => {
    const { counts } = await play({
      policies: halting({ notice: '1s', schedule: SOON }),
      objects,
      steps: [sweepNow(3000)],
    });
    expect(counts).to.include({ notices: 4, deletes: 4 });
  });

  for (const [what, spec] of [
    ['under notice', { notice: '9s' }],
    ['under a slow pace', { limits: { deletesPerMinute: 12 } }],
  ]) {
    it(`outlasts a crash ${what}`, async () => {
      const { left, reasons } = await play({ policies: halting(spec), objects, steps: [sweepNow(3000), crash(3000)] });
      expect(left).to.eql([]);
      expect(reasons.slice(reasons.indexOf('Active'))).not.to.include('Halted');
    });
  }

  const kept = ['f', 'g'].map((name) => create('Widget', name, { change: marked('keep', 'true') }));
  /** kube-system and pr-1 are there before the objects. */
  const mark = (value, ...picks) =>
    picks.map((pick) => ({ wait: 0, do: 'change', pick, change: marked('keep', value) }));
  const approvedThenDown = [sweepNow(3000), crash(3000, 3000)];
  const noticing = halting({ notice: '9s' });

  it('does not pass to objects that were kept, from those that are kept now', async () => {
    const steps = [...approvedThenDown, ...mark('true', 4, 5), ...mark(null, 6, 7)];
    expect((await play({ policies: noticing, objects: [...objects, ...kept], steps })).left).to.have.length(6);
  });

  for (const size of [4, MAX_APPROVED_UIDS + 1]) {
    const many = widgets(...Array.from({ length: size }, (_, index) => `w${index}`));

    it(`of ${size} does not take in what was created while no operator ran`, async () => {
      const leave = { wait: 0, do: 'delete', pick: 1 };
      const newcomers = widgets('f', 'g').map((step) => ({ wait: 0, ...step }));
      const steps = [...approvedThenDown, leave, leave, ...newcomers];
      expect((await play({ policies: noticing, objects: many, steps })).left).to.have.length(size);
    });

    it(`of ${size} does not grow by old objects that were kept when it was approved`, async () => {
      const steps = [...approvedThenDown, ...mark(null, 2, 3)];
      expect((await play({ policies: noticing, objects: [...kept, ...many], steps })).left).to.have.length(size + 2);
    });
  }
});

describe('a reply with a wrong date', () => {
  const misdate = (wait, by, times = 1) => ({ wait, do: 'misdate', by, times });

  it('brings no deadline forward, even as the first reply of all', async () => {
    for (const step of [misdate(0, 2 * DAY), misdate(3000, 2 * DAY), misdate(3000, 2 * DAY, 6)]) {
      const steps = [step, { wait: 12_000, do: 'thaw' }];
      const { counts, left } = await play({
        policies: [apply(kinds.Widget, { ttl: '1h' })],
        objects: widgets('a'),
        steps,
      });
      expect(counts['wrong dates']).to.be.above(0);
      expect(left).to.eql(['a']);
    }
  });

  it('holds up writes until a reply agrees again, since either time may be the true one', async () => {
    const steps = [
      misdate(3000, -2 * DAY, Infinity),
      { wait: 0, ...create('Widget', 'a') },
      { wait: 9000, do: 'extend', pick: 1, until: 3600 },
    ];
    expect((await play({ policies: [apply(kinds.Widget)], steps })).counts).not.to.have.property('deletes');
  });

  it('backdates no notice', async () => {
    const steps = [
      { wait: 3000, ...disturb('list', 1, { misdatedBy: -5000 }, 'CleanupFreeze') },
      { wait: 0, ...create('Widget', 'a') },
    ];
    const { counts } = await play({ policies: [apply(kinds.Widget, { notice: '9s' })], steps });
    expect(counts).to.include({ 'wrong dates': 1, notices: 1, deletes: 1 });
  });
});

describe('strangers in a simulated cluster', () => {
  it('hasten nothing by deleting inside a Namespace, writing back annotations or sending wrong dates', async () => {
    const shrink = !process.env.NO_SHRINK;
    const { failure, figures } = await explore({ seed: 1, count: HISTORIES, shrink, histories: strangerHistory });
    if (failure) expect.fail(failure);

    const least = {
      ...{ "strangers' deletes inside a Namespace": 100, 'notices written back': 30, 'wrong dates': 50 },
      ...{ 'deletes in a first step': 20, 'deletes after a notice': 30, crashes: 15 },
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });
});
