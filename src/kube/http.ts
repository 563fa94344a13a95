import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { TLSSocket } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Cluster } from './config.ts';
import { closeIdleConnections } from './connection/agent.ts';
import { impersonationHeaders } from './connection/impersonation.ts';
import { proxyFor } from './connection/proxy.ts';
import { isForwarded, proxyAuthorization } from './connection/tunnel.ts';
import { Credentials, type Authentication } from './credentials.ts';
import { ApiError, ConnectionCut, ReplyTooLarge, Withdrawn } from './errors.ts';
import { exactJson } from './exact-json.ts';
import type { Reply, Request, Transport, Verb } from './transport.ts';

const METHODS: Record<Verb, string> = {
  get: 'GET',
  list: 'GET',
  watch: 'GET',
  create: 'POST',
  update: 'PUT',
  patch: 'PATCH',
  delete: 'DELETE',
};

/** Longer than the 30 s that an admission webhook may take, so that the server's verdict on it arrives. */
const DEFAULT_TIMEOUT = 40_000;
const MAX_REPLY = 64 * 2 ** 20;

/** A pooled connection had been closed by the other side. */
class StaleConnection extends ApiError {}

export class HttpTransport implements Transport {
  readonly #credentials: Credentials;
  readonly #server: http.RequestOptions;
  readonly #prefix: string;
  readonly #headers: http.OutgoingHttpHeaders;
  readonly #impersonation: http.OutgoingHttpHeaders | undefined;

  constructor(cluster: Cluster, userAgent: string) {
    const url = new URL(cluster.server);
    const proxy = proxyFor(url, cluster.proxyUrl, process.env);
    const forwarded = proxy && isForwarded(url, proxy.url);
    const { protocol, hostname, port } = urlToHttpOptions(url);
    this.#server = { protocol, hostname, port };
    this.#prefix = (forwarded ? url.origin : '') + url.pathname.replace(/\/+$/, '');
    this.#headers = {
      'User-Agent': userAgent,
      Accept: 'application/json',
      ...(forwarded && proxyAuthorization(proxy.url)),
    };
    this.#impersonation = cluster.user.impersonate && impersonationHeaders(cluster.user.impersonate);
    this.#credentials = new Credentials(cluster, proxy);
  }

  async exchange(request: Request): Promise<Reply> {
    const authentication = this.#credentials.get();
    try {
      const reply = await this.#send(request, await authentication);
      if (reply.status !== 401) return reply;
      this.#credentials.reject(authentication);
    } catch (error) {
      // Only a read is repeated: a write may have been carried out.
      if (!(error instanceof StaleConnection) || METHODS[request.verb] !== 'GET') throw error;
    }
    return this.#send(request, await this.#credentials.get());
  }

  #send(request: Request, { agent, headers }: Authentication): Promise<Reply> {
    const { verb, path, signal, permitted, timeout = DEFAULT_TIMEOUT } = request;
    // Node would write the headers in the encoding of a body that is a string.
    const body = request.body && Buffer.from(exactJson(request.body));
    const outgoing = (this.#server.protocol === 'http:' ? http : https).request({
      ...this.#server,
      agent,
      signal,
      method: METHODS[verb],
      path: this.#prefix + path,
      headers: {
        ...headers,
        ...this.#headers,
        ...(request.as === undefined ? this.#impersonation : { 'Impersonate-User': request.as }),
        ...(body && { 'Content-Type': 'application/json', 'Content-Length': body.length }),
        ...request.headers,
      },
    });

    let timer: NodeJS.Timeout | undefined;
    return new Promise<Reply>((resolve, reject) => {
      const fail = (error: Error) => {
        reject(error);
        outgoing.destroy();
      };
      // Whatever took one connection has probably taken the idle ones too.
      const failWithPool = (error: Error) => {
        closeIdleConnections(agent);
        fail(error);
      };
      timer = setTimeout(() => failWithPool(new ApiError(0, `no answer within ${timeout / 1000} s`)), timeout);
      let answered = false;
      outgoing.on('response', (response) => {
        answered = true;
        receive(response, request, resolve, fail);
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        if (answered) fail(new ConnectionCut(0, error.message));
        else if (outgoing.reusedSocket && error.code === 'ECONNRESET') {
          failWithPool(new StaleConnection(0, error.message));
        } else fail(new ApiError(0, error.message || (error.code ?? 'the connection failed')));
      });
      whenConnected(outgoing, () => (permitted?.() === false ? fail(new Withdrawn()) : outgoing.end(body)));
    }).finally(() => clearTimeout(timer));
  }
}

function whenConnected(outgoing: ClientRequest, then: () => void): void {
  outgoing.once('socket', (socket) => {
    if (socket.connecting) socket.once(socket instanceof TLSSocket ? 'secureConnect' : 'connect', then);
    else then();
  });
}

function receive(
  response: IncomingMessage,
  request: Request,
  done: (reply: Reply) => void,
  fail: (error: Error) => void,
) {
  const { date, etag, 'retry-after': retryAfter } = response.headers;
  const head = { status: response.statusCode ?? 0, date, etag, retryAfter };
  const onLine = head.status === 200 ? request.onLine : undefined;
  const { maxBytes = MAX_REPLY } = request;
  let body = '';
  request.onHead?.(head);
  response.setEncoding('utf8');
  response.on('error', () => fail(new ConnectionCut(0, 'the connection was cut')));
  response.on('end', () => done({ ...head, body }));
  response.on('data', (chunk: string) => {
    body += chunk;
    if (body.length > maxBytes) return fail(new ReplyTooLarge(0, `the reply is larger than ${maxBytes >> 20} MiB`));
    if (!onLine || !chunk.includes('\n')) return;
    const lines = body.split('\n');
    body = lines.pop() ?? '';
    try {
      for (const line of lines) if (line !== '') onLine(line);
    } catch (error) {
      fail(error instanceof Error ? error : new Error(String(error)));
    }
  });
}
