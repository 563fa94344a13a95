import { ago, job } from './fixtures.ts';

/** One that finished 30 days ago. */
export async function succeededJob(api, ns, name) {
  const created = await api.create(job(ns, name, { spec: { managedBy: 'example.com/tests' } }));
  const time = ago(30 * 24 * 3600);
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({
    type,
    status: 'True',
    lastTransitionTime: time,
  }));
  const status = { startTime: time, completionTime: time, succeeded: 1, conditions };
  await api.patch(created, { status }, { subresource: 'status' });
}
