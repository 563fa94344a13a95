import pMap from 'p-map';
import { textAt } from '../../api/json.ts';
import type { Kind, Named } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import { RESTORE_MANAGER } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import { formatHold, VOLUME_HOLD, type VolumeHold } from '../../api/volume-hold.ts';
import { CLAIM, isHeld, ownReclaimPolicy, VOLUME, volumeOf } from '../../api/volume.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError, unlessForbidden } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { amend } from '../../kube/write/records.ts';
import { monotonic, sleep } from '../../runtime/clock.ts';
import { HOUR, MINUTE, parseDuration, SECOND, type Instant } from '../../runtime/duration.ts';
import type { SavedObject } from '../reader.ts';
import { annotate, drop, type Caveat, type Manifest, type RestoreOptions } from './manifest.ts';
import { retrying, revise } from './retrying.ts';
import { formatTime } from '../../runtime/timestamp.ts';

/** With these, a new claim would pass for one that is bound, and end as Lost. */
const BINDING = [
  'pv.kubernetes.io/bind-completed',
  'pv.kubernetes.io/bound-by-controller',
  'volume.kubernetes.io/selected-node',
  'volume.kubernetes.io/storage-provisioner',
  'volume.beta.kubernetes.io/storage-provisioner',
];

/** On a claim until its volume is bound to it. Its removal has the binder look at the claim now, and not in 15 s. */
const AWAITS_VOLUME = 'kubesweep.io/awaits-volume';
/** A restore that is cut off can be run again for at least this long. */
const RESERVED_FOR = HOUR;
/** With no claim being bound meanwhile. */
const WAIT_FOR_BINDER = MINUTE;
/** A provisioner that has failed tries again. */
const WAIT_FOR_PROVISIONER = 2 * SECOND;
/** The volume has gone or changed since it was read, or the server is busy. */
const OVERTAKEN = [404, 409, 429];
const AT_ONCE = 8;

/** What is to become of a claim's data. */
export interface Data {
  readonly caveats: Caveat[];
  /** The volume to bind the claim to. No expiry can take it now. */
  readonly reserved?: string;
}

function lost(text: string): Caveat {
  return { text: `its data is not back: ${text}`, isLoss: true, lacksData: true };
}

function takenName(volume: string, until?: Instant): string {
  const place = `the volume ${volume}${until ? `, which is held until ${formatTime(until)}` : ''}`;
  return `a new claim has its name, and the data is in ${place}. Scale what uses that claim to 0, delete the claim, run this again, and scale up`;
}

/**
 * Binds a claim to the volume that it had. Each write is guarded by the volume's version, as an expiry's is, so only one of
 * the two wins. The reclaim policy stays Retain until the claim is bound: with Delete and the old uid, the data is destroyed.
 */
export class VolumeBinder {
  #lastProgress: number | undefined;
  /** The volumes that are bound again, each with the uid of its new claim. */
  readonly #bound = new Map<KubeObject, string | undefined>();

  constructor(
    private readonly client: Client,
    private readonly options: RestoreOptions,
  ) {}

  /** Call it before the claim is made. If its volume is not to be had, the manifest asks for a new one. */
  async reserve(manifest: Manifest, saved: SavedObject): Promise<Data> {
    drop(manifest.metadata.annotations, ...BINDING);
    const name = textAt(saved, 'spec', 'volumeName');
    if (!name) return { caveats: [] };
    const live: KubeObject | undefined = await get(this.client, CLAIM, saved.metadata).catch(unlessForbidden);
    if (live?.metadata.deletionTimestamp) return { caveats: [lost('its claim has yet to go')] };
    if (live?.metadata.uid === saved.metadata.uid) return { caveats: [] };
    const isElsewhere = live !== undefined && textAt(live, 'spec', 'volumeName') !== name;
    const isBound = !isElsewhere && textAt(live, 'status', 'phase') === 'Bound';
    try {
      const obstacle = await retrying(OVERTAKEN, () => this.#take(name, saved, live, isElsewhere));
      if (obstacle === undefined) {
        if (!live && !this.options.dryRun) annotate(manifest, AWAITS_VOLUME, name);
        return { caveats: [], reserved: name };
      }
      if (!live || isElsewhere) drop(manifest.spec, 'volumeName');
      if (!live) return { caveats: [lost(`${obstacle}, so it gets an empty one`)] };
      return {
        caveats: [lost(isElsewhere || isBound ? obstacle : `${obstacle}. Delete this claim, and run this again`)],
      };
    } catch (error) {
      if (!toApiError(error).forbidden) throw error;
      if (isBound) return { caveats: [] };
      const cause = `you may not get and patch its volume ${name}`;
      if (!isElsewhere && !this.options.emptyVolumes) {
        return { caveats: [lost(`${cause}, so it is Pending until somebody who may runs this again`)] };
      }
      drop(manifest.spec, 'volumeName');
      return { caveats: [lost(`${cause}, and it has another`)] };
    }
  }

  /** Gives the claim as it is afterwards. */
  async bind(claim: KubeObject, name: string): Promise<{ claim: KubeObject; caveats: Caveat[] }> {
    const { client } = this;
    if (textAt(claim, 'spec', 'volumeName') !== name) return { claim, caveats: [lost(takenName(name))] };
    if (!(await retrying(OVERTAKEN, () => this.#point(name, claim)))) {
      const text = `its volume ${name} was reclaimed meanwhile. Delete this claim, and run this again`;
      return { claim, caveats: [lost(text)] };
    }
    const volume = await this.#onceBound(VOLUME, { name });
    const isAwaiting = ({ metadata }: KubeObject) => valueOf(metadata.annotations, AWAITS_VOLUME) !== undefined;
    const woken = await revise(client, CLAIM, claim, (live) =>
      isAwaiting(live) ? { metadata: { annotations: { [AWAITS_VOLUME]: null } } } : undefined,
    );
    const bound = volume && (await this.#onceBound(CLAIM, claim.metadata));
    if (!volume || !bound) {
      const text = `Kubernetes has not bound it to its volume ${name}. See kubectl describe pv ${name}, and run this again`;
      return { claim: woken, caveats: [lost(text)] };
    }
    this.#bound.set(volume, bound.metadata.uid);
    return { claim: bound, caveats: [{ text: `it has its volume ${name} back` }] };
  }

  /** Call it only if all data is back. Whoever mends a partial restore may well delete a claim that has come back. */
  async endHolds(): Promise<void> {
    const end = ([volume, claimUid]: [KubeObject, string | undefined]) =>
      revise(this.client, VOLUME, volume, (live) => {
        const { hold, claim } = volumeOf(live);
        return hold?.phase === 'Restoring' && claim?.uid === claimUid
          ? holdPatch(hold.reclaimPolicy, undefined)
          : undefined;
      });
    // The operator ends one that is left over, when its time is up.
    await pMap(this.#bound, (one) => end(one).catch(() => undefined), { concurrency: AT_ONCE });
  }

  /** Says why the volume is not to be had. */
  async #take(name: string, saved: SavedObject, live: KubeObject | undefined, isElsewhere: boolean) {
    const { client } = this;
    const object = await get(client, VOLUME, { name });
    if (!object) return `its volume ${name} has gone`;
    const volume = volumeOf(object);
    const { claim, hold, phase, reclaimPolicy, metadata } = volume;
    if (live && claim?.uid === live.metadata.uid) return undefined;
    // A Failed volume is one that its provisioner could not remove.
    const isGoing = reclaimPolicy !== 'Retain' && phase !== 'Failed' && claim?.uid !== '';
    if (metadata.deletionTimestamp || isGoing) return `its volume ${name} is being reclaimed`;
    if (claim && !isSameName(claim, saved.metadata)) return `its volume ${name} is another claim's now`;
    const former = isHeld(volume) ? hold : undefined;
    if (isElsewhere && (!former || this.options.dryRun)) return takenName(name, former?.until);
    if (this.options.dryRun) return undefined;

    const now = client.clock.now();
    const unstarted = former?.phase === 'Deleting' ? parseDuration(former.deletion?.keepFor ?? '') : undefined;
    const reserved: VolumeHold = {
      phase: 'Restoring',
      since: now,
      until: Math.max(former?.until ?? now, now + Math.max(RESERVED_FOR, unstarted ?? 0)),
      reclaimPolicy: ownReclaimPolicy(volume),
      volumeUid: metadata.uid ?? '',
      claimUid: claim?.uid ?? '',
      deletion: former?.deletion,
    };
    await amend(client, VOLUME, object, holdPatch('Retain', reserved), RESTORE_MANAGER);
    if (reclaimPolicy !== 'Retain' && phase === 'Failed') await sleep(WAIT_FOR_PROVISIONER);
    return isElsewhere ? takenName(name, reserved.until) : undefined;
  }

  /** Writes the new claim's uid into the volume. Never to remove `claimRef` keeps any other claim from getting the data. */
  async #point(name: string, { metadata: { namespace, name: claimName, uid = '' } }: KubeObject): Promise<boolean> {
    const object = await get(this.client, VOLUME, { name });
    if (!object) return false;
    const { claim, hold, reclaimPolicy, metadata } = volumeOf(object);
    const isPointed = claim?.uid === uid;
    if (isPointed && (hold?.phase !== 'Restoring' || hold.claimUid === uid)) return true;
    if (!hold || reclaimPolicy !== 'Retain' || metadata.deletionTimestamp) return false;
    if (claim && !isSameName(claim, { namespace, name: claimName })) return false;
    const patch = holdPatch('Retain', { ...hold, claimUid: uid });
    const claimRef = { apiVersion: 'v1', kind: CLAIM.kind, namespace, name: claimName, uid, resourceVersion: null };
    await amend(this.client, VOLUME, object, { ...patch, spec: { claimRef } }, RESTORE_MANAGER);
    return true;
  }

  async #onceBound(kind: Kind, address: Named): Promise<KubeObject | undefined> {
    this.#lastProgress ??= monotonic.now();
    for (let looks = 0; ; looks++) {
      const object = await get(this.client, kind, address);
      if (textAt(object, 'status', 'phase') === 'Bound') {
        this.#lastProgress = monotonic.now();
        return object;
      }
      if (!object || monotonic.now() - this.#lastProgress > WAIT_FOR_BINDER) return undefined;
      await sleep(Math.min(SECOND, 50 * 2 ** looks));
    }
  }
}

function holdPatch(persistentVolumeReclaimPolicy: string, hold: VolumeHold | undefined) {
  const annotations = { [VOLUME_HOLD]: hold ? formatHold(hold) : null };
  return { metadata: { annotations }, spec: { persistentVolumeReclaimPolicy } };
}

function isSameName(a: Named, b: Named): boolean {
  return a.namespace === b.namespace && a.name === b.name;
}
