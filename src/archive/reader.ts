import type { KubeObject } from '../api/object.ts';
import { parseJson } from '../kube/client.ts';
import { parseExactly } from '../kube/exact-json.ts';
import { isApiObject, type ApiObject } from '../kube/resource.ts';
import type { Instant } from '../runtime/duration.ts';
import { decode, Unreadable, type Cipher, type ContentsHeader, type Decoded, type Description } from './format.ts';
import { nameFile, parsePath, type RecordFile } from './paths.ts';
import { copiesIn, recordsIn, type ArchiveRecord } from './record.ts';
import type { ArchiveStore } from './store.ts';
import { storeFailure } from './writer.ts';

export type SavedObject = KubeObject & { readonly apiVersion: string; readonly kind: string };

/** A record that has a copy of its object. */
export interface Found {
  readonly record: ArchiveRecord;
  readonly latest: RecordFile;
}

/** Throws Unreadable for a fault in one file, and ArchiveError for one in the store. */
export class ArchiveReader {
  constructor(
    readonly store: ArchiveStore,
    private readonly decrypt?: Cipher,
  ) {}

  /** Newest first. */
  async find(prefix: string): Promise<Found[]> {
    const found: Found[] = [];
    try {
      for await (const record of recordsIn(this.store, prefix)) {
        const latest = copiesIn(record).at(-1);
        if (latest) found.push({ record, latest });
      }
    } catch (error) {
      throw storeFailure(this.store, 'read', error);
    }
    return found.sort((a, b) => b.latest.time - a.latest.time);
  }

  /** Needs no key. */
  async describe(file: RecordFile): Promise<Omit<Decoded, 'record'> & { readonly record: Description }> {
    const { record, ...decoded } = await this.#open(file.path);
    const isInPlace = record && nameFile({ ...file, uid: record.object.uid }).path === file.path;
    if (!isInPlace) throw new Unreadable('Damaged', file.path);
    return { ...decoded, record };
  }

  async objectsIn(path: string): Promise<SavedObject[]> {
    const lines = await (await this.#open(path)).lines(this.decrypt);
    return lines.map((line) => {
      const object = parseObject(line);
      if (!object) throw new Unreadable('Damaged', path);
      return object;
    });
  }

  /**
   * The files with a Namespace's contents, oldest first: those of its latest copy, and of every copy that a teardown went by.
   * The files up to `intactAt` are from before the first DELETE. `defects` are the earlier copies that cannot say which they were.
   */
  async contentsOf({
    record,
    latest,
  }: Found): Promise<{ files: RecordFile[]; intactAt: Instant; defects: Unreadable[] }> {
    const paths = new Set<string>();
    let last: ContentsHeader | undefined;
    const defects: Unreadable[] = [];
    for (const copy of copiesIn(record)) {
      try {
        const { contents } = (await this.describe(copy)).record;
        if (contents && (copy === latest || contents.teardown)) {
          for (const name of contents.files) paths.add(copy.folder + name);
          last = contents;
        }
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        defects.push(error);
      }
    }
    const files = [...paths].sort().flatMap((path) => parsePath(path) ?? []);
    // A record that does not say when its teardown began has each object's first version from before then.
    const intactAt = last?.teardown ? (last.intact?.at ?? files[0]?.time ?? Infinity) : Infinity;
    return { files, intactAt, defects };
  }

  async #open(path: string): Promise<Decoded> {
    const bytes = await this.store.get(path).catch((error: unknown) => {
      throw storeFailure(this.store, 'read', error);
    });
    return decode(path, bytes);
  }
}

function parseObject(line: string): SavedObject | undefined {
  try {
    const object = parseJson<Partial<ApiObject>>(line, parseExactly);
    const { apiVersion, kind } = object;
    return isApiObject(object) && apiVersion && kind ? { ...object, apiVersion, kind } : undefined;
  } catch {
    return undefined;
  }
}
