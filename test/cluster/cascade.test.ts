import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import {
  ago,
  configMap,
  crd,
  job,
  kinds,
  manifest,
  namespace,
  ownedBy,
  pod,
  podSpec,
  policy,
} from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { boundClaim } from '../support/volumes.ts';
import { eventually } from '../support/wait.ts';

const KEEP = 'kubesweep.io/keep';
const NOT_BEFORE = 'kubesweep.io/not-before';
const kept = { annotations: { [KEEP]: 'true' } };
const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
const relics = crd('old.example.com/v1', 'Relic');

const olderKinds = ['Parent', 'Guest', 'Resident'].map((kind) => crd('older.example.com/v1', kind));

describe('what a deletion takes along', () => {
  const cluster = useCluster({ operator: [], crds: [relics, ...olderKinds] });
  before(() => cluster.grantAll([kinds.Widget, CLAIM, DEPLOYMENT], { release: false }));
  const it = together();

  const JOBS = { ttl: '0s', since: 'creation' };
  const why = async (...args) => JSON.parse((await cluster.kubesweep(['why', ...args, '-o', 'json'])).stdout);
  const reportOf = async (name, ...args) => (await why(...args)).policies.find((report) => report.name === name);
  const planOf = async (name) => JSON.parse((await cluster.kubesweep(['plan', name, '-o', 'json'])).stdout).policies[0];

  /** A Job that makes no Pod of its own, and a Pod that it owns. */
  async function jobWithPod(ns, name, more) {
    const owner = await cluster.api.create(job(ns, name, { spec: { suspend: true } }));
    return cluster.api.create(pod(ns, name, { ownerReferences: [ownedBy(owner, { controller: false })], ...more }));
  }

  it('keeps a Job for the keep mark on its Pod, names the Pod, and lets both go when the mark does', async () => {
    const { ns, apply, status, left, annotate } = await scene(cluster, { kind: kinds.Job });
    const marked = await jobWithPod(ns, 'debugged', kept);
    await jobWithPod(ns, 'plain');
    await apply(JOBS);
    await status({ deleted: 1, 'keptBy.KeepMark': 1, 'Ready.reason': 'Active' });
    await left(['debugged'], kinds.Pod);

    const message = `Pod ${ns}/debugged would go with it, and carries ${KEEP}`;
    expect(await reportOf(ns, 'job/debugged', '-n', ns)).to.include({ state: 'kept', reason: 'KeepMark', message });
    expect((await planOf(ns)).objects[0]).to.include({ state: 'kept', message });

    await annotate(marked, { [KEEP]: null });
    await status({ deleted: 2, matched: 0 });
    await left([], kinds.Pod);
  });

  it('says of a dependent what takes it along, and when: with its last owner, and never if it is orphaned', async () => {
    const { ns, add, apply } = await scene(cluster);
    const [soon, late] = [ago(-3600), ago(-7200)];
    const expiring = (time) => ({ annotations: { [NOT_BEFORE]: time } });
    const owners = (...all) => ({ ownerReferences: all.map((owner) => ownedBy(owner, { controller: false })) });
    const [first, last, lasting] = await add({ first: expiring(soon), last: expiring(late), lasting: kept });
    const [middle] = await add({ middle: owners(first) }, kinds.ConfigMap);
    await add({ deep: owners(middle), both: owners(first, last), safe: owners(first, lasting) }, kinds.ConfigMap);
    const heading = async (name) => (await cluster.kubesweep(['why', `cm/${name}`, '-n', ns])).stdout.split('\n')[0];
    await apply({ ttl: '30m' });

    expect(await why('cm/deep', '-n', ns)).to.deep.include({
      deleteAt: soon,
      goesWith: { ...kinds.Widget, namespace: ns, name: 'first', policy: ns, deleteAt: soon },
    });
    expect(await heading('both')).to.equal(`ConfigMap ${ns}/both goes at ${late}, with Widget ${ns}/last`);
    expect((await cluster.kubesweep(['extend', 'cm/deep', '-n', ns, '--by', '1d'])).stderr).to.include(
      `the policy ${ns} deletes Widget ${ns}/first at ${soon}, which takes it along`,
    );
    expect(await heading('safe')).to.equal(`ConfigMap ${ns}/safe is not being deleted`);
    await apply({ ttl: '30m', propagationPolicy: 'Orphan' });
    expect(await heading('deep')).to.equal(`ConfigMap ${ns}/deep is not being deleted`);
  });

  it('says of a volume that its claim takes it along, unless it is retained', async () => {
    const { ns, apply } = await scene(cluster, { kind: CLAIM });
    await boundClaim(cluster.api, ns, 'reclaimed');
    await boundClaim(cluster.api, ns, 'retained', { reclaim: 'Retain' });
    await apply({ ttl: '1h' });
    const { deleteAt } = await why('pvc/reclaimed', '-n', ns);
    const goesWith = { ...CLAIM, namespace: ns, name: 'reclaimed', policy: ns, deleteAt };
    expect(Date.parse(deleteAt)).to.be.above(Date.now());
    expect(await why(`pv/${ns}-reclaimed`)).to.deep.include({ deleteAt, goesWith });
    expect(await why(`pv/${ns}-retained`)).not.to.have.any.keys('deleteAt', 'goesWith');
  });

  it('deletes an owner whose marked dependent it orphans', async () => {
    const { add, apply, status, left } = await scene(cluster);
    const [owner] = await add({ owner: {} });
    await add({ dependent: { ...kept, ownerReferences: [ownedBy(owner)] } });
    await collectorCaughtUp(cluster.api, kinds.Widget);
    await apply({ ttl: '0s', propagationPolicy: 'Orphan' });
    await status({ deleted: 1, matched: 1 });
    await left(['dependent']);
  });

  it('postpones an owner for a time on its dependent, up to maxTtl, and never for a duration', async () => {
    const { ns, apply, status, left } = await scene(cluster, { kind: kinds.Job });
    const until = ago(-3600);
    await jobWithPod(ns, 'extended', { annotations: { [NOT_BEFORE]: until } });
    await jobWithPod(ns, 'for-ever', { annotations: { 'kubesweep.io/ttl': 'forever' } });
    await jobWithPod(ns, 'for-a-week', { annotations: { 'kubesweep.io/ttl': '7d' } });
    await jobWithPod(ns, 'mistyped', { annotations: { [NOT_BEFORE]: 'friday' } });
    await apply(JOBS);
    await status({ deleted: 1, waiting: 2, 'keptBy.Unreadable': 1, nextSweepTime: until });
    const { deleteAt, message } = await reportOf(ns, 'job/extended', '-n', ns);
    expect([deleteAt, message]).to.eql([until, `the mark ${NOT_BEFORE} on Pod ${ns}/extended sets its deadline`]);

    await apply({ ...JOBS, maxTtl: '1s' });
    await left(['mistyped']);
  });

  it('follows owners to any depth, and passes over a mark that a ReplicaSet only has as a copy', async () => {
    const { ns, apply, status, annotate, left } = await scene(cluster, { kind: DEPLOYMENT });
    const deployment = (name, onPods, more) => {
      const template = { metadata: { labels: { name }, ...onPods }, spec: { containers: podSpec.containers } };
      const spec = { selector: { matchLabels: { name } }, template };
      return cluster.api.create(manifest('apps/v1', 'Deployment', ns, name, { spec, ...more }));
    };
    await deployment('deep', kept);
    const once = await deployment('once-marked', {}, kept);
    await eventually(async () => expect(await cluster.names(kinds.Pod, ns)).to.have.length(2));
    await annotate(once, { [KEEP]: null });
    const sets = await cluster.api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: ns });
    expect(sets.filter(({ metadata }) => metadata.annotations[KEEP])).to.have.length(1);

    await apply({ ttl: '0s' });
    await status({ deleted: 1, 'keptBy.KeepMark': 1 });
    await left(['deep']);
  });

  it('keeps both of two owners that fall due together for their marked dependent, and ends on a circle', async () => {
    const { ns, add, apply, status, ref } = await scene(cluster);
    const [a, b, x] = await add({ a: {}, b: {}, x: {} });
    const shared = (owner) => ownedBy(owner, { controller: false });
    const dependent = await cluster.api.create(pod(ns, 'shared', { ...kept, ownerReferences: [a, b].map(shared) }));
    const [y] = await add({ y: { ownerReferences: [shared(x)] } });
    await cluster.api.patch(ref('x'), { metadata: { ownerReferences: [shared(y)] } });
    await apply({ ttl: '0s' });
    await eventually(async () => expect(await cluster.names(kinds.Widget, ns)).not.to.include.members(['x']));
    await status({ kept: 2, due: 0, pending: 0, waiting: 0 });
    expect((await cluster.kubesweep(['plan', ns])).stdout).to.include('2 matched: 2 kept');
    await collectorCaughtUp(cluster.api, kinds.Widget);
    expect((await cluster.api.get(dependent)).metadata.deletionTimestamp).to.equal(undefined);
  });

  it('extends a dependent from when its owner would take it, and says that the owner waits too', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const [owner] = await add({ db: {} });
    await cluster.api.create(configMap(ns, 'settings', { ownerReferences: [ownedBy(owner)] }));
    const applied = await apply({ ttl: '1h', cascadeKinds: [kinds.ConfigMap] });
    await cluster.grant(applied);
    await cluster.api.create(policy(`${ns}-own`, { targets: [kinds.ConfigMap], namespaces: [ns], ttl: '5h' }));
    await status({ waiting: 1 });
    const until = new Date(Date.parse(owner.metadata.creationTimestamp) + 2 * 3_600_000).toISOString();
    expect((await cluster.kubesweep(['extend', 'cm/settings', '-n', ns, '--by', '1h'])).stdout).to.include(
      `That also postpones Widget ${ns}/db, which takes it along, to ${until.replace('.000', '')}.`,
    );
  });

  it('does not say that a dependent stays while its owner is due under a policy that is halted', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const [owner] = await add({ db: {} });
    await cluster.api.create(pod(ns, 'server', { ownerReferences: [ownedBy(owner)] }));
    await apply({ ttl: '0s', limits: { haltAbove: 0 } });
    await status({ 'Ready.reason': 'Halted' });
    expect((await cluster.kubesweep(['why', 'pod/server', '-n', ns])).stdout)
      .to.include('whether it will go is not known')
      .and.include(`Widget ${ns}/db can take it along, and is due under the policy ${ns}`);
  });

  it('keeps a claim for the keep mark on a volume that would be reclaimed with it', async () => {
    const { ns, apply, status, left } = await scene(cluster, { kind: CLAIM });
    await boundClaim(cluster.api, ns, 'precious', { onVolume: kept });
    await boundClaim(cluster.api, ns, 'retained', { onVolume: kept, reclaim: 'Retain' });
    await apply({ ttl: '0s' });
    await status({ deleted: 1, 'keptBy.KeepMark': 1 });
    await left(['precious']);
  });

  it('keeps a Namespace for the mark on a volume, and postpones one for the ttl of a claim', async () => {
    const [marked, forever, plain] = await Promise.all([1, 2, 3].map(() => cluster.newNamespace('data')));
    await boundClaim(cluster.api, marked, 'db', { onVolume: kept });
    await boundClaim(cluster.api, forever, 'db', { onClaim: { annotations: { 'kubesweep.io/ttl': 'forever' } } });
    await boundClaim(cluster.api, plain, 'db');
    await cluster.enforce('data', { targets: [kinds.Namespace], namespaces: ['data-*'], ttl: '0s' });
    await cluster.expectStatus('data', { deleted: 1, waiting: 1, 'keptBy.KeepMark': 1 });
    expect((await reportOf('data', `ns/${marked}`)).message).to.include(
      `PersistentVolume ${marked}-db would go with it`,
    );
    expect((await reportOf('data', `ns/${forever}`)).message).to.include(
      `on PersistentVolumeClaim ${forever}/db says never`,
    );
    expect(await cluster.api.get(namespace(plain))).to.equal(undefined);
  });

  it('keeps a CRD for what its unmarked instances own, and for where they lie', async () => {
    const [ns, marked] = [await cluster.newNamespace(), await cluster.newNamespace('marked', kept)];
    const create = (kind, home) => cluster.api.create(manifest('older.example.com/v1', kind, home, 'one'));
    const parent = await create('Parent', ns);
    const child = await cluster.api.create(pod(ns, 'child', { ...kept, ownerReferences: [ownedBy(parent)] }));
    await create('Guest', marked);
    await create('Resident', 'kube-system');
    // Their kind is watched already, for a policy to which a plain instance is nothing.
    const targets = [{ apiVersion: parent.apiVersion, kind: 'Parent' }];
    await cluster.enforce('parents', { targets, namespaces: [ns], ttl: '1h' });
    await cluster.expectStatus('parents', { waiting: 1 });

    await cluster.enforce('older', { targets: [CRD], names: ['*.older.example.com'], ttl: '0s' });
    await cluster.expectStatus('older', { 'keptBy.KeepMark': 2, 'keptBy.Protected': 1, 'Ready.reason': 'Active' });
    const messages = [
      `Guest ${marked}/one would go with it, and its namespace carries ${KEEP}`,
      `Pod ${ns}/child would go with it, and carries ${KEEP}`,
      'Resident kube-system/one would go with it, and its namespace is protected',
    ];
    expect((await planOf('older')).objects.map(({ message }) => message)).to.have.members(messages);
    expect((await reportOf('older', 'crd/guests.older.example.com')).message).to.equal(messages[0]);

    await cluster.api.patch(child, { metadata: { annotations: null } });
    await cluster.expectStatus('older', { deleted: 1, kept: 2 });
  });

  it('keeps a cluster-scoped owner for a dependent that comes to lie in a marked namespace', async () => {
    const marked = await cluster.newNamespace('marked', kept);
    const { apiVersion, kind } = kinds.ClusterWidget;
    const owner = await cluster.api.create(manifest(apiVersion, kind, undefined, marked));
    const spec = { targets: [kinds.ClusterWidget], names: [marked], ttl: '0s' };
    await cluster.enforce(marked, { ...spec, dryRun: true });
    await cluster.expectStatus(marked, { due: 1 });
    await cluster.api.create(pod(marked, 'guest', { ownerReferences: [ownedBy(owner)] }));
    await cluster.expectStatus(marked, { due: 0, 'keptBy.KeepMark': 1 });
    expect((await planOf(marked)).objects[0]).to.include({ state: 'kept', reason: 'KeepMark' });
    expect(await reportOf(marked, `${kind}/${marked}`)).to.include({ state: 'kept', reason: 'KeepMark' });
  });

  it('lets a Namespace go though a ReplicaSet inside has a copy of a keep mark that is gone', async () => {
    const ns = await cluster.newNamespace();
    const template = { metadata: { labels: { ns } }, spec: { containers: podSpec.containers } };
    const spec = { replicas: 0, selector: { matchLabels: { ns } }, template };
    const once = await cluster.api.create(manifest('apps/v1', 'Deployment', ns, 'once-marked', { spec, ...kept }));
    const sets = { apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: ns };
    await eventually(async () => expect(await cluster.api.list(sets)).to.have.length(1));
    await cluster.api.patch(once, { metadata: { annotations: { [KEEP]: null } } });
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', dryRun: true });
    expect((await planOf(ns)).objects[0]).to.include({ state: 'due' });
  });

  it('keeps a CRD for the keep mark on an instance, whatever the propagation policy', async () => {
    const ns = await cluster.newNamespace();
    const relic = await cluster.api.create(manifest('old.example.com/v1', 'Relic', ns, 'last', kept));
    await cluster.enforce('relics', {
      targets: [CRD],
      names: [relics.metadata.name],
      ttl: '0s',
      propagationPolicy: 'Orphan',
    });
    await cluster.expectStatus('relics', { 'keptBy.KeepMark': 1, 'Ready.reason': 'Active' });
    expect((await planOf('relics')).objects[0].message).to.include(`Relic ${ns}/last would go with it`);
    await cluster.api.patch(relic, { metadata: { annotations: null } });
    await cluster.expectStatus('relics', { deleted: 1, 'Ready.reason': 'Active' });

    const hidden = crd('old.example.com/v1', 'Hidden');
    hidden.spec.versions[0].served = false;
    await cluster.api.create(hidden);
    await cluster.api.apply(policy('relics', { targets: [CRD], names: [hidden.metadata.name], ttl: '0s' }));
    await cluster.expectStatus('relics', { deleted: 1, 'keptBy.Unreadable': 1 });
  });
});

describe('a policy that may not see what a deletion takes along', () => {
  const cluster = useCluster();

  it('deletes nothing, names the kinds in LookInside and in plan, and goes on once that is waived', async () => {
    const { ns, add, apply, status, annotate } = await scene(cluster);
    await cluster.grantAll([kinds.Widget], { release: false, narrow: true });
    await cluster.api.delete(
      manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', undefined, 'kubesweep:read-workloads'),
    );
    await eventually(async () => expect(await cluster.may('list', 'apps', 'deployments')).to.equal(false));
    await add({ one: {} });
    await apply({ ttl: '0s' });
    cluster.startOperator([]);

    const { LookInside } = await status({ due: 1, 'Ready.reason': 'Forbidden', 'LookInside.reason': 'NotGranted' });
    expect(LookInside.message).to.include('deployments.apps').and.include('look-inside=optional');
    const { stdout } = await cluster.kubesweep(['plan', ns, '-o', 'json']);
    expect(JSON.parse(stdout).policies[0].objects[0]).to.include({ state: 'due', deleteAt: null });
    expect(cluster.targetWrites()).to.eql([]);

    await annotate(policy(ns), { 'kubesweep.io/look-inside': 'optional' });
    await status({ deleted: 1, 'Ready.reason': 'Active', 'LookInside.reason': 'Waived' });
  });
});
