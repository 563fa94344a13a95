import assert from 'node:assert/strict';
import { root } from '../../support/kubesweep.ts';
import { spawnTracked } from '../../support/processes.ts';
import { programs } from '../../support/programs.ts';
import { parseMetrics } from '../../support/telemetry.ts';
import { backlogPolicy, createJobsWithPods, JOBS, rateOf } from '../backlog.ts';
import { measureRun } from '../proc.ts';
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

  const bareClient = () => measureRun([`${root}test/bench/bare-client.js`, cluster.account.kubeconfig, JOBS, 'delete']);

  async function ttlController(drained) {
    const flags = ['--controllers=ttl-after-finished', '--concurrent-ttl-after-finished-syncs=16', ...UNLIMITED];
    const alone = [`--kubeconfig=${cluster.kubeconfig}`, '--secure-port=0', '--leader-elect=false'];
    const controller = spawnTracked(bin['kube-controller-manager'], [...flags, ...alone], { env: {}, stdio: 'ignore' });
    await drained.finally(() => controller.stop('SIGKILL'));
  }

  /** The rate, and the requests beyond one for each deletion, in percent. */
  async function drainByOperator(options) {
    let requests;
    async function operator(drained) {
      const before = await deletesServed(cluster);
      await cluster.api.create(backlogPolicy());
      cluster.startOperator(['--max-deletes-per-second', '0']);
      const firstDeletion = await drained;
      await cluster.expectStatus('backlog', { deleted: size.jobs });
      await stage.clear();
      const deletes = (await deletesServed(cluster)) - before;
      assert(deletes >= size.jobs, `the API server counted only ${deletes} DELETEs`);
      requests = (100 * (deletes + stage.requestsSince(firstDeletion).all.length - size.jobs)) / size.jobs;
    }
    const own = await rateOf(cluster, size.jobs, operator, options);
    return { own, requests };
  }

  const { bare, ttl, own, requests } = await rounds(async () => {
    const bare = await rateOf(cluster, size.jobs, bareClient);
    return { bare, ...(await drainByOperator()), ttl: await rateOf(cluster, size.jobs, ttlController) };
  }, ROUNDS);
  const withPods = await drainByOperator({ create: createJobsWithPods });

  const what = `Draining ${figure(size.jobs)} finished Jobs`;
  return [
    row(what, own, '/s', { baseline: { name: 'a bare client', samples: bare }, atLeast: 1 }),
    row(what, own, '/s', { baseline: { name: 'ttl-after-finished', samples: ttl }, atLeast: 4 }),
    row('Requests in that backlog, beyond one for each deletion', requests, '%', { atMost: 2 }),
    row('The same, where each Job has a Pod', [withPods.requests], '%', { atMost: 2 }),
  ];
}
