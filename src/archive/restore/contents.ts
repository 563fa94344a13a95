import pMap from 'p-map';
import { Unreadable } from '../format.ts';
import type { ArchiveReader, Found, SavedObject } from '../reader.ts';
import { arrange, itemOf, keyOf, supersedes, type Address, type Item } from './order.ts';
import type { Outcome } from './outcome.ts';
import type { Restorer } from './restorer.ts';

const AT_ONCE = 8;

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
    const { paths, defects } = await reader.contentsOf(found);
    const items = new Map<string, Item>();
    for (const path of paths) {
      try {
        const objects = await reader.objectsIn(path);
        for (const item of objects.map((object) => itemOf(path, object))) {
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
    for await (const [object] of this.#load(item ? [item] : [])) return object;
    return undefined;
  }

  /** Returns what it left to controllers to make. */
  async restore(
    restorer: Restorer,
    keep: boolean,
    report: (outcome: Outcome) => Promise<void>,
  ): Promise<readonly Item[]> {
    const { stages, derived } = arrange(this.items);
    for (const { uid } of stages.flat()) restorer.owners.expect(uid);
    for (const stage of stages) {
      for await (const objects of this.#load(stage)) {
        await pMap(objects, async (object) => report(await restorer.restore(object, { keep })), {
          concurrency: AT_ONCE,
        });
      }
    }
    return derived;
  }

  async *#load(items: readonly Item[]): AsyncGenerator<SavedObject[]> {
    const wanted = new Set(items.map(identify));
    for (const path of new Set(items.map((item) => item.path))) {
      yield (await this.reader.objectsIn(path)).filter((object) => wanted.delete(identify(itemOf(path, object))));
    }
  }
}

function identify(item: Item): string {
  return [item.path, keyOf(item), item.resourceVersion].join(' ');
}
