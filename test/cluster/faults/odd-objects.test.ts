import { expect } from 'chai';
import { restore } from '../../support/faults/etcd.ts';
import { FINALIZER, overlapping, useFaultStage } from '../../support/faults/stage.ts';
import { ago, crd, kinds, policy } from '../../support/fixtures.ts';
import { eventually } from '../../support/wait.ts';

const KIB = 1024;

describe('odd objects', () => {
  const Hoard = { apiVersion: 'example.com/v1', kind: 'Hoard' };
  const { cluster, stage } = useFaultStage({
    crds: [crd(Hoard.apiVersion, Hoard.kind)],
    targets: [kinds.Widget, kinds.Gadget, kinds.ConfigMap, Hoard],
  });

  describe('a policy that was stored under a looser schema', () => {
    const flaws = {
      'a misspelt field': [{ selectr: { matchLabels: { app: 'none' } } }, 'selectr'],
      'an empty selector': [{ selector: {} }, 'selector'],
      'a ttl that is no duration': [{ ttl: 'soon' }, 'ttl'],
      'a value of the wrong type': [{ dryRun: 'yes' }, 'dryRun'],
      'no targets': [{ targets: undefined }, 'targets'],
    };
    const nameOf = (what) => what.replaceAll(' ', '-');
    let scene;

    before(async () => {
      const { api } = cluster;
      scene = await stage({ due: 2, spec: { names: ['*', '!spared'] } });
      await scene.create('spared');
      const flawed = Object.entries(flaws).map(([what, [flaw]]) => {
        const spec = { targets: [kinds.Widget], namespaces: [scene.ns], ttl: '0s', ...flaw };
        return policy(nameOf(what), spec, { labels: { scene: scene.ns } });
      });

      const definition = await api.get(crd('kubesweep.io/v1', 'CleanupPolicy', { plural: 'cleanuppolicies' }));
      const [strict] = definition.spec.versions;
      const loose = structuredClone(strict);
      loose.schema.openAPIV3Schema.properties.spec = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
      await api.patch(definition, { spec: { versions: [loose] } });
      for (const stored of flawed) await eventually(() => api.create(stored));
      await api.patch(definition, { spec: { versions: [strict] } });
      await eventually(async () => {
        const body = policy('probe', flawed[0].spec);
        const { status } = await api.request('POST', '/apis/kubesweep.io/v1/cleanuppolicies?dryRun=All', { body });
        expect(status).to.equal(422);
      });
      scene.start();
    });
    after(() => scene?.strike());

    it('is InvalidSpec in its status', async () => {
      const values = { 'Ready.reason': 'InvalidSpec', 'Stalled.status': 'True', matched: 0, deleted: 0 };
      await cluster.expectStatus(nameOf('a ttl that is no duration'), values);
    });

    // The API server checks the spec's CEL rules on a status write too, so for some flaws no status can be written.
    for (const [what, [, field]] of Object.entries(flaws)) {
      it(`with ${what} gets a warning that says where`, () =>
        eventually(async () => {
          const fieldSelector = `involvedObject.name=${nameOf(what)},reason=InvalidSpec,type=Warning`;
          const events = await cluster.api.list({ apiVersion: 'v1', kind: 'Event' }, { fieldSelector });
          expect(events.map(({ message }) => message).join()).to.include(`spec.${field}`);
        }));
    }

    it('deletes nothing, and stops no other policy', () =>
      scene.settle({ survivors: ['spared'], matched: 2, deleted: 2 }));
  });

  describe('an object', () => {
    const it = overlapping();

    it('of 1 MiB is judged by its contents, from a list and from a watch, and they stay private', async () => {
      const where = 'object.?data.?verdict.orValue("go") == "go"';
      const scene = await stage({ kind: kinds.ConfigMap, spec: { where, names: ['*', '!kube-root-ca.crt'] } });
      const large = (verdict) => ({ data: { filler: 'private.'.repeat(127 * KIB), verdict } });
      await scene.createMany(4, 'listed', large('go'));
      await scene.create('wanted', large('stay'));
      scene.start(['--log-level', 'debug']);
      await scene.expectStatus({ deleted: 4 });
      await scene.create('watched', large('go'));
      const status = await scene.settle({ survivors: ['wanted'], matched: 2, deleted: 5 });
      expect(scene.operator.output + JSON.stringify(status)).not.to.include('private.');
    });

    it('with no uid is never written, since no precondition could guard it', async () => {
      const scene = await stage({ kind: kinds.Gadget, due: 2 });
      const anonymous = ['anonymous-0', 'anonymous-1'];
      const objects = anonymous.map((name) => scene.object(name, { uid: '' }));
      await restore(cluster, 'gadgets', objects);
      scene.start();
      await scene.settle({ survivors: anonymous, deleted: 2, keptBy: { KeepMark: 1, Unreadable: 2 } });
      expect(scene.proxy.requests({ verb: 'delete' })).to.have.length(2);
    });

    for (const [since, statusWith] of [
      ['completion', (time) => ({ completionTime: time })],
      ['field:status.times.done', (time) => ({ times: { done: time } })],
      ['condition:Done=True', (time) => ({ conditions: [{ type: 'Done', status: 'True', lastTransitionTime: time }] })],
    ]) {
      it(`with no status waits, and one with no time where ${since} looks is Unreadable`, async () => {
        const scene = await stage({ spec: { since } });
        const unstarted = [undefined, {}, 'done', [], { conditions: 'done', times: 7 }, statusWith(null)];
        const unreadable = [0, 1_700_000_000, true, {}, [ago(60)], 'private', '2020-01-01T10:00:00'].map(statusWith);
        const odd = [...unstarted, ...unreadable].map((status, i) => scene.object(`odd-${i}`, { status }));
        await cluster.api.createAll([...odd, scene.object('sound', { status: statusWith(ago(60)) })]);
        scene.start(['--log-level', 'debug']);

        const status = await scene.settle({
          survivors: odd.map(({ metadata }) => metadata.name),
          ...{ deleted: 1, waiting: unstarted.length + 2, keptBy: { Unreadable: unreadable.length } },
        });
        expect(scene.operator.output + JSON.stringify(status)).not.to.include('private');
      });
    }
  });

  describe('10,000 objects that are stuck at once', () => {
    const it = overlapping();

    it('leave status under 64 KiB, make few events, and hold up no deletion', async () => {
      const scene = await stage({ kind: Hoard });
      const longName = (i) => `${String(i).padStart(5, '0')}-`.padEnd(253, 'x');
      const stuck = Array.from({ length: 10_000 }, (_, i) =>
        scene.object(longName(i), { finalizers: [FINALIZER], deletionTimestamp: ago(20_000 - i) }),
      );
      await restore(cluster, 'hoards', stuck);
      scene.start();
      await scene.expectStatus({ stuck: 10_000, 'stuckObjects[0].reason': 'Finalizer' });
      await scene.create('new');
      const { stuckObjects } = await scene.expectStatus({ stuck: 10_000, deleted: 1 });

      expect(stuckObjects.map(({ name }) => name)).to.eql(Array.from({ length: 20 }, (_, i) => longName(i)));
      const { status } = await cluster.api.get(scene.policy);
      expect(Buffer.byteLength(JSON.stringify(status))).to.be.below(64 * KIB);
      await scene.until(() =>
        expect(scene.proxy.requests({ verb: 'create', resource: 'events' }).length).to.be.within(1, 5),
      );
      expect(scene.proxy.requests({ verb: 'delete' })).to.have.length(1);
      expect(scene.operator.logs).to.have.length.below(100);
    });
  });
});
