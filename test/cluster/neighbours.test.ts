import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { restore } from '../support/faults/etcd.ts';
import { ago, configMap, crd, kinds, manifest, namespace, ownedBy, podSpec, policy } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
const FLUX = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
const DEAD = 'example.com/dead';
const trackedAs = (ns, name) => ({ 'argocd.argoproj.io/tracking-id': `shop:example.com/Widget:${ns}/${name}` });
const removing = (...names) => ({ finalizers: { remove: names.map((name) => ({ name, after: '0s' })) } });

describe('beside other tools and controllers', () => {
  const cluster = useCluster({ operator: [], crds: [crd(APPLICATION.apiVersion, APPLICATION.kind)] });
  before(() => cluster.grantAll([kinds.Widget, kinds.Gadget, kinds.Namespace, CLAIM]));
  const it = together();

  const ofNamespace = { targets: [kinds.Namespace], ttl: '0s' };
  const printed = async (args, policies) => {
    const { code, stdout, stderr } = await cluster.kubesweep(args, { input: JSON.stringify(policies) });
    expect(code, stderr).to.equal(0);
    return stdout;
  };
  const planOf = async (spec) =>
    JSON.parse(await printed(['plan', '-f', '-', '-o', 'json'], policy('planned', spec))).policies[0];
  const isEnding = ({ ns }) =>
    eventually(async () => {
      const found = await cluster.api.get(namespace(ns));
      expect(!found || found.metadata.deletionTimestamp !== undefined).to.equal(true);
    });

  it('keeps a Namespace while it holds what Argo CD manages, names that, and deletes it afterwards', async () => {
    const s = await scene(cluster);
    const [managed] = await s.add({
      web: { annotations: trackedAs(s.ns, 'web') },
      copy: { annotations: trackedAs('prod', 'copy') },
    });
    await s.apply(ofNamespace);
    await s.status({ keptBy: { GitOpsManaged: 1 }, 'Ready.reason': 'Active' });
    const named = `Widget ${s.ns}/web inside it is managed by Argo CD`;
    expect(await printed(['plan', s.ns])).to.include(named);
    expect(await printed(['why', `ns/${s.ns}`])).to.include(named);
    expect((await planOf({ ...ofNamespace, namespaces: [s.ns], includeGitOpsManaged: true })).counts.due).to.equal(1);

    await cluster.api.delete(managed);
    await isEnding(s);
  });

  it('gives a PostDelete hook, which outlives its Application, an hour to run and no more', async () => {
    const [running, over] = [await scene(cluster), await scene(cluster)];
    const hook = { annotations: { 'argocd.argoproj.io/hook': 'SyncFail, PostDelete' } };
    await running.add({ bye: hook });
    await restore(cluster, 'widgets', [over.ref('bye', kinds.Widget, { ...hook, creationTimestamp: ago(3700) })]);
    const { objects } = await planOf({ ...ofNamespace, namespaces: [running.ns, over.ns] });
    expect(Object.fromEntries(objects.map(({ name, state }) => [name, state]))).to.eql({
      [running.ns]: 'kept',
      [over.ns]: 'due',
    });
  });

  it('does not count Namespaces that their contents keep as a backlog, even before a tick', async () => {
    const names = await Promise.all([1, 2, 3].map(() => cluster.newNamespace('live')));
    await cluster.api.createAll(names.map((ns) => configMap(ns, 'app', { labels: FLUX })));
    const spec = { ...ofNamespace, namespaces: ['live-*'], schedule: '0 0 29 2 *', limits: { haltAbove: 1 } };
    await cluster.api.create(policy('live', spec));
    await cluster.expectStatus('live', { keptBy: { GitOpsManaged: 3 }, 'Ready.reason': 'Active' });
  });

  it('announces no deletion of a Namespace that its contents keep, until they no longer do', async () => {
    const expiring = { prefix: 'soon', annotations: { 'kubesweep.io/expires': ago(-1800) } };
    const [kept, bare] = [await scene(cluster, expiring), await scene(cluster, expiring)];
    const [marked] = await kept.add({ data: { labels: { 'kubesweep.io/keep': 'true' } } });
    const spec = { targets: [kinds.Namespace], namespaces: ['soon-*'], trustMarks: ['kubesweep'], warnBefore: '1h' };
    await cluster.api.create(policy('soon', spec));
    const warned = async () => {
      const events = { apiVersion: 'v1', kind: 'Event', namespace: 'default' };
      return (await cluster.api.list(events, { fieldSelector: 'reason=ExpiringSoon' })).map(
        (e) => e.involvedObject.name,
      );
    };
    await eventually(async () => expect(await warned()).to.include(bare.ns));
    expect(await printed(['why', `ns/${kept.ns}`])).to.include(`it will be kept even then: Widget ${kept.ns}/data`);
    expect(await printed(['plan', 'soon'])).to.include(`it will be kept even then: Widget ${kept.ns}/data`);
    expect(await warned()).to.eql([bare.ns]);

    await cluster.api.delete(marked);
    await eventually(async () => expect(await warned()).to.have.members([bare.ns, kept.ns]));
  });

  const nearMiss = { annotations: { 'kubesweep.io/Keep': 'true' } };

  it('keeps the contents of a Namespace that has a near miss of the keep mark', async () => {
    const s = await scene(cluster, nearMiss);
    await s.sweep({ spec: { ttl: '0s' }, stays: { data: {} }, counts: { keptBy: { KeepMark: 1 } } });
  });

  it('keeps a Namespace that holds a near miss of the keep mark', async () => {
    const s = await scene(cluster);
    await s.add({ data: nearMiss });
    await s.apply(ofNamespace);
    await s.status({ keptBy: { KeepMark: 1 } });
    expect(await printed(['plan', s.ns])).to.include('inside it carries kubesweep.io/Keep');
  });

  it('removes no finalizer from an object with a near miss of the keep mark', async () => {
    const s = await scene(cluster);
    await s.addTerminating({ marked: { finalizers: [DEAD], ...nearMiss }, plain: { finalizers: [DEAD] } });
    await s.apply(removing(DEAD));
    await s.status({ finalizersRemoved: 1, matched: 1 });
    await s.left(['marked']);
  });

  it("keeps a StatefulSet's claims and a Service's Endpoints from the wildcard, for as long as those exist", async () => {
    const s = await scene(cluster, { kind: CLAIM });
    const labels = { app: 'db' };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const set = await cluster.api.create(
      manifest('apps/v1', 'StatefulSet', s.ns, 'db', {
        spec: {
          replicas: 0,
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: podSpec.containers } },
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
        },
      }),
    );
    await cluster.api.create(manifest('v1', 'Service', s.ns, 'db', { spec: { clusterIP: 'None' } }));
    await cluster.api.createAll(['db', 'stale'].map((name) => manifest('v1', 'Endpoints', s.ns, name, { labels })));
    const claims = ['data-db-0', 'data-db-12', 'data-gone-0', 'data-db-backup'];
    await s.add(Object.fromEntries(claims.map((name) => [name, { labels, spec }])));

    const byDefault = { targets: [kinds.any], namespaces: [s.ns], selector: { matchLabels: labels }, ttl: '0s' };
    expect((await planOf(byDefault)).counts).to.deep.include({ due: 3, keptBy: { Owned: 1, InUse: 2 } });
    const wildcard = { ...byDefault, keepInUse: false };
    expect((await planOf(wildcard)).counts).to.deep.include({ due: 3, keptBy: { Owned: 3 } });
    expect((await planOf({ ...wildcard, targets: [kinds.any, CLAIM] })).counts).to.include({ due: 5 });
    await cluster.enforce(s.ns, wildcard);
    await s.status({ deleted: 3, keptBy: { Owned: 3 } });
    await s.left(['data-db-0', 'data-db-12']);

    await cluster.api.delete(set);
    await s.left([]);
  });

  it("never removes a volume's guard, though the policy names it, and says so", async () => {
    const s = await scene(cluster);
    const guard = 'external-provisioner.volume.kubernetes.io/finalizer';
    const [held] = await s.addTerminating({ disk: { finalizers: [guard, DEAD] } });
    await s.apply(removing(guard, DEAD));
    const { Ready } = await s.status({ finalizersRemoved: 0, 'Ready.reason': 'InvalidSpec' });
    expect(Ready.message).to.include(`spec.finalizers.remove[0]: ${guard} guards a volume`);
    expect((await cluster.api.get(held)).metadata.finalizers).to.eql([guard, DEAD]);
  });

  it("follows Kyverno's propagation annotation where its marks are trusted, and keeps on a typo", async () => {
    const s = await scene(cluster);
    const marked = (value) => ({
      labels: { 'cleanup.kyverno.io/ttl': '0s' },
      annotations: { 'cleanup.kyverno.io/propagation-policy': value },
    });
    const [owner] = await s.add({ owner: marked('Orphan'), typo: marked('orphan') });
    await s.add({ dependent: { ownerReferences: [ownedBy(owner)] } }, kinds.Gadget);
    await s.apply({ trustMarks: ['kyverno'] });
    await s.status({ deleted: 1, keptBy: { Unreadable: 1 } });
    expect(s.writes().map(({ requestObject }) => requestObject.propagationPolicy)).to.eql(['Orphan']);
    await s.left(['dependent'], kinds.Gadget);
  });

  it("deletes a child that only inherited Flux's labels, and keeps one that Flux applied", async () => {
    const s = await scene(cluster);
    const [owner] = await s.add({ run: { labels: FLUX } }, kinds.Gadget);
    const child = { labels: FLUX, ownerReferences: [ownedBy(owner)] };
    const path = `/apis/example.com/v1/namespaces/${s.ns}/widgets?fieldManager=kustomize-controller`;
    await cluster.api.request('POST', path, { body: s.ref('adopted', kinds.Widget, child) });
    await s.add({ inherited: child });
    await s.apply({ ttl: '0s' });
    await s.status({ deleted: 1, keptBy: { GitOpsManaged: 1 } });
    await s.left(['adopted']);
  });

  it('keeps what a stored JMESPath would match only because it has no _context', async () => {
    const s = await scene(cluster);
    await s.add({ data: {} });
    await s.apply({ ttl: '0s', jmespath: '!(_context.pvc_is_mounted)' });
    const { Ready } = await s.status({ 'Ready.reason': 'InvalidSpec' });
    expect(Ready.message).to.include('_context');
    await s.left(['data']);
  });

  it('warns in a plan of how many due objects belong to a Helm release, or cascade through Argo CD', async () => {
    const s = await scene(cluster);
    const installed = { annotations: { 'meta.helm.sh/release-name': 'shop' } };
    await s.add({ a: installed, b: installed, plain: {} });
    await s.add({ cascading: { finalizers: ['resources-finalizer.argocd.argoproj.io'] }, bare: {} }, APPLICATION);
    const notesFor = async (...targets) => (await planOf({ targets, namespaces: [s.ns], ttl: '0s' })).notes.join('\n');
    expect(await notesFor(kinds.Widget, APPLICATION))
      .to.match(/2 due objects, such as Widget \S+, would take all or part of a Helm release/)
      .and.include(`1 due object, Application ${s.ns}/cascading, would take an Argo CD Application`);
    expect(await notesFor(kinds.Namespace)).to.include(
      `1 due object, Namespace ${s.ns}, would take all or part of a Helm release`,
    );
    expect(await notesFor(kinds.Gadget)).to.equal('');
  });
});
