import { expect } from 'chai';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';
import { Client } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { policyReportsOn } from '../../src/preview/policy-report.ts';
import { Snapshot } from '../../src/preview/snapshot.ts';

describe('what a policy makes of one object', () => {
  it('goes by the namespace that a custom resource is in, though its kind is called Namespace', async () => {
    const target = { apiVersion: 'servicebus.example.com/v1', kind: 'Namespace' };
    const verbs = ['list', 'watch', 'delete'];
    const kind = { ...target, group: 'servicebus.example.com', plural: 'namespaces', namespaced: true, verbs };
    const catalog = { kinds: [kind], preferred: [kind], unavailable: [] };
    const client = new Client({
      exchange: async ({ path }) =>
        path === '/api/v1/namespaces/ci'
          ? { status: 200, body: JSON.stringify({ metadata: { name: 'ci' } }) }
          : { status: path.includes('?') ? 200 : 404, body: '{"metadata": {}, "items": []}' },
    });
    const creationTimestamp = '2020-01-01T00:00:00Z';
    const [report] = await policyReportsOn(client, new Snapshot(client, new Discovery(client), catalog, () => {}), {
      kind,
      object: { metadata: { name: 'orders', namespace: 'ci', uid: 'u', resourceVersion: '1', creationTimestamp } },
      policies: new Map([['buses', compilePolicy('buses', { targets: [target], namespaces: ['ci'], ttl: '1h' })]]),
      protectedNamespaces: protectNamespaces('kubesweep-system', []),
    });
    expect(report).to.include({ state: 'due', reason: 'Expired' });
  });
});
