import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
// The package's index loads every generated client. This is the part that its KubeConfig loads entries with.
import { newClusters, newContexts, newUsers, type Context } from '@kubernetes/client-node/dist/config_types.js';
import { decodeText } from '../../api/text.ts';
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

const SKIP_INVALID = { onInvalidEntry: 'filter' } as const;

export function readPem(pem: Pem | undefined): Buffer | undefined {
  return pem && ('file' in pem ? readFileSync(pem.file) : pem.data);
}

/** Files merged as kubectl merges them: the first to set a name wins. An entry that is not used cannot be at fault. */
export class Kubeconfig {
  readonly #files: readonly { readonly path: string; readonly fields: Fields }[];

  constructor(paths: readonly string[]) {
    this.#files = paths.map((path) => ({
      path,
      fields: reading(path, () => Fields.parse(decodeText(readFileSync(path)))),
    }));
  }

  get currentContext(): string | undefined {
    return this.#fromEach((fields) => [fields.text('current-context')]).find(Boolean);
  }

  names(list: 'contexts' | 'clusters'): string[] {
    return [...new Set(this.#fromEach((fields) => fields.mappings(list).flatMap((entry) => entry.text('name') ?? [])))];
  }

  context(name: string | undefined): Context | undefined {
    return this.#entry('context', name, ({ scalars }) => newContexts([{ name, context: scalars }], SKIP_INVALID)[0]);
  }

  cluster(name: string | undefined): ClusterInfo | undefined {
    return this.#entry('cluster', name, (fields, folder) => parseCluster(name, fields, folder));
  }

  user(name: string | undefined): AuthInfo | undefined {
    return this.#entry('user', name, (fields, folder) => parseUser(name, fields, folder));
  }

  #entry<Entry>(kind: string, name: string | undefined, parse: (entry: Fields, folder: string) => Entry) {
    for (const { path, fields } of this.#files) {
      const entry = reading(path, () => named(fields.mappings(`${kind}s`), name));
      if (entry) return reading(path, () => parse(entry.mapping(kind), dirname(path)));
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

/** What is read from `fields` here is what kubectl reads and the client does not. */
function parseCluster(name: string | undefined, fields: Fields, folder: string): ClusterInfo | undefined {
  const [cluster] = newClusters([{ name, cluster: fields.scalars }], SKIP_INVALID);
  if (!cluster) return undefined;
  return {
    server: cluster.server,
    certificateAuthority: pemOf(cluster.caFile, cluster.caData, folder),
    tlsServerName: cluster.tlsServerName,
    proxyUrl: cluster.proxyUrl,
    insecureSkipTlsVerify: fields.flag('insecure-skip-tls-verify'),
    disableCompression: fields.flag('disable-compression'),
    execExtension: named(fields.mappings('extensions'), 'client.authentication.k8s.io/exec')?.raw('extension'),
  };
}

function parseUser(name: string | undefined, fields: Fields, folder: string): AuthInfo | undefined {
  // To kubectl, token-file is no field.
  const [user] = newUsers([{ name, user: { ...fields.scalars, 'token-file': undefined } }], SKIP_INVALID);
  if (!user) return undefined;
  const [tokenFile, provider] = [fields.text('tokenFile'), fields.mapping('auth-provider')];
  const providerName = provider.text('name');
  return {
    token: user.token,
    username: user.username,
    password: user.password,
    clientCertificate: pemOf(user.certFile, user.certData, folder),
    clientKey: pemOf(user.keyFile, user.keyData, folder),
    tokenFile: tokenFile && resolve(folder, tokenFile),
    exec: fields.raw('exec') === undefined ? undefined : parseExec(fields.mapping('exec'), folder),
    authProvider: providerName ? { name: providerName, config: provider.mapping('config') } : undefined,
    impersonate: parseImpersonation(fields),
  };
}

function pemOf(file: string | undefined, data: string | undefined, folder: string): Pem | undefined {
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
