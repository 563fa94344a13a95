import { resourceName, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { summarize, type ObjectSummary } from '../evaluate/summary.ts';
import type { Client } from '../kube/client.ts';
import { supports, type Catalog, type ServedKind } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';

export interface Item {
  readonly kind: Kind;
  readonly summary: ObjectSummary;
}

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

export interface Unread {
  readonly kind: Kind;
  readonly error: ApiError;
}

const LISTS_AT_ONCE = 4;
const MAX_READ = 200_000;
const MAX_KEPT = 20_000;
const LIVE_SAMPLES = 5;

/** The kinds that the namespace controller and the garbage collector work on, less those of APIs that are down. */
export function searchableKinds({ preferred, unavailable }: Catalog, namespace: string | undefined): ServedKind[] {
  return preferred.filter(
    (kind) =>
      supports(kind, 'list', 'delete') &&
      (kind.namespaced || namespace === undefined) &&
      !unavailable.includes(kind.apiVersion),
  );
}

/** Shows `visit` the metadata of every object of these kinds, until it gives false. Returns the kinds that failed. */
export async function visitAll(
  client: Client,
  kinds: readonly ServedKind[],
  namespace: string | undefined,
  visit: (kind: ServedKind, object: KubeObject) => boolean,
): Promise<Unread[]> {
  const unread: Unread[] = [];
  const remaining = [...kinds];
  const stop = new AbortController();
  const work = async () => {
    for (let kind = remaining.shift(); kind && !stop.signal.aborted; kind = remaining.shift()) {
      try {
        for await (const object of objects(client, kind, { namespace })) {
          if (!visit(kind, object)) stop.abort();
          if (isAborted(stop)) return;
        }
      } catch (error) {
        unread.push({ kind, error: toApiError(error) });
      }
    }
  };
  await Promise.all(Array.from({ length: LISTS_AT_ONCE }, work));
  return unread.sort((a, b) => resourceName(a.kind).localeCompare(resourceName(b.kind)));
}

function isAborted({ signal }: AbortController): boolean {
  return signal.aborted;
}

export async function inventoryOf(client: Client, catalog: Catalog, namespace: string | undefined): Promise<Inventory> {
  // Events hold nothing up, and can outnumber everything else.
  const kinds = searchableKinds(catalog, namespace).filter(({ kind }) => kind !== 'Event');
  const kept = new Map<string, Item>();
  const blocking = new Map<string, Item[]>();
  const samples = new Map<Kind, number>();
  let read = 0;
  const withinLimits = () => read < MAX_READ && kept.size < MAX_KEPT;

  const unread = await visitAll(client, kinds, namespace, (kind, object) => {
    read++;
    const { name, uid = name, deletionTimestamp, ownerReferences = [] } = object.metadata;
    const owners = ownerReferences.filter((owner) => owner.blockOwnerDeletion);
    const sampled = samples.get(kind) ?? 0;
    const wanted =
      owners.length > 0 || (namespace !== undefined && (Boolean(deletionTimestamp) || sampled < LIVE_SAMPLES));
    if (wanted && !kept.has(uid)) {
      const item = { kind, summary: summarize(kind, object) };
      kept.set(uid, item);
      if (!deletionTimestamp) samples.set(kind, sampled + 1);
      for (const owner of owners) {
        const dependents = blocking.get(owner.uid) ?? [];
        blocking.set(owner.uid, dependents);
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
