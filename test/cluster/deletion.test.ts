import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import { ago, clusterWidget, gadget, kinds, namespace, ownedBy, podSpec, policy, widget } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { consistently, eventually } from '../support/wait.ts';

const DEAD = 'example.com/dead';
const OTHER = 'example.com/other';
const held = { finalizers: [DEAD] };
const keep = { annotations: { 'kubesweep.io/keep': 'true' } };
const removing = (after, name = DEAD) => ({ finalizers: { stuckAfter: '0s', remove: [{ name, after }] } });
const summary = ({ verb, objectRef }) => `${verb} ${objectRef.name}`;

describe('how objects are deleted and released', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget, kinds.Namespace]));
  const it = together(6);

  const finalizersOf = async (ref) => (await cluster.api.get(ref)).metadata.finalizers;
  const letGo = (ref) => cluster.api.patch(ref, { metadata: { finalizers: null } });
  /** A release is planned a moment after status shows its object, so its absence has to be watched for a while. */
  const expectOnly = (s, writes) => consistently(() => expect(s.writes().map(summary)).to.have.members(writes), 2500);

  /** A Widget that owns a Gadget. */
  async function family({ owner = {}, part = {} } = {}) {
    const s = await scene(cluster);
    const [created] = await s.add({ owner });
    await s.add({ part: { ...part, ownerReferences: [ownedBy(created)] } }, kinds.Gadget);
    await collectorCaughtUp(cluster.api, kinds.Gadget);
    return s;
  }

  it('releases what is inside a terminating Namespace, and credits the Namespace alone', async () => {
    const [s, bystander] = [await scene(cluster), await scene(cluster)];
    await s.add({ claim: held }, kinds.Gadget);
    await bystander.addTerminating({ claim: held }, kinds.Gadget);
    await cluster.api.delete(namespace(s.ns));
    await s.apply({ targets: [kinds.Namespace], ...removing('1s') });
    await s.status({ deleted: 1, finalizersRemoved: 1, matched: 0 });
    expect(s.writes().map(summary)).to.eql(['patch claim']);
    expect(s.logs('finalizer removed')[0]).to.include({ name: 'claim', finalizer: DEAD, holdsUp: `Namespace ${s.ns}` });
    expect(bystander.writes()).to.eql([]);
  });

  it('follows a chain of owners inside a Namespace to the root cause, and leaves a blocker that is kept', async () => {
    const s = await family({ part: { ...held, ...keep } });
    await cluster.api.delete(s.ref('owner'), { propagationPolicy: 'Foreground' });
    await cluster.api.delete(namespace(s.ns));
    await s.apply({ targets: [kinds.Namespace], ...removing('0s') });
    const blockers = [{ ...kinds.Gadget, namespace: s.ns, name: 'part', ...held }];
    await s.status({ 'stuckObjects[0].reason': 'Contents', 'stuckObjects[0].blockers': blockers });
    await expectOnly(s, []);
  });

  it('takes no credit for a Namespace that something else still held after its release', async () => {
    const s = await scene(cluster);
    await s.add({ listed: held, unlisted: { finalizers: [OTHER] } }, kinds.Gadget);
    await cluster.api.delete(namespace(s.ns));
    await s.apply({ targets: [kinds.Namespace], ...removing('0s') });
    await s.status({
      finalizersRemoved: 1,
      'stuckObjects[0].blockers.length': 1,
      'stuckObjects[0].blockers[0].name': 'unlisted',
    });
    await letGo(s.ref('unlisted', kinds.Gadget));
    await s.status({ matched: 0, deleted: 0 });
  });

  const propagations = [
    ['by default', undefined, [], 'Background', []],
    ['under Foreground', 'Foreground', [], 'Foreground', []],
    ['under Orphan', 'Orphan', [], 'Orphan', ['part']],
    ['if the object carries orphan', 'Background', ['orphan'], 'Orphan', ['part']],
    ['if the object carries foregroundDeletion', 'Orphan', ['foregroundDeletion'], 'Foreground', []],
  ];
  for (const [when, propagationPolicy, finalizers, sent, left] of propagations) {
    it(`sends one ${sent} DELETE ${when}`, async () => {
      const s = await family({ owner: { finalizers } });
      const { uid, resourceVersion } = (await cluster.api.get(s.ref('owner'))).metadata;
      await s.apply({ ttl: '0s', propagationPolicy });
      await s.status({ deleted: 1, matched: 0 });
      await s.left(left, kinds.Gadget);
      expect(s.writes()).to.have.length(1);
      expect(s.writes()[0].requestObject).to.deep.include({
        propagationPolicy: sent,
        preconditions: { uid, resourceVersion },
      });
    });
  }

  it('shows an object as pending, then stuck, never deletes it twice, and counts it only once it is gone', async () => {
    const s = await scene(cluster);
    await s.sweep({ spec: { ttl: '0s' }, stays: { slow: held }, counts: { pending: 1, 'Stuck.status': 'False' } });
    await s.apply({ ttl: '0s', finalizers: { stuckAfter: '1s' } });
    const { stuckObjects, Stuck } = await s.status({
      ...{ stuck: 1, pending: 0, deleted: 0, 'Ready.reason': 'Active' },
      ...{ 'Stuck.status': 'True', 'Stuck.reason': 'Finalizer' },
    });
    const since = (await cluster.api.get(s.ref('slow'))).metadata.deletionTimestamp;
    expect(stuckObjects[0]).to.include({ ...kinds.Widget, namespace: s.ns, name: 'slow', since, reason: 'Finalizer' });
    expect(Stuck.message).to.include(DEAD);

    await letGo(s.ref('slow'));
    expect(await s.status({ deleted: 1, matched: 0, 'Stuck.status': 'False' })).not.to.have.property('stuckObjects');
    expect(s.writes().map(summary)).to.eql(['delete slow']);
  });

  it('reports what somebody else deleted as stuck once stuckAfter is over, and takes no credit for it', async () => {
    const s = await scene(cluster);
    await s.apply({ ttl: '1h', finalizers: { stuckAfter: '4s' } });
    const [{ metadata }] = await s.addTerminating({ theirs: held });
    const { Stuck } = await s.status({ stuck: 1, 'Stuck.status': 'True' });
    expect(Date.parse(Stuck.lastTransitionTime)).to.be.at.least(Date.parse(metadata.deletionTimestamp) + 4000);
    await letGo(s.ref('theirs'));
    await s.status({ matched: 0, deleted: 0 });
    expect(s.writes()).to.eql([]);
  });

  it('lists the 20 oldest stuck objects, with at most 5 blockers each', async () => {
    const s = await scene(cluster);
    const many = (count, more) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`n-${i}`, more]));
    const [oldest] = await s.add({ oldest: {} });
    await s.add(many(7, { ...held, ownerReferences: [ownedBy(oldest)] }), kinds.Gadget);
    await collectorCaughtUp(cluster.api, kinds.Gadget);
    const { metadata } = await cluster.api.delete(oldest, { propagationPolicy: 'Foreground' });
    await eventually(() => expect(ago(0)).not.to.equal(metadata.deletionTimestamp));
    await s.addTerminating(many(22, held));
    await s.apply({ finalizers: { stuckAfter: '0s' } });
    await s.status({
      ...{ stuck: 23, 'stuckObjects.length': 20, 'stuckObjects[0].name': 'oldest' },
      ...{ 'stuckObjects[0].reason': 'Dependents', 'stuckObjects[0].blockers.length': 5 },
    });
  });

  it('leaves a Pod on a node its whole grace period', async () => {
    const s = await scene(cluster, { kind: kinds.Pod });
    const stays = { web: { spec: { ...podSpec, nodeName: 'node-1', terminationGracePeriodSeconds: 600 } } };
    await s.sweep({ spec: { ttl: '0s', finalizers: { stuckAfter: '0s' } }, stays, counts: { pending: 1 } });
    expect((await cluster.api.get(s.ref('web'))).metadata.deletionGracePeriodSeconds).to.equal(600);
    await expectOnly(s, ['delete web']);
  });

  it('removes each listed finalizer after its own wait, from terminating objects only, and no other', async () => {
    const s = await scene(cluster);
    const remove = [
      { name: DEAD, after: '4s' },
      { name: OTHER, after: '1h' },
    ];
    await s.apply({ finalizers: { remove } });
    await s.add({ live: held });
    const [{ metadata }] = await s.addTerminating({ ending: { finalizers: [OTHER, DEAD, `${DEAD}-too`] } });
    await s.status({ finalizersRemoved: 1, deleted: 0, pending: 1, waiting: 1 });
    expect(await finalizersOf(s.ref('ending'))).to.eql([OTHER, `${DEAD}-too`]);
    await expectOnly(s, ['patch ending']);
    const sentAt = Date.parse(s.writes()[0].requestReceivedTimestamp);
    expect(sentAt).to.be.at.least(Date.parse(metadata.deletionTimestamp) + 4000);

    await letGo(s.ref('ending'));
    await s.status({ pending: 0, deleted: 0 });
  });

  it('releases without waiting for the schedule, and counts what its release let go', async () => {
    const s = await scene(cluster);
    const [{ metadata }] = await s.addTerminating({ theirs: held });
    await s.apply({ ...removing('0s'), schedule: '0 0 29 2 *' });
    await s.status({ deleted: 1, finalizersRemoved: 1, matched: 0 });
    expect(s.logs('finalizer removed')).to.have.length(1);
    expect(s.logs('finalizer removed')[0]).to.include({ name: 'theirs', uid: metadata.uid, finalizer: DEAD });
  });

  it('credits the policy whose DELETE was accepted, not the one that released', async () => {
    const s = await scene(cluster);
    await s.sweep({ spec: { ttl: '0s' }, stays: { one: held }, counts: { pending: 1 } });
    await cluster.api.apply(policy('releaser', { targets: [kinds.Widget], namespaces: [s.ns], ...removing('0s') }));
    await s.status({ deleted: 1, finalizersRemoved: 0, matched: 0 });
    await cluster.expectStatus('releaser', { deleted: 0, finalizersRemoved: 1, matched: 0 });
  });

  it('releases a dependent that blocks a matched owner, but not a stranger with the same finalizer', async () => {
    const s = await family({ part: held });
    await s.addTerminating({ stranger: held }, kinds.Gadget);
    await s.apply({ ttl: '0s', propagationPolicy: 'Foreground', ...removing('1s') });
    await s.status({ deleted: 1, finalizersRemoved: 1, matched: 0 });
    await expectOnly(s, ['delete owner', 'patch part']);
  });

  it('leaves a dependent that does not block its owner, or that lies in a protected namespace', async () => {
    const s = await scene(cluster);
    const owner = await cluster.api.create(clusterWidget('owner'));
    const part = (ns, name, more) => gadget(ns, name, { ...held, ownerReferences: [ownedBy(owner, more)] });
    const spared = [part('kube-node-lease', 'system'), part(s.ns, 'loose', { blockOwnerDeletion: false })];
    await cluster.api.createAll([...spared, part(s.ns, 'blocking')]);
    await collectorCaughtUp(cluster.api, kinds.Gadget);
    const spec = { targets: [kinds.ClusterWidget], names: ['owner'], ttl: '0s', propagationPolicy: 'Foreground' };
    await cluster.enforce(s.ns, { ...spec, ...removing('0s'), cascadeKinds: [] });
    await s.status({
      finalizersRemoved: 1,
      'stuckObjects[0].blockers.length': 1,
      'stuckObjects[0].blockers[0].name': 'system',
    });
    await expectOnly(s, ['patch blocking']);
    for (const ref of spared) expect(await finalizersOf(ref)).to.eql([DEAD]);
  });

  it('frees an owner from foregroundDeletion when the policy lists that, and leaves the dependent', async () => {
    const s = await family({ part: held });
    await cluster.api.delete(s.ref('owner'), { propagationPolicy: 'Foreground' });
    await s.apply(removing('1s', 'foregroundDeletion'));
    await s.status({ deleted: 1, finalizersRemoved: 1, matched: 0 });
    expect(await finalizersOf(s.ref('part', kinds.Gadget))).to.eql([DEAD]);
  });

  it('releases nothing on behalf of an owner that has a keep mark', async () => {
    const s = await family({ owner: keep, part: held });
    await cluster.api.delete(s.ref('owner'), { propagationPolicy: 'Foreground' });
    await s.apply(removing('0s'));
    await s.status({ stuck: 1, 'stuckObjects[0].blockers[0].name': 'part' });
    await expectOnly(s, []);
  });

  const keepers = { 'an object': [{}, keep, (s) => s.ref('one')], 'its namespace': [keep, {}, (s) => namespace(s.ns)] };
  for (const [place, [onNamespace, onObject, marked]] of Object.entries(keepers)) {
    it(`holds back a release while the keep mark is on ${place}`, async () => {
      const s = await scene(cluster, onNamespace);
      await s.addTerminating({ one: { ...held, ...onObject } });
      await s.apply(removing('0s'));
      const { Stuck } = await s.status({ stuck: 1, 'Stuck.reason': 'Finalizer' });
      expect(Stuck.message.includes('carries kubesweep.io/keep')).to.equal(onObject === keep);
      await expectOnly(s, []);
      await cluster.api.patch(marked(s), { metadata: { annotations: null } });
      await s.status({ deleted: 1, finalizersRemoved: 1 });
    });
  }

  it('releases in a protected namespace only when the policy names it exactly', async () => {
    const objects = await cluster.api.createAll(
      ['kube-system', 'kube-public', 'default'].map((ns) => widget(ns, 'guarded', held)),
    );
    for (const object of objects) await cluster.api.delete(object);
    const spec = { targets: [kinds.Widget], names: ['guarded'], namespaces: ['*', 'kube-public'], ...removing('0s') };
    await cluster.api.apply(policy('everywhere', spec));
    await cluster.expectStatus('everywhere', { finalizersRemoved: 2, matched: 0 });
    expect(await finalizersOf(objects[0])).to.eql([DEAD]);
  });

  for (const [field, reason] of [
    ['dryRun', 'DryRun'],
    ['suspend', 'Suspended'],
  ]) {
    it(`judges and reports under ${field}, writes nothing even on request, and acts once it is lifted`, async () => {
      const s = await scene(cluster);
      await s.add({ old: {}, young: { annotations: { 'kubesweep.io/ttl': '1d' } } });
      await s.addTerminating({ ending: held });
      const spec = { ttl: '0s', ...removing('0s') };
      await s.apply({ ...spec, [field]: true }, { annotations: { 'kubesweep.io/sweep-now': 'please' } });
      const status = await s.status({ due: 1, stuck: 1, deleted: 0, 'Ready.status': 'True', 'Ready.reason': reason });
      expect('nextSweepTime' in status, 'a sweep is scheduled').to.equal(field === 'dryRun');
      await expectOnly(s, []);

      await s.apply({ ...spec, [field]: false });
      await s.status({ deleted: 2, finalizersRemoved: 1, waiting: 1 });
    });
  }

  it("does not let one policy's dry run or longer ttl restrain another", async () => {
    const s = await scene(cluster);
    await s.sweep({
      spec: { ttl: '1h', dryRun: true },
      stays: { one: {} },
      counts: { waiting: 1, 'Ready.reason': 'DryRun' },
    });
    await cluster.api.apply(policy('eager', { targets: [kinds.Widget], namespaces: [s.ns], ttl: '0s' }));
    await cluster.expectStatus('eager', { deleted: 1 });
    await s.status({ matched: 0, deleted: 0 });
  });
});
