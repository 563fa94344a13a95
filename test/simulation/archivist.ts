import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import {
  CONTENT_KINDS,
  duration,
  isActive,
  isNamespace,
  isTerminating,
  shownReason,
  stateOf,
  worldOf,
} from './oracle.ts';
import { fileAt, recordOf } from './records.ts';
import { keyOf } from './store.ts';
import { cascadeOf } from './cascade.ts';
import { contentsOf } from './teardown.ts';
import { LATE_BY } from './timeline.ts';

/** The first two grow by the time for which a fault held up one of these. */
const VERBS = ['get', 'list', 'delete', 'archive'];
/** The last addition to a Namespace's copy, and one more list. */
const GAP = 500;
/** What is known of the policy as a copy begins, and the time that the copy takes. */
const POLICY_AGE = 1600;
const REPORT_WITHIN = 6000;
/** After `keepFor`. A pass that a fault has slowed puts off the next by up to an hour. */
const EXPIRE_WITHIN = { healthy: 15_000, faulted: 3_900_000 };

const uidOf = ({ metadata }) => metadata.uid;
const nameOf = (object) => `${keyOf(object)} v${object.metadata.resourceVersion}`;

/** Holds the operator to "no stored record, no DELETE", from each DELETE until `keepFor` after its object went. */
export class Archivist {
  /** What a record owes to a DELETE: `{ holder, version, contents, keepFor, wentAt }`. */
  #debts = [];
  /** The puts that have failed: `{ policy, uid, at }`. */
  #refusals = [];
  /** By uid, the longest `keepFor` of any file that its record has had. */
  #keepFor = new Map();

  #isSure;

  constructor(archive, store, clock, figures, isSure) {
    this.#isSure = isSure;
    Object.assign(this, { files: archive.files, store, clock, figures });
  }

  /** A DELETE has been accepted. */
  deleted({ calledAt, sent, write: { object, consenting } }) {
    if (!consenting.every(({ spec }) => spec.archive)) return;
    const isStep = consenting.every(({ serves }) => serves.length === 0);
    const holder = isStep ? this.store.namespace(object.metadata.namespace) : object;
    const from = this.store.versionBefore(sent.knowledge.before(calledAt, GAP, VERBS));
    const inside = [...CONTENT_KINDS, 'ConfigMap'].flatMap((kind) => this.store.snapshot(kind));
    // Which dependents it has is known only from watches.
    const dependents = this.#isSure() ? cascadeOf(consenting[0].spec, object, { objects: inside }) : [];
    const settled = (isNamespace(holder) ? contentsOf(holder, inside) : dependents).filter(
      ({ metadata }) => metadata.resourceVersion <= from,
    );
    const debt = {
      holder,
      version: isStep ? undefined : object,
      contents: isStep ? [object, ...settled] : settled,
      keepFor: Math.min(...consenting.map(({ spec }) => duration(spec.archive.keepFor))),
      // The operator cannot know how long a DELETE is on its way.
      wentAt: this.#wentAt(uidOf(holder)) < Infinity ? sent.at : undefined,
    };
    const problem = this.#default(debt);
    assert(!problem, `${nameOf(object)} got a DELETE, though ${problem}`);
    this.#debts.push(debt);
    this.figures.add(`archived ${isStep ? 'in a teardown' : isNamespace(object) ? 'Namespaces' : 'objects'}`);
    if (!isStep && settled.length > 0) {
      this.figures.add(`archived with ${isNamespace(object) ? 'contents' : 'dependents'}`);
    }
  }

  /** A put is about to leave. */
  putting({ path, policy }, knowledge) {
    assert(!this.files.has(path), `${path} is written a second time`);
    if (fileAt(path).role === 'gone') return;
    const from = this.store.versionBefore(knowledge.before(this.clock.now, POLICY_AGE, VERBS));
    const mayArchive = ({ metadata, spec }) => metadata.name === policy && spec.archive && isActive(spec);
    assert(
      this.store.between('CleanupPolicy', from, this.store.version).some(mayArchive),
      `${policy} writes ${path}, though it has no archive, or is invalid, suspended or a dry run`,
    );
  }

  /** A file has come or gone. A new one can do harm too, since the latest copy counts. */
  changed({ verb, path }) {
    const { uid, keepFor } = fileAt(path);
    this.#keepFor.set(uid, Math.max(duration(keepFor), this.#keepFor.get(uid) ?? 0));
    for (const debt of this.#debts.filter(({ holder }) => uidOf(holder) === uid)) {
      const problem = this.#default(debt);
      assert(!problem, `after the ${verb} of ${path}, and before keepFor has passed, ${problem}`);
    }
    const isLast = verb === 'remove' && ![...this.files.keys()].some((other) => fileAt(other).uid === uid);
    if (isLast) this.figures.add('records expired');
  }

  refused({ path, policy }) {
    this.#refusals.push({ policy, uid: fileAt(path).uid, at: this.clock.now });
  }

  /** The store has been down since this time, and nothing else has gone wrong. */
  checkReport(since) {
    const world = worldOf(this.store.all(), this.clock.now);
    for (const policy of world.policies) {
      const { metadata, spec } = policy;
      const isWaiting = ({ policy: name, uid, at }) => {
        const object = world.objects.find((candidate) => uidOf(candidate) === uid);
        if (name !== metadata.name || at < since || at > world.now - REPORT_WITHIN || !object) return false;
        const changes = this.store.log.slice(this.store.versionBefore(at - POLICY_AGE)).map((change) => change.object);
        const isEdit = (one) => one.kind === 'CleanupPolicy' && !isDeepStrictEqual(one.spec, spec);
        const isQuiet = !changes.some((one) => isEdit(one) || CONTENT_KINDS.includes(one.kind) || isNamespace(one));
        return isQuiet && stateOf(spec, object, world) === 'due';
      };
      if (!spec.archive || !isActive(spec) || !this.#refusals.some(isWaiting)) continue;
      const reason = shownReason(policy);
      assert(
        ['ArchiveFailed', 'Halted', 'TargetNotFound'].includes(reason),
        `${metadata.name} reports ${reason} while the store is down`,
      );
      this.figures.add('outages reported');
    }
  }

  /** Whether a record of an object that has gone is still there. Contents that no copy names take hours. */
  awaitsExpiry(hasHadFault) {
    const files = [...this.files.keys()].map(fileAt);
    const left = files.filter(({ uid, role }) => role !== 'contents' && this.#wentAt(uid) < Infinity);
    for (const { path, uid } of left) {
      const late = this.clock.now - this.#wentAt(uid) - this.#keepFor.get(uid);
      assert(
        late < EXPIRE_WITHIN[hasHadFault ? 'faulted' : 'healthy'],
        `${path} is still there ${late} ms after keepFor`,
      );
    }
    return left.length > 0;
  }

  #wentAt(uid) {
    return this.store.log.find(({ type, object }) => type === 'DELETED' && uidOf(object) === uid)?.at ?? Infinity;
  }

  /** What the record lacks, if it is still owed. Any version will do of what was terminating already. */
  #default({ holder, version, contents, keepFor, wentAt = this.#wentAt(uidOf(holder)) }) {
    if (this.clock.now >= wentAt + keepFor - LATE_BY) return undefined;
    const record = recordOf(this.files, uidOf(holder));
    const isIn = (saved, object) =>
      saved.some((one) => (isTerminating(object) ? uidOf(one) === uidOf(object) : isDeepStrictEqual(one, object)));
    if (record.versions.length === 0) return `${keyOf(holder)} has no record`;
    if (record.lost.length > 0) return `the record of ${keyOf(holder)} has lost ${record.lost[0]}`;
    const lacking =
      version && !isIn(record.versions, version) ? version : contents.find((one) => !isIn(record.contents, one));
    return lacking && `the record of ${keyOf(holder)} lacks ${nameOf(lacking)}`;
  }
}
