import { asComment, grid, literal } from '../markdown.ts';
import { aligned, bold, type Line } from '../terminal.ts';
import { figuresOf, formatCount, headlineOf } from './figures.ts';
import type { Overview } from './overview.ts';
import { describeRest, isShown, tablesOf, type Cell, type Table } from './tables.ts';

const MOST_ROWS = 30;
const MOST_NOTES = 20;

export function* asTable(overview: Overview): Generator<Line> {
  const { figures, problems, notes, tables } = partsOf(overview);
  yield [bold(headlineOf(overview))];
  for (const text of problems) yield [{ text, style: 'red' }];
  if (figures.length > 0) yield* ['', ...figures];
  for (const { title, head, rows, remark } of tables) {
    yield* ['', [bold(title)]];
    if (rows.length > 0) yield* aligned(head, () => rows);
    if (remark) yield remark;
  }
  if (notes.length > 0) yield* ['', ...notes.map((note) => `Note: ${note}`)];
}

export function asMarkdown(overview: Overview): Iterable<Line> {
  const { figures, problems, notes, tables } = partsOf(overview);
  return asComment([
    ...[`## ${headlineOf(overview)}`, ''],
    ...problems.flatMap((problem) => [`> **${literal(problem)}**`, '']),
    ...[...figures.map((figure) => `- ${figure}`), ''],
    ...notes.flatMap((note) => [`> ${literal(note)}`, '']),
    ...tables.flatMap(({ title, head, rows, remark }) => [
      ...[`### ${title}`, ''],
      ...grid(head, rows),
      ...(remark ? [remark, ''] : []),
    ]),
  ]);
}

function partsOf(overview: Overview) {
  const { clusters } = overview;
  const isRead = clusters.some((cluster) => cluster.isRead);
  const notes = clusters.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`));
  const rest = notes.length - MOST_NOTES;
  return {
    problems: clusters.flatMap(({ name, problem }) => (problem ? `${name}: ${problem}` : [])),
    figures: (isRead ? figuresOf(overview) : []).map(
      ({ label, count, detail }) => `${label}: ${formatCount(count)}${detail ? `, ${detail}` : ''}`,
    ),
    notes: [...notes.slice(0, MOST_NOTES), ...(rest > 0 ? [`and ${rest} more; -o json has every note`] : [])],
    tables: isRead ? Object.values(tablesOf(overview)).filter(isShown).map(asText) : [],
  };
}

function asText(table: Table) {
  const rows = table.rows.slice(0, MOST_ROWS).map(({ cells }) => Object.values(cells).map(textOf));
  const head = Object.keys(table.rows[0]?.cells ?? {});
  return { title: table.title, head, rows, remark: rows.length > 0 ? describeRest(table, rows.length) : table.empty };
}

function textOf(cell: Cell): string {
  return cell.is === 'prose' && cell.more ? `${cell.text}; ${cell.more}` : cell.text;
}
