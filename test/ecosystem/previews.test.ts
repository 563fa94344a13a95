import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { dump, load } from 'js-yaml';
import { application, applicationSet, argoCdCrds, publish, startArgoCd } from '../support/argocd.ts';
import { useCluster } from '../support/cluster.ts';
import { useDisks, WITH_DISKS } from '../support/disks.ts';
import { configMap, kinds, manifest, namespace } from '../support/fixtures.ts';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { together } from '../support/together.ts';
import { claim, claimSpec, idle, usable } from '../support/uses.ts';
import { consistently, eventually } from '../support/wait.ts';

const CASCADE = 'resources-finalizer.argocd.argoproj.io';
const SOON = { ttl: '6s', notice: '4s' };

/* docs/guides/previews.md, played with its recipes. Only their reach and their times are changed. */
const recipe = (name, more) => ({ ...load(readFileSync(`${root}examples/${name}.yaml`, 'utf8')).spec, ...more });

function commandsOn(cluster) {
  async function kubesweep(...args) {
    const { code, stdout, stderr } = await cluster.kubesweep(args);
    expect(code, stdout + stderr).to.equal(0);
    return stdout;
  }
  const noticed = (name) => cluster.expectStatus(name, { noticed: 1 });
  const spared = (name) => cluster.expectStatus(name, { noticed: 0, waiting: 1, deleted: 0 });
  return { kubesweep, noticed, spared };
}

describe('previews that Helm installs', () => {
  const cluster = useCluster({ operator: [], ...WITH_DISKS });
  const disks = useDisks(cluster);
  const { kubesweep, noticed, spared } = commandsOn(cluster);
  const chart = temporaryFolder('kubesweep-chart-').path;

  const web = (ns) => idle('Deployment', ns, 'web', { containers: [{ name: 'main', image: '{{ .Values.image }}' }] });
  const data = (ns) => claim(ns, 'data', { spec: { ...claimSpec(), storageClassName: 'disks' } });
  const role = (ns) => manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', undefined, ns);
  const service = manifest('v1', 'Service', undefined, 'hook', { spec: { ports: [{ port: 443 }] } });
  const webhook = (ns) => ({
    ...manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, ns),
    webhooks: [
      {
        ...{ name: 'hook.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'] },
        clientConfig: { service: { namespace: ns, name: 'hook' } },
      },
    ],
  });

  before(() => {
    const yaml = (objects) => objects.map((object) => dump(JSON.parse(JSON.stringify(object)))).join('---\n');
    const outside = yaml([role('{{ .Release.Namespace }}'), webhook('{{ .Release.Namespace }}')]);
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    writeFileSync(join(chart, 'templates/web.yaml'), yaml([web(undefined), data(undefined), service]));
    writeFileSync(join(chart, 'templates/outside.yaml'), `{{ if .Values.webhook }}\n${outside}{{ end }}\n`);
  });

  const it = together(4);

  for (const [major, name] of Object.entries({ 3: 'helm3', 4: 'helm' })) {
    async function helm(ns, ...args) {
      const flags = ['--namespace', ns, '--kubeconfig', cluster.kubeconfig];
      const { code, stdout, stderr } = await run((await programs([name]))[name], [...args, ...flags], {
        env: { HOME: cluster.dir },
      });
      expect(code, stderr).to.equal(0);
      return stdout;
    }
    const deploy = (ns, tag, ...more) =>
      helm(ns, 'upgrade', '--install', 'web', chart, '--set', `image=web:${tag}`, ...more);
    const imageIn = async (ns) => (await cluster.api.get(web(ns))).spec.template.spec.containers[0].image;

    async function expectWorking(ns, disk, ...more) {
      expect([await disk.state(), disk.hasData()]).to.eql(['Bound Delete', true]);
      await deploy(ns, 3, ...more);
      expect(await imageIn(ns)).to.equal('web:3');
      await helm(ns, 'rollback', 'web', '1');
      expect(await imageIn(ns)).to.equal('web:1');
    }

    it(`in a namespace of their own go with their webhook, and come back with their data (Helm ${major})`, async () => {
      const [ns, wide] = [`pr-${major}`, ['--set', 'webhook=true']];
      await deploy(ns, 1, '--create-namespace', ...wide);
      const disk = await disks.diskOf(data(ns));
      await cluster.enforce(ns, recipe('preview-namespaces', { namespaces: [ns], ttl: '20s', notice: '10s' }));
      await noticed(ns);
      await deploy(ns, 2, ...wide);
      await spared(ns);
      await noticed(ns);
      await kubesweep('extend', `ns/${ns}`, '--by', '5s');
      await cluster.expectStatus(ns, { deleted: 1 });
      for (const object of [namespace(ns), webhook(ns), role(ns)]) {
        expect(await cluster.api.get(object)).to.equal(undefined);
      }

      await kubesweep('restore', `ns/${ns}`, '--outside');
      await expectWorking(ns, disk, ...wide);
    });

    it(`in a shared namespace are uninstalled, installed again, and restored (Helm ${major})`, async () => {
      const ns = await cluster.newNamespace('dev');
      const release = ['releases.helm.sh/web', '-n', ns];
      await cluster.api.create(configMap(ns, 'bystander'));
      await deploy(ns, 1);
      const disk = await disks.diskOf(data(ns));
      await cluster.enforce(ns, recipe('stale-releases', { namespaces: [ns], ttl: '20s', notice: '10s' }));
      await noticed(ns);
      await deploy(ns, 2);
      await spared(ns);
      await noticed(ns);
      expect(await kubesweep('why', 'deployment/web', '-n', ns)).to.match(/goes at .*, with Release/);
      expect(await kubesweep('extend', ...release, '--by', '5s')).to.include('kubesweep-extension-web');
      await cluster.expectStatus(ns, { deleted: 1 });
      expect(await helm(ns, 'list', '--short')).to.equal('');
      expect([await cluster.names(usable.Secret, ns), await cluster.names(kinds.ConfigMap, ns)]).to.eql([
        [],
        ['bystander'],
      ]);
      await disk.becomes('Released Retain Held');

      await helm(ns, 'install', 'web', chart, '--set', 'image=web:9');
      expect((await cluster.kubesweep(['restore', ...release])).stderr).to.include('Helm has installed web again');
      expect(JSON.parse(await helm(ns, 'history', 'web', '-o', 'json'))).to.have.length(1);
      await helm(ns, 'uninstall', 'web', '--wait');
      expect(await kubesweep('restore', ...release)).to.include('It is marked to be kept');
      expect(JSON.parse(await helm(ns, 'history', 'web', '-o', 'json')).map(({ status }) => status)).to.eql([
        'superseded',
        'deployed',
      ]);
      await expectWorking(ns, disk);
      expect(await kubesweep('why', ...release)).to.include(
        'kubesweep-extension-web would go with it, and carries kubesweep.io/keep',
      );
    });
  }
});

describe('previews that Argo CD deploys', () => {
  const cluster = useCluster({ crds: argoCdCrds, operator: [] });
  const { kubesweep, noticed } = commandsOn(cluster);
  let argoCd, repoURL;

  const specOf = (ns, path) => ({
    project: 'default',
    source: { repoURL, targetRevision: 'main', path },
    destination: { server: 'https://kubernetes.default.svc', namespace: ns },
    syncPolicy: { automated: { selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
  });
  const shows = (ns, version) =>
    eventually(async () => {
      const [settings, { status } = {}] = await Promise.all(
        [configMap(ns, 'settings'), application(ns)].map((one) => cluster.api.get(one)),
      );
      expect(settings?.data, JSON.stringify(status)).to.eql({ version });
    });
  const why = async (...object) => JSON.parse(await kubesweep('why', ...object, '-o', 'json'));
  const lastDeploy = async (policy, ...object) =>
    (await why(...object)).policies.find(({ name }) => name === policy).lastDeploy;

  before(async () => {
    argoCd = await startArgoCd(cluster, { withApplicationSets: true });
    const repository = join(cluster.dir, 'repository');
    for (const version of ['one', 'two']) {
      mkdirSync(join(repository, version), { recursive: true });
      writeFileSync(
        join(repository, version, 'settings.json'),
        JSON.stringify(configMap(undefined, 'settings', { data: { version } })),
      );
    }
    repoURL = await publish(repository);
  });
  after(() => argoCd?.stop());
  const it = together(2);

  it('go a ttl after their last new revision, whatever self-heal does, and then their namespace goes', async () => {
    const [ns, object] = ['pr-7', ['applications.argoproj.io/pr-7', '-n', 'argocd']];
    await cluster.api.create(application(ns, { finalizers: [CASCADE], spec: specOf(ns, 'one') }));
    await shows(ns, 'one');
    await cluster.enforce('applications', recipe('stale-applications', { names: [ns] }));
    await cluster.enforce(ns, recipe('preview-namespaces', { namespaces: [ns], ...SOON }));
    await cluster.expectStatus(ns, { keptBy: { GitOpsManaged: 1 } });
    const first = await lastDeploy('applications', ...object);

    await cluster.api.patch(configMap(ns, 'settings'), { data: { version: 'edited' } });
    await shows(ns, 'one');
    await consistently(async () => expect(await lastDeploy('applications', ...object)).to.equal(first));
    await cluster.api.patch(application(ns), { spec: specOf(ns, 'two') });
    await shows(ns, 'two');
    await eventually(async () => {
      const second = await lastDeploy('applications', ...object);
      expect(Date.parse(second)).to.be.above(Date.parse(first));
      expect(await lastDeploy(ns, `ns/${ns}`)).to.equal(second);
    });

    await cluster.enforce('applications', recipe('stale-applications', { names: [ns], ttl: '10s', notice: '10s' }));
    await noticed('applications');
    await kubesweep('extend', ...object, '--by', '3s');
    await cluster.expectStatus('applications', { deleted: 1 });
    await cluster.expectStatus(ns, { deleted: 1 });
  });

  it('stay while an ApplicationSet makes them, and their namespace goes once Git has ended them', async () => {
    const ns = 'pr-8';
    const template = { metadata: { name: '{{name}}' }, spec: specOf('{{name}}', 'one') };
    const generating = (...names) => ({
      spec: { generators: [{ list: { elements: names.map((name) => ({ name })) } }], template },
    });
    await cluster.api.create(applicationSet('previews', generating(ns)));
    await shows(ns, 'one');
    await cluster.enforce('generated', recipe('stale-applications', { names: [ns], ...SOON }));
    await cluster.enforce(ns, recipe('preview-namespaces', { namespaces: [ns], ...SOON }));
    for (const name of ['generated', ns]) await cluster.expectStatus(name, { keptBy: { GitOpsManaged: 1 } });
    expect(await kubesweep('why', `applications.argoproj.io/${ns}`, '-n', 'argocd'))
      .to.include('The ApplicationSet previews makes it')
      .and.include('the way out is in Git');
    expect(
      cluster.targetWrites(({ objectRef }) => objectRef.resource === 'applications' && objectRef.name === ns),
    ).to.eql([]);

    await cluster.api.patch(applicationSet('previews'), generating());
    await cluster.expectStatus(ns, { deleted: 1 });
  });
});
