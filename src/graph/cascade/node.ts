import { textAt } from '../../api/json.ts';
import { is, isCustom, resourceName, type Kind, type Named } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { packUid } from '../../api/uid.ts';
import { holdsOf, type Holds } from './holds.ts';

/** A list or a watch of one kind. A policy goes only by the sources that it searches. */
export interface Source {
  readonly kind: Kind;
}

/** An object that another's deletion can take along. A key is a packed uid, or else one of those made below. */
export interface Node extends Named {
  readonly source: Source;
  readonly key: string;
  /** It goes once all of these have gone. */
  readonly owners: readonly string[];
  /** It goes with any of these, whatever the propagation policy: its Namespace, its CRD, or a volume's claim. */
  readonly containers: readonly string[];
  /** The namespace of its owners. For a volume, that of its claim. */
  readonly home: string | undefined;
  readonly isTerminating: boolean;
  /** Its own dependents outlast it. */
  readonly orphans: boolean;
  readonly holds: Holds | undefined;
}

const NONE: readonly string[] = [];

/** The key of a Namespace or a CRD, which hold their contents by name. Nothing for any other kind. */
export function containerKey(kind: Kind, name: string): string | undefined {
  const isContainer = is(kind, 'Namespace') || is(kind, 'CustomResourceDefinition', 'apiextensions.k8s.io');
  return isContainer ? `${kind.kind} ${name}` : undefined;
}

/** A volume names its claim and its reclaim policy in its spec. */
export function showsEdgesInBody(kind: Kind): boolean {
  return is(kind, 'PersistentVolume');
}

/** Nothing for an object that holds nothing back and has no owner, which is most. */
export function nodeOf(source: Source, object: KubeObject): Node | undefined {
  const { kind } = source;
  const { name, namespace, uid, ownerReferences, finalizers, deletionTimestamp } = object.metadata;
  if (!uid) return undefined;
  const holds = holdsOf(kind, object);
  if (!holds && !ownerReferences?.length) return undefined;
  const claim = showsEdgesInBody(kind) ? claimThatTakes(object) : undefined;
  const home = claim?.namespace ?? namespace;
  const containers = [
    ...(claim ? [packUid(claim.uid)] : []),
    ...(home === undefined ? [] : [`Namespace ${home}`]),
    ...(isCustom(kind) ? [`CustomResourceDefinition ${resourceName(kind)}`] : []),
  ];
  return {
    source,
    name,
    namespace,
    home,
    holds,
    key: packUid(uid),
    owners: ownerReferences?.map((owner) => packUid(owner.uid)) ?? NONE,
    // Only the dependents of a cluster-scoped object can lie outside its container.
    containers: holds || !kind.namespaced ? containers : NONE,
    isTerminating: deletionTimestamp !== undefined,
    orphans: finalizers?.includes('orphan') ?? false,
  };
}

function claimThatTakes(volume: KubeObject): { uid: string; namespace: string } | undefined {
  const [uid, namespace] = ['uid', 'namespace'].map((field) => textAt(volume, 'spec', 'claimRef', field));
  const isReclaimed = textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') !== 'Retain';
  // The claim of a released volume has gone already, and its Namespace takes nothing more.
  const hasClaim = uid && namespace && !['Released', 'Failed'].includes(textAt(volume, 'status', 'phase') ?? '');
  return isReclaimed && hasClaim ? { uid, namespace } : undefined;
}
