import { hasNamespace, is } from '../../api/kind.ts';
import type { StuckReason } from '../../api/status.ts';
import { diagnose } from '../../graph/blockers/diagnosis.ts';
import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { Globs } from '../../policy/glob.ts';
import { unseenKeepMark, type Snapshot } from '../snapshot.ts';
import type { Instant } from '../../runtime/duration.ts';
import { gapsIn, type Gap } from './gaps.ts';
import { recipesFor, type Recipe } from './recipes.ts';
import { Storage } from './storage.ts';
import { BACKLOG, PENDING_OR_STUCK } from '../../cache/phase.ts';
import { inspectIn } from '../investigate.ts';
import { reportOnHold, type HeldVolume } from '../held-volumes.ts';
import { isApplication } from '../../convert/defaults.ts';
import { staleAmong, type Generated } from '../generated.ts';

/** What one recipe would delete, now or once its notice has stood. */
export interface Finding {
  readonly recipe: Recipe;
  /** Oldest first. */
  readonly objects: readonly Item[];
  readonly bytes: number;
}

export interface Terminating extends Item {
  /** `pending`: for too short a time to be called stuck. */
  readonly state: 'stuck' | 'pending';
  readonly since: Instant;
  readonly reason: StuckReason;
  readonly message: string;
}

export interface Scan {
  readonly namespace: string | undefined;
  readonly at: Instant;
  /** Largest first. */
  readonly findings: readonly Finding[];
  /** Oldest first. */
  readonly terminating: readonly Terminating[];
  readonly held: readonly HeldVolume[];
  /** Those that a recipe would delete, but for their ApplicationSet. Oldest first. */
  readonly generated: readonly Generated[];
  readonly gaps: readonly Gap[];
  /** Some kind could be listed. Otherwise, to have found nothing means nothing. */
  readonly hasRead: boolean;
}

/** Tries every recipe of the cookbook at once, on the whole cluster or on one namespace. */
export async function scan(
  snapshot: Snapshot,
  catalog: Catalog,
  protectedNamespaces: Globs,
  namespace: string | undefined,
): Promise<Scan> {
  const isInReach = ({ scope }: View) => namespace === undefined || hasNamespace(scope.kind);
  const tried = recipesFor(namespace).map((recipe) => {
    return { recipe, views: snapshot.viewsOf(recipe.policy, protectedNamespaces, namespace).views.filter(isInReach) };
  });
  const all = tried.flatMap(({ views }) => views);
  const storage = new Storage();
  const generated: Generated[] = [];
  const applications = all.filter(({ scope }) => isApplication(scope.kind) && scope.policy.deletes);
  const consumers = applications.map(({ scope }) => staleAmong(scope, namespace, snapshot.now, generated));
  await snapshot.count(all, namespace, [...storage.consumers(catalog, namespace), ...consumers]);
  const unseenMarks = [...snapshot.assumedNamespaces].map((name) => ({ message: unseenKeepMark(name), recipes: [] }));

  const findings: Finding[] = [];
  for (const { recipe, views } of tried) {
    const objects = await junkIn(snapshot, views);
    const bytes = objects.reduce((sum, object) => sum + storage.bytesOf(object), 0);
    if (objects.length > 0) findings.push({ recipe, objects, bytes });
  }
  const reports = all.filter(({ scope }) => scope.policy.reportOnly);
  return {
    namespace,
    at: snapshot.now,
    findings: findings.sort((a, b) => b.objects.length - a.objects.length),
    terminating: await terminatingIn(snapshot, reports),
    held: storage.held
      .filter(({ claim }) => namespace === undefined || claim?.namespace === namespace)
      .map((volume) => reportOnHold(volume, snapshot.freezes, snapshot.now)),
    generated: generated.sort((a, b) => a.lastDeploy.localeCompare(b.lastDeploy)),
    gaps: [...unseenMarks, ...gapsIn(snapshot, all, catalog)],
    hasRead: all.some(({ listed, scope }) => listed && scope.kind.namespaced),
  };
}

async function junkIn(snapshot: Snapshot, views: readonly View[]): Promise<Item[]> {
  const junk: Item[][] = [];
  for (const view of views.filter(({ listed }) => listed)) {
    const expired = () => [...view.entries(BACKLOG)];
    for (const entry of expired()) await inspectIn(snapshot, view, entry);
    const searched = expired().filter((entry) => !snapshot.findingsIn(view).get(entry)?.doubt);
    junk.push(searched.map(({ summary }) => ({ kind: view.scope.kind, summary })));
  }
  return junk.flat().sort((a, b) => a.summary.createdAt - b.summary.createdAt);
}

async function terminatingIn(snapshot: Snapshot, views: readonly View[]): Promise<Terminating[]> {
  const found: Terminating[] = [];
  for (const view of views) {
    const { kind } = view.scope;
    for (const entry of view.entries(PENDING_OR_STUCK)) {
      const isStuck = () => evaluationOf(entry, view)?.objectState?.state === 'stuck';
      if (!isStuck() && isShuttingDown(view, entry)) continue;
      const { reason, message } = diagnose(await snapshot.explain(view, entry));
      // The search may have found that it only waits for a grace period.
      const state = isStuck() ? 'stuck' : 'pending';
      found.push({ kind, summary: entry.summary, state, since: view.pendingSince(entry) ?? NaN, reason, message });
    }
  }
  return found.sort((a, b) => a.since - b.since);
}

/** A busy cluster always has such Pods. */
function isShuttingDown({ scope }: View, { summary }: Entry): boolean {
  return is(scope.kind, 'Pod') && summary.termination?.finalizers.length === 0;
}
