import assert from 'node:assert/strict';
import { isFrozen } from './freezes.ts';
import { combinations } from './knowledge.ts';
import { annotationPatchedBy, noticeKeyOf, timesIn } from './notices.ts';
import {
  asPolicy,
  CONTENT_KINDS,
  deadlineOf,
  duration,
  isActive,
  isNamespace,
  isOpenTo,
  isTerminating,
  isUpForNotice,
  keepsItsNamespace,
  namespaceOf,
  overdueFinalizers,
  POLICY_KINDS,
  servedBy,
  stateOf,
  TARGET_KINDS,
  UNUSED,
} from './oracle.ts';
import { kindsThatCount } from './references.ts';
import { finalizersOf, keyOf } from './store.ts';
import { contentsOf, mayBeRefilled, namesUnservedKind, runningStep } from './teardown.ts';

export const STATES = ['waiting', 'kept', 'due', 'pending', 'stuck', 'failed'];

/*
 * A write is judged by its object exactly as the server holds it on arrival, and by the server's true time when it left.
 * No precondition can cover other objects, so for those the operator is held to all that its watches had delivered, and
 * to reads of at most these ages. All but the second grow by the time for which a fault held up a read.
 */
const POLICY_AGE = 1100;
const POLICY_AGE_AT_MOST = 12_000;
const NAMESPACE_AGE = 5100;
const KEEP_SEARCH_AGE = 500;
const BLOCKER_SEARCH_AGE = 11_000;
/** The DELETEs of a step rest on one search, so each that is held up makes it older, and so does a copy. */
const STEP_VERBS = ['get', 'list', 'delete', 'archive'];
/** A `Date` header is cut to the second, and an alarm may have been set before the last correction. */
const CLOCK_LAG = 2100;
/** No fault stretches the first of these, but a slow list of freezes is good for the second after its reply. */
const FREEZE_HOLDS_WITHIN = 2000;
const FREEZE_LIST_AGE = 1000;

/** Checks each write of the operator's as the server carries it out, and knows what the totals may be. */
export class Referee {
  /** Accepted writes: `{ verb, object, answered, removed, earns }`. `earns` has object uids by policy uid. */
  writes = [];

  constructor(store, sweeps, notices, uses, clocks, teams, figures) {
    Object.assign(this, { store, sweeps, notices, uses, clocks, teams, figures });
  }

  /** `object` is the version that the write met. */
  judge(call, object) {
    const { request, sent } = call;
    assert(request.verb !== 'delete' || !isTerminating(object), `${keyOf(object)} got a second DELETE`);
    const notice = annotationPatchedBy(request, object);
    // To record a time hastens nothing, so the policy is not read again for that.
    if (notice?.key.startsWith(UNUSED)) return this.clocks.judge(notice, object, this.#policiesWatched(call), call);
    if (notice?.text !== null) this.#checkFreezes(object, call);
    const removed = finalizersOf(object).filter((name) => !request.body.metadata?.finalizers?.includes(name));
    const rulingOnWrite = (policy, world) => {
      if (notice) return this.#ruleOnNotice(policy, object, world, call, notice);
      return request.verb === 'delete'
        ? this.#ruleOnDelete(policy, object, world, call)
        : this.#ruleOnRelease(policy, object, world, call, removed);
    };
    const ruling = (policy, world) => {
      const ruled = rulingOnWrite(policy, world);
      const serves = ruled.serves?.length > 0 ? ruled.serves : [object];
      return { ...ruled, objection: ruled.objection ?? this.teams.objection(policy, object, serves, call) };
    };
    const rule = (policies, world) =>
      policies.map((policy) => ({
        ...policy.metadata,
        spec: policy.spec,
        ...(isActive(policy.spec) ? ruling(policy, world) : { objection: 'it is invalid, suspended or a dry run' }),
      }));

    const known = this.#policiesKnown(call);
    const pictures = combinations(TARGET_KINDS.map((kind) => sent.knowledge.pictures(kind, sent)));
    const rulings = combinations([pictures, this.#configMapsRead(call)]).flatMap(([kinds, configMaps]) =>
      rule(known, { now: sent.at, objects: kinds.flat(), configMaps }),
    );
    const consenting = rulings.filter(({ objection }) => !objection);
    const objections = new Set(rulings.map(({ name, objection }) => `${name}: ${objection}`));
    assert(consenting.length > 0, `no policy allows the ${request.verb} of ${keyOf(object)} (${[...objections]})`);

    if (notice?.text !== null && consenting.every(({ spec }) => kindsThatCount(spec, object).length > 0)) {
      this.#countUses(consenting, object, request, notice);
    }
    this.#countIdentity(call, object, notice);
    if (notice) {
      this.notices.record(consenting, object, notice.text, call);
      return this.figures.add(notice.text === null ? 'notices removed' : 'notices');
    }
    this.figures.add(request.verb === 'delete' ? 'deletes' : 'releases');
    if (request.verb === 'delete') this.#countFeatures(consenting);

    const objects = this.#trueObjects(call);
    const truth = { now: sent.at, objects, configMaps: this.store.snapshot('ConfigMap', sent.version) };
    const current = rule(POLICY_KINDS.flatMap((kind) => this.store.snapshot(kind, sent.version)).map(asPolicy), truth);
    if (current.every(({ objection }) => objection)) this.figures.add('writes on stale knowledge');
    call.write = { verb: request.verb, object, removed: request.verb === 'patch' ? removed : [], consenting };
    this.writes.push(call.write);
  }

  checkStatus({ metadata: { name, namespace, uid }, status }) {
    const sum = (counts) => counts.reduce((total, count) => total + count, 0);
    assert(
      STATES.every((state) => status[state] >= 0) && sum(STATES.map((state) => status[state])) === status.matched,
      `the states of ${name} do not add up: ${JSON.stringify(status)}`,
    );
    assert.equal(sum(Object.values(status.keptBy ?? {})), status.kept, `keptBy of ${name} does not add up`);

    const earned = this.#gone((policy) => policy.uid === uid);
    assert(status.deleted <= earned, `${name} reports ${status.deleted} deleted, but only ${earned} went by its doing`);
    // Identities do not know of each other, so one may count what it released after another deleted it.
    const isPeer = (policy) => policy.namespace === namespace;
    const [reported, all] = [this.reportedDeleted(isPeer), this.#gone(isPeer)];
    assert(reported <= all, `the policies report ${reported} deleted, but only ${all} went`);
    const own = this.writes.filter(({ answered, consenting }) => answered && consenting.some((by) => by.uid === uid));
    const removed = sum(own.map((write) => write.removed.length));
    assert(status.finalizersRemoved <= removed, `${name} reports more finalizers removed than the true ${removed}`);
  }

  /** Over all policies, past and present. A total that falls is an error too. */
  reportedDeleted(isPolicy = () => true) {
    const totals = new Map();
    for (const { object } of this.store.log) {
      if (!POLICY_KINDS.includes(object.kind) || !object.status || !isPolicy(object.metadata)) continue;
      const { name, uid } = object.metadata;
      assert(object.status.deleted >= (totals.get(uid) ?? 0), `the total of ${name} fell`);
      totals.set(uid, object.status.deleted);
    }
    return [...totals.values()].reduce((sum, total) => sum + total, 0);
  }

  /** How many objects are gone after a DELETE of which the operator heard that it was accepted. */
  confirmedDeletes() {
    const counts = ({ verb, consenting }) => verb === 'delete' && consenting.every(({ serves }) => serves.length > 0);
    return this.writes.filter((write) => counts(write) && write.answered && this.#isGone(write.object)).length;
  }

  /** Its name was deleted three times before. */
  mayBeRecreated(object) {
    return this.writes.filter((write) => write.verb === 'delete' && keyOf(write.object) === keyOf(object)).length >= 3;
  }

  #isGone(object) {
    return this.store.get(object)?.metadata.uid !== object.metadata.uid;
  }

  #gone(isPolicy) {
    const earned = this.writes
      .filter(({ answered }) => answered)
      .flatMap(({ consenting }) => consenting.filter(isPolicy).flatMap(({ serves }) => serves));
    return new Set(earned.filter((object) => this.#isGone(object)).map(({ metadata }) => metadata.uid)).size;
  }

  /** A feature counts if every policy that allows the DELETE rests on it. */
  #countFeatures(consenting) {
    const [first, ...others] = consenting.map(({ spec, sweep, isApproved, teardown, limit }) => [
      teardown,
      limit,
      spec.notice && 'after a notice',
      spec.window && 'under a window',
      spec.since && `since ${spec.since.split(':')[0]}`,
      spec.keepLast?.rankBy && 'under rankBy',
      sweep && `at a ${sweep.cause}`,
      sweep?.isInterrupted && 'after an edit',
      isApproved && 'by approval',
    ]);
    for (const feature of first) {
      if (feature && others.every((features) => features.includes(feature))) this.figures.add(`deletes ${feature}`);
    }
  }

  #countIdentity({ request: { as, verb }, sent }, object, notice) {
    const isNarrow = sent.watches.some(({ kind, namespace }) => kind === object.kind && namespace);
    if (as) this.figures.add(`team ${notice ? 'notice patches' : verb === 'delete' ? 'deletes' : 'releases'}`);
    else if (isNarrow) this.figures.add('writes under Roles');
  }

  #countUses(consenting, object, { verb }, notice) {
    const writes = verb === 'delete' ? 'deletes' : notice ? 'notices' : 'releases';
    this.figures.add(`${writes} ${consenting[0].spec.keepInUse ? 'under keepInUse' : 'of what no workload uses'}`);
    if (consenting.every((policy) => this.uses.hasBeenUsed(policy, object))) this.figures.add(`${writes} after a use`);
  }

  /** A freeze that begins at a set time is as late as the operator's clock. */
  #checkFreezes(object, { request, sent }) {
    const earliest = sent.at - FREEZE_HOLDS_WITHIN;
    const recent = this.store.versionsOf('CleanupFreeze', this.store.versionBefore(earliest), sent.version);
    const listed = sent.knowledge.freezesListed(sent.at - FREEZE_LIST_AGE, sent.at);
    const isFree = [...recent, ...listed].some((version) => {
      const freezes = this.store.snapshot('CleanupFreeze', version);
      return [earliest, sent.at].some((now) => !isFrozen(object, { freezes, now }));
    });
    assert(isFree, `the ${request.verb} of ${keyOf(object)} left under a freeze`);
    if (this.store.log.some(({ object: { kind } }) => kind === 'CleanupFreeze')) {
      this.figures.add('writes beside or after a freeze');
    }
  }

  /** A DELETE rests on a search of its Namespace, and a notice on the watches. */
  #configMapsRead({ calledAt, sent, request }) {
    const searched = this.store.versionBefore(sent.knowledge.before(calledAt, KEEP_SEARCH_AGE, STEP_VERBS));
    const watches = request.verb === 'delete' ? [] : sent.watches.filter(({ kind }) => kind === 'ConfigMap');
    const from = Math.min(searched, ...watches.map(({ reached }) => reached));
    return this.store.versionsOf('ConfigMap', from, sent.version).map((at) => this.store.snapshot('ConfigMap', at));
  }

  #trueObjects({ sent }) {
    return TARGET_KINDS.flatMap((kind) => this.store.snapshot(kind, sent.version));
  }

  /** Their versions since what the watch had delivered, and since this one. */
  #policiesWatched({ sent }, oldest = 0) {
    const from = (kind) => Math.max(oldest, sent.told[kind] ?? 0);
    return POLICY_KINDS.flatMap((kind) => this.store.between(kind, from(kind), sent.version)).map(asPolicy);
  }

  #policiesKnown(call) {
    const { calledAt, sent } = call;
    const since = Math.max(sent.knowledge.before(calledAt, POLICY_AGE), sent.at - POLICY_AGE_AT_MOST);
    return this.#policiesWatched(call, this.store.versionBefore(since));
  }

  /** Every version of the namespaced objects that a search of at most this age could have seen. */
  #searched({ sent }, time, age, verbs) {
    const from = this.store.versionBefore(sent.knowledge.before(time, age, verbs));
    const versions = CONTENT_KINDS.flatMap((kind) => this.store.between(kind, from, sent.version));
    return { from, versions };
  }

  #ruleOnNotice(policy, object, world, call, { key, text }) {
    const { spec } = policy;
    if (noticeKeyOf(policy.metadata) !== key || !spec.notice) return { objection: 'it gives no such notice' };
    if (![object.kind, 'Namespace'].every((kind) => call.sent.watched.includes(kind))) {
      return { objection: 'out of sync' };
    }
    if (text !== null && this.notices.correctedBy(text, object, policy.metadata)) return {};
    if (
      this.notices.mustStand(policy, object, call) &&
      !this.mayBeRecreated(object) &&
      !this.uses.hasBeenUsed(policy, object)
    ) {
      return { objection: 'its notice still holds' };
    }
    if (text === null) return {};
    if (!isUpForNotice(spec, object, world)) return { objection: 'it is not bound for deletion so soon' };
    // The object does not show when its last use ended.
    const later = timesIn(text).expiresAt - deadlineOf(spec, object, world);
    // A team lists what an object takes along, so no watch shows the marks that it has seen there.
    const isByListedMark =
      call.request.as &&
      timesIn(text).expiresAt === deadlineOf(spec, object, { ...world, objects: this.#trueObjects(call) });
    if (!isByListedMark && (spec.keepInUse ? later < 0 : later !== 0)) {
      return { objection: 'it names another deadline' };
    }
    // A Namespace is searched afresh for its DELETE. For its notice the watches will do.
    const objection = !isNamespace(object) && this.uses.objection(policy, object, call);
    if (objection) return { objection };
    return { ...this.#halt(policy, world, call), ...this.#closedNamespace(spec, object, call) };
  }

  #ruleOnDelete(policy, object, world, call) {
    const { spec } = policy;
    const { sent, request } = call;
    if (spec.teardown && object.kind !== 'Namespace') return this.#ruleOnStep(policy, object, world, call);
    const state = stateOf(spec, object, world);
    if (state !== 'due') return { objection: `it is ${state}` };
    if (request.body.propagationPolicy !== (spec.propagationPolicy ?? 'Background')) {
      return { objection: 'it asks for another propagation' };
    }
    if (![object.kind, 'Namespace'].every((kind) => sent.watched.includes(kind))) return { objection: 'out of sync' };
    if (object.kind === 'Namespace' && this.#isKeptFromInside(spec, object, call)) {
      return { objection: 'something inside it keeps it' };
    }
    const deadline = deadlineOf(spec, object, world);
    const noticeEnd = spec.notice && this.notices.on(object, policy.metadata)?.placedAt + duration(spec.notice);
    const objection =
      this.notices.objectionToDelete(policy, object, world, sent) ??
      this.#untimely(policy, object, sent) ??
      this.clocks.objectionToDelete(policy, object, call) ??
      this.uses.objection(policy, object, call, Math.max(deadline, noticeEnd || 0));
    if (objection) return { objection };
    return {
      serves: [object],
      sweep: spec.schedule && this.sweeps.taking(policy, object, sent),
      limit: deadline !== deadlineOf({ ...spec, maxTtl: undefined }, object, world) && 'at a cap or after an extension',
      ...(spec.teardown && this.#ruleOnLastStep(spec, object, call)),
      ...this.#halt(policy, world, call),
      ...this.#closedNamespace(spec, object, call),
    };
  }

  #untimely(policy, object, sent) {
    const { spec } = policy;
    if (!spec.schedule) return undefined;
    if (spec.teardown && this.#hasBegun(policy, object)) return undefined;
    if (!this.sweeps.taking(policy, object, sent)) return 'no sweep has taken it';
    return this.sweeps.isInWindow(policy, sent) ? undefined : 'its window is closed';
  }

  /** The policy itself has deleted something inside this Namespace. */
  #hasBegun(policy, { metadata: { uid } }) {
    return this.writes.some(({ consenting }) =>
      consenting.some((by) => by.uid === policy.metadata.uid && by.empties === uid),
    );
  }

  /** Policies with a teardown have no other target than Namespaces, and no `haltAbove`. */
  #ruleOnStep(policy, object, world, call) {
    const { spec } = policy;
    const namespace = namespaceOf(object, world);
    const objection =
      this.#stopsTeardown(policy, namespace, world, call) ?? this.#untimely(policy, namespace, call.sent);
    if (objection) return { objection };
    const { from } = this.#searched(call, call.calledAt, KEEP_SEARCH_AGE, STEP_VERBS);
    const isDue = (version) =>
      version.metadata.uid === namespace.metadata.uid && stateOf(spec, version, world) === 'due';
    if (!this.store.between('Namespace', from, call.sent.version).some(isDue)) {
      return { objection: 'its Namespace was not due as the step began' };
    }
    const step = this.#stepsSeen(spec, namespace, call, STEP_VERBS).find(
      (seen) => seen && !seen.isMisordered && seen.tops.some(({ metadata }) => metadata.uid === object.metadata.uid),
    );
    if (!step) return { objection: 'the step that is running does not take it' };
    return {
      serves: [],
      empties: namespace.metadata.uid,
      teardown: step.number === 1 ? 'in a first step' : 'in a later step',
    };
  }

  #stopsTeardown(policy, namespace, world, call) {
    const { spec } = policy;
    const state = namespace && stateOf(spec, namespace, world);
    if (state !== 'due') return `its Namespace is ${state}`;
    if (!call.sent.watched.includes('Namespace')) return 'out of sync';
    if (namesUnservedKind(spec.teardown)) return 'a step cannot be listed';
    if (this.#isKeptFromInside(spec, namespace, call, STEP_VERBS)) return 'its Namespace is kept from inside';
    return this.notices.objectionToDelete(policy, namespace, world, call.sent);
  }

  #ruleOnLastStep(spec, namespace, call) {
    if (namesUnservedKind(spec.teardown)) return { objection: 'a step cannot be listed' };
    const steps = this.#stepsSeen(spec, namespace, call);
    if (steps.includes(undefined)) return { teardown: 'after the last step' };
    if (steps.some(({ endsAt }) => endsAt <= call.sent.at)) return { teardown: 'at the timeout' };
    if (spec.teardown.timeout && mayBeRefilled(namespace, this.store)) return undefined;
    return { objection: `step ${steps[0].number} has something left` };
  }

  /** The step that is running, by each search that the write may rest on. Kinds are listed at different moments. */
  #stepsSeen({ teardown }, namespace, call, verbs) {
    const { from } = this.#searched(call, call.calledAt, KEEP_SEARCH_AGE, verbs);
    const lists = CONTENT_KINDS.map((kind) => {
      const changes = this.store.log.slice(from, call.sent.version).map(({ object }) => object);
      const own = contentsOf(namespace, changes).filter((object) => object.kind === kind);
      const versions = [from, ...own.map(({ metadata }) => Number(metadata.resourceVersion))];
      return versions.map((version) => contentsOf(namespace, this.store.snapshot(kind, version)));
    });
    return combinations(lists).map((contents) => runningStep(teardown, contents.flat()));
  }

  #ruleOnRelease(policy, object, world, call, removed) {
    const { spec } = policy;
    const overdue = overdueFinalizers(spec, object, world);
    if (removed.length === 0 || removed.some((name) => !overdue.includes(name))) {
      return { objection: `it may remove [${overdue}], not [${removed}]` };
    }
    const serves = servedBy(spec, object, world, this.#searched(call, call.sent.at, BLOCKER_SEARCH_AGE).versions);
    if (serves.length === 0 && spec.teardown) {
      const objection = this.#stopsTeardown(policy, namespaceOf(object, world), world, call);
      return { serves, objection };
    }
    if (serves.length === 0) return { objection: 'it is guarded, or holds up nothing that is matched' };
    const objections = serves.map((root) => (isNamespace(root) ? undefined : this.uses.objection(policy, root, call)));
    if (objections.every(Boolean)) return { objection: objections[0] };
    return { serves, ...this.#halt(policy, world, call), ...this.#closedNamespace(spec, object, call) };
  }

  /** However far behind the watch on namespaces is. */
  #closedNamespace(spec, { metadata: { namespace } }, { calledAt, sent }) {
    const from = this.store.versionBefore(sent.knowledge.before(calledAt, NAMESPACE_AGE));
    const recent = this.store.between('Namespace', from, sent.version);
    if (!namespace || recent.some((version) => version.metadata.name === namespace && isOpenTo(spec, version))) return;
    return { objection: 'its namespace has long been marked, or out of reach' };
  }

  /** One object in it was marked from before the search until the DELETE left. */
  #isKeptFromInside(spec, { metadata: { name } }, call, verbs) {
    const { from, versions } = this.#searched(call, call.calledAt, KEEP_SEARCH_AGE, verbs);
    return CONTENT_KINDS.flatMap((kind) => this.store.snapshot(kind, call.sent.version)).some(({ metadata }) => {
      const own = versions.filter((version) => version.metadata.uid === metadata.uid);
      return (
        metadata.namespace === name &&
        own[0].metadata.resourceVersion <= from &&
        own.every((version) => keepsItsNamespace(spec, version))
      );
    });
  }

  /** Counts only what the operator must have seen as due. */
  #halt(policy, { objects, configMaps }, { sent }) {
    const { spec } = policy;
    if (spec.limits?.haltAbove === undefined) return undefined;
    const asked = this.writes.filter(({ verb }) => verb === 'delete').map(({ object }) => object.metadata.uid);
    const world = {
      now: sent.knowledge.before(sent.at, CLOCK_LAG),
      configMaps,
      objects: objects.filter(
        ({ kind, metadata }) => !asked.includes(metadata.uid) || (kind === 'Namespace' && !spec.keepLast),
      ),
    };
    const everHeldMark = ({ kind, metadata: { name } }) =>
      kind === 'Namespace' &&
      this.store.log.some(
        ({ object }) =>
          object.metadata.namespace === name && (object.kind === 'ConfigMap' || keepsItsNamespace(spec, object)),
      );
    const backlog = world.objects
      .filter((object) => stateOf(spec, object, world) === 'due' && !asked.includes(object.metadata.uid))
      .filter((object) => !everHeldMark(object) && !this.mayBeRecreated(object));
    const { length } = backlog.filter((object) => !this.sweeps.mayHaveApproved(policy, object, sent));
    if (length > spec.limits.haltAbove) return { objection: `${length} are due and not approved, so it halts` };
    return { isApproved: backlog.length > spec.limits.haltAbove };
  }
}
