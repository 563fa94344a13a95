import { expect } from 'chai';
import { randomBytes } from 'node:crypto';
import { useCluster } from '../support/cluster.ts';
import { hang, precede } from '../support/faults/faults.ts';
import { configMap, kinds, manifest, namespace, policy, widget, WAIVED } from '../support/fixtures.ts';
import { commandsUnder } from '../support/install/guide.ts';
import { channelSecret } from '../support/messages.ts';
import { run } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { startProxy } from '../support/proxy.ts';
import { startReceiver } from '../support/receiver.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const HOME = 'kubesweep-system';
const Secret = { apiVersion: 'v1', kind: 'Secret' };
const archive = { keepFor: '1h' };

function helpers(cluster) {
  async function history(...args) {
    const { code, stdout, stderr } = await cluster.kubesweep(['history', '-o', 'json', ...args]);
    expect(code, stderr).to.equal(0);
    return JSON.parse(stdout).records;
  }
  const stored = (ns) =>
    cluster.api.list({ ...Secret, namespace: HOME }, { labelSelector: `kubesweep.io/record=${ns}` });
  return { history, stored };
}

describe('the default archive', () => {
  const cluster = useCluster({ operator: ['--archive-max-size=1Mi'] });
  const { history, stored } = helpers(cluster);
  before(() => cluster.grantAll([kinds.Widget, kinds.ConfigMap, Secret, kinds.Namespace], { release: false }));
  const it = together();

  it('answers who, when and why in history, why, the log and a message, and shows no contents', async () => {
    const receiver = await startReceiver();
    await cluster.api.create(channelSecret({ type: 'webhook', url: receiver.url }, { namespace: HOME }));
    const { ns, add, apply, status, logs } = await scene(cluster);
    const [{ metadata }] = await add({ old: { spec: { password: 'hunter2' } } });
    await apply({ ttl: '1s', archive, notify: [{ channel: 'team', events: ['Deleted'] }] });
    expect((await status({ deleted: 1 })).Ready.message).to.include(`Its archive is in the Secrets of ${HOME}`);

    const [record, ...others] = await history('widget/old', '-n', ns);
    expect(others).to.eql([]);
    expect(record).to.include({ ...kinds.Widget, namespace: ns, name: 'old', uid: metadata.uid, policy: ns });
    expect(record).to.include({ reason: 'older than 1 second', state: 'deleted', keepFor: '1h', encrypted: false });
    expect(Date.parse(record.expiresAt) - Date.parse(record.savedAt)).to.be.within(3_600_000, 3_610_000);
    expect(logs('deletion accepted')[0].record).to.equal(record.file);

    const command = `kubesweep restore widgets.example.com/old -n ${ns}`;
    const [table, why] = await Promise.all(
      [['history'], ['why', 'widget/old']].map((args) => cluster.kubesweep([...args, '-n', ns])),
    );
    expect(table.stdout.split('\n')[1].split(/ {2,}/)).to.eql([
      record.savedAt,
      ns,
      'widgets.example.com/old',
      ns,
      '1h',
      record.reason,
    ]);
    expect(why.stdout).to.include(`At ${record.savedAt} the policy ${ns}`).and.include(`  ${command}\n`);
    await eventually(() => expect(receiver.taken()[0].data.objects[0].restore).to.equal(command));
    const { restoreUntil } = receiver.taken()[0].data.objects[0];
    expect(Date.parse(restoreUntil)).to.be.within(Date.parse(record.savedAt) + 3_599_000, Date.parse(record.expiresAt));
    expect(JSON.stringify([record, table, why, receiver.taken(), cluster.operator.output])).not.to.include('hunter2');
    await receiver.down();
  });

  it('can be read with kubectl, as the docs show', async () => {
    const { ns, sweep } = await scene(cluster);
    await sweep({ spec: { ttl: '0s', archive }, goes: { x: { spec: { size: 7 } } } });
    const { dir } = await programs();
    const env = {
      PATH: `${dir}:${process.env.PATH}`,
      KUBECONFIG: cluster.kubeconfig,
      HOME: cluster.dir,
      FILE: (await history('-n', ns))[0].file,
    };
    const script =
      commandsUnder('reference/formats.md', 'From the default store') +
      commandsUnder('reference/formats.md', 'In the clear');
    const { stdout, stderr } = await run('sh', ['-ec', script], { env, cwd: cluster.dir });
    const [header, object] = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([header.record.policy, object.spec], stderr).to.eql([ns, { size: 7 }]);
  });

  it('writes nothing in a dry run, and plan says what would be saved', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    await add({ x: {} });
    await apply({ ttl: '0s', archive, dryRun: true });
    await status({ due: 1, 'Ready.reason': 'DryRun' });
    expect(await stored(ns)).to.eql([]);
    expect((await cluster.kubesweep(['plan', ns])).stdout).to.include(
      'a copy is stored before each DELETE and kept for 1h',
    );
  });

  it('stops the one policy that has filled its half, and goes on once there is room', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const large = () => ({ spec: { noise: randomBytes(300_000).toString('base64') } });
    await add({ a: large(), b: large() });
    await apply({ ttl: '0s', archive });
    const { Ready } = await status({ deleted: 1, failed: 1, 'Ready.reason': 'ArchiveFailed', 'Ready.status': 'False' });
    expect(Ready.message).to.match(/stays, for want of a copy: .*half of --archive-max-size \(1Mi\)\. Wait for/);
    await (await scene(cluster)).sweep({ spec: { ttl: '0s', archive }, goes: { small: {} } });

    for (const record of await stored(ns)) await cluster.api.delete(record);
    await status({ deleted: 2, 'Ready.reason': 'Active' });
  });

  it('lets a record go keepFor after its object did, though its policy has gone', async () => {
    const { ns, add, apply, status, ref } = await scene(cluster);
    await add({ quick: {}, held: { finalizers: ['example.com/slow'] } });
    await apply({ ttl: '0s', archive: { keepFor: '4s' } });
    await status({ deleted: 1, pending: 1 });
    await cluster.api.delete(policy(ns));
    await eventually(async () =>
      expect((await history('-n', ns)).map(({ name, state }) => [name, state])).to.eql([['held', 'terminating']]),
    );

    const freedAt = Date.now();
    await cluster.api.patch(ref('held'), { metadata: { finalizers: null } });
    await eventually(async () => expect(await stored(ns)).to.eql([]));
    const removals = cluster.audit(({ verb, objectRef }) => verb === 'delete' && objectRef.resource === 'secrets');
    // The operator's clock follows a header that is cut to the second.
    expect(Date.parse(removals.at(-1).requestReceivedTimestamp) - freedAt).to.be.above(3000);
  });

  it('is out of reach of a wildcard, and keeps a Namespace that holds it', async () => {
    const { ns, sweep } = await scene(cluster);
    await sweep({ spec: { ttl: '0s', archive }, goes: { x: {} } });
    const selector = { matchLabels: { 'kubesweep.io/record': ns } };
    await cluster.api.create(policy('greedy', { targets: [kinds.any], namespaces: [HOME], selector, ttl: '0s' }));
    await cluster.expectStatus('greedy', { keptBy: { Protected: 1 }, deleted: 0 });

    const former = await cluster.newNamespace('former');
    await cluster.api.create(manifest('v1', 'Secret', former, 'record', { labels: selector.matchLabels }));
    await cluster.api.create(policy(former, { targets: [kinds.Namespace], namespaces: [former], ttl: '0s' }));
    await cluster.expectStatus(former, { keptBy: { Protected: 1 } });
  });
});

describe('a copy before a DELETE', () => {
  const cluster = useCluster();
  const { history, stored } = helpers(cluster);
  let proxy, operator;
  const start = () => (operator = cluster.startOperator([], { kubeconfig: proxy.kubeconfig }));
  const saved = async (...args) => (await cluster.kubesweep(['restore', '--dry-run', ...args])).stdout;

  before(async () => {
    await cluster.grantAll([kinds.Widget], { release: false, narrow: true });
    proxy = await startProxy(cluster);
    start();
  });
  after(() => proxy?.stop());

  it('is made again if the object changes, and takes the place of the first', async () => {
    const { ns, add, apply, status } = await scene(cluster);
    const [object] = await add({ x: { spec: { size: 1 } } });
    const change = precede(() => cluster.api.patch(object, { spec: { size: 2 } }));
    proxy.inject({ verb: 'delete', resource: 'widgets' }, change, { times: 1 });
    await apply({ ttl: '0s', archive });
    await status({ deleted: 1 });
    expect(await saved('widget/x', '-n', ns)).to.include('size: 2');
    const files = (await stored(ns)).map(({ metadata }) => metadata.annotations['kubesweep.io/file']);
    expect(files.filter((file) => !file.endsWith('.gone'))).to.have.length(1);
  });

  it('leaves the object and no record if the operator is killed between the parts of a file', async () => {
    const { ns, add, apply, left } = await scene(cluster);
    const noise = randomBytes(900_000).toString('base64');
    await add({ x: { spec: { noise } } });
    const isFirstPart = ({ verb, body }) => verb === 'create' && /"record-[^"]*-0"/.test(body) && body.includes(ns);
    const held = proxy.inject(isFirstPart, hang, { times: 1 });
    await apply({ ttl: '0s', archive });
    await eventually(() => expect(held.hits).to.equal(1));
    await operator.stop('SIGKILL');
    expect(await stored(ns)).to.have.length(1);
    expect(await history('-n', ns)).to.eql([]);
    await left(['x']);

    start();
    await left([]);
    expect(await saved('widget/x', '-n', ns)).to.include(noise);
  });

  it('is not made without the Role, which status names before anything is due', async () => {
    const binding = await cluster.api.get(
      manifest('rbac.authorization.k8s.io/v1', 'RoleBinding', HOME, 'kubesweep:archive'),
    );
    await cluster.api.delete(binding);
    const { apply, status, add } = await scene(cluster);
    await eventually(async () => {
      await apply({ ttl: '0s', archive, limits: { haltAbove: Date.now() % 1e6 } });
      expect((await status({})).Ready.reason).to.equal('ArchiveFailed');
    });
    await add({ x: {} });
    expect((await status({ due: 1, 'Ready.reason': 'ArchiveFailed' })).Ready.message).to.include(
      'Role kubesweep:archive',
    );
    await cluster.api.create({ ...binding, metadata: { name: binding.metadata.name, namespace: HOME } });
    await status({ deleted: 1, 'Ready.reason': 'Active' });
  });

  it('of a Namespace waits for the right to list every kind, and takes in what arrives while it is made', async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.create(widget(ns, 'early'));
    const previews = policy(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive }, WAIVED);
    await cluster.grant(previews, { lookInside: false });
    await cluster.api.create(previews);
    const { Ready } = await cluster.expectStatus(ns, { failed: 1, 'Ready.reason': 'ArchiveFailed' });
    expect(Ready.message).to.match(/cannot list configmaps, .* to save what is inside it: forbidden\. Grant it with/);

    const arrive = precede(() => cluster.api.create(configMap(ns, 'late')));
    proxy.inject(
      ({ verb, resource, body }) => verb === 'create' && resource === 'secrets' && body.includes(ns),
      arrive,
      { times: 1 },
    );
    await cluster.grant(previews);
    await eventually(async () => expect(await cluster.api.get(namespace(ns))).to.equal(undefined));
    expect(await saved(`ns/${ns}`))
      .to.include('name: early')
      .and.include('name: late');
  });
});
