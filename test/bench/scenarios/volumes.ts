import assert from 'node:assert/strict';
import pMap from 'p-map';
import { provideDisks, WITH_DISKS } from '../../support/disks.ts';
import { kinds, namespace } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { program } from '../../support/kubesweep.ts';
import { measureRun } from '../proc.ts';
import { row } from '../row.ts';
import { quick } from '../size.ts';
import { watch } from '../watch.ts';

const CLAIMS = quick ? 10 : 100;
const NAMESPACE = 'preview';

export async function volumes(stage) {
  // The binder sets the pace of a restore, so it has the rate that Kubernetes gives it by default.
  const controllerManagerFlags = [...WITH_DISKS.controllerManagerFlags, '--kube-api-qps=20', '--kube-api-burst=30'];
  const cluster = await stage.replace({ audit: false, controllerManagerFlags });
  const disks = await provideDisks(cluster.api);
  try {
    await cluster.api.create(namespace(NAMESPACE));
    const all = await pMap(times(CLAIMS, String), (index) => disks.add(NAMESPACE, `data-${index}`), {
      concurrency: 20,
    });
    await cluster.enforce('previews', {
      targets: [kinds.Namespace],
      namespaces: [NAMESPACE],
      ttl: '0s',
      archive: { keepFor: '1d' },
    });

    const isDeleted = ({ object: { metadata } }) => metadata.name === NAMESPACE && metadata.deletionTimestamp;
    const { ended } = await watch(cluster, '/api/v1/namespaces', isDeleted);
    const start = performance.now();
    cluster.startOperator();
    const untilDeleted = ((await ended) - start) / 1000;
    for (const disk of all) await disk.becomes('Released Retain Held');

    const restore = await measureRun([program, '--kubeconfig', cluster.kubeconfig, 'restore', `ns/${NAMESPACE}`]);
    for (const disk of all) assert.deepEqual([await disk.state(), disk.hasData()], ['Bound Delete', true]);
    return [
      row(`From the start until a Namespace of ${CLAIMS} claims is saved, held and deleted`, [untilDeleted], 's', {
        atMost: 10,
      }),
      row('Restoring that Namespace, with its data', [restore.seconds], 's', { atMost: 60 }),
    ];
  } finally {
    disks.remove();
  }
}
