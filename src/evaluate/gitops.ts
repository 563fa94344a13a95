import { listAt, textAt } from '../api/json.ts';
import { is, type Kind } from '../api/kind.ts';
import { valueOf } from '../api/labels.ts';
import { controllerOf, type KubeObject } from '../api/object.ts';

export type GitOpsTool = 'Argo CD' | 'Flux';

/** Each of Flux's appliers: the label that it sets, and its field manager. */
const FLUX = [
  { label: 'kustomize.toolkit.fluxcd.io/name', manager: 'kustomize-controller' },
  { label: 'helm.toolkit.fluxcd.io/name', manager: 'helm-controller' },
  { label: 'resourceset.fluxcd.controlplane.io/name', manager: 'flux-operator' },
];

/** The tool that would put this object back. Controllers copy marks to their children, and a copy does not count. */
export function gitOpsTool(kind: Kind, object: KubeObject): GitOpsTool | undefined {
  if (isTracked(kind, object) || isHook(object) || isAppliedUntracked(kind, object)) return 'Argo CD';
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

/** It is made only as its Application is deleted, and nothing ever removes it. */
export function isPostDeleteHook({ metadata: { annotations } }: KubeObject): boolean {
  const phases = valueOf(annotations, 'argocd.argoproj.io/hook') ?? valueOf(annotations, 'helm.sh/hook');
  return phases === 'PostDelete' || phases === 'post-delete';
}

function isHook({ metadata }: KubeObject): boolean {
  return valueOf(metadata.annotations, 'argocd.argoproj.io/hook') !== undefined;
}

/**
 * Argo CD puts no id on a CRD, and version 2 tracks by a label that Helm charts set too. Its field manager tells.
 * That alone would not do: it is also on a Namespace made by `CreateNamespace=true`, which outlives its Application.
 */
function isAppliedUntracked(kind: Kind, object: KubeObject): boolean {
  const mayBeTracked =
    is(kind, 'CustomResourceDefinition', 'apiextensions.k8s.io') ||
    valueOf(object.metadata.labels, 'app.kubernetes.io/instance') !== undefined;
  return mayBeTracked && managersOf(object).some((manager) => /^argocd-(application-)?controller$/.test(manager));
}

/** A child may have inherited the label, or been applied by Flux and then adopted. Without managers, it is unknown. */
function isAppliedByFlux(object: KubeObject): boolean {
  if (!FLUX.some(({ label }) => valueOf(object.metadata.labels, label) !== undefined)) return false;
  if (!controllerOf(object)) return true;
  const managers = managersOf(object);
  return managers.length === 0 || FLUX.some(({ manager }) => managers.includes(manager));
}

function managersOf(object: KubeObject): string[] {
  return listAt(object, 'metadata', 'managedFields').flatMap((fields) => textAt(fields, 'manager') ?? []);
}
