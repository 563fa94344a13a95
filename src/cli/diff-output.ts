import { policyTitle } from '../api/cleanup-policy.ts';
import { formatBytes } from '../api/quantity.ts';
import type { ChangedObject, Diff } from '../preview/diff.ts';
import type { FieldChange } from '../preview/spec-changes.ts';
import { jsonArray, jsonGroups } from './json.ts';
import { asComment, grid, literal } from './markdown.ts';
import { describeReport } from './plan-output.ts';
import { aligned, bold, type Line } from './terminal.ts';

export const DIFF_FORMATS = { table, json, markdown };

export interface Comparison {
  readonly diffs: readonly Diff[];
  /** The cluster's policies that none of the files has. */
  readonly withoutFile: readonly string[];
}

const POLICIES_NAMED = 20;
/** For each policy. A terminal also shows all that is newly due. */
const ROWS = 50;
const HEAD = ['Before', 'After', 'Kind', 'Namespace', 'Name', 'Why'];

const total = (diffs: readonly Diff[], key: keyof Diff['counts']) =>
  diffs.reduce((sum, { counts }) => sum + counts[key], 0);
const some = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** What `--max-due` goes by. */
export function becomingDue(diffs: readonly Diff[]): number {
  const live = diffs.filter(({ isDryRun }) => !isDryRun);
  return total(live, 'newlyDue') + total(live, 'noLongerHeld');
}

function summary(diffs: readonly Diff[]): string {
  if (diffs.every(({ change }) => change === 'unchanged')) return 'No policy changes, and so no object does.';
  const inDryRun = total(
    diffs.filter(({ isDryRun }) => isDryRun),
    'newlyDue',
  );
  const weakened = diffs.flatMap(({ fields }) => fields.filter(({ weakens }) => weakens)).length;
  const parts: [number, string][] = [
    [total(diffs, 'noLongerHeld'), 'already due no longer held back'],
    [total(diffs, 'noLongerDue'), 'no longer due'],
    [total(diffs, 'sooner'), 'due sooner'],
    [total(diffs, 'later'), 'due later'],
    [total(diffs, 'otherChanges'), 'changed otherwise'],
    [total(diffs, 'finalizersNewlyDue'), 'more to have a finalizer removed'],
    [weakened, weakened === 1 ? 'guard weakened' : 'guards weakened'],
  ];
  const line = [
    `${some(total(diffs, 'newlyDue'), 'object')} newly due${inDryRun > 0 ? ` (${inDryRun} in a dry run or suspended)` : ''}`,
    ...parts.filter(([count]) => count > 0).map((part) => part.join(' ')),
  ].join(', ');
  return diffs.some(({ problem }) => problem) ? `Incomplete: at least ${line}.` : `${line}.`;
}

/** What can lose data comes before all else, so that no reader and no cut of a long comment misses it. */
function losses({ diffs, withoutFile }: Comparison): string[] {
  const lines = changed(diffs);
  const more = withoutFile.length - POLICIES_NAMED;
  const names = withoutFile.slice(0, POLICIES_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
  return [
    ...lines.filter(({ claims }) => claims.count > 0).map(describeClaims),
    ...lines.flatMap(({ name, fields, counts }) => {
      const wider = fields.filter(({ widens }) => widens).map(describeField);
      return wider.length > 0
        ? `${name}: a wider reach, by ${some(counts.newlyMatched, 'object')} today: ${wider.join('; ')}`
        : [];
    }),
    ...(names ? [`No file has ${names}. A policy whose file is gone goes on deleting until it is pruned`] : []),
  ];
}

function describeClaims({ name, isDryRun, claims: { count, storageBytes, names } }: Diff): string {
  const which = names.join(', ') + (count > names.length ? ` and ${count - names.length} more` : '');
  const what = `${some(count, 'bound claim')} ${count === 1 ? 'comes' : 'come'} within reach`;
  return `${name}: ${what}${isDryRun ? ' of a dry run' : ''}, with ${formatBytes(storageBytes)} of data: ${which}`;
}

/** Those that change, the gravest first. */
function changed(diffs: readonly Diff[]): Diff[] {
  const weight = ({ counts, fields }: Diff) =>
    counts.newlyDue + counts.noLongerHeld + Number(fields.some(({ weakens }) => weakens));
  return diffs.filter(({ change }) => change !== 'unchanged').sort((a, b) => weight(b) - weight(a));
}

function describeField({ field, before, after, weakens }: FieldChange): string {
  const unset = field === 'cascadeKinds' ? 'the default' : 'none';
  const shown = (value: unknown) =>
    value === null ? unset : typeof value === 'string' ? value.replace(/\s+/g, ' ').trim() : JSON.stringify(value);
  return `${weakens ? 'Weaker: ' : ''}${field}: ${shown(before)} → ${shown(after)}${weakens ? `, so ${weakens}` : ''}`;
}

function* rowsOf(diff: Diff, limit: number): Generator<string[]> {
  let shown = 0;
  for (const object of diff.objects()) {
    if (shown++ >= limit) return;
    yield [object.before, object.after, object.kind, object.namespace ?? '-', object.name, why(object)];
  }
}

function why({ after, reason = '', message = 'the policy no longer matches it', cascade }: ChangedObject): string {
  return describeReport({ state: after, reason, message, cascade });
}

function notesOf({ problem, notes, counts }: Diff, limit: number): string[] {
  const hidden = counts.newlyDue + counts.noLongerDue + counts.otherChanges - limit;
  return [
    ...(problem ? [`this is incomplete (${problem.reason}): ${problem.message}`] : []),
    ...notes,
    ...(hidden > 0 ? [`not shown: ${hidden} more; -o json lists every object`] : []),
  ];
}

function* table(comparison: Comparison): Generator<Line> {
  const { diffs } = comparison;
  yield [bold(summary(diffs))];
  yield* losses(comparison).map((loss) => `Warning: ${loss}`);
  for (const diff of changed(diffs)) {
    const limit = diff.counts.newlyDue + ROWS;
    yield* ['', [bold(policyTitle(diff.name)), ` (${diff.change})`]];
    yield* diff.fields.map((change) => `  ${describeField(change)}`);
    if (!rowsOf(diff, 1).next().done) {
      yield '';
      yield* aligned(HEAD, () => rowsOf(diff, limit));
    }
    yield* notesOf(diff, limit).map((note) => `Note: ${note}`);
  }
}

function markdown(comparison: Comparison): Iterable<Line> {
  return asComment(sections(comparison));
}

/** A weakened guard comes before every table, so that a comment which is cut short has lost none. */
function* sections(comparison: Comparison): Generator<string> {
  const { diffs } = comparison;
  yield* [`**${summary(diffs)}**`, ''];
  const weakened = changed(diffs).flatMap(({ name, fields }) =>
    fields.filter(({ weakens }) => weakens).map((change) => `- ⚠️ ${literal(name)}: ${literal(describeField(change))}`),
  );
  const warnings = [...losses(comparison).map((loss) => `- ⚠️ ${literal(loss)}`), ...weakened];
  if (warnings.length > 0) yield* [...warnings, ''];
  for (const diff of changed(diffs)) {
    const others = diff.fields.filter(({ weakens }) => !weakens).map((change) => `- ${literal(describeField(change))}`);
    yield* [
      `### ${literal(policyTitle(diff.name))} (${diff.change})`,
      '',
      ...others,
      ...(others.length > 0 ? [''] : []),
    ];
    yield* notesOf(diff, ROWS).flatMap((note) => [`> ${literal(note)}`, '']);
    yield* grid(HEAD, [...rowsOf(diff, ROWS)]);
  }
}

function* json({ diffs, withoutFile }: Comparison): Generator<Line> {
  const groups = diffs.map((diff) => {
    const { name, change, claims, fields, counts, problem, notes } = diff;
    return {
      fields: { name, change, claims, fields, counts, problem, notes },
      arrays: { objects: jsonArray(diff.objects()) },
    };
  });
  yield `{"summary": ${JSON.stringify(summary(diffs))}, "withoutFile": ${JSON.stringify(withoutFile)}, "policies": [`;
  yield* jsonGroups(groups);
  yield ']}';
}
