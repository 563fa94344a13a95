import {
  builtInKind,
  CRD,
  groupOf,
  is,
  isCustom,
  NAMESPACE,
  objectName,
  resourceName,
  type Kind,
  type Named,
} from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { RELEASE, releaseTagOf } from '../api/release.ts';
import { firstTaking, type Lineage, type Taking } from '../graph/cascade/lineage.ts';
import { isAmong, isPartOf, isSparedByArgoCd, linksOf } from '../graph/cascade/links.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import { get, objects } from '../kube/list.ts';
import { gitOpsTool, isApplication } from '../policy/evaluate/gitops.ts';
import { propagationOf } from '../policy/evaluate/propagation.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import type { Policy } from '../policy/policy.ts';
import { namesKind } from '../policy/teardown.ts';
import { once } from '../runtime/once.ts';
import { deadlinesOf, doubtsOn, willHappen } from './deadlines.ts';
import { survivable } from './listing.ts';
import type { Question } from './policy-report.ts';
import type { Snapshot } from './snapshot.ts';

export interface TakenAlong {
  readonly first: Taking | undefined;
  /** Why something above it may take it sooner, or at all. */
  readonly doubts: readonly string[];
}

interface Found {
  readonly kind: Kind;
  readonly object: KubeObject;
}

/** Finds the first deletion above an object that removes it. That of its own Namespace is a question of its own. */
export async function takenAlong(
  client: Client,
  catalog: Catalog,
  newSnapshot: () => Snapshot,
  asked: Question,
): Promise<TakenAlong> {
  if (asked.object.metadata.deletionTimestamp) return { first: undefined, doubts: [] };
  const climb = new Climb(client, catalog, newSnapshot, asked);
  return { first: firstTaking(await climb.from(asked, [])), doubts: [...climb.doubts] };
}

/** Gets one object's ancestors one by one, which takes fewer rights and requests than lists of their kinds would. */
class Climb {
  readonly doubts = new Set<string>();
  readonly #byUid = new Map<string | undefined, Lineage>();
  readonly #policies: readonly Policy[];
  readonly #reads = new Map<string, Promise<KubeObject | undefined>>();
  #applications: Promise<Found[]> | undefined;

  constructor(
    private readonly client: Client,
    private readonly catalog: Catalog,
    private readonly newSnapshot: () => Snapshot,
    private readonly asked: Question,
  ) {
    this.#policies = [...asked.policies.values()].flatMap((one) =>
      'policy' in one && one.policy.deletes ? one.policy : [],
    );
  }

  async from(found: Found, deletions: Lineage['deletions']): Promise<Lineage> {
    const { uid, finalizers = [] } = found.object.metadata;
    const lineage: Lineage = { deletions, owners: [], containers: [], orphans: finalizers.includes('orphan') };
    this.#byUid.set(uid, lineage);
    lineage.owners.push(...(await this.#ownersOf(found)));
    for (const container of await this.#containersOf(found)) {
      const { kind, object } = container;
      const isOwnNamespace = is(kind, 'Namespace') && object.metadata.name === this.asked.object.metadata.namespace;
      if (object.metadata.deletionTimestamp) {
        this.doubts.add(`${objectName(kind, object.metadata)} is terminating, and takes it along`);
      } else if (!isOwnNamespace) lineage.containers.push(await this.#ancestor(container));
    }
    return lineage;
  }

  async #ancestor(found: Found): Promise<Lineage> {
    const { kind, object } = found;
    const known = this.#byUid.get(object.metadata.uid);
    if (known) return known;
    const mayMatch = ({ spec }: Policy) => namesKind(spec, kind) || spec.targets.some((target) => target.kind === '*');
    if (!this.#policies.some(mayMatch)) return this.from(found, []);
    const { policies, protectedNamespaces } = this.asked;
    const deadlines = await deadlinesOf(this.client, this.newSnapshot(), { ...found, policies, protectedNamespaces });
    for (const doubt of doubtsOn(objectName(kind, object.metadata), deadlines, policies)) this.doubts.add(doubt);
    const deletions = this.#policies.flatMap((policy) =>
      deadlines
        .filter((deadline) => deadline.policy === policy.name && willHappen(deadline, policies))
        .map(({ deleteAt }) => ({
          ...{ policy: policy.name, deleteAt, root: referenceTo(kind, object.metadata) },
          orphans: propagationOf(policy, object) === 'Orphan',
        })),
    );
    return this.from(found, deletions);
  }

  /** Those that are left. */
  async #ownersOf({ kind, object: { metadata } }: Found): Promise<Lineage['owners']> {
    const owners: Lineage['owners'] = [];
    for (const { apiVersion = '', kind: ownerKind = '', name = '', uid } of metadata.ownerReferences ?? []) {
      const served = this.catalog.preferred.find((one) => is(one, ownerKind, groupOf(apiVersion)));
      // The garbage collector cannot look such an owner up either, and leaves its dependents.
      if (!served || (served.namespaced && !kind.namespaced)) return [undefined];
      const owner = await this.#read(
        served,
        { name, namespace: served.namespaced ? metadata.namespace : undefined },
        uid,
      );
      if (owner === 'unknown') return [undefined];
      if (owner !== 'gone' && !owner.object.metadata.deletionTimestamp) owners.push(await this.#ancestor(owner));
    }
    if (metadata.ownerReferences?.length && owners.length === 0) {
      this.doubts.add(
        `the owners of ${objectName(kind, metadata)} are terminating or gone, so Kubernetes may collect it`,
      );
    }
    return owners;
  }

  async #containersOf(found: Found): Promise<Found[]> {
    const { kind, object } = found;
    const { namespace: name } = object.metadata;
    const { claim } = linksOf(kind, object) ?? {};
    const containers = [
      name !== undefined && (await this.#read(NAMESPACE, { name }, undefined, this.#isTarget(NAMESPACE))),
      claim && (await this.#read(builtInKind('PersistentVolumeClaim'), claim, claim.uid)),
      await this.#releaseOf(found),
      isCustom(kind) && this.#isTarget(CRD) && (await this.#read(CRD, { name: resourceName(kind) })),
    ];
    return [...containers.filter((container) => typeof container === 'object'), ...(await this.#applicationsOf(found))];
  }

  async #releaseOf({ kind, object }: Found): Promise<Found | undefined> {
    const tag = this.#isTarget(RELEASE) ? releaseTagOf(kind, object) : undefined;
    const release = tag?.namespace === undefined ? undefined : await this.#read(RELEASE, tag);
    if (!tag || typeof release !== 'object') return undefined;
    // Its newest record has its uid, and must not pass for it.
    this.#byUid.delete(object.metadata.uid);
    return isPartOf(linksOf(RELEASE, release.object), kind, object.metadata, tag) ? release : undefined;
  }

  /** No object names its Application in a way that can be relied on, so they are listed. */
  async #applicationsOf({ kind, object }: Found): Promise<Found[]> {
    const served = this.catalog.preferred.find(isApplication);
    const isManaged = gitOpsTool(kind, object) === 'Argo CD' && this.#policies.length > 0;
    if (!served || isSparedByArgoCd(object) || !(isManaged || this.#isTarget(served))) return [];
    try {
      const all = await (this.#applications ??= this.#list(served));
      return all.filter((application) =>
        isAmong(linksOf(served, application.object)?.resources, kind, object.metadata),
      );
    } catch (thrown) {
      const { message } = survivable(thrown);
      if (isManaged) this.doubts.add(`its Application could take it along, and cannot be read: ${message}`);
      return [];
    }
  }

  async #list(kind: Kind): Promise<Found[]> {
    const found: Found[] = [];
    for await (const object of objects(this.client, kind, { whole: true })) found.push({ kind, object });
    return found;
  }

  #isTarget(kind: Kind): boolean {
    return this.#policies.some(({ spec }) => namesKind(spec, kind));
  }

  async #read(kind: Kind, address: Named, uid?: string, mayGo = true): Promise<Found | 'gone' | 'unknown'> {
    try {
      const key = [kind.apiVersion, kind.plural, address.namespace, address.name].join();
      const object = await once(this.#reads, key, () => get(this.client, kind, address));
      return object && (uid === undefined || object.metadata.uid === uid) ? { kind, object } : 'gone';
    } catch (thrown) {
      const { message } = survivable(thrown);
      if (mayGo) this.doubts.add(`${objectName(kind, address)} could take it along, and cannot be read: ${message}`);
      return 'unknown';
    }
  }
}
