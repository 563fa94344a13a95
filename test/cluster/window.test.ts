import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { configMap, gadget, kinds, policy } from '../support/fixtures.ts';
import { receivedAt } from '../support/notices.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

/** Half a year away, so that only sweep-now opens a window. */
const schedule = `0 3 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
const FINALIZER = 'example.com/dead';

describe('a window', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget]));
  const it = together();
  const passed = (time) => eventually(() => expect(Date.now()).to.be.above(time));

  it('ends a sweep, and what is left stays due until the next', async () => {
    const { addMany, apply, status, sweepNow, writes } = await scene(cluster);
    await addMany('old', 30);
    await apply({ ttl: '0s', schedule, window: '5s', limits: { deletesPerMinute: 60 } });
    await status({ due: 30 });
    for (const request of ['first', 'second']) {
      const before = writes().length;
      await sweepNow(request);
      const { lastSweepTime } = await eventually(async () => {
        expect(writes().length).to.be.above(before);
        return status({ lastSweepRequest: request });
      });
      await passed(Math.max(Date.parse(lastSweepTime), receivedAt(writes()[before])) + 9000);
      expect(writes().length - before).to.be.at.most(6);
      await status({ deleted: writes().length, due: 30 - writes().length, 'Ready.reason': 'Active' });
    }
  });

  it('does not hold up the removal of a finalizer', async () => {
    const { addTerminating, apply, status } = await scene(cluster);
    await addTerminating({ held: { finalizers: [FINALIZER] } });
    await apply({ ttl: '0s', schedule, window: '5s', finalizers: { remove: [{ name: FINALIZER, after: '1s' }] } });
    await status({ finalizersRemoved: 1 });
  });

  it('does not hold up a teardown that has begun', async () => {
    const name = await cluster.newNamespace('preview');
    const first = await cluster.api.create(gadget(name, 'first', { finalizers: [FINALIZER] }));
    await cluster.api.create(configMap(name, 'second'));
    const teardown = { steps: [kinds.Gadget, kinds.ConfigMap].map((kind) => ({ targets: [kind] })) };
    await cluster.enforce(name, {
      targets: [kinds.Namespace],
      namespaces: [name],
      ttl: '0s',
      schedule,
      window: '5s',
      teardown,
    });
    await cluster.expectStatus(name, { due: 1, 'Ready.reason': 'Active' });
    // On a busy machine a window can close before the first step has started.
    let requests = 0;
    await eventually(async () => {
      await cluster.api.patch(policy(name), {
        metadata: { annotations: { 'kubesweep.io/sweep-now': String(requests++) } },
      });
      expect((await cluster.api.get(first)).metadata).to.have.property('deletionTimestamp');
    });
    await cluster.expectStatus(name, { pending: 1, lastSweepRequest: String(requests - 1) });
    await passed(Date.now() + 5000);
    await cluster.api.patch(first, { metadata: { finalizers: null } });
    await cluster.expectStatus(name, { deleted: 1 });
  });
});
