import { isCrd, type Kind, type Named } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import type { SavedObject } from '../reader.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { toApiError, unlessForbidden } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { hasFinished, type RestoreOptions } from './manifest.ts';
import type { Outcome } from './outcome.ts';
import { Owners } from './owners.ts';
import { at, textAt } from '../../api/json.ts';

import { isClaim } from '../../api/volume.ts';
import { omissionOf } from './omissions.ts';
import { MissingData, stopFor, STOPPED } from './workloads.ts';
import { kindsOf } from './kinds.ts';
import { Maker, RefusedAsOrphan, type Made, type Task } from './maker.ts';
import { releaseTagOf } from '../../api/release.ts';
import { NewInstalls } from './releases.ts';

/** Decides, for each saved object in turn, whether it is made now, later, stopped or not at all. It has the user's own rights. */
export class Restorer {
  readonly owners: Owners;
  readonly missing = new MissingData();
  /** Those that are served, and those of the CRDs that have come back. */
  readonly #kinds: Kind[];
  readonly #maker: Maker;
  readonly #installs: NewInstalls;
  readonly #refused: Task[] = [];

  constructor(
    private readonly client: Client,
    catalog: Catalog,
    private readonly options: RestoreOptions,
  ) {
    this.#kinds = [...catalog.kinds];
    this.owners = new Owners(client, catalog);
    this.#installs = new NewInstalls(client);
    this.#maker = new Maker(client, this.owners, options);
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
    yield* await this.#maker.adoptions.finish();
    if (!this.missing.isAny) await this.#maker.volumes.endHolds();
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
    if (!isClaim(kind)) return attempt;
    const hadVolume = textAt(saved, 'spec', 'volumeName') !== undefined;
    const lacksData = hadVolume && (result === 'failed' || caveats.some((caveat) => caveat.lacksData));
    this.missing.note(metadata, lacksData);
    if (lacksData && !attempt.mayNeedOwner) this.missing.holdBackOwnersOf(saved, metadata);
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
    const tag = releaseTagOf(kind, saved);
    if (tag?.role === 'record' && (await this.#installs.has(tag)) && !(await this.#get(task))) {
      const text = `Helm has installed ${tag.name} again. To get its history back, uninstall that and run this again`;
      return { result: 'left out', caveats: [{ text, isLoss: true }] };
    }
    const claim = this.options.emptyVolumes ? undefined : this.missing.neededBy(saved, kind);
    const made = (claim && (await this.#stop(task, claim))) ?? (await this.#maker.make(task));
    if (isCrd(kind)) this.#kinds.push(...(await kindsOf(saved, this.options.dryRun ? undefined : this.client)));
    return made;
  }

  /** Nothing if it runs already, or would not run in any case. */
  async #stop(task: Task, claim: Named): Promise<Made | undefined> {
    const { saved, kind } = task;
    const [stop, live] = [stopFor(kind), await this.#get(task)];
    const isIdle = stop && Object.entries(stop).every(([field, value]) => at(saved, 'spec', field) === value);
    if (isIdle || hasFinished(saved, kind) || (live && !isStopped(live))) return undefined;
    this.missing.holdBackOwnersOf(saved, claim);
    const why = `the data of its claim ${claim.name} is not back. To start it anyway, add --empty-volumes`;
    if (!stop) return { result: 'left out', caveats: [{ text: why, isLoss: true }] };
    const made = await this.#maker.make(task, stop);
    return { ...made, caveats: [...made.caveats, { text: `it is stopped, since ${why}`, isLoss: true }] };
  }

  #get({ saved, kind }: Task): Promise<KubeObject | undefined> {
    return get(this.client, kind, saved.metadata).catch(unlessForbidden);
  }
}

function failure(saved: SavedObject, text: string): Outcome {
  return { object: referenceTo(saved, saved.metadata), result: 'failed', caveats: [{ text }] };
}

function isStopped({ metadata }: KubeObject): boolean {
  return valueOf(metadata.annotations, STOPPED) !== undefined;
}
