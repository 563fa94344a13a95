import assert from 'node:assert/strict';
import { namespace } from '../../support/fixtures.ts';
import { startMinio } from '../../support/minio.ts';
import { backlogPolicy, rateOf } from '../backlog.ts';
import { figure, rounds, row } from '../row.ts';
import { quick } from '../size.ts';
import { UNLIMITED } from '../stage.ts';

const COUNT = quick ? 200 : 1000;
const RECORDS = '/api/v1/namespaces/kubesweep-system/secrets?labelSelector=kubesweep.io/record';
const archive = { keepFor: '1d' };

/** The same backlog drains with no archive, into the default store, and into MinIO. Each store starts empty. */
export async function archiving(stage) {
  const cluster = await stage.replace({ audit: false, controllerManagerFlags: UNLIMITED });
  await cluster.api.create(namespace('backlog'));
  const minio = await startMinio();
  let prefixes = 0;

  async function rateWith(spec, flags, env) {
    const rate = await rateOf(cluster, COUNT, async (drained) => {
      await cluster.api.create(backlogPolicy(spec));
      cluster.startOperator(flags, { env });
      await drained;
    });
    await stage.clear();
    return rate;
  }

  async function rateInto(store, pace, env) {
    const rate = await rateWith({ archive }, [...store, ...pace], env);
    const { code, stdout, stderr } = await cluster.kubesweep(['history', '--limit=1', '-o', 'json', ...store], { env });
    assert.equal(code, 0, stderr);
    const { records, more } = JSON.parse(stdout);
    assert.equal(records.length + more, COUNT, 'records in the archive');
    await cluster.api.request('DELETE', RECORDS);
    return rate;
  }

  const sideBySide = async (pace) => ({
    plain: await rateWith({}, pace),
    secrets: await rateInto([], pace),
    s3: await rateInto(['--archive', `${minio.bucket}/run-${++prefixes}`], pace, minio.env),
  });

  try {
    const paced = await rounds(() => sideBySide([]), 1);
    const unlimited = await rounds(() => sideBySide(['--max-deletes-per-second', '0']));
    return [...rowsOf('at the default rate', paced), ...rowsOf('with no limit', unlimited)];
  } finally {
    await minio.stop();
  }
}

function rowsOf(pace, { plain, secrets, s3 }) {
  const what = `Archiving ${figure(COUNT)} Jobs ${pace}`;
  const target = { baseline: { name: 'no archive', samples: plain }, atLeast: 0.5 };
  return [row(`${what}, default store`, secrets, '/s', target), row(`${what}, MinIO`, s3, '/s', target)];
}
