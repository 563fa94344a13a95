import type { Reference } from '../../../api/status.ts';
import type { BlockerTree } from '../../../preview/blocker-tree.ts';
import { formatDuration, type Instant } from '../../../runtime/duration.ts';
import type { Cell, Row } from '../tables.ts';
import { dateOf, momentOf } from './dates.ts';
import { markup, type Content, type Markup } from './markup.ts';

export function drawHead({ cells }: Row): Markup {
  const heads = Object.entries(cells).map(
    ([title, { is }]) => markup`<th scope="col" class="${is}"><button type="button">${title}</button></th>`,
  );
  return markup`<tr>${heads}</tr>`;
}

export function drawRow(row: Row, now: Instant): Markup {
  const cells = Object.entries(row.cells).map(([title, cell]) => {
    const order = 'value' in cell && markup` data-order="${cell.value}"`;
    const command = cell.is === 'prose' && drawCommand(row.command);
    return markup`<td class="${cell.is}" data-title="${title}"${order}>${contentOf(cell, row, now)}${command}</td>`;
  });
  return markup`<tr${filterKeys(row)}>${cells}</tr>\n`;
}

/** A stuck object, with all that it waits for. */
export function drawTree(row: Row, tree: BlockerTree, now: Instant): Markup {
  const facts = Object.entries(row.cells).map(
    ([title, cell]) =>
      cell.is !== 'prose' && markup`<div class="${cell.is}" data-title="${title}">${contentOf(cell, row, now)}</div>`,
  );
  return markup`<article class="stuck"${filterKeys(row)}><header>${facts}</header>${branches(tree, now)}${drawCommand(row.command)}</article>\n`;
}

function branches({ causes }: BlockerTree, now: Instant): Content {
  const items = causes.map(({ message, waitsFor, more }) => {
    if (waitsFor.length === 0) return markup`<li><span class="cause">${message}</span></li>`;
    const children = waitsFor.map((child) => {
      const since = child.terminatingSince && Date.parse(child.terminatingSince);
      const remarks = [
        typeof since === 'number' && since <= now && `terminating for ${formatDuration(now - since, 1)}`,
        child.keepMark && 'marked keep',
        child.causes.length === 0 && 'see above',
      ];
      return markup`<li>${child.kind} <b>${pathOf(child)}</b> <small>${remarks.filter(Boolean).join(', ')}</small>${branches(child, now)}</li>`;
    });
    return markup`<li>${message}<ul class="tree">${children}${more > 0 && markup`<li>and ${more} more</li>`}</ul></li>`;
  });
  return items.length > 0 && markup`<ul class="tree">${items}</ul>`;
}

function filterKeys({ owner, cluster }: Row): Content {
  return [owner !== undefined && markup` data-owner="${owner}"`, cluster && markup` data-cluster="${cluster.name}"`];
}

function drawCommand(command: string | undefined): Content {
  return command && markup`<div class="command"><code>${command}</code><button type="button">Copy</button></div>`;
}

function pathOf({ namespace, name }: Reference): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

function contentOf(cell: Cell, row: Row, now: Instant): Content {
  switch (cell.is) {
    case 'object':
      return markup`<b>${pathOf(cell.object)}</b> <small>${cell.object.kind}</small>`;
    case 'owner':
      return markup`<button type="button" class="chip${row.owner === '' && ' nobody'}">${cell.text}</button>`;
    case 'prose':
      return [cell.text, cell.more && markup`<span class="more">${cell.more}</span>`];
    case 'past':
    case 'future': {
      const { is, value, text } = cell;
      if (!Number.isFinite(value)) return text;
      const [date, distance] =
        is === 'past'
          ? [dateOf(value), `${formatDuration(Math.max(0, now - value), 1)} ago`]
          : [momentOf(Math.max(value, now)), value > now ? `in ${formatDuration(value - now, 1)}` : 'due now'];
      return markup`<time datetime="${text}">${date}</time> <small>${distance}</small>`;
    }
    default:
      return cell.text;
  }
}
