import { gunzipSync, gzipSync } from 'node:zlib';
import * as Type from 'typebox/type';
import { at } from '../api/json.ts';
import { checkSpec } from '../policy/check.ts';
import { sha256 } from '../runtime/hash.ts';

/*
 * A file is one line of JSON, and then a body: an object to a line, gzipped, and perhaps encrypted with age.
 * This is a stored format: docs/reference/formats.md. Every later release opens what this one writes.
 */

const FORMAT = 1;
const START = '{"format":';
/** Far above what the operator writes, and a bound on what a forged file can make a reader hold. */
const MAX_TEXT = 2 ** 26;

const { Optional, String: Text } = Type;

const Description = Type.Object({
  object: Type.Object({ apiVersion: Text(), kind: Text(), namespace: Optional(Text()), name: Text(), uid: Text() }),
  /** Its kind as kubectl takes it. */
  resource: Text(),
  policy: Text(),
  reason: Text(),
  savedAt: Text(),
  contents: Optional(
    Type.Object({
      files: Type.Array(Text()),
      objects: Type.Integer(),
      claims: Type.Integer(),
      /** A teardown may have deleted some of them, so no later copy takes the place of this one. */
      teardown: Type.Boolean(),
      intact: Optional(
        Type.Object({
          /** The files up to this time, in milliseconds, are from before the teardown's first DELETE. */
          at: Type.Integer(),
          /** The resourceVersion of the Namespace then, and the uid of the object that the DELETE was for. */
          version: Text(),
          firstToGo: Optional(Text()),
        }),
      ),
    }),
  ),
});

const Header = Type.Object({
  record: Optional(Description),
  encrypted: Type.Boolean(),
  size: Type.Integer(),
  sha256: Text(),
});

/** What a record says of itself in the clear. It holds no more than a log line does. */
export type Description = Type.Static<typeof Description>;

export type ContentsHeader = NonNullable<Description['contents']>;

export type Cipher = (bytes: Uint8Array) => Promise<Uint8Array>;

export type Defect = 'Missing' | 'CutShort' | 'Damaged' | 'NewerFormat' | 'Encrypted' | 'WrongKey';

const DEFECTS: Record<Defect, string> = {
  Missing: 'is missing',
  CutShort: 'is cut short',
  Damaged: 'is damaged',
  NewerFormat: 'is of a newer format than this kubesweep reads. Upgrade kubesweep',
  Encrypted: 'is encrypted. Give its key with --identity FILE',
  WrongKey: 'is encrypted for another key than those in --identity',
};

export class Unreadable extends Error {
  constructor(
    readonly defect: Defect,
    path: string,
  ) {
    super(`the file ${path} ${DEFECTS[defect]}`);
  }
}

export async function encode(lines: readonly string[], record?: Description, encrypt?: Cipher): Promise<Buffer> {
  const packed = gzipSync(lines.map((line) => `${line}\n`).join(''));
  const body = encrypt ? await encrypt(packed) : packed;
  const header = { format: FORMAT, record, encrypted: encrypt !== undefined, size: body.length, sha256: sha256(body) };
  return Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), body]);
}

export interface Decoded {
  readonly record: Description | undefined;
  readonly encrypted: boolean;
  /** What is wrong with the body. The header may be sound all the same. */
  readonly defect: Unreadable | undefined;
  /** `decrypt` throws for a key that does not fit. */
  lines(decrypt: Cipher | undefined): Promise<string[]>;
}

/** Throws Unreadable if even the header is. */
export function decode(path: string, bytes: Buffer | undefined): Decoded {
  if (!bytes) throw new Unreadable('Missing', path);
  const end = bytes.indexOf('\n');
  if (end < 0) {
    throw new Unreadable(START.startsWith(bytes.toString('utf8', 0, START.length)) ? 'CutShort' : 'Damaged', path);
  }
  const { record, encrypted, size, sha256: sum } = parseHeader(path, bytes.toString('utf8', 0, end));
  const body = bytes.subarray(end + 1);
  const defect = sha256(body) === sum ? undefined : new Unreadable(body.length < size ? 'CutShort' : 'Damaged', path);

  async function lines(decrypt: Cipher | undefined): Promise<string[]> {
    if (defect) throw defect;
    if (encrypted && !decrypt) throw new Unreadable('Encrypted', path);
    // The checksum has passed, so only the key can be at fault.
    const packed = encrypted ? await decrypt?.(body).catch(() => undefined) : body;
    if (!packed) throw new Unreadable('WrongKey', path);
    try {
      return gunzipSync(packed, { maxOutputLength: MAX_TEXT }).toString().split('\n').slice(0, -1);
    } catch {
      throw new Unreadable('Damaged', path);
    }
  }
  return { record, encrypted, defect, lines };
}

function parseHeader(path: string, line: string): Type.Static<typeof Header> {
  let header: unknown;
  try {
    header = JSON.parse(line);
  } catch {
    throw new Unreadable('Damaged', path);
  }
  const format = at(header, 'format');
  if (typeof format === 'number' && format > FORMAT) throw new Unreadable('NewerFormat', path);
  const checked = checkSpec(Header, header);
  if (format !== FORMAT || 'faults' in checked) throw new Unreadable('Damaged', path);
  return checked.spec;
}
