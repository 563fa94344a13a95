import { expect } from 'chai';
import fc from 'fast-check';
import { WORKING } from '../simulation/controllers.ts';
import { explore } from '../simulation/explore.ts';
import { history, restrainedHistory, teardownHistory } from '../simulation/histories.ts';
import {
  apply,
  crash,
  create,
  disturb,
  edit,
  freeze,
  held,
  inOrder,
  LATER,
  marked,
  play,
  SOON,
  sweepNow,
  widgets,
} from '../simulation/scripts.ts';
import { Simulation } from '../simulation/simulation.ts';
import { inWorld } from '../simulation/world.ts';
import { kinds, namespace, policy, widget } from '../support/fixtures.ts';

const SEED = 1;
const HISTORIES = 400;
const TEARDOWN_HISTORIES = 120;
const RESTRAINED_HISTORIES = 120;
const shrink = !process.env.NO_SHRINK;

describe('a notice in a simulated cluster', () => {
  const noticed = (parts) =>
    play({ policies: [apply(kinds.Widget, { notice: '4s' })], objects: widgets('a'), ...parts });
  const failingPatches = (wait) => ({ wait, ...disturb('patch', 2, { status: 500 }) });

  it('is one patch, and outlasts a crash and an edit', async () => {
    const { counts } = await noticed({ steps: [crash(2500), edit(1000, { limits: { haltAbove: 5 } })] });
    expect(counts).to.include({ notices: 1, 'deletes after a notice': 1 });
  });

  it('is void as a copy', async () => {
    const steps = [
      { wait: 3000, ...create('Widget', 'b') },
      { wait: 0, do: 'tamper', pick: 0, copyTo: 1 },
    ];
    expect((await noticed({ steps })).counts).to.include({ notices: 2, deletes: 2 });
  });

  it('is void under a new policy of the same name, made in the same second', async () => {
    const { counts } = await noticed({ steps: [{ wait: 800, do: 'remake', name: 'first' }] });
    expect(counts).to.include({ notices: 2, deletes: 1 });
  });

  for (const spec of [{ suspend: true }, { dryRun: true }, { ttl: 'soon' }]) {
    const pause = (lasts) => ({ wait: 0, do: 'interrupt', name: 'first', spec, lasts });
    it(`stands through ${JSON.stringify(spec)}, whether or not the operator saw that`, async () => {
      for (const steps of [[{ ...pause(300), wait: 3000 }], [crash(3000, 1000), pause(300)]]) {
        expect((await noticed({ steps })).counts).to.include({ notices: 1, deletes: 1 });
      }
    });

    it(`is renewed if it ran out during ${JSON.stringify(spec)}, whether or not the operator saw that`, async () => {
      const seen = { ...pause(8000), wait: 3000 };
      for (const steps of [[seen], [seen, crash(7000, 2000)], [crash(3000, 9000), pause(8000)]]) {
        expect((await noticed({ steps })).counts).to.include({ notices: 2, deletes: 1 });
      }
    });
  }

  it('starts afresh after a version of the policy that gave none', async () => {
    const steps = [{ wait: 3000, do: 'interrupt', name: 'first', spec: { notice: null }, lasts: 300 }];
    const policies = [apply(kinds.Widget, { ttl: '5s', notice: '5s' })];
    expect((await noticed({ policies, steps })).counts).to.include({ notices: 2, deletes: 1 });
  });

  it('is renewed if it ran out during a freeze, even one that was lifted while no operator ran', async () => {
    const thaw = (wait) => ({ wait, do: 'thaw' });
    for (const steps of [
      [freeze(3000), thaw(8000)],
      [freeze(3000, { until: 8, namespaces: ['pr-1'] })],
      [freeze(3000), crash(7000, 2000), thaw(1000)],
    ]) {
      expect((await noticed({ steps })).counts).to.include({ notices: 2, deletes: 1 });
    }
  });

  it('stands through a freeze that ends before it does, or holds elsewhere', async () => {
    for (const steps of [
      [freeze(2000), { wait: 1000, do: 'thaw' }],
      [freeze(3000, { until: 8, namespaces: ['pr-2'] })],
    ]) {
      expect((await noticed({ steps })).counts).to.include({ notices: 1, deletes: 1 });
    }
  });

  it('starts afresh after an extension, even one that ends before the notice would', async () => {
    const { counts } = await noticed({ steps: [{ wait: 2500, do: 'extend', pick: 0, until: 2 }] });
    expect(counts).to.include({ notices: 2, 'notices removed': 1, deletes: 1 });
  });

  it('starts afresh if a list showed its object unmatched, though the next edit comes at once', async () => {
    const steps = [edit(2500, { namespaces: ['pr-2'] }), edit(1700, { namespaces: ['pr-*'] })];
    expect((await noticed({ listTime: 1200, steps })).counts).to.include({ notices: 2, deletes: 1 });
  });

  it('is removed from an object that no longer matches', async () => {
    const policies = [apply(kinds.Widget, { notice: '4s', selector: { matchLabels: { env: 'test' } } })];
    const steps = [{ wait: 2500, do: 'change', pick: 2, change: { metadata: { labels: { env: 'prod' } } } }];
    const { counts, left } = await noticed({ policies, steps });
    expect(counts).to.include({ notices: 1, 'notices removed': 1 });
    expect(left).to.eql(['a']);
  });

  it('never counts again once it has lapsed, though it could not be removed in time', async () => {
    const waver = { wait: 0, do: 'waver', pick: 0, change: marked('keep', 'true'), lasts: 100 };
    const { counts } = await noticed({ steps: [failingPatches(3000), waver] });
    expect(counts).to.include({ notices: 2, deletes: 1 });
  });

  it('is not shortened by a wait for a connection', async () => {
    for (const wait of [2200, 2700, 2950]) {
      const steps = [
        { wait, ...disturb('patch', 1, { connect: 1900 }) },
        { wait: 0, ...create('Widget', 'a') },
      ];
      expect((await noticed({ objects: [], steps })).counts).to.include({ deletes: 1 });
    }
  });

  it('is not given while more objects have expired than haltAbove allows', async () => {
    const policies = [apply(kinds.Widget, { notice: '4s', limits: { haltAbove: 1 } })];
    const { counts } = await play({ policies, objects: widgets('a', 'b') });
    expect(counts).not.to.have.property('notices');
  });

  it('is not given under a freeze, but is removed', async () => {
    const steps = [freeze(1000), { wait: 0, do: 'extend', pick: 0, until: 5 }];
    expect((await noticed({ steps })).counts).to.include({ notices: 1, 'notices removed': 1 });
  });

  it('is removed from a Namespace that comes to be kept from inside, while a freeze holds it past its end', async () => {
    const steps = [freeze(1000), { wait: 8000, ...create('Gadget', 'a', { change: marked('keep', 'true') }) }];
    const { counts } = await play({
      policies: [apply(kinds.Namespace, { notice: '4s' })],
      objects: widgets('a'),
      steps,
    });
    expect(counts).to.include({ notices: 1, 'notices removed': 1 });
  });

  it('names the deadline that an extension has set while its checks were under way', async () => {
    const { counts } = await play({
      policies: [apply(kinds.Namespace, { notice: '9s', maxTtl: '12s' })],
      objects: widgets('a'),
      faults: [disturb('list', 2, { reply: 1500 }, 'Gadget')],
      steps: [{ wait: 700, do: 'extendInside', namespace: 'pr-1', until: 4 }],
    });
    expect(counts).to.include({ notices: 1, deletes: 1 });
  });

  it('comes before the first step of a teardown', async () => {
    const { counts } = await play({ policies: [inOrder({}, { notice: '4s' })], objects: held(WORKING) });
    expect(counts).to.include({ notices: 1, 'deletes after a notice': 3 });
  });
});

describe('a cascade in a simulated cluster', () => {
  const policies = [apply(kinds.Widget, { ttl: '5s' })];
  const family = (change) => [create('Widget', 'owner'), create('Widget', 'child', { owner: 0, change })];
  /** kube-system, pr-1 and the owner come before it. */
  const onChild = (wait, change) => ({ wait, do: 'change', pick: 3, change });

  it('keeps an owner for a keep mark or a time on its dependent', async () => {
    for (const change of [marked('keep', 'true'), marked('not-before', '2031-01-01T00:00:00Z')]) {
      expect((await play({ policies, objects: family(change) })).left).to.eql(['owner', 'child']);
    }
  });

  it('follows a mark that comes before the deadline, and one that goes after it', async () => {
    const [mark, unmark] = [onChild(2000, marked('keep', 'true')), onChild(6000, marked('keep', null))];
    expect((await play({ policies, objects: family(), steps: [mark] })).left).to.eql(['owner', 'child']);
    expect((await play({ policies, objects: family(), steps: [mark, unmark] })).left).to.eql([]);
  });
});

describe('a cap in a simulated cluster', () => {
  const capped = apply(kinds.Namespace, { ttl: '3s', maxTtl: '1h' });
  const extension = { do: 'extendInside', namespace: 'pr-1', until: 600 };

  it('ends whatever a time mark asks for, and leaves a keep mark and its near miss alone', async () => {
    const marks = { ttl: 'forever', 'not-before': '2031-01-01', renewed: 'soon', keep: 'true', Keep: 'false' };
    const objects = Object.entries(marks).map(([key, value]) => create('Widget', key, { change: marked(key, value) }));
    const { counts, left } = await play({ policies: [apply(kinds.Widget, { maxTtl: '6s' })], objects });
    expect(counts).to.include({ 'gone in time': 3 });
    expect(left).to.eql(['keep', 'Keep']);
  });

  it('lets not-before postpone an object', async () => {
    const steps = [{ wait: 1000, do: 'extend', pick: 0, until: 600 }];
    expect((await play({ policies: [capped], objects: widgets('a'), steps })).left).to.eql(['a']);
  });

  it('ends what a ConfigMap asks for', async () => {
    const policies = [apply(kinds.Namespace, { ttl: '3s', maxTtl: '6s' })];
    expect((await play({ policies, objects: widgets('a'), steps: [{ wait: 1000, ...extension }] })).left).to.eql([]);
  });

  it('lets a ConfigMap postpone its Namespace, also behind a silent watch', async () => {
    for (const step of [extension, { do: 'conceal', kind: 'ConfigMap', delay: Infinity, step: extension }]) {
      const { left } = await play({ policies: [capped], objects: widgets('a'), steps: [{ wait: 1000, ...step }] });
      expect(left).to.eql(['a']);
    }
  });
});

describe('a window in a simulated cluster', () => {
  const paced = (schedule, window) => apply(kinds.Widget, { schedule, window, limits: { deletesPerMinute: 30 } });
  const objects = widgets('a', 'b', 'c', 'e');

  it('closes on what a tick or a request has left', async () => {
    expect((await play({ policies: [paced(SOON, '3s')], objects, steps: [sweepNow(60_000)] })).left).to.eql([]);
    expect((await play({ policies: [paced(LATER, '3s')], objects, steps: [sweepNow(3000)] })).left).to.eql(['c', 'e']);
  });

  it('closes on a DELETE that waits for a connection', async () => {
    const faults = [disturb('delete', 1, { connect: 1900 })];
    const policies = [apply(kinds.Widget, { schedule: SOON, window: '2s' })];
    const steps = [{ wait: 6500, ...disturb('get', 1, { reply: 1500 }, 'Namespace') }];
    expect((await play({ policies, objects: widgets('a'), faults, steps })).left).to.eql(['a']);
  });

  it('is opened by a request, though the process that hears of it also takes up an earlier tick', async () => {
    const steps = [crash(6000, 4500), { wait: 2500, ...create('Widget', 'a') }, sweepNow(0)];
    expect((await play({ policies: [paced(SOON, '6s')], steps })).left).to.eql([]);
  });

  it('holds up neither a teardown that has begun nor a release', async () => {
    const finalizers = { remove: [{ name: 'example.com/dead', after: '5s' }] };
    const policies = [inOrder({}, { schedule: LATER, window: '2s', finalizers })];
    const { counts } = await play({ policies, objects: held('example.com/dead'), steps: [sweepNow(3000)] });
    expect(counts).to.include({ releases: 1, 'deletes after the last step': 1 });
  });
});

describe('a freeze in a simulated cluster', () => {
  const policies = [apply(kinds.Widget, { ttl: '5s' })];
  const objects = [create('Widget', 'a'), create('Widget', 'elsewhere', { namespace: 'pr-2' })];

  it('holds its namespaces until it ends', async () => {
    const leftUnder = async (more) => (await play({ policies, objects, steps: [freeze(1000, more)] })).left;
    expect(await leftUnder({ namespaces: ['pr-1'] })).to.eql(['a']);
    expect(await leftUnder({ until: 6 })).to.eql([]);
    expect(await leftUnder({ from: 600 })).to.eql([]);
  });

  it('leaves status once the namespaces that it holds have gone', async () => {
    const { reasons } = await play({
      policies: [apply(kinds.Gadget)],
      objects: widgets('a'),
      steps: [freeze(0, { namespaces: ['pr-*'] }), { wait: 2500, do: 'delete', pick: 0, propagation: 'Background' }],
    });
    expect(reasons).to.eql(['Frozen', 'Active']);
  });

  it('holds everywhere if it is invalid', async () => {
    const steps = [freeze(1000, { namespaces: ['pr-1'], until: '2030-13-01T00:00:00Z' })];
    expect((await play({ policies, objects, steps })).left).to.eql(['a', 'elsewhere']);
  });

  it('takes hold behind a silent watch', async () => {
    const steps = [{ wait: 2500, do: 'conceal', kind: 'CleanupFreeze', delay: Infinity, step: freeze(0) }];
    expect((await play({ policies, objects, steps })).left).to.eql(['a', 'elsewhere']);
  });

  it('takes hold of a DELETE that waits for a connection, behind a silent watch', async () => {
    const faults = [disturb('delete', 2, { connect: 4000 })];
    const steps = [{ wait: 5500, do: 'conceal', kind: 'CleanupFreeze', delay: Infinity, step: freeze(0) }];
    expect((await play({ policies, objects, faults, steps })).left).to.eql(['a', 'elsewhere']);
  });

  it('takes hold while freezes cannot be listed', async () => {
    const steps = [{ wait: 1000, ...disturb('list', Infinity, { status: 403 }, 'CleanupFreeze') }, freeze(0)];
    expect((await play({ policies, objects, steps })).left).to.eql(['a', 'elsewhere']);
  });

  it('stops a teardown and its releases', async () => {
    const finalizers = { remove: [{ name: 'example.com/dead', after: '5s' }] };
    const policies = [inOrder({ timeout: '6s' }, { finalizers })];
    const { left } = await play({ policies, objects: held('example.com/dead'), steps: [freeze(1500)] });
    expect(left).to.eql(['early', 'late']);
  });

  it('lets a sweep go on only within an hour of its tick', async () => {
    // A cut watch ends the timeline, which would look at every second of the hour.
    const cut = { wait: 0, do: 'cut', kind: 'CleanupFreeze' };
    const leftAfter = async (freezeAt, thawAt) => {
      const steps = [cut, freeze(freezeAt), { wait: thawAt - freezeAt, do: 'thaw' }];
      const policies = [apply(kinds.Widget, { schedule: '1 0 * * *' })];
      return (await play({ policies, objects: widgets('a'), steps })).left;
    };
    expect(await leftAfter(1000, 60_000)).to.eql([]);
    expect(await leftAfter(1000, 3_700_000)).to.eql(['a']);
  });

  it('ends a sweep that is still retrying after its hour', async () => {
    const attempts = async (...after) => {
      const steps = [{ wait: 0, do: 'cut', kind: 'CleanupFreeze' }, freeze(3_650_000), ...after];
      const faults = [disturb('delete', Infinity, { status: 403 })];
      const policies = [apply(kinds.Widget, { schedule: '1 0 * * *' })];
      return (await play({ policies, objects: widgets('a'), faults, steps })).counts['disturbed requests'];
    };
    const whileFrozen = await attempts();
    expect(whileFrozen).to.be.above(100);
    expect(await attempts({ wait: 50_000, do: 'thaw' })).to.equal(whileFrozen);
  });
});

describe('a teardown in a simulated cluster', () => {
  /** kube-system, pr-1, early and late are there, in that order. */
  const [NAMESPACE, LATE] = [1, 3];
  const hidden = (change) => ({ do: 'hide', kind: 'Namespace', pick: 0, delay: Infinity, change });
  const interruptions = {
    'a keep mark inside': { do: 'change', pick: LATE, change: marked('keep', 'true') },
    'an extension': { do: 'change', pick: NAMESPACE, change: marked('ttl', 'forever') },
    'a keep mark behind a silent watch': hidden(marked('keep', 'true')),
    'an extension behind a silent watch': hidden(marked('ttl', 'forever')),
    'a suspension behind a silent watch': { do: 'hide', kind: 'CleanupPolicy', pick: 0, delay: Infinity },
  };

  it('takes each step once and in order, across a crash, and counts only the Namespace', async () => {
    const { counts, left } = await play({
      policies: [inOrder()],
      objects: held(WORKING),
      steps: [{ wait: 1200, do: 'restart', clean: false, downFor: 0 }],
    });
    expect(counts).to.include({ deletes: 3, 'deletes in a later step': 1, 'counted as deleted': 1 });
    expect(left).to.eql([]);
  });

  it('waits for a step that hangs, and skips the rest only at its timeout', async () => {
    const objects = held('example.com/dead');
    expect((await play({ policies: [inOrder()], objects })).left).to.eql(['early', 'late']);
    const { counts } = await play({ policies: [inOrder({ timeout: '6s' })], objects });
    expect(counts).to.include({ deletes: 2, 'deletes at the timeout': 1 });
  });

  it("releases a step's blocker, unless an extension has arrived behind a silent watch", async () => {
    const finalizers = { remove: [{ name: 'example.com/dead', after: '6s' }] };
    const policy = inOrder();
    const history = {
      policies: [{ ...policy, spec: { ...policy.spec, finalizers } }],
      objects: held('example.com/dead'),
    };
    expect((await play(history)).left).to.eql([]);
    const steps = [{ wait: 1200, ...interruptions['an extension behind a silent watch'] }];
    expect((await play({ ...history, steps })).left).to.eql(['early', 'late']);
  });

  for (const [name, step] of Object.entries(interruptions)) {
    it(`stops for ${name}, before the next step and at the timeout`, async () => {
      for (const finalizer of [WORKING, 'example.com/dead']) {
        const steps = [{ wait: 1200, ...step }];
        const { counts, left } = await play({
          policies: [inOrder({ timeout: '6s' })],
          objects: held(finalizer),
          steps,
        });
        expect(counts).to.include({ deletes: 1 });
        expect(left).to.include('late');
      }
    });
  }

  it('does not count a Namespace that somebody else deleted after a release for its step had left', async () => {
    const finalizers = { stuckAfter: '3s', remove: [{ name: 'example.com/dead', after: '1s' }] };
    const { counts } = await play({
      policies: [inOrder({}, { finalizers })],
      objects: held('example.com/dead'),
      faults: [disturb('patch', 1, { request: 1000 }, 'Widget')],
      steps: [{ wait: 2500, do: 'delete', pick: 0, propagation: 'Background' }],
    });
    expect(counts).to.include({ releases: 1, 'counted as deleted': 0 });
  });

  it("spares an object that is marked while its step's DELETE is on the way", async () => {
    const faults = [{ do: 'race', change: marked('keep', 'true') }];
    const { left } = await play({ policies: [inOrder()], objects: held(WORKING), faults });
    expect(left).to.eql(['early', 'late']);
  });

  it('is not run twice at once by a sweep that starts in its first step', () =>
    inWorld({}, async ({ clock, store, start, requestsDuring }) => {
      for (const object of [namespace('pr-1'), ...['a', 'b', 'c'].map((name) => widget('pr-1', name))]) {
        store.create(object);
      }
      const stored = store.create(policy('previews', inOrder({}, { schedule: LATER }).spec));
      const sweep = (value) => store.patch(store.get(stored), marked('sweep-now', value));
      start(({ request }) => (request.verb === 'delete' ? { request: 300 } : undefined));
      await clock.run(1000);
      const requests = await requestsDuring(async () => {
        sweep('1');
        await clock.run(450);
        sweep('2');
        await clock.run(5000);
      });
      const deleted = requests.filter(({ verb }) => verb === 'delete').map(({ path }) => path.split('/').at(-1));
      expect(deleted).to.eql(['a', 'b', 'c', 'pr-1']);
    }));

  it('removes no finalizer once a step names a kind that is not served, though the archive is down', async () => {
    const dead = 'example.com/dead';
    const teardown = { steps: [{ targets: [kinds.Pod] }, { targets: [kinds.Widget] }] };
    const finalizers = { stuckAfter: '3s', remove: [{ name: dead, after: '1s' }] };
    const { left } = await play({
      policies: [inOrder({}, { archive: { keepFor: '4s' } })],
      objects: held(dead),
      steps: [{ wait: 1500, do: 'outage', lasts: 20_000 }, edit(12_000, { teardown, finalizers })],
    });
    expect(left).to.eql(['early', 'late']);
  });

  it('stops in the middle of a step for an extension', async () => {
    const { left } = await play({
      policies: [inOrder()],
      objects: widgets('a', 'b'),
      faults: [{ do: 'disturb', verb: 'delete', times: 1, fault: { reply: 4000 } }],
      steps: [{ wait: 2000, ...interruptions['an extension'] }],
    });
    expect(left).to.eql(['b']);
  });

  it('goes on if its Namespace was not due for a moment, while the reply to a DELETE was on its way', async () => {
    const extension = { wait: 200, do: 'extend', pick: 0, until: 2 };
    const keepMark = { wait: 1500, do: 'waver', pick: 0, change: marked('keep', 'true'), lasts: 300 };
    for (const step of [extension, keepMark]) {
      const { counts } = await play({
        policies: [inOrder()],
        objects: [create('Widget', 'early'), create('Gadget', 'late')],
        faults: [disturb('delete', 1, { reply: 4000 })],
        steps: [step],
      });
      expect(counts).to.include({ deletes: 3, 'counted as deleted': 1 });
    }
  });

  it('deletes an owner for its dependent, unless only a later step names it', async () => {
    const owned = (owner, dependent) => [create(owner, 'owner'), create(dependent, 'dependent', { owner: 0 })];
    const { counts } = await play({ policies: [inOrder()], objects: owned('Widget', 'Widget') });
    expect(counts).to.include({ 'deletes in a first step': 1, 'deletes after the last step': 1 });
    const { left } = await play({ policies: [inOrder()], objects: owned('Gadget', 'Widget') });
    expect(left).to.have.members(['owner', 'dependent']);
  });

  it('goes on once somebody has deleted the owner that only a later step names', async () => {
    const objects = [
      create('Gadget', 'owner', { finalizers: ['example.com/dead'] }),
      create('Widget', 'child', { owner: 0 }),
    ];
    const steps = [
      { wait: 20_000, do: 'delete', pick: 1, propagation: 'Orphan' },
      { wait: 70_000, do: 'thaw' },
    ];
    const { counts } = await play({ policies: [inOrder()], objects, steps });
    expect(counts).to.include({ 'deletes in a first step': 1 });
  });

  it('does not take a step for finished while its kind may not be listed', async () => {
    const faults = [{ do: 'disturb', verb: 'list', kind: 'Widget', times: Infinity, fault: { status: 403 } }];
    const steps = [{ withFinalizers: true }, { targets: [kinds.Gadget] }];
    const policies = [{ ...inOrder({ steps }), annotations: { 'kubesweep.io/look-inside': 'optional' } }];
    const { counts } = await play({ policies, objects: held(WORKING), faults });
    expect(counts['disturbed requests']).to.be.above(0);
    expect(counts).to.include({ deletes: 3 });
  });

  it('deletes nothing while a step names a kind that is not served', async () => {
    const steps = [{ targets: [kinds.Pod] }, { targets: [kinds.Widget] }];
    const { counts } = await play({ policies: [inOrder({ steps })], objects: widgets('a') });
    expect(counts).not.to.have.property('deletes');
  });
});

describe('the operator in a simulated cluster', () => {
  for (const by of ['ttl', 'where', 'recreating']) {
    it(`deletes in time while another policy churns by ${by} faster than the kind can be listed`, async () => {
      const { counts } = await play({
        listTime: 1200,
        policies: [apply(kinds.Widget, { ttl: '5s' })],
        objects: widgets('a', 'b'),
        steps: [{ wait: 4000, do: 'churn', by, every: 500 }],
      });
      expect(counts).to.include({ 'gone in time, amid edits': 2 });
    });
  }

  it("believes the watch over an edited policy's list, if an object changes while that is on its way", async () => {
    const { counts } = await play({
      listTime: 1200,
      policies: [apply(kinds.Widget, { ttl: '1h' })],
      objects: widgets('a'),
      steps: [edit(3000, { ttl: '0s' }), { wait: 800, do: 'recreate', pick: 1 }],
    });
    expect(counts).to.include({ deletes: 1 }).and.not.to.have.property('conflicts');
  });

  it('goes on with a sweep after an edit, and adds nothing to it', async () => {
    const { counts, left } = await play({
      policies: [apply(kinds.Widget, { schedule: LATER, limits: { deletesPerMinute: 30 } })],
      objects: [...widgets('a', 'b', 'c'), create('Gadget', 'newly-selected')],
      steps: [sweepNow(3000), edit(3000, { targets: [kinds.Widget, kinds.Gadget], limits: null })],
    });
    expect(counts).to.include({ 'deletes after an edit': 1 });
    expect(left).to.eql(['newly-selected']);
  });

  it('does not carry a sweep that was requested of a dry run into a real one', async () => {
    const { left } = await play({
      listTime: 1200,
      policies: [apply(kinds.Widget, { schedule: LATER, dryRun: true })],
      objects: widgets('a'),
      steps: [sweepNow(200), edit(200, { dryRun: null })],
    });
    expect(left).to.eql(['a']);
  });

  it('halts again when more objects join an approved backlog than the limit allows', async () => {
    const { left } = await play({
      policies: [apply(kinds.Widget, { limits: { haltAbove: 1, deletesPerMinute: 30 } })],
      objects: widgets('a', 'b', 'c'),
      steps: [sweepNow(3000), ...widgets('e', 'f').map((step) => ({ wait: 300, ...step }))],
    });
    expect(left).to.eql(['b', 'c', 'e', 'f']);
  });

  it('lets no commit both widen a halted policy and approve the result', async () => {
    const { left } = await play({
      policies: [apply(kinds.Widget, { limits: { haltAbove: 1 } })],
      objects: [...widgets('a', 'b'), create('Gadget', 'c')],
      steps: [sweepNow(3000, { targets: [kinds.Widget, kinds.Gadget] })],
    });
    expect(left).to.eql(['a', 'b', 'c']);
  });

  it('ends an approval with an edit', async () => {
    const { left } = await play({
      policies: [apply(kinds.Widget, { limits: { haltAbove: 1, deletesPerMinute: 30 } })],
      objects: widgets('a', 'b', 'c', 'd'),
      steps: [sweepNow(3000), edit(1000, { ttl: '1s' })],
    });
    expect(left).to.eql(['b', 'c', 'd']);
  });

  it('finds a keep mark inside a Namespace on a kind that discovery has begun to leave out', async () => {
    const { left } = await play({
      policies: [apply(kinds.Namespace, { ttl: '5s' })],
      objects: [create('Widget', 'precious', { change: marked('keep', 'true') })],
      steps: [{ wait: 1000, do: 'omit', kind: 'Widget', lasts: 30_000 }],
    });
    expect(left).to.eql(['precious']);
  });

  it('counts an object that its release ends', async () => {
    const { counts } = await play({
      policies: [
        apply(kinds.Widget, { ttl: '1h', finalizers: { remove: [{ name: 'example.com/dead', after: '1s' }] } }),
      ],
      objects: [create('Widget', 'a', { finalizers: ['example.com/dead'] })],
      steps: [{ wait: 0, do: 'delete', pick: 1, propagation: 'Background' }],
    });
    expect(counts).to.include({ releases: 1, 'counted as deleted': 1 });
  });

  it('does not count an owner that its dependent had left before the release', async () => {
    const finalizers = { stuckAfter: '3s', remove: [{ name: 'example.com/dead', after: '4s' }] };
    const { counts } = await play({
      policies: [apply(kinds.Widget, { ttl: '1h', finalizers })],
      objects: [create('Widget', 'owner'), create('Widget', 'child', { owner: 0, finalizers: ['example.com/dead'] })],
      faults: [{ do: 'race', change: { metadata: { ownerReferences: null } } }],
      steps: [{ wait: 0, do: 'delete', pick: 1, propagation: 'Foreground' }],
    });
    expect(counts).to.include({ conflicts: 1, releases: 1, 'counted as deleted': 1 });
  });

  it('leaves a dependent alone if its owner stops waiting while the patch waits for a connection', async () => {
    const finalizers = { stuckAfter: '3s', remove: [{ name: 'foregroundDeletion', after: '3s' }] };
    const { counts, left } = await play({
      objects: [
        create('Widget', 'owner', { finalizers: ['example.com/dead'] }),
        create('Gadget', 'child', { owner: 0 }),
        create('Gadget', 'grandchild', { owner: 1, finalizers: ['example.com/dead'] }),
      ],
      faults: [{ do: 'disturb', verb: 'patch', times: 2, fault: { connect: 1500 } }],
      steps: [{ wait: 1400, ...apply(kinds.Widget, { propagationPolicy: 'Foreground', finalizers }) }],
    });
    expect(counts).to.include({ releases: 1, 'disturbed requests': 2 });
    expect(left).to.eql(['owner', 'child', 'grandchild']);
  });

  it('does not release a blocker that its expression fails on, though the watch has not shown it yet', async () => {
    const finalizers = { remove: [{ name: 'example.com/dead', after: '2s' }] };
    const { counts, left } = await play({
      policies: [
        apply(kinds.Widget, { where: 'object.spec.size > 1', ttl: '2s', propagationPolicy: 'Foreground', finalizers }),
      ],
      objects: [create('Widget', 'a'), create('Gadget', 'pin', { owner: 0, finalizers: ['example.com/slow'] })],
      steps: [
        { wait: 3000, do: 'stall', kind: 'Widget', delay: 30_000 },
        { wait: 100, ...create('Widget', 'd', { owner: 0, finalizers: ['example.com/dead'] }) },
        { wait: 20_000, do: 'stall', kind: 'Gadget', delay: 1 },
      ],
    });
    expect(counts).not.to.have.property('releases');
    expect(left).to.include('d');
  });

  it('heeds a keep mark on a namespace whose watch has gone silent', async () => {
    const { left } = await play({
      policies: [apply(kinds.Widget, { ttl: '9s' })],
      objects: [create('Widget', 'a')],
      steps: [{ wait: 1000, do: 'hide', kind: 'Namespace', pick: 0, delay: Infinity }],
    });
    expect(left).to.eql(['a']);
  });

  // The slow tests come last, since `make mutants` stops at the first failure.
  it('heeds notices, caps, windows and freezes, and does all that they allow', async () => {
    const { failure, figures } = await explore({
      seed: SEED,
      count: RESTRAINED_HISTORIES,
      shrink,
      histories: restrainedHistory,
    });
    if (failure) expect.fail(failure);

    const least = {
      ...{ notices: 100, 'notices removed': 30, 'deletes after a notice': 30, 'deletes under a window': 10 },
      ...{ 'deletes at a cap or after an extension': 3, 'writes beside or after a freeze': 50, crashes: 5 },
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });

  it('tears down in order, only while the Namespace may go, and ends where nothing is in the way', async () => {
    const { failure, figures } = await explore({
      seed: SEED,
      count: TEARDOWN_HISTORIES,
      shrink,
      histories: teardownHistory,
    });
    if (failure) expect.fail(failure);

    const least = {
      ...{ 'deletes in a first step': 60, 'deletes in a later step': 30, 'deletes after the last step': 25 },
      ...{ 'deletes at the timeout': 3, 'gone in time': 10, releases: 3, conflicts: 30, crashes: 30 },
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });

  it('deletes and releases only what it may, in time, counts truly, and finishes once faults stop', async () => {
    const { failure, figures } = await explore({ seed: SEED, count: HISTORIES, shrink, histories: history });
    if (failure) expect.fail(failure);

    // Histories in which nothing happens would keep every promise.
    const least = {
      ...{ deletes: 300, 'counted as deleted': 200, releases: 80, conflicts: 100 },
      ...{ 'lost replies': 10, crashes: 30, 'clean restarts': 30 },
      ...{ 'gone in time': 100, 'gone in time, amid edits': 20 },
      ...{ 'deletes at a tick': 10, 'deletes at a request': 10, 'deletes after an edit': 5, 'deletes by approval': 5 },
      ...{ 'deletes since annotation': 5, 'deletes since condition': 5, 'deletes since field': 5 },
      ...{ 'deletes since completion': 5, 'deletes under rankBy': 5 },
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });

  it('replays a history to the millisecond', async () => {
    const storyOf = async (played) => {
      const simulation = new Simulation(played);
      // A broken promise is the other test's business, and must replay too.
      const outcome = await simulation.play().catch(({ message }) => message);
      return [...simulation.story, outcome];
    };
    for (const played of fc.sample(history, { seed: SEED, numRuns: 20, unbiased: true })) {
      expect(await storyOf(played)).to.eql(await storyOf(played));
    }
  });
});
