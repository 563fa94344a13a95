import { once } from 'node:events';
import { createServer as createHttpServer, STATUS_CODES } from 'node:http';
import { createServer as createHttpsServer, request } from 'node:https';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

/* Ways to a plane's API server. Whatever they are asked for, they lead nowhere else. */

/**
 * An HTTP proxy or, with `tls`, an HTTPS one. `tunnels` lists what each CONNECT asked for. With `login`, it wants that
 * `user:password`; with `refusal`, it answers with that status.
 */
export async function startTunnel(plane, { tls, login, refusal } = {}) {
  const tunnels = [];
  const server = (tls ? createHttpsServer(tls) : createHttpServer()).on('connect', ({ url, headers }, client) => {
    const status = refusal ?? (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}` ? 407 : 200);
    client.on('error', () => {}).write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n\r\n`);
    if (status !== 200) return client.end();
    tunnels.push(url);
    splice(client, plane);
  });
  return { url: `${tls ? 'https' : 'http'}://${await listen(server)}`, tunnels };
}

/** A SOCKS5 proxy for servers that are given by name. Its client waits for each answer, so a read is a message. */
export async function startSocks(plane, { login } = {}) {
  const tunnels = [];
  const counted = (message, at) => message.toString('utf8', at + 1, at + 1 + message[at]);
  async function serve(client) {
    client.on('error', () => {});
    const next = async () => (await once(client, 'data'))[0];
    await next();
    client.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const given = await next();
      if (`${counted(given, 1)}:${counted(given, 2 + given[1])}` !== login) return client.end(Buffer.from([1, 1]));
      client.write(Buffer.from([1, 0]));
    }
    const wanted = await next();
    tunnels.push(`${counted(wanted, 4)}:${wanted.readUInt16BE(wanted.length - 2)}`);
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    splice(client, plane);
  }
  const server = createServer((client) => serve(client).catch(() => client.destroy()));
  return { url: `socks5://${await listen(server)}`, tunnels };
}

/** Plain HTTP, to which it adds a token, as `kubectl proxy` does. It serves as an HTTP proxy too. */
export async function startPlain(plane, token) {
  const requests = [];
  const server = createHttpServer((incoming, outgoing) => {
    const { url, headers } = incoming;
    requests.push({ url, headers });
    const signed = { ...headers, host: new URL(plane.url).host, authorization: `Bearer ${token}` };
    relay(plane, incoming, outgoing, { path: url.replace(/^http:\/\/[^/]+/, ''), headers: signed });
  });
  return { url: `http://${await listen(server)}`, requests };
}

/** Serves the API under a path, as Rancher does. `strays` lists the requests that came without it. */
export async function startPrefixed(plane, prefix) {
  const strays = [];
  const server = createHttpsServer(plane.tls, (incoming, outgoing) => {
    const { url, headers } = incoming;
    if (!url.startsWith(`${prefix}/`)) {
      strays.push(url);
      return outgoing.writeHead(404).end();
    }
    relay(plane, incoming, outgoing, { path: url.slice(prefix.length), headers });
  });
  return { url: `https://${await listen(server)}${prefix}`, strays };
}

function relay(plane, incoming, outgoing, options) {
  const upstream = request(plane.url, { ...options, method: incoming.method, ca: plane.ca }, (reply) => {
    outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
    pipeline(reply, outgoing, () => {});
  });
  incoming.pipe(upstream.on('error', () => outgoing.destroy()));
}

function splice(client, plane) {
  const { hostname, port } = new URL(plane.url);
  pipeline(client, connect(Number(port), hostname), client, () => {});
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `127.0.0.1:${server.address().port}`;
}
