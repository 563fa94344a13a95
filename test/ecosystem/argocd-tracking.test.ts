import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { application, applicationSet, argoCdCrds, publish, startArgoCd } from '../support/argocd.ts';
import { useCluster } from '../support/cluster.ts';
import { ago, configMap, kinds, namespace, policy } from '../support/fixtures.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const CASCADE = 'resources-finalizer.argocd.argoproj.io';
const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
const KEEP = 'kubesweep.io/keep';
const NOT_BEFORE = 'kubesweep.io/not-before';
const LABEL = 'example.com/deployed-by';

describe('beside a real Argo CD that tracks by a label of its own choice', () => {
  const cluster = useCluster({ crds: argoCdCrds, operator: [] });
  let argoCd, repoURL;

  const specOf = (path, ns, syncPolicy) => ({
    project: 'default',
    source: { repoURL, targetRevision: 'main', path },
    destination: { server: 'https://kubernetes.default.svc', namespace: ns },
    syncPolicy: { automated: {}, syncOptions: ['CreateNamespace=true'], ...syncPolicy },
  });
  const synced = (name) =>
    eventually(async () => {
      const { status } = (await cluster.api.get(application(name))) ?? {};
      expect(status, JSON.stringify(status)).to.nested.include({ 'operationState.phase': 'Succeeded' });
    });
  async function deploy(name, { path = 'settings', syncPolicy, ...metadata } = {}) {
    await cluster.api.create(application(name, { ...metadata, spec: specOf(path, name, syncPolicy) }));
    await synced(name);
  }
  async function reasons(spec) {
    const input = JSON.stringify(policy('planned', { ttl: '0s', ...spec }));
    const { objects } = JSON.parse((await cluster.kubesweep(['plan', '-f', '-', '-o', 'json'], { input })).stdout)
      .policies[0];
    return Object.fromEntries(objects.map(({ name, reason }) => [name, reason]));
  }

  before(async () => {
    const settings = { 'application.resourceTrackingMethod': 'label', 'application.instanceLabelKey': LABEL };
    argoCd = await startArgoCd(cluster, { settings, withApplicationSets: true });
    const repository = join(cluster.dir, 'repository');
    repoURL = `file://${repository}`;
    const folders = {
      settings: configMap(undefined, 'settings'),
      namespace: namespace('in-git'),
      parent: application('child', { finalizers: [CASCADE], spec: specOf('settings', 'child') }),
    };
    for (const [folder, object] of Object.entries(folders)) {
      mkdirSync(join(repository, folder), { recursive: true });
      writeFileSync(join(repository, folder, 'object.json'), JSON.stringify(object));
    }
    await publish(repository);
  });
  after(() => argoCd?.stop());
  const it = together(Infinity);

  for (const [how, ...syncOptions] of [
    ['client-side'],
    ['server-side', 'ServerSideApply=true'],
    ['replacing', 'Replace=true'],
  ]) {
    it(`keeps what it applied ${how}, and not a copy of that`, async () => {
      await deploy(how, { syncPolicy: { syncOptions: ['CreateNamespace=true', ...syncOptions] } });
      const { labels, annotations } = (await cluster.api.get(configMap(how, 'settings'))).metadata;
      expect(labels).to.have.all.keys(LABEL);
      await cluster.api.create(configMap(how, 'copy', { labels, annotations }));
      const found = await reasons({ targets: [kinds.ConfigMap], namespaces: [how], names: ['settings', 'copy'] });
      expect(found).to.eql({ settings: 'GitOpsManaged', copy: 'Expired' });
    });
  }

  it('keeps a Namespace that is in Git, and not one that CreateNamespace=true has left behind', async () => {
    const managedNamespaceMetadata = { labels: { team: 'payments' } };
    await Promise.all([
      deploy('git', { path: 'namespace' }),
      deploy('left-plain', { finalizers: [CASCADE] }),
      deploy('left-labelled', { finalizers: [CASCADE], syncPolicy: { managedNamespaceMetadata } }),
    ]);
    for (const name of ['left-plain', 'left-labelled']) {
      await cluster.api.delete(application(name));
      await eventually(async () => expect(await cluster.api.get(application(name))).to.equal(undefined));
    }
    expect(await reasons({ targets: [kinds.Namespace], namespaces: ['in-git', 'left-*'] })).to.eql({
      'in-git': 'GitOpsManaged',
      'left-plain': 'Expired',
      'left-labelled': 'Expired',
    });
  });

  it('deletes an Application only if nothing would make it again, and it leaves nothing running unasked', async () => {
    const template = { metadata: { name: '{{name}}' }, spec: specOf('settings', '{{name}}') };
    const generators = [{ list: { elements: [{ name: 'generated' }] } }];
    await cluster.api.create(applicationSet('previews', { spec: { generators, template } }));
    await Promise.all([
      deploy('cascading', { finalizers: [CASCADE] }),
      deploy('orphaning'),
      deploy('parent', { path: 'parent' }),
      ...['generated', 'child'].map(synced),
    ]);
    const names = ['cascading', 'orphaning', 'generated', 'child'];
    const spec = { targets: [APPLICATION], namespaces: ['argocd'], names, ttl: '0s' };
    expect(await reasons({ ...spec, includeGitOpsManaged: true })).to.include({
      generated: 'Expired',
      child: 'Expired',
    });

    await cluster.enforce('applications', spec);
    await cluster.expectStatus('applications', { deleted: 1, keptBy: { GitOpsManaged: 2, WouldOrphan: 1 } });
    expect(await reasons(spec)).to.eql({
      orphaning: 'WouldOrphan',
      generated: 'GitOpsManaged',
      child: 'GitOpsManaged',
    });
    await cluster.api.apply(policy('applications', { ...spec, propagationPolicy: 'Orphan' }));
    await cluster.expectStatus('applications', { deleted: 2, keptBy: { GitOpsManaged: 2 } });
    expect(await cluster.names(kinds.ConfigMap, 'orphaning')).to.eql(['settings']);
  });

  it('keeps or postpones an Application for the marks on what it deployed, and can bring both back', async () => {
    const name = 'marked';
    const annotate = (object, key, value) => cluster.api.patch(object, { metadata: { annotations: { [key]: value } } });
    const kubesweep = async (...args) => (await cluster.kubesweep(args)).stdout;
    const settings = configMap(name, 'settings');
    const spec = { targets: [APPLICATION], namespaces: ['argocd'], names: [name], archive: { keepFor: '1h' } };
    await deploy(name, { finalizers: [CASCADE] });
    await cluster.enforce(name, { ...spec, ttl: '1h' });
    expect(await kubesweep('why', 'cm/settings', '-n', name)).to.include(`with Application argocd/${name}`);

    await annotate(settings, KEEP, 'true');
    await cluster.api.apply(policy(name, { ...spec, ttl: '0s' }));
    await cluster.expectStatus(name, { 'keptBy.KeepMark': 1 });
    expect(await kubesweep('why', `application/${name}`, '-n', 'argocd')).to.include(
      `ConfigMap ${name}/settings would go with it, and carries ${KEEP}`,
    );

    await annotate(namespace(name), KEEP, 'true');
    await annotate(settings, KEEP, null);
    await eventually(async () => expect(await kubesweep('plan', name)).to.include(`its namespace carries ${KEEP}`));
    await annotate(namespace(name), NOT_BEFORE, ago(-3600));
    await annotate(namespace(name), KEEP, null);
    await cluster.expectStatus(name, { waiting: 1 });
    expect(cluster.targetWrites(({ objectRef }) => objectRef.name === name)).to.eql([]);

    await annotate(namespace(name), NOT_BEFORE, null);
    await cluster.expectStatus(name, { deleted: 1 });
    expect(await cluster.api.get(settings)).to.equal(undefined);
    const restored = await kubesweep('restore', `application/${name}`, '-n', 'argocd');
    expect(restored)
      .to.include(`ConfigMap ${name}/settings restored`)
      .and.include(`Application argocd/${name} restored`);
  });
});
