import assert from 'node:assert/strict';
import { asPolicy, CONTENT_KINDS, isValid, POLICY_KINDS, shownReason } from './oracle.ts';
import { accountOf } from './rights.ts';
import { keyOf } from './store.ts';

/** A write rests on a list that was allowed at most a second ago. That grows by as much as faults held up reads. */
const RIGHT_AGE = 1100;
const FORBIDDEN_WITHIN = 30_000;
/** Until a fault, status counts nothing that went this long before the team last could list it. */
const STATUS_AGE = 5000;
/** A watch on policies that has gone silent is made up for in this time. */
const RELEASE_WITHIN = 120_000;

const TEAM_POLICY = 'NamespacedCleanupPolicy';
const kindsOf = ({ targets }) => targets.flatMap(({ kind }) => (kind === '*' ? CONTENT_KINDS : kind));

/** Holds the operator to what docs/guides/teams.md promises. */
export class Teams {
  /** Something other than a right has failed. */
  hasHadFault = false;
  #lastCheckAt = 0;

  constructor(store, rights, clock, figures) {
    Object.assign(this, { store, rights, clock, figures });
  }

  /** Every request, as it leaves. */
  checkRequest({ request: { as, verb, path, body }, address: { kind, metadata } }) {
    const hasHad = (isIt) => this.store.log.some(({ object }) => isIt(object));
    if (as !== undefined) {
      assert.equal(as, accountOf(metadata.namespace), `${as} was used outside its namespace, to ${verb} ${path}`);
      const mayRun = (one) => one.kind === TEAM_POLICY && one.metadata.namespace === metadata.namespace;
      assert(
        hasHad((one) => mayRun(one) && isValid(asPolicy(one).spec)),
        `${as} was used to ${verb} ${path}, though no policy there may run`,
      );
      return this.figures.add('impersonated requests');
    }
    const isOwn = [undefined, 'CleanupFreeze', ...POLICY_KINDS].includes(
      kind === 'Event' ? body?.involvedObject.kind : kind,
    );
    const looksForHolds = kind === 'PersistentVolume' && verb === 'list';
    assert(
      isOwn ||
        looksForHolds ||
        (kind === 'Namespace' && verb !== 'delete') ||
        hasHad((one) => one.kind === 'CleanupPolicy'),
      `the operator used its own rights for a team, to ${verb} ${path}`,
    );
  }

  /** Why a policy may not make this write, for the sake of these matched objects, under the identity that it used. */
  objection({ metadata: { namespace } }, object, serves, { request: { as }, calledAt, sent }) {
    if (as !== accountOf(namespace)) return `it does not act as ${as ?? 'the operator'}`;
    if (!as) return undefined;
    const objections = serves.map(({ kind, metadata }) => {
      const gap = this.rights.gap(as, 'list', kind, namespace, sent.at);
      if (gap?.from < sent.knowledge.before(calledAt, RIGHT_AGE)) return 'it has long lost the right to list';
      const isUnlisted = metadata.uid === object.metadata.uid && Number(object.metadata.resourceVersion) > gap?.version;
      return isUnlisted ? 'that version came after it lost the right to list' : undefined;
    });
    return objections.every(Boolean) ? objections[0] : undefined;
  }

  /** A team's status counts and names only what it could have listed. */
  checkStatus({ metadata: { name, namespace }, status }) {
    if (!namespace) return;
    const known = new Map();
    for (const { type, object, at } of this.store.log) {
      const { uid, resourceVersion } = object.metadata;
      if (object.metadata.namespace !== namespace || !CONTENT_KINDS.includes(object.kind)) continue;
      const gap = this.rights.gap(accountOf(namespace), 'list', object.kind, namespace);
      if (Number(resourceVersion) > gap?.version) continue;
      known.set(uid, object);
      if (type === 'DELETED' && !this.hasHadFault && at < (gap?.from ?? this.clock.now) - STATUS_AGE) known.delete(uid);
    }
    const policy = `${namespace}/${name}`;
    assert(status.matched <= known.size, `${policy} counts ${status.matched}, but could list only ${known.size}`);
    const keys = [...known.values()].map(keyOf);
    for (const { kind, ...metadata } of [...(status.stuckObjects ?? []), ...(status.failures ?? [])]) {
      assert(keys.includes(keyOf({ kind, metadata })), `${policy} names ${metadata.name}, which it could not list`);
    }
  }

  /** A team has lost a right. If that is the one to watch, its status must come to say so. */
  expectForbidden(gap) {
    const { namespace, kinds, verbs } = gap;
    if (!gap.as || verbs?.includes('watch') === false) return;
    const since = this.store.snapshot(TEAM_POLICY).filter(({ metadata }) => metadata.namespace === namespace);
    this.#lastCheckAt = this.clock.now + FORBIDDEN_WITHIN;
    this.clock.after(FORBIDDEN_WITHIN, () => {
      if (this.hasHadFault || gap.to <= this.clock.now) return;
      for (const before of since) {
        const policy = this.store.get(before) && asPolicy(this.store.get(before));
        const isSame = ['uid', 'generation'].every((key) => policy?.metadata[key] === before.metadata[key]);
        if (!isSame || !isValid(policy.spec)) continue;
        if (kinds && !policy.spec.targets.some(({ kind }) => kinds.includes(kind))) continue;
        assert.equal(shownReason(policy), 'Forbidden', `30 s after its right went, ${keyOf(policy)} is not Forbidden`);
        this.figures.add('Forbidden in time');
      }
    });
  }

  /** It reads only its own namespaces, or may have come to. */
  mayBeConfined({ metadata }) {
    return metadata.namespace !== undefined || this.rights.hasOperatorLostAny;
  }

  /** It has lost for good the right to read what it names. */
  isShutOut({ metadata: { namespace }, spec }) {
    const isLost = (kind) => this.rights.gap(accountOf(namespace), 'list', kind, namespace, Number.MAX_VALUE);
    return namespace !== undefined && isValid(spec) && kindsOf(spec).every(isLost);
  }

  /** The teams delete their policies. A timer that outlasts them is out of the operator's reach, so it outlasts its stop too. */
  async checkRelease({ watches }, operator, metrics) {
    const { store, clock } = this;
    if (!this.hasHadFault) await clock.run(Math.max(0, this.#lastCheckAt - clock.now));
    for (const policy of store.snapshot(TEAM_POLICY)) store.delete(policy);
    const count = (isIt) => [...watches].filter(isIt).length;
    const teamWatches = () => count(({ request }) => request.as);
    const namespaceWatches = () => count(({ address }) => address.kind === 'Namespace');
    const teamSeries = async () => (await metrics.render(operator.sample())).match(/.*policy="[^"]+\/.*/)?.[0];
    const end = clock.now + (this.hasHadFault ? RELEASE_WITHIN : 0);
    do await clock.run(1000);
    while (clock.now < end && (await teamSeries()));

    assert.equal(await teamSeries(), undefined, 'a series has outlasted the policies of its team');
    assert.equal(teamWatches(), 0, 'a watch has outlasted the policies of its team');
    assert(namespaceWatches() <= 1, 'the watch on Namespaces for the teams has outlasted them');
    operator.stop();
    await clock.run(1000);
    assert.equal(clock.programTimers, 0, 'a timer has outlasted the policies of its team');
  }
}
