import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { onFreePort } from './daemon.ts';

/**
 * The far end of a channel, on loopback. `requests` lists each `{ method, path, headers, body, status }`, with the body
 * parsed, and no status if it got no answer. It answers 200 until it is told otherwise.
 */
export async function startReceiver({ tls } = {}) {
  const requests = [];
  const sockets = new Set();
  let respond;

  async function serve(incoming, outgoing) {
    const { method, url: path, headers } = incoming;
    const body = JSON.parse((await text(incoming)) || 'null');
    respond(outgoing);
    requests.push({ method, path, headers, body, status: outgoing.headersSent ? outgoing.statusCode : undefined });
  }

  const server = (tls ? createHttpsServer(tls) : createServer())
    .on('request', (incoming, outgoing) => serve(incoming, outgoing).catch(() => outgoing.destroy()))
    .on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  // Only the sender ends a connection, so that one that it leaves open shows.
  server.keepAliveTimeout = 0;
  const listen = (port) => once(server.listen(port, '127.0.0.1').unref(), 'listening').then(() => port);
  const port = await onFreePort(listen);
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;

  const receiver = {
    url: origin,
    requests,
    /** The bodies that were answered with a success. */
    taken: () => requests.filter(({ status }) => status < 300).map(({ body }) => body),
    openConnections: () => sockets.size,
    ok: () => receiver.answer(200),
    answer(status, headers = {}) {
      respond = (outgoing) => outgoing.writeHead(status, headers).end();
    },
    redirect: () => receiver.answer(307, { Location: `${origin}/elsewhere` }),
    hang() {
      respond = () => {};
    },
    endless(status = 200) {
      respond = (outgoing) => {
        const more = () => outgoing.write(Buffer.alloc(2 ** 20));
        outgoing.writeHead(status).on('drain', more);
        more();
      };
    },
    /** Closes the port and every connection. It ends a test too. */
    async down() {
      if (!server.listening) return;
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
    },
    up: () => listen(port),
  };
  receiver.ok();
  return receiver;
}
