import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, crd, manifest, namespace, pod, podSpec, policy } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { program, root } from '../../support/kubesweep.ts';
import { startProxy } from '../../support/proxy.ts';
import { secret, UNUSED, usable } from '../../support/uses.ts';
import { measureRun, peakRss } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { OBJECT_BYTES, quick } from '../size.ts';

const { OBJECTS, CRDS, AT_REST } = quick
  ? { OBJECTS: 1000, CRDS: 5, AT_REST: 10_000 }
  : { OBJECTS: 20_000, CRDS: 60, AT_REST: 300_000 };
const NAMESPACES = 50;
const PER_CRD = 20;
/** Of each kind. Pods use the rest. */
const JUNK = OBJECTS / 20;
const USED = OBJECTS / 2 - JUNK;
/** Each unused object gets both annotations at once. */
const MONTH = { ttl: '30d', notice: '30d' };
const MEMORY = { atMost: 200 };

const home = (index) => `team-${index % NAMESPACES}`;
const payload = 'x'.repeat(OBJECT_BYTES);

function podAt(index) {
  const used = index % USED;
  const env = [{ name: 'PAYLOAD', value: payload }];
  const containers = [{ ...podSpec.containers[0], env, envFrom: [{ secretRef: { name: `secret-${used}` } }] }];
  const volumes = [{ name: 'config', configMap: { name: `config-${used}` } }];
  return pod(home(used), `pod-${index}`, { spec: { containers, volumes } });
}

async function fill({ api, installCrds }) {
  await installCrds(times(CRDS, (index) => crd('bench.example.com/v1', `Kind${index}`)));
  await api.createAll(times(NAMESPACES, (index) => namespace(home(index))));
  const spec = { payload, notes: times(50, (index) => `note-${index}`) };
  for (const objects of [
    times(OBJECTS / 2, (index) => configMap(home(index), `config-${index}`, { data: { payload } })),
    times(OBJECTS / 2, (index) => secret(home(index), `secret-${index}`, { data: { payload: btoa(payload) } })),
    times(OBJECTS, podAt),
    times(CRDS * PER_CRD, (i) => manifest('bench.example.com/v1', `Kind${i % CRDS}`, home(i), `one-${i}`, { spec })),
  ]) {
    await api.createAll(objects);
  }
}

/** `scan`, in turns with a bare list of every kind that it lists. */
async function scanning(cluster) {
  // With no token of an account, it is the administrator's.
  const proxy = await startProxy({ ...cluster, account: {} });
  const scan = async (kubeconfig) => {
    const result = await measureRun([program, 'scan', '--kubeconfig', kubeconfig]);
    assert.match(result.output, new RegExp(`unused-secrets +${JUNK} `));
    return result;
  };
  await scan(proxy.kubeconfig).finally(() => proxy.stop());
  const lists = proxy.requests(({ verb, query }) => verb === 'list' && query.limit !== '1');
  const formOf = ({ headers }) => (headers.accept.includes('PartialObjectMetadata') ? '#metadata' : '');
  const paths = new Set(lists.map((request) => request.path + formOf(request)));
  const { seconds, peak, bare } = await rounds(async () => {
    const { seconds, peak } = await scan(cluster.kubeconfig);
    const listed = await measureRun([`${root}test/bench/bare-list.js`, cluster.kubeconfig, ...paths]);
    assert(Number(listed.output) > 2 * OBJECTS, listed.output);
    return { seconds, peak, bare: listed.seconds };
  });
  const baseline = { name: 'a bare list of the same kinds', samples: bare };
  return [
    row('scan of that cluster', seconds, 's', { baseline, atMost: 2 }),
    row('Peak RSS of scan', peak, 'MiB', MEMORY),
  ];
}

export async function uses(stage) {
  const cluster = await stage.replace();
  await fill(cluster);
  // Nothing is unused in its first minute.
  await sleep(62_000);
  const scanned = await scanning(cluster);

  const spec = { ...UNUSED, targets: [usable.ConfigMap, usable.Secret], namespaces: ['team-*'], ...MONTH };
  await cluster.grant(policy('unused', spec));
  await cluster.api.create(policy('unused', spec));
  const proxy = await startProxy(cluster);
  const operator = cluster.startOperator(['--leader-elect'], { kubeconfig: proxy.kubeconfig });
  try {
    await cluster.expectStatus('unused', { 'keptBy.InUse': 2 * USED, noticed: 2 * JUNK });
    const start = performance.now();
    await sleep(AT_REST);
    const perMinute = (proxy.requests(({ at }) => at >= start).length * 60_000) / AT_REST;
    const among = `${figure(OBJECTS)} ConfigMaps and Secrets, ${figure(OBJECTS)} Pods and ${CRDS} CRDs`;
    return [
      row(`Peak RSS under keepInUse, ${among}`, [peakRss(operator)], 'MiB', MEMORY),
      row('Requests at rest under that policy', [perMinute], '/min', { atMost: 60 }),
      ...scanned,
    ];
  } finally {
    proxy.stop();
  }
}
