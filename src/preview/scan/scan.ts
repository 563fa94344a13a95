import { hasNamespace, is } from '../../api/kind.ts';
import type { StuckReason } from '../../api/status.ts';
import { BACKLOG, PENDING_OR_STUCK } from '../../cache/phase.ts';
import { type Entry, evaluationOf, type View } from '../../cache/view.ts';
import { isApplication } from '../../convert/defaults.ts';
import { diagnose } from '../../graph/blockers/diagnosis.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { UnusedClock } from '../../policy/evaluate/unused-clock.ts';
import type { Globs } from '../../policy/glob.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Instant } from '../../runtime/duration.ts';
import { type Generated, staleAmong } from '../generated.ts';
import { type HeldVolume, reportOnHold } from '../held-volumes.ts';
import { inspectIn } from '../investigate.ts';
import { type Sharing, type Snapshot, unseenKeepMark } from '../snapshot.ts';
import { Breakage } from './breakage.ts';
import { type Gap, gapsIn } from './gaps.ts';
import { type Recipe, recipesFor } from './recipes.ts';
import { Storage } from './storage.ts';

export interface Junk extends Item {
  /** For a webhook configuration or an APIService, what it does to the cluster now. */
  readonly breaks: string | undefined;
}

/** What one recipe would delete: now, once its notice has stood, or once it has been unused for its ttl. */
export interface Finding {
  readonly recipe: Recipe;
  /** Oldest first. */
  readonly objects: readonly Junk[];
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
  /** How many objects nothing uses, and which are in their first minute. */
  readonly tooNew: number;
  readonly gaps: readonly Gap[];
  /** Some kind could be listed. Otherwise, to have found nothing means nothing. */
  readonly hasRead: boolean;
}

/** A scan whose lists have yet to be made. */
export interface PreparedScan extends Sharing {
  /** To be called once they have. What `isCovered` accepts is no finding. */
  finish(isCovered?: (view: View, entry: Entry) => boolean): Promise<Scan>;
}

/** Tries every recipe of the cookbook at once, on the whole cluster or on one namespace. */
export async function scan(
  snapshot: Snapshot,
  catalog: Catalog,
  protectedNamespaces: Globs,
  namespace: string | undefined,
): Promise<Scan> {
  const prepared = prepareScan(snapshot, catalog, protectedNamespaces, namespace);
  await snapshot.count(prepared.views, namespace, prepared.also);
  return prepared.finish();
}

/** `narrow` may make a recipe match less. */
export function prepareScan(
  snapshot: Snapshot,
  catalog: Catalog,
  protectedNamespaces: Globs,
  namespace: string | undefined,
  narrow = (recipe: Policy) => recipe,
): PreparedScan {
  const isInReach = ({ scope }: View) => namespace === undefined || hasNamespace(scope.kind);
  const tried = recipesFor(namespace).map((recipe) => {
    return {
      recipe,
      views: snapshot.viewsOf(narrow(recipe.policy), protectedNamespaces, namespace).views.filter(isInReach),
    };
  });
  const all = tried.flatMap(({ views }) => views);
  const storage = new Storage();
  const generated: Generated[] = [];
  const applications = all.filter(({ scope }) => isApplication(scope.kind) && scope.policy.deletes);
  const consumers = applications.map(({ scope }) => staleAmong(scope, namespace, snapshot.now, generated));
  const breakage = new Breakage();
  consumers.push(...breakage.consumers(all.flatMap(({ scope }) => (scope.policy.deletes ? scope.kind : []))));

  const finish: PreparedScan['finish'] = async (isCovered = () => false) => {
    const unseenMarks = [...snapshot.assumedNamespaces].map((name) => ({ message: unseenKeepMark(name), recipes: [] }));

    const findings: Finding[] = [];
    for (const { recipe, views } of tried) {
      const objects = (await junkIn(snapshot, views, isCovered)).map((item) => ({
        ...item,
        breaks: breakage.of(item),
      }));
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
      tooNew: all.reduce((sum, view) => sum + unusedIn(snapshot, view, ['settling']).length, 0),
      gaps: [...unseenMarks, ...gapsIn(snapshot, all, catalog)],
      hasRead: all.some(({ listed, scope }) => listed && scope.kind.namespaced),
    };
  };
  return { views: all, also: [...storage.consumers(catalog, namespace), ...consumers], finish };
}

async function junkIn(
  snapshot: Snapshot,
  views: readonly View[],
  isCovered: (view: View, entry: Entry) => boolean,
): Promise<Item[]> {
  const junk: Item[][] = [];
  for (const view of views.filter(({ listed }) => listed)) {
    const unused = () => unusedIn(snapshot, view, ['unrecorded', 'running']);
    const found = () => [...new Set([...view.entries(BACKLOG), ...unused()])].filter((one) => !isCovered(view, one));
    const unsearched = found();
    const unsure = unsearched.filter((entry) => snapshot.inspector.isNeeded(view, entry, 'preview'));
    for (const entry of unsure) await inspectIn(snapshot, view, entry);
    const searched = (unsure.length > 0 ? found() : unsearched).filter((entry) => {
      const { doubt, kept } = snapshot.findingsIn(view).get(entry) ?? {};
      return !doubt && !kept;
    });
    junk.push(searched.map(({ summary }) => ({ kind: view.scope.kind, summary })));
  }
  return junk.flat().sort((a, b) => a.summary.createdAt - b.summary.createdAt);
}

/** Those that only have to stay unused for the ttl. */
function unusedIn({ store, now }: Snapshot, view: View, phases: readonly UnusedClock['phase'][]): Entry[] {
  if (view.scope.policy.unusedKey === undefined) return [];
  return [...store.collectionOf(view)].filter((entry) => {
    const { expiry, objectState } = evaluationOf(entry, view) ?? {};
    const isWaiting = objectState?.state === 'waiting' && expiry?.is === 'timed' && expiry.cause === 'ttl';
    const phase = isWaiting ? expiry.unused?.phase : undefined;
    return phase && phases.includes(phase) && !store.protectionAhead(view, entry, now);
  });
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
