import { setTimeout as sleep } from 'node:timers/promises';
import { controllers } from '../../support/components.ts';
import { configMap, crd, kinds, namespace, widget } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { peakRss } from '../proc.ts';
import { row } from '../row.ts';
import { quick } from '../size.ts';
import { POLICIES, UNLIMITED } from '../stage.ts';
import { watch } from '../watch.ts';

const { NAMESPACES, CRDS } = quick ? { NAMESPACES: 10, CRDS: 5 } : { NAMESPACES: 200, CRDS: 60 };
const OBJECTS = 20;
const SETTLE = 3000;
const WAITING = quick ? 5000 : 15_000;
const steps = [{ targets: [kinds.Widget] }, { targets: [kinds.ConfigMap] }];

/** Every teardown hangs in its first step. Then all but the first namespace are freed. */
export async function teardown(stage) {
  // Emptying a Namespace after its DELETE is Kubernetes' work, and would take the cores from the operator's.
  const others = controllers.filter((name) => name !== 'namespace');
  const cluster = await stage.replace({
    crds: times(CRDS, (index) => crd('bench.example.com/v1', `Kind${index}`)),
    controllerManagerFlags: [...UNLIMITED, `--controllers=${others.join(',')}`],
  });
  const { api } = cluster;

  const names = times(NAMESPACES, (index) => `pr-${index}`);
  const [hung, ...freed] = names;
  await api.createAll(names.map((name) => namespace(name)));
  await api.createAll(
    names.flatMap((ns) => [
      widget(ns, 'held', { finalizers: ['example.com/slow'] }),
      ...times(OBJECTS / 2 - 1, (index) => widget(ns, `plain-${index}`)),
      ...times(OBJECTS / 2, (index) => configMap(ns, `settings-${index}`)),
    ]),
  );
  await cluster.enforce('previews', {
    targets: [kinds.Namespace],
    namespaces: ['pr-*'],
    ttl: '0s',
    teardown: { steps },
  });

  async function secondsUntil(path, isLast, begin) {
    const { ended } = await watch(cluster, path, isLast, { whole: true });
    const start = performance.now();
    await begin();
    return ((await ended) - start) / 1000;
  }

  const untilAllWait = await secondsUntil(
    POLICIES,
    ({ object }) => object.status?.pending === NAMESPACES,
    () => cluster.startOperator(),
  );
  await sleep(SETTLE);
  const waitingFrom = Date.now();
  await sleep(WAITING);
  const freedAt = Date.now();

  const awaited = new Set(freed);
  const untilDeleted = await secondsUntil(
    '/api/v1/namespaces',
    ({ object: { metadata } }) => metadata.deletionTimestamp && awaited.delete(metadata.name) && awaited.size === 0,
    () => Promise.all(freed.map((ns) => api.patch(widget(ns, 'held'), { metadata: { finalizers: null } }))),
  );
  const peak = peakRss(cluster.operators[0]);
  const untouched = await cluster.names(kinds.ConfigMap, hung);
  if (untouched.length !== OBJECTS / 2) throw new Error(`${hung} went past the step that hangs`);

  const [total, sinceWaiting, sinceFreed] = [0, waitingFrom, freedAt].map((time) => stage.requestsSince(time));
  const whileWaiting = ((sinceWaiting.all.length - sinceFreed.all.length) * 60_000) / (freedAt - waitingFrom);
  const deletes = total.of('delete').length;
  // A Namespace's own DELETE is its last step.
  const deleted = freed.length * (OBJECTS + 1) + OBJECTS / 2;
  const stepsRun = freed.length * (steps.length + 1) + 1;

  return [
    row(`Peak RSS, tearing down ${NAMESPACES} namespaces of ${OBJECTS} objects, ${CRDS} CRDs`, [peak], 'MiB', {
      atMost: 200,
    }),
    row('From the start until all wait in their first step', [untilAllWait], 's'),
    row('Requests while all wait', [whileWaiting], '/min', { atMost: 100 }),
    row(`Until ${freed.length} that are freed are deleted, while one hangs`, [untilDeleted], 's'),
    row('DELETEs for each object of a teardown', [deletes / deleted], '', { atMost: 1.01 }),
    row('Other requests for each namespace and step', [(total.all.length - deletes) / stepsRun], ''),
  ];
}
