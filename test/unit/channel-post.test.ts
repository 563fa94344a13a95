import { getEventListeners, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { post } from '../../src/notify/post.ts';
import { DAY } from '../../src/runtime/duration.ts';
import { authority, serverCertificate } from '../support/certificate.ts';
import { startSocks, startTunnel } from '../support/gateways.ts';
import { run, temporaryFolder } from '../support/processes.ts';
import { startReceiver } from '../support/receiver.ts';
import { eventually, PATIENCE } from '../support/wait.ts';

const TAKEN = { is: 'taken' };
const failed = (cause) => ({ is: 'failed', cause });

describe('a POST to a channel', () => {
  let receiver, endings;
  beforeEach(async () => {
    receiver = await startReceiver();
    endings = [receiver.down];
  });
  afterEach(() => Promise.all(endings.map((end) => end())));

  function send({ url = receiver.url, signal = new AbortController().signal, ...options } = {}) {
    const request = { url: new URL('/hunter2', url), authorization: 'Bearer t', contentType: 'text/json', body: ['é'] };
    return post(request, signal, { env: {}, deadline: PATIENCE, ...options });
  }
  const allClosed = (server = receiver) => eventually(() => expect(server.openConnections()).to.equal(0));

  /** A server that knows no HTTP. It says `reply`, if there is one, and leaves the connection open. */
  async function startRaw(reply) {
    const sockets = [];
    const server = createServer((socket) => {
      sockets.push(socket.on('error', () => {}).once('data', () => reply && socket.write(reply)));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    endings.push(() => server.close());
    const openConnections = () => sockets.filter(({ closed }) => !closed).length;
    return { url: `http://127.0.0.1:${server.address().port}`, openConnections };
  }

  it('is taken on any 2xx, and leaves no connection or listener behind', async () => {
    const { signal } = new AbortController();
    for (const status of [200, 202, 204]) {
      receiver.answer(status);
      expect(await send({ signal })).to.eql(TAKEN);
    }
    expect(receiver.taken()).to.eql([['é'], ['é'], ['é']]);
    expect(getEventListeners(signal, 'abort')).to.eql([]);
    await allClosed();
  });

  it("names a refusal by its code, and not in the server's words", async () => {
    const server = await startRaw('HTTP/1.1 404 no /hunter2 here\r\n\r\n');
    expect(await send(server)).to.include(failed('it answered 404 Not Found'));
    await allClosed(server);
  });

  it('follows no redirect, and says so', async () => {
    receiver.redirect();
    expect((await send()).cause).to.include('307 Temporary Redirect, and redirects are not followed');
    expect(receiver.requests).to.have.length(1);
  });

  it('does not wait for an endless body', async () => {
    receiver.endless();
    expect(await send()).to.eql(TAKEN);
    receiver.endless(500);
    expect(await send()).to.include(failed('it answered 500 Internal Server Error'));
    await allClosed();
  });

  const waits = {
    120: 120_000,
    0: 0,
    ['9'.repeat(400)]: DAY,
    'Fri, 01 Mar 2030 09:31:30 GMT': 90_000,
    'Fri, 01 Mar 2030 09:00:00 GMT': 0,
    '-1': undefined,
    'soon GMT': undefined,
  };
  for (const [asked, wait] of Object.entries(waits)) {
    it(`reads Retry-After: ${asked.slice(0, 30)} as ${wait}`, async () => {
      receiver.answer(429, { 'Retry-After': asked, Date: 'Fri, 01 Mar 2030 09:30:00 GMT' });
      expect(await send()).to.eql({ ...failed('it answered 429 Too Many Requests'), retryAfter: wait });
    });
  }

  it('gives up at the deadline', async () => {
    receiver.hang();
    expect(await send({ deadline: 50 })).to.eql(failed('no answer within 0.05 s'));
    await allClosed();
  });

  it('ends when it is cancelled, and sends nothing after that', async () => {
    receiver.hang();
    const stop = new AbortController();
    const sending = send({ signal: stop.signal });
    await eventually(() => expect(receiver.requests).to.have.length(1));
    stop.abort();
    expect(await sending).to.eql(failed('sending was cancelled'));
    expect(await send({ signal: stop.signal })).to.eql(failed('sending was cancelled'));
    await allClosed();
    expect(receiver.requests).to.have.length(1);
  });

  it('fails while the server is down, and is taken once it is back', async () => {
    receiver.hang();
    const sending = send();
    await eventually(() => expect(receiver.requests).to.have.length(1));
    await receiver.down();
    expect(await sending).to.eql(failed('the connection was cut'));
    expect(await send()).to.eql(failed('the connection was refused'));
    receiver.ok();
    await receiver.up();
    expect(await send()).to.eql(TAKEN);
  });

  it('says when the server speaks another protocol', async () => {
    expect(await send(await startRaw('SSH-2.0\r\n'))).to.eql(failed('the reply is not HTTP'));
    expect(await send({ url: receiver.url.replace('http', 'https') })).to.eql(failed('the TLS handshake failed'));
  });

  it('fails on a switch of protocols that it never asked for', async () => {
    const server = await startRaw('HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n');
    expect(await send({ ...server, deadline: 200 })).to.include({ is: 'failed' });
  });

  // Loopback is never proxied, so these use a name, which only the tests' proxies see.
  describe('through a proxy', () => {
    const url = 'https://chat.test';
    const through = (cause) => failed(`through the proxy that HTTPS_PROXY names: ${cause}`);

    it('hands plain HTTP to HTTP_PROXY', async () => {
      const env = { HTTP_PROXY: receiver.url.replace('//', '//me:pw@') };
      expect(await send({ url: 'http://chat.test', env })).to.eql(TAKEN);
      const [{ path, headers }] = receiver.requests;
      expect(path).to.equal('http://chat.test/hunter2');
      expect(headers).to.include({ host: 'chat.test', 'proxy-authorization': `Basic ${btoa('me:pw')}` });
      await allClosed();
    });

    it('speaks SOCKS', async () => {
      const proxy = await startSocks(receiver);
      expect(await send({ url: 'http://chat.test', env: { HTTP_PROXY: proxy.url } })).to.eql(TAKEN);
      expect(proxy.tunnels).to.eql(['chat.test:80']);
      await allClosed();
    });

    it("tells the proxy's refusal from the channel's", async () => {
      const proxy = await startTunnel(receiver, { refusal: 403 });
      expect(await send({ url, env: { HTTPS_PROXY: proxy.url } })).to.eql(through('it answered 403 Forbidden'));
    });

    const silences = {
      'a proxy that never answers': ['http'],
      'a SOCKS proxy that never answers': ['socks5'],
      'a tunnel that stays silent': ['http', 'HTTP/1.1 200 OK\r\n\r\n'],
    };
    for (const [what, [scheme, reply]] of Object.entries(silences)) {
      it(`keeps the deadline with ${what}`, async () => {
        const proxy = await startRaw(reply);
        const env = { HTTPS_PROXY: proxy.url.replace('http', scheme) };
        expect(await send({ url, env, deadline: 200 })).to.eql(through('no answer within 0.2 s'));
        await allClosed(proxy);
      });
    }

    it('names a setting that is no proxy, without quoting it', async () => {
      const { cause } = await send({ url, env: { HTTPS_PROXY: 'ftp://me:hunter2@127.0.0.1' } });
      expect(cause).to.include('HTTPS_PROXY is not the URL of a proxy').and.not.include('hunter2');
    });
  });

  describe('over TLS', () => {
    const issuer = authority('channels');

    async function startSecure(host) {
      const { cert, key } = serverCertificate(host, issuer);
      const server = await startReceiver({ tls: { cert, key } });
      endings.push(server.down);
      return server;
    }

    /** Node reads NODE_EXTRA_CA_CERTS only as it starts. The process ends only if nothing is left open. */
    async function sendTrusting(url, env) {
      const folder = temporaryFolder('kubesweep-post-');
      endings.push(folder.remove);
      const NODE_EXTRA_CA_CERTS = join(folder.path, 'ca.crt');
      writeFileSync(NODE_EXTRA_CA_CERTS, issuer.cert);
      const script = `
        import { post } from '${new URL('../../src/notify/post.ts', import.meta.url)}';
        const request = { url: new URL('${url}'), contentType: 'application/json', body: 1 };
        console.log(JSON.stringify(await post(request, new AbortController().signal, { deadline: ${PATIENCE} })));`;
      const args = ['--import=tsx', '--input-type=module', '--eval', script];
      return JSON.parse((await run(process.execPath, args, { env: { NODE_EXTRA_CA_CERTS, ...env } })).stdout);
    }

    it('trusts a private authority only once NODE_EXTRA_CA_CERTS names it', async () => {
      const server = await startSecure('127.0.0.1');
      expect((await send(server)).cause).to.include('the certificate is not trusted');
      expect(server.requests).to.eql([]);
      expect(await sendTrusting(server.url)).to.eql(TAKEN);
    });

    it("tunnels through HTTPS_PROXY, and checks the channel's name there", async () => {
      const server = await startSecure('chat.test');
      const proxy = await startTunnel(server);
      const env = { HTTPS_PROXY: proxy.url };
      expect(await sendTrusting('https://chat.test/hook', env)).to.eql(TAKEN);
      expect((await sendTrusting('https://other.test', env)).cause).to.match(/: the certificate is for another host$/);
      expect(proxy.tunnels).to.eql(['chat.test:443', 'other.test:443']);
      expect(server.requests.map(({ path, headers }) => headers.host + path)).to.eql(['chat.test/hook']);
    });
  });
});
