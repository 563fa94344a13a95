import { setTimeout as sleep } from 'node:timers/promises';
import { crd, gadget, kinds, namespace, widget } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { startProxy } from '../../support/proxy.ts';
import { row } from '../row.ts';
import { quick } from '../size.ts';
import { POLICIES } from '../stage.ts';
import { watch } from '../watch.ts';

const { STUCK, KEPT, CRDS } = quick ? { STUCK: 4, KEPT: 5, CRDS: 5 } : { STUCK: 40, KEPT: 50, CRDS: 60 };
/** A deletion is searched more often in its first 64 s. */
const SETTLE = quick ? 2000 : 70_000;
const AT_REST = quick ? 10_000 : 60_000;
const FINALIZER = 'example.com/dead';
const KEEP = 'kubesweep.io/keep';

/**
 * Namespaces that are stuck, and namespaces that a mark inside keeps. Each set has an operator and a proxy of its own,
 * so their counts do not mix and their waits can overlap.
 */
export async function namespaces(stage) {
  const cluster = await stage.hold(0);
  const { api } = cluster;
  await cluster.installCrds(times(CRDS, (index) => crd('bench.example.com/v1', `Kind${index}`)));

  const stuck = times(STUCK, (index) => `stuck-${index}`);
  const kept = times(KEPT, (index) => `kept-${index}`);
  await api.createAll([...stuck, ...kept].map((name) => namespace(name)));
  await api.createAll([
    ...stuck.flatMap((ns) => ['freed', 'held'].map((name) => widget(ns, name, { finalizers: [FINALIZER] }))),
    ...kept.map((ns) => gadget(ns, 'marked', { annotations: { [KEEP]: 'true' } })),
  ]);

  const proxies = [];
  async function operate(set, more) {
    const spec = { targets: [kinds.Namespace], namespaces: [`${set}-*`], ttl: '0s', ...more };
    await cluster.enforce(set, spec, { labels: { set } });
    const proxy = await startProxy(cluster);
    proxies.push(proxy);
    cluster.startOperator(['--policy-selector', `set=${set}`], { kubeconfig: proxy.kubeconfig });
  }

  async function secondsUntil(path, isLast, changes) {
    const { ended } = await watch(cluster, path, isLast, { whole: true });
    const start = performance.now();
    await changes();
    return ((await ended) - start) / 1000;
  }

  /** Each namespace keeps its other blocker, so only a search can show the change. */
  function freeBlockers() {
    const isFreed = ({ blockers = [] }) => blockers.map(({ name }) => name).join() === 'held';
    return secondsUntil(
      POLICIES,
      ({ object }) => object.metadata.name === 'stuck' && object.status.stuckObjects.every(isFreed),
      () => Promise.all(stuck.map((ns) => api.patch(widget(ns, 'freed'), { metadata: { finalizers: null } }))),
    );
  }

  function removeMarks() {
    const awaited = new Set(kept.slice(0, KEPT / 5));
    const unmark = (ns) => api.patch(gadget(ns, 'marked'), { metadata: { annotations: { [KEEP]: null } } });
    return secondsUntil(
      '/api/v1/namespaces',
      ({ object: { metadata } }) => metadata.deletionTimestamp && awaited.delete(metadata.name) && awaited.size === 0,
      () => Promise.all([...awaited].map(unmark)),
    );
  }

  try {
    await Promise.all(stuck.map((name) => api.delete(namespace(name))));
    const settled = sleep(SETTLE);
    await operate('stuck', { finalizers: { stuckAfter: '1s', remove: [{ name: FINALIZER, after: '1d' }] } });
    await operate('kept');
    await cluster.expectStatus('stuck', { stuck: STUCK, 'stuckObjects[0].blockers.length': 2 });
    await cluster.expectStatus('kept', { keptBy: { KeepMark: KEPT } });
    await settled;

    const start = performance.now();
    await sleep(AT_REST);
    const [whileStuck, whileKept] = proxies.map(
      (proxy) => (proxy.requests(({ at }) => at >= start).length * 60_000) / AT_REST,
    );
    const [freed, unmarked] = await Promise.all([freeBlockers(), removeMarks()]);

    return [
      row(`Requests at rest, ${STUCK} stuck namespaces and ${CRDS} CRDs`, [whileStuck], '/min', { atMost: 300 }),
      row('Until status shows that blockers in them were freed', [freed], 's', { atMost: 60 }),
      row(`Requests at rest, ${KEPT} namespaces kept by a mark inside`, [whileKept], '/min', { atMost: 100 }),
      row('Until those whose marks were removed are deleted', [unmarked], 's', { atMost: 60 }),
    ];
  } finally {
    for (const proxy of proxies) proxy.stop();
  }
}
