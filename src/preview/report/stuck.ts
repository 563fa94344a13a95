import { resourceName } from '../../api/kind.ts';
import type { Reference, StuckReason } from '../../api/status.ts';
import { identityKey } from '../../cache/collection.ts';
import { PENDING_OR_STUCK } from '../../cache/phase.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import { evaluationOf, type Matched, type View } from '../../cache/view.ts';
import { diagnose } from '../../graph/blockers/diagnosis.ts';
import { treeOf, type BlockerTree } from '../blocker-tree.ts';
import type { Snapshot } from '../snapshot.ts';
import { timeOrNull } from '../timing.ts';
import { ownerAmong } from './owner.ts';

export interface Stuck extends Reference, BlockerTree {
  /** Its kind as kubectl takes it. */
  readonly resource: string;
  readonly owner: string | undefined;
  /** Absent if only the scan has found it. */
  readonly policy: string | undefined;
  readonly since: string | null;
  readonly reason: StuckReason;
  readonly message: string;
}

const TREE_WIDTH = 5;

/** What a policy calls stuck, and what the scan does. Oldest first. */
export async function stuckIn(
  snapshot: Snapshot,
  policies: readonly PolicyViews[],
  ofScan: readonly View[],
): Promise<Stuck[]> {
  const ofPolicies = new Set(policies.flatMap(({ counted }) => counted));
  const found = new Map<string, [Matched, ...Matched[]]>();
  for (const view of [...ofPolicies, ...ofScan.filter(({ scope }) => scope.policy.reportOnly)]) {
    for (const entry of view.entries(PENDING_OR_STUCK)) {
      if (evaluationOf(entry, view)?.objectState?.state !== 'stuck') continue;
      const key = identityKey(entry.summary);
      if (!found.get(key)?.push({ view, entry })) found.set(key, [{ view, entry }]);
    }
  }
  const stuck: Stuck[] = [];
  for (const matches of found.values()) {
    const [{ view, entry }] = matches;
    const explanation = await snapshot.explain(view, entry);
    const { reason, message } = diagnose(explanation);
    stuck.push({
      ...treeOf(explanation, TREE_WIDTH),
      resource: resourceName(view.scope.kind),
      owner: ownerAmong(snapshot.store, matches),
      policy: ofPolicies.has(view) ? view.scope.policy.name : undefined,
      since: timeOrNull(view.pendingSince(entry) ?? NaN),
      reason,
      message,
    });
  }
  return stuck.sort(bySince);
}

/** What has no time comes last. */
export function bySince(a: { since: string | null }, b: { since: string | null }): number {
  return (a.since ?? '9').localeCompare(b.since ?? '9');
}
