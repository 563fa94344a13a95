import { InvalidArgumentError, Option, type Command } from 'commander';
import { at } from '../api/json.ts';
import { parseSize } from '../archive/stores/quota.ts';
import { runAlone, runElected, type Running } from '../controller/leader-election.ts';
import { messageOf } from '../api/fault.ts';
import { createLog, LOG_FORMATS, LOG_LEVELS, type LogFormat, type LogLevel } from '../runtime/log.ts';
import { serveTelemetry, type ListenAddress } from '../runtime/telemetry-server.ts';
import { sleep } from '../runtime/clock.ts';
import { archiveOption } from './archive-options.ts';
import { listOf, matching, positiveDuration, repeated } from './arguments.ts';
import { Failure, WrongCall } from './failure.ts';
import { HOME_NAMESPACE, namespaceName, protectOption } from './namespace-options.ts';
import { fileOption } from './policy-files.ts';
import { openEnvironment, signalled, STOP_WITHIN } from './run/environment.ts';
import type { OnceOptions } from './run/once.ts';
import { SWEEP_FORMATS } from './run/output.ts';
import { VERSION } from './version.ts';

interface Options extends OnceOptions {
  readonly once?: boolean;
  readonly leaderElect?: boolean;
  readonly listen?: ListenAddress;
  readonly logLevel: LogLevel;
  readonly logFormat: LogFormat;
}

const hostForm = matching(
  /^([\w*?.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i,
  'a host or a glob, such as *.example.com, with no scheme',
);
const hostGlob = (text: string) => hostForm(text).toLowerCase().replace(/[[\]]/g, '');

export function addRun(program: Command): void {
  const rate = matching(/^\d{1,9}(\.\d{1,3})?$/, 'a number, or 0 for no limit');
  program
    .command('run')
    .description('run the operator or, with --once, one sweep')
    .addOption(
      new Option('--once', 'sweep once by the policies of -f, with no CRD, and say how it went').conflicts([
        'leaderElect',
        'policySelector',
        'tenants',
        'listen',
      ]),
    )
    .addOption(fileOption())
    .option('--timeout <duration>', 'the longest that one sweep may take (default: 5m)', positiveDuration)
    .addOption(
      new Option('-o, --output <format>', "the format of one sweep's result (default: table)").choices(
        Object.keys(SWEEP_FORMATS),
      ),
    )
    .option(
      '--max-deletes-per-second <n>',
      'the pace of writes over all policies; 0 for no limit',
      (text) => Number(rate(text)),
      100,
    )
    .option('--dry-run', 'treat every policy as if it had dryRun')
    .option(
      '--namespace <name>',
      `the operator's own namespace, which is protected (default: the Pod's, else ${HOME_NAMESPACE})`,
      namespaceName,
    )
    .option(
      '--cluster-name <name>',
      'what messages call this cluster',
      matching(/^\S(.{0,126}\S)?$/, 'a name of up to 128 characters'),
    )
    .addOption(protectOption())
    .option('--leader-elect', 'act only while holding a Lease in its own namespace')
    .option('--policy-selector <labels>', 'run only the policies with these labels', matching(/\w/, 'a label selector'))
    .option('--tenants', "also run each team's NamespacedCleanupPolicies, with that team's rights")
    .option('--tenant-channel-host <glob...>', "a host that teams' channels may name (default: none)", listOf(hostGlob))
    .addOption(archiveOption())
    .addOption(
      new Option(
        '--archive-max-size <size>',
        'the limit of the default archive; one policy may use half (default: 256Mi)',
      )
        .argParser(parseMaxSize)
        .conflicts('archive'),
    )
    .option('--archive-recipient <key>', 'encrypt records to this age public key; may be repeated', repeated)
    .option('--listen <host:port>', 'serve /metrics, /healthz and /readyz', parseAddress)
    .addOption(new Option('--log-level <level>', 'the least severe level to log').choices(LOG_LEVELS).default('info'))
    .addOption(
      new Option('--log-format <format>', 'the format of log lines; text with --once')
        .choices(LOG_FORMATS)
        .default('json'),
    )
    .action((_, command: Command) => {
      const options = command.optsWithGlobals<Options>();
      const logsText = options.once && command.getOptionValueSource('logFormat') === 'default';
      return run(logsText ? { ...options, logFormat: 'text' } : options);
    });
}

async function run(options: Options): Promise<void> {
  const { once, filename, timeout, output, logLevel, logFormat, listen } = options;
  if (options.tenantChannelHost && !options.tenants) throw new WrongCall('--tenant-channel-host needs --tenants');
  if (once) return (await import('./run/once.ts')).runOnce(options, createLog(logLevel, logFormat, process.stderr));
  if (filename ?? timeout ?? output) {
    throw new WrongCall('-f, --timeout and -o need --once; the operator reads its policies from the cluster');
  }
  const log = createLog(logLevel, logFormat);
  const { cluster, ...environment } = await openEnvironment(options, log);
  const { namespace, dryRun, policySelector } = environment.settings;

  const signal = signalled();
  process.on('uncaughtException', (error) => log.error('internal error; please report it', { reason: error.stack }));

  const state: { running?: Running } = {};
  if (listen) {
    const observed = { isReady: () => state.running?.isReady() ?? false, sample: () => state.running?.sample() };
    const server = await serveTelemetry(listen, environment.metrics, observed).catch((error: unknown) => {
      throw new Failure(`cannot listen: ${messageOf(error)}. Give --listen another address`);
    });
    log.info('serving metrics and probes', { port: Number(at(server.address(), 'port')) });
  }
  log.info('starting', { version: VERSION, server: new URL(cluster.server).origin, namespace, dryRun, policySelector });
  state.running = options.leaderElect ? runElected(environment, namespace) : runAlone(environment);

  log.info('stopping', { signal: await signal });
  const clean = await Promise.race([state.running.stop().then(() => true), sleep(STOP_WITHIN)]);
  if (clean) log.info('stopped');
  else log.warn('stopped before the API server had answered; totals may be low');
}

function parseMaxSize(text: string): number {
  const size = parseSize(text.trim());
  if (!size) throw new InvalidArgumentError('Give a size above zero in Ki, Mi or Gi, such as 512Mi.');
  return size;
}

function parseAddress(text: string): ListenAddress {
  const [, host = '', port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (!(Number(port) <= 65_535)) throw new InvalidArgumentError('Give HOST:PORT, such as 127.0.0.1:8080 or :8080.');
  return { host: host || undefined, port: Number(port) };
}
