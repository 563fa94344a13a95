import { expect } from 'chai';
import { MAX_IN_FLIGHT } from '../../../src/queue/work-queue.ts';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXPIRED, follow, hang, htmlPage, precede } from '../../support/faults/faults.ts';
import { FINALIZER, overlapping, useFaultStage } from '../../support/faults/stage.ts';
import { ago } from '../../support/fixtures.ts';
import { root } from '../../support/kubesweep.ts';
import { logged } from '../../support/logged.ts';

const DAY = 86_400_000;
/** Long enough for every back-off to reach its longest. */
const OUTAGE = 25_000;

describe('processes that stop, and clocks that are wrong', () => {
  const { cluster, stage } = useFaultStage();
  const remaining = async (scene) => (await scene.names()).filter((name) => name.startsWith('due-')).length;

  describe('an API server that stops for a while', () => {
    const BACKLOG = 60;
    let unstarted, resting, sweeping, leftOver;

    before(async () => {
      [unstarted, resting, sweeping] = await Promise.all([stage({ due: 5 }), stage(), stage({ due: BACKLOG })]);
      const direct = { kubeconfig: cluster.account.kubeconfig };
      resting.start([], direct);
      await resting.settle();
      await sweeping.start(['--max-deletes-per-second', '4'], direct);
      await logged(sweeping.operator, 'deletion accepted');
      await sweeping.operator.frozenDuring(async () => {
        await resting.create('expires-meanwhile', { annotations: { 'kubesweep.io/ttl': '15s' } });
        await cluster.stopApiServer();
      });
      unstarted.start([], direct);
      await sleep(OUTAGE);
      leftOver = BACKLOG - cluster.targetWrites(({ objectRef }) => objectRef.namespace === sweeping.ns).length;
      await cluster.startApiServer();
    });
    after(() => Promise.all([unstarted, resting, sweeping].map((scene) => scene?.strike())));
    const it = overlapping();

    it('before the start is waited for, and work begins on its return', async () => {
      await unstarted.settle({ deleted: 5 });
      expect(unstarted.operator.output).to.include('cannot read policies');
    });

    it('at rest only delays what fell due meanwhile, and new objects are seen', async () => {
      await resting.create('new');
      await resting.settle({ deleted: 2 });
    });

    it('in mid-sweep lets the sweep go on afterwards, and loses only the count of what was in flight', async () => {
      expect(leftOver).to.be.above(2);
      await sweeping.until(async () => expect(await remaining(sweeping)).to.be.below(leftOver - 1));
      await sweeping.settle();
      expect((await sweeping.status()).deleted).to.be.within(BACKLOG - MAX_IN_FLIGHT, BACKLOG);
    });
  });

  describe('an operator', () => {
    const it = overlapping();

    it('that is killed in mid-sweep leaves the rest to the next, and a total that is not too high', async () => {
      const scene = await stage({ due: 60 });
      const deletes = () => scene.proxy.requests({ verb: 'delete' });
      const isLater = (request) => deletes().indexOf(request) >= 10;
      const fault = scene.proxy.inject(
        isLater,
        precede(() => scene.operator.exited),
      );
      scene.start();
      await scene.expectStatus({ deleted: 10 });
      await scene.until(() => expect(fault.hits).to.be.at.least(MAX_IN_FLIGHT));
      await scene.operator.stop('SIGKILL');
      fault.lift();
      await scene.until(() => expect(scene.proxy.requests({ method: 'DELETE', status: undefined })).to.eql([]));
      const rest = await remaining(scene);
      const { deleted } = await scene.status();
      expect(rest).to.be.above(0);
      expect(deleted).to.be.within(1, 60 - rest - 1);

      scene.start();
      await scene.settle({ deleted: deleted + rest });
    });

    it('that gets SIGTERM in mid-sweep awaits its replies, writes the exact total, and exits 0', async () => {
      const scene = await stage({ due: MAX_IN_FLIGHT + 24 });
      let release;
      // A stopping operator waits only so long for its replies, so they follow its word at once.
      const stopping = new Promise((resolve) => (release = resolve));
      const fault = scene.proxy.inject(
        { verb: 'delete' },
        follow(() => stopping),
      );
      await scene.start();
      scene.operator.stdout.on('data', () => scene.operator.output.includes('"stopping"') && release());
      await scene.until(async () => expect(await remaining(scene)).to.equal(24));

      expect(await scene.operator.stop()).to.eql({ code: 0, signal: null });
      // It says this only if it was done before its own limit.
      expect(scene.operator.logs.at(-1)).to.include({ message: 'stopped' });
      expect(await scene.status()).to.include({ deleted: MAX_IN_FLIGHT, due: 24, pending: 0 });
      expect(fault.hits).to.equal(MAX_IN_FLIGHT);
    });

    it('that gets SIGTERM while nothing answers still exits 0, and says that totals may be low', async () => {
      const scene = await stage({ due: 3 });
      const fault = scene.proxy.inject(({ method }) => method !== 'GET', hang);
      scene.start();
      await scene.until(() => expect(fault.hits).to.be.above(3));
      expect(await scene.operator.stop('SIGTERM', { grace: 20_000 })).to.eql({ code: 0, signal: null });
      expect(scene.operator.output).to.match(/totals may be low|cannot write status/);
    });

    it("that is shown a page with tomorrow's date deletes nothing early", async () => {
      const scene = await stage();
      scene.start();
      await scene.settle();
      const page = htmlPage(200, { date: new Date(Date.now() + DAY).toUTCString() });
      const fault = scene.proxy.inject({ verb: 'list', resource: 'widgets' }, page, { times: 1 });
      for (const watch of await scene.watches('widgets')) watch.end(EXPIRED);
      await scene.until(() => expect(fault.hits).to.equal(1));
      await scene.create('new');
      await scene.settle({ deleted: 1, waiting: 1 });
    });

    for (const [what, skew] of [
      ['fast', DAY],
      ['slow', -DAY],
    ]) {
      it(`whose clock is a day ${what} deletes and releases by the API server's clock`, async () => {
        const scene = await stage({ due: 2, spec: { finalizers: { remove: [{ name: FINALIZER, after: '1h' }] } } });
        await scene.create('held', { finalizers: [FINALIZER] });
        const preload = ['--import', `${root}test/support/preload/skewed-clock.js`];
        scene.start([], { nodeArgs: preload, env: { CLOCK_SKEW_MS: String(skew) } });
        await scene.expectStatus({ deleted: 2 });
        const expires = ago(-5);
        await scene.create('soon', { annotations: { 'kubesweep.io/expires': expires } });

        const values = { survivors: ['held'], deleted: 3, pending: 1, stuck: 0, finalizersRemoved: 0 };
        const { lastSweepTime } = await scene.settle(values);
        const [write] = cluster.targetWrites(({ objectRef }) => objectRef.namespace === scene.ns).slice(-1);
        expect(Date.parse(write.requestReceivedTimestamp)).to.be.at.least(Date.parse(expires));
        expect(Date.parse(lastSweepTime)).to.be.closeTo(Date.now(), DAY / 24);
        const [{ time }] = scene.operator.logs;
        expect(Date.parse(time), "the operator's own clock").to.be.closeTo(Date.now() + skew, DAY / 24);
      });
    }
  });
});
