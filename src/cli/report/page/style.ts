const COLOURS = `
:root {
  --page: #f5f6f8; --card: #fff; --well: #f1f3f6; --line: #e2e5ea; --faint: #aab1bd; --soft: #596273; --ink: #171c26;
  --accent: #2b5bd7; --freed: #12805c; --warn: #9a5b00; --warn-well: #fff5e0; --bad: #b3261e; --bad-well: #fdeeed;
  --owner-0: #3b6be0; --owner-1: #ef9a2e; --owner-2: #20a4a8; --owner-3: #9462d9; --owner-4: #e0608a;
  --others: #77839a; --nobody: #c2c8d3;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117; --card: #171b24; --well: #212734; --line: #2a3140; --faint: #566074; --soft: #9ba5b7; --ink: #e9ecf2;
    --accent: #86a8ff; --freed: #43c59a; --warn: #f2b859; --warn-well: #33280f; --bad: #ff938a; --bad-well: #381b1a;
    --owner-0: #5f8bf5; --owner-1: #f0a94b; --owner-2: #37bcc0; --owner-3: #ab82e8; --owner-4: #ec7ca0;
    --others: #8894ab; --nobody: #4b5568;
  }
}`;

const FRAME = `
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 1240px; margin: 0 auto; padding: 40px 28px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif; overflow-wrap: anywhere;
}
h1 { margin: 6px 0 14px; font-size: clamp(25px, 4vw, 38px); line-height: 1.15; letter-spacing: -.025em; }
h2 { margin: 0; font-size: 18px; letter-spacing: -.01em; }
p, ul { margin: 0; padding: 0; }
b { font-weight: 600; }
small, footer, .hint, .brand, .empty { color: var(--soft); }
small, footer { font-size: 12px; }
footer { margin-top: 44px; }
button, input, select { font: inherit; color: inherit; }
button { padding: 0; border: 0; background: none; text-align: inherit; }
.scripted button, summary, label { cursor: pointer; }
:focus-visible, label:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: 2px; }
section { margin-top: 36px; scroll-margin-top: 76px; }
section > details, .list, .list + .hint { margin-top: 10px; }
.card, .figure, .stuck { border: 1px solid var(--line); border-radius: 12px; background: var(--card); }
.empty { padding: 18px; }
.brand b { color: var(--accent); }
.clusters, .legend, .choices { display: flex; flex-wrap: wrap; gap: 6px; list-style: none; }
.clusters { margin-bottom: 22px; }
.clusters li { padding: 3px 12px; border: 1px solid var(--line); border-radius: 16px; background: var(--card); }
.clusters li::before, .legend li::before {
  content: ''; display: inline-block; width: 9px; height: 9px; margin-right: 7px; border-radius: 50%;
  background: var(--colour, var(--freed));
}
.clusters .failed { --colour: var(--bad); color: var(--bad); }
.problem, .notes { margin-bottom: 10px; padding: 10px 16px; border-radius: 10px; }
.problem { background: var(--bad-well); }
.problem b { color: var(--bad); }
.notes { background: var(--warn-well); }
.notes summary { color: var(--warn); font-weight: 600; }
.notes li { margin: 6px 0 0 18px; }`;

const SUMMARY = `
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; margin-top: 16px; }
.figure { padding: 16px 18px; color: inherit; text-decoration: none; }
.figure:hover { border-color: var(--faint); }
.figure > * { display: block; }
.figure span { color: var(--soft); font-size: 13px; }
.figure b { font-size: 34px; line-height: 1.3; letter-spacing: -.03em; }
.has-upcoming b { color: var(--accent); }
.has-stuck b { color: var(--warn); }
.has-daily b { color: var(--freed); }
.charts { display: grid; grid-template-columns: 1fr 1fr; gap: 12px; margin-top: 12px; }
.charts section { min-width: 0; margin: 0; padding: 18px; }
.charts h2 { font-size: 15px; }
.charts .empty { padding: 70px 0; text-align: center; }
.plot { display: block; width: 100%; height: auto; margin: 6px 0; overflow: visible; color: var(--soft); font: inherit; font-size: 11px; }
.legend { gap: 4px 16px; padding-top: 4px; font-size: 12px; }
${['owner-0', 'owner-1', 'owner-2', 'owner-3', 'owner-4', 'others', 'nobody'].map((name) => `.legend .${name} { --colour: var(--${name}); }`).join('\n')}
.choices label { position: relative; padding: 3px 10px; border: 1px solid var(--line); border-radius: 8px; color: var(--soft); font-size: 12px; }
.choices input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: inherit; }
.choices label:has(:checked) { border-color: var(--freed); color: var(--freed); }
${['deleted', 'storageBytes', 'cpuMillis', 'memoryBytes'].map((name) => `#freed:has([value=${name}]:not(:checked)) .${name} { display: none; }`).join('\n')}`;

const LISTS = `
.filtered { margin-top: 28px; }
.filters { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-bottom: -22px; padding: 10px 0; background: var(--page); }
.filters input, .filters select { min-width: 0; height: 38px; padding: 0 12px; border: 1px solid var(--faint); border-radius: 9px; background: var(--card); }
.filters input { flex: 1 1 260px; }
.filters ::placeholder { color: var(--soft); }
.filters select { flex: 0 1 190px; }
.filters output { color: var(--soft); }
.filters output:empty { position: absolute; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 10px 16px; text-align: left; vertical-align: top; }
th { color: var(--soft); font-size: 12px; font-weight: 600; white-space: nowrap; }
th[aria-sort] { color: var(--accent); }
.scripted th button::after { content: ' ↕'; opacity: .45; }
.scripted th[aria-sort=ascending] button::after { content: ' ↑'; opacity: 1; }
.scripted th[aria-sort=descending] button::after { content: ' ↓'; opacity: 1; }
tbody tr { border-top: 1px solid var(--line); }
.amount { text-align: right; }
td.amount, .past, .future { white-space: nowrap; }
td.name { min-width: 120px; }
td.owner { min-width: 150px; }
td.object { width: 22%; }
td.prose { width: 44%; max-width: 0; font-size: 13px; }
.object small, .filtered td time + small, .more { display: block; }
.more { color: var(--soft); }
.more::first-letter { text-transform: uppercase; }
.chip { vertical-align: top; padding: 1px 10px; border-radius: 12px; background: var(--well); font-size: 13px; }
.chip.nobody { color: var(--soft); font-style: italic; }
.scripted .chip:hover { color: var(--accent); }
.command { display: flex; gap: 10px; align-items: baseline; margin-top: 6px; padding: 4px 10px; border-radius: 7px; background: var(--well); }
.command code { flex: 1; min-width: 0; color: var(--soft); font: 11.5px/1.6 ui-monospace, 'SF Mono', Menlo, Consolas, monospace; user-select: all; }
.command button { display: none; color: var(--accent); font-size: 12px; font-weight: 600; white-space: nowrap; }
.unfold { width: 100%; padding: 11px; border-top: 1px solid var(--line); color: var(--accent); font-weight: 600; text-align: center; }
.trees { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(480px, 100%), 1fr)); gap: 12px; }
.trees > :not(article) { grid-column: 1 / -1; border: 0; }
.stuck { display: flex; flex-direction: column; min-width: 0; padding: 16px; }
.stuck header { display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: baseline; }
.stuck header .object { order: -1; flex: 1 1 100%; }
.stuck header small { display: inline; }
.stuck header .past::before { content: 'Since '; color: var(--soft); font-size: 12px; }
.stuck > .tree { flex: 1; margin: 10px 0; }
.tree { margin-left: 5px; list-style: none; font-size: 13px; }
.tree li { position: relative; padding: 5px 0 0 18px; border-left: 1px solid var(--faint); }
.tree li:last-child { border-left-color: transparent; }
.tree li::before { content: ''; position: absolute; top: 0; left: -1px; width: 13px; height: 15px; border: solid var(--faint); border-width: 0 0 1px 1px; }
.cause { padding: 1px 5px; border-radius: 5px; background: var(--warn-well); color: var(--warn); box-decoration-break: clone; }
@media screen {
  .folded { display: none !important; }
  .scripted .command button { display: block; }
  .scripted .command:not(:focus-within, :active) code { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
}`;

/** Each row becomes a card, and the head a line of buttons that sort. */
const PHONE = `
@media screen and (max-width: 860px) {
  body { padding: 24px 14px; }
  .charts { grid-template-columns: 1fr; }
  .figure { padding: 12px 14px; }
  .figure b { font-size: 28px; }
  .figure:last-child:nth-child(odd) { grid-column: 1 / -1; }
  .filters input, .filters select { flex: 1 1 130px; font-size: 16px; }
  .filters input { flex-basis: 100%; }
  section { scroll-margin-top: 116px; }
  table, thead, tbody { display: block; }
  tr { display: flex; flex-wrap: wrap; gap: 4px 14px; align-items: baseline; padding: 12px 14px; }
  th, td { padding: 0; }
  thead tr { gap: 0 12px; padding: 6px 14px; }
  th.prose { display: none; }
  th button { padding: 6px 0; }
  td.name, td.owner { min-width: 0; }
  td.object, td.prose { width: 100%; max-width: 100%; }
  td.object { order: -1; }
  td.name:first-child, td.owner:first-child { width: 100%; font-weight: 600; }
  td.object small, .filtered td time + small { display: inline; }
  td.amount[data-order='0'], td.future[data-order=Infinity] { display: none; }
  td:is(.amount, .past, .future)::before { content: attr(data-title) ' '; color: var(--soft); font-size: 12px; }
}
@media screen and (max-width: 520px) {
  .plot { font-size: 15px; }
}`;

const PRINT = `
@page { margin: 14mm; }
@media print {
  :root { --page: #fff; print-color-adjust: exact; }
  body { max-width: none; padding: 0; font-size: 10px; }
  h1 { font-size: 24px; }
  h2 { font-size: 14px; }
  h2, .hint, summary { break-after: avoid; }
  tr, .stuck, .figure, .charts { break-inside: avoid; }
  section { margin-top: 20px; }
  small, th, td.prose, .chip, .tree, .legend, .choices label, .figure span, footer { font-size: 9px; }
  th, td { padding: 5px 8px; }
  td.name { min-width: 64px; }
  td.owner { min-width: 96px; }
  td.object { width: 18%; }
  .chip { padding: 0; background: none; }
  .command { margin-top: 2px; padding: 0; background: none; }
  .command code { font-size: 7.5px; line-height: 1.35; }
  .figures { grid-auto-flow: column; grid-template-columns: none; grid-auto-columns: 1fr; }
  .figure, .charts section { padding: 10px; }
  .figure b { font-size: 22px; }
  .plot { font-size: 14px; }
  .filtered { margin: 0; }
  .filters { position: static; margin: 0; }
  .filters:has(output:empty), .unfold, .scripted th button::after { display: none; }
}`;

export const STYLE = [COLOURS, FRAME, SUMMARY, LISTS, PHONE, PRINT].join('');
