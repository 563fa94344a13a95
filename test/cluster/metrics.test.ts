import { expect } from 'chai';
import { STATES } from '../../src/api/status.ts';
import { useCluster } from '../support/cluster.ts';
import { ago, freeze, gadget, kinds, policy, widget } from '../support/fixtures.ts';
import { outputOf } from '../support/install/manifests.ts';
import { run } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { logged } from '../support/logged.ts';
import { channelSecret } from '../support/messages.ts';
import { startReceiver } from '../support/receiver.ts';
import { scene } from '../support/scene.ts';
import { startListening } from '../support/telemetry.ts';
import { podMounting, UNUSED } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

describe('metrics and probes', () => {
  const cluster = useCluster();
  let leader, standby, ns, status;

  before(async () => {
    leader = await startListening(cluster, ['--leader-elect']);
    await logged(leader, 'became the leader');
    standby = await startListening(cluster, ['--leader-elect']);

    ns = await cluster.newNamespace('private');
    await cluster.api.createAll([
      ...[1, 2, 3].map((n) => widget(ns, `private-${n}`)),
      gadget(ns, 'private-released', { finalizers: ['example.com/listed'] }),
      widget(ns, 'private-stuck', { finalizers: ['example.com/dead'] }),
      widget(ns, 'private-kept', { annotations: { 'kubesweep.io/keep': 'true' } }),
      widget(ns, 'private-waiting', { annotations: { 'kubesweep.io/expires': ago(-3600) } }),
    ]);
    const targets = [kinds.Widget, kinds.Gadget];
    const finalizers = { stuckAfter: '1s', remove: [{ name: 'example.com/listed', after: '1s' }] };
    await cluster.enforce('busy', { targets, namespaces: [ns], ttl: '0s', finalizers, cascadeKinds: [] });
    await cluster.enforce('idle', { targets, namespaces: ['nowhere'], ttl: '1d', cascadeKinds: [] });
    await cluster.api.apply(policy('lost', { targets: [{ apiVersion: 'example.com/v1', kind: 'Missing' }] }));
    const settled = { deleted: 4, finalizersRemoved: 1, stuck: 1, kept: 1, waiting: 1, matched: 3 };
    status = await cluster.expectStatus('busy', settled);
    await cluster.expectStatus('idle', { 'Ready.reason': 'Active' });
    await cluster.expectStatus('lost', { 'Ready.reason': 'TargetNotFound' });
  });

  it('counts what is gone by kind, and the finalizers removed', async () => {
    const { sum } = await leader.scrape();
    expect(sum('kubesweep_deleted_total', { policy: 'busy', kind: 'Widget' })).to.equal(3);
    expect(sum('kubesweep_deleted_total', { policy: 'busy', kind: 'Gadget' })).to.equal(1);
    expect(sum('kubesweep_finalizers_removed_total', { policy: 'busy' })).to.equal(1);
  });

  it('starts counters at zero, so that increase() sees the first deletion', async () => {
    const { sum } = await leader.scrape();
    expect(sum('kubesweep_deleted_total', { policy: 'idle', kind: 'Widget' })).to.equal(0);
    expect(sum('kubesweep_finalizers_removed_total', { policy: 'idle' })).to.equal(0);
  });

  it('agrees with status on every state, and on which policies are ready', async () => {
    const { sum } = await leader.scrape();
    for (const state of STATES) {
      expect(sum('kubesweep_objects', { policy: 'busy', state }), state).to.equal(status[state]);
    }
    expect(['busy', 'idle', 'lost'].map((name) => sum('kubesweep_policy_ready', { policy: name }))).to.eql([1, 1, 0]);
  });

  it('gives the age of the oldest stuck object', async () => {
    const { sum } = await leader.scrape();
    const age = (Date.now() - Date.parse(status.stuckObjects[0].since)) / 1000;
    expect(sum('kubesweep_oldest_stuck_age_seconds', { policy: 'busy' })).to.be.within(1, age);
    expect(sum('kubesweep_oldest_stuck_age_seconds', { policy: 'idle' })).to.equal(0);
  });

  it('observes the lateness of each accepted DELETE, and counts requests as the API server does', async () => {
    const { sum } = await leader.scrape();
    const accepted = cluster.targetWrites(
      ({ verb, responseStatus }) => verb === 'delete' && responseStatus.code === 200,
    );
    expect(accepted).to.have.length(5);
    expect(sum('kubesweep_api_requests_total', { verb: 'delete', code: '200' })).to.equal(5);
    expect(sum('kubesweep_delete_lateness_seconds_bucket', { policy: 'busy', le: '300' })).to.equal(5);
    expect(sum('kubesweep_delete_lateness_seconds_sum', { policy: 'busy' })).to.be.above(0);
  });

  it('names no object or namespace, and uses only labels with few values', async () => {
    expect((await leader.get('/metrics')).text).not.to.include('private');
    const labels = new Set((await leader.scrape()).series.flatMap((one) => Object.keys(one.labels)));
    expect([...labels]).to.have.members(['policy', 'kind', 'state', 'reason', 'verb', 'code', 'le']);
  });

  it('passes promtool check metrics', async () => {
    const { promtool } = await programs(['promtool']);
    const { text, type } = await leader.get('/metrics');
    expect(type).to.match(/^text\/plain; version=0\.0\.4/);
    expect(await run(promtool, ['check', 'metrics'], { input: text })).to.eql({ code: 0, stdout: '', stderr: '' });
  });

  it('has a standby that is ready, and reports no policy', async () => {
    await eventually(async () => expect(await standby.probe('/readyz')).to.equal(200));
    const [own, other] = await Promise.all([standby.scrape(), leader.scrape()]);
    expect([own.sum('kubesweep_leader'), other.sum('kubesweep_leader')]).to.eql([0, 1]);
    expect(own.series.filter(({ labels }) => labels.policy)).to.eql([]);
    expect(own.sum('kubesweep_resident_memory_bytes')).to.be.above(2 ** 20);
  });

  it("drops a deleted policy's series, and no others", async () => {
    await cluster.api.delete(policy('busy'));
    await eventually(async () => {
      const names = (await leader.scrape()).series.flatMap(({ labels }) => labels.policy ?? []);
      expect([...new Set(names)]).to.have.members(['idle', 'lost']);
    });
  });

  it('answers 404 on other paths', async () => {
    expect(await leader.probe('/debug')).to.equal(404);
  });

  it('refuses to start on an address that is taken', async () => {
    const flags = ['run', '--listen', `127.0.0.1:${leader.port}`];
    const { code, stderr } = await cluster.kubesweep(flags, { kubeconfig: cluster.account.kubeconfig });
    expect(stderr).to.match(/cannot listen.*--listen/);
    expect(code).to.equal(1);
  });

  /* One story, in which a test goes on from where the one before it ended. */
  describe('of notices, channels and freezes', () => {
    let receiver, widgets;
    const expectSum = (name, labels, check) =>
      eventually(async () => check(expect((await leader.scrape()).sum(name, { policy: widgets.ns, ...labels }), name)));
    const expectValue = (name, labels, value) => expectSum(name, labels, (sum) => sum.to.equal(value));
    const notices = (result) => ({ channel: 'team', event: 'Notice', result });

    before(async () => {
      receiver = await startReceiver();
      widgets = await scene(cluster, { prefix: 'told' });
      await cluster.grantAll([kinds.Widget], { narrow: true });
      const notify = [{ channel: 'team', events: ['Notice'] }];
      await widgets.apply({ ttl: '0s', notice: '1h', owner: 'label:team', notify });
    });
    after(() => receiver.down());

    it('shows a missing channel as down, and starts its counters at zero', async () => {
      await widgets.status({ 'Ready.reason': 'NotifyFailed' });
      await expectValue('kubesweep_channel_up', { channel: 'team' }, 0);
      await expectValue('kubesweep_messages_dropped_objects_total', { channel: 'team' }, 0);
      for (const result of ['taken', 'failed']) await expectValue('kubesweep_messages_total', notices(result), 0);
      await cluster.api.create(
        channelSecret({ type: 'webhook', url: receiver.url }, { namespace: 'kubesweep-system' }),
      );
      await expectValue('kubesweep_channel_up', { channel: 'team' }, 1);
    });

    it('counts failed attempts, and the notices that are owed meanwhile', async () => {
      receiver.answer(503);
      await widgets.addMany('private', 3, { labels: { team: 'private-team' } });
      await expectSum('kubesweep_messages_total', notices('failed'), (sum) => sum.to.be.above(0));
      await expectValue('kubesweep_channel_up', { channel: 'team' }, 0);
      await expectValue('kubesweep_policy_ready', {}, 0);
      await expectValue('kubesweep_notices', { state: 'owed' }, 3);
      await expectValue('kubesweep_notices', { state: 'given' }, 0);
    });

    it('agrees with the channel and with status once the message is taken', async () => {
      receiver.ok();
      await widgets.status({ noticed: 3 });
      await expectValue('kubesweep_notices', { state: 'given' }, 3);
      await expectValue('kubesweep_notices', { state: 'owed' }, 0);
      await expectValue('kubesweep_channel_up', { channel: 'team' }, 1);
      await expectValue('kubesweep_messages_total', notices('taken'), receiver.taken().length);
      await expectValue('kubesweep_messages_total', {}, receiver.requests.length);
    });

    it('shows as frozen, and still ready, only the policy that a freeze reaches', async () => {
      const incident = await cluster.api.create(freeze('incident', { reason: 'private', namespaces: [widgets.ns] }));
      await expectValue('kubesweep_policy_frozen', {}, 1);
      await expectValue('kubesweep_policy_ready', {}, 1);
      await expectValue('kubesweep_policy_frozen', { policy: 'idle' }, 0);
      await cluster.api.delete(incident);
      await expectValue('kubesweep_policy_frozen', {}, 0);
    });

    it('names no object, owner or URL, and passes promtool check metrics', async () => {
      const { promtool } = await programs(['promtool']);
      const { text } = await leader.get('/metrics');
      expect(text).not.to.match(/private|127\.0\.0\.1/);
      expect(await run(promtool, ['check', 'metrics'], { input: text })).to.eql({ code: 0, stdout: '', stderr: '' });
    });

    it('drops them all with the policy', async () => {
      await cluster.api.delete(policy(widgets.ns));
      await eventually(async () => expect((await leader.get('/metrics')).text).not.to.include(widgets.ns));
    });
  });

  it('counts writes to the archive from zero, stored and failed, and drops them with the policy', async () => {
    const { ns, add, apply, status } = await scene(cluster, { prefix: 'saved' });
    const writes = async () => {
      const { sum } = await leader.scrape();
      return ['stored', 'failed'].map((result) => sum('kubesweep_archive_writes_total', { policy: ns, result }));
    };
    await cluster.grantAll([kinds.Widget], { narrow: true });
    await apply({ ttl: '0s', archive: { keepFor: '1h' } });
    await status({ 'Ready.reason': 'Active' });
    expect(await writes()).to.eql([0, 0]);
    await add({ first: {} });
    await status({ deleted: 1 });
    expect(await writes()).to.eql([1, 0]);

    outputOf(await cluster.kubectl(['delete', '-n', 'kubesweep-system', 'role', 'kubesweep:archive']));
    const list = ['get', 'secrets', '-n', 'kubesweep-system', '--as', cluster.account.name];
    await eventually(async () => expect(await cluster.kubectl(list)).to.include({ code: 1 }));
    await add({ second: {} });
    await status({ failed: 1, 'Ready.reason': 'ArchiveFailed' });
    const [stored, failed] = await writes();
    expect(stored).to.equal(1);
    expect(failed).to.be.above(0);
    expect((await leader.scrape()).sum('kubesweep_policy_ready', { policy: ns })).to.equal(0);

    await cluster.api.delete(policy(ns));
    await eventually(async () => expect(await writes()).to.eql([undefined, undefined]));
  });

  it('gives the reasons for keeping, and shows a policy that cannot see what is in use as not ready', async () => {
    const { ns, add, apply, status } = await scene(cluster, { kind: kinds.ConfigMap });
    const expectGauges = (values) =>
      eventually(async () => {
        const { sum } = await leader.scrape();
        const kept = (reason) => sum('kubesweep_kept_objects', { policy: ns, reason });
        const ready = sum('kubesweep_policy_ready', { policy: ns });
        expect({ ready, InUse: kept('InUse'), Unreadable: kept('Unreadable') }).to.eql(values);
        expect(sum('kubesweep_kept_objects', { policy: ns })).to.equal(
          sum('kubesweep_objects', { policy: ns, state: 'kept' }),
        );
      });
    await cluster.grantAll([kinds.ConfigMap]);
    await cluster.api.create(podMounting(ns, 'used'));
    await add({ used: {}, junk: {} });
    const { spec } = await apply(UNUSED);
    await status({ 'Ready.reason': 'Forbidden' });
    await expectGauges({ ready: 0, InUse: 1, Unreadable: 1 });
    await cluster.grant(policy(ns, spec));
    await expectGauges({ ready: 1, InUse: 1, Unreadable: 0 });
    await cluster.api.delete(policy(ns));
    await expectGauges({ ready: undefined, InUse: undefined, Unreadable: undefined });
  });

  describe('while the API server is down', () => {
    let newcomer;
    before(async () => {
      await cluster.stopApiServer();
      newcomer = await startListening(cluster, ['--policy-selector', 'shard=none']);
      await logged(newcomer, 'cannot read policies; trying again');
    });

    it('stays live and ready, so that the outage can be scraped', async () => {
      await eventually(async () => {
        const { sum } = await leader.scrape();
        expect(sum('kubesweep_api_requests_total', { code: '0' })).to.be.above(0);
        expect(sum('kubesweep_policy_ready', { policy: 'idle' })).to.equal(0);
      });
      for (const { probe } of [leader, standby]) {
        expect([await probe('/healthz'), await probe('/readyz')]).to.eql([200, 200]);
      }
    });

    it('a process that has never reached it is live, and not ready until it does', async () => {
      expect([await newcomer.probe('/healthz'), await newcomer.probe('/readyz')]).to.eql([200, 503]);
      await cluster.startApiServer();
      await eventually(async () => expect(await newcomer.probe('/readyz')).to.equal(200));
    });
  });
});
