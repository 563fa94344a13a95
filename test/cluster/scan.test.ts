import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { configMap, exampleCrds, manifest, namespace, widget } from '../support/fixtures.ts';
import { kubesweep, program } from '../support/kubesweep.ts';
import { startPlane } from '../support/plane.ts';
import { run } from '../support/processes.ts';
import { BINDING_VOLUMES, claim, claimSpec, configMaps, idle, mounting } from '../support/uses.ts';
import { releasedVolume, secret } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';
import { workloads } from '../support/workloads.ts';

const DAY = 24 * 3600;
const RBAC = 'rbac.authorization.k8s.io';

describe('kubesweep scan, on a cluster without kubesweep', () => {
  let plane;
  after(() => plane?.stop());
  before(async () => {
    plane = await startPlane({ crds: exampleCrds, ...BINDING_VOLUMES });
    const { api } = plane;
    const { endedJob } = workloads(plane);
    await api.createAll(['ci', 'shop', 'abandoned'].map((name) => namespace(name)));
    const [held] = await api.createAll([
      widget('shop', 'held', { finalizers: ['example.com/dead'], spec: { config: 'of-widget' } }),
      idle('Deployment', 'shop', 'web', mounting('settings')),
      ...configMaps('shop', 'settings', 'of-widget', 'old-1', 'old-2'),
      configMap('ci', 'cache'),
      configMap('ci', 'precious', { labels: { 'kubesweep.io/keep': 'true' } }),
      configMap('kube-system', 'protected'),
      { ...secret('shop', 'old-key'), stringData: { password: 'hunter2' } },
      claim('shop', 'import', { spec: claimSpec('100Gi') }),
      claim('ci', 'scratch', { spec: claimSpec('512Mi') }),
      releasedVolume('released'),
    ]);
    await Promise.all([
      api.delete(held),
      endedJob('ci', 'build', 'Complete', DAY),
      endedJob('ci', 'recent', 'Complete', 60),
      endedJob('shop', 'migrate', 'Failed', 8 * DAY),
      eventually(async () => expect((await api.get(releasedVolume('released'))).status.phase).to.equal('Released')),
    ]);
    // Nothing is unused in its first minute.
    await sleep(62_000);
  });

  const scan = (args = [], { kubeconfig } = plane) => kubesweep(['scan', ...args], { kubeconfig });
  const names = (objects) => objects.map(({ namespace, name }) => (namespace ? `${namespace}/${name}` : name)).sort();
  async function findings(args = [], user) {
    const { code, stdout, stderr } = await scan([...args, '-o', 'json'], user);
    expect(code, stderr).to.equal(0);
    const result = JSON.parse(stdout);
    return {
      ...result,
      byName: Object.fromEntries(result.findings.map(({ name, objects }) => [name, names(objects)])),
    };
  }

  /** Somebody who may read these resources, in one namespace or in all. Their context names `ci`. */
  async function reader(name, resources, ns) {
    const user = await plane.user(name);
    const kind = ns ? 'Role' : 'ClusterRole';
    const rules = [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }];
    const grant = { subjects: [{ kind: 'User', name: user.name }], roleRef: { apiGroup: RBAC, kind, name } };
    await plane.api.createAll([
      { ...manifest(`${RBAC}/v1`, kind, ns, name), rules },
      { ...manifest(`${RBAC}/v1`, `${kind}Binding`, ns, name), ...grant },
    ]);
    const as = ['--kubeconfig', user.kubeconfig];
    await plane.kubectl([...as, 'config', 'set-context', '--current', '--namespace=ci']);
    await eventually(async () => expect((await plane.kubectl([...as, 'get', 'jobs'])).code).to.equal(0));
    return user;
  }

  it('prints one screen: the findings, what is terminating and why, and what to run next', async () => {
    const { code, stdout, stderr } = await scan();
    expect([code, stderr]).to.eql([0, '']);
    expect(stdout).to.match(/^unused-configmaps +3 +\d+[sm] +- +shop \(2\), ci \(1\)$/m);
    expect(stdout).to.match(/^unused-claims +2 +\d+[sm] +100\.5Gi /m);
    expect(stdout).to.match(/^released-volumes +1 +\d+[sm] +1Gi +-$/m);
    expect(stdout).to.match(/^Widget shop\/held .* finalizer example\.com\/dead/m);
    expect(stdout).to.include(`kubesweep why --kubeconfig ${plane.kubeconfig} widgets.example.com/held -n shop`);
    expect(stdout).not.to.include('hunter2');
    expect(stdout.split('\n')).to.have.length.below(24);
  });

  it('lists in JSON the junk, and nothing that is used, marked, recent or protected', async () => {
    const { byName, findings: all, stuck, gaps } = await findings();
    expect(byName).to.eql({
      'unused-configmaps': ['ci/cache', 'shop/old-1', 'shop/old-2'],
      'unused-secrets': ['shop/old-key'],
      'unused-claims': ['ci/scratch', 'shop/import'],
      'released-volumes': ['released'],
      'empty-namespaces': ['abandoned'],
      'succeeded-jobs': ['ci/build'],
      'failed-jobs': ['shop/migrate'],
    });
    expect(all.find(({ name }) => name === 'failed-jobs')).to.deep.include({
      count: 1,
      objects: [{ apiVersion: 'batch/v1', kind: 'Job', namespace: 'shop', name: 'migrate' }],
    });
    expect(stuck).to.have.length(1);
    expect(stuck[0]).to.include({ kind: 'Widget', name: 'held', state: 'pending', reason: 'Finalizer' });
    expect(gaps).to.eql([]);
  });

  for (const args of [[], ['-n', 'shop']]) {
    it(`gives policies in dryRun that pass validate, and whose plan agrees: scan ${args.join(' ')}`, async () => {
      const file = `${plane.dir}/junk.yaml`;
      const { stdout } = await scan([...args, '-o', 'policies']);
      writeFileSync(file, stdout);
      expect(stdout).to.include('# Cost: ');
      for (const { spec } of loadAll(stdout)) expect(spec.dryRun).to.equal(true);
      expect(await kubesweep(['validate', '-f', file])).to.include({ code: 0, stderr: '' });
      const plan = await kubesweep(['plan', '-f', file, '-o', 'json'], { kubeconfig: plane.kubeconfig });
      const going = JSON.parse(plan.stdout).policies.map(({ name, objects }) => [
        name,
        names(
          objects.filter(({ state, expired, message }) => state === 'due' || expired || /^unused now/.test(message)),
        ),
      ]);
      expect(going).not.to.eql([]);
      expect(Object.fromEntries(going)).to.eql((await findings(args)).byName);
    });
  }

  it('only reads, and lists each kind of the cluster once, but ConfigMaps again for the names in their data', async () => {
    const user = await reader('auditor', ['*']);
    const before = plane.audit().length;
    await findings([], user);
    const requests = await eventually(() => {
      const found = plane
        .audit()
        .slice(before)
        .filter((event) => event.user.username === user.name && event.objectRef);
      expect(found.map(({ objectRef }) => objectRef.resource)).to.include('widgets');
      return found;
    });
    expect([...new Set(requests.map(({ verb }) => verb))]).to.satisfy((verbs) =>
      verbs.every((v) => /get|list/.test(v)),
    );
    // Helm's current records are few, and have a list of their own.
    const isPartial = ({ objectRef, requestURI }) => objectRef.namespace || /limit=1$|owner%3Dhelm/.test(requestURI);
    const whole = requests.filter((request) => !isPartial(request));
    for (const resource of ['pods', 'secrets', 'configmaps', 'persistentvolumeclaims', 'widgets']) {
      expect(
        whole.filter(({ objectRef }) => objectRef.resource === resource),
        resource,
      ).to.have.length(resource === 'configmaps' ? 2 : 1);
    }
  });

  it("works in the context's namespace for somebody with rights only there, and calls nothing unused", async () => {
    const user = await reader('team', ['*'], 'ci');
    const { byName, gaps } = await findings([], user);
    expect(byName).to.eql({ 'succeeded-jobs': ['ci/build'] });
    expect(gaps.flatMap(({ recipes }) => recipes)).to.include.members(['unused-configmaps', 'unused-claims']);
    const { stdout, stderr } = await scan([], user);
    expect(stderr).to.include('so this is for "ci"');
    expect(stdout).to.match(/Not checked \(.*unused-configmaps.*\): a user may be in any namespace/);
  });

  it('works with a Role that cannot read its own Namespace, and says what that hides', async () => {
    const { byName, gaps } = await findings(['-n', 'ci'], await reader('builder', ['jobs'], 'ci'));
    expect(byName).to.eql({ 'succeeded-jobs': ['ci/build'] });
    expect(gaps[0].message).to.include('cannot get the Namespace ci');
  });

  it('calls nothing unused, and no namespace empty, when one kind of user is hidden', async () => {
    const { stdout } = await plane.kubectl(['api-resources', '-o', 'name']);
    const resources = stdout.split('\n').map((name) => name.split('.')[0]);
    const allBut = (hidden) =>
      reader(
        `no-${hidden}`,
        resources.filter((name) => name && name !== hidden),
      );
    const noWidgets = await findings([], await allBut('widgets'));
    expect(noWidgets.byName).to.have.keys('succeeded-jobs', 'failed-jobs');
    const noQuotas = await findings([], await allBut('resourcequotas'));
    expect(noQuotas.byName).to.include.keys('unused-configmaps').and.not.include.keys('empty-namespaces');
    expect(noQuotas.gaps.find(({ recipes }) => recipes.includes('empty-namespaces')).message).to.include(
      'resourcequotas',
    );
  });

  it('fails, and does not call it clean, where there is no such namespace or no right', async () => {
    const [missing, blind] = await Promise.all([scan(['-n', 'typo']), scan([], await plane.user('nobody'))]);
    expect(missing).to.include({ code: 1, stdout: '' });
    expect(missing.stderr).to.include('no namespace "typo"');
    expect(blind).to.include({ code: 1, stdout: '' });
    expect(blind.stderr).to.include('you may list nothing in the namespace "default"');
  });

  it('shows its progress on a terminal', async () => {
    const command = `${process.execPath} ${program} scan --kubeconfig ${plane.kubeconfig}`;
    const { stdout } = await run('script', ['-qec', command, '/dev/null'], { env: { PATH: process.env.PATH } });
    expect(stdout).to.include('reading configmaps: ').and.include('unused-configmaps');
  });
});
