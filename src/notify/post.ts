import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP, type Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { connectThrough } from '../kube/connection/agent.ts';
import { addressOf, proxyFor, type Proxy } from '../kube/connection/proxy.ts';
import { isForwarded, proxyAuthorization } from '../kube/connection/tunnel.ts';
import { SECOND } from '../runtime/duration.ts';
import type { Delivery } from './delivery.ts';
import { causeOf, deliveryOf } from './outcome.ts';

export interface Post {
  readonly url: URL;
  readonly authorization: string | undefined;
  readonly contentType: string;
  readonly body: unknown;
}

/** From the look-up of the name to the reply's headers. */
const DEADLINE = 10 * SECOND;

/** Sends JSON on a connection of its own, which is closed as soon as the reply's headers are in. */
export async function post(
  request: Post,
  signal: AbortSignal,
  { deadline = DEADLINE, env = process.env } = {},
): Promise<Delivery> {
  let proxy: Proxy | undefined;
  try {
    proxy = proxyFor(request.url, undefined, env);
  } catch (error) {
    return { is: 'failed', cause: error instanceof Error ? error.message : String(error) };
  }

  // On Node 20, AbortSignal.any would leave something on the caller's long-lived signal for every message.
  const attempt = new AbortController();
  const end = () => attempt.abort();
  const timer = setTimeout(end, deadline);
  signal.addEventListener('abort', end);
  try {
    signal.throwIfAborted();
    return deliveryOf(await exchange(request, proxy, attempt.signal));
  } catch (error) {
    if (signal.aborted) return { is: 'failed', cause: 'sending was cancelled' };
    const cause = attempt.signal.aborted ? `no answer within ${deadline / SECOND} s` : causeOf(error);
    return { is: 'failed', cause: proxy ? `through the proxy that ${proxy.source} names: ${cause}` : cause };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', end);
    end();
  }
}

/** The connection lasts until `signal` is aborted. */
async function exchange(request: Post, proxy: Proxy | undefined, signal: AbortSignal): Promise<IncomingMessage> {
  const { url, authorization, contentType } = request;
  const body = Buffer.from(JSON.stringify(request.body));
  const forwarded = proxy && isForwarded(url, proxy.url);
  const socket = proxy && (await connect(url, proxy, signal));
  const outgoing = (url.protocol === 'https:' ? https : http).request(url, {
    ...(socket ? { createConnection: () => socket } : { agent: false }),
    method: 'POST',
    path: (forwarded ? url.origin : '') + url.pathname + url.search,
    headers: {
      Host: url.host,
      'User-Agent': 'kubesweep',
      'Content-Type': contentType,
      'Content-Length': body.length,
      ...(authorization && { Authorization: authorization }),
      ...(forwarded && proxyAuthorization(proxy.url)),
    },
  });
  signal.addEventListener('abort', () => outgoing.destroy());
  // Closing it is an error too, when nobody is waiting any more.
  outgoing.on('error', () => undefined).end(body);
  const [reply] = (await once(outgoing, 'response', { signal })) as [IncomingMessage];
  return reply;
}

function connect(server: URL, proxy: Proxy, signal: AbortSignal): Promise<Socket> {
  return connectThrough({ server, serverTls: tlsFor(server), proxy, proxyTls: tlsFor(proxy.url) }, signal);
}

function tlsFor(url: URL): ConnectionOptions | undefined {
  const { host } = addressOf(url);
  // SNI cannot carry an address.
  return url.protocol === 'https:' ? { host, servername: isIP(host) ? '' : host } : undefined;
}
