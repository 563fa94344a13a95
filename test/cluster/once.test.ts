import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { CLOSE_ACCOUNT, credentials, startAccountController } from '../support/account-controller.ts';
import { expectGuarded } from '../support/cluster.ts';
import {
  configMap,
  exampleCrds,
  freeze,
  gadget,
  kinds,
  namespace,
  policy,
  teamPolicy,
  widget,
  WAIVED,
} from '../support/fixtures.ts';
import { times } from '../support/isolation.ts';
import { kubesweep, root, startOperator } from '../support/kubesweep.ts';
import { startPlane } from '../support/plane.ts';
import { roleWith } from '../support/rbac.ts';
import { requestsIn } from '../support/requests.ts';
import { roleBinding } from '../support/teams.ts';
import { together } from '../support/together.ts';
import { idle, podMounting } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';
import { workloads } from '../support/workloads.ts';

const HELD = { finalizers: ['example.com/held'] };
const DAY = 24 * 3600;

describe('run --once', () => {
  let plane;
  let count = 0;
  before(async () => (plane = await startPlane({ crds: exampleCrds })));
  after(async () => {
    try {
      const isWrite = ({ verb }) => ['delete', 'patch', 'deletecollection', 'update'].includes(verb);
      for (const write of plane?.audit(isWrite) ?? []) expectGuarded(write);
    } finally {
      await plane?.stop();
    }
  });

  const names = async (kind, ns) =>
    (await plane.api.list({ ...kind, namespace: ns })).map(({ metadata }) => metadata.name);
  const cli = (args, input, kubeconfig = plane.kubeconfig) => kubesweep(args, { kubeconfig, input });

  /** A namespace with these Widgets, and an account that has what `rbac` prints for each policy that it is to run. */
  async function stage(objects = {}, rbacFlags = ['--namespaced']) {
    const ns = `once-${++count}`;
    await plane.api.create(namespace(ns));
    await plane.api.createAll(Object.entries(objects).map(([name, more]) => widget(ns, name, more)));
    const user = await plane.user(ns);
    const fileOf = (spec) =>
      JSON.stringify(policy(ns, { targets: [kinds.Widget], namespaces: [ns], ttl: '0s', ...spec }));
    async function grant(input) {
      const printed = await cli(['rbac', '-f', '-', '--service-account', `test-users/${ns}`, ...rbacFlags], input);
      expect(printed.code, printed.stderr).to.equal(0);
      for (const manifest of loadAll(printed.stdout)) await plane.api.apply(manifest);
      const canGet = ['--kubeconfig', user.kubeconfig, 'get', 'namespace', ns];
      await eventually(async () => expect((await plane.kubectl(canGet)).code).to.equal(0));
    }
    async function sweep(spec, ...flags) {
      await grant(fileOf(spec));
      const { code, stdout, stderr } = await cli(
        ['run', '--once', '-f', '-', '-o', 'json', ...flags],
        fileOf(spec),
        user.kubeconfig,
      );
      expect(stdout, stderr).not.to.equal('');
      const { endedBy, policies } = JSON.parse(stdout);
      const left = policies[0].left.map(({ name, state, reason }) => `${name} ${state} ${reason}`).sort();
      return {
        code,
        stderr,
        endedBy,
        ...policies[0],
        causes: policies[0].left.map(({ message }) => message).join(),
        left,
      };
    }
    return { ns, user, fileOf, grant, sweep, left: () => names(kinds.Widget, ns) };
  }

  describe('with no CRD, and Roles in one namespace', () => {
    const it = together(3);

    it('deletes what is due whatever its schedule, keeps what is protected, and lists the kind once', async () => {
      const marks = {
        marked: { labels: { 'kubesweep.io/keep': 'true' } },
        synced: { labels: { 'helm.toolkit.fluxcd.io/name': 'a' } },
      };
      const { ns, user, sweep, left } = await stage({ old: {}, ...marks });
      const result = await sweep({ schedule: '@yearly' });
      expect(result).to.deep.include({ code: 0, endedBy: 'completion', left: [] });
      expect(result.deleted).to.eql([{ apiVersion: 'example.com/v1', kind: 'Widget', namespace: ns, name: 'old' }]);
      expect(result.counts).to.deep.include({ deleted: 1, keptBy: { KeepMark: 1, GitOpsManaged: 1 } });
      expect(await left()).to.eql(['marked', 'synced']);
      const allowed = plane.audit((event) => event.user.username === user.name && event.responseStatus.code === 200);
      expect(requestsIn(allowed).lists('widgets')).to.have.length(1);
    });

    it('needs no right on volumes beside a claim that it cannot take, and gets one for a policy on claims', async () => {
      const { ns, sweep } = await stage({ old: {} });
      const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
      const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
      await plane.api.create({ ...claim, metadata: { namespace: ns, name: 'unused' }, spec });
      const ofWidgets = await sweep({});
      expect([ofWidgets.code, ofWidgets.counts.deleted], ofWidgets.stderr).to.eql([0, 1]);
      await eventually(async () => {
        await sweep({ targets: [claim] });
        expect(await names(claim, ns)).to.eql([]);
      });
    });

    it('waits for a finalizer that lets go, and says what holds the object that outlasts the timeout', async () => {
      const { ns, sweep } = await stage({ slow: HELD, never: HELD });
      const sweeping = sweep({}, '--timeout', '10s');
      await eventually(async () =>
        expect((await plane.api.get(widget(ns, 'slow'))).metadata).to.have.property('deletionTimestamp'),
      );
      await plane.api.patch(widget(ns, 'slow'), { metadata: { finalizers: null } });
      const result = await sweeping;
      expect(result).to.deep.nested.include({
        code: 1,
        endedBy: 'timeout',
        'counts.deleted': 1,
        left: ['never pending Finalizer'],
      });
      expect(result.causes).to.include('example.com/held');
    });

    it('removes a finalizer that the policy names, after its wait', async () => {
      const { sweep } = await stage({ held: HELD });
      const finalizers = { stuckAfter: '1s', remove: [{ name: 'example.com/held', after: '2s' }] };
      expect(await sweep({ finalizers })).to.nested.include({
        code: 0,
        'counts.deleted': 1,
        'counts.finalizersRemoved': 1,
      });
    });

    it('halts above haltAbove, and does not wait', async () => {
      const { sweep, left } = await stage({ a: {}, b: {} });
      const result = await sweep({ limits: { haltAbove: 1 } });
      expect(result).to.deep.include({ code: 1, endedBy: 'completion', left: ['a due Halted', 'b due Halted'] });
      expect(await left()).to.eql(['a', 'b']);
    });

    it('exits with 0 from a dry run, which shows what would go', async () => {
      const { sweep, left } = await stage({ a: {} });
      expect(await sweep({}, '--dry-run')).to.deep.include({ code: 0, dryRun: true, left: ['a due DryRun'] });
      expect(await left()).to.eql(['a']);
    });

    it('does not go on to what takes the place of an object that it deleted', async () => {
      const { ns, sweep } = await stage();
      await plane.api.create(idle('Deployment', ns, 'web', {}, { replicas: 2 }));
      await eventually(async () => expect(await names(kinds.Pod, ns)).to.have.length(2));
      expect(await sweep({ targets: [kinds.Pod], schedule: '@daily' })).to.nested.include({
        code: 0,
        'counts.deleted': 2,
      });
    });

    it('deletes nothing without the right to see a keep mark on the Namespace, or with one there', async () => {
      const { ns, user, fileOf, sweep, left } = await stage({ a: {} });
      const rules = [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['list', 'watch', 'delete'] }];
      await plane.api.createAll([roleWith(ns, 'own', rules), roleBinding(ns, 'own', user.name, 'own', 'Role')]);
      const blind = await cli(['run', '--once', '-f', '-'], fileOf({}), user.kubeconfig);
      expect(blind.code).to.equal(1);
      expect(blind.stderr).to.include(`cannot get namespaces in "${ns}"`);
      await plane.api.patch(namespace(ns), { metadata: { labels: { 'kubesweep.io/keep': 'true' } } });
      expect(await sweep({})).to.nested.include({ code: 0, 'counts.keptBy.KeepMark': 1 });
      expect(await left()).to.eql(['a']);
    });

    it('reports a DELETE that is forbidden, and does not wait', async () => {
      const { ns, user, fileOf, grant } = await stage({ a: {} });
      await grant(fileOf({ ttl: undefined }));
      const sweepBy = (file) => cli(['run', '--once', '-f', '-'], file, user.kubeconfig);
      const blind = await sweepBy(fileOf({}));
      expect([blind.code, blind.stderr.includes('what a deletion takes along')]).to.eql([1, true]);

      const waived = policy(ns, JSON.parse(fileOf({})).spec, WAIVED);
      const { code, stdout, stderr } = await sweepBy(JSON.stringify(waived));
      expect(code).to.equal(1);
      expect(stdout).to.match(new RegExp(`^failed +Widget +${ns} +a +DeleteFailed: .*forbidden`, 'm'));
      expect(stderr).not.to.include('--timeout');
    });

    it('is held by a freeze among its files', async () => {
      const { fileOf, left } = await stage({ a: {} });
      const input = JSON.stringify([JSON.parse(fileOf({})), freeze('move', { reason: 'the move' })]);
      const { code, stdout } = await cli(['run', '--once', '-f', '-'], input);
      expect([code, await left()]).to.eql([1, ['a']]);
      expect(stdout).to.include('the CleanupFreeze move (the move)');
    });

    it("leaves an operator's namespace alone, wherever it runs itself, and warns of a namespace that is not there", async () => {
      const { ns, fileOf } = await stage();
      await plane.api.apply(namespace('kubesweep-system'));
      await plane.api.create(widget('kubesweep-system', ns));
      const everywhere = await cli(
        ['run', '--once', '-f', '-', '--namespace', ns],
        fileOf({ namespaces: ['*'], names: [ns] }),
      );
      expect(everywhere.stdout).to.match(/^0 deleted$/m);
      const { stderr } = await cli(['run', '--once', '-f', '-'], fileOf({ namespaces: ['typo'] }));
      expect(stderr).to.match(/no such namespace.*typo/);
    });

    it("runs a team's policy with the caller's own rights", async () => {
      const { ns, user, grant, left } = await stage({ a: {} }, []);
      const input = JSON.stringify(teamPolicy(ns, 'own', { targets: [kinds.Widget], ttl: '0s' }));
      await grant(input);
      const { code, stdout } = await cli(['run', '--once', '-f', '-'], input, user.kubeconfig);
      expect([code, await left()]).to.eql([0, []]);
      expect(stdout).to.include(`NamespacedCleanupPolicy ${ns}/own`).and.include('1 deleted');
    });

    it('deletes nothing if one policy of the file is invalid, needs the operator, or names no kind', async () => {
      const { ns, fileOf, left } = await stage({ a: {} });
      const faults = [
        { ttl: '7' },
        { notice: '1d' },
        { schedule: '@daily', window: '1h' },
        { targets: [{ ...kinds.Widget, kind: 'Wodget' }] },
      ];
      for (const fault of faults) {
        const other = policy('other', { targets: [kinds.Widget], namespaces: [ns], ttl: '0s', ...fault });
        const { code, stdout, stderr } = await cli(
          ['run', '--once', '-f', '-'],
          `${fileOf({})}\n---\n${JSON.stringify(other)}`,
        );
        expect([code, stdout], stderr).to.eql([1, '']);
        expect(stderr).to.include(`spec.${Object.keys(fault).at(-1)}`);
      }
      expect(await left()).to.eql(['a']);
    });

    it('ends at a signal, with exactly the counts so far', async () => {
      const { ns, fileOf, left } = await stage(Object.fromEntries(times(200, (index) => [`w-${index}`, {}])));
      const file = `${plane.dir}/${ns}.json`;
      writeFileSync(file, fileOf({ limits: { deletesPerMinute: 60 } }));
      const sweeping = startOperator(plane.kubeconfig, ['--once', '-f', file]);
      await eventually(async () => expect((await left()).length).to.be.below(199));
      sweeping.kill('SIGTERM');
      expect((await sweeping.exited).code).to.equal(1);
      const remaining = (await left()).length;
      await eventually(() =>
        expect(sweeping.output)
          .to.include(`${200 - remaining} deleted, ${remaining} due`)
          .and.include('interrupted'),
      );
    });

    it('sweeps as the CronJob of the examples, with its arguments and its rights', async () => {
      const folder = `${root}examples/cronjob`;
      const printed = await cli([
        'rbac',
        '-f',
        `${folder}/policies.yaml`,
        '--namespaced',
        '--service-account',
        'ci/sweeper',
      ]);
      expect(readFileSync(`${folder}/rbac.yaml`, 'utf8')).to.equal(printed.stdout);
      await plane.api.create(namespace('ci', { labels: { 'pod-security.kubernetes.io/warn': 'restricted' } }));
      expect(await plane.kubectl(['apply', '-k', folder])).to.include({ code: 0, stderr: '' });
      const { endedJob } = workloads(plane);
      await Promise.all([endedJob('ci', 'old', 'Complete', 2 * DAY), endedJob('ci', 'new', 'Complete', 60)]);

      const [cronJob] = await plane.api.list({ apiVersion: 'batch/v1', kind: 'CronJob', namespace: 'ci' });
      const { containers, volumes, serviceAccountName } = cronJob.spec.jobTemplate.spec.template.spec;
      // As the kubelet lays out a ConfigMap.
      const mount = `${plane.dir}/policies`;
      mkdirSync(`${mount}/..2030_01_01`, { recursive: true });
      symlinkSync('..2030_01_01', `${mount}/..data`);
      for (const [name, text] of Object.entries(
        (await plane.api.get(configMap('ci', volumes[0].configMap.name))).data,
      )) {
        writeFileSync(`${mount}/..data/${name}`, text);
        symlinkSync(`..data/${name}`, `${mount}/${name}`);
      }
      const args = containers[0].args.map((arg) => (arg === containers[0].volumeMounts[0].mountPath ? mount : arg));
      const { code, stderr } = await cli(
        args,
        undefined,
        (await plane.serviceAccount('ci', serviceAccountName)).kubeconfig,
      );
      expect([code, await names(kinds.Job, 'ci')], stderr).to.eql([0, ['new']]);
    });
  });

  describe('with wider rights', () => {
    const it = together(3);

    it('keeps what is in use, and saves a copy that restore finds', async () => {
      const { ns, sweep } = await stage();
      await plane.api.createAll([
        configMap(ns, 'used'),
        configMap(ns, 'junk', { data: { a: 'b' } }),
        podMounting(ns, 'used'),
      ]);
      const store = ['--archive', `file://${plane.dir}/${ns}`];
      mkdirSync(`${plane.dir}/${ns}`);
      // Nothing is unused in its first minute.
      await sleep(62_000);
      const result = await sweep({ targets: [kinds.ConfigMap], keepInUse: true, archive: { keepFor: '1d' } }, ...store);
      expect(result, result.stderr).to.nested.include({ code: 0, 'counts.deleted': 1, 'counts.keptBy.InUse': 1 });
      await cli(['restore', 'cm/junk', '-n', ns, ...store]);
      expect((await plane.api.get(configMap(ns, 'junk'))).data).to.eql({ a: 'b' });
    });

    it('deletes nothing that it cannot save', async () => {
      const { sweep, left } = await stage({ a: {} });
      expect(await sweep({ archive: { keepFor: '1d' } })).to.include({
        code: 1,
        reason: 'ArchiveFailed',
        endedBy: 'completion',
      });
      expect(await left()).to.eql(['a']);
    });

    it('tears a Namespace down in order, and waits until it has gone', async () => {
      const { ns, sweep } = await stage({}, []);
      await plane.api.createAll([gadget(ns, 'account', { finalizers: [CLOSE_ACCOUNT] }), credentials(ns)]);
      const accounts = startAccountController(plane.api, kinds.Gadget);
      const result = await sweep({
        targets: [kinds.Namespace],
        teardown: { steps: [{ withFinalizers: true }] },
      }).finally(accounts.stop);
      expect(result, result.stderr).to.nested.include({ code: 0, 'counts.deleted': 1 });
      expect([accounts.closed, await plane.api.get(namespace(ns))]).to.eql([[`${ns}/account`], undefined]);
    });

    it('deletes no Namespace that it may not look inside', async () => {
      const { ns, sweep } = await stage({}, ['--no-look-inside']);
      const result = await sweep({ targets: [kinds.Namespace] });
      expect(result).to.include({ code: 1, reason: 'Forbidden', endedBy: 'completion' });
      expect((await plane.api.get(namespace(ns))).metadata).not.to.have.property('deletionTimestamp');
    });
  });

  describe('where kubesweep is installed', () => {
    it('is held by a freeze', async () => {
      expect((await plane.kubectl(['apply', '-k', `${root}config`])).code).to.equal(0);
      const { ns, sweep } = await stage({ a: {} });
      await eventually(() => plane.api.create(freeze('audit', { reason: 'the audit', namespaces: [ns] })));
      const result = await sweep({});
      expect(result).to.deep.include({ code: 1, endedBy: 'completion', left: ['a due Frozen'] });
      expect(result.causes).to.include('the audit');
    });
  });
});
