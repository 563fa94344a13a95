import { at, listAt, textAt } from '../../api/json.ts';
import { is, objectName } from '../../api/kind.ts';
import type { Reference } from '../../api/status.ts';
import type { Item } from '../../policy/evaluate/summary.ts';

/** What Argo CD must see through before it takes the next finalizer off an Application. */
export interface ArgoCdWait {
  readonly stage: 'sync' | 'PreDelete' | 'PostDelete';
  /** These may be in another cluster, so they are named and not looked up. */
  readonly hooks: readonly Reference[];
  /** What a sync has applied, and has yet to find healthy. */
  readonly resources: readonly Reference[];
}

const FINALIZER = /^(resources|pre-delete|post-delete)-finalizer\.argocd\.argoproj\.io(\/|$)/;
const MAX_NAME = 253;

export function isHeldByArgoCd({ kind, summary }: Item): boolean {
  const finalizers = summary.termination?.finalizers ?? [];
  return is(kind, 'Application', 'argoproj.io') && finalizers.some((name) => FINALIZER.test(name));
}

/** Argo CD ends the operation, runs the PreDelete hooks, deletes the resources, and runs the PostDelete hooks. */
export function argoCdWaitOf(application: unknown): ArgoCdWait | undefined {
  if (at(application, 'operation')) return syncOf(at(application, 'status', 'operationState'));
  const finalizers = listAt(application, 'metadata', 'finalizers').map(String);
  const waitFor = (stage: ArgoCdWait['stage']) => ({ stage, hooks: deleteHooksOf(application), resources: [] });
  if (finalizers.includes('pre-delete-finalizer.argocd.argoproj.io')) return waitFor('PreDelete');
  if (finalizers.some((name) => FINALIZER.exec(name)?.[1] === 'resources')) return undefined;
  return finalizers.includes('post-delete-finalizer.argocd.argoproj.io') ? waitFor('PostDelete') : undefined;
}

function syncOf(state: unknown): ArgoCdWait {
  // Until the controller starts on an operation, the state is that of the one before.
  const hasStarted = ['Running', 'Terminating'].includes(textAt(state, 'phase') ?? '');
  // Despite its name, `hookPhase` is set on every resource.
  const unfinished = (hasStarted ? listAt(state, 'syncResult', 'resources') : []).filter(
    (result) => (at(result, 'hookPhase') ?? 'Succeeded') !== 'Succeeded',
  );
  return {
    stage: 'sync',
    hooks: unfinished.filter((result) => at(result, 'hookType')).flatMap(referenceIn),
    // What comes before the sync and is no hook is the Namespace of `CreateNamespace=true`, which holds nothing up.
    resources: unfinished
      .filter((result) => !at(result, 'hookType') && at(result, 'syncPhase') !== 'PreSync')
      .flatMap(referenceIn),
  };
}

/** Status marks the hooks that exist, but not their types. Those that the last sync ran are left over from it. */
function deleteHooksOf(application: unknown): Reference[] {
  const synced = listAt(application, 'status', 'operationState', 'syncResult', 'resources').flatMap(referenceIn);
  const leftOver = new Set(synced.map((reference) => objectName(reference, reference)));
  return listAt(application, 'status', 'resources')
    .filter((resource) => at(resource, 'hook') === true)
    .flatMap(referenceIn)
    .filter((hook) => !leftOver.has(objectName(hook, hook)));
}

function referenceIn(resource: unknown): Reference[] {
  const field = (key: string) => textAt(resource, key)?.slice(0, MAX_NAME);
  const [group, version, kind, namespace, name] = ['group', 'version', 'kind', 'namespace', 'name'].map(field);
  if (!version || !kind || !name) return [];
  return [{ apiVersion: group ? `${group}/${version}` : version, kind, ...(namespace && { namespace }), name }];
}
