import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { CLOSE_ACCOUNT, credentials, startAccountController } from '../support/account-controller.ts';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import {
  configMap,
  crd,
  gadget,
  kinds,
  manifest,
  namespace,
  ownedBy,
  podSpec,
  policy,
  widget,
} from '../support/fixtures.ts';
import { run } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const ACCOUNT = { apiVersion: 'example.com/v1', kind: 'Account' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const UNGRANTED = { apiVersion: 'example.com/v1', kind: 'Ungranted' };
const DEAD = 'example.com/dead';
const held = { finalizers: [DEAD] };
const inOrder = (...targets) => ({ steps: targets.map((kind) => ({ targets: [kind] })) });
const widgetsThenGadgets = inOrder(kinds.Widget, kinds.Gadget);

describe('a teardown', () => {
  let controller;
  // Hooks run in this order, and the controller must stop before its cluster.
  after(() => controller?.stop());
  const cluster = useCluster({ crds: [ACCOUNT, UNGRANTED].map(({ apiVersion, kind }) => crd(apiVersion, kind)) });
  before(async () => {
    const teardown = {
      steps: [{ targets: [ACCOUNT, SECRET, kinds.Widget, kinds.Gadget, kinds.ConfigMap, kinds.Pod] }],
    };
    const finalizers = { remove: [{ name: DEAD, after: '1h' }] };
    await cluster.grant(
      policy('suite', { targets: [kinds.Namespace], namespaces: ['*'], ttl: '0s', teardown, finalizers }),
    );
    cluster.startOperator(['--policy-selector', '!own']);
    controller = startAccountController(cluster.api, ACCOUNT);
  });
  const it = together(6);

  /** Namespaces with these contents, and a policy of their own. */
  async function stage(prefix, contents, count = 1) {
    const all = await Promise.all(Array.from({ length: count }, () => cluster.newNamespace(prefix)));
    const made = await Promise.all(all.map(async (ns) => cluster.api.createAll(await contents(ns))));
    const policyWith = (spec, more) =>
      policy(prefix, { targets: [kinds.Namespace], namespaces: [`${prefix}-*`], ttl: '0s', ...spec }, more);
    const deletes = () =>
      cluster
        .targetWrites(
          ({ verb, objectRef, responseStatus }) =>
            verb === 'delete' && all.includes(objectRef.namespace) && responseStatus.code < 300,
        )
        .map(({ objectRef }) => (objectRef.resource === 'namespaces' ? 'Namespace' : objectRef.name));
    return {
      all,
      ns: all[0],
      objects: made[0],
      policyWith,
      deletes,
      apply: (spec, more) => cluster.api.apply(policyWith(spec, more)),
      status: (values) => cluster.expectStatus(prefix, values),
      deleted: (names) => eventually(() => expect(deletes()).to.eql(names)),
    };
  }
  const letGo = (object) => cluster.api.patch(object, { metadata: { finalizers: null } });
  const twoSteps = (ns) => [widget(ns, 'first', held), gadget(ns, 'second')];
  async function printed(args, input) {
    const { code, stdout, stderr } = await cluster.kubesweep(args, { input: JSON.stringify(input) });
    expect(code, stderr).to.equal(0);
    return stdout;
  }

  const preview = (ns) => [
    credentials(ns),
    manifest(ACCOUNT.apiVersion, ACCOUNT.kind, ns, 'cloud', { finalizers: [CLOSE_ACCOUNT] }),
  ];

  it('is what a Namespace lacks that sticks on a finalizer whose Secret went with it, and plan says so', async () => {
    const s = await stage('unordered', preview);
    expect(await printed(['plan', '-f', '-'], s.policyWith())).to.include(
      'teardown: {steps: [{withFinalizers: true}]}',
    );
    await s.apply({ finalizers: { stuckAfter: '1s' } });
    await eventually(async () => expect(await cluster.api.get(credentials(s.ns))).to.equal(undefined));
    await s.status({ stuck: 1, 'stuckObjects[0].blockers[0].name': 'cloud' });
    expect(controller.closed).not.to.include(`${s.ns}/cloud`);
  });

  it('lets that controller clean up, and counts only the Namespace', async () => {
    const s = await stage('ordered', preview);
    await s.apply({ teardown: { steps: [{ withFinalizers: true }] } });
    await s.status({ deleted: 1, matched: 0, finalizersRemoved: 0 });
    expect(controller.closed).to.include(`${s.ns}/cloud`);
    expect(s.deletes()).to.eql(['cloud', 'Namespace']);
    const lines = cluster.operators[0].logs.filter((line) => line.policy === 'ordered' && line.step);
    expect(lines.map(({ message, kind, name, step }) => [message, kind, name, step])).to.eql([
      ['teardown: deletion accepted', 'Account', 'cloud', 1],
    ]);
  });

  it('orphans what an owner holds, where it would take the Secret along with the object that needs it', async () => {
    const s = await stage('siblings', async (ns) => {
      const ownerReferences = [ownedBy(await cluster.api.create(gadget(ns, 'app')))];
      return preview(ns).map((object) => ({ ...object, metadata: { ...object.metadata, ownerReferences } }));
    });
    const teardown = { steps: [{ withFinalizers: true }, { targets: [SECRET] }] };
    const secret = credentials(s.ns).metadata.name;
    const { policies } = JSON.parse(await printed(['plan', '-f', '-', '-o', 'json'], s.policyWith({ teardown })));
    expect(policies[0].objects[0].teardown.map((step) => step.objects.map(({ name }) => name))).to.eql([
      ['app', 'cloud'],
      [secret],
    ]);
    for (const kind of [ACCOUNT, SECRET, kinds.Gadget]) await collectorCaughtUp(cluster.api, kind);
    await s.apply({ teardown });
    await s.deleted(['app', 'cloud', secret, 'Namespace']);
    expect(controller.closed).to.include(`${s.ns}/cloud`);
  });

  it('is planned step by step, passes over what is protected, and writes nothing in a dry run', async () => {
    const s = await stage('planned', (ns) => [
      widget(ns, 'plain'),
      widget(ns, 'held', held),
      configMap(ns, 'settings'),
    ]);
    const teardown = {
      steps: [{ targets: [kinds.Widget], withFinalizers: true }, { targets: [kinds.ConfigMap, kinds.Widget] }],
    };
    const [{ objects }] = JSON.parse(
      await printed(['plan', '-f', '-', '-o', 'json'], s.policyWith({ teardown })),
    ).policies;
    expect(objects[0].teardown.map((step) => step.objects.map(({ name }) => name))).to.eql([
      ['held'],
      ['settings', 'plain'],
    ]);
    expect(await printed(['plan', '-f', '-'], s.policyWith({ teardown }))).to.match(
      / 2 +ConfigMap settings, Widget plain\n/,
    );
    await s.apply({ teardown, dryRun: true });
    await eventually(() => expect(cluster.operators[0].output).to.match(/dry run: would delete","policy":"planned"/));
    await s.status({ due: 1 });
    expect(s.deletes()).to.eql([]);
  });

  it('deletes the topmost owner for a Pod, and waits for the Pod before the next step', async () => {
    const labels = { app: 'web' };
    const template = {
      metadata: { labels, finalizers: ['example.kubernetes.io/slow'] },
      spec: { containers: podSpec.containers },
    };
    const s = await stage('owners', (ns) => [
      manifest('apps/v1', 'Deployment', ns, 'web', { spec: { selector: { matchLabels: labels }, template } }),
      gadget(ns, 'later'),
    ]);
    const [pod] = await eventually(async () => {
      const pods = await cluster.api.list({ ...kinds.Pod, namespace: s.ns });
      expect(pods).to.have.length(1);
      return pods;
    });
    await collectorCaughtUp(cluster.api, kinds.Widget);
    await s.apply({ teardown: inOrder(kinds.Pod, kinds.Gadget), finalizers: { stuckAfter: '1s' } });
    await s.status({ 'stuckObjects[0].reason': 'Teardown', 'stuckObjects[0].blockers[0].kind': 'Pod' });
    expect(s.deletes()).to.eql(['web']);
    await letGo(pod);
    await s.deleted(['web', 'later', 'Namespace']);
  });

  it('is stuck, and deletes nothing, where only a later step names the owner', async () => {
    const s = await stage('conflict', async (ns) => [
      widget(ns, 'child', { ownerReferences: [ownedBy(await cluster.api.create(gadget(ns, 'owner')))] }),
    ]);
    await s.apply({ teardown: { ...widgetsThenGadgets, timeout: '0s' } });
    const { stuckObjects } = await s.status({ stuck: 1, 'stuckObjects[0].reason': 'Teardown' });
    expect(stuckObjects[0].message).to.include(`its owner Gadget ${s.ns}/owner, which only step 2 takes`);
    expect(s.deletes()).to.eql([]);
  });

  it('names what holds a step, in status and in why, and lets finalizers.remove reach it', async () => {
    const s = await stage('hanging', twoSteps);
    await s.apply({ teardown: widgetsThenGadgets, finalizers: { stuckAfter: '1s' }, limits: { haltAbove: 1 } });
    const blockers = [{ ...kinds.Widget, namespace: s.ns, name: 'first', ...held }];
    const { stuckObjects } = await s.status({
      due: 0,
      'stuckObjects[0].reason': 'Teardown',
      'stuckObjects[0].blockers': blockers,
    });
    expect(stuckObjects[0].message).to.include('step 1 of 2');
    expect(await printed(['why', `ns/${s.ns}`]))
      .to.include('is at step 1 of 2 of its teardown')
      .and.include(DEAD);
    expect(JSON.parse(await printed(['why', `ns/${s.ns}`, '-o', 'json']))).to.deep.include({
      terminating: false,
      reason: 'Teardown',
      blockers,
    });

    await s.apply({ teardown: widgetsThenGadgets, finalizers: { remove: [{ name: DEAD, after: '0s' }] } });
    await s.status({ deleted: 1, finalizersRemoved: 1 });
    expect(s.deletes()).to.eql(['first', 'second', 'Namespace']);
  });

  it('skips the remaining steps at its timeout', async () => {
    const s = await stage('timeout', twoSteps);
    await s.apply({ teardown: { ...widgetsThenGadgets, timeout: '2s' } });
    await s.deleted(['first', 'Namespace']);
  });

  it("sends a step's DELETEs although one of its objects has hung for longer than the timeout", async () => {
    const s = await stage('zombie', (ns) => [widget(ns, 'old', held), widget(ns, 'fresh')]);
    await cluster.api.delete(s.objects[0]);
    await s.apply({ teardown: { ...widgetsThenGadgets, timeout: '0s' } });
    await s.deleted(['fresh', 'Namespace']);
  });

  for (const [prefix, reason, arrive] of [
    [
      'inside',
      'KeepMark',
      (ns) => cluster.api.create(configMap(ns, 'data', { labels: { 'kubesweep.io/keep': 'true' } })),
    ],
    [
      'itself',
      'KeepMark',
      (ns) => cluster.api.patch(namespace(ns), { metadata: { labels: { 'kubesweep.io/keep': 'true' } } }),
    ],
    [
      'gitops',
      'GitOpsManaged',
      (ns) => cluster.api.create(configMap(ns, 'app', { labels: { 'helm.toolkit.fluxcd.io/name': 'a' } })),
    ],
  ]) {
    it(`stops between steps for ${reason} (${prefix}), whatever the timeout`, async () => {
      const s = await stage(prefix, twoSteps);
      await s.apply({ teardown: widgetsThenGadgets });
      await s.status({ pending: 1 });
      await arrive(s.ns);
      await letGo(s.objects[0]);
      await s.status({ keptBy: { [reason]: 1 } });
      await s.apply({ teardown: { ...widgetsThenGadgets, timeout: '0s' } });
      await s.status({ keptBy: { [reason]: 1 } });
      expect(s.deletes()).to.eql(['first']);
    });
  }

  it('stops for an edit that extends the Namespace', async () => {
    const s = await stage('edited', twoSteps);
    await s.apply({ teardown: widgetsThenGadgets });
    await s.status({ pending: 1 });
    await s.apply({ teardown: { ...widgetsThenGadgets, timeout: '0s' }, ttl: '1d' });
    await s.status({ waiting: 1 });
    await letGo(s.objects[0]);
    await eventually(async () => expect(await cluster.names(kinds.Widget, s.ns)).to.eql([]));
    expect(s.deletes()).to.eql(['first']);
  });

  it('gives up on objects that keep coming back, and says so', async () => {
    const s = await stage('phoenix', (ns) => [widget(ns, 'w-0', held)]);
    await s.apply({ teardown: widgetsThenGadgets });
    for (let round = 0; round < 3; round++) {
      await eventually(() => expect(s.deletes()).to.include(`w-${round}`));
      await cluster.api.create(widget(s.ns, `w-${round + 1}`, held));
      await letGo(widget(s.ns, `w-${round}`));
    }
    await eventually(async () => {
      const { stuckObjects } = await s.status({ 'stuckObjects[0].reason': 'Teardown' });
      expect(stuckObjects[0].message).to.include(`keep coming back, such as Widget ${s.ns}/w-3`);
    });
    expect(s.deletes()).to.eql(['w-0', 'w-1', 'w-2']);
  });

  it("is paced at its start by the policy's rate, and not again", async () => {
    const s = await stage('paced', (ns) => [widget(ns, 'a'), widget(ns, 'b'), gadget(ns, 'c')], 3);
    await s.apply({ teardown: widgetsThenGadgets, limits: { deletesPerMinute: 1 } });
    await eventually(() => expect(s.deletes()).to.include('Namespace'));
    expect(s.deletes().slice(0, 4)).to.eql(['a', 'b', 'c', 'Namespace']);
  });

  it('stops only the Namespace with a kind that it may not delete, and gives the command', async () => {
    const s = await stage('rights', (ns) => [widget(ns, 'first', held)], 2);
    await cluster.api.create(manifest(UNGRANTED.apiVersion, UNGRANTED.kind, s.ns, 'denied', held));
    await letGo(widget(s.all[1], 'first'));
    await s.apply({ teardown: { steps: [{ withFinalizers: true }] } });
    const { Ready } = await s.status({ failed: 1, deleted: 1, 'Ready.reason': 'Forbidden' });
    expect(Ready.message)
      .to.include(`cannot delete ungranteds.example.com in "${s.ns}"`)
      .and.include('kubesweep rbac -f');
  });

  it('deletes no Namespace while a step names a kind that is not served, and refuses a cluster-scoped one', async () => {
    const s = await stage('unserved', () => []);
    await s.apply({ teardown: inOrder({ apiVersion: 'example.com/v1', kind: 'Wodget' }) });
    const { Ready } = await s.status({ failed: 1, 'Ready.reason': 'TargetNotFound' });
    expect(Ready.message).to.include('spec.teardown.steps[0].targets[0]');
    await s.apply({ teardown: inOrder(kinds.Widget, kinds.ClusterWidget) });
    const invalid = await s.status({ 'Ready.reason': 'InvalidSpec' });
    expect(invalid.Ready.message).to.include('spec.teardown.steps[1].targets[0]: ClusterWidget is cluster-scoped');
    expect(s.deletes()).to.eql([]);
  });

  it('goes on where it was after kill -9, between two ticks, with no DELETE repeated or skipped', async () => {
    const s = await stage('killed', (ns) => [...twoSteps(ns), widget(ns, 'other')]);
    const start = () => cluster.startOperator(['--policy-selector', 'own=killed']);
    const operator = start();
    const metadata = { labels: { own: 'killed' }, annotations: { 'kubesweep.io/sweep-now': 'once' } };
    await s.apply({ teardown: widgetsThenGadgets, schedule: '0 0 29 2 *' }, metadata);
    await s.status({ pending: 1, lastSweepRequest: 'once' });
    await operator.stop('SIGKILL');
    await s.apply({ teardown: widgetsThenGadgets, schedule: '0 0 29 2 *', finalizers: { stuckAfter: '1s' } }, metadata);
    start();
    await s.status({ 'stuckObjects[0].reason': 'Teardown' });
    await letGo(s.objects[0]);
    await s.deleted(['first', 'other', 'second', 'Namespace']);
  });

  it("is not begun, outside the schedule, by somebody else's deletion", async () => {
    const s = await stage('stranger', twoSteps);
    await cluster.api.delete(s.objects[0]);
    await s.apply({ teardown: widgetsThenGadgets, schedule: '0 0 29 2 *' });
    await s.status({ due: 1, 'LookInside.status': 'True' });
    const { policies } = JSON.parse(await printed(['plan', 'stranger', '-o', 'json']));
    expect(policies[0].counts).to.include({ due: 1, pending: 0, stuck: 0 });
    expect(s.deletes()).to.eql([]);
  });

  it('gets from rbac the kinds of its steps and their built-in owners, and no others', async () => {
    const spec = {
      targets: [kinds.Namespace],
      namespaces: ['*'],
      ttl: '1d',
      teardown: inOrder(kinds.Widget, kinds.Job),
    };
    const roles = loadAll(await printed(['rbac', '-f', '-'], policy('p', spec)));
    const verbs = ['list', 'watch', 'delete'];
    expect(roles.find(({ metadata }) => metadata.name === 'kubesweep:teardown:p').rules).to.eql([
      { apiGroups: ['batch'], resources: ['cronjobs', 'jobs'], verbs },
      { apiGroups: ['example.com'], resources: ['widgets'], verbs },
    ]);
  });

  it("is not needed for one stuck object: why prints a patch that removes only that object's finalizer", async () => {
    const s = await stage('by-hand', (ns) => [widget(ns, 'stuck', { finalizers: ['example.com/a', DEAD] })]);
    await cluster.api.delete(s.objects[0]);
    const { release } = JSON.parse(await printed(['why', 'widget/stuck', '-n', s.ns, '-o', 'json']));
    const env = {
      PATH: `${(await programs()).dir}:${process.env.PATH}`,
      KUBECONFIG: cluster.kubeconfig,
      HOME: `${cluster.dir}/home`,
    };
    const shell = async (command) => (await run('sh', ['-c', command], { env })).code;
    const [last, first] = release.commands;
    expect(await shell(last)).to.equal(0);
    expect((await cluster.api.get(s.objects[0])).metadata.finalizers).to.eql(['example.com/a']);
    expect(await shell(first)).to.equal(0);

    await cluster.api.create(widget(s.ns, 'stuck', { finalizers: ['example.com/a'] }));
    expect(await shell(first), 'on another object of that name').to.equal(1);
  });
});
