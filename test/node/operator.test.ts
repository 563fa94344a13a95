import { expect } from 'chai';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ago, job, kinds, manifest, namespace, pod } from '../support/fixtures.ts';
import { kustomizedObjects, outputOf } from '../support/install/manifests.ts';
import { root } from '../support/kubesweep.ts';
import { HOME, leader } from '../support/node/operator.ts';
import { claimSpec, mounting, podsIn, running } from '../support/node/pods.ts';
import { useNode } from '../support/node/suite.ts';
import { eventually } from '../support/wait.ts';

const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const IDS = { runAsUser: 65532, runAsGroup: 65532 };
const once = (script) => ({ template: { spec: running(script, { restartPolicy: 'Never' }) }, backoffLimit: 0 });

describe('the operator as a Pod, from the shipped manifests', () => {
  const node = useNode();

  /** A CronJob makes up for a tick that it has missed, which saves waiting for the next. */
  async function startNow(cronJob) {
    await node.api.create({ ...cronJob, spec: { ...cronJob.spec, suspend: true } });
    await node.api.patch(cronJob, { status: { lastScheduleTime: ago(25 * 3600) } }, { subresource: 'status' });
    return node.api.patch(cronJob, { spec: { suspend: false } });
  }

  it('runs as the user and the group 65532, with no capability, under seccomp and on a read-only root', async () => {
    const operator = await leader(node);
    const [status, command, mounts] = await Promise.all(
      ['status', 'cmdline', 'mounts'].map((file) => node.exec(operator, 'cat', `/proc/1/${file}`)),
    );
    expect(command).to.include('/app/kubesweep.mjs\0run\0');
    const lines = [/^Uid:(\t65532){4}$/m, /^Gid:(\t65532){4}$/m, /^Groups:\s*(65532)?\s*$/m];
    for (const line of [...lines, /^CapEff:\t0+$/m, /^Seccomp:\t2$/m]) expect(status).to.match(line);
    expect(mounts).to.match(/^\S+ \/ \S+ ro,/m);
  });

  it("sweeps, and goes on from the policy's totals after a rollout", async () => {
    const ns = await node.newNamespace();
    const spec = { targets: [kinds.Job], namespaces: [ns], names: ['done-*'], since: 'completion', ttl: '0s' };
    await node.enforce(ns, spec);
    await node.api.createAll(['done-1', 'other'].map((name) => job(ns, name, { spec: once('true') })));
    await node.expectStatus(ns, { deleted: 1, matched: 0 });

    const first = await leader(node);
    outputOf(await node.kubectl(['rollout', 'restart', 'deployment/kubesweep', '--namespace', HOME]));
    const second = await leader(node);
    expect(second.metadata.uid).to.not.equal(first.metadata.uid);

    await node.api.create(job(ns, 'done-2', { spec: once('true') }));
    await node.expectStatus(ns, { deleted: 2, matched: 0, 'Ready.reason': 'Active' });
    expect(await node.names(kinds.Job, ns)).to.eql(['other']);
    expect(await node.logs(second))
      .to.include('done-2')
      .and.not.include('done-1');
    expect((await leader(node)).status.containerStatuses[0].restartCount).to.equal(0);
  });

  it("sweeps a CronJob's Jobs with their Pods once they have run, and leaves one that is still running", async () => {
    const ns = await node.newNamespace();
    const scripts = { succeeds: 'echo done', fails: 'exit 3', runs: 'sleep inf' };
    const schedule = `0 ${(new Date().getUTCHours() + 12) % 24} * * *`;
    for (const [name, script] of Object.entries(scripts)) {
      const spec = { schedule, timeZone: 'Etc/UTC', jobTemplate: { spec: once(script) } };
      await startNow(manifest('batch/v1', 'CronJob', ns, name, { spec }));
    }
    const [, , succeeded] = await eventually(async () => {
      const pods = await node.api.list({ ...kinds.Pod, namespace: ns });
      expect(pods.map(({ status }) => status.phase)).to.eql(['Failed', 'Running', 'Succeeded']);
      return pods;
    });
    expect(await node.logs(succeeded)).to.equal('done\n');

    await node.enforce(ns, { targets: [kinds.Job], namespaces: [ns], since: 'completion', ttl: '0s' });
    await node.expectStatus(ns, { deleted: 2, matched: 1, waiting: 1 });
    const [left] = await podsIn(node, ns);
    expect(left.metadata.name).to.match(/^runs-/);
    expect(await node.names(kinds.Job, ns)).to.eql([left.metadata.ownerReferences[0].name]);
  });

  it('keeps a claim while a Pod writes to it, and then sweeps it with its data', async () => {
    const ns = await node.newNamespace();
    const claim = await node.api.create(manifest(CLAIM.apiVersion, CLAIM.kind, ns, 'data', { spec: claimSpec }));
    const script = 'echo hello > /data/note; sleep inf';
    const writer = await node.api.create(pod(ns, 'writer', { spec: running(script, mounting('data')) }));
    await podsIn(node, ns);
    const { volumeName } = (await node.api.get(claim)).spec;
    const folder = node.folderOf(await node.api.get(manifest('v1', 'PersistentVolume', undefined, volumeName)));

    await node.enforce(ns, { targets: [CLAIM], namespaces: [ns], ttl: '0s' });
    await node.expectStatus(ns, { 'keptBy.InUse': 1 });
    await eventually(() => expect(readFileSync(join(folder, 'note'), 'utf8')).to.equal('hello\n'));
    await node.api.delete(writer);
    await node.expectStatus(ns, { deleted: 1, matched: 0 });
    await eventually(() => expect(existsSync(folder)).to.equal(false));
  });

  it('sweeps from the CronJob of examples/cronjob too, under the same ids', async () => {
    const example = `${root}examples/cronjob`;
    const { 'CronJob/kubesweep': cronJob, ...others } = await kustomizedObjects(example);
    const { securityContext, containers } = cronJob.spec.jobTemplate.spec.template.spec;
    expect(securityContext).to.include(IDS);
    await node.loadKubesweep({ name: containers[0].image });
    await node.api.create(namespace('ci'));
    await node.api.createAll(Object.values(others));

    const old = await node.api.create(job('ci', 'old', { spec: once('true') }));
    await eventually(async () => {
      const { conditions, completionTime } = (await node.api.get(old)).status;
      expect(completionTime).to.be.a('string');
      const backdated = conditions.map((condition) => ({ ...condition, lastTransitionTime: ago(25 * 3600) }));
      await node.api.patch(old, { status: { conditions: backdated } }, { subresource: 'status' });
    });
    await startNow(cronJob);
    await eventually(async () => expect(await node.api.get(old)).to.equal(undefined));
    const [sweeper] = await eventually(async () => {
      const pods = await podsIn(node, 'ci', { phase: 'Succeeded' });
      expect(pods[0].metadata.name).to.match(/^kubesweep-/);
      return pods;
    });
    expect(await node.names(kinds.Job, 'ci'), await node.logs(sweeper)).to.eql([
      sweeper.metadata.ownerReferences[0].name,
    ]);
  });
});
