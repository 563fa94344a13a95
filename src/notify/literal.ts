import { printable } from '../runtime/printable.ts';

const ELLIPSIS = '…';

/** From an ASCII sign to its full-width twin. */
const FULL_WIDTH = 0xfee0;

/**
 * Somebody else's text as a code span of one line, where Markdown neither links nor mentions. Slack and Mattermost
 * both act on `<…>` even there, and only Slack decodes `&lt;` there, so such signs give way to look-alikes.
 */
export function literal(text: string, maxBytes: number): string {
  const inert = printable(text.toWellFormed().replace(/\s+/g, ' ').trim())
    .replaceAll('`', "'")
    .replace(/[<>&]|\B@/g, (sign) => String.fromCharCode(sign.charCodeAt(0) + FULL_WIDTH));
  return `\`${shorten(inert, maxBytes) || ELLIPSIS}\``;
}

function shorten(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  // It stops before a character that would not fit whole.
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - Buffer.byteLength(ELLIPSIS)));
  return text.slice(0, read) + ELLIPSIS;
}
