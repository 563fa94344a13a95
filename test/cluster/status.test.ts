import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { crd, kinds, manifest, policy } from '../support/fixtures.ts';
import { logged } from '../support/logged.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { consistently, eventually } from '../support/wait.ts';

const Secret = { apiVersion: 'v1', kind: 'Secret' };
const Relic = { apiVersion: 'example.com/v1', kind: 'Relic' };
const held = { finalizers: ['example.com/dead'] };
const release = { finalizers: { stuckAfter: '0s', remove: [{ name: 'example.com/dead', after: '0s' }] } };
const many = (count, prefix = 'w') =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}-${i}`, {}]));
const sentAt = ({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp);

describe('what the operator reports', () => {
  const cluster = useCluster({ crds: [crd(Relic.apiVersion, Relic.kind)] });
  before(() => cluster.grantAll([kinds.Widget, Secret], { narrow: true }));

  const statusWrites = (name) =>
    cluster.audit(
      ({ verb, objectRef }) => verb !== 'get' && objectRef?.name === name && objectRef.resource === 'cleanuppolicies',
    );
  const events = (name) =>
    cluster.api.list({ apiVersion: 'v1', kind: 'Event' }, { fieldSelector: `involvedObject.name=${name}` });
  const stopOperator = () => cluster.operators.at(-1).stop();

  describe('in one run', () => {
    before(() => void cluster.startOperator(['--log-level', 'debug']));
    after(stopOperator);
    const it = together();

    it('names a missing right, counts nothing for a 403, and goes on once the right is granted', async () => {
      const s = await scene(cluster, { kind: Relic });
      await s.add({ one: {} });
      const applied = await s.apply({ ttl: '0s' });
      const blind = await s.status({ 'Ready.status': 'False', 'Ready.reason': 'Forbidden', matched: 0 });
      expect(blind.Ready.message).to.match(/cannot list relics\.example\.com.*kubesweep rbac/);

      await cluster.grant(policy(s.ns, { targets: [Relic] }));
      const refused = await s.status({ 'Ready.reason': 'Forbidden', failed: 1, deleted: 0 });
      expect(refused.Ready.message).to.include(`cannot delete relics.example.com in "${s.ns}"`);
      expect(refused.failures[0]).to.include({ ...Relic, namespace: s.ns, name: 'one' });

      await cluster.grant(applied);
      expect(await s.status({ deleted: 1, failed: 0, 'Ready.reason': 'Active' })).not.to.have.property('failures');
    });

    it('shows a refused DELETE with the words of the server, and sweeps the rest', async () => {
      const s = await scene(cluster);
      const admission = (kind, spec) =>
        manifest('admissionregistration.k8s.io/v1', kind, undefined, 'legal-hold', { spec });
      const resourceRules = [
        { apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['widgets'], operations: ['DELETE'] },
      ];
      const validations = [
        { expression: "oldObject.metadata.name != 'evidence'", message: 'under legal hold', reason: 'Forbidden' },
      ];
      const [evidence] = await s.add({ evidence: {}, rubbish: {} });
      await cluster.api.createAll([
        admission('ValidatingAdmissionPolicy', { matchConstraints: { resourceRules }, validations }),
        admission('ValidatingAdmissionPolicyBinding', { policyName: 'legal-hold', validationActions: ['Deny'] }),
      ]);
      const rehearse = () => cluster.api.delete(evidence, { dryRun: ['All'] }).catch((error) => error);
      await eventually(async () => expect((await rehearse()).status).to.equal(403));

      await s.apply({ ttl: '0s' });
      const { failures } = await s.status({ deleted: 1, failed: 1, 'Ready.reason': 'DeleteFailed' });
      expect(failures[0].message).to.include('under legal hold');
      await eventually(() => expect(s.writes()).to.have.length.above(2));
      await s.status({ deleted: 1, failed: 1 });
    });

    it('prints every count in the columns of kubectl get', async () => {
      const s = await scene(cluster);
      await s.addTerminating({ a: held, b: held });
      const stays = { young: { annotations: { 'kubesweep.io/expires': '2999-01-01' } } };
      await s.add({ ...many(3), ...stays });
      await s.apply({ ttl: '0s' });
      const status = await s.status({ deleted: 3, pending: 2 });
      expect(status).to.include({ matched: 3, waiting: 1, kept: 0, due: 0, stuck: 0, failed: 0, finalizersRemoved: 0 });
      expect(status.conditions.map(({ type }) => type)).to.eql(['Ready', 'Stuck']);

      const table = async (...flags) =>
        (await cluster.kubectl(['get', 'sweep', s.ns, ...flags])).stdout.replace(/ +/g, ' ');
      await eventually(async () => {
        expect(await table()).to.include(
          `NAME READY STATUS MATCHED DELETED PENDING STUCK AGE\n${s.ns} True Active 3 3 2 0 `,
        );
        expect(await table('-o', 'wide'))
          .to.include('STUCK WAITING KEPT DUE FAILED NEXT SWEEP AGE\n')
          .and.include(' 3 3 2 0 1 0 0 0 2999-01-01T00:00:00Z ');
      });
    });

    it('logs one line for each deletion, and sums a sweep up in one event on the policy', async () => {
      const s = await scene(cluster);
      const created = await s.add(many(12));
      const start = Date.now();
      const { metadata } = await s.apply({ ttl: '0s' });
      await s.status({ deleted: 12 });
      const lines = s.logs('deletion accepted');
      expect(lines.map(({ name, uid }) => [name, uid])).to.have.deep.members(
        created.map(({ metadata: { name, uid } }) => [name, uid]),
      );
      for (const line of lines) {
        expect(line)
          .to.include({ level: 'info', ...kinds.Widget, namespace: s.ns })
          .and.have.property('reason')
          .that.matches(/^ttl /);
      }

      await eventually(async () => expect(await events(s.ns)).not.to.eql([]));
      await s.add({ straggler: {} });
      await s.status({ deleted: 13 });
      const [event, ...more] = await events(s.ns);
      expect(event).to.nested.include({ type: 'Normal', reason: 'Swept', 'involvedObject.uid': metadata.uid });
      expect(event.message).to.match(/^Deleted \d+ objects?, confirmed gone$/);
      expect(more, 'at most one more a minute').to.have.length.at.most((Date.now() - start) / 60_000);
    });

    it('records events for what is stuck, what is released and what is wrong', async () => {
      const s = await scene(cluster);
      const told = (news) =>
        eventually(async () =>
          expect((await events(s.ns)).map(({ type, reason }) => `${type} ${reason}`)).to.include(news),
        );
      await s.addTerminating({ one: held });
      await s.apply({ finalizers: { stuckAfter: '0s' } });
      await told('Warning Stuck');
      await s.apply(release);
      await told('Normal FinalizersRemoved');
      await s.apply({ schedule: '0 0 31 4 *' });
      await told('Warning InvalidSpec');
    });

    it('counts an object once when two policies want it gone', async () => {
      const s = await scene(cluster);
      await s.apply({ ttl: '0s' });
      await cluster.api.apply(
        policy('twin', { targets: [kinds.Widget], namespaces: [s.ns], ttl: '0s', ...cluster.defaults }),
      );
      await cluster.expectStatus('twin', { 'Ready.reason': 'Active' });
      await s.add(many(40));
      await s.left([]);
      const total = async () => (await cluster.status(s.ns)).deleted + (await cluster.status('twin')).deleted;
      await eventually(async () => expect(await total()).to.equal(40));
      await consistently(async () => expect(await total()).to.equal(40), 2500);
      expect(s.writes()).to.have.length(40);
    });

    it('starts from zero when a policy is made again under the same name', async () => {
      const s = await scene(cluster);
      await s.sweep({ spec: { ttl: '0s' }, goes: many(2) });
      await cluster.api.delete(policy(s.ns));
      await s.apply({ ttl: '0s' });
      await s.status({ deleted: 0, 'Ready.reason': 'Active' });
    });

    it('never writes a spec or a finalizer on a policy, and deletes nothing when the policy goes', async () => {
      const s = await scene(cluster);
      await s.add({ one: {} });
      const applied = await s.apply({ ttl: '0s', schedule: '0 0 29 2 *' });
      await s.status({ due: 1 });
      const stored = await cluster.api.get(applied);
      expect(stored.spec).to.eql({
        targets: [kinds.Widget],
        namespaces: [s.ns],
        ttl: '0s',
        schedule: '0 0 29 2 *',
        ...cluster.defaults,
      });
      expect(stored.metadata).to.include({ generation: 1 }).and.not.have.property('finalizers');
      await cluster.api.delete(applied);
      expect(await cluster.api.get(applied)).to.equal(undefined);
      await consistently(() => expect(s.writes()).to.eql([]), 2500);
    });

    it("lets nothing of an object's contents reach a log, an event or a status", async () => {
      const planted = 'hunter2-planted';
      const s = await scene(cluster, { kind: Secret });
      const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': planted, note: planted };
      const secret = { annotations, data: { password: btoa(planted) } };
      await s.add({ plain: secret, slow: { ...secret, ...held } });
      await s.add({ garbled: { ...secret, annotations: { ...annotations, 'kubesweep.io/ttl': 'soon' } } });
      const seen = [];
      for (const [spec, counts] of [
        [{ since: 'field:data.password' }, { kept: 3 }],
        [{ since: 'annotation:note' }, { kept: 3 }],
        [{ dryRun: true }, { due: 2 }],
        [{ finalizers: { stuckAfter: '0s' } }, { deleted: 1, stuck: 1 }],
        [release, { deleted: 2, kept: 1 }],
      ]) {
        await s.apply({ ttl: '0s', ...spec });
        seen.push(await s.status(counts));
      }
      const told = JSON.stringify([seen, statusWrites(s.ns), await events(s.ns), cluster.operators[0].output]);
      expect(told).to.include('garbled').and.not.include(planted).and.not.include(btoa(planted));
    });
  });

  describe('across runs', () => {
    beforeEach(() => cluster.api.request('DELETE', '/apis/kubesweep.io/v1/cleanuppolicies'));
    afterEach(stopOperator);

    it('keeps its totals through an edit and a restart, and writes no status at rest', async () => {
      const s = await scene(cluster);
      cluster.startOperator();
      await s.addTerminating({ released: held, stuck: { finalizers: ['example.com/other'] } });
      await s.add(many(2));
      await s.apply({ ttl: '0s', ...release });
      await s.status({ deleted: 3, finalizersRemoved: 1 });
      await s.apply({ ttl: '1s', ...release });
      await s.status({
        deleted: 3,
        finalizersRemoved: 1,
        'stuckObjects[0].reason': 'Finalizer',
        'Ready.reason': 'Active',
      });
      await stopOperator();

      await s.add({ meanwhile: {} });
      cluster.startOperator();
      await s.status({
        deleted: 4,
        finalizersRemoved: 1,
        'stuckObjects[0].reason': 'Finalizer',
        'Ready.reason': 'Active',
      });
      const restingSince = Date.now();
      await cluster.api.patch(s.ref('stuck'), { metadata: { labels: { irrelevant: 'change' } } });
      await consistently(
        () => expect(statusWrites(s.ns).filter((write) => sentAt(write) > restingSince)).to.eql([]),
        5000,
      );
    });

    it('holds all policies together to --max-deletes-per-second, and writes status at most every 2 s', async () => {
      const scenes = [await scene(cluster), await scene(cluster)];
      for (const s of scenes) await s.add(many(25)).then(() => s.apply({ ttl: '0s' }));
      const operator = cluster.startOperator(['--max-deletes-per-second', '10']);
      for (const s of scenes) await s.status({ deleted: 25 });
      // Load can delay a write, and so bring two together, but can bring none ahead of its turn.
      const start = Date.parse((await logged(operator, 'starting')).time);
      const expectPace = (writes, gap) => {
        for (const [turn, time] of writes.map(sentAt).sort().entries()) expect(time - start).to.be.at.least(turn * gap);
      };
      expectPace(
        scenes.flatMap((s) => s.writes()),
        100,
      );
      const writes = statusWrites(scenes[0].ns).filter(({ responseStatus }) => responseStatus.code === 200);
      // The pause begins with the reply, so here no delay can shorten it. The stamps are cut to milliseconds.
      for (const [i, write] of writes.slice(1).entries()) expect(sentAt(write) - sentAt(writes[i])).to.be.above(1990);
    });

    it('spares a new object that took the name of one that fell due', async () => {
      const s = await scene(cluster);
      const operator = cluster.startOperator();
      await s.apply({ trustMarks: ['kubesweep'] });
      await s.status({ 'Ready.reason': 'Active' });
      const [old] = await s.add({ reused: { annotations: { 'kubesweep.io/ttl': '1d' } } });
      await s.status({ waiting: 1 });

      // When it wakes, the operator first reads that the object is due, and only then that it was replaced.
      operator.kill('SIGSTOP');
      await cluster.api.patch(old, { metadata: { annotations: { 'kubesweep.io/ttl': '0s' } } });
      await cluster.api.delete(old);
      const [fresh] = await s.add({ reused: {}, witness: { annotations: { 'kubesweep.io/ttl': '0s' } } });
      operator.kill('SIGCONT');
      await s.status({ deleted: 1, waiting: 1, matched: 1 });
      expect(await cluster.api.get(fresh)).to.eql(fresh);
    });

    it('writes to no target under --dry-run, whatever the policy says, and logs what would go', async () => {
      const s = await scene(cluster);
      await s.add({ old: {} });
      await s.addTerminating({ ending: held });
      await s.apply({ ttl: '0s', dryRun: false, ...release });
      cluster.startOperator(['--dry-run']);
      const { Ready } = await s.status({ due: 1, stuck: 1, deleted: 0, 'Ready.reason': 'DryRun' });
      expect(Ready.message).to.include('--dry-run');
      await eventually(() => {
        expect(s.logs('dry run: would delete')).to.have.length(1);
        expect(s.logs('dry run: would remove finalizer')).to.have.length(1);
      });
      await stopOperator();
      expect(s.writes()).to.eql([]);
    });

    it('shows an aggregated API that is down as ListFailed, and sweeps the other kinds', async () => {
      const service = { namespace: 'default', name: 'absent' };
      const spec = { group: 'down.example.com', version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 };
      const down = await cluster.api.create(
        manifest('apiregistration.k8s.io/v1', 'APIService', undefined, 'v1.down.example.com', { spec }),
      );
      await eventually(async () =>
        expect(await cluster.api.get(down)).to.nested.include({ 'status.conditions[0].reason': 'ServiceNotFound' }),
      );
      const s = await scene(cluster);
      await s.add({ old: {} });
      await s.apply({ targets: [{ apiVersion: 'down.example.com/v1', kind: 'Sample' }, kinds.Widget], ttl: '0s' });
      cluster.startOperator();
      const { Ready } = await s.status({ deleted: 1, 'Ready.reason': 'ListFailed' });
      expect(Ready.message).to.include('kubectl get apiservice v1.down.example.com');

      await s.apply({ ttl: '0s', cascadeKinds: [{ apiVersion: 'down.example.com/v1', kind: 'Sample' }] });
      await s.status({ 'LookInside.reason': 'ApiUnavailable' });
      await s.add({ spared: {} });
      await s.status({ due: 1, deleted: 1, 'Ready.reason': 'ListFailed' });
    });
  });
});
