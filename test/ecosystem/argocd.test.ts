import { expect } from 'chai';
import { load } from 'js-yaml';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { application, argoCdCrds, publish, startArgoCd } from '../support/argocd.ts';
import { useCluster } from '../support/cluster.ts';
import { controllers } from '../support/components.ts';
import {
  clusterWidget,
  configMap,
  freeze,
  job,
  kinds,
  namespace,
  policy,
  teamPolicy,
  widget,
} from '../support/fixtures.ts';
import { commandsUnder } from '../support/install/guide.ts';
import { startKubelet } from '../support/install/kubelet.ts';
import { outputOf } from '../support/install/manifests.ts';
import { root } from '../support/kubesweep.ts';
import { team } from '../support/teams.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const CASCADE = 'resources-finalizer.argocd.argoproj.io';
const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const SYNCED = { 'sync.status': 'Synced', 'health.status': 'Healthy', 'operationState.phase': 'Succeeded' };

const read = (path) => readFileSync(root + path, 'utf8');
const example = load(read('config/argocd/application.yaml'));
const readmePolicy = load(/^```yaml\n(.*?)^```/ms.exec(read('README.md'))[1]);
const policyInGit = policy('orders', { targets: [kinds.Widget], namespaces: ['orders'], ttl: '0s', suspend: false });
const teamPolicyInGit = teamPolicy(undefined, 'own', { targets: [kinds.ConfigMap], ttl: '0s' });

describe('beside a real Argo CD', () => {
  let api, argoCd, kubelet, repoURL;

  /** Follows docs/guides/argocd.md, with tenants on. The repository holds config/, a team's chart and a policy of each kind. */
  async function install(plane) {
    api = plane.api;
    argoCd = await startArgoCd(plane);
    kubelet = startKubelet(plane);
    const repository = join(plane.dir, 'repository');
    cpSync(`${root}config`, join(repository, 'config'), { recursive: true });
    cpSync(`${root}test/fixtures/preview`, join(repository, 'preview'), { recursive: true });
    for (const [folder, object] of Object.entries({ policies: policyInGit, team: teamPolicyInGit })) {
      mkdirSync(join(repository, folder));
      writeFileSync(join(repository, folder, 'policy.json'), JSON.stringify(object));
    }
    repoURL = await publish(repository);

    const [, ...patch] = commandsUnder('guides/argocd.md', 'Add the health check').trim().split(' ');
    outputOf(await plane.kubectl(patch, { cwd: root }));
    const helm = { valuesObject: { ...example.spec.source.helm.valuesObject, tenants: { enabled: true } } };
    await api.create({ ...example, spec: { ...example.spec, source: { ...example.spec.source, repoURL, helm } } });
    await expectApplication(example, SYNCED);
  }

  after(() => Promise.all([argoCd?.stop(), kubelet?.stop()]));
  // Argo CD judges a PodDisruptionBudget by its status.
  const controllerManagerFlags = [`--controllers=${[...controllers, 'disruption']}`];
  const cluster = useCluster({ crds: argoCdCrds, install, controllerManagerFlags });
  const it = together(Infinity);

  const kubesweep = async (args, input) => outputOf(await cluster.kubesweep(args, { input: JSON.stringify(input) }));
  const plan = async (...args) => JSON.parse(await kubesweep(...args)).policies[0].objects;

  function expectApplication(app, values) {
    return eventually(async () => {
      const { status } = await api.get(app);
      expect(status, JSON.stringify(status)).to.nested.include(values);
      return status;
    });
  }

  /** Deploys the team's chart with these values, to a namespace that Argo CD creates. */
  function deploy(name, valuesObject = {}) {
    const spec = {
      project: 'default',
      source: { repoURL, targetRevision: 'main', path: 'preview', helm: { valuesObject } },
      destination: { server: example.spec.destination.server, namespace: name },
      syncPolicy: { automated: { selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
    };
    return api.create(application(name, { finalizers: [CASCADE], spec }));
  }

  it('the example Application installs two replicas, in a namespace that admits only restricted Pods', async () => {
    const home = example.spec.destination.namespace;
    expect((await api.get(namespace(home))).metadata.labels).to.include({
      'pod-security.kubernetes.io/enforce': 'restricted',
    });
    const pods = await api.list({ ...kinds.Pod, namespace: home });
    expect(pods.map(({ status }) => status.phase)).to.eql(['Running', 'Running']);
    expect(pods[0].spec.containers[0].image).to.include(example.spec.source.helm.valuesObject.image.repository);
  });

  it("the health check gives an Application its policy's health, in the operator's words", async () => {
    const edit = (spec, name = 'finished-jobs') =>
      api.patch(example, { spec: { source: { helm: { valuesObject: { policies: { [name]: spec } } } } } });
    function expectHealth(health, reason, name = 'finished-jobs') {
      return eventually(async () => {
        const { Ready } = await cluster.status(name);
        const { resources } = await expectApplication(example, { ...SYNCED, 'health.status': health });
        const shown = resources.find((one) => one.kind === 'CleanupPolicy' && one.name === name).health;
        expect(shown).to.eql({ status: health, message: `${reason}: ${Ready.message}` });
        expect(Ready.reason).to.equal(reason);
        return shown.message;
      });
    }

    await expectHealth('Healthy', 'DryRun');
    await edit({ where: 'object.(' });
    await expectHealth('Degraded', 'InvalidSpec');
    await edit({ where: null, suspend: true });
    await expectHealth('Suspended', 'Suspended');
    await edit({ suspend: null });
    await expectHealth('Healthy', 'DryRun');

    // The other tests let the operator read every kind, and none lets it delete this one.
    const ungranted = { targets: [kinds.ClusterWidget], names: ['junk'], ttl: '0s' };
    await api.create(clusterWidget('junk'));
    await edit(ungranted, 'junk');
    expect(await expectHealth('Degraded', 'Forbidden', 'junk')).to.include('kubesweep rbac');
    await cluster.grant(policy('junk', ungranted));
    await expectHealth('Healthy', 'Active', 'junk');
  });

  it("a team's policy is Degraded while it is Forbidden, and Healthy once the team has granted its rights", async () => {
    const own = await team(cluster);
    await own.add('old');
    const spec = {
      project: 'default',
      source: { repoURL, targetRevision: 'main', path: 'team' },
      destination: { server: example.spec.destination.server, namespace: own.ns },
      syncPolicy: { automated: { selfHeal: true } },
    };
    const app = await api.create(application('team', { spec }));
    const expectHealth = (status, reason) =>
      eventually(async () => {
        const { Ready } = await own.status({ 'Ready.reason': reason });
        const { resources } = await expectApplication(app, { ...SYNCED, 'health.status': status });
        const health = { status, message: `${reason}: ${Ready.message}` };
        expect(resources[0]).to.deep.include({ kind: 'NamespacedCleanupPolicy', health });
      });

    await expectHealth('Degraded', 'Forbidden');
    expect(await own.left()).to.eql(['old']);
    await own.grant(teamPolicyInGit.spec);
    await own.status({ deleted: 1 });
    await expectHealth('Healthy', 'Active');
  });

  it('self-heal undoes a suspend, while a freeze outlasts it and a sync, and leaves the Application healthy', async () => {
    const { name } = policyInGit.metadata;
    const [ns] = policyInGit.spec.namespaces;
    await api.create(namespace(ns));
    await cluster.grant(policyInGit);
    const spec = {
      project: 'default',
      source: { repoURL, targetRevision: 'main', path: 'policies' },
      destination: { server: example.spec.destination.server },
      syncPolicy: { automated: { selfHeal: true, prune: true } },
    };
    const app = await api.create(application('policies', { spec }));
    await expectApplication(app, SYNCED);

    async function suspendUntilHealed() {
      const suspended = await api.patch(policyInGit, { spec: { suspend: true } });
      expect(suspended.spec).to.include({ suspend: true });
      await eventually(async () => expect((await api.get(policyInGit)).spec).to.eql(policyInGit.spec));
    }
    await suspendUntilHealed();
    await api.create(widget(ns, 'unprotected'));
    await cluster.expectStatus(name, { deleted: 1, 'Ready.reason': 'Active' });

    await kubesweep(['freeze', '--name', 'incident', '--reason', 'checkout is down', '--namespaces', ns]);
    await cluster.expectStatus(name, { 'Ready.reason': 'Frozen' });
    await api.create(widget(ns, 'held'));
    async function expectHeld() {
      const { Ready } = await cluster.expectStatus(name, { due: 1, deleted: 1, 'Ready.reason': 'Frozen' });
      expect(Ready.message).to.include('checkout is down');
      await expectApplication(app, { ...SYNCED, 'resources[0].health.message': `Frozen: ${Ready.message}` });
    }
    await expectHeld();
    await suspendUntilHealed();
    await expectHeld();
    // This is what the Sync button writes.
    await api.patch(app, { operation: { initiatedBy: { username: 'on-call' }, sync: { prune: true } } });
    await expectApplication(app, { ...SYNCED, 'operationState.operation.initiatedBy.username': 'on-call' });
    await expectHeld();
    const writes = cluster.targetWrites(({ objectRef }) => objectRef.namespace === ns);
    expect(writes.map(({ objectRef }) => objectRef.name)).to.eql(['unprotected']);

    await api.delete(freeze('incident'));
    await cluster.expectStatus(name, { deleted: 2, matched: 0, 'Ready.reason': 'Active' });
    await expectApplication(app, SYNCED);
  });

  it("the README's policy keeps a live preview, and deletes its Namespace once the Application has gone", async () => {
    const app = await deploy('pr-42');
    await expectApplication(app, SYNCED);
    const preview = await api.get(namespace('pr-42'));
    expect(preview.metadata.annotations).not.to.have.property(TRACKING_ID);
    const { name } = readmePolicy.metadata;
    const deletes = () =>
      cluster.targetWrites(({ verb, objectRef }) => verb === 'delete' && objectRef.resource === 'namespaces');

    await cluster.enforce(name, { ...readmePolicy.spec, ttl: '1s', notice: '1s' });
    await cluster.expectStatus(name, { matched: 1, keptBy: { GitOpsManaged: 1 }, 'Ready.reason': 'Active' });
    const [planned] = await plan(['plan', name, '-o', 'json']);
    expect(planned).to.include({ name: 'pr-42', state: 'kept', reason: 'GitOpsManaged' });
    expect(JSON.stringify(planned)).to.include('pr-42/settings');
    expect(await kubesweep(['why', 'ns/pr-42'])).to.include('pr-42/settings');
    expect(deletes()).to.eql([]);
    expect((await api.get(preview)).metadata).to.include({ uid: preview.metadata.uid });

    await api.delete(app);
    await cluster.expectStatus(name, { deleted: 1, matched: 0 });
    expect([await api.get(app), await api.get(preview)]).to.eql([undefined, undefined]);
    expect(deletes().at(-1).requestObject.preconditions.uid).to.equal(preview.metadata.uid);
  });

  it("hooks are kept, Helm's and those with generated names too, but not a copy of a tracking id", async () => {
    await expectApplication(await deploy('hooks', { hooks: true }), SYNCED);
    const managed = await cluster.names(kinds.ConfigMap, 'hooks');
    expect(managed.join(' ')).to.match(
      /^argo-hook generated-argo-hook-\S+ generated-helm-hook-\S+ helm-hook settings$/,
    );
    const { annotations } = (await api.get(configMap('hooks', 'settings'))).metadata;
    await api.create(configMap('hooks', 'copy', { annotations: { [TRACKING_ID]: annotations[TRACKING_ID] } }));

    const names = ['*', '!kube-root-ca.crt'];
    await cluster.enforce('hooks', { targets: [kinds.ConfigMap], namespaces: ['hooks'], names, ttl: '0s' });
    await cluster.expectStatus('hooks', { deleted: 1, matched: 5, keptBy: { GitOpsManaged: 5 } });
    const writes = cluster.targetWrites(({ objectRef }) => objectRef.namespace === 'hooks');
    expect(writes.map(({ objectRef }) => objectRef.name)).to.eql(['copy']);
  });

  it('a CRD that it applied is kept, though it has no tracking id, and so is a ClusterRole', async () => {
    await expectApplication(await deploy('shop', { clusterScoped: true }), SYNCED);
    const targets = [
      { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
    ];
    const spec = { targets, names: ['carts.*', 'gadgets.example.com'], ttl: '0s' };
    const objects = await plan(['plan', '-f', '-', '-o', 'json'], policy('definitions', spec));
    expect(objects.map(({ name, reason }) => `${name} ${reason}`)).to.have.members([
      'carts.shop.example.com GitOpsManaged',
      'carts.reader GitOpsManaged',
      'gadgets.example.com Expired',
    ]);
  });

  it('why names the sync and the hook that a terminating Application waits for', async () => {
    const app = await deploy('migrating', { migration: true });
    await expectApplication(app, { 'operationState.message': 'waiting for completion of hook batch/Job/migrate' });
    await api.delete(app);
    expect(await api.get(job('migrating', 'migrate'))).to.be.an('object');
    const answer = await kubesweep(['why', 'application/migrating', '-n', app.metadata.namespace]);
    expect(answer).to.include('waits for its sync, which waits for the hook Job migrating/migrate');
  });
});
