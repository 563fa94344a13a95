import assert from 'node:assert/strict';
import { asPolicy, duration, isActive, POLICY_KINDS, SETTLES_FOR, UNUSED, unusedSince } from './oracle.ts';
import { isCustom, isOnlyInside, kindsThatCount, refersTo } from './references.ts';
import { keyOf } from './store.ts';

/** A `Date` header is cut to the second, and so are the times in status. */
const SLACK = 2100;
/** A use that began this shortly before a write may not have been seen. */
const SEEN_WITHIN = 100;

/** Holds the clock of `keepInUse: true` to what has really happened. */
export class UnusedClocks {
  lastPatchAt = -Infinity;
  /** `{ user, knowledge, at, version }` for each user that has reached a process. */
  #sightings = [];
  /** `{ from, until }` for each time that no operator ran. */
  #outages = [];

  constructor(store, clock, timeline, figures) {
    Object.assign(this, { store, clock, timeline, figures });
  }

  usersSeen(users, knowledge) {
    this.#sightings.push(...users.map((user) => ({ user, knowledge, at: this.clock.now })));
  }

  outage(lasts) {
    this.#outages.push({ from: this.clock.now, until: this.clock.now + lasts });
  }

  /** Judges a patch of an annotation that holds a clock. `policies` are the versions that may have sent it. */
  judge({ key, text }, object, policies, { calledAt, sent }) {
    const keepers = policies.filter(
      ({ metadata, spec }) => key === UNUSED + metadata.name && isActive(spec) && spec.keepInUse && duration(spec.ttl),
    );
    assert(keepers.length > 0, `no policy keeps ${key} on ${keyOf(object)}`);
    this.lastPatchAt = this.clock.now;
    this.figures.add(text === null ? 'clocks stopped' : 'clocks started');
    if (text === null) return;
    const { since, uid, policyUid } = JSON.parse(text);
    assert(uid === object.metadata.uid, `the clock on ${keyOf(object)} is another object's`);
    assert(
      keepers.some(({ metadata }) => metadata.uid === policyUid),
      `the clock on ${keyOf(object)} is another policy's`,
    );
    assert(Date.parse(since) >= calledAt - SLACK, `the clock on ${keyOf(object)} is backdated`);
    const age = sent.at - this.#madeAt(object);
    assert(age >= SETTLES_FOR, `${keyOf(object)} was called unused at the age of ${age} ms`);
  }

  /** Why the object has not been unused for long enough to go. */
  objectionToDelete(policy, object, { sent }) {
    if (!policy.spec.keepInUse) return undefined;
    const versions = this.#versionsOf(policy);
    const editedAt = versions.find(({ metadata }) => metadata.generation === policy.metadata.generation).at;
    const counts = (user) =>
      versions.every(({ spec }) => spec.keepInUse && kindsThatCount(spec, object).includes(user.kind)) &&
      refersTo(user, object) &&
      !isOnlyInside(user, object);
    const uses = [
      ...this.#sightings.filter(({ knowledge }) => knowledge === sent.knowledge),
      ...this.timeline.usersUntilNow().filter(({ user }) => !isCustom(user.kind)),
    ].filter(({ user, at }) => counts(user) && at > this.#madeAt(object) && at < sent.at - SEEN_WITHIN);
    for (const { user, at } of uses) {
      // What an earlier spec saw, or one that did not match the object yet, is good only for the first minute.
      const isOnTheClock = at > Math.max(editedAt, this.#relabelledAt(object)) + 10_000;
      const wait = SETTLES_FOR + (isOnTheClock ? duration(policy.spec.ttl) : 0);
      if (sent.at - at < wait - SLACK) return `${keyOf(user)} used it ${(sent.at - at) / 1000} s before`;
    }
    return duration(policy.spec.ttl) ? this.#breakIn(versions, policy.spec, object) : undefined;
  }

  #breakIn(versions, spec, object) {
    const pauses = versions.flatMap(({ at }, index) => {
      const resumed = versions.slice(index).find((later) => isActive(later.spec));
      return resumed ? { from: at, until: resumed.at } : [];
    });
    const longest = Math.max(duration(spec.ttl) / 4, 5000) + SLACK;
    const since = unusedSince(spec, object);
    const isVoid = [...pauses, ...this.#outages].some(({ from, until }) => since < from && until - from > longest);
    return isVoid ? 'its clock is from before a long break' : undefined;
  }

  #changesOf({ metadata: { uid } }) {
    return this.store.log.filter(({ object }) => object.metadata.uid === uid);
  }

  #madeAt(object) {
    return this.#changesOf(object)[0].at;
  }

  #relabelledAt(object) {
    const changes = this.#changesOf(object);
    const other = changes.findLastIndex((one) => one.object.metadata.labels?.env !== object.metadata.labels?.env);
    return changes[other + 1]?.at ?? Infinity;
  }

  #versionsOf(policy) {
    const changes = this.#changesOf(policy).filter(({ object }) => POLICY_KINDS.includes(object.kind));
    return changes.map(({ object, at }) => ({ ...asPolicy(object), at }));
  }
}
