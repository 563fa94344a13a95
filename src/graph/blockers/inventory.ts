import { isEvent, resourceName } from '../../api/kind.ts';
import { searchableKinds, type ContentsQuery, type ContentsReader, type Unread } from '../contents/reader.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Catalog } from '../../kube/discovery.ts';

/** What one look through a namespace, or through the whole cluster, found. */
export interface Inventory {
  /** Everything that is terminating, and of each kind the first few of the rest. */
  readonly contents: readonly Item[];
  /** By an owner's uid, the dependents that its foreground deletion waits for. */
  readonly blocking: ReadonlyMap<string, readonly Item[]>;
  readonly unread: readonly Unread[];
  /** It stopped at a limit. */
  readonly truncated: boolean;
}

const MAX_READ = 200_000;
const MAX_KEPT = 20_000;
const LIVE_SAMPLES = 5;

export async function inventoryOf(
  reader: ContentsReader,
  catalog: Catalog,
  place: Omit<ContentsQuery, 'kinds'>,
): Promise<Inventory> {
  // Events hold nothing up, and can outnumber everything else.
  const kinds = searchableKinds(catalog, place.namespace).filter((kind) => !isEvent(kind));
  const kept = new Map<string, Item>();
  const blocking = new Map<string, Item[]>();
  const samples = new Map<string, number>();
  let read = 0;
  const withinLimits = () => read < MAX_READ && kept.size < MAX_KEPT;

  const unread = await reader.read({ ...place, kinds }, ({ kind, summary, blocks }) => {
    read++;
    const sampled = samples.get(resourceName(kind)) ?? 0;
    const isSample = summary.termination !== undefined || sampled < LIVE_SAMPLES;
    const wanted = blocks.length > 0 || (place.namespace !== undefined && isSample);
    if (wanted && !kept.has(summary.uid || summary.name)) {
      const item = { kind, summary };
      kept.set(summary.uid || summary.name, item);
      if (!summary.termination) samples.set(resourceName(kind), sampled + 1);
      for (const owner of blocks) {
        const dependents = blocking.get(owner) ?? [];
        blocking.set(owner, dependents);
        dependents.push(item);
      }
    }
    return withinLimits();
  });

  for (const dependents of blocking.values()) dependents.sort(inStableOrder);
  return { contents: [...kept.values()].sort(inStableOrder), blocking, unread, truncated: !withinLimits() };
}

/** Lists finish in any order. Status must not change when only that does. */
function inStableOrder(a: Item, b: Item): number {
  const key = ({ kind, summary }: Item) => `${kind.kind}.${kind.group} ${summary.namespace ?? ''} ${summary.name}`;
  return key(a) < key(b) ? -1 : 1;
}

export function describeUnread(unread: readonly Unread[]): string {
  const failed = unread.find(({ error }) => !error.forbidden);
  if (failed) return `cannot list ${resourceName(failed.kind)}: ${failed.error.message}`;
  const names = unread.slice(0, 3).map(({ kind }) => resourceName(kind));
  const more = unread.length > names.length ? ` and ${unread.length - names.length} more kinds` : '';
  return `the right to list ${names.join(', ')}${more} is missing`;
}
