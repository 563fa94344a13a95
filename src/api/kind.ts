/** A kind as one version of the API serves it. */
export interface Kind {
  readonly group: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

export interface Named {
  readonly namespace?: string | undefined;
  readonly name: string;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

export function is(kind: Pick<Kind, 'kind' | 'group'>, name: string, group = ''): boolean {
  return kind.kind === name && kind.group === group;
}

/** A Namespace counts as inside itself. */
export function namespaceOf(kind: Pick<Kind, 'kind' | 'group'>, object: Named): string | undefined {
  return is(kind, 'Namespace') ? object.name : object.namespace;
}

/** Whether `namespaceOf` gives one for its objects. */
export function hasNamespace(kind: Pick<Kind, 'kind' | 'group' | 'namespaced'>): boolean {
  return kind.namespaced || is(kind, 'Namespace');
}

export function isEvent(kind: Kind): boolean {
  return is(kind, 'Event') || is(kind, 'Event', 'events.k8s.io');
}

export function sameKind(a: Kind, b: Kind): boolean {
  return a.apiVersion === b.apiVersion && a.plural === b.plural && a.kind === b.kind && a.namespaced === b.namespaced;
}

/** As kubectl and RBAC messages name it: `jobs.batch`. */
export function resourceName({ plural, group }: Pick<Kind, 'plural' | 'group'>): string {
  return group ? `${plural}.${group}` : plural;
}

const KINDS_LISTED = 100;

/** For a message: `configmaps, secrets, jobs.batch`. */
export function listKinds(kinds: readonly Pick<Kind, 'plural' | 'group'>[], most = KINDS_LISTED): string {
  const names = kinds
    .toSorted((a, b) => a.group.localeCompare(b.group) || a.plural.localeCompare(b.plural))
    .map(resourceName);
  const more = names.length - most;
  return more > 1 ? `${names.slice(0, most).join(', ')} and ${more} more kinds` : names.join(', ');
}

/** `Job ci/build-1`. */
export function objectName({ kind }: Pick<Kind, 'kind'>, { namespace, name }: Named): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

function builtIn(apiVersion: string, namespaced: string, clusterScoped = ''): Kind[] {
  const group = groupOf(apiVersion);
  const kinds = (names: string, inNamespace: boolean) =>
    (names.match(/\w+/g) ?? []).map((kind) => ({
      group,
      apiVersion,
      kind,
      plural: plural(kind),
      namespaced: inNamespace,
    }));
  return [...kinds(namespaced, true), ...kinds(clusterScoped, false)];
}

function plural(kind: string): string {
  return kind === 'Endpoints' ? 'endpoints' : `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`;
}

/** Kubernetes' own stable kinds, for the commands that work without a cluster. */
export const BUILT_IN_KINDS: readonly Kind[] = [
  ...builtIn(
    'v1',
    `ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota
     Secret Service ServiceAccount`,
    'Namespace Node PersistentVolume',
  ),
  ...builtIn('apps/v1', 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet'),
  ...builtIn('batch/v1', 'CronJob Job'),
  ...builtIn('autoscaling/v2', 'HorizontalPodAutoscaler'),
  ...builtIn('policy/v1', 'PodDisruptionBudget'),
  ...builtIn('coordination.k8s.io/v1', 'Lease'),
  ...builtIn('discovery.k8s.io/v1', 'EndpointSlice'),
  ...builtIn('networking.k8s.io/v1', 'Ingress NetworkPolicy', 'IngressClass'),
  ...builtIn('rbac.authorization.k8s.io/v1', 'Role RoleBinding', 'ClusterRole ClusterRoleBinding'),
  ...builtIn('storage.k8s.io/v1', 'CSIStorageCapacity', 'CSIDriver CSINode StorageClass VolumeAttachment'),
  ...builtIn('admissionregistration.k8s.io/v1', '', 'MutatingWebhookConfiguration ValidatingWebhookConfiguration'),
  ...builtIn('apiextensions.k8s.io/v1', '', 'CustomResourceDefinition'),
  ...builtIn('apiregistration.k8s.io/v1', '', 'APIService'),
  ...builtIn('certificates.k8s.io/v1', '', 'CertificateSigningRequest'),
  ...builtIn('scheduling.k8s.io/v1', '', 'PriorityClass'),
];

export function isBuiltIn(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return BUILT_IN_KINDS.some((known) => is(kind, known.kind, known.group));
}

const KUBERNETES_GROUPS = new Set([
  ...['', 'apps', 'autoscaling', 'batch', 'policy'],
  ...`admissionregistration apiextensions apiregistration authentication authorization certificates coordination
      discovery events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling
      storage storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
]);

/** It comes from a CRD or an aggregated API. Some of those end in k8s.io too, such as the Gateway API. */
export function isCustom({ group }: Pick<Kind, 'group'>): boolean {
  return !KUBERNETES_GROUPS.has(group);
}

export function builtInKind(name: string): Kind {
  const found = BUILT_IN_KINDS.find(({ kind }) => kind === name);
  if (!found) throw new Error(`${name} is not a built-in kind`);
  return found;
}

export const NAMESPACE = builtInKind('Namespace');

export const CRD = builtInKind('CustomResourceDefinition');

export function isCrd(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return is(kind, CRD.kind, CRD.group);
}

export const CLEANUP_POLICY: Kind = {
  group: 'kubesweep.io',
  apiVersion: 'kubesweep.io/v1',
  kind: 'CleanupPolicy',
  plural: 'cleanuppolicies',
  namespaced: false,
};

export const NAMESPACED_POLICY: Kind = {
  ...CLEANUP_POLICY,
  kind: 'NamespacedCleanupPolicy',
  plural: 'namespacedcleanuppolicies',
  namespaced: true,
};

export const CLEANUP_FREEZE: Kind = { ...CLEANUP_POLICY, kind: 'CleanupFreeze', plural: 'cleanupfreezes' };

const OWN_CRDS = [CLEANUP_POLICY, NAMESPACED_POLICY, CLEANUP_FREEZE].map(resourceName);

export function isOwnCrd(kind: Kind, { name }: Named): boolean {
  return isCrd(kind) && OWN_CRDS.includes(name);
}
