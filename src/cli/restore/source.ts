import { groupOf, is, objectName } from '../../api/kind.ts';
import { Unreadable } from '../../archive/format.ts';
import type { ArchiveReader, Found, SavedObject } from '../../archive/reader.ts';
import { SavedContents } from '../../archive/restore/contents.ts';
import { Failure } from '../failure.ts';
import type { Subject } from '../history/subject.ts';

export interface Source {
  readonly saved: SavedObject;
  readonly from: Found;
  /** Present if it is from its Namespace's record: the claims there that it mounts. */
  readonly claims?: SavedContents;
}

/** The latest copy of an object, in a record of its own or in its Namespace's. It never settles for an older one unasked. */
export async function findSource(
  subject: Subject,
  reader: ArchiveReader,
  uid: string | undefined,
): Promise<Source | undefined> {
  const { kind, address, own, around } = subject;
  const candidates = [...own, ...(await around())]
    .filter(({ latest }) => uid === undefined || latest.uid === uid)
    .sort((a, b) => b.latest.time - a.latest.time);
  for (const from of candidates) {
    try {
      if (own.includes(from)) return { saved: await ownCopy(subject, reader, from), from };
      const source = await copyInside(subject, reader, from);
      if (source) return source;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      const older = own.find(({ latest }) => latest.time < from.latest.time);
      const hint = older ? `. For the record before it, add --uid ${older.latest.uid}` : '';
      throw new Failure(`cannot restore ${objectName(kind, address)}: ${error.message}${hint}`);
    }
  }
  return undefined;
}

async function ownCopy(subject: Subject, reader: ArchiveReader, { latest }: Found): Promise<SavedObject> {
  const { kind, isServed, address } = subject;
  const [saved] = await reader.objectsIn(latest.path);
  const isAsNamed =
    saved?.metadata.name === address.name &&
    saved.metadata.namespace === address.namespace &&
    (!isServed || is(kind, saved.kind, groupOf(saved.apiVersion)));
  if (!isAsNamed) throw new Unreadable('Damaged', latest.path);
  if (!isServed) {
    throw new Failure(`the cluster does not serve ${saved.kind} in ${saved.apiVersion}. Install its CRD first`);
  }
  return saved;
}

async function copyInside({ kind, address }: Subject, reader: ArchiveReader, from: Found) {
  const contents = await SavedContents.read(reader, from, address.namespace ?? '');
  const saved = await contents.find({ ...kind, ...address });
  if (!saved && contents.defects[0]) throw contents.defects[0];
  return saved && { saved, from, claims: contents.claimsOf(saved) };
}
