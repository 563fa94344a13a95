import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { API_PORT, BRIDGE, NODE_ADDRESS, NODE_NAME, SERVICE_RANGE } from './addresses.ts';

const SOCKET = '/api.sock';

/** The bridge is the only link, and there is no default route. */
export async function startNetwork(sandbox) {
  const script = [
    `hostname ${NODE_NAME}`,
    'ip link set lo up',
    `ip link add ${BRIDGE} type bridge`,
    // Left to itself, a bridge takes its address from its ports, and changes it as Pods come and go.
    `ip link set ${BRIDGE} address 02:00:00:00:00:01 up`,
    `ip address add ${NODE_ADDRESS}/24 dev ${BRIDGE}`,
    `ip route add ${SERVICE_RANGE} dev ${BRIDGE}`,
  ];
  await sandbox.run(['sh', '-ec', script.map((line) => `busybox ${line}`).join('\n')]);
}

/**
 * Serves the node's API server on a loopback port of this machine, so that any client reaches it. The connections
 * cross into the node through a Unix socket, which opens no way out of it.
 */
export async function exposeApiServer(sandbox, root) {
  const inside = `net.createServer((client) => {
    stream.pipeline(client, net.connect({ host: '127.0.0.1', port: ${API_PORT}, noDelay: true }), client, () => {});
  }).listen('${SOCKET}')`;
  await sandbox.start('image-node', ['--eval', inside], () => statSync(join(root, SOCKET)));

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect(join(root, SOCKET));
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => client.destroy()).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { url: `https://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
