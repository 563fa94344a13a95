import type { Command } from 'commander';
import { CLEANUP_FREEZE, NAMESPACE } from '../api/kind.ts';
import { servesFreezes } from '../cache/freezes.ts';
import type { Client } from '../kube/client.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import { toApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';
import { create } from '../kube/write/records.ts';
import { describeFault } from '../api/fault.ts';
import { compileFreeze } from '../policy/freeze.ts';
import { Globs } from '../policy/glob.ts';
import type { Duration } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { listOf, matching, positiveDuration } from './arguments.ts';
import { connect } from './connect.ts';
import { Failure, WrongCall } from './failure.ts';
import { print, warn } from './terminal.ts';

interface Options extends ClusterChoice {
  readonly reason: string;
  readonly for?: Duration;
  readonly namespaces?: readonly string[];
  readonly name?: string;
}

export function addFreeze(program: Command): void {
  program
    .command('freeze')
    .description('stop every policy from deleting, with a CleanupFreeze')
    .requiredOption('--reason <text>', "why, for each policy's status", matching(/\S/, 'a few words'))
    .option('--for <duration>', 'how long it lasts (default: until it is deleted)', positiveDuration)
    .option('--namespaces <glob...>', 'where it holds (default: everywhere)', listOf(String))
    .option('--name <name>', 'the name of the CleanupFreeze (default: a new one)')
    .action((_, command: Command) => freeze(command.optsWithGlobals<Options>()));
}

async function freeze(options: Options): Promise<void> {
  const { reason, namespaces, name } = options;
  const checked = compileFreeze('', { reason, ...(namespaces && { namespaces }) });
  if ('faults' in checked) throw new WrongCall(checked.faults.map(describeFault).join('; ').replaceAll('spec.', '--'));
  const { client } = connect(options);
  if (!servesFreezes(await new Discovery(client).read())) {
    throw new Failure(
      'nothing is frozen: the cluster lacks the CRD of CleanupFreeze. Upgrade kubesweep, with its CRDs',
    );
  }

  const until = options.for === undefined ? undefined : formatTime(client.clock.now() + options.for);
  const manifest = { metadata: name ? { name } : { generateName: 'freeze-' }, spec: { reason, until, namespaces } };
  const { metadata } = await create(client, CLEANUP_FREEZE, manifest).catch((thrown: unknown) => {
    if (toApiError(thrown).status !== 409) throw thrown;
    throw new Failure(
      `there is a CleanupFreeze ${name ?? ''} already, and it is unchanged. Leave out --name to add another`,
    );
  });
  const where = namespaces ? `in ${namespaces.join(', ')}` : 'anywhere';
  await print([
    `CleanupFreeze ${metadata.name} created. No policy deletes ${where} until ${until ?? 'it is lifted'}.`,
    `To lift it: kubectl delete cleanupfreeze ${metadata.name}`,
  ]);
  // A typo here would leave the deletions running. Freezing takes no right to list namespaces.
  for (const glob of await unmatched(client, namespaces ?? []).catch(() => [])) {
    warn(`Warning: no namespace matches ${glob} now. Check its spelling`);
  }
}

async function unmatched(client: Client, globs: readonly string[]): Promise<string[]> {
  const left = new Map(globs.filter((glob) => !glob.startsWith('!')).map((glob) => [glob, new Globs([glob])]));
  for await (const { metadata } of left.size > 0 ? objects(client, NAMESPACE) : []) {
    for (const [glob, matcher] of left) if (matcher.matches(metadata.name)) left.delete(glob);
  }
  return [...left.keys()];
}
