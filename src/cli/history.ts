import { Option, type Command } from 'commander';
import { namespacePrefix } from '../archive/paths.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import { historyOf } from '../preview/history.ts';
import { openReader, otherArchiveHint, withArchiveOptions, type ArchiveOptions } from './archive-options.ts';
import { matching } from './arguments.ts';
import { connect } from './connect.ts';
import { historyTable } from './history/output.ts';
import { findSubject, nearestRecords, noRecord } from './history/subject.ts';
import { jsonLines } from './json.ts';
import { namespaceName } from './namespace-options.ts';
import { parseObjectArgument } from './object-argument.ts';
import { print, warn } from './terminal.ts';

interface Options extends ClusterChoice, ArchiveOptions {
  readonly namespace?: string;
  readonly limit: number;
  readonly output: 'table' | 'json';
}

export function addHistory(program: Command): void {
  const count = matching(/^\d{1,9}$/, 'a whole number, or 0 for all');
  const command = program
    .command('history')
    .description('list what the archive holds: when, which policy and why; shows no contents')
    .argument('[kind/name...]', 'as for kubectl: ns/pr-1, cm settings (default: everything)')
    .option(
      '-n, --namespace <name>',
      "only this namespace (default: all, or for KIND/NAME the context's)",
      namespaceName,
    )
    .addOption(new Option('-A, --all-namespaces', 'the default without KIND/NAME').conflicts('namespace').hideHelp())
    .option('--limit <n>', 'show the newest this many; 0 for all', (text) => Number(count(text)), 200)
    .addOption(
      new Option('-o, --output <format>', 'the format of the list').choices(['table', 'json']).default('table'),
    );
  withArchiveOptions(command).action((words: string[]) => history(words, command.optsWithGlobals<Options>()));
}

async function history(words: readonly string[], options: Options): Promise<void> {
  const { namespace, limit } = options;
  const argument = words.length > 0 ? parseObjectArgument(words, namespace) : undefined;
  const { client, cluster } = connect(options);
  const catalog = await new Discovery(client).read();
  const reader = await openReader(client, options);
  const subject = argument && (await findSubject(argument, catalog, cluster.namespace, reader));
  const found = subject
    ? await nearestRecords(subject)
    : await reader.find(namespace === undefined ? '' : namespacePrefix(namespace));
  const shown = limit > 0 ? found.slice(0, limit) : found;
  const records = await historyOf(shown, reader, client, catalog);

  if (options.output === 'json') return print(jsonLines({ records, more: found.length - shown.length }));
  if (records.length === 0) {
    if (subject) {
      warn(noRecord(subject, argument, reader, options));
      return;
    }
    warn(`No record in ${reader.store.name}.${otherArchiveHint(options)}`);
    return;
  }
  await print(historyTable(records));
  if (subject?.own.length === 0) {
    warn('It has no record of its own. If it went with its Namespace, restore finds it there');
  }
  if (found.length > shown.length) warn(`${found.length - shown.length} older records are not shown; see --limit`);
}
