import { Option, type Command } from 'commander';
import { policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { objectName, type Kind, type Named } from '../api/kind.ts';
import { rootsOf, type Explanation } from '../graph/blockers/explanation.ts';
import { webhooksOver } from '../graph/blockers/webhooks.ts';
import { earliest } from '../graph/cascade/lineage.ts';
import { summarize, type Item } from '../policy/evaluate/summary.ts';
import type { Client } from '../kube/client.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery, type Catalog } from '../kube/discovery.ts';
import { get } from '../kube/list.ts';
import { damageTo } from '../preview/damage.ts';
import { deadlineAround, deadlinesIn, noticedDeadlines, willHappen } from '../preview/deadlines.ts';
import { historyOf } from '../preview/history.ts';
import { leadersIn } from '../preview/leases.ts';
import { operatorNotes } from '../preview/operator-notes.ts';
import { policyReportsOn } from '../preview/policy-report.ts';
import { Snapshot } from '../preview/snapshot.ts';
import { compileAll, namesakeOf, storedPolicies } from '../preview/stored-policies.ts';
import { takenAlong } from '../preview/taken-along.ts';
import { archiveOption, openReader, type ArchiveOptions } from './archive-options.ts';
import { connect } from './connect.ts';
import { Failure } from './failure.ts';
import { findServed, nearestRecords } from './history/subject.ts';
import { HOME_NAMESPACE, protectedBy, withProtectionOptions, type ProtectionOptions } from './namespace-options.ts';
import { locate, notFound, parseObjectArgument, withObjectArgument } from './object-argument.ts';
import { fileOption, readValidPolicies } from './policy-files.ts';
import { print, withProgress, type Line } from './terminal.ts';
import type { Answer, Refusal } from './why/answer.ts';
import { describeGone } from './why/gone.ts';
import { WHY_FORMATS } from './why/output.ts';
import { hasHoldAnnotation } from '../api/volume-hold.ts';
import { isVolume, volumeOf } from '../api/volume.ts';
import { reportOnHold } from '../preview/held-volumes.ts';
import { generatedOf } from '../preview/generated.ts';

interface Options extends ClusterChoice, ProtectionOptions, ArchiveOptions {
  readonly namespace?: string;
  readonly filename?: string[];
  readonly output: keyof typeof WHY_FORMATS;
}

/** Webhooks are looked up for this many of the objects that a finalizer holds. */
const WEBHOOK_SAMPLES = 10;
const RECORDS_SHOWN = 5;

export function addWhy(program: Command): void {
  const command = withObjectArgument(program.command('why'))
    .description('say why an object is still there, down to the root cause, or why it went; reads only')
    .addOption(fileOption())
    .addOption(archiveOption())
    .addOption(
      new Option('-o, --output <format>', 'the format of the answer').choices(Object.keys(WHY_FORMATS)).default('text'),
    );
  withProtectionOptions(command).action((words: string[]) => why(words, command.optsWithGlobals<Options>()));
}

async function why(words: readonly string[], options: Options): Promise<void> {
  const argument = parseObjectArgument(words, options.namespace);
  const fromFiles = await readValidPolicies(options.filename ?? [], options);
  const { client, cluster } = connect(options);
  const discovery = new Discovery(client);
  const catalog = await discovery.read();
  const { kind, address } = locate(argument, catalog, cluster.namespace);
  const object = await get(client, kind, address);
  if (!object) {
    const lines = await whyGone(kind, address, client, catalog, options);
    if (lines) return print(lines);
    const hint = options.archive ? '' : '. If it has a record outside the cluster, give --archive';
    throw new Failure(notFound(argument, kind, address).message + hint);
  }

  const answer = await withProgress(async (progress): Promise<Answer> => {
    const snapshot = new Snapshot(client, discovery, catalog, progress);
    const summary = summarize(kind, object);
    progress(`finding what holds ${objectName(kind, address)}`);
    const [own, { policies: stored, gap }, leaders] = await Promise.all([
      summary.termination && snapshot.search.explain({ kind, summary }),
      storedPolicies(client, [address.namespace]),
      leadersIn(client, options.operatorNamespace ?? HOME_NAMESPACE),
    ]);
    snapshot.remember(stored);
    const policies = compileAll(stored);
    for (const policy of fromFiles) policies.set(policy.name, { policy });
    const question = { kind, object, policies, protectedNamespaces: protectedBy(options) };
    const newSnapshot = () => new Snapshot(client, discovery, catalog, progress).remember(stored);
    const doubts: string[] = [];
    const [above, around, reports] = await Promise.all([
      takenAlong(client, catalog, newSnapshot, question),
      deadlineAround(client, newSnapshot(), question, (doubt) => doubts.push(doubt)),
      policyReportsOn(client, snapshot, {
        ...question,
        explanation: own,
        operatorNotes(policy, dueSince) {
          const namesake = namesakeOf(stored, policy);
          if (!namesake) return [];
          const current = fromFiles.includes(policy) ? undefined : { policy, dueSince };
          return operatorNotes({ stored: namesake, leaders, current, now: client.clock.now() });
        },
      }),
    ]);
    const along = { first: above.first, doubts: [...above.doubts, ...doubts] };
    // A Namespace in a teardown is not terminating yet, so only a policy can tell what it waits for.
    const explanation = own ?? [...snapshot.explanations.values()].find((other) => other.summary.uid === summary.uid);
    const held = explanation ? heldByFinalizers(explanation) : [];
    const webhooks = await webhooksOver(client, held.slice(0, WEBHOOK_SAMPLES)).catch(() => undefined);
    const refusals = refusalsIn(stored, [{ kind, summary }, ...held]);
    const now = client.clock.now();
    const noticed = gap ? noticedDeadlines(object, now).filter(({ policy }) => !policies.has(policy)) : [];
    const foreseen = deadlinesIn(reports, policies, now).find((one) => willHappen(one, policies));
    // A notice is removed a moment after a keep mark comes.
    const deadline = earliest([foreseen, summary.traits.keepMark ? undefined : noticed[0]]);
    const isHeld = isVolume(kind) && hasHoldAnnotation(object);
    if (isHeld) await snapshot.readFreezes();
    const hold = isHeld ? reportOnHold(volumeOf(object), snapshot.freezes, now) : undefined;
    const found = {
      explanation,
      webhooks,
      refusals,
      reports,
      deadline,
      noticed,
      damage: explanation ? undefined : damageTo(kind, object, { policies: stored, gap }, now),
      along,
      around,
      hold,
      generated: generatedOf(kind, object),
    };
    return { kind, summary, ...found, policyGap: gap, now };
  });
  await print(WHY_FORMATS[options.output](answer));
}

/** Nothing if there is no record. Few users may read the default archive, so to the others it has none. */
async function whyGone(
  kind: Kind,
  address: Named,
  client: Client,
  catalog: Catalog,
  options: Options,
): Promise<Line[] | undefined> {
  const reader = await openReader(client, options);
  const subject = await findServed(kind, address, reader).catch((error: unknown) => {
    if (options.archive) throw error;
  });
  const found = subject ? (await nearestRecords(subject)).slice(0, RECORDS_SHOWN) : [];
  const records = await historyOf(found, reader, client, catalog);
  return subject && records.length > 0 ? describeGone(subject, records, options) : undefined;
}

function heldByFinalizers(explanation: Explanation): Explanation[] {
  return [
    ...new Set(
      [...rootsOf(explanation)].filter(({ cause }) => cause.is === 'finalizer').map((root) => root.explanation),
    ),
  ];
}

function refusalsIn(stored: readonly StoredPolicy[], items: readonly Item[]): Refusal[] {
  const names = new Set(items.map(({ kind, summary }) => objectName(kind, summary)));
  return stored.flatMap(({ metadata, status }) =>
    (status?.failures ?? [])
      .filter((failure) => names.has(objectName(failure, failure)))
      .map((failure) => ({ ...failure, policy: policyKey(metadata) })),
  );
}
