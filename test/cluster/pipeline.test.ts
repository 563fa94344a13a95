import { expect } from 'chai';
import { load } from 'js-yaml';
import { readFileSync } from 'node:fs';
import { useCluster } from '../support/cluster.ts';
import { configMap, freeze, kinds, namespace, policy, widget } from '../support/fixtures.ts';
import { commandsUnder } from '../support/install/guide.ts';
import { healthOf } from '../support/install/health.ts';
import { chartObjects, outputOf } from '../support/install/manifests.ts';
import { root } from '../support/kubesweep.ts';
import { eventually, PATIENCE } from '../support/wait.ts';

const read = (file) => readFileSync(`${root}config/argocd/${file}`, 'utf8');

describe('a policy in a GitOps pipeline', () => {
  const cluster = useCluster({ operator: ['--archive-max-size=1Ki'] });
  const jobs = { targets: [kinds.Job], namespaces: ['ci'], ttl: '1d' };
  let settings;

  const kubectl = async (args, object) => outputOf(await cluster.kubectl(args, { input: JSON.stringify(object) }));
  const check = (object) => healthOf(settings['resource.customizations.health.kubesweep.io_CleanupPolicy'], object);
  const health = async (name) => check(await cluster.api.get(policy(name)));

  before(async () => {
    await cluster.api.create(namespace('argocd'));
    const argoCdCm = await cluster.api.create(configMap('argocd', 'argocd-cm', { data: { 'exec.enabled': 'false' } }));
    const [, ...args] = commandsUnder('guides/argocd.md', 'Add the health check').trim().split(' ');
    outputOf(await cluster.kubectl(args, { cwd: root }));
    settings = (await cluster.api.get(argoCdCm)).data;
  });

  it('gets health.lua for both kinds from the patch, which leaves the other settings', () => {
    expect(settings).to.eql({
      'exec.enabled': 'false',
      'resource.customizations.health.kubesweep.io_CleanupPolicy': read('health.lua'),
      'resource.customizations.health.kubesweep.io_NamespacedCleanupPolicy': read('health.lua'),
    });
  });

  it('is Progressing until each generation has been observed', async () => {
    expect(await check(await cluster.api.create(policy('edited', jobs)))).to.include({ status: 'Progressing' });
    await cluster.expectStatus('edited', { 'Ready.status': 'True' });
    const edited = await cluster.api.patch(policy('edited'), { spec: { ttl: '2d' } });
    expect(edited.status.conditions[0]).to.include({ type: 'Ready', status: 'True' });
    expect(await check(edited)).to.include({ status: 'Progressing' });
    await eventually(async () => expect(await health('edited')).to.include({ status: 'Healthy' }));
  });

  const cases = {
    Active: ['Healthy', jobs],
    DryRun: ['Healthy', { ...jobs, dryRun: true }],
    Suspended: ['Suspended', { ...jobs, suspend: true }],
    InvalidSpec: ['Degraded', { ...jobs, where: 'object.(' }],
    TargetNotFound: ['Degraded', { ...jobs, targets: [{ apiVersion: 'batch/v1', kind: 'Jobb' }] }],
    Forbidden: ['Degraded', { ...jobs, targets: [kinds.ConfigMap] }],
    NotifyFailed: ['Degraded', { ...jobs, notify: [{ channel: 'missing' }] }],
  };
  for (const [reason, [status, spec]] of Object.entries(cases)) {
    it(`is ${status} when it is ${reason}, with the operator's message`, async () => {
      const name = reason.toLowerCase();
      await cluster.api.create(policy(name, spec));
      const { Ready } = await cluster.expectStatus(name, { 'Ready.reason': reason });
      expect(await health(name)).to.eql({ status, message: `${reason}: ${Ready.message}` });
    });
  }

  it("is Degraded when it is ArchiveFailed, with the operator's message", async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.create(widget(ns, 'too-big-for-the-store'));
    await cluster.enforce(ns, { targets: [kinds.Widget], namespaces: [ns], ttl: '0s', archive: { keepFor: '1h' } });
    const { Ready } = await cluster.expectStatus(ns, { 'Ready.reason': 'ArchiveFailed' });
    expect(await health(ns)).to.eql({ status: 'Degraded', message: `ArchiveFailed: ${Ready.message}` });
    await cluster.api.delete(policy(ns));
  });

  it('is Progressing while its first list is unfinished', async () => {
    await cluster.api.create(policy('syncing', jobs));
    await cluster.expectStatus('syncing', { 'Ready.reason': 'Active' });
    // A list here ends too soon for the operator to write Syncing, so this one condition is made up.
    const stored = await cluster.api.get(policy('syncing'));
    Object.assign(stored.status.conditions[0], { status: 'Unknown', reason: 'Syncing' });
    expect(await check(stored)).to.include({ status: 'Progressing' });
  });

  it('is Degraded while an object is stuck, unless it is frozen or suspended', async () => {
    const ns = await cluster.newNamespace();
    const held = await cluster.api.create(widget(ns, 'held', { finalizers: ['example.com/dead'] }));
    const spec = { targets: [kinds.Widget], namespaces: [ns], ttl: '0s', finalizers: { stuckAfter: '1s' } };
    await cluster.enforce('stuck', spec);
    await cluster.expectStatus('stuck', { 'Ready.status': 'True', 'Stuck.reason': 'Finalizer' });
    const { status, message } = await health('stuck');
    expect(status).to.equal('Degraded');
    expect(message).to.match(/held.*example\.com\/dead/);

    const incident = await cluster.api.create(freeze('incident', { reason: 'an incident', namespaces: [ns] }));
    const { Ready } = await cluster.expectStatus('stuck', { 'Ready.reason': 'Frozen', 'Stuck.status': 'True' });
    expect(await health('stuck')).to.eql({ status: 'Healthy', message: `Frozen: ${Ready.message}` });
    await cluster.api.delete(incident);

    await cluster.api.apply(policy('stuck', { ...spec, suspend: true }));
    await cluster.expectStatus('stuck', { stuck: 1 });
    expect(await health('stuck')).to.include({ status: 'Suspended' });

    await cluster.api.apply(policy('stuck', spec));
    await cluster.api.patch(held, { metadata: { finalizers: null } });
    await eventually(async () => expect(await health('stuck')).to.include({ status: 'Healthy' }));
  });

  for (const [side, flags] of Object.entries({ client: [], server: ['--server-side'] })) {
    it(`shows no diff, and is not changed, when it is applied again ${side}-side`, async () => {
      const spec = {
        ...{ ...jobs, targets: [kinds.Job, kinds.Pod], since: 'completion', keepLast: { count: 2 } },
        ...{ selector: { matchExpressions: [{ key: 'team', operator: 'Exists' }] }, schedule: '0 3 29 2 *' },
        ...{ finalizers: { remove: [{ name: 'example.com/dead', after: '1h' }] }, limits: { haltAbove: 100 } },
      };
      const desired = policy(side, spec);
      await kubectl(['apply', ...flags, '-f', '-'], desired);
      await kubectl(['wait', '--for=condition=Ready', `cleanuppolicy/${side}`, `--timeout=${PATIENCE}ms`]);
      const { metadata } = await cluster.api.get(desired);

      expect(await kubectl(['diff', ...flags, '-f', '-'], desired)).to.equal('');
      await kubectl(['apply', ...flags, '-f', '-'], desired);
      const again = await cluster.api.get(desired);
      expect(again.spec).to.eql(spec);
      expect(again.metadata).to.include({ generation: 1, resourceVersion: metadata.resourceVersion });
    });
  }

  it('is Healthy as the example Application gives it', async () => {
    const { source, destination } = load(read('application.yaml')).spec;
    expect(source.path).to.equal('config/chart');
    const items = Object.values(await chartObjects(source.helm.valuesObject, destination.namespace));
    const list = { apiVersion: 'v1', kind: 'List', items };
    await kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], list);
    const [, ...wait] = commandsUnder('guides/argocd.md', 'Wait in a pipeline').trim().split(' ');
    await kubectl([...wait, `--timeout=${PATIENCE}ms`]);
    expect((await health('finished-jobs')).message).to.match(/^DryRun/);
    expect(await health('finished-jobs')).to.include({ status: 'Healthy' });
    expect(await kubectl(['diff', '--server-side', '-f', '-'], list)).to.equal('');
  });

  it('does not let kubectl wait pass on the status of an earlier generation', async () => {
    await cluster.api.create(policy('awaited', jobs));
    const wait = (timeout) =>
      cluster.kubectl(['wait', '--for=condition=Ready', 'sweep/awaited', `--timeout=${timeout}`]);
    outputOf(await wait(`${PATIENCE}ms`));
    await cluster.operator.stop();
    await cluster.api.patch(policy('awaited'), { spec: { ttl: '2d' } });
    expect((await wait('2s')).stderr).to.include('timed out');
    cluster.startOperator([]);
    outputOf(await wait(`${PATIENCE}ms`));
  });
});
