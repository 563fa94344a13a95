import { at } from '../api/json.ts';
import { CLEANUP_FREEZE, is, namespaceOf } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { describeFault } from '../api/fault.ts';
import { compileFreeze, type Freeze } from '../policy/freeze.ts';
import type { Policy } from '../policy/policy.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import type { Facts } from './facts.ts';

/** Nobody can tell what an invalid one was meant to hold, so it holds everything. */
export function freezeFrom(stored: KubeObject): Freeze {
  const { name } = stored.metadata;
  const compiled = compileFreeze(name, at(stored, 'spec'));
  const createdAt = parseTime(stored.metadata.creationTimestamp);
  if ('freeze' in compiled) return { ...compiled.freeze, createdAt };
  const reason = `it is invalid, so it holds everywhere: ${compiled.faults.map(describeFault).join('; ')}`;
  return { name, reason, createdAt, from: -Infinity, until: Infinity, namespaces: undefined };
}

export function isInForce({ from, until }: Freeze, time: Instant): boolean {
  return from <= time && time < until;
}

/** `undefined` stands for what lies in no namespace. */
export function reaches({ namespaces }: Freeze, namespace: string | undefined): boolean {
  return !namespaces || (namespace !== undefined && namespaces.matches(namespace));
}

export function freezeOn(freezes: readonly Freeze[], namespace: string | undefined, time: Instant): Freeze | undefined {
  return freezes.find((freeze) => isInForce(freeze, time) && reaches(freeze, namespace));
}

/** A freeze that holds this object at this time, or some of what would go with it. */
export function freezeOver(
  freezes: readonly Freeze[],
  object: Item,
  time: Instant,
  cascades: Facts['cascades'],
): Freeze | undefined {
  if (freezes.length === 0) return undefined;
  const { kind, summary } = object;
  const isPartial = freezes.some((freeze) => freeze.namespaces && isInForce(freeze, time));
  const places = [namespaceOf(kind, summary), ...(isPartial ? cascades.namespacesTakenWith(object) : [])];
  const isFreeze = is(kind, CLEANUP_FREEZE.kind, CLEANUP_FREEZE.group);
  return freezes.find(
    (freeze) =>
      (isInForce(freeze, time) && places.some((place) => reaches(freeze, place))) ||
      // A policy that tidies up old freezes must not lift one.
      (isFreeze && freeze.name === summary.name && time < freeze.until),
  );
}

const NAMED = 3;

export interface Frozen {
  /** There is nowhere that the policy can act. */
  readonly isWhole: boolean;
  readonly message: string;
}

/** How much of a policy's reach the freezes in force hold, if any. Working out the reach takes every namespace. */
export function frozenPartOf(
  policy: Policy,
  reachOf: () => readonly (string | undefined)[],
  freezes: readonly Freeze[],
  now: Instant,
): Frozen | undefined {
  const inForce = freezes.filter((freeze) => isInForce(freeze, now));
  if (inForce.length === 0 || policy.reportOnly) return undefined;
  const reach = reachOf();
  const holding = inForce.filter((freeze) => !freeze.namespaces || reach.some((place) => reaches(freeze, place)));
  if (holding.length === 0) return undefined;
  const held = reach.filter((place) => holding.some((freeze) => reaches(freeze, place))).length;
  const causes = holding.slice(0, NAMED).map(describeFreeze).join('; and ');
  const isWhole = held === reach.length;
  const what = isWhole
    ? 'nothing is deleted or released'
    : `Nothing is deleted in ${held} of its ${reach.length} namespaces`;
  return { isWhole, message: `${what}, because of ${causes}` };
}

/** When one of them next begins or ends. */
export function nextChange(freezes: readonly Freeze[], now: Instant): Instant {
  return Math.min(...freezes.flatMap(({ from, until }) => [from, until]).filter((time) => time > now));
}

/** `the CleanupFreeze incident (the database is down), until 2027-01-05T10:00:00Z`. */
export function describeFreeze({ name, reason, until }: Freeze): string {
  return `the ${CLEANUP_FREEZE.kind} ${name} (${reason}), until ${until < Infinity ? formatTime(until) : 'it is lifted'}`;
}
