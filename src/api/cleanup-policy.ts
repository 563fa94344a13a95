import { valueOf } from './labels.ts';
import type { KubeObject } from './object.ts';
import type { Condition, Status } from './status.ts';

/** A CleanupPolicy as the API server holds it. Its spec may date from a looser schema, so it is checked before use. */
export interface StoredPolicy extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly generation?: number };
  readonly spec?: unknown;
  readonly status?: Status;
}

/** Each new value of this annotation starts one sweep. */
export const SWEEP_NOW = 'kubesweep.io/sweep-now';
/** With the value `optional`, a policy that has lost the right to look inside Namespaces goes on deleting them. */
export const LOOK_INSIDE = 'kubesweep.io/look-inside';
/** On a shard's Lease, so that a reader can tell which policies it runs. */
export const POLICY_SELECTOR = 'kubesweep.io/policy-selector';

export function conditionOf({ status }: StoredPolicy, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

export function waivesLookInside({ metadata }: StoredPolicy): boolean {
  return valueOf(metadata.annotations, LOOK_INSIDE) === 'optional';
}
