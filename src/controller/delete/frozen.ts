import type { PolicyViews } from '../../cache/policy-views.ts';
import { describeFreeze, isInForce, reaches } from '../../evaluate/freezes.ts';
import type { Freeze } from '../../policy/freeze.ts';
import type { Instant } from '../../time/duration.ts';

const NAMED = 3;

export interface Frozen {
  /** There is nowhere that the policy can act. */
  readonly isWhole: boolean;
  readonly message: string;
}

/** How much of a policy's reach the freezes in force hold, if any. */
export function frozenPartOf(policyViews: PolicyViews, freezes: readonly Freeze[], now: Instant): Frozen | undefined {
  const inForce = freezes.filter((freeze) => isInForce(freeze, now));
  if (inForce.length === 0 || policyViews.policy.reportOnly) return undefined;
  const { reach } = policyViews;
  const holding = inForce.filter((freeze) => !freeze.namespaces || reach.some((place) => reaches(freeze, place)));
  if (holding.length === 0) return undefined;
  const held = reach.filter((place) => holding.some((freeze) => reaches(freeze, place))).length;
  const causes = holding.slice(0, NAMED).map(describeFreeze).join('; and ');
  return held === reach.length
    ? { isWhole: true, message: `nothing is deleted or released, because of ${causes}` }
    : {
        isWhole: false,
        message: `Nothing is deleted in ${held} of its ${reach.length} namespaces, because of ${causes}`,
      };
}
