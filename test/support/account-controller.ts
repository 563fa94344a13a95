import { setTimeout as sleep } from 'node:timers/promises';
import { manifest } from './fixtures.ts';

export const CLOSE_ACCOUNT = 'example.com/close-account';
export const credentials = (ns) => manifest('v1', 'Secret', ns, 'cloud-credentials');

/**
 * A small controller for a kind that stands for a cloud account. To close one it needs the Secret `cloud-credentials` of
 * the same namespace, as real ones do. Closing takes a moment, and it reads the Secret again before it lets go.
 */
export function startAccountController(api, kind, { finalizer = CLOSE_ACCOUNT, closingTakes = 1000 } = {}) {
  const closed = [];
  const closing = new Map();
  let stopped = false;

  async function reconcile(account) {
    const { namespace, name, uid, finalizers = [], deletionTimestamp } = account.metadata;
    if (!deletionTimestamp || !finalizers.includes(finalizer) || !(await api.get(credentials(namespace)))) return;
    if (!closing.has(uid)) closing.set(uid, performance.now() + closingTakes);
    if (performance.now() < closing.get(uid)) return;
    closed.push(`${namespace}/${name}`);
    await api.patch(account, { metadata: { finalizers: finalizers.filter((other) => other !== finalizer) } });
  }

  const loop = (async () => {
    for (; !stopped; await sleep(200)) await Promise.all((await api.list(kind)).map(reconcile));
  })();
  // stop() reports it.
  loop.catch(() => {});
  return { closed, stop: () => ((stopped = true), loop) };
}
