import {
  CreateBucketCommand,
  GetBucketLifecycleConfigurationCommand,
  PutBucketLifecycleConfigurationCommand,
  PutBucketVersioningCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { expect } from 'chai';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { builtInKind } from '../../src/api/kind.ts';
import { openStore, parseLocation } from '../../src/archive/location.ts';
import { folderOf, nameFile, parsePath } from '../../src/archive/paths.ts';
import { Client } from '../../src/kube/client.ts';
import { findCluster } from '../../src/kube/config.ts';
import { HttpTransport } from '../../src/kube/http.ts';
import { MemoryArchive } from '../simulation/archive.ts';
import { useCluster } from '../support/cluster.ts';
import { root as repository } from '../support/kubesweep.ts';
import { startMinio } from '../support/minio.ts';
import { temporaryFolder } from '../support/processes.ts';

const Secret = { apiVersion: 'v1', kind: 'Secret' };
const noise = (size) => createHash('shake256', { outputLength: size }).update(String(size)).digest();

let time = Date.UTC(2027, 0, 1);
const pathOf = (namespace, name) =>
  nameFile({
    folder: folderOf(builtInKind('Role'), { namespace, name }),
    time: time++,
    uid: 'u-1',
    keepFor: '7d',
    role: 'record',
  }).path;

async function listed(store, prefix) {
  const paths = [];
  for await (const path of store.list(prefix)) paths.push(path);
  return paths;
}

describe("the archive's stores", () => {
  const cluster = useCluster();
  const root = join(temporaryFolder('kubesweep-records-').path, 'a folder');
  const environment = { ...process.env };
  let minio;

  before(async () => {
    minio = await startMinio();
    for (const key of Object.keys(process.env)) if (key.startsWith('AWS_')) delete process.env[key];
    Object.assign(process.env, minio.env);
  });
  after(async () => {
    for (const key of Object.keys(minio?.env ?? {})) delete process.env[key];
    Object.assign(process.env, environment);
    await minio?.stop();
  });

  function open(url, { kubeconfig = cluster.account.kubeconfig, namespace = 'kubesweep-system', maxSize } = {}) {
    const client = new Client(new HttpTransport(findCluster({ kubeconfig }), 'test'));
    return openStore(url && parseLocation(url), client, namespace, maxSize);
  }

  const stores = {
    Secrets: () => open(),
    S3: () => open(`${minio.bucket}/some/prefix`),
    'a folder': () => open(`file://${root}`),
    "the simulation's": () => new MemoryArchive(),
  };
  for (const [title, start] of Object.entries(stores)) {
    describe(title, () => {
      let store;
      before(async () => (store = await start()));

      it('starts empty, has nothing under a path that was never written, and can remove that', async () => {
        expect(await listed(store, '')).to.eql([]);
        expect(await store.get(pathOf('ns', 'absent'))).to.equal(undefined);
        await store.remove(pathOf('ns', 'absent'));
      });

      it('gives back every byte, at any size, and leaves nothing once they are removed', async () => {
        for (const size of [1, 768 * 1024 - 1, 768 * 1024, 768 * 1024 + 1, 2_500_000]) {
          const path = pathOf('sizes', 'x');
          await store.put(path, noise(size), 'policy');
          expect(await listed(store, 'sizes/')).to.eql([path]);
          expect((await store.get(path)).equals(noise(size)), `${size} bytes`).to.equal(true);
          await store.remove(path);
          expect(await listed(store, '')).to.eql([]);
        }
      });

      it('lists one object or one namespace, whatever the names, with the files of an object together', async () => {
        const names = ['a', 'ab', 'a.b', 'A', 'system:ü %2F?#', '...', 'n'.repeat(253)];
        const paths = ['one', 'one-more'].flatMap((ns) => [...names, ...names].map((name) => pathOf(ns, name)));
        await Promise.all(paths.map((path) => store.put(path, Buffer.from(path), 'policy')));

        const folders = (await listed(store, '')).map((path) => parsePath(path).folder);
        expect(folders.filter((folder, index) => folder !== folders[index - 1])).to.have.length(paths.length / 2);
        expect(await listed(store, 'one/')).to.have.members(paths.slice(0, paths.length / 2));
        for (const [index, path] of paths.slice(0, names.length).entries()) {
          expect(await listed(store, parsePath(path).folder)).to.have.members([path, paths[index + names.length]]);
          expect(String(await store.get(path))).to.equal(path);
        }
      });

      it('lists more than a page', async () => {
        const paths = Array.from({ length: 1010 }, (_, index) => pathOf('many', `x-${index % 5}`));
        for (let at = 0; at < paths.length; at += 20) {
          await Promise.all(paths.slice(at, at + 20).map((path) => store.put(path, noise(1), 'policy')));
        }
        expect((await listed(store, 'many/')).sort()).to.eql(paths.sort());
      });
    });
  }

  describe('in Secrets', () => {
    const inOwnNamespace = async (maxSize) => {
      const namespace = await cluster.newNamespace();
      const again = () => open(undefined, { kubeconfig: cluster.kubeconfig, namespace, maxSize });
      return { namespace, again, store: await again() };
    };

    it('holds half of its size for one policy and all of it for several, also after a restart', async () => {
      const { store, again } = await inOwnNamespace(2 ** 20);
      const put = (to, policy, path = pathOf('full', 'x')) =>
        to.put(path, noise(300_000), policy).then(
          () => path,
          (error) => to.explain(error),
        );
      const first = await put(store, 'a');
      expect(await put(store, 'a')).to.match(
        /^this policy's records would pass half of --archive-max-size \(1Mi\)\. Wait/,
      );
      for (const policy of ['b', 'c']) expect(await put(store, policy)).to.match(/^full\//);
      expect(await put(await again(), 'd')).to.match(/^the records of all policies would pass/);
      await store.remove(first);
      expect(await put(store, 'a')).to.match(/^full\//);
    });

    it('shows a file whose write was cut off as partial, and removes it whole', async () => {
      const { store, namespace } = await inOwnNamespace();
      const path = pathOf('cut', 'x');
      await store.put(path, noise(2_000_000), 'policy');
      await cluster.api.delete((await cluster.api.list({ ...Secret, namespace }))[0]);
      expect(await store.get(path)).to.equal(undefined);
      expect(await listed(store, '')).to.eql([`${path}.partial`]);
      await store.remove(`${path}.partial`);
      expect(await cluster.names(Secret, namespace)).to.eql([]);
    });
  });

  describe('in S3', () => {
    it("sends none of the SDK's newer checksums, which some servers refuse", async () => {
      const headers = [];
      const server = createServer((request, response) => {
        headers.push(...Object.keys(request.headers));
        request.resume().on('end', () => response.setHeader('ETag', '"1"').end());
      });
      await once(server.listen(0, '127.0.0.1'), 'listening');
      process.env.AWS_ENDPOINT_URL_S3 = `http://127.0.0.1:${server.address().port}`;
      try {
        const [store, path] = [await open('s3://records'), pathOf('ns', 'x')];
        await store.put(path, noise(10), 'policy');
        await store.get(path);
      } finally {
        process.env.AWS_ENDPOINT_URL_S3 = minio.url;
        server.close().closeAllConnections();
      }
      expect(headers.filter((name) => /checksum|trailer|md5/.test(name))).to.eql(['content-md5']);
    });

    it('has a lifecycle rule in the docs that the server takes for a bucket with versioning', async () => {
      const [, rule] = /```json\n(\{"Rules".*?)```/s.exec(readFileSync(`${repository}docs/configure.md`, 'utf8'));
      const [client, Bucket] = [new S3Client({ forcePathStyle: true }), 'versioned'];
      await client.send(new CreateBucketCommand({ Bucket }));
      await client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
      await client.send(
        new PutBucketLifecycleConfigurationCommand({ Bucket, LifecycleConfiguration: JSON.parse(rule) }),
      );
      const { Rules } = await client.send(new GetBucketLifecycleConfigurationCommand({ Bucket }));
      expect(Rules[0]).to.deep.nested.include({
        'NoncurrentVersionExpiration.NoncurrentDays': 1,
        'Filter.Prefix': 'prod/',
      });
    });
  });

  describe('in a folder', () => {
    it('lets only its owner read, leaves no empty folder, and passes over what is not its own', async () => {
      const dir = temporaryFolder('kubesweep-records-').path;
      mkdirSync(join(dir, 'lost+found'));
      writeFileSync(join(dir, '.DS_Store'), '');
      const [store, path] = [await open(`file://${dir}`), pathOf('ns', 'x')];
      await store.put(path, noise(1), 'policy');
      expect([path, 'ns'].map((made) => statSync(join(dir, made)).mode & 0o777)).to.eql([0o600, 0o700]);
      expect(await listed(store, '')).to.eql([path]);
      await store.remove(path);
      expect(readdirSync(dir)).to.have.members(['lost+found', '.DS_Store']);
    });
  });
});
