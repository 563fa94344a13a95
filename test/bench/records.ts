/* Records as the operator writes them, for filling a store without deleting anything. */
import { randomUUID } from 'node:crypto';
import { encode } from '../../src/archive/format.ts';
import { folderOf, nameFile } from '../../src/archive/paths.ts';
import { job } from '../support/fixtures.ts';

const JOB = { group: 'batch', apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
const NAMESPACES = 10;
const AT_ONCE = 32;

export const addressOf = (index) => ({ namespace: `ci-${index % NAMESPACES}`, name: `build-${index}` });

/** The arguments of a store's `put`, for a Job that was saved at `time` and is kept for a week. */
export async function recordOf({ namespace, name }, time = Date.now()) {
  const [uid, policy] = [randomUUID(), namespace];
  const description = {
    object: { apiVersion: JOB.apiVersion, kind: JOB.kind, namespace, name, uid },
    resource: 'jobs.batch',
    policy,
    reason: 'its ttl of 1h ended',
    savedAt: new Date(time).toISOString(),
  };
  const { path } = nameFile({ folder: folderOf(JOB, { namespace, name }), time, uid, keepFor: '7d', role: 'record' });
  return [path, await encode([JSON.stringify(job(namespace, name, { uid }))], description), policy];
}

export async function fill(store, count) {
  let next = 0;
  async function work() {
    while (next < count) await store.put(...(await recordOf(addressOf(next++))));
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}
