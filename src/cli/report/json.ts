import { timeOrNull } from '../../preview/timing.ts';
import { jsonArray, jsonGroups } from '../json.ts';
import { findingsAsJson } from '../scan-output.ts';
import { kubectlIn } from './commands.ts';
import { notesOf, type Reading } from './reading.ts';

/** One item of `clusters`, with every object. */
export function* clusterAsJson(reading: Reading, isLast: boolean): Generator<string> {
  const { name, context, report, problem } = reading;
  const { at = NaN, upcoming = [], stuck = [], kept = [], daily = [], uncovered = [] } = report ?? {};
  const arrays = {
    upcoming: jsonArray(upcoming, (deletion) => {
      const row = deletion.row();
      return { ...row, command: row.command && kubectlIn(context, row.command) };
    }),
    stuck: jsonArray(stuck),
    kept: jsonArray(kept, (keeping) => keeping.row()),
    daily: jsonArray(daily),
    uncovered: findingsAsJson(uncovered),
  };
  yield* jsonGroups([{ fields: { name, readAt: timeOrNull(at), problem, notes: notesOf(reading) }, arrays }]);
  if (!isLast) yield '  ,';
}
