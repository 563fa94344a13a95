import type { Day } from '../../api/status.ts';

export type Tally = Omit<Day, 'date'>;

export function sumOf(days: readonly Tally[]): Tally {
  const sum = (field: keyof Tally) => days.reduce((total, day) => total + day[field], 0);
  return {
    deleted: sum('deleted'),
    storageBytes: sum('storageBytes'),
    cpuMillis: sum('cpuMillis'),
    memoryBytes: sum('memoryBytes'),
  };
}

/** Joins the days of several policies, or of several clusters. Oldest first. */
export function sumByDate(days: readonly Day[]): Day[] {
  const dates = [...new Set(days.map(({ date }) => date))].sort();
  return dates.map((date) => ({ date, ...sumOf(days.filter((day) => day.date === date)) }));
}
