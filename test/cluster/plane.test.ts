import { expect } from 'chai';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { collectorCaughtUp } from '../support/collector.ts';
import { startEtcd } from '../support/components.ts';
import { onFreePort } from '../support/daemon.ts';
import { startPlane } from '../support/plane.ts';
import { run, spawnTracked } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { eventually } from '../support/wait.ts';

const widgets = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

const configMap = (name, metadata) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata } });
const failureOf = (promise) =>
  promise.then(
    () => expect.fail('expected a failure'),
    (error) => error,
  );

describe('the control plane', () => {
  let plane;
  before(async () => (plane = await startPlane({ crds: [widgets] })));
  after(() => plane?.stop());

  async function expectCascade(name) {
    const owner = await plane.api.create({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name } });
    const ownerReferences = [{ apiVersion: owner.apiVersion, kind: owner.kind, name, uid: owner.metadata.uid }];
    const dependent = await plane.api.create(configMap(name, { ownerReferences }));
    await collectorCaughtUp(plane.api, dependent);
    await plane.api.delete(owner, { propagationPolicy: 'Foreground' });
    await eventually(async () => expect(await plane.api.get(owner)).to.equal(undefined));
    expect(await plane.api.get(dependent)).to.equal(undefined);
  }

  it('cascades the delete of a custom resource', () => expectCascade('first'));

  it('creates, lists and patches plain objects, and reports what the server refuses', async () => {
    const batch = Array.from({ length: 40 }, (_, index) => configMap(`batch-${index}`, { labels: { batch: 'yes' } }));
    await plane.api.createAll(batch);
    const listed = await plane.api.list({ apiVersion: 'v1', kind: 'ConfigMap' }, { labelSelector: 'batch' });
    expect(listed).to.have.length(40);
    expect((await plane.api.patch(listed[0], { data: { a: 'b' } })).data).to.eql({ a: 'b' });

    const conflict = await failureOf(plane.api.create(batch[0]));
    expect(conflict.status).to.equal(409);
    expect(conflict.message).to.include('already exists');
  });

  it('gives a user no rights until bound, and audits that user alone', async () => {
    const { name, kubeconfig } = await plane.user('alice');
    await plane.api.create(configMap('audited'));
    const remove = () => plane.kubectl(['delete', 'configmap', 'audited', '--cascade=foreground'], { kubeconfig });
    expect((await remove()).stderr).to.include(`User "${name}" cannot delete`);

    await plane.kubectl(['create', 'rolebinding', 'alice', '--clusterrole=edit', `--user=${name}`]);
    await eventually(async () => expect(await remove()).to.include({ code: 0 }));

    const deletes = plane.audit(({ verb }) => verb === 'delete');
    expect(deletes.at(0).responseStatus.code).to.equal(403);
    expect(deletes.at(-1).requestObject).to.include({ propagationPolicy: 'Foreground' });
    expect(plane.audit(({ user }) => user.username !== name)).to.eql([]);
  });

  it('keeps its address, data and tokens across a restart of the API server', async () => {
    const { name, kubeconfig } = await plane.user('bob');
    const survivor = await plane.api.create(configMap('survivor'));
    await plane.stopApiServer();
    expect(await failureOf(plane.api.get(survivor))).to.include({ code: 'ECONNREFUSED' });

    await plane.startApiServer();
    expect(await plane.api.get(survivor)).to.eql(survivor);
    expect((await plane.kubectl(['auth', 'whoami'], { kubeconfig })).stdout).to.include(name);
    expect(plane.audit(({ user }) => user.username === name)).to.not.eql([]);
    await expectCascade('second');
  });

  it('moves to another port when it loses the race for one', async () => {
    const bin = await programs();
    const rival = createServer((socket) => socket.destroy()).unref();
    const etcd = await onFreePort(async (port) => {
      if (!rival.listening) await once(rival.listen(port, '127.0.0.1'), 'listening');
      return startEtcd({ bin, dir: plane.dir, port });
    });
    await etcd.stop();
    expect(etcd.url).to.not.include(`:${rival.address().port}`);
    rival.close();
  });

  it('quotes the log of a program that does not start', async () => {
    const { message } = await failureOf(startPlane({ apiServerFlags: ['--no-such-flag'] }));
    expect(message).to.match(/^kube-apiserver did not start: it exited with 1\.[^]*unknown flag: --no-such-flag/);
  });
});

describe('a process that started a control plane', () => {
  async function processTable() {
    const { stdout } = await run('ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'stat=']);
    const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/));
    return rows.filter(([, , state]) => state && !state.startsWith('Z')).map(([pid, ppid]) => ({ pid, ppid }));
  }

  const endings = {
    'is interrupted': ['setInterval(() => {}, 1000);', 'SIGINT', { signal: 'SIGINT' }],
    'is killed': ['setInterval(() => {}, 1000);', 'SIGKILL', { signal: 'SIGKILL' }],
    throws: ['await interrupted(); throw new Error();', 'SIGTERM', { code: 1 }],
    'waits for Ctrl-C and stops it': ['await interrupted(); await plane.stop();', 'SIGINT', { code: 0 }],
  };
  for (const [ending, [rest, signal, exit]] of Object.entries(endings)) {
    it(`leaves nothing behind when it ${ending}`, async () => {
      const source = `
        import { startPlane } from '${new URL('../support/plane.ts', import.meta.url)}';
        import { interrupted } from '${new URL('../support/processes.ts', import.meta.url)}';
        const plane = await startPlane();
        setImmediate(() => console.log(plane.dir));
        ${rest}`;
      const owner = spawnTracked(process.execPath, ['--import=tsx', '--input-type=module', '--eval', source]);
      const died = text(owner.stderr).then((stderr) => expect.fail(`it ended too soon: ${stderr}`));
      const [dir] = await Promise.race([once(createInterface(owner.stdout), 'line'), died]);
      const children = (await processTable()).filter(({ ppid }) => ppid === `${owner.pid}`).map(({ pid }) => pid);
      expect(children).to.have.length.of.at.least(3);

      expect(await owner.stop(signal)).to.include(exit);
      await eventually(async () => {
        expect((await processTable()).filter(({ pid }) => children.includes(pid))).to.eql([]);
        expect(existsSync(dir)).to.equal(false);
      });
    });
  }
});
