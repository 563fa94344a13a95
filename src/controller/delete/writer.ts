import { FIELD_MANAGER } from '../../api/annotation.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Propagation } from '../../api/schema.ts';
import { formatHold, VOLUME_HOLD, type VolumeHold } from '../../api/volume-hold.ts';
import { VOLUME } from '../../api/volume.ts';
import type { Client } from '../../kube/client.ts';
import { type ApiError, toApiError, Withdrawn } from '../../kube/errors.ts';
import { annotate, deleteVersion, removeFinalizers, setReclaimPolicy } from '../../kube/write/guarded.ts';
import type { Item, ObjectSummary } from '../../policy/evaluate/summary.ts';
import { DONE, failed, type FailedResult, NOT_YET, type Result } from '../../queue/result.ts';
import { monotonic } from '../../runtime/clock.ts';
import type { Instant } from '../../runtime/duration.ts';

/** The only code that writes to targets. `permitted` is asked at the last moment before a request leaves. */
export class Writer {
  inFlight = 0;
  lastAcceptedAt = -Infinity;

  constructor(private readonly client: Client) {}

  delete({ kind, summary }: Item, propagation: Propagation, permitted: () => boolean): Promise<Result> {
    return this.#track(deleteVersion(this.client, { resource: kind, version: summary, permitted }, propagation));
  }

  removeFinalizers({ kind, summary }: Item, finalizers: readonly string[], permitted: () => boolean): Promise<Result> {
    const present = summary.termination?.finalizers ?? [];
    return this.#track(
      removeFinalizers(this.client, { resource: kind, version: summary, permitted }, present, finalizers),
    );
  }

  /** `null` removes it. */
  annotate({ kind, summary }: Item, key: string, value: string | null, permitted: () => boolean): Promise<Result> {
    const write = { resource: kind, version: summary, permitted, fieldManager: FIELD_MANAGER };
    return this.#track(annotate(this.client, write, key, value));
  }

  /** Without a hold, its annotation is removed. */
  setHold(
    { metadata: { name, uid = '', resourceVersion = '' } }: KubeObject,
    reclaimPolicy: string,
    hold: VolumeHold | undefined,
    permitted: () => boolean,
  ): Promise<Result> {
    const write = { resource: VOLUME, version: { name, uid, resourceVersion }, permitted, fieldManager: FIELD_MANAGER };
    return this.#track(
      setReclaimPolicy(this.client, write, reclaimPolicy, VOLUME_HOLD, hold ? formatHold(hold) : null),
    );
  }

  /** In place of a DELETE, which would leave the disk behind. */
  reclaim({ name, uid, resourceVersion }: ObjectSummary, now: Instant, permitted: () => boolean): Promise<Result> {
    const ended = { since: now, until: now, reclaimPolicy: 'Retain', volumeUid: uid, claimUid: '' };
    const volume = { metadata: { name, uid, resourceVersion } };
    return this.setHold(volume, 'Delete', { phase: 'Reclaiming', ...ended }, permitted);
  }

  async #track(request: Promise<void>): Promise<Result> {
    this.inFlight++;
    try {
      await request;
      this.lastAcceptedAt = monotonic.now();
      return DONE;
    } catch (error) {
      return error instanceof Withdrawn ? NOT_YET : failed(causeOf(toApiError(error)), error);
    } finally {
      this.inFlight--;
    }
  }
}

function causeOf(error: ApiError): FailedResult['cause'] {
  if ((error.status === 404 || error.status === 409) && !error.byAdmission) return 'conflict';
  return error.overloaded ? 'unavailable' : 'refused';
}
