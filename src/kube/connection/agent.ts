import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { addAbortSignal } from 'node:stream';
import tls from 'node:tls';
import { toApiError } from '../errors.ts';
import type { ClusterInfo } from './kubeconfig.ts';
import { addressOf, type Proxy } from './proxy.ts';
import { isForwarded, openTunnel } from './tunnel.ts';

export interface Certificates {
  readonly ca: Buffer | undefined;
  readonly cert: Buffer | string | undefined;
  readonly key: Buffer | string | undefined;
}

const PROXY_DEADLINE = 30_000;
/** How long a connection may be silent before TCP probes it. It is what an Agent gives those that it opens. */
const PROBE_AFTER = 1000;

/** A pool of connections to the API server, which are kept between requests. */
export function createAgent(cluster: ClusterInfo, certificates: Certificates, proxy: Proxy | undefined): http.Agent {
  const server = new URL(cluster.server);
  const serverTls =
    server.protocol === 'https:'
      ? tlsOptions(cluster, certificates, [cluster.tlsServerName ?? addressOf(server).host])
      : undefined;
  const agent = serverTls ? new https.Agent({ ...serverTls, keepAlive: true }) : new http.Agent({ keepAlive: true });
  // It serves one server, so it need not build a pool's name for every request.
  agent.getName = () => 'api-server';
  if (!proxy) return agent;

  const route = { server, serverTls, proxy, proxyTls: proxyTlsOptions(cluster, certificates, proxy.url) };
  return Object.assign(agent, {
    createConnection(_: unknown, done: (error: unknown, socket?: net.Socket) => void) {
      connectThrough(route).then((socket) => done(null, socket), done);
    },
  });
}

export function closeIdleConnections(agent: http.Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** The peer's certificate must be for one of `names`. */
function tlsOptions(
  { insecureSkipTlsVerify }: ClusterInfo,
  certificates: tls.SecureContextOptions,
  names: readonly [string, ...string[]],
): tls.ConnectionOptions {
  const [name] = names;
  return {
    // Go trusts any certificate that it is given. OpenSSL would go on looking for a self-signed one above it.
    secureContext: tls.createSecureContext({ ...certificates, allowPartialTrustChain: true }),
    ...(insecureSkipTlsVerify && { rejectUnauthorized: false }),
    // SNI cannot carry an address.
    servername: net.isIP(name) ? '' : name,
    checkServerIdentity: (_, peer) =>
      names.some((one) => !tls.checkServerIdentity(one, peer)) ? undefined : tls.checkServerIdentity(name, peer),
  };
}

/** kubectl checks a proxy by the cluster's authority and server name. One that Node trusts by itself will do too. */
function proxyTlsOptions(cluster: ClusterInfo, certificates: Certificates, proxy: URL) {
  if (proxy.protocol !== 'https:') return undefined;
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  const ca = certificates.ca && [certificates.ca, ...tls.rootCertificates, ...(extra ? [readFileSync(extra)] : [])];
  const { host } = addressOf(proxy);
  return tlsOptions(cluster, { ...certificates, ca }, [host, cluster.tlsServerName ?? host]);
}

interface Route {
  readonly server: URL;
  readonly serverTls: tls.ConnectionOptions | undefined;
  readonly proxy: Proxy;
  readonly proxyTls: tls.ConnectionOptions | undefined;
}

/** Ends only when a request could be sent at once, because a write is checked for the last time then. */
export async function connectThrough(
  { server, serverTls, proxy, proxyTls }: Route,
  signal?: AbortSignal,
): Promise<net.Socket> {
  const address = addressOf(proxy.url);
  const toProxy = proxyTls ? tls.connect({ ...address, ...proxyTls }) : net.connect(address);
  let socket = toProxy.setNoDelay().setKeepAlive(true, PROBE_AFTER);
  // The step that is waiting reports it. Between two steps, it would end the process.
  toProxy.on('error', () => undefined);
  if (signal) addAbortSignal(signal, toProxy);
  const timer = setTimeout(() => socket.destroy(new Error(`no answer in ${PROXY_DEADLINE / 1000} s`)), PROXY_DEADLINE);
  try {
    await once(toProxy, proxyTls ? 'secureConnect' : 'connect');
    if (!isForwarded(server, proxy.url)) await openTunnel(toProxy, proxy.url, server);
    if (serverTls) await once((socket = tls.connect({ ...serverTls, socket })), 'secureConnect');
    return socket;
  } catch (error) {
    socket.destroy();
    const cause = toApiError(error).message || 'the connection failed';
    throw new Error(`through the proxy ${proxy.url.host}, which ${proxy.source} names: ${cause}`, { cause: error });
  } finally {
    clearTimeout(timer);
  }
}
