import { randomBytes } from 'node:crypto';

/*
 * Kubernetes' integers have 64 bits, and JavaScript's 53. So that a copy of an object is exact, a long integer travels
 * as a string with a tag that no object can hold.
 */
const TAG = `int${randomBytes(12).toString('hex')}`;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const TAGGED = new RegExp(`"?${TAG}(-?\\d+)"?`, 'g');

/** For JSON, before it is parsed. */
export function tagLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${TAG}${token}"` : token));
}

/** For JSON or YAML, after it is written. */
export function untagLongIntegers(text: string): string {
  return text.replace(TAGGED, '$1');
}

export function exactJson(value: object): string {
  return untagLongIntegers(JSON.stringify(value));
}
