import { textAt } from '../../api/json.ts';
import { is, type Kind } from '../../api/kind.ts';
import { controllerOf } from '../../api/object.ts';
import { isEphemeralClaim } from '../../api/volume.ts';
import type { SavedObject } from '../reader.ts';
import { hasFinished, type Caveat } from './manifest.ts';

const SNAPSHOT_GROUPS = ['snapshot.storage.k8s.io', 'groupsnapshot.storage.k8s.io'];

/** Why an object is not made again. */
export function omissionOf(saved: SavedObject, kind: Kind): Caveat | undefined {
  if (kind.namespaced && SNAPSHOT_GROUPS.includes(kind.group)) {
    const content = textAt(saved, 'status', 'boundVolumeSnapshotContentName');
    const where = content ? `. If its class retains, the old one is in the VolumeSnapshotContent ${content}` : '';
    return { text: `made again, it would not be the snapshot that it was${where}`, isLoss: true };
  }
  // A Job can be suspended, and nothing else that has run.
  if (!is(kind, 'Job', 'batch') && hasFinished(saved, kind)) return { text: 'it had finished, and would run again' };
  if (isEphemeralClaim(kind, saved)) return { text: 'its Pod gets a new one, and refuses any other' };
  return is(kind, 'Pod') && controllerOf(saved) ? { text: 'its controller makes it' } : undefined;
}
