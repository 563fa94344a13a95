import { is, isCrd, type Kind, type Named } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import type { SavedObject } from '../reader.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { toApiError, unlessForbidden } from '../../kube/errors.ts';
import { get, listOne, lookUp } from '../../kube/list.ts';
import { create } from '../../kube/write/records.ts';
import { compare, fillInDefaultAccount, isDefaultAccount, spare } from './existing.ts';
import { annotate, drop, hasFinished, manifestOf, type Caveat, type Manifest } from './manifest.ts';
import type { Outcome } from './outcome.ts';
import { Owners } from './owners.ts';
import { giveUpAddress } from './services.ts';
import { at, isRecord, listAt, textAt } from '../../api/json.ts';

import pMap from 'p-map';
import { RESTORE_MANAGER } from '../../api/managed-fields.ts';
import { isClaim } from '../../api/volume.ts';
import { handBack, soleManagerOf } from './managers.ts';
import { omissionOf } from './omissions.ts';
import { retrying, revise } from './retrying.ts';
import { VolumeBinder, type Data } from './volumes.ts';
import { MissingData, startFor, stopFor, STOPPED } from './workloads.ts';

/** How many objects are on their way at once. */
export const AT_ONCE = 32;

/** On an object that came back before its owner, until it is given to that. It lets a second run finish the job. */
const AWAITS_OWNER = 'kubesweep.io/awaits-owner';

export interface RestoreOptions {
  readonly dryRun: boolean;
  /** Start workloads even on claims whose data has not come back. */
  readonly emptyVolumes: boolean;
}

/** One object to make. With `keep` it gets a keep mark. */
interface Task {
  readonly saved: SavedObject;
  readonly kind: Kind;
  readonly keep: boolean;
}

type Made = Omit<Outcome, 'object'>;

/** It was refused while an owner had yet to come back. */
class RefusedAsOrphan extends Error {}

/** Makes saved objects again, with the user's own rights. It overwrites nothing. */
export class Restorer {
  readonly owners: Owners;
  /** Those that are served, and those of the CRDs that have come back. */
  readonly #kinds: Kind[];
  readonly #volumes: VolumeBinder;
  readonly #missing = new MissingData();
  readonly #awaitingOwners: { readonly kind: Kind; readonly saved: KubeObject }[] = [];
  readonly #refused: Task[] = [];

  constructor(
    private readonly client: Client,
    catalog: Catalog,
    private readonly options: RestoreOptions,
  ) {
    this.#kinds = [...catalog.kinds];
    this.owners = new Owners(client, catalog);
    this.#volumes = new VolumeBinder(client, options);
  }

  /** Nothing if it is put off until `finish`. */
  async restore(saved: SavedObject, { keep }: { readonly keep: boolean }): Promise<Outcome | undefined> {
    const kind = this.#kinds.find((served) => served.apiVersion === saved.apiVersion && served.kind === saved.kind);
    if (!kind) return failure(saved, `the cluster does not serve ${saved.kind} in ${saved.apiVersion}`);
    // Or a cluster-scoped object would pass for one inside a namespace.
    if (kind.namespaced !== !!saved.metadata.namespace) return failure(saved, 'its kind has another scope');
    const task = { saved, kind, keep };
    const { outcome, mayNeedOwner } = await this.#attempt(task);
    if (!mayNeedOwner) return outcome;
    this.#refused.push(task);
    return undefined;
  }

  /** Makes what admission takes only with its owner, and gives each object that came back before its owner to that owner. */
  async *finish(): AsyncGenerator<Outcome> {
    for (const task of this.#refused.reverse()) yield (await this.#attempt(task)).outcome;
    yield* (
      await pMap(this.#awaitingOwners, ({ kind, saved }) => this.#adopt(kind, saved), { concurrency: AT_ONCE })
    ).flat();
  }

  async #attempt(task: Task): Promise<{ outcome: Outcome; mayNeedOwner?: boolean }> {
    const { saved, kind } = task;
    const { metadata } = saved;
    const attempt = await this.#restore(task).then(
      (made) => ({ outcome: { object: referenceTo(saved, metadata), ...made }, mayNeedOwner: false }),
      (error: unknown) => ({
        outcome: failure(saved, toApiError(error).message),
        mayNeedOwner: error instanceof RefusedAsOrphan,
      }),
    );
    const { result, caveats } = attempt.outcome;
    if (!isClaim(kind) || !textAt(saved, 'spec', 'volumeName')) return attempt;
    if (result !== 'failed' && !caveats.some(({ lacksData }) => lacksData)) this.#missing.remove(metadata);
    else {
      this.#missing.add(metadata);
      if (!attempt.mayNeedOwner) this.#missing.holdBackOwnersOf(saved, metadata);
    }
    return attempt;
  }

  async #restore(task: Task): Promise<Made> {
    const { saved, kind } = task;
    const { uid = '' } = saved.metadata;
    const omission = omissionOf(saved, kind);
    if (omission && !(omission.isLoss && (await this.#get(task))?.metadata.uid === uid)) {
      this.owners.arrived(uid, undefined);
      return { result: 'left out', caveats: [omission] };
    }
    const claim = this.options.emptyVolumes ? undefined : this.#missing.neededBy(saved, kind);
    const made = (claim && (await this.#stop(task, claim))) ?? (await this.#make(task));
    if (isCrd(kind)) await this.#learnKinds(saved);
    return made;
  }

  /** Nothing if it runs already, or would not run in any case. */
  async #stop(task: Task, claim: Named): Promise<Made | undefined> {
    const { saved, kind } = task;
    const [stop, live] = [stopFor(kind), await this.#get(task)];
    const isIdle = stop && Object.entries(stop).every(([field, value]) => at(saved, 'spec', field) === value);
    if (isIdle || hasFinished(saved, kind) || (live && !isStopped(live))) return undefined;
    this.#missing.holdBackOwnersOf(saved, claim);
    const why = `the data of its claim ${claim.name} is not back. To start it anyway, add --empty-volumes`;
    if (!stop) return { result: 'left out', caveats: [{ text: why, isLoss: true }] };
    const made = await this.#make(task, stop);
    return { ...made, caveats: [...made.caveats, { text: `it is stopped, since ${why}`, isLoss: true }] };
  }

  #get({ saved, kind }: Task): Promise<KubeObject | undefined> {
    return get(this.client, kind, saved.metadata).catch(unlessForbidden);
  }

  /** The API server takes a moment to serve a new CRD. */
  async #learnKinds(crd: SavedObject): Promise<void> {
    const [group = '', scope] = ['group', 'scope'].map((key) => textAt(crd, 'spec', key));
    const [kind = '', plural = ''] = ['kind', 'plural'].map((key) => textAt(crd, 'spec', 'names', key));
    const served = listAt(crd, 'spec', 'versions').filter((version) => at(version, 'served') === true);
    const apiVersions = served.map((version) => `${group}/${textAt(version, 'name') ?? ''}`);
    const kinds = apiVersions.map((apiVersion) => ({
      group,
      apiVersion,
      kind,
      plural,
      namespaced: scope === 'Namespaced',
    }));
    this.#kinds.push(...kinds);
    const [first] = this.options.dryRun ? [] : kinds;
    // If it never does, each instance says so.
    if (first) await retrying([404, 429, 503], () => listOne(this.client, first, undefined)).catch(() => undefined);
  }

  /** `stop` is laid over its spec. */
  async #make(task: Task, stop?: object): Promise<Made> {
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
    if (isMarked) annotate(manifest, KEEP, 'true');
    if (stop) {
      manifest.spec = { ...(isRecord(manifest.spec) && manifest.spec), ...stop };
      annotate(manifest, STOPPED, uid);
    }
    if (this.options.dryRun) return { result: 'restored', caveats: [...caveats, ...data.caveats], manifest };

    if (owners.isWaiting) annotate(manifest, AWAITS_OWNER, uid);
    // What restore adds must not become the field of a manager that would drop it at its next apply.
    const isAsSaved = !isMarked && !stop && !owners.isWaiting && !isClaim(kind) && caveats.length === 0;
    const manager = (isAsSaved ? soleManagerOf(saved) : undefined) ?? RESTORE_MANAGER;
    const created = await this.#create(manifest, kind, manager, caveats).catch((error: unknown) => {
      throw owners.isWaiting && !toApiError(error).overloaded ? new RefusedAsOrphan(toApiError(error).message) : error;
    });
    const awaitsOwner = this.#arrived(task, created.live, owners.isWaiting);
    const changed = created.isNew ? created.live : await this.#complete(task, manifest, created.live, !stop);
    let live = changed ?? created.live;
    if (data.reserved) {
      const binding = await this.#volumes.bind(live, data.reserved);
      live = binding.claim;
      data.caveats.push(...binding.caveats);
    }
    const isSpared = !changed && isMarked && (await spare(client, live, kind, uid));
    const remarks = [...data.caveats, ...(awaitsOwner ? [] : await handBack(client, kind, live, saved))];
    if (changed) return { result: 'restored', caveats: [...caveats, ...remarks], isMarked };
    return { result: 'exists', caveats: [...compare(manifest, live, kind), ...remarks], isMarked: isSpared };
  }

  /** A claim that gets a new volume would stay Pending for a source that has gone. */
  async #reserve(manifest: Manifest, saved: SavedObject): Promise<Data> {
    const data = await this.#volumes.reserve(manifest, saved);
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

  /** Returns whether it is still to be given to an owner. */
  #arrived({ saved, kind }: Task, { metadata: live }: KubeObject, isWaiting: boolean): boolean {
    const { name, namespace, uid = '', ownerReferences, managedFields } = saved.metadata;
    this.owners.arrived(uid, live.deletionTimestamp ? undefined : live.uid);
    // One that has outlasted its owner so far is about to be collected, unless it gets the new one. One that has come back
    // with another of its owners would go with that alone.
    const isShared = (ownerReferences?.length ?? 0) > 1 && (live.ownerReferences?.length ?? 0) > 0;
    const needsOwner = (live.uid === uid || isShared) && isWaiting && !live.deletionTimestamp;
    if (!needsOwner && valueOf(live.annotations, AWAITS_OWNER) !== uid) return false;
    this.#awaitingOwners.push({ kind, saved: { metadata: { name, namespace, ownerReferences, managedFields } } });
    return true;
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
    try {
      return { live: await retrying([429], () => create(this.client, kind, manifest, manager)), isNew: true };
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

  /** Gives what went wrong, if anything did. */
  async #adopt(kind: Kind, saved: KubeObject): Promise<Outcome[]> {
    const { client } = this;
    const object = referenceTo(kind, saved.metadata);
    try {
      const { references, isWaiting } = await this.owners.resolve(saved);
      // Its owner is not back, which has been reported.
      if (isWaiting) return [];
      const found: KubeObject | undefined = await get(client, kind, saved.metadata);
      if (!found || found.metadata.deletionTimestamp)
        throw new Error('it has been deleted meanwhile, so run this again');
      const live = await revise(client, kind, found, ({ metadata: { ownerReferences: present = [], annotations } }) => {
        const added = references.filter(({ uid }) => !present.some((other) => other.uid === uid));
        if (added.length === 0 && valueOf(annotations, AWAITS_OWNER) === undefined) return undefined;
        return { metadata: { ownerReferences: [...present, ...added], annotations: { [AWAITS_OWNER]: null } } };
      });
      const losses = (await handBack(client, kind, live, saved)).filter(({ isLoss }) => isLoss);
      return losses.length > 0 ? [{ object, result: 'failed', caveats: losses }] : [];
    } catch (error) {
      const text = `it could not be given to its owner: ${toApiError(error).message}`;
      return [{ object, result: 'failed', caveats: [{ text }] }];
    }
  }
}

function failure(saved: SavedObject, text: string): Outcome {
  return { object: referenceTo(saved, saved.metadata), result: 'failed', caveats: [{ text }] };
}

function isStopped({ metadata }: KubeObject): boolean {
  return valueOf(metadata.annotations, STOPPED) !== undefined;
}
