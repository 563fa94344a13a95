import { TENANT_ACCOUNT } from '../api/cleanup-policy.ts';
import { listAt } from '../api/json.ts';
import { is, isBuiltIn, resourceName, type Kind } from '../api/kind.ts';
import { storedKind } from '../api/release.ts';
import type { Policy } from './policy.ts';
import { coversKind, type Teardown } from './teardown.ts';

export interface Grant {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly verbs: readonly string[];
}

/** `blocker` is a kind that the policy does not name, but that holds up one that it does. */
export function grantHint(blocker?: Kind): string {
  const flag = blocker ? ` --blocker ${resourceName(blocker)}` : '';
  const command = `kubesweep rbac -f POLICY_FILE${flag} | kubectl apply -f -`;
  return `Grant it with: ${command} (under GitOps, commit the roles instead, or self-heal reverts them)`;
}

export const IMPERSONATION_HINT =
  `the operator may not impersonate ${TENANT_ACCOUNT}. ` +
  'Ask whoever runs it to apply the install again, with its option for tenants';

/** One rule for each API group. */
export function grantsOn(named: readonly Kind[], verbs: readonly string[]): Grant[] {
  const kinds = named.map(storedKind);
  return [...new Set(kinds.map(({ group }) => group))].sort().map((group) => ({
    apiGroups: [group],
    resources: [...new Set(kinds.filter((kind) => kind.group === group).map(({ plural }) => plural))].sort(),
    verbs,
  }));
}

/** Whether one of these RBAC rules allows the verb on every object of the kind, or else on the one of this name. */
export function allows(rules: readonly unknown[], kind: Pick<Kind, 'group' | 'plural'>, verb: string, name?: string) {
  const has = (rule: unknown, key: string, value: string) =>
    listAt(rule, key).some((one) => one === value || one === '*');
  return rules.some((rule) => {
    const names = listAt(rule, 'resourceNames');
    const coversIt = names.length === 0 || names.includes(name);
    return (
      coversIt && has(rule, 'apiGroups', kind.group) && has(rule, 'resources', kind.plural) && has(rule, 'verbs', verb)
    );
  });
}

/** `dryRun` and `suspend` are switches that a team flips, so they do not narrow the rights. */
export function verbsOnTargets({ deletes, removals, notice, unusedKey, since, spec }: Policy): string[] {
  const reclaims = deletes && spec.reclaimVolumes === true;
  const annotates = notice !== undefined || unusedKey !== undefined || (deletes && since.from === 'lastDeploy');
  const patches = removals.size > 0 || annotates || reclaims;
  return ['list', 'watch', ...(deletes && !reclaims ? ['delete'] : []), ...(patches ? ['patch'] : [])];
}

/** Whether its objects wait for others as a matter of course: a Namespace for its contents, an owner for dependents. */
export function expectsBlockers(policy: Policy, kinds: readonly Kind[]): boolean {
  return policy.propagation === 'Foreground' || kinds.some((kind) => is(kind, 'Namespace'));
}

/** The kinds that Kubernetes' own controllers put in charge of another. A step deletes those for their children. */
const CONTROLLERS: Readonly<Record<string, readonly string[]>> = {
  Pod: ['ReplicaSet', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob', 'ReplicationController'],
  ReplicaSet: ['Deployment'],
  Job: ['CronJob'],
  ControllerRevision: ['StatefulSet', 'DaemonSet'],
  EndpointSlice: ['Service'],
};

/** Of the kinds that can be deleted in a namespace, those that a teardown may have to. */
export function kindsTornDown({ steps }: Teardown, deletable: readonly Kind[]): Kind[] {
  const covered = deletable.filter((kind) => steps.some((step) => coversKind(step, kind)));
  const owners = covered.filter(isBuiltIn).flatMap(({ kind }) => CONTROLLERS[kind] ?? []);
  return deletable.filter((kind) => covered.includes(kind) || (isBuiltIn(kind) && owners.includes(kind.kind)));
}
