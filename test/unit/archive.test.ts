import { expect } from 'chai';
import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { builtInKind } from '../../src/api/kind.ts';
import { formatUnusedSince, unusedKey, unusedSinceOn } from '../../src/api/unused-since.ts';
import { formatHold, holdOn, VOLUME_HOLD } from '../../src/api/volume-hold.ts';
import { decode, encode, Unreadable } from '../../src/archive/format.ts';
import { decryptorFor } from '../../src/archive/keys.ts';
import { parseLocation } from '../../src/archive/location.ts';
import { folderOf, nameFile, parsePath } from '../../src/archive/paths.ts';
import { ArchiveReader } from '../../src/archive/reader.ts';
import { expiryOf } from '../../src/archive/record.ts';
import { FolderStore } from '../../src/archive/stores/folder.ts';
import { parseSize, Quota } from '../../src/archive/stores/quota.ts';
import { SecretStore } from '../../src/archive/stores/secrets.ts';
import { exactJson, parseExactly } from '../../src/kube/exact-json.ts';
import { SavedContents } from '../../src/archive/restore/contents.ts';
import { root } from '../support/kubesweep.ts';

const runs = { seed: 1, numRuns: 300 };

/* The operator wrote these. Never edit them: every later release must open them. */
describe('a record of format 1', () => {
  const V1 = `${root}test/fixtures/formats/record-v1`;

  it('opens from Secrets', async () => {
    const items = JSON.parse(readFileSync(`${V1}/secrets.json`, 'utf8'));
    const isSelected = ({ metadata: { labels } }, path) =>
      Object.entries(labels).some(([key, value]) => path.endsWith(encodeURIComponent(`${key}=${value}`)));
    const client = {
      send: async ({ path }) => ({
        body: JSON.stringify({ metadata: {}, items: items.filter((one) => isSelected(one, path)) }),
      }),
      json: async ({ path }) => items.find(({ metadata }) => path.endsWith(`/${metadata.name}`)),
    };
    const reader = new ArchiveReader(new SecretStore(client, 'kubesweep-system', 0));
    const [{ record, latest }] = await reader.find(
      folderOf(builtInKind('ConfigMap'), { namespace: 'ci', name: 'settings' }),
    );

    expect((await reader.describe(latest)).record).to.include({
      policy: 'old-settings',
      reason: 'its ttl of 0s ended',
    });
    expect((await reader.objectsIn(latest.path))[0].data).to.eql({ greeting: 'grüß dich' });
    expect(expiryOf(record) - latest.time).to.equal(7 * 86_400_000 + 5000);
  });

  it("opens from a folder, encrypted, with a Namespace's contents", async () => {
    const [key] = /^AGE-.*/m.exec(readFileSync(`${V1}/test-key.txt`, 'utf8'));
    const reader = new ArchiveReader(new FolderStore('fixture', `${V1}/folder`), await decryptorFor([key]));
    const [found] = await reader.find(folderOf(builtInKind('Namespace'), { name: 'pr-42' }));
    const contents = await SavedContents.read(reader, found, 'pr-42');

    expect((await reader.describe(found.latest)).record.contents).to.include({ objects: 4, claims: 0, teardown: true });
    expect((await reader.objectsIn(found.latest.path))[0].metadata.name).to.equal('pr-42');
    expect(contents.defects).to.eql([]);
    expect((await contents.find({ group: '', kind: 'Secret', namespace: 'pr-42', name: 'login' })).data).to.eql({
      user: 'YWRtaW4=',
    });
    expect(
      (await contents.find({ group: 'example.com', kind: 'Widget', namespace: 'pr-42', name: 'database' })).spec,
    ).to.eql({ size: 3 });
    expect(new Date(expiryOf(found.record)).toISOString()).to.equal('2027-01-03T11:35:33.242Z');
  });
});

describe('the record of a teardown that 0.2.0 wrote', () => {
  it('gives each object as it was before a finalizer emptied it', async () => {
    const reader = new ArchiveReader(new FolderStore('fixture', `${root}test/fixtures/formats/record-v1/teardown`));
    const [found] = await reader.find(folderOf(builtInKind('Namespace'), { name: 'pr-43' }));
    const { files } = await reader.contentsOf(found);
    const last = await reader.objectsIn(files.at(-1).path);
    expect(last.find(({ kind }) => kind === 'Deployment').spec.replicas).to.equal(0);

    const contents = await SavedContents.read(reader, found, 'pr-43');
    const find = (group, kind, name) => contents.find({ group, kind, namespace: 'pr-43', name });
    expect((await find('apps', 'Deployment', 'web')).spec.replicas).to.equal(2);
    expect((await find('', 'ConfigMap', 'settings')).data).to.eql({ theme: 'dark' });
  });
});

describe('the annotation of an unused object, of version 1', () => {
  const object = JSON.parse(readFileSync(`${root}test/fixtures/formats/unused-since-v1.json`, 'utf8'));
  const key = unusedKey('unused-configmaps');
  const text = object.metadata.annotations[key];
  const readAs = (other) => unusedSinceOn({ metadata: { ...object.metadata, annotations: { [key]: other } } });

  it('is read whole', () => {
    const { [key]: found } = unusedSinceOn(object);
    expect(found.since).to.equal(Date.parse('2027-01-03T03:50:00Z'));
    expect(formatUnusedSince(found, object.metadata.uid)).to.equal(text);
  });

  it('counts for nothing if it is cut short, lacks a field, or is of another object or a later version', () => {
    const without = Object.keys(JSON.parse(text)).map((field) => ({ [field]: undefined }));
    const changed = [{ version: 2 }, { uid: 'other' }, ...without].map((change) => ({
      ...JSON.parse(text),
      ...change,
    }));
    const texts = [...changed.map((one) => JSON.stringify(one)), ...Array.from(text, (_, end) => text.slice(0, end))];
    expect(texts.filter(readAs)).to.eql([]);
  });
});

describe('a volume hold of version 1', () => {
  const volume = JSON.parse(readFileSync(`${root}test/fixtures/formats/volume-hold-v1.json`, 'utf8'));
  const withText = (text) => ({ metadata: { ...volume.metadata, annotations: { [VOLUME_HOLD]: text } } });
  const text = volume.metadata.annotations[VOLUME_HOLD];

  it('is read whole', () => {
    expect(holdOn(volume)).to.deep.nested.include({ phase: 'Held', reclaimPolicy: 'Delete', 'deletion.keepFor': '7d' });
    expect(JSON.parse(formatHold(holdOn(volume)))).to.eql(JSON.parse(text));
  });

  it('counts for nothing if it is cut short, lacks a field or is of a later version', () => {
    for (let length = 0; length < text.length; length++) {
      expect(holdOn(withText(text.slice(0, length)))).to.equal(undefined);
    }
    const changes = [{ version: 2 }, ...Object.keys(JSON.parse(text)).map((field) => ({ [field]: undefined }))];
    const read = changes.filter((change) => holdOn(withText(JSON.stringify({ ...JSON.parse(text), ...change }))));
    expect(read).to.eql([]);
  });
});

describe("the default store's quota", () => {
  const small = { bytes: 1100, secrets: 1 };
  async function holding(counts) {
    const all = Object.entries(counts).flatMap(([policy, count]) => Array(count).fill(policy));
    const quota = new Quota(2 ** 28, () => Readable.from(quota.count(all, (policy) => [policy, small])).toArray());
    const answerTo = (policy) =>
      quota.reserve(policy, small).then(
        () => 'stored',
        (error) => error.message,
      );
    return { quota, answerTo };
  }

  it('takes 5,000 Secrets from one policy, however small they are', async () => {
    const { quota, answerTo } = await holding({ jobs: 4999 });
    const answers = await Promise.all(['jobs', 'jobs', 'other'].map(answerTo));
    expect(answers.map((answer) => answer.split('.')[0])).to.eql([
      'stored',
      "this policy's records would pass half of the limit of 10,000 Secrets",
      'stored',
    ]);
    expect([quota.fullness('jobs'), quota.fullness('other')]).to.eql([1, 0.5001]);
  });

  it('takes no more while it has over 10,000 from before', async () => {
    const { quota, answerTo } = await holding({ old: 10_001 });
    expect(await answerTo('new')).to.include('all policies would pass the limit of 10,000 Secrets');
    quota.release('old', { bytes: 2200, secrets: 2 });
    expect(await answerTo('new')).to.equal('stored');
  });
});

describe('a file of a record', () => {
  const lines = ['{"a":"ü"}', '{"b":[1,2,3]}'];
  async function defectOf(bytes) {
    try {
      expect(await decode('path', bytes).lines()).to.eql(lines);
    } catch (error) {
      if (error instanceof Unreadable) return error.defect;
      throw error;
    }
  }

  it('is cut short wherever it is cut', async () => {
    const bytes = await encode(lines);
    expect(await defectOf(bytes)).to.equal(undefined);
    for (let length = 0; length < bytes.length; length++) {
      expect(await defectOf(bytes.subarray(0, length)), `at ${length}`).to.equal('CutShort');
    }
  });

  it('never gives other objects when a byte has changed, and is damaged if that is in its body', async () => {
    const bytes = await encode(lines);
    for (let at = 0; at < bytes.length; at++) {
      const defect = await defectOf(Buffer.from(bytes).fill(bytes[at] ^ 4, at, at + 1));
      if (at > bytes.indexOf('\n')) expect(defect, `at ${at}`).to.equal('Damaged');
    }
  });

  it('has a path that is safe, tells names apart, and reads back', () => {
    const name = fc.oneof(
      fc.string({ minLength: 1, maxLength: 300, unit: 'binary' }),
      fc.constantFrom('.', '..', 'a', 'A'),
    );
    const folderFor = (text) => folderOf(builtInKind('ClusterRole'), { name: text });
    const property = fc.property(name, name, fc.integer({ min: 0, max: 4e12 }), (one, other, time) => {
      const file = nameFile({ folder: folderFor(one), time, uid: other, keepFor: '1d12h', role: 'pending' });
      expect(file.path).to.match(/^(?:[\w-][\w.-]{0,199}\/){3}[\w.-]{1,240}$/);
      expect(parsePath(file.path)).to.eql(file);
      expect(folderFor(one) === folderFor(other)).to.equal(one === other);
    });
    fc.assert(property, runs);
  });

  it('keeps every integer, and takes no text for one', () => {
    const integer = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
    const property = fc.property(
      integer,
      fc.string(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      (id, text, real) => {
        const json = `{"id":${id},"__proto__":{"isLosslessNumber":true},"text":${JSON.stringify(`${text}":${id},\\`)},"more":[${JSON.stringify(real)},${id}]}`;
        expect(exactJson(parseExactly(json))).to.equal(json);
      },
    );
    fc.assert(property, runs);
  });
});

describe("the archive's flags", () => {
  it('take a bucket with any prefix, and an absolute folder', () => {
    const prefixes = ['s3://b', 's3://b/', 's3://b/x/y', 's3://b//x/y/'].map((url) => parseLocation(url).prefix);
    expect(prefixes).to.eql(['', '', 'x/y/', 'x/y/']);
    expect(parseLocation('file:///var/my%20records').path).to.equal('/var/my records');
    for (const url of [
      'records',
      '/var/records',
      'file://var/records',
      'file:///a#b',
      's3://',
      's3://b?region=x',
      'https://b',
    ]) {
      expect(parseLocation(url), url).to.equal(undefined);
    }
  });

  it('take a size only with a unit', () => {
    expect(['256Mi', '1.5Gi', '2M', '256', '0Mi', '1MB', '1m'].map(parseSize)).to.eql([
      2 ** 28,
      1.5 * 2 ** 30,
      2e6,
      ...Array(4),
    ]);
  });
});
