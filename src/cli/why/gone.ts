import { objectName } from '../../api/kind.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { HistoryEntry } from '../../preview/history.ts';
import { restoreFlags, type ArchiveOptions } from '../archive-options.ts';
import { explain } from '../history/output.ts';
import type { ServedSubject } from '../history/subject.ts';
import { jsonLines } from '../json.ts';
import { formatObjectArgument } from '../object-argument.ts';
import { bold, type Line } from '../terminal.ts';

/** What `why` says of an object that is gone. `records` are its own or, if it has none, its Namespace's. */
export function describeGone(
  { kind, address, own }: ServedSubject,
  records: readonly HistoryEntry[],
  options: ArchiveOptions & { readonly output: string },
): Line[] {
  const [latest] = records;
  const flags = latest && !latest.problem ? restoreFlags(options, latest.encrypted ?? false) : undefined;
  const restore = flags && ['kubesweep restore', formatObjectArgument(kind, address), ...flags].join(' ');
  if (options.output === 'json') return jsonLines({ ...referenceTo(kind, address), gone: true, records, restore });
  const whose = own.length > 0 ? 'it' : 'its Namespace';
  const lead = own.length > 0 ? 'To bring it back:' : 'If it was in there, to bring it back:';
  return [
    [bold(`${objectName(kind, address)} ${own.length > 0 ? 'is gone' : 'does not exist'}`)],
    ...records.map((entry) => {
      const what = entry.policy
        ? `the policy ${entry.policy} saved a copy of ${whose}, to delete it`
        : 'a copy was saved';
      return `  At ${entry.savedAt} ${what}: ${explain(entry)}`;
    }),
    ...(restore ? ['', [bold(lead)], `  ${restore}`] : []),
  ];
}
