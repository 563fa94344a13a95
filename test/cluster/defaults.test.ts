import { expect } from 'chai';
import { BUILT_IN_KINDS } from '../../src/api/kind.ts';
import { absentClock } from '../../src/policy/absent-clocks.ts';
import { parseSince } from '../../src/policy/since.ts';
import { useCluster } from '../support/cluster.ts';
import { configMap, job, kinds, manifest, pod, podSpec, policy } from '../support/fixtures.ts';
import { noticed, unnoticed } from '../support/notices.ts';
import { servedFields } from '../support/openapi.ts';
import { roleWith } from '../support/rbac.ts';
import { scene } from '../support/scene.ts';
import { installWithTenants, roleBinding, team } from '../support/teams.ts';
import { together } from '../support/together.ts';
import { claim, claimSpec, idle, mounting, podMounting, secret, usable } from '../support/uses.ts';
import { workloads } from '../support/workloads.ts';

describe('by default', () => {
  const cluster = useCluster({ install: installWithTenants, operator: ['--tenants'] });
  const MOUNTABLE = [usable.ConfigMap, usable.Secret, usable.PersistentVolumeClaim];
  // As a policy had them before it needed to read workloads.
  before(() =>
    cluster.grant(
      policy('suite', { targets: MOUNTABLE, namespaces: ['*'], ttl: '0s', notice: '1s', keepInUse: false }),
    ),
  );
  const it = together(8);

  const json = async (args, more) => JSON.parse((await cluster.kubesweep([...args, '-o', 'json'], more)).stdout);
  const reasonsIn = ({ policies }) => Object.fromEntries(policies[0].objects.map(({ name, reason }) => [name, reason]));

  it('a Job is left to finish, unless its own trusted mark ends it or the policy says since: creation', async () => {
    const { ns, apply, status, left } = await scene(cluster, { kind: kinds.Job });
    const { endedJob, endPod, podOf } = workloads(cluster);
    await Promise.all([endedJob(ns, 'complete', 'Complete', 0), endedJob(ns, 'failed', 'Failed', 0)]);
    const [running] = await cluster.api.createAll([
      job(ns, 'running'),
      job(ns, 'suspended', { spec: { suspend: true } }),
      job(ns, 'untrusted', { annotations: { 'janitor/ttl': '1s' } }),
      job(ns, 'capped', { annotations: { 'kubesweep.io/ttl': 'forever' } }),
      job(ns, 'trusted', { annotations: { 'kubesweep.io/ttl': '0s' } }),
    ]);
    const spec = { ttl: '0s', maxTtl: '1s', trustMarks: ['kubesweep'] };
    await apply(spec);
    await status({ deleted: 3, waiting: 4, 'Ready.reason': 'Active' });
    expect(new Set(Object.values(reasonsIn(await json(['plan', ns]))))).to.eql(new Set(['NotFinished']));
    await endPod(await podOf(running), { phase: 'Succeeded' });
    await left(['suspended', 'untrusted', 'capped']);
    await apply({ ...spec, since: 'creation' });
    await left([]);
  });

  it("a Job's Pod is left to finish, and any other Pod is not", async () => {
    const { ns, apply, status } = await scene(cluster, { kind: kinds.Pod });
    const { endPod, podOf } = workloads(cluster);
    await cluster.api.create(pod(ns, 'alone'));
    const worker = await podOf(await cluster.api.create(job(ns, 'running')));
    await apply({ ttl: '0s' });
    await status({ deleted: 1, waiting: 1 });
    expect(await cluster.names(kinds.Pod, ns)).to.eql([worker.metadata.name]);
    await endPod(worker, { phase: 'Succeeded' });
    await status({ deleted: 2, matched: 0 });
  });

  it('what a workload or a live Pod refers to is InUse, with the rights of the install, unless keepInUse is false', async () => {
    const { ns, apply, status, left } = await scene(cluster, { kind: kinds.ConfigMap });
    const template = { spec: { ...podSpec, imagePullSecrets: [{ name: 'nightly' }] } };
    const used = [configMap(ns, 'web'), configMap(ns, 'live'), secret(ns, 'nightly'), claim(ns, 'data-db-3')];
    const [live, ended] = await cluster.api.createAll([
      ...['live', 'ended'].map((name) => podMounting(ns, name)),
      idle('Deployment', ns, 'web', mounting('web')),
      idle('StatefulSet', ns, 'db', {}, { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec() }] }),
      manifest('batch/v1', 'CronJob', ns, 'nightly', {
        spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: { template } } },
      }),
      ...[...used, configMap(ns, 'ended'), secret(ns, 'web')],
    ]);
    const { endPod } = workloads(cluster);
    await endPod(ended, { phase: 'Failed' });
    const spec = { targets: MOUNTABLE, names: ['*', '!kube-root-ca.crt'], ttl: '0s' };
    await apply(spec);
    await status({ deleted: 2, keptBy: { InUse: 4 }, 'Ready.reason': 'Active' });
    expect(reasonsIn(await json(['plan', ns]))).to.eql(
      Object.fromEntries(used.map(({ metadata }) => [metadata.name, 'InUse'])),
    );
    const { policies } = await json(['why', 'cm/web', '-n', ns]);
    expect(policies.find(({ name }) => name === ns).usedBy).to.include({ kind: 'Deployment', name: 'web' });

    await endPod(live, { phase: 'Succeeded' });
    await left(['web']);
    await apply({ ...spec, keepInUse: false });
    await status({ deleted: 6, matched: 0 });
  });

  it('a notice is taken off what a workload comes to refer to, and given again when that has gone', async () => {
    const { ns, add, apply, ref } = await scene(cluster, { kind: kinds.ConfigMap });
    await add({ settings: {} });
    await apply({ ttl: '30m', notice: '1h' });
    await noticed(cluster, ref('settings'), ns);
    const user = await cluster.api.create(podMounting(ns, 'settings'));
    await unnoticed(cluster, ref('settings'), ns);
    await cluster.api.delete(user);
    await noticed(cluster, ref('settings'), ns);
  });

  it("a team's policy deletes nothing until it may read its workloads, or says keepInUse: false", async () => {
    const [careful, bold] = [await team(cluster), await team(cluster)];
    const spec = { names: ['mounted', 'unused'], ttl: '0s' };
    for (const own of [careful, bold]) {
      await own.add(...spec.names);
      await cluster.api.create(podMounting(own.ns, 'mounted'));
      await own.grant({ ...spec, keepInUse: false });
      await own.apply(spec);
      const { Ready } = await own.status({ deleted: 0, 'Ready.reason': 'Forbidden', kept: 2 });
      expect(Ready.message).to.include('kubesweep rbac').and.include('keepInUse: false');
    }
    await careful.grant(spec);
    await careful.status({ deleted: 1, keptBy: { InUse: 1 }, 'Ready.reason': 'Active' });
    await bold.apply({ ...spec, keepInUse: false });
    await bold.status({ deleted: 2, 'Ready.reason': 'Active' });
  });

  it('plan and why find the users with no rights outside the namespace', async () => {
    const own = await team(cluster);
    const spec = { targets: [kinds.ConfigMap], namespaces: [own.ns], names: ['mounted', 'unused'], ttl: '0s' };
    await own.add(...spec.names);
    await cluster.api.create(podMounting(own.ns, 'mounted'));
    const input = JSON.stringify(policy('local', spec));
    const { stdout } = await own.kubesweep(['plan', '-f', '-', '-o', 'json'], { input });
    expect(reasonsIn(JSON.parse(stdout))).to.eql({ mounted: 'InUse', unused: 'Expired' });
  });

  it('run --once deletes no ConfigMap with a Role that cannot read workloads', async () => {
    const { ns, add } = await scene(cluster, { kind: kinds.ConfigMap });
    await add({ settings: {} });
    const { kubeconfig, name } = await cluster.user(`${ns}-sweeper`);
    const rules = [
      { apiGroups: [''], resources: ['configmaps', 'namespaces'], verbs: ['get', 'list', 'watch', 'delete'] },
    ];
    await cluster.api.createAll([roleWith(ns, 'sweep', rules), roleBinding(ns, 'sweep', name, 'sweep', 'Role')]);
    const input = JSON.stringify(policy('once', { targets: [kinds.ConfigMap], namespaces: [ns], ttl: '0s' }));
    const { code, stdout, stderr } = await cluster.kubesweep(['run', '--once', '-f', '-'], { kubeconfig, input });
    expect([code, await cluster.names(kinds.ConfigMap, ns)]).to.eql([1, ['settings']]);
    expect(stdout + stderr).to.include('keepInUse: false');
  });

  it('a clock that can never start is named by validate and in Ready', async () => {
    const { apply, status } = await scene(cluster, { kind: kinds.ConfigMap });
    const stored = await apply({ ttl: '0s', since: 'completion' });
    const { Ready } = await status({ 'Ready.reason': 'Active' });
    const { stderr } = await cluster.kubesweep(['validate', '-f', '-'], { input: JSON.stringify(stored) });
    for (const text of [Ready.message, stderr]) {
      expect(text).to.include('spec.since: ConfigMap has no time of completion');
    }
  });

  it("a clock is said to be absent just where the API server's schema has no such field", async () => {
    const fields = await servedFields(cluster.api);
    const CLOCKS = {
      'field:spec.time': ['spec'],
      'field:status.time': ['status'],
      'condition:Ready=True': ['status.conditions.[]'],
      completion: ['status.completionTime', 'status.finishedAt', 'status.containerStatuses.[]'],
    };
    const wrong = BUILT_IN_KINDS.flatMap((kind) => {
      const own = fields.filter((field) => field.kind.apiVersion === kind.apiVersion && field.kind.kind === kind.kind);
      const has = (paths) => own.some(({ path }) => paths.includes(path.join('.')));
      return Object.entries(CLOCKS)
        .filter(([since, paths]) => has(paths) === (absentClock(parseSince(since), kind) !== undefined))
        .map(([since]) => `${kind.kind} ${since}`);
    });
    expect(wrong).to.eql([]);
  });
});
