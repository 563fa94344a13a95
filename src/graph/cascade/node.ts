import { groupOf, is, isBuiltIn, isCrd, type Kind, type Named } from '../../api/kind.ts';
import { controllerOf, type KubeObject } from '../../api/object.ts';
import { releaseTagOf, type ReleaseTag } from '../../api/release.ts';
import { packUid } from '../../api/uid.ts';
import { isEphemeralClaim } from '../../api/volume.ts';
import { deployOf, type Deploy } from '../../policy/evaluate/deploys.ts';
import { impactOf, type Impact } from '../../policy/evaluate/impact.ts';
import { isThirdParty } from '../../policy/teardown.ts';
import { holdsOf, type Holds } from './holds.ts';
import { isSparedByArgoCd, linksOf, type Links } from './links.ts';

/** A list or a watch of one kind. A policy goes only by the sources that it searches. */
export interface Source {
  readonly kind: Kind;
  /** Present if it covers this namespace alone. */
  readonly namespace?: string | undefined;
  /** Its nodes tell their deploys. */
  readonly followsDeploys?: boolean;
}

/** An object that a deletion can take along. Its key is its packed uid. */
export interface Node extends Named {
  readonly source: Source;
  readonly key: string;
  /** It goes once all of these have gone. */
  readonly owners: readonly string[];
  readonly traits: Traits;
  readonly holds: Holds | undefined;
  readonly links: Links | undefined;
  /** Few objects have these two, and the rest do not pay for the fields. */
  readonly tag?: ReleaseTag | undefined;
  readonly deploy?: Deploy | undefined;
}

export interface Traits {
  readonly isTerminating: boolean;
  /** Its own dependents outlast it. */
  readonly orphans: boolean;
  /** Its controller makes it anew, so no copy is needed. */
  readonly isDerived: boolean;
  readonly isSparedByArgoCd: boolean;
  readonly hasThirdPartyFinalizer: boolean;
  readonly impact: Impact | undefined;
}

const NO_OWNERS: readonly string[] = [];
const PLAIN: Traits = {
  ...{ isTerminating: false, orphans: false, isDerived: false },
  ...{ isSparedByArgoCd: false, hasThirdPartyFinalizer: false, impact: undefined },
};

/** There are few combinations of traits, so nodes share them. */
const knownTraits = new Map([[Object.values(PLAIN).join(), PLAIN]]);

/** Kubernetes' own controllers make these from their owner's spec. */
export const DERIVED_KINDS = ['ReplicaSet', 'ControllerRevision', 'Job', 'EndpointSlice'];

/** It holds its contents by its name, whatever their owners and the propagation policy. */
export function isContainer(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return is(kind, 'Namespace') || isCrd(kind);
}

/** Most objects have no owner, mark or link. Such a one is a node only in a roster, which is of every object of a source. */
export function nodeOf(source: Source, key: string, object: KubeObject, isInRoster: boolean): Node | undefined {
  const { kind } = source;
  const { name, namespace, ownerReferences = [] } = object.metadata;
  const owners = ownerReferences.length > 0 ? ownerReferences.map(({ uid }) => packUid(uid)) : NO_OWNERS;
  const [holds, links] = [holdsOf(kind, object), linksOf(kind, object)];
  const [tag, deploy] = [releaseTagOf(kind, object), source.followsDeploys ? deployOf(kind, object) : undefined];
  if (!isInRoster && owners.length === 0 && !holds && !links && !tag && !isContainer(kind)) return undefined;
  const node = { source, key, name, namespace, owners, traits: traitsOf(kind, object), holds, links };
  return (tag ?? deploy) ? Object.assign(node, { tag, deploy }) : node;
}

/** An object of which nothing is known but its name. */
export function plainNode(source: Source, key: string, { name, namespace }: Named): Node {
  return { source, key, name, namespace, owners: NO_OWNERS, traits: PLAIN, holds: undefined, links: undefined };
}

export function isPlain({ source, owners, traits, holds, links, tag, deploy }: Node): boolean {
  return traits === PLAIN && owners.length === 0 && !holds && !links && !tag && !deploy && !isContainer(source.kind);
}

/** The namespace in which its owners lie. For a volume, that of its claim. */
export function homeOf({ namespace, links }: Node): string | undefined {
  return namespace ?? links?.claim?.namespace;
}

function traitsOf(kind: Kind, object: KubeObject): Traits {
  const { finalizers = [], deletionTimestamp } = object.metadata;
  const traits: Traits = {
    isTerminating: deletionTimestamp !== undefined,
    orphans: finalizers.includes('orphan'),
    isDerived: isDerived(kind, object),
    isSparedByArgoCd: isSparedByArgoCd(object),
    hasThirdPartyFinalizer: finalizers.some(isThirdParty),
    impact: impactOf(kind, object),
  };
  const key = Object.values(traits).join();
  if (!knownTraits.has(key)) knownTraits.set(key, traits);
  return knownTraits.get(key) ?? traits;
}

function isDerived(kind: Kind, object: KubeObject): boolean {
  const controller = controllerOf(object);
  if (!controller || is(kind, 'Pod') || isEphemeralClaim(kind, object)) return controller !== undefined;
  const owner = { kind: controller.kind ?? '', group: groupOf(controller.apiVersion ?? '') };
  return DERIVED_KINDS.includes(kind.kind) && isBuiltIn(kind) && isBuiltIn(owner);
}
