import { objectName } from '../../api/kind.ts';
import type { Propagation, TeardownStep } from '../../api/schema.ts';
import type { Content, Contents } from '../contents/reader.ts';
import { isProtected } from '../../decide/protections.ts';
import { coversKind, isThirdParty, namesKind, type Teardown } from '../../policy/teardown.ts';
import type { Instant } from '../../runtime/duration.ts';
import { RELEASE } from '../../api/release.ts';
import { roundsOf } from '../releases/order.ts';

/** An object that a step sends a DELETE for. */
export interface StepObject extends Content {
  readonly propagation: Propagation;
}

export interface PlannedStep {
  /** From 1. */
  readonly number: number;
  /** The topmost owners of what the step takes. Some may be terminating already. */
  readonly objects: readonly StepObject[];
  /** What the step takes next: what those leave behind as orphans, or the rest of a release. */
  readonly orphans: readonly StepObject[];
  /** The oldest deletion among `objects`, and among what they stand for. */
  readonly since: Instant | undefined;
  /** The step cannot run without taking an owner that a later one is for. */
  readonly conflict: string | undefined;
}

/** Works out each step from what is in the namespace now, as if the steps before it had ended. */
export function planSteps({ steps }: Teardown, { objects, releases = [] }: Contents): PlannedStep[] {
  const byUid = new Map(objects.map((object) => [object.summary.uid, object]));
  // One object may be served under two groups.
  let remaining = [...byUid.values()]
    .filter((object) => !isProtected(object))
    .sort((a, b) => (objectName(a.kind, a.summary) < objectName(b.kind, b.summary) ? -1 : 1))
    .map((object) => withOwners(object, byUid));

  return steps.map((step, index) => {
    const ofReleases = index === steps.findIndex((one) => namesKind(one, RELEASE)) ? roundsOf(releases) : [];
    const rounds = ofReleases.map((round) =>
      round.map((part): StepObject => ({ ...part, propagation: propagationOf(step, part, []) })),
    );
    const parts = new Set(ofReleases.flat().map(({ summary }) => summary.uid));
    remaining = remaining.filter(
      ({ object, owners }) => ![object, ...owners].some(({ summary }) => parts.has(summary.uid)),
    );
    const taken = remaining.filter(({ object }) => selects(step, object));
    const since = oldestDeletion(ofReleases[0] ?? taken.flatMap(({ object, top }) => [object, top]));
    for (let round = topsOf(step, remaining); round.size > 0; round = topsOf(step, remaining)) {
      rounds.push([...round].map(([top, propagation]) => ({ ...top, propagation })));
      remaining = remaining.flatMap((owned) => leftAfter(round, owned));
    }
    return {
      number: index + 1,
      objects: rounds[0] ?? [],
      orphans: rounds.slice(1).flat(),
      since,
      conflict: taken.map((owned) => conflictOver(owned, steps, index)).find(Boolean),
    };
  });
}

function oldestDeletion(objects: readonly Content[]): Instant | undefined {
  const oldest = objects.reduce((min, { summary }) => Math.min(min, summary.termination?.since ?? Infinity), Infinity);
  return oldest < Infinity ? oldest : undefined;
}

interface Owned {
  readonly object: Content;
  /** Its controlling owners in the namespace, nearest first. */
  readonly owners: readonly Content[];
  /** The last of those, which would put the rest back, or else the object itself. */
  readonly top: Content;
}

function withOwners(object: Content, byUid: ReadonlyMap<string, Content>): Owned {
  const owners: Content[] = [];
  const ownerOf = ({ controller }: Content) => controller && byUid.get(controller.uid);
  for (
    let owner = ownerOf(object);
    owner && owner !== object && !owners.includes(owner) && !isProtected(owner);
    owner = ownerOf(owner)
  ) {
    owners.push(owner);
  }
  return under(owners, object);
}

function under(owners: readonly Content[], object: Content): Owned {
  return { object, owners, top: owners.at(-1) ?? object };
}

function selects(step: TeardownStep, { kind, finalizers }: Content): boolean {
  return coversKind(step, kind) && (!step.withFinalizers || finalizers.some(isThirdParty));
}

function conflictOver(
  { object, owners, top }: Owned,
  steps: readonly TeardownStep[],
  index: number,
): string | undefined {
  if (top.summary.termination) return undefined;
  const soFar = steps.slice(0, index + 1);
  for (const owner of owners) {
    const later = steps.findIndex((step, other) => other > index && namesKind(step, owner.kind));
    if (later < 0 || soFar.some((step) => namesKind(step, owner.kind) || selects(step, owner))) continue;
    const [child, parent] = [objectName(object.kind, object.summary), objectName(owner.kind, owner.summary)];
    return `${child} would be put back by its owner ${parent}, which only step ${later + 1} takes. Reorder the steps`;
  }
  return undefined;
}

/** The topmost owners of what the step selects, and how each is deleted. */
function topsOf(step: TeardownStep, remaining: readonly Owned[]): Map<Content, Propagation> {
  const tops = remaining.filter(({ object }) => selects(step, object)).map(({ top }) => top);
  const dependents = new Map<Content, Owned[]>(tops.map((top) => [top, []]));
  for (const owned of remaining) if (owned.object !== owned.top) dependents.get(owned.top)?.push(owned);
  return new Map([...dependents].map(([top, own]) => [top, propagationOf(step, top, own)]));
}

/**
 * Foreground keeps an owner in sight until its Pods have stopped, so that the next step waits for them. But the garbage
 * collector takes all dependents at once, and one of them may be the Secret that a finalizer needs.
 */
function propagationOf(step: TeardownStep, top: Content, dependents: readonly Owned[]): Propagation {
  if (top.finalizers.includes('orphan')) return 'Orphan';
  if (top.finalizers.includes('foregroundDeletion')) return 'Foreground';
  // Its dependents outlast its own finalizer this way.
  if (dependents.length === 0 || top.finalizers.some(isThirdParty)) return 'Background';
  if (!dependents.some(({ object }) => object.finalizers.some(isThirdParty))) return 'Foreground';
  return !selects(step, top) && takesMoreThanSelected(step, dependents) ? 'Orphan' : 'Background';
}

/** Some dependent is neither selected, nor above or beneath an object that is. */
function takesMoreThanSelected(step: TeardownStep, dependents: readonly Owned[]): boolean {
  const above = new Set(dependents.flatMap(({ object, owners }) => (selects(step, object) ? owners : [])));
  return dependents.some(
    ({ object, owners }) => !above.has(object) && ![object, ...owners].some((one) => selects(step, one)),
  );
}

function leftAfter(deleted: ReadonlyMap<Content, Propagation>, owned: Owned): Owned[] {
  const { object, top } = owned;
  if (!deleted.has(top)) return [owned];
  if (object === top || deleted.get(top) !== 'Orphan') return [];
  return [under(owned.owners.slice(0, -1), object)];
}
