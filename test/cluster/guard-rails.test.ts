import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { ago, configMap, gadget, kinds, namespace, widget } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { consistently, eventually } from '../support/wait.ts';

const HALTED = { 'Ready.status': 'False', 'Ready.reason': 'Halted' };
const ACTIVE = { 'Ready.reason': 'Active' };
/** Five months away at least, whenever the tests run. */
const NOT_SOON = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
const receivedAt = ({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp);

describe('guard rails', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget, kinds.Gadget]));

  async function restartOperator() {
    await cluster.operator.stop();
    cluster.operator = cluster.startOperator([]);
  }

  describe('limits.deletesPerMinute', () => {
    it('keeps one pace over all of its kinds, with no burst at the start', async () => {
      const s = await scene(cluster, { prefix: 'pace' });
      await cluster.api.createAll(['a', 'b', 'c', 'd'].flatMap((name) => [widget(s.ns, name), gadget(s.ns, name)]));
      const start = Date.now();
      await s.apply({ targets: [kinds.Widget, kinds.Gadget], ttl: '0s', limits: { deletesPerMinute: 120 } });
      await s.status({ deleted: 8 });
      // Load can delay a delete, and so bring two together, but can bring none ahead of its turn.
      const times = s.writes().map(receivedAt).sort();
      for (const [turn, time] of times.entries()) expect(time - start).to.be.at.least(turn * 500);
    });

    it("does not let one policy's backlog hold up another policy", async () => {
      const [slow, busy, other] = await Promise.all(
        ['slow', 'busy', 'other'].map((name) => scene(cluster, { prefix: name })),
      );
      await Promise.all([slow.addMany('w', 20), busy.addMany('w', 800)]);
      const start = Date.now();
      await slow.apply({ ttl: '0s', limits: { deletesPerMinute: 1 } });
      await other.apply({ ttl: '0s' });
      await other.status(ACTIVE);
      await busy.apply({ ttl: '0s' });
      await eventually(() => expect(busy.logs('deletion accepted')).not.to.eql([]));

      await cluster.operator.frozenDuring(() => other.add({ urgent: {} }));
      await busy.status({ deleted: 800 });
      await other.status({ deleted: 1 });
      const [urgent] = other.writes().map(receivedAt);
      expect(busy.writes().filter((write) => receivedAt(write) > urgent).length, 'overtaken').to.be.above(100);
      const { due } = await cluster.status(slow.ns);
      expect(20 - due, 'one a minute').to.be.within(1, 1 + (Date.now() - start) / 60_000);
    });
  });

  describe('limits.haltAbove', () => {
    const halting = { ttl: '0s', limits: { haltAbove: 3 } };

    it('counts over all targets, touches none while above, and goes on by itself at the limit', async () => {
      const s = await scene(cluster, { prefix: 'halt' });
      const keep = { annotations: { 'kubesweep.io/keep': 'true' } };
      const [first] = await s.add({ a: {}, b: {}, kept: keep, later: { annotations: { 'janitor/ttl': '1d' } } });
      await cluster.api.createAll([gadget(s.ns, 'c'), gadget(s.ns, 'd')]);
      await s.apply({ ...halting, targets: [kinds.Widget, kinds.Gadget] });
      const { Ready } = await s.status({ ...HALTED, due: 4, kept: 1, waiting: 1 });
      expect(Ready.message).to.include('4 objects').and.include('kubesweep.io/sweep-now');
      expect(s.writes()).to.eql([]);

      await s.annotate(first, keep.annotations);
      await s.status({ ...ACTIVE, deleted: 3 });
      await s.left(['a', 'kept', 'later']);
    });

    it('lets one backlog through on sweep-now, and halts again at the next', async () => {
      const s = await scene(cluster, { prefix: 'pardon' });
      // The namespace's label makes a whole batch due in one step, once a report shows that all of it has arrived.
      const label = (sweep) => cluster.api.patch(namespace(s.ns), { metadata: { labels: { sweep } } });
      await s.apply({ ...halting, namespaceSelector: { matchLabels: { sweep: 'yes' } } });
      const seen = await scene(cluster, { prefix: 'seen' });
      await seen.apply({ namespaces: [s.ns] });

      await s.add({ lasting: { annotations: { 'kubesweep.io/ttl': 'forever' } } });
      await s.addMany('first', 5);
      await seen.status({ matched: 6 });
      await label('yes');
      await s.status({ ...HALTED, due: 5 });
      await s.sweepNow('1');
      await s.status({ ...ACTIVE, deleted: 5, lastSweepRequest: '1', waiting: 1 });

      await label(null);
      await s.status({ matched: 0 });
      await s.addMany('second', 4);
      await seen.status({ matched: 5 });
      await label('yes');
      await s.status({ ...HALTED, due: 4, deleted: 5 });
      expect(s.writes()).to.have.length(5);
    });

    it('is not lifted by a sweep-now that came with the policy, or with the edit that halts it', async () => {
      const s = await scene(cluster, { prefix: 'early' });
      const request = (value) => ({ annotations: { 'kubesweep.io/sweep-now': value } });
      await s.addMany('w', 4);
      await s.apply(halting, request('1'));
      await s.status({ ...HALTED, lastSweepRequest: '1' });
      await s.apply({ ...halting, limits: { haltAbove: 2 } }, request('2'));
      await s.status({ ...HALTED, due: 4, lastSweepRequest: '2' });
      expect(s.writes()).to.eql([]);
    });

    it('counts and holds back releases too', async () => {
      const s = await scene(cluster, { prefix: 'releases' });
      await s.addMany('live', 2);
      for (const held of await s.addMany('held', 2, { finalizers: ['example.com/dead'] })) {
        await cluster.api.delete(held);
      }
      await s.apply({ ...halting, finalizers: { remove: [{ name: 'example.com/dead', after: '0s' }] } });
      await s.status({ ...HALTED, due: 2, pending: 2 });
      expect(s.writes()).to.eql([]);
      await s.sweepNow('go');
      await s.status({ ...ACTIVE, deleted: 4, finalizersRemoved: 2 });
    });

    it('counts objects whose DELETE is refused', async () => {
      const s = await scene(cluster, { prefix: 'refused' });
      const targets = [kinds.ConfigMap, kinds.Widget];
      // The rights of a report: to see ConfigMaps, and not to delete them.
      await cluster.grant(await s.apply({ targets }));
      await cluster.api.createAll(['a', 'b', 'c'].map((name) => configMap(s.ns, name)));
      await s.apply({ ...halting, targets });
      await s.status({ failed: 3, 'Ready.reason': 'Forbidden' });
      await s.add({ fourth: {} });
      await s.status({ ...HALTED, failed: 3, due: 1, deleted: 0 });
    });

    it('says in a dry run that it would halt', async () => {
      const s = await scene(cluster, { prefix: 'rehearsal' });
      await s.addMany('w', 4);
      await s.apply({ ...halting, dryRun: true });
      const { Ready } = await s.status({ 'Ready.reason': 'DryRun', due: 4 });
      expect(Ready.message).to.include('would halt');
    });
  });

  describe('sweep-now, warnBefore and Recreated, before and after a restart', () => {
    let scheduled, warned, fought;
    const warnings = ({ ns }) =>
      cluster.api.list({ apiVersion: 'v1', kind: 'Event', namespace: ns }, { fieldSelector: 'reason=ExpiringSoon' });
    const expiresIn = (seconds, more) => ({ annotations: { 'kubesweep.io/expires': ago(-seconds), ...more } });

    before(async () => {
      [scheduled, warned, fought] = await Promise.all(
        ['scheduled', 'warned', 'fought'].map((name) => scene(cluster, { prefix: name })),
      );
    });

    it('sweeps outside the schedule once for each new value of sweep-now', async () => {
      await scheduled.add({ first: {} });
      await scheduled.apply({ ttl: '0s', schedule: NOT_SOON });
      await scheduled.status({ ...ACTIVE, due: 1, deleted: 0 });
      await scheduled.sweepNow('one');
      expect(await scheduled.status({ deleted: 1, lastSweepRequest: 'one' })).to.have.property('lastSweepTime');
      await scheduled.add({ second: {} });
      await scheduled.status({ due: 1, deleted: 1 });
    });

    it('warns of the sweep that will delete an object, not of its deadline, under a schedule', async () => {
      const s = await scene(cluster, { prefix: 'yearly' });
      await s.add({ near: { annotations: { 'kubesweep.io/expires': '2090-06-01' } } });
      await s.apply({ trustMarks: ['kubesweep'], schedule: '@yearly', warnBefore: '5000w' });
      await eventually(async () => expect((await warnings(s))[0].message).to.include('at 2091-01-01T00:00:00Z'));
    });

    it('warns when an object enters its last stretch, and not about one that will be kept', async () => {
      const [near] = await warned.add({
        near: expiresIn(1800),
        entering: expiresIn(3603),
        far: expiresIn(7200),
        kept: expiresIn(1800, { 'kubesweep.io/keep': 'true' }),
      });
      await warned.apply({ trustMarks: ['kubesweep'], warnBefore: '1h' });
      const events = await eventually(async () => {
        const found = await warnings(warned);
        expect(found.map(({ involvedObject }) => involvedObject.name)).to.have.members(['near', 'entering']);
        return found;
      });
      const event = events.find(({ involvedObject }) => involvedObject.uid === near.metadata.uid);
      expect(event.type).to.equal('Warning');
      expect(event.message).to.include(warned.ns).and.include(near.metadata.annotations['kubesweep.io/expires']);
    });

    it('stops deleting a name that came back due three times, and goes on with others', async () => {
      await fought.apply({ ttl: '0s' });
      for (let round = 0; round < 3; round++) {
        await fought.add({ phoenix: {} });
        await fought.left([]);
      }
      await fought.add({ phoenix: {}, other: {} });
      await fought.status({ deleted: 4, keptBy: { Recreated: 1 } });
      await fought.left(['phoenix']);
    });

    it('forgets Recreated in a restart, and repeats neither a warning nor a requested sweep', async () => {
      await restartOperator();
      await fought.left([]);
      await warned.add({ next: expiresIn(1800) });
      await eventually(async () => expect(await warnings(warned)).to.have.length(3));
      await consistently(async () => {
        expect(await warnings(warned)).to.have.length(3);
        expect(scheduled.writes()).to.have.length(1);
      }, 1500);
      await scheduled.sweepNow('two');
      await scheduled.status({ deleted: 2, lastSweepRequest: 'two' });
    });
  });
});
