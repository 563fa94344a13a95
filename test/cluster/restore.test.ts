import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { randomBytes } from 'node:crypto';
import { kubernetesMinor } from '../support/catalog.ts';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import { ago, configMap, crd, gadget, job, kinds, manifest, namespace } from '../support/fixtures.ts';
import { ownedBy, pod, podSpec, policy, widget } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { BINDING_VOLUMES } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const KEEP = 'kubesweep.io/keep';
const archive = { keepFor: '1h' };
const Secret = { apiVersion: 'v1', kind: 'Secret' };
const ReplicaSet = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };

const secret = (ns, name, more) => manifest('v1', 'Secret', ns, name, { data: { password: 'c2VjcmV0' }, ...more });
const service = (ns, name, spec) =>
  manifest('v1', 'Service', ns, name, { spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec } });
const claim = (ns, name, spec) =>
  manifest('v1', 'PersistentVolumeClaim', ns, name, {
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: '',
      resources: { requests: { storage: '1Gi' } },
      ...spec,
    },
  });
const deployment = (ns, name) => {
  const template = { metadata: { labels: { app: name } }, spec: { ...podSpec, restartPolicy: 'Always' } };
  return manifest('apps/v1', 'Deployment', ns, name, { spec: { selector: { matchLabels: { app: name } }, template } });
};

function withoutWhatTheServerSets(object) {
  const copy = structuredClone(object);
  for (const field of ['uid', 'resourceVersion', 'creationTimestamp', 'generation', 'managedFields']) {
    delete copy.metadata[field];
  }
  return copy;
}

describe('kubesweep restore', () => {
  // It is on by default from Kubernetes 1.32.
  const managedBy = '--feature-gates=JobManagedBy=true';
  const cluster = useCluster({
    operator: [],
    apiServerFlags: [managedBy],
    controllerManagerFlags: [...BINDING_VOLUMES.controllerManagerFlags, managedBy],
  });
  const restore = (...args) => cluster.kubesweep(['restore', ...args]);
  before(async () => {
    await cluster.grantAll([kinds.Namespace, kinds.ConfigMap, kinds.Widget, kinds.Job, kinds.Pod, Secret], {
      release: false,
    });
  });

  async function restored(...args) {
    const { code, stdout, stderr } = await restore(...args);
    expect(code, stdout + stderr).to.equal(0);
    return stdout;
  }

  async function sweepNamespace(ns, more) {
    const spec = { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive, ...more };
    await (more ? cluster.enforce(ns, spec) : cluster.api.create(policy(ns, spec)));
    await cluster.expectStatus(ns, { deleted: 1 });
  }

  async function finish(created, lastTransitionTime) {
    const [startTime, now] = [ago(5), ago(0)];
    const types = kubernetesMinor() === 30 ? ['Complete'] : ['SuccessCriteriaMet', 'Complete'];
    const conditions = types.map((type) => ({
      type,
      status: 'True',
      lastTransitionTime,
    }));
    const status = { startTime, completionTime: now, succeeded: 1, conditions };
    await cluster.api.patch(created, { status }, { subresource: 'status' });
  }

  describe('of one object', () => {
    const it = together();
    const bytes = (count) => randomBytes(count).toString('base64');
    const cases = {
      'binary data and text that is not ASCII': [
        kinds.ConfigMap,
        (ns) => ({
          ...configMap(ns, 'x', { labels: { a: 'b' }, data: JSON.parse('{"__proto__":"ü 日本 🦀\\r\\n\\u2028"}') }),
          binaryData: { blob: bytes(300) },
        }),
      ],
      'a megabyte that does not compress': [Secret, (ns) => secret(ns, 'x', { data: { blob: bytes(2 ** 20 - 100) } })],
      'unknown fields, and a status': [
        kinds.Widget,
        (ns) => ({
          ...widget(ns, 'x', { spec: { a: [{}, 1.5, null, []] }, status: { phase: 'On' } }),
          extra: { b: '' },
        }),
      ],
    };
    for (const [what, [kind, build]] of Object.entries(cases)) {
      it(`gives back ${what} as it was, and marks it so that it stays`, async () => {
        const { ns, apply, status } = await scene(cluster, { kind });
        const original = await cluster.api.create(build(ns));
        await apply({ ttl: '0s', names: ['x'], archive });
        await status({ deleted: 1 });

        expect(await restored(`${kind.kind}/x`, '-n', ns))
          .to.include(`x restored`)
          .and.include(`${KEEP}-`);
        const expected = withoutWhatTheServerSets(original);
        expected.metadata.annotations = { [KEEP]: 'true' };
        expect(withoutWhatTheServerSets(await cluster.api.get(original))).to.eql(expected);
        await status({ deleted: 1, keptBy: { KeepMark: 1 } });
      });
    }

    it('keeps an integer that JavaScript cannot hold', async () => {
      const { ns, apply, status } = await scene(cluster);
      const path = `/apis/example.com/v1/namespaces/${ns}/widgets`;
      const spec = '{"id":9223372036854775807,"text":"9223372036854775807"}';
      const body = JSON.stringify(widget(ns, 'x', { spec: 0 })).replace('"spec":0', `"spec":${spec}`);
      expect((await cluster.api.request('POST', path, { body })).status).to.equal(201);
      await apply({ ttl: '0s', archive });
      await status({ deleted: 1 });
      expect(await restored('widget/x', '-n', ns, '--dry-run')).to.include('id: 9223372036854775807\n');
      await restored('widget/x', '-n', ns);
      expect((await cluster.kubectl(['get', '--raw', `${path}/x`])).stdout).to.include(spec);
    });

    it('never overwrites, and prints in a dry run what it would send', async () => {
      const { ns, add, apply, status, ref } = await scene(cluster);
      await add({ x: { spec: { size: 1 }, labels: { old: 'yes' } } });
      await apply({ ttl: '0s', selector: { matchLabels: { old: 'yes' } }, archive });
      await status({ deleted: 1 });
      const [printed] = loadAll(await restored('widget/x', '-n', ns, '--dry-run'));
      expect(printed).to.eql(
        ref('x', kinds.Widget, { spec: { size: 1 }, labels: { old: 'yes' }, annotations: { [KEEP]: 'true' } }),
      );
      expect(await cluster.names(kinds.Widget, ns)).to.eql([]);

      const [newer] = await add({ x: { spec: { size: 2 } } });
      const { code, stderr } = await restore('widget/x', '-n', ns);
      expect([code, stderr]).to.eql([1, `Widget ${ns}/x exists: it differs from its copy, and is not overwritten\n`]);
      expect(await cluster.api.get(newer)).to.eql(newer);
    });

    it('takes the latest of several records, or the one that --uid names', async () => {
      const { ns, add, apply, status } = await scene(cluster);
      await apply({ ttl: '0s', archive });
      const [first] = await add({ x: { spec: { size: 1 } } });
      await status({ deleted: 1 });
      await add({ x: { spec: { size: 2 } } });
      await status({ deleted: 2 });
      const sizeFrom = async (...args) =>
        loadAll(await restored('widget/x', '-n', ns, '--dry-run', ...args))[0].spec.size;
      expect([await sizeFrom(), await sizeFrom('--uid', first.metadata.uid)]).to.eql([2, 1]);
    });

    it('points at an owner that has been made again, and leaves out one that has gone', async () => {
      const { ns, add, apply, status } = await scene(cluster);
      const owners = await add({ again: {}, gone: {} }, kinds.ConfigMap);
      const [child] = await add({
        x: { ownerReferences: owners.map((owner) => ownedBy(owner, { controller: false })) },
      });
      await apply({ ttl: '0s', archive });
      await status({ deleted: 1 });
      for (const owner of owners) await cluster.api.delete(owner);
      const [again] = await add({ again: {} }, kinds.ConfigMap);
      expect(await restored('widget/x', '-n', ns)).to.include('its owner ConfigMap gone was not found');
      expect((await cluster.api.get(child)).metadata.ownerReferences).to.eql([ownedBy(again, { controller: false })]);
    });

    it('runs no finished Job or Pod again', async () => {
      const { ns, apply, status } = await scene(cluster);
      await finish(await cluster.api.create(job(ns, 'build', { spec: { managedBy: 'example.com/nobody' } })), ago(0));
      const created = await eventually(() => cluster.api.create(pod(ns, 'once')));
      await cluster.api.patch(created, { status: { phase: 'Succeeded' } }, { subresource: 'status' });
      await apply({ targets: [kinds.Job, kinds.Pod], since: 'completion', ttl: '0s', archive });
      await status({ deleted: 2 });

      expect(await restored('job/build', '-n', ns)).to.include('it had finished, so it is suspended');
      expect((await cluster.api.get(job(ns, 'build'))).spec.suspend).to.equal(true);
      const { code, stdout } = await restore('pod/once', '-n', ns);
      expect([code, stdout]).to.eql([1, `Pod ${ns}/once left out: it had finished, and would run again\n`]);
      expect(await cluster.names(kinds.Pod, ns)).to.eql([]);
    });

    it('says so if there is no record', async () => {
      const { code, stderr } = await restore('cm/never', '-n', 'default');
      expect(code).to.equal(1);
      expect(stderr).to.include('ConfigMap default/never has no record in the Secrets of kubesweep-system');
    });
  });

  describe('of a Namespace', () => {
    const it = together();
    it('brings it back working, and changes nothing when it is run again', async () => {
      const { api } = cluster;
      const ns = await cluster.newNamespace('shop', { labels: { team: 'shop' } });
      const account = manifest('v1', 'ServiceAccount', ns, 'default');
      await eventually(() => api.patch(account, { imagePullSecrets: [{ name: 'registry' }] }));
      const database = await api.create(widget(ns, 'database'));
      const password = await api.create(secret(ns, 'password', { ownerReferences: [ownedBy(database)] }));
      const [web, { spec: addresses }] = await api.createAll([
        deployment(ns, 'web'),
        service(ns, 'web', { type: 'NodePort' }),
        service(ns, 'headless', { clusterIP: 'None' }),
        job(ns, 'running'),
        pod(ns, 'bare'),
        manifest('v1', 'ResourceQuota', ns, 'quota', { spec: { hard: { secrets: '5' } } }),
      ]);
      await finish(await api.create(job(ns, 'migration', { spec: { managedBy: 'example.com/nobody' } })));
      await eventually(async () => expect(await cluster.names(kinds.Pod, ns)).to.have.length(3));
      await sweepNamespace(ns);
      const { clusterIP, ports } = addresses;
      await eventually(() => api.create(service('default', `squatter-${ns}`, { type: 'NodePort', clusterIP, ports })));

      const said = await restored(`ns/${ns}`);
      expect(said).to.match(/Service \S+\/web restored: its cluster IP was taken.*its node port \d+ was taken/);
      expect((await api.get(namespace(ns))).metadata).to.deep.nested.include({
        'labels.team': 'shop',
        annotations: { [KEEP]: 'true' },
      });
      expect((await api.get(account)).imagePullSecrets).to.eql([{ name: 'registry' }]);
      expect((await api.get(service(ns, 'headless'))).spec.clusterIP).to.equal('None');
      expect((await api.get(job(ns, 'migration'))).spec.suspend).to.equal(true);
      expect((await api.get(web)).spec).to.eql(web.spec);

      await collectorCaughtUp(api, Secret);
      const [owner, owned] = await Promise.all([api.get(database), api.get(password)]);
      expect(owned.data).to.eql(password.data);
      expect(owned.metadata.ownerReferences).to.eql([ownedBy(owner)]);
      expect(owned.metadata.annotations).to.equal(undefined);
      await eventually(async () => expect(await cluster.names(kinds.Pod, ns)).to.have.length(3));
      expect(await cluster.names(ReplicaSet, ns)).to.have.length(1);
      await cluster.expectStatus(ns, { deleted: 1, keptBy: { KeepMark: 1 } });

      expect(await restored(`ns/${ns}`)).to.include(': 0 restored,');
      expect(await api.get(password)).to.eql(owned);
    });

    it('has all that a teardown took in steps, and what came in between', async () => {
      const ns = await cluster.newNamespace('steps');
      const [early] = await cluster.api.createAll([
        widget(ns, 'early', { finalizers: ['example.com/slow'] }),
        widget(ns, 'quick', { spec: { size: 3 } }),
        gadget(ns, 'late'),
      ]);
      const steps = [{ targets: [kinds.Widget] }, { targets: [kinds.Gadget] }];
      const swept = sweepNamespace(ns, { teardown: { steps } });
      await eventually(async () => expect((await cluster.api.get(early)).metadata.deletionTimestamp).to.be.a('string'));
      await eventually(async () => expect(await cluster.names(kinds.Widget, ns)).to.eql(['early']));
      // An edit, like a restart, forgets what was saved.
      await cluster.api.create(gadget(ns, 'added'));
      await cluster.api.patch(policy(ns), { spec: { limits: { haltAbove: 5 } } });
      await cluster.expectStatus(ns, { pending: 1 });
      await cluster.api.patch(early, { metadata: { finalizers: null } });
      await swept;

      await restored(`ns/${ns}`);
      expect(await cluster.names(kinds.Widget, ns)).to.eql(['early', 'quick']);
      expect(await cluster.names(kinds.Gadget, ns)).to.eql(['added', 'late']);
      expect((await cluster.api.get(early)).metadata.finalizers).to.eql(['example.com/slow']);
    });

    it('stops a teardown that is under way, and finishes once what was terminating has gone', async () => {
      const ns = await cluster.newNamespace('undo');
      const [held] = await cluster.api.createAll([
        widget(ns, 'held', { finalizers: ['example.com/slow'] }),
        widget(ns, 'quick'),
      ]);
      const teardown = { steps: [{ targets: [kinds.Widget] }] };
      await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive, teardown });
      await cluster.expectStatus(ns, { pending: 1 });

      const { code, stdout, stderr } = await restore(`ns/${ns}`);
      expect([code, stderr]).to.eql([
        1,
        `Widget ${ns}/held exists: it is terminating, so run this again once it has gone\n`,
      ]);
      expect(stdout).to.include(`kubectl annotate namespaces/${ns} ${KEEP}-`);
      await cluster.expectStatus(ns, { keptBy: { KeepMark: 1 } });
      await cluster.api.patch(held, { metadata: { finalizers: null } });
      await restored(`ns/${ns}`);
      const marks = (await cluster.api.list({ ...kinds.Widget, namespace: ns })).map(
        ({ metadata }) => metadata.annotations,
      );
      expect(marks).to.eql([undefined, undefined]);
    });

    it('lists a volume that has gone and a kind that is no longer served, and exits with 1', async () => {
      const { api } = cluster;
      const ns = await cluster.newNamespace('lossy');
      const definition = await api.create(crd('gone.example.com/v1', 'Relic'));
      await eventually(() => api.create(manifest('gone.example.com/v1', 'Relic', ns, 'old')));
      const volume = (name) => {
        const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path: '/data' } };
        return manifest('v1', 'PersistentVolume', undefined, `${ns}-${name}`, { spec });
      };
      for (const name of ['retained', 'lost']) {
        await api.createAll([volume(name), claim(ns, name, { volumeName: `${ns}-${name}` })]);
        await eventually(async () => expect((await api.get(claim(ns, name))).status.phase).to.equal('Bound'));
      }
      await api.create(configMap(ns, 'fine'));
      await sweepNamespace(ns);
      for (const object of [definition, volume('lost')]) {
        await api.delete(object);
        await eventually(async () => expect(await api.get(object)).to.equal(undefined));
      }
      expect((await cluster.kubesweep(['history', `ns/${ns}`])).stdout).to.include('no volume is held for it');

      const { code, stderr } = await restore(`ns/${ns}`);
      expect(code).to.equal(1);
      expect(stderr.trim().split('\n')).to.have.length(2);
      expect(stderr).to.match(/Relic \S+\/old failed: /);
      expect(stderr).to.match(/lost restored: its data is not back: its volume \S+ has gone/);
      expect(await cluster.names(kinds.ConfigMap, ns)).to.eql(['fine']);
      expect((await api.get(claim(ns, 'retained'))).status.phase).to.equal('Bound');
    });

    it('marks what it puts into a Namespace that is there already, and finds one object in its record', async () => {
      const ns = await cluster.newNamespace('again');
      await cluster.api.createAll([configMap(ns, 'one'), configMap(ns, 'two')]);
      await sweepNamespace(ns);
      await cluster.api.delete(policy(ns));
      const why = await cluster.kubesweep(['why', 'cm/one', '-n', ns]);
      expect(why.stdout).to.include('its Namespace').and.include(`kubesweep restore configmaps/one -n ${ns}\n`);
      expect((await restore('cm/one', '-n', ns)).stderr).to.include(`kubesweep restore ns/${ns}`);

      await cluster.api.create(namespace(ns));
      await restored('cm/one', '-n', ns);
      expect(await cluster.names(kinds.ConfigMap, ns)).to.eql(['one']);
      await restored(`ns/${ns}`);
      expect((await cluster.api.get(configMap(ns, 'two'))).metadata.annotations).to.eql({ [KEEP]: 'true' });
      for (const untouched of [namespace(ns), manifest('v1', 'ServiceAccount', ns, 'default')]) {
        expect((await cluster.api.get(untouched)).metadata.annotations).to.equal(undefined);
      }
    });

    it('finishes on a second run what a missing right left undone', async () => {
      const ns = await cluster.newNamespace('partial');
      const owner = await cluster.api.create(widget(ns, 'owner'));
      const owned = await cluster.api.create(configMap(ns, 'owned', { ownerReferences: [ownedBy(owner)] }));
      await sweepNamespace(ns);
      const user = await cluster.user(ns);
      const rules = [{ apiGroups: [''], resources: ['*'], verbs: ['get', 'list', 'create', 'patch'] }];
      const role = { ...manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', undefined, ns), rules };
      const binding = { roleRef: { kind: 'ClusterRole', name: ns }, subjects: [{ kind: 'User', name: user.name }] };
      await cluster.api.createAll([
        role,
        { ...manifest(role.apiVersion, 'ClusterRoleBinding', undefined, ns), ...binding },
      ]);

      await eventually(async () => {
        const { code, stderr } = await cluster.kubesweep(['restore', `ns/${ns}`], { kubeconfig: user.kubeconfig });
        expect(code).to.equal(1);
        expect(stderr).to.match(/^Widget \S+\/owner failed: .*forbidden.*\n$/);
      });
      expect((await cluster.api.get(owned)).metadata.ownerReferences).to.equal(undefined);
      await restored(`ns/${ns}`);
      const { metadata } = await cluster.api.get(owned);
      expect(metadata.ownerReferences).to.eql([ownedBy(await cluster.api.get(owner))]);
      expect(metadata.annotations).to.equal(undefined);
    });
  });
});
