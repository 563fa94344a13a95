import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { ago } from '../fixtures.ts';

/** etcd's limit. */
const OPERATIONS_PER_TRANSACTION = 128;

/**
 * Puts namespaced custom resources straight into a plane's etcd, as restoring a backup would. That is the way to
 * objects which the API server serves but would never make, and to many thousands in a few seconds.
 */
export async function restore(plane, plural, objects) {
  const puts = objects.map((object) => {
    const metadata = { uid: randomUUID(), creationTimestamp: ago(3600), generation: 1, ...object.metadata };
    const key = `/registry/${object.apiVersion.split('/')[0]}/${plural}/${metadata.namespace}/${metadata.name}`;
    return { requestPut: { key: btoa(key), value: btoa(JSON.stringify({ ...object, metadata })) } };
  });
  while (puts.length > 0) await call(plane, 'txn', { success: puts.splice(0, OPERATIONS_PER_TRANSACTION) });
}

/** Makes etcd forget every version but the present one. */
export async function compact(plane) {
  const { header } = await call(plane, 'txn', {});
  await call(plane, 'compaction', { revision: header.revision });
}

async function call({ dir }, method, request) {
  const [, port] = /etcd-(\d+)/.exec(readdirSync(dir).join());
  const reply = await fetch(`http://127.0.0.1:${port}/v3/kv/${method}`, {
    method: 'POST',
    body: JSON.stringify(request),
  });
  const body = await reply.json();
  assert.equal(reply.status, 200, body.message);
  return body;
}
