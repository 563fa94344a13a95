import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { ago, configMap, kinds, manifest, namespace, policy, WAIVED } from '../support/fixtures.ts';
import { noticed, unnoticed } from '../support/notices.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const NOT_BEFORE = 'kubesweep.io/not-before';
const RBAC = 'rbac.authorization.k8s.io';
const hoursAfter = (time, hours) => new Date(Date.parse(time) + hours * 3_600_000).toISOString().replace('.000', '');

describe('kubesweep extend', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget]));
  const it = together();

  async function widgetUnder(spec) {
    const own = await scene(cluster);
    const [{ metadata }] = await own.add({ one: {} });
    await own.apply(spec);
    await own.status({ matched: 1 });
    return {
      ...own,
      at: (hours) => hoursAfter(metadata.creationTimestamp, hours),
      extend: (by) => cluster.kubesweep(['extend', 'widget/one', '-n', own.ns, '--by', by]),
    };
  }

  /** A Namespace, and a member of its team, who has the role `edit` there and nothing else. */
  async function previewUnder(spec) {
    const name = await cluster.newNamespace('preview');
    const member = await cluster.user(name);
    await cluster.api.create({
      ...manifest(`${RBAC}/v1`, 'RoleBinding', name, 'team'),
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'edit' },
      subjects: [{ kind: 'User', name: member.name }],
    });
    const { kubeconfig } = member;
    await eventually(async () =>
      expect((await cluster.kubectl(['auth', 'can-i', 'create', 'cm', '-n', name], { kubeconfig })).code).to.equal(0),
    );
    await cluster.enforce(name, { targets: [kinds.Namespace], namespaces: [name], ttl: '0s', notice: '1h', ...spec });
    const notice = await noticed(cluster, namespace(name), name);
    const run = (command, ...args) => cluster.kubesweep([command, `ns/${name}`, ...args], { kubeconfig });
    return { name, notice, run, extend: (by) => run('extend', '--by', by) };
  }

  it('moves the deadline that much later each time, says when the cap cuts it short, and fails past that', async () => {
    const { ns, at, extend, status } = await widgetUnder({ ttl: '1h', maxTtl: '6h' });
    for (const [by, hours] of [
      ['2h', 3],
      ['1h', 4],
    ]) {
      expect((await extend(by)).stdout).to.include(`The policy ${ns} now deletes it at ${at(hours)}.`);
      await status({ nextSweepTime: at(hours) });
    }
    const cut = await extend('1d');
    expect(cut).to.include({ code: 0 });
    expect(cut.stdout).to.include(`at ${at(6)}: its maxTtl cut the extension short.`);
    expect(cut.stdout)
      .to.include(`It cannot stay until ${at(28)}`)
      .and.include(`Set ${NOT_BEFORE} to ${at(6)} `);
    await status({ nextSweepTime: at(6) });
    const refused = await extend('1d');
    expect(refused).to.include({ code: 1, stdout: '' });
    expect(refused.stderr)
      .to.include(`still goes at ${at(6)}`)
      .and.include('maxTtl');
  });

  it('takes a time with --until, and writes nothing if the object stays that long anyway', async () => {
    const { ns, at, status, ref } = await widgetUnder({ ttl: '5h' });
    const until = (time) => cluster.kubesweep(['extend', 'widget/one', '-n', ns, '--until', time]);
    expect((await until(at(2))).stdout).to.include(`already stays until ${at(5)}`);
    for (const time of ['2020-01-01', 'noon', '2999-01-01T10:00']) {
      expect(await until(time), time).to.include({ code: 2 });
    }
    expect((await cluster.api.get(ref('one'))).metadata.annotations).to.equal(undefined);
    await until('2999-01-01');
    await status({ nextSweepTime: '2999-01-01T00:00:00Z' });
  });

  it('counts from the policy that will really delete, and not from an earlier dry run', async () => {
    const { ns, at, extend } = await widgetUnder({ ttl: '5h' });
    await cluster.api.apply(
      policy(`${ns}-trial`, { targets: [kinds.Widget], namespaces: [ns], ttl: '0s', dryRun: true }),
    );
    expect((await extend('1h')).stdout)
      .to.include(`now deletes it at ${at(6)}.`)
      .and.not.include('trial');
  });

  it('says, as why does, that the Namespace around it goes first, unless that is kept', async () => {
    const { ns, extend, annotate, ref } = await widgetUnder({ ttl: '1h' });
    // Whether the operator has its rights yet makes no difference to a time that is still to come.
    const around = await cluster.api.create(
      policy(`around-${ns}`, { targets: [kinds.Namespace], namespaces: [ns], ttl: '2h', maxTtl: '2h' }),
    );
    await cluster.expectStatus(around.metadata.name, {});
    const deleteAt = hoursAfter((await cluster.api.get(namespace(ns))).metadata.creationTimestamp, 2);
    const why = async () => JSON.parse((await cluster.kubesweep(['why', 'widget/one', '-n', ns, '-o', 'json'])).stdout);
    expect((await extend('10m')).stdout).not.to.include('its Namespace');
    expect((await extend('1d')).stdout)
      .to.include(`deletes its Namespace at ${deleteAt}`)
      .and.include(`extend ns/${ns}`);
    expect((await why()).goesWithNamespace).to.eql({ policy: around.metadata.name, deleteAt });

    await annotate(ref('one'), { 'kubesweep.io/keep': 'true' });
    expect((await extend('1d')).stdout).to.match(/, and stays \(.*carries kubesweep.io\/keep\)\.\n$/);
    expect(await why()).not.to.have.property('goesWithNamespace');
  });

  it('writes nothing on an object that has no deadline, or for a duration that it cannot read', async () => {
    const { extend, ref } = await widgetUnder({ trustMarks: ['kubesweep'] });
    expect((await extend('1d')).stderr).to.include('nothing to extend');
    for (const by of ['0s', '1M', '-1d', '2']) expect(await extend(by), by).to.include({ code: 2 });
    expect((await cluster.api.get(ref('one'))).metadata.annotations).to.equal(undefined);
  });

  it('uses kubesweep-extension for a team that may not write its Namespace, nor read the policies', async () => {
    const { name, notice, extend, run } = await previewUnder({ maxTtl: '1d' });
    expect((await run('why')).stdout).to.include(`Namespace ${name} goes at ${notice.deleteAt}`);
    for (const hours of [3, 6]) {
      const until = hoursAfter(notice.deleteAt, hours);
      const { stdout, stderr } = await (hours === 3 ? extend('3h') : run('extend', '--until', until));
      expect(stdout, stderr).to.include(`${until} on the ConfigMap kubesweep-extension inside Namespace ${name}`);
      await cluster.expectStatus(name, { waiting: 1, noticed: 0, nextSweepTime: until });
      await unnoticed(cluster, namespace(name), name);
      for (const args of [
        ['plan', name],
        ['why', `ns/${name}`],
      ]) {
        expect((await cluster.kubesweep(args)).stdout)
          .to.include(until)
          .and.include('kubesweep-extension');
      }
    }
    const blind = await extend('1m');
    expect(blind).to.include({ code: 1, stdout: '' });
    expect(blind.stderr).to.include('Nothing was written').and.include('--until');
    expect((await run('extend', '--until', '2999-01-01')).stdout).to.include('may come sooner');
    await cluster.expectStatus(name, { nextSweepTime: notice.extendUpTo });
  });

  it('tells such a team that a policy without maxTtl takes no extension', async () => {
    const { name, extend } = await previewUnder({});
    const { code, stderr } = await extend('3h');
    expect([code, await cluster.names(kinds.ConfigMap, name)]).to.eql([1, []]);
    expect(stderr).to.include('has no maxTtl');
  });
});

describe('the ConfigMap kubesweep-extension', () => {
  const cluster = useCluster({ operator: [] });

  it('keeps every Namespace while it cannot be read, and then only its own until its time', async () => {
    const spec = { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '0s' };
    for (const name of ['pr-1', 'pr-2']) await cluster.api.create(namespace(name));
    const extension = configMap('pr-1', 'kubesweep-extension', { annotations: { [NOT_BEFORE]: ago(-3600) } });
    await cluster.api.create(extension);
    await cluster.grant(policy('previews', spec), { lookInside: false });
    const previews = await cluster.api.apply(policy('previews', { ...spec, maxTtl: '1d' }, WAIVED));
    const { Ready } = await cluster.expectStatus('previews', { 'Ready.reason': 'Forbidden' });
    expect(Ready.message).to.include('kubesweep-extension').and.include('kubesweep rbac');
    expect(cluster.targetWrites()).to.eql([]);

    await cluster.grant(policy('previews', previews.spec), { lookInside: false });
    await cluster.expectStatus('previews', { deleted: 1, waiting: 1, 'Ready.reason': 'Active' });
    expect(await cluster.may('list', '', 'configmaps')).to.equal(false);
    await cluster.api.delete(extension);
    await cluster.expectStatus('previews', { deleted: 2 });
  });
});
