import { is, resourceName, type Kind } from '../api/kind.ts';
import type { Store } from './store.ts';
import { evaluationOf, type Entry, type Matched, type View } from './view.ts';
import { match } from '../policy/evaluate/match.ts';
import { removalGuard, removalsFor, type Removal } from '../decide/finalizers.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { Item, ObjectSummary } from '../policy/evaluate/summary.ts';
import type { Client } from '../kube/client.ts';
import { lookUp } from '../kube/list.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { PENDING_OR_STUCK } from './phase.ts';

/** An object from which a policy will remove finalizers, now or once their waits are over. */
export interface FinalizerPatch extends Item {
  readonly removals: readonly Removal[];
  /** The matched objects that it holds up, or itself if it is matched. */
  readonly serves: Matched[];
}

/** Whether `finalizers.remove` reaches from this object to others. */
export function hasBlockers(kind: Kind, { termination }: ObjectSummary): boolean {
  return termination !== undefined && (is(kind, 'Namespace') || termination.finalizers.includes('foregroundDeletion'));
}

/** The one rule for what `finalizers.remove` touches, by uid. `explanationOf` gives what a search found for a matched object. */
export function plannedPatches(
  store: Store,
  views: readonly View[],
  explanationOf: (entry: Entry) => Explanation | undefined,
) {
  const patches = new Map<string, FinalizerPatch>();
  for (const view of views) {
    const { scope } = view;
    if (scope.policy.removals.size === 0) continue;
    for (const entry of view.entries(PENDING_OR_STUCK)) {
      const seen = new Set<string>();
      const visit = (item: Item, explanation: Explanation | undefined) => {
        const { uid } = item.summary;
        if (seen.has(uid) || guardOf(store, views, scope, item) !== undefined) return;
        seen.add(uid);
        const removals = removalsFor(scope, item.summary);
        if (removals.length > 0) {
          const patch = patches.get(uid) ?? { kind: item.kind, summary: item.summary, removals, serves: [] };
          // The store's version of a matched object is newer than a search's.
          patches.set(uid, item.summary === entry.summary ? { ...patch, ...item, removals } : patch);
          patch.serves.push({ view, entry });
        }
        const reachesOn =
          hasBlockers(item.kind, item.summary) || (item.summary === entry.summary && view.teardownOf(entry));
        if (reachesOn) for (const child of blockersIn(explanation)) visit(child, child);
      };
      visit({ kind: scope.kind, summary: entry.summary }, explanationOf(entry));
    }
  }
  return patches;
}

export function blockersIn(explanation: Explanation | undefined): Explanation[] {
  return (
    explanation?.causes.flatMap((cause) =>
      cause.is === 'dependents' || cause.is === 'contents' || cause.is === 'teardown' ? cause.on : [],
    ) ?? []
  );
}

/** Why the policy of these views may remove no finalizer from this object, nor from anything on its behalf. */
export function guardOf(
  store: Store,
  views: readonly View[],
  scope: Scope,
  { kind, summary }: Item,
): string | undefined {
  const isDoubtful = (view: View) => {
    const entry = scope.policy.expressions.length > 0 ? store.collectionOf(view).find(summary) : undefined;
    const { phase, expiry, objectState } = (entry && evaluationOf(entry, view)) ?? {};
    return phase === 'deferred' || (objectState !== undefined && expiry?.is === 'doubtful');
  };
  if (views.some(isDoubtful)) return 'it is not sure that the policy means it';
  // What is inside a terminating Namespace is what holds it up.
  const mayBeUsed = (view: View) => {
    const { users } = view;
    const entry = users && !is(view.scope.kind, 'Namespace') ? store.collectionOf(view).find(summary) : undefined;
    return entry !== undefined && store.uses.candidates.of(entry) !== undefined && users?.stateOf(entry) !== 'unused';
  };
  if (views.some(mayBeUsed)) return 'something may still use it';
  return removalGuard(
    scope,
    kind,
    summary,
    summary.namespace === undefined ? undefined : store.namespace(summary.namespace),
  );
}

/**
 * An object on which the policy's expression fails keeps its finalizers. A search sees only metadata, and can find a
 * blocker before the watch has shown it, so one of a kind that the policy targets is read whole and tested here.
 */
export async function isBeyondDoubt(client: Client, views: readonly View[], patch: FinalizerPatch): Promise<boolean> {
  const { kind, summary, serves } = patch;
  const scope = views.find((view) => resourceName(view.scope.kind) === resourceName(kind))?.scope;
  if (!scope?.policy.expressions.length || serves.some(({ entry }) => entry.summary.uid === summary.uid)) return true;
  const object = await lookUp(client, scope.kind, summary);
  return object?.metadata.resourceVersion === summary.resourceVersion && typeof match(scope, object) === 'boolean';
}
