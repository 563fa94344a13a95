import { expect } from 'chai';
import { hang, leaveOutOfDiscovery, refuse } from '../../support/faults/faults.ts';
import { FINALIZER, KEEP, overlapping, RELEASE, useFaultStage } from '../../support/faults/stage.ts';
import { startWebhook } from '../../support/faults/webhook.ts';
import { crd, gadget, kinds, manifest, namespace, policy, widget, WAIVED } from '../../support/fixtures.ts';
import { root } from '../../support/kubesweep.ts';

const NO_SUCH_SERVICE = { namespace: 'default', name: 'absent' };

/** Each kind has a group to itself, so that breaking one leaves the others' discovery alone. */
const own = (kind, version = 'v1') => ({ apiVersion: `${kind.toLowerCase()}.example.com/${version}`, kind });
const crdOf = (kind) => crd(own(kind).apiVersion, kind);

/** The kind's CRD with the versions v1, which is stored, and v2. */
function versioned(kind, served, conversion) {
  const definition = crdOf(kind);
  const [v1] = definition.spec.versions;
  const versions = ['v1', 'v2'].map((name) => ({ ...v1, name, served: served.includes(name), storage: name === 'v1' }));
  return { ...definition, spec: { ...definition.spec, versions, conversion } };
}

describe('kinds, webhooks and rights that fail', () => {
  const granted = ['Reinstalled', 'Migrated', 'Converted'];
  const { cluster, stage } = useFaultStage({
    crds: [...granted, 'Guarded'].map(crdOf),
    targets: [kinds.Widget, kinds.Gadget, ...granted.map((kind) => own(kind))],
  });

  /** A Widget beside a kind that is not served, in the same policy, still goes. */
  async function expectWidgetToGo(scene) {
    const bystander = await cluster.api.create(widget(scene.ns, 'of-a-sound-kind'));
    await scene.until(async () => expect(await cluster.api.get(bystander)).to.equal(undefined));
  }

  describe('a target', () => {
    const it = overlapping();

    it('whose CRD is removed is TargetNotFound alone, earns no count, and is swept again once it is back', async () => {
      const kind = own('Reinstalled');
      const scene = await stage({ kind, due: 2, spec: { targets: [kind, kinds.Widget] } });
      scene.start();
      await scene.settle({ deleted: 2 });

      await cluster.api.delete(crdOf(kind.kind));
      await scene.expectStatus({ 'Ready.reason': 'TargetNotFound', matched: 0, deleted: 2 });
      await expectWidgetToGo(scene);

      await cluster.installCrds([crdOf(kind.kind)]);
      await scene.create('new');
      await scene.expectStatus({ 'Ready.reason': 'Active', matched: 0, deleted: 4 });
      expect(await scene.names()).to.eql([]);
    });

    it('whose version is no longer served is followed by group/*, and reported if the version was named', async () => {
      const [following, pinned] = await Promise.all([
        stage({ kind: own('Migrated'), due: 2, spec: { targets: [own('Migrated', '*')] } }),
        stage({ kind: own('Migrated'), due: 2 }),
      ]);
      for (const scene of [following, pinned]) scene.start();
      for (const scene of [following, pinned]) await scene.settle({ deleted: 2 });

      await cluster.installCrds([versioned('Migrated', ['v2'])]);
      const v2 = own('Migrated', 'v2');
      for (const { object } of [following, pinned]) await cluster.api.create({ ...object('new'), ...v2 });
      await following.expectStatus({ 'Ready.reason': 'Active', matched: 2, deleted: 3 });
      const { Ready } = await pinned.expectStatus({ 'Ready.reason': 'TargetNotFound', matched: 0, deleted: 2 });
      expect(Ready.message).to.include(v2.apiVersion);
      expect(await cluster.names(v2, following.ns)).to.eql(['kept', 'young']);
      expect(await cluster.names(v2, pinned.ns)).to.eql(['kept', 'new', 'young']);
    });

    it('that it may no longer delete or watch is Forbidden, and goes once the right is back', async () => {
      const scene = await stage({ kind: own('Guarded'), due: 1 });
      const [role] = await cluster.grant(await scene.apply());
      const [rule] = role.rules;
      async function allowAllBut(withdrawn) {
        await cluster.api.patch(role, { rules: [{ ...rule, verbs: rule.verbs.filter((verb) => verb !== withdrawn) }] });
        for (const verb of rule.verbs) {
          const may = () => cluster.may(verb, rule.apiGroups[0], rule.resources[0]);
          await scene.until(async () => expect(await may()).to.equal(verb !== withdrawn));
        }
      }
      scene.start();
      await scene.settle({ deleted: 1 });

      await allowAllBut('delete');
      await scene.create('undeletable');
      await scene.expectStatus({ 'Ready.reason': 'Forbidden', failed: 1, deleted: 1 });
      await allowAllBut();
      await scene.settle({ deleted: 2 });

      await allowAllBut('watch');
      // Rights are checked only when a watch begins.
      scene.proxy.cut();
      const { Ready } = await scene.expectStatus({ 'Ready.reason': 'Forbidden', matched: 2, deleted: 2 });
      expect(Ready.message).to.include('cannot watch guardeds').and.include('kubesweep rbac');
      await scene.create('unwatched');
      await allowAllBut();
      await scene.settle({ deleted: 3 });
    });

    it('whose conversion webhook is down holds back the other kinds of its policy, which may own it, until that is back', async () => {
      const scene = await stage({
        kind: own('Converted'),
        due: 2,
        spec: { targets: [own('Converted', 'v2'), kinds.Widget] },
      });
      let isDown = true;
      const clientConfig = await startWebhook(cluster, ({ objects, desiredAPIVersion: apiVersion }) => {
        if (isDown) throw new Error('down');
        return { result: { status: 'Success' }, convertedObjects: objects.map((old) => ({ ...old, apiVersion })) };
      });
      const conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
      await cluster.api.apply(versioned('Converted', ['v1', 'v2'], conversion));
      scene.start();

      await scene.until(async () => expect((await scene.status()).Ready.message).to.include('conversion'));
      await cluster.api.create(widget(scene.ns, 'of-a-sound-kind'));
      await scene.expectStatus({ 'Ready.reason': 'ListFailed', due: 1, deleted: 0 });
      expect(await scene.names()).to.have.length(4);
      isDown = false;
      await scene.settle({ deleted: 3 });
    });

    /** Puts a webhook in the way of one operation on the Widgets of a scene, and waits until it is in force. */
    async function admit(scene, operation, clientConfig, { type = 'Validating', timeoutSeconds = 30 } = {}) {
      const webhook = {
        name: 'guard.example.com',
        clientConfig,
        rules: [{ apiGroups: ['example.com'], apiVersions: ['*'], resources: ['widgets'], operations: [operation] }],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': scene.ns } },
        ...{ admissionReviewVersions: ['v1'], sideEffects: 'None', timeoutSeconds },
      };
      const configuration = await cluster.api.create({
        ...manifest('admissionregistration.k8s.io/v1', `${type}WebhookConfiguration`, undefined, scene.ns),
        webhooks: [webhook],
      });
      const probe = () =>
        operation === 'DELETE'
          ? cluster.api.delete(scene.object('kept'), { dryRun: ['All'] })
          : cluster.api.patch(scene.object('kept'), { spec: { probe: Math.random() } });
      await scene.until(async () => expect(await probe().then(() => 'admitted', String)).to.include(webhook.name));
      return configuration;
    }

    const deny = (code) => () => ({ allowed: false, status: { code, message: 'not today' } });
    for (const [what, respond, timeoutSeconds] of [
      ['refuses with 403', deny(403)],
      ['refuses with 404', deny(404)],
      ['hangs', hang, 3],
    ]) {
      it(`whose admission webhook ${what} is failed alone, names the webhook, and is tried again`, async () => {
        const scene = await stage({ due: 2, spec: { targets: [kinds.Widget, kinds.Gadget] } });
        const configuration = await admit(scene, 'DELETE', await startWebhook(cluster, respond), { timeoutSeconds });
        await cluster.api.create({ ...scene.object('of-a-sound-kind'), ...kinds.Gadget });
        scene.start();

        const { failures, Ready } = await scene.expectStatus({ 'Ready.reason': 'DeleteFailed', failed: 2, deleted: 1 });
        expect(failures.map(({ name }) => name)).to.have.members(['due-0', 'due-1']);
        for (const { message } of [Ready, ...failures]) expect(message).to.include('guard.example.com');
        await cluster.api.delete(configuration);
        await scene.settle({ deleted: 3 });
      });
    }

    it('whose release a dead admission webhook refuses is stuck, with the webhook named, until that goes', async () => {
      const scene = await stage({ spec: { finalizers: { ...RELEASE, stuckAfter: '1s' } } });
      await scene.create('held', { finalizers: [FINALIZER] });
      const configuration = await admit(scene, 'UPDATE', { service: NO_SUCH_SERVICE });
      scene.start();

      const values = { 'Ready.reason': 'DeleteFailed', stuck: 1, deleted: 0, finalizersRemoved: 0 };
      const { failures, stuckObjects, Ready } = await scene.expectStatus(values);
      for (const { message } of [Ready, failures[0], stuckObjects[0]]) expect(message).to.include('guard.example.com');
      await cluster.api.delete(configuration);
      expect(await scene.settle({ deleted: 1, finalizersRemoved: 1 })).not.to.have.property('failures');
    });

    it('whose finalizer a mutating webhook puts back is not counted as released, and goes once that ends', async () => {
      const scene = await stage({ spec: { finalizers: { ...RELEASE, stuckAfter: '1s' } } });
      await scene.create('held', { finalizers: [FINALIZER] });
      const patch = btoa(JSON.stringify([{ op: 'add', path: '/metadata/finalizers', value: [FINALIZER] }]));
      const putBack = ({ name }) => (name === 'held' ? { allowed: true, patchType: 'JSONPatch', patch } : deny(403)());
      const configuration = await admit(scene, 'UPDATE', await startWebhook(cluster, putBack), { type: 'Mutating' });
      scene.start();

      await scene.expectStatus({ 'Ready.reason': 'DeleteFailed', stuck: 1, deleted: 0, finalizersRemoved: 0 });
      await cluster.api.delete(configuration);
      await scene.settle({ deleted: 1, finalizersRemoved: 1 });
    });
  });

  const onNamespace = (name) => ({ targets: [kinds.Namespace], namespaces: [name], cascadeKinds: [kinds.any] });

  describe('a Namespace', () => {
    before(() => cluster.grant(policy('namespaces', { ...onNamespace('*'), ttl: '1h' })));
    const it = overlapping();

    it('that cannot be searched for keep marks is not deleted until it can', async () => {
      const doomed = await cluster.newNamespace('doomed');
      const scene = await stage({ spec: onNamespace(doomed) });
      const fault = scene.proxy.inject({ verb: 'list', resource: 'gadgets' }, refuse(500));
      scene.start();
      const { Ready } = await scene.expectStatus({ 'Ready.reason': 'DeleteFailed', failed: 1 });
      expect(Ready.message).to.include('cannot search gadgets');
      expect(scene.proxy.requests({ verb: 'delete' })).to.eql([]);
      fault.lift();
      await scene.expectStatus({ 'Ready.reason': 'Active', matched: 0, deleted: 1 });
    });

    it('is kept by a mark on a kind that discovery has begun to leave out', async () => {
      const home = await cluster.newNamespace('home');
      await cluster.api.create(gadget(home, 'precious', { annotations: KEEP }));
      const scene = await stage({ spec: { ...onNamespace(home), ttl: '1h' } });
      scene.start();
      await scene.expectStatus({ 'Ready.reason': 'Active', waiting: 1 });
      scene.proxy.inject({ path: '/apis' }, leaveOutOfDiscovery('Gadget'));
      await scene.apply({ ttl: '0s' });
      await scene.expectStatus({ 'keptBy.KeepMark': 1, deleted: 0 });
    });
  });

  describe("kubesweep's own CRD", () => {
    const it = overlapping();

    it('can be removed and installed again under a running operator, which deletes nothing meanwhile', async () => {
      const scene = await stage({ due: 1 });
      scene.start();
      await scene.settle({ deleted: 1 });
      await cluster.kubectl(['delete', '-f', `${root}crds`]);
      await scene.create('unruled');
      await scene.until(() => expect(scene.operator.output).to.include('install the CRD'));

      await cluster.kubectl(['apply', '-f', `${root}crds`]);
      await scene.until(() => scene.apply({ names: ['*', '!unruled'] }));
      await scene.create('new');
      await scene.settle({ survivors: ['unruled'], matched: 2, deleted: 1 });
    });
  });

  describe('an aggregated API that is down', () => {
    const apiService = manifest('apiregistration.k8s.io/v1', 'APIService', undefined, 'v1.down.example.com', {
      spec: {
        ...{ group: 'down.example.com', version: 'v1', groupPriorityMinimum: 100, versionPriority: 100 },
        ...{ service: NO_SUCH_SERVICE, insecureSkipTLSVerify: true },
      },
    });
    before(() => cluster.api.create(apiService));
    const it = overlapping();

    it('fails its own kinds and no other', async () => {
      const scene = await stage({ due: 2, spec: { targets: [own('Down'), kinds.Widget] } });
      scene.start();
      const { Ready } = await scene.settle({ deleted: 2, 'Ready.reason': 'ListFailed' });
      expect(Ready.message).to.include(apiService.metadata.name);
    });

    it('does not stop the wildcard', async () => {
      const scene = await stage({ spec: { targets: [kinds.any], selector: { matchLabels: { swept: 'yes' } } } });
      await scene.createMany(2, 'due', { labels: { swept: 'yes' } });
      scene.start();
      await scene.settle({ deleted: 2, matched: 0 });
    });

    it('stops the deletion of Namespaces and, if that is waived, is named as what holds one', async () => {
      const doomed = await cluster.newNamespace('doomed');
      const spec = { ...onNamespace(doomed), finalizers: { stuckAfter: '1s' } };
      const scene = await stage({ spec });
      scene.start();
      const stopped = { due: 1, 'Ready.reason': 'ListFailed', 'LookInside.reason': 'ApiUnavailable' };
      const { Ready } = await scene.expectStatus(stopped);
      expect(Ready.message).to.include(apiService.metadata.name).and.include('look-inside=optional');
      expect((await cluster.kubesweep(['plan', scene.ns])).stdout).to.match(/due .* is down/);
      const input = JSON.stringify(policy('saving', { ...spec, ttl: '0s', archive: { keepFor: '1h' } }, WAIVED));
      const { stdout } = await cluster.kubesweep(['plan', '-f', '-', '-o', 'json'], { input });
      const [planned] = JSON.parse(stdout).policies[0].objects;
      expect(planned).to.include({ name: doomed, deleteAt: null });
      expect(planned.message).to.include('Its archive cannot do without');
      await cluster.api.patch(scene.policy, { metadata: WAIVED });
      const { stuckObjects } = await scene.expectStatus({
        stuck: 1,
        deleted: 0,
        'stuckObjects[0].reason': 'ApiUnavailable',
      });
      expect(stuckObjects[0].blockers[0]).to.include({ kind: 'APIService', name: apiService.metadata.name });
      expect((await cluster.api.get(namespace(doomed))).status.phase).to.equal('Terminating');
    });
  });
});
