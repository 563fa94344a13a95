import assert from 'node:assert/strict';
import { root } from '../../support/kubesweep.ts';
import { spawnTracked } from '../../support/processes.ts';
import { programs } from '../../support/programs.ts';
import { parseMetrics } from '../../support/telemetry.ts';
import { RELEASE, releasedProgram } from '../../support/upgrade/history.ts';
import { backlogPolicy, createJobsWithPods, JOBS, rateOf } from '../backlog.ts';
import { cpuSeconds, measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { quick, size } from '../size.ts';
import { UNLIMITED } from '../stage.ts';

/** One round differs from the next by a tenth or more. */
const ROUNDS = quick ? 1 : 5;

async function deletesServed({ api }) {
  const { sum } = parseMetrics((await api.request('GET', '/metrics')).body);
  return sum('apiserver_request_total', { verb: 'DELETE', resource: 'jobs' }) ?? 0;
}

export async function drain(stage) {
  const cluster = await stage.hold(0);
  const bin = await programs();
  const earlier = await releasedProgram();

  const bareClient = () => measureRun([`${root}test/bench/bare-client.js`, cluster.account.kubeconfig, JOBS, 'delete']);

  async function ttlController(drained) {
    const flags = ['--controllers=ttl-after-finished', '--concurrent-ttl-after-finished-syncs=16', ...UNLIMITED];
    const alone = [`--kubeconfig=${cluster.kubeconfig}`, '--secure-port=0', '--leader-elect=false'];
    const controller = spawnTracked(bin['kube-controller-manager'], [...flags, ...alone], { env: {}, stdio: 'ignore' });
    await drained.finally(() => controller.stop('SIGKILL'));
  }

  /** The rate; the requests beyond one for each deletion, in percent; and what one deletion costs, in ms and KiB. */
  async function drainByOperator({ create, ...options } = {}) {
    let requests, cpu, allocated;
    async function operator(drained, begun) {
      const before = await deletesServed(cluster);
      await cluster.api.create(backlogPolicy());
      const child = cluster.startOperator(['--max-deletes-per-second', '0'], options);
      const sample = () => (options.nodeArgs && child.kill('SIGUSR2'), cpuSeconds(child));
      const [first, last] = await Promise.all([begun, drained].map((moment) => moment.then(sample)));
      cpu = (1000 * (last - first)) / size.jobs;
      await cluster.expectStatus('backlog', { deleted: size.jobs });
      const [early, late] = child.logs.flatMap((line) => line.allocated ?? []);
      allocated = (late - early) / 1024 / size.jobs;
      await stage.clear();
      const deletes = (await deletesServed(cluster)) - before;
      assert(deletes >= size.jobs, `the API server counted only ${deletes} DELETEs`);
      requests = (100 * (deletes + stage.requestsSince(await drained).all.length - size.jobs)) / size.jobs;
    }
    const rate = await rateOf(cluster, size.jobs, operator, { create });
    return { rate, requests, cpu, allocated };
  }

  const { bare, ttl, own, released } = await rounds(
    async () => ({
      bare: await rateOf(cluster, size.jobs, bareClient),
      own: await drainByOperator(),
      released: await drainByOperator({ script: earlier }),
      ttl: await rateOf(cluster, size.jobs, ttlController),
    }),
    ROUNDS,
  );
  const nodeArgs = ['--import', `${root}test/bench/allocations.js`];
  const counted = [await drainByOperator({ nodeArgs })];
  const countedEarlier = [await drainByOperator({ nodeArgs, script: earlier })];
  const withPods = await drainByOperator({ create: createJobsWithPods });

  const of = (runs, key) => runs.map((run) => run[key]);
  const against = (runs, key) => ({ name: RELEASE.name, samples: of(runs, key) });
  const what = `Draining ${figure(size.jobs)} finished Jobs`;
  return [
    row(what, of(own, 'rate'), '/s', { baseline: { name: 'a bare client', samples: bare }, atLeast: 0.9 }),
    row(what, of(own, 'rate'), '/s', { baseline: { name: 'ttl-after-finished', samples: ttl }, atLeast: 4 }),
    row(what, of(own, 'rate'), '/s', { baseline: against(released, 'rate'), atLeast: 1 }),
    row('CPU time for one of those deletions', of(own, 'cpu'), 'ms', { baseline: against(released, 'cpu'), atMost: 1 }),
    row('Heap allocated for one of those deletions', of(counted, 'allocated'), 'KiB', {
      baseline: against(countedEarlier, 'allocated'),
      atMost: 1,
    }),
    row('Requests in that backlog, beyond one for each deletion', of(own, 'requests'), '%', { atMost: 2 }),
    row('The same, where each Job has a Pod', [withPods.requests], '%', { atMost: 2 }),
  ];
}
