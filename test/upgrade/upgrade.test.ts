import { writeFileSync } from 'node:fs';
import { expect } from 'chai';
import { clusterOn } from '../support/cluster.ts';
import { ago, configMap, crd, freeze, kinds, manifest, namespace, pod, policy } from '../support/fixtures.ts';
import { teamPolicy, widget } from '../support/fixtures.ts';
import { version } from '../support/install/checkout.ts';
import { IMAGE } from '../support/install/clone.ts';
import { root } from '../support/kubesweep.ts';
import { HOME, leader } from '../support/node/operator.ts';
import { claimSpec, podsIn } from '../support/node/pods.ts';
import { useNode } from '../support/node/suite.ts';
import { channel, noticed } from '../support/notices.ts';
import { lost } from '../support/upgrade/facts.ts';
import { RELEASE, releasedCheckout } from '../support/upgrade/history.ts';
import { workstation } from '../support/upgrade/workstation.ts';
import { eventually } from '../support/wait.ts';

const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const FINALIZER = 'example.com/cleanup';
const TEAM = 'shop/own';
const data = { colour: 'red' };
const archive = { keepFor: '7d' };
const told = { owner: 'label:team', notify: [{ channel: 'team', events: ['Notice'] }] };

/** Each has the namespace of its own name. Between them they set every field that came with the release. */
const specs = {
  plain: { maxTtl: '7d', finalizers: { remove: [{ name: FINALIZER, after: '0s' }] } },
  ranked: { keepLast: { count: 1, rankBy: 'label:build' }, schedule: '0 3 29 2 *', window: '2h' },
  noticed: { notice: '1d', ...told },
  overdue: { notice: '2s', ...told },
  frozen: {},
  saved: { archive },
  unused: { ttl: '30d', keepInUse: true, ignoreUsesBy: [{ apiVersion: '*', kind: '*' }] },
  widgets: { targets: [kinds.Widget] },
  claims: { targets: [CLAIM], archive },
  previews: {
    targets: [kinds.Namespace],
    namespaces: ['pr-*'],
    names: undefined,
    selector: { matchLabels: { closed: 'true' } },
    archive,
    teardown: { steps: [{ targets: [kinds.ConfigMap] }, { withFinalizers: true }], timeout: '1h' },
  },
};
const common = { targets: [kinds.ConfigMap], names: ['tmp-*'], ttl: '0s' };
const policies = [
  ...Object.entries(specs).map(([name, spec]) => policy(name, { ...common, namespaces: [name], ...spec })),
  teamPolicy(...TEAM.split('/'), common),
];
const nameOf = ({ metadata: { namespace, name } }) => (namespace ? `${namespace}/${name}` : name);

/** Those for which the changelog says to run `kubesweep rbac` again. */
const REGRANTED = ['previews', 'widgets', 'unused', 'saved', 'claims', TEAM];

const incident = freeze('incident', {
  reason: 'an incident',
  from: ago(60),
  until: ago(-86400),
  namespaces: ['frozen'],
});
const claim = (name) => manifest(CLAIM.apiVersion, CLAIM.kind, 'claims', name, { spec: claimSpec });
const [standing, overdue] = ['noticed', 'overdue'].map((ns) => configMap(ns, 'tmp-1', { labels: { team: 'shop' } }));

/** Refuses the DELETE, so that a notice which has run out is still there at the upgrade, however long that takes. */
const admission = (kind, spec) => manifest('admissionregistration.k8s.io/v1', kind, undefined, 'hold', { spec });
const hold = admission('ValidatingAdmissionPolicy', {
  matchConstraints: {
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['DELETE'] }],
  },
  validations: [{ expression: "request.namespace != 'overdue'", message: 'under legal hold' }],
});
const holdBinding = admission('ValidatingAdmissionPolicyBinding', { policyName: 'hold', validationActions: ['Deny'] });

/** The far end of the channel. kubesweep's image is the only one with Node in it. */
const SERVER = "http.createServer((request, reply) => request.resume().on('end', () => reply.end())).listen(8080)";
const receiver = pod('receiver', 'receiver', {
  spec: { containers: [{ name: 'main', image: `${IMAGE}:${RELEASE.name}`, command: ['node', '-e', SERVER] }] },
});

/* Each suite is one story, in which a test goes on from where the one before it ended. */
for (const tool of ['kustomize', 'Helm']) {
  describe(`an upgrade from ${RELEASE.name} on a real node, with ${tool}`, () => {
    const node = useNode({ operator: false, crds: [crd('example.com/v1', 'Widget')] });
    let admin, released;

    const grant = (chosen) =>
      admin.shell('kubesweep rbac -f - | kubectl apply -f -', chosen.map((one) => JSON.stringify(one)).join('\n---\n'));
    const stored = async () =>
      (await Promise.all([policy(), teamPolicy(), freeze()].map((kind) => node.api.list(kind)))).flat();
    const essence = ({ metadata: { name, uid, generation }, spec, status: { deleted, finalizersRemoved } = {} }) => ({
      ...{ name, uid, generation, spec },
      ...{ deleted, finalizersRemoved },
    });
    const annotationsOn = async (object) => (await node.api.get(object)).metadata.annotations;
    const deleteAt = async (name) =>
      JSON.parse(await admin.shell(`kubesweep plan ${name} -o json`)).policies[0].objects[0].deleteAt;
    const patchesIn = (ns) =>
      node.targetWrites(
        ({ verb, objectRef, responseStatus }) =>
          verb === 'patch' && objectRef.namespace === ns && responseStatus.code === 200,
      );
    const records = () => admin.shell(`kubectl -n ${HOME} get secrets -l kubesweep.io/record -o name`);

    async function boundClaim(name) {
      // The policy takes a claim by its name, so it is held back until it has a volume.
      const created = claim(name);
      created.metadata.labels = { 'kubesweep.io/keep': 'true' };
      await node.api.create(created);
      await eventually(async () => expect((await node.api.get(created)).status.phase).to.equal('Bound'));
      return node.api.patch(created, { metadata: { labels: null } });
    }

    before(async () => {
      admin = await workstation(node);
      await admin.checkOut(await releasedCheckout(), RELEASE.name);
      await admin.follow(`With ${tool}`);
      await admin.follow(`Tenants with ${tool}`);
      expect((await leader(node)).spec.containers[0].image).to.equal(`${IMAGE}:${RELEASE.name}`);
      Object.assign(node, await clusterOn({ ...node }));
    });

    it('begins with totals, notices, records and a freeze that the release has made', async () => {
      const { api } = node;
      await api.createAll([...Object.keys(specs), 'shop', 'receiver', 'pr-1'].map((name) => namespace(name)));
      await eventually(() => api.create(receiver));
      const [{ status }] = await podsIn(node, 'receiver');
      await api.createAll([
        ...[hold, holdBinding, incident, standing, overdue],
        channel('team', { type: 'webhook', url: `http://${status.podIP}:8080/` }),
        ...['frozen', 'saved', 'unused', 'shop', 'pr-1'].map((ns) => configMap(ns, 'tmp-1', { data })),
        ...['1', '2'].map((build) => configMap('ranked', `tmp-${build}`, { labels: { build } })),
        configMap('plain', 'tmp-1', { finalizers: [FINALIZER] }),
        widget('widgets', 'tmp-1'),
      ]);
      await api.patch(namespace('pr-1'), { metadata: { labels: { closed: 'true' } } });
      await boundClaim('tmp-1');
      await eventually(async () =>
        expect(await api.delete(overdue, { dryRun: ['All'] }).catch(String)).to.match(/legal hold/),
      );
      await grant(policies);
      await api.createAll(policies);

      for (const name of ['plain', 'saved', 'widgets', 'claims', 'previews', TEAM]) {
        await node.expectStatus(name, { deleted: 1, matched: 0, 'Ready.reason': 'Active' });
      }
      await node.expectStatus('plain', { finalizersRemoved: 1 });
      await node.expectStatus('ranked', { due: 1, kept: 1 });
      await node.expectStatus('unused', { matched: 1, 'Ready.reason': 'Active' });
      await node.expectStatus('frozen', { due: 1 });
      await node.expectStatus('overdue', { failed: 1 });
      await node.expectStatus('noticed', { noticed: 1, 'Ready.reason': 'Active' });
      await noticed(node, standing, 'noticed');
      released = {
        stored: await stored(),
        annotations: await annotationsOn(standing),
        deleteAt: await deleteAt('noticed'),
        patches: ['noticed', 'overdue'].map(patchesIn),
        records: await records(),
      };
      expect(released.deleteAt).to.be.a('string');

      // This is how test/fixtures/formats/ gets what the release stored.
      if (process.env.SAVE_STORED) {
        const json = JSON.stringify(released.stored, (key, value) => (key === 'managedFields' ? undefined : value), 2);
        writeFileSync(process.env.SAVE_STORED, `${json}\n`);
      }
    });

    it('lets the new command plan each policy while the release still runs', async () => {
      await admin.checkOut(root, version);
      const names = policies.map(nameOf);
      const plans = JSON.parse(await admin.shell(`kubesweep plan ${names.join(' ')} -o json`));
      expect(plans.policies).to.have.length(names.length);
    });

    it('hands over to the new image, and loses no policy, freeze or total', async () => {
      await admin.follow(`Upgrade with ${tool}`);
      const operator = await leader(node);
      expect(operator.spec.containers[0].image).to.equal(`${IMAGE}:${version}`);
      // The stored statuses would pass for the work of an operator that never opened their policies.
      await eventually(async () => {
        const lines = (await node.logs(operator)).match(/^\{.*/gm).map((line) => JSON.parse(line));
        const opened = lines.filter(({ message }) => /^policy is (?!Syncing)/.test(message)).map((line) => line.policy);
        expect(lost(policies.map(nameOf), opened)).to.eql([]);
      });
      expect((await stored()).map(essence)).to.eql(released.stored.map(essence));
    });

    it('adds to the totals of a policy that needs no step', async () => {
      await node.api.create(configMap('plain', 'tmp-2', { finalizers: [FINALIZER] }));
      await node.expectStatus('plain', { deleted: 2, finalizersRemoved: 2, 'Ready.reason': 'Active' });
    });

    // cluster/upgrade.test.ts has a policy that is held up for want of such a role.
    it("goes on with a custom kind, since the release's role for previews lists every kind", async () => {
      await node.api.create(widget('widgets', 'tmp-2'));
      await node.expectStatus('widgets', { 'Ready.reason': 'Active', deleted: 2 });
    });

    it('stops the policies that lack a right under the new defaults, and says what to do', async () => {
      await node.api.create(namespace('pr-2', { labels: { closed: 'true' } }));
      await boundClaim('tmp-2');
      const lacking = { previews: 'list and watch what is inside a Namespace', claims: 'patch persistentvolumes' };
      for (const [name, right] of Object.entries(lacking)) {
        const { Ready } = await node.expectStatus(name, { 'Ready.reason': 'Forbidden', matched: 1, deleted: 1 });
        expect(Ready.message).to.include(right).and.include('kubesweep rbac');
      }
    });

    it('lets them go on once rbac has been run again, and holds the volume of the claim', async () => {
      const { volumeName } = (await node.api.get(claim('tmp-2'))).spec;
      await grant(policies.filter((one) => REGRANTED.includes(nameOf(one))));
      await node.api.createAll(['saved', 'shop'].map((ns) => configMap(ns, 'tmp-2')));
      for (const name of ['widgets', 'previews', 'claims', 'saved', TEAM]) {
        await node.expectStatus(name, { 'Ready.reason': 'Active', deleted: 2 });
      }
      await node.expectStatus('unused', { 'Ready.reason': 'Active', matched: 1, deleted: 0 });
      await node.expectStatus('ranked', { 'Ready.reason': 'Active', due: 1, kept: 1 });
      const volume = await node.api.get(manifest('v1', 'PersistentVolume', undefined, volumeName));
      expect(volume.spec.persistentVolumeReclaimPolicy).to.equal('Retain');
    });

    it('finds every stored policy valid', () =>
      admin.shell('kubectl get cleanuppolicies,namespacedcleanuppolicies -A -o yaml | kubesweep validate -f -'));

    it('leaves a standing notice as it is, with its deadline', async () => {
      await node.expectStatus('noticed', { noticed: 1, 'Ready.reason': 'Active' });
      expect(await annotationsOn(standing)).to.eql(released.annotations);
      expect(await deleteAt('noticed')).to.equal(released.deleteAt);
    });

    it('deletes on the strength of a notice that the release gave, and writes none again', async () => {
      await node.api.delete(holdBinding);
      await node.expectStatus('overdue', { deleted: 1, matched: 0 });
      expect(['noticed', 'overdue'].map(patchesIn)).to.eql(released.patches);
    });

    it('obeys the freeze until it is lifted', async () => {
      await node.api.create(configMap('frozen', 'tmp-2'));
      await node.expectStatus('frozen', { due: 2, deleted: 0 });
      await node.api.delete(incident);
      await node.expectStatus('frozen', { deleted: 2 });
    });

    it('lists and restores the records of the release', async () => {
      expect((await records()).split('\n')).to.include.members(released.records.split('\n'));
      expect(await admin.shell('kubesweep history configmap/tmp-1 -n saved')).to.match(/configmaps\/tmp-1 +saved +7d/);
      expect(await admin.shell('kubesweep history ns/pr-1')).to.match(/namespaces\/pr-1 +previews +7d/);
      await admin.shell('kubesweep restore configmap/tmp-1 -n saved; kubesweep restore ns/pr-1');
      for (const ns of ['saved', 'pr-1']) expect((await node.api.get(configMap(ns, 'tmp-1'))).data).to.eql(data);
    });

    it('has done all that in one Pod, with no restart and no internal error', async () => {
      const operator = await leader(node);
      expect(operator.status.containerStatuses[0].restartCount).to.equal(0);
      expect(await node.logs(operator)).to.not.include('internal error');
    });
  });
}
