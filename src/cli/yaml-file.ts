import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { boolYaml11Tag, CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { at } from '../api/json.ts';
import { messageOf } from '../api/fault.ts';
import { Failure } from './failure.ts';
import { decodeText } from '../api/text.ts';

const MAX_BYTES = 4 * 2 ** 20;
const MAX_VALUES = 1_000_000;

/** kubectl reads YAML 1.1, in which `yes` and `no` are booleans and `<<` merges. */
const SCHEMA = CORE_SCHEMA.withTags(mergeTag, boolYaml11Tag);

export function displayName(path: string): string {
  return path === '-' ? 'standard input' : path;
}

export function cannotRead(path: string, error: unknown): Failure {
  const [, cause = messageOf(error)] = getSystemErrorMap().get(Number(at(error, 'errno'))) ?? [];
  return new Failure(`${displayName(path)}: cannot read it: ${cause}`);
}

/** `-` is standard input. */
export async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    const source: AsyncIterable<Buffer> = path === '-' ? process.stdin : createReadStream(path);
    for await (const chunk of source) {
      if ((size += chunk.length) > MAX_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw cannotRead(path, error);
  }
  if (size > MAX_BYTES) {
    throw new Failure(`${displayName(path)}: larger than the limit of ${MAX_BYTES >> 20} MiB; split it`);
  }
  try {
    return decodeText(Buffer.concat(chunks));
  } catch (error) {
    throw new Failure(`${displayName(path)}: ${messageOf(error)}`);
  }
}

export function parseDocuments(path: string, text: string): unknown[] {
  let documents: unknown[];
  try {
    documents = loadAll(text, { schema: SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const place = error.mark ? `:${error.mark.line + 1}:${error.mark.column + 1}` : '';
    const hint = slipIn(text, error.reason);
    throw new Failure(`${displayName(path)}${place}: not valid YAML: ${error.reason}${hint}`);
  }
  if (expandsTooFar(documents)) {
    throw new Failure(
      `${displayName(path)}: expands to more than ${MAX_VALUES} values; use fewer aliases, or split it`,
    );
  }
  return documents;
}

/** The parser's own words name none of the usual causes. */
function slipIn(text: string, reason: string): string {
  if (/\b(tag|alias)\b/.test(reason)) return '. A value that starts with * or ! needs quotes';
  if (/^```/m.test(text)) return '. Remove the ``` lines around it';
  return text.includes('\u00a0') ? '. It has no-break spaces, as text copied from a web page does; retype them' : '';
}

/** Aliases cost nothing to parse, but everything that walks the result pays for each use. */
function expandsTooFar(documents: unknown[]): boolean {
  const queue: unknown[] = [documents];
  for (const value of queue) {
    if (typeof value === 'object' && value !== null) for (const part of Object.values(value)) queue.push(part);
    if (queue.length > MAX_VALUES) return true;
  }
  return false;
}
