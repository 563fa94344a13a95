import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { clusterWidget, job, kinds, manifest, namespace, ownedBy, policy } from '../support/fixtures.ts';
import { installRelease } from '../support/releases.ts';
import { together } from '../support/together.ts';
import { idle } from '../support/uses.ts';
import { consistently, eventually } from '../support/wait.ts';

const LAST_DEPLOY = 'kubesweep.io/last-deploy';
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const aSecond = () => new Promise((resolve) => setTimeout(resolve, 1100));

describe('since: lastDeploy', () => {
  const cluster = useCluster({ operator: [] });
  const it = together(4);
  const kubectl = async (ns, ...args) => {
    const { code, stderr } = await cluster.kubectl([...args, '-n', ns]);
    expect(code, stderr).to.equal(0);
  };
  const recordedOn = async (object) => (await cluster.api.get(object)).metadata.annotations?.[LAST_DEPLOY];

  /** Tells a deploy from what is none, by the deadline that status shows and the time that is recorded. */
  async function clockOf(name, root) {
    let last;
    const read = async () => {
      const { at } = JSON.parse(await recordedOn(root));
      expect(Date.parse((await cluster.status(name)).nextSweepTime) - Date.parse(at)).to.equal(3_600_000);
      return at;
    };
    last = await eventually(read);
    return {
      async moves(what, change) {
        await aSecond();
        await change();
        last = await eventually(async () => {
          const at = await read();
          expect(Date.parse(at), what).to.be.above(Date.parse(last));
          return at;
        });
      },
      async stays(what, change) {
        await aSecond();
        await change();
        await consistently(async () => expect(await read(), what).to.equal(last), 2000);
      },
    };
  }

  for (const target of [kinds.Namespace, DEPLOYMENT]) {
    it(`moves the clock of a ${target.kind} at each new Pod template, and not when it is scaled`, async () => {
      const ns = await cluster.newNamespace('clock');
      const web = await cluster.api.create(idle('Deployment', ns, 'web'));
      await cluster.enforce(ns, { targets: [target], namespaces: [ns], since: 'lastDeploy', ttl: '1h', maxTtl: '1h' });
      const clock = await clockOf(ns, target === DEPLOYMENT ? web : namespace(ns));
      const patch = (spec) => cluster.api.patch(web, { spec });
      await clock.moves('a new image', () => kubectl(ns, 'set', 'image', 'deployment/web', '*=web:2'));
      await clock.moves('a new field', () => patch({ template: { spec: { hostname: 'web' } } }));
      await clock.stays('scaling, by the same manager', () => patch({ replicas: 2 }));
      await clock.moves('a field that is removed', () => patch({ template: { spec: { hostname: null } } }));
      await clock.moves('a rollback', () => kubectl(ns, 'rollout', 'undo', 'deployment/web'));
    });
  }

  it('goes by the releases and Jobs in a Namespace, not by a scheduled run, and never moves back', async () => {
    const ns = await cluster.newNamespace('inside');
    const spec = { schedule: '@yearly', suspend: true, jobTemplate: { spec: job(ns, 'template').spec } };
    const nightly = await cluster.api.create(manifest('batch/v1', 'CronJob', ns, 'nightly', { spec }));
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], since: 'lastDeploy', ttl: '1h' });
    const clock = await clockOf(ns, namespace(ns));
    let record;
    await clock.stays('a run', () => cluster.api.create(job(ns, 'run', { ownerReferences: [ownedBy(nightly)] })));
    await clock.moves('a Job', () => cluster.api.create(job(ns, 'migrate')));
    await clock.moves('an install', async () => ([record] = await installRelease(cluster.api, ns, 'web', [])));
    await clock.stays('an uninstall', () => cluster.api.delete(record));

    const { policies } = JSON.parse((await cluster.kubesweep(['why', `ns/${ns}`, '-o', 'json'])).stdout);
    expect(policies.find(({ name }) => name === ns).lastDeploy).to.equal(record.metadata.creationTimestamp);
  });

  it('leaves the plan of another policy complete', async () => {
    const ns = await cluster.newNamespace('beside');
    await cluster.api.create(clusterWidget(ns));
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], since: 'lastDeploy', ttl: '1h' });
    const input = JSON.stringify(policy('other', { targets: [kinds.ClusterWidget], names: [ns], ttl: '0s' }));
    const { code, stdout, stderr } = await cluster.kubesweep(['plan', '-f', '-'], { input });
    expect(code, stdout + stderr).to.equal(0);
  });

  it('is recorded by one sweep, and not by a dry run', async () => {
    const ns = await cluster.newNamespace('once');
    const web = await cluster.api.create(idle('Deployment', ns, 'web'));
    const spec = { targets: [DEPLOYMENT], namespaces: [ns], since: 'lastDeploy', ttl: '1h' };
    const sweep = (more) =>
      cluster.kubesweep(['run', '--once', '-f', '-'], { input: JSON.stringify(policy(ns, { ...spec, ...more })) });
    expect((await sweep({ dryRun: true })).code).to.equal(0);
    expect(await recordedOn(web)).to.equal(undefined);
    expect((await sweep()).code).to.equal(0);
    expect(JSON.parse(await recordedOn(web))).to.include({ at: web.metadata.creationTimestamp, uid: web.metadata.uid });
  });

  it('says so if it may not record a deploy, and is invalid for any other target', async () => {
    const ns = await cluster.newNamespace('rights');
    await cluster.api.create(idle('StatefulSet', ns, 'db'));
    const spec = {
      targets: [{ apiVersion: 'apps/v1', kind: 'StatefulSet' }],
      namespaces: [ns],
      since: 'lastDeploy',
      ttl: '1h',
    };
    await cluster.api.apply(policy(ns, spec));
    const { Ready } = await cluster.expectStatus(ns, { 'Ready.reason': 'Forbidden' });
    expect(Ready.message).to.include('cannot patch statefulsets.apps');
    await cluster.api.apply(policy(ns, { ...spec, targets: [kinds.ConfigMap] }));
    await cluster.expectStatus(ns, { 'Ready.reason': 'InvalidSpec' });
  });
});
