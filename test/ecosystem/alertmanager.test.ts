import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { alertsIn } from '../../src/notify/alertmanager.ts';
import { parseChannel } from '../../src/notify/channel.ts';
import { DAY, HOUR } from '../../src/runtime/duration.ts';
import { startAlertmanager } from '../support/alertmanager.ts';
import { channelSecret, job, largest, message, notReady, preview } from '../support/messages.ts';
import { startReceiver } from '../support/receiver.ts';
import { eventually } from '../support/wait.ts';

describe('a channel to a real Alertmanager, with the route in docs/guides/owners.md', () => {
  let alertmanager, receiver;

  before(async () => {
    receiver = await startReceiver();
    const page = readFileSync(new URL('../../docs/guides/owners.md', import.meta.url), 'utf8');
    const { route } = load(/```yaml\n(route:.*?)```/s.exec(page)[1]);
    const receivers = ['platform', 'payments'].map((name) => ({
      name,
      webhook_configs: [{ url: `${receiver.url}/${name}` }],
    }));
    alertmanager = await startAlertmanager({ route: { ...route, group_wait: '0s' }, receivers });
  });

  after(async () => {
    await alertmanager?.stop();
    await receiver.down();
  });

  async function send(sent, path = '') {
    const channel = parseChannel(channelSecret({ type: 'alertmanager', url: alertmanager.url + path }));
    expect(await channel.send(sent, new AbortController().signal)).to.eql({ is: 'taken' });
  }
  const alertsOf = async (policy) => (await alertmanager.alerts()).filter(({ labels }) => labels.policy === policy);

  it("raises an alert for each namespace, which the owner's route passes on", async () => {
    const deleteAt = Math.floor(Date.now() / 1000) * 1000 + DAY;
    await send(message({ time: Date.now(), objects: [job('build-7', { deleteAt }), preview('pr-42', { deleteAt })] }));

    const alerts = await alertsOf('old-jobs');
    const labels = { alertname: 'KubesweepNotice', policy: 'old-jobs', event: 'Notice', owner: 'payments' };
    expect(alerts.map((alert) => alert.labels)).to.have.deep.members(
      ['ci', 'pr-42'].map((namespace) => ({ ...labels, namespace, digest: message().id })),
    );
    const { annotations, endsAt } = alerts.find((alert) => alert.labels.namespace === 'ci');
    expect(annotations.summary).to.equal('Cleanup policy `old-jobs` will delete 1 object of `payments`');
    expect(annotations.description).to.include('kubectl annotate jobs.batch/build-7 -n ci');
    expect(Date.parse(endsAt)).to.equal(deleteAt);
    await eventually(() => {
      const told = receiver.requests.filter(({ body }) => body.commonLabels.policy === 'old-jobs');
      expect(told.map(({ path, body }) => `${path} ${body.status}`)).to.include('/payments firing');
    });
  });

  it('gets an alert back that it has forgotten, and ends one that is taken back', async () => {
    const channel = parseChannel(channelSecret({ type: 'alertmanager', url: alertmanager.url }));
    const [alert] = alertsIn(message({ policy: 'again', time: Date.now() - 5000 }), Date.now());
    const repeat = (more) => channel.repeat([{ ...alert, ...more }], new AbortController().signal);
    expect(await repeat()).to.eql({ is: 'taken' });
    expect(await alertsOf('again')).to.have.length(1);
    await repeat({ endsAt: Date.now() });
    expect(await alertsOf('again')).to.eql([]);
  });

  it('keeps two digests apart, and takes a repeat as the same', async () => {
    for (const id of ['first', 'second', 'first']) await send(message({ id, policy: 'twice' }), '/api/v2/alerts');
    expect((await alertsOf('twice')).map(({ labels }) => labels.digest)).to.have.members(['first', 'second']);
  });

  it('keeps a message that is days late firing for an hour', async () => {
    const now = Date.now();
    await send({ ...notReady(), policy: 'late', time: now - 3 * DAY });
    const [{ labels, endsAt }] = await alertsOf('late');
    expect(labels).to.have.keys('alertname', 'policy', 'event', 'digest');
    expect(Date.parse(endsAt)).to.be.at.least(now + HOUR);
  });

  it('takes the largest message, with each object in a namespace of its own', async () => {
    const sent = largest('Stuck', '😀');
    await send({ ...sent, objects: sent.objects.map((object, index) => ({ ...object, namespace: `n${index}` })) });
    expect(await alertsOf(sent.policy)).to.have.length(500);
  });
});
