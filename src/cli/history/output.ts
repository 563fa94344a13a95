import type { Fate } from '../../archive/fate.ts';
import type { HistoryEntry } from '../../preview/history.ts';
import { aligned, type Line } from '../terminal.ts';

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
