import { formatBytes } from '../../api/quantity.ts';
import { sumOf, type Tally } from '../../preview/report/daily.ts';
import { DAY, formatDuration, spellDuration } from '../../runtime/duration.ts';
import { PAST_DAYS, type Overview } from './overview.ts';

export const NO_OWNER = 'no owner';

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function formatCores(millis: number): string {
  return millis < 10_000 ? String(millis / 1000) : formatCount(Math.floor(millis / 1000));
}

/** What status counts for each day, and how each is written. */
export const MEASURES = [
  { field: 'deleted', title: 'Objects', format: formatCount },
  { field: 'storageBytes', title: 'Storage', format: formatBytes },
  { field: 'cpuMillis', title: 'CPU', format: formatCores },
  { field: 'memoryBytes', title: 'Memory', format: formatBytes },
] as const satisfies readonly { field: keyof Tally; title: string; format: (value: number) => string }[];

export function periodOf({ within }: Overview): string {
  if (within === DAY) return 'the next 24 hours';
  return `the next ${spellDuration(within)}`;
}

export function headlineOf(overview: Overview): string {
  const { totals, clusters } = overview;
  if (!clusters.some(({ isRead }) => isRead)) return 'No cluster could be read';
  const isPart = clusters.some(({ problem }) => problem);
  if (totals.upcoming === 0) return `Nothing ${isPart ? 'that could be read ' : ''}goes in ${periodOf(overview)}`;
  const what = `${counted(totals.upcoming, 'object')} ${totals.upcoming === 1 ? 'goes' : 'go'}`;
  return `${isPart ? 'At least ' : ''}${what} in ${periodOf(overview)}`;
}

export interface Figure {
  /** Of the section that has the details. */
  readonly id: 'upcoming' | 'stuck' | 'kept' | 'daily' | 'uncovered';
  readonly label: string;
  readonly count: number;
  readonly detail: string | undefined;
}

export function figuresOf(overview: Overview): Figure[] {
  const { at, totals, stuck, kept, uncovered, hasScan } = overview;
  const freed = sumOf(overview.daily);
  const parts = [
    freed.storageBytes > 0 && `${formatBytes(freed.storageBytes)} storage`,
    freed.cpuMillis > 0 && `${formatCores(freed.cpuMillis)} CPU`,
    freed.memoryBytes > 0 && `${formatBytes(freed.memoryBytes)} memory`,
  ].filter(Boolean);
  const stored = (bytes: number) => (bytes > 0 ? `with ${formatBytes(bytes)} of stored data` : undefined);
  const oldest = ([first]: readonly { since: string | null }[], words: string) =>
    first?.since ? `the oldest for ${words}${formatDuration(Math.max(0, at - Date.parse(first.since)), 1)}` : undefined;
  const total = (field: 'count' | 'storageBytes') => uncovered.reduce((sum, one) => sum + one[field], 0);
  const figures: Figure[] = [
    { id: 'upcoming', label: 'To be deleted', count: totals.upcoming, detail: stored(totals.storageBytes) },
    { id: 'stuck', label: 'Stuck', count: totals.stuck, detail: oldest(stuck, '') },
    { id: 'kept', label: 'Kept by marks', count: totals.kept, detail: oldest(kept, 'at least ') },
    {
      id: 'daily',
      label: `Deleted in ${PAST_DAYS} days`,
      count: freed.deleted,
      detail: parts.length > 0 ? `freeing ${parts.join(', ')}` : undefined,
    },
    { id: 'uncovered', label: 'Junk with no policy', count: total('count'), detail: stored(total('storageBytes')) },
  ];
  return figures.filter(({ id }) => hasScan || id !== 'uncovered');
}
