import { expect } from 'chai';
import { misdate } from '../support/faults/faults.ts';
import { FINALIZER, overlapping, useFaultStage } from '../support/faults/stage.ts';
import { ago, gadget, kinds, namespace, policy, widget } from '../support/fixtures.ts';
import { channel, noticed, noticeOn, unnoticed } from '../support/notices.ts';
import { startReceiver } from '../support/receiver.ts';
import { idle } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const LEAP_DAY = '0 0 29 2 *';
const STEPS = [{ targets: [kinds.Widget] }, { targets: [kinds.Gadget] }];

describe('what a deletion rests on', () => {
  const { cluster, stage } = useFaultStage({ targets: [kinds.Widget, DEPLOYMENT] });
  before(() =>
    cluster.grant(
      policy('teardowns', { targets: [kinds.Namespace], namespaces: ['*'], ttl: '0s', teardown: { steps: STEPS } }),
    ),
  );
  const it = overlapping();

  const annotate = (object, annotations) => cluster.api.patch(object, { metadata: { annotations } });
  const sweepNow = (scene, value) => annotate(scene.policy, { 'kubesweep.io/sweep-now': value });
  const deletes = ({ ns }) =>
    cluster
      .targetWrites(({ verb, objectRef }) => verb === 'delete' && objectRef.namespace === ns)
      .map(({ objectRef }) => objectRef.name);
  const past = (time) => eventually(() => expect(Date.now()).to.be.above(Date.parse(time)));
  async function restart(scene, meanwhile = () => undefined) {
    await scene.operator.stop('SIGKILL');
    await meanwhile();
    await scene.start();
  }
  async function planOf(spec, { ns }) {
    const input = spec && JSON.stringify(policy(ns, spec));
    const { stdout } = await cluster.kubesweep(['plan', ...(spec ? ['-f', '-'] : [ns]), '-o', 'json'], { input });
    return JSON.parse(stdout).policies[0];
  }

  /** A Namespace with a Widget that a finalizer holds and a Gadget, under a policy that takes them in that order. */
  async function preview(spec) {
    const scene = await stage({ spec: { targets: [kinds.Namespace], teardown: { steps: STEPS }, ...spec } });
    await cluster.api.delete(scene.object('kept'));
    const hanging = await scene.create('hanging', { finalizers: [FINALIZER] });
    await cluster.api.create(gadget(scene.ns, 'database'));
    return Object.assign(scene, {
      hanging,
      finish: () => cluster.api.patch(hanging, { metadata: { finalizers: [] } }),
    });
  }

  for (const [guard, spec, reason] of [
    ['window', { schedule: LEAP_DAY, window: '1s' }, 'Active'],
    ['schedule', { schedule: LEAP_DAY }, 'Active'],
    ['haltAbove', { limits: { haltAbove: 0 } }, 'Halted'],
  ]) {
    it(`somebody else's deletion inside a Namespace does not take its teardown past ${guard}`, async () => {
      const scene = await preview({ ttl: '1h', ...spec });
      scene.start();
      await scene.expectStatus({ waiting: 1, 'Ready.reason': 'Active' });
      await sweepNow(scene, 'earlier');
      const { lastSweepTime } = await scene.until(async () => {
        expect(await scene.status()).to.have.property('lastSweepTime');
        return scene.status();
      });
      await past(new Date(Date.parse(lastSweepTime) + 2000).toISOString());
      await cluster.api.delete(scene.hanging);
      await scene.apply({ ttl: '1s' });
      await scene.expectStatus({ due: 1, 'Ready.reason': reason });
      expect((await planOf(undefined, scene)).counts).to.include({ due: 1 });
      expect(deletes(scene)).to.eql([]);
    });
  }

  it('a teardown that has begun is in status, and goes on after a restart with no further sweep', async () => {
    const scene = await preview({ schedule: LEAP_DAY });
    scene.start();
    await scene.expectStatus({ due: 1 });
    await sweepNow(scene, 'go');
    const { teardowns } = await scene.expectStatus({ pending: 1 });
    expect(teardowns[0]).to.include({ name: scene.ns, uid: (await cluster.api.get(namespace(scene.ns))).metadata.uid });
    expect((await planOf(undefined, scene)).objects[0]).to.include({ state: 'pending', reason: 'Teardown' });
    await restart(scene, scene.finish);
    expect(await scene.expectStatus({ deleted: 1, matched: 0 })).not.to.have.property('teardowns');
    expect(deletes(scene)).to.have.members(['hanging', 'young', 'database', scene.ns]);
  });

  it('a notice that kubectl rollout undo writes back after a restart does not count', async () => {
    const scene = await stage({ spec: { targets: [DEPLOYMENT], notice: '8s' } });
    const web = await cluster.api.create(idle('Deployment', scene.ns, 'web'));
    scene.start();
    const first = await scene.until(() => noticed(cluster, web, scene.ns));
    await eventually(async () => {
      const [copy] = await cluster.api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: scene.ns });
      expect(noticeOn(copy, scene.ns)).to.eql(first);
    });
    const containers = [{ name: 'main', image: 'busybox:next' }];
    const annotations = { 'kubesweep.io/not-before': ago(-2 * 86_400) };
    await cluster.api.patch(web, { metadata: { annotations }, spec: { template: { spec: { containers } } } });
    await unnoticed(cluster, web, scene.ns);
    await past(first.deleteAt);
    await restart(scene);
    const undone = await eventually(async () => {
      const { code, stderr } = await cluster.kubectl(['rollout', 'undo', 'deployment/web', '-n', scene.ns]);
      expect(code, stderr).to.equal(0);
      return Date.now();
    });

    await scene.expectStatus({ deleted: 1 });
    const [{ requestReceivedTimestamp }] = cluster.targetWrites(
      ({ verb, objectRef, responseStatus }) =>
        verb === 'delete' && objectRef.namespace === scene.ns && responseStatus.code === 200,
    );
    expect(Date.parse(requestReceivedTimestamp) - undone).to.be.above(4000);
  });

  it('a withdrawal is in status if the API server does not track who writes to the object', async () => {
    const scene = await stage({ spec: { notice: '1h' } });
    const bare = await scene.create('bare');
    expect(bare.metadata).not.to.have.property('managedFields');
    scene.start();
    const first = await scene.until(() => noticed(cluster, bare, scene.ns));
    const { annotations } = (await cluster.api.get(bare)).metadata;
    await annotate(bare, { 'kubesweep.io/keep': 'true' });
    await scene.expectStatus({ withdrawnNotices: [{ uid: bare.metadata.uid, placedAt: first.placedAt }] });
    await restart(scene, () => annotate(bare, { ...annotations, 'kubesweep.io/keep': null }));
    await eventually(async () =>
      expect((await noticed(cluster, bare, scene.ns)).placedAt > first.placedAt).to.equal(true),
    );
  });

  it('a policy that gains notify tells the owner, and gives the whole notice again', async () => {
    const scene = await stage({ due: 1, spec: { notice: '1h' } });
    const receiver = await startReceiver();
    await cluster.api.create(channel(scene.ns, { type: 'webhook', url: receiver.url }));
    scene.start();
    const first = await scene.until(() => noticed(cluster, widget(scene.ns, 'due-0'), scene.ns));
    await scene.expectStatus({ noticed: 2 });
    await past(first.placedAt);
    const notify = [{ channel: scene.ns }];
    const { objects } = await planOf({ ...(await cluster.api.get(scene.policy)).spec, notify }, scene);
    expect(objects.find(({ name }) => name === 'due-0').deleteAt > first.deleteAt).to.equal(true);

    await scene.apply({ notify });
    await eventually(async () => {
      expect((await noticed(cluster, widget(scene.ns, 'due-0'), scene.ns)).deleteAt > first.deleteAt).to.equal(true);
    });
    expect(receiver.taken().flatMap(({ data }) => data.objects.map(({ name }) => name))).to.include('due-0');
    await receiver.down();
  });

  it('no approval or request takes an object before the tick that its notice names', async () => {
    const scene = await stage({ due: 3, spec: { notice: '1s', schedule: LEAP_DAY, limits: { haltAbove: 1 } } });
    scene.start();
    await scene.expectStatus({ 'Ready.reason': 'Halted' });
    await sweepNow(scene, 'approve');
    const { placedAt, deleteAt } = await noticed(cluster, widget(scene.ns, 'due-2'), scene.ns);
    await past(new Date(Date.parse(placedAt) + 3000).toISOString());
    await sweepNow(scene, 'again');
    await scene.expectStatus({ lastSweepRequest: 'again', noticed: 3, due: 0, deleted: 0 });
    const { objects } = await planOf(undefined, scene);
    expect(objects.find(({ name }) => name === 'due-2')).to.include({ state: 'waiting', deleteAt });
    expect(deletes(scene)).to.eql([]);
  });

  it('an approval outlasts a restart, and takes in nothing that came later', async () => {
    const scene = await stage({ due: 3, spec: { notice: '30m', limits: { haltAbove: 1 } } });
    scene.start();
    await scene.expectStatus({ 'Ready.reason': 'Halted' });
    await sweepNow(scene, 'approve');
    await scene.expectStatus({ noticed: 3, 'approval.remaining': 3 });
    await restart(scene, () => scene.create('late'));
    await scene.expectStatus({ noticed: 4, 'approval.remaining': 3, 'Ready.reason': 'Active' });
    expect((await planOf(undefined, scene)).notes.join())
      .to.include('lets 3 more past')
      .and.not.include('would halt');
    await scene.create('later');
    await scene.expectStatus({ noticed: 4, waiting: 6, 'Ready.reason': 'Halted' });
  });

  it('an approval that no operator saw takes in nothing that came after it', async () => {
    const scene = await stage({ due: 3, spec: { limits: { haltAbove: 1 } } });
    scene.start();
    await scene.expectStatus({ 'Ready.reason': 'Halted' });
    await restart(scene, async () => {
      await sweepNow(scene, 'approve');
      await past(new Date(Date.now() + 1000).toISOString());
      await scene.createMany(2, 'late');
    });
    await scene.expectStatus({ lastSweepRequest: 'approve', 'Ready.reason': 'Halted' });
    expect(deletes(scene)).to.eql([]);
  });

  it('a reply with a Date two days ahead deletes nothing, and is logged', async () => {
    const scene = await stage({ due: 1 });
    scene.start();
    await scene.settle({ deleted: 1 });
    const fault = scene.proxy.inject({ resource: 'cleanupfreezes', verb: 'list' }, misdate(2 * 86_400_000), {
      times: 1,
    });
    await scene.createMany(2, 'next');
    await scene.settle({ deleted: 3 });
    expect(fault.hits).to.equal(1);
    await scene.until(() => expect(scene.operator.output).to.include('replies disagree about the time'));
    expect(deletes(scene)).not.to.include('young');
  });
});
