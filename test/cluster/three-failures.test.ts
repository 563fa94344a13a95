import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import { gadget, job, kinds, namespace, ownedBy, widget } from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';

describe('the three failures that kubesweep exists for', () => {
  const cluster = useCluster({ operator: [] });

  it('counts what is gone, and reports what a dependent holds as stuck', async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace();
    const annotations = { 'janitor/ttl': '1s' };
    const [held] = await api.createAll(Array.from({ length: 31 }, (_, i) => widget(ns, `w-${i}`, { annotations })));
    await api.create(gadget(ns, 'part', { finalizers: ['example.com/dead'], ownerReferences: [ownedBy(held)] }));
    await collectorCaughtUp(api, kinds.Gadget);
    await api.delete(held, { propagationPolicy: 'Foreground' });

    const spec = {
      targets: [kinds.Widget],
      namespaces: [ns],
      trustMarks: ['kube-janitor'],
      finalizers: { stuckAfter: '1s' },
    };
    await cluster.grant(await cluster.enforce('widgets', spec), { lookInside: true });

    const { stuckObjects } = await cluster.expectStatus('widgets', {
      ...{ deleted: 30, stuck: 1, matched: 1, 'Stuck.status': 'True' },
      'stuckObjects[0].blockers': [{ ...kinds.Gadget, namespace: ns, name: 'part', finalizers: ['example.com/dead'] }],
    });
    expect(stuckObjects[0]).to.include({ name: 'w-0', reason: 'Dependents' });
    expect(await cluster.names(kinds.Widget, ns)).to.eql(['w-0']);
  });

  it('names what holds a namespace, and ends it once the policy lists that finalizer', async () => {
    const ns = await cluster.newNamespace('pr');
    await cluster.api.create(widget(ns, 'claim', { finalizers: ['example.com/dead'] }));
    const spec = { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', finalizers: { stuckAfter: '2s' } };
    await cluster.enforce('previews', spec);
    await cluster.expectStatus('previews', {
      ...{ deleted: 0, stuck: 1, 'stuckObjects[0].reason': 'Contents' },
      'stuckObjects[0].blockers': [{ ...kinds.Widget, namespace: ns, name: 'claim', finalizers: ['example.com/dead'] }],
    });

    await cluster.enforce('previews', { ...spec, finalizers: { remove: [{ name: 'example.com/dead', after: '1s' }] } });
    await cluster.expectStatus('previews', { deleted: 1, finalizersRemoved: 1, matched: 0 });
    expect(await cluster.api.get(namespace(ns))).to.equal(undefined);
  });

  it("takes a finished Job's Pods with it, and leaves a running Job", async () => {
    const { api } = cluster;
    const ns = await cluster.newNamespace();
    await api.createAll([job(ns, 'done'), job(ns, 'running')]);
    await eventually(async () => {
      const [finishing] = await api.list({ ...kinds.Pod, namespace: ns }, { labelSelector: 'job-name=done' });
      await api.patch(finishing, { status: { phase: 'Succeeded' } }, { subresource: 'status' });
    });

    await cluster.enforce('jobs', { targets: [kinds.Job], namespaces: [ns], since: 'completion', ttl: '0s' });
    await cluster.expectStatus('jobs', { deleted: 1, waiting: 1, 'Ready.reason': 'Active' });
    await eventually(async () => expect((await cluster.names(kinds.Pod, ns)).join()).to.match(/^running-\w+$/));
  });
});
