import type { Reference } from '../api/status.ts';
import { describeCause } from '../graph/blockers/diagnosis.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import { formatTime } from '../runtime/timestamp.ts';

export interface BlockerTree extends Reference {
  readonly terminatingSince?: string;
  readonly finalizers?: readonly string[];
  readonly keepMark?: true;
  /** Empty where the object has been shown before. */
  readonly causes: readonly Branch[];
}

interface Branch {
  readonly message: string;
  /** The end of a Pod's grace period. */
  readonly until?: string;
  readonly waitsFor: readonly BlockerTree[];
  readonly more: number;
}

/** Bounded in width, and showing each object's causes once, however many chains lead to it. */
export function treeOf(explanation: Explanation, width: number, shown = new Set<Explanation>()): BlockerTree {
  const { termination, traits } = explanation.summary;
  const causes = shown.has(explanation) ? [] : explanation.causes;
  shown.add(explanation);
  return {
    ...referenceTo(explanation.kind, explanation.summary),
    ...(termination && { terminatingSince: formatTime(termination.since), finalizers: termination.finalizers }),
    ...(traits.keepMark && { keepMark: true }),
    causes: causes.map((cause) => {
      const on = 'on' in cause ? cause.on : [];
      const waitsFor = on.slice(0, width).map((child) => treeOf(child, width, shown));
      return {
        message: cause.is === 'live' ? 'is not terminating' : describeCause(cause),
        ...(cause.is === 'grace' && { until: formatTime(cause.until) }),
        waitsFor,
        more: on.length - waitsFor.length,
      };
    }),
  };
}
