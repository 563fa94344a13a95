import { expect } from 'chai';
import { WORKING } from '../simulation/controllers.ts';
import { explore } from '../simulation/explore.ts';
import { archiveHistory } from '../simulation/histories.ts';
import { fileAt, recordOf } from '../simulation/records.ts';
import { Simulation } from '../simulation/simulation.ts';
import { kinds } from '../support/fixtures.ts';

const SEED = 1;
const HISTORIES = 120;
const HOUR = 3_600_000;
const DEAD = 'example.com/dead';

const create = (kind, name, more) => ({ do: 'create', kind, namespace: 'pr-1', name, ...more });
const apply = (target, spec, name = 'first') => ({
  do: 'apply',
  name,
  spec: { targets: [target], namespaces: ['pr-*'], ttl: '0s', archive: { keepFor: '4s' }, ...spec },
});
const edit = (wait, spec) => ({ wait, do: 'edit', name: 'first', spec });
const crash = (wait) => ({ wait, do: 'restart', clean: false, downFor: 0 });
const disturb = (verb, times, fault, kind) => ({ do: 'disturb', verb, times, fault, kind });
const inStore = (verb, fault, role, times = 1) => ({ do: 'disturbArchive', verb, role, times, fault });
const touch = { metadata: { annotations: { note: 'touched' } } };
const keep = { metadata: { annotations: { 'kubesweep.io/keep': 'true' } } };
/** kube-system and pr-1 come before the objects. */
const change = (wait, index, patch) => ({ wait, do: 'change', pick: index + 2, change: patch });
/** It ends the timeline, which would look at every second of a long history. */
const cut = { wait: 0, do: 'cut', kind: 'CleanupFreeze' };

/** Plays a history that chance seldom finds. `saved` are the names in the record of pr-1 as that got its DELETE. */
async function play(parts) {
  const simulation = new Simulation({ policies: [], objects: [], faults: [], steps: [], ...parts });
  const { store, archive, figures } = simulation;
  let saved;
  store.listeners.add(({ object: { kind, metadata } }) => {
    if (kind !== 'Namespace' || !metadata.deletionTimestamp) return;
    saved ??= [...new Set(recordOf(archive.files, metadata.uid).contents.map((one) => one.metadata.name))].sort();
  });
  await simulation.play();
  const { reasons } = simulation;
  return {
    saved,
    counts: figures.counts,
    left: ['Widget', 'Gadget'].flatMap((kind) => store.snapshot(kind)).map(({ metadata }) => metadata.name),
    roles: [...archive.files.keys()].sort().map((path) => fileAt(path).role),
    reasons: reasons.filter((reason, index) => reason !== 'Syncing' && reason !== reasons[index - 1]),
  };
}

describe('the record of an object in a simulated cluster', () => {
  const archived = (parts, spec) =>
    play({ policies: [apply(kinds.Widget, spec)], objects: [create('Widget', 'a')], ...parts });
  const held = [create('Widget', 'a', { finalizers: [DEAD] })];
  const release = (wait) => change(wait, 0, { metadata: { finalizers: [] } });

  it('comes before its DELETE, and goes though its policy has gone and the operator has crashed', async () => {
    const { counts, roles } = await archived({ steps: [{ wait: 2000, do: 'withdraw', name: 'first' }, crash(0)] });
    expect(counts).to.include({ 'archived objects': 1, 'records expired': 1 });
    expect(roles).to.eql([]);
  });

  it('goes from a store that is too full to note that its object went', async () => {
    const simulation = new Simulation({
      policies: [apply(kinds.Widget)],
      objects: [create('Widget', 'a', { finalizers: [WORKING] })],
      faults: [inStore('put', { fails: 'request' }, 'gone', Infinity)],
      steps: [change(30_000, 0, touch)],
    });
    let whileFull;
    simulation.clock.after(29_000, () => (whileFull = [...simulation.archive.files.keys()]));
    await simulation.play();
    expect(simulation.figures.counts).to.include({ 'archived objects': 1 });
    expect(whileFull).to.eql([]);
  });

  it('is not written by a dry run or a suspended policy', async () => {
    for (const mode of [{ dryRun: true }, { suspend: true }]) {
      expect(await archived({}, mode)).to.deep.include({ left: ['a'], roles: [] });
    }
  });

  it('holds its DELETE back while the store is down, which status says until it is back', async () => {
    const { counts, reasons } = await archived({ steps: [{ wait: 1500, do: 'outage', lasts: 8900 }] }, { ttl: '3s' });
    expect(counts).to.include({ 'archived objects': 1, 'outages reported': 1 });
    expect(reasons).to.eql(['Active', 'ArchiveFailed', 'Active']);
  });

  it('shows a store that is down before anything is due', async () => {
    const { reasons } = await archived({ faults: [{ do: 'outage', lasts: 5000 }] }, { ttl: '1h' });
    expect(reasons.slice(-2)).to.eql(['ArchiveFailed', 'Active']);
  });

  it('is made again after a put whose reply is lost, a crash, or a change', async () => {
    const race = { do: 'race', change: touch };
    for (const fault of [inStore('put', { fails: 'reply' }), inStore('put', { crash: true }), race]) {
      for (const objects of [[create('Widget', 'a')], held]) {
        expect((await archived({ objects, faults: [fault] })).counts).to.include({ 'archived objects': 1 });
      }
    }
  });

  it('is of no other version than the one that was judged', async () => {
    const steps = [{ wait: 1500, do: 'hide', kind: 'Widget', pick: 0, delay: 4000 }];
    expect(await archived({ steps }, { ttl: '3s' })).to.deep.include({ left: ['a'], roles: [] });
    expect((await archived({ steps }, { ttl: '3s' })).counts).not.to.have.property('conflicts');
  });

  it('stays while its object is terminating, and for keepFor after that', async () => {
    const { counts } = await archived({ objects: held, steps: [release(30_000)] });
    expect(counts).to.include({ 'records expired': 1 });
  });

  it('stays while its object waits for a dependent', async () => {
    const objects = [create('Widget', 'a'), create('Gadget', 'b', { owner: 0, finalizers: [DEAD] })];
    const { roles } = await archived({ objects, lingers: 20_000 }, { propagationPolicy: 'Foreground' });
    expect(roles).to.eql(['contents', 'pending']);
  });

  it('stays while its object waits for a dependent of a kind that is not searched', async () => {
    const objects = [create('Widget', 'a'), create('Gadget', 'b', { owner: 0, finalizers: [DEAD] })];
    const spec = { propagationPolicy: 'Foreground', cascadeKinds: [kinds.Widget] };
    expect((await archived({ objects, lingers: 20_000 }, spec)).roles).to.eql(['pending']);
  });

  it('stays for the longer keepFor of two policies', async () => {
    const steps = [edit(2000, { archive: { keepFor: '20s' } })];
    const { counts } = await archived({ faults: [disturb('delete', 1, { connect: 4000 })], steps });
    expect(counts).to.include({ 'archived objects': 1, 'records expired': 1 });
  });

  it('lasts its whole time, however long after the copy the DELETE leaves', async () => {
    for (const fault of [inStore('put', { reply: 13_000 }), inStore('put', { request: 7000 })]) {
      expect((await archived({ faults: [fault], lingers: 30_000 })).counts).to.include({ 'archived objects': 1 });
    }
  });

  it('is not taken for gone because a newer copy has replaced the one that was listed', async () => {
    const { counts } = await archived(
      {
        objects: held,
        faults: [disturb('delete', 1, { request: 17_000 }), inStore('get', { request: 4000 })],
        steps: [change(7000, 0, touch), release(200_000)],
      },
      { archive: { keepFor: '5m' } },
    );
    expect(counts).to.include({ 'archived objects': 1, 'records expired': 1 });
  });

  it('is not taken for gone while the API of its object is down', async () => {
    const steps = [{ wait: 2000, do: 'apiDown', lasts: 100_000 }, release(101_000)];
    expect((await archived({ objects: held, steps })).counts).to.include({ 'records expired': 1 });
  });

  it('goes though the operator never heard that it was stored', async () => {
    const faults = [inStore('put', { fails: 'reply', reply: 1500 })];
    const { roles } = await archived({ faults, steps: [change(2500, 0, keep)], lingers: 90_000 }, { ttl: '2s' });
    expect(roles).to.eql([]);
  });
});

describe('the record of a Namespace in a simulated cluster', () => {
  const objects = [create('Widget', 'early', { finalizers: [WORKING] }), create('Gadget', 'late')];
  const teardown = { steps: [{ targets: [kinds.Widget] }, { targets: [kinds.Gadget] }] };
  const archived = (parts, spec) => play({ policies: [apply(kinds.Namespace, spec)], objects, ...parts });
  const slowCopy = inStore('put', { reply: 4000 }, 'contents');

  it('takes in what arrives while it is made', async () => {
    const faults = [inStore('put', { reply: 4000 }, 'pending')];
    const { saved } = await archived({ faults, steps: [{ wait: 2500, ...create('Widget', 'new') }] });
    expect(saved).to.eql(['early', 'late', 'new']);
  });

  it('takes in what changes while its DELETE is refused', async () => {
    const faults = [disturb('delete', 5, { status: 500 })];
    const { counts } = await archived({ faults, steps: [change(4000, 1, touch)] }, { ttl: '3s' });
    expect(counts).to.include({ 'archived with contents': 1 });
  });

  it('waits for a kind that may not be listed', async () => {
    const policies = [{ ...apply(kinds.Namespace), annotations: { 'kubesweep.io/look-inside': 'optional' } }];
    const { saved, reasons } = await archived({
      policies,
      faults: [disturb('list', Infinity, { status: 403 }, 'Gadget')],
    });
    expect(saved).to.eql(['early', 'late']);
    expect(reasons).to.include('ArchiveFailed');
  });

  it('waits for an API that is down, though the search for marks is waived', async () => {
    const policies = [{ ...apply(kinds.Namespace), annotations: { 'kubesweep.io/look-inside': 'optional' } }];
    const { saved, reasons } = await archived({ policies, faults: [{ do: 'apiDown', lasts: 8000 }] });
    expect(saved).to.eql(['early', 'late']);
    expect(reasons).to.include('ArchiveFailed');
  });

  it('is whole after a put that fails, is cut off or ends in a crash', async () => {
    for (const role of ['contents', 'pending']) {
      for (const fault of [{ fails: 'request' }, { fails: 'reply' }, { crash: true }]) {
        expect((await archived({ faults: [inStore('put', fault, role)] })).saved).to.eql(['early', 'late']);
      }
    }
  });

  it("is not superseded by another policy's copy, which its DELETE has overtaken", async () => {
    // The second policy has searched the Namespace by the time of the DELETE, and reads its objects after that.
    const faults = [disturb('delete', 1, { request: 3000 })];
    const second = { wait: 4500, ...apply(kinds.Namespace, {}, 'second') };
    const steps = [second, { wait: 0, ...disturb('list', 2, { request: 2500 }, 'Gadget'), whole: true }];
    expect((await archived({ faults, steps }, { ttl: '3s' })).counts).to.include({ 'archived with contents': 1 });
  });

  it('is not superseded by an older copy, which began before an edit', async () => {
    const steps = [{ wait: 1500, ...create('Widget', 'new') }, edit(700, { ttl: '1s' })];
    const { saved } = await archived({ faults: [slowCopy, disturb('delete', 1, { request: 4000 })], steps });
    expect(saved).to.eql(['early', 'late', 'new']);
  });

  it('is not superseded by an older copy, whose look at the other copies was slow', async () => {
    const steps = [{ wait: 700, ...create('Widget', 'new') }, edit(700, { ttl: '1s' })];
    const { saved, counts } = await archived({ faults: [inStore('list', { reply: 4000 }, 'pr-1/')], steps });
    expect(saved).to.eql(['early', 'late', 'new']);
    expect(counts).to.include({ 'disturbed archive calls': 1 });
  });

  it('keeps what its teardown took, across a crash, an edit, or a long wait', async () => {
    const slow = [create('Widget', 'gone'), create('Widget', 'slow', { finalizers: [DEAD] }), create('Gadget', 'late')];
    for (const step of [crash(3000), edit(3000, { teardown: null }), { ...cut, wait: 15_000 }]) {
      const steps = [step, { wait: 3000, do: 'recreate', pick: 2 }, change(0, 0, { metadata: { finalizers: [] } })];
      expect((await archived({ objects: slow, steps }, { teardown })).saved).to.include.members(['gone', 'slow']);
    }
  });

  it("has the version that a step's DELETE meets at its second try", async () => {
    const { counts } = await archived({ faults: [{ do: 'race', change: touch }] }, { teardown });
    expect(counts).to.include({ conflicts: 1, 'archived in a teardown': 2 });
  });

  it('has what a step takes, though that arrived during the last addition', async () => {
    const faults = [inStore('put', { reply: 2000 }, 'pending', 2)];
    const steps = ['second', 'third'].map((name, index) => ({ wait: 1500 + index * 500, ...create('Widget', name) }));
    const { counts } = await archived({ faults, steps }, { teardown });
    expect(counts).to.include({ 'archived in a teardown': 4 });
  });

  it('does not rest on contents that were left unnamed for so long that they are being removed', async () => {
    const faults = [inStore('put', { fails: 'request' }, 'pending', Infinity), inStore('remove', { request: 30_000 })];
    const steps = [{ ...cut, wait: 2 * HOUR - 5000 }];
    const { saved } = await archived({ faults, steps }, { teardown, archive: { keepFor: '1m' } });
    expect(saved).to.eql(['early', 'late']);
  });

  it('stays for hours once a teardown has been stopped, and goes if nothing was taken', async () => {
    const stopped = (spec, faults) =>
      archived({ faults, steps: [cut, edit(1400, { suspend: true })], lingers: 2.1 * HOUR }, spec);
    const archive = { keepFor: '1h' };
    expect((await stopped({ teardown, archive }, [])).roles).to.eql(['contents', 'pending']);
    expect((await stopped({ archive }, [disturb('delete', 9, { status: 403 })])).roles).to.eql([]);
  });
});

describe('the archive in a simulated cluster', () => {
  for (const kind of ['Widget', 'Namespace']) {
    const refused = (step) =>
      play({
        policies: [apply(kinds[kind])],
        objects: [create('Widget', 'a')],
        faults: [disturb('delete', Infinity, { status: 403 })],
        steps: [step],
      });

    it(`saves a ${kind} again if the store is emptied while its DELETE is refused`, async () => {
      expect((await refused({ wait: 6000, do: 'wipeArchive' })).counts).to.include({ deletes: 1 });
    });

    it(`saves a ${kind} again if it changes while its DELETE is refused`, async () => {
      const { counts } = await refused(change(6000, kind === 'Widget' ? 0 : -1, touch));
      expect(counts).to.include({ deletes: 1 });
    });
  }

  it('leaves to a scheduled policy what is in its sweep, and nothing that the sweep did not take', async () => {
    const scheduled = apply(kinds.Widget, { schedule: '1 * * * *', limits: { deletesPerMinute: 12 } });
    const plain = { wait: 7500, ...apply(kinds.Widget, { archive: undefined }, 'second') };
    const marked = create('Widget', 'c', { change: keep });
    const unmark = change(15_000, 0, { metadata: { annotations: { 'kubesweep.io/keep': null } } });
    const { counts, left } = await play({
      policies: [scheduled],
      objects: [marked, create('Widget', 'a'), create('Widget', 'b')],
      steps: [cut, plain, unmark],
    });
    expect(counts).to.include({ deletes: 3, 'records expired': 2 });
    expect(left).to.eql([]);
  });

  it('is Active again if a slow try of the store succeeds after later ones have failed', async () => {
    const { reasons } = await play({
      policies: [apply(kinds.Widget)],
      faults: [inStore('list', { request: 8000 })],
      steps: [{ wait: 30, ...inStore('list', { fails: 'request' }, '', Infinity) }, edit(0, { ttl: '1s' })],
    });
    expect(reasons.slice(-2)).to.eql(['ArchiveFailed', 'Active']);
  });

  it('has a whole record of all that is deleted, for keepFor and no longer, whatever the store does', async () => {
    const shrink = !process.env.NO_SHRINK;
    const { failure, figures } = await explore({ seed: SEED, count: HISTORIES, shrink, histories: archiveHistory });
    if (failure) expect.fail(failure);

    const least = {
      ...{ 'archived objects': 30, 'archived Namespaces': 40, 'archived with contents': 15 },
      ...{ 'archived in a teardown': 20, 'records expired': 50, 'disturbed archive calls': 100, crashes: 10 },
      'outages reported': 5,
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });
});
