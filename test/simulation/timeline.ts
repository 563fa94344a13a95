import { EventEmitter } from 'node:events';
import {
  duration,
  isActive,
  isHeldByCascade,
  isTerminating,
  isUpForNotice,
  openRequest,
  SETTLES_FOR,
  shownReason,
  stateOf,
  worldOf,
} from './oracle.ts';
import { isCustom, isInUse, kindsThatCount } from './references.ts';
import { contentsOf, mayWait, namesUnservedKind, runningStep } from './teardown.ts';
import { listedAgainWithin } from './uses.ts';

/** A `Date` header is cut to the second, so the operator's clock can be this late. */
export const LATE_BY = 1100;
/** Edits that keep coming are gathered for 3 s. The lists come on top. */
const START_WITHIN = 3500;
/** A team lists what kept an object again within this time. */
const LOOK_AGAIN_WITHIN = 60_000;
/** A use by a built-in object lingers for 5 s. The last moment that showed it may be a second before its end. */
const USE_LINGERS = 6000;

/**
 * Follows what is true of each policy until the first fault, after which the operator may believe otherwise. Deadlines
 * and ticks fall on whole seconds, so a `moment` at each of those and at each change misses nothing.
 */
export class Timeline extends EventEmitter {
  hasEnded = false;
  /** By policy uid. */
  #states = new Map();
  /** When each version of a possible user was last there. */
  #usersAt = new Map();

  constructor(store, clock, listTime, notices, mayBeRecreated) {
    super();
    Object.assign(this, { store, clock, listTime, notices, mayBeRecreated });
  }

  start() {
    const everySecond = () => {
      this.#look();
      if (!this.hasEnded) this.clock.after(1000, everySecond);
    };
    this.store.listeners.add(({ object }) => object.kind !== 'Event' && this.#look());
    everySecond();
  }

  end() {
    this.hasEnded = true;
  }

  /** Each version of a possible user, and when it was last there. Nothing after a fault. */
  usersUntilNow() {
    return this.hasEnded ? [] : [...this.#usersAt].map(([user, at]) => ({ user, at }));
  }

  #look() {
    if (this.hasEnded) return;
    const world = worldOf(this.store.all(), this.clock.now);
    for (const user of world.users) this.#usersAt.set(user, world.now);
    const states = world.policies.map((policy) => this.#advance(policy, world));
    this.#states = new Map(states.map((state) => [state.policy.metadata.uid, state]));
    this.emit('moment', states, world);
  }

  #maySeemUsed(spec, object, now) {
    if (kindsThatCount(spec, object).length === 0) return false;
    // The list that last showed it may have been under way, and the next takes its time too.
    const byList = listedAgainWithin(this.listTime + 100) + 2 * this.listTime + 1000;
    const remembered = ({ kind }) => (isCustom(kind) || object.kind === 'Namespace' ? byList : USE_LINGERS);
    const settles = spec.keepInUse ? SETTLES_FOR + LATE_BY : 0;
    const users = [...this.#usersAt].flatMap(([user, at]) => (now - at <= remembered(user) + settles ? user : []));
    return isInUse(spec, object, { users });
  }

  /** The operator watches an object for a minute, which any change to it or to its policy may begin again. */
  #maySettle({ keepInUse }, { metadata }, editedAt, now) {
    if (!keepInUse) return false;
    const { at } = this.store.log[Number(metadata.resourceVersion) - 1];
    return now - Math.max(at, editedAt + START_WITHIN + 2 * this.listTime) <= SETTLES_FOR + 2 * LATE_BY;
  }

  #isEmptied(spec, namespace, { objects }) {
    const contents = contentsOf(namespace, objects);
    return (
      !namesUnservedKind(spec.teardown) &&
      !runningStep(spec.teardown, contents) &&
      !contents.some(isTerminating) &&
      !mayWait(spec, namespace, this.store)
    );
  }

  #advance(policy, world) {
    const { metadata, spec } = policy;
    const { now } = world;
    const before = this.#states.get(metadata.uid);
    const isEdited = before?.policy.metadata.generation !== metadata.generation;
    const editedAt = isEdited ? now : before.editedAt;
    const request = openRequest(policy);
    const isRequested = request !== undefined && request !== (before && openRequest(before.policy));
    const isApproval = isRequested && shownReason(policy) === 'Halted';

    const unused = { ...world, users: [] };
    const mayBeDue = isActive(spec) ? world.objects.filter((object) => stateOf(spec, object, unused) === 'due') : [];
    const heldAt = before?.heldAt ?? new Map();
    const upForNotice =
      isActive(spec) && spec.notice ? world.objects.filter((object) => isUpForNotice(spec, object, world)) : [];
    for (const object of metadata.namespace ? world.objects : []) {
      if (isHeldByCascade(spec, object, world)) heldAt.set(object.metadata.uid, now);
    }
    const isFree = (object) =>
      now - (heldAt.get(object.metadata.uid) ?? -Infinity) > LOOK_AGAIN_WITHIN &&
      !this.#maySeemUsed(spec, object, now) &&
      !this.#maySettle(spec, object, editedAt, now);
    const noticeOn = (object) => this.notices.counting(policy, object, world).notice;
    const mayBeRenewed = (object) =>
      policy.status?.noticePauses !== undefined || world.freezes.length > 0 || now - editedAt < START_WITHIN
        ? this.notices.mayHaveOverrun(noticeOn(object), metadata)
        : false;
    const due = new Map(
      mayBeDue
        .filter(isFree)
        .filter((object) => !spec.notice || now >= noticeOn(object)?.placedAt + duration(spec.notice))
        .filter(
          (object) =>
            !spec.notice ||
            (!mayBeRenewed(object) && !(now < noticeOn(object).renewedFrom + 2000 + duration(spec.notice))),
        )
        .filter((object) => !spec.teardown || this.#isEmptied(spec, object, world))
        .filter((object) => spec.schedule || !this.mayBeRecreated(object))
        .map((object) => {
          const since = before?.due.get(object.metadata.uid)?.since ?? now;
          return [object.metadata.uid, { object, since, announced: spec.notice ? noticeOn(object).deleteAt : 0 }];
        }),
    );
    const wasApproved = (uid) => !isEdited && before.approved.has(uid);
    const approved = new Set(
      [...due.keys()].filter((uid) => wasApproved(uid) || (isApproval && due.get(uid).since <= now - LATE_BY)),
    );
    const releases = spec.finalizers?.remove ? world.objects.filter(isTerminating).length : 0;

    return {
      ...{ policy, isEdited, editedAt, isRequested, isApproval, heldAt },
      /** The objects that the operator may take for due. */
      mayBeDue,
      /** Those that it must, by uid, each with the time since when, and the time on its notice. */
      due,
      /** Those that it must give notice. */
      unnoticed: upForNotice.filter((object) => isFree(object) && !noticeOn(object) && !this.mayBeRecreated(object)),
      /** The uids of those that an approval surely covers. */
      approved,
      mayBeHalted: mayBeDue.length + releases - approved.size > (spec.limits?.haltAbove ?? Infinity),
      /** It has read its lists, or has had the time to. */
      hasStarted:
        (!isEdited && before.hasStarted) ||
        (shownReason(policy) ?? 'Syncing') !== 'Syncing' ||
        now - editedAt > START_WITHIN + 2 * this.listTime,
    };
  }
}
