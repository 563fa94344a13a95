import { at, isRecord, textAt } from './json.ts';
import { builtInKind, is, type Kind } from './kind.ts';
import { controllerOf, type KubeObject } from './object.ts';
import { parseQuantity } from './quantity.ts';
import { holdOn, type VolumeHold } from './volume-hold.ts';

export const VOLUME = builtInKind('PersistentVolume');
export const CLAIM = builtInKind('PersistentVolumeClaim');

/** One version of a PersistentVolume, as far as the fate of its data goes. */
export interface Volume extends KubeObject {
  readonly phase: string;
  readonly reclaimPolicy: string;
  /** Its uid is empty while the volume is only reserved for that name. */
  readonly claim: { readonly namespace: string; readonly name: string; readonly uid: string } | undefined;
  readonly bytes: number;
  readonly hold: VolumeHold | undefined;
}

export function volumeOf(object: KubeObject): Volume {
  const [namespace, name, uid = ''] = ['namespace', 'name', 'uid'].map((key) =>
    textAt(object, 'spec', 'claimRef', key),
  );
  return {
    metadata: { ...object.metadata, managedFields: undefined },
    phase: textAt(object, 'status', 'phase') ?? '',
    reclaimPolicy: textAt(object, 'spec', 'persistentVolumeReclaimPolicy') ?? '',
    claim: namespace && name ? { namespace, name, uid } : undefined,
    bytes: parseQuantity(textAt(object, 'spec', 'capacity', 'storage') ?? '') ?? 0,
    hold: holdOn(object),
  };
}

export function isVolume(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return is(kind, VOLUME.kind);
}

export function isClaim(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return is(kind, CLAIM.kind);
}

/** Its claim has gone. */
export function isReleased({ phase }: Volume): boolean {
  return phase === 'Released' || phase === 'Failed';
}

/** It has a hold for its present claim, and that keeps its data. */
export function isHeld({ hold, claim, reclaimPolicy }: Volume): boolean {
  return reclaimPolicy === 'Retain' && hold !== undefined && hold.claimUid === claim?.uid;
}

/** The reclaim policy that it would have without kubesweep. */
export function ownReclaimPolicy(volume: Volume): string {
  return volume.hold && isHeld(volume) ? volume.hold.reclaimPolicy : volume.reclaimPolicy;
}

export function capacityOf(volumes: readonly Volume[]): number {
  return volumes.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** The claim of a generic ephemeral volume. Its data is meant to end with its Pod. */
export function isEphemeralClaim(kind: Pick<Kind, 'kind' | 'group'>, object: KubeObject): boolean {
  const owner = isClaim(kind) ? controllerOf(object) : undefined;
  return owner?.kind === 'Pod' && object.metadata.name.startsWith(`${owner.name ?? ''}-`);
}

/** The fields that name the storage, in each source of a volume that has them. */
const NAMING_FIELDS = [
  ...['driver', 'volumeHandle', 'path', 'server', 'volumeID', 'pdName', 'diskURI', 'shareName', 'volumePath'],
  ...['pool', 'image', 'iqn', 'lun', 'wwids', 'targetWWNs'],
];

/** Two volumes with the same handle stand for the same storage. */
export function handleOf(volume: KubeObject): string | undefined {
  const spec = at(volume, 'spec');
  for (const [type, source] of Object.entries(isRecord(spec) ? spec : {})) {
    const names = NAMING_FIELDS.map((field) => at(source, field));
    if (names.every((name) => name === undefined)) continue;
    // The same path on another node is other storage.
    return JSON.stringify(type === 'local' || type === 'hostPath' ? [names, at(spec, 'nodeAffinity')] : names);
  }
  return undefined;
}
