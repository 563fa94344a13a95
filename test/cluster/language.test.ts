import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { ago, kinds, ownedBy, widget } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { eventually } from '../support/wait.ts';

const HOUR = 3600;
const finished = (hours, more) => ({ ...more, status: { completionTime: ago(hours * HOUR) } });
const marked = (key, value) => ({ annotations: { [key]: value } });

describe('the policy language', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget]));

  describe('where and jmespath', () => {
    it('sees the real kind and apiVersion of an object of which only metadata is fetched', async () => {
      const s = await scene(cluster, { prefix: 'head' });
      await s.add({ 'tmp-1': {}, other: {} });
      const where = `object.kind == 'Widget' && object.apiVersion == 'example.com/v1' && object.metadata.name.matches('^tmp-')`;
      await s.apply({ where, ttl: '0s' });
      await s.status({ deleted: 1, matched: 0 });
      await s.left(['other']);
    });

    for (const expression of [{ where: 'object.?spec.?size.orValue(0) > 2' }, { jmespath: 'spec.size > `2`' }]) {
      it(`deletes what ${Object.keys(expression)} selects, and judges an object again when it changes`, async () => {
        const s = await scene(cluster, { prefix: 'select' });
        const [, growing] = await s.add({ big: { spec: { size: 3 } }, growing: { spec: { size: 2 } }, bare: {} });
        await s.apply({ ...expression, ttl: '0s' });
        await s.status({ deleted: 1, matched: 0 });
        await s.left(['growing', 'bare']);
        await cluster.api.patch(growing, { spec: { size: 9 } });
        await s.left(['bare']);
      });
    }

    it('refuses a faulty expression with its position, and recovers when it is mended', async () => {
      const s = await scene(cluster, { prefix: 'faulty' });
      await s.add({ a: {} });
      for (const [expression, message] of [
        [{ where: 'true &&\n  object.spec ==' }, /^spec\.where: .* at line 2, column \d+/],
        [{ where: 'size(object) + 1' }, /^spec\.where: it must give a boolean/],
        [{ jmespath: 'spec.size = `1`' }, /^spec\.jmespath: .* at line 1, column \d+/],
      ]) {
        await s.apply({ ...expression, ttl: '0s' });
        const { Ready } = await s.status({ 'Ready.reason': 'InvalidSpec', 'Stalled.status': 'True' });
        expect(Ready.message).to.match(message);
      }
      expect(s.writes()).to.eql([]);
      await s.apply({ where: 'true', ttl: '0s' });
      expect(await s.status({ deleted: 1, 'Ready.reason': 'Active' })).not.to.have.property('Stalled');
    });

    it('keeps the objects on which an expression is too costly, while another policy goes on', async () => {
      const [costly, other] = [await scene(cluster, { prefix: 'costly' }), await scene(cluster, { prefix: 'other' })];
      await costly.addMany('w', 20, { spec: { items: Array.from({ length: 5000 }, (_, index) => index) } });
      await other.add({ a: {} });
      await costly.apply({ where: 'object.spec.items.all(a, object.spec.items.all(b, a + b >= 0))', ttl: '0s' });
      await other.apply({ ttl: '0s' });
      await other.status({ deleted: 1 });
      const { Ready } = await costly.status({ keptBy: { Unreadable: 20 }, deleted: 0 });
      expect(Ready.message).to.include('too many steps');
    });
  });

  describe('keepLast', () => {
    it('ranks again as members come and go, and gives no place to one without a clock', async () => {
      const s = await scene(cluster, { prefix: 'last' });
      // Created newest first, so that neither creation nor name gives the right order.
      await s.add({ a: finished(1), b: finished(2), c: finished(3), running: {} });
      const spec = { since: 'completion', ttl: '0s', keepLast: { count: 2 } };
      await s.apply({ ...spec, dryRun: true });
      await s.status({ keptBy: { KeepLast: 2 }, due: 1, waiting: 1 });
      await cluster.api.delete(widget(s.ns, 'a'));
      await s.status({ keptBy: { KeepLast: 2 }, due: 0 });

      await s.apply(spec);
      await cluster.api.patch(widget(s.ns, 'running'), finished(0.5));
      await s.status({ deleted: 1, keptBy: { KeepLast: 2 }, waiting: 0 });
      await s.left(['b', 'running']);
    });

    it('gives no place to a terminating object', async () => {
      const s = await scene(cluster, { prefix: 'ending' });
      const [newest] = await s.add({ a: finished(1, { finalizers: ['example.com/slow'] }), b: finished(2) });
      await cluster.api.delete(newest);
      await s.apply({ since: 'completion', ttl: '0s', keepLast: { count: 1 } });
      await s.status({ pending: 1, keptBy: { KeepLast: 1 }, deleted: 0 });
    });

    it('counts each namespace, and each owner, apart, and keeps what has no owner', async () => {
      const [s, elsewhere] = [
        await scene(cluster, { prefix: 'groups' }),
        await scene(cluster, { prefix: 'elsewhere' }),
      ];
      const [x, y] = (await s.add({ x: {}, y: {} })).map((owner) => ({ ownerReferences: [ownedBy(owner)] }));
      await s.add({ x1: finished(1, x), x2: finished(2, x), y3: finished(3, y), loose: finished(4) });
      await elsewhere.add({ alone: finished(9) });
      const spec = { namespaces: [s.ns, elsewhere.ns], since: 'completion', ttl: '0s' };
      await s.apply({ ...spec, keepLast: { count: 1, by: 'owner' } });
      await s.status({ deleted: 1, keptBy: { KeepLast: 4 } });
      await s.left(['x', 'y', 'x1', 'y3', 'loose']);

      await s.apply({ ...spec, keepLast: { count: 1 } });
      await s.status({ deleted: 3, keptBy: { KeepLast: 2 } });
      await s.left(['x', 'y', 'x1']);
      await elsewhere.left(['alone']);
    });
  });

  describe('marks', () => {
    it("acts on Kyverno's label only once it is trusted", async () => {
      const s = await scene(cluster, { prefix: 'kyverno' });
      const label = (value) => ({ labels: { 'cleanup.kyverno.io/ttl': value } });
      await s.add({
        time: label('2020-01-05T100000Z'),
        date: label('2020-01-05'),
        short: label('1s'),
        long: label('2d'),
      });
      await s.apply({ trustMarks: ['kubesweep'] });
      await s.status({ waiting: 4, 'Ready.reason': 'Active' });
      await s.apply({ trustMarks: ['kyverno'] });
      await s.status({ deleted: 3, waiting: 1 });
      await s.left(['long']);
    });

    it('lets a renewal postpone a deletion, and never hasten one', async () => {
      const s = await scene(cluster, { prefix: 'renewed' });
      const renewed = (hours) => marked('kubesweep.io/renewed', ago(hours * HOUR));
      await s.add({
        fresh: finished(5, renewed(1)),
        lapsed: finished(5, renewed(3)),
        early: finished(1, renewed(9)),
      });
      await s.apply({ since: 'completion', ttl: '2h' });
      await s.status({ deleted: 1, waiting: 2 });
      await s.left(['fresh', 'early']);
    });

    it('reads marks as people type them', async () => {
      const s = await scene(cluster, { prefix: 'typed' });
      const ttl = (value) => finished(3, marked('kubesweep.io/ttl', value));
      await s.add({ a: ttl('2 Hours'), b: ttl(' 1h 30m '), c: ttl('7D'), d: ttl('Forever'), e: finished(3) });
      await s.apply({ since: 'completion', trustMarks: ['kubesweep'] });
      await s.status({ deleted: 2, waiting: 3 });
      await s.left(['c', 'd', 'e']);
    });
  });

  describe('bad input', () => {
    it('keeps what cannot be read, logs each cause once, and deletes it when it is mended', async () => {
      const s = await scene(cluster, { prefix: 'bad' });
      const causes = {
        months: [finished(1, marked('kubesweep.io/ttl', '1M')), 'kubesweep.io/ttl is "1M"'],
        zoneless: [finished(1, marked('kubesweep.io/expires', '2020-01-05T10:00:00')), 'kubesweep.io/expires is'],
        janitor: [finished(1, marked('janitor/ttl', '1h30m')), 'janitor/ttl is "1h30m"'],
        clock: [{ status: { completionTime: 'hunter2' } }, 'status.completionTime is not a time'],
      };
      const objects = await cluster.api.createAll(
        Object.entries(causes).map(([name, [more]]) => widget(s.ns, name, more)),
      );
      await s.apply({ since: 'completion', ttl: '0s' });
      await s.status({ keptBy: { Unreadable: 4 }, deleted: 0, 'Ready.reason': 'Active' });

      for (const object of objects) await s.annotate(object, { touched: 'yes' });
      // A new policy on the kind has it listed again.
      const neighbour = await scene(cluster, { prefix: 'neighbour' });
      await neighbour.apply({ ttl: '1d' });
      await neighbour.status({ 'Ready.reason': 'Active' });
      await s.annotate(objects[0], { 'kubesweep.io/ttl': '1m' });
      await s.status({ keptBy: { Unreadable: 3 }, deleted: 1 });

      const logged = s.logs(/cannot be read/);
      expect(logged.map(({ name }) => name)).to.have.members(Object.keys(causes));
      for (const { name, reason } of logged) expect(reason).to.include(causes[name][1]);
      expect(cluster.operator.output).not.to.include('hunter2');
    });

    it('neither deletes nor releases an object that an expression fails on, and shows none of its data', async () => {
      const s = await scene(cluster, { prefix: 'doubt' });
      const finalizers = ['example.com/dead'];
      const [, doubtful, sure] = await s.add({
        live: { spec: { size: 'swordfish' } },
        doubtful: { spec: { size: 'swordfish' }, finalizers },
        sure: { spec: { size: '3' }, finalizers },
      });
      for (const object of [doubtful, sure]) await cluster.api.delete(object);
      const remove = [{ name: finalizers[0], after: '0s' }];
      await s.apply({ where: 'int(object.spec.size) > 2', ttl: '0s', finalizers: { remove } });
      const status = await s.status({ keptBy: { Unreadable: 1 }, pending: 1, finalizersRemoved: 1 });

      expect(status.Ready.message).to.match(/Widget \S+ is kept as Unreadable: where failed/);
      await s.left(['live', 'doubtful']);
      await eventually(() => expect(s.logs(/cannot be read/).filter(({ name }) => name === 'live')).to.have.length(1));
      expect(JSON.stringify(status) + cluster.operator.output).not.to.include('swordfish');
    });
  });

  describe('includeGitOpsManaged', () => {
    it('keeps what Argo CD or Flux manages until it is set, but not what copied a tracking id', async () => {
      const s = await scene(cluster, { prefix: 'gitops' });
      const tracked = marked('argocd.argoproj.io/tracking-id', `shop:example.com/Widget:${s.ns}/argo`);
      await s.add({
        argo: tracked,
        hook: marked('argocd.argoproj.io/hook', 'PreSync'),
        kustomized: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } },
        released: { labels: { 'helm.toolkit.fluxcd.io/name': 'shop' } },
        copy: tracked,
        helm: { labels: { 'app.kubernetes.io/instance': 'shop' } },
      });
      await s.apply({ ttl: '0s' });
      await s.status({ deleted: 2, keptBy: { GitOpsManaged: 4 } });
      await s.left(['argo', 'hook', 'kustomized', 'released']);
      await s.apply({ ttl: '0s', includeGitOpsManaged: true });
      await s.status({ deleted: 6, matched: 0 });
    });

    it('is not needed to release a managed object that is already terminating', async () => {
      const s = await scene(cluster, { prefix: 'pruned' });
      const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
      const [pruned] = await s.add({ pruned: { labels, finalizers: ['example.com/dead'] } });
      await cluster.api.delete(pruned);
      await s.apply({ finalizers: { remove: [{ name: 'example.com/dead', after: '0s' }] } });
      await s.status({ finalizersRemoved: 1, deleted: 1, matched: 0 });
    });
  });
});
