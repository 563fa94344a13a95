import { expect } from 'chai';
import fc from 'fast-check';
import { isLoss } from '../../src/archive/restore/outcome.ts';
import { Restorer } from '../../src/archive/restore/restorer.ts';
import { Client } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { Disks } from '../simulation/disks.ts';
import { timestamp } from '../simulation/store.ts';
import { MemoryTransport } from '../simulation/transport.ts';
import { inWorld } from '../simulation/world.ts';
import { kinds, manifest, namespace, ownedBy, policy, widget } from '../support/fixtures.ts';

/* Nothing here reads a hold to judge the operator. It only looks at when the model's provisioner destroys data. */

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const KEEP_FOR = 5 * MINUTE;
const HOLD = 'kubesweep.io/volume-hold';
const KEEP = { metadata: { annotations: { 'kubesweep.io/keep': 'true' } } };
const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const SPECS = {
  Namespace: { targets: [kinds.Namespace] },
  teardown: { targets: [kinds.Namespace], teardown: { steps: [{ targets: [kinds.Widget] }] } },
  owner: { targets: [kinds.Widget] },
  claim: { targets: [CLAIM] },
};

/** pr-1 holds a Widget, which owns the claim `data`. The operator has yet to start. */
function scene(root, play, { reclaimPolicy, onOwner } = {}) {
  return inWorld({ hasUses: true, hasCascades: true }, (world) => {
    const { store, clock } = world;
    const disks = new Disks(store, clock);
    const home = store.create(namespace('pr-1'));
    const owner = store.create(widget('pr-1', 'database', onOwner));
    const { claim, volume } = disks.add('pr-1', 'data', { reclaimPolicy, ownerReferences: [ownedBy(owner)] });
    store.create(policy('sweep', { ...SPECS[root], namespaces: ['pr-*'], ttl: '0s', archive: { keepFor: '5m' } }));
    const patch = (object, change) => store.get(object) && store.patch(store.get(object), change);
    const wentAt = ({ metadata: { uid } }) =>
      store.log.find(({ type, object }) => type === 'DELETED' && object.metadata.uid === uid)?.at ?? Infinity;

    /** `Bound Delete`, with `held` after it while it has the annotation. */
    function state() {
      const { status, spec, metadata } = store.get(volume) ?? {};
      const held = metadata?.annotations?.[HOLD] && 'held';
      return [status?.phase ?? 'Gone', spec?.persistentVolumeReclaimPolicy, held].filter(Boolean).join(' ');
    }
    const top = { owner, claim }[root] ?? home;
    return play({ ...world, disks, home, owner, top, claim, volume, patch, wentAt, state });
  });
}

const refusing = (verb, kind) => (call) =>
  call.request.verb === verb && (!kind || call.address.kind === kind) ? { status: 403 } : undefined;

function assertProperty(arbitrary, play, numRuns) {
  return fc.assert(fc.asyncProperty(arbitrary, play), {
    seed: Number(process.env.SEED ?? 28),
    numRuns: Number(process.env.HISTORIES ?? numRuns),
    unbiased: true,
    endOnFailure: !!process.env.NO_SHRINK,
    includeErrorInReport: true,
  });
}

describe('the hold on a volume in a simulated cluster', () => {
  const fault = fc.constantFrom(
    ...[{ status: 403 }, { status: 409 }, { status: 500 }, { cut: 'request' }, { cut: 'reply' }],
    ...[{ request: 3 * SECOND }, { request: 55 * SECOND }, { reply: 20 * SECOND }, { connect: 20 * SECOND }],
  );
  const history = fc.record({
    root: fc.constantFrom(...Object.keys(SPECS)),
    reclaimPolicy: fc.constantFrom('Delete', 'Delete', 'Delete', 'Retain'),
    /** What the first writes meet, and at which of them the process is killed. */
    faults: fc.array(fc.option(fault, { freq: 2 }), { maxLength: 5 }),
    crashes: fc.array(fc.nat(4), { maxLength: 2 }),
    markedAfter: fc.option(fc.nat(3), { freq: 2 }),
  });

  it('keeps the data for keepFor or leaves the claim as it was, whatever fails and whenever the operator is killed', async () => {
    const ends = new Set();
    const play = ({ root, reclaimPolicy, faults, crashes, markedAfter }) =>
      scene(
        root,
        async ({ clock, store, start, disks, top, claim, patch, wentAt, state }) => {
          let writes = 0;
          const ahead = [...faults];
          const isWrite = ({ request }) => request.verb === 'patch' || request.verb === 'delete';
          function run() {
            const transport = start((call) => (isWrite(call) ? (ahead.shift() ?? undefined) : undefined));
            transport.on('sent', (call) => {
              if (!isWrite(call)) return;
              if (writes === markedAfter) clock.after(1, () => patch(top, KEEP));
              if (!crashes.includes(writes++)) return;
              transport.kill();
              clock.after(2 * SECOND, run);
            });
          }
          run();
          await clock.run(30 * MINUTE, () => state() === 'Gone');

          const lostAt = disks.destroyed.get('data') ?? Infinity;
          if (lostAt < Infinity) {
            expect(lostAt - wentAt(top), 'from the deletion to the loss').to.be.at.least(KEEP_FOR - SECOND);
          }
          // A teardown that a mark has stopped has no end from which the time could run.
          const isStopped = !store.get(claim) && store.get(top);
          const end = store.get(claim)
            ? `Bound ${reclaimPolicy}`
            : { Retain: 'Released Retain', Delete: isStopped ? 'Released Retain held' : 'Gone' }[reclaimPolicy];
          expect(state()).to.equal(end);
          if (store.get(claim) && store.log.some(({ object }) => object.metadata.annotations?.[HOLD])) {
            ends.add('undone');
          }
          ends.add(end);
        },
        { reclaimPolicy },
      );
    await assertProperty(history, play, 150);
    expect([...ends]).to.include.members(['Gone', 'undone', 'Released Retain', 'Released Retain held']);
  });

  for (const root of Object.keys(SPECS)) {
    it(`comes first: no hold, no DELETE (${root})`, () =>
      scene(root, async ({ clock, start, requestsDuring, status }) => {
        start(refusing('patch', 'PersistentVolume'));
        const requests = await requestsDuring(() => clock.run(2 * MINUTE));
        expect(requests.filter(({ verb }) => verb === 'delete')).to.eql([]);
        expect(status('sweep').conditions[0]).to.include({ reason: 'Forbidden' });
      }));
  }

  it('covers a claim that comes while the others are being held', () =>
    scene('Namespace', async ({ clock, start, disks, home, wentAt }) => {
      let late;
      start().on('served', ({ request }) => {
        if (request.verb === 'patch') late ??= disks.add('pr-1', 'late');
      });
      await clock.run(MINUTE);
      expect([late !== undefined, wentAt(home) < Infinity, [...disks.destroyed]]).to.eql([true, true, []]);
    }));

  it('covers a volume that a silent watch shows as Retain', () =>
    scene(
      'claim',
      async ({ clock, start, disks, claim, volume, patch, wentAt }) => {
        patch(claim, KEEP);
        const transport = start();
        await clock.run(5 * SECOND);
        for (const watch of transport.watches) if (watch.address.kind === volume.kind) transport.stall(watch, MINUTE);
        patch(volume, { spec: { persistentVolumeReclaimPolicy: 'Delete' } });
        patch(claim, { metadata: { annotations: null } });
        await clock.run(2 * MINUTE);
        expect([wentAt(claim) < Infinity, [...disks.destroyed]]).to.eql([true, []]);
      },
      { reclaimPolicy: 'Retain' },
    ));

  it('is not undone while a DELETE can be on its way', () =>
    scene('claim', async ({ clock, store, start, disks, claim, wentAt }) => {
      const transport = start(({ request }) => (request.verb === 'delete' ? { request: 59 * SECOND } : undefined));
      await clock.run(5 * SECOND);
      transport.kill();
      store.delete(store.get(policy('sweep')));
      start();
      await clock.run(2 * MINUTE);
      expect([wentAt(claim) < Infinity, [...disks.destroyed]]).to.eql([true, []]);
    }));

  for (const root of ['owner', 'teardown']) {
    it(`is not undone while a finalizer that the deletion has woken may yet take the claim (${root})`, () =>
      scene(
        root,
        async ({ clock, store, start, disks, claim, patch }) => {
          patch(claim, { metadata: { ownerReferences: root === 'owner' ? claim.metadata.ownerReferences : null } });
          start();
          await clock.run(20 * MINUTE);
          store.delete(store.get(claim));
          await clock.run(20 * MINUTE);
          expect([...disks.destroyed]).to.eql([]);
        },
        { onOwner: { finalizers: ['example.com/dead'] } },
      ));
  }

  it('runs out, with its record, only once a freeze over its namespace has ended', () =>
    scene('claim', async ({ clock, store, start, archive, state }) => {
      start();
      await clock.run(MINUTE);
      const spec = { reason: 'incident', namespaces: ['pr-1'], until: timestamp(clock.now + 20 * MINUTE) };
      store.create(manifest('kubesweep.io/v1', 'CleanupFreeze', undefined, 'incident', { spec }));
      await clock.run(19 * MINUTE);
      expect([state(), archive.files.size]).to.eql(['Released Retain held', 1]);
      await clock.run(2 * MINUTE);
      expect([state(), archive.files.size]).to.eql(['Gone', 0]);
    }));

  it('leaves a record without volumes under a freeze too', () =>
    scene(
      'claim',
      async ({ clock, store, start, archive }) => {
        start();
        await clock.run(MINUTE);
        const freeze = store.create(
          manifest('kubesweep.io/v1', 'CleanupFreeze', undefined, 'all', { spec: { reason: 'audit' } }),
        );
        await clock.run(20 * MINUTE);
        expect(archive.files.size).to.be.above(0);
        store.delete(freeze);
        await clock.run(MINUTE);
        expect(archive.files.size).to.equal(0);
      },
      { reclaimPolicy: 'Retain' },
    ));

  for (const [what, change] of Object.entries({
    'a keep mark': KEEP,
    'a time mark': { metadata: { annotations: { 'kubesweep.io/not-before': '2031-01-01' } } },
    'the uid of another claim': { spec: { claimRef: { uid: 'other' } } },
  })) {
    it(`does not run out with ${what} on the volume`, () =>
      scene('claim', async ({ clock, start, volume, patch, state }) => {
        start();
        await clock.run(MINUTE);
        patch(volume, change);
        await clock.run(2 * HOUR);
        expect(state()).to.equal('Released Retain held');
      }));
  }

  it('does not run out early because its record is missing', () =>
    scene('claim', async ({ clock, start, archive, state }) => {
      start();
      await clock.run(MINUTE);
      archive.files.clear();
      await clock.run(KEEP_FOR - MINUTE);
      expect(state()).to.equal('Released Retain held');
    }));
});

describe('a restore of a claim in a simulated cluster', () => {
  /** Runs the real Restorer. It is killed before its request number `killedAt`, and then gives nothing. */
  async function restore({ clock, server, claim, store }, { delays = [], killedAt } = {}) {
    if (store.get(policy('sweep'))) store.delete(store.get(policy('sweep')));
    let [requests, outcome] = [0, undefined];
    const transport = new MemoryTransport(server, clock, () => {
      if (requests === killedAt) transport.kill();
      return { request: delays[requests++] ?? 0 };
    });
    const client = new Client(transport);
    const saved = { ...claim, metadata: { ...claim.metadata, ownerReferences: undefined } };
    void new Discovery(client)
      .read()
      .then(async (catalog) => {
        const restorer = new Restorer(client, catalog, { dryRun: false, emptyVolumes: false });
        const result = await restorer.restore(saved, { keep: true });
        for await (const late of restorer.finish()) return late;
        return result;
      })
      .then((result) => (outcome = result));
    await clock.run(2 * MINUTE, () => outcome !== undefined);
    return outcome;
  }

  const delays = fc.array(fc.constantFrom(0, 0, 30, 200, 900), { maxLength: 10, size: 'max' });
  const meeting = fc.record({ early: fc.integer({ min: -1000, max: 2500 }), ofRestore: delays, ofExpiry: delays });

  it('and an expiry that meet do not both win', async () => {
    const winners = new Set();
    const play = ({ early, ofRestore, ofExpiry }) =>
      scene('claim', async (world) => {
        const { clock, store, start, disks, claim, volume, state } = world;
        const waits = [];
        start(({ request }) => (request.verb === 'watch' ? undefined : { request: waits.shift() ?? 0 }));
        await clock.run(MINUTE);
        await clock.run(Date.parse(JSON.parse(store.get(volume).metadata.annotations[HOLD]).until) - early - clock.now);
        waits.push(...ofExpiry);
        const outcome = await restore(world, { delays: ofRestore });
        await clock.run(MINUTE);

        const isBack = !isLoss(outcome);
        winners.add(isBack ? 'restore' : 'expiry');
        expect([disks.destroyed.has('data'), state()]).to.eql(isBack ? [false, 'Bound Delete'] : [true, 'Gone']);
        // The loser must not leave a claim that waits for a volume which has gone.
        expect(store.get(claim).spec.volumeName).to.equal(isBack ? 'data' : undefined);
      });
    await assertProperty(meeting, play, 150);
    expect([...winners]).to.have.members(['restore', 'expiry']);
  });

  for (const reclaimPolicy of ['Delete', 'Retain']) {
    it(`loses nothing wherever it is killed, and finishes when it is run again (${reclaimPolicy})`, async () => {
      for (let killedAt = 0, isCut = true; isCut; killedAt++) {
        const play = async (world) => {
          const { clock, store, start, disks, claim, state } = world;
          start();
          await clock.run(KEEP_FOR - 30 * SECOND);
          isCut = (await restore(world, { killedAt })) === undefined;
          const isTaken = store.log.some(({ object }) => object.metadata.annotations?.[HOLD]?.includes('Restoring'));
          if (!isTaken && reclaimPolicy === 'Delete') return;
          // Once the claim is there, no time can take its volume.
          await clock.run(store.get(claim) || reclaimPolicy === 'Retain' ? 3 * HOUR : 50 * MINUTE);
          expect([...disks.destroyed], `killed at ${killedAt}`).to.eql([]);
          if (state().startsWith('Bound')) expect(state()).to.equal(`Bound ${reclaimPolicy}`);
          expect(isLoss(await restore(world))).to.equal(false);
          expect(state()).to.equal(`Bound ${reclaimPolicy}`);
        };
        await scene('claim', play, { reclaimPolicy });
      }
    });
  }
});
