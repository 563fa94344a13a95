import { expect } from 'chai';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newAgeKey } from '../support/age.ts';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds, manifest, policy } from '../support/fixtures.ts';
import { commandsUnder } from '../support/install/guide.ts';
import { root } from '../support/kubesweep.ts';
import { startMinio } from '../support/minio.ts';
import { run, temporaryFolder } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { scene } from '../support/scene.ts';
import { eventually } from '../support/wait.ts';

const Secret = { apiVersion: 'v1', kind: 'Secret' };
const archive = { keepFor: '1h' };
const password = { data: { password: Buffer.from('hunter2').toString('base64') } };

describe('an archive outside the cluster', () => {
  const cluster = useCluster();
  before(() => cluster.grantAll([kinds.Widget, Secret, kinds.Namespace], { release: false }));

  describe('in a real MinIO', () => {
    let minio, key, operator, flags, env;
    before(async () => {
      [minio, key] = await Promise.all([startMinio(), newAgeKey()]);
      flags = ['--archive', `${minio.bucket}/cluster-a`];
      env = { ...minio.env, NODE_OPTIONS: `--import=${root}test/support/preload/loopback-only.js` };
      operator = cluster.startOperator([...flags, '--archive-recipient', key.recipient], { env });
    });
    after(() => Promise.all([operator?.stop(), minio?.stop()]));

    it('takes a Namespace with a Secret, which history shows with no key and only the right one restores', async () => {
      const ns = await cluster.newNamespace();
      const secret = await cluster.api.create(manifest('v1', 'Secret', ns, 'login', password));
      await cluster.api.create(policy(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive }));
      await cluster.expectStatus(ns, { deleted: 1 });
      const ask = (command, ...more) => cluster.kubesweep([command, `ns/${ns}`, ...flags, ...more], { env });

      expect(await ask('history')).to.include({ code: 0, stderr: '' });
      expect((await ask('why')).stdout).to.include(
        `kubesweep restore namespaces/${ns} ${flags.join(' ')} --identity KEY_FILE`,
      );
      expect((await ask('restore')).stderr).to.include('is encrypted. Give its key with --identity FILE');
      expect((await ask('restore', '--identity', (await newAgeKey()).file)).stderr).to.include(
        'is encrypted for another key',
      );
      expect(await ask('restore', '--identity', key.file)).to.include({ code: 0, stderr: '' });
      expect((await cluster.api.get(secret)).data).to.eql(secret.data);
    });

    it('holds up only the policies that need it while it is down, and they recover by themselves', async () => {
      const { add, apply, status, writes } = await scene(cluster);
      await apply({ ttl: '0s', archive });
      await add({ first: {} });
      await status({ deleted: 1 });
      await minio.down();
      await add({ second: {} });
      const { Ready } = await status({ failed: 1, 'Ready.reason': 'ArchiveFailed' });
      expect(Ready.message).to.match(
        /cannot write to the archive in s3:\/\/records\/cluster-a: .*ECONNREFUSED.*Check the bucket/,
      );
      await (await scene(cluster)).sweep({ spec: { ttl: '0s' }, goes: { other: {} } });
      expect(writes()).to.have.length(1);

      await minio.up();
      await status({ deleted: 2, 'Ready.reason': 'Active' });
      expect(operator.output).not.to.include(minio.env.AWS_SECRET_ACCESS_KEY);
    });

    it('names a bucket that is missing, and credentials that are refused', async () => {
      const missing = await cluster.kubesweep(['history', '--archive', 's3://absent'], { env });
      const refused = await cluster.kubesweep(['history', ...flags], {
        env: { ...env, AWS_SECRET_ACCESS_KEY: 'wrong' },
      });
      expect([missing.code, refused.code]).to.eql([1, 1]);
      expect(missing.stderr).to.match(/^kubesweep: cannot read the archive in s3:\/\/absent: NoSuchBucket.*\n$/);
      expect(refused.stderr).to.include('SignatureDoesNotMatch');
    });
  });

  describe('in a folder', () => {
    const dir = join(temporaryFolder('kubesweep-records-').path, 'records');
    const flags = ['--archive', `file://${dir}`];
    const history = async (ns) =>
      JSON.parse((await cluster.kubesweep(['history', '-n', ns, '-o', 'json', ...flags])).stdout).records;
    let operator;
    before(() => (operator = cluster.startOperator(flags)));

    it('says that the folder cannot be made, and recovers', async () => {
      writeFileSync(dir, '');
      const { add, apply, status } = await scene(cluster);
      await add({ x: {} });
      await apply({ ttl: '0s', archive });
      expect((await status({ deleted: 0, 'Ready.reason': 'ArchiveFailed' })).Ready.message).to.include(
        'not a directory. It must be',
      );
      rmSync(dir);
      await status({ deleted: 1, 'Ready.reason': 'Active' });
    });

    it('tells a record that is cut short, damaged or newer apart, and shows the rest', async () => {
      const { ns, sweep } = await scene(cluster);
      await sweep({
        spec: { ttl: '0s', archive },
        goes: { short: {}, stub: {}, flipped: {}, newer: {}, other: {}, sound: {} },
      });
      const records = await history(ns);
      const sound = readFileSync(join(dir, records.find(({ name }) => name === 'sound').file));
      const spoil = {
        other: ['is damaged', () => sound],
        short: ['is cut short', (bytes) => bytes.subarray(0, -5)],
        stub: ['is cut short', (bytes) => bytes.subarray(0, 30)],
        flipped: ['is damaged', (bytes) => bytes.fill(bytes.at(-9) ^ 1, bytes.length - 9, bytes.length - 8)],
        newer: ['is of a newer format', () => '{"format":2,"anything":"else"}\n'],
      };
      for (const { name, file } of records) {
        if (spoil[name]) writeFileSync(join(dir, file), spoil[name][1](readFileSync(join(dir, file))));
      }
      const table = await cluster.kubesweep(['history', '-n', ns, ...flags]);
      expect([table.code, table.stdout.trim().split('\n').length]).to.eql([0, 7]);
      for (const [name, [message]] of Object.entries(spoil)) {
        expect(table.stdout).to.match(new RegExp(`/${name}/\\S+ ${message}`));
        const { code, stderr } = await cluster.kubesweep(['restore', `widget/${name}`, '-n', ns, ...flags]);
        expect([code, stderr.includes(message)], stderr).to.eql([1, true]);
      }
      expect((await cluster.kubesweep(['restore', 'widget/sound', '-n', ns, ...flags])).code).to.equal(0);
    });

    it('writes no Secret in the clear, alone or inside a Namespace, and the real age opens what it then encrypts', async () => {
      const { ns, add, apply, status } = await scene(cluster, { kind: Secret });
      const around = await cluster.newNamespace();
      await add({ login: password });
      await cluster.api.createAll([configMap(around, 'a'), manifest('v1', 'Secret', around, 'login', password)]);
      await apply({ ttl: '0s', archive });
      await cluster.api.create(
        policy(around, { targets: [kinds.Namespace], namespaces: [around], ttl: '0s', archive }),
      );
      for (const name of [ns, around]) {
        const { Ready } = await cluster.expectStatus(name, { failed: 1, 'Ready.reason': 'ArchiveFailed' });
        expect(Ready.message).to.include('in the clear. Give the operator --archive-recipient');
        expect(readdirSync(dir)).not.to.include(name);
      }

      await operator.stop();
      const [key, spare] = await Promise.all([newAgeKey(), newAgeKey()]);
      cluster.startOperator([...flags, '--archive-recipient', spare.recipient, '--archive-recipient', key.recipient]);
      await status({ deleted: 1 });
      const [{ file }] = await history(ns);
      const env = { PATH: `${(await programs(['age'])).dir}:${process.env.PATH}`, KEY_FILE: key.file };
      writeFileSync(join(cluster.dir, 'record'), readFileSync(join(dir, file)));
      const opened = await run('sh', ['-ec', commandsUnder('reference/formats.md', 'Encrypted')], {
        env,
        cwd: cluster.dir,
      });
      expect(JSON.parse(opened.stdout), opened.stderr).to.deep.include(password);
      await eventually(async () => expect(await history(around)).to.have.length(1));
    });
  });
});
