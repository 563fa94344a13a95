import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import { expectOnlyImpersonated } from '../support/confinement.ts';
import { configMap, freeze, job, kinds, manifest, ownedBy, teamPolicy, widget } from '../support/fixtures.ts';
import { channelSecret } from '../support/messages.ts';
import { roleWith } from '../support/rbac.ts';
import { startReceiver } from '../support/receiver.ts';
import { requestsIn } from '../support/requests.ts';
import { installWithTenants, team } from '../support/teams.ts';
import { startListening } from '../support/telemetry.ts';
import { together } from '../support/together.ts';
import { secret, usable } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const NOW = { ttl: '0s' };

describe('a NamespacedCleanupPolicy', () => {
  // With this on, as in Kubernetes 1.30, the audit log shows every watch as ended at once.
  const apiServerFlags = ['--feature-gates=APIServingWithRoutine=false'];
  const cluster = useCluster({ install: installWithTenants, apiServerFlags });
  let operator, allowed, other;
  before(async () => {
    [allowed, other] = await Promise.all([startReceiver(), startReceiver()]);
    operator = await startListening(cluster, ['--tenants', '--tenant-channel-host', new URL(allowed.url).host]);
  });
  after(() => Promise.all([allowed?.down(), other?.down()]));

  describe('of a team that is admin in its namespace', () => {
    const it = together(4);
    after(() => expectOnlyImpersonated(cluster));

    it('is Forbidden, with the command, until the team grants it, and then sweeps that namespace alone', async () => {
      const [own, neighbour] = await Promise.all([team(cluster), team(cluster)]);
      await Promise.all([own.add('old'), neighbour.add('old')]);
      await own.apply(NOW);
      const { Ready } = await own.status({ 'Ready.reason': 'Forbidden', matched: 0 });
      expect(Ready.message).to.include(`cannot list configmaps in "${own.ns}"`).and.include('kubesweep rbac');
      await own.grant(NOW);
      await own.status({ 'Ready.reason': 'Active', deleted: 1, keptBy: { Protected: 1 } });
      expect([await own.left(), await neighbour.left()]).to.eql([[], ['old']]);
      expect((await own.kubectl(['get', 'nssweep'])).stdout).to.match(/own +True +Active +1 +1/);
      expect(operator.logs.find(({ policy, name }) => policy === `${own.ns}/own` && name === 'old')).to.include({
        message: 'deletion accepted',
      });
      expect((await operator.scrape()).sum('kubesweep_deleted_total', { policy: `${own.ns}/own` })).to.equal(1);
      await eventually(async () => expect((await own.kubectl(['get', 'events'])).stdout).to.include('Swept'));
    });

    it("gets nothing from the operator's own right to Jobs", async () => {
      const own = await team(cluster, { kind: kinds.Job });
      await cluster.api.create(job(own.ns, 'build'));
      await own.apply({ ...NOW, where: "object.spec.template.spec.containers[0].image == 'busybox'" });
      await own.status({ 'Ready.reason': 'Forbidden', matched: 0, deleted: 0 });
      expect(await own.left()).to.eql(['build']);
    });

    it('cannot be granted a kind that the team may not delete, and rbac says so', async () => {
      const own = await team(cluster, { kind: kinds.Widget });
      const printed = await own.kubesweep(['rbac', '-f', '-'], { input: JSON.stringify(own.policy(NOW)) });
      expect(printed.stderr).to.include('you may not list, watch, delete widgets.example.com');
      expect((await own.kubectl(['apply', '-f', '-'], { input: printed.stdout })).stderr).to.include(
        'not currently held',
      );
    });

    it('takes the wildcard, over the kinds that the team may delete', async () => {
      const own = await team(cluster, { kind: kinds.any });
      const labels = { scratch: 'true' };
      const [, , stays] = await cluster.api.createAll(
        [configMap, secret, widget].map((make) => make(own.ns, 'a', { labels })),
      );
      await own.enforce({ ...NOW, selector: { matchLabels: labels } });
      const { Ready } = await own.status({ 'Ready.reason': 'Active', deleted: 2 });
      expect(Ready.message).to.include('widgets.example.com');
      expect(await cluster.api.get(stays)).not.to.equal(undefined);
    });

    it('names and releases only the blockers that its account may see', async () => {
      const own = await team(cluster);
      const finalizers = ['example.com/dead'];
      const owner = await cluster.api.create(own.ref('owner'));
      const ownerReferences = [ownedBy(owner, { blockOwnerDeletion: true })];
      const hidden = await cluster.api.create(widget(own.ns, 'classified', { finalizers, ownerReferences }));
      await cluster.api.create(secret(own.ns, 'visible', { finalizers, ownerReferences }));
      await collectorCaughtUp(cluster.api, kinds.Widget);
      await collectorCaughtUp(cluster.api, usable.Secret);
      const remove = [{ name: finalizers[0], after: '0s' }];
      await own.enforce({
        ...NOW,
        names: ['owner'],
        propagationPolicy: 'Foreground',
        finalizers: { stuckAfter: '1s', remove },
      });
      const status = await own.status({ stuck: 1, finalizersRemoved: 1 });
      expect(JSON.stringify(status)).not.to.include('classified');
      expect((await cluster.api.get(hidden)).metadata.finalizers).to.eql(finalizers);
    });

    for (const [taken, verbs] of [
      ['to read', ['delete']],
      ['to delete', ['list', 'watch']],
    ]) {
      it(`stops when its right ${taken} is taken away, though its watch is open`, async () => {
        const own = await team(cluster);
        await own.add('first');
        await own.enforce({ ...NOW, names: ['first', 'second'] });
        await own.status({ deleted: 1, 'Ready.reason': 'Active' });
        await cluster.api.apply(
          roleWith(own.ns, 'kubesweep:tenant:own', [{ apiGroups: [''], resources: ['configmaps'], verbs }]),
        );
        const as = `--as=system:serviceaccount:${own.ns}:kubesweep-tenant`;
        const lost = verbs.includes('list') ? 'delete' : 'list';
        await eventually(async () =>
          expect((await own.kubectl(['auth', 'can-i', lost, 'cm', as])).stdout).to.match(/^no/),
        );
        await own.add('second');
        const { Ready } = await own.status({ 'Ready.reason': 'Forbidden', deleted: 1 });
        expect(Ready.message).to.include('kubesweep rbac');
        expect(await own.left()).to.eql(['second']);
      });
    }

    it('shows in no status what its open watch learns after the right has gone', async () => {
      const own = await team(cluster, { kind: usable.Secret });
      await own.enforce({ where: "object.?data.?pin.orValue('') == 'MTIzNA=='" });
      await own.status({ 'Ready.reason': 'Active', matched: 0 });
      await cluster.api.delete(roleWith(own.ns, 'kubesweep:tenant:own'));
      const as = `--as=system:serviceaccount:${own.ns}:kubesweep-tenant`;
      await eventually(async () =>
        expect((await own.kubectl(['auth', 'can-i', 'list', 'secrets', as])).stdout).to.match(/^no/),
      );
      await cluster.api.create(own.ref('pin', { data: { pin: btoa('1234') } }));
      await own.status({ 'Ready.reason': 'Forbidden' });
      const written = cluster.audit(
        ({ objectRef }) => objectRef?.namespace === own.ns && objectRef.subresource === 'status',
      );
      expect([...new Set(written.map(({ requestObject }) => requestObject.status.matched))]).to.eql([0]);
    });

    it('is refused a cluster-scoped kind, another namespace, and the fields that reach further', async () => {
      const own = await team(cluster, { kind: kinds.Namespace });
      await own.apply(NOW);
      const { Ready } = await own.status({ 'Ready.reason': 'InvalidSpec' });
      expect(Ready.message).to.include('Namespace is cluster-scoped');
      for (const field of [{ namespaces: ['default'] }, { keepInUse: true }, { archive: { keepFor: '1d' } }]) {
        const input = JSON.stringify(own.policy({ ...NOW, targets: [kinds.ConfigMap], ...field }, 'wide'));
        expect((await own.kubectl(['apply', '-f', '-'], { input })).stderr).to.include(
          field.keepInUse ? 'is only for a CleanupPolicy' : 'unknown or empty field',
        );
        expect((await own.kubesweep(['validate', '-f', '-'], { input })).stderr).to.include(
          'is only for a CleanupPolicy',
        );
      }
      expect(own.requests()).to.eql([]);
    });

    it('does not run in a protected namespace, whatever it was granted', async () => {
      await cluster.api.create(teamPolicy('kubesweep-system', 'inside', { ...NOW, targets: [usable.Secret] }));
      const { Ready } = await cluster.expectStatus('kubesweep-system/inside', { 'Ready.reason': 'InvalidSpec' });
      expect(Ready.message).to.include('"kubesweep-system" is protected');
      expect(cluster.audit(({ impersonatedUser }) => impersonatedUser?.username.includes(':kubesweep-system:'))).to.eql(
        [],
      );
    });

    it('is bound by a freeze, and by a keep mark on its Namespace', async () => {
      const own = await team(cluster);
      const frozen = await cluster.api.create(freeze(own.ns, { reason: 'audit', namespaces: [own.ns] }));
      await own.add('old');
      await own.enforce({ ...NOW, names: ['old'] });
      await own.status({ 'Ready.reason': 'Frozen', due: 1 });
      const namespace = manifest('v1', 'Namespace', undefined, own.ns);
      await cluster.api.patch(namespace, { metadata: { labels: { 'kubesweep.io/keep': 'true' } } });
      await own.status({ keptBy: { KeepMark: 1 } });
      await cluster.api.delete(frozen);
      await own.status({ 'Ready.reason': 'Active', keptBy: { KeepMark: 1 }, deleted: 0 });
    });

    it('gives notice through its own channel, and plan, why and extend work with the rights of the team', async () => {
      const own = await team(cluster);
      await cluster.api.create(
        channelSecret({ type: 'webhook', url: `${allowed.url}/${own.ns}` }, { namespace: own.ns }),
      );
      await own.add('old');
      await own.enforce({ ...NOW, names: ['old'], notice: '1h', warnBefore: '1h', notify: [{ channel: 'team' }] });
      await own.status({ noticed: 1, 'Ready.reason': 'Active' });
      const { annotations } = (await cluster.api.get(own.ref('old'))).metadata;
      expect(annotations).to.have.keys('tenant-notice.kubesweep.io/own');
      const { body } = allowed.requests.find(({ path }) => path === `/${own.ns}`);
      expect(body.source).to.equal(`/apis/kubesweep.io/v1/namespaces/${own.ns}/namespacedcleanuppolicies/own`);

      const { deleteAt } = JSON.parse(annotations['tenant-notice.kubesweep.io/own']);
      const plan = await own.kubesweep(['plan', 'own', '-o', 'json']);
      expect(plan.code, plan.stderr).to.equal(0);
      expect(JSON.parse(plan.stdout).policies[0]).to.deep.nested.include({
        name: `${own.ns}/own`,
        'objects[0].deleteAt': deleteAt,
      });
      expect((await own.kubesweep(['why', 'cm/old'])).stdout).to.include(`${own.ns}/own: waiting until ${deleteAt}`);
      const extended = await own.kubesweep(['extend', 'cm/old', '--by', '2d']);
      expect(extended.stdout, extended.stderr).to.include(`The policy ${own.ns}/own now deletes it at`);
      await own.status({ noticed: 0, waiting: 1 });
    });

    it("plans a file that names no namespace in the context's, and refuses one that -n contradicts", async () => {
      const own = await team(cluster);
      await own.add('old');
      const input = JSON.stringify(teamPolicy(undefined, 'new', { ...NOW, targets: [kinds.ConfigMap] }));
      const { stdout, code } = await own.kubesweep(['plan', '-f', '-'], { input });
      expect([code, stdout.split('\n')[0]]).to.eql([0, `NamespacedCleanupPolicy ${own.ns}/new`]);
      expect(stdout).to.match(/^due +ConfigMap +\S+ +old/m);
      const other = await own.kubesweep(['plan', '-f', '-', '-n', 'default'], {
        input: JSON.stringify(own.policy(NOW)),
      });
      expect(other.stderr).to.include('but -n gives another');
    });

    it("reaches no host that the operator does not allow, and none of the operator's channels", async () => {
      const own = await team(cluster);
      await cluster.api.createAll([
        channelSecret({ type: 'webhook', url: other.url }, { namespace: own.ns, name: 'elsewhere' }),
        channelSecret(
          { type: 'webhook', url: `${allowed.url}/platform` },
          { namespace: 'kubesweep-system', name: 'platform' },
        ),
      ]);
      await own.add('old');
      await own.enforce({ ...NOW, notice: '1s', notify: [{ channel: 'elsewhere' }, { channel: 'platform' }] });
      await own.status({ 'Ready.reason': 'NotifyFailed', noticed: 0, deleted: 0 });
      await eventually(async () => {
        const { Ready } = await cluster.status(`${own.ns}/own`);
        expect(Ready.message)
          .to.include('--tenant-channel-host does not allow')
          .and.include(`${own.ns}/platform does not exist`);
      });
      expect([...other.requests, ...allowed.requests.filter(({ path }) => path === '/platform')]).to.eql([]);
    });

    it('does nothing as the 21st of its namespace, until an older one goes', async () => {
      const own = await team(cluster);
      await own.grant(NOW);
      await own.add('old');
      const idle = Array.from({ length: 20 }, (_, index) => own.policy({ ttl: '1d' }, `p-${index}`));
      await cluster.api.createAll(idle);
      await cluster.api.create(own.policy(NOW, 'a-late'));
      await own.status({ 'Ready.reason': 'TooManyPolicies', deleted: 0 }, 'a-late');
      await own.status({ 'Ready.reason': 'Active' }, 'p-19');
      await cluster.api.delete(idle[0]);
      await own.status({ 'Ready.reason': 'Active', deleted: 1 }, 'a-late');
    });

    it('leaves no watch and no metric when its namespace is deleted', async () => {
      const own = await team(cluster);
      await own.add('old');
      await own.enforce(NOW);
      await own.status({ deleted: 1 });
      const series = async () =>
        (await operator.scrape()).series.filter(({ labels }) => labels.policy === `${own.ns}/own`);
      expect(await series()).not.to.eql([]);
      // One on its ConfigMaps, and one for each kind of workload.
      expect(requestsIn(own.requests()).open()).to.have.length(9);
      await cluster.api.delete(manifest('v1', 'Namespace', undefined, own.ns));
      await eventually(async () => expect([await series(), requestsIn(own.requests()).open()]).to.eql([[], []]));
    });
  });

  describe("beside the platform's policies", () => {
    it("learns nothing from the platform's watch on the same kind, and a notice of one is not the other's", async () => {
      const own = await team(cluster);
      await own.add('old');
      await cluster.enforce('own', {
        ...NOW,
        targets: [kinds.ConfigMap],
        namespaces: [own.ns],
        names: ['old'],
        notice: '1h',
      });
      await cluster.expectStatus('own', { noticed: 1 });
      await own.apply({ ...NOW, names: ['old'], notice: '1h' });
      await own.status({ 'Ready.reason': 'Forbidden', matched: 0, noticed: 0 });
      await own.grant({ ...NOW, notice: '1h' });
      await own.status({ noticed: 1 });
      const { annotations } = (await cluster.api.get(own.ref('old'))).metadata;
      expect(annotations).to.have.keys('notice.kubesweep.io/own', 'tenant-notice.kubesweep.io/own');
      const { stdout } = await own.kubesweep(['extend', 'cm/old', '--by', '1d']);
      expect(stdout)
        .to.include('The policy own now deletes it no earlier than')
        .and.include(`${own.ns}/own now deletes it at`);
    });

    it('is not served without --tenants, and the operator then asks nothing about it', async () => {
      await operator.stop();
      const before = cluster.audit().length;
      const own = await team(cluster);
      await own.add('old');
      await own.enforce(NOW);
      cluster.startOperator([]);
      await cluster.enforce('witness', { targets: [kinds.Job], namespaces: [own.ns], ttl: '1d' });
      await cluster.expectStatus('witness', { 'Ready.reason': 'Active' });
      const asked = cluster
        .audit()
        .slice(before)
        .filter(({ user, stage }) => user.username === cluster.account.name && stage);
      const isNew = ({ requestReceivedTimestamp: at }) =>
        Date.parse(at) > Date.parse(cluster.operators[1].logs[0].time);
      expect(
        asked.filter(isNew).filter((event) => event.impersonatedUser || /namespacedclean/.test(event.requestURI)),
      ).to.eql([]);
      expect((await own.kubesweep(['plan', 'own'])).stdout).to.include('Is kubesweep running, with --tenants?');
    });
  });
});
