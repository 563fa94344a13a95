import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { kinds, pod, policy } from '../../support/fixtures.ts';
import { peakRss } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';

const PODS_PER_OWNER = 5;
const BATCH = 5000;

/** What it costs a policy on Jobs to follow the owners of every Pod in the cluster. */
export async function dependents(stage) {
  await stage.restart();
  const { cluster } = stage;
  // The garbage collector would remove Pods whose owners do not exist.
  await cluster.stopControllerManager();
  const owners = Array.from({ length: size.objects / PODS_PER_OWNER }, () => randomUUID());
  function ownedPod(index) {
    const owner = Math.floor(index / PODS_PER_OWNER);
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `web-${owner}`, uid: owners[owner] }];
    return pod(`held-${owner % 10}`, `web-${owner}-7c9d5f6b8-${index}`, { ownerReferences, labels: { app: 'web' } });
  }
  for (let first = 0; first < size.objects; first += BATCH) {
    const length = Math.min(BATCH, size.objects - first);
    await cluster.api.createAll(Array.from({ length }, (_, offset) => ownedPod(first + offset)));
  }

  const { peak, start } = await rounds(async () => {
    const operator = await stage.operate([
      policy('jobs', { targets: [kinds.Job], namespaces: ['backlog'], ttl: '1d' }),
    ]);
    await sleep(1000);
    const measured = { peak: peakRss(operator), start: operator.readyAfter };
    await stage.clear();
    return measured;
  });
  return [
    row(`Peak RSS of a policy on Jobs, beside ${figure(size.objects)} unmarked Pods`, peak, 'MiB', { atMost: 135 }),
    row('Start until that policy is Ready', start, 's'),
  ];
}
