/* The parts of docs/reference/ that the schema, the help and the metrics already say. Each is the first block under its heading. */
import { readFileSync } from 'node:fs';
import type { Command, Option } from 'commander';
import { FreezeSpec } from '../src/api/freeze.ts';
import { at } from '../src/api/json.ts';
import { Spec } from '../src/api/schema.ts';
import { Status } from '../src/api/status.ts';
import { COMMANDS, rootCommand } from '../src/cli/commands.ts';
import { Metrics } from '../src/runtime/metrics.ts';

interface Schema {
  readonly type?: string;
  readonly description?: string;
  readonly maxItems?: number;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, object>>;
}

type Section = readonly [heading: string, block: string];

/** A flag that this many commands have in the same words is listed once. */
const SHARED_BY = 4;

const code = (text: string) => `\`${text}\``;

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}

function explain({ description = '', maxItems }: Schema): string {
  return maxItems ? description.replace(/(?= Default:|$)/, ` The list may have ${maxItems} entries.`) : description;
}

function fieldsOf({ properties = {}, required = [] }: Schema, parent = ''): Section[] {
  return Object.entries(properties).flatMap(([name, field]: [string, Schema]) => {
    const usual = required.includes(name)
      ? 'Required.'
      : `Default: ${field.type === 'boolean' && name !== 'keepInUse' ? '`false`' : 'not set'}.`;
    const text = explain(field).includes('Default:') ? explain(field) : `${explain(field)} ${usual}`;
    const isLabelSelector = field.properties?.matchLabels !== undefined;
    return [[parent + name, text] as const, ...(isLabelSelector ? [] : fieldsOf(field, `${name}.`))];
  });
}

function fieldTable({ properties = {} }: Schema): string {
  return table(
    ['Field', 'Meaning'],
    Object.entries(properties).map(([name, field]) => [code(name), explain(field)]),
  );
}

async function commandSections(): Promise<Section[]> {
  const program = rootCommand();
  for (const load of COMMANDS.values()) (await load())(program);
  const commands = program.commands.flatMap((command) => (command.commands.length > 0 ? command.commands : [command]));
  const help = program.createHelp();
  const nameOf = (command: Command) => (command.parent === program ? '' : 'convert ') + command.name();
  const rowOf = (option: Option) => [code(option.flags), help.optionDescription(option).replaceAll('"', '`')];
  const rowsOf = (command: Command) =>
    help
      .visibleOptions(command)
      .filter(({ long }) => long !== '--help')
      .map(rowOf);
  const usersOf = (row: string[]) => commands.filter((one) => rowsOf(one).map(String).includes(String(row)));
  const isShared = (row: string[]) => usersOf(row).length >= SHARED_BY;

  const shared = new Map(
    commands
      .flatMap(rowsOf)
      .filter(isShared)
      .map((row) => [String(row), row]),
  );
  const common = [
    ...rowsOf(program).map((row) => [...row, 'all']),
    ...[...shared.values()].map((row) => [...row, usersOf(row).map(nameOf).join(', ')]),
  ];
  const usage = (command: Command) => code(`${nameOf(command)} ${command.usage()}`.replace(' [options]', ''));
  const own = commands.map((command) => ({ command, rows: rowsOf(command).filter((row) => !isShared(row)) }));
  return [
    [
      'Overview',
      table(
        ['Command', 'What it does'],
        commands.map((one) => [usage(one), one.description()]),
      ),
    ],
    ['Shared flags', table(['Flag', 'Meaning', 'Commands'], common)],
    ...own
      .filter(({ rows }) => rows.length > 0)
      .map(({ command, rows }) => [nameOf(command), table(['Flag', 'Meaning'], rows)] as const),
  ];
}

function metricTable(): string {
  const rows = new Metrics().registry.getMetricsAsArray().map((metric) => {
    const labels = at(metric, 'labelNames');
    return [code(metric.name), String(metric.type), Array.isArray(labels) ? labels.join(', ') : '', metric.help];
  });
  return table(['Metric', 'Type', 'Labels', 'Meaning'], rows.sort());
}

function filledIn(path: string, sections: readonly Section[]): [string, string] {
  const blocks = readFileSync(new URL(`../${path}`, import.meta.url), 'utf8')
    .trimEnd()
    .split('\n\n');
  for (const [heading, block] of sections) {
    const index = blocks.findIndex((one) => one.startsWith('#') && one.replace(/^#+ /, '') === heading);
    if (index < 0) throw new Error(`${path} needs the heading ${heading}`);
    const isEmpty = blocks[index + 1]?.startsWith('#') ?? true;
    blocks.splice(index + 1, isEmpty ? 0 : 1, block);
  }
  return [path, `${blocks.join('\n\n')}\n`];
}

export async function referencePages(): Promise<Record<string, string>> {
  const policy: Section[] = [
    ...fieldsOf(Spec),
    ['Status', fieldTable(Status)],
    ['CleanupFreeze', fieldTable(FreezeSpec)],
  ];
  return Object.fromEntries([
    filledIn('docs/reference/policy.md', policy),
    filledIn('docs/reference/commands.md', await commandSections()),
    filledIn('docs/reference/operator.md', [['Metrics', metricTable()]]),
  ]);
}
