import { ago, job, kinds, ownedBy, pod } from '../support/fixtures.ts';
import { sweepingPolicy } from './stage.ts';
import { watch } from './watch.ts';

export const JOBS = '/apis/batch/v1/namespaces/backlog/jobs';

export const backlogPolicy = (spec) =>
  sweepingPolicy('backlog', { targets: [kinds.Job], since: 'completion', ttl: '0s', ...spec });

/** The Job controller leaves a Job with `managedBy` alone, so its status can be written here. */
async function createFinishedJobs({ api }, count) {
  const spec = { managedBy: 'example.com/bench', ttlSecondsAfterFinished: 0 };
  const end = ago(60);
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({
    type,
    status: 'True',
    lastTransitionTime: end,
  }));
  const status = { startTime: ago(120), completionTime: end, succeeded: 1, conditions };
  const queue = Array.from({ length: count }, (_, index) => job('backlog', `job-${index}`, { spec })).values();
  async function work() {
    for (const one of queue) await api.patch(await api.create(one), { status }, { subresource: 'status' });
  }
  await Promise.all(Array.from({ length: 16 }, work));
}

export async function createJobsWithPods(cluster, count) {
  await createFinishedJobs(cluster, count);
  const { items } = (await cluster.api.request('GET', JOBS)).body;
  const podOf = (one) => pod('backlog', one.metadata.name, { ownerReferences: [ownedBy({ ...kinds.Job, ...one })] });
  await cluster.api.createAll(items.map(podOf));
}

/** Objects a second, from the first that a watch shows gone to the last. `clean` is handed a promise of that end, and one of that start. */
export async function rateOf(cluster, count, clean, { path = JOBS, create = createFinishedJobs } = {}) {
  await create(cluster, count);
  const times = [];
  let begin;
  const begun = new Promise((resolve) => (begin = resolve));
  const { ended } = await watch(cluster, path, ({ type }) => {
    if (type !== 'DELETED') return false;
    begin();
    return times.push(Date.now()) === count;
  });
  await clean(
    ended.then(() => times[0]),
    begun,
  );
  await ended;
  return (count - 1) / ((times.at(-1) - times[0]) / 1000);
}
