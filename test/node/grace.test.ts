import { expect } from 'chai';
import { job, kinds, manifest, namespace, pod } from '../support/fixtures.ts';
import { outputOf } from '../support/install/manifests.ts';
import { claimSpec, mounting, podsIn, running } from '../support/node/pods.ts';
import { useNode } from '../support/node/suite.ts';
import { consistently, eventually } from '../support/wait.ts';

const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const STUCK_AFTER = 3;
const finalizers = { stuckAfter: `${STUCK_AFTER}s` };

/** Ignores SIGTERM for an hour, unless it is told to `finish`. */
const stubborn = (more) =>
  running("trap '' TERM; until [ -e /tmp/finish ]; do sleep 0.2; done", {
    terminationGracePeriodSeconds: 3600,
    ...more,
  });

describe('a Pod that ignores SIGTERM, on a healthy node', () => {
  const node = useNode();

  // The container may end before `touch` has been reported on.
  const finish = ({ metadata: { namespace, name } }) =>
    node.kubectl(['exec', '--namespace', namespace, name, '--', 'touch', '/tmp/finish']);
  const why = async (...args) => outputOf(await node.kubesweep(['why', ...args]));
  const gone = (object) => eventually(async () => expect(await node.api.get(object)).to.equal(undefined));

  /** Resolves to the end of its grace period, once that has run for longer than `stuckAfter`. */
  const longInGrace = (stopping) =>
    eventually(async () => {
      const { deletionTimestamp, deletionGracePeriodSeconds } = (await node.api.get(stopping)).metadata;
      const askedAt = Date.parse(deletionTimestamp) - 1000 * deletionGracePeriodSeconds;
      expect(Date.now() - askedAt).to.be.above(1000 * (STUCK_AFTER + 1));
      return deletionTimestamp;
    });

  /** The operator and `why` both call the object of the policy pending, and the only advice is to wait. */
  async function expectOnlyWaits(policyName, stopping, ...object) {
    const until = await longInGrace(stopping);
    const answer = JSON.parse(await why(...object, '-o', 'json'));
    expect(answer.message).to.include(`is shutting down, with a grace period until ${until}`);
    expect(answer.nextSteps).to.have.length(1);
    expect(answer.nextSteps[0]).to.include(`Wait until ${until}`);
    expect(answer).to.not.have.property('release');
    expect(answer.policies.find(({ name }) => name === policyName)).to.include({ state: 'pending' });

    await node.expectStatus(policyName, { pending: 1, stuck: 0 });
    await consistently(async () => expect(await node.status(policyName)).to.include({ pending: 1, stuck: 0 }), 2500);
    return answer;
  }

  it('is to be waited for, even with a finalizer, and nobody is told to delete the Node', async () => {
    const ns = await node.newNamespace();
    const web = await node.api.create(pod(ns, 'web', { spec: stubborn(), finalizers: ['example.com/drain'] }));
    await podsIn(node, ns);
    await node.enforce(ns, { targets: [kinds.Pod], namespaces: [ns], ttl: '0s', finalizers });
    await expectOnlyWaits(ns, web, 'pod/web', '-n', ns);
    expect(await why('pod/web', '-n', ns))
      .to.match(/Next step\n {2}Wait until /)
      .and.not.match(/\bNode\b|stuck|Last resort/);

    await finish(web);
    await node.expectStatus(ns, { stuck: 1, 'stuckObjects[0].reason': 'Finalizer' });
  });

  it('is killed when its grace period ends, and counted as deleted', async () => {
    const ns = await node.newNamespace();
    const web = await node.api.create(pod(ns, 'web', { spec: stubborn({ terminationGracePeriodSeconds: 3 }) }));
    await podsIn(node, ns);
    await node.enforce(ns, { targets: [kinds.Pod], namespaces: [ns], ttl: '0s' });
    await node.expectStatus(ns, { deleted: 1, matched: 0 });
    const [asked] = node.targetWrites(({ objectRef }) => objectRef.namespace === ns);
    expect(Date.now() - Date.parse(asked.requestReceivedTimestamp)).to.be.at.least(3000);
    await gone(web);
  });

  it('does not make its Job stuck', async () => {
    const ns = await node.newNamespace();
    await node.api.create(job(ns, 'work', { spec: { template: { spec: stubborn({ restartPolicy: 'Never' }) } } }));
    const [worker] = await podsIn(node, ns);
    const spec = { targets: [kinds.Job], namespaces: [ns], since: 'creation', ttl: '0s' };
    await node.enforce(ns, { ...spec, propagationPolicy: 'Foreground', finalizers });
    await expectOnlyWaits(ns, worker, 'job/work', '-n', ns);

    await finish(worker);
    await node.expectStatus(ns, { deleted: 1, matched: 0 });
  });

  it('does not make its claim stuck', async () => {
    const ns = await node.newNamespace();
    const claim = await node.api.create(manifest(CLAIM.apiVersion, CLAIM.kind, ns, 'data', { spec: claimSpec }));
    const user = await node.api.create(pod(ns, 'user', { spec: stubborn(mounting('data')) }));
    await podsIn(node, ns);
    await node.enforce(ns, { targets: [CLAIM], namespaces: [ns], finalizers });
    for (const object of [user, claim]) await node.api.delete(object);
    await expectOnlyWaits(ns, user, 'pvc/data', '-n', ns);

    await finish(user);
    await gone(claim);
  });

  it('does not make its Namespace stuck, but hides nothing else that holds it', async () => {
    const ns = await node.newNamespace();
    const [web, held] = await node.api.createAll([
      pod(ns, 'web', { spec: stubborn() }),
      pod(ns, 'held', { spec: stubborn(), finalizers: ['example.com/dead'] }),
    ]);
    await podsIn(node, ns, { count: 2 });
    await node.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', finalizers });
    await expectOnlyWaits(ns, await lastToStop(web, held), `ns/${ns}`);

    await finish(held);
    await node.expectStatus(ns, { stuck: 1, 'stuckObjects[0].blockers[0].name': 'held' });
    const { nextSteps } = JSON.parse(await why(`ns/${ns}`, '-o', 'json'));
    expect(nextSteps.join('\n')).to.match(
      /^Read the log of the controller that handles example.com\/dead.*\nWait until /,
    );
  });

  async function lastToStop(...pods) {
    const ends = await Promise.all(pods.map(longInGrace));
    return pods[ends.indexOf(ends.toSorted().at(-1))];
  }

  it('does not make a teardown stuck, which goes on once the Pod has stopped', async () => {
    const ns = await node.newNamespace();
    const labels = { app: 'web' };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: stubborn() } };
    await node.api.create(manifest('apps/v1', 'Deployment', ns, 'web', { spec }));
    const [web] = await podsIn(node, ns);
    const teardown = { steps: [{ targets: [kinds.Pod, { apiVersion: 'apps/v1', kind: 'Deployment' }] }] };
    await node.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', teardown, finalizers });
    const answer = await expectOnlyWaits(ns, web, `ns/${ns}`);
    expect(answer).to.include({ reason: 'Teardown', terminating: false });

    await finish(web);
    await gone(namespace(ns));
    await node.expectStatus(ns, { deleted: 1, matched: 0 });
  });
});
