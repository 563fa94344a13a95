import { isDeepStrictEqual } from 'node:util';
import { isFrozen, isWhollyFrozen } from './freezes.ts';
import { combinations } from './knowledge.ts';
import {
  deadlineOf,
  duration,
  fitsGlobs,
  isActive,
  isBound,
  isTerminating,
  isUpForNotice,
  isValid,
  lacksItsClock,
  openRequest,
  overdueFinalizers,
  servedBy,
  SETTLES_FOR,
  shownReason,
  stateOf,
  tickAfter,
  unusedSince,
  worldOf,
} from './oracle.ts';
import { STATES } from './referee.ts';
import { keyOf, timestamp } from './store.ts';
import { hasLostContents, mayWait, namesUnservedKind } from './teardown.ts';

/** What is due may be left for a tick that is further off than this. */
const WAIT_FOR_TICK = 60_000;

/** What is left to do, or is wrong in a status, by a naive recount of the cluster as it is now. Undefined if nothing. */
export function unfinished(store, referee, now) {
  const world = worldOf(store.all(), now);
  if (now - referee.notices.lastPatchAt <= 1000) return 'notices are still being written';
  if (now - referee.clocks.lastPatchAt <= 1000) return 'clocks are still being written';
  const hasHadFreeze = store.log.some(({ object }) => object.kind === 'CleanupFreeze');
  for (const policy of world.policies) {
    const { metadata, spec, status = {} } = policy;
    if (status.observedGeneration !== metadata.generation) return `the status of ${metadata.name} is for an older spec`;
    if (openRequest({ metadata, status })) return `${metadata.name} has not seen the request for a sweep`;
    const nextTick = spec.suspend || !isValid(spec) || !spec.schedule ? undefined : timestamp(tickAfter(spec, now));
    if (spec.schedule && status.nextSweepTime !== nextTick) {
      return `${metadata.name} plans a sweep for ${status.nextSweepTime}, and not ${nextTick}`;
    }
    if (referee.teams.isShutOut(policy)) {
      if (shownReason(policy) === 'Forbidden' && status.matched === 0) continue;
      return `${metadata.name} has no rights, yet is ${shownReason(policy)} and counts ${status.matched}`;
    }
    const reported = {
      ...Object.fromEntries(STATES.map((state) => [state, status[state]])),
      keptBy: status.keptBy ?? {},
      noticed: status.noticed ?? 0,
      reason: status.conditions.find(({ type }) => type === 'Ready').reason,
    };
    // What is held is not tried again, so a refusal from before stands.
    const mayBeCutShort = spec.window || (spec.schedule && hasHadFreeze);
    const isHeld = (failure) => mayBeCutShort || isFrozen({ metadata: failure }, world);
    const isExcused = status.failures?.every(isHeld) && ['DeleteFailed', 'Forbidden'].includes(reported.reason);
    if (isExcused) reported.reason = 'Active';
    if (isExcused || ['Halted', 'Frozen'].includes(reported.reason)) {
      Object.assign(reported, { due: reported.due + reported.failed, failed: 0 });
    }
    const overdue = world.objects.filter(
      (object) => isValid(spec) && overdueFinalizers(spec, object, world).length > 0,
    );
    const releases = overdue.filter((object) => servedBy(spec, object, world).length > 0);
    // What holds up a step is up for release too.
    const inSteps = spec.teardown ? overdue.length - releases.length : 0;
    const mayBeHeldBack = inSteps > 0 && reported.reason === 'Halted';
    const readings = world.objects.map((object) =>
      readingsOf(policy, object, world, referee, store, mayBeHeldBack).flatMap((state) =>
        underNotice(state, policy, object, world, referee.notices),
      ),
    );
    const recounts = combinations(readings).flatMap((states) => {
      const due = world.objects.filter((_, index) => states[index].state === 'due');
      const backlog = due.length + releases.length + states.filter(({ isOverdue }) => isOverdue).length;
      const reasons = reasonsFor(policy, backlog + (mayBeHeldBack ? inSteps : 0), world);
      return reasons.map((reason) => ({ due, status: { ...countsOf(states), reason } }));
    });
    // Counts do not say which object is the one that is due.
    const unfrozen = ({ due }) => due.filter((object) => !isFrozen(object, world)).length;
    const [agreeing] = recounts
      .filter(({ status: recounted }) => isDeepStrictEqual(recounted, reported))
      .sort((a, b) => unfrozen(a) - unfrozen(b));
    if (!agreeing) {
      return `${metadata.name} reports ${JSON.stringify(reported)}; a recount gives ${JSON.stringify(recounts[0].status)}`;
    }
    const waitsForTick = spec.schedule && tickAfter(spec, now) > now + WAIT_FOR_TICK;
    const owed = [...(waitsForTick ? [] : agreeing.due), ...releases].filter((object) => !isFrozen(object, world));
    if (reported.reason === 'Active' && owed.length > 0) {
      return `${metadata.name} has yet to delete or release ${owed.map(keyOf).join(', ')}`;
    }
    for (const object of isActive(spec) ? world.objects : []) {
      const problem =
        (spec.keepInUse && clockProblem(spec, object, world)) ||
        (spec.notice && noticeProblem(policy, object, world, referee, reported.reason));
      if (problem) return `under ${metadata.name}, ${keyOf(object)} ${problem}`;
    }
  }
  return undefined;
}

function clockProblem(spec, object, world) {
  const state = stateOf(spec, object, world);
  const isTarget = spec.targets.some(({ kind }) => kind === object.kind);
  if (isTarget && duration(spec.ttl) && ['InUse', 'unmatched'].includes(state) && !isTerminating(object)) {
    return unusedSince(spec, object) < Infinity && `is ${state}, and still carries its clock`;
  }
  if (lacksItsClock(spec, object, world)) return 'has yet to be recorded as unused';
  const left = deadlineOf(spec, object, world) - world.now;
  return state === 'waiting' && left > 0 && left < 2 * SETTLES_FOR && 'has a clock that is about to run out';
}

function noticeProblem(policy, object, world, referee, reason) {
  const { spec, metadata } = policy;
  // A policy writes to no kind that it has stopped naming.
  if (!spec.targets.some(({ kind }) => kind === object.kind)) return undefined;
  // Nor, under Roles, to a namespace that it has dropped.
  const isOutside = spec.namespaces && !fitsGlobs(spec.namespaces, object.metadata.namespace);
  if (isOutside && referee.teams.mayBeConfined(policy)) return undefined;
  if (isTerminating(object) || referee.mayBeRecreated(object)) return undefined;
  const { notice, overrun, objection } = referee.notices.counting(policy, object, world);
  const isWanted = isBound(spec, object, world);
  if (referee.notices.on(object, metadata) && !((notice ?? overrun) && isWanted)) {
    return `still carries a notice, though ${objection ?? 'it is not bound for deletion'}`;
  }
  if (notice) {
    const end = Math.max(deadlineOf(spec, object, world), notice.deleteAt);
    return world.now < end && end < world.now + WAIT_FOR_TICK ? 'has a notice that is about to end' : undefined;
  }
  const isOwed = isWanted && isUpForNotice(spec, object, world) && reason === 'Active' && !isFrozen(object, world);
  return isOwed ? 'has yet to be given notice' : undefined;
}

/** Until the time on its notice, an object that would be due or in a teardown is waiting. */
function underNotice(state, policy, object, world, notices) {
  const { spec } = policy;
  if (!spec.notice || isTerminating(object) || !STATES.includes(state)) return { state };
  const { notice } = isActive(spec) ? notices.counting(policy, object, world) : {};
  if (state !== 'waiting' && world.now >= notice?.deleteAt) {
    const awaitsRenewal = { state: 'waiting', isNoticed: false, isOverdue: true };
    return notices.mayHaveOverrun(notice, policy.metadata) ? [{ state }, awaitsRenewal] : { state };
  }
  return { state: 'waiting', isNoticed: notice !== undefined, isOverdue: state !== 'waiting' };
}

/** Some states depend on the operator's past, so either reading is right. */
function readingsOf({ metadata, spec }, object, world, referee, store, isHalted) {
  const state = stateOf(spec, object, world);
  const readings = [state];
  if (metadata.namespace) {
    // A team lists the dependents only of an object that is about to go.
    const isWatched = ({ kind, metadata: { ownerReferences } }) =>
      !ownerReferences || spec.targets?.some((target) => target.kind === kind);
    const [objects, users] = [world.objects, world.users].map((some) => some.filter(isWatched));
    const alone = stateOf(spec, object, { ...world, objects, users });
    if (alone !== state && (alone !== 'due' || isFrozen(object, world))) readings.push(alone);
  }
  // A break voids its clock once that is long enough.
  if (spec.keepInUse && !isActive(spec)) readings.push(stateOf({ ...spec, keeper: {} }, object, world));
  if (state === 'due' && spec.teardown && isActive(spec)) {
    if (namesUnservedKind(spec.teardown)) readings.unshift('failed');
    else if (
      mayWait(spec, object, store) ||
      ((isHalted || isFrozen(object, world)) && hasLostContents(object, store.log))
    ) {
      readings.unshift('pending', 'stuck');
    }
  }
  if (['due', 'KeepLast'].includes(state) && !spec.schedule && referee.mayBeRecreated(object)) {
    readings.push('Recreated');
  }
  return readings;
}

function countsOf(states) {
  const counts = { ...Object.fromEntries(STATES.map((state) => [state, 0])), keptBy: {} };
  counts.noticed = states.filter(({ isNoticed }) => isNoticed).length;
  for (const { state } of states.filter((reading) => reading.state !== 'unmatched')) {
    counts[STATES.includes(state) ? state : 'kept']++;
    if (!STATES.includes(state)) counts.keptBy[state] = (counts.keptBy[state] ?? 0) + 1;
  }
  return counts;
}

function reasonsFor({ spec, status }, backlog, world) {
  if (!isValid(spec)) return ['InvalidSpec'];
  if (spec.teardown && namesUnservedKind(spec.teardown)) return ['TargetNotFound'];
  if (!isActive(spec)) return [spec.suspend ? 'Suspended' : 'DryRun'];
  if (isWhollyFrozen(spec, world)) return ['Frozen'];
  if (backlog <= (spec.limits?.haltAbove ?? Infinity)) return ['Active'];
  // An approved backlog stays for as long as something else holds it.
  const mayBeApproved = status.lastSweepRequest && (spec.notice || spec.window || world.freezes.length > 0);
  return mayBeApproved ? ['Halted', 'Active'] : ['Halted'];
}
