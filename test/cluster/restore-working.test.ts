import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { crd, job, kinds, manifest, ownedBy, policy, widget } from '../support/fixtures.ts';
import { together } from '../support/together.ts';
import { idle, secret } from '../support/uses.ts';
import { consistently, eventually } from '../support/wait.ts';

const archive = { keepFor: '1h' };
const snapshots = crd('snapshot.storage.k8s.io/v1', 'VolumeSnapshot');
snapshots.metadata.annotations = { 'api-approved.kubernetes.io': 'unapproved, for a test' };

describe('what kubesweep restore brings back', () => {
  const cluster = useCluster({ operator: [], crds: [snapshots] });
  const it = together();
  const restore = (ns) => cluster.kubesweep(['restore', `ns/${ns}`]);
  const enforce = (ns, more) =>
    cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive, ...more });

  async function sweepAndRestore(ns) {
    await enforce(ns);
    await cluster.expectStatus(ns, { deleted: 1 });
    return restore(ns);
  }

  const teardown = { steps: [{ targets: [kinds.Widget] }] };
  const password = (ns, text) => secret(ns, 'login', { data: { password: Buffer.from(text).toString('base64') } });
  const terminating = (object) =>
    eventually(async () => expect((await cluster.api.get(object)).metadata.deletionTimestamp).to.be.a('string'));

  for (const [what, interrupt] of Object.entries({
    '': () => undefined,
    ', even if the policy is edited meanwhile': async (ns) => {
      await cluster.api.patch(policy(ns), { spec: { limits: { haltAbove: 5 } } });
      await cluster.expectStatus(ns, { pending: 1 });
    },
  })) {
    it(`is as it was before a teardown's finalizer changed it${what}`, async () => {
      const { api } = cluster;
      const ns = await cluster.newNamespace('damaged');
      const [held, login, web] = await api.createAll([
        widget(ns, 'database', { finalizers: ['example.com/cleanup'] }),
        password(ns, 'whole'),
        idle('Deployment', ns, 'web', {}, { replicas: 1 }),
      ]);
      await enforce(ns, { teardown });
      await terminating(held);
      await api.patch(login, { data: null });
      await api.patch(web, { spec: { replicas: 0 } });
      await api.create(job(ns, 'drop-database'));
      await interrupt(ns);
      await api.patch(held, { metadata: { finalizers: null } });
      await cluster.expectStatus(ns, { deleted: 1 });

      expect((await restore(ns)).code).to.equal(0);
      expect([(await api.get(login)).data, (await api.get(web)).spec.replicas]).to.eql([login.data, 1]);
      expect(await cluster.names(kinds.Job, ns)).to.eql([]);
    });
  }

  it('is as it was before the last teardown, if an earlier one was stopped', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('twice');
    const [held] = await api.createAll([widget(ns, 'held', { finalizers: ['example.com/slow'] }), password(ns, 'old')]);
    await enforce(ns, { teardown });
    await terminating(held);
    await restore(ns);
    await cluster.expectStatus(ns, { keptBy: { KeepMark: 1 } });
    await api.patch(held, { metadata: { finalizers: null } });
    const login = await api.patch(password(ns, 'new'), { data: password(ns, 'new').data });
    await api.patch(manifest('v1', 'Namespace', undefined, ns), {
      metadata: { annotations: { 'kubesweep.io/keep': null } },
    });
    await cluster.expectStatus(ns, { deleted: 1 });
    await restore(ns);
    expect((await api.get(login)).data).to.eql(login.data);
  });

  it('can be changed by a server-side apply, and has the managers that it had', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('applied');
    const env = [{ name: 'WHO', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
    const clerk = (image) => idle('Deployment', ns, 'clerk', { containers: [{ name: 'main', image, env }] });
    const owner = await api.create(widget(ns, 'owner'));
    const owned = (text) => ({
      ...password(ns, text),
      metadata: { namespace: ns, name: 'login', ownerReferences: [ownedBy(owner)] },
    });
    const apply = (object) => cluster.kubectl(['apply', '--server-side', '-f', '-'], { input: JSON.stringify(object) });
    for (const object of [clerk('example.com/clerk:1'), owned('one')]) await apply(object);
    const managers = () =>
      Promise.all(
        [clerk(), owner, owned('')].map(async (one) =>
          (await api.get(one)).metadata.managedFields?.flatMap(({ manager, subresource }) =>
            subresource ? [] : manager,
          ),
        ),
      );
    const before = await managers();

    expect((await sweepAndRestore(ns)).code).to.equal(0);
    expect((await managers()).map((names) => names && [...new Set(names)])).to.eql(before);
    for (const object of [clerk('example.com/clerk:2'), password(ns, 'two')]) {
      const { code, stderr } = await apply(object);
      expect(code, stderr).to.equal(0);
    }
  });

  it('includes a child that admission accepts only with its owner', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('strict');
    const owner = await api.create(widget(ns, 'owner'));
    const child = await api.create(secret(ns, 'child', { ownerReferences: [ownedBy(owner)] }));
    const admission = (kind, spec) => manifest('admissionregistration.k8s.io/v1', kind, undefined, ns, { spec });
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns } },
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['secrets'] }],
    };
    await api.createAll([
      admission('ValidatingAdmissionPolicy', {
        matchConstraints,
        validations: [{ expression: 'has(object.metadata.ownerReferences)' }],
      }),
      admission('ValidatingAdmissionPolicyBinding', { policyName: ns, validationActions: ['Deny'] }),
    ]);
    const path = `/api/v1/namespaces/${ns}/secrets?dryRun=All`;
    await eventually(async () =>
      expect((await api.request('POST', path, { body: secret(ns, 'probe') })).status).to.equal(422),
    );

    const { code, stderr } = await sweepAndRestore(ns);
    expect(code, stderr).to.equal(0);
    expect((await api.get(child)).metadata.ownerReferences).to.eql([ownedBy(await api.get(owner))]);
  });

  it('does not run a finished Job again when a queue lifts its suspension', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('queued');
    const labels = { 'kueue.x-k8s.io/queue-name': 'default' };
    const done = await api.create(job(ns, 'done', { labels, spec: { activeDeadlineSeconds: 1 } }));
    await eventually(async () =>
      expect((await api.get(done)).status.conditions.map(({ type }) => type)).to.include('Failed'),
    );
    expect((await sweepAndRestore(ns)).code).to.equal(0);
    const back = await api.patch(done, { spec: { suspend: false, activeDeadlineSeconds: null } });
    expect(back.metadata.labels ?? {}).not.to.have.any.keys(Object.keys(labels));
    await consistently(async () => expect(await cluster.names(kinds.Pod, ns)).to.eql([]), 2000);
  });

  it('takes no new snapshot under the name of an old one, and says that the old one is not back', async () => {
    const ns = await cluster.newNamespace('snapshots');
    const spec = { source: { persistentVolumeClaimName: 'data' } };
    const nightly = await cluster.api.create(
      manifest('snapshot.storage.k8s.io/v1', 'VolumeSnapshot', ns, 'nightly', { spec }),
    );
    const { code, stderr } = await sweepAndRestore(ns);
    expect([code, await cluster.api.get(nightly)]).to.eql([1, undefined]);
    expect(stderr).to.include(`VolumeSnapshot ${ns}/nightly left out: made again, it would not be the snapshot`);
  });
});
