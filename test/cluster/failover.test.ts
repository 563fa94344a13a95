import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { kinds, manifest, policy } from '../support/fixtures.ts';
import { receivedAt } from '../support/requests.ts';
import { logged } from '../support/logged.ts';
import { newShard } from '../support/shard.ts';
import { startListening } from '../support/telemetry.ts';
import { newToken } from '../support/tokens.ts';
import { eventually } from '../support/wait.ts';

const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: 'kubesweep-system' };
/** The backlog is topped up as fast as it goes, so a process that wrongly went on would have something to delete. */
const ENDLESS = { objects: 100, deletesPerMinute: 120, morePerSecond: 2 };

const isWrite = ({ verb, objectRef }) => !['get', 'list', 'watch'].includes(verb) && objectRef.resource !== 'leases';
const isDeletion = ({ verb, responseStatus }) => verb === 'delete' && responseStatus.code === 200;

describe('failover', () => {
  const toppingUp = [];
  after(() => toppingUp.forEach(clearInterval));
  const cluster = useCluster();
  const pairs = {};
  const outcomes = {};

  async function candidate(shard) {
    const { kubeconfig, requests } = await newToken(cluster);
    const operator = await startListening(cluster, ['--leader-elect', ...shard.flags], { kubeconfig });
    return Object.assign(operator, { requests });
  }

  /** A leader in the middle of a backlog, and a standby that has read the Lease. */
  async function startPair(name, { objects, deletesPerMinute, morePerSecond }) {
    const shard = await newShard(cluster, name, { limits: { deletesPerMinute } });
    const leader = await candidate(shard);
    const { identity, lease } = await logged(leader, 'became the leader');
    const standby = await candidate(shard);
    await eventually(async () => expect(await standby.probe('/readyz')).to.equal(200));
    await shard.litter(objects);
    if (morePerSecond) toppingUp.push(setInterval(() => shard.litter(morePerSecond).catch(() => {}), 1000));
    await eventually(async () => expect((await cluster.status(name)).deleted).to.be.above(0));
    const leaseRef = manifest(LEASE.apiVersion, LEASE.kind, ...lease.split('/'));
    return (pairs[name] = { ...shard, objects, leader, standby, identity, leaseRef });
  }

  async function takeover({ standby, leaseRef }) {
    await logged(standby, 'became the leader');
    const { spec } = await cluster.api.get(leaseRef);
    return { ...spec, at: receivedAt(standby.requests(({ verb }) => verb === 'update')[0]) };
  }

  const leaseWrites = (operator) =>
    operator.requests(({ verb, objectRef }) => verb === 'update' && objectRef.resource === 'leases');

  /** A standby looks at the Lease once a second, and less often on a busy machine, where seconds would mean nothing. */
  function looksUntilTakeover({ leader, standby, lease }) {
    const since = Date.parse(leaseWrites(leader).at(-1).stageTimestamp);
    return standby.requests(
      (event) => event.verb === 'get' && receivedAt(event) > since && receivedAt(event) <= lease.at,
    );
  }

  const sweepsOn = (operator, more) => {
    const wanted = operator.requests(isDeletion).length + more;
    return eventually(() => expect(operator.requests(isDeletion).length).to.be.at.least(wanted));
  };

  /** Has the API server turn down each renewal of one holder, and nothing else that it sends. */
  async function refuseRenewals({ name, identity }) {
    const admission = (kind, spec) => manifest('admissionregistration.k8s.io/v1', kind, undefined, name, { spec });
    const rule = { apiGroups: ['coordination.k8s.io'], apiVersions: ['v1'], resources: ['leases'] };
    return cluster.api.createAll([
      admission('ValidatingAdmissionPolicy', {
        matchConstraints: { resourceRules: [{ ...rule, operations: ['UPDATE'] }] },
        validations: [{ expression: `object.spec.holderIdentity != '${identity}'` }],
      }),
      admission('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
    ]);
  }

  const scenarios = {
    async stopped() {
      const pair = await startPair('stopped', { objects: 40, deletesPerMinute: 300 });
      const exit = await pair.leader.stop();
      await pair.litter(20);
      return { ...pair, objects: 60, exit, lease: await takeover(pair) };
    },

    async killed() {
      const pair = await startPair('killed', { objects: 40, deletesPerMinute: 300 });
      await pair.leader.stop('SIGKILL');
      const { deleted: recorded } = await cluster.status('killed');
      return { ...pair, recorded, lease: await takeover(pair) };
    },

    async frozen() {
      const pair = await startPair('frozen', ENDLESS);
      pair.leader.kill('SIGSTOP');
      await takeover(pair);
      await sweepsOn(pair.standby, 1);
      const resumedAt = Date.now();
      pair.leader.kill('SIGCONT');
      await logged(pair.leader, 'lost the Lease; standing by');
      await sweepsOn(pair.standby, 6);
      return { ...pair, resumedAt };
    },

    async refused() {
      const pair = await startPair('refused', ENDLESS);
      await refuseRenewals(pair);
      const lease = await takeover(pair);
      await sweepsOn(pair.standby, 4);
      return { ...pair, lease };
    },

    async alone() {
      const pair = await startPair('alone', ENDLESS);
      await pair.standby.stop();
      const [, binding] = await refuseRenewals(pair);
      return { ...pair, binding };
    },
  };

  // Each scenario waits for a Lease to run out, so they run side by side, as shards.
  before(async () => {
    await cluster.grantAll([kinds.ConfigMap], { release: false });
    for (const [name, play] of Object.entries(scenarios)) (outcomes[name] = play()).catch(() => {});
  });

  describe('after a clean stop', () => {
    it('a standby takes the Lease at its next look', async () => {
      const { exit, lease, identity } = await outcomes.stopped;
      expect(exit.code).to.equal(0);
      expect(looksUntilTakeover(await outcomes.stopped)).to.have.length.at.most(1);
      expect(lease).to.include({ leaseTransitions: 1, leaseDurationSeconds: 15 });
      expect(lease.holderIdentity).not.to.be.oneOf([identity, '']);
    });

    it('the total is exact, though two processes shared the backlog', async () => {
      const { name, objects, leader, standby } = await outcomes.stopped;
      await cluster.expectStatus(name, { deleted: objects, matched: 0 });
      const shares = [leader, standby].map((operator) => operator.requests(isDeletion).length);
      expect(Math.min(...shares)).to.be.above(0);
      expect(shares[0] + shares[1]).to.equal(objects);
    });
  });

  describe('after a kill', () => {
    it('a standby takes the Lease within 20 looks, and not before it has run out', async () => {
      const { leader, lease } = await outcomes.killed;
      expect(looksUntilTakeover(await outcomes.killed)).to.have.length.below(20);
      expect(lease.at - receivedAt(leaseWrites(leader).at(-1))).to.be.at.least(15_000);
    });

    it('the standby has read nothing but the Lease until then', async () => {
      const { standby, lease } = await outcomes.killed;
      const earlier = standby.requests((event) => receivedAt(event) < lease.at);
      expect([...new Set(earlier.map(({ verb, objectRef }) => `${verb} ${objectRef?.resource}`))]).to.eql([
        'get leases',
      ]);
    });

    it('the total goes on from what was recorded, and is never too high', async () => {
      const { name, objects, recorded, standby, left } = await outcomes.killed;
      await eventually(async () => expect(await left()).to.eql([]));
      const { deleted } = await cluster.expectStatus(name, { matched: 0 });
      expect(deleted).to.be.within(recorded + standby.requests(isDeletion).length, objects);
    });
  });

  describe('a leader that was frozen past its Lease', () => {
    it('sends no write when it resumes', async () => {
      const { leader, resumedAt, left } = await outcomes.frozen;
      const late = leader.requests((event) => isWrite(event) && receivedAt(event) >= resumedAt);
      expect(late.map(({ verb, requestURI }) => `${verb} ${requestURI}`)).to.eql([]);
      expect(await left()).not.to.eql([]);
    });

    it('lives on as a standby, and leads again when its successor stops', async () => {
      const { leader, standby } = await outcomes.frozen;
      expect((await leader.scrape()).sum('kubesweep_leader')).to.equal(0);
      await standby.stop();
      await sweepsOn(leader, 2);
    });
  });

  describe('a leader that cannot renew', () => {
    it('stops writing before another starts', async () => {
      const { leader, lease, left } = await outcomes.refused;
      expect(receivedAt(leader.requests(isWrite).at(-1))).to.be.below(lease.at);
      expect(await left()).not.to.eql([]);
      await logged(leader, 'cannot read or renew the Lease');
    });

    it('shows in its metrics that nobody leads', async () => {
      const { leader } = await outcomes.alone;
      await eventually(async () => expect((await leader.scrape()).sum('kubesweep_leader')).to.equal(0));
    });

    it('goes on by itself if the Lease is still its own when renewing works again', async () => {
      const { leader, binding, leaseRef, identity } = await outcomes.alone;
      await eventually(() => expect(Date.now() - receivedAt(leader.requests(isWrite).at(-1))).to.be.above(3000));
      await cluster.api.delete(binding);
      await sweepsOn(leader, 2);
      expect((await cluster.api.get(leaseRef)).spec).to.include({ holderIdentity: identity, leaseTransitions: 0 });
    });
  });

  describe('shards', () => {
    it('have a Lease each', async () => {
      await Promise.all(Object.values(outcomes));
      const expected = Object.values(pairs).map(({ leaseRef }) => leaseRef.metadata.name);
      expect(new Set(expected).size).to.equal(Object.keys(scenarios).length);
      expect(await cluster.names(LEASE, LEASE.namespace)).to.have.members(expected);
    });

    it('write only for their own policies', () => {
      for (const { name, ns, leader, standby } of Object.values(pairs)) {
        for (const { objectRef, requestObject } of [...leader.requests(isWrite), ...standby.requests(isWrite)]) {
          const { involvedObject } = requestObject;
          expect(involvedObject?.name ?? objectRef.namespace ?? objectRef.name).to.be.oneOf([name, ns]);
        }
      }
    });

    it('hand a policy over when its label changes', async () => {
      const { standby: from } = await outcomes.refused;
      const { standby: to } = await outcomes.stopped;
      await cluster.api.patch(policy('refused'), { metadata: { labels: { shard: 'stopped' } } });
      await eventually(async () => expect((await from.scrape()).sum('kubesweep_policy_ready')).to.equal(undefined));
      await sweepsOn(to, 2);
      const sent = from.requests(isWrite).length;
      await sweepsOn(to, 4);
      expect(from.requests(isWrite)).to.have.length(sent);
    });
  });
});
