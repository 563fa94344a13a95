import { createHash } from 'node:crypto';
import { VERSION } from '../../version.ts';
import { counted, figuresOf, formatCount, headlineOf, NO_OWNER } from '../figures.ts';
import { PAST_DAYS, type Overview } from '../overview.ts';
import { describeRest, isShown, tablesOf, type Row, type Table } from '../tables.ts';
import { freedEachDay, timeline } from './charts.ts';
import { dateOf, stampOf } from './dates.ts';
import { fitting, Markup, markup, shortened, type Content } from './markup.ts';
import { drawHead, drawRow, drawTree } from './rows.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';

type Tables = ReturnType<typeof tablesOf>;

/** In bytes. Together they keep the page under 5 MB. */
const ROOM = { upcoming: 1_800_000, kept: 600_000, stuck: 500_000, other: 200_000 };

const HINTS: Partial<Record<keyof Tables, string>> = {
  upcoming: 'Each command gives its object one more day.',
  stuck: 'These were asked to go, and have not. Each command shows the way out.',
  kept: 'A date is the last write by whoever set the mark, so the mark may be older.',
  uncovered: 'The command prints a policy for each finding, in a dry run.',
};

const hashOf = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const POLICY = `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; base-uri 'none'; form-action 'none'`;

/** One file, which asks for nothing over the network. All of it can be read without its script. */
export function asPage(overview: Overview): string[] {
  const { at, clusters } = overview;
  const names = clusters.map(({ name, problem }) => markup`<li${problem && markup` class="failed"`}>${name}</li>`);
  const page = markup`<!doctype html>
    <html lang="en">
    <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${POLICY}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <title>kubesweep report, ${dateOf(at)}</title>
    <style>${new Markup(STYLE)}</style>
    </head>
    <body>
    <header class="top">
    <p class="brand"><b>kubesweep</b> report · ${stampOf(at)}</p>
    <h1>${headlineOf(overview)}</h1>
    <ul class="clusters" aria-label="Clusters">${names}</ul>
    </header>
    <main>
    ${warnings(overview)}
    ${clusters.some(({ isRead }) => isRead) && contents(overview)}
    </main>
    <footer>Made by kubesweep ${VERSION}, which changed nothing. Times are in UTC, and hold if nobody changes an object or a policy.</footer>
    <script>${new Markup(SCRIPT)}</script>
    </body>
    </html>`;
  return page.source.split('\n');
}

function warnings({ clusters }: Overview): Content {
  const problems = clusters.map(
    ({ name, problem, isRead }) =>
      problem && markup`<p class="problem"><b>${name} is ${isRead ? 'incomplete' : 'missing'}:</b> ${problem}</p>`,
  );
  const notes = clusters.flatMap(({ name, notes }) => notes.map((note) => markup`<li><b>${name}</b> ${note}</li>`));
  const list = markup`<ul>${fitting(notes, (note) => note, ROOM.other)}</ul>`;
  const summary = markup`<summary>${counted(notes.length, 'note')} on what may not happen, or was not seen</summary>`;
  return [problems, notes.length > 0 && markup`<details class="notes">${summary}${list}</details>`];
}

function contents(overview: Overview): Markup {
  const { at, totals, daily, stuck } = overview;
  const tables = tablesOf(overview);
  const figures = figuresOf(overview).map(
    ({ id, label, count, detail }) =>
      markup`<a href="#${id}" class="figure${count > 0 && ` has-${id}`}"><span>${label}</span> <b>${formatCount(count)}</b> <small>${detail}</small></a>`,
  );
  const grid = (table: Table, room = ROOM.other) => {
    const [first] = table.rows;
    const rows = fitting(table.rows, (row) => drawRow(row, at), room);
    const drawn = first && markup`<table><thead>${drawHead(first)}</thead><tbody>${rows}</tbody></table>`;
    return [markup`<div class="card list">${drawn ?? empty(table)}</div>`, rest(table, rows.length)];
  };
  const trees = fitting(
    stuck.flatMap((tree, index) => tables.stuck.rows.slice(index, index + 1).map((row) => ({ row, tree }))),
    ({ row, tree }) => drawTree(row, tree, at),
    ROOM.stuck,
  );
  const forest = [markup`<div class="trees list">${trees}</div>`, rest(tables.stuck, trees.length)];
  const section = (id: keyof Tables, body: Content = grid(tables[id])) => {
    const { title, rows } = tables[id];
    const hint = rows.length > 0 && HINTS[id] && markup`<p class="hint">${HINTS[id]}</p>`;
    return isShown(tables[id]) && markup`<section id="${id}"><h2>${title}</h2>${hint}${body}</section>\n`;
  };
  const days = markup`<details><summary>${counted(daily.length, 'day')} with a deletion</summary>${grid(tables.daily)}</details>`;

  return markup`<nav class="figures" aria-label="Headline figures">${figures}</nav>
    ${
      totals.upcoming + daily.length > 0 &&
      markup`<div class="charts">
      <section class="card" id="timeline"><h2>The coming days</h2>${totals.upcoming > 0 ? timeline(overview) : empty(tables.upcoming)}</section>
      <section class="card" id="freed"><h2>Freed in the last ${PAST_DAYS} days</h2>${daily.length > 0 ? freedEachDay(overview) : empty(tables.daily)}</section>
      </div>`
    }
    ${section('clusters')}
    ${section('owners')}
    <div class="filtered">
    ${filters([tables.upcoming, tables.stuck, tables.kept, tables.uncovered].flatMap(({ rows }) => rows))}
    ${section('upcoming', grid(tables.upcoming, ROOM.upcoming))}
    ${section('stuck', stuck.length > 0 ? forest : undefined)}
    ${section('kept', grid(tables.kept, ROOM.kept))}
    ${section('uncovered')}
    </div>
    ${section('daily', daily.length > 0 ? days : undefined)}`;
}

function empty(table: Table): Markup {
  return markup`<p class="empty">${table.empty}</p>`;
}

function rest(table: Table, shown: number): Content {
  const text = describeRest(table, shown);
  return text && markup`<p class="hint">${text}</p>`;
}

/** The script shows it. A value has a prefix, since the empty one stands for all. */
function filters(rows: readonly Row[]): Content {
  const menu = (title: string, all: readonly (string | undefined)[]) => {
    const values = [...new Set(all)].filter((value) => value !== undefined).sort();
    const option = (value: string) => markup`<option value="=${value}">${shortened(value || NO_OWNER, 60)}</option>`;
    const options = fitting(values, option, ROOM.other);
    return markup`<select name="${title}" aria-label="Filter by ${title}"${values.length < 2 && ' hidden'}><option value="">Every ${title}</option>${options}</select>`;
  };
  const owners = rows.map(({ owner }) => owner);
  const clusters = rows.map(({ cluster }) => cluster?.name);
  return (
    rows.length > 0 &&
    markup`<div class="filters" role="search" hidden>
    <input type="search" aria-label="Filter by any text" placeholder="Filter by name, kind, policy or reason">
    ${menu('owner', owners)}${menu('cluster', clusters)}
    <output aria-live="polite"></output>
    </div>`
  );
}
