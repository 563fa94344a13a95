import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadAll } from 'js-yaml';
import { configMap, kinds, namespace, teamPolicy } from '../../support/fixtures.ts';
import { outputOf } from '../../support/install/manifests.ts';
import { times } from '../../support/isolation.ts';
import { logged } from '../../support/logged.ts';
import { installWithTenants } from '../../support/teams.ts';
import { eventually } from '../../support/wait.ts';
import { backlogPolicy, rateOf } from '../backlog.ts';
import { cpuSeconds, peakRss } from '../proc.ts';
import { figure, highest, rounds, row } from '../row.ts';
import { OBJECT_BYTES, quick, size } from '../size.ts';
import { watch } from '../watch.ts';

const TEAMS = quick ? 20 : 200;
const OBJECTS_EACH = 25;
const SECONDS_AT_REST = quick ? 3 : 60;
/** Twice what 0.2.0 made, which searched no cascade. */
const REQUESTS_AT_REST = 1054;
const FLOOD = { backlog: quick ? 1000 : 10_000, costly: 1000, editsPerSecond: 10 };
const TEAM_POLICIES = '/apis/kubesweep.io/v1/namespacedcleanuppolicies';

const ownPolicy = (ns, name, spec) => teamPolicy(ns, name, { targets: [kinds.ConfigMap], ttl: '30d', ...spec });

async function grant(cluster, policies) {
  const printed = await cluster.kubesweep(['rbac', '-f', '-'], { input: JSON.stringify(policies) });
  await cluster.api.createAll(loadAll(outputOf(printed)));
}

/** The policies are made anew in each round, so that none is Ready from the round before. */
async function withPolicies(stage, policies, measure) {
  const { api } = stage.cluster;
  await api.createAll(policies);
  try {
    return await measure();
  } finally {
    await stage.clear();
    await Promise.all(policies.map((policy) => api.delete(policy)));
  }
}

/** Being Ready counts only with every object judged. The operator of the last round is also watched at rest. */
async function manyTeams(stage) {
  const { cluster } = stage;
  const teams = times(TEAMS, (index) => `team-${index}`);
  const data = { payload: 'x'.repeat(OBJECT_BYTES) };
  const policies = teams.map((ns) => ownPolicy(ns, 'own', { names: ['held-*'] }));
  await cluster.api.createAll(teams.map((ns) => namespace(ns)));
  const expiring = teams.map((ns) => ownPolicy(ns, 'own', { names: ['kept'], ttl: '0s' }));
  await grant(cluster, policies);
  await cluster.api.createAll(teams.map((ns) => configMap(ns, 'kept', { labels: { 'kubesweep.io/keep': 'true' } })));
  await cluster.api.createAll(teams.flatMap((ns) => times(OBJECTS_EACH, (n) => configMap(ns, `held-${n}`, { data }))));

  async function start(isJudged) {
    const awaited = new Set(teams);
    const isLast = ({ object: { metadata, status } }) => {
      const ready = status?.conditions.some((condition) => condition.type === 'Ready' && condition.status === 'True');
      if (ready && isJudged(status)) awaited.delete(metadata.namespace);
      return awaited.size === 0;
    };
    const { ended } = await watch(cluster, TEAM_POLICIES, isLast, { whole: true });
    const began = performance.now();
    const operator = cluster.startOperator(['--tenants']);
    return { operator, seconds: ((await ended) - began) / 1000 };
  }

  async function rest(operator) {
    await sleep(size.seconds * 1000);
    const [since, before] = [Date.now(), cpuSeconds(operator)];
    await sleep(SECONDS_AT_REST * 1000);
    const cpu = (100 * (cpuSeconds(operator) - before)) / SECONDS_AT_REST;
    const { lists, all, open } = stage.requestsSince(since);
    assert(quick || open('configmaps').length > 0, 'the audit log shows no watch as a team');
    return { cpu, lists: lists().length, requests: (60 * all.length) / SECONDS_AT_REST };
  }

  const { seconds, peak, lists, requests, cpu } = await rounds((round) =>
    withPolicies(stage, policies, async () => {
      const { operator, seconds } = await start(({ waiting }) => waiting === OBJECTS_EACH);
      const atRest = round === size.rounds - 1 ? await rest(operator) : {};
      return { seconds, ...atRest, peak: peakRss(operator) };
    }),
  );

  // An expired object has its team's workloads watched.
  const busy = await withPolicies(stage, expiring, async () => {
    const { operator, seconds } = await start(({ keptBy }) => keptBy?.KeepMark === 1);
    return { seconds, ...(await rest(operator)), peak: peakRss(operator) };
  });

  const what = `${TEAMS} teams with a policy each`;
  const withExpired = `${TEAMS} teams with an expired ConfigMap each`;
  return [
    row(`${what}: from the start until all are Ready`, seconds, 's', { atMost: 30 }),
    row(`${what}: peak RSS`, peak, 'MiB', { pick: highest, atMost: 200 }),
    row(`${what}: lists in ${SECONDS_AT_REST} s at rest`, lists, '', { atLeast: 0, atMost: 0 }),
    row(`${what}: requests at rest`, requests, '/min', { atMost: REQUESTS_AT_REST }),
    row(`${what}: CPU at rest`, cpu, '% of a core'),
    row(`${withExpired}: from the start until all are Ready`, [busy.seconds], 's', { atMost: 30 }),
    row(`${withExpired}: peak RSS`, [busy.peak], 'MiB', { atMost: 200 }),
    row(`${withExpired}: requests at rest`, [busy.requests], '/min', { atMost: REQUESTS_AT_REST }),
  ];
}

/** At the default rate, of which a team may take a quarter. So the best ratio that a flood can leave is 0.75. */
async function oneTeamFlooding(stage) {
  const { cluster } = stage;
  const ns = 'flood';
  const where = "object.data.all(a, object.data.all(b, a + b != ''))";
  const backlog = ownPolicy(ns, 'backlog', { names: ['junk-*'], ttl: '0s' });
  const costly = ownPolicy(ns, 'costly', { names: ['large-*'], where });
  const edited = ownPolicy(ns, 'edited', { names: ['junk-*'] });
  const data = Object.fromEntries(times(300, (index) => [`key-${index}`, 'x']));
  await cluster.api.create(namespace(ns));
  await grant(cluster, [backlog]);
  await cluster.api.createAll([
    ...times(FLOOD.backlog, (index) => configMap(ns, `junk-${index}`)),
    ...times(FLOOD.costly, (index) => configMap(ns, `large-${index}`, { data })),
  ]);

  async function expectAtLimits() {
    const remarks = { backlog: 'writes a second', costly: 'for costly expressions' };
    for (const [name, remark] of Object.entries(remarks)) {
      const { message } = (await cluster.status(`${ns}/${name}`)).Ready;
      assert(message.includes(remark), `the team's policy ${name} is not at its limit: ${message}`);
    }
  }

  async function drain(drained) {
    await cluster.api.create(backlogPolicy());
    await drained;
  }

  async function alone(drained) {
    await logged(cluster.startOperator(['--tenants']), 'watching policies');
    await drain(drained).finally(() => stage.clear());
  }

  async function flooded(drained) {
    cluster.startOperator(['--tenants']);
    await eventually(expectAtLimits);
    let isOver = false;
    async function edit() {
      for (let days = 31; !isOver; days++) {
        await Promise.all([
          cluster.api.patch(edited, { spec: { ttl: `${days}d` } }),
          sleep(1000 / FLOOD.editsPerSecond),
        ]);
      }
    }
    await Promise.all([edit(), drain(drained).finally(() => (isOver = true))]);
    await expectAtLimits();
  }

  const { quiet, busy } = await rounds(async () => ({
    quiet: await rateOf(cluster, size.jobs, alone),
    busy: await rateOf(cluster, size.jobs, (drained) =>
      withPolicies(stage, [backlog, costly, edited], () => flooded(drained)),
    ),
  }));
  const what = `Draining ${figure(size.jobs)} finished Jobs while a team floods`;
  return [row(what, busy, '/s', { baseline: { name: 'no team', samples: quiet }, atLeast: 0.7 })];
}

export async function tenants(stage) {
  await stage.restart({ install: installWithTenants });
  return [...(await manyTeams(stage)), ...(await oneTeamFlooding(stage))];
}
