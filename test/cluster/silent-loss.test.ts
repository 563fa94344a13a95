import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds, namespace, policy, widget, WAIVED } from '../support/fixtures.ts';
import { logged } from '../support/logged.ts';
import { eventually } from '../support/wait.ts';

describe('what has stopped working does not pass for working', () => {
  const cluster = useCluster();
  const printed = async (...args) => (await cluster.kubesweep(args)).stdout;

  describe('the right to look inside a Namespace', () => {
    const spec = { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '0s' };
    const previews = policy('previews', spec);
    let operator, roles;
    before(() => (operator = cluster.startOperator()));
    after(() => operator.stop());

    const deleted = () => cluster.targetWrites().map(({ objectRef }) => objectRef.name);
    const mayLook = (wanted) =>
      eventually(async () => expect(await cluster.may('list', '', 'secrets')).to.equal(wanted));
    const revoke = () => cluster.api.delete(roles.at(-1)).then(() => mayLook(false));
    const NOT_GRANTED = { 'LookInside.reason': 'NotGranted', 'Ready.reason': 'Forbidden' };
    const REVOKED = { 'LookInside.reason': 'Revoked', 'Ready.reason': 'Forbidden' };

    /** It falls due only once its keep mark is in place. */
    async function markedNamespace(name) {
      await cluster.api.create(namespace(name, { annotations: { 'kubesweep.io/ttl': 'forever' } }));
      await cluster.api.create(configMap(name, 'data', { labels: { 'kubesweep.io/keep': 'true' } }));
      await cluster.api.patch(namespace(name), { metadata: { annotations: null } });
    }

    it('is reported as missing, with the kinds and the command, and no Namespace goes without it', async () => {
      await markedNamespace('pr-marked');
      await cluster.grant(previews, { lookInside: false });
      await cluster.api.create(previews);
      const { LookInside } = await cluster.expectStatus('previews', { ...NOT_GRANTED, matched: 1 });
      expect(LookInside.status).to.equal('False');
      for (const text of [LookInside.message, await printed('plan', 'previews')]) {
        expect(text).to.include('configmaps').and.include('widgets.example.com').and.include('kubesweep rbac -f');
      }
      const doubtful = await cluster.newNamespace('doubtful');
      await cluster.api.create(configMap(doubtful, 'mine', { annotations: { 'kubesweep.io/keep': 'true' } }));
      await cluster.api.create(policy(doubtful, { ...spec, namespaces: [doubtful], ttl: '1h' }, WAIVED));
      await cluster.expectStatus(doubtful, { 'LookInside.reason': 'Waived' });
      expect(await printed('plan', doubtful)).to.include('but it goes unless the operator may list configmaps');
      await cluster.api.delete(policy(doubtful));
      expect(deleted()).to.eql([]);
    });

    it("outlasts the removal of another policy's roles", async () => {
      roles = await cluster.grant(previews);
      await cluster.expectStatus('previews', { 'LookInside.status': 'True' });
      const others = await cluster.grant(policy('one-off', { ...spec, namespaces: ['elsewhere'] }));
      for (const role of others) await cluster.api.delete(role);
      for (const role of roles) expect(await cluster.api.get(role)).to.be.an('object');
      await cluster.expectStatus('previews', { keptBy: { KeepMark: 1 }, 'LookInside.status': 'True' });
    });

    it('stops the deletion of Namespaces once it is lost, through a restart, an edit and a replacement', async () => {
      await revoke();
      await markedNamespace('pr-unseen');
      const { Ready } = await cluster.expectStatus('previews', REVOKED);
      expect(Ready.message).to.include('kubesweep rbac -f').and.include('kubesweep.io/look-inside=optional');
      expect(await printed('plan', 'previews')).to.include('no Namespace is deleted');

      await operator.stop('SIGKILL');
      operator = cluster.startOperator();
      await cluster.api.apply(policy('previews', { ...spec, ttl: '1s' }));
      await cluster.expectStatus('previews', { ...REVOKED, matched: 2 });

      await cluster.api.delete(previews);
      await cluster.api.create(previews);
      await cluster.expectStatus('previews', { ...NOT_GRANTED, matched: 2 });
      expect(deleted()).to.eql([]);
    });

    it('lets deletion go on when it is back', async () => {
      await cluster.api.create(namespace('pr-empty'));
      roles = await cluster.grant(previews);
      await cluster.expectStatus('previews', { keptBy: { KeepMark: 2 }, 'Ready.reason': 'Active', deleted: 1 });
      expect(deleted()).to.eql(['pr-empty']);
    });

    it('can be done without, once the user says so, and a mark that was seen still counts', async () => {
      await revoke();
      await cluster.expectStatus('previews', REVOKED);
      await cluster.api.patch(previews, { metadata: WAIVED });
      await cluster.expectStatus('previews', { 'LookInside.reason': 'Waived', 'Ready.reason': 'Active' });
      await markedNamespace('pr-late');
      await eventually(() => expect(deleted()).to.eql(['pr-empty', 'pr-late']));
      await cluster.expectStatus('previews', { keptBy: { KeepMark: 2 } });
    });
  });

  describe('a policy that nothing acts on', () => {
    const IDLE = /nothing (is|seems to be) acting on this policy/;

    async function start(name, flags) {
      const ns = await cluster.newNamespace(name);
      await cluster.enforce(
        name,
        { targets: [kinds.Widget], namespaces: [ns], ttl: '0s' },
        { labels: { shard: name } },
      );
      const operator = cluster.startOperator(['--policy-selector', `shard=${name}`, ...flags]);
      await cluster.expectStatus(name, { 'Ready.status': 'True' });
      expect(await printed('plan', name)).not.to.match(IDLE);
      const answers = async () => [await printed('why', 'widget/overdue', '-n', ns), await printed('plan', name)];
      return { operator, answers, litter: () => cluster.api.create(widget(ns, 'overdue')) };
    }

    it("is given away by its operator's Lease, though another shard runs", async () => {
      const other = cluster.startOperator(['--leader-elect', '--policy-selector', 'shard=other']);
      await logged(other, 'became the leader');
      const { operator, answers, litter } = await start('elected', ['--leader-elect']);
      await operator.stop();
      await litter();
      for (const answer of await answers()) expect(answer).to.match(IDLE).and.include('the operator is not running');
      await other.stop();
    });

    it('is given away by its status, where the operator has no Lease', async () => {
      const { operator, answers, litter } = await start('alone', []);
      await operator.stop('SIGKILL');
      await litter();
      await eventually(async () => {
        for (const answer of await answers()) expect(answer).to.match(IDLE).and.include('Is kubesweep running?');
      });
    });

    it('is told apart from one whose status cannot be written', async () => {
      const { answers, litter } = await start('mute', ['--leader-elect', '--dry-run']);
      const base = await cluster.api.get({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRole',
        metadata: { name: 'kubesweep:base' },
      });
      await cluster.api.patch(base, { rules: base.rules.filter(({ verbs }) => !verbs.includes('update')) });
      await eventually(async () => {
        expect(await cluster.may('update', 'kubesweep.io', 'cleanuppolicies/status')).to.equal(false);
      });
      await litter();
      await eventually(async () => {
        for (const answer of await answers()) {
          expect(answer).to.include('its status is out of date').and.include('to write its status');
        }
      });
    });
  });
});
