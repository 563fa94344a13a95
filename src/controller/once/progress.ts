import { PENDING_OR_STUCK } from '../../cache/phase.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Facts } from '../../decide/facts.ts';
import { heldAlone } from '../../decide/guards.ts';
import { type Instant, SECOND } from '../../runtime/duration.ts';
import type { Generation } from '../generation.ts';
import type { StatusFacts } from '../status/facts.ts';
import { blockedBy } from '../status/ready.ts';

export interface Span {
  readonly startedAt: Instant;
  readonly endsAt: Instant;
}

/** Whether more time could change how this policy's sweep ends. A refusal, a halt or a freeze is taken as final. */
export function isUnderWay({ generation, totals }: StatusFacts, span: Span): boolean {
  if (!generation) return false;
  const { policyViews, awaited, context, workers, remover } = generation;
  const [{ problem }, blocked] = [policyViews, blockedBy(context)];
  if (awaited || remover.isBehind || [problem?.reason, blocked?.reason].includes('ListFailed')) return true;
  for (const [view, { deleter, recorders }] of workers) {
    if (deleter?.hasDeletesAhead === true || recorders.some(({ isBehind }) => isBehind)) return true;
    if (!blocked && awaitsUsers(view, deleter?.queue.parked ?? [], context, span)) return true;
  }
  if (!problem && !blocked && isSettling(generation)) return true;
  if (context.dryRun || context.policy.reportOnly) return false;
  return (
    policyViews.counted.some((view) => mayYetGo(view, span, totals.finalizersRemoved > 0)) ||
    (!blocked && willRemoveFinalizers(generation, span))
  );
}

/** What is unused goes only after its first minute under watch. */
function awaitsUsers({ scope: { kind, policy } }: View, parked: Iterable<Entry>, facts: Facts, span: Span): boolean {
  return [...(policy.spec.keepInUse ? parked : [])].some(({ summary }) => {
    const held = heldAlone('delete', { kind, summary }, facts);
    return !held || (held.until === facts.uses.surelyUnusedAt({ kind, summary }) && held.until < span.endsAt);
  });
}

/** A relist, or the first read of the freezes, holds writes back for a moment with nothing to report. */
function isSettling(generation: Generation): boolean {
  const { policyViews, policy } = generation;
  if (policy.spec.suspend) return false;
  return policyViews.counted.some((view) => view.counters.due > 0 && !generation.mayStartSweep(view));
}

/** What was stuck before the sweep began is not waited for, unless the removal of a finalizer may have freed it. */
function mayYetGo(view: View, { startedAt }: Span, hasRemovedFinalizers: boolean): boolean {
  const isNew = (since = Infinity) => since > startedAt - SECOND;
  return (
    view.counters.pending > 0 ||
    [...view.entries(PENDING_OR_STUCK)].some((entry) => hasRemovedFinalizers || isNew(view.pendingSince(entry)))
  );
}

function willRemoveFinalizers({ policy, policyViews, remover }: Generation, { endsAt }: Span): boolean {
  if (policy.removals.size === 0 || policyViews.counts.stuck === 0) return false;
  return (!remover.isComplete && !policyViews.problem) || remover.hasPatchesAhead || remover.nextRemovalAt < endsAt;
}
