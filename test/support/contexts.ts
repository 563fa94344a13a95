import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { temporaryFolder } from './processes.ts';

/** One kubeconfig with a context for each of `{ name: kubeconfig }`. The first is the current one. */
export function joinContexts(files) {
  const all = Object.entries(files).map(([name, file]) => ({ name, ...JSON.parse(readFileSync(file, 'utf8')) }));
  const path = join(temporaryFolder('kubesweep-contexts-').path, 'config');
  const config = {
    clusters: all.map(({ name, clusters }) => ({ ...clusters[0], name })),
    users: all.map(({ name, users }) => ({ ...users[0], name })),
    contexts: all.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
    'current-context': all[0].name,
  };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}

/** A kubeconfig whose server hangs up on everyone. */
export async function unreachable({ writeKubeconfig }) {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return writeKubeconfig({ server: `https://127.0.0.1:${server.address().port}` });
}

export const contextFlags = (...names) => names.flatMap((name) => ['--context', name]);
