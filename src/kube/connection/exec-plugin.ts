import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import { toApiError } from '../errors.ts';
import { Fields } from './fields.ts';
import { readPem, type ClusterInfo, type ExecConfig } from './kubeconfig.ts';

/** What a plugin or an auth provider hands out. */
export interface Credential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** By the local clock. Without it, the credential is good until the server refuses it. */
  readonly expiresAt?: number;
}

const DEADLINE = 120_000;
const MAX_OUTPUT = 2 ** 20;

/** Speaks client.authentication.k8s.io, whose v1 and v1beta1 have the same fields. */
export async function runExecPlugin(exec: ExecConfig, cluster: ClusterInfo): Promise<Credential> {
  const { apiVersion, command, interactiveMode, provideClusterInfo } = exec;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) {
    throw new Error(`the plugin ${command} has interactiveMode Always, and standard input is not a terminal`);
  }
  const spec = { interactive, cluster: provideClusterInfo ? describe(cluster) : undefined };
  const env = { ...exec.env, KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }) };
  const output = await outputOf({ ...exec, env, interactive });
  try {
    return parseStatus(Fields.parse(output).mapping('status'));
  } catch (error) {
    throw new Error(`the plugin ${command} printed no ExecCredential: ${toApiError(error).message}`, { cause: error });
  }
}

function describe(cluster: ClusterInfo) {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.insecureSkipTlsVerify || undefined,
    'certificate-authority-data': readPem(cluster.certificateAuthority)?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.execExtension ?? null,
  };
}

function parseStatus(status: Fields): Credential {
  const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((field) => status.text(field));
  if (!cert !== !key) throw new Error('its status has only one of clientCertificateData and clientKeyData');
  if (!token && !cert) throw new Error('its status has neither a token nor a certificate');
  return { token, cert, key, expiresAt: parseExpiry(status.text('expirationTimestamp')) };
}

/** A time that cannot be read counts as past. */
export function parseExpiry(timestamp: string | undefined): number | undefined {
  return timestamp === undefined ? undefined : Date.parse(timestamp) || 0;
}

type Run = Pick<ExecConfig, 'command'> &
  Partial<Pick<ExecConfig, 'args' | 'env' | 'installHint'>> & {
    readonly interactive?: boolean;
    readonly shell?: boolean;
  };

/** Standard error is the user's: that is where a plugin prompts, or shows the address at which to log in. */
export function outputOf({ command, args = [], env, installHint, interactive, shell }: Run): Promise<string> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<string>((resolve, reject) => {
    const child = spawn(command, args, {
      env: { ...process.env, ...env },
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
      shell,
    });
    function fail(problem: string) {
      reject(new Error(`the plugin ${command} ${problem}`));
      child.kill('SIGKILL');
      child.stdout.destroy();
    }
    // A person at a prompt may take any time.
    if (!interactive) timer = setTimeout(fail, DEADLINE, `did not finish within ${DEADLINE / 1000} s`);

    let output = '';
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      output += chunk;
      if (output.length > MAX_OUTPUT) fail(`printed more than ${MAX_OUTPUT >> 20} MiB`);
    });
    child.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      fail(code === 'ENOENT' ? `is not installed. ${installHint ?? 'Install it'}` : `cannot be run: ${message}`);
    });
    child.on('close', (code, signal) => {
      if (code === 0) resolve(output);
      else fail(signal ? `was ended by ${signal}` : `failed with exit code ${code ?? ''}`);
    });
  }).finally(() => clearTimeout(timer));
}
