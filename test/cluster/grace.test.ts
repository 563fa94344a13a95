import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { kinds, manifest, namespace, pod } from '../support/fixtures.ts';
import { outputOf } from '../support/install/manifests.ts';
import { eventually } from '../support/wait.ts';

const node = (name, status) =>
  manifest('v1', 'Node', undefined, name, { status: { conditions: [{ type: 'Ready', status }] } });

describe("a terminating Namespace, and its Pod's node", () => {
  const cluster = useCluster();
  const pods = {};
  const json = async (...args) => JSON.parse(outputOf(await cluster.kubesweep([...args, '-o', 'json'])));

  before(async () => {
    const { api } = cluster;
    await api.createAll([node('healthy', 'True'), node('lost', 'Unknown')]);
    const places = { 'on-time': ['healthy', 3600], late: ['healthy', 1], stranded: ['lost', 3600] };
    for (const [name, [nodeName, terminationGracePeriodSeconds]] of Object.entries(places)) {
      await api.create(namespace(name));
      const created = await api.create(pod(name, 'web', { spec: { nodeName, terminationGracePeriodSeconds } }));
      pods[name] = await api.delete(created);
      await api.delete(namespace(name));
    }
    for (const name of Object.keys(places)) {
      await cluster.enforce(name, { targets: [kinds.Namespace], namespaces: [name], finalizers: { stuckAfter: '0s' } });
    }
    cluster.startOperator();
  });

  it('is pending within the grace period, in status and in a plan, though the operator came after stuckAfter', async () => {
    await cluster.expectStatus('on-time', { pending: 1, stuck: 0, 'Stuck.status': 'False' });
    expect(JSON.stringify(await json('plan', 'on-time')))
      .to.include(`with a grace period until ${pods['on-time'].metadata.deletionTimestamp}`)
      .and.not.include('"state":"stuck"');
  });

  it('is to be waited for by a user who may not read the Node', async () => {
    const { name, kubeconfig } = await cluster.user('developer');
    await cluster.kubectl(['create', 'role', 'reader', '-n', 'default', '--verb=get,list', '--resource=pods']);
    await cluster.kubectl(['create', 'rolebinding', 'reader', '-n', 'default', '--role=reader', `--user=${name}`]);
    const spec = { nodeName: 'healthy', terminationGracePeriodSeconds: 3600 };
    const { metadata } = await cluster.api.delete(await cluster.api.create(pod('default', 'web', { spec })));
    await eventually(async () => {
      const result = await cluster.kubesweep(['why', 'pod/web', '-n', 'default', '-o', 'json'], { kubeconfig });
      const { reason, causes } = JSON.parse(outputOf(result));
      expect([reason, causes[0].until]).to.eql(['GracePeriod', metadata.deletionTimestamp]);
    });
  });

  it('is stuck within the grace period if the node is not Ready', async () => {
    await cluster.expectStatus('stranded', { stuck: 1, 'stuckObjects[0].blockers[1].name': 'lost' });
    expect((await json('why', 'ns/stranded')).nextSteps.join()).to.match(/^Bring back the kubelet on lost/);
  });

  it('is stuck if a Ready node outlasts the grace period, and nobody is told to delete that Node', async () => {
    await cluster.expectStatus('late', { stuck: 1, 'stuckObjects[0].blockers[1].name': 'healthy' });
    expect((await json('why', 'ns/late')).nextSteps.join())
      .to.include('the log of the kubelet on healthy')
      .and.not.match(/delete|Wait/);
  });
});
