import { expect } from 'chai';
import { startAlertmanager } from '../support/alertmanager.ts';
import { useCluster } from '../support/cluster.ts';
import { kinds, manifest } from '../support/fixtures.ts';
import { channel, noticed, noticeOn, receivedAt, unnoticed } from '../support/notices.ts';
import { startReceiver } from '../support/receiver.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const SECRET_PATH = '/hooks/hunter2';
const TOKEN = 'Bearer swordfish';

describe('messages', () => {
  const cluster = useCluster({ operator: ['--log-level', 'debug'] });
  const servers = [];
  before(() => cluster.grantAll([kinds.Widget]));
  after(() => Promise.all(servers.map((stop) => stop())));
  const it = together(8);

  /** A webhook channel of this name, and its far end. */
  async function webhook(name) {
    const receiver = await startReceiver();
    servers.push(receiver.down);
    await cluster.api.create(channel(name, { type: 'webhook', url: receiver.url + SECRET_PATH, authorization: TOKEN }));
    const told = (event) =>
      receiver
        .taken()
        .filter(({ type }) => type === `io.kubesweep.${event}`)
        .map(({ data }) => data);
    const names = (event) => told(event).flatMap(({ objects }) => objects.map((object) => object.name));
    return { ...receiver, told, names };
  }

  it('an object goes from notice through extension to deletion, with its alerts in a real Alertmanager', async () => {
    const alertmanager = await startAlertmanager();
    servers.push(alertmanager.stop);
    const { ns, add, apply, ref, status, writes } = await scene(cluster, { annotations: { team: 'payments' } });
    const alerts = async (event, count) =>
      eventually(async () => {
        const found = (await alertmanager.alerts()).filter(({ labels }) => labels.event === event);
        expect(found).to.have.length(count);
        for (const { labels } of found) expect(labels).to.include({ policy: ns, owner: 'payments', namespace: ns });
        return found;
      });
    await cluster.api.create(channel(ns, { type: 'alertmanager', url: alertmanager.url }));
    await add({ report: {} });
    const spec = { ttl: '0s', maxTtl: '1d', owner: 'annotation:team', notify: [{ channel: ns }] };
    await apply({ ...spec, notice: '1h' });

    const first = await noticed(cluster, ref('report'), ns);
    const [{ annotations }] = await alerts('Notice', 1);
    const [, object] = /`kubectl annotate (.*) --overwrite/.exec(annotations.description);
    const extended = await cluster.kubesweep(['extend', ...object.split(' '), '--by', '2h']);
    const later = new Date(Date.parse(first.deleteAt) + 7_200_000).toISOString().replace('.000', '');
    expect(extended.stdout, extended.stderr).to.include(`The policy ${ns} now deletes it at ${later}.`);
    await unnoticed(cluster, ref('report'), ns);
    await status({ waiting: 1, noticed: 0, nextSweepTime: later });

    // A shorter cap and notice stand in for the three hours.
    await apply({ ...spec, maxTtl: '5s', notice: '3s' });
    await status({ deleted: 1 });
    // The first notice's alert ended when its object was spared.
    await alerts('Notice', 1);
    await alerts('Spared', 1);
    await alerts('Deleted', 1);
    const [lastPatch, deletion] = writes().slice(-2);
    expect(receivedAt(deletion)).to.be.at.least(Date.parse(noticeOn(lastPatch.requestObject, ns).deleteAt));
  });

  it('are digests, one for each owner, read on the object or else on its Namespace', async () => {
    const { ns, addMany, apply, status } = await scene(cluster, { labels: { team: 'platform' } });
    const { told, names } = await webhook(ns);
    await addMany('own', 20, { labels: { team: 'payments' } });
    await addMany('other', 10);
    await apply({ ttl: '0s', notice: '1s', owner: 'label:team', notify: [{ channel: ns }] });
    await status({ deleted: 30 });
    await eventually(() => expect(names('deleted')).to.have.length(30));
    expect(names('notice')).to.have.members(names('deleted'));
    for (const { owner, objects } of [...told('notice'), ...told('deleted')]) {
      for (const { name } of objects) expect(owner).to.equal(name.startsWith('own') ? 'payments' : 'platform');
    }
    expect(told('notice').length).to.be.below(10);
  });

  for (const [what, fail, mend, cause] of [
    ['is down', (far) => far.down(), (far) => far.up(), /refused/],
    ['answers 429', (far) => far.answer(429, { 'Retry-After': '1' }), (far) => far.ok(), /429/],
    ['redirects', (far) => far.redirect(), (far) => far.ok(), /redirect/],
    ['hangs', (far) => far.hang(), (far) => far.ok(), /10 ?s/],
    ['sends an endless error', (far) => far.endless(500), (far) => far.ok(), /500/],
  ]) {
    it(`a channel that ${what} holds up its own notices and nothing else, until it is back`, async () => {
      const [own, other] = [await scene(cluster), await scene(cluster)];
      const [broken, sound] = [await webhook(own.ns), await webhook(other.ns)];
      await fail(broken);
      for (const { add } of [own, other]) await add({ one: {} });
      await own.apply({ ttl: '0s', notice: '1s', notify: [{ channel: own.ns }, { channel: other.ns }] });
      const { Ready } = await own.status({ waiting: 1, noticed: 0, 'Ready.reason': 'NotifyFailed' });
      expect(Ready.message).to.include(`the channel ${own.ns}`).and.match(cause);
      await eventually(() => expect(sound.told('notready')[0]).to.include({ policy: own.ns, reason: 'NotifyFailed' }));

      await other.apply({ ttl: '0s', notify: [{ channel: own.ns, events: ['Deleted'] }] });
      await other.status({ deleted: 1 });
      expect(own.writes()).to.eql([]);

      await mend(broken);
      await own.status({ deleted: 1, 'Ready.reason': 'Active' });
      await eventually(() => expect(broken.names('deleted')).to.eql(['one', 'one']));
      expect([broken.names('notice'), sound.names('notice')]).to.eql([['one'], ['one']]);
      expect(JSON.stringify([Ready, cluster.operator.output])).not.to.match(/hunter2|swordfish/);
    });
  }

  it('a missing or malformed channel is named, in a dry run too, and is picked up once it is right', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const spec = { ttl: '0s', notice: '1s', notify: [{ channel: ns }] };
    const says = (words) =>
      eventually(async () =>
        expect((await status({ 'Ready.reason': 'NotifyFailed' })).Ready.message).to.include(words),
      );
    await add({ one: {} });
    await apply({ ...spec, dryRun: true });
    await says(`the Secret kubesweep-system/${ns} does not exist`);
    await apply(spec);
    const secret = await cluster.api.create(channel(ns, { type: 'webhook', url: 'hunter2' }));
    await says('its "url" is not a URL');
    await cluster.api.delete(secret);
    const { names } = await webhook(ns);
    await status({ deleted: 1, 'Ready.reason': 'Active' });
    expect(names('notice')).to.eql(['one']);
  });

  it('none is sent by a bad commit that halts, but for the news of that, and none by a dry run', async () => {
    const { ns, addMany, apply, status } = await scene(cluster);
    const far = await webhook(ns);
    await addMany('old', 3);
    const spec = { ttl: '0s', notice: '1s', limits: { haltAbove: 2 }, notify: [{ channel: ns }] };
    await apply({ ...spec, dryRun: true });
    await status({ 'Ready.reason': 'DryRun' });
    await apply(spec);
    await eventually(() => expect(far.told('notready')[0]).to.include({ reason: 'Halted' }));
    expect(far.requests).to.have.length(1);
  });

  it('tell of a spec that has become invalid', async () => {
    const { ns, apply } = await scene(cluster);
    const { told } = await webhook(ns);
    await apply({ where: 'object.(', notify: [{ channel: ns }] });
    await eventually(() => expect(told('notready')[0]).to.include({ reason: 'InvalidSpec' }));
  });

  it('tell once of each stuck object, with what holds it', async () => {
    const { ns, addTerminating, apply, status } = await scene(cluster);
    const { told, names } = await webhook(ns);
    const spec = { finalizers: { stuckAfter: '1s' }, notify: [{ channel: ns, events: ['Stuck'] }] };
    await addTerminating({ first: { finalizers: ['example.com/dead'] } });
    await apply(spec);
    await eventually(() => expect(told('stuck')[0].objects[0].message).to.include('example.com/dead'));
    await apply({ ...spec, names: ['*'] });
    await status({ stuck: 1 });
    await addTerminating({ second: { finalizers: ['example.com/dead'] } });
    await eventually(() => expect(names('stuck')).to.eql(['first', 'second']));
  });

  it('a channel is Protected from a policy on Secrets', async () => {
    const SECRET = { apiVersion: 'v1', kind: 'Secret' };
    await cluster.api.create(channel('spare-channel', { type: 'slack' }));
    await cluster.api.create(manifest('v1', 'Secret', 'kubesweep-system', 'spare-other'));
    await cluster.enforce('secrets', {
      targets: [SECRET],
      namespaces: ['kubesweep-system'],
      names: ['spare-*'],
      ttl: '0s',
    });
    await cluster.expectStatus('secrets', { deleted: 1, keptBy: { Protected: 1 } });
  });
});
