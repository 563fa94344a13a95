import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { configMap, gadget, kinds, policy, widget, SEARCHED } from '../support/fixtures.ts';
import { logged } from '../support/logged.ts';
import { startProxy } from '../support/proxy.ts';
import { consistently, eventually } from '../support/wait.ts';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe('what the operator asks of the API server', () => {
  const cluster = useCluster();
  // The audit log does not show which form of an object was asked for.
  let proxy, operator;

  before(async () => {
    const targets = [kinds.ConfigMap, kinds.Widget, kinds.Gadget];
    await cluster.grant(policy('rights', { targets, namespaces: ['*'], ttl: '0s' }));
    proxy = await startProxy(cluster);
    operator = cluster.startOperator(['--max-deletes-per-second', '0'], { kubeconfig: proxy.kubeconfig });
    await logged(operator, 'watching policies');
  });
  after(() => proxy?.stop());

  /** Gives a function that returns the requests since this call. */
  function fromNow() {
    const start = performance.now();
    return (match) => proxy.requests(match).filter(({ at }) => at >= start);
  }
  const asksForMetadata = ({ headers }) => headers.accept.includes('as=PartialObjectMetadata');

  it('drains a backlog with one request for each deletion, and a few that depend only on how long it takes', async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.createAll(times(1000, (index) => configMap(ns, `old-${index}`)));
    const requests = fromNow();
    const spec = { targets: [kinds.ConfigMap], namespaces: [ns], ttl: '0s', keepInUse: false };
    await cluster.api.create(policy('backlog', spec));
    await cluster.expectStatus('backlog', { deleted: 1000 });

    const deletes = requests({ verb: 'delete' });
    expect(deletes).to.have.length(1000);
    expect(requests({ verb: 'get', resource: 'configmaps' })).to.eql([]);
    // Each searched kind is listed and watched once.
    // Each second may bring one look at the policy, one at the freezes, half a status write and a fifth of a look at discovery.
    const seconds = (requests().at(-1).at - requests()[0].at) / 1000;
    expect(requests().length - deletes.length).to.be.below(14 + 2 * SEARCHED.length + 3 * seconds);
  });

  it('reads only metadata, until a policy needs more and once none does', async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.create(widget(ns, 'one', { spec: { size: 1 } }));
    const spec = { targets: [kinds.Widget], namespaces: [ns], ttl: '1d', cascadeKinds: [] };
    const watchesMetadata = (wanted) =>
      eventually(() => {
        const open = proxy.open({ verb: 'watch', resource: 'widgets' });
        expect(open.map(({ request }) => asksForMetadata(request))).to.eql([wanted]);
      });

    await cluster.api.create(policy('by-name', { ...spec, where: 'object.metadata.name == "one"' }));
    await cluster.expectStatus('by-name', { waiting: 1 });
    await watchesMetadata(true);
    const reads = proxy.requests(
      ({ verb, resource }) => ['list', 'watch'].includes(verb) && !resource.startsWith('cleanup'),
    );
    expect([...new Set(reads.map(({ resource }) => resource))]).to.have.members([
      'namespaces',
      'configmaps',
      'widgets',
      ...SEARCHED,
      // Once, in its own namespace, for records that have expired.
      'secrets',
    ]);
    // A volume names its claim in its spec.
    const whole = reads.filter((request) => !asksForMetadata(request)).map(({ resource }) => resource);
    expect([...new Set(whole)]).to.eql(['persistentvolumes']);

    await cluster.api.create(policy('by-spec', { ...spec, where: 'object.spec.size == 1' }));
    await cluster.expectStatus('by-spec', { waiting: 1 });
    await watchesMetadata(false);

    await cluster.api.delete(policy('by-spec'));
    await watchesMetadata(true);
  });

  it('serves 200 policies over one kind, applied at once, with one watch and a handful of lists', async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.createAll(times(10, (index) => gadget(ns, `g-${index}`)));
    const requests = fromNow();
    const spec = (index) => ({ targets: [kinds.Gadget], namespaces: [ns], ttl: `${index + 1}d` });
    const policies = times(200, (index) => policy(`many-${index}`, spec(index), { labels: { many: '' } }));
    await operator.frozenDuring(() => cluster.api.createAll(policies));
    await eventually(async () => {
      const stored = await cluster.api.list(policy('any'), { labelSelector: 'many' });
      expect(stored.filter(({ status }) => status?.waiting === 10)).to.have.length(200);
    });

    expect(requests({ verb: 'list', resource: 'gadgets' }).length).to.be.within(1, 5);
    await eventually(() => expect(proxy.open({ verb: 'watch', resource: 'gadgets' })).to.have.length(1));
  });

  it('at rest, lists nothing and writes nothing, even as its watches are renewed', async () => {
    const isWork = ({ verb }) => !['watch', 'discover'].includes(verb);
    // The first test's sweep is told of in an event, which may come a minute after an earlier one.
    await eventually(async () => {
      const events = await cluster.api.list({ apiVersion: 'v1', kind: 'Event' }, { fieldSelector: 'reason=Swept' });
      expect(events.reduce((sum, { message }) => sum + Number(/\d+/.exec(message)), 0)).to.equal(1000);
    });
    await eventually(() => expect(performance.now() - proxy.requests(isWork).at(-1).at).to.be.above(3000));
    const requests = fromNow();
    const watches = proxy.open({ verb: 'watch' });
    // As the server does when a watch's time is up.
    for (const watch of watches) watch.end();

    await eventually(() => expect(requests({ verb: 'watch' }).length).to.be.at.least(watches.length));
    await eventually(() => expect(requests({ verb: 'discover' })).not.to.eql([]));
    await consistently(() => expect(requests(isWork).map(({ verb, path }) => `${verb} ${path}`)).to.eql([]), 3000);
  });

  it("lists a namespace's workloads before its ConfigMaps go, once for all that go in a second", async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.createAll(times(500, (index) => configMap(ns, `old-${index}`)));
    const requests = fromNow();
    await cluster.api.create(policy('unused', { targets: [kinds.ConfigMap], namespaces: [ns], ttl: '0s' }));
    await cluster.expectStatus('unused', { deleted: 500 });

    const searches = requests({ verb: 'list', path: `/api/v1/namespaces/${ns}/pods` });
    expect(searches[0].at).to.be.below(requests({ verb: 'delete' })[0].at);
    expect(searches.length).to.be.at.most(2 + (requests().at(-1).at - searches[0].at) / 1000);
  });

  it('asks for a long list as a stream, and has every object whether or not the server grants that', async () => {
    const ns = await cluster.newNamespace();
    await cluster.api.createAll(times(6200, (index) => configMap(ns, `many-${index}`)));
    const requests = fromNow();
    const spec = { targets: [kinds.ConfigMap], namespaces: [ns], names: ['many-*'], ttl: '1d' };
    await cluster.api.create(policy('many', spec));
    await cluster.expectStatus('many', { 'Ready.reason': 'Active', waiting: 6200 });
    expect(requests(({ query }) => query.sendInitialEvents === 'true')).to.have.length(1);

    await cluster.api.delete(configMap(ns, 'many-0'));
    await cluster.expectStatus('many', { waiting: 6199 });
  });
});
