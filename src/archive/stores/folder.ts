import { mkdir, open, readdir, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { at } from '../../api/json.ts';
import { messageOf } from '../../api/fault.ts';
import { PARTIAL, type ArchiveStore } from '../store.ts';

/** Of a folder of one object. Nothing lies deeper, so a list never wanders through what else is on the volume. */
const DEPTH = 3;

/** Files in a folder, which only their owner may read. */
export class FolderStore implements ArchiveStore {
  readonly isInCluster = false;

  constructor(
    readonly name: string,
    private readonly root: string,
  ) {}

  async put(path: string, bytes: Buffer): Promise<void> {
    const file = join(this.root, path);
    const firstMade = await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    try {
      await flush(file + PARTIAL, bytes);
      await rename(file + PARTIAL, file);
    } catch (error) {
      await rm(file + PARTIAL, { force: true });
      throw error;
    }
    // A new name is on the disk only once the folder that holds it is.
    for (let made = file; made.length >= (firstMade ?? file).length; made = dirname(made)) await flush(dirname(made));
  }

  get(path: string): Promise<Buffer | undefined> {
    return readFile(join(this.root, path)).catch(unless('ENOENT'));
  }

  async *list(prefix: string): AsyncGenerator<string> {
    const entries = await readdir(join(this.root, prefix), { withFileTypes: true }).catch(unless('ENOENT'));
    const isLast = prefix.split('/').length > DEPTH;
    for (const entry of entries ?? []) {
      if (isLast && entry.isFile()) yield prefix + entry.name;
      // This passes over `lost+found`, which only root may read.
      else if (!isLast && entry.isDirectory() && /^[\w.-]+$/.test(entry.name)) {
        yield* this.list(`${prefix}${entry.name}/`);
      }
    }
  }

  async remove(path: string): Promise<void> {
    await rm(join(this.root, path), { force: true });
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
      await rmdir(join(this.root, folder)).catch(unless('ENOTEMPTY', 'EEXIST', 'ENOENT'));
    }
  }

  explain(error: unknown): string {
    const cause = messageOf(error).replace(/, .*/s, '');
    return `${cause}. It must be a folder that this user may read and write, on a volume with room`;
  }
}

async function flush(path: string, bytes?: Buffer): Promise<void> {
  const handle = await open(path, bytes ? 'w' : 'r', 0o600);
  try {
    if (bytes) await handle.writeFile(bytes);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

function unless(...harmless: readonly unknown[]) {
  return (error: unknown): undefined => {
    if (!harmless.includes(at(error, 'code'))) throw error;
  };
}
