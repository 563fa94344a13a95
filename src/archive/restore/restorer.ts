import { is, isCrd, type Kind } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import { controllerOf, type KubeObject } from '../../api/object.ts';
import type { SavedObject } from '../reader.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { toApiError } from '../../kube/errors.ts';
import { get, listOne, lookUp } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import { amend, create } from '../../kube/write/records.ts';
import { backoff } from '../../runtime/backoff.ts';
import { sleep } from '../../runtime/clock.ts';
import { compare, fillInDefaultAccount, isDefaultAccount, spare } from './existing.ts';
import { annotate, hasFinished, manifestOf, type Caveat, type Manifest } from './manifest.ts';
import type { Outcome } from './outcome.ts';
import { Owners } from './owners.ts';
import { giveUpAddress } from './services.ts';
import { rebind } from './volumes.ts';
import { at, listAt, textAt } from '../../api/json.ts';

/** On an object that came back before its owner, until it is given to that. It lets a second run finish the job. */
const AWAITS_OWNER = 'kubesweep.io/awaits-owner';
const ATTEMPTS = 5;

/** Makes saved objects again, with the user's own rights. It overwrites nothing. */
export class Restorer {
  readonly owners: Owners;
  /** Those that are served, and those of the CRDs that have come back. */
  readonly #kinds: Kind[];
  readonly #awaitingOwners: { readonly kind: Kind; readonly saved: KubeObject }[] = [];

  constructor(
    private readonly client: Client,
    catalog: Catalog,
    private readonly dryRun: boolean,
  ) {
    this.#kinds = [...catalog.kinds];
    this.owners = new Owners(client, catalog);
  }

  async restore(saved: SavedObject, { keep }: { readonly keep: boolean }): Promise<Outcome> {
    const { uid = '' } = saved.metadata;
    const kind = this.#kinds.find((served) => served.apiVersion === saved.apiVersion && served.kind === saved.kind);
    const object = referenceTo(saved, saved.metadata);
    const without = (result: Outcome['result'], text: string): Outcome => ({ object, result, caveats: [{ text }] });
    if (!kind) return without('failed', `the cluster does not serve ${saved.kind} in ${saved.apiVersion}`);
    // Or a cluster-scoped object would pass for one inside a namespace.
    if (kind.namespaced !== !!saved.metadata.namespace) return without('failed', 'its kind has another scope');
    const reason = reasonToLeaveOut(saved, kind);
    if (reason) {
      this.owners.arrived(uid, undefined);
      return without('left out', reason);
    }
    try {
      const outcome = { object, ...(await this.#make(saved, kind, keep)) };
      if (isCrd(kind)) await this.#learnKinds(saved);
      return outcome;
    } catch (error) {
      return without('failed', toApiError(error).message);
    }
  }

  /** Gives each object that came back before its owner to that owner. Yields those that it could not. */
  async *adopt(): AsyncGenerator<Outcome> {
    for (const { kind, saved } of this.#awaitingOwners) {
      try {
        await retrying([409, 429], () => this.#adopt(kind, saved));
      } catch (error) {
        const text = `it could not be given to its owner: ${toApiError(error).message}`;
        yield { object: referenceTo(kind, saved.metadata), result: 'failed', caveats: [{ text }] };
      }
    }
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
    const [first] = this.dryRun ? [] : kinds;
    // If it never does, each instance says so.
    if (first) await retrying([404, 429, 503], () => listOne(this.client, first, undefined)).catch(() => undefined);
  }

  async #make(saved: SavedObject, kind: Kind, keep: boolean): Promise<Omit<Outcome, 'object'>> {
    const { client } = this;
    const { name, namespace, uid = '', ownerReferences } = saved.metadata;
    const { manifest, caveats } = manifestOf(saved, kind);
    const owners = await this.owners.resolve(saved);
    caveats.push(...(await rebind(client, manifest, saved, kind)), ...owners.caveats);
    if (owners.references.length > 0) manifest.metadata.ownerReferences = owners.references;
    // No policy deletes the ServiceAccount `default`.
    const isMarked = keep && !isDefaultAccount(kind, name);
    if (isMarked) annotate(manifest, KEEP, 'true');
    if (this.dryRun) return { result: 'restored', caveats, manifest };

    if (owners.isWaiting) annotate(manifest, AWAITS_OWNER, uid);
    const { live, isNew } = await this.#create(manifest, kind, caveats);
    this.owners.arrived(uid, live.metadata.deletionTimestamp ? undefined : live.metadata.uid);
    // One that has outlasted its owner so far is about to be collected, unless it gets the new one. One that has come back
    // with another of its owners would go with that alone.
    const isShared = (ownerReferences?.length ?? 0) > 1 && (live.metadata.ownerReferences?.length ?? 0) > 0;
    const needsOwner = (live.metadata.uid === uid || isShared) && owners.isWaiting && !live.metadata.deletionTimestamp;
    if (needsOwner || valueOf(live.metadata.annotations, AWAITS_OWNER) === uid) {
      this.#awaitingOwners.push({ kind, saved: { metadata: { name, namespace, ownerReferences } } });
    }
    if (isNew || (await fillInDefaultAccount(client, manifest, live, kind))) {
      return { result: 'restored', caveats, isMarked };
    }
    const isSpared = isMarked && (await spare(client, live, kind, uid));
    return { result: 'exists', caveats: compare(manifest, live, kind), isMarked: isSpared };
  }

  async #create(manifest: Manifest, kind: Kind, caveats: Caveat[]): Promise<{ live: KubeObject; isNew: boolean }> {
    try {
      return { live: await retrying([429], () => create(this.client, kind, manifest)), isNew: true };
    } catch (error) {
      // Admission and the allocation of addresses come first, so an object that exists can be refused in other words.
      const live = await lookUp(this.client, kind, manifest.metadata, true).catch(() =>
        get(this.client, kind, manifest.metadata).catch(() => undefined),
      );
      if (live) return { live, isNew: false };
      const caveat = is(kind, 'Service') && giveUpAddress(manifest, error);
      if (!caveat) throw error;
      caveats.push(caveat);
      return this.#create(manifest, kind, caveats);
    }
  }

  async #adopt(kind: Kind, saved: KubeObject): Promise<void> {
    const { references, isWaiting } = await this.owners.resolve(saved);
    // Its owner has failed, which has been reported.
    if (isWaiting) return;
    const live: (ApiObject & KubeObject) | undefined = await get(this.client, kind, saved.metadata);
    if (!live || live.metadata.deletionTimestamp) throw new Error('it has been deleted meanwhile, so run this again');
    const present = live.metadata.ownerReferences ?? [];
    const added = references.filter(({ uid }) => !present.some((other) => other.uid === uid));
    if (added.length === 0 && valueOf(live.metadata.annotations, AWAITS_OWNER) === undefined) return;
    const metadata = { ownerReferences: [...present, ...added], annotations: { [AWAITS_OWNER]: null } };
    await amend(this.client, kind, live, {}, metadata);
  }
}

/** A Job can be suspended, and nothing else that has run. */
function reasonToLeaveOut(saved: SavedObject, kind: Kind): string | undefined {
  if (!is(kind, 'Job', 'batch') && hasFinished(saved, kind)) return 'it had finished, and would run again';
  return is(kind, 'Pod') && controllerOf(saved) ? 'its controller makes it' : undefined;
}

async function retrying<Value>(statuses: readonly number[], attempt: () => Promise<Value>): Promise<Value> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (thrown) {
      const { status, retryAfter } = toApiError(thrown);
      if (!statuses.includes(status) || failures + 1 >= ATTEMPTS) throw thrown;
      await sleep(backoff(failures, 4000, retryAfter));
    }
  }
}
