import { expect } from 'chai';
import { parseChannel } from '../../src/notify/channel.ts';
import { channelSecret, message } from '../support/messages.ts';
import { startReceiver } from '../support/receiver.ts';

describe("a channel's Secret", () => {
  let receiver;
  beforeEach(async () => (receiver = await startReceiver()));
  afterEach(() => receiver.down());

  const send = (values, sent = message()) =>
    parseChannel(channelSecret(values)).send(sent, new AbortController().signal);
  async function requestFor(values) {
    expect(await send(values)).to.eql({ is: 'taken' });
    return receiver.requests.at(-1);
  }

  const savings = {
    'as they are': (value) => value,
    'with a newline': (value) => `${value}\n`,
    'with CRLF and spaces': (value) => `  ${value} \r\n`,
    'with a byte order mark': (value) => `\ufeff${value}\r\n`,
  };
  for (const [how, save] of Object.entries(savings)) {
    it(`takes values saved ${how}`, async () => {
      const values = { type: save('slack'), url: save(`${receiver.url}/a?b=c`), authorization: save('Bearer t') };
      const { method, path, headers } = await requestFor(values);
      expect([method, path, headers.authorization]).to.eql(['POST', '/a?b=c', 'Bearer t']);
    });
  }

  it('sends no authorization if that key is absent or blank', async () => {
    for (const more of [{}, { authorization: '\n' }]) {
      const { headers } = await requestFor({ type: 'slack', url: receiver.url, ...more });
      expect(headers).not.to.have.property('authorization');
    }
  });

  it('sends a password in the URL as basic authorization, unless the key is set', async () => {
    const values = { type: 'webhook', url: receiver.url.replace('//', '//me:p%40ss@') };
    expect((await requestFor(values)).headers.authorization).to.equal(`Basic ${btoa('me:p@ss')}`);
    expect((await requestFor({ ...values, authorization: 'Bearer t' })).headers.authorization).to.equal('Bearer t');
  });

  it('picks the format and its content type by "type"', async () => {
    const seen = [];
    for (const type of ['slack', 'webhook', 'alertmanager']) {
      const { path, headers, body } = await requestFor({ type, url: receiver.url });
      seen.push([path, headers['content-type'], Object.keys(body)[0]]);
    }
    expect(seen).to.eql([
      ['/', 'application/json', 'text'],
      ['/', 'application/cloudevents+json', 'specversion'],
      ['/api/v2/alerts', 'application/json', '0'],
    ]);
  });

  it('fails, and does not reject, on a message that cannot be written', async () => {
    expect(await send({ type: 'webhook', url: receiver.url }, message({ time: NaN }))).to.include({ is: 'failed' });
  });

  const url = 'https://127.0.0.1/hunter2';
  const good = { type: 'slack', url };
  const malformed = {
    'no label': [channelSecret(good, { labels: undefined }), 'label kubesweep.io/channel=true'],
    'a label that is not true': [channelSecret(good, { labels: { 'kubesweep.io/channel': 'yes' } }), 'label'],
    'no data': [{ ...channelSecret({}), data: undefined }, '"type" is missing'],
    'a value saved as UTF-16': [channelSecret({ ...good, url: Buffer.from(`\ufeff${url}`, 'utf16le') }), 'as UTF-8'],
    'swapped keys': [channelSecret({ type: url, url: 'slack' }), 'unknown. Set it to one of slack, webhook'],
    'a type that every object inherits': [channelSecret({ type: 'constructor', url }), '"type" is unknown'],
    'a blank url': [channelSecret({ ...good, url: '\n' }), '"url" is missing or empty'],
    'no scheme': [channelSecret({ ...good, url: 'hunter2:9093' }), 'not a URL'],
    'another scheme': [channelSecret({ ...good, url: 'file:///hunter2' }), 'not a URL'],
    'a bad port': [channelSecret({ ...good, url: 'http://hunter2:99999' }), 'not a URL'],
    'two URLs': [channelSecret({ ...good, url: `${url}\n${url}` }), 'not a URL'],
    'two lines of authorization': [channelSecret({ ...good, authorization: 'hunter2\nX: y' }), 'as a header'],
    'curly quotes in the authorization': [channelSecret({ ...good, authorization: '“hunter2”' }), 'as a header'],
  };
  for (const [what, [secret, cause]] of Object.entries(malformed)) {
    it(`is malformed with ${what}, and no value is quoted`, () => {
      expect(parseChannel(secret).malformed).to.include(cause).and.not.include('hunter2');
    });
  }
});
