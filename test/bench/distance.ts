import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A kubeconfig for the administrator, whose every round trip takes this many milliseconds longer. */
export async function atADistance({ url, writeKubeconfig }, roundTrip) {
  function relay(from, to, handshake = 0) {
    let notBefore = performance.now() + handshake;
    const later = (action) => {
      notBefore = Math.max(notBefore, performance.now());
      queue = queue.then(sleepUntil.bind(null, notBefore + roundTrip / 2)).then(action);
    };
    let queue = Promise.resolve();
    from.on('data', (chunk) => later(() => to.write(chunk)));
    from.on('close', () => later(() => to.end()));
    from.on('error', () => undefined);
  }

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: '127.0.0.1', port: new URL(url).port, noDelay: true });
    // TCP's own handshake is a round trip too.
    relay(client, upstream, roundTrip);
    relay(upstream, client);
  }).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return writeKubeconfig({ server: `https://127.0.0.1:${server.address().port}` });
}

function sleepUntil(time) {
  const left = time - performance.now();
  return left > 0 ? new Promise((resolve) => setTimeout(resolve, left)) : undefined;
}
