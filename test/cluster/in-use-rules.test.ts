import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { configMap, ownedBy, podSpec, policy, widget } from '../support/fixtures.ts';
import { accountSubject, binding, roleWith } from '../support/rbac.ts';
import { memberOf, releaseRecord } from '../support/releases.ts';
import { together } from '../support/together.ts';
import { claim, configMaps, idle, mounting, secret, serviceAccount, UNUSED, usable } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const targets = ['ConfigMap', 'Secret', 'PersistentVolumeClaim', 'ServiceAccount'].map((kind) => usable[kind]);
const reading = (resources, more) => [{ apiGroups: [''], resources, verbs: ['get'], ...more }];
const running = (ns, container, inPod) =>
  idle('Deployment', ns, 'web', { containers: [{ ...podSpec.containers[0], ...container }], ...inPod });
const identity = ({ kind, name, metadata }) => `${kind} ${name ?? metadata.name}`;

describe('the general rules of keepInUse', () => {
  const cluster = useCluster({ operator: ['--log-level=debug'] });
  before(() => cluster.grant(policy('suite', { ...UNUSED, targets, namespaces: ['*'], ttl: '1h' })));
  const it = together(Infinity);

  /** Holds the operator and `plan` to the same outcome. Gives the plan's messages, by name. */
  async function expectSweep(ns, { users = [], goes, stays }, spec) {
    await cluster.api.createAll([...users, ...goes, ...stays]);
    await cluster.api.apply(policy(ns, { ...UNUSED, targets, namespaces: [ns], ...spec }));
    await cluster.expectStatus(ns, { deleted: goes.length, due: 0, waiting: 0, pending: 0 });
    for (const object of stays) expect(await cluster.api.get(object), identity(object)).not.to.equal(undefined);
    const { stdout } = await cluster.kubesweep(['plan', ns, '-o', 'json']);
    const { objects } = JSON.parse(stdout).policies[0];
    const inUse = objects.filter(({ reason }) => reason === 'InUse');
    expect(inUse.map(identity)).to.include.members(stays.map(identity));
    expect(stdout).not.to.include('hunter2');
    return Object.fromEntries(objects.map(({ name, message }) => [name, message]));
  }

  const GRANTS = {
    'a Role': (ns) => {
      const role = roleWith(ns, 'reader', reading(['configmaps']));
      return [role, binding(ns, 'reader', [{ kind: 'ServiceAccount', name: 'manager' }], role)];
    },
    'a ClusterRole that is bound in the namespace': (ns) => {
      const role = roleWith(undefined, ns, reading(['configmaps'], { verbs: ['watch'] }));
      return [role, binding(ns, 'reader', [{ kind: 'User', name: `system:serviceaccount:${ns}:manager` }], role)];
    },
    'an aggregated ClusterRole': (ns) => {
      const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { into: ns } }] };
      const role = { ...roleWith(undefined, ns), aggregationRule };
      const part = roleWith(undefined, `${ns}-part`, reading(['configmaps']), { labels: { into: ns } });
      return [role, part, binding(undefined, ns, [accountSubject(ns, 'manager')], role)];
    },
    "wildcards, and the group of its namespace's accounts": (ns) => {
      const role = roleWith(ns, 'reader', [{ apiGroups: ['*'], resources: ['configmaps'], verbs: ['*'] }]);
      return [role, binding(ns, 'reader', [{ kind: 'Group', name: `system:serviceaccounts:${ns}` }], role)];
    },
  };
  for (const [how, grant] of Object.entries(GRANTS)) {
    it(`keeps every ConfigMap, and no Secret, beside a workload that may read those by ${how}`, async () => {
      const ns = await cluster.newNamespace();
      const users = [running(ns, {}, { serviceAccountName: 'manager' }), ...grant(ns)];
      const { tuning } = await expectSweep(ns, { users, goes: [secret(ns, 'junk')], stays: [configMap(ns, 'tuning')] });
      expect(tuning).to.equal(
        `Deployment ${ns}/web runs as the ServiceAccount manager, which may read every ConfigMap there`,
      );
    });
  }

  it('takes no narrower right for that, nor one elsewhere, nor one of an account that nothing runs as', async () => {
    const [ns, other] = [await cluster.newNamespace(), await cluster.newNamespace()];
    const rules = [
      ...reading(['configmaps'], { resourceNames: ['one'] }),
      ...reading(['configmaps'], { verbs: ['create'] }),
    ];
    const narrow = roleWith(ns, 'narrow', rules);
    const users = [
      ...[running(ns, {}, { serviceAccountName: 'manager' }), narrow],
      binding(ns, 'narrow', [accountSubject(ns, 'manager')], narrow),
      binding(other, 'elsewhere', [accountSubject(ns, 'manager')]),
      binding(ns, 'idle', [accountSubject(ns, 'idle')]),
    ];
    await expectSweep(ns, { users, goes: [configMap(ns, 'junk')], stays: [configMap(ns, 'one')] });
  });

  it('follows a right as it is granted and taken away', async () => {
    const ns = await cluster.newNamespace();
    const role = roleWith(undefined, ns, reading(['pods']));
    const grant = binding(undefined, ns, [accountSubject(ns, 'default')], role);
    await cluster.api.createAll([running(ns), role, grant, configMap(ns, 'tuning')]);
    await cluster.api.apply(policy(ns, { ...UNUSED, targets: [usable.ConfigMap], namespaces: [ns], dryRun: true }));
    await cluster.expectStatus(ns, { keptBy: { Protected: 1 }, matched: 2 });
    await cluster.api.patch(role, { rules: reading(['configmaps']) });
    await cluster.expectStatus(ns, { keptBy: { Protected: 1, InUse: 1 } });
    await cluster.api.delete(grant);
    await cluster.expectStatus(ns, { keptBy: { Protected: 1 } });
  });

  it("keeps what a workload's command, arguments or variables name as a whole word", async () => {
    const [ns, other] = [await cluster.newNamespace(), await cluster.newNamespace()];
    const container = {
      command: ['sh', '-c', 'kubectl get cm by-script -o json; echo not-the-part'],
      args: ['--settings=by-flag'],
      env: [{ name: 'LOGIN', value: '{"password": "hunter2", "from": "by-variable"}' }],
    };
    const messages = await expectSweep(ns, {
      users: [running(ns, container), running(other, { args: ['elsewhere'] })],
      goes: configMaps(ns, 'the-part', 'elsewhere'),
      stays: [configMap(ns, 'by-script'), claim(ns, 'by-flag'), secret(ns, 'by-variable')],
    });
    expect(messages['by-flag']).to.equal(`Deployment ${ns}/web has its name in its command, arguments or variables`);
  });

  it('keeps what has a label that a workload is told to look for', async () => {
    const ns = await cluster.newNamespace();
    const env = ['example.com/rules', 'app', 'app.kubernetes.io/name'].map((value, i) => ({ name: `L${i}`, value }));
    const labelled = (name, labels) => configMap(ns, name, { labels });
    await expectSweep(ns, {
      users: [running(ns, { args: ['--selector=role=preset'], env })],
      goes: [labelled('other', { role: 'other' }), labelled('common', { app: 'a', 'app.kubernetes.io/name': 'a' })],
      stays: [labelled('pair', { role: 'preset' }), labelled('key', { 'example.com/rules': 'any' })],
    });
  });

  it('keeps what the data of a ConfigMap in use names, to any depth, and shows none of that data', async () => {
    const ns = await cluster.newNamespace();
    const saying = (name, text) => configMap(ns, name, { data: { 'main.yaml': `password: hunter2\n${text}` } });
    const messages = await expectSweep(ns, {
      users: [running(ns, {}, mounting('files'))],
      goes: [saying('ping', 'see: pong'), saying('pong', 'see: ping, by-junk'), secret(ns, 'by-junk')],
      stays: [
        ...[saying('files', 'login: {name: login}\ninclude: more'), saying('more', '{"runAs":"helper"}')],
        ...[secret(ns, 'login'), serviceAccount(ns, 'helper')],
      ],
    });
    expect(messages.helper).to.equal(`ConfigMap ${ns}/more refers to it in data`);
    expect(cluster.operator.output).not.to.include('hunter2');
  });

  it('reads that data under a policy on Secrets alone, for a Secret that comes later too', async () => {
    const ns = await cluster.newNamespace();
    const users = [running(ns, {}, mounting('files')), configMap(ns, 'files', { data: { a: 'early late' } })];
    await cluster.api.createAll([...users, secret(ns, 'early')]);
    await cluster.api.apply(policy(ns, { ...UNUSED, targets: [usable.Secret], namespaces: [ns] }));
    await cluster.expectStatus(ns, { keptBy: { InUse: 1 } });
    await cluster.api.createAll([secret(ns, 'late'), secret(ns, 'junk')]);
    await cluster.expectStatus(ns, { keptBy: { InUse: 2 }, deleted: 1 });
  });

  it('keeps what is named after a custom resource beside it, or as NAMESPACE:NAME by one elsewhere', async () => {
    const [ns, other] = [await cluster.newNamespace(), await cluster.newNamespace()];
    const messages = await expectSweep(ns, {
      users: [widget(ns, 'orders-db'), widget(other, 'remote', { spec: { credentials: `${ns}:qualified` } })],
      goes: [secret(ns, 'orders-dbx'), secret(ns, 'orders'), secret(ns, 'remote-logins')],
      stays: [secret(ns, 'orders-db-logins'), claim(ns, 'orders-db-0'), secret(ns, 'qualified')],
    });
    expect(messages['orders-db-0']).to.equal(`Widget ${ns}/orders-db is what it is named after`);
  });

  it('keeps what owns a workload', async () => {
    const ns = await cluster.newNamespace();
    const owner = await cluster.api.create(configMap(ns, 'anchor'));
    const workload = running(ns);
    workload.metadata.ownerReferences = [ownedBy(owner)];
    const { anchor } = await expectSweep(ns, { users: [workload], goes: [configMap(ns, 'junk')], stays: [] });
    expect(anchor).to.include(`Deployment ${ns}/web`);
  });

  it('keeps what belongs to a Helm release for as long as that has a record', async () => {
    const ns = await cluster.newNamespace();
    const asConfigMap = configMap(ns, 'sh.helm.release.v1.old.v1', { labels: { owner: 'helm', name: 'old' } });
    const ofFlux = configMap(ns, 'of-flux', { labels: { 'helm.toolkit.fluxcd.io/name': 'far' } });
    const stays = Object.entries({ live: claim(ns, 'of-live'), old: secret(ns, 'of-old'), far: ofFlux });
    await expectSweep(
      ns,
      {
        users: [releaseRecord(ns, 'live'), asConfigMap],
        goes: [claim(ns, 'data'), configMap(ns, 'left')].map((object) => memberOf(ns, 'uninstalled', object)),
        stays: stays.map(([release, object]) => memberOf(ns, release, object)),
      },
      { includeGitOpsManaged: true },
    );
  });

  it("takes every release for installed where Helm's records may not be listed", async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.create(memberOf(ns, 'uninstalled', configMap(ns, 'left')));
    const user = await cluster.user('no-secrets');
    const { stdout } = await cluster.kubectl(['api-resources', '-o', 'name']);
    const resources = stdout.match(/^[^.\n]+/gm).filter((name) => name !== 'secrets');
    const role = roleWith(undefined, ns, [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }]);
    await cluster.api.createAll([role, binding(undefined, ns, [{ kind: 'User', name: user.name }], role)]);
    const spec = { ...UNUSED, targets: [usable.ConfigMap], namespaces: [ns], names: ['left'], cascadeKinds: [] };
    const options = { input: JSON.stringify(policy(ns, spec)), kubeconfig: user.kubeconfig };
    await eventually(async () => {
      const plan = JSON.parse((await cluster.kubesweep(['plan', '-f', '-', '-o', 'json'], options)).stdout);
      expect(plan.policies[0].objects[0]).to.include({ reason: 'InUse' });
    });
  });

  describe('and their clock', () => {
    const it = together(Infinity);
    const KEY = (ns) => `unused.kubesweep.io/${ns}`;
    const clockOn = async (object, ns) =>
      JSON.parse((await cluster.api.get(object)).metadata.annotations?.[KEY(ns)] ?? 0);
    const recorded = (object, ns) =>
      eventually(async () => {
        expect(await clockOn(object, ns)).to.be.an('object');
        return clockOn(object, ns);
      });
    const specIn = (ns, more) => ({
      ...UNUSED,
      targets: [usable.ConfigMap],
      namespaces: [ns],
      names: ['one'],
      ...more,
    });
    const reportOn = async (ns) =>
      JSON.parse((await cluster.kubesweep(['plan', ns, '-o', 'json'])).stdout).policies[0].objects[0];

    it('is written once, in format 1, moves with an edit, and is taken off at a use', async () => {
      const ns = await cluster.newNamespace();
      const one = await cluster.api.create(configMap(ns, 'one', { data: { a: 'old' } }));
      const { metadata } = await cluster.api.apply(policy(ns, specIn(ns, { ttl: '1d' })));
      const { since, ...rest } = await recorded(one, ns);
      expect(rest).to.eql({ uid: one.metadata.uid, policyUid: metadata.uid, version: 1 });
      expect(Date.parse(since) - Date.parse(one.metadata.creationTimestamp)).to.be.above(60_000);
      const dayAfter = (time) => new Date(Date.parse(time) + 86_400_000).toISOString().replace('.000', '');
      await eventually(async () =>
        expect(await reportOn(ns)).to.include({ unusedSince: since, dueAt: dayAfter(since) }),
      );

      await eventually(() => expect(Date.now()).to.be.above(Date.parse(since) + 1000));
      const { managedFields } = (await cluster.api.patch(one, { data: { a: 'new' } })).metadata;
      const { time } = managedFields.find(({ manager }) => manager !== 'kubesweep');
      expect(await reportOn(ns)).to.include({ dueAt: dayAfter(time) });

      await cluster.api.create(running(ns, {}, mounting('one')));
      await eventually(async () => expect(await clockOn(one, ns)).to.equal(0));
      const patches = cluster.targetWrites(({ objectRef }) => objectRef.namespace === ns);
      expect(patches.filter(({ responseStatus }) => responseStatus.code === 200)).to.have.length(2);
    });

    it('is written anew if somebody else backdates it', async () => {
      const ns = await cluster.newNamespace();
      const one = await cluster.api.create(configMap(ns, 'one', { data: { a: 'b' } }));
      await cluster.api.apply(policy(ns, specIn(ns, { ttl: '1d' })));
      const first = await recorded(one, ns);
      const forged = JSON.stringify({ ...first, since: '2020-01-01T00:00:00Z' });
      await cluster.api.patch(one, { metadata: { annotations: { [KEY(ns)]: forged } } });
      await eventually(async () => expect((await clockOn(one, ns)).since >= first.since).to.equal(true));
      await cluster.expectStatus(ns, { waiting: 1, deleted: 0 });
    });

    it('is said to start again after a long suspension', async () => {
      const ns = await cluster.newNamespace();
      const one = await cluster.api.create(configMap(ns, 'one', { data: { a: 'b' } }));
      const applied = await cluster.api.apply(policy(ns, specIn(ns, { ttl: '40s' })));
      await recorded(one, ns);
      await cluster.api.patch(applied, { spec: { suspend: true } });
      await sleep(11_000);
      const why = async () => (await cluster.kubesweep(['why', 'configmap/one', '-n', ns])).stdout;
      await eventually(async () => expect(await why()).to.include('due 40s from now; its clock starts again'));
    });

    it('is kept by run --once, so that a later run deletes', async () => {
      const ns = await cluster.newNamespace();
      const one = await cluster.api.create(configMap(ns, 'one', { data: { a: 'b' } }));
      const input = JSON.stringify(policy(ns, specIn(ns, { ttl: '20s' })));
      const kubesweep = (...args) => cluster.kubesweep([...args, '-f', '-'], { input });
      await eventually(async () => expect((await kubesweep('plan')).stdout).to.include('unused now, due 20s from now'));
      expect(await kubesweep('run', '--once')).to.include({ code: 0 });
      const { since } = await clockOn(one, ns);
      await eventually(() => expect(Date.now()).to.be.above(Date.parse(since) + 22_000));
      expect(await kubesweep('run', '--once')).to.include({ code: 0 });
      expect(await cluster.api.get(one)).to.equal(undefined);
    });
  });
});
