import { policyTitle } from '../api/cleanup-policy.ts';
import { objectName } from '../api/kind.ts';
import { describeTaken } from '../api/taken.ts';
import { STATES, type State } from '../api/status.ts';
import { describeStep, type ObjectReport } from '../preview/object-report.ts';
import { delayOf, type Plan, type PlannedObject, type PlannedRemoval } from '../preview/plan.ts';
import { jsonArray, jsonGroups } from './json.ts';
import { asComment, grid, literal } from './markdown.ts';
import { aligned, bold, STATE_STYLES, type Line } from './terminal.ts';

export const PLAN_FORMATS = { table, json, markdown };

/** Rows shown for each state. A terminal always shows all that is due; JSON shows everything. */
const TABLE_ROWS = 50;
const MARKDOWN_ROWS = 100;

const objectHead = ({ hasDelays }: Plan) => ['State', 'Kind', 'Namespace', 'Name', hasDelays ? 'Goes' : 'Due', 'Why'];
const REMOVAL_HEAD = ['State', 'Finalizer to remove', 'From', 'Due', 'Holds up'];
const STEP_HEAD = ['State', 'Namespace', 'Teardown step', 'Deletes'];

type Row = [State, ...string[]];

function objectRow({ hasDelays }: Plan, object: PlannedObject): Row {
  const { state, kind, namespace = '-', name, dueAt, deleteAt, goesWith } = object;
  return [state, kind, namespace, name, (hasDelays || goesWith ? deleteAt : dueAt) ?? '-', describeReport(object)];
}

export function describeReport(
  report: Pick<ObjectReport, 'reason' | 'message' | 'cascade'> & { state: string },
): string {
  const { state, reason, message, cascade } = report;
  if (state === 'kept' || state === 'stuck') return `${reason}: ${message}`;
  const taken = cascade && describeTaken(cascade);
  return taken ? `${message}; it takes along ${taken}` : message;
}

function removalRow(removal: PlannedRemoval): Row {
  const { state, finalizer, dueAt, holdsUp } = removal;
  const when = delayOf(removal) ?? dueAt;
  return [state, finalizer, objectName(removal, removal), when, holdsUp ? objectName(holdsUp, holdsUp) : '-'];
}

function* stepRows(plan: Plan, limit = Infinity): Generator<Row> {
  let shown = 0;
  for (const { state, name, teardown = [] } of plan.hasTeardown ? plan.objects() : []) {
    if (teardown.length > 0 && shown++ >= limit) return;
    for (const step of teardown) yield [state, name, String(step.step), describeStep(step)];
  }
}

function* objectRows(plan: Plan, limit: (state: State) => number): Generator<Row> {
  const shown = new Map<State, number>();
  for (const object of plan.objects()) {
    const count = shown.get(object.state) ?? 0;
    if (count < limit(object.state)) yield objectRow(plan, object);
    else if (object.state === 'waiting' && !object.expired) return;
    shown.set(object.state, count + 1);
  }
}

function totals({ counts, finalizers }: Plan): string {
  const states = STATES.filter((state) => state === 'due' || counts[state] > 0).map(
    (state) => `${counts[state]} ${state}`,
  );
  const removals = finalizers.filter(({ state, heldBy }) => state === 'due' && !heldBy).length;
  return `${counts.matched} matched: ${states.join(', ')}${finalizers.length > 0 ? `; finalizers to remove now: ${removals}` : ''}`;
}

function notes({ problem, notes, overlaps, counts }: Plan, limit: (state: State) => number): string[] {
  const hidden = STATES.filter((state) => counts[state] > limit(state)).map(
    (state) => `${counts[state] - limit(state)} ${state}`,
  );
  return [
    ...(problem ? [`this plan is incomplete (${problem.reason}): ${problem.message}`] : []),
    ...notes,
    ...Object.entries(overlaps).map(
      ([name, count]) => `the policy ${name} also matches ${count} of these, and acts on its own`,
    ),
    ...(hidden.length > 0 ? [`not shown: ${hidden.join(', ')}; -o json lists every object`] : []),
  ];
}

function* table(plans: readonly Plan[]): Generator<Line> {
  const limit = (state: State) => (state === 'due' ? Infinity : TABLE_ROWS);
  for (const [index, plan] of plans.entries()) {
    if (index > 0) yield '';
    yield [bold(policyTitle(plan.name))];
    if (plan.counts.matched > 0) yield* columns(objectHead(plan), () => objectRows(plan, limit));
    if (!stepRows(plan).next().done) yield* columns(STEP_HEAD, () => stepRows(plan));
    if (plan.finalizers.length > 0) yield* columns(REMOVAL_HEAD, () => plan.finalizers.map(removalRow));
    yield '';
    yield [bold(totals(plan))];
    for (const note of notes(plan, limit)) yield `Note: ${note}`;
  }
}

function* columns(head: readonly string[], rows: () => Iterable<Row>): Generator<Line> {
  yield '';
  yield* aligned(head, rows, ([text = '', ...rest], [state]) => [{ text, style: STATE_STYLES[state] }, rest.join('')]);
}

function markdown(plans: readonly Plan[]): Iterable<Line> {
  return asComment(sections(plans));
}

function* sections(plans: readonly Plan[]): Generator<string> {
  const limit = () => MARKDOWN_ROWS;
  for (const plan of plans) {
    yield* [`### ${literal(policyTitle(plan.name))}`, '', `**${totals(plan)}**`, ''];
    yield* notes(plan, limit).flatMap((note) => [`> ${literal(note)}`, '']);
    yield* grid(objectHead(plan), [...objectRows(plan, limit)]);
    yield* grid(STEP_HEAD, [...stepRows(plan, MARKDOWN_ROWS)]);
    yield* grid(REMOVAL_HEAD, plan.finalizers.map(removalRow));
  }
}

function* json(plans: readonly Plan[]): Generator<Line> {
  const groups = plans.map((plan) => {
    const { name, counts, problem, notes, overlaps, finalizers } = plan;
    const fields = { name, counts, problem, notes, overlaps, finalizers };
    return { fields, arrays: { objects: jsonArray(plan.objects()) } };
  });
  yield '{"policies": [';
  yield* jsonGroups(groups);
  yield ']}';
}
