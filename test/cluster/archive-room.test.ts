import { expect } from 'chai';
import { randomBytes } from 'node:crypto';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { startListening } from '../support/telemetry.ts';
import { consistently, eventually } from '../support/wait.ts';

const Secret = { apiVersion: 'v1', kind: 'Secret' };
const archive = { keepFor: '1h' };
const noise = (bytes) => ({ noise: randomBytes(bytes).toString('base64') });

describe('the room in the default archive', () => {
  const cluster = useCluster();
  let operator;
  before(async () => (operator = await startListening(cluster, ['--archive-max-size=4Mi'])));
  const stored = (ns) =>
    cluster.api.list({ ...Secret, namespace: 'kubesweep-system' }, { labelSelector: `kubesweep.io/record=${ns}` });

  it('is not taken up by a Namespace that is too large, so that the others go', async () => {
    const [large, small] = [await cluster.newNamespace('pr'), await cluster.newNamespace('pr')];
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    const bulk = await cluster.api.createAll(names.map((name) => configMap(large, name, { data: noise(450_000) })));
    await cluster.api.create(configMap(small, 'some', { data: noise(600_000) }));
    const spec = { targets: [kinds.Namespace], ttl: '0s', archive };
    await cluster.enforce('previews', { ...spec, namespaces: [large] });
    await cluster.expectStatus('previews', { failed: 1, 'Ready.reason': 'ArchiveFailed' });
    const writes = () =>
      cluster.audit(({ verb, objectRef }) => verb === 'create' && objectRef.resource === 'secrets').length;
    const before = writes();
    await consistently(async () => expect([await stored(large), writes()]).to.eql([[], before]), 4000);

    await cluster.enforce('previews', { ...spec, namespaces: [large, small] });
    await cluster.expectStatus('previews', { deleted: 1, failed: 1 });
    for (const object of bulk.slice(1)) await cluster.api.delete(object);
    await cluster.expectStatus('previews', { deleted: 2, 'Ready.reason': 'Active' });
  });

  it('shows in a metric, and in Ready from 80%', async () => {
    const { ns, add, apply, status } = await scene(cluster, { kind: kinds.ConfigMap });
    const usage = async () => (await operator.scrape()).sum('kubesweep_archive_usage_ratio', { policy: ns });
    await cluster.grantAll([kinds.ConfigMap], { release: false });
    await add({ a: { data: noise(600_000) }, b: { data: noise(600_000) } });
    await apply({ ttl: '0s', names: ['?'], archive });
    expect((await status({ deleted: 2 })).Ready.message).not.to.include('full');
    expect(await usage()).to.be.within(0.55, 0.79);

    await add({ c: { data: noise(600_000) } });
    await eventually(async () =>
      expect((await status({ deleted: 3, 'Ready.reason': 'Active' })).Ready.message).to.match(/is 8\d% full/),
    );
    expect(await usage()).to.be.within(0.8, 0.9);
  });
});
