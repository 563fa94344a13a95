import { delimiter } from 'node:path';
import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { contextFlags, joinContexts, unreachable } from '../support/contexts.ts';
import { ago, configMap, kinds, namespace, pod, policy, teamPolicy, widget } from '../support/fixtures.ts';
import { succeededJob } from '../support/jobs.ts';
import { kubesweep } from '../support/kubesweep.ts';
import { run } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { installWithTenants, team } from '../support/teams.ts';
import { boundClaim } from '../support/volumes.ts';
import { eventually } from '../support/wait.ts';

const DAY = 24 * 3600;
const KEEP = { 'kubesweep.io/keep': 'true' };
const OWNER = 'annotation:team';
const HOSTILE = '<b>@all</b> | [x](y) \u001b[2J';

const names = (rows) => rows.map(({ name }) => name);
const fates = ({ upcoming }) => upcoming.map(({ name, deleteAt, policy }) => [name, deleteAt, policy]);
const named = (rows, name) => rows.find((row) => row.name === name);
const widgets = (name, ns, spec) => policy(name, { targets: [kinds.Widget], namespaces: [ns], owner: OWNER, ...spec });

describe('kubesweep report', () => {
  const east = useCluster({ operator: [] });
  const west = useCluster({ install: installWithTenants });
  let kubeconfig, all;

  const report = (...args) => kubesweep(['report', ...args], { kubeconfig });
  async function json(...args) {
    const { code, stdout, stderr } = await kubesweep([...args, '-o', 'json'], { kubeconfig });
    expect([code, stderr]).to.eql([0, '']);
    return JSON.parse(stdout);
  }
  const reportOn = async (context, ...args) => (await json('report', '--context', context, ...args)).clusters[0];

  /** An operator acts here. */
  async function fillEast({ api, grant, expectStatus }) {
    await api.createAll([
      namespace('shop', { annotations: { team: 'shop' } }),
      namespace('pr-1', { annotations: { team: 'web' } }),
      namespace('pr-2'),
      namespace('old'),
    ]);
    await boundClaim(api, 'pr-1', 'data');
    const [held] = await api.createAll([widget('old', 'held', { finalizers: ['example.com/hold'] })]);
    await api.createAll([
      widget('shop', 'cart'),
      widget('shop', 'odd', { annotations: { team: HOSTILE } }),
      widget('shop', 'later', { annotations: { 'kubesweep.io/not-before': ago(-20 * DAY) } }),
      widget('shop', 'eternal', { annotations: { 'kubesweep.io/ttl': 'forever' } }),
      widget('pr-1', 'inside'),
      configMap('pr-2', 'precious', { labels: KEEP }),
      ...['a', 'b'].map((name) => widget('old', name)),
      widget('old', 'marked', { annotations: KEEP }),
    ]);
    const policies = [
      widgets('slow', 'shop', { ttl: '5d' }),
      widgets('quick', 'shop', { ttl: '3d' }),
      widgets('trial', 'shop', { ttl: '0s', dryRun: true }),
      widgets('paused', 'shop', { ttl: '0s', suspend: true }),
      widgets('monthly', 'pr-1', { ttl: '30d' }),
      widgets('old', 'old', { ttl: '0s', finalizers: { stuckAfter: '1s' } }),
      policy('previews', { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '2d', owner: OWNER }),
    ];
    await grant(policies);
    await api.createAll(policies);
    await expectStatus('old', {
      deleted: 2,
      stuck: 1,
      kept: 1,
      'daily[0].deleted': 2,
      'stuckObjects[0].name': held.metadata.name,
    });
    for (const name of ['previews', 'monthly', 'quick', 'slow']) await expectStatus(name, { 'Ready.reason': 'Active' });
  }

  /** No operator runs here, so what is due stays to be seen. */
  async function fillWest({ api }) {
    await api.createAll([namespace('ci'), namespace('stray'), namespace('many'), namespace('vault', { labels: KEEP })]);
    await succeededJob(api, 'ci', 'covered');
    await succeededJob(api, 'stray', 'forgotten');
    await api.createAll([
      ...['one', 'two'].map((name) => widget('many', name, { labels: { app: 'many' } })),
      widget('ci', 'shared'),
      ...['covered', 'named', 'idle'].map((name) => configMap('stray', name)),
      configMap('stray', 'covered-index', { data: { next: 'named' } }),
      pod('stray', 'reader', { spec: { volumes: [{ name: 'index', configMap: { name: 'covered-index' } }] } }),
      policy('settings', { targets: [kinds.ConfigMap], namespaces: ['stray'], names: ['covered*'], ttl: '90d' }),
      widget('vault', 'safe'),
      policy('jobs', { targets: [kinds.Job], namespaces: ['ci'], ttl: '1d', since: 'completion' }),
      policy('succeeded-jobs', { targets: [kinds.Job], namespaces: ['stray'], ttl: '1h', dryRun: true }),
      widgets('platform', 'ci', { ttl: '6d' }),
      widgets('halted', 'many', { ttl: '0s', limits: { haltAbove: 1 } }),
      widgets('vault', 'vault', { ttl: '0s' }),
      teamPolicy('ci', 'own', { targets: [kinds.Widget], ttl: '4d' }),
    ]);
  }

  before(async () => {
    await Promise.all([fillEast(east), fillWest(west)]);
    kubeconfig = joinContexts({ east: east.kubeconfig, west: west.kubeconfig, down: await unreachable(east) });
    const { clusters } = await json('--context', 'east', 'report', '--context', 'west', '--context', 'east');
    expect(names(clusters)).to.eql(['east', 'west']);
    all = Object.fromEntries(clusters.map((cluster) => [cluster.name, cluster]));
  });

  for (const [context, idle] of [
    ['east', ['trial', 'paused']],
    ['west', ['succeeded-jobs']],
  ]) {
    it(`gives each object of ${context} once, at the earliest time in plan --all`, async () => {
      const { policies } = await json('plan', '--all', '--context', context);
      expect(names(policies)).to.include.members(idle);
      const planned = policies
        .flatMap(({ name, objects }) => (idle.includes(name) ? [] : objects))
        .filter(({ deleteAt }) => deleteAt && deleteAt <= ago(-7 * DAY))
        .sort((a, b) => b.deleteAt.localeCompare(a.deleteAt));
      const earliest = new Map(planned.map(({ kind, name, deleteAt }) => [`${kind} ${name}`, deleteAt]));
      const { upcoming } = all[context];
      expect(upcoming.map(({ kind, name, deleteAt }) => [`${kind} ${name}`, deleteAt])).to.have.deep.members([
        ...earliest,
      ]);
      expect(upcoming.map(({ deleteAt }) => deleteAt)).to.eql([...earliest.values()].sort());
    });
  }

  it('says whose each object is, which policy takes it, and what goes along', () => {
    const { upcoming } = all.east;
    expect(names(upcoming)).to.have.members(['pr-1', 'inside', 'cart', 'odd']);
    expect(named(upcoming, 'cart')).to.include({ kind: 'Widget', namespace: 'shop', owner: 'shop', policy: 'quick' });
    expect(named(upcoming, 'pr-1')).to.nested.include({ owner: 'web', 'cascade.storageBytes': 2 ** 30 });
    expect(named(upcoming, 'inside')).to.nested.include({ owner: 'web', policy: 'previews', 'goesWith.name': 'pr-1' });
  });

  it("counts a team's own policy", () => {
    expect(named(all.west.upcoming, 'shared')).to.include({ policy: 'ci/own' });
  });

  it('looks as far ahead as --within says, in the current context by default', async () => {
    const [near] = (await json('report', '--within', '60h')).clusters;
    expect([near.name, names(near.upcoming).sort()]).to.eql(['east', ['inside', 'pr-1']]);
    expect(names((await reportOn('east', '--within', '3w')).upcoming)).to.include('later');
  });

  it('agrees with status on what is stuck, and on what was deleted', async () => {
    const { stuckObjects, daily } = await east.status('old');
    const [{ name, reason, message, since }] = stuckObjects;
    expect(all.east.stuck).to.have.length(1);
    expect(all.east.stuck[0]).to.include({ name, reason, message, since, policy: 'old' });
    expect(all.east.stuck[0].causes[0].message).to.include('example.com/hold');
    expect(all.east.daily).to.eql(daily);
    expect([all.west.stuck, all.west.daily]).to.eql([[], []]);
  });

  it('says since when a mark has kept an object, wherever the mark is', async () => {
    expect(names(all.east.kept)).to.have.members(['marked', 'eternal', 'pr-2']);
    expect(named(all.east.kept, 'eternal')).to.include({ owner: 'shop' });
    for (const [kept, bearer] of [
      [named(all.east.kept, 'marked'), await east.api.get(widget('old', 'marked'))],
      [named(all.east.kept, 'eternal'), await east.api.get(widget('shop', 'eternal'))],
      [named(all.east.kept, 'pr-2'), await east.api.get(configMap('pr-2', 'precious'))],
      [named(all.west.kept, 'safe'), await west.api.get(namespace('vault'))],
    ]) {
      expect(kept).to.include({ since: bearer.metadata.managedFields[0].time }).and.not.have.property('setBy');
    }
    await west.kubectl(['annotate', 'widget/one', '-n', 'many', 'kubesweep.io/keep=true']);
    expect(named((await reportOn('west', '--no-scan')).kept, 'one')).to.include({ setBy: 'kubectl-annotate' });
    await west.kubectl(['annotate', 'widget/one', '-n', 'many', 'kubesweep.io/keep-']);
  });

  it('says that the age of a mark is unknown where the cluster has no record', async () => {
    await west.api.patch(namespace('vault'), { metadata: { managedFields: [{}] } });
    expect(named((await reportOn('west')).kept, 'safe')).to.include({ since: null });
    expect((await report('--context', 'west')).stdout).to.match(/^unknown +Widget vault\/safe/m);
  });

  it('lists the junk that no acting policy covers, unless it is told not to scan', async () => {
    const { findings } = await json('scan', '--context', 'west');
    expect(names(named(findings, 'succeeded-jobs').objects)).to.have.members(['covered', 'forgotten']);
    expect(names(named(all.west.uncovered, 'succeeded-jobs').objects)).to.eql(['forgotten']);
    const unscanned = await reportOn('west', '--no-scan');
    expect([unscanned.uncovered, fates(unscanned)]).to.eql([[], fates(all.west)]);
  });

  it('notes what is halted, in a dry run or suspended, and what no operator has picked up', () => {
    expect(all.west.notes.join('\n'))
      .to.match(/halted: 2 expired objects have no time of deletion.*Halted/)
      .and.match(/jobs: no operator has picked up/);
    expect(all.east.notes.join('\n'))
      .to.match(/paused: it is suspended/)
      .and.match(/trial: it is in a dry run/);
  });

  it('names a cluster that cannot be read, shows the others, and exits with 1', async () => {
    const flags = contextFlags('east', 'down', 'west', 'typo');
    const { code, stdout, stderr } = await report(...flags, '-o', 'json');
    const [first, down, third, typo] = JSON.parse(stdout).clusters;
    expect([code, fates(first), fates(third)]).to.eql([1, fates(all.east), fates(all.west)]);
    expect(down).to.deep.include({ name: 'down', upcoming: [], stuck: [], kept: [], daily: [], uncovered: [] });
    expect([down.problem, typo.problem].join()).to.match(/^cannot reach the cluster.*no usable context "typo"/);
    expect(stderr).to.match(/^down: cannot reach the cluster.*\ntypo: .*\n$/);

    const table = await report(...flags);
    expect(table.code).to.equal(1);
    expect(table.stdout).to.match(/^At least 6 objects go in the next 7 days\ndown: cannot reach/);
    expect(table.stdout).to.match(/^east +\S+ +4 +1Gi +1 +3 +2 /m);
  });

  it('keeps an owner as text in a terminal and in Markdown', async () => {
    expect((await report()).stdout)
      .to.include('<b>@all</b> | [x](y) \\u001b[2J')
      .and.not.include('\u001b');
    expect((await report('-o', 'markdown')).stdout).to.include(
      '| \\<b\\>@<!---->all\\</b\\> \\| \\[x\\](y) \\u001b\\[2J |',
    );
  });

  it("shows a team its own policy's objects, says what it may not read, and writes nothing", async () => {
    const { ns, add, apply, kubesweep: asTeam } = await team(west);
    await add('mine');
    await apply({ ttl: '1d' });
    const { code, stdout } = await asTeam(['report', '-o', 'json']);
    const [{ upcoming, problem }] = JSON.parse(stdout).clusters;
    expect([code, names(upcoming)]).to.eql([1, ['mine']]);
    expect(problem).to.include('you may not list cleanuppolicies');
    const verbs = west.audit(({ user, userAgent }) => user.username.endsWith(ns) && /^kubesweep/.test(userAgent));
    expect([...new Set(verbs.map(({ verb }) => verb))])
      .to.include('list')
      .and.satisfy((found) => found.every((verb) => ['get', 'list'].includes(verb)));
  });

  it('gives commands that put off a deletion in the right cluster', async () => {
    const env = { PATH: (await programs()).dir + delimiter + process.env.PATH, HOME: east.dir, KUBECONFIG: kubeconfig };
    for (const [context, name] of [
      ['west', 'shared'],
      ['east', 'pr-1'],
    ]) {
      const { command, deleteAt } = named(all[context].upcoming, name);
      expect(await run('/bin/sh', ['-ec', command], { env })).to.include({ code: 0 });
      const moved = named((await reportOn(context)).upcoming, name);
      expect((Date.parse(moved.deleteAt) - Date.parse(deleteAt)) / 1000).to.be.within(DAY, DAY + 60);
    }
  });

  it('finds what is unused beside what a policy covers, and counts the uses that go through the latter', async () => {
    // Nothing is unused in its first minute.
    const { objects } = await eventually(async () => {
      const finding = named((await reportOn('west')).uncovered, 'unused-configmaps');
      expect(finding).to.be.an('object');
      return finding;
    });
    expect(names(objects)).to.eql(['idle']);
  });

  it('names an object that a mistyped mark keeps', async () => {
    await west.api.create(widget('ci', 'typo', { annotations: { 'kubesweep.io/not-before': '2027-01-06 12:00' } }));
    expect((await reportOn('west', '--no-scan')).notes.join('\n')).to.match(
      /^platform: Widget ci\/typo is kept because/m,
    );
  });

  it('plans the valid policies under plan --all, and fails on the others', async () => {
    await west.api.create(widgets('broken', 'ci', { ttl: '1d', where: 'object.(' }));
    const { code, stdout, stderr } = await west.kubesweep(['plan', '--all']);
    expect(stdout).to.include('CleanupPolicy jobs').and.include('NamespacedCleanupPolicy ci/own');
    expect([code, stderr]).to.satisfy(() => code === 1 && /^broken: InvalidSpec/.test(stderr));
    expect((await reportOn('west')).notes.join()).to.include('broken: InvalidSpec');
  });
});
