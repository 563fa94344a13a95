import type { Command } from 'commander';
import { is, NAMESPACE, namespaceOf, objectName } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { placeOfKeepMark } from '../archive/restore/keep-mark.ts';
import { KEEP, keepMarkOf } from '../policy/evaluate/marks.ts';
import type { Client } from '../kube/client.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import { get } from '../kube/list.ts';
import { SavedContents } from '../archive/restore/contents.ts';
import { Restorer } from '../archive/restore/restorer.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { openReader, withArchiveOptions, type ArchiveOptions } from './archive-options.ts';
import { connect } from './connect.ts';
import { Failure, Findings } from './failure.ts';
import { findSubject, noRecord, type Subject } from './history/subject.ts';
import { formatObjectArgument, parseObjectArgument, withObjectArgument } from './object-argument.ts';
import { RestoreReport } from './restore/report.ts';
import { findSource } from './restore/source.ts';
import { unmarkCommands } from './restore/unmark.ts';
import { isApplication } from '../policy/evaluate/gitops.ts';
import { isContainer } from '../graph/cascade/node.ts';
import { isLoss } from '../archive/restore/outcome.ts';
import { formatBytes } from '../api/quantity.ts';
import { historyOf } from '../preview/history.ts';
import { extensionOf, isRelease } from '../api/release.ts';
import { CONFIG_MAP } from '../policy/evaluate/extension.ts';
import { markExtension } from './extend/postpone.ts';

interface Options extends ClusterChoice, ArchiveOptions {
  readonly namespace?: string;
  readonly uid?: string;
  readonly outside?: boolean;
  readonly emptyVolumes?: boolean;
  readonly dryRun?: boolean;
}

/** After a deletion, a new deploy and another deletion, the data that is wanted may be in an earlier record. */
const OTHERS_CHECKED = 5;

export function addRestore(program: Command): void {
  const command = withObjectArgument(program.command('restore'))
    .description('make a deleted object again from the archive, with all that it took along; never overwrites')
    .option('--uid <uid>', 'the uid of the record to use, from history -o json (default: the latest)')
    .option('--outside', 'also restore what it took along outside its own namespace')
    .option('--empty-volumes', 'start workloads even where the data of their claims has not come back')
    .option('--dry-run', 'print the manifests, and write nothing');
  withArchiveOptions(command).action((words: string[]) => restore(words, command.optsWithGlobals<Options>()));
}

async function restore(words: readonly string[], options: Options): Promise<void> {
  const { dryRun = false, emptyVolumes = false } = options;
  const argument = parseObjectArgument(words, options.namespace);
  const { client, cluster } = connect(options);
  const catalog = await new Discovery(client).read();
  const reader = await openReader(client, options);
  const subject = await findSubject(argument, catalog, cluster.namespace, reader);
  const { kind, address } = subject;
  const source = await findSource(subject, reader, options.uid);
  if (!source) throw new Failure(noRecord(subject, argument, reader, options));
  // Only these are expected to take something in another namespace.
  const within = options.outside || isApplication(kind) ? undefined : namespaceOf(kind, address);
  const contents = source.claims ?? (await SavedContents.read(reader, source.from, within));
  const home = dryRun ? undefined : await homeOf(client, subject);

  const restorer = new Restorer(client, catalog, { dryRun, emptyVolumes });
  const report = new RestoreReport(dryRun);
  const restoreMembers = (keep: boolean) => contents.restore(restorer, keep, (member) => report.add(member));
  // An owner comes last, or its controller would make its dependents anew, a password included.
  restorer.owners.expect(source.saved.metadata.uid ?? '');
  // A release is its records, which are among its contents. Its mark comes first, to stop a deletion that is under way.
  const extension = isRelease(source.saved) ? extensionOf(address) : undefined;
  if (extension && !dryRun) await markExtension(client, extension, KEEP, 'true');
  const before = isContainer(kind) ? undefined : await restoreMembers(source.claims !== undefined);
  const outcome = extension ? undefined : await restorer.restore(source.saved, { keep: true });
  if (outcome) await report.add(outcome);
  if (outcome?.result === 'left out' && !isLoss(outcome)) {
    report.losses.push(report.count('restored') > 0 ? 'It is not back' : 'Nothing was restored');
  }
  // A Namespace that was there already is not marked, so what comes back into it must be.
  const keep =
    is(kind, 'Namespace') && outcome?.result === 'exists' && !outcome.isMarked && !(home && keepMarkOf(home));
  const derived = before ?? (outcome?.result === 'failed' ? undefined : await restoreMembers(keep));
  for await (const late of restorer.finish()) await report.add(late);

  if (derived && !contents.isEmpty) {
    report.losses.push(
      ...contents.defects.map(({ message }) => `Some of its contents are lost: ${message}`),
      ...contents.outside.map(
        (item) => `${objectName(item, item)} lies outside its namespace. To restore it too, add --outside`,
      ),
    );
    const counts = dryRun
      ? [`${report.count('restored')} to restore unless they are there already`]
      : [`${report.count('restored')} restored`, `${report.count('exists')} there already`];
    const when = formatTime(source.from.latest.time);
    await report.say(`From the copy of ${when}: ${counts.join(', ')}, ${withKinds(derived)} left to their controllers`);
    if (keep && report.count('restored') > 0) {
      await report.say(
        'The Namespace was there already, so each object that came back is marked to be kept. To undo that:',
      );
      for (const command of unmarkCommands(report.marked)) await report.say(`  ${command}`);
    }
  }
  if (extension ? !dryRun : outcome?.isMarked) {
    const object = extension ? formatObjectArgument(CONFIG_MAP, extension) : formatObjectArgument(kind, address);
    const verb = placeOfKeepMark(kind) === 'labels' ? 'label' : 'annotate';
    await report.say(`It is marked to be kept. To let policies delete it again: kubectl ${verb} ${object} ${KEEP}-`);
  }
  const others = subject.own.filter((record) => record !== source.from).slice(0, OTHERS_CHECKED);
  for (const { held, savedAt, uid } of await historyOf(others, reader, client, catalog)) {
    if (!held) continue;
    await report.say(
      `Its copy of ${savedAt} has ${formatBytes(held.bytes)} of other data held. For that, add --uid ${uid}`,
    );
  }
  if (report.losses.length > 0) throw new Findings(report.losses);
}

/** `3 (Pod, ReplicaSet)`. */
function withKinds(items: readonly { readonly kind: string }[]): string {
  const kinds = [...new Set(items.map(({ kind }) => kind))].sort();
  return kinds.length > 0 ? `${items.length} (${kinds.join(', ')})` : '0';
}

/** The Namespace that is, or is to hold, what comes back. Refuses one that can take nothing. */
async function homeOf(client: Client, { kind, address }: Subject): Promise<KubeObject | undefined> {
  const name = namespaceOf(kind, address);
  if (name === undefined) return undefined;
  let home: KubeObject | undefined;
  try {
    home = await get(client, NAMESPACE, { name });
  } catch {
    // Restoring into a namespace takes no right to read it.
    return undefined;
  }
  if (home?.metadata.deletionTimestamp) {
    throw new Failure(`the Namespace ${name} is terminating. Wait until it has gone; see: kubesweep why ns/${name}`);
  }
  if (!home && address.namespace) {
    throw new Failure(
      `the Namespace ${name} is gone. Make it first, or restore it whole with: kubesweep restore ns/${name}`,
    );
  }
  return home;
}
