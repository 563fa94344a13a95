import { once } from 'node:events';
import { styleText } from 'node:util';
import type { State } from '../api/status.ts';
import { printable } from '../runtime/printable.ts';

type Style = Parameters<typeof styleText>[0];

/** A line of output. Text is made printable before it is styled, so an object's name can never style itself. */
export type Line = string | readonly (string | { readonly text: string; readonly style: Style })[];

export const STATE_STYLES: Record<State, Style> = {
  due: 'red',
  failed: 'red',
  stuck: 'yellow',
  pending: 'cyan',
  kept: 'green',
  waiting: 'dim',
};

export const bold = (text: string) => ({ text, style: 'bold' as const });

function isInteractive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}

const CHUNK = 2 ** 15;

/** Waits for a slow reader, so that long output is not held in memory. */
export async function print(lines: Iterable<Line>): Promise<void> {
  const colour = isInteractive(process.stdout) && !process.env.NO_COLOR;
  let chunk = '';
  for (const line of lines) {
    for (const part of typeof line === 'string' ? [line] : line) {
      if (typeof part === 'string') chunk += printable(part);
      else chunk += colour ? styleText(part.style, printable(part.text)) : printable(part.text);
    }
    chunk += '\n';
    if (chunk.length < CHUNK) continue;
    if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
    chunk = '';
  }
  process.stdout.write(chunk);
}

export function warn(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

/** For a command that the user is to paste. */
export function shellWord(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Pads each cell but the last. It goes through the rows twice, to measure and to print, so as not to keep them. */
export function* aligned<Row extends readonly string[]>(
  head: readonly string[],
  rows: () => Iterable<Row>,
  line: (cells: string[], row: Row) => Line = (cells) => cells.join(''),
): Generator<Line> {
  let widths = head.map(({ length }) => length);
  for (const row of rows()) widths = widths.map((width, column) => Math.max(width, row[column]?.length ?? 0));
  const padded = (cells: readonly string[]) =>
    cells.map((cell, column) => (column < head.length - 1 ? cell.padEnd((widths[column] ?? 0) + 2) : cell));
  yield padded(head).join('').toUpperCase();
  for (const row of rows()) yield line(padded(row), row);
}

/** Runs `work` with a line of progress on a terminal, and none in a pipe. */
export async function withProgress<Result>(
  work: (progress: (doing: string) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  if (!isInteractive(stderr)) return work(() => undefined);
  const show = (text: string) => stderr.write(`\r\x1b[K${printable(text).slice(0, (stderr.columns || 80) - 1)}`);
  try {
    return await work(show);
  } finally {
    show('');
  }
}
