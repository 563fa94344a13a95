import { expect } from 'chai';
import { alertsIn, alertsUrl, formatAlert } from '../../src/notify/alertmanager.ts';
import { slackMessage } from '../../src/notify/slack.ts';
import { cloudEvent } from '../../src/notify/webhook.ts';
import { DAY, HOUR } from '../../src/runtime/duration.ts';
import { job, largest, message, notReady, preview } from '../support/messages.ts';

const { time } = message();
const { deleteAt } = job('any');
const alertsFor = (sent, now) => alertsIn(sent, now).map(formatAlert);
const onTheWire = (body) => JSON.parse(JSON.stringify(body));

const worstCases = ['x', '😀', '<', '\0'].flatMap((letter) => [
  notReady(letter.repeat(40_000)),
  ...['Notice', 'Spared', 'Deleted', 'Stuck'].flatMap((event) => [
    largest(event, letter),
    largest(event, letter, { name: letter.repeat(5000) }),
  ]),
]);

describe('a Slack message', () => {
  const linesOf = (more) => slackMessage(message(more)).text.split('\n');

  it('says what goes, when, why, and how to keep it', () => {
    expect(linesOf()).to.eql([
      'Cleanup policy `old-jobs` will delete 1 object of `payments`',
      '• `jobs.batch/build-7` in `ci`, goes at 2030-03-02 09:30 UTC: `older than 7 days`',
      'To keep it longer:',
      '`kubectl annotate jobs.batch/build-7 -n ci --overwrite kubesweep.io/not-before=2030-03-03T09:30:00Z`',
      'You may give another time in that form, or a date. Put `kubesweep.io/keep=true` in place of that annotation to keep it for good.',
    ]);
  });

  it('names the cluster, what goes along and the data that is lost, and ends with the contact', () => {
    const held = { bytes: 2 ** 30, keepFor: '7d', until: '2030-03-09T09:30:00Z' };
    const cascade = { kinds: { Pod: 2 }, storageBytes: 3 * 2 ** 30, held };
    const lines = linesOf({ cluster: 'prod', contact: '#platform', objects: [preview('pr-42', { cascade })] });
    expect(lines[0]).to.equal(
      'Cleanup policy `old-jobs` in the cluster `prod` will delete 1 object of `payments`, and destroy 2Gi of data',
    );
    expect(lines[1]).to.include(
      'It takes along `2 Pod`. *2Gi of data will be lost for good*. 1Gi of data can be brought back until 2030-03-09 09:30 UTC',
    );
    expect(lines.at(-1)).to.equal('Questions: `#platform`');
  });

  it('gives the cap, and no namespace for an object that has none', () => {
    const lines = linesOf({ objects: [preview('pr-42', { extendUpTo: deleteAt + DAY / 2 })] });
    expect(lines[1]).to.include('(can be extended up to 2030-03-02 21:30 UTC)');
    expect(lines[3]).to.equal(
      '`kubectl annotate namespaces/pr-42 --overwrite kubesweep.io/not-before=2030-03-02T21:30:00Z`',
    );
  });

  it('offers no command for an object that has reached its cap', () => {
    const capped = job('capped', { extendUpTo: deleteAt });
    expect(linesOf({ objects: [capped] }).at(-1)).to.match(/\(cannot be extended\)$/);
    expect(linesOf({ objects: [capped, job('free')] }).at(-2)).to.include('annotate jobs.batch/free');
  });

  it('lists the ten that go first, counts the rest, and gives one command', () => {
    const objects = Array.from({ length: 25 }, (_, index) => job(`j${index}`, { deleteAt: deleteAt - index }));
    const lines = linesOf({ objects });
    expect(lines[0]).to.include('25 objects');
    expect(lines[11]).to.match(/^…and 15 more\. .* `kubectl get jobs.batch -n ci -o 'custom-columns=.*\/old-jobs'`$/);
    expect(lines[12]).to.equal('To keep one longer, for example:');
    expect(lines[13]).to.include('annotate jobs.batch/j24 -n ci');
  });

  it('puts a name in a command only if a shell would take it as it is', () => {
    const commandFor = (name) => linesOf({ objects: [job(name)] }).at(-2);
    for (const name of ['system:a.b', 'ann@example.com']) expect(commandFor(name)).to.include(`/${name} -n`);
    for (const name of ['a b', '$(id)', 'a;b', 'a\n', '@all']) expect(commandFor(name)).to.include('/NAME -n');
  });

  it('words the other events', () => {
    expect(linesOf({ event: 'Deleted', owner: undefined })).to.eql([
      'Cleanup policy `old-jobs` deleted 1 object',
      '• `jobs.batch/build-7` in `ci`, at 2030-03-02 09:30 UTC: `older than 7 days`',
    ]);
    const restore = { flags: ['--archive', 's3://records'], until: Date.parse('2030-03-09T09:30:59Z') };
    const saved = message().objects.map((object) => ({ ...object, restore }));
    expect(linesOf({ event: 'Deleted', objects: saved }).slice(2)).to.eql([
      'Until 2030-03-09 09:30 UTC, whoever runs kubesweep can bring it back:',
      '`kubesweep restore jobs.batch/build-7 -n ci --archive s3://records`',
    ]);
    expect(linesOf({ event: 'Stuck' }).at(-1)).to.equal('`kubectl describe jobs.batch/build-7 -n ci`');
    expect(linesOf({ event: 'Spared', objects: [job('build-7', { message: 'it was extended' })] })).to.eql([
      'Cleanup policy `old-jobs` will not delete 1 object of `payments` after all',
      '• `jobs.batch/build-7` in `ci`, was to go at 2030-03-02 09:30 UTC: `it was extended`',
    ]);
    expect(linesOf(notReady())).to.eql([
      'Cleanup policy `old-jobs` is not ready: Forbidden',
      '`cannot list jobs.batch`',
    ]);
  });

  const markup = ['<!channel>', '@here', '@channel', '<http://x|y>', '[y](http://x)', '` @all `', '```', '&lt;', ' '];
  for (const text of [...markup, 'a\n\n# b', 'a\\', '\u202e', '\ud800']) {
    it(`keeps ${JSON.stringify(text).replace('\u202e', 'U+202E')} from being markup`, () => {
      const outsideCode = (value) => {
        const sent = slackMessage(
          message({ owner: value, cluster: value, contact: value, objects: [job(value, { message: value })] }),
        ).text;
        expect(sent).not.to.match(/[<>&\u202e]|@(here|channel|all)/);
        expect(sent.isWellFormed()).to.equal(true);
        return sent.replace(/`[^`\n]+`/g, '');
      };
      expect(outsideCode(text)).to.equal(outsideCode('plain'));
    });
  }

  it('asks Slack to link nothing by itself', () => {
    const { text, ...rest } = slackMessage(message());
    expect(rest).to.eql({
      blocks: [{ type: 'section', text: { type: 'mrkdwn', text, verbatim: true } }],
      parse: 'none',
      unfurl_links: false,
      unfurl_media: false,
    });
  });

  it("fits the 3,000 characters of Slack's section block, with no character cut in two", () => {
    for (const sent of worstCases) {
      const { text } = slackMessage(sent);
      expect(Buffer.byteLength(text)).to.be.at.most(3000);
      expect(text.isWellFormed()).to.equal(true);
    }
  });

  it('keeps the count and the whole command when names are at their longest', () => {
    const { resource, name, namespace } = largest('Notice').objects[0];
    const lines = linesOf(largest('Notice'));
    expect(lines[2]).to.include('…and 499 more');
    expect(lines[4])
      .to.include(`${resource}/${name} -n ${namespace}`)
      .and.match(/:00Z`$/);
  });
});

describe('a CloudEvent', () => {
  it('has the required attributes, and only the documented data', () => {
    expect(onTheWire(cloudEvent(message({ objects: [job('build-7', { extendUpTo: deleteAt })] })))).to.eql({
      specversion: '1.0',
      id: '5f1c9a7e3b2d4c68',
      source: '/apis/kubesweep.io/v1/cleanuppolicies/old-jobs',
      type: 'io.kubesweep.notice',
      time: '2030-03-01T09:30:00Z',
      datacontenttype: 'application/json',
      data: {
        policy: 'old-jobs',
        owner: 'payments',
        objects: [
          {
            apiVersion: 'batch/v1',
            kind: 'Job',
            namespace: 'ci',
            name: 'build-7',
            uid: job('build-7').uid,
            deleteAt: '2030-03-02T09:30:00Z',
            message: 'older than 7 days',
          },
        ],
      },
    });
  });

  it('says why a policy is not ready', () => {
    const { type, data } = onTheWire(cloudEvent(notReady()));
    expect(type).to.equal('io.kubesweep.notready');
    expect(data).to.eql({ policy: 'old-jobs', objects: [], reason: 'Forbidden', message: 'cannot list jobs.batch' });
  });

  it('holds every object, and text as it is', () => {
    const { data } = cloudEvent(largest('Deleted', '<'));
    expect(data.objects).to.have.length(500);
    expect(data.owner).to.equal('<'.repeat(256));
  });
});

describe('alerts', () => {
  it('go to the same path whether or not the URL has it', () => {
    for (const path of ['', '/', '/api/v2/alerts', '/api/v2/alerts/']) {
      expect(alertsUrl(new URL(`http://a.test${path}`)).href).to.equal('http://a.test/api/v2/alerts');
      expect(alertsUrl(new URL(`http://a.test/am${path}?x=1`)).href).to.equal('http://a.test/am/api/v2/alerts?x=1');
    }
  });

  it('are one for each namespace, and tell only of what is in it', () => {
    const objects = [job('a'), job('b', { namespace: 'qa' }), preview('ci'), job('c', { namespace: undefined })];
    const alerts = alertsFor(message({ objects }), time);
    expect(alerts.map(({ labels }) => labels.namespace)).to.eql(['ci', 'qa', undefined]);
    expect(alerts[0].annotations.summary).to.include('2 objects');
    expect(alerts[0].annotations.description).to.include('namespaces/ci').and.not.include('jobs.batch/b');
  });

  it('last until the deadline of a notice, and at least an hour from each attempt', () => {
    const endOf = (event, now) => Date.parse(alertsFor(message({ event }), now)[0].endsAt);
    expect(endOf('Notice', time)).to.equal(deleteAt);
    expect(endOf('Deleted', time) - time).to.be.within(HOUR, 2 * HOUR);
    expect(endOf('Notice', deleteAt + 999) - (deleteAt + 999)).to.be.within(HOUR, 2 * HOUR);
  });

  it('have annotations of a bounded size', () => {
    for (const sent of worstCases) {
      const [{ annotations }] = alertsFor(sent, time);
      expect(Buffer.byteLength(annotations.summary)).to.be.at.most(600);
      expect(Buffer.byteLength(annotations.summary + annotations.description)).to.be.at.most(3000);
    }
  });
});
