import {
  builtInKind,
  CRD,
  groupOf,
  is,
  isCustom,
  objectName,
  resourceName,
  type Kind,
  type Named,
} from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Reference } from '../api/status.ts';
import { claimThatTakes } from '../graph/cascade/node.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import { get } from '../kube/list.ts';
import { propagationOf } from '../policy/evaluate/propagation.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import { deadlineAround, deadlinesOf, earliest, willHappen, type PolicyDeadline } from './deadlines.ts';
import { survivable } from './listing.ts';
import type { Question } from './policy-report.ts';
import type { Snapshot } from './snapshot.ts';

/** A policy will delete `root`, and that takes the object in question along. */
export interface Taking {
  readonly policy: string;
  readonly deleteAt: Instant;
  readonly root: Reference;
}

export interface TakenAlong {
  readonly first: Taking | undefined;
  /** Why something above it may take it sooner, or at all. */
  readonly doubts: readonly string[];
}

interface Found {
  readonly kind: Kind;
  readonly object: KubeObject;
}

/** Climbs from an object to its owners, its claim and its CRD, to find the first deletion that removes it. */
export async function takenAlong(
  client: Client,
  { preferred }: Catalog,
  newSnapshot: () => Snapshot,
  asked: Question,
): Promise<TakenAlong> {
  const { policies, protectedNamespaces } = asked;
  const valid = [...policies.values()].flatMap((compiled) => ('policy' in compiled ? compiled.policy : []));
  const reachesCrds = valid.some(({ spec }) => spec.targets.some(({ kind }) => kind === CRD.kind));
  const doubts = new Set<string>();
  /** A circle of owners ends at an object whose answer is still open. */
  const answers = new Map([[asked.object.metadata.uid, undefined as Taking | undefined]]);

  async function read(kind: Kind, address: Named, uid?: string): Promise<Found | 'gone' | 'unknown'> {
    try {
      const object = await get(client, kind, address);
      return object && (uid === undefined || object.metadata.uid === uid) ? { kind, object } : 'gone';
    } catch (thrown) {
      doubts.add(`${objectName(kind, address)} could take it along, and cannot be read: ${survivable(thrown).message}`);
      return 'unknown';
    }
  }

  /** When it goes, by any deletion. An owner that is deleted with `Orphan` takes nothing. */
  async function endOf(found: Found, role: 'owner' | 'container'): Promise<Taking | undefined> {
    const { kind, object } = found;
    const { uid, finalizers } = object.metadata;
    if (role === 'owner' && finalizers?.includes('orphan')) return undefined;
    if (answers.has(uid)) return answers.get(uid);
    answers.set(uid, undefined);
    const question = { ...found, policies, protectedNamespaces };
    const taking = ({ policy, deleteAt }: PolicyDeadline, root: Reference) => ({ policy, deleteAt, root });
    const own = (await deadlinesOf(client, newSnapshot(), question)).find((one) => willHappen(one, policies));
    const policy = valid.find(({ name }) => name === own?.policy);
    const orphans = role === 'owner' && policy && propagationOf(policy, object) === 'Orphan';
    // The Namespace of a claim is not the volume's own.
    const around = asked.kind.namespaced ? undefined : await deadlineAround(client, newSnapshot(), question);
    const home = { apiVersion: 'v1', kind: 'Namespace', name: object.metadata.namespace ?? '' };
    const end = earliest([
      own && !orphans ? taking(own, referenceTo(kind, object.metadata)) : undefined,
      around && taking(around, home),
      await above(found),
    ]);
    answers.set(uid, end);
    return end;
  }

  /** It goes with the last of its owners. */
  async function withOwners({ kind, object: { metadata } }: Found): Promise<Taking | undefined> {
    const ends: Taking[] = [];
    for (const { apiVersion = '', kind: ownerKind = '', name = '', uid } of metadata.ownerReferences ?? []) {
      const served = preferred.find((one) => is(one, ownerKind, groupOf(apiVersion)));
      // The garbage collector cannot look such an owner up either, and leaves its dependents.
      if (!served || (served.namespaced && !kind.namespaced)) return undefined;
      const owner = await read(served, { name, namespace: served.namespaced ? metadata.namespace : undefined }, uid);
      if (owner === 'unknown') return undefined;
      if (owner === 'gone' || owner.object.metadata.deletionTimestamp) continue;
      const end = await endOf(owner, 'owner');
      if (!end) return undefined;
      ends.push(end);
    }
    if (metadata.ownerReferences?.length && ends.length === 0) {
      doubts.add(`the owners of ${objectName(kind, metadata)} are terminating or gone, so Kubernetes may collect it`);
    }
    return ends.sort((a, b) => b.deleteAt - a.deleteAt)[0];
  }

  async function above(found: Found): Promise<Taking | undefined> {
    const { kind, object } = found;
    const claim = is(kind, 'PersistentVolume') ? claimThatTakes(object) : undefined;
    const containers = [
      claim && (await read(builtInKind('PersistentVolumeClaim'), claim, claim.uid)),
      reachesCrds && isCustom(kind) && (await read(CRD, { name: resourceName(kind) })),
    ];
    const ends = [await withOwners(found)];
    for (const container of containers) {
      if (typeof container === 'object') ends.push(await endOf(container, 'container'));
    }
    return earliest(ends);
  }

  const first = asked.object.metadata.deletionTimestamp ? undefined : await above(asked);
  return { first, doubts: [...doubts] };
}
