import type { Named } from '../../api/kind.ts';
import { hasHoldAnnotation } from '../../api/volume-hold.ts';
import { VOLUME, volumeOf, type Volume } from '../../api/volume.ts';
import type { Client } from '../../kube/client.ts';
import { objects } from '../../kube/list.ts';
import { objectsAmong } from '../contents/among.ts';

/** The volumes that carry a hold, or an annotation that was meant as one. Few do, so only those are read whole. */
export async function listHeldVolumes(client: Client): Promise<Volume[]> {
  const held: Volume[] = [];
  for await (const volume of objectsAmong(client, VOLUME, await heldNames(client), { whole: true })) {
    if (hasHoldAnnotation(volume)) held.push(volumeOf(volume));
  }
  return held;
}

export async function heldNames(client: Client): Promise<Named[]> {
  const names: Named[] = [];
  for await (const volume of objects(client, VOLUME)) {
    if (hasHoldAnnotation(volume)) names.push({ name: volume.metadata.name });
  }
  return names;
}
