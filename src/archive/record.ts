import { HOUR, parseDuration, SECOND, type Duration, type Instant } from '../runtime/duration.ts';
import { parsePath, type RecordFile } from './paths.ts';
import type { ArchiveStore } from './store.ts';

/** All the files of one uid, oldest first. */
export type ArchiveRecord = readonly RecordFile[];

/** From its copy to the DELETE of an object that nothing holds. */
const GOES_WITHIN = 5 * SECOND;
/** So the DELETE that relies on a `record` must leave within this time of it. */
export const DELETE_WITHIN = GOES_WITHIN - SECOND;
/** A copy that no DELETE has followed for this long is not about to be relied on. */
export const ABANDONED_AFTER = 2 * HOUR;

/** Holds no more than one object's files at a time. */
export async function* recordsIn(store: ArchiveStore, prefix: string): AsyncGenerator<ArchiveRecord> {
  const byUid = new Map<string, RecordFile[]>();
  const gathered = () => [...byUid.values()].map((files) => files.sort((a, b) => a.time - b.time));
  let folder: string | undefined;
  for await (const path of store.list(prefix)) {
    const file = parsePath(path);
    if (!file) continue;
    if (file.folder !== folder) {
      yield* gathered();
      byUid.clear();
      folder = file.folder;
    }
    const files = byUid.get(file.uid) ?? [];
    files.push(file);
    byUid.set(file.uid, files);
  }
  yield* gathered();
}

/** The files that hold the object itself. Without one, a copy was begun and never finished. */
export function copiesIn(record: ArchiveRecord): RecordFile[] {
  return record.filter(({ role }) => role === 'record' || role === 'pending');
}

/** Where policies disagree, the longest. */
export function keepForOf(record: ArchiveRecord): Duration {
  return record.reduce((longest, { keepFor }) => Math.max(longest, parseDuration(keepFor) ?? 0), 0);
}

export function isPending(record: ArchiveRecord): boolean {
  return record.some(({ role }) => role === 'pending');
}

/** Nothing while its object has not been seen to be gone. */
export function expiryOf(record: ArchiveRecord): Instant | undefined {
  const latest = record.at(-1);
  if (!latest) return undefined;
  if (latest.role === 'gone') return latest.time + keepForOf(record);
  if (copiesIn(record).length === 0) return latest.time + ABANDONED_AFTER;
  return isPending(record) ? undefined : latest.time + GOES_WITHIN + keepForOf(record);
}
