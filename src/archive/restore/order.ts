import { at } from '../../api/json.ts';
import { groupOf, is, isBuiltIn } from '../../api/kind.ts';
import { controllerOf, type OwnerReference } from '../../api/object.ts';
import { DERIVED_KINDS } from '../../graph/cascade/node.ts';
import type { SavedObject } from '../reader.ts';

/** As much of one saved object as its place in the order depends on. The rest stays in its file. */
export interface Item {
  readonly path: string;
  readonly group: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string | undefined;
  readonly isTerminating: boolean;
  readonly controller: OwnerReference | undefined;
  readonly hasSelector: boolean;
}

/**
 * What a Pod needs comes before what makes Pods. Custom resources follow what they own, or their controllers would make
 * it anew, a password included. A quota is last, since it refuses everything until its usage has been counted.
 */
const STAGES: readonly (readonly string[] | 'custom')[] = [
  ['Namespace', 'CustomResourceDefinition'],
  ['ServiceAccount', 'ClusterRole', 'Role', 'LimitRange', 'NetworkPolicy', 'ConfigMap'],
  ['Secret', 'RoleBinding', 'PersistentVolumeClaim', 'Service'],
  [],
  'custom',
  ['ResourceQuota'],
];
const [OTHERS, CUSTOM] = [3, STAGES.indexOf('custom')];

export function itemOf(path: string, object: SavedObject): Item {
  const { namespace, name, uid = '', resourceVersion, deletionTimestamp } = object.metadata;
  return {
    ...{ path, group: groupOf(object.apiVersion), kind: object.kind, namespace, name, uid, resourceVersion },
    isTerminating: !!deletionTimestamp,
    controller: controllerOf(object),
    hasSelector: at(object, 'spec', 'selector') !== undefined,
  };
}

export type Address = Pick<Item, 'group' | 'kind' | 'name'> & { readonly namespace?: string | undefined };

export function keyOf({ group, kind, namespace = '', name }: Address): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

/** What a teardown has begun to delete is saved again as it loses its finalizers. The earlier version is the whole one. */
export function supersedes(later: Item, earlier: Item | undefined): boolean {
  return !earlier || earlier.isTerminating || !later.isTerminating;
}

/** The items to restore, in stages that follow one another, and those that a controller makes by itself. */
export function arrange(items: ReadonlyMap<string, Item>): { stages: Item[][]; derived: Item[] } {
  const byUid = new Map([...items.values()].map((item) => [item.uid, item]));
  const ownerOf = ({ controller }: Item) => controller && byUid.get(controller.uid);

  function isDerived(item: Item): boolean {
    if (is(item, 'ConfigMap')) return item.name === 'kube-root-ca.crt';
    if (is(item, 'Endpoints')) return items.get(keyOf({ ...item, kind: 'Service' }))?.hasSelector ?? false;
    const owner = ownerOf(item);
    return !!owner && (is(item, 'Pod') || (isBuiltIn(owner) && isBuiltIn(item) && DERIVED_KINDS.includes(item.kind)));
  }

  function depthOf(item: Item): number {
    const chain = new Set<Item>();
    for (let owner = ownerOf(item); owner && !chain.has(owner); owner = ownerOf(owner)) chain.add(owner);
    return chain.size;
  }

  const derived: Item[] = [];
  const places = new Map<number, Item[]>();
  for (const item of items.values()) {
    const named = STAGES.findIndex((kinds) => kinds !== 'custom' && kinds.includes(item.kind));
    const stage = isBuiltIn(item) ? (named < 0 ? OTHERS : named) : CUSTOM;
    const place = stage + 1 / (2 + depthOf(item));
    if (isDerived(item)) derived.push(item);
    else if (!places.get(place)?.push(item)) places.set(place, [item]);
  }
  return { stages: [...places].sort(([a], [b]) => a - b).map(([, stage]) => stage), derived };
}
