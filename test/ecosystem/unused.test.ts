import { expect } from 'chai';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { application, argoCdCrds, publish, startArgoCd } from '../support/argocd.ts';
import { useCluster } from '../support/cluster.ts';
import { controllers } from '../support/components.ts';
import { configMap, kinds, namespace, policy } from '../support/fixtures.ts';
import { outputOf, tool } from '../support/install/manifests.ts';
import { root } from '../support/kubesweep.ts';
import { claim, configMaps, releasedVolume, secret, serviceAccount, UNUSED, usable, volume } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const CHART = `${root}test/fixtures/shop`;
const SHOPS = ['by-helm', 'by-argocd'];
const REPLICA_SET = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };

const { PersistentVolume, ...others } = usable;
/** `namespaces` cannot limit a PersistentVolume, so that kind takes a policy of its own. */
const policies = (more) => [
  policy('unused', { ...UNUSED, targets: Object.values(others), namespaces: ['*', 'argocd'], ...more }),
  policy('volumes', { ...UNUSED, targets: [PersistentVolume], names: ['*'], ...more }),
];

/** Only the chart's templates refer to these. After the upgrade, only an old ReplicaSet refers to flags-1. */
const madeByHand = (ns) => [
  ...configMaps(ns, 'flags-1', 'flags-2', 'backup-script'),
  ...['registry', 'tls', 'db-password'].map((name) => secret(ns, name)),
  serviceAccount(ns, 'backup'),
  claim(ns, 'uploads', { spec: { storageClassName: ns } }),
  ...[1, 2, 3].map((n) => volume(`${ns}-${n}`, { spec: { storageClassName: ns } })),
];

/** Each is named much like something that is in use. */
const junkIn = (ns) => [
  configMap(ns, 'flags-0', { labels: { app: 'web' } }),
  secret(ns, 'flags-1'),
  claim(ns, 'data-db-old'),
  serviceAccount(ns, 'backup-old'),
  releasedVolume(`${ns}-0`),
  namespace(`${ns}-old`),
];

const nameOf = ({ kind, metadata: { namespace = '', name } }) => `${kind} ${namespace}/${name}`;

/* One story, in which a test goes on from where the one before it ended. */
describe('keepInUse over a whole cluster, among what Helm and Argo CD have installed', () => {
  let argoCd, app;
  after(() => argoCd?.stop());
  const cluster = useCluster({
    crds: argoCdCrds,
    controllerManagerFlags: [`--controllers=${controllers},persistentvolume-binder,statefulset`],
  });

  async function helm(...args) {
    const options = { kubeconfig: cluster.kubeconfig, home: join(cluster.dir, 'home') };
    return outputOf(await tool('helm', [...args, '--namespace=by-helm'], options));
  }

  async function syncArgoCd(valuesObject) {
    await cluster.api.patch(app, { spec: { source: { helm: { valuesObject } } } });
    await eventually(async () => {
      const { sync } = (await cluster.api.get(app)).status;
      expect(sync).to.deep.nested.include({ status: 'Synced', 'comparedTo.source.helm.valuesObject': valuesObject });
    });
  }

  const expectPods = (count) =>
    eventually(async () => {
      for (const ns of SHOPS) expect(await cluster.names(kinds.Pod, ns), ns).to.have.length(count);
    });

  /** The uid of every object of the six kinds, by name. */
  async function inventory() {
    const lists = await Promise.all(Object.values(usable).map((kind) => cluster.api.list(kind)));
    return Object.fromEntries(lists.flat().map((object) => [nameOf(object), object.metadata.uid]));
  }

  let deleted = 0;
  /** The audit log shows a DELETE even of what Argo CD or a controller would put back. */
  async function expectToTake(objects, start) {
    const expected = Object.entries(await inventory()).filter(
      ([name]) => !objects.some((object) => name === nameOf(object) || name.includes(` ${object.metadata.name}/`)),
    );
    await start();
    deleted += objects.length;
    await eventually(async () => {
      const both = await Promise.all(['unused', 'volumes'].map(cluster.status));
      for (const status of both) {
        expect(status, JSON.stringify(status)).to.nested.include({ 'Ready.reason': 'Active', due: 0, pending: 0 });
        expect(status.waiting).to.equal(0);
        expect(status.keptBy).not.to.have.property('Unreadable');
      }
      expect(await inventory()).to.eql(Object.fromEntries(expected));
      expect(both[0].deleted + both[1].deleted).to.equal(deleted);
    });
    expect(cluster.targetWrites(({ responseStatus }) => responseStatus.code === 200)).to.have.length(deleted);
  }

  before(async () => {
    const { api, dir } = cluster;
    argoCd = await startArgoCd(cluster);
    cpSync(CHART, join(dir, 'repository', 'shop'), { recursive: true });
    const repoURL = await publish(join(dir, 'repository'));
    await api.createAll(SHOPS.map((ns) => namespace(ns)));
    await api.createAll([
      ...SHOPS.flatMap(madeByHand),
      // Argo CD finds these by label, and by name.
      secret('argocd', 'shop-repository', {
        labels: { 'argocd.argoproj.io/secret-type': 'repository' },
        data: { url: btoa(repoURL) },
      }),
      configMap('argocd', 'argocd-rbac-cm'),
    ]);
    const spec = {
      project: 'default',
      source: { repoURL, targetRevision: 'main', path: 'shop' },
      destination: { server: 'https://kubernetes.default.svc', namespace: 'by-argocd' },
      syncPolicy: { automated: { selfHeal: true } },
    };
    app = await api.create(application('shop', { spec }));

    await Promise.all([helm('install', 'shop', CHART, '--set=replicas=2'), syncArgoCd({ replicas: 2, version: 1 })]);
    await expectPods(4);
    await Promise.all([
      helm('upgrade', 'shop', CHART, '--set=replicas=0,version=2'),
      syncArgoCd({ replicas: 0, version: 2 }),
    ]);
    await expectPods(0);
    await eventually(async () => {
      expect(await api.list(REPLICA_SET, { labelSelector: 'app=web' })).to.have.length(4);
      expect((await api.list(PersistentVolume)).map(({ status }) => status.phase)).to.eql(Array(6).fill('Bound'));
    });
  });

  it('takes the junk of all six kinds, and nothing else, with the rights that rbac prints', async () => {
    const junk = [...SHOPS.flatMap(junkIn), configMap('argocd', 'notes'), secret('argocd', 'old-token')];
    await cluster.api.createAll(junk);
    await expectToTake(junk, async () => {
      await cluster.grant(policies());
      await cluster.api.createAll(policies());
      cluster.startOperator();
    });
    await cluster.expectStatus('unused', { 'keptBy.GitOpsManaged': 5 });
  });

  const edit = (more) => Promise.all(policies(more).map((edited) => cluster.api.apply(edited)));

  it("with includeGitOpsManaged takes nothing more, since an Application's status names its objects", async () => {
    await expectToTake([], () => edit({ includeGitOpsManaged: true }));
    expect((await cluster.status('unused')).keptBy).to.have.all.keys('InUse', 'Protected');
    const { stdout } = await cluster.kubesweep(['why', 'cm/catalogue', '-n', 'by-argocd']);
    expect(stdout).to.include('Application argocd/shop refers to it in status.');
  });

  it("with Applications ignored too, takes only the one of Argo CD's objects that no template names", async () => {
    // Self-heal would put it back.
    await cluster.api.patch(app, { spec: { syncPolicy: { automated: { selfHeal: false } } } });
    const ignoreUsesBy = [{ apiVersion: app.apiVersion, kind: app.kind }];
    await expectToTake([configMap('by-argocd', 'catalogue')], () => edit({ includeGitOpsManaged: true, ignoreUsesBy }));
  });

  it('leaves all that a rollback and a scale-up need', async () => {
    await edit();
    await cluster.expectStatus('unused', { 'Ready.reason': 'Active' });
    const before = await inventory();
    await Promise.all([helm('rollback', 'shop', '1'), syncArgoCd({ replicas: 2, version: 1 })]);
    await expectPods(4);

    const after = await inventory();
    for (const ns of SHOPS) {
      const pods = await cluster.api.list({ ...kinds.Pod, namespace: ns });
      expect(JSON.stringify(pods)).to.include('flags-1').and.include('data-db-1');
      const installed = [configMap(ns, 'settings'), secret(ns, 'session-key'), serviceAccount(ns, 'web')];
      for (const name of [...madeByHand(ns), ...installed, claim(ns, 'data-db-0'), claim(ns, 'data-db-1')].map(
        nameOf,
      )) {
        expect(after, name).to.have.property(name, before[name]);
      }
    }
    expect(JSON.parse(await helm('history', 'shop', '--output=json'))).to.have.length(3);
    expect(cluster.targetWrites(({ responseStatus }) => responseStatus.code === 200)).to.have.length(deleted);
  });
});
