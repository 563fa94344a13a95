import { expect } from 'chai';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { useCluster } from '../cluster.ts';
import { kinds, manifest, policy } from '../fixtures.ts';
import { lanes } from '../lanes.ts';
import { startProxy } from '../proxy.ts';
import { together } from '../together.ts';
import { eventually } from '../wait.ts';

export const KEEP = { 'kubesweep.io/keep': 'true' };
export const FINALIZER = 'example.com/dead';
export const RELEASE = { remove: [{ name: FINALIZER, after: '1s' }] };

/**
 * Gives a suite a cluster and `stage()`, which sets a scene: a namespace, a policy of the same name that deletes all of
 * one kind in it, a proxy, and an operator that runs only that policy. So faults in one scene never reach another.
 * Each scene has two objects that must outlive every fault: `kept` has a keep mark, and `young` an hour to live.
 */
export function useFaultStage({ targets = [kinds.Widget, kinds.Gadget], ...options } = {}) {
  const cluster = useCluster(options);
  before(() => cluster.grantAll(targets, { narrow: !targets.includes(kinds.Namespace) }));
  return { cluster, stage: (settings) => stage(cluster, settings) };
}

const running = new Set();
/** Every proxy runs in this process. Twenty operators that loaded at once would leave it no time to pass anything on. */
const inTurn = lanes(availableParallelism());

async function stage(cluster, { kind = kinds.Widget, due = 0, spec } = {}) {
  const { api } = cluster;
  const ns = await cluster.newNamespace('scene');
  const proxy = await startProxy(cluster);
  const object = (name, more) => manifest(kind.apiVersion, kind.kind, ns, name, more);
  const policyWith = (more) =>
    policy(
      ns,
      {
        targets: [kind],
        namespaces: [ns],
        ttl: '0s',
        ...(kind.apiVersion !== 'v1' && cluster.defaults),
        ...spec,
        ...more,
      },
      { labels: { scene: ns } },
    );

  let booted = Promise.resolve();
  const scene = {
    ns,
    proxy,
    object,
    policy: policy(ns),
    operator: undefined,
    create: (name, more) => api.create(object(name, more)),
    createMany: (count, prefix, more) =>
      api.createAll(Array.from({ length: count }, (_, i) => object(`${prefix}-${i}`, more))),
    apply: (more) => api.apply(policyWith(more)),
    names: () => cluster.names(kind, ns),
    status: () => cluster.status(ns),
    expectStatus: (values) => booted.then(() => cluster.expectStatus(ns, values)),
    until: (check) => booted.then(() => eventually(check)),

    /** Resolves once `operator` is up. The waits of this scene wait for that by themselves. */
    start(args = [], more = {}) {
      const shard = ['--policy-selector', `scene=${ns}`];
      booted = inTurn(async () => {
        if (!running.has(scene)) return;
        scene.operator = cluster.startOperator([...shard, ...args], { kubeconfig: proxy.kubeconfig, ...more });
        await Promise.race([once(scene.operator.stdout, 'data'), scene.operator.exited]);
      });
      return booted;
    },

    /** The open watches of a resource, once there is one. */
    watches: (resource) =>
      scene.until(() => {
        const open = proxy.open({ verb: 'watch', resource, status: 200 });
        expect(open, `watches of ${resource}`).not.to.have.length(0);
        return open;
      }),

    /** Waits until only `survivors` and the two bystanders are left, and status says so, with these `values`. */
    async settle({ survivors = [], ...values } = {}) {
      const expected = ['kept', 'young', ...survivors].sort();
      await scene.until(async () => expect(await scene.names()).to.eql(expected));
      const atRest = { matched: expected.length, due: 0, failed: 0, 'Ready.reason': 'Active' };
      return scene.expectStatus({ ...atRest, ...values });
    },

    async strike() {
      running.delete(scene);
      await scene.operator?.stop('SIGKILL');
      proxy.stop();
    },
  };
  running.add(scene);
  await scene.create('kept', { annotations: KEEP });
  await scene.create('young', { annotations: { 'kubesweep.io/ttl': '1h' } });
  await scene.createMany(due, 'due');
  await scene.apply();
  return scene;
}

/** Gives a suite an `it` whose tests all start at once, so that their waits overlap. Their scenes end with the suite. */
export function overlapping() {
  let earlier;
  before(() => {
    earlier = new Set(running);
  });
  after(() => Promise.all([...running].filter((scene) => !earlier.has(scene)).map((scene) => scene.strike())));
  return together(Infinity);
}
