import type { Named } from '../api/kind.ts';
import type { HoldingDeletion, VolumeHold } from '../api/volume-hold.ts';
import { isHeld, type Volume } from '../api/volume.ts';
import { listFreezes } from '../cache/freezes.ts';
import { describeFreeze, freezeOn } from '../decide/freezes.ts';
import { listHeldVolumes } from '../graph/volumes/held.ts';
import { nextStep } from '../graph/volumes/next-step.ts';
import type { Client } from '../kube/client.ts';
import { unlessForbidden } from '../kube/errors.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';

/** A volume that carries a hold, for people to read. Of a hold that cannot be read, only `message` tells. */
export interface HeldVolume {
  readonly name: string;
  readonly claim?: Named;
  readonly storageBytes: number;
  readonly phase?: VolumeHold['phase'];
  /** The data stays at least until then. */
  readonly until?: string;
  readonly policy?: string;
  /** The object whose restore brings the data back. */
  readonly record?: HoldingDeletion['record'];
  readonly message: string;
}

export function reportOnHold(volume: Volume, freezes: readonly Freeze[], now: Instant): HeldVolume {
  const { metadata, claim, bytes, hold } = volume;
  const step = nextStep(volume, now);
  const until = hold && isHeld(volume) ? Math.max(hold.until, (step.is === 'wait' && step.until) || 0) : undefined;
  return {
    name: metadata.name,
    ...(claim && { claim: { namespace: claim.namespace, name: claim.name } }),
    storageBytes: bytes,
    ...(hold && { phase: hold.phase }),
    ...(until !== undefined && { until: formatTime(until) }),
    ...(hold?.deletion && { policy: hold.deletion.policy, record: hold.deletion.record }),
    message: step.is === 'reclaim' ? `${step.why}, ${whoReclaims(freezeOn(freezes, claim?.namespace, now))}` : step.why,
  };
}

function whoReclaims(freeze: Freeze | undefined): string {
  return freeze
    ? `but it stays because of ${describeFreeze(freeze)}`
    : 'so an operator that may patch volumes destroys its data';
}

/** Those that end first come first. Nothing if the user may not list volumes. */
export async function heldVolumes(client: Client): Promise<HeldVolume[] | undefined> {
  const volumes = await listHeldVolumes(client).catch(unlessForbidden);
  const freezes = volumes?.length ? await listFreezes(client).catch(() => []) : [];
  const held = volumes?.map((volume) => reportOnHold(volume, freezes, client.clock.now()));
  return held?.sort((a, b) => (a.until ?? '').localeCompare(b.until ?? ''));
}
