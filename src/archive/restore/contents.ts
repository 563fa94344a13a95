import pMap from 'p-map';
import { Unreadable } from '../format.ts';
import type { ArchiveReader, Found, SavedObject } from '../reader.ts';
import { arrange, itemOf, keyOf, supersedes, type Item } from './order.ts';
import type { Outcome } from './outcome.ts';
import type { Restorer } from './restorer.ts';

const AT_ONCE = 8;

/** What a Namespace's record holds. Only one file's objects are in memory at a time, so it is read more than once. */
export class SavedContents {
  private constructor(
    private readonly reader: ArchiveReader,
    private readonly items: ReadonlyMap<string, Item>,
    /** The files that are lost. What the others hold can still come back. */
    readonly defects: readonly Unreadable[],
  ) {}

  static async read(reader: ArchiveReader, found: Found, namespace: string): Promise<SavedContents> {
    const { paths, defects } = await reader.contentsOf(found);
    const items = new Map<string, Item>();
    for (const path of paths) {
      try {
        const objects = await reader.objectsIn(path);
        if (objects.some(({ metadata }) => metadata.namespace !== namespace)) throw new Unreadable('Damaged', path);
        for (const item of objects.map((object) => itemOf(path, object))) {
          if (supersedes(item, items.get(keyOf(item)))) items.set(keyOf(item), item);
        }
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        defects.push(error);
      }
    }
    return new SavedContents(reader, items, defects);
  }

  async find(wanted: Pick<Item, 'group' | 'kind' | 'name'>): Promise<SavedObject | undefined> {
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
    for await (const outcome of restorer.adopt()) await report(outcome);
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
