import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { leaveOutOfDiscovery, refuse } from '../support/faults/faults.ts';
import { FINALIZER, overlapping, RELEASE, useFaultStage } from '../support/faults/stage.ts';
import { ago, clusterWidget, configMap, gadget, kinds, policy, widget } from '../support/fixtures.ts';
import { freeze, receivedAt } from '../support/notices.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

describe('a CleanupFreeze', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget]));
  const hold = (ns, more) => cluster.api.create(freeze(ns, { reason: 'an incident', namespaces: [ns], ...more }));

  describe('on some namespaces', () => {
    const it = together();

    it('holds deletes, releases and notices there, and the policy is Frozen until it is lifted', async () => {
      const [deleting, noticing] = [await scene(cluster), await scene(cluster)];
      await deleting.add({ one: {} });
      await deleting.addTerminating({ held: { finalizers: [FINALIZER] } });
      await noticing.add({ one: {} });
      const made = await cluster.kubesweep([
        'freeze',
        '--reason',
        'an incident',
        '--namespaces',
        `${deleting.ns},${noticing.ns}`,
      ]);
      await deleting.apply({ ttl: '0s', finalizers: { ...RELEASE, stuckAfter: '3s' } });
      await noticing.apply({ ttl: '0s', notice: '1s' });
      const { Ready } = await deleting.status({ due: 1, stuck: 1, 'Ready.reason': 'Frozen', 'Ready.status': 'True' });
      expect(Ready.message).to.include('an incident');
      await noticing.status({ waiting: 1, noticed: 0, 'Ready.reason': 'Frozen' });
      expect([...deleting.writes(), ...noticing.writes()]).to.eql([]);

      const [, lift] = /To lift it: kubectl (.*)/.exec(made.stdout);
      expect(await cluster.kubectl(lift.split(' '))).to.include({ code: 0 });
      await deleting.status({ deleted: 2, finalizersRemoved: 1, 'Ready.reason': 'Active' });
      await noticing.status({ deleted: 1 });
    });

    it("costs the policy's other namespaces no turn", async () => {
      const [frozen, free] = [await scene(cluster), await scene(cluster)];
      await hold(frozen.ns);
      await frozen.addMany('held', 20);
      await frozen.apply({ ttl: '0s', namespaces: [frozen.ns, free.ns], limits: { deletesPerMinute: 1 } });
      const { Ready } = await frozen.status({ due: 20, 'Ready.reason': 'Active' });
      expect(Ready.message).to.include('Nothing is deleted in 1 of its 2 namespaces');
      await free.add({ one: {} });
      await frozen.status({ deleted: 1, due: 20 });
    });

    it('ends by itself, at the time that plan and why give', async () => {
      const { ns, add, apply, status, writes } = await scene(cluster);
      await add({ one: {} });
      const stored = await hold(ns, { until: ago(-3600) });
      await apply({ ttl: '0s' });
      await status({ 'Ready.reason': 'Frozen' });
      const { stdout } = await cluster.kubesweep(['plan', ns, '-o', 'json']);
      expect(JSON.parse(stdout).policies[0].objects[0]).to.include({
        state: 'due',
        deleteAt: stored.spec.until,
        frozenBy: ns,
      });
      expect((await cluster.kubesweep(['why', 'widget/one', '-n', ns])).stdout).to.include(
        `goes at ${stored.spec.until}`,
      );

      const until = ago(-4);
      await cluster.api.patch(stored, { spec: { until } });
      await status({ deleted: 1, 'Ready.reason': 'Active' });
      expect(receivedAt(writes()[0])).to.be.at.least(Date.parse(until));
    });

    it('holds nothing before it begins, or after it has ended', async () => {
      const { ns, sweep } = await scene(cluster);
      await hold(ns, { from: ago(-3600) });
      await cluster.api.create(freeze(`${ns}-past`, { reason: 'over', until: ago(1) }));
      await sweep({ spec: { ttl: '0s' }, goes: { one: {} } });
    });

    it('stops a teardown between its steps', async () => {
      const name = await cluster.newNamespace('preview');
      const first = await cluster.api.create(gadget(name, 'first', { finalizers: [FINALIZER] }));
      await cluster.api.create(configMap(name, 'second'));
      const teardown = { steps: [kinds.Gadget, kinds.ConfigMap].map((kind) => ({ targets: [kind] })) };
      await cluster.enforce(name, { targets: [kinds.Namespace], namespaces: [name], ttl: '0s', teardown });
      await cluster.expectStatus(name, { pending: 1 });
      const stored = await hold(name);
      await cluster.expectStatus(name, { 'Ready.reason': 'Frozen' });
      await cluster.api.patch(first, { metadata: { finalizers: null } });
      await scene(cluster).then(({ sweep }) => sweep({ spec: { ttl: '2s' }, goes: { later: {} } }));
      expect(await cluster.names(kinds.ConfigMap, name)).to.eql(['second']);
      await cluster.api.delete(stored);
      await cluster.expectStatus(name, { deleted: 1 });
    });

    it('is not lifted by a policy that tidies up freezes', async () => {
      for (const [name, until] of [
        ['tidy-over', ago(1)],
        ['tidy-on', ago(-3600)],
      ]) {
        await hold(name, { until });
      }
      const targets = [{ apiVersion: 'kubesweep.io/v1', kind: 'CleanupFreeze' }];
      await cluster.enforce('tidy', { targets, names: ['tidy-*'], ttl: '0s' });
      await cluster.expectStatus('tidy', { deleted: 1, due: 1 });
      expect(await cluster.api.get(freeze('tidy-on'))).to.be.an('object');
    });

    it('may be read by every user, and written by none', async () => {
      const { kubeconfig } = await cluster.user('nobody');
      expect(await cluster.kubectl(['get', 'cleanupfreezes'], { kubeconfig })).to.include({ code: 0 });
      const { code, stderr } = await cluster.kubesweep(['freeze', '--reason', 'mine'], { kubeconfig });
      expect([code, stderr.includes('forbidden')]).to.eql([1, true]);
    });

    it('is made with a warning if a glob matches no namespace', async () => {
      const ns = await cluster.newNamespace();
      const { code, stderr } = await cluster.kubesweep([
        'freeze',
        '--name',
        ns,
        '--reason',
        'typo',
        '--namespaces',
        `${ns},mistyped-*`,
      ]);
      await cluster.api.delete(freeze(ns));
      expect([code, stderr]).to.eql([0, 'Warning: no namespace matches mistyped-* now. Check its spelling\n']);
    });

    it('does not hide a channel that fails', async () => {
      const { ns, apply, status } = await scene(cluster);
      await cluster.api.create(freeze(ns, { reason: 'an incident', namespaces: [ns] }));
      await apply({ ttl: '0s', notify: [{ channel: 'missing' }] });
      await eventually(async () =>
        expect((await status({ 'Ready.reason': 'Frozen' })).Ready.message).to.include(
          'Also, the channel missing fails',
        ),
      );
      for (const made of [policy(ns), freeze(ns)]) await cluster.api.delete(made);
    });

    it('is refused alike by the API server and by validate', async () => {
      const reason = 'why';
      for (const spec of [
        {},
        { reason: '' },
        { reason, namespace: ['a'] },
        { reason, namespaces: [] },
        { reason, until: '2027-01-05' },
        { reason, from: '2027-01-05T10:00:00Z', until: '2027-01-05T11:00:00+02:00' },
      ]) {
        const input = JSON.stringify(freeze('bad', spec));
        expect(await cluster.api.create(JSON.parse(input)).catch(({ status }) => status), input).to.equal(422);
        expect(await cluster.kubesweep(['validate', '-f', '-'], { input }), input).to.include({ code: 1 });
      }
    });
  });

  describe('on everything', () => {
    for (const [what, spec, words] of [
      ['with no namespaces', { reason: 'all stop' }, 'all stop'],
      ['that is invalid', { reason: 'typo', namespaces: ['elsewhere'], until: '2027-02-30T00:00:00Z' }, 'spec.until'],
    ]) {
      it(`${what} holds cluster-scoped objects too, and leaves a dry run as it is`, async () => {
        const { ns, apply, status } = await scene(cluster);
        const stored = await cluster.api.create(freeze('all', spec));
        await cluster.api.create(clusterWidget(ns));
        await apply({ ttl: '0s', dryRun: true });
        await cluster.enforce(`${ns}-wide`, { targets: [kinds.ClusterWidget], names: [ns], ttl: '0s' });
        const { Ready } = await cluster.expectStatus(`${ns}-wide`, { due: 1, deleted: 0, 'Ready.reason': 'Frozen' });
        expect(Ready.message).to.include(words);
        await status({ 'Ready.reason': 'DryRun' });
        await cluster.api.delete(stored);
        await cluster.expectStatus(`${ns}-wide`, { deleted: 1 });
      });
    }

    it('ends when its CRD is removed', async () => {
      const { ns, add, apply, status } = await scene(cluster);
      await hold(ns);
      await add({ one: {} });
      await apply({ ttl: '0s' });
      await status({ 'Ready.reason': 'Frozen' });
      expect(await cluster.kubectl(['delete', 'crd', 'cleanupfreezes.kubesweep.io'])).to.include({ code: 0 });
      await status({ deleted: 1, 'Ready.reason': 'Active' });
      await eventually(async () =>
        expect((await cluster.kubesweep(['freeze', '--reason', 'now'])).stderr).to.include('lacks the CRD'),
      );
      await cluster.api.create(widget(ns, 'two'));
      await status({ deleted: 2 });
      await cluster.api.delete(policy(ns));
    });
  });
});

describe('a CleanupFreeze, under faults', () => {
  const { cluster, stage } = useFaultStage();
  const it = overlapping();

  it('stops a running sweep behind a silent watch', async () => {
    const scene = await stage({ spec: { limits: { deletesPerMinute: 300 } } });
    const { ns, proxy } = scene;
    await scene.start();
    for (const watch of await scene.watches('cleanupfreezes')) watch.silence();
    await scene.createMany(1, 'first');
    await scene.expectStatus({ deleted: 1 });
    const stored = await cluster.api.create(freeze(ns, { reason: 'stop', namespaces: [ns] }));
    await scene.createMany(40, 'due');
    // Five a second, for two seconds. A busy machine can only send fewer.
    await scene.until(async () =>
      expect((await scene.expectStatus({ 'Ready.reason': 'Frozen' })).due).to.be.at.least(29),
    );
    expect(proxy.requests({ verb: 'delete' }).length).to.be.at.most(12);
    await cluster.api.delete(stored);
    for (const watch of proxy.open({ resource: 'cleanupfreezes' })) watch.cut();
    await scene.settle({ deleted: 41 });
  });

  it('still holds while discovery leaves its kind out', async () => {
    const scene = await stage({ due: 1 });
    const { ns, proxy } = scene;
    const stored = await cluster.api.create(freeze(ns, { reason: 'stop', namespaces: [ns] }));
    await scene.start();
    await scene.expectStatus({ 'Ready.reason': 'Frozen' });
    const gap = proxy.inject({ path: '/apis' }, leaveOutOfDiscovery('CleanupFreeze'));
    await scene.until(() => expect(gap.hits).to.be.above(2));
    expect(proxy.requests({ verb: 'delete' })).to.eql([]);
    await cluster.api.delete(stored);
    await scene.settle({ deleted: 1 });
  });

  for (const [status, reason] of [
    [403, 'Forbidden'],
    [500, 'ListFailed'],
  ]) {
    it(`stops all deletes while a list of them gets ${status}`, async () => {
      const { proxy, start, expectStatus, settle } = await stage({ due: 3 });
      const fault = proxy.inject({ resource: 'cleanupfreezes' }, refuse(status));
      await start();
      const { Ready } = await expectStatus({ due: 3, 'Ready.reason': reason });
      expect(Ready.message).to.include('cleanupfreezes.kubesweep.io');
      expect(proxy.requests({ verb: 'delete' })).to.eql([]);
      fault.lift();
      await settle({ deleted: 3 });
    });
  }
});
