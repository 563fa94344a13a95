import { expect } from 'chai';
import { existsSync } from 'node:fs';
import { useCluster } from '../support/cluster.ts';
import { HOLD, useDisks, WITH_DISKS } from '../support/disks.ts';
import { kinds, manifest, namespace, ownedBy, pod, podSpec, policy, widget } from '../support/fixtures.ts';
import { channelSecret } from '../support/messages.ts';
import { startReceiver } from '../support/receiver.ts';
import { together } from '../support/together.ts';
import { claim, claimSpec, idle, usable, volume } from '../support/uses.ts';
import { consistently, eventually } from '../support/wait.ts';

const KEEP = 'kubesweep.io/keep';
const VOLUME = usable.PersistentVolume;

const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

function database(ns, inSpec) {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { ...claimSpec(), storageClassName: 'disks' } }];
  return idle('StatefulSet', ns, 'db', {}, { replicas: 1, volumeClaimTemplates, ...inSpec });
}

describe('the data in a volume', () => {
  const cluster = useCluster({ operator: [], ...WITH_DISKS });
  const disks = useDisks(cluster);
  const it = together(6);

  const restore = (...args) => cluster.kubesweep(['restore', ...args]);
  const json = async (...args) => JSON.parse((await cluster.kubesweep([...args, '-o', 'json'])).stdout);
  const onNamespace = (ns, archive, more) => ({
    ...{ targets: [kinds.Namespace], namespaces: [ns], ttl: '0s' },
    ...{ archive: { keepFor: '1h', ...archive }, ...more },
  });

  async function sweep(ns, archive, more) {
    await cluster.enforce(ns, onNamespace(ns, archive, more));
    return cluster.expectStatus(ns, { deleted: 1 });
  }

  async function restored(...args) {
    const { code, stdout, stderr } = await restore(...args);
    expect(code, stdout + stderr).to.equal(0);
    return stdout;
  }

  async function expectBack(disk, reclaimPolicy = 'Delete') {
    const { spec, status, metadata } = await cluster.api.get(disk.claim);
    expect([spec.volumeName, status.phase]).to.eql([disk.name, 'Bound']);
    expect(metadata.uid).not.to.equal(disk.claim.metadata.uid);
    expect([await disk.state(), disk.hasData()]).to.eql([`Bound ${reclaimPolicy}`, true]);
  }

  it('is held before a Namespace goes, is told of everywhere, and is bound again before its workload starts', async () => {
    const receiver = await startReceiver();
    const ns = await cluster.newNamespace('shop');
    await cluster.api.create(channelSecret({ type: 'webhook', url: receiver.url }, { namespace: 'kubesweep-system' }));
    const set = await cluster.api.create(database(ns));
    const disk = await disks.diskOf(claim(ns, 'data-db-0'));
    await cluster.enforce(ns, onNamespace(ns, {}, { ttl: '1d' }));
    const [{ deleteAt, cascade }] = (await json('plan', ns)).policies[0].objects;
    const until = new Date(Date.parse(deleteAt) + 3_600_000).toISOString().replace('.000', '');
    expect(cascade.held).to.eql({ bytes: 2 ** 30, keepFor: '1h', until });
    expect((await cluster.kubesweep(['plan', ns])).stdout).to.include(`1Gi of stored data (held until ${until})`);

    await sweep(ns, {}, { notify: [{ channel: 'team', events: ['Deleted'] }] });
    await disk.becomes('Released Retain Held');
    const hold = await disk.hold();
    expect(hold).to.include({ reclaimPolicy: 'Delete', claimUid: disk.claim.metadata.uid, policy: ns, version: 1 });
    const [record] = (await json('history', `ns/${ns}`)).records;
    expect([record.uid, record.held]).to.eql([hold.record.uid, { volumes: 1, bytes: 2 ** 30, until: hold.until }]);
    expect((await cluster.kubesweep(['why', `pv/${disk.name}`])).stdout).to.include(`at least until ${hold.until}`);
    await eventually(async () =>
      expect((await cluster.status(ns)).Ready.message).to.include('holds 1Gi of data in 1 volume'),
    );
    await eventually(() =>
      expect(receiver.taken()[0].data.objects[0].message).to.match(/1Gi of stored data \(held until/),
    );
    await receiver.down();

    expect(await restored(`ns/${ns}`)).to.include(`data-db-0 restored: it has its volume ${disk.name} back`);
    await expectBack(disk);
    const versionOf = async (object) => Number((await cluster.api.get(object)).metadata.resourceVersion);
    const [revision] = await eventually(async () => {
      const found = await cluster.api.list({ apiVersion: 'apps/v1', kind: 'ControllerRevision', namespace: ns });
      expect(found).to.have.length(1);
      return found;
    });
    expect(await versionOf(disk.claim)).to.be.below(await versionOf(revision));
    expect((await cluster.api.get(set)).spec.replicas).to.equal(1);
    expect(await restored(`ns/${ns}`)).to.include(': 0 restored,');
  });

  it('is held before the first step of a teardown, which takes the claims that a StatefulSet owns', async () => {
    const ns = await cluster.newNamespace('steps');
    await cluster.api.create(database(ns, { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } }));
    const disk = await disks.diskOf(claim(ns, 'data-db-0'));
    await eventually(async () =>
      expect((await cluster.api.get(disk.claim)).metadata.ownerReferences).to.have.length(1),
    );
    await sweep(ns, {}, { teardown: { steps: [{ targets: [{ apiVersion: 'apps/v1', kind: 'StatefulSet' }] }] } });
    await restored(`ns/${ns}`);
    await expectBack(disk);
  });

  it('comes back with a claim that was deleted by itself, and with one workload from its Namespace', async () => {
    const ns = await cluster.newNamespace('single');
    const alone = await disks.add(ns, 'alone');
    const archive = { keepFor: '1h' };
    const targets = [usable.PersistentVolumeClaim];
    await cluster.enforce(`${ns}-claims`, { targets, namespaces: [ns], names: ['alone'], ttl: '0s', archive });
    await alone.becomes('Released Retain Held');
    await restored('pvc/alone', '-n', ns);
    await expectBack(alone);

    await cluster.api.delete(policy(`${ns}-claims`));
    await cluster.api.delete(alone.claim);
    await cluster.api.create(database(ns));
    const mounted = await disks.diskOf(claim(ns, 'data-db-0'));
    await sweep(ns);
    await cluster.api.delete(policy(ns));
    await cluster.api.create(namespace(ns));
    await restored('sts/db', '-n', ns);
    await expectBack(mounted);
  });

  it('goes with its folder when the hold runs out, even if its policy has gone, and with no DELETE of its volume', async () => {
    const ns = await cluster.newNamespace('brief');
    const [disk, retained] = await Promise.all([
      disks.add(ns, 'data'),
      disks.add(ns, 'retained', { spec: { storageClassName: 'retained-disks' } }),
    ]);
    await sweep(ns, { keepFor: '5s' });
    await cluster.api.delete(policy(ns));
    await disk.becomes('Gone');
    expect(existsSync(disk.folder)).to.equal(false);
    expect([await retained.state(), retained.hasData()]).to.eql(['Released Retain', true]);
    const writes = cluster.targetWrites(({ objectRef }) => [disk.name, retained.name].includes(objectRef.name));
    expect([...new Set(writes.map(({ verb, objectRef }) => `${verb} ${objectRef.name}`))]).to.eql([
      `patch ${disk.name}`,
    ]);
  });

  it('outlasts its time, with its record, under a keep mark, and is Protected from a policy on volumes', async () => {
    const ns = await cluster.newNamespace('marked');
    const disk = await disks.add(ns, 'data');
    await sweep(ns, { keepFor: '20s' });
    await cluster.enforce(`${ns}-volumes`, { targets: [VOLUME], names: [disk.name], ttl: '0s' });
    await cluster.expectStatus(`${ns}-volumes`, { keptBy: { Protected: 1 } });
    await cluster.api.patch(disk.volume, { metadata: { annotations: { [KEEP]: 'true' } } });
    await disk.becomes('Released Retain Held');
    const left = Date.parse((await disk.hold()).until) - Date.now();
    await consistently(async () => expect(await disk.state()).to.equal('Released Retain Held'), left + 8000);
    await restored(`ns/${ns}`);
    await expectBack(disk);
  });

  it('is not reclaimed while another volume stands for the same storage, and says so', async () => {
    const ns = await cluster.newNamespace('twins');
    const disk = await disks.add(ns, 'data');
    const twin = await cluster.api.create(
      volume(`${ns}-twin`, { spec: { csi: undefined, hostPath: { path: disk.folder } } }),
    );
    await sweep(ns, { keepFor: '1s' });
    await eventually(async () =>
      expect((await cluster.status(ns)).Ready.message).to.include(`the volume ${ns}-twin stands for the same storage`),
    );
    expect(disk.hasData()).to.equal(true);
    await cluster.api.delete(twin);
    await disk.becomes('Gone');
  });

  async function staticVolume(ns, more) {
    const spec = { storageClassName: 'manual', volumeName: ns, ...more };
    await cluster.api.create(
      volume(ns, {
        spec: {
          csi: undefined,
          nfs: { server: 'nfs.example.com', path: `/${ns}` },
          persistentVolumeReclaimPolicy: 'Delete',
        },
      }),
    );
    await cluster.api.create(claim(ns, 'data', { spec }));
    await eventually(async () => expect((await cluster.api.get(claim(ns, 'data'))).status.phase).to.equal('Bound'));
  }

  it('is reported if its provisioner does not remove it', async () => {
    const ns = await cluster.newNamespace('orphan');
    await staticVolume(ns);
    await sweep(ns, { keepFor: '1s' });
    await eventually(async () =>
      expect((await cluster.status(ns)).Ready.message).to.include('its provisioner has not removed it'),
    );
    const { heldVolumes } = await json('scan');
    expect(heldVolumes.find(({ name }) => name === ns).message).to.include(`kubectl describe pv ${ns}`);
  });

  it('comes back from a volume that Failed to be reclaimed, and from one that retains', async () => {
    const ns = await cluster.newNamespace('failed');
    await staticVolume(ns);
    const retained = await disks.add(ns, 'retained', { spec: { storageClassName: 'retained-disks' } });
    await sweep(ns, { volumes: 'Delete' });
    await eventually(async () => expect((await cluster.api.get(volume(ns))).status.phase).to.equal('Failed'));
    await restored(`ns/${ns}`);
    expect((await cluster.api.get(claim(ns, 'data'))).status.phase).to.equal('Bound');
    await expectBack(retained, 'Retain');
  });

  it('leaves what mounts it stopped if it has gone, until --empty-volumes', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('lost');
    const operator = await api.create(widget(ns, 'database'));
    const disk = await disks.add(ns, 'data', { ownerReferences: [ownedBy(operator)] });
    const workloads = [
      idle('Deployment', ns, 'user', mounting('data'), { replicas: 2 }),
      idle('Deployment', ns, 'other', {}, { replicas: 2 }),
    ];
    for (const workload of workloads) await api.apply(workload);
    const bare = await api.create(pod(ns, 'bare', { spec: mounting('data') }));
    await sweep(ns, { volumes: 'Delete' });
    await disk.becomes('Gone');
    const running = async () => [
      ...(await Promise.all(workloads.map(async (one) => (await api.get(one)).spec.replicas))),
      ...(await Promise.all([bare, operator].map(async (one) => (await api.get(one)) !== undefined))),
    ];

    for (let run = 0; run < 2; run++) {
      const { code, stderr } = await restore(`ns/${ns}`);
      expect([code, await running()]).to.eql([1, [0, 2, false, false]]);
      expect(stderr).to.match(/data \w+: its data is not back: its volume \S+ has gone/);
      expect(stderr).to.match(/Deployment \S+user \w+: it is stopped, .* add --empty-volumes/);
    }
    const { code, stderr } = await restore(`ns/${ns}`, '--empty-volumes');
    expect([code, stderr.trim().split('\n').length, await running()], stderr).to.eql([1, 1, [2, 2, true, true]]);
    const changed = { ...workloads[0], spec: { ...workloads[0].spec, replicas: 3 } };
    const applied = await cluster.kubectl(['apply', '--server-side', '--field-manager=test', '-f', '-'], {
      input: JSON.stringify(changed),
    });
    expect(applied.code, applied.stderr).to.equal(0);
  });

  it('is not replaced by an empty claim when the file that has its own is lost', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('torn');
    const disk = await disks.add(ns, 'data-db-0');
    // What comes during a teardown is saved in a later file.
    const slow = await api.create(widget(ns, 'slow', { finalizers: ['example.com/slow'] }));
    await cluster.enforce(ns, onNamespace(ns, {}, { teardown: { steps: [{ targets: [kinds.Widget] }] } }));
    await cluster.expectStatus(ns, { pending: 1 });
    const set = await api.create(database(ns));
    await eventually(async () => expect(await cluster.names(kinds.Pod, ns)).to.eql(['db-0']));
    await api.patch(slow, { metadata: { finalizers: null } });
    await cluster.expectStatus(ns, { deleted: 1 });
    const parts = await api.list(
      { ...usable.Secret, namespace: 'kubesweep-system' },
      { labelSelector: `kubesweep.io/record=${ns}` },
    );
    const fileOf = ({ metadata }) => metadata.annotations['kubesweep.io/file'];
    await api.delete(parts.sort((a, b) => fileOf(a).localeCompare(fileOf(b)))[0]);

    const { code, stderr } = await restore(`ns/${ns}`);
    expect([code, (await api.get(set)).spec.replicas, await api.get(disk.claim)], stderr).to.eql([1, 0, undefined]);
  });

  it('stays held if a new claim has its name, and comes back once that has been deleted', async () => {
    const ns = await cluster.newNamespace('again');
    const [disk, logs] = [await disks.add(ns, 'data'), await disks.add(ns, 'logs')];
    await sweep(ns, { keepFor: '10m' });
    await disk.becomes('Released Retain Held');
    await cluster.api.delete(policy(ns));
    await cluster.api.create(namespace(ns));
    const empty = await disks.add(ns, 'data');
    const { code, stderr } = await restore(`ns/${ns}`);
    expect([code, await disk.state()]).to.eql([1, 'Released Retain Restoring']);
    const { until } = await disk.hold();
    expect(Date.parse(until) - Date.now()).to.be.above(59 * 60_000);
    expect(stderr).to.include(`the data is in the volume ${disk.name}, which is held until ${until.slice(0, 15)}`);

    // Whoever starts afresh deletes the claim that did come back too.
    await consistently(async () => expect(await logs.state()).to.equal('Bound Retain Restoring'));
    await cluster.api.delete(empty.claim);
    await cluster.api.delete(await cluster.api.get(logs.claim));
    await empty.becomes('Gone');
    await logs.becomes('Released Retain Restoring');
    await restored(`ns/${ns}`);
    await expectBack(disk);
    await expectBack(logs);
  });

  it('is pointed to when a later record of the same name is restored, and can be extended', async () => {
    const ns = await cluster.newNamespace('twice');
    const disk = await disks.add(ns, 'data');
    await sweep(ns);
    await disk.becomes('Released Retain Held');
    await cluster.api.create(namespace(ns));
    await cluster.expectStatus(ns, { deleted: 2 });
    const { until, record } = await disk.hold();
    expect(await restored(`ns/${ns}`)).to.include(`of other data held. For that, add --uid ${record.uid}`);

    await cluster.kubesweep(['extend', `pv/${disk.name}`, '--by', '1d']);
    const later = new Date(Date.parse(until) + 86_400_000).toISOString().replace('.000', '');
    const { stdout } = await cluster.kubesweep(['why', `pv/${disk.name}`]);
    expect(stdout).to.include(`${disk.name} is held`).and.include(`stays at least until ${later}`);
  });

  it('is not given up by a user who may not patch volumes, and comes back when somebody who may runs it again', async () => {
    const ns = await cluster.newNamespace('rights');
    const set = await cluster.api.create(database(ns));
    const disk = await disks.diskOf(claim(ns, 'data-db-0'));
    await sweep(ns);
    const user = await cluster.user(ns);
    const rbac = (kind, more) => ({ ...manifest('rbac.authorization.k8s.io/v1', kind, undefined, ns), ...more });
    const resources = ['namespaces', 'secrets', 'serviceaccounts', 'persistentvolumeclaims', 'statefulsets'];
    await cluster.api.createAll([
      rbac('ClusterRole', {
        rules: [{ apiGroups: ['', 'apps'], resources, verbs: ['get', 'list', 'create', 'patch'] }],
      }),
      rbac('ClusterRoleBinding', {
        roleRef: { kind: 'ClusterRole', name: ns },
        subjects: [{ kind: 'User', name: user.name }],
      }),
    ]);
    await eventually(async () => {
      const { stderr } = await cluster.kubesweep(['restore', `ns/${ns}`], { kubeconfig: user.kubeconfig });
      expect(stderr).to.include(`you may not get and patch its volume ${disk.name}`);
    });
    expect((await cluster.api.get(set)).spec.replicas).to.equal(0);
    await restored(`ns/${ns}`);
    await expectBack(disk);
    expect((await cluster.api.get(set)).spec.replicas).to.equal(1);
  });

  it('is not held for an ephemeral claim, which is left to its Pod, and is not sought in a source that has gone', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace('scratch');
    const volumes = [{ name: 'tmp', ephemeral: { volumeClaimTemplate: { spec: claimSpec() } } }];
    const worker = await api.create(pod(ns, 'worker', { spec: { ...podSpec, volumes } }));
    const scratch = await disks.add(ns, 'worker-tmp', { ownerReferences: [ownedBy(worker)] });
    const cloneOf = (name) => ({
      spec: { storageClassName: 'none', dataSource: { kind: 'PersistentVolumeClaim', name } },
    });
    const clone = await api.create(claim(ns, 'clone', cloneOf('gone')));
    await sweep(ns);
    await scratch.becomes('Gone');
    expect(await restored(`ns/${ns}`)).to.include('its source PersistentVolumeClaim gone was not found');
    expect(await cluster.names(usable.PersistentVolumeClaim, ns)).to.eql(['clone']);
    expect((await api.get(clone)).spec).not.to.have.any.keys('dataSource', 'dataSourceRef');
  });

  it('is destroyed by reclaimVolumes a ttl after its volume became Released, with no DELETE', async () => {
    const ns = await cluster.newNamespace('grace');
    const spec = { storageClassName: 'retained-disks' };
    const [freed, bound, shared] = await Promise.all(
      ['freed', 'bound', 'shared'].map((name) => disks.add(ns, name, { spec })),
    );
    await cluster.api.create(volume(`${ns}-twin`, { spec: { csi: undefined, hostPath: { path: shared.folder } } }));
    const names = [freed.name, bound.name, shared.name];
    await cluster.enforce(ns, { targets: [VOLUME], names, ttl: '4s', reclaimVolumes: true });
    await cluster.expectStatus(ns, { waiting: 3 });
    await consistently(() => expect(freed.hasData()).to.equal(true), 4000);
    const deletedAt = Date.now();
    for (const disk of [freed, shared]) await cluster.api.delete(disk.claim);
    await cluster.expectStatus(ns, { deleted: 1, waiting: 1, keptBy: { InUse: 1 } });
    expect([existsSync(freed.folder), bound.hasData(), shared.hasData()]).to.eql([false, true, true]);
    const [write, ...others] = cluster.targetWrites(({ objectRef }) => names.includes(objectRef.name));
    expect([write.verb, others]).to.eql(['patch', []]);
    expect(Date.parse(write.requestReceivedTimestamp)).to.be.above(deletedAt + 3000);
  });
});

describe('the data in a volume, with no operator', () => {
  const cluster = useCluster(WITH_DISKS);
  const disks = useDisks(cluster);
  const spec = (ns, keepFor) => ({ targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive: { keepFor } });
  const sweepOnce = (ns, keepFor, more) =>
    cluster.kubesweep(['run', '--once', '-f', '-'], { input: JSON.stringify(policy(ns, spec(ns, keepFor))), ...more });

  it('keeps its claim while the right to hold it is missing, and says how to grant that', async () => {
    const ns = await cluster.newNamespace('denied');
    const disk = await disks.add(ns, 'data');
    await cluster.grant(policy(ns, { ...spec(ns), archive: { keepFor: '1h', volumes: 'Delete' } }));
    const { code, stdout } = await sweepOnce(ns, '1h', { kubeconfig: cluster.account.kubeconfig });
    expect([code, await disk.state()]).to.eql([1, 'Bound Delete']);
    expect(stdout).to.include('patch persistentvolumes to hold the data of a claim').and.include('kubesweep rbac');
    expect(cluster.targetWrites(({ verb }) => verb === 'delete')).to.eql([]);
  });

  it('is held by one sweep, found by scan, and reclaimed by a later sweep', async () => {
    const ns = await cluster.newNamespace('cron');
    const disk = await disks.add(ns, 'data');
    expect((await sweepOnce(ns, '5s')).code).to.equal(0);
    expect(await disk.state()).to.match(/^Released Retain/);
    const { stdout } = await cluster.kubesweep(['scan']);
    expect(stdout).to.match(new RegExp(`HELD VOLUME.*\\n${disk.name} +${ns}/data +1Gi +${(await disk.hold()).until}`));
    await eventually(async () => {
      await sweepOnce(ns, '5s');
      expect(await disk.state()).to.equal('Gone');
    });
    expect(existsSync(disk.folder)).to.equal(false);
  });

  it('is never reclaimed on the word of an annotation that was copied, or cannot be read', async () => {
    const ns = await cluster.newNamespace('copied');
    const spec = { storageClassName: 'retained-disks' };
    const [source, ...others] = await Promise.all([
      disks.add(ns, 'a'),
      disks.add(ns, 'b', { spec }),
      disks.add(ns, 'c', { spec }),
    ]);
    await sweepOnce(ns, '1s');
    const copied = { ...(await source.hold()), phase: 'Held', claimUid: others[0].claim.metadata.uid };
    for (const [index, text] of [JSON.stringify(copied), '{"phase":'].entries()) {
      await cluster.api.patch(others[index].volume, { metadata: { annotations: { [HOLD]: text } } });
    }
    await eventually(async () => {
      await sweepOnce(ns, '1s');
      expect(await source.state()).to.equal('Gone');
    });
    expect(others.map((disk) => disk.hasData())).to.eql([true, true]);
    expect((await cluster.kubesweep(['scan'])).stdout.match(/cannot be read, or is another volume's/g)).to.have.length(
      2,
    );
  });
});
