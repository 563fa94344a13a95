import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import {
  clusterWidget,
  configMap,
  crd,
  gadget,
  kinds,
  manifest,
  namespace,
  ownedBy,
  policy,
  widget,
} from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { eventually } from '../support/wait.ts';

const labels = { temporary: 'yes' };
const everything = { targets: [kinds.any], selector: { matchLabels: labels }, ttl: '0s' };
const keep = { 'kubesweep.io/keep': 'true' };

const twoVersions = crd('example.com/v1', 'Gizmo');
twoVersions.spec.versions.push({ ...twoVersions.spec.versions[0], name: 'v2', storage: false });

const event = (ns, name) => ({
  ...manifest('v1', 'Event', ns, name, { labels }),
  involvedObject: { namespace: ns, name: 'anything' },
});

describe('policies that reach across kinds', () => {
  const cluster = useCluster({ operator: [], crds: [twoVersions] });
  const create = (...objects) => cluster.api.createAll(objects);

  describe('with rights on a few kinds', () => {
    before(() => cluster.grantAll([kinds.Widget, kinds.ConfigMap], { narrow: true }));

    it('the wildcard names the kinds that it may not list, and sweeps the others', async () => {
      const s = await scene(cluster, { prefix: 'partial' });
      await create(widget(s.ns, 'a', { labels }), configMap(s.ns, 'b', { labels }), gadget(s.ns, 'c', { labels }));
      const applied = await s.apply(everything);
      const { Ready } = await s.status({ deleted: 2, matched: 0, 'Ready.reason': 'Active' });
      expect(Ready.message).to.include('gadgets.example.com').and.include('secrets').and.not.include('widgets');
      await s.left(['c'], kinds.Gadget);
      await cluster.api.delete(applied);
    });
  });

  describe('with rights on every kind', () => {
    before(async () => {
      const role = manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', undefined, 'everything', {
        labels: { 'kubesweep.io/aggregate-to-operator': 'true' },
      });
      await cluster.api.apply({
        ...role,
        rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['list', 'watch', 'delete'] }],
      });
      await eventually(async () => expect(await cluster.may('delete', 'later.example.com', 'any')).to.equal(true));
    });

    it('the wildcard leaves Events, cluster-scoped kinds and Owned objects, until their kind is named', async () => {
      const s = await scene(cluster, { prefix: 'owned' });
      const [owner] = await create(configMap(s.ns, 'owner'), event(s.ns, 'news'), clusterWidget('global', { labels }));
      await s.add({
        child: { labels, ownerReferences: [ownedBy(owner)] },
        associate: { labels, ownerReferences: [ownedBy(owner, { controller: false })] },
      });
      await s.apply(everything);
      await s.status({ deleted: 1, matched: 1, keptBy: { Owned: 1 }, 'Ready.reason': 'Active' });
      await s.left(['child']);

      const applied = await s.apply({ ...everything, targets: [kinds.any, kinds.Widget] });
      await s.status({ deleted: 2, matched: 0, 'Ready.reason': 'Active' });
      await s.left(['news'], { apiVersion: 'v1', kind: 'Event' });
      expect(await cluster.names(kinds.ClusterWidget)).to.eql(['global']);
      await cluster.api.delete(applied);
    });

    it('the wildcard follows a kind as it is installed and removed', async () => {
      const s = await scene(cluster, { prefix: 'follow' });
      const applied = await s.apply(everything);
      await s.status({ matched: 0, 'Ready.reason': 'Active' });

      const definition = crd('later.example.com/v1', 'Sprocket');
      const sprocket = (name, more) => manifest('later.example.com/v1', 'Sprocket', s.ns, name, { labels, ...more });
      await cluster.installCrds([definition]);
      await create(sprocket('goes'), sprocket('stays', { annotations: keep }));
      await s.status({ deleted: 1, keptBy: { KeepMark: 1 } });

      await cluster.api.delete(definition);
      await eventually(async () => expect(await cluster.api.get(definition)).to.equal(undefined));
      await s.add({ afterwards: { labels } });
      await s.status({ deleted: 2, matched: 0, 'Ready.reason': 'Active' });
      await cluster.api.delete(applied);
    });

    for (const [twice, make, apiVersions] of [
      ['groups', event, ['v1', 'events.k8s.io/v1']],
      ['versions', (ns, name) => manifest('example.com/v1', 'Gizmo', ns, name), ['example.com/v1', 'example.com/v2']],
    ]) {
      it(`an object that is served under two ${twice} is counted and deleted once`, async () => {
        const s = await scene(cluster, { prefix: twice });
        const [{ kind }] = await create(make(s.ns, 'twin'));
        const targets = apiVersions.map((apiVersion) => ({ apiVersion, kind }));
        await s.apply({ targets, ttl: '0s', dryRun: true });
        await s.status({ matched: 1, due: 1, 'Ready.reason': 'DryRun' });
        await s.apply({ targets, ttl: '0s' });
        await s.status({ matched: 0, deleted: 1, 'Ready.reason': 'Active' });
        expect(
          cluster.audit(({ verb, objectRef }) => verb === 'delete' && objectRef.namespace === s.ns),
        ).to.have.length(1);
      });
    }

    it('a report needs no reach, mixes scopes, sees protected namespaces and writes nothing', async () => {
      const expired = { 'kubesweep.io/expires': '2020-01-01' };
      const more = { annotations: expired, finalizers: ['example.com/dead'] };
      const [held] = await create(
        widget('kube-system', 'reported-held', more),
        widget('default', 'reported-expired', more),
        clusterWidget('reported-global', more),
      );
      await cluster.api.delete(held);
      const targets = [kinds.Widget, kinds.ClusterWidget];
      await cluster.api.apply(policy('report', { targets, names: ['reported-*'], finalizers: { stuckAfter: '1s' } }));
      const { stuckObjects, Ready } = await cluster.expectStatus('report', {
        ...{ stuck: 1, waiting: 2, 'Ready.reason': 'Active', 'stuckObjects[0].reason': 'Finalizer' },
      });
      expect(stuckObjects[0]).to.include({ namespace: 'kube-system', name: 'reported-held' });
      expect(Ready.message).to.include('reporting only');
      expect(cluster.targetWrites(({ objectRef }) => objectRef.name.startsWith('reported-'))).to.eql([]);
    });

    it('a keep mark inside a Namespace keeps it, on any kind, until the mark is taken off', async () => {
      await create(...['annotated', 'labelled', 'declined'].map((name) => namespace(`pr-${name}`)));
      const [annotated] = await create(
        gadget('pr-annotated', 'data', { annotations: keep }),
        manifest('v1', 'Secret', 'pr-labelled', 'data', { labels: keep }),
        gadget('pr-declined', 'data', { annotations: { 'kubesweep.io/keep': 'false' } }),
      );
      await cluster.api.apply(policy('previews', { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '0s' }));
      await cluster.expectStatus('previews', { keptBy: { KeepMark: 2 }, due: 0 });
      const asked = () =>
        cluster.targetWrites(({ objectRef }) => objectRef.resource === 'namespaces').map((w) => w.objectRef.name);
      expect(asked()).to.eql(['pr-declined']);

      await cluster.api.patch(annotated, { metadata: { annotations: null } });
      await cluster.expectStatus('previews', { keptBy: { KeepMark: 1 }, due: 0 });
      expect(asked()).to.eql(['pr-declined', 'pr-annotated']);
    });
  });
});
