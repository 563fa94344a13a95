import pMap from 'p-map';
import { Unreadable } from '../format.ts';
import type { ArchiveReader, Found, SavedObject } from '../reader.ts';
import { arrange, itemOf, keyOf, supersedes, type Address, type Item } from './order.ts';
import type { Outcome } from './outcome.ts';
import type { Restorer } from './restorer.ts';
import { AT_ONCE } from './retrying.ts';
import { groupOf } from '../../api/kind.ts';
import { isClaim } from '../../api/volume.ts';
import { claimsMountedBy, mounts } from './workloads.ts';

/** What a record holds beside its root. Only one file's objects are in memory at a time, so it is read more than once. */
export class SavedContents {
  private constructor(
    private readonly reader: ArchiveReader,
    private readonly items: ReadonlyMap<string, Item>,
    /** The files that are lost. What the others hold can still come back. */
    readonly defects: readonly Unreadable[],
    /** What lies outside the one namespace that may be written to. */
    readonly outside: readonly Item[],
  ) {}

  /** Whoever can write to the store must not be able to plant, say, a ClusterRoleBinding among a Namespace's contents. */
  static async read(reader: ArchiveReader, found: Found, within: string | undefined): Promise<SavedContents> {
    const { files, intactAt, defects } = await reader.contentsOf(found);
    const items = new Map<string, Item>();
    for (const file of files) {
      try {
        const objects = await reader.objectsIn(file.path);
        for (const item of objects.map((object) => itemOf(file, object, intactAt))) {
          if (supersedes(item, items.get(keyOf(item)))) items.set(keyOf(item), item);
        }
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        defects.push(error);
      }
    }
    const outside = [...items.values()].filter(({ namespace }) => within !== undefined && namespace !== within);
    for (const item of outside) items.delete(keyOf(item));
    return new SavedContents(reader, items, defects, outside);
  }

  get isEmpty(): boolean {
    return this.items.size + this.defects.length + this.outside.length === 0;
  }

  async find(wanted: Address): Promise<SavedObject | undefined> {
    const item = this.items.get(keyOf(wanted));
    for await (const object of this.#load(item ? [item] : [])) return object;
    return undefined;
  }

  /** Without them, a StatefulSet that comes back by itself would make empty ones. */
  claimsOf(workload: SavedObject): SavedContents {
    const references = claimsMountedBy(workload);
    const claims = [...this.items].filter(([, item]) => isClaim(item) && mounts(references, item));
    return new SavedContents(this.reader, new Map(claims), references.length > 0 ? this.defects : [], []);
  }

  /** Returns what it left to controllers to make. */
  async restore(
    restorer: Restorer,
    keep: boolean,
    report: (outcome: Outcome) => Promise<void>,
  ): Promise<readonly Item[]> {
    const { stages, derived } = arrange(this.items);
    restorer.missing.isIncomplete = this.defects.length > 0;
    for (const { uid } of stages.flat()) restorer.owners.expect(uid);
    async function restore(object: SavedObject): Promise<void> {
      const outcome = await restorer.restore(object, { keep });
      if (outcome) await report(outcome);
    }
    for (const stage of stages) await pMap(this.#load(stage), restore, { concurrency: AT_ONCE });
    return derived;
  }

  async *#load(items: readonly Item[]): AsyncGenerator<SavedObject> {
    const wanted = new Set(items.map((item) => identify(item.path, item, item.resourceVersion)));
    for (const path of new Set(items.map((item) => item.path))) {
      yield* (await this.reader.objectsIn(path)).filter(({ apiVersion, kind, metadata }) =>
        wanted.delete(identify(path, { ...metadata, group: groupOf(apiVersion), kind }, metadata.resourceVersion)),
      );
    }
  }
}

function identify(path: string, address: Address, resourceVersion: string | undefined): string {
  return [path, keyOf(address), resourceVersion].join(' ');
}
