import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { freeze, kinds, manifest, namespace, policy, WAIVED } from '../support/fixtures.ts';
import { kustomizedObjects, outputOf } from '../support/install/manifests.ts';
import { program, root } from '../support/kubesweep.ts';
import { scene } from '../support/scene.ts';
import { installWithTenants } from '../support/teams.ts';
import { buildAt } from '../support/upgrade/build.ts';
import { keysOf, lost } from '../support/upgrade/facts.ts';
import { outputs } from '../support/upgrade/outputs.ts';
import { AGEING } from '../support/upgrade/policies.ts';
import { recorded, releasedVersion, storedBy, storedVersions } from '../support/upgrade/released.ts';
import { atRest, crds, grant, populate, sweepOnce, SWEPT } from '../support/upgrade/scenario.ts';
import { eventually } from '../support/wait.ts';

const stored = storedBy(releasedVersion());
const names = stored.map(({ metadata }) => metadata.name);
const asApplied = ({ metadata: { name }, spec }, more) => policy(name, spec, more);

async function storeReleased(api) {
  for (const one of stored) {
    const created = await api.create(asApplied(one, { annotations: one.metadata.annotations }));
    await api.patch(created, { status: one.status }, { subresource: 'status' });
  }
}

/** A status as lines of text: its keys, reasons and counts, and which objects it names. */
function factsOf({ metadata, status = {} }) {
  if (metadata.name === AGEING) return [`${AGEING}: matched = ${status.matched}`];
  const { stuckObjects = [], failures = [], keptBy, conditions = [] } = status;
  const counts = Object.entries({ ...status, ...keptBy }).filter(([, value]) => typeof value === 'number');
  return [
    ...keysOf(status, 'status'),
    ...counts.map(([name, count]) => `${name} = ${count}`),
    ...conditions.map(({ type, status, reason }) => `${type} is ${status}: ${reason}`),
    ...failures.map(({ kind, name }) => `${kind} ${name} has failed`),
    ...stuckObjects.flatMap(({ kind, name, reason, blockers = [] }) => [
      `${kind} ${name} is stuck: ${reason}`,
      ...blockers.map((blocker) => `${kind} ${name} waits for ${blocker.kind} ${blocker.name}`),
    ]),
  ].map((fact) => `${metadata.name}: ${fact}`);
}

/* One story, in which a test goes on from where the one before it ended. */
describe('an upgrade from the last release', () => {
  const cluster = useCluster({ crds });
  const build = buildAt(program);
  let operator;

  /** Waits until every policy is as it was stored, but for the totals of this many further sweeps. */
  async function expectStored(sweeps) {
    const wanted = stored.flatMap(({ metadata, status }) => {
      const added = Object.entries(SWEPT[metadata.name] ?? {}).map(([total, each]) => [
        total,
        status[total] + sweeps * each,
      ]);
      return factsOf({ metadata, status: { ...status, ...Object.fromEntries(added) } });
    });
    await eventually(async () => {
      const found = await cluster.api.list(policy('any'));
      expect(found.map((one) => asApplied(one))).to.eql(stored.map((one) => asApplied(one)));
      expect(lost(wanted, found.flatMap(factsOf))).to.eql([]);
    });
  }

  before(async () => {
    await grant(cluster, recorded('roles'));
    await populate(cluster);
    await storeReleased(cluster.api);
  });

  describe('with the roles that its rbac printed', () => {
    it('opens every stored policy whole, with its totals, and then writes no status', async () => {
      operator = build.start(cluster);
      // The stored statuses would pass for the work of an operator that never opened their policies.
      await eventually(() => {
        const opened = operator.logs.filter(({ message }) => /^policy is (?!Syncing)/.test(message));
        expect(
          lost(
            names,
            opened.map((line) => line.policy),
          ),
        ).to.eql([]);
      });
      await atRest(cluster);
      await expectStored(0);
    });

    it('does not act again on a request for a sweep, and deletes nothing that the release left', async () => {
      const { lastSweepRequest, lastSweepTime } = stored.find(({ metadata }) => metadata.name === 'scheduled').status;
      expect(await cluster.status('scheduled')).to.include({ lastSweepRequest, lastSweepTime, due: 1 });
      const accepted = cluster.targetWrites(({ responseStatus }) => responseStatus.code < 300);
      // The objects are made afresh, so this one lacks its notice.
      expect(accepted.map(({ verb, objectRef }) => `${verb} in ${objectRef.namespace}`)).to.eql(['patch in noticing']);
    });

    it('adds to the totals', async () => {
      await sweepOnce(cluster, 'new-program');
      await expectStored(1);
    });

    // The API server checks only what an update changes, so a tighter schema shows only in a new policy.
    it('takes them afresh, and comes to the statuses that the release did', async () => {
      await operator.stop();
      for (const one of stored) await cluster.api.delete(one);
      await cluster.api.createAll(stored.map((one) => asApplied(one)));
      operator = build.start(cluster);
      await sweepOnce(cluster, 'afresh');
      await expectStored(0);
    });

    const run = () => ({ cluster, build, operator, names });
    const sentences = {
      plan: 'keeps every key and reason in the JSON of plan',
      why: 'keeps every key and reason in the JSON of why',
      metrics: 'keeps every metric, with its type and labels',
      events: 'keeps every event',
      leases: 'keeps the name of the Lease',
    };
    for (const [name, sentence] of Object.entries(sentences)) {
      it(sentence, async () => {
        const expectKept = async () => expect(lost(recorded(name), await outputs[name](run()))).to.eql([]);
        // Events are sent in the background.
        await (name === 'events' ? eventually(expectKept) : expectKept());
      });
    }

    it('keeps every line of the log, with its level and fields', async () => {
      await operator.stop();
      expect(lost(recorded('log'), outputs.log(run()))).to.eql([]);
    });
  });
});

describe('what an earlier release stored', () => {
  const cluster = useCluster({ install: installWithTenants });

  for (const version of storedVersions().filter((one) => one !== releasedVersion())) {
    it(`opens whole, with its totals, if it is of ${version}`, async () => {
      const { api } = cluster;
      const objects = storedBy(version);
      for (const { apiVersion, kind, metadata, spec, status } of objects) {
        if (metadata.namespace) await api.apply(namespace(metadata.namespace));
        const { annotations } = metadata;
        const created = await api.create(
          manifest(apiVersion, kind, metadata.namespace, metadata.name, { annotations, spec }),
        );
        expect(created.spec).to.eql(spec);
        if (!status) continue;
        expect((await api.patch(created, { status }, { subresource: 'status' })).status).to.eql(status);
        // Without this, the stored status would pass for one that the operator has written.
        await api.patch(created, { status: { observedGeneration: null } }, { subresource: 'status' });
      }

      const operator = cluster.startOperator(['--tenants']);
      const policies = objects.filter(({ status }) => status);
      expect(policies.some(({ status }) => status.deleted > 0)).to.equal(true);
      for (const { metadata, status } of policies) {
        const name = [metadata.namespace, metadata.name].filter(Boolean).join('/');
        const { deleted, finalizersRemoved, conditions } = status;
        const { Ready } = await cluster.expectStatus(name, { deleted, finalizersRemoved });
        const wasInvalid = conditions.some(({ reason }) => reason === 'InvalidSpec');
        expect(Ready.reason === 'InvalidSpec', `${name}: ${Ready.message}`).to.equal(wasInvalid);
      }
      await operator.stop();
      for (const object of objects) await api.delete(object);
    });
  }
});

/** The shipped manifests, less the CRD of freezes and the rights to read freezes and workloads. */
async function installInPart({ kubectl }) {
  const objects = await kustomizedObjects();
  delete objects['CustomResourceDefinition/cleanupfreezes.kubesweep.io'];
  delete objects['ClusterRole/kubesweep:read-freezes'];
  delete objects['ClusterRole/kubesweep:read-workloads'];
  for (const rule of objects['ClusterRole/kubesweep:base'].rules) {
    rule.resources = rule.resources.filter((resource) => resource !== 'cleanupfreezes');
  }
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: Object.values(objects) });
  outputOf(await kubectl(['apply', '-f', '-'], { input }));
}

/* One story too. The operator runs through all of it. */
describe('an upgrade that is taken piece by piece', () => {
  const cluster = useCluster({ install: installInPart, operator: [] });
  const apply = async (...args) => outputOf(await cluster.kubectl(['apply', ...args]));
  // The install alone lets a policy on a built-in kind search.
  const kind = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
  let leases;

  it('asks for the new roles, deletes without them and the CRD of freezes if waived, and cannot freeze', async () => {
    leases = await scene(cluster, { kind });
    await cluster.grantAll([kind]);
    await leases.add({ first: {} });
    await leases.apply({ ttl: '0s' });
    const { Ready } = await leases.status({ 'Ready.reason': 'Forbidden', due: 1 });
    expect(Ready.message).to.include('The install grants workloads');
    await leases.apply({ ttl: '0s' }, WAIVED);
    await leases.status({ 'Ready.reason': 'Active', deleted: 1 });
    const { code, stderr } = await cluster.kubesweep(['freeze', '--reason', 'an incident']);
    expect(code).to.equal(1);
    expect(stderr).to.include('nothing is frozen');
  });

  it('stops, and says what to do, with the new CRDs under the old roles', async () => {
    await apply('-k', `${root}crds`);
    const { Ready } = await leases.status({ 'Ready.reason': 'Forbidden' });
    expect(Ready.message).to.match(/cleanupfreezes.*Apply the install again/);
    await leases.add({ second: {} });
    await leases.status({ due: 1, deleted: 1 });
  });

  it('goes on by itself once the rest is applied', async () => {
    await apply('-k', `${root}config`);
    await leases.status({ 'Ready.reason': 'Active', deleted: 2 });
  });

  it('obeys a freeze and its end in a cluster that refuses the binding for every user', async () => {
    outputOf(await cluster.kubectl(['delete', 'clusterrolebinding', 'kubesweep:read-freezes']));
    const incident = await cluster.api.create(freeze('incident', { reason: 'an incident' }));
    await leases.status({ 'Ready.reason': 'Frozen' });
    await leases.add({ third: {} });
    await leases.status({ due: 1, deleted: 2 });
    await cluster.api.delete(incident);
    await leases.status({ 'Ready.reason': 'Active', deleted: 3 });
  });

  it("holds up only a policy with an archive while the archive's Role is missing", async () => {
    outputOf(await cluster.kubectl(['delete', '-n', 'kubesweep-system', 'role,rolebinding', 'kubesweep:archive']));
    const list = ['get', 'secrets', '-n', 'kubesweep-system', '--as', cluster.account.name];
    await eventually(async () => expect(await cluster.kubectl(list)).to.include({ code: 1 }));
    const saving = await scene(cluster, { kind });
    await saving.add({ saved: {} });
    await saving.apply({ ttl: '0s', archive: { keepFor: '1h' } });
    await saving.status({ 'Ready.reason': 'ArchiveFailed', deleted: 0 });
    await leases.add({ fourth: {} });
    await leases.status({ 'Ready.reason': 'Active', deleted: 4 });
    expect(saving.writes()).to.eql([]);

    await apply('-k', `${root}config`);
    await saving.status({ 'Ready.reason': 'Active', deleted: 1 });
  });

  it('holds up a policy on a custom kind under a role that is too narrow, until rbac is run again', async () => {
    const custom = await scene(cluster);
    await cluster.grant(policy(custom.ns, { targets: [kinds.Widget], namespaces: ['*'], ttl: '0s', cascadeKinds: [] }));
    await custom.add({ one: {} });
    const applied = await custom.apply({ ttl: '0s' });
    const { Ready } = await custom.status({ 'Ready.reason': 'Forbidden', due: 1 });
    expect(Ready.message).to.include('kubesweep rbac').and.include('cascadeKinds');
    await cluster.grant(applied);
    await custom.status({ 'Ready.reason': 'Active', deleted: 1 });
  });
});
