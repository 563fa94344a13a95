import { expect } from 'chai';
import { setTimeout as sleep } from 'node:timers/promises';
import { follow, loseReply, precede } from '../../support/faults/faults.ts';
import { FINALIZER, KEEP, overlapping, RELEASE, useFaultStage } from '../../support/faults/stage.ts';

describe('races and lost replies', () => {
  const { cluster, stage } = useFaultStage();
  const edit = (object, metadata) => cluster.api.patch(object, { metadata });
  const answersTo = (scene, match) => scene.proxy.requests(match).map(({ status }) => status);

  describe('a write that is carried out, but whose reply is lost', () => {
    const it = overlapping();

    it('earns a DELETE no count', async () => {
      const scene = await stage({ due: 5 });
      scene.proxy.inject({ verb: 'delete', name: 'due-2' }, loseReply);
      scene.start();
      await scene.settle({ deleted: 4 });
    });

    it('leaves an object that a finalizer holds pending, and accepts no second DELETE for it', async () => {
      const scene = await stage();
      await scene.create('held', { finalizers: [FINALIZER] });
      scene.proxy.inject({ verb: 'delete' }, loseReply, { times: 1 });
      scene.start();
      await scene.settle({ survivors: ['held'], pending: 1, deleted: 0 });
      const accepted = cluster.targetWrites(
        ({ objectRef, responseStatus }) => objectRef.namespace === scene.ns && responseStatus.code === 200,
      );
      expect(accepted).to.have.length(1);
    });

    it('earns a release no count', async () => {
      const scene = await stage({ spec: { finalizers: RELEASE } });
      await cluster.api.delete(await scene.create('held', { finalizers: [FINALIZER] }));
      scene.proxy.inject({ verb: 'patch' }, loseReply);
      scene.start();
      await scene.settle({ deleted: 0, finalizersRemoved: 0 });
    });

    it('never makes a status write count twice', async () => {
      const scene = await stage({ due: 5 });
      const fault = scene.proxy.inject({ subresource: 'status' }, loseReply);
      scene.start();
      await scene.settle({ deleted: 5 });
      await scene.createMany(3, 'second');
      await scene.settle({ deleted: 8 });
      fault.lift();
      await scene.create('third');
      await scene.settle({ deleted: 9 });
    });

    it('never lets a status write that lands late take the total back', async () => {
      const scene = await stage({ due: 2 });
      scene.start();
      await scene.settle({ deleted: 2 });
      const overtaken = precede(() => scene.expectStatus({ deleted: 4 }));
      const fault = scene.proxy.inject({ subresource: 'status' }, overtaken, { times: 1 });
      await scene.create('third');
      await scene.until(() => expect(fault.hits).to.equal(1));
      const late = scene.proxy.requests({ subresource: 'status' }).at(-1);
      await scene.create('fourth');
      await scene.until(() => expect(late.status).to.equal(409));
      await scene.settle({ deleted: 4 });
    });
  });

  describe('an object that changes while its DELETE is on the way', () => {
    const it = overlapping();

    async function race(change, spec) {
      const scene = await stage({ spec });
      const target = await scene.create('target');
      const interfere = precede(() => change(target, scene));
      scene.proxy.inject({ verb: 'delete' }, interfere, { times: 1 });
      scene.start();
      await scene.until(() => expect(answersTo(scene, { verb: 'delete' })[0]).to.be.oneOf([404, 409]));
      return scene;
    }

    it('stays if it was marked keep', async () => {
      const scene = await race((target) => edit(target, { labels: KEEP }));
      await scene.settle({ survivors: ['target'], kept: 2, deleted: 0 });
    });

    it('stays if it was edited out of the policy', async () => {
      const selector = { matchExpressions: [{ key: 'promoted', operator: 'DoesNotExist' }] };
      const scene = await race((target) => edit(target, { labels: { promoted: 'yes' } }), { selector });
      await scene.settle({ survivors: ['target'], matched: 2, deleted: 0 });
    });

    it('goes, and counts once, if the edit left it due', async () => {
      const scene = await race((target) => edit(target, { labels: { colour: 'red' } }));
      await scene.settle({ deleted: 1 });
      expect(answersTo(scene, { verb: 'delete' })).to.eql([409, 200]);
    });

    it('spares its successor of the same name, which is judged afresh', async () => {
      const scene = await race(async (target, { create }) => {
        await cluster.api.delete(target);
        await create('target', { annotations: { 'kubesweep.io/ttl': '1h' } });
      });
      await scene.settle({ survivors: ['target'], waiting: 2, deleted: 0 });
    });

    it('does not count if somebody else deleted it first', async () => {
      const scene = await race((target) => cluster.api.delete(target));
      await scene.settle({ deleted: 0 });
    });
  });

  describe('an object that changes while its release is on the way', () => {
    const it = overlapping();

    async function race(finalizers, change) {
      const scene = await stage({ spec: { finalizers: { ...RELEASE, stuckAfter: '1s' } } });
      const held = await scene.create('held', { finalizers });
      const interfere = precede(() => change(held, scene));
      scene.proxy.inject({ verb: 'patch' }, interfere, { times: 1 });
      scene.start();
      await scene.until(() => expect(answersTo(scene, { verb: 'patch' })[0]).to.be.within(400, 499));
      return scene;
    }

    it('keeps its finalizer if it was marked keep', async () => {
      const scene = await race([FINALIZER], (held) => edit(held, { annotations: KEEP }));
      await scene.settle({ survivors: ['held'], stuck: 1, deleted: 0, finalizersRemoved: 0 });
    });

    it('is not given back a finalizer that its own controller has just removed', async () => {
      const scene = await race([FINALIZER, 'example.com/alive'], (held) => edit(held, { finalizers: [FINALIZER] }));
      await scene.settle({ deleted: 1, finalizersRemoved: 1 });
    });

    it('leaves the finalizer of its successor of the same name', async () => {
      const scene = await race([FINALIZER], async (held, { create }) => {
        await edit(held, { finalizers: [] });
        await create('held', { finalizers: [FINALIZER], annotations: { 'kubesweep.io/ttl': '1h' } });
      });
      await scene.settle({ survivors: ['held'], waiting: 2, deleted: 1, finalizersRemoved: 0 });
      expect((await cluster.api.get(scene.object('held'))).metadata.finalizers).to.eql([FINALIZER]);
    });
  });

  describe('a policy that is deleted and made again under the same name', () => {
    const it = overlapping();

    async function remake(scene, spec) {
      await cluster.api.delete(scene.policy);
      await scene.apply(spec);
    }

    it('starts from zero, and is not credited with what its predecessor asked for', async () => {
      const scene = await stage({ due: 3 });
      const held = await scene.create('held', { finalizers: [FINALIZER] });
      scene.start();
      await scene.settle({ survivors: ['held'], deleted: 3, pending: 1 });
      await remake(scene);
      await scene.expectStatus({ deleted: 0, pending: 1 });
      await edit(held, { finalizers: [] });
      await scene.create('new');
      await scene.settle({ deleted: 1 });
    });

    it("ends its predecessor's sweep", async () => {
      const scene = await stage({ due: 40 });
      const meanwhile = follow(async () => {
        await scene.operator.frozenDuring(() => remake(scene, { ttl: '1d' }));
        await scene.expectStatus({ 'Ready.reason': 'Active' });
      });
      scene.proxy.inject({ verb: 'delete' }, meanwhile, { times: 1 });
      scene.start(['--max-deletes-per-second', '1']);
      await scene.until(() => expect(answersTo(scene, { verb: 'delete' })[0]).to.equal(200));
      const { matched } = await scene.expectStatus({ due: 0, deleted: 0 });
      await scene.create('new');
      await scene.expectStatus({ waiting: matched + 1, deleted: 0 });
      expect(matched).to.be.above(30);
    });

    it('takes over though the watch is silent and both are at generation 1', async () => {
      const scene = await stage({ due: 2 });
      scene.start();
      await scene.settle({ deleted: 2 });
      // The operator's last look at the policy serves it for a second.
      await sleep(1000);
      for (const watch of await scene.watches('cleanuppolicies')) watch.silence();
      await remake(scene, { ttl: '1d' });
      await scene.create('spared');
      await scene.settle({ survivors: ['spared'], waiting: 3, deleted: 0 });
    });
  });
});
