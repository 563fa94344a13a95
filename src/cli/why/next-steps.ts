import { objectName, resourceName } from '../../api/kind.ts';
import type { ArgoCdWait } from '../../graph/blockers/applications.ts';
import { variedFirst } from '../../graph/blockers/diagnosis.ts';
import { rootsOf, type Explanation, type Root } from '../../graph/blockers/explanation.ts';
import { graceEndAt } from '../../graph/blockers/grace.ts';
import { refuserName, type Refuser } from '../../graph/blockers/refusals.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { volumeGuardOf } from '../../policy/storage-finalizers.ts';
import type { Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { Answer } from './answer.ts';
import { volumeStep } from './volume-steps.ts';

const MAX_STEPS = 5;

/** The safe things to do, one for each distinct root cause. */
export function nextSteps({ explanation, webhooks = [] }: Answer): string[] {
  const repairs = webhooks.flatMap(({ name, configuration, trouble }) =>
    trouble
      ? `Bring back the webhook ${name}, or delete the ${configuration.kind} ${configuration.name} if its product is gone. Until then no finalizer here can be removed.`
      : [],
  );
  const all = explanation ? [...rootsOf(explanation)] : [];
  const roots = variedFirst(all.filter((root) => graceEndAt(root) === undefined));
  const waits = graceStep(all.flatMap((root) => graceEndAt(root) ?? []));
  // A wait in which nothing was found is worth a step only if a right was missing, or there is nothing else to go on.
  const telling = roots.filter(({ cause }) => !('on' in cause) || cause.gap?.includes('the right to list'));
  const steps = [...repairs, ...(telling.length > 0 ? telling : roots).map(stepFor), ...waits];
  return [...new Set(steps)].slice(0, MAX_STEPS);
}

/** One step for all the Pods that are shutting down. */
function graceStep(ends: readonly Instant[]): string[] {
  if (ends.length === 0) return [];
  const last = formatTime(ends.reduce((a, b) => Math.max(a, b)));
  return [
    `Wait until ${last}, when the grace period ends. The kubelet then kills the containers that still run, and Kubernetes goes on by itself.`,
  ];
}

function stepFor({ explanation, cause, through }: Root): string {
  switch (cause.is) {
    case 'finalizer':
      return finalizerStep(explanation, cause.name, cause.manager);
    case 'specFinalizer':
      return specFinalizerStep(explanation.summary.name, cause.name);
    case 'refused':
      return refusalStep(cause.by, explanation.summary.namespace ?? explanation.summary.name);
    case 'argoCd':
      return argoCdStep(explanation, cause);
    case 'node':
      if (cause.health === 'ready') {
        return `Read the events of ${objectName(explanation.kind, explanation.summary)}, and the log of the kubelet on ${cause.node.name}. A container may not stop, or a volume may not unmount.`;
      }
      return (
        `Bring back the kubelet on ${cause.node.name}. If that machine is off for good, delete its Node, and Kubernetes removes its Pods. ` +
        'Do not force the Pod while the machine may be running: its containers would go on unseen.'
      );
    case 'api':
      return `Repair the server behind the APIService, or delete the APIService if its product is gone: kubectl describe apiservice ${cause.apiService.name}`;
    case 'teardown':
      return 'Mend spec.teardown in the policy, as the cause above says.';
    case 'provisioner':
      return `Read its events and the log of its provisioner: kubectl describe pv ${explanation.summary.name}. To delete the volume's object would leave the disk behind.`;
    case 'cycle':
      return `Break the cycle: set blockOwnerDeletion to false in the ownerReferences of ${objectName(explanation.kind, explanation.summary)}.`;
    case 'live': {
      const isUser = through.at(-1)?.causes.some((above) => above.is === 'users' && above.on.includes(explanation));
      if (isUser) {
        return `Delete ${objectName(explanation.kind, explanation.summary)} once it no longer needs the volume, or scale down what owns it.`;
      }
      return `Kubernetes has yet to delete the ${resourceName(explanation.kind)} that it waits for. If they stay, read the log of kube-controller-manager: a webhook or an admission policy may be refusing.`;
    }
    default:
      if ('gap' in cause && cause.gap?.includes('the right to list')) {
        return 'Ask again with the right to list every kind there, so that the blockers can be named.';
      }
      return 'Ask again in a minute. If nothing has changed, read the log of kube-controller-manager.';
  }
}

function finalizerStep({ kind, summary }: Explanation, name: string, manager: string | undefined): string {
  const guard = volumeGuardOf(name);
  if (guard) return volumeStep(guard, name);
  if (name === 'orphan') {
    return 'The garbage collector removes the finalizer orphan. Check that kube-controller-manager runs, and read its log.';
  }
  if (name === 'argocd.argoproj.io/hook-finalizer') {
    return `Argo CD holds ${objectName(kind, summary)} as a hook of a sync. Let that sync end, or stop it: argocd app terminate-op APPLICATION`;
  }
  if (summary.traits.keepMark) {
    return `Read the log of the controller that handles ${name}. No policy releases ${objectName(kind, summary)} while it carries ${KEEP}.`;
  }
  return (
    `Read the log of the controller that handles ${name}${manager ? ` (it was set by ${manager})` : ''}. ` +
    'Restore what it lacks, or run it again if it is gone: it then cleans up and lets go.'
  );
}

/** The command leaves the entry `kubernetes`, so the Namespace still goes only once it is empty. */
function specFinalizerStep(namespace: string, name: string): string {
  return (
    `Read the log of the controller that handles ${name}, or run it again if it is gone. No policy can remove an entry of spec.finalizers. ` +
    'If that controller will never finish, take out this entry alone, and its clean-up never runs: ' +
    `kubectl get namespace ${namespace} -o json | jq '.spec.finalizers -= ["${name}"]' | ` +
    `kubectl replace --raw /api/v1/namespaces/${namespace}/finalize -f -`
  );
}

function refusalStep(refusers: readonly Refuser[], namespace: string): string {
  const remedies = refusers.map((refuser) =>
    refuser.is === 'webhook' && refuser.isDown
      ? `Repair ${refuserName(refuser)}, or delete its configuration if its product is gone.`
      : `Meet the terms of ${refuserName(refuser)}, or exempt the object, if it really should go.`,
  );
  return `${remedies.join(' ')} Read the refusal with: kubectl describe namespace ${namespace}`;
}

function argoCdStep({ summary: { namespace = '', name } }: Explanation, { stage }: ArgoCdWait): string {
  const application = `${namespace}/${name}`;
  return stage === 'sync'
    ? `Argo CD deletes nothing while a sync runs. Repair what the sync waits for, or stop it: argocd app terminate-op ${application}`
    : `Argo CD waits until every ${stage} hook has succeeded. Read the logs of the hooks, and any DeletionError in: argocd app get ${application}`;
}
