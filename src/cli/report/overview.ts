import type { Day } from '../../api/status.ts';
import { sumByDate } from '../../preview/report/daily.ts';
import type { KeptObject } from '../../preview/report/kept.ts';
import { bySince, type Stuck } from '../../preview/report/stuck.ts';
import type { Upcoming } from '../../preview/report/upcoming.ts';
import { DAY, type Duration, type Instant } from '../../runtime/duration.ts';
import { once } from '../../runtime/once.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { topNamespaces } from '../scan-output.ts';
import { notesOf, type Reading } from './reading.ts';

export const PAST_DAYS = 30;
const MOST_ROWS = { upcoming: 1500, kept: 500, stuck: 100 };

type Owner = string | undefined;
export type Placed<Row> = Row & { readonly cluster: Cluster };

/** Over all objects, however few of them have a row. */
export class Totals {
  upcoming = 0;
  storageBytes = 0;
  firstAt: Instant = Infinity;
  stuck = 0;
  kept = 0;
}

export interface Cluster extends Pick<Reading, 'name' | 'context' | 'problem'> {
  readonly isRead: boolean;
  readonly notes: readonly string[];
  readonly totals: Totals;
  /** Within the last `PAST_DAYS`. */
  readonly daily: readonly Day[];
}

export interface Uncovered {
  readonly recipe: string;
  readonly count: number;
  readonly storageBytes: number;
  readonly oldest: Instant;
  readonly namespaces: string;
}

/** The sums of all clusters, and a bounded number of their rows. It keeps no snapshot alive. */
export class Overview {
  readonly clusters: Cluster[] = [];
  readonly totals = new Totals();
  readonly owners = new Map<Owner, Totals>();
  /** How many objects of each owner go, by the start of the day in UTC. */
  readonly days = new Map<Instant, Map<Owner, number>>();
  upcoming: Placed<Upcoming>[] = [];
  kept: Placed<KeptObject>[] = [];
  stuck: Placed<Stuck>[] = [];
  readonly uncovered: Placed<Uncovered>[] = [];

  constructor(
    readonly at: Instant,
    readonly within: Duration,
    readonly hasScan: boolean,
  ) {}

  get daily(): Day[] {
    return sumByDate(this.clusters.flatMap(({ daily }) => daily));
  }

  /** The first of the past days that it covers. */
  get firstDay(): Instant {
    return startOfDay(this.at) - (PAST_DAYS - 1) * DAY;
  }

  add(reading: Reading): void {
    const { name, context, problem, report } = reading;
    const daily = report?.daily.filter(({ date }) => date >= formatTime(this.firstDay).slice(0, 10)) ?? [];
    const cluster = { name, context, problem, daily, isRead: !!report, notes: notesOf(reading), totals: new Totals() };
    this.clusters.push(cluster);
    if (!report) return;

    const totalsOf = (owner: Owner) => [this.totals, cluster.totals, once(this.owners, owner, () => new Totals())];
    for (const { owner, deleteAt, storageBytes } of report.upcoming) {
      for (const totals of totalsOf(owner)) {
        totals.upcoming++;
        totals.storageBytes += storageBytes;
        totals.firstAt = Math.min(totals.firstAt, deleteAt);
      }
      const day = once(this.days, startOfDay(Math.max(deleteAt, this.at)), () => new Map<Owner, number>());
      day.set(owner, (day.get(owner) ?? 0) + 1);
    }
    for (const { owner } of report.stuck) for (const totals of totalsOf(owner)) totals.stuck++;
    for (const { owner } of report.kept) for (const totals of totalsOf(owner)) totals.kept++;

    const rowsOf = <Row>(all: readonly { owner: Owner; row(): Row }[], most: number) =>
      sample(all, most).map((one) => ({ ...one.row(), cluster }));
    const upcoming = [...this.upcoming, ...rowsOf(report.upcoming, MOST_ROWS.upcoming)];
    const kept = [...this.kept, ...rowsOf(report.kept, MOST_ROWS.kept)];
    const stuck = [...this.stuck, ...report.stuck.map((one) => ({ ...one, cluster }))];
    this.upcoming = sample(upcoming.sort(byDeleteAt), MOST_ROWS.upcoming);
    this.kept = sample(kept.sort(bySince), MOST_ROWS.kept);
    this.stuck = sample(stuck.sort(bySince), MOST_ROWS.stuck);
    for (const { recipe, objects, bytes } of report.uncovered) {
      this.uncovered.push({
        cluster,
        recipe: recipe.policy.name,
        count: objects.length,
        storageBytes: bytes,
        oldest: objects[0]?.summary.createdAt ?? this.at,
        namespaces: topNamespaces(objects),
      });
    }
    this.uncovered.sort((a, b) => b.count - a.count);
  }
}

/** The first ones, and the first few of each owner, so that one busy owner does not hide the others. */
function sample<Row extends { readonly owner: Owner }>(rows: readonly Row[], most: number): Row[] {
  const share = Math.ceil(most / 2 / new Set(rows.map(({ owner }) => owner)).size);
  const counts = new Map<Owner, number>();
  const chosen = new Set<Row>();
  for (const row of rows) {
    const count = counts.get(row.owner) ?? 0;
    counts.set(row.owner, count + 1);
    if (count < share && chosen.size < most / 2) chosen.add(row);
  }
  for (const row of rows) if (chosen.size < most) chosen.add(row);
  return rows.filter((row) => chosen.has(row));
}

function byDeleteAt(a: Upcoming, b: Upcoming): number {
  return a.deleteAt.localeCompare(b.deleteAt);
}

export function startOfDay(time: Instant): Instant {
  return Math.floor(time / DAY) * DAY;
}
