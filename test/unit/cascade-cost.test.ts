import { expect } from 'chai';
import { accountOf } from '../simulation/rights.ts';
import { inWorld } from '../simulation/world.ts';
import {
  configMap,
  gadget,
  kinds,
  manifest,
  namespace,
  ownedBy,
  policy,
  teamPolicy,
  widget,
} from '../support/fixtures.ts';
import { times } from '../support/isolation.ts';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const kept = { annotations: { 'kubesweep.io/keep': 'true' } };
const archive = { keepFor: '1d' };

describe('what it costs to know the contents of Namespaces, with 150 CRDs', () => {
  const simulated = (title, play) => it(title, () => inWorld({ crds: 150, hasUses: true }, play));

  function previews({ store, start }, count, spec) {
    for (const name of times(count, (index) => `pr-${index}`)) {
      for (const object of [namespace(name), configMap(name, 'settings'), widget(name, 'db')]) store.create(object);
    }
    store.create(policy('previews', { targets: [kinds.Namespace], namespaces: ['pr-*'], ...spec }));
    start();
  }

  for (const count of [40, 2000]) {
    simulated(`${count} that only carry a notice take at most 300 requests a minute`, async (world) => {
      previews(world, count, { ttl: '1d', notice: '1d' });
      await world.clock.run(MINUTE);
      expect(world.status('previews')).to.include({ noticed: count });
      expect(await world.requestsPerMinute(3)).to.be.at.most(300);
    });
  }

  simulated('one that is noticed, saved and deleted among 40 takes at most 250', async (world) => {
    const { clock, store, status } = world;
    previews(world, 40, { ttl: '1d', notice: '2s', archive, trustMarks: ['kubesweep'] });
    await clock.run(10 * SECOND);
    store.patch(store.namespace('pr-7'), { metadata: { annotations: { 'kubesweep.io/ttl': '1s' } } });
    const requests = await world.requestsDuring(() => clock.run(30 * SECOND, () => status('previews').deleted === 1));
    expect([status('previews').deleted, world.archive.files.size]).to.eql([1, 2]);
    expect(requests.length).to.be.at.most(250);
  });

  simulated('30 that wait for a full archive take at most 300 a minute, and go once it has room', async (world) => {
    const { clock, status } = world;
    world.archive.put = () => Promise.reject(new Error('it is full'));
    previews(world, 30, { ttl: '0s', archive });
    await clock.run(MINUTE);
    expect(status('previews')).to.include({ failed: 30 });
    expect(await world.requestsPerMinute()).to.be.at.most(300);
    delete world.archive.put;
    await world.expectWithinAMinute(() => status('previews').deleted === 30);
  });

  simulated(
    'a policy that is refused them all asks at most 100 times a minute, and goes on once it may',
    async (world) => {
      const { clock, server, status } = world;
      const gap = server.rights.withhold({ kinds: times(150, (index) => `Kind${index}`) });
      previews(world, 1, { ttl: '0s' });
      await clock.run(10 * SECOND);
      expect(status('previews').conditions[0].reason).to.equal('Forbidden');
      expect(await world.requestsPerMinute()).to.be.at.most(100);
      gap.to = clock.now;
      await clock.run(10 * SECOND);
      expect(status('previews')).to.include({ deleted: 1 });
    },
  );
});

describe('what it costs to know the dependents of a backlog', () => {
  it('is at most 2% more requests than its DELETEs', () =>
    inWorld({ hasUses: true }, async ({ clock, store, start, status, requestsDuring }) => {
      store.create(namespace('ci'));
      for (const owner of times(500, (index) => store.create(widget('ci', `run-${index}`)))) {
        store.create(gadget('ci', owner.metadata.name, { ownerReferences: [ownedBy(owner)] }));
      }
      store.create(policy('runs', { targets: [kinds.Widget], namespaces: ['ci'], ttl: '5s' }));
      start();
      await clock.run(4 * SECOND);
      const requests = await requestsDuring(() => clock.run(MINUTE, () => status('runs').deleted === 500));
      // At the default rate the checks of each second weigh more than they do in a drain at full speed.
      const others = requests.filter(({ verb, path }) => verb !== 'delete' && !/cleanup|^\/apis?$/.test(path));
      expect([requests.length - others.length > 500, others.length <= 10]).to.eql([true, true]);
    }));
});

describe("what a team's cascades cost", () => {
  const simulated = (title, play) => it(title, () => inWorld({ crds: 20, hasUses: true, hasTeams: true }, play));
  const own = (ns, spec) => teamPolicy(ns, 'own', { targets: [kinds.Widget], ttl: '1d', ...spec });

  simulated(
    'at rest, 200 teams watch their targets and list nothing',
    async ({ clock, store, start, requestsDuring }) => {
      for (const ns of times(200, (index) => `team-${index}`)) {
        for (const object of [namespace(ns), widget(ns, 'db'), own(ns)]) store.create(object);
      }
      start();
      await clock.run(20 * SECOND);
      const requests = (await requestsDuring(() => clock.run(2 * MINUTE))).filter(({ as }) => as);
      const isOnTargets = ({ verb, path }) => verb === 'watch' && path.includes('/widgets?');
      expect(requests.filter((request) => !isOnTargets(request))).to.eql([]);
      expect(requests.length).to.be.within(200, 200 * 6);
    },
  );

  simulated(
    'a team watches no workload until an object is near its end, and then keeps what is used',
    async (world) => {
      const { clock, store } = world;
      const secret = (name) => manifest('v1', 'Secret', 'team', name);
      const spec = { volumes: [{ name: 'login', secret: { secretName: 'used' } }] };
      for (const object of [namespace('team'), secret('used'), secret('junk')]) store.create(object);
      store.create(manifest('v1', 'Pod', 'team', 'web', { spec }));
      const stored = store.create(own('team', { targets: [{ apiVersion: 'v1', kind: 'Secret' }], ttl: '1m' }));
      const early = await world.requestsDuring(() => {
        world.start();
        return clock.run(30 * SECOND);
      });
      expect(store.get(stored).status.conditions[0].reason).to.equal('Active');
      expect(early.filter(({ as, verb, path }) => as && verb === 'watch' && !path.includes('/secrets?'))).to.eql([]);
      await clock.run(40 * SECOND);
      expect(store.get(stored).status).to.deep.include({ deleted: 1, keptBy: { InUse: 1 } });
    },
  );

  simulated('50 teams that need their workloads at once open those watches in turn', async (world) => {
    const { clock, store } = world;
    const stored = times(50, (index) => `team-${index}`).map((ns) => {
      for (const object of [namespace(ns), manifest('v1', 'Secret', ns, 'junk')]) store.create(object);
      return store.create(own(ns, { targets: [{ apiVersion: 'v1', kind: 'Secret' }], ttl: '0s' }));
    });
    const early = await world.requestsDuring(() => {
      world.start();
      return clock.run(2 * SECOND);
    });
    expect(early.filter(({ as, verb, path }) => as && verb === 'watch' && path.includes('/pods?')).length).to.be.within(
      10,
      21,
    );
    await world.expectWithinAMinute(() => stored.every((one) => store.get(one).status.deleted === 1));
  });

  simulated('a mark that comes or goes is still noticed within a minute', async (world) => {
    const { clock, store } = world;
    store.create(namespace('team'));
    const owner = store.create(widget('team', 'db'));
    const dependent = store.create(gadget('team', 'data', { ownerReferences: [ownedBy(owner)] }));
    const stored = store.create(own('team', { ttl: '0s', notice: '1h' }));
    const status = () => store.get(stored).status;
    world.start();
    for (const wait of [5, 23, 41]) {
      await clock.run(wait * SECOND);
      expect(status()).to.include({ noticed: 1 });
      store.patch(store.get(dependent), { metadata: kept });
      await world.expectWithinAMinute(() => status().kept === 1);
      store.patch(store.get(dependent), { metadata: { annotations: null } });
      await world.expectWithinAMinute(() => status().noticed === 1);
    }
  });

  simulated('a team learns nothing of a kind that it may not list, and is told which', async (world) => {
    const { clock, store, server } = world;
    store.create(namespace('team'));
    const owner = store.create(widget('team', 'db'));
    store.create(gadget('team', 'data', { ...kept, ownerReferences: [ownedBy(owner)] }));
    const gap = server.rights.withhold({ as: accountOf('team'), namespace: 'team', kinds: ['Gadget'] });
    const stored = store.create(own('team', { ttl: '0s', dryRun: true }));
    // The operator itself knows of the mark.
    store.create(policy('platform', { targets: [kinds.Widget], namespaces: ['team'], ttl: '0s' }));
    world.start();
    await clock.run(5 * SECOND);
    const { due, conditions } = store.get(stored).status;
    expect([due, world.status('platform').kept]).to.eql([1, 1]);
    expect(conditions.find(({ type }) => type === 'LookInside').message).to.match(/The kinds: gadgets\.example\.com$/);
    gap.to = clock.now;
    await world.expectWithinAMinute(() => store.get(stored).status.kept === 1);
  });
});
