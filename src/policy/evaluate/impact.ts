import { is, type Kind } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import { controllerOf, type KubeObject } from '../../api/object.ts';

/** What a deletion does beyond the object and its dependents. It keeps nothing, but a preview warns of it. */
export type Impact = 'helmRelease' | 'argoCdCascade' | 'fluxCascade' | 'unorderedFinalizers' | 'unheldVolume';

const CASCADE_FINALIZER = /^resources-finalizer\.argocd\.argoproj\.io(\/(fore|back)ground)?$/;

export function impactOf(kind: Kind, object: KubeObject): Impact | undefined {
  const { finalizers = [] } = object.metadata;
  if (kind.group === 'argoproj.io') {
    const cascades = finalizers.some((name) => CASCADE_FINALIZER.test(name));
    if (kind.kind === 'ApplicationSet' || (kind.kind === 'Application' && cascades)) return 'argoCdCascade';
  }
  const isFluxApplier = ['kustomize.toolkit.fluxcd.io', 'helm.toolkit.fluxcd.io'].includes(kind.group);
  if (isFluxApplier && finalizers.includes('finalizers.fluxcd.io')) return 'fluxCascade';
  return belongsToHelmRelease(kind, object) ? 'helmRelease' : undefined;
}

/** What a release installed, or the record of a revision that is still in force. */
function belongsToHelmRelease(kind: Kind, object: KubeObject): boolean {
  const { annotations, labels } = object.metadata;
  // A ReplicaSet has the annotations of its Deployment.
  if (valueOf(annotations, 'meta.helm.sh/release-name') !== undefined) return !controllerOf(object);
  const isRecord = (is(kind, 'Secret') || is(kind, 'ConfigMap')) && valueOf(labels, 'owner') === 'helm';
  return isRecord && !['superseded', 'uninstalled'].includes(valueOf(labels, 'status') ?? '');
}
