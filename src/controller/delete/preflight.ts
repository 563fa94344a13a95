import { setMaxListeners } from 'node:events';
import type { View } from '../../cache/view.ts';
import { monotonic } from '../../runtime/clock.ts';
import { OneAtATime, RateLimiter, type Limiter } from '../../runtime/rate-limiter.ts';
import type { Inspection } from '../../graph/inspection/inspection.ts';
import { checks, standing, type Write } from './checks.ts';
import { heldBack, type Action } from '../../decide/guards.ts';
import { NOT_YET, type FailedResult, type Requeue } from '../../queue/result.ts';
import { decide } from '../../decide/decide.ts';
import type { Policy } from '../../policy/policy.ts';
import { MINUTE } from '../../runtime/duration.ts';
import type { PolicyContext } from '../policy-context.ts';

/** Every check has passed. */
export interface Permit {
  readonly is: 'permitted';
  /** The last word, asked as the request leaves. */
  readonly stillHolds: () => boolean;
  /** The same, for the writes inside a Namespace that its teardown makes on the strength of it. */
  readonly coversTeardown: () => boolean;
  /** What the checks saw around the object. */
  readonly inspection: Inspection | undefined;
}

/** Nothing holds back this action for the whole view. */
export function mayAct(context: PolicyContext, view: View, action: Action): boolean {
  const { kind, namespace: place } = view.scope;
  return standing.every((check) => check(context, view)) && !heldBack({ action, kind, place }, context);
}

/** Waits for a turn, if a write for one of these views could go now. */
export async function admit(context: PolicyContext, views: readonly View[], action: Action): Promise<boolean> {
  if (!views.some((view) => mayAct(context, view, action))) return false;
  if (!context.dryRun) await context.takeTurn('start');
  return true;
}

/** Each job queues at the account's limiter with one write at a time, so that a backlog cannot crowd out other policies. */
export function turnsUnder({ spec }: Policy, shared: Limiter, stopped: AbortSignal): PolicyContext['takeTurn'] {
  const own = new RateLimiter(MINUTE / (spec.limits?.deletesPerMinute ?? Infinity));
  const turns = {
    start: new OneAtATime([own, shared]),
    teardown: new OneAtATime([shared]),
    notice: new OneAtATime([shared]),
  };
  setMaxListeners(0, stopped);
  return (job) => turns[job].take(stopped);
}

/** Takes a write through the decision and the checks. */
export async function preflight(context: PolicyContext, write: Write): Promise<Permit | Requeue | FailedResult> {
  const until = { oneWrite: Infinity, teardown: Infinity };
  let inspection: Inspection | undefined;
  const passes = () =>
    write.isStillWanted() && standing.every((check) => check(context, write.view)) && isDecided(context, write);
  const stillHolds = () => monotonic.now() < until.oneWrite && passes();
  const coversTeardown = () => monotonic.now() < until.teardown && passes();
  if (!stillHolds()) return NOT_YET;
  for (const check of checks) {
    const reading = check(context, write);
    if (!reading) continue;
    const result = await reading;
    if (result.is !== 'passed') return result;
    until.oneWrite = Math.min(until.oneWrite, result.until);
    if (!result.isForOneWrite) until.teardown = Math.min(until.teardown, result.until);
    inspection ??= result.inspection;
  }
  return stillHolds() ? { is: 'permitted', stillHolds, coversTeardown, inspection } : NOT_YET;
}

function isDecided(context: PolicyContext, write: Write): boolean {
  const { view } = write;
  const { kind, namespace: place } = view.scope;
  if (write.verb !== 'delete') return !heldBack({ action: write.verb, kind, place, object: write }, context);
  const subject = view.subjectOf(write.entry);
  return subject !== undefined && decide(subject, context, write.endsTeardown ? 'teardown' : 'delete').is === 'delete';
}
