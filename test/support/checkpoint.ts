import assert from 'node:assert/strict';

/** The API server's own state, and not the cluster's. */
const LEFT_ALONE = /^\/registry\/(masterleases|leases\/kube-system\/apiserver-)/;
/** etcd's limit on one transaction. */
const MAX_OPERATIONS = 128;

/**
 * Notes what etcd holds, and returns a function that puts exactly that back. The API server follows through its watches.
 * Deleting through the API would take far longer, and meet the finalizers and webhooks that a test has left.
 */
export async function checkpoint(etcdUrl) {
  async function call(method, body) {
    const reply = await fetch(`${etcdUrl}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(body) });
    const answer = await reply.json();
    assert(reply.ok, JSON.stringify(answer));
    return answer;
  }
  async function read(keysOnly) {
    const { kvs } = await call('range', {
      key: btoa('/registry/'),
      range_end: btoa('/registry0'),
      keys_only: keysOnly,
    });
    return new Map(kvs.filter(({ key }) => !LEFT_ALONE.test(atob(key))).map((pair) => [pair.key, pair]));
  }
  const saved = await read(false);

  return async function rollBack() {
    const now = await read(true);
    const added = [...now.keys()].filter((key) => !saved.has(key));
    for (let start = 0; start < added.length; start += MAX_OPERATIONS) {
      const success = added.slice(start, start + MAX_OPERATIONS).map((key) => ({ request_delete_range: { key } }));
      await call('txn', { success });
    }
    for (const [key, pair] of saved) {
      if (now.get(key)?.mod_revision === pair.mod_revision) continue;
      pair.mod_revision = (await call('put', { key, value: pair.value })).header.revision;
    }
  };
}
