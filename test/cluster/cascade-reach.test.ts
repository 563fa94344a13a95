import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { application, argoCdCrds } from '../support/argocd.ts';
import { useCluster } from '../support/cluster.ts';
import {
  ago,
  configMap,
  crd,
  freeze,
  job,
  kinds,
  manifest,
  namespace,
  ownedBy,
  pod,
  podSpec,
  policy,
  widget,
} from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { boundClaim } from '../support/volumes.ts';

const KEEP = 'kubesweep.io/keep';
const kept = { annotations: { [KEEP]: 'true' } };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
const KUSTOMIZATION = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' };
const secret = (ns, name, more) => manifest('v1', 'Secret', ns, name, more);
const under = (owner, more) => ({ ownerReferences: [ownedBy(owner, { controller: false })], ...more });

describe('how far the search for a cascade reaches', () => {
  const cluster = useCluster({
    operator: [],
    crds: [...argoCdCrds, crd(KUSTOMIZATION.apiVersion, KUSTOMIZATION.kind)],
  });
  before(async () => {
    await cluster.api.create(namespace('argocd'));
    await cluster.grantAll([kinds.Widget, kinds.ConfigMap, APPLICATION, KUSTOMIZATION, kinds.Namespace], {
      release: false,
    });
  });
  const it = together();

  const json = async (...args) => JSON.parse((await cluster.kubesweep([...args, '-o', 'json'])).stdout);
  const planOf = async (name) => (await json('plan', name)).policies[0];
  const messagesOf = async (name) => (await planOf(name)).objects.map(({ message }) => message);

  /** As Argo CD leaves one that it has synced. */
  function deployed(name, resources, destination) {
    const listed = resources.map(({ apiVersion, kind, metadata }) => ({
      ...{ group: apiVersion.split('/').at(-2), kind, namespace: metadata.namespace, name: metadata.name },
    }));
    const more = { spec: { destination }, status: { resources: listed } };
    return cluster.api.create(application(name, { finalizers: ['resources-finalizer.argocd.argoproj.io'], ...more }));
  }
  const sweepApplications = (name, spec, more) =>
    cluster.api.apply(
      policy(name, { targets: [APPLICATION], namespaces: ['argocd'], names: [`${name}*`], ttl: '0s', ...spec }, more),
    );

  it('finds a mark through any kind below a custom one, and only through those that cascadeKinds names', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const [owner] = await add({ db: {} });
    const middle = await cluster.api.create(configMap(ns, 'middle', under(owner)));
    await cluster.api.create(secret(ns, 'password', under(middle, kept)));
    await apply({ ttl: '0s' });
    await status({ 'keptBy.KeepMark': 1 });
    await apply({ ttl: '0s', cascadeKinds: [kinds.ConfigMap, SECRET] });
    await status({ 'keptBy.KeepMark': 1 });
    for (const slip of [
      { ...SECRET, kind: 'Secrets' },
      { ...SECRET, kind: 'Sec' },
      { ...kinds.Gadget, apiVersion: 'elpmaxe.moc/v1' },
    ]) {
      const { metadata } = await apply({ ttl: '0s', cascadeKinds: [kinds.ConfigMap, slip] });
      const { Ready } = await status({ observedGeneration: metadata.generation, 'Ready.reason': 'TargetNotFound' });
      expect(Ready.message).to.include(`cascadeKinds[1]: the cluster serves no kind ${slip.kind}`);
    }
    await status({ matched: 0, deleted: 0 });
    await apply({ ttl: '0s', cascadeKinds: [SECRET, { apiVersion: 'absent.example.com/v1', kind: 'Thingamajig' }] });
    expect((await status({ deleted: 1, 'Ready.reason': 'Active' })).Ready.message).to.include('no kind Thingamajig');
  });

  it('keeps an unused ConfigMap that owns a Secret', async () => {
    const { ns, add, status } = await scene(cluster, { kind: kinds.ConfigMap });
    const [owner] = await add({ owner: {}, alone: {} });
    await cluster.api.create(secret(ns, 'mounted', under(owner)));
    await cluster.enforce(ns, { targets: [kinds.ConfigMap], namespaces: [ns], ttl: '0s', keepInUse: true });
    await status({ deleted: 1, 'keptBy.InUse': 1 });
    expect(await messagesOf(ns)).to.include(`it owns Secret ${ns}/mounted, which would go with it`);
  });

  it('keeps an owner while a workload outside its cascade mounts a dependent', async () => {
    const { ns, add, apply, status, left } = await scene(cluster);
    const mounting = (secretName) => ({ spec: { volumes: [{ name: 'key', secret: { secretName } }] } });
    for (const owner of await add({ shared: {}, private: {} })) {
      await cluster.api.create(secret(ns, owner.metadata.name, under(owner)));
      await cluster.api.create(pod(ns, owner.metadata.name, under(owner, mounting(owner.metadata.name))));
    }
    const stranger = await cluster.api.create(pod(ns, 'stranger', mounting('shared')));
    await apply({ ttl: '0s' });
    await status({ deleted: 1, 'keptBy.InUse': 1 });
    await left(['shared']);
    expect((await messagesOf(ns))[0]).to.match(/^Secret \S+shared would go with it, and Pod \S+stranger refers to it/);
    await cluster.api.delete(stranger);
    await status({ deleted: 2 });
  });

  it('keeps a Namespace that holds the Service of a webhook which would stay behind', async () => {
    const [left, owned] = [await cluster.newNamespace('hooked'), await cluster.newNamespace('hooked')];
    for (const ns of [left, owned]) {
      await cluster.api.create(manifest('v1', 'Service', ns, 'hook', { spec: { ports: [{ port: 443 }] } }));
      const more = ns === owned ? under(await cluster.api.get(namespace(ns))) : {};
      const clientConfig = { service: { namespace: ns, name: 'hook' } };
      await cluster.api.create({
        ...manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, ns, more),
        webhooks: [{ name: 'hook.example.com', clientConfig, sideEffects: 'None', admissionReviewVersions: ['v1'] }],
      });
    }
    const spec = { targets: [kinds.Namespace], namespaces: ['hooked-*'], ttl: '0s' };
    await cluster.api.apply(policy('hooked', spec));
    await cluster.expectStatus('hooked', { deleted: 1, 'keptBy.InUse': 1 });
    expect(await messagesOf('hooked')).to.eql([
      `ValidatingWebhookConfiguration ${left} would stay behind without its Service ${left}/hook`,
    ]);
    await cluster.api.apply(policy('hooked', { ...spec, keepInUse: false }));
    await cluster.expectStatus('hooked', { deleted: 2 });
  });

  it('tears no Namespace down whose Application has resources in a marked one', async () => {
    const [home, marked] = [await cluster.newNamespace(), await cluster.newNamespace('marked', kept)];
    await cluster.api.create(configMap(marked, 'settings'));
    await cluster.api.create({
      ...application('remote', {
        ...{ namespace: home, finalizers: ['resources-finalizer.argocd.argoproj.io'] },
        status: { resources: [{ kind: 'ConfigMap', namespace: marked, name: 'settings' }] },
      }),
    });
    const teardown = { steps: [{ targets: [APPLICATION] }] };
    await cluster.enforce(home, { targets: [kinds.Namespace], namespaces: [home], ttl: '0s', teardown });
    await cluster.expectStatus(home, { 'keptBy.KeepMark': 1 });
    const message = `ConfigMap ${marked}/settings would go with it, and its namespace carries ${KEEP}`;
    expect((await json('why', `ns/${home}`)).policies.find(({ name }) => name === home)).to.include({ message });
  });

  it('delays an Application for a freeze over its resources', async () => {
    const ns = await cluster.newNamespace();
    await deployed('thawing', [await cluster.api.create(configMap(ns, 'settings'))]);
    const incident = await cluster.api.create(freeze(ns, { reason: 'an incident', namespaces: [ns] }));
    await sweepApplications('thawing');
    await cluster.expectStatus('thawing', { due: 1 });
    expect((await planOf('thawing')).objects[0]).to.include({ frozenBy: ns, deleteAt: null });
    expect(cluster.targetWrites(({ objectRef }) => objectRef.name === 'thawing')).to.eql([]);
    await cluster.api.delete(incident);
    await cluster.expectStatus('thawing', { pending: 1 });
  });

  it('keeps what takes along more than can be read, until that is waived', async () => {
    await deployed('far', [], { server: 'https://other.example.com' });
    await sweepApplications('far');
    const { ns, add, apply, status, left, annotate } = await scene(cluster, { kind: KUSTOMIZATION });
    await add({ prunes: { spec: { prune: true } }, leaves: { spec: { prune: false } } });
    await apply({ ttl: '0s' });
    await status({ deleted: 1, 'keptBy.Unreadable': 1 });
    await left(['prunes']);
    await cluster.expectStatus('far', { 'keptBy.Unreadable': 1 });
    expect((await messagesOf('far'))[0])
      .to.include('another cluster')
      .and.include('look-inside=optional');
    await annotate(policy(ns), { 'kubesweep.io/look-inside': 'optional' });
    await status({ deleted: 2 });
  });

  it('postpones a Namespace for not-before on anything inside, up to maxTtl', async () => {
    const [ns, until] = [await cluster.newNamespace(), ago(-7200)];
    await cluster.api.create(widget(ns, 'db', { annotations: { 'kubesweep.io/not-before': until } }));
    const spec = { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s' };
    await cluster.api.apply(policy(ns, spec));
    await cluster.expectStatus(ns, { waiting: 1, nextSweepTime: until });
    await cluster.api.apply(policy(ns, { ...spec, maxTtl: '1s' }));
    await cluster.expectStatus(ns, { deleted: 1 });
  });

  it('says in plan and in plan --diff what goes along, the loss of data first', async () => {
    const ns = await cluster.newNamespace('stored');
    await boundClaim(cluster.api, ns, 'db');
    await boundClaim(cluster.api, ns, 'backup', { reclaim: 'Retain' });
    const spec = { targets: [kinds.Namespace], namespaces: ['nowhere'], ttl: '1h' };
    await cluster.api.apply(policy(ns, spec));
    const input = JSON.stringify(policy(ns, { ...spec, namespaces: ['nowhere', ns] }));
    const plan = async (...args) => (await cluster.kubesweep(['plan', '-f', '-', ...args], { input })).stdout;

    const [{ cascade }] = JSON.parse(await plan('-o', 'json')).policies[0].objects;
    expect(cascade).to.deep.nested.include({
      storageBytes: 2 ** 30,
      'kinds.PersistentVolumeClaim': 2,
      'kinds.PersistentVolume': 1,
    });
    expect(await plan()).to.include('it takes along 1Gi of stored data, and 2 PersistentVolumeClaim');
    const [, claims, reach, gone] = (await plan('--diff')).split('\n');
    expect(claims).to.equal(`Warning: ${ns}: 1 bound claim comes within reach, with 1Gi of data: ${ns}/db`);
    expect(reach).to.include(`${ns}: a wider reach, by 1 object today: namespaces`);
    expect(gone).to.include('No file has ').and.not.include(ns);
  });
});

describe('the rights that a cascade needs', () => {
  const cluster = useCluster({ operator: [] });
  const input = (spec) => JSON.stringify(policy('new', { namespaces: ['ci'], ttl: '1d', ...spec }));
  const rbac = async (spec) => loadAll((await cluster.kubesweep(['rbac', '-f', '-'], { input: input(spec) })).stdout);
  const resourcesFor = async (spec) =>
    (await rbac(spec)).flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));

  it('are printed by rbac: every kind for a custom one, and else only what cascadeKinds names', async () => {
    expect(await resourcesFor({ targets: [kinds.Job] })).to.eql(['jobs']);
    expect(await resourcesFor({ targets: [kinds.Widget] })).to.eql(['widgets', '*']);
    expect(await resourcesFor({ targets: [kinds.Widget], cascadeKinds: [kinds.Gadget] })).to.eql([
      'widgets',
      'gadgets',
    ]);
    expect(await resourcesFor({ targets: [kinds.Namespace], cascadeKinds: [] })).to.eql(['namespaces']);
  });

  it('take no Secret for a policy on Jobs', async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.create(job(ns, 'old', { spec: { suspend: true, template: { spec: podSpec } } }));
    await cluster.api.apply(policy('jobs', { targets: [kinds.Job], namespaces: [ns], ttl: '0s', since: 'creation' }));
    await cluster.expectStatus('jobs', { deleted: 1, 'Ready.reason': 'Active' });
    const isOnSecrets = ({ objectRef }) =>
      objectRef?.resource === 'secrets' && objectRef.namespace !== 'kubesweep-system';
    expect(cluster.audit(isOnSecrets)).to.eql([]);
  });

  it('are named by plan before the policy is merged, until they are granted', async () => {
    const spec = { targets: [kinds.Widget], cascadeKinds: [kinds.Gadget] };
    const notesOf = async (...args) => {
      const { stdout } = await cluster.kubesweep(['plan', '-f', '-', '-o', 'json', ...args], { input: input(spec) });
      return JSON.parse(stdout).policies[0].notes.join('\n');
    };
    const lacking = 'list and watch gadgets.example.com, widgets.example.com; or delete widgets.example.com';
    for (const args of [[], ['--diff']]) {
      expect(await notesOf(...args))
        .to.include(`the operator has no role that lets it ${lacking}`)
        .and.include('self-heal');
    }
    await cluster.grant(JSON.parse(input(spec)));
    expect(await notesOf()).not.to.include('no role');
  });
});
