import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { Kubeconfig, type AuthInfo, type ClusterInfo } from './connection/kubeconfig.ts';

export interface ClusterChoice {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

export interface Cluster extends ClusterInfo {
  readonly user: AuthInfo;
  /** The namespace of the context or, in a Pod, the Pod's. */
  readonly namespace: string | undefined;
  readonly inPod: boolean;
  /** The name of the context. Absent in a Pod. */
  readonly context?: string | undefined;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Looks where kubectl looks. Unlike kubectl, it never falls back to localhost:8080. */
export function findCluster({ kubeconfig, context }: ClusterChoice): Cluster {
  if (kubeconfig !== undefined) return fromContext(new Kubeconfig([kubeconfig]), context);

  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const usual = listed.length > 0 ? listed : [join(homeFolder(), '.kube', 'config')];
  const files = usual.filter((file) => existsSync(file));
  const config = new Kubeconfig(files);
  if (config.currentContext || config.names('clusters').length > 0) return fromContext(config, context);

  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (host) return context === undefined ? fromPod(host, port) : fromContext(config, context);
  const problem = files.length > 0 ? `${files.join(', ')} names none` : `${usual.join(', ')} does not exist`;
  throw new Error(`no cluster to talk to: ${problem}. Give --kubeconfig, or set KUBECONFIG`);
}

/** The image's user is only a number, and Node throws for such a user unless HOME is set. */
function homeFolder(): string {
  try {
    return homedir();
  } catch {
    return '/';
  }
}

function fromContext(config: Kubeconfig, name = config.currentContext): Cluster {
  const context = config.context(name);
  const cluster = config.cluster(context?.cluster);
  if (!context || !cluster) {
    const problem = name ? `has no usable context "${name}"` : 'has no current context';
    const known = config.names('contexts').join(', ') || 'none is defined';
    throw new Error(`the kubeconfig ${problem}. Choose one with --context: ${known}`);
  }

  const user = config.user(context.user) ?? {};
  const found = { ...cluster, user, namespace: context.namespace?.trim(), inPod: false, context: name };
  if (/^https?:\/\//i.test(cluster.server) && URL.canParse(cluster.server)) return found;
  // To kubectl a bare host and port is plain HTTP, which gets no credentials.
  const server = `http://${cluster.server}`;
  if (!cluster.server.includes('://') && URL.canParse(server)) {
    return { ...found, server, user: { impersonate: user.impersonate } };
  }
  throw new Error(`the server of the cluster "${context.cluster}" is not a URL. Write it as https://HOST:PORT`);
}

function fromPod(host: string, port: string): Cluster {
  const namespaceFile = `${SERVICE_ACCOUNT}/namespace`;
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    certificateAuthority: { file: `${SERVICE_ACCOUNT}/ca.crt` },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
    namespace: existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined,
    inPod: true,
  };
}
