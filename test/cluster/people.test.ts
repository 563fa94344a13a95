import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { useDisks, WITH_DISKS } from '../support/disks.ts';
import { ago, freeze, gadget, kinds, namespace, ownedBy, pod, podSpec, policy } from '../support/fixtures.ts';
import { configMap, widget } from '../support/fixtures.ts';
import { channel, noticed, receivedAt } from '../support/notices.ts';
import { run } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { startReceiver } from '../support/receiver.ts';
import { scene } from '../support/scene.ts';
import { roleBinding } from '../support/teams.ts';
import { startListening } from '../support/telemetry.ts';
import { together } from '../support/together.ts';
import { configMaps, idle, podMounting, usable } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const GI = 2 ** 30;

describe('the people on the other end', () => {
  const cluster = useCluster(WITH_DISKS);
  before(async () => (cluster.operator = await startListening(cluster, ['--cluster-name=staging'])));
  const disks = useDisks(cluster);
  const receivers = [];
  before(() =>
    cluster.grant(
      policy('suite', { targets: [kinds.Widget, kinds.ConfigMap], namespaces: ['*'], ttl: '1h', notice: '1h' }),
    ),
  );
  const it = together(Infinity);
  after(() => Promise.all(receivers.map((receiver) => receiver.down())));

  /** Makes a channel. `heard(pattern)` waits for messages that match, and gives them as text. */
  async function listen(name, type = 'slack') {
    const receiver = await startReceiver();
    receivers.push(receiver);
    await cluster.api.create(channel(name, { type, url: receiver.url }));
    const all = (pattern) =>
      receiver
        .taken()
        .map((body) => body.text ?? JSON.stringify(body))
        .filter((text) => pattern.test(text));
    const heard = (pattern, count = 1) =>
      eventually(() => {
        expect(all(pattern), JSON.stringify(all(/./))).to.have.length(count);
        return all(pattern);
      });
    return { notify: [{ channel: name }], all, heard };
  }

  /** Runs the kubectl command in a message, in a shell, as somebody who is `admin` in one namespace. */
  async function obey(ns, text, pattern) {
    const { kubeconfig, name } = await cluster.user(`${ns}-${pattern.source.length}`);
    await cluster.api.create(roleBinding(ns, name.replaceAll(':', '-'), name, 'admin'));
    await eventually(async () =>
      expect(await cluster.kubectl(['get', 'cm', '-n', ns], { kubeconfig })).to.include({ code: 0 }),
    );
    const command = text.split('`').find((part) => pattern.test(part));
    const env = { KUBECONFIG: kubeconfig, HOME: cluster.dir, PATH: (await programs()).kubectl.replace(/\/[^/]+$/, '') };
    const { code, stdout, stderr } = await run('/bin/sh', ['-c', command], { env });
    expect(code, stderr).to.equal(0);
    return stdout;
  }

  it('an owner with only kubectl learns what goes, extends it, and is told the new time', async () => {
    const ns = await cluster.newNamespace('pr');
    const { notify, heard } = await listen(ns);
    await disks.add(ns, 'db');
    const spec = { since: 'lastDeploy', ttl: '2h', notice: '2h', notify, contact: '#platform' };
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ...spec });
    const [notice] = await heard(/will delete/);
    expect(notice)
      .to.include('in the cluster `staging`')
      .and.include('`not deployed for 2 hours`')
      .and.include('1Gi of data will be lost for good')
      .and.match(/Questions: `#platform`$/);
    await noticed(cluster, namespace(ns), ns);
    await obey(ns, notice, /^kubectl create/);
    const [, until] = /not-before=([^`]+)/.exec(notice);
    expect((await heard(/will not delete/))[0]).to.include(`it was extended, and now stays until ${until}`);
    await cluster.expectStatus(ns, { nextSweepTime: until });
  });

  it('the rest of a long list is one kubectl command away', async () => {
    const { ns, addMany, apply, status } = await scene(cluster, { kind: kinds.ConfigMap });
    const { notify, heard } = await listen(ns);
    await addMany('old', 12);
    await apply({ ttl: '0s', notice: '1h', notify });
    await status({ noticed: 12 });
    const [notice] = await heard(/and 2 more/);
    expect((await obey(ns, notice, /^kubectl get/)).match(/^old-.*deleteAt/gm)).to.have.length(12);
  });

  it('a notice is taken back with its reason, and its alert ends', async () => {
    const { ns, apply, status, annotate, ref } = await scene(cluster, { kind: kinds.ConfigMap });
    const [hook, alerts] = [await listen(ns, 'webhook'), await listen(`${ns}-alerts`, 'alertmanager')];
    await cluster.api.createAll(configMaps(ns, 'used', 'kept', 'other', 'removed'));
    const selector = { matchExpressions: [{ key: 'wanted', operator: 'DoesNotExist' }] };
    await apply({
      ttl: '0s',
      notice: '1h',
      selector,
      notify: [...hook.notify, { ...alerts.notify[0], events: ['Notice'] }],
    });
    await status({ noticed: 4 });
    await cluster.api.delete(ref('removed'));
    await cluster.api.create(podMounting(ns, 'used'));
    await annotate(ref('kept'), { 'kubesweep.io/keep': 'true' });
    await cluster.api.patch(ref('other'), { metadata: { labels: { wanted: 'yes' } } });
    const spared = await eventually(() => {
      const all = hook.all(/io.kubesweep.spared/).map((text) => JSON.parse(text).data);
      expect(all.flatMap(({ objects }) => objects)).to.have.length(3);
      return all;
    });
    expect(spared[0].cluster).to.equal('staging');
    expect(
      Object.fromEntries(spared.flatMap(({ objects }) => objects).map(({ name, message }) => [name, message])),
    ).to.eql({
      used: `it is in use again: Pod ${ns}/mounts-used refers to it in spec.volumes[0].configMap`,
      kept: 'it carries kubesweep.io/keep',
      other: 'the policy no longer covers it',
    });
    const [repeat] = await alerts.heard(/will delete 1 object/);
    expect(JSON.parse(repeat)[0].labels).to.include({ cluster: 'staging', event: 'Notice' });
  });

  for (const [what, pause] of Object.entries({
    freeze: async ({ ns }) => {
      const incident = await cluster.api.create(freeze(ns, { reason: 'an incident', namespaces: [ns] }));
      return () => cluster.api.delete(incident);
    },
    suspension: async ({ apply }, spec) => {
      await apply({ ...spec, suspend: true });
      return () => apply(spec);
    },
  })) {
    it(`a notice that ran out during a ${what} is given again, and stands once more`, async () => {
      const own = await scene(cluster);
      const { notify, heard } = await listen(own.ns);
      const spec = { ttl: '0s', notice: '20s', notify };
      await own.add({ one: {} });
      await own.apply(spec);
      const first = await noticed(cluster, own.ref('one'), own.ns);
      const lift = await pause(own, spec);
      await eventually(() => expect(Date.now()).to.be.above(Date.parse(first.deleteAt) + 2000));
      const liftedAt = Date.now();
      await lift();
      await own.status({ deleted: 1 });
      await heard(/will delete/, 2);
      await heard(/will not delete/, 0);
      const writes = own.writes();
      expect(writes.map(({ verb }) => verb)).to.eql(['patch', 'patch', 'delete']);
      expect(receivedAt(writes[2])).to.be.above(liftedAt + 20_000);
    });
  }

  it('extend and why say that a teardown has already taken something', async () => {
    const ns = await cluster.newNamespace('pr');
    await cluster.api.createAll([widget(ns, 'database'), gadget(ns, 'held', { finalizers: ['example.com/dead'] })]);
    const teardown = { steps: [{ targets: [kinds.Widget] }, { targets: [kinds.Gadget] }] };
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', teardown });
    await cluster.expectStatus(ns, { pending: 1, 'teardowns[0].name': ns });
    expect((await cluster.kubesweep(['extend', `ns/${ns}`, '--until', ago(-86_400)])).stdout).to.include(
      'part of it may be missing',
    );
    const { Ready } = await cluster.expectStatus(ns, { waiting: 1, 'teardowns[0].stopped': true });
    const why = await cluster.kubesweep(['why', `ns/${ns}`]);
    for (const text of [Ready.message, why.stdout]) expect(text).to.include('part of it may be missing');
  });

  it('the keep mark of a restored Deployment stays off its ReplicaSet, and goes by the command that is printed', async () => {
    const ns = await cluster.newNamespace();
    const [web, targets] = [idle('Deployment', ns, 'web'), [{ apiVersion: 'apps/v1', kind: 'Deployment' }]];
    await cluster.api.create(web);
    await cluster.enforce(ns, { targets, namespaces: [ns], ttl: '0s', archive: { keepFor: '1h' } });
    await cluster.expectStatus(ns, { deleted: 1 });
    const { stdout } = await cluster.kubesweep(['restore', 'deploy/web', '-n', ns]);
    await cluster.expectStatus(ns, { keptBy: { KeepMark: 1 } });
    await eventually(async () => {
      const { uid } = (await cluster.api.get(web)).metadata;
      const sets = JSON.stringify(await cluster.api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: ns }));
      expect(sets).to.include(uid).and.not.include('kubesweep.io/keep');
    });
    await cluster.kubectl(/again: kubectl (.*)/.exec(stdout)[1].split(' '));
    await cluster.expectStatus(ns, { deleted: 2 });
    const refused = await cluster.kubesweep(['restore', 'deploy/web', '-n', ns], await cluster.user('nobody'));
    expect(refused.stderr).to.include('ask whoever runs kubesweep').and.not.include('ResourceQuota');
  });

  it('a teardown tells its owner what blocks it, and then of the data that an early step took', async () => {
    const ns = await cluster.newNamespace('pr');
    const { notify, heard } = await listen(ns);
    await cluster.api.create(configMap(ns, 'held', { finalizers: ['example.com/dead'] }));
    await disks.add(ns, 'data');
    const teardown = { steps: [{ targets: [usable.PersistentVolumeClaim] }, { targets: [kinds.ConfigMap] }] };
    const spec = { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive: { keepFor: '1h' }, teardown };
    // The search for blockers must have had its turn by then.
    await cluster.enforce(ns, { ...spec, notify, finalizers: { stuckAfter: '30s' } });
    await cluster.expectStatus(ns, { 'stuckObjects[0].blockers[0].name': 'held' });
    await cluster.api.patch(configMap(ns, 'held'), { metadata: { finalizers: null } });
    const [stuck] = await heard(/cannot finish deleting/);
    expect(stuck).to.match(/kubectl describe (configmaps\/held|persistentvolumeclaims\/data) -n /);
    await heard(/deleted 1 object.*1Gi of stored data \(held until/s);
  });

  it('what is restored into a Namespace that was made again loses its marks by the command that is printed', async () => {
    const ns = await cluster.newNamespace('pr');
    await cluster.api.createAll([configMap(ns, 'settings'), idle('Deployment', ns, 'web')]);
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive: { keepFor: '1h' } });
    await cluster.expectStatus(ns, { deleted: 1 });
    await cluster.api.delete(policy(ns));
    await cluster.api.create(namespace(ns));
    const { stdout } = await cluster.kubesweep(['restore', `ns/${ns}`]);
    const contents = async () => (await cluster.kubectl(['get', 'cm,deploy', '-n', ns, '-o', 'json'])).stdout;
    expect((await contents()).match(/"kubesweep.io\/keep"/g)).to.have.length(2);
    for (const [, command] of stdout.matchAll(/^ {2}kubectl (.*)/gm)) await cluster.kubectl(command.split(' '));
    expect(await contents()).not.to.include('"kubesweep.io/keep"');
  });

  async function podAsking(ns, name, phase, more) {
    const containers = [{ ...podSpec.containers[0], resources: { requests: { cpu: '250m', memory: '1Gi' } } }];
    await cluster.api.create(pod(ns, name, { ...more, spec: { containers } }));
    await cluster.kubectl([
      'patch',
      'pod',
      name,
      '-n',
      ns,
      '--subresource=status',
      '-p',
      JSON.stringify({ status: { phase } }),
    ]);
  }

  it('what a Namespace frees is counted once: its running Pods, and the disks that go', async () => {
    const ns = await cluster.newNamespace('pr');
    await Promise.all([
      podAsking(ns, 'a', 'Running'),
      podAsking(ns, 'b', 'Running'),
      podAsking(ns, 'done', 'Succeeded'),
    ]);
    await Promise.all([
      disks.add(ns, 'db'),
      disks.add(ns, 'retained', { spec: { storageClassName: 'retained-disks' } }),
    ]);
    const teardown = { steps: [{ targets: [kinds.Pod] }] };
    await cluster.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', teardown });
    const freed = { storageBytes: GI, cpuMillis: 500, memoryBytes: 2 * GI };
    const { daily } = await cluster.expectStatus(ns, { deleted: 1, freed });
    expect(daily.at(-1).date).to.match(/^\d{4}-\d\d-\d\d$/);
    const total = (field) => daily.reduce((sum, day) => sum + day[field], 0);
    expect(['deleted', 'storageBytes', 'cpuMillis'].map(total)).to.eql([1, GI, 500]);
    expect((await cluster.operator.scrape()).sum('kubesweep_freed_cpu_cores_total', { policy: ns })).to.equal(0.5);
  });

  it('a Pod that outlasts its owner is not freed until it has gone', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const [owner] = await add({ owner: {} });
    await podAsking(ns, 'slow', 'Running', { ownerReferences: [ownedBy(owner)], finalizers: ['example.com/slow'] });
    await apply({ ttl: '3s' });
    await status({ deleted: 1, 'freed.cpuMillis': 0 });
    await eventually(async () =>
      expect((await cluster.api.get(pod(ns, 'slow'))).metadata).to.have.property('deletionTimestamp'),
    );
    await cluster.api.patch(pod(ns, 'slow'), { metadata: { finalizers: null } });
    await status({ 'freed.cpuMillis': 250 });
  });

  it('a held volume is freed when its hold has ended, and a reclaimed one when it has gone', async () => {
    const ns = await cluster.newNamespace();
    const [held, retained] = [
      await disks.add(ns, 'held'),
      await disks.add(ns, 'retained', { spec: { storageClassName: 'retained-disks' } }),
    ];
    await cluster.enforce(ns, {
      targets: [usable.PersistentVolumeClaim],
      namespaces: [ns],
      ttl: '0s',
      archive: { keepFor: '15s' },
    });
    await cluster.expectStatus(ns, { deleted: 2, 'freed.storageBytes': 0 });
    await held.becomes('Gone');
    await cluster.expectStatus(ns, { 'freed.storageBytes': GI });
    const spec = { targets: [usable.PersistentVolume], names: [retained.name], ttl: '0s', reclaimVolumes: true };
    await cluster.enforce(`${ns}-volumes`, spec);
    await cluster.expectStatus(`${ns}-volumes`, { deleted: 1, 'freed.storageBytes': GI });
  });
});
