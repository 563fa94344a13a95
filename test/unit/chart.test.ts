import { expect } from 'chai';
import { load, loadAll } from 'js-yaml';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { generatedFiles } from '../../scripts/generated.ts';
import { kinds } from '../support/fixtures.ts';
import {
  chart,
  chartObjects,
  helmTemplate,
  kustomizedObjects,
  outputOf,
  tool,
  withoutHelmsMarks,
} from '../support/install/manifests.ts';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';

const read = (path) => readFileSync(root + path, 'utf8');
const podOf = (objects) => objects['Deployment/kubesweep'].spec.template;
const containerOf = (objects) => podOf(objects).spec.containers[0];
const jobs = { targets: [kinds.Job], namespaces: ['ci'], ttl: '1d' };
const recipient = `age1${'q'.repeat(58)}`;
const bucket = { url: 's3://records/prod' };
const volume = { url: 'file:///archive', existingClaim: 'kubesweep-archive' };

function kustomizedWith(...names) {
  const { path } = temporaryFolder('kubesweep-overlay-');
  const config = relative(path, `${root}config`);
  const components = names.map((name) => `${config}/${name}`);
  writeFileSync(join(path, 'kustomization.yaml'), JSON.stringify({ resources: [config], components }));
  return kustomizedObjects(path);
}

describe('the Helm chart', () => {
  it("gives kustomize's objects by default, but for the Namespace and Helm's own marks", async () => {
    const { 'Namespace/kubesweep-system': namespace, ...expected } = await kustomizedObjects();
    expect(withoutHelmsMarks(await chartObjects())).to.eql(expected);
    expect(namespace.metadata.labels).to.include({ 'pod-security.kubernetes.io/enforce': 'restricted' });
    expect(namespace.metadata.annotations).to.eql({ 'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false' });
  });

  it("gives kustomize's objects with tenants, a volume and a second replica too", async () => {
    const tenants = { enabled: true };
    const pairs = [
      [{ tenants }, ['tenants']],
      [{ replicas: 2 }, ['replicas']],
      [{ tenants, archive: volume, replicas: 2 }, ['tenants', 'archive-volume', 'replicas']],
    ];
    for (const [values, components] of pairs) {
      const expected = await kustomizedWith(...components);
      delete expected['Namespace/kubesweep-system'];
      expect(withoutHelmsMarks(await chartObjects(values))).to.eql(expected);
    }
  });

  it("passes on the hosts for teams' channels, and leaves no trace of them while tenants are off", async () => {
    const channelHosts = ['*.example.com', 'chat:8065'];
    expect(containerOf(await chartObjects({ tenants: { enabled: true, channelHosts } })).args.slice(3)).to.eql([
      '--tenants',
      '--tenant-channel-host=*.example.com',
      '--tenant-channel-host=chat:8065',
    ]);
    expect(await chartObjects({ tenants: { enabled: false, channelHosts } })).to.eql(await chartObjects());
  });

  it("passes lint, and has the package's version, as does its image", async () => {
    const { version } = JSON.parse(read('package.json'));
    outputOf(await tool('helm', ['lint', '--strict', chart]));
    expect(load(read('config/chart/Chart.yaml'))).to.include({ version, appVersion: version });
    expect(containerOf(await chartObjects()).image).to.equal(`kubesweep:${version}`);
  });

  it('is current, like every other generated file', () => {
    for (const [path, content] of Object.entries(generatedFiles())) {
      expect(read(path) === content, `${path} is stale. Run: make generate`).to.equal(true);
    }
  });

  for (const [major, helm] of Object.entries({ 3: 'helm3', 4: 'helm' })) {
    it(`shows each CRD as a document of its own, in Helm ${major}`, async () => {
      const shown = loadAll(outputOf(await tool(helm, ['show', 'crds', chart]))).filter(Boolean);
      const files = readdirSync(`${root}crds`).filter((file) => file.endsWith('.yaml'));
      expect(shown.map(({ metadata }) => `${metadata.name}.yaml`)).to.have.members(files);
    });
  }

  it('puts everything in the namespace of the release', async () => {
    const objects = Object.values(await chartObjects({ serviceMonitor: { enabled: true } }, 'platform'));
    for (const { kind, metadata, subjects = [] } of objects) {
      const isClusterScoped = /^(Cluster|CustomResourceDefinition)/.test(kind);
      expect(metadata.namespace, `${kind} ${metadata.name}`).to.equal(isClusterScoped ? undefined : 'platform');
      for (const account of subjects.filter((subject) => subject.kind === 'ServiceAccount')) {
        expect(account.namespace, `the subject of ${metadata.name}`).to.equal('platform');
      }
    }
  });

  it('lets everybody read freezes, and gives nobody but the operator anything else', async () => {
    const objects = await chartObjects();
    const toOthers = Object.values(objects).filter(({ subjects }) =>
      subjects?.some(({ name }) => name !== 'kubesweep'),
    );
    expect(toOthers.flatMap(({ roleRef }) => objects[`${roleRef.kind}/${roleRef.name}`].rules)).to.eql([
      { apiGroups: ['kubesweep.io'], resources: ['cleanupfreezes'], verbs: ['get', 'list', 'watch'] },
    ]);
  });

  it('carries values to the Pod, and lets no label undo the selector', async () => {
    const scheduling = {
      imagePullSecrets: [{ name: 'registry' }],
      nodeSelector: { 'kubernetes.io/os': 'linux', pool: 'system' },
      tolerations: [{ operator: 'Exists' }],
      affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } },
      topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }],
      priorityClassName: 'high',
    };
    const digest = `sha256:${'a'.repeat(64)}`;
    const objects = await chartObjects({
      ...scheduling,
      ...{ replicas: 3, image: { repository: 'example.com:5000/kubesweep', digest } },
      ...{ dryRun: true, protectNamespaces: ['*-prod'], extraArgs: ['--log-level=debug'] },
      ...{ podLabels: { team: 'a', 'app.kubernetes.io/name': 'other' }, podAnnotations: { note: 'b' } },
    });
    expect(objects['Deployment/kubesweep'].spec.replicas).to.equal(3);
    expect(podOf(objects).spec).to.deep.include(scheduling);
    expect(podOf(objects).metadata).to.eql({
      labels: { team: 'a', 'app.kubernetes.io/name': 'kubesweep' },
      annotations: { note: 'b' },
    });
    expect(containerOf(objects).image).to.equal(`example.com:5000/kubesweep@${digest}`);
    expect(containerOf(objects).args.slice(3)).to.eql(['--dry-run', '--protect-namespace=*-prod', '--log-level=debug']);
  });

  it("keeps all of Node's heap at least 64 MiB below the memory limit", async () => {
    for (const [memory, mebibytes] of Object.entries({ '256Mi': 256, '512Mi': 512, '2Gi': 2048 })) {
      const [{ name, value }] = containerOf(await chartObjects({ resources: { limits: { memory } } })).env;
      const printed = await run(process.execPath, ['-p', 'v8.getHeapStatistics().heap_size_limit / 2 ** 20'], {
        env: { [name]: value },
      });
      expect(Number(outputOf(printed)), memory).to.be.within(mebibytes / 2, mebibytes - 64);
    }
  });

  it('leaves the heap to Node when there is no limit', async () => {
    expect(containerOf(await chartObjects({ resources: { limits: null } }))).to.not.have.property('env');
  });

  it('can replace the rights to Jobs and Pods with others', async () => {
    const extra = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'] }];
    const objects = await chartObjects({ rights: { jobsAndPods: false, extra } });
    expect(objects).to.not.have.property('ClusterRole/kubesweep:jobs-and-pods');
    expect(objects['ClusterRole/kubesweep:extra'].rules).to.eql(extra);
  });

  it('points the ServiceMonitor at the Service, and the Service at the Pod', async () => {
    const objects = await chartObjects({ serviceMonitor: { enabled: true, labels: { release: 'prometheus' } } });
    const { 'ServiceMonitor/kubesweep': monitor, 'Service/kubesweep-metrics': service } = objects;
    expect(monitor.metadata.labels).to.include({ release: 'prometheus' });
    expect(service.metadata.labels).to.include(monitor.spec.selector.matchLabels);
    expect(podOf(objects).metadata.labels).to.include(service.spec.selector);
    const [{ name, targetPort }] = service.spec.ports;
    expect([name, targetPort]).to.eql([monitor.spec.endpoints[0].port, containerOf(objects).ports[0].name]);
  });

  it('passes on the spec of a policy unchanged', async () => {
    const spec = { ...jobs, where: 'object.metadata.name != "{{ a }}"', limits: { haltAbove: 1e6 }, dryRun: false };
    expect((await chartObjects({ policies: { jobs: spec } }))['CleanupPolicy/jobs'].spec).to.eql(spec);
  });

  it('gives the Pod a bucket, with its credentials by reference or from IRSA', async () => {
    const annotations = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::111122223333:role/kubesweep' };
    const settings = { region: 'eu-west-1', endpoint: 'https://s3.example.com', credentialsSecret: 's3' };
    const objects = await chartObjects({
      archive: { ...bucket, ...settings, recipients: [recipient, `${recipient}p`] },
      serviceAccount: { annotations },
      resources: { limits: null },
    });
    expect(objects['ServiceAccount/kubesweep'].metadata.annotations).to.eql(annotations);
    const { args, env, envFrom } = containerOf(objects);
    expect(args.slice(3)).to.eql([
      '--archive=s3://records/prod',
      `--archive-recipient=${recipient}`,
      `--archive-recipient=${recipient}p`,
    ]);
    expect(env).to.eql([
      { name: 'AWS_REGION', value: settings.region },
      { name: 'AWS_ENDPOINT_URL_S3', value: settings.endpoint },
    ]);
    expect(envFrom).to.eql([{ secretRef: { name: 's3' } }]);
  });

  it("mounts a claim as kustomize's component does, for the image's group, and never for two Pods at once", async () => {
    const { spec } = (await chartObjects({ archive: volume }))['Deployment/kubesweep'];
    expect(spec).to.eql((await kustomizedWith('archive-volume'))['Deployment/kubesweep'].spec);
    expect(read('Dockerfile')).to.match(new RegExp(`^USER \\d+:${spec.template.spec.securityContext.fsGroup}$`, 'm'));
    expect(spec.strategy.rollingUpdate.maxSurge).to.equal(0);
  });

  it("runs the Pod as the image's user and group, and sets no id at all for OpenShift", async () => {
    const { runAsUser, runAsGroup } = podOf(await chartObjects()).spec.securityContext;
    expect(read('Dockerfile')).to.include(`\nUSER ${runAsUser}:${runAsGroup}\n`);
    const { spec } = podOf(await chartObjects({ openshift: true, archive: volume }));
    expect(spec.securityContext).to.have.all.keys('runAsNonRoot', 'seccompProfile', 'fsGroupChangePolicy');
    expect(spec).to.eql(podOf(await kustomizedWith('archive-volume', 'openshift')).spec);
    expect(podOf(await chartObjects({ openshift: true }))).to.eql(podOf(await kustomizedWith('openshift')));
  });

  it('refuses a secret where a setting belongs, and does not print it', async () => {
    const slips = {
      recipients: ['AGE-SECRET-KEY-1HUNTER2'],
      endpoint: 'https://me:HUNTER2@s3.example.com',
      url: 's3://me:HUNTER2@records',
      secretAccessKey: 'HUNTER2',
    };
    for (const [key, value] of Object.entries(slips)) {
      const { code, stderr } = await helmTemplate({ archive: { ...bucket, [key]: value } });
      expect(code, key).to.equal(1);
      expect(stderr).to.include(key).and.not.include('HUNTER2');
    }
  });

  const mistakes = {
    'a folder with no claim': [{ archive: { url: volume.url } }, 'needs a volume'],
    'a claim with no folder': [{ archive: { ...volume, ...bucket } }, 'existingClaim is only for a folder'],
    'a folder that hides the program': [{ archive: { ...volume, url: 'file:///app' } }, 'the Pod needs that path'],
    'a folder that is not absolute': [{ archive: { ...volume, url: 'file://archive' } }, 'archive.url must be'],
    'a size for a bucket': [{ archive: { ...bucket, maxSize: '1Gi' } }, 'limits only the default store'],
    'a size that it cannot read': [{ archive: { maxSize: '1G' } }, 'maxSize'],
    'credentials with no bucket': [{ archive: { credentialsSecret: 's3' } }, 'credentialsSecret is only for a bucket'],
    "the archive's flags in extraArgs": [{ extraArgs: ['--archive=file:///archive'] }, 'Use archive.url'],
    'a URL for a host': [{ tenants: { enabled: true, channelHosts: ['https://example.com'] } }, 'channelHosts'],
    'a misspelt value': [{ dryrun: true }, 'dryrun'],
    'a dryRun that is left empty': [{ dryRun: null }, 'dryRun'],
    "a policy's misspelt field": [{ policies: { jobs: { ...jobs, selectr: {} } } }, 'selectr'],
    "a policy's empty selector": [{ policies: { jobs: { ...jobs, selector: null } } }, 'selector'],
    'a tag in the repository': [{ image: { repository: 'example.com/kubesweep:1' } }, 'repository'],
    'a memory limit that it cannot read': [{ resources: { limits: { memory: '1G' } } }, 'memory'],
    'a memory limit that is too low': [{ resources: { limits: { memory: '128Mi' } } }, 'at least 256Mi'],
  };
  for (const [mistake, [values, complaint]] of Object.entries(mistakes)) {
    it(`refuses ${mistake}`, async () => {
      const { code, stderr } = await helmTemplate(values);
      expect(code).to.equal(1);
      expect(stderr).to.include(complaint);
    });
  }
});
