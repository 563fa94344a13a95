import { readFileSync } from 'node:fs';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { Cluster } from './config.ts';
import { closeIdleConnections, createAgent, type Certificates } from './connection/agent.ts';
import { askAuthProvider } from './connection/auth-provider.ts';
import { runExecPlugin, type Credential } from './connection/exec-plugin.ts';
import { readPem, type AuthInfo } from './connection/kubeconfig.ts';
import type { Proxy } from './connection/proxy.ts';
import { NoCredentials, toApiError } from './errors.ts';

export interface Authentication {
  readonly agent: Agent;
  readonly headers: OutgoingHttpHeaders;
}

const FRESH_FOR = 60_000;
/** Neither a standing refusal nor a credential that arrives expired may run a plugin for every request. */
const BETWEEN_RENEWALS = 3000;
const AFTER_FAILURE = 1000;

/**
 * Files are read again once a minute, and a plugin runs again when its credential expires. A 401 causes both at once.
 * One agent is kept for as long as the certificates stay the same.
 */
export class Credentials {
  #authentication: Promise<Authentication> | undefined;
  #staleAt = 0;
  #rejectedAt = -Infinity;
  #issued: Credential | undefined;
  #pool: { agent: Agent; fingerprint: string } | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly proxy: Proxy | undefined,
  ) {}

  get(): Promise<Authentication> {
    if (!this.#authentication || performance.now() > this.#staleAt) {
      // However long a plugin takes, only one runs.
      this.#staleAt = Infinity;
      this.#authentication = this.#fetch().catch((error: unknown) => {
        this.#staleAt = performance.now() + AFTER_FAILURE;
        throw new NoCredentials(401, `cannot get credentials: ${toApiError(error).message.trim()}`);
      });
    }
    return this.#authentication;
  }

  /** The server has refused these. Of many requests that fail together, only the first causes a renewal. */
  reject(authentication: Promise<Authentication>): void {
    if (authentication !== this.#authentication || performance.now() < this.#rejectedAt + BETWEEN_RENEWALS) return;
    this.#rejectedAt = performance.now();
    this.#authentication = undefined;
    this.#issued = undefined;
  }

  async #fetch(): Promise<Authentication> {
    const { user, certificateAuthority } = this.cluster;
    if (!this.#issued || lifeLeft(this.#issued) <= 0) this.#issued = await issue(this.cluster);
    const {
      token = tokenOf(user),
      cert = readPem(user.clientCertificate),
      key = readPem(user.clientKey),
    } = this.#issued;
    const agent = this.#agentFor({ ca: readPem(certificateAuthority), cert, key });
    this.#staleAt = performance.now() + Math.min(FRESH_FOR, Math.max(BETWEEN_RENEWALS, lifeLeft(this.#issued)));
    return { agent, headers: authorization(token, user) };
  }

  #agentFor(certificates: Certificates): Agent {
    const fingerprint = Object.values(certificates).join('\0');
    if (this.#pool?.fingerprint === fingerprint) return this.#pool.agent;
    const agent = createAgent(this.cluster, certificates, this.proxy);
    if (this.#pool) {
      // Requests under way finish on their old connections, which then close.
      this.#pool.agent.maxFreeSockets = 0;
      closeIdleConnections(this.#pool.agent);
    }
    this.#pool = { agent, fingerprint };
    return agent;
  }
}

/** As in client-go, no plugin runs for a user who has credentials in the kubeconfig. */
async function issue(cluster: Cluster): Promise<Credential> {
  const { token, tokenFile, username, clientCertificate, clientKey, exec, authProvider } = cluster.user;
  if (token ?? tokenFile) return {};
  if (exec) return (username ?? (clientCertificate && clientKey)) ? {} : runExecPlugin(exec, cluster);
  return authProvider ? askAuthProvider(authProvider.name, authProvider.config) : {};
}

function lifeLeft({ expiresAt = Infinity }: Credential): number {
  return expiresAt - Date.now();
}

function tokenOf({ token, tokenFile }: AuthInfo): string | undefined {
  try {
    return tokenFile ? readFileSync(tokenFile, 'utf8') : token;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

function authorization(token: string | undefined, { username, password = '' }: AuthInfo): OutgoingHttpHeaders {
  // A token file often ends in a newline, which no header may hold.
  if (token) return { Authorization: `Bearer ${token.trim()}` };
  return username ? { Authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` } : {};
}
