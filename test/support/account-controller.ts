import { setTimeout as sleep } from 'node:timers/promises';
import { manifest, namespace as namespaceNamed } from './fixtures.ts';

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
    if (!deletionTimestamp || !finalizers.includes(finalizer)) return;
    // On a busy machine too, closing outlasts the namespace controller's first pass, at whose end it writes conditions.
    const { metadata: home, status } = (await api.get(namespaceNamed(namespace))) ?? {};
    if ((home?.deletionTimestamp && !status.conditions) || !(await api.get(credentials(namespace)))) return;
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
