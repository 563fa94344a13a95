import { namespaceOf, objectName } from '../api/kind.ts';
import { formatBytes } from '../api/quantity.ts';
import { referenceTo, type Item } from '../policy/evaluate/summary.ts';
import { timeOrNull } from '../preview/timing.ts';
import type { Gap } from '../preview/scan/gaps.ts';
import type { Finding, Scan, Terminating } from '../preview/scan/scan.ts';
import { formatDuration, type Instant } from '../runtime/duration.ts';
import { jsonArray, jsonGroups } from './json.ts';
import { formatObjectArgument } from './object-argument.ts';
import { aligned, bold, type Line } from './terminal.ts';
import type { HeldVolume } from '../preview/held-volumes.ts';
import { WAY_OUT_IN_GIT, type Generated } from '../preview/generated.ts';

export const SCAN_FORMATS = { table, json, policies };

const TOP_NAMESPACES = 3;
const STUCK_ROWS = 5;
const MOST_ROWS = 20;

/** `flags` go on each command that is suggested. */
function* table(scan: Scan, flags: string): Generator<Line> {
  const { findings, terminating, gaps, at } = scan;
  const caveat = gaps.length > 0 ? ', in what could be checked' : '';
  const age = (time: Instant) => formatDuration(Math.max(0, at - time), 1);
  const row = ({ recipe, objects, bytes }: Finding) => [
    recipe.policy.name,
    String(objects.length),
    age(objects[0]?.summary.createdAt ?? at),
    bytes > 0 ? formatBytes(bytes) : '-',
    topNamespaces(objects),
  ];
  if (gaps.length > 0) yield* [...gaps.map(describeGap), ''];
  if (findings.length > 0) {
    yield* aligned(['Finding', 'Count', 'Oldest', 'Storage', 'Top namespaces'], () => findings.map(row));
  } else {
    const where = scan.namespace === undefined ? '' : ` in "${scan.namespace}"`;
    yield `No junk was found${where}${caveat}.`;
  }
  if (scan.tooNew > 0) {
    const objects = scan.tooNew === 1 ? 'object that is' : 'objects that are';
    yield `Not counted: ${scan.tooNew} unused ${objects} less than a minute old.`;
  }

  yield '';
  const stuckRow = ({ kind, summary, since, message }: Terminating) => [objectName(kind, summary), age(since), message];
  if (terminating.length === 0) yield `Nothing was found stuck terminating${caveat}.`;
  else yield* aligned(['Terminating', 'For', 'Why'], () => terminating.slice(0, STUCK_ROWS).map(stuckRow));
  if (terminating.length > STUCK_ROWS) yield `and ${terminating.length - STUCK_ROWS} more; -o json lists them all`;

  yield* breakageTable(findings);
  yield* generatedTable(scan.generated);
  yield* heldTable(scan.held);

  const commands = nextCommands(scan, flags);
  if (commands.length > 0) yield* ['', [bold('Nothing was changed. Next:')]];
  const width = Math.max(...commands.map(([command]) => command.length));
  for (const [command, purpose] of commands) yield `  ${command.padEnd(width)}  # ${purpose}`;
}

function* breakageTable(findings: readonly Finding[]): Generator<Line> {
  const rows = findings.flatMap(({ objects }) =>
    objects.flatMap(({ kind, summary, breaks }) => (breaks ? [[objectName(kind, summary), breaks]] : [])),
  );
  if (rows.length === 0) return;
  yield '';
  yield* aligned(['Without its Service', 'What that does now'], () => rows.slice(0, MOST_ROWS));
  if (rows.length > MOST_ROWS) yield `and ${rows.length - MOST_ROWS} more; -o json lists them all`;
}

function* generatedTable(generated: readonly Generated[]): Generator<Line> {
  if (generated.length === 0) return;
  const row = ({ namespace = '', name, applicationSet, lastDeploy }: Generated) => [
    `${namespace}/${name}`,
    applicationSet,
    lastDeploy,
  ];
  yield '';
  yield* aligned(['Stale Application', 'ApplicationSet', 'Last deploy'], () => generated.slice(0, MOST_ROWS).map(row));
  if (generated.length > MOST_ROWS) yield `and ${generated.length - MOST_ROWS} more; -o json lists them all`;
  yield WAY_OUT_IN_GIT;
}

function* heldTable(held: readonly HeldVolume[]): Generator<Line> {
  if (held.length === 0) return;
  const row = ({ name, claim, storageBytes, until = '-', message }: HeldVolume) => [
    ...[name, claim ? `${claim.namespace ?? ''}/${claim.name}` : '-'],
    ...[formatBytes(storageBytes), until, message],
  ];
  yield '';
  yield* aligned(['Held volume', 'Claim', 'Storage', 'Until', 'Note'], () => held.slice(0, MOST_ROWS).map(row));
  if (held.length > MOST_ROWS) yield `and ${held.length - MOST_ROWS} more; -o json lists them all`;
  yield 'Only a running operator ends a hold. To destroy the data sooner, set the volume to the reclaim policy Delete.';
}

export function describeGap({ message, recipes }: Gap): string {
  return recipes.length > 0 ? `Not checked (${recipes.join(', ')}): ${message}` : `Not seen: ${message}`;
}

/** Of Namespaces, the oldest. */
export function topNamespaces(objects: readonly Item[]): string {
  const counts = new Map<string, number>();
  for (const { kind, summary } of objects) {
    const namespace = namespaceOf(kind, summary);
    if (namespace !== undefined) counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
  }
  const top = [...counts].sort(([, a], [, b]) => b - a).slice(0, TOP_NAMESPACES);
  const names = top.map(([name, count]) => (counts.size < objects.length ? `${name} (${count})` : name));
  return [...names, ...(counts.size > top.length ? [`+${counts.size - top.length} more`] : [])].join(', ') || '-';
}

function nextCommands({ findings, terminating: [oldest], namespace }: Scan, flags: string): [string, string][] {
  const within = namespace === undefined ? '' : ` -n ${namespace}`;
  const commands: [string, string][] = [];
  if (findings.length > 0) {
    commands.push(
      [`kubesweep scan${flags}${within} -o policies > junk.yaml`, 'a policy for each finding, in dryRun'],
      [`kubesweep plan${flags} -f junk.yaml`, 'each object, and why it would go or stay'],
    );
  }
  if (oldest) {
    const object = formatObjectArgument(oldest.kind, oldest.summary);
    commands.push([`kubesweep why${flags} ${object}`, 'the cause, and the way out']);
  }
  return commands;
}

export function findingsAsJson(findings: readonly Finding[]): Iterable<string> {
  const groups = findings.map(({ recipe, objects, bytes }) => {
    const oldest = timeOrNull(objects[0]?.summary.createdAt ?? NaN);
    const fields = { name: recipe.policy.name, count: objects.length, oldest, storageBytes: bytes };
    return {
      fields,
      arrays: {
        objects: jsonArray(objects, ({ kind, summary, breaks }) => ({ ...referenceTo(kind, summary), breaks })),
      },
    };
  });
  return jsonGroups(groups);
}

function* json({ namespace, findings, terminating, held, generated, gaps }: Scan): Generator<Line> {
  yield `${JSON.stringify({ namespace, gaps }).slice(0, -1)}, "findings": [`;
  yield* findingsAsJson(findings);
  yield '], "stuck": [';
  yield* jsonArray(terminating, ({ kind, summary, state, since, reason, message }) => {
    return { ...referenceTo(kind, summary), state, since: timeOrNull(since), reason, message };
  });
  yield '], "staleApplications": [';
  yield* jsonArray(generated);
  yield '], "heldVolumes": [';
  yield* jsonArray(held);
  yield ']}';
}

function policies({ findings }: Scan): Line[] {
  return findings.flatMap(({ recipe }) => ['---', ...recipe.lines]);
}
