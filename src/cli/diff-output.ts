import { policyTitle } from '../api/cleanup-policy.ts';
import type { ChangedObject, Diff } from '../preview/diff.ts';
import type { FieldChange } from '../preview/spec-changes.ts';
import { jsonArray, jsonGroups } from './json.ts';
import { asComment, grid, literal } from './markdown.ts';
import { aligned, bold, type Line } from './terminal.ts';

export const DIFF_FORMATS = { table, json, markdown };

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

/** Those that change, the gravest first. */
function changed(diffs: readonly Diff[]): Diff[] {
  const weight = ({ counts, fields }: Diff) =>
    counts.newlyDue + counts.noLongerHeld + Number(fields.some(({ weakens }) => weakens));
  return diffs.filter(({ change }) => change !== 'unchanged').sort((a, b) => weight(b) - weight(a));
}

function describeField({ field, before, after, weakens }: FieldChange): string {
  const shown = (value: unknown) =>
    value === null ? 'none' : typeof value === 'string' ? value.replace(/\s+/g, ' ').trim() : JSON.stringify(value);
  return `${weakens ? 'Weaker: ' : ''}${field}: ${shown(before)} → ${shown(after)}${weakens ? `, so ${weakens}` : ''}`;
}

function* rowsOf(diff: Diff, limit: number): Generator<string[]> {
  let shown = 0;
  for (const object of diff.objects()) {
    if (shown++ >= limit) return;
    yield [object.before, object.after, object.kind, object.namespace ?? '-', object.name, why(object)];
  }
}

function why({ after, reason = '', message }: ChangedObject): string {
  return after === 'kept' || after === 'stuck'
    ? `${reason}: ${message ?? ''}`
    : (message ?? 'the policy no longer matches it');
}

function notesOf({ problem, notes, counts }: Diff, limit: number): string[] {
  const hidden = counts.newlyDue + counts.noLongerDue + counts.otherChanges - limit;
  return [
    ...(problem ? [`this is incomplete (${problem.reason}): ${problem.message}`] : []),
    ...notes,
    ...(hidden > 0 ? [`not shown: ${hidden} more; -o json lists every object`] : []),
  ];
}

function* table(diffs: readonly Diff[]): Generator<Line> {
  yield [bold(summary(diffs))];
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

function markdown(diffs: readonly Diff[]): Iterable<Line> {
  return asComment(sections(diffs));
}

/** A weakened guard comes before every table, so that a comment which is cut short has lost none. */
function* sections(diffs: readonly Diff[]): Generator<string> {
  yield* [`**${summary(diffs)}**`, ''];
  const warnings = changed(diffs).flatMap(({ name, fields }) =>
    fields.filter(({ weakens }) => weakens).map((change) => `- ⚠️ ${literal(name)}: ${literal(describeField(change))}`),
  );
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

function* json(diffs: readonly Diff[]): Generator<Line> {
  const groups = diffs.map((diff) => {
    const { name, change, fields, counts, problem, notes } = diff;
    return { fields: { name, change, fields, counts, problem, notes }, arrays: { objects: jsonArray(diff.objects()) } };
  });
  yield `{"summary": ${JSON.stringify(summary(diffs))}, "policies": [`;
  yield* jsonGroups(groups);
  yield ']}';
}
