import { CLEANUP_POLICY, groupOf, is, isCustom, type Kind, resourceName } from '../../api/kind.ts';
import { LEFTOVER_KINDS, type Target, USABLE_KINDS, type UsableKind } from '../../api/schema.ts';
import { type Catalog, type ServedKind, supports } from '../../kube/discovery.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import type { Policy } from '../../policy/policy.ts';

/** Owners come before their children, so that the user which is named is the one that a person made. */
const CONTROLLERS = [
  ...['deployments.apps', 'statefulsets.apps', 'daemonsets.apps', 'cronjobs.batch', 'jobs.batch', 'replicasets.apps'],
  'replicationcontrollers',
];
const TEMPLATES = [...CONTROLLERS, 'podtemplates', 'controllerrevisions.apps'];
const WORKLOADS = [...TEMPLATES, 'pods'];
const ROLES = ['roles.rbac.authorization.k8s.io', 'clusterroles.rbac.authorization.k8s.io'];
const BINDINGS = ['rolebindings.rbac.authorization.k8s.io', 'clusterrolebindings.rbac.authorization.k8s.io'];
const INGRESSES = 'ingresses.networking.k8s.io';
const ATTACHMENTS = 'volumeattachments.storage.k8s.io';
const STORAGE_CLASSES = ['storageclasses.storage.k8s.io', 'volumeattributesclasses.storage.k8s.io'];
const DEVICES = ['deviceclasses', 'resourceclasses', 'resourceclaimtemplates', 'resourceclaims'].map(
  (name) => `${name}.resource.k8s.io`,
);
const CONFIGURED = [
  ...[...WORKLOADS, INGRESSES, 'ingressclasses.networking.k8s.io', 'services', ...ROLES, ...DEVICES],
  'validatingadmissionpolicybindings.admissionregistration.k8s.io',
  'mutatingadmissionpolicybindings.admissionregistration.k8s.io',
];

/** A workload beside one of these may find it through the API, with no reference. */
export const KINDS_BESIDE_WORKLOADS = ['ConfigMap', 'Secret', 'PersistentVolumeClaim', 'ServiceAccount'];

export function liesBesideWorkloads(kind: Pick<Kind, 'group' | 'kind'>): boolean {
  return KINDS_BESIDE_WORKLOADS.some((name) => is(kind, name));
}

export function isLeftover({ group, kind }: Pick<Kind, 'group' | 'kind'>): boolean {
  return Object.entries(LEFTOVER_KINDS).some(([own, kinds]) => own === group && kinds.includes(kind));
}

export function isWorkload(kind: Kind): boolean {
  return WORKLOADS.includes(resourceName(kind));
}

/** The built-in kinds that can use each kind. A test holds this to the API server's OpenAPI schema. */
const BUILT_IN_USERS: Record<UsableKind, readonly string[]> = {
  ConfigMap: CONFIGURED,
  Secret: [...CONFIGURED, 'serviceaccounts', 'persistentvolumes', ATTACHMENTS, ...STORAGE_CLASSES],
  PersistentVolumeClaim: [...WORKLOADS, 'persistentvolumeclaims'],
  // A Pod's ephemeral volume becomes a claim at once, so the Pods need not be read.
  PersistentVolume: ['persistentvolumeclaims', ...TEMPLATES, ATTACHMENTS],
  ServiceAccount: [...WORKLOADS, ...BINDINGS, ...ROLES, 'flowschemas.flowcontrol.apiserver.k8s.io', 'secrets'],
  // Any content is a use. These kinds spare most namespaces the search of every kind, and show a Pod that soon goes.
  Namespace: [...WORKLOADS, 'services', 'persistentvolumeclaims', 'configmaps', 'secrets'],
};

/** `all`, under `keepInUse: true`. Without the field, `workloads`: those and the Pods that have not ended. */
export type UsesThatKeep = 'all' | 'workloads';

export function usesThatKeep({ policy, kind }: Pick<Scope, 'policy' | 'kind'>): UsesThatKeep | undefined {
  const { keepInUse } = policy.spec;
  if (keepInUse !== undefined) return keepInUse ? 'all' : undefined;
  return isMountable(kind) && !policy.reportOnly ? 'workloads' : undefined;
}

export function isMountable(kind: Pick<Kind, 'group' | 'kind'>): boolean {
  return is(kind, 'ConfigMap') || is(kind, 'Secret') || is(kind, 'PersistentVolumeClaim');
}

/** Those whose uses count by default. */
export function workloadKinds({ preferred }: Catalog): ServedKind[] {
  return [...CONTROLLERS, 'pods'].flatMap((name) => preferred.filter((kind) => resourceName(kind) === name));
}

/** The kinds whose references count for one target of one policy. */
export interface UserKinds {
  readonly builtIn: readonly ServedKind[];
  readonly custom: readonly ServedKind[];
  /** ConfigMaps, if a name in their data counts. */
  readonly data?: ServedKind | undefined;
  /** Where Helm keeps its records. The policy goes on without them. */
  readonly releases: readonly ServedKind[];
  /** The apiVersions of aggregated APIs that are down, so that not even their kinds are known. */
  readonly unavailable: readonly string[];
}

export function userKinds(policy: Policy, target: Kind, catalog: Catalog): UserKinds {
  const { preferred, unavailable } = catalog;
  const counting = preferred.filter((kind) => !ignoresUsesBy(policy, kind) && !unavailable.includes(kind.apiVersion));
  const served = (names: readonly string[], kinds = counting) =>
    [...new Set(names)].flatMap((name) => kinds.filter((kind) => resourceName(kind) === name));
  const uses = usesThatKeep({ policy, kind: target });
  if (uses !== 'all') return { builtIn: uses ? workloadKinds(catalog) : [], custom: [], releases: [], unavailable: [] };
  const releases = served(['secrets', 'configmaps'], [...preferred]);
  if (isLeftover(target)) {
    const tiedTo = BINDINGS.includes(resourceName(target)) ? 'serviceaccounts' : 'services';
    return { builtIn: served([tiedTo], [...preferred]), custom: [], releases, unavailable: [] };
  }
  const referring = USABLE_KINDS.flatMap((kind) => (kind === target.kind ? BUILT_IN_USERS[kind] : []));
  // The general rules go by bindings, and by the ConfigMaps that are in use.
  const isBeside = liesBesideWorkloads(target);
  return {
    builtIn: served(isBeside ? [...referring, ...CONFIGURED, ...BINDINGS] : referring),
    custom: counting.filter(mayHoldNames),
    data: isBeside ? served(['configmaps'])[0] : undefined,
    releases,
    unavailable: unavailable.filter((apiVersion) => !ignoresUsesBy(policy, { group: groupOf(apiVersion), kind: '*' })),
  };
}

/** A policy names what it deletes. A kind that cannot be written, such as PodMetrics, only mirrors others. */
function mayHoldNames(kind: ServedKind): boolean {
  const isWritten = ['create', 'update', 'patch', 'delete'].some((verb) => supports(kind, verb));
  return isCustom(kind) && kind.group !== CLEANUP_POLICY.group && supports(kind, 'list') && isWritten;
}

export function ignoresUsesBy(policy: Policy, user: Pick<Kind, 'group' | 'kind'>): boolean {
  const covers = ({ apiVersion, kind }: Target) =>
    apiVersion === '*' ? isCustom(user) : kind === '*' && groupOf(apiVersion) === user.group;
  return ignoresByName(policy, user) || (policy.spec.ignoreUsesBy ?? []).some(covers);
}

export function ignoresByName({ spec }: Policy, user: Pick<Kind, 'group' | 'kind'>): boolean {
  return (spec.ignoreUsesBy ?? []).some(
    ({ apiVersion, kind }) => groupOf(apiVersion) === user.group && kind.toLowerCase() === user.kind.toLowerCase(),
  );
}

/** What a built-in kind can use. */
export function usableBy(user: Kind): UsableKind[] {
  return USABLE_KINDS.filter((kind) => BUILT_IN_USERS[kind].includes(resourceName(user)));
}

/** Of the others, the metadata will do. */
export function refersFromBody(user: Kind): boolean {
  return !['configmaps', 'secrets', 'services'].includes(resourceName(user));
}

/** Whether its typed fields, or its usual annotations, can name this kind in another namespace. */
export function refersAcrossNamespaces(user: Kind, target: Kind): boolean {
  if (!user.namespaced) return true;
  if (target.kind === 'Namespace') return false;
  const wide = [INGRESSES, 'persistentvolumeclaims', ...(target.kind === 'ServiceAccount' ? BINDINGS : [])];
  return !target.namespaced || isLeftover(target) || wide.includes(resourceName(user));
}
