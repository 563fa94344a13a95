import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { toApiError } from '../errors.ts';
import { Fields } from './fields.ts';

/** Certificates or a key: in a file, which may be replaced at any time, or in the kubeconfig itself. */
export type Pem = { readonly file: string } | { readonly data: Buffer };

export interface ClusterInfo {
  readonly server: string;
  readonly certificateAuthority?: Pem;
  readonly tlsServerName?: string;
  readonly insecureSkipTlsVerify?: boolean;
  readonly proxyUrl?: string;
  readonly disableCompression?: boolean;
  /** What the cluster's entry holds for an exec plugin. */
  readonly execExtension?: unknown;
}

export interface AuthInfo {
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly clientCertificate?: Pem;
  readonly clientKey?: Pem;
  readonly exec?: ExecConfig;
  readonly authProvider?: { readonly name: string; readonly config: Fields };
  readonly impersonate?: Impersonation;
}

const INTERACTIVE_MODES = ['Never', 'IfAvailable', 'Always'] as const;

export interface ExecConfig {
  readonly apiVersion: string | undefined;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly installHint: string | undefined;
  readonly provideClusterInfo: boolean;
  readonly interactiveMode: (typeof INTERACTIVE_MODES)[number];
}

export interface Impersonation {
  readonly user: string;
  readonly uid: string | undefined;
  readonly groups: readonly string[];
  readonly extra: readonly (readonly [key: string, values: readonly string[]])[];
}

export interface Context {
  readonly cluster: string | undefined;
  readonly user: string | undefined;
  readonly namespace: string | undefined;
}

export function readPem(pem: Pem | undefined): Buffer | undefined {
  return pem && ('file' in pem ? readFileSync(pem.file) : pem.data);
}

/** Files merged as kubectl merges them: the first to set a name wins. An entry that is not used cannot be at fault. */
export class Kubeconfig {
  readonly #files: readonly { readonly path: string; readonly fields: Fields }[];

  constructor(paths: readonly string[]) {
    this.#files = paths.map((path) => ({
      path,
      fields: reading(path, () => Fields.parse(readFileSync(path, 'utf8'))),
    }));
  }

  get currentContext(): string | undefined {
    return this.#fromEach((fields) => [fields.text('current-context')]).find(Boolean);
  }

  names(list: 'contexts' | 'clusters'): string[] {
    return [...new Set(this.#fromEach((fields) => fields.mappings(list).flatMap((entry) => entry.text('name') ?? [])))];
  }

  context(name: string | undefined): Context | undefined {
    return this.#entry('context', name, (context) => ({
      cluster: context.text('cluster'),
      user: context.text('user'),
      namespace: context.text('namespace'),
    }));
  }

  cluster(name: string | undefined): ClusterInfo | undefined {
    return this.#entry('cluster', name, parseCluster);
  }

  user(name: string | undefined): AuthInfo | undefined {
    return this.#entry('user', name, parseUser);
  }

  #entry<Entry>(kind: string, name: string | undefined, parse: (entry: Fields, folder: string) => Entry) {
    for (const { path, fields } of this.#files) {
      const found = reading(path, () => {
        const entry = named(fields.mappings(`${kind}s`), name);
        return entry && parse(entry.mapping(kind), dirname(path));
      });
      if (found) return found;
    }
    return undefined;
  }

  #fromEach<Value>(read: (fields: Fields) => Value[]): Value[] {
    return this.#files.flatMap(({ path, fields }) => reading(path, () => read(fields)));
  }
}

function reading<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    const { message } = toApiError(error);
    throw new Error(`cannot read the kubeconfig ${path}: ${message}. Check it with: kubectl config view`, {
      cause: error,
    });
  }
}

function named(entries: readonly Fields[], name: string | undefined): Fields | undefined {
  return entries.find((entry) => entry.text('name') === name);
}

function parseCluster(cluster: Fields, folder: string): ClusterInfo {
  return {
    server: cluster.text('server') ?? '',
    certificateAuthority: parsePem(cluster, 'certificate-authority', folder),
    tlsServerName: cluster.text('tls-server-name'),
    insecureSkipTlsVerify: cluster.flag('insecure-skip-tls-verify'),
    proxyUrl: cluster.text('proxy-url'),
    disableCompression: cluster.flag('disable-compression'),
    execExtension: named(cluster.mappings('extensions'), 'client.authentication.k8s.io/exec')?.raw('extension'),
  };
}

function parseUser(user: Fields, folder: string): AuthInfo {
  const provider = user.mapping('auth-provider');
  const [name, config] = [provider.text('name'), provider.mapping('config')];
  const token = user.text('token');
  const tokenFile = user.text('tokenFile');
  // The JavaScript client's kubeconfigs have spellings of their own for a token file and a plugin.
  const otherTokenFile = token ? undefined : (user.text('token-file') ?? config.text('tokenFile'));
  const withExec = [user, config].find((fields) => fields.has('exec'));
  return {
    token,
    tokenFile: tokenFile ? resolve(folder, tokenFile) : otherTokenFile,
    username: user.text('username'),
    password: user.text('password'),
    clientCertificate: parsePem(user, 'client-certificate', folder),
    clientKey: parsePem(user, 'client-key', folder),
    exec: withExec && parseExec(withExec.mapping('exec'), folder),
    authProvider: name ? { name, config } : undefined,
    impersonate: parseImpersonation(user),
  };
}

function parsePem(fields: Fields, key: string, folder: string): Pem | undefined {
  const [file, data] = [fields.text(key), fields.text(`${key}-data`)];
  if (file) return { file: resolve(folder, file) };
  return data ? { data: Buffer.from(data, 'base64') } : undefined;
}

function parseExec(exec: Fields, folder: string): ExecConfig {
  const command = exec.text('command');
  if (!command) throw new Error('exec has no command');
  const interactiveMode = INTERACTIVE_MODES.find((mode) => mode === (exec.text('interactiveMode') ?? 'IfAvailable'));
  if (!interactiveMode) throw new Error(`exec.interactiveMode is none of ${INTERACTIVE_MODES.join(', ')}`);
  return {
    apiVersion: exec.text('apiVersion'),
    // A bare name is looked for on the PATH.
    command: basename(command) === command ? command : resolve(folder, command),
    args: exec.texts('args'),
    env: Object.fromEntries(exec.mappings('env').map((one) => [one.text('name') ?? '', one.text('value') ?? ''])),
    installHint: exec.text('installHint'),
    provideClusterInfo: exec.flag('provideClusterInfo'),
    interactiveMode,
  };
}

function parseImpersonation(fields: Fields): Impersonation | undefined {
  const [user, uid, groups] = [fields.text('as'), fields.text('as-uid'), fields.texts('as-groups')];
  const extras = fields.mapping('as-user-extra');
  const extra = extras.keys.map((key) => [key, extras.texts(key)] as const);
  if (user) return { user, uid, groups, extra };
  // To pass over them would be to act with the rights that they were meant to replace.
  if (uid || groups.length > 0 || extra.length > 0) throw new Error('as-uid, as-groups and as-user-extra need "as"');
  return undefined;
}
