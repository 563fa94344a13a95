import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { isFrozen } from './freezes.ts';
import {
  asPolicy,
  deadlineOf,
  duration,
  isActive,
  isBound,
  isTerminating,
  isValid,
  POLICY_KINDS,
  shownReason,
  UNUSED,
  worldOf,
} from './oracle.ts';
import { isInUse, isOnlyInside } from './references.ts';
import { keyOf } from './store.ts';

export const NOTICE = 'notice.kubesweep.io/';
/** A lapse that lasts this long has been seen, unless a fault has hit a read. */
const SEEN_WITHIN = 50;

/** The annotation that a policy writes. */
export const noticeKeyOf = ({ namespace, name }) => `${namespace ? 'tenant-' : ''}${NOTICE}${name}`;

/** What a patch does to a notice or a clock, if it is one of those: `text` is null for a removal. */
export function annotationPatchedBy({ verb, body }, object) {
  if (verb !== 'patch' || !body.metadata?.annotations) return undefined;
  const [[key, text]] = Object.entries(body.metadata.annotations);
  const { uid, resourceVersion } = object.metadata;
  assert(key.includes(NOTICE) || key.startsWith(UNUSED), `${keyOf(object)} got the annotation ${key}`);
  assert.deepEqual(
    body,
    { metadata: { uid, resourceVersion, annotations: { [key]: text } } },
    `the patch of ${key} on ${keyOf(object)} is unguarded, or touches more`,
  );
  return { key, text };
}

/** Remembers each notice that the operator has written, so that none has to be taken at its word. */
export class Notices {
  /** The operator may have missed a change. A write that fails does not make it miss one. */
  mayBeUnaware = false;
  lastPatchAt = -Infinity;
  /** `{ uid, text, givers, knowledge, version, standsFrom, placedAt, expiresAt, deleteAt, lapse, seenInUse }` */
  #given = [];

  constructor(store, clock) {
    Object.assign(this, { store, clock });
    store.listeners.add(({ object }) => object.kind !== 'Event' && this.#followLapses());
  }

  /** `givers` are the versions of the policy that may have sent the patch. A wait in the server comes off the notice. */
  record(givers, object, text, { fault, sent: { knowledge } }) {
    const { now } = this.clock;
    this.lastPatchAt = now;
    if (text === null) return;
    const corrected = this.correctedBy(text, object, givers.at(-1));
    if (corrected) return void this.#given.push({ ...corrected, text, version: this.store.version });
    const renewed = JSON.parse(text).renewedAt && this.on(object, givers.at(-1));
    const placedFrom = now - (fault?.request ?? 0);
    this.#given.push({
      uid: object.metadata.uid,
      text,
      givers,
      knowledge,
      version: this.store.version,
      standsFrom: renewed ? renewed.standsFrom : placedFrom,
      renewedFrom: renewed ? placedFrom : undefined,
      ...timesIn(text),
    });
  }

  /** The notice that this text replaces, if all that it changes is the time of another policy's deletion. */
  correctedBy(text, object, policy) {
    const notice = this.on(object, policy);
    return notice && isDeepStrictEqual(timesIn(notice.text), timesIn(text)) ? notice : undefined;
  }

  /** These users have reached a process. Whatever else has failed, the notices on what they use are void for it. */
  usersSeen(users, knowledge) {
    for (const notice of this.#given) {
      const { name, uid, generation, spec } = notice.givers.at(-1);
      const object = this.store.all().find(({ metadata }) => metadata.uid === notice.uid);
      if (!object || notice.knowledge !== knowledge || this.on(object, { name }) !== notice) continue;
      // It can revoke only a notice that its watch has shown it.
      if (!knowledge.hasBeenTold(object.kind, notice.version)) continue;
      if (this.#versions({ uid }).at(-1).metadata.generation !== generation) continue;
      const isUsed = isInUse(spec, object, { users: users.filter((user) => !isOnlyInside(user, object)) });
      if (isUsed) notice.seenInUse ??= { knowledge, at: this.clock.now };
    }
  }

  /** A lapse that is over shows nowhere in the cluster, so the next process cannot know of it. */
  forgetLapses() {
    for (const notice of this.#given) notice.lapse = undefined;
  }

  /** The notice that the operator wrote on this very object, under this policy's name. It may be void. */
  on(object, policy) {
    const text = object.metadata.annotations?.[noticeKeyOf(policy)];
    return text && this.#given.findLast((notice) => notice.uid === object.metadata.uid && notice.text === text);
  }

  /** The notice that counts, or else why none does. */
  counting({ metadata, spec }, object, world) {
    const notice = this.on(object, metadata);
    if (!notice) return { objection: 'it carries no notice that was written for it' };
    const giver = notice.givers.findLast(({ uid }) => uid === metadata.uid);
    if (!giver) return { objection: "its notice is another policy's" };
    const isSince = ({ generation }) => giver.generation <= generation && generation <= metadata.generation;
    if (this.#versions(metadata).some((old) => isSince(old.metadata) && isValid(old.spec) && !old.spec.notice)) {
      // Unless that edit was overtaken before the operator saw it.
      const wasSeen = this.#versions(metadata).some(
        ({ metadata: old, status }) =>
          isSince(old) && status && !status.noticesSince && status.observedGeneration > giver.generation,
      );
      if (wasSeen) return { objection: 'its notice is from before the policy gave none' };
    }
    if (this.#hasOverrun(notice, metadata, object, world)) {
      return { objection: 'its notice ran out in a pause', overrun: notice };
    }
    // Without `managedFields`, only an operator that saw it go can tell.
    if (object.metadata.managedFields && this.#hasBeenOff(notice, object)) {
      return { objection: 'its notice was taken off, and written back' };
    }
    if (isExtended(notice, spec, object, world)) return { objection: 'it was extended after its notice' };
    // A write is judged as of when it left, and the lapse may have come while it was on its way.
    const wasSeenToLapse = notice.lapse?.wasSeen && world.now - notice.lapse.since >= SEEN_WITHIN;
    return wasSeenToLapse ? { objection: 'its notice has lapsed' } : { notice };
  }

  /** Why the notice does not yet let the object go. */
  objectionToDelete(policy, object, world, { knowledge, at }) {
    const { spec } = policy;
    if (!spec.notice) return undefined;
    const { notice, objection } = this.counting(policy, object, world);
    if (objection) return objection;
    const { seenInUse } = notice;
    if (seenInUse?.knowledge === knowledge && seenInUse.at < at) return 'it was seen to be in use after its notice';
    if (world.now - notice.renewedFrom < duration(spec.notice)) return 'its notice has only just been renewed';
    const stood = world.now - notice.standsFrom;
    if (stood < duration(spec.notice)) return `its notice has stood for only ${stood} ms`;
    return world.now < notice.deleteAt ? 'its notice names a later time' : undefined;
  }

  /** Nothing has happened that could void the notice: it must be neither removed nor replaced. */
  mustStand({ metadata, spec }, object, { sent }) {
    const notice = this.on(object, metadata);
    if (!notice || notice.givers.some(({ uid }) => uid !== metadata.uid) || spec.keepLast) return false;
    if (this.#hasBeenOff(notice, object) || this.mayHaveOverrun(notice, metadata)) return false;
    // Under `keepInUse`, any change starts its time again.
    if (spec.keepInUse && Number(object.metadata.resourceVersion) > notice.version) return false;
    const versions = this.#versions(metadata);
    if (notice.givers.some(({ generation }) => generation !== versions.at(-1).metadata.generation)) return false;
    // A new process learns from status which notices count.
    const atStart = versions.findLast((old) => old.metadata.resourceVersion <= sent.knowledge.firstVersion);
    const { noticesSince } = JSON.parse(notice.text);
    const isRecorded = atStart && shownReason(atStart) && atStart.status.noticesSince === noticesSince;
    if (notice.knowledge !== sent.knowledge && !isRecorded) return false;

    const objects = new Map();
    return this.store.log.every(({ type, object: changed, at }) => {
      if (type === 'DELETED') objects.delete(changed.metadata.uid);
      else objects.set(changed.metadata.uid, changed);
      const then = objects.get(object.metadata.uid);
      if (!then) return true;
      const world = worldOf([...objects.values()], at);
      const isAsNoticed = deadlineOf(spec, then, world) === notice.expiresAt;
      return isAsNoticed && isBound(spec, then, world);
    });
  }

  /** The operator learns of the end of a pause a little late, and takes an edit that it has missed for one. */
  mayHaveOverrun({ deleteAt }, metadata) {
    const hasHadPause = this.store.log.some(({ object }) => object.kind === 'CleanupFreeze');
    return (
      deleteAt <= this.clock.now + SEEN_WITHIN &&
      (hasHadPause || this.#versions(metadata).at(-1).metadata.generation > 1)
    );
  }

  /** It ran out well inside a suspension or a freeze, which status has shown. */
  #hasOverrun({ deleteAt }, { uid }, object, { now }) {
    if (now < deleteAt) return false;
    const isPausedAt = (time) => {
      const version = this.store.versionBefore(time);
      const freezes = this.store.snapshot('CleanupFreeze', version);
      const policy = POLICY_KINDS.flatMap((kind) => this.store.snapshot(kind, version)).find(
        (one) => one.metadata.uid === uid,
      );
      if (!policy?.status?.noticePauses?.some(({ until }) => !until)) return false;
      return !isActive(asPolicy(policy).spec) || isFrozen(object, { freezes, now: time });
    };
    return [deleteAt - 1, Math.min(now, deleteAt + 1500)].every(isPausedAt);
  }

  /** Some version of the object since the notice, and before this one, was without it. */
  #hasBeenOff(notice, { metadata }) {
    return this.store.log
      .slice(notice.version, Number(metadata.resourceVersion))
      .some(({ object }) => object.metadata.uid === notice.uid && !carries(object, notice));
  }

  #versions({ uid }) {
    return this.store.log
      .map(({ object }) => object)
      .filter(({ kind, metadata }) => POLICY_KINDS.includes(kind) && metadata.uid === uid)
      .map(asPolicy);
  }

  #followLapses() {
    if (this.mayBeUnaware || this.#given.length === 0) return;
    const { now } = this.clock;
    // A use is known only once it is seen, which `usersSeen` follows.
    const world = { ...worldOf(this.store.all(), now), users: [] };
    for (const notice of this.#given.filter(({ lapse }) => !lapse?.wasSeen)) {
      const policy = world.policies.find(({ metadata }) => metadata.uid === notice.givers.at(-1).uid);
      const object = world.objects.find(({ metadata }) => metadata.uid === notice.uid);
      const isWatching = policy && isActive(policy.spec) && (shownReason(policy) ?? 'Syncing') !== 'Syncing';
      if (now - notice.lapse?.since >= SEEN_WITHIN) notice.lapse.wasSeen = true;
      else if (isWatching && object && hasLapsed(notice, policy.spec, object, world)) notice.lapse ??= { since: now };
      else notice.lapse = undefined;
    }
  }
}

/** The times that a notice states for its own policy. */
export function timesIn(text) {
  const { placedAt, expiresAt, deleteAt, dueAt = deleteAt } = JSON.parse(text);
  return { placedAt: Date.parse(placedAt), expiresAt: Date.parse(expiresAt), deleteAt: Date.parse(dueAt) };
}

/** A later deadline that had passed before the notice began takes nothing from the owner. */
function isExtended({ expiresAt, placedAt }, spec, object, world) {
  return deadlineOf(spec, object, world) > Math.max(expiresAt, placedAt);
}

const carries = ({ metadata }, { text }) => Object.values(metadata.annotations ?? {}).includes(text);

function hasLapsed(notice, spec, object, world) {
  const stands = carries(object, notice) && isBound(spec, object, world) && !isExtended(notice, spec, object, world);
  return !isTerminating(object) && !stands;
}
