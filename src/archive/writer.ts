import { exactJson } from '../kube/exact-json.ts';
import type { ApiObject } from '../kube/resource.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';
import { encode, type Cipher, type Description } from './format.ts';
import { nameFile, parsePath, type RecordFile } from './paths.ts';
import type { ArchiveStore } from './store.ts';

/** The archive did not do as it was asked. The message has the cause and the way out. */
export class ArchiveError extends Error {}

/** The store itself failed, with `cause`. */
export function storeFailure(store: ArchiveStore, verb: string, cause: unknown): ArchiveError {
  return new ArchiveError(`cannot ${verb} the archive in ${store.name}: ${store.explain(cause)}`, { cause });
}

/** An object as a line of a file. */
export interface Line {
  readonly json: string;
  readonly isSecret: boolean;
}

export function lineOf(object: ApiObject): Line {
  return { json: exactJson(object), isSecret: object.apiVersion === 'v1' && object.kind === 'Secret' };
}

/** Where a file goes, and on whose account. */
export type Destination = Omit<RecordFile, 'path' | 'time'> & { readonly policy: string };

export interface WriteOptions {
  readonly description?: Description;
  readonly time?: Instant;
  /** Gets the size of the file, whether or not that is stored. */
  readonly sizes?: number[];
}

/** All that the operator writes to the archive goes through here. */
export class ArchiveWriter {
  #lastTime = 0;

  constructor(
    readonly store: ArchiveStore,
    private readonly clock: Clock,
    private readonly encrypt?: Cipher,
  ) {}

  /** The time is what tells one object's files apart, and orders them. */
  nextTime(): Instant {
    return (this.#lastTime = Math.max(this.#lastTime + 1, Math.floor(this.clock.now())));
  }

  async write(
    destination: Destination,
    lines: readonly Line[],
    { description, time = this.nextTime(), sizes }: WriteOptions = {},
  ): Promise<RecordFile> {
    const { store, encrypt } = this;
    if (!store.isInCluster && !encrypt && lines.some(({ isSecret }) => isSecret)) {
      throw new ArchiveError(
        `a Secret is never written to ${store.name} in the clear. Give the operator --archive-recipient, an age public key`,
      );
    }
    const file = nameFile({ ...destination, time });
    const bytes = await encode(
      lines.map(({ json }) => json),
      description,
      encrypt,
    );
    sizes?.push(bytes.length);
    await store.put(file.path, bytes, destination.policy).catch((error: unknown) => {
      throw storeFailure(store, 'write to', error);
    });
    return file;
  }

  /** The files under one object's name, whoever wrote them. */
  async filesIn(folder: string): Promise<RecordFile[]> {
    const paths: string[] = [];
    try {
      for await (const path of this.store.list(folder)) paths.push(path);
    } catch (error) {
      throw storeFailure(this.store, 'read', error);
    }
    return paths.flatMap((path) => parsePath(path) ?? []);
  }

  /** Whether these files of one object are all still there. */
  async holds(files: readonly RecordFile[]): Promise<boolean> {
    const stored = new Set((files[0] ? await this.filesIn(files[0].folder) : []).map(({ path }) => path));
    return files.every(({ path }) => stored.has(path));
  }

  /** For files that a newer copy has replaced. One that stays does no harm, and expires with the rest. */
  async discard(files: readonly RecordFile[]): Promise<void> {
    for (const { path } of files) await this.store.remove(path).catch(() => undefined);
  }
}
