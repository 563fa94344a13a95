import { objectName } from '../api/kind.ts';
import type { Propagation, TeardownStep } from '../api/schema.ts';
import type { Content, NamespaceContents } from '../contents/reader.ts';
import { isProtected } from '../evaluate/protections.ts';
import { coversKind, isThirdParty, namesKind, type Teardown } from '../policy/teardown.ts';
import type { Instant } from '../time/duration.ts';

/** An object that a step sends a DELETE for. */
export interface StepObject extends Content {
  readonly propagation: Propagation;
}

export interface PlannedStep {
  /** From 1. */
  readonly number: number;
  /** The topmost owners of what the step takes. Some may be terminating already. */
  readonly objects: readonly StepObject[];
  /** The oldest deletion among those, and among what they stand for. */
  readonly since: Instant | undefined;
  /** The step cannot run without taking an owner that a later one is for. */
  readonly conflict: string | undefined;
}

/** Works out each step from what is in the namespace now, as if the steps before it had ended. */
export function planSteps({ steps }: Teardown, { objects }: NamespaceContents): PlannedStep[] {
  const byUid = new Map(objects.map((object) => [object.summary.uid, object]));
  // One object may be served under two groups.
  let remaining = [...byUid.values()]
    .filter((object) => !isProtected(object))
    .sort((a, b) => (objectName(a.kind, a.summary) < objectName(b.kind, b.summary) ? -1 : 1))
    .map((object) => withOwners(object, byUid));

  return steps.map((step, index) => {
    const taken = remaining.filter(({ object }) => selects(step, object));
    const tops = new Set(taken.map(({ top }) => top));
    const dependents = remaining.filter(({ object, top }) => tops.has(top) && object !== top);
    remaining = remaining.filter(({ top }) => !tops.has(top));
    const deletions = [...tops, ...taken.map(({ object }) => object)].map(
      ({ summary }) => summary.termination?.since ?? Infinity,
    );
    const since = deletions.reduce((a, b) => Math.min(a, b), Infinity);
    const propagationOf = propagationFor(dependents);
    return {
      number: index + 1,
      objects: [...tops].map((top) => ({ ...top, propagation: propagationOf(top) })),
      since: since < Infinity ? since : undefined,
      conflict: taken.map((owned) => conflictOver(owned, steps, index)).find(Boolean),
    };
  });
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

/**
 * Foreground keeps an owner in sight until its Pods have stopped, so that the next step waits for them. But it deletes
 * dependents first, and one of those may be the Secret that a finalizer above it needs.
 */
function propagationFor(dependents: readonly Owned[]): (top: Content) => Propagation {
  const owners = new Set(dependents.map(({ top }) => top));
  const aboveFinalizers = new Set(
    dependents.filter(({ object }) => object.finalizers.some(isThirdParty)).map(({ top }) => top),
  );
  return (top) => {
    if (top.finalizers.includes('orphan')) return 'Orphan';
    if (top.finalizers.includes('foregroundDeletion')) return 'Foreground';
    return owners.has(top) && !aboveFinalizers.has(top) && !top.finalizers.some(isThirdParty)
      ? 'Foreground'
      : 'Background';
  };
}
