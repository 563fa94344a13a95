import { printable } from '../runtime/printable.ts';

/** GitHub refuses a comment of more than 65,536 characters, and a workflow may add a few. */
const MAX_BYTES = 60_000;
const LONGEST_TEXT = 500;

/** Names and marks must not become markup, links or mentions in a pull request. */
export function literal(text: string): string {
  const shortened = text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}…` : text;
  return shortened.replace(/[\\`*_[\]<>|&#~!$]/g, '\\$&').replace(/@|:(?=\/\/)|\bwww/g, '$&<!---->');
}

export function grid(head: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const row = (cells: readonly string[]) => `| ${cells.map(literal).join(' | ')} |`;
  return rows.length > 0 ? [row(head), `|${'---|'.repeat(head.length)}`, ...rows.map(row), ''] : [];
}

/** As many of the lines as fit in one comment. */
export function* asComment(lines: Iterable<string>): Generator<string> {
  let bytes = 0;
  for (const line of lines) {
    bytes += Buffer.byteLength(printable(line)) + 1;
    if (bytes > MAX_BYTES) return yield* ['', '_The rest does not fit in a comment. `-o json` has everything._'];
    yield line;
  }
}
