import { expect } from 'chai';
import { KINDS } from '../simulation/store.ts';
import { inWorld } from '../simulation/world.ts';
import { gadget, kinds, namespace, policy, widget } from '../support/fixtures.ts';
import { times } from '../support/isolation.ts';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const FINALIZER = 'example.com/dead';
const KEEP = 'kubesweep.io/keep';
const POD_AND_CLAIM = [
  { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true },
  { apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims', namespaced: true },
];
const ignore = () => {};

const simulated = (title, play) => it(title, () => inWorld({ crds: 60 }, play));

/** Waits that put a change at every point of a round of looks. The first comes just after a look. */
const PHASES = [0, 3, 7, 11, 16, 23, 31, 44].map((seconds) => seconds * SECOND);

for (const [size, elsewhere] of [
  ['few objects', 0],
  ['more objects than fit in a page', 600],
]) {
  describe(`namespaces that are held by a kind with ${size}`, () => {
    before(() => KINDS.push(...POD_AND_CLAIM));
    after(() => KINDS.splice(-POD_AND_CLAIM.length));

    function populate(store, count, more) {
      store.create(namespace('elsewhere'));
      times(elsewhere, (index) => store.create(widget('elsewhere', `other-${index}`)));
      store.create(policy('previews', { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '0s', ...more }));
      return times(count, (index) => store.create(namespace(`pr-${index}`)).metadata.name);
    }

    async function stuck({ clock, store, start, status }) {
      const finalizers = { stuckAfter: '1s', remove: [{ name: FINALIZER, after: '1d' }] };
      for (const ns of populate(store, 40, { finalizers })) {
        for (const name of ['freed', 'held']) store.create(widget(ns, name, { finalizers: [FINALIZER] }));
        store.delete(store.namespace(ns));
      }
      start();
      await clock.run(2 * MINUTE);
      expect(status('previews')).to.include({ stuck: 40 });
    }

    async function kept({ clock, store, start, status }) {
      const names = populate(store, 50);
      for (const ns of names) store.create(widget(ns, 'marked', { annotations: { [KEEP]: 'true' } }));
      start();
      await clock.run(MINUTE);
      expect(status('previews').keptBy).to.eql({ KeepMark: 50 });
      return names;
    }

    simulated('40 that are stuck cost at most 300 requests a minute, under a rule that removes', async (world) => {
      await stuck(world);
      expect(await world.requestsPerMinute()).to.be.at.most(300);
    });

    simulated('40 that a Pod and its claim hold cost at most 300 requests a minute too', async (world) => {
      const { clock, store, start, status } = world;
      const holders = { Pod: FINALIZER, PersistentVolumeClaim: 'kubernetes.io/pvc-protection' };
      const names = populate(store, 40, {
        finalizers: { stuckAfter: '1s', remove: [{ name: FINALIZER, after: '1d' }] },
      });
      for (const [kind, finalizer] of Object.entries(holders)) {
        const create = (metadata) => store.create({ apiVersion: 'v1', kind, metadata, spec: {} });
        times(elsewhere, (index) => create({ namespace: 'elsewhere', name: `other-${index}` }));
        for (const ns of names) store.delete(create({ namespace: ns, name: 'held', finalizers: [finalizer] }));
      }
      for (const ns of names) store.delete(store.namespace(ns));
      start();
      await clock.run(2 * MINUTE);
      expect(status('previews').stuckObjects[0].blockers.map(({ kind }) => kind)).to.include('Pod');
      expect(await world.requestsPerMinute()).to.be.at.most(300);
    });

    simulated('a freed blocker leaves status within a minute, though its Namespace does not change', async (world) => {
      const { clock, store, status } = world;
      await stuck(world);
      for (const [index, wait] of PHASES.entries()) {
        await clock.run(wait);
        const listed = () => status('previews').stuckObjects[index];
        store.patch(store.get(widget(listed().name, 'freed')), { metadata: { finalizers: null } });
        await world.expectWithinAMinute(
          () =>
            listed()
              .blockers.map(({ name }) => name)
              .join() === 'held',
        );
      }
    });

    simulated('50 that a mark keeps cost at most 100 requests a minute', async (world) => {
      await kept(world);
      expect(await world.requestsPerMinute()).to.be.at.most(100);
    });

    simulated('one whose mark is removed is deleted within a minute, and the others stay', async (world) => {
      const { clock, store, status } = world;
      const names = await kept(world);
      for (const [index, wait] of PHASES.entries()) {
        await clock.run(wait);
        store.patch(store.get(widget(names[index], 'marked')), { metadata: { annotations: { [KEEP]: null } } });
        await world.expectWithinAMinute(() => store.namespace(names[index]).metadata.deletionTimestamp !== undefined);
      }
      await clock.run(MINUTE);
      expect(status('previews')).to.include({ deleted: PHASES.length, kept: names.length - PHASES.length });
    });
  });
}

describe('waiting for a step of a teardown', () => {
  const teardown = { steps: [{ targets: [kinds.Widget] }, { targets: [kinds.Gadget] }] };

  // The blockers of those that status lists as stuck are still looked at.
  for (const [state, stuckAfter, perMinute] of [
    ['pending', '1h', 2],
    ['stuck', '5m', 6],
  ]) {
    for (const count of [1, 200]) {
      simulated(
        `adds at most ${perMinute} requests a minute with ${count} ${state}, and ends when it is freed`,
        async (world) => {
          const { clock, store, status } = world;
          const spec = { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '0s', finalizers: { stuckAfter } };
          async function fromSecondToTenthMinute() {
            await clock.run(MINUTE);
            return (await world.requestsDuring(() => clock.run(9 * MINUTE))).length;
          }
          store.create(policy('previews', { ...spec, teardown }));
          world.start();
          const atRest = await fromSecondToTenthMinute();

          const names = times(count, (index) => store.create(namespace(`pr-${index}`)).metadata.name);
          for (const ns of names) {
            store.create(widget(ns, 'held', { finalizers: [FINALIZER] }));
            store.create(gadget(ns, 'next'));
          }
          expect(await fromSecondToTenthMinute()).to.be.at.most(atRest + 9 * perMinute);
          expect(status('previews')).to.include({ [state]: count });

          const withoutGadget = () => names.filter((ns) => !store.get(gadget(ns, 'next')));
          expect(withoutGadget()).to.eql([]);
          store.patch(store.get(widget(names.at(-1), 'held')), { metadata: { finalizers: null } });
          await clock.run(3 * SECOND);
          expect(withoutGadget()).to.eql([names.at(-1)]);
        },
      );
    }
  }
});

describe('a policy that drains at 1,200 a minute', () => {
  simulated('keeps nine tenths of its pace while another on its kind is edited every second', async (world) => {
    const { clock, store } = world;
    store.create(namespace('ci'));
    times(800, (index) => store.create(widget('ci', `old-${index}`)));
    const spec = { targets: [kinds.Widget], namespaces: ['ci'] };
    store.create(policy('draining', { ...spec, ttl: '0s', limits: { deletesPerMinute: 1200 } }));
    store.create(policy('edited', { ...spec, ttl: '100d' }));
    // Two pages then take as long as 15,000 objects do on a real server.
    world.start(({ request }) => (request.verb === 'list' ? { reply: SECOND / 2 } : undefined));
    await clock.run(5 * SECOND);

    async function deletesIn15Seconds(eachSecond) {
      const requests = await world.requestsDuring(async () => {
        for (let second = 1; second <= 15; second++) {
          eachSecond(second);
          await clock.run(SECOND);
        }
      });
      return requests.filter(({ verb }) => verb === 'delete').length;
    }
    const edit = (days) => store.patch(store.get(policy('edited')), { spec: { ttl: `${days}d` } });
    const undisturbed = await deletesIn15Seconds(ignore);
    expect(undisturbed).to.be.within(285, 301);
    expect(await deletesIn15Seconds(edit)).to.be.at.least(0.9 * undisturbed);
  });
});
