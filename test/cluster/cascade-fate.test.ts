import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { ago, configMap, crd, gadget, kinds, manifest, ownedBy, policy } from '../support/fixtures.ts';
import { channel, noticed, noticeOn } from '../support/notices.ts';
import { startReceiver } from '../support/receiver.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const archive = { keepFor: '1h' };
const fossils = crd('past.example.com/v1', 'Fossil');
const under = (owner, more) => ({ ownerReferences: [ownedBy(owner)], ...more });

describe('one object, one fate, and one undo', () => {
  const cluster = useCluster({ operator: [], crds: [fossils] });
  before(() => cluster.grantAll([kinds.Widget, SECRET, kinds.Namespace]));
  const it = together();

  const json = async (...args) => JSON.parse((await cluster.kubesweep([...args, '-o', 'json'])).stdout);
  const gone = (object) => eventually(async () => expect(await cluster.api.get(object)).to.equal(undefined));

  it('says in a notice and its message what goes along', async () => {
    const receiver = await startReceiver();
    const { ns, add, apply, ref } = await scene(cluster);
    const [owner] = await add({ db: {} });
    await cluster.api.createAll([configMap(ns, 'a', under(owner)), configMap(ns, 'b', under(owner))]);
    await cluster.api.create(channel(ns, { type: 'webhook', url: receiver.url }));
    await apply({ ttl: '1h', notice: '1h', notify: [{ channel: ns, events: ['Notice'] }] });
    const cascade = { kinds: { ConfigMap: 2 }, storageBytes: 0 };
    expect(await noticed(cluster, ref('db'), ns)).to.deep.include({ cascade });
    expect(receiver.taken()[0].data.objects[0]).to.deep.include({ cascade });
    await receiver.down();
  });

  for (const [what, targets] of [
    ['the same objects', [kinds.Widget]],
    ['their Namespace', [kinds.Namespace]],
  ]) {
    it(`leaves objects to the policy with an archive, where another would delete ${what} at the same time`, async () => {
      const expiring = { annotations: { 'kubesweep.io/expires': ago(-15) } };
      const { ns, addMany, apply, status } = await scene(cluster, expiring);
      await addMany('run', 20, expiring);
      await apply({ trustMarks: ['kubesweep'], archive, limits: { deletesPerMinute: 600 } });
      await status({ matched: 20 });
      await cluster.api.apply(policy(`${ns}-bare`, { targets, namespaces: [ns], trustMarks: ['kubesweep'] }));
      await status({ deleted: 20 });
      await cluster.expectStatus(`${ns}-bare`, { matched: 0, deleted: targets[0] === kinds.Widget ? 0 : 1 });
    });
  }

  it('brings an owner back with its dependents, which it owns again', async () => {
    const { ns, add, apply, status, ref } = await scene(cluster);
    const [owner] = await add({ db: {} });
    const middle = await cluster.api.create(gadget(ns, 'cluster', under(owner, { spec: { size: 3 } })));
    const password = await cluster.api.create(
      manifest('v1', 'Secret', ns, 'password', under(middle, { data: { key: 'c2VjcmV0' } })),
    );
    await cluster.api.create(configMap(ns, 'bystander'));
    await apply({ ttl: '0s', archive });
    await status({ deleted: 1 });
    await gone(password);

    const { code, stdout, stderr } = await cluster.kubesweep(['restore', 'widget/db', '-n', ns]);
    expect([code, stderr]).to.eql([0, '']);
    expect(stdout).to.include('3 restored').and.not.include('bystander');
    const back = await Promise.all([ref('db'), middle, password].map((object) => cluster.api.get(object)));
    expect([back[1].spec, back[2].data]).to.eql([middle.spec, password.data]);
    expect(back.slice(1).map(({ metadata }) => metadata.ownerReferences[0].uid)).to.eql(
      back.slice(0, 2).map(({ metadata }) => metadata.uid),
    );
    await status({ deleted: 1, 'keptBy.KeepMark': 1 });
  });

  it('gives a dependent of two owners back to each, as that is restored', async () => {
    const { ns, add, apply, status, ref } = await scene(cluster);
    const owners = await add({ a: {}, b: {} });
    const ownerReferences = owners.map((owner) => ownedBy(owner, { controller: false }));
    const shared = await cluster.api.create(configMap(ns, 'shared', { ownerReferences }));
    await apply({ ttl: '0s', archive });
    await status({ deleted: 2 });
    await gone(shared);
    for (const name of ['a', 'b']) await cluster.kubesweep(['restore', `widget/${name}`, '-n', ns]);
    const back = await Promise.all(['a', 'b'].map((name) => cluster.api.get(ref(name))));
    expect((await cluster.api.get(shared)).metadata.ownerReferences.map(({ uid }) => uid)).to.have.members(
      back.map(({ metadata }) => metadata.uid),
    );
  });

  it('says in why that a keep mark on a kind that is not searched stops nothing', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const [owner] = await add({ db: {} });
    await cluster.api.create(configMap(ns, 'marked', under(owner, { labels: { 'kubesweep.io/keep': 'true' } })));
    await apply({ ttl: '1h', cascadeKinds: [] });
    await status({ waiting: 1 });
    expect((await cluster.kubesweep(['why', 'cm/marked', '-n', ns])).stdout).to.include(
      `It stops the policy ${ns} only if that searches configmaps`,
    );
  });

  it('brings a CRD back with its instances, in every namespace', async () => {
    const homes = [await cluster.newNamespace(), await cluster.newNamespace()];
    const instances = await cluster.api.createAll(
      homes.map((ns) => manifest('past.example.com/v1', 'Fossil', ns, 'one', { spec: { ns } })),
    );
    const settings = await cluster.api.create(configMap(homes[0], 'settings', under(instances[0])));
    await cluster.enforce('fossils', { targets: [CRD], names: [fossils.metadata.name], ttl: '0s', archive });
    await cluster.expectStatus('fossils', { deleted: 1 });

    const { code, stderr } = await cluster.kubesweep(['restore', `crd/${fossils.metadata.name}`]);
    expect([code, stderr]).to.eql([0, '']);
    const back = await Promise.all(instances.map((instance) => cluster.api.get(instance)));
    expect(back.map(({ spec }) => spec.ns)).to.eql(homes);
    const { ownerReferences } = (await cluster.api.get(settings)).metadata;
    expect(ownerReferences.map(({ uid }) => uid)).to.include(back[0].metadata.uid);
  });

  // While a CRD comes or goes, as it does above, a policy on Namespaces is syncing and gives no time.
  describe('in a cluster whose kinds stay as they are', () => {
    const it = together();

    it('tells an owner the time of the Namespace if that goes first, and again when that changes', async () => {
      const receiver = await startReceiver();
      const { ns, add, apply, ref } = await scene(cluster, { kind: SECRET });
      const told = () => receiver.taken().flatMap(({ data }) => data.objects);
      const sweepNamespace = (ttl) =>
        cluster.api.apply(policy(`${ns}-home`, { targets: [kinds.Namespace], namespaces: [ns], ttl }));
      const timeOfNamespace = async () => (await json('why', `ns/${ns}`)).deleteAt;
      await cluster.api.create(channel(ns, { type: 'webhook', url: receiver.url }));
      await sweepNamespace('2d');
      await cluster.expectStatus(`${ns}-home`, { waiting: 1 });
      await add({ login: {} });
      await apply({ ttl: '30d', notice: '30d', notify: [{ channel: ns, events: ['Notice'] }] });

      const [first, deleteAt] = [await noticed(cluster, ref('login'), ns), await timeOfNamespace()];
      expect(first.deleteAt).to.equal(deleteAt).and.not.equal(first.dueAt);
      expect(told()[0]).to.include({ deleteAt, message: `the policy ${ns}-home takes it along with its Namespace` });
      expect((await json('why', 'secret/login', '-n', ns)).deleteAt).to.equal(deleteAt);
      const [planned] = (await json('plan', ns)).policies[0].objects;
      expect(planned).to.deep.include({
        deleteAt,
        goesWith: { ...kinds.Namespace, name: ns, policy: `${ns}-home`, deleteAt },
      });

      const expectNotice = (values) =>
        eventually(async () => expect(noticeOn(await cluster.api.get(ref('login')), ns)).to.include(values));
      await sweepNamespace('1d');
      const sooner = await timeOfNamespace();
      await expectNotice({ deleteAt: sooner, placedAt: first.placedAt });
      await cluster.api.delete(policy(`${ns}-home`));
      await expectNotice({ deleteAt: first.dueAt, placedAt: first.placedAt });
      expect(told().map((object) => object.deleteAt)).to.eql([deleteAt, sooner]);
      await receiver.down();
    });
  });
});
