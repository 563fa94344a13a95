import pMap from 'p-map';
import { currentStatus } from '../api/cleanup-policy.ts';
import { is, objectName } from '../api/kind.ts';
import type { StuckObject } from '../api/status.ts';
import { hasBlockers } from '../cache/finalizer-patches.ts';
import { OVERDUE, PENDING_OR_STUCK, TO_DELETE } from '../cache/phase.ts';
import { evaluationOf, View, type Entry } from '../cache/view.ts';
import { heldBack } from '../decide/guards.ts';
import type { TearingDown } from '../decide/state.ts';
import { BegunTeardowns } from '../graph/teardown/begun.ts';
import { teardownUnderWay, unlistable } from '../graph/teardown/progress.ts';
import { planSteps } from '../graph/teardown/steps.ts';
import { toApiError } from '../kube/errors.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import { isDryRun } from '../policy/policy.ts';
import { teardownOf } from '../policy/teardown.ts';
import type { Finding, Snapshot } from './snapshot.ts';

/** Each may list several kinds. */
const LOOKS_AT_ONCE = 8;

/** Takes the looks that the operator would take before it acts: at what may keep an object, and for blockers. */
export async function investigate(snapshot: Snapshot, views: readonly View[]): Promise<void> {
  for (const view of views) {
    const entries = [...view.entries(TO_DELETE), ...expiringIn(snapshot, view)];
    const unsure = entries.filter((entry) => snapshot.inspector.isNeeded(view, entry, 'preview'));
    await pMap(unsure, (entry) => inspectIn(snapshot, view, entry), { concurrency: LOOKS_AT_ONCE });
    await findBlockers(snapshot, view);
  }
}

export async function findBlockers(snapshot: Snapshot, view: View): Promise<void> {
  const { kind, policy } = view.scope;
  for (const entry of view.entries(PENDING_OR_STUCK)) {
    const isStuck = entry.evaluations.some(({ objectState }) => objectState?.state === 'stuck');
    const mayRemoveFinalizers = policy.removals.size > 0 && hasBlockers(kind, entry.summary);
    if (isStuck || mayRemoveFinalizers || view.teardownOf(entry)) await snapshot.explain(view, entry);
  }
}

/** Looks for another object that keeps this one, and records the answer. */
export async function inspectIn(snapshot: Snapshot, view: View, entry: Entry): Promise<void> {
  if (!snapshot.inspector.isNeeded(view, entry, 'preview')) return;
  snapshot.progress(`looking for what keeps ${objectName(view.scope.kind, entry.summary)}`);
  const findings = snapshot.findingsIn(view);
  try {
    const finding = await find(snapshot, view, entry);
    findings.set(entry, finding);
    snapshot.store.setObstacle(view, entry, finding.kept ?? progressOf(snapshot, view, entry, finding), snapshot.now);
  } catch (error) {
    const doubt = toApiError(error).message;
    findings.set(entry, { doubt });
    snapshot.store.setObstacle(view, entry, { state: 'failed', forbidden: false, detail: doubt }, snapshot.now);
  }
}

/** Waiting, and either a Namespace with a deadline or within its notice. */
function expiringIn({ store }: Snapshot, view: View): Entry[] {
  if (!is(view.scope.kind, 'Namespace') && view.notices.owed + view.notices.given === 0) return [];
  return [...store.collectionOf(view)].filter((entry) => {
    const { objectState, expiry } = evaluationOf(entry, view) ?? {};
    if (!expiry || objectState?.state !== 'waiting') return false;
    return is(view.scope.kind, 'Namespace')
      ? dueAt(entry.summary, expiry) < Infinity
      : objectState.notice !== undefined;
  });
}

async function find(snapshot: Snapshot, view: View, entry: Entry): Promise<Finding> {
  const { kind, policy } = view.scope;
  const teardown = teardownOf(view.scope);
  const begun = new BegunTeardowns(snapshot.storedAs(policy));
  const inspection = await snapshot.inspector.inspect(view, entry, 'preview', begun, snapshot.startedAt);
  const { contents, kept, forbidden, unavailable } = inspection;
  if (kept ?? snapshot.store.protectionAhead(view, entry, snapshot.now)) return { forbidden, kept };
  const error = teardown && contents && unlistable(teardown, contents);
  if (error) throw error;
  // A right that only the operator lacks hides nothing from this search, and may be granted long before the deadline.
  const mayMatter = view.has(entry, OVERDUE) || unavailable.length > 0;
  const held = mayMatter ? heldBack({ action: 'inspect', kind }, snapshot.factsOf(policy)) : undefined;
  const doubt = held?.is === 'blocked' ? held.message : undefined;
  return { forbidden, doubt, steps: teardown && contents && planSteps(teardown, contents) };
}

/** Under a schedule or `haltAbove`, only status can tell that a teardown which has deleted nothing has had its turn. */
function progressOf(snapshot: Snapshot, view: View, entry: Entry, { steps }: Finding): TearingDown | undefined {
  const { policy } = view.scope;
  const [teardown, { spec }] = [teardownOf(view.scope), policy];
  if (!teardown || !steps || isDryRun(spec)) return undefined;
  const stored = snapshot.storedAs(policy);
  const isShown = ({ reason, name }: StuckObject) => reason === 'Teardown' && name === entry.summary.name;
  const hasBegun = new BegunTeardowns(stored).has(entry.summary.uid, view.dueAt(entry));
  const hasItsTurn =
    (!spec.schedule && spec.limits?.haltAbove === undefined) ||
    (stored && currentStatus(stored))?.stuckObjects?.some(isShown);
  return teardownUnderWay(teardown, steps, { hasBegun, hasItsTurn }, snapshot.now);
}
