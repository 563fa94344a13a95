import { at, textAt } from '../../api/json.ts';
import { builtInKind, is, type Kind } from '../../api/kind.ts';
import { VOLUME_NOT_SAVED } from '../../api/record.ts';
import type { SavedObject } from '../reader.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { drop, type Caveat, type Manifest } from './manifest.ts';

const VOLUME = builtInKind('PersistentVolume');

/** With these, a new claim would pass for one that is bound, and end as Lost. */
const BINDING = [
  'pv.kubernetes.io/bind-completed',
  'pv.kubernetes.io/bound-by-controller',
  'volume.kubernetes.io/selected-node',
  'volume.kubernetes.io/storage-provisioner',
  'volume.beta.kubernetes.io/storage-provisioner',
];

/** Points a claim at its volume if that has outlasted it, and otherwise lets it get a new one. */
export async function rebind(client: Client, manifest: Manifest, saved: SavedObject, kind: Kind): Promise<Caveat[]> {
  if (is(kind, 'PersistentVolume')) {
    drop(at(manifest, 'spec', 'claimRef'), 'uid', 'resourceVersion');
    return [{ text: `${VOLUME_NOT_SAVED}, so it works only if the storage behind it is still there`, isLoss: true }];
  }
  if (!is(kind, 'PersistentVolumeClaim')) return [];
  drop(manifest.metadata.annotations, ...BINDING);
  const name = textAt(saved, 'spec', 'volumeName');
  if (!name) return [{ text: `it was not bound to a volume, so nothing is lost, though ${VOLUME_NOT_SAVED}` }];

  const unbind = (text: string): Caveat[] => {
    drop(manifest.spec, 'volumeName');
    return [{ text: `${VOLUME_NOT_SAVED}, and ${text}, so it gets an empty one`, isLoss: true }];
  };
  try {
    const volume = await get(client, VOLUME, { name });
    const holder = at(volume, 'spec', 'claimRef');
    const isOurs = ['namespace', 'name'].every((field) => at(holder, field) === at(saved.metadata, field));
    const isReleased = at(holder, 'uid') === saved.metadata.uid;
    const isGoing =
      at(volume, 'metadata', 'deletionTimestamp') !== undefined ||
      (isReleased && at(volume, 'spec', 'persistentVolumeReclaimPolicy') !== 'Retain');
    if (!volume || isGoing) return unbind(`its volume ${name} ${volume ? 'is being reclaimed' : 'has gone'}`);
    if (holder && !isOurs) return unbind(`its volume ${name} is another claim's now`);
    const text = `${VOLUME_NOT_SAVED}, but its volume ${name} is still there`;
    if (!isReleased) return [{ text }];
    const patch = `kubectl patch pv ${name} -p '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}'`;
    return [{ text: `${text}. To bind it again: ${patch}`, isLoss: true }];
  } catch (error) {
    if (!toApiError(error).forbidden) throw error;
    return unbind(`you may not read its volume ${name}`);
  }
}
