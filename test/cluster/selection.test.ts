import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { clusterWidget, configMap, crd, kinds, manifest, namespace } from '../support/fixtures.ts';
import { ownedBy, policy, widget } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';

const KEEP = 'kubesweep.io/keep';
const Service = { apiVersion: 'v1', kind: 'Service' };
const ServiceAccount = { apiVersion: 'v1', kind: 'ServiceAccount' };
const Definition = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

describe('which objects a policy reaches', () => {
  const cluster = useCluster({ operator: ['--protect-namespace', 'prod-*'] });
  before(async () => {
    await cluster.grantAll([kinds.Widget, kinds.ConfigMap, kinds.Namespace, Service, ServiceAccount]);
    await cluster.grant(policy('global', { targets: [kinds.ClusterWidget, Definition], names: ['*'], ttl: '1h' }));
  });
  const it = together();

  const exists = async (ref) => (await cluster.api.get(ref)) !== undefined;
  const isLive = async (ref) =>
    ((await cluster.api.get(ref)) ?? expect.fail('gone')).metadata.deletionTimestamp === undefined;
  const expectStatus = (name, values) => cluster.expectStatus(name, values);
  async function sweep(name, spec, values) {
    await cluster.api.apply(policy(name, { targets: [kinds.Widget], ttl: '0s', ...spec }));
    return expectStatus(name, values);
  }
  /** Makes each namespace, with one Widget in it. `survivors` gives the namespaces that still have theirs. */
  async function plant(name, namespaces) {
    for (const [ns, more] of Object.entries(namespaces)) await cluster.api.apply(namespace(ns, more));
    await cluster.api.createAll(Object.keys(namespaces).map((ns) => widget(ns, name)));
    return async function survivors() {
      const found = await cluster.api.list(kinds.Widget, { fieldSelector: `metadata.name=${name}` });
      return found.map(({ metadata }) => metadata.namespace);
    };
  }

  it('starts on a kind once it is installed, sweeps the others meanwhile, and notices its removal', async () => {
    const Late = { apiVersion: 'late.example.com/v1', kind: 'Comet' };
    const s = await scene(cluster);
    const metadata = { name: 'comets', labels: { 'kubesweep.io/aggregate-to-operator': 'true' } };
    const rules = [{ apiGroups: ['late.example.com'], resources: ['comets'], verbs: ['list', 'watch', 'delete'] }];
    await cluster.api.apply({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata, rules });
    await s.add({ early: {} });
    await s.apply({ targets: [kinds.Widget, Late], ttl: '0s' });
    const { Ready } = await s.status({ deleted: 1, 'Ready.status': 'False', 'Ready.reason': 'TargetNotFound' });
    expect(Ready.message).to.include('spec.targets[1]').and.include('install its CRD');

    await cluster.installCrds([crd(Late.apiVersion, Late.kind)]);
    await s.add({ late: {} }, Late);
    await s.status({ deleted: 2, 'Ready.reason': 'Active' });

    await s.add({ young: { annotations: { 'kubesweep.io/ttl': '1d' } } }, Late);
    await s.status({ waiting: 1 });
    await cluster.api.delete(crd(Late.apiVersion, Late.kind));
    await s.status({ deleted: 2, matched: 0, 'Ready.reason': 'TargetNotFound' });
  });

  it('sweeps built-in and custom kinds in any letter case, once each, and no other kind', async () => {
    const s = await scene(cluster);
    for (const kind of [kinds.Widget, kinds.Gadget, kinds.ConfigMap]) await s.add({ one: {} }, kind);
    const targets = [{ apiVersion: 'v1', kind: 'configmap' }, { ...kinds.Widget, kind: 'WIDGET' }, kinds.Widget];
    await s.apply({ targets, names: ['one'], ttl: '0s' });
    await s.status({ deleted: 2, matched: 0, 'Ready.reason': 'Active' });
    await s.left(['one'], kinds.Gadget);
    expect(s.writes().map(({ objectRef }) => objectRef.resource)).to.have.members(['widgets', 'configmaps']);
  });

  it('reads batch/* as the preferred version of the group', async () => {
    const s = await scene(cluster, { kind: kinds.Job });
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'busybox' }] } };
    const spec = { targets: [{ apiVersion: 'batch/*', kind: 'Job' }], since: 'creation', ttl: '0s' };
    await s.sweep({ spec, goes: { old: { spec: { suspend: true, template } } } });
  });

  it('applies namespace globs, in which an exclusion wins', async () => {
    const survivors = await plant('globbed', {
      'pr-1': {},
      'pr-22': {},
      'pr-demo': {},
      'qa-1': {},
      'qa-22': {},
      'xpr-1': {},
    });
    await sweep('globs', { namespaces: ['!pr-demo', 'pr-*', 'qa-?'] }, { deleted: 3, matched: 0 });
    expect(await survivors()).to.have.members(['pr-demo', 'qa-22', 'xpr-1']);
  });

  it('selects nothing until a namespace has the label, and lets go when it loses it', async () => {
    const survivors = await plant('tenant', { 'team-a': {}, 'team-b': {} });
    const label = (stage) => cluster.api.patch(namespace('team-a'), { metadata: { labels: { stage } } });
    await cluster.api.create(widget('team-a', 'young', { annotations: { 'kubesweep.io/ttl': '1d' } }));
    const namespaceSelector = { matchLabels: { stage: 'preview' } };
    await sweep('by-label', { namespaceSelector }, { deleted: 0, matched: 0, 'Ready.reason': 'Active' });

    await label('preview');
    await expectStatus('by-label', { deleted: 1, matched: 1 });
    await label(null);
    await expectStatus('by-label', { deleted: 1, matched: 0 });
    expect(await survivors()).to.eql(['team-b']);
  });

  it('needs namespaces and namespaceSelector to agree, and tests both on a Namespace itself', async () => {
    const labels = { lease: 'short' };
    await cluster.api.createAll([namespace('env-1', { labels }), namespace('env-2'), namespace('base-1', { labels })]);
    const spec = { targets: [kinds.Namespace], namespaces: ['env-*'], namespaceSelector: { matchLabels: labels } };
    await sweep('both', spec, { deleted: 1, matched: 0 });
    expect(await exists(namespace('env-1'))).to.equal(false);
    for (const name of ['env-2', 'base-1']) expect(await isLive(namespace(name)), name).to.equal(true);
  });

  it('needs every requirement of a selector to hold', async () => {
    const matchExpressions = [
      { key: 'tier', operator: 'In', values: ['a', 'b'] },
      { key: 'env', operator: 'NotIn', values: ['prod'] },
      { key: 'run', operator: 'Exists' },
      { key: 'pinned', operator: 'DoesNotExist' },
    ];
    const but = (change) => ({ labels: { app: 'ci', tier: 'a', run: '', ...change } });
    await (
      await scene(cluster)
    ).sweep({
      spec: { ttl: '0s', selector: { matchLabels: { app: 'ci' }, matchExpressions } },
      goes: { plain: but({}), dev: but({ tier: 'b', env: 'dev' }) },
      stays: {
        app: but({ app: 'cd' }),
        tier: but({ tier: 'c' }),
        env: but({ env: 'prod' }),
        run: but({ run: undefined }),
        pinned: but({ pinned: '' }),
        bare: {},
      },
      counts: { matched: 0 },
    });
  });

  it('does not count an object as deleted when it merely loses its label', async () => {
    const s = await scene(cluster);
    const labels = { app: 'ci' };
    await s.sweep({
      spec: { ttl: '1h', selector: { matchLabels: labels } },
      stays: { one: { labels } },
      counts: { waiting: 1 },
    });
    await cluster.api.patch(s.ref('one'), { metadata: { labels: null } });
    await s.status({ matched: 0, deleted: 0 });
  });

  it('applies name globs, in which a dot is only a dot', async () => {
    await (
      await scene(cluster)
    ).sweep({
      spec: { ttl: '0s', names: ['tmp-*', 'v?.0', '!*-keep'] },
      goes: { 'tmp-1': {}, 'v1.0': {} },
      stays: { 'tmp-1-keep': {}, v1x0: {}, 'my-tmp-1': {} },
      counts: { matched: 0 },
    });
  });

  it('takes an object under ownerless only once it has no owner', async () => {
    const s = await scene(cluster);
    const [owner] = await s.add({ owner: {} }, kinds.Gadget);
    const stays = { child: { ownerReferences: [ownedBy(owner, { controller: false })] } };
    await s.sweep({ spec: { ttl: '0s', ownerless: true }, goes: { stray: {} }, stays, counts: { matched: 0 } });
    await cluster.api.delete(owner, { propagationPolicy: 'Orphan' });
    await s.status({ deleted: 2 });
  });

  it('keeps what has a keep mark of any value but false, until the mark is taken off', async () => {
    const s = await scene(cluster);
    await s.sweep({
      spec: { ttl: '0s' },
      goes: { unmarked: {}, no: { annotations: { [KEEP]: 'false' } } },
      stays: {
        annotated: { annotations: { [KEEP]: 'for the audit' } },
        labelled: { labels: { [KEEP]: '' } },
        mixed: { labels: { [KEEP]: 'true' }, annotations: { [KEEP]: 'false' } },
      },
      counts: { kept: 3, keptBy: { KeepMark: 3 } },
    });
    await cluster.api.patch(s.ref('annotated'), { metadata: { annotations: null } });
    await s.status({ deleted: 3, keptBy: { KeepMark: 2 } });
  });

  it('keeps the contents of a namespace for as long as it has a keep mark', async () => {
    const s = await scene(cluster, { annotations: { [KEEP]: 'true' } });
    await s.sweep({ spec: { ttl: '0s' }, stays: { one: {} }, counts: { keptBy: { KeepMark: 1 } } });
    await cluster.api.patch(namespace(s.ns), { metadata: { annotations: null } });
    await s.status({ deleted: 1, kept: 0 });
  });

  it('keeps a Namespace that has a keep mark inside, on any kind, until that is gone', async () => {
    const s = await scene(cluster);
    await s.add({ precious: { annotations: { [KEEP]: 'true' } } }, kinds.Gadget);
    await s.apply({ targets: [kinds.Namespace], ttl: '0s' });
    await s.status({ kept: 1, keptBy: { KeepMark: 1 } });
    expect(await isLive(namespace(s.ns))).to.equal(true);
    await cluster.api.delete(s.ref('precious', kinds.Gadget));
    await s.status({ deleted: 1 });
  });

  it('enters a protected namespace only by its exact name, or to report', async () => {
    const guarded = ['kube-system', 'kube-public', 'kube-node-lease', 'kubesweep-system', 'prod-eu'];
    const survivors = await plant('planted', Object.fromEntries([...guarded, 'default'].map((ns) => [ns, {}])));
    const names = ['planted'];
    await sweep('by-glob', { names, namespaces: ['*', 'kube-syste?'] }, { deleted: 1, matched: 0 });
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } };
    await sweep('by-selector', { names, namespaceSelector }, { deleted: 0, matched: 0, 'Ready.reason': 'Active' });
    await sweep('report', { names, ttl: undefined }, { deleted: 0, waiting: guarded.length });
    expect(await survivors()).to.have.members(guarded);

    await sweep('by-name', { names, namespaces: ['kube-system', 'prod-eu'] }, { deleted: 2 });
    expect(await survivors()).to.have.members(['kube-public', 'kube-node-lease', 'kubesweep-system']);
  });

  it('never deletes a protected namespace or default, even by name', async () => {
    await cluster.api.create(namespace('prod-us'));
    const namespaces = ['default', 'kube-system', 'kube-public', 'kube-node-lease', 'kubesweep-system', 'prod-us'];
    await sweep('roots', { targets: [kinds.Namespace], namespaces }, { matched: 6, keptBy: { Protected: 6 } });
    for (const name of namespaces) expect(await isLive(namespace(name)), name).to.equal(true);
  });

  it('never deletes the objects that the cluster or kubesweep depends on', async () => {
    await cluster.api.create(configMap('default', 'kubernetes'));
    const targets = [kinds.ConfigMap, ServiceAccount, Service];
    await sweep(
      'essentials',
      { targets, namespaces: ['default'] },
      { deleted: 1, matched: 3, keptBy: { Protected: 3 } },
    );
    const names = ['cleanuppolicies.kubesweep.io'];
    await sweep('own-crd', { targets: [Definition], names }, { matched: 1, keptBy: { Protected: 1 } });
    expect(await isLive(manifest(Definition.apiVersion, Definition.kind, undefined, names[0]))).to.equal(true);
  });

  it('sweeps a cluster-scoped kind by selector or by names', async () => {
    const labels = { scratch: 'yes' };
    await cluster.api.createAll([clusterWidget('c-1', { labels }), clusterWidget('c-2'), clusterWidget('c-3')]);
    const targets = [kinds.ClusterWidget];
    await sweep('global-selector', { targets, selector: { matchLabels: labels } }, { deleted: 1, matched: 0 });
    await sweep('global-names', { targets, names: ['c-2'] }, { deleted: 1, matched: 0 });
    expect(await exists(clusterWidget('c-3'))).to.equal(true);
  });

  it('lets a policy that only reports mix scopes and state no reach', async () => {
    await cluster.api.createAll([clusterWidget('seen'), widget('default', 'seen')]);
    const spec = { targets: [kinds.Widget, kinds.ClusterWidget], names: ['seen'], ttl: undefined };
    const { Ready } = await sweep('census', spec, { waiting: 2, deleted: 0, 'Ready.reason': 'Active' });
    expect(Ready.message).to.include('reporting only');
  });

  const invalid = {
    'a namespace limit on a cluster-scoped kind': [
      { targets: [kinds.Widget, kinds.ClusterWidget] },
      /spec\.namespaces: ClusterWidget is cluster-scoped/,
    ],
    'a namespaced kind with no namespaces': [{ namespaces: undefined }, /spec\.namespaces: .*\["\*"\]/],
    'a day that never comes': [{ schedule: '0 0 30 2 *' }, /spec\.schedule: .*never comes/],
    'an unknown time zone': [{ schedule: '* * * * *', timeZone: 'Mars/Olympus' }, /spec\.timeZone: .*IANA/],
  };
  for (const [fault, [spec, message]] of Object.entries(invalid)) {
    it(`shows ${fault} as InvalidSpec, and deletes nothing until it is mended`, async () => {
      const s = await scene(cluster);
      await s.add({ [s.ns]: {} });
      await cluster.api.create(clusterWidget(s.ns));
      await s.apply({ ttl: '0s', names: [s.ns], ...spec });
      const { Ready } = await s.status({
        'Ready.status': 'False',
        'Ready.reason': 'InvalidSpec',
        'Stalled.status': 'True',
      });
      expect(Ready.message).to.match(message);
      expect(s.writes()).to.eql([]);

      await s.apply({ ttl: '0s' });
      expect(await s.status({ deleted: 1, 'Ready.reason': 'Active' })).not.to.have.property('Stalled');
      expect(await exists(clusterWidget(s.ns))).to.equal(true);
    });
  }

  it('suggests the likely name of a kind that is given in the wrong form', async () => {
    const mistakes = [
      ['batch/v1', 'jobs'],
      ['v1', 'Job'],
      ['batch/v1beta1', 'Job'],
      ['batch/v1', 'jobs.batch'],
    ];
    const s = await scene(cluster);
    for (const [apiVersion, kind] of mistakes) {
      await s.apply({ targets: [{ apiVersion, kind }], ttl: '0s' });
      const { Ready } = await s.status({ 'Ready.reason': 'TargetNotFound' });
      expect(Ready.message).to.include('did you mean {apiVersion: batch/v1, kind: Job}?');
    }
  });
});
