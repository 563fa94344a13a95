import { at, isRecord, textAt } from '../../api/json.ts';
import { is, type Kind } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import { RESTORE_MANAGER } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import { releaseTagOf } from '../../api/release.ts';
import { isClaim } from '../../api/volume.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get, lookUp } from '../../kube/list.ts';
import { create } from '../../kube/write/records.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import type { SavedObject } from '../reader.ts';
import { Adoptions, AWAITS_OWNER } from './adoptions.ts';
import { compare, fillInDefaultAccount, isDefaultAccount, spare } from './existing.ts';
import { placeOfKeepMark } from './keep-mark.ts';
import { handBack, soleManagerOf } from './managers.ts';
import { annotate, drop, manifestOf, type Caveat, type Manifest, type RestoreOptions } from './manifest.ts';
import type { Outcome } from './outcome.ts';
import type { Owners } from './owners.ts';
import { RESTORED_RECORD } from './releases.ts';
import { retrying, revise } from './retrying.ts';
import { giveUpAddress } from './services.ts';
import { VolumeBinder, type Data } from './volumes.ts';
import { startFor, STOPPED } from './workloads.ts';

/** One object to make. With `keep` it gets a keep mark. */
export interface Task {
  readonly saved: SavedObject;
  readonly kind: Kind;
  readonly keep: boolean;
}

export type Made = Omit<Outcome, 'object'>;

/** It was refused while an owner had yet to come back. */
export class RefusedAsOrphan extends Error {}

/** Makes one saved object again, or finishes what an earlier run began. It overwrites nothing. */
export class Maker {
  readonly adoptions: Adoptions;
  readonly volumes: VolumeBinder;

  constructor(
    private readonly client: Client,
    private readonly owners: Owners,
    private readonly options: RestoreOptions,
  ) {
    this.adoptions = new Adoptions(client, owners);
    this.volumes = new VolumeBinder(client, options);
  }

  /** `stop` is laid over its spec. */
  async make(task: Task, stop?: object): Promise<Made> {
    const { client } = this;
    const { saved, kind, keep } = task;
    const { name, uid = '' } = saved.metadata;
    const { manifest, caveats } = manifestOf(saved, kind);
    const owners = await this.owners.resolve(saved);
    const data = isClaim(kind) ? await this.#reserve(manifest, saved) : { caveats: [] };
    caveats.push(...owners.caveats);
    if (owners.references.length > 0) manifest.metadata.ownerReferences = owners.references;
    // No policy deletes the ServiceAccount `default`.
    const isMarked = keep && !isDefaultAccount(kind, name);
    if (isMarked) annotate(manifest, KEEP, 'true', placeOfKeepMark(kind));
    if (stop) {
      manifest.spec = { ...(isRecord(manifest.spec) && manifest.spec), ...stop };
      annotate(manifest, STOPPED, uid);
    }
    if (this.options.dryRun) return { result: 'restored', caveats: [...caveats, ...data.caveats], manifest };

    if (owners.isWaiting) annotate(manifest, AWAITS_OWNER, uid);
    const isRecordOfHelm = releaseTagOf(kind, saved)?.role === 'record';
    if (isRecordOfHelm) annotate(manifest, RESTORED_RECORD, 'true');
    // What restore adds must not become the field of a manager that would drop it at its next apply.
    const isAsSaved = !isMarked && !stop && !owners.isWaiting && !isClaim(kind) && caveats.length === 0;
    const manager = (isAsSaved ? soleManagerOf(saved) : undefined) ?? RESTORE_MANAGER;
    const created = await this.#create(manifest, kind, manager, caveats).catch((error: unknown) => {
      throw owners.isWaiting && !toApiError(error).overloaded ? new RefusedAsOrphan(toApiError(error).message) : error;
    });
    this.owners.arrived(uid, created.live.metadata.deletionTimestamp ? undefined : created.live.metadata.uid);
    const changed = created.isNew ? created.live : await this.#complete(task, manifest, created.live, !stop);
    const binding = data.reserved ? await this.volumes.bind(changed ?? created.live, data.reserved) : undefined;
    const live = binding?.claim ?? changed ?? created.live;

    const isSpared = !changed && isMarked && (await spare(client, live, kind, uid));
    const awaitsOwner = this.adoptions.consider(kind, saved, live, owners.isWaiting);
    const managers = awaitsOwner ? [] : await handBack(client, kind, live, saved);
    const remarks = [...data.caveats, ...(binding?.caveats ?? []), ...managers];
    if (changed) return { result: 'restored', caveats: [...caveats, ...remarks], isMarked };
    return { result: 'exists', caveats: [...compare(manifest, live, kind), ...remarks], isMarked: isSpared };
  }

  /** A claim that gets a new volume would stay Pending for a source that has gone. */
  async #reserve(manifest: Manifest, saved: SavedObject): Promise<Data> {
    const data = await this.volumes.reserve(manifest, saved);
    const source = at(manifest, 'spec', 'dataSourceRef') ?? at(manifest, 'spec', 'dataSource');
    if (!source || at(manifest, 'spec', 'volumeName')) return data;
    const [group, kind = '', name = '', namespace] = ['apiGroup', 'kind', 'name', 'namespace'].map((key) =>
      textAt(source, key),
    );
    const reference = { apiVersion: group ? `${group}/` : 'v1', kind, name };
    if (await this.owners.find(reference, namespace ?? saved.metadata.namespace)) return data;
    drop(manifest.spec, 'dataSource', 'dataSourceRef');
    return { caveats: [...data.caveats, { text: `its source ${kind} ${name} was not found, so that is left out` }] };
  }

  /** The two changes that are made to an object which is there. Nothing if neither applies. */
  async #complete({ saved, kind }: Task, manifest: Manifest, live: KubeObject, mayStart: boolean) {
    const isOurs = valueOf(live.metadata.annotations, STOPPED) === saved.metadata.uid;
    if (!isOurs || !mayStart) return fillInDefaultAccount(this.client, manifest, live, kind);
    return revise(this.client, kind, live, () => startFor(kind, manifest));
  }

  async #create(
    manifest: Manifest,
    kind: Kind,
    manager: string,
    caveats: Caveat[],
  ): Promise<{ live: KubeObject; isNew: boolean }> {
    const options = { fieldManager: manager, isBrief: !isClaim(kind) };
    try {
      return { live: await retrying([429], () => create(this.client, kind, manifest, options)), isNew: true };
    } catch (error) {
      // Admission and the allocation of addresses come first, so an object that exists can be refused in other words.
      const live = await lookUp(this.client, kind, manifest.metadata, true).catch(() =>
        get(this.client, kind, manifest.metadata).catch(() => undefined),
      );
      if (live) return { live, isNew: false };
      const caveat = is(kind, 'Service') && giveUpAddress(manifest, error);
      if (!caveat) throw error;
      caveats.push(caveat);
      return this.#create(manifest, kind, manager, caveats);
    }
  }
}
