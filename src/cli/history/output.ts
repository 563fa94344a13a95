import type { Named } from '../../api/kind.ts';
import type { Fate } from '../../archive/fate.ts';
import type { HistoryEntry } from '../../report/history.ts';
import { restoreFlags, type ArchiveOptions } from '../archive-options.ts';
import { aligned, shellWord, type Line } from '../terminal.ts';

const HEAD = ['Saved', 'Namespace', 'Object', 'Policy', 'Kept', 'Why'];

const FATES: Record<Fate, string | undefined> = {
  deleted: undefined,
  unknown: undefined,
  terminating: 'it is still terminating',
  live: 'it is still there',
};

export function historyTable(entries: readonly HistoryEntry[]): Iterable<Line> {
  const rows = entries.map((entry) => {
    const { savedAt, namespace = '-', resource, name = '', policy = '-', keepFor, file } = entry;
    const [home = '', ...rest] = file.split('/').slice(0, -1);
    const place = resource ? [namespace, `${resource}/${name}`] : [home, rest.join('/')];
    return [savedAt, ...place, policy, keepFor, explain(entry)];
  });
  return aligned(HEAD, () => rows);
}

export function explain({ reason, state, notes, problem }: HistoryEntry): string {
  return [reason, FATES[state], ...notes, problem?.message].filter(Boolean).join('; ');
}

/** `object` is what `entry` is the record of, or something inside that Namespace. */
export function restoreCommand(
  entry: HistoryEntry,
  options: ArchiveOptions,
  object: Named & { readonly resource: string },
): string | undefined {
  if (entry.problem) return undefined;
  const { resource, name, namespace } = object;
  const where = namespace ? ['-n', shellWord(namespace)] : [];
  const flags = restoreFlags(options, entry.encrypted ?? false);
  return ['kubesweep restore', shellWord(`${resource}/${name}`), ...where, ...flags].join(' ');
}
