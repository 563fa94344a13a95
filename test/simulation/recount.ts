import { isDeepStrictEqual } from 'node:util';
import {
  isActive,
  isValid,
  keepsItsNamespace,
  openRequest,
  overdueFinalizers,
  servedBy,
  stateOf,
  tickAfter,
} from './oracle.ts';
import { combinations, STATES, TARGET_KINDS } from './referee.ts';
import { keyOf, timestamp } from './store.ts';
import { mayWait, namesUnservedKind } from './teardown.ts';

/** What is due may be left for a tick that is further off than this. */
const WAIT_FOR_TICK = 60_000;

/** What is left to do, or is wrong in a status, by a naive recount of the cluster as it is now. Undefined if nothing. */
export function unfinished(store, referee, now) {
  const world = { now, objects: store.all().filter(({ kind }) => TARGET_KINDS.includes(kind)) };
  for (const { metadata, spec, status = {} } of store.snapshot('CleanupPolicy')) {
    if (status.observedGeneration !== metadata.generation) return `the status of ${metadata.name} is for an older spec`;
    if (openRequest({ metadata, status })) return `${metadata.name} has not seen the request for a sweep`;
    const nextTick = spec.suspend || !isValid(spec) || !spec.schedule ? undefined : timestamp(tickAfter(spec, now));
    if (spec.schedule && status.nextSweepTime !== nextTick) {
      return `${metadata.name} plans a sweep for ${status.nextSweepTime}, and not ${nextTick}`;
    }
    const reported = {
      ...Object.fromEntries(STATES.map((state) => [state, status[state]])),
      keptBy: status.keptBy ?? {},
      reason: status.conditions.find(({ type }) => type === 'Ready').reason,
    };
    // A halted policy does not try again, so a refusal from before the halt stands.
    if (reported.reason === 'Halted') Object.assign(reported, { due: reported.due + reported.failed, failed: 0 });
    const releases = world.objects.filter(
      (object) =>
        isValid(spec) && overdueFinalizers(spec, object, world).length > 0 && servedBy(spec, object, world).length > 0,
    );
    const recounts = combinations(world.objects.map((object) => readingsOf(spec, object, world, referee, store))).map(
      (states) => {
        const backlog = [...world.objects.filter((_, index) => states[index] === 'due'), ...releases];
        return { backlog, status: { ...countsOf(states), reason: reasonFor(spec, backlog) } };
      },
    );
    const agreeing = recounts.find(({ status: recounted }) => isDeepStrictEqual(recounted, reported));
    if (!agreeing) {
      return `${metadata.name} reports ${JSON.stringify(reported)}; a recount gives ${JSON.stringify(recounts[0].status)}`;
    }
    const owed = spec.schedule && tickAfter(spec, now) > now + WAIT_FOR_TICK ? releases : agreeing.backlog;
    if (reported.reason === 'Active' && owed.length > 0) {
      return `${metadata.name} has yet to delete or release ${owed.map(keyOf).join(', ')}`;
    }
  }
  return undefined;
}

/** Some states depend on the operator's past, so either reading is right. */
function readingsOf(spec, object, world, referee, store) {
  const state = stateOf(spec, object, world);
  const readings = [state];
  // A dry run searches a Namespace once, and a search stops at what kept it before.
  if (state === 'due' && object.kind === 'Namespace') {
    const contents = world.objects.filter((other) => other.metadata.namespace === object.metadata.name);
    readings.unshift(...new Set(contents.flatMap((other) => keepsItsNamespace(spec, other) ?? [])));
  }
  if (state === 'due' && spec.teardown && isActive(spec)) {
    if (namesUnservedKind(spec.teardown)) readings.unshift('failed');
    else if (mayWait(spec, object, store)) readings.unshift('pending', 'stuck');
  }
  if (['due', 'KeepLast'].includes(state) && !spec.schedule && referee.mayBeRecreated(object)) {
    readings.push('Recreated');
  }
  return readings;
}

function countsOf(states) {
  const counts = { ...Object.fromEntries(STATES.map((state) => [state, 0])), keptBy: {} };
  for (const state of states.filter((name) => name !== 'unmatched')) {
    counts[STATES.includes(state) ? state : 'kept']++;
    if (!STATES.includes(state)) counts.keptBy[state] = (counts.keptBy[state] ?? 0) + 1;
  }
  return counts;
}

function reasonFor(spec, backlog) {
  if (!isValid(spec)) return 'InvalidSpec';
  if (spec.teardown && namesUnservedKind(spec.teardown)) return 'TargetNotFound';
  if (!isActive(spec)) return spec.suspend ? 'Suspended' : 'DryRun';
  return backlog.length > (spec.limits?.haltAbove ?? Infinity) ? 'Halted' : 'Active';
}
