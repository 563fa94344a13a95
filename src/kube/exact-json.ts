import { parse, stringify } from 'lossless-json';

/* Kubernetes' integers have 64 bits, and JavaScript's 53. So that a copy of an object is exact, a long one is a bigint. */

export function parseExactly(json: string): unknown {
  // Nearly all objects have none, and the built-in parser is several times as fast.
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  return parse(json, null, (number) => (/^-?\d{16,}$/.test(number) ? BigInt(number) : Number(number)));
}

export function exactJson(value: object): string {
  return stringify(value) ?? '';
}
