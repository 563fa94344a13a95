import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SecretStore } from '../../../src/archive/stores/secrets.ts';
import { connect } from '../../../src/cli/connect.ts';
import { program, root } from '../../support/kubesweep.ts';
import { startMinio } from '../../support/minio.ts';
import { run, temporaryFolder } from '../../support/processes.ts';
import { eventually } from '../../support/wait.ts';
import { bypassingApiServer } from '../etcd.ts';
import { measureRun, peakRss } from '../proc.ts';
import { addressOf, fill, recordOf } from '../records.ts';
import { figure, rounds, row } from '../row.ts';
import { quick } from '../size.ts';
import { MEMORY_TARGET } from './memory.ts';

/** MinIO takes its records too slowly for the full count. */
const { RECORDS, IN_MINIO } = quick ? { RECORDS: 3000, IN_MINIO: 1000 } : { RECORDS: 100_000, IN_MINIO: 10_000 };
/** The default store takes 10,000 at most. */
const IN_SECRETS = Math.min(RECORDS, 9000);
const MONTH = 30 * 24 * 3600 * 1000;

/** Each round asks for another object. */
async function lookUp(cluster, where, count, flags = [], env) {
  const { seconds } = await rounds(async (round) => {
    const { namespace, name } = addressOf(count / 2 + round);
    const command = ['history', `job/${name}`, '-n', namespace, ...flags];
    const { seconds, output } = await measureRun([program, '--kubeconfig', cluster.kubeconfig, ...command], { env });
    assert.deepEqual(output.match(/jobs\.batch\/\S+/g), [`jobs.batch/${name}`], output);
    return { seconds };
  });
  return row(`history of one object among ${figure(count)} records, ${where}`, seconds, 's', { atMost: 5 });
}

async function inFolder(cluster) {
  const { path: dir, remove } = temporaryFolder('kubesweep-records-');
  // The real store waits for the disk several times for each file.
  function put(path, bytes) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), bytes);
  }
  await fill({ put }, RECORDS);
  return lookUp(cluster, 'a folder', RECORDS, ['--archive', `file://${dir}`]).finally(remove);
}

async function inMinio(cluster) {
  const { bucket, env, stop } = await startMinio();
  try {
    const args = ['--import', 'tsx', 'test/bench/fill-bucket.ts', bucket, String(IN_MINIO)];
    const { code, stderr } = await run(process.execPath, args, { cwd: root, env });
    assert.equal(code, 0, stderr);
    return await lookUp(cluster, 'MinIO', IN_MINIO, ['--archive', bucket], env);
  } finally {
    await stop();
  }
}

const storeOn = (client) => new SecretStore(client, 'kubesweep-system', Infinity);

async function pathsIn(store) {
  const paths = [];
  for await (const path of store.list('')) paths.push(path);
  return paths;
}

/** An expired record is put at the very end of the list, so that its removal shows that the pass is over. */
async function peakAfterPass(cluster, store, lastPath) {
  const [namespace, , name] = lastPath.split('/');
  const [path, ...rest] = await recordOf({ namespace, name }, Date.now() - MONTH);
  await store.put(path, ...rest);

  const operator = cluster.startOperator();
  await eventually(async () => assert(!(await store.get(path)), 'the expired record is still there'));
  return peakRss(operator);
}

export async function history(stage) {
  const cluster = await stage.replace({ audit: false });
  const outside = [await inFolder(cluster), await inMinio(cluster)];

  const { client } = connect({ kubeconfig: cluster.kubeconfig });
  await bypassingApiServer(cluster, client, (direct) => fill(storeOn(direct), IN_SECRETS));
  const store = storeOn(client);
  // The list also waits for the API server's cache to catch up.
  const paths = await eventually(() => pathsIn(store));
  assert.equal(paths.length, IN_SECRETS, 'records in the default store');

  const inside = await lookUp(cluster, 'default store', IN_SECRETS);
  const peak = await peakAfterPass(cluster, store, paths.at(-1));
  return [
    inside,
    ...outside,
    row(
      `Peak RSS after the first pass over ${figure(IN_SECRETS)} records, default store`,
      [peak],
      'MiB',
      MEMORY_TARGET,
    ),
  ];
}
