import { conditionOf, waivesLookInside, type StoredPolicy } from '../../api/cleanup-policy.ts';
import { listKinds } from '../../api/kind.ts';
import type { LookInside, Readiness } from '../../api/status.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import { cannotLookInside, type Unsearched } from '../../graph/cascade/unsearched.ts';
import { ApiError, MissingRight } from '../../kube/errors.ts';
import { grantHint } from '../../policy/rights.ts';

const GRANTED: LookInside = {
  reason: 'Granted',
  message: 'every kind that it searches inside a Namespace can be read',
};

/** A mark counts only if it is found. So a policy deletes nothing unless it can read every kind that it searches. */
export class LookInsideCondition {
  /** This tells a right that was taken away from one that was never given. */
  #wasGranted: boolean;

  constructor(
    private readonly stored: () => StoredPolicy,
    private readonly policyViews: () => PolicyViews | undefined,
    private readonly isInCluster: boolean,
  ) {
    this.#wasGranted = ['Granted', 'Revoked'].includes(conditionOf(stored(), 'LookInside')?.reason ?? '');
  }

  get isWaived(): boolean {
    return waivesLookInside(this.stored().metadata);
  }

  /** Undefined until the rights are known. Only a policy on Namespaces shows that it has them all. */
  get current(): LookInside | undefined {
    const { policy, searched } = this.policyViews() ?? {};
    if (!policy?.deletes || !searched?.hasBeenTried) return undefined;
    const { forbidden, unavailable } = searched.unsearched();
    const problem = this.problem(undefined);
    this.#wasGranted ||= policy.targetsNamespaces && forbidden.length === 0;
    if (problem?.reason === 'Forbidden') return { ...problem, reason: this.#wasGranted ? 'Revoked' : 'NotGranted' };
    if (problem) return { ...problem, reason: 'ApiUnavailable' };
    if (forbidden.length + unavailable.length === 0) return policy.targetsNamespaces ? GRANTED : undefined;
    const causes = [
      ...(forbidden.length > 0 ? [grantHint(), `The kinds: ${listKinds(forbidden)}`] : []),
      ...unavailable.map((apiVersion) => `The API ${apiVersion} is down`),
    ];
    const risk = 'some kinds cannot be read, so a mark or a GitOps object among them keeps nothing that takes it along';
    return { reason: 'Waived', message: [risk, ...causes].join('. ') };
  }

  /** Why it deletes nothing, in this namespace or else in any. */
  problem(place: string | undefined): Readiness | undefined {
    const searched = this.policyViews()?.searched;
    return searched && this.#problemWith(searched.unsearched(place));
  }

  /** Throws if this policy may not rely on a search that passed these over. */
  insistOn(unsearched: Unsearched): void {
    const problem = this.#problemWith(unsearched);
    if (!problem) return;
    throw problem.reason === 'Forbidden' ? new MissingRight(problem.message) : new ApiError(503, problem.message);
  }

  #problemWith({ forbidden, unavailable }: Unsearched): Readiness | undefined {
    const policy = this.policyViews()?.policy;
    if (!policy || forbidden.length + unavailable.length === 0 || this.isWaived) return undefined;
    if (policy.tenant === undefined) return cannotLookInside({ forbidden, unavailable }, policy, this.isInCluster);
    // A team searches what it may. Its volumes are read with the operator's rights.
    const volumes = forbidden.filter(({ namespaced }) => !namespaced);
    return cannotLookInside({ forbidden: volumes, unavailable }, policy, this.isInCluster);
  }
}
