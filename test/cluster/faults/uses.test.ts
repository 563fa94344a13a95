import { expect } from 'chai';
import { load } from 'js-yaml';
import { precede, refuse } from '../../support/faults/faults.ts';
import { overlapping, useFaultStage } from '../../support/faults/stage.ts';
import { configMap, crd, kinds, manifest, policy, widget, SEARCHED } from '../../support/fixtures.ts';
import { logged } from '../../support/logged.ts';
import { noticed, receivedAt } from '../../support/notices.ts';
import { podMounting, UNUSED } from '../../support/uses.ts';
import { eventually } from '../../support/wait.ts';

const RBAC = 'rbac.authorization.k8s.io';
const GRANT = 'kubesweep rbac -f POLICY_FILE | kubectl apply -f -';
const CONFIG_MAPS = { targets: [kinds.ConfigMap], names: ['*', '!kube-root-ca.crt'] };
const ON_REQUEST = { schedule: '@yearly' };

/** Rights, CRDs and APIServices are cluster-wide. So each test spoils users of its own, which all the others ignore. */
const SPOILT = {
  forbidden: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' },
  revoked: { apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass' },
  neighbour: { apiVersion: 'v1', kind: 'PodTemplate' },
  later: { apiVersion: 'later.example.com/v1', kind: 'Sample' },
  sudden: { apiVersion: 'sudden.example.com/v1', kind: 'Sample' },
  withdrawn: { apiVersion: 'withdrawn.example.com/v1', kind: 'Sample' },
  down: { apiVersion: 'down.example.com/v1', kind: '*' },
};
const counting = (own) => ({ ...UNUSED, ignoreUsesBy: Object.values(SPOILT).filter((users) => users !== own) });
const crdOf = ({ apiVersion, kind }) => crd(apiVersion, kind);

describe('keepInUse, when users cannot be seen', () => {
  const { cluster, stage } = useFaultStage({ targets: [kinds.ConfigMap] });
  before(() => cluster.grant(policy('common', { ...CONFIG_MAPS, namespaces: ['*'], ...counting() })));

  /** A scene of ConfigMaps, in which a Pod mounts `used`. */
  async function stageUses({ own, due, spec } = {}) {
    const scene = await stage({ kind: kinds.ConfigMap, due, spec: { ...CONFIG_MAPS, ...counting(own), ...spec } });
    await cluster.api.createAll([podMounting(scene.ns, 'used'), scene.object('used')]);
    return scene;
  }

  const settle = (scene, deleted, ...saved) => scene.settle({ survivors: ['used', ...saved], deleted });
  const writesIn = ({ ns }) => cluster.targetWrites(({ objectRef }) => objectRef.namespace === ns);
  const sweep = (scene) =>
    cluster.api.patch(scene.policy, { metadata: { annotations: { 'kubesweep.io/sweep-now': '1' } } });
  const grant = async (scene) => cluster.grant(policy(scene.ns, (await cluster.api.get(scene.policy)).spec));

  /** Waits until Ready blames these users, checks that nothing was written, and returns the message. */
  async function expectBlocked(scene, reason, users) {
    const message = await scene.until(async () => {
      const { Ready } = await scene.status();
      expect(Ready, Ready.message).to.include({ status: 'False', reason });
      expect(Ready.message).to.include(users).and.include('nothing is deleted');
      return Ready.message;
    });
    expect(writesIn(scene)).to.eql([]);
    return message;
  }

  /** Adds to the policy what a message offers, to the letter. */
  async function ignoreAsOffered(scene, message) {
    const offered = load(/add to spec\.ignoreUsesBy: (\{.*?\})/.exec(message)[1]);
    const { ignoreUsesBy } = (await cluster.api.get(scene.policy)).spec;
    await scene.apply({ ignoreUsesBy: [...ignoreUsesBy, offered] });
  }

  // The audit log cannot tell operators apart, so this one runs alone.
  it('a policy that turns it off asks for no user, and is not held up by a blocked one on the same kind', async () => {
    const scene = await stage({ kind: kinds.ConfigMap, due: 2, spec: { ...CONFIG_MAPS, keepInUse: false } });
    const reads = (predicate) => {
      const events = cluster.audit(({ user, objectRef }) => user.username === cluster.account.name && objectRef);
      return [...new Set(events.filter(predicate).map(({ objectRef }) => objectRef.resource))];
    };
    try {
      scene.start();
      await scene.settle({ deleted: 2 });
      const own = ['cleanuppolicies', 'cleanupfreezes', 'namespaces', 'configmaps', 'events', 'secrets', ...SEARCHED];
      expect(own).to.include.members(reads(() => true));

      const ns = await cluster.newNamespace();
      await cluster.api.create(configMap(ns, 'junk'));
      const spec = { ...CONFIG_MAPS, namespaces: [ns], ...counting(SPOILT.neighbour) };
      await cluster.api.create(policy(ns, spec, { labels: { scene: scene.ns } }));
      await cluster.expectStatus(ns, { 'Ready.reason': 'Forbidden', keptBy: { Unreadable: 1 } });
      await cluster.api.createAll([podMounting(scene.ns, 'mounted'), scene.object('mounted')]);
      await scene.settle({ deleted: 3 });
      expect(reads(({ objectRef }) => objectRef.namespace === scene.ns)).to.have.members(['configmaps', 'namespaces']);
      expect(await cluster.names(kinds.ConfigMap, ns)).to.eql(['junk']);
    } finally {
      await scene.strike();
    }
  });

  describe('for want of a right, or for a fault', () => {
    const it = overlapping();

    it('a forbidden built-in kind stops every delete, until it is ignored or granted', async () => {
      const scenes = await Promise.all([1, 2].map(() => stageUses({ own: SPOILT.forbidden, due: 2 })));
      const [ignoring, granted] = scenes;
      for (const scene of scenes) scene.start();
      const message = await expectBlocked(ignoring, 'Forbidden', 'ingresses.networking.k8s.io');
      expect(message).to.include(GRANT);
      await ignoreAsOffered(ignoring, message);
      await settle(ignoring, 2);

      await granted.expectStatus({ due: 0, keptBy: { Unreadable: 3, InUse: 1, KeepMark: 1 } });
      await expectBlocked(granted, 'Forbidden', 'ingresses.networking.k8s.io');
      await grant(granted);
      await settle(granted, 2);
    });

    it('a CRD that is installed later stops deletes, until it is removed', async () => {
      const scene = await stageUses({ own: SPOILT.later });
      scene.start();
      await settle(scene, 0);
      await cluster.installCrds([crdOf(SPOILT.later)]);
      const message = await expectBlocked(scene, 'Forbidden', 'samples.later.example.com');
      expect(message).to.include(GRANT).and.include('{apiVersion: later.example.com/*, kind: Sample}');
      await scene.create('junk');
      await scene.expectStatus({ 'keptBy.Unreadable': 1 });
      expect(writesIn(scene)).to.eql([]);
      await cluster.api.delete(crdOf(SPOILT.later));
      await settle(scene, 1);
    });

    it('a CRD that is installed just before a sweep holds it up, and counts once it is granted', async () => {
      const scene = await stageUses({ own: SPOILT.sudden, due: 2, spec: ON_REQUEST });
      scene.start();
      await scene.expectStatus({ due: 2, 'Ready.reason': 'Active' });
      // No poll of discovery shows the CRD before the sweep has begun.
      const begun = () => scene.until(async () => expect(await scene.status()).to.have.property('lastSweepTime'));
      scene.proxy.inject({ verb: 'discover' }, precede(begun));
      await cluster.installCrds([crdOf(SPOILT.sudden)]);
      await cluster.api.create(manifest(SPOILT.sudden.apiVersion, 'Sample', scene.ns, 'a', { spec: { ref: 'due-0' } }));
      await sweep(scene);
      await expectBlocked(scene, 'Forbidden', 'samples.sudden.example.com');
      await scene.create('after-the-sweep');
      await scene.expectStatus({ 'keptBy.Unreadable': 3 });
      await grant(scene);
      await scene.settle({ survivors: ['used', 'due-0', 'after-the-sweep'], deleted: 1, due: 1 });
    });

    for (const [what, own, apiGroup, resource] of [
      ['a built-in kind, whose watch stays open,', SPOILT.revoked, 'networking.k8s.io', 'ingressclasses'],
      ['a custom kind, between two searches,', SPOILT.withdrawn, 'withdrawn.example.com', 'samples'],
    ]) {
      it(`the loss of the right to ${what} stops the next delete`, async () => {
        if (own === SPOILT.withdrawn) await cluster.installCrds([crdOf(own)]);
        const scene = await stageUses({ own, due: 1, spec: ON_REQUEST });
        const roles = await grant(scene);
        scene.start();
        await scene.expectStatus({ due: 1, 'Ready.reason': 'Active' });
        for (const role of roles) await cluster.api.delete(role);
        await eventually(async () => expect(await cluster.may('list', apiGroup, resource)).to.equal(false));
        if (own === SPOILT.revoked) await scene.watches(resource);
        await sweep(scene);
        expect(await expectBlocked(scene, 'Forbidden', `${resource}.${apiGroup}`)).to.include(GRANT);
        await grant(scene);
        await settle(scene, 1);
      });
    }

    it('plan calls nothing due, and fails, for somebody who may not list the users', async () => {
      const { ns, policy: stored } = await stageUses({ due: 2 });
      const { name, kubeconfig } = await cluster.user('viewer');
      const rules = [
        {
          apiGroups: ['', 'kubesweep.io'],
          resources: ['configmaps', 'namespaces', 'cleanuppolicies'],
          verbs: ['get', 'list'],
        },
      ];
      await cluster.api.createAll([
        { ...manifest(`${RBAC}/v1`, 'ClusterRole', undefined, 'viewer'), rules },
        {
          ...manifest(`${RBAC}/v1`, 'ClusterRoleBinding', undefined, 'viewer'),
          roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'viewer' },
          subjects: [{ kind: 'User', name }],
        },
      ]);
      await eventually(async () =>
        expect(await cluster.kubectl(['get', 'sweep', stored.metadata.name], { kubeconfig })).to.include({ code: 0 }),
      );
      const plan = async (more) => {
        const { stdout, ...result } = await cluster.kubesweep(['plan', ns, '-o', 'json'], more);
        const { objects } = JSON.parse(stdout).policies[0];
        return { ...result, due: objects.filter(({ state }) => state === 'due').map((object) => object.name) };
      };
      await eventually(async () => expect(await plan()).to.deep.include({ code: 0, due: ['due-0', 'due-1'] }));
      const blind = await plan({ kubeconfig });
      expect(blind).to.deep.include({ code: 1, due: [] });
      expect(blind.stderr).to.include('cannot list deployments.apps').and.include('ignoreUsesBy');
      const why = await cluster.kubesweep(['why', 'cm/used', '-n', ns], { kubeconfig });
      expect(why.stdout).to.include('deployments.apps').and.not.include(': due');
    });

    it('an aggregated API that is down stops every delete, until it is ignored or removed', async () => {
      const scenes = await Promise.all([1, 2].map(() => stageUses({ own: SPOILT.down, due: 1 })));
      const [ignoring, waiting] = scenes;
      const service = { namespace: 'default', name: 'absent' };
      const spec = { group: 'down.example.com', version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 };
      const down = await cluster.api.create(
        manifest('apiregistration.k8s.io/v1', 'APIService', undefined, 'v1.down.example.com', { spec }),
      );
      await eventually(async () =>
        expect(await cluster.api.get(down)).to.nested.include({ 'status.conditions[0].reason': 'ServiceNotFound' }),
      );
      for (const scene of scenes) scene.start();
      const message = await expectBlocked(ignoring, 'ListFailed', 'down.example.com/v1');
      expect(message).to.include('kubectl get apiservice v1.down.example.com');
      await ignoreAsOffered(ignoring, message);
      await settle(ignoring, 1);

      await expectBlocked(waiting, 'ListFailed', 'down.example.com/v1');
      await cluster.api.delete(down);
      await settle(waiting, 1);
    });

    const reader = (ns, name) => ({
      ...manifest(`${RBAC}/v1`, 'ClusterRole', undefined, ns),
      rules: [{ apiGroups: [''], resources: ['configmaps'], resourceNames: [name], verbs: ['get'] }],
    });
    for (const [where, resource, userOf] of [
      ['beside the object', 'pods', podMounting],
      ['outside its namespace', 'clusterroles', reader],
    ]) {
      it(`a use ${where} that a silent watch has missed saves it at its DELETE`, async () => {
        const scene = await stageUses({ due: 1, spec: ON_REQUEST });
        const saved = `saved-in-${scene.ns}`;
        await scene.create(saved);
        scene.start();
        await scene.expectStatus({ due: 2, 'Ready.reason': 'Active' });
        for (const watch of await scene.watches(resource)) watch.silence();
        await cluster.api.create(userOf(scene.ns, saved));
        await sweep(scene);
        await settle(scene, 1, saved);
        expect(writesIn(scene).map(({ objectRef }) => objectRef.name)).to.eql(['due-0']);
      });
    }

    for (const resource of ['pods', 'widgets']) {
      it(`notices outlast a restart while ${resource} cannot be read, and nothing goes early or meanwhile`, async () => {
        const scene = await stageUses({ due: 1, spec: { notice: '1h' } });
        const brief = await cluster.newNamespace();
        const spec = { ...CONFIG_MAPS, ...counting(), namespaces: [brief], notice: '8s' };
        const soon = await cluster.api.create(configMap(brief, 'soon'));
        await cluster.api.create(policy(brief, spec, { labels: { scene: scene.ns } }));
        const held = scene.proxy.inject({ verb: 'delete' }, refuse(503));
        await scene.start();
        const notices = () =>
          Promise.all([noticed(cluster, scene.object('due-0'), scene.ns), noticed(cluster, soon, brief)]);
        const given = await notices();
        await scene.expectStatus({ noticed: 2 });

        await scene.operator.stop('SIGKILL');
        held.lift();
        const fault = scene.proxy.inject({ resource }, refuse(500));
        scene.start();
        await scene.expectStatus({ 'Ready.reason': 'ListFailed' });
        await eventually(() => expect(Date.now()).to.be.above(Date.parse(given[1].deleteAt)));
        const { hits } = fault;
        await eventually(() => expect(fault.hits).to.be.above(hits));
        expect(await notices()).to.eql(given);

        const liftedAt = Date.now();
        fault.lift();
        await cluster.expectStatus(brief, { deleted: 1 });
        await scene.expectStatus({ noticed: 2, deleted: 0, 'Ready.reason': 'Active' });
        expect(await noticed(cluster, scene.object('due-0'), scene.ns)).to.eql(given[0]);
        expect(writesIn(scene).map(({ objectRef }) => objectRef.name)).to.have.members(['due-0', 'young']);
        const [, deletion, ...more] = writesIn({ ns: brief });
        expect([deletion.verb, more]).to.eql(['delete', []]);
        expect(receivedAt(deletion)).to.be.at.least(liftedAt);
      });
    }

    it('notices outlast a spell in which the watch of a user fails', async () => {
      const scene = await stageUses({ due: 1, spec: { notice: '1h' } });
      await scene.start();
      const given = await noticed(cluster, scene.object('due-0'), scene.ns);
      const fault = scene.proxy.inject({ resource: 'pods' }, refuse(500));
      for (const watch of await scene.watches('pods')) watch.cut();
      await scene.expectStatus({ 'Ready.reason': 'ListFailed' });
      fault.lift();
      await scene.expectStatus({ noticed: 2, deleted: 0, 'Ready.reason': 'Active' });
      expect(await noticed(cluster, scene.object('due-0'), scene.ns)).to.eql(given);
      expect(writesIn(scene).map(({ objectRef }) => objectRef.name)).to.have.members(['due-0', 'young']);
    });

    it('no value of a custom resource reaches the log, events or status, even from a list that is garbled', async () => {
      const scene = await stageUses({ due: 2, spec: { notice: '1s' } });
      const spec = { password: 'hunter2', config: { from: 'due-0', token: 'hunter2' } };
      await cluster.api.create(widget(scene.ns, 'db', { spec, annotations: { note: 'hunter2' } }));
      const garbled = scene.proxy.inject({ resource: 'widgets' }, () => ({
        status: 200,
        headers: { 'content-type': 'application/json' },
        body: ['{"metadata":{},"items":[{"metadata":{"name":"db"},"spec":{"password":hunter2}}]}'],
      }));
      scene.start(['--log-level=debug']);
      await expectBlocked(scene, 'ListFailed', 'widgets.example.com');
      garbled.lift();
      await settle(scene, 1, 'due-0');
      await logged(scene.operator, 'notice given');
      await scene.until(() => expect(scene.proxy.requests({ resource: 'events' })).not.to.eql([]));
      const sent = scene.proxy.requests().map(({ body }) => body);
      expect(sent.join()).to.include('InUse').and.not.include('hunter2');
      expect(scene.operator.output).not.to.include('hunter2');
    });

    it('the watches of users close with the last policy that needs them', async () => {
      const scene = await stageUses();
      const beside = (name, spec) =>
        policy(
          `${scene.ns}-${name}`,
          { ...CONFIG_MAPS, namespaces: ['nowhere'], ...spec },
          { labels: { scene: scene.ns } },
        );
      const services = { apiVersion: 'v1', kind: 'Service' };
      const withoutServices = { ...UNUSED, ignoreUsesBy: [...counting().ignoreUsesBy, services] };
      const [plain, last] = await cluster.api.createAll([
        beside('plain', { ttl: '0s', keepInUse: false }),
        beside('last', withoutServices),
      ]);
      const watched = () => scene.proxy.open({ verb: 'watch' }).map(({ request }) => request.resource);
      scene.start();
      await settle(scene, 0);
      expect(watched()).to.include.members(['services', 'roles']);

      await cluster.api.delete(scene.policy);
      await scene.until(() => expect(watched()).to.include('roles').and.not.include('services'));
      await cluster.api.delete(last);
      const own = ['cleanuppolicies', 'cleanupfreezes', 'namespaces', 'configmaps', ...SEARCHED];
      await scene.until(() => expect(watched()).to.have.members(own));
      await cluster.expectStatus(plain.metadata.name, { 'Ready.reason': 'Active' });
    });
  });
});
