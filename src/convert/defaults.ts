import type { Spec, Target } from '../api/schema.ts';
import { namesKind } from '../policy/teardown.ts';

/* By default kubesweep keeps some objects that the other tools delete. A converted policy turns that off, or says so. */

const LOOKS_INSIDE =
  'no Namespace is deleted until kubesweep may list everything inside it. Grant that with: kubesweep rbac -f POLICY_FILE | kubectl apply -f -';

const WOULD_ORPHAN =
  'an Argo CD Application with no cascade finalizer is kept as WouldOrphan. ' +
  'To delete it and leave its resources running, give Applications a policy of their own with propagationPolicy: Orphan';

const LEFT_TO_HELM =
  'what a live Helm release installed is kept as Owned, unless its own mark ends it. Name its kind, or Release, in targets';

const ORPHANS =
  'propagationPolicy: Orphan lets an Argo CD Application with no cascade finalizer go while its resources run on, as before. ' +
  'It also leaves whatever has an ownerReference to the Application. Remove it to keep such Applications';

export function isApplication(target: Target): boolean {
  return namesKind({ targets: [target] }, { group: 'argoproj.io', kind: 'Application' });
}

/** The spec with the fields that make it delete what the other tool does, and the differences that are left. */
export function likeTheOriginal(given: Spec): { spec: Spec; differences: string[] } {
  const { targets } = given;
  const hasWildcard = targets.some(({ kind }) => kind === '*');
  const names = (group: string, ...kinds: string[]) => kinds.some((kind) => namesKind(given, { group, kind }));
  const mayWaitForJob = hasWildcard || names('batch', 'Job') || names('', 'Pod');
  const mayBeInUse = hasWildcard || names('', 'PersistentVolumeClaim', 'ConfigMap', 'Secret');
  // On any other kind, Orphan would leave dependents that went before.
  const orphans = given.propagationPolicy === undefined && targets.every(isApplication);
  const spec: Spec = {
    ...given,
    ...(mayWaitForJob && { since: given.since ?? 'creation' }),
    ...(mayBeInUse && { keepInUse: given.keepInUse ?? false }),
    ...(orphans && { propagationPolicy: 'Orphan' }),
    includeGitOpsManaged: true,
  };
  const keepsApplications = (hasWildcard || targets.some(isApplication)) && spec.propagationPolicy !== 'Orphan';
  const differences = [
    ...(names('', 'Namespace') ? [LOOKS_INSIDE] : []),
    ...(hasWildcard && spec.ttl !== undefined ? [LEFT_TO_HELM] : []),
    ...(orphans ? [ORPHANS] : []),
    ...(keepsApplications ? [WOULD_ORPHAN] : []),
  ];
  return { spec, differences };
}
