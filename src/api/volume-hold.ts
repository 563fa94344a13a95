import { type Instant, parseDuration } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { jsonOn } from './annotation.ts';
import { at, textAt } from './json.ts';
import { valueOf } from './labels.ts';
import type { KubeObject } from './object.ts';
import type { Reference } from './status.ts';

/* This is a stored format: docs/reference/formats.md. Every later release reads what this one writes. */

export const VOLUME_HOLD = 'kubesweep.io/volume-hold';
const VERSION = 1;

/**
 * `Deleting`: the object of its record has yet to be seen gone. `Held`: its time runs. `Restoring`: a restore has taken it.
 * `Reclaiming`: it has ended, and the provisioner is to remove the volume.
 */
const PHASES = ['Deleting', 'Held', 'Restoring', 'Reclaiming'] as const;

/** Why a volume has the reclaim policy Retain, and how that ends. */
export interface VolumeHold {
  readonly phase: (typeof PHASES)[number];
  /** When it entered that phase. */
  readonly since: Instant;
  /** The data stays at least until then. */
  readonly until: Instant;
  /** What the volume had before. */
  readonly reclaimPolicy: string;
  readonly volumeUid: string;
  readonly claimUid: string;
  /** Absent if no policy with an archive placed it. */
  readonly deletion?: HoldingDeletion | undefined;
}

/** The deletion that a volume was held for. */
export interface HoldingDeletion {
  readonly policy: string;
  readonly keepFor: string;
  /** The object that the policy deletes. Its uid names its record in the archive. */
  readonly record: Reference & { readonly uid: string };
  /** No DELETE that relies on the hold leaves after this. */
  readonly deleteBy: Instant;
  readonly teardown: boolean;
}

export function formatHold({ phase, since, until, reclaimPolicy, volumeUid, claimUid, deletion }: VolumeHold): string {
  return JSON.stringify({
    ...{ phase, since: formatTime(since), until: formatTime(Math.ceil(until / 1000) * 1000) },
    ...{ reclaimPolicy, volumeUid, claimUid },
    ...(deletion && { ...deletion, deleteBy: formatTime(deletion.deleteBy) }),
    version: VERSION,
  });
}

export function hasHoldAnnotation({ metadata }: KubeObject): boolean {
  return valueOf(metadata.annotations, VOLUME_HOLD) !== undefined;
}

/** Nothing if it is damaged, of a later version, or copied from another volume. */
export function holdOn(volume: KubeObject): VolumeHold | undefined {
  const json = jsonOn(volume, VOLUME_HOLD);
  const phase = PHASES.find((known) => known === at(json, 'phase'));
  const [since, until] = ['since', 'until'].map((key) => parseTime(at(json, key)));
  const [reclaimPolicy, volumeUid, claimUid] = ['reclaimPolicy', 'volumeUid', 'claimUid'].map((key) =>
    textAt(json, key),
  );
  if (at(json, 'version') !== VERSION || !volumeUid || volumeUid !== volume.metadata.uid) return undefined;
  if (!phase || since === undefined || until === undefined || !reclaimPolicy || claimUid === undefined) {
    return undefined;
  }
  const deletion = deletionIn(json);
  if (!deletion && (phase === 'Deleting' || phase === 'Held')) return undefined;
  return { phase, since, until, reclaimPolicy, volumeUid, claimUid, deletion };
}

function deletionIn(json: unknown): HoldingDeletion | undefined {
  const [policy, keepFor = ''] = ['policy', 'keepFor'].map((key) => textAt(json, key));
  const [apiVersion, kind, namespace, name, uid] = ['apiVersion', 'kind', 'namespace', 'name', 'uid'].map((key) =>
    textAt(json, 'record', key),
  );
  const deleteBy = parseTime(at(json, 'deleteBy'));
  if (!policy || !parseDuration(keepFor) || deleteBy === undefined) return undefined;
  const teardown = at(json, 'teardown');
  if (!apiVersion || !kind || !name || !uid || typeof teardown !== 'boolean') return undefined;
  const record = { apiVersion, kind, ...(namespace && { namespace }), name, uid };
  return { policy, keepFor, record, deleteBy, teardown };
}
