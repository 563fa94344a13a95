import { objectName } from '../../api/kind.ts';
import { formatBytes } from '../../api/quantity.ts';
import type { Reference } from '../../api/status.ts';
import { describeTaken } from '../../api/taken.ts';
import { sumOf } from '../../preview/report/daily.ts';
import { timeOrNull } from '../../preview/timing.ts';
import type { Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';
import { kubectlIn, scanCommand, whyCommand } from './commands.ts';
import { formatCount, MEASURES, NO_OWNER, periodOf } from './figures.ts';
import { PAST_DAYS, type Cluster, type Overview, type Totals } from './overview.ts';

/* The tables of a report, which the terminal, Markdown and the page each draw in their own way. */

export type Cell = { readonly text: string } & (
  | { readonly is: 'name' | 'owner' }
  | { readonly is: 'prose'; readonly more?: string | undefined }
  | { readonly is: 'amount'; readonly value: number }
  | { readonly is: 'past' | 'future'; readonly value: Instant }
  | { readonly is: 'object'; readonly object: Reference }
);

export interface Row {
  /** By the title of their column. */
  readonly cells: Readonly<Record<string, Cell>>;
  readonly cluster?: Cluster;
  /** Empty for an object that has none. Absent if the row is not about an owner's objects. */
  readonly owner?: string;
  readonly command?: string | undefined;
}

export interface Table {
  readonly title: string;
  readonly rows: readonly Row[];
  /** With those that have no row. */
  readonly total: number;
  /** What is said in place of no rows. Without it, an empty table is left out. */
  readonly empty?: string;
}

const MOST_OWNERS = 200;

const name = (text: string): Cell => ({ is: 'name', text });
const prose = (text: string, more?: string): Cell => ({ is: 'prose', text, more });
const owned = (owner: string | undefined): Cell => ({ is: 'owner', text: owner ?? NO_OWNER });
const object = (one: Reference): Cell => ({ is: 'object', text: objectName(one, one), object: one });

function amount(value: number, format: (value: number) => string = formatCount): Cell {
  return { is: 'amount', value, text: value > 0 ? format(value) : '-' };
}

function time(is: 'past' | 'future', value: Instant = Infinity, otherwise = '-'): Cell {
  return { is, value, text: timeOrNull(value) ?? otherwise };
}

function sums({ upcoming, firstAt, storageBytes, stuck, kept }: Totals): Row['cells'] {
  return {
    'Next deletion': time('future', firstAt),
    'To go': amount(upcoming),
    Data: amount(storageBytes, formatBytes),
    Stuck: amount(stuck),
    Kept: amount(kept),
  };
}

export function tablesOf(overview: Overview) {
  const { clusters, totals, owners, daily, hasScan } = overview;
  const caveat = clusters.some(({ problem }) => problem) ? ', in what could be read' : '';
  const hasSeveral = clusters.length > 1;
  const where = (cluster: Cluster): Row['cells'] => (hasSeveral ? { Cluster: name(cluster.name) } : {});
  const about = (one: Reference & { owner: string | undefined; cluster: Cluster }) => ({
    Object: object(one),
    ...where(one.cluster),
    Owner: owned(one.owner),
  });
  const table = (title: string, rows: readonly Row[], empty?: string, total = rows.length): Table => {
    return { title, rows, total, ...(empty && { empty: `${empty}${caveat}.` }) };
  };

  const byCluster = clusters
    .filter(({ isRead }) => hasSeveral && isRead)
    .map((cluster) => {
      const { deleted, storageBytes } = sumOf(cluster.daily);
      const past = { Deleted: amount(deleted), Freed: amount(storageBytes, formatBytes) };
      return { cluster, cells: { Cluster: name(cluster.name), ...sums(cluster.totals), ...past } };
    });
  const byOwner = [...owners]
    .sort(([, a], [, b]) => b.upcoming - a.upcoming || b.stuck + b.kept - a.stuck - a.kept)
    .slice(0, MOST_OWNERS)
    .map(([owner, own]) => ({ owner: owner ?? '', cells: { Owner: owned(owner), ...sums(own) } }));
  const upcoming = overview.upcoming.map((one) => {
    const { cluster, owner = '', command, cascade } = one;
    const taken = cascade && describeTaken(cascade);
    const why = prose(`${one.policy}: ${one.message}`, taken && `it takes along ${taken}`);
    const cells = { Goes: time('future', parseTime(one.deleteAt)), ...about(one), Why: why };
    return { cluster, owner, cells, command: command && kubectlIn(cluster.context, command) };
  });
  const stuck = overview.stuck.map((one) => {
    const { cluster, owner = '' } = one;
    const cells = { Since: time('past', parseTime(one.since)), ...about(one), Why: prose(one.message) };
    return { cluster, owner, cells, command: whyCommand(cluster.context, one) };
  });
  const kept = overview.kept.map((one) => {
    const { cluster, owner = '', setBy } = one;
    const why = prose(`${one.policy}: ${one.message}`, setBy && `the mark was set by ${setBy}`);
    const cells = { 'Since at least': time('past', parseTime(one.since), 'unknown'), ...about(one), Why: why };
    return { cluster, owner, cells, command: whyCommand(cluster.context, one) };
  });
  const days = daily.toReversed().map((day) => {
    const amounts = MEASURES.map(({ title, field, format }) => [title, amount(day[field], format)] as const);
    return { cells: { Day: name(day.date), ...Object.fromEntries(amounts) } };
  });
  const uncovered = overview.uncovered.map(({ cluster, recipe, count, storageBytes, oldest, namespaces }) => ({
    cluster,
    command: scanCommand(cluster.context),
    cells: {
      Finding: name(recipe),
      ...where(cluster),
      Count: amount(count),
      Storage: amount(storageBytes, formatBytes),
      Oldest: time('past', oldest),
      'Top namespaces': prose(namespaces),
    },
  }));

  return {
    clusters: table('By cluster', byCluster),
    owners: table('By owner', byOwner, undefined, owners.size),
    upcoming: table('What goes next', upcoming, `Nothing goes in ${periodOf(overview)}`, totals.upcoming),
    stuck: table('What is stuck', stuck, 'Nothing is stuck', totals.stuck),
    kept: table('What marks keep', kept, 'No mark keeps anything from a policy', totals.kept),
    daily: table('What was deleted and freed', days, `Nothing was deleted in the last ${PAST_DAYS} days`),
    uncovered: table('What no policy covers', uncovered, hasScan ? 'The scan found no other junk' : undefined),
  };
}

export function isShown({ rows, empty }: Table): boolean {
  return rows.length > 0 || empty !== undefined;
}

/** Nothing if every row is shown. */
export function describeRest({ total }: Table, shown: number): string | undefined {
  if (shown >= total) return undefined;
  return `${formatCount(shown)} of ${formatCount(total)} are listed. The sums count all, and -o json lists every object.`;
}
