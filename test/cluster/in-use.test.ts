import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { useCluster } from '../support/cluster.ts';
import { clusterWidget, configMap, gadget, kinds, manifest, namespace, ownedBy } from '../support/fixtures.ts';
import { pod, podSpec, policy, widget } from '../support/fixtures.ts';
import { noticed, unnoticed } from '../support/notices.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { claim, claimSpec, configMaps, idle, mounting, podMounting, releasedVolume } from '../support/uses.ts';
import { BINDING_VOLUMES, secret, serviceAccount, UNUSED, usable, volume } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';

describe('keepInUse', () => {
  const cluster = useCluster({ operator: [], ...BINDING_VOLUMES });
  before(async () => {
    const { PersistentVolume, ...others } = usable;
    await cluster.grant([
      policy('suite', { ...UNUSED, targets: Object.values(others), namespaces: ['*'], notice: '1h' }),
      policy('volumes', { ...UNUSED, targets: [PersistentVolume], names: ['*'] }),
    ]);
  });
  const it = together(Infinity);
  const json = async (args, input) => JSON.parse((await cluster.kubesweep([...args, '-o', 'json'], { input })).stdout);
  const each = (...names) => Object.fromEntries(names.map((name) => [name, {}]));

  it('keeps a ConfigMap that a template, an annotation, a flag or a role names, and takes the rest', async () => {
    const { ns, sweep } = await scene(cluster, { kind: usable.ConfigMap });
    const other = await cluster.newNamespace();
    const container = {
      ...podSpec.containers[0],
      envFrom: [{ configMapRef: { name: 'nightly' } }],
      args: ['--configmap=$(POD_NAMESPACE)/by-flag', '--verbose=no-junk'],
    };
    const jobTemplate = { spec: { template: { spec: { ...podSpec, containers: [container] } } } };
    const rules = [{ apiGroups: [''], resources: ['configmaps'], resourceNames: ['by-role'], verbs: ['get'] }];
    const [owner] = await cluster.api.createAll([
      widget(ns, 'owner'),
      idle('Deployment', ns, 'web', mounting('scaled-down')),
      manifest('batch/v1', 'CronJob', ns, 'report', { spec: { schedule: '@yearly', jobTemplate } }),
      { ...manifest(RBAC, 'Role', ns, 'reader'), rules },
      manifest('networking.k8s.io/v1', 'Ingress', other, 'edge', {
        annotations: { 'nginx.ingress.kubernetes.io/custom-headers': `${ns}/headers` },
        spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } },
      }),
      podMounting(other, 'namesake'),
      pod(ns, 'mounts-a-secret', { spec: { volumes: [{ name: 'a', secret: { secretName: 'other-kind' } }] } }),
    ]);
    const stays = {
      ...each('scaled-down', 'nightly', 'by-flag', 'by-role', 'headers'),
      owned: { ownerReferences: [ownedBy(owner, { controller: false })] },
      dashboard: { labels: { grafana_dashboard: '1' } },
      lock: { annotations: { 'control-plane.alpha.kubernetes.io/leader': '{}' } },
    };
    const goes = each('junk', 'namesake', 'other-kind');
    await sweep({ spec: UNUSED, goes, stays, counts: { keptBy: { InUse: 8, Protected: 1 } } });
  });

  it('keeps a Secret that an account, a volume or a storage class needs, or that is read by its type', async () => {
    const ns = await cluster.newNamespace();
    const parameters = {
      'csi.storage.k8s.io/provisioner-secret-name': 'key-of-${pvc.name}',
      'csi.storage.k8s.io/provisioner-secret-namespace': ns,
    };
    const nodeStageSecretRef = { namespace: ns, name: 'staging' };
    await cluster.api.createAll([
      { ...serviceAccount(ns, 'puller'), imagePullSecrets: [{ name: 'registry' }] },
      volume(ns, {
        annotations: {
          'volume.kubernetes.io/provisioner-deletion-secret-name': 'deletion',
          'volume.kubernetes.io/provisioner-deletion-secret-namespace': ns,
        },
        spec: { csi: { driver: 'example.com', volumeHandle: ns, nodeStageSecretRef } },
      }),
      { ...manifest('storage.k8s.io/v1', 'StorageClass', undefined, ns), provisioner: 'example.com/csi', parameters },
      { ...secret(ns, 'typed'), type: 'example.com/connection' },
    ]);
    await cluster.api.createAll(
      ['registry', 'staging', 'deletion', 'key-of-db', 'junk'].map((name) => secret(ns, name)),
    );
    await cluster.api.apply(policy(ns, { ...UNUSED, targets: [usable.Secret], namespaces: [ns] }));
    await cluster.expectStatus(ns, { deleted: 1, due: 0, keptBy: { InUse: 5 } });
    expect(await cluster.names(usable.Secret, ns)).to.eql(['deletion', 'key-of-db', 'registry', 'staging', 'typed']);
  });

  it("keeps a StatefulSet's claims at any ordinal, and the source of a clone", async () => {
    const { ns, sweep } = await scene(cluster, { kind: usable.PersistentVolumeClaim });
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec() }];
    await cluster.api.createAll([
      idle('StatefulSet', ns, 'db', {}, { volumeClaimTemplates }),
      idle('Deployment', ns, 'web', { volumes: [{ name: 'a', persistentVolumeClaim: { claimName: 'clone' } }] }),
    ]);
    const claims = (...names) => Object.fromEntries(names.map((name) => [name, { spec: claimSpec() }]));
    const clone = { spec: { ...claimSpec(), dataSource: { kind: 'PersistentVolumeClaim', name: 'source' } } };
    await sweep({
      spec: UNUSED,
      goes: claims('data-db-old', 'data-db2-0', 'junk'),
      stays: { ...claims('data-db-0', 'data-db-17', 'source'), clone },
      counts: { keptBy: { InUse: 4 } },
    });
  });

  it('takes a Released volume, and no Available, Bound or attached one', async () => {
    const ns = await cluster.newNamespace('volumes');
    const source = { persistentVolumeName: `${ns}-attached` };
    await cluster.api.createAll([
      ...['released', 'attached'].map((name) => releasedVolume(`${ns}-${name}`)),
      volume(`${ns}-available`),
      volume(`${ns}-bound`, { spec: { storageClassName: ns } }),
      claim(ns, 'data', { spec: { storageClassName: ns, volumeName: `${ns}-bound` } }),
      manifest('storage.k8s.io/v1', 'VolumeAttachment', undefined, ns, {
        spec: { attacher: 'example.com', nodeName: 'a', source },
      }),
    ]);
    await cluster.api.apply(policy(ns, { ...UNUSED, targets: [usable.PersistentVolume], names: [`${ns}-*`] }));
    await cluster.expectStatus(ns, { deleted: 1, due: 0, keptBy: { InUse: 3 } });
    expect(await cluster.api.get(volume(`${ns}-released`))).to.equal(undefined);
  });

  it('keeps a ServiceAccount that a template or a binding in another namespace names', async () => {
    const ns = await cluster.newNamespace();
    const subjects = [
      { kind: 'ServiceAccount', namespace: ns, name: 'bound' },
      { kind: 'User', name: `system:serviceaccount:${ns}:as-user` },
      { kind: 'User', name: 'junk' },
    ];
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' };
    await cluster.api.createAll([
      { ...manifest(RBAC, 'RoleBinding', await cluster.newNamespace(), 'viewers'), subjects, roleRef },
      idle('Deployment', ns, 'web', { serviceAccountName: 'web' }),
      ...['bound', 'as-user', 'web', 'junk'].map((name) => serviceAccount(ns, name)),
    ]);
    await eventually(async () => expect(await cluster.names(usable.ServiceAccount, ns)).to.include('default'));
    await cluster.api.apply(policy(ns, { ...UNUSED, targets: [usable.ServiceAccount], namespaces: [ns] }));
    await cluster.expectStatus(ns, { deleted: 1, due: 0, keptBy: { InUse: 3, Protected: 1 } });
    expect(await cluster.names(usable.ServiceAccount, ns)).to.eql(['as-user', 'bound', 'default', 'web']);
  });

  it('takes a Namespace only if it holds nothing of its own, and nothing names it', async () => {
    const names = ['empty', 'extended', 'ignored', 'pod', 'role', 'custom', 'named'];
    await cluster.api.createAll(names.map((name) => namespace(`bare-${name}`)));
    await cluster.api.createAll([
      configMap('bare-extended', 'kubesweep-extension'),
      { ...manifest('v1', 'Event', 'bare-empty', 'news'), involvedObject: { namespace: 'bare-empty' } },
      gadget('bare-ignored', 'report'),
      pod('bare-pod', 'one'),
      manifest(RBAC, 'Role', 'bare-role', 'one'),
      widget('bare-custom', 'one'),
      widget('default', 'deployer', { spec: { destination: 'bare-named' } }),
    ]);
    const spec = { ...UNUSED, targets: [kinds.Namespace], namespaces: ['bare-*'], ignoreUsesBy: [kinds.Gadget] };
    await cluster.api.apply(policy('bare', spec));
    await cluster.expectStatus('bare', { deleted: 3, due: 0, keptBy: { InUse: 4 } });
    const { objects } = (await json(['plan', 'bare'])).policies[0];
    expect(Object.fromEntries(objects.map(({ name, message }) => [name, message]))).to.eql({
      'bare-pod': 'Pod bare-pod/one is inside it',
      'bare-role': 'Role bare-role/one is inside it',
      'bare-custom': 'Widget bare-custom/one is inside it',
      'bare-named': 'Widget default/deployer refers to it in spec.destination',
    });
  });

  it('takes no Namespace for empty that holds a kind which only a wildcard of ignoreUsesBy covers', async () => {
    await cluster.api.createAll(['wide-empty', 'wide-database'].map((name) => namespace(name)));
    await cluster.api.create(widget('wide-database', 'main'));
    const spec = { ...UNUSED, targets: [kinds.Namespace], namespaces: ['wide-*'], ignoreUsesBy: [kinds.any] };
    await cluster.api.apply(policy('wide', spec));
    await cluster.expectStatus('wide', { deleted: 1, due: 0, keptBy: { InUse: 1 } });
  });

  it('counts a whole string of a custom resource that is beside it, cluster-scoped, or names its namespace', async () => {
    const { ns, sweep, ref, status } = await scene(cluster, { kind: usable.ConfigMap });
    const other = await cluster.newNamespace();
    await cluster.api.createAll([
      widget(ns, 'local', { spec: { deep: [{ ref: 'beside' }], note: 'see substring', 'a-key': 1 } }),
      clusterWidget(ns, { spec: { from: `${ns}-anywhere` } }),
      widget(other, 'remote', {
        spec: { a: { name: 'with-namespace', namespace: ns }, b: { name: 'elsewhere' }, c: `${ns}/qualified` },
      }),
    ]);
    const reported = await cluster.api.create(ref('reported'));
    await cluster.api.create(gadget(ns, 'scan', { ownerReferences: [ownedBy(reported)], spec: { of: 'reported' } }));
    const stays = each('beside', `${ns}-anywhere`, 'with-namespace', 'qualified');
    // The policy is a cluster-scoped custom resource that holds these names too.
    const spec = { ...UNUSED, names: ['substring', 'a-key', 'elsewhere', 'reported', ...Object.keys(stays)] };
    await sweep({ spec, goes: each('substring', 'a-key', 'elsewhere'), stays, counts: { deleted: 4 } });
    await status({ keptBy: { InUse: 4 } });
  });

  for (const [what, ignoreUsesBy, left] of [
    ['one kind', [{ apiVersion: 'example.com/v9', kind: 'widget' }], ['by-gadget', 'by-pod']],
    ['a group', [{ apiVersion: 'example.com/*', kind: '*' }], ['by-pod']],
    ['every custom kind, and no built-in one', [kinds.any], ['by-pod']],
    ['a built-in kind', [kinds.Pod], ['by-gadget', 'by-widget']],
  ]) {
    it(`ignoreUsesBy takes ${what}`, async () => {
      const { ns, apply, status } = await scene(cluster, { kind: usable.ConfigMap });
      await cluster.api.createAll([
        widget(ns, 'w', { spec: { ref: 'by-widget' } }),
        gadget(ns, 'g', { spec: { ref: 'by-gadget' } }),
        podMounting(ns, 'by-pod'),
        ...configMaps(ns, 'by-widget', 'by-gadget', 'by-pod'),
      ]);
      await apply({ ...UNUSED, ignoreUsesBy });
      await status({ deleted: 3 - left.length, due: 0 });
      expect(await cluster.names(usable.ConfigMap, ns)).to.eql(left);
    });
  }

  it('gives notice when the use ends, and a new use starts that afresh', async () => {
    const { ns, ref, apply, status } = await scene(cluster, { kind: usable.ConfigMap });
    await cluster.api.createAll([ref('one'), podMounting(ns, 'one')]);
    await apply({ ...UNUSED, notice: '1h' });
    await status({ 'keptBy.InUse': 1, noticed: 0 });
    const endedAt = Date.now();
    await cluster.api.delete(podMounting(ns, 'one'));
    const first = await noticed(cluster, ref('one'), ns);
    expect(Date.parse(first.placedAt)).to.be.above(endedAt);

    await cluster.api.delete(await cluster.api.create(podMounting(ns, 'one')));
    await unnoticed(cluster, ref('one'), ns);
    expect((await noticed(cluster, ref('one'), ns)).placedAt > first.placedAt).to.equal(true);
  });

  it('an edit of the policy leaves its notices standing', async () => {
    const { ns, ref, apply, status, writes } = await scene(cluster, { kind: usable.ConfigMap });
    await cluster.api.create(ref('one'));
    await apply({ ...UNUSED, notice: '1h' });
    const first = await noticed(cluster, ref('one'), ns);
    await apply({ ...UNUSED, notice: '1h', limits: { haltAbove: 5 } });
    await status({ noticed: 1, 'Ready.reason': 'Active' });
    expect(await noticed(cluster, ref('one'), ns)).to.eql(first);
    expect(writes()).to.have.length(1);
  });

  it('a custom resource that came after the last search saves the object at its sweep', async () => {
    const { ns, add, apply, status, sweepNow } = await scene(cluster, { kind: usable.ConfigMap });
    await add(each('saved', 'junk'));
    await apply({ ...UNUSED, schedule: '@yearly' });
    await status({ due: 2 });
    await cluster.api.create(widget(ns, 'late', { spec: { ref: 'saved' } }));
    await sweepNow('1');
    await status({ deleted: 1, due: 0, 'keptBy.InUse': 1 });
    expect(await cluster.names(usable.ConfigMap, ns)).to.eql(['saved']);
  });

  it('what is in use is no part of the backlog, and a newcomer is searched for with no write to ask', async () => {
    const { ns, add, apply, status } = await scene(cluster, { kind: usable.ConfigMap });
    await cluster.api.create(widget(ns, 'user', { spec: { refs: ['a', 'b', 'later'] } }));
    await add(each('a', 'b', 'junk'));
    await apply({ ...UNUSED, schedule: '@yearly', limits: { haltAbove: 1 } });
    await status({ due: 1, 'keptBy.InUse': 2, 'Ready.reason': 'Active' });
    await add(each('later'));
    await status({ due: 1, waiting: 0, 'keptBy.InUse': 3, 'Ready.reason': 'Active' });
  });

  it('removes no finalizer from an object while it is in use', async () => {
    const { ns, addTerminating, apply, status, left } = await scene(cluster, { kind: usable.ConfigMap });
    const held = { finalizers: ['example.com/held'] };
    await cluster.api.create(podMounting(ns, 'used'));
    await addTerminating({ used: held, unused: held });
    await apply({ keepInUse: true, finalizers: { remove: [{ name: 'example.com/held', after: '0s' }] } });
    await status({ finalizersRemoved: 1, matched: 2 });
    await left(['used']);
    await cluster.api.delete(podMounting(ns, 'used'));
    await left([]);
  });

  it('plan and why name the user and the field, and no other value of a custom resource', async () => {
    const { ns, add } = await scene(cluster, { kind: usable.ConfigMap });
    await add(each('mounted', 'named', 'junk'));
    await cluster.api.createAll([
      idle('Deployment', ns, 'web', mounting('mounted')),
      widget(ns, 'db', { spec: { password: 'hunter2', config: { from: 'named' } } }),
    ]);
    const input = JSON.stringify(policy(ns, { ...UNUSED, targets: [usable.ConfigMap], namespaces: [ns] }));
    const plan = await eventually(async () => {
      const found = await json(['plan', '-f', '-'], input);
      expect(found.policies[0].objects.map(({ state }) => state)).to.include('due');
      return found;
    });
    const byName = Object.fromEntries(plan.policies[0].objects.map((object) => [object.name, object]));
    const field = 'spec.template.spec.volumes[0].configMap';
    expect(byName.junk).to.include({ state: 'due', message: 'the ttl has run out, and nothing uses it' });
    expect(byName.mounted).to.deep.include({
      reason: 'InUse',
      message: `Deployment ${ns}/web refers to it in ${field}`,
      usedBy: { apiVersion: 'apps/v1', kind: 'Deployment', namespace: ns, name: 'web', field },
    });
    expect(JSON.stringify(plan)).not.to.include('hunter2');
    const why = async (name) => (await cluster.kubesweep(['why', `cm/${name}`, '-n', ns, '-f', '-'], { input })).stdout;
    expect(await why('named')).to.include(`Widget ${ns}/db refers to it in spec.config.from`);
    expect(await why('mounted')).to.include(byName.mounted.message);
    expect(await why('junk')).to.include(`${ns}: due`);
  });

  it('rbac prints reads alone, on the kinds that count, and says how wide that is', async () => {
    const spec = {
      ...UNUSED,
      targets: [usable.PersistentVolumeClaim],
      namespaces: ['*'],
      ignoreUsesBy: [kinds.Gadget],
    };
    const { stdout } = await cluster.kubesweep(['rbac', '-f', '-'], { input: JSON.stringify(policy('claims', spec)) });
    const { rules } = loadAll(stdout).find(({ metadata }) => metadata.name === 'kubesweep:uses:claims');
    expect(rules).to.deep.include({
      apiGroups: ['example.com'],
      resources: ['clusterwidgets', 'widgets'],
      verbs: ['list'],
    });
    expect([...new Set(rules.flatMap(({ verbs }) => verbs))]).to.have.members(['list', 'watch']);
    expect(rules.flatMap(({ resources }) => resources))
      .to.include('statefulsets')
      .and.not.include('secrets');
    expect(stdout).to.include('25 kinds, 2 of them custom, in every namespace');
  });
});
