import assert from 'node:assert/strict';
import { isFrozen } from './freezes.ts';
import { duration, tickAfter } from './oracle.ts';
import { keyOf } from './store.ts';
import { LATE_BY } from './timeline.ts';

/** As README.md states it: a second for the operator's clock, and one for the requests. */
const DELETE_WITHIN = 2000;
/** A teardown that meets a newer version of its Namespace, or of an object twice, tries again after this long. */
const RETRY_TEARDOWN_AFTER = 15_000;

/** Holds each healthy policy to a time limit, whatever happens to the others meanwhile. */
export class Progress {
  /** By policy uid: `{ policy, now, openedAt, swept, owed }`. */
  #policies = new Map();

  constructor(timeline, listTime, figures) {
    Object.assign(this, { timeline, listTime, figures });
    timeline.on('moment', (states, world) => {
      this.#policies = new Map(states.map((state) => [state.policy.metadata.uid, this.#follow(state, states, world)]));
    });
  }

  /** A write whose time is still running, if there is one. */
  awaited() {
    const [owed] = [...this.#policies.values()].flatMap(({ owed }) => [...owed.values()]);
    return owed && !this.timeline.hasEnded ? `${keyOf(owed.object)} is still ${owed.state}` : undefined;
  }

  /** The objects that the operator must delete now. */
  owedDeletes() {
    const owed = [...this.#policies.values()].flatMap((policy) => [...policy.owed.values()]);
    return owed.flatMap(({ object, state }) => (state === 'due' ? object : []));
  }

  #follow(state, states, world) {
    const { policy, due, unnoticed, hasStarted, mayBeHalted } = state;
    const { metadata, spec } = policy;
    const before = this.#policies.get(metadata.uid);
    const isHealthy = hasStarted && !mayBeHalted;
    const starts = before !== undefined && (state.isRequested || tickAfter(spec, before.now) <= world.now);
    const openedAt = starts ? world.now : before?.openedAt;
    const isClosed = world.now >= openedAt + duration(spec.window) - LATE_BY;
    const swept = isClosed ? new Set() : this.#swept(state, before, starts, world.now);
    const work = [
      ...[...due].flatMap(([uid, { object }]) => (!spec.schedule || swept.has(uid) ? { object, state: 'due' } : [])),
      ...unnoticed.map((object) => ({ object, state: 'without notice' })),
    ];

    const owed = new Map();
    for (const task of isHealthy ? work.filter(({ object }) => !isFrozen(object, world)) : []) {
      const { object } = task;
      const { uid } = object.metadata;
      // A change can make a DELETE conflict, so it starts the time anew.
      const earlier = before?.owed.get(uid);
      const since = earlier?.object === object && !state.isEdited ? earlier.since : world.now;
      const limit = Math.max(earlier?.limit ?? 0, this.#limit(spec, object, world));
      owed.set(uid, { ...task, since, limit });
      assert(
        world.now - since < limit,
        `${metadata.name} has left ${keyOf(object)} ${task.state} for ${limit / 1000} s`,
      );
    }

    const isBesideEdit = states.some((other) => other !== state && world.now - other.editedAt <= 1000);
    for (const uid of before?.owed.keys() ?? []) {
      const isThere = world.objects.some(({ metadata }) => metadata.uid === uid && !metadata.deletionTimestamp);
      if (isThere) continue;
      this.figures.add('gone in time');
      if (isBesideEdit) this.figures.add('gone in time, amid edits');
    }
    return { policy, openedAt, swept, owed, now: world.now };
  }

  /** The uids that a sweep must have taken, and that have been due ever since. An edit that keeps the schedule keeps them. */
  #swept({ policy: { spec }, due, mayBeHalted, hasStarted }, before, starts, now) {
    if (!spec.schedule || mayBeHalted || spec.schedule !== before?.policy.spec.schedule) return new Set();
    // One that starts as a list ends takes what that list shows.
    const dueBy = now - LATE_BY - (hasStarted ? 0 : this.listTime);
    const isReady = ({ since, announced }) => since <= dueBy && announced <= now;
    const isTaken = (uid) => before.swept.has(uid) || (starts && isReady(due.get(uid)));
    return new Set([...due.keys()].filter(isTaken));
  }

  /** Under a pace any other object may come first, and a search takes a list. One for users may have to wait for another. */
  #limit({ limits, finalizers, teardown, keepInUse }, { kind, metadata }, { objects }) {
    const turns = (objects.length * 60_000) / (limits?.deletesPerMinute ?? Infinity);
    const searches = kind === 'Namespace' || (limits?.haltAbove && finalizers?.remove);
    const isChange = ({ type, object }) => type === 'MODIFIED' && object.metadata.uid === metadata.uid;
    const mayConflict = teardown && (this.figures.counts.conflicts > 0 || this.timeline.store.log.some(isChange));
    const retry = mayConflict ? RETRY_TEARDOWN_AFTER : 0;
    return DELETE_WITHIN + turns + (searches ? this.listTime : 0) + (keepInUse ? 2 * this.listTime : 0) + retry;
  }
}
