import type { Instant } from '../runtime/duration.ts';
import { at } from './json.ts';
import { CLEANUP_POLICY, NAMESPACED_POLICY, type Kind, type Named } from './kind.ts';
import { valueOf } from './labels.ts';
import { metadataField, writtenBy } from './managed-fields.ts';
import type { KubeObject } from './object.ts';
import { READY_STATUS, type Condition, type Readiness, type ReadyReason, type Status } from './status.ts';

/** A policy of either kind, as the API server holds it. Its spec may date from a looser schema, so it is checked before use. */
export interface StoredPolicy extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly generation?: number };
  readonly spec?: unknown;
  readonly status?: Status;
}

/** Each new value of this annotation starts one sweep. */
export const SWEEP_NOW = 'kubesweep.io/sweep-now';
/** With the value `optional`, a policy deletes Namespaces though it cannot search every kind inside them. */
export const LOOK_INSIDE = 'kubesweep.io/look-inside';
/** On a shard's Lease, so that a reader can tell which policies it runs. */
export const POLICY_SELECTOR = 'kubesweep.io/policy-selector';

/** The ServiceAccount as which the policies of a namespace act. The operator may impersonate no other name. */
export const TENANT_ACCOUNT = 'kubesweep-tenant';

/** `NAME`, or `NAMESPACE/NAME` for a team's own policy. Logs, metrics and messages call it that. */
export function policyKey({ namespace, name }: Named): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

export function parsePolicyKey(key: string): Named {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function policyKind({ namespace }: Pick<Named, 'namespace'>): Kind {
  return namespace === undefined ? CLEANUP_POLICY : NAMESPACED_POLICY;
}

/** `CleanupPolicy previews`. */
export function policyTitle(key: string): string {
  return `${policyKind(parsePolicyKey(key)).kind} ${key}`;
}

/** As the arguments of a kubectl command. */
export function policyArguments(key: string): string {
  const { namespace, name } = parsePolicyKey(key);
  return namespace === undefined ? `cleanuppolicy ${name}` : `nssweep ${name} -n ${namespace}`;
}

/** A `sweep-now` other than the one that was taken last. */
export function newSweepRequest(stored: StoredPolicy, taken: string | undefined, now: Instant) {
  const value = valueOf(stored.metadata.annotations, SWEEP_NOW);
  if (!value || value === taken) return undefined;
  // It approves a backlog if whoever set it could see that this very spec was halted.
  const isApproval = conditionOf({ status: currentStatus(stored) }, 'Ready')?.reason === 'Halted';
  // It may have been set long ago, while no operator ran.
  const setAt = Math.min(now, writtenBy(stored, ...metadataField('annotations', SWEEP_NOW)));
  return { value, approvedAt: isApproval ? setAt : undefined };
}

/** Nothing after an edit that no operator has seen, since there may have been a `suspend` in between. */
export function currentStatus({ metadata, status }: StoredPolicy): Status | undefined {
  return status?.observedGeneration === metadata.generation ? status : undefined;
}

export function conditionOf({ status }: Pick<StoredPolicy, 'status'>, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** Why a policy with this status is not ready. */
export function troubleIn(status: Status | undefined): Readiness | undefined {
  const ready = conditionOf({ status }, 'Ready');
  const isTrouble = (reason: string): reason is ReadyReason => at(READY_STATUS, reason) === 'False';
  return ready && isTrouble(ready.reason) ? { reason: ready.reason, message: ready.message } : undefined;
}

export function waivesLookInside({ annotations }: { readonly annotations?: unknown }): boolean {
  return at(annotations, LOOK_INSIDE) === 'optional';
}
