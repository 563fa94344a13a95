import { expect } from 'chai';
import { dump, loadAll } from 'js-yaml';
import { settingsOf } from '../../src/convert/janitor/settings.ts';
import { fromValues } from '../../src/convert/janitor/values.ts';
import { fromWorkload } from '../../src/convert/janitor/workload.ts';
import { kubesweep } from '../support/kubesweep.ts';

const metadata = { namespace: 'ops', name: 'kube-janitor' };
const template = (container, pod) => ({
  spec: { containers: [{ name: 'main', image: 'hjacobs/kube-janitor:23.7.0', ...container }], ...pod },
});
const deployment = (container, pod, spec) => ({
  ...{ apiVersion: 'apps/v1', kind: 'Deployment', metadata },
  spec: { template: template(container, pod), ...spec },
});
const cronJob = (container, spec) => ({
  ...{ apiVersion: 'batch/v1', kind: 'CronJob', metadata },
  spec: { jobTemplate: { spec: { template: template(container) } }, ...spec },
});
const configMap = (name, data, namespace = 'ops') => ({
  ...{ apiVersion: 'v1', kind: 'ConfigMap' },
  ...{ metadata: { namespace, name }, data },
});
const env = (variables) => Object.entries(variables).map(([name, value]) => ({ name, value }));
const excluding = (valueFrom) => ({ env: [{ name: 'EXCLUDE_NAMESPACES', valueFrom }] });
const from = (...names) => names.map((name) => ({ configMapRef: { name } }));
const rules = [{ id: 'old', resources: ['jobs'], jmespath: 'status.succeeded', ttl: '1d' }];
const mounted = { args: ['--rules-file=/config/rules.yaml'], volumeMounts: [{ name: 'v', mountPath: '/config' }] };
const volumes = [{ name: 'v', configMap: { name: 'rules' } }];

describe("kube-janitor's settings", () => {
  const beside = [
    configMap('a', { EXCLUDE_NAMESPACES: 'from-a', NAMESPACES: 'prefixed' }),
    configMap('b', { EXCLUDE_NAMESPACES: 'from-b' }),
    configMap('elsewhere', { EXCLUDE_NAMESPACES: 'x' }, 'other'),
    configMap('rules', { 'rules.yaml': 'the rules', other: 'other rules' }),
    { ...configMap('s', { EXCLUDE_NAMESPACES: btoa('from-secret') }), kind: 'Secret' },
  ];
  const read = (container, pod, given = {}) => settingsOf(given, fromWorkload([deployment(container, pod), ...beside]));
  const own = env({ EXCLUDE_NAMESPACES: 'from-env' });

  const resolved = [
    ['the default', {}, 'kube-system'],
    ['a variable', { env: own }, 'from-env'],
    ['the default for an empty variable', { env: env({ EXCLUDE_NAMESPACES: '' }) }, 'kube-system'],
    ['a flag before a variable', { env: own, args: ['--exclude-namespaces', 'x,y'] }, 'x,y'],
    ['the last of a repeated flag', { args: ['--exclude-namespaces=x', '-exclude-namespaces=y'] }, 'y'],
    ['flags in the command', { command: ['python3', '-m', 'kube_janitor', '--exclude-namespaces'], args: ['x'] }, 'x'],
    ['variables in a flag', { env: env({ A: 'x', B: '$(A),y' }), args: ['--exclude-namespaces=$(B),z'] }, 'x,y,z'],
    ['the last envFrom', { envFrom: from('a', 'b') }, 'from-b'],
    ['an envFrom with a prefix', { envFrom: [{ prefix: 'EXCLUDE_', ...from('a')[0] }] }, 'prefixed'],
    ['env before envFrom', { env: own, envFrom: from('a', 'absent') }, 'from-env'],
    ['a Secret', { envFrom: [{ secretRef: { name: 's' } }] }, 'from-secret'],
    ['a key of a ConfigMap', excluding({ configMapKeyRef: { name: 'a', key: 'NAMESPACES' } }), 'prefixed'],
    ["the Pod's namespace", excluding({ fieldRef: { fieldPath: 'metadata.namespace' } }), 'ops'],
    ["the chart's empty list", { args: ['--exclude-namespaces', '""'] }, ''],
  ];
  for (const [what, container, excluded] of resolved) {
    it(`take ${what}`, () => {
      const { janitor, unresolved } = read(container);
      expect(janitor.excludeNamespaces.join()).to.equal(excluded);
      expect(unresolved.join()).not.to.match(/exclude.namespaces/i);
    });
  }

  const unknown = [
    ['an absent ConfigMap may overrule', { envFrom: from('a', 'absent') }, 'ConfigMap ops/absent is not in the input'],
    ["only another namespace's ConfigMap has", { envFrom: from('elsewhere') }, 'ConfigMap ops/elsewhere is not'],
    ['an optional Secret holds', excluding({ secretKeyRef: { name: 'x', key: 'k', optional: true } }), 'Secret ops/x'],
    ['a missing key holds', excluding({ configMapKeyRef: { name: 'a', key: 'k' } }), 'has no key k'],
    ['only the Pod knows', excluding({ fieldRef: { fieldPath: 'metadata.name' } }), 'only the running Pod'],
    ['has an undefined variable', { args: ['--exclude-namespaces=a,$(MORE)'] }, '$(MORE)'],
    ['has an escaped variable', { env: env({ A: 'x' }), args: ['--exclude-namespaces=$$(A)'] }, '$(A)'],
    ['Flux has yet to substitute', { env: env({ EXCLUDE_NAMESPACES: '${spared}' }) }, '${spared}'],
  ];
  for (const [what, container, cause] of unknown) {
    it(`name a value that ${what}, until its flag is given`, () => {
      const about = ({ unresolved }) => unresolved.filter((line) => line.includes('--exclude-namespaces')).join();
      expect(about(read(container))).to.include(cause);
      expect(about(read(container, {}, { excludeNamespaces: 'x' }))).to.equal('');
    });
  }

  const refused = [
    ['a shell', { command: ['sh', '-c', 'EXCLUDE_NAMESPACES=x kube-janitor'] }, 'runs sh'],
    ['an abbreviated flag', { args: ['--exclude-name=x'] }, '--exclude-name is not a flag'],
    ['a flag without its value', { args: ['--exclude-namespaces', '--dry-run'] }, '--exclude-namespaces is not'],
    ['a variable that stands for a flag', { args: ['--once', '$(MORE)'] }, 'argument 2'],
    ['env written as a map', { env: { EXCLUDE_NAMESPACES: 'x' } }, 'env is not as Kubernetes takes it'],
    ['another program of the same name', { image: 'themagicalkarp/kube-janitor:v0.2.1' }, 'another program'],
    ['variables that double', { env: Array(40).fill({ name: 'A', value: '$(A)$(A)' }) }, 'more than 1 MiB'],
  ];
  for (const [what, container, cause] of refused) {
    it(`are not guessed from ${what}`, () => expect(() => read(container)).to.throw(cause));
  }

  it('are not guessed from two workloads, or from one and its patch', () => {
    expect(() => fromWorkload([deployment(), cronJob()])).to.throw('give one');
    expect(() => fromWorkload([deployment(), deployment({ image: undefined, env: own })])).to.throw('twice');
  });

  it('include nothing for an empty variable', () => {
    expect(read({ env: env({ INCLUDE_NAMESPACES: '' }) }).janitor.includeNamespaces).to.eql([]);
  });

  it('spare Endpoints by default, unless the image is the original', () => {
    expect(read({ image: 'mirror/kube-janitor' }).janitor.excludeResources).to.include('endpoints');
    expect(read({}).janitor.excludeResources).not.to.include('endpoints');
  });

  it('find the rules that are mounted at the path, and no others', () => {
    const text = (container, volume = volumes[0]) =>
      read({ ...mounted, ...container }, { volumes: [volume] }).rulesText;
    const renamed = { name: 'rules', items: [{ key: 'other', path: 'rules.yaml' }] };
    const oneFile = [{ name: 'v', mountPath: '/config/rules.yaml', subPath: 'other' }];
    expect(text({})).to.equal('the rules');
    expect(text({ args: [], env: env({ RULES_FILE: 'other' }), workingDir: '/config/' })).to.equal('other rules');
    expect(text({ volumeMounts: oneFile })).to.equal('other rules');
    expect(text({}, { name: 'v', projected: { sources: [{ configMap: renamed }] } })).to.equal('other rules');
    expect(text({}, { name: 'v', emptyDir: {} })).to.equal(undefined);
    expect(text({ args: [] })).to.equal(undefined);
  });

  it('take Helm values as the chart does, and a later file first', () => {
    const kubejanitor = { includeResources: 'jobs,pods', excludeNamespaces: ['a'], excludeResources: [], dryRun: true };
    const later = { kubejanitor: { excludeNamespaces: ['b', 'c'], additionalArgs: ['--delete-notification', 60] } };
    const { janitor } = settingsOf({}, fromValues([{ kubejanitor, cron: { schedule: '@daily' } }, later]));
    expect(janitor).to.deep.include({
      ...{ includeResources: ['jobs', 'pods'], excludeResources: ['events', 'controllerrevisions'] },
      ...{ includeNamespaces: ['all'], excludeNamespaces: ['b', 'c'] },
      ...{ dryRun: true, deleteNotification: 60, schedule: '@daily' },
    });
  });

  it("are not guessed from values that kube-janitor's chart does not take", () => {
    expect(() => fromValues([{ kubejanitor: { namespace: 'ci' } }])).to.throw('kubejanitor.namespace');
    expect(() => fromValues([{ kubejanitor: {}, extraEnv: own }])).to.throw('extraEnv');
  });
});

describe('convert kube-janitor -f', () => {
  async function convert(documents, ...flags) {
    const input = documents.map((document) => dump(document)).join('---\n');
    const result = await kubesweep(['convert', 'kube-janitor', '-f', '-', ...flags], { input });
    const specs = Object.fromEntries(loadAll(result.stdout).map(({ metadata, spec }) => [metadata.name, spec]));
    return { ...result, specs };
  }
  const janitor = deployment({ ...mounted, env: env({ EXCLUDE_NAMESPACES: 'kube-system,prod' }) }, { volumes });
  const manifests = [configMap('rules', { 'rules.yaml': dump({ rules }) }), janitor];

  const inputs = {
    'a manifest': manifests,
    'a List': [{ apiVersion: 'v1', kind: 'List', items: manifests }],
    'Helm values': [{ kubejanitor: { rules, excludeNamespaces: ['kube-system', 'prod'] } }],
  };
  for (const [what, documents] of Object.entries(inputs)) {
    it(`spares the namespaces that are excluded in ${what}`, async () => {
      const { code, specs } = await convert(documents);
      expect(code).to.equal(0);
      expect(specs).to.have.keys('kube-janitor-marks', 'kube-janitor-rule-old');
      for (const { namespaces } of Object.values(specs)) expect(namespaces).to.eql(['*', '!kube-system', '!prod']);
    });
  }

  describe('with a rule for unused claims', () => {
    const text = `rules:
      - id: unused
        resources: [persistentvolumeclaims]
        jmespath: >
          _context.pvc_is_not_referenced
          && metadata.labels.tier == 'dev'
          && _context.pvc_is_not_mounted
        ttl: 4d`;
    const installed = (...args) => [
      configMap('rules', { 'rules.yaml': text }),
      deployment({ ...mounted, args: [...mounted.args, ...args] }, { volumes }),
    ];

    it('prints a valid policy with keepInUse, and tells of its rights and of its clock', async () => {
      const { code, specs, stdout, stderr } = await convert(installed());
      expect(code, stderr).to.equal(0);
      expect(specs['kube-janitor-rule-unused']).to.include({ keepInUse: true, ttl: '4d' });
      expect(stderr).to.match(/wider rights.*kubesweep rbac.*\n.*ttl counts from its last use/);
      expect(await kubesweep(['validate', '-f', '-'], { input: stdout })).to.include({ code: 0 });
    });

    it('leaves it out if a hook may change _context', async () => {
      const hook = '--resource-context-hook=hooks.backed_up';
      for (const { code, specs, stderr } of [await convert(installed(hook)), await convert(installed(), hook)]) {
        expect(code).to.equal(1);
        expect(specs).to.have.keys('kube-janitor-marks');
        expect(stderr).to.include('rule unused is left out: it reads _context, which --resource-context-hook may');
      }
    });
  });

  it('prints no policy while an exclusion is not known', async () => {
    const { code, stdout, stderr } = await convert([deployment({ envFrom: from('settings') })]);
    expect({ code, stdout }).to.eql({ code: 1, stdout: '' });
    expect(stderr).to.match(/EXCLUDE_NAMESPACES is not known: .*ConfigMap ops\/settings is not in the input/);
  });

  it('prints the policy for marks, and fails, if only the rules are missing', async () => {
    const { code, specs, stderr } = await convert([janitor]);
    expect(code).to.equal(1);
    expect(specs).to.have.keys('kube-janitor-marks');
    expect(stderr).to.include('every rule is left out: ConfigMap ops/rules is not in the input');
  });

  it("sweeps on a CronJob's schedule, and not at all if kube-janitor is stopped", async () => {
    const timing = { schedule: '0 3 * * 6', timeZone: 'Europe/Berlin', suspend: true };
    expect((await convert([cronJob({}, timing)])).specs['kube-janitor-marks']).to.include(timing);
    expect((await convert([deployment({}, {}, { replicas: 0 })])).specs['kube-janitor-marks'].suspend).to.equal(true);
  });

  it('is advised when only flags are given, with the variables that they leave open', async () => {
    const { code, stderr } = await kubesweep(['convert', 'kube-janitor', '--include-resources=jobs', '-d']);
    expect(code).to.equal(0);
    expect(stderr).to.match(
      /flags alone .*\(EXCLUDE_RESOURCES, INCLUDE_NAMESPACES, EXCLUDE_NAMESPACES, RULES_FILE\).* -f/,
    );
  });
});
