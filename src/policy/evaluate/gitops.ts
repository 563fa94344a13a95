import { groupOf, is, isEvent, type Kind } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import { managersOf, metadataField } from '../../api/managed-fields.ts';
import { controllerOf, type KubeObject, type OwnerReference } from '../../api/object.ts';
import { isRelease } from '../../api/release.ts';

export type GitOpsTool = 'Argo CD' | 'Flux';

/** Each of Flux's appliers: the label that it sets, and its field manager. */
const FLUX = [
  { label: 'kustomize.toolkit.fluxcd.io/name', manager: 'kustomize-controller' },
  { label: 'helm.toolkit.fluxcd.io/name', manager: 'helm-controller' },
  { label: 'resourceset.fluxcd.controlplane.io/name', manager: 'flux-operator' },
];

/** Under `Replace=true` the manager is the name of Argo CD's process. */
const ARGO_CD_MANAGERS = ['argocd-controller', 'argocd-application-controller', 'argocd'];
const INSTANCE_LABELS = ['app.kubernetes.io/instance', 'argocd.argoproj.io/instance'];

export function isApplication(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return is(kind, 'Application', 'argoproj.io');
}

/** The tool that would put this object back. Controllers copy marks to their children, and a copy does not count. */
export function gitOpsTool(kind: Kind, object: KubeObject): GitOpsTool | undefined {
  if (isRelease(kind)) return managersOf(object).includes('helm-controller') ? 'Flux' : undefined;
  const isGenerated = applicationSetOf(kind, object) !== undefined;
  if (isTracked(kind, object) || isHook(object) || isGenerated || isAppliedByArgoCd(kind, object)) {
    return 'Argo CD';
  }
  return isAppliedByFlux(object) ? 'Flux' : undefined;
}

/** A tracking id is `APP:GROUP/KIND:NAMESPACE/NAME`. It is written before a `generateName` becomes a name. */
function isTracked(kind: Kind, { metadata: { name, generateName, namespace, annotations } }: KubeObject): boolean {
  const id = valueOf(annotations, 'argocd.argoproj.io/tracking-id');
  if (!id?.includes(`:${kind.group}/${kind.kind}:`)) return false;
  // For a cluster-scoped object the namespace is the Application's destination, which could be anything.
  const place = namespace ? `:${namespace}/` : '/';
  return [name, generateName ?? '', ''].some((named) => id.endsWith(place + named));
}

/** It is made as its Application is deleted, and nothing then removes it. Either annotation is a list. */
export function isPostDeleteHook({ metadata: { annotations } }: KubeObject): boolean {
  const phases = valueOf(annotations, 'argocd.argoproj.io/hook') ?? valueOf(annotations, 'helm.sh/hook');
  return phases?.split(',').some((phase) => ['PostDelete', 'post-delete'].includes(phase.trim())) ?? false;
}

function isHook({ metadata }: KubeObject): boolean {
  return valueOf(metadata.annotations, 'argocd.argoproj.io/hook') !== undefined;
}

/** An ApplicationSet makes a deleted Application again. */
export function applicationSetOf(kind: Kind, { metadata: { ownerReferences } }: KubeObject): string | undefined {
  const isSet = (owner: OwnerReference) =>
    owner.kind === 'ApplicationSet' && groupOf(owner.apiVersion ?? '') === kind.group;
  const set = isApplication(kind) ? ownerReferences?.find(isSet) : undefined;
  return set && (set.name ?? '');
}

/** Argo CD puts no tracking id on a CRD, and can track by a label of any key instead. Its field manager tells. */
function isAppliedByArgoCd(kind: Kind, object: KubeObject): boolean {
  const hasWritten = (...field: string[]) =>
    managersOf(object, ...field).some((manager) => ARGO_CD_MANAGERS.includes(manager));
  if (!hasWritten() || isEvent(kind)) return false;
  const { labels = {}, annotations } = object.metadata;
  const isLabelled = Object.keys(labels).some(
    (key) => key !== 'kubernetes.io/metadata.name' && hasWritten(...metadataField('labels', key)),
  );
  // The same controller writes the status of every Application.
  if (isApplication(kind)) return isLabelled;
  if (!is(kind, 'Namespace')) return true;
  // A Namespace that `CreateNamespace=true` made outlives its Application. It has no label, unless by
  // `managedNamespaceMetadata`, and Argo CD then adds this annotation.
  const hasManagedMetadata = valueOf(annotations, 'argocd.argoproj.io/sync-options') === 'ServerSideApply=true';
  return (isLabelled && !hasManagedMetadata) || INSTANCE_LABELS.some((key) => valueOf(labels, key) !== undefined);
}

/** A child may have inherited the label, or been applied by Flux and then adopted. Without managers, it is unknown. */
function isAppliedByFlux(object: KubeObject): boolean {
  if (!FLUX.some(({ label }) => valueOf(object.metadata.labels, label) !== undefined)) return false;
  if (!controllerOf(object)) return true;
  const managers = managersOf(object);
  return managers.length === 0 || FLUX.some(({ manager }) => managers.includes(manager));
}
