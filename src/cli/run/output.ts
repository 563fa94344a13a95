import { policyTitle } from '../../api/cleanup-policy.ts';
import { READY_STATUS } from '../../api/status.ts';
import type { Left, Outcome } from '../../controller/once/outcome.ts';
import type { Sweep } from '../../controller/once/sweep.ts';
import { referenceTo, type Item } from '../../policy/evaluate/summary.ts';
import { jsonArray, jsonGroups } from '../json.ts';
import { aligned, bold, type Line } from '../terminal.ts';

export const SWEEP_FORMATS = { table, json };

/** Of what went, and of what is left. The log has a line for each deletion, and JSON has everything. */
const ROWS = 50;
const LEFT = ['due', 'pending', 'stuck', 'failed'] as const;

function* table({ outcomes }: Sweep): Generator<Line> {
  for (const [index, outcome] of outcomes.entries()) {
    const { name, deleted, counts, ready } = outcome;
    const row = (state: string, { kind, summary }: Item, why = '') => [
      state,
      kind.kind,
      summary.namespace ?? '-',
      summary.name,
      why,
    ];
    const rows = deleted.slice(0, ROWS).map((item) => row('deleted', item));
    const room = rows.length + ROWS;
    for (const left of outcome.left()) {
      if (rows.push(row(left.state, left, `${left.reason}: ${left.message}`)) >= room) break;
    }
    const hidden = deleted.length + LEFT.reduce((sum, state) => sum + counts[state], 0) - rows.length;

    yield* [...(index > 0 ? [''] : []), [bold(policyTitle(name))]];
    if (rows.length > 0) {
      yield* [
        '',
        ...aligned(
          ['State', 'Kind', 'Namespace', 'Name', 'Why'],
          () => rows,
          (cells) => cells.join('').trimEnd(),
        ),
      ];
    }
    yield* ['', [bold(totals(outcome))]];
    if (ready.reason !== 'Active') yield `${ready.reason}: ${ready.message}`;
    if (hidden > 0) yield `Not shown: ${hidden}; -o json lists every object`;
  }
}

function totals({ deleted, finalizersRemoved, counts }: Outcome): string {
  const others = ([...LEFT, 'kept', 'waiting'] as const).filter((state) => counts[state] > 0);
  return [
    `${deleted.length} deleted`,
    ...(finalizersRemoved > 0 ? [`${finalizersRemoved} finalizers removed`] : []),
    ...others.map((state) => `${counts[state]} ${state}`),
  ].join(', ');
}

function* json({ endedBy, outcomes }: Sweep): Generator<Line> {
  const reference = ({ kind, summary }: Item) => referenceTo(kind, summary);
  const withCause = (left: Left) => ({
    ...reference(left),
    state: left.state,
    reason: left.reason,
    message: left.message,
  });
  const groups = outcomes.map((outcome) => {
    const { name, ready, dryRun, deleted, finalizersRemoved } = outcome;
    const counts = { deleted: deleted.length, finalizersRemoved, ...outcome.counts };
    const arrays = { deleted: jsonArray(deleted, reference), left: jsonArray(outcome.left(), withCause) };
    return { fields: { name, ...ready, dryRun, counts }, arrays };
  });
  yield `{"endedBy": "${endedBy}", "policies": [`;
  yield* jsonGroups(groups);
  yield ']}';
}

/** Nothing if all went well. */
export function whyFailed({ endedBy, outcomes }: Sweep): string[] {
  const failures = outcomes.flatMap(({ name, isSuccess, ready, counts }) => {
    if (isSuccess) return [];
    const left = LEFT.filter((state) => counts[state] > 0).map((state) => `${counts[state]} ${state}`);
    return READY_STATUS[ready.reason] === 'True'
      ? `${name}: left ${left.join(', ')}`
      : `${name}: ${ready.reason}: ${ready.message}`;
  });
  const ending = {
    completion: [],
    timeout: ['The sweep reached its --timeout.'],
    signal: ['The sweep was interrupted.'],
  };
  const isForbidden = outcomes.some(({ ready }) => ready.reason === 'Forbidden');
  const hint = 'To grant that to the account which ran this, give rbac --service-account NAMESPACE/NAME.';
  return failures.length > 0 ? [...failures, ...(isForbidden ? [hint] : []), ...ending[endedBy]] : [];
}
