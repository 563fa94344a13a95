import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds, manifest, namespace, pod, policy, widget } from '../support/fixtures.ts';
import { installWithTenants, team } from '../support/teams.ts';
import { installRelease, memberOf, RELEASE, releaseRecord } from '../support/releases.ts';
import { together } from '../support/together.ts';
import { idle, mounting, usable } from '../support/uses.ts';
import { consistently, eventually } from '../support/wait.ts';

const KEEP = 'kubesweep.io/keep';
const HOLD = 'example.com/hold';
const CLUSTER_ROLE = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
const clusterRole = (name) => manifest(CLUSTER_ROLE.apiVersion, CLUSTER_ROLE.kind, undefined, name);
const onReleases = (ns, more) => ({ targets: [RELEASE], namespaces: [ns], ttl: '0s', ...more });

describe('a Helm release', () => {
  const cluster = useCluster({ operator: [] });
  const it = together(4);
  const install = (...args) => installRelease(cluster.api, ...args);
  const deletedIn = (ns) =>
    cluster
      .targetWrites(
        ({ verb, objectRef, responseStatus }) =>
          verb === 'delete' && objectRef.namespace === ns && responseStatus.code < 300,
      )
      .map(({ objectRef }) => objectRef.name);
  async function plan(spec) {
    const input = JSON.stringify(policy('planned', spec));
    const { stdout, stderr } = await cluster.kubesweep(['plan', '-f', '-', '-o', 'json'], { input });
    expect(stdout + stderr).not.to.include('hunter2');
    return Object.fromEntries(JSON.parse(stdout).policies[0].objects.map((object) => [object.name, object]));
  }

  it('goes in order, counts as one, and leaves what is not its own', async () => {
    const ns = await cluster.newNamespace('order');
    const spared = configMap(ns, 'spared', { annotations: { 'helm.sh/resource-policy': 'keep' } });
    const members = [
      configMap(ns, 'settings'),
      idle('Deployment', ns, 'web'),
      widget(ns, 'db', { finalizers: [HOLD] }),
      spared,
    ];
    await cluster.api.createAll([
      ...members.map((member) => memberOf(ns, 'web', member)),
      memberOf(ns, 'other', configMap(ns, 'adopted')),
      memberOf(ns, 'web', configMap(ns, 'copy')),
      releaseRecord(ns, 'web', [], { status: 'superseded' }),
      releaseRecord(ns, 'web', [...members, configMap(ns, 'adopted')], { revision: 2 }),
    ]);
    expect((await plan(onReleases(ns))).web.message).to.include('it leaves ConfigMap spared');

    await cluster.enforce(ns, onReleases(ns, { finalizers: { stuckAfter: '1s' } }));
    const { stuckObjects } = await cluster.expectStatus(ns, { stuck: 1, 'Stuck.reason': 'Teardown' });
    expect(stuckObjects[0])
      .to.include({ kind: 'Release', name: 'web' })
      .and.nested.include({ 'blockers[0].name': 'db' });
    expect(deletedIn(ns)).to.eql(['db']);
    await cluster.api.patch(widget(ns, 'db'), { metadata: { finalizers: null } });
    await cluster.expectStatus(ns, { deleted: 1, matched: 0 });
    expect(deletedIn(ns)).to.eql(['db', 'web', 'settings', 'sh.helm.release.v1.web.v1', 'sh.helm.release.v1.web.v2']);
    expect(await cluster.names(kinds.ConfigMap, ns)).to.eql(['adopted', 'copy', 'spared']);
    expect(await cluster.status(ns)).not.to.have.property('teardowns');
  });

  it('is kept for each reason, which plan and status agree on', async () => {
    const ns = await cluster.newNamespace('kept');
    const flux = { labels: { 'helm.toolkit.fluxcd.io/name': 'flux' } };
    await Promise.all([
      install(ns, 'marked', [configMap(ns, 'marked', { labels: { [KEEP]: 'true' } })]),
      install(ns, 'hooked', [], { hooks: [{ events: ['post-install', 'pre-delete'] }] }),
      install(ns, 'wide', [clusterRole(ns)]),
      install(ns, 'flux', [configMap(ns, 'flux', flux)]),
      install(ns, 'own', [], { manifest: '# Source: platform/charts/kubesweep/templates/notes.yaml' }),
      install(ns, 'damaged', [], { manifest: 'kind: [hunter2' }),
      install(ns, 'busy', [], { status: 'pending-upgrade' }),
    ]);
    const spec = onReleases(ns, { maxTtl: '0s' });
    const planned = await plan(spec);
    const reasons = {
      marked: 'KeepMark',
      hooked: 'DeleteHooks',
      wide: 'WouldOrphan',
      flux: 'GitOpsManaged',
      own: 'Protected',
      damaged: 'Unreadable',
    };
    for (const [name, reason] of Object.entries({ ...reasons, busy: 'NotDue' })) {
      expect(planned[name].reason, name).to.equal(reason);
    }
    expect(Date.parse(planned.busy.dueAt) - Date.now()).to.be.within(50 * 60_000, 60 * 60_000);

    await cluster.enforce(ns, spec);
    await cluster.expectStatus(ns, {
      waiting: 1,
      keptBy: Object.fromEntries(Object.values(reasons).map((reason) => [reason, 1])),
    });
    expect(deletedIn(ns)).to.eql([]);
    expect(JSON.stringify(cluster.operator.logs)).not.to.include('hunter2');

    await cluster.enforce(ns, { ...spec, helm: { skipHooks: true, outsideKinds: [CLUSTER_ROLE] } });
    await cluster.expectStatus(ns, { deleted: 2, kept: 4 });
    expect(await cluster.api.get(clusterRole(ns))).to.equal(undefined);
  });

  it('takes nothing outside its namespace on the word of a forged record', async () => {
    const ns = await cluster.newNamespace('forged');
    await cluster.api.createAll([
      memberOf('other', 'web', clusterRole(ns)),
      releaseRecord(ns, 'web', [clusterRole(ns)]),
    ]);
    await cluster.enforce(ns, onReleases(ns, { helm: { outsideKinds: [CLUSTER_ROLE] } }));
    await cluster.expectStatus(ns, { deleted: 1 });
    expect(await cluster.api.get(clusterRole(ns))).not.to.equal(undefined);
  });

  it('never takes a Namespace, whatever outsideKinds says', async () => {
    const ns = await cluster.newNamespace('own');
    await cluster.api.patch(namespace(ns), memberOf(ns, 'web', namespace(ns)));
    await cluster.api.create(releaseRecord(ns, 'web', [namespace(ns)]));
    await cluster.enforce(ns, onReleases(ns, { helm: { outsideKinds: [kinds.Namespace] } }));
    await cluster.expectStatus(ns, { keptBy: { WouldOrphan: 1 } });
  });

  it('still has the members of its deployed revision after an upgrade that failed', async () => {
    const ns = await cluster.newNamespace('failed');
    const [dropped] = await install(ns, 'web', [configMap(ns, 'dropped', { labels: { [KEEP]: 'true' } })]);
    await install(ns, 'web', [configMap(ns, 'added')], { revision: 2, status: 'failed' });
    await cluster.enforce(ns, onReleases(ns));
    await cluster.expectStatus(ns, { keptBy: { KeepMark: 1 } });
    await cluster.api.patch(dropped, { metadata: { labels: null } });
    await cluster.expectStatus(ns, { deleted: 1, matched: 0 });
    expect(await cluster.names(kinds.ConfigMap, ns)).to.eql([]);
  });

  it("leaves a member outside its Namespace that the policy does not list, and that Namespace's plan says so", async () => {
    const ns = await cluster.newNamespace('stranded');
    await install(ns, 'web', [clusterRole(ns), configMap(ns, 'settings')]);
    const planned = await plan({
      ...onReleases(ns),
      targets: [kinds.Namespace],
      teardown: { steps: [{ targets: [RELEASE] }] },
    });
    expect(planned[ns].message).to.match(new RegExp(`it leaves ClusterRole ${ns}$`));
  });

  it('is selected by its labels and its chart, and ranked by keepLast', async () => {
    const ns = await cluster.newNamespace('selected');
    for (const number of [1, 2, 3]) await install(ns, `pr-${number}`, [], { labels: { pr: `${number}` } });
    await install(ns, 'db', [], { chart: { metadata: { name: 'postgres' } }, labels: { pr: '0' } });
    const where = "object.chart.name == 'shop' && object.status.revision == 1";
    await cluster.enforce(ns, onReleases(ns, { where, keepLast: { count: 2, rankBy: 'label:pr' } }));
    await cluster.expectStatus(ns, { deleted: 1, keptBy: { KeepLast: 2 } });
    expect(deletedIn(ns)).to.eql(['sh.helm.release.v1.pr-1.v1']);
  });

  it('stops at an upgrade that comes after its first DELETE, and status says so', async () => {
    const ns = await cluster.newNamespace('late');
    const members = [widget(ns, 'db', { finalizers: [HOLD] }), configMap(ns, 'settings')];
    await install(ns, 'web', members);
    await cluster.enforce(ns, onReleases(ns));
    await cluster.expectStatus(ns, { pending: 1, 'teardowns[0].name': 'web' });
    await cluster.api.create(releaseRecord(ns, 'web', members, { revision: 2, status: 'pending-upgrade' }));
    await cluster.api.patch(widget(ns, 'db'), { metadata: { finalizers: null } });
    const { Ready } = await cluster.expectStatus(ns, { waiting: 1, deleted: 0, 'teardowns[0].stopped': true });
    expect(Ready.message).to.include(`Release ${ns}/web was upgraded or marked after its deletion began`);
    await consistently(() => expect(deletedIn(ns)).to.eql(['db']));
  });

  it('is kept while a Pod from outside uses a member, but not once its deletion has begun', async () => {
    const ns = await cluster.newNamespace('used');
    await install(ns, 'web', [widget(ns, 'db', { finalizers: [HOLD] }), configMap(ns, 'settings')]);
    const user = await cluster.api.create(pod(ns, 'user', { spec: mounting('settings') }));
    await cluster.enforce(ns, onReleases(ns));
    await cluster.expectStatus(ns, { keptBy: { InUse: 1 } });
    await cluster.api.delete(user);
    await cluster.expectStatus(ns, { 'teardowns[0].name': 'web' });
    await cluster.api.create(pod(ns, 'outlasting-its-owner', { spec: mounting('settings') }));
    await cluster.api.patch(widget(ns, 'db'), { metadata: { finalizers: null } });
    await cluster.expectStatus(ns, { deleted: 1 });
  });

  it('is not taken apart by the wildcard, unless a trusted mark ends the part or its records have gone', async () => {
    const ns = await cluster.newNamespace('wildcard');
    const labels = { preview: 'true' };
    await install(ns, 'web', [
      configMap(ns, 'live', { labels }),
      configMap(ns, 'marked', { labels, annotations: { 'kubesweep.io/ttl': '0s' } }),
    ]);
    await cluster.api.create(memberOf(ns, 'gone', configMap(ns, 'left', { labels })));
    await cluster.enforce(ns, {
      targets: [kinds.any],
      namespaces: [ns],
      selector: { matchLabels: labels },
      ttl: '0s',
      trustMarks: ['kubesweep'],
    });
    await cluster.expectStatus(ns, { deleted: 2, keptBy: { Owned: 1 } });
    expect(await cluster.names(kinds.ConfigMap, ns)).to.eql(['live']);
  });
});

describe('a Helm release, with an operator of its own', () => {
  const cluster = useCluster({ install: installWithTenants });
  afterEach(() => Promise.all(cluster.operators.map((operator) => operator.stop('SIGKILL'))));

  it('goes on where it was after kill -9, outside its schedule', async () => {
    const ns = await cluster.newNamespace('killed');
    await installRelease(cluster.api, ns, 'web', [widget(ns, 'db', { finalizers: [HOLD] }), configMap(ns, 'settings')]);
    const first = cluster.startOperator([]);
    await cluster.enforce(ns, onReleases(ns, { schedule: '@yearly' }));
    await cluster.expectStatus(ns, { due: 1 });
    await cluster.api.patch(policy(ns), { metadata: { annotations: { 'kubesweep.io/sweep-now': '1' } } });
    await cluster.expectStatus(ns, { pending: 1, 'teardowns[0].name': 'web' });
    await first.stop('SIGKILL');
    await cluster.api.patch(widget(ns, 'db'), { metadata: { finalizers: null } });
    cluster.startOperator([]);
    await cluster.expectStatus(ns, { deleted: 1 });
    expect([await cluster.names(kinds.ConfigMap, ns), await cluster.names(usable.Secret, ns)]).to.eql([[], []]);
  });

  it('is swept once', async () => {
    const ns = await cluster.newNamespace('once');
    await installRelease(cluster.api, ns, 'web', [configMap(ns, 'settings')]);
    const input = JSON.stringify(policy(ns, onReleases(ns)));
    const { code, stdout, stderr } = await cluster.kubesweep(['run', '--once', '-f', '-'], { input });
    expect(code, stdout + stderr).to.equal(0);
    expect([await cluster.names(kinds.ConfigMap, ns), await cluster.names(usable.Secret, ns)]).to.eql([[], []]);
  });

  it("goes under a team's own policy, with the rights that rbac prints", async () => {
    const { ns, enforce } = await team(cluster);
    await installRelease(cluster.api, ns, 'web', [configMap(ns, 'settings'), idle('Deployment', ns, 'web')]);
    cluster.startOperator(['--tenants']);
    await enforce({ targets: [RELEASE], ttl: '0s' }, 'releases');
    await cluster.expectStatus(`${ns}/releases`, { deleted: 1 });
    await eventually(async () => expect(await cluster.names(usable.Secret, ns)).to.eql([]));
    expect(await cluster.names(kinds.ConfigMap, ns)).to.eql([]);
  });
});
