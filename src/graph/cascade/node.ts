import { textAt } from '../../api/json.ts';
import { CRD, is, isCrd, NAMESPACE, resourceName, type Kind, type Named } from '../../api/kind.ts';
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
  const isContainer = is(kind, 'Namespace') || isCrd(kind);
  return isContainer ? keyByName(kind, name) : undefined;
}

function keyByName({ kind }: Kind, name: string): string {
  return `${kind} ${name}`;
}

/** A volume names its claim and its reclaim policy in its spec. */
export function showsEdgesInBody(kind: Kind): boolean {
  return is(kind, 'PersistentVolume');
}

/** The key of the CRD behind a custom kind. */
export function crdKeyOf(kind: Kind): string {
  return keyByName(CRD, resourceName(kind));
}

/** Nothing for an object that holds nothing back and has no owner, which is most, unless its CRD may be deleted. */
export function nodeOf(source: Source, object: KubeObject, mayLoseCrd: boolean): Node | undefined {
  const { kind } = source;
  const { name, namespace, uid, ownerReferences, finalizers, deletionTimestamp } = object.metadata;
  if (!uid) return undefined;
  const holds = holdsOf(kind, object);
  if (!holds && !ownerReferences?.length && !mayLoseCrd) return undefined;
  const claim = showsEdgesInBody(kind) ? claimThatTakes(object) : undefined;
  const home = claim?.namespace ?? namespace;
  const containers = [
    ...(claim ? [packUid(claim.uid)] : []),
    // What a plain object in a Namespace owns lies in that Namespace too.
    ...(home !== undefined && (holds || !kind.namespaced) ? [keyByName(NAMESPACE, home)] : []),
    ...(mayLoseCrd ? [crdKeyOf(kind)] : []),
  ];
  return {
    source,
    name,
    namespace,
    home,
    holds,
    key: packUid(uid),
    owners: ownerReferences?.map((owner) => packUid(owner.uid)) ?? NONE,
    containers: containers.length > 0 ? containers : NONE,
    isTerminating: deletionTimestamp !== undefined,
    orphans: finalizers?.includes('orphan') ?? false,
  };
}

/** The claim whose deletion would reclaim this volume. */
export function claimThatTakes(volume: KubeObject): { uid: string; namespace: string; name: string } | undefined {
  const [uid, namespace, name = ''] = ['uid', 'namespace', 'name'].map((field) =>
    textAt(volume, 'spec', 'claimRef', field),
  );
  const isReclaimed = textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') !== 'Retain';
  // The claim of a released volume has gone already, and its Namespace takes nothing more.
  const hasClaim = uid && namespace && !['Released', 'Failed'].includes(textAt(volume, 'status', 'phase') ?? '');
  return isReclaimed && hasClaim ? { uid, namespace, name } : undefined;
}
