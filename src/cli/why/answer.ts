import type { Kind } from '../../api/kind.ts';
import type { Failure } from '../../api/status.ts';
import type { Explanation } from '../../graph/blockers/explanation.ts';
import type { AdmissionWebhook } from '../../graph/blockers/webhooks.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { PolicyDeadline } from '../../preview/deadlines.ts';
import type { Generated } from '../../preview/generated.ts';
import type { HeldVolume } from '../../preview/held-volumes.ts';
import type { PolicyReport } from '../../preview/policy-report.ts';
import type { TakenAlong } from '../../preview/taken-along.ts';
import type { Instant } from '../../runtime/duration.ts';

export interface Refusal extends Failure {
  readonly policy: string;
}

/** All that `why` found out. */
export interface Answer {
  readonly kind: Kind;
  readonly summary: ObjectSummary;
  /** Present if the object is terminating, or in a teardown. */
  readonly explanation: Explanation | undefined;
  /** Undefined if their configurations could not be read. */
  readonly webhooks: readonly AdmissionWebhook[] | undefined;
  /** Writes of the operator that were refused, from its policies' status. */
  readonly refusals: readonly Refusal[];
  readonly reports: readonly PolicyReport[];
  /** When the first policy deletes the object itself. */
  readonly deadline: PolicyDeadline | undefined;
  /** What its notices say, of the policies that could not be read. */
  readonly noticed: readonly PolicyDeadline[];
  /** What a teardown has already taken from it. */
  readonly damage: string | undefined;
  readonly along: TakenAlong;
  /** When a policy deletes the Namespace that it is in. */
  readonly around: PolicyDeadline | undefined;
  /** Present for a volume that carries a hold. */
  readonly hold: HeldVolume | undefined;
  /** Present for an Application that an ApplicationSet owns. */
  readonly generated: Generated | undefined;
  /** Why the cluster's policies could not be read. */
  readonly policyGap: string | undefined;
  readonly now: Instant;
}
