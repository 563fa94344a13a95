/* Writes objects straight into the control plane's etcd, since the API server takes minutes over 100,000 creates. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';

/** The most that etcd takes in one transaction. */
const BATCH = 128;
const BATCH_BYTES = 1_000_000;

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const integer = (number, value) => Buffer.from([...varint(number * 8), ...varint(value)]);

function field(number, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(body.length)]), body]);
}

const time = (number, text) => field(number, integer(1, Date.parse(text) / 1000));
const map = (number, object, encoding) =>
  Object.entries(object).map(([key, value]) => field(number, field(1, key), field(2, Buffer.from(value, encoding))));

/** As the API server stores it. It would also read JSON, but not at the same speed. The numbers are core/v1's. */
function objectMeta(metadata, { creationTimestamp, managedFields }) {
  const managers = managedFields.map((entry) =>
    field(
      17,
      ...[entry.manager, entry.operation, entry.apiVersion].map((text, index) => field(index + 1, text)),
      time(4, entry.time),
      field(6, entry.fieldsType),
      field(7, field(1, JSON.stringify(entry.fieldsV1))),
    ),
  );
  const identity = [field(1, metadata.name), field(3, metadata.namespace), field(5, randomUUID())];
  const marks = [...map(11, metadata.labels), ...map(12, metadata.annotations ?? {})];
  return field(1, ...identity, time(8, creationTimestamp), ...marks, ...managers);
}

function protobufOf({ metadata, data, type, immutable }, added) {
  const contents = [...map(2, data, 'base64'), field(3, type), integer(5, Number(immutable))];
  return enveloped('Secret', [objectMeta(metadata, added), ...contents]);
}

function enveloped(kind, fields) {
  return Buffer.concat([Buffer.from('k8s\0'), field(1, field(1, 'v1'), field(2, kind)), field(2, ...fields)]);
}

function writerTo(dir) {
  // The plane names etcd's data folder for its port. One that lost the race for a port has no data.
  const folder = readdirSync(dir, { recursive: true }).find((name) => /^etcd-\d+\/member$/.test(name));
  const url = `http://127.0.0.1:${/\d+/.exec(folder)[0]}/v3/kv/txn`;
  const batch = [];
  let bytes = 0;
  async function flush() {
    bytes = 0;
    const response = await fetch(url, { method: 'POST', body: JSON.stringify({ success: batch.splice(0) }) });
    assert.equal(response.status, 200, await response.text());
  }
  async function put(plural, { namespace, name }, value) {
    const key = btoa(`/registry/${plural}/${namespace}/${name}`);
    batch.push({ requestPut: { key, value: value.toString('base64') } });
    bytes += value.length;
    if (batch.length === BATCH || bytes > BATCH_BYTES) await flush();
  }
  return { put, flush };
}

/** They must have the same fields. The first goes through the API server, and the others get what that added to it. */
export async function putConfigMaps({ dir, api }, from, until, objectAt) {
  if (from === until) return;
  const { put, flush } = writerTo(dir);
  const { metadata: added } = await api.create(objectAt(from));
  for (let index = from + 1; index < until; index++) {
    const { metadata, data } = objectAt(index);
    await put('configmaps', metadata, enveloped('ConfigMap', [objectMeta(metadata, added), ...map(2, data)]));
  }
  await flush();
  const last = objectAt(until - 1);
  const { data, metadata } = await api.get(last);
  assert.deepEqual(
    [data, metadata.labels, metadata.managedFields],
    [last.data, last.metadata.labels, added.managedFields],
  );
}

/**
 * Runs `action` with a client whose creates go to etcd in batches. They must be Secrets with the same fields. The first
 * goes through the API server, and the others get what that added to it.
 */
export async function bypassingApiServer({ dir, api }, client, action) {
  const { put, flush } = writerTo(dir);
  let first, last;

  async function json(request) {
    if (request.verb !== 'create') return client.json(request);
    if (!first) return (first = client.json(request));
    const { metadata: added } = await first;
    last = request.body;
    await put('secrets', last.metadata, protobufOf(last, added));
  }

  await action(Object.assign(Object.create(client), { json }));
  await flush();

  const [served, { metadata: added }] = [await api.get(last), await first];
  const { uid, resourceVersion } = served.metadata;
  assert.deepEqual(served, { ...last, metadata: { ...added, ...last.metadata, uid, resourceVersion } });
}
