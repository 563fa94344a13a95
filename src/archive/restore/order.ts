import { at } from '../../api/json.ts';
import { groupOf, is, isBuiltIn } from '../../api/kind.ts';
import { controllerOf, type OwnerReference } from '../../api/object.ts';
import { isEphemeralClaim } from '../../api/volume.ts';
import { DERIVED_KINDS } from '../../graph/cascade/node.ts';
import { SECOND, type Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';
import type { RecordFile } from '../paths.ts';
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
  readonly isEphemeral: boolean;
  /** Its file is from after a teardown's first DELETE. */
  readonly isLate: boolean;
  /** So is the object itself. */
  readonly isLatecomer: boolean;
  readonly controller: OwnerReference | undefined;
  readonly belongsToPod: boolean;
  readonly hasSelector: boolean;
}

/**
 * What a Pod needs comes before what makes Pods. Custom resources follow what they own, or their controllers would make
 * it anew, a password included. What can refuse a write is last: a quota until its usage has been counted, a webhook
 * until its backend runs.
 */
const STAGES: readonly (readonly string[] | 'custom')[] = [
  ['Namespace', 'CustomResourceDefinition', 'StorageClass', 'PriorityClass', 'IngressClass'],
  ['ServiceAccount', 'ClusterRole', 'Role', 'LimitRange', 'NetworkPolicy', 'ConfigMap', 'PersistentVolume'],
  ['Secret', 'ClusterRoleBinding', 'RoleBinding', 'PersistentVolumeClaim', 'Service'],
  [],
  'custom',
  ['ResourceQuota', 'APIService', 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
];
const [OTHERS, CUSTOM] = [3, STAGES.indexOf('custom')];

/** `intactAt` is when a teardown began. */
export function itemOf({ path, time }: RecordFile, object: SavedObject, intactAt: Instant): Item {
  const { namespace, name, uid = '', resourceVersion, deletionTimestamp, creationTimestamp } = object.metadata;
  const { ownerReferences: [owner, ...otherOwners] = [] } = object.metadata;
  const kind = { group: groupOf(object.apiVersion), kind: object.kind };
  const isLate = time > intactAt;
  return {
    ...{ path, ...kind, namespace, name, uid, resourceVersion, isLate },
    isLatecomer: isLate && (parseTime(creationTimestamp) ?? -Infinity) + SECOND > intactAt,
    isEphemeral: isEphemeralClaim(kind, object),
    belongsToPod: owner?.kind === 'Pod' && otherOwners.length === 0,
    isTerminating: !!deletionTimestamp,
    controller: controllerOf(object),
    hasSelector: at(object, 'spec', 'selector') !== undefined,
  };
}

export type Address = Pick<Item, 'group' | 'kind' | 'name'> & { readonly namespace?: string | undefined };

export function keyOf({ group, kind, namespace = '', name }: Address): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

/** A teardown's finalizers empty, scale down and make anew. What counts is each object as it was before the first DELETE. */
export function supersedes(later: Item, earlier: Item | undefined): boolean {
  if (!earlier) return true;
  return later.isLate ? earlier.isTerminating && !later.isTerminating : earlier.isTerminating || !later.isTerminating;
}

/** The items to restore, in stages that follow one another, and those that a controller makes by itself. */
export function arrange(items: ReadonlyMap<string, Item>): { stages: Item[][]; derived: Item[] } {
  const byUid = new Map([...items.values()].map((item) => [item.uid, item]));
  const ownerOf = ({ controller }: Item) => controller && byUid.get(controller.uid);

  function isDerived(item: Item): boolean {
    if (is(item, 'ConfigMap')) return item.name === 'kube-root-ca.crt';
    if (is(item, 'Endpoints')) return items.get(keyOf({ ...item, kind: 'Service' }))?.hasSelector ?? false;
    // A finalizer may have started it, to clean up what is now to come back.
    if (item.isLatecomer && (is(item, 'Job', 'batch') || is(item, 'Pod'))) return true;
    // Such as a CiliumEndpoint or a ResourceClaim. A new Pod gets its own.
    if (item.isEphemeral || (item.belongsToPod && !isBuiltIn(item))) return true;
    const owner = ownerOf(item);
    if (is(item, 'Workload', 'kueue.x-k8s.io')) return !!owner;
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
