import { configMap } from '../../support/fixtures.ts';
import { cpuSeconds, rss } from '../proc.ts';
import { rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { heldObject, holdingPolicies, sweepingPolicy } from '../stage.ts';
import { updater } from '../updates.ts';
import { watch } from '../watch.ts';

const PER_SECOND = 1000;

export async function churn(stage) {
  const cluster = await stage.hold(size.objects);
  const policies = [...holdingPolicies('tenth'), sweepingPolicy('timed', { ttl: '0s' })];
  const operator = await stage.operate(policies);
  const update = updater(cluster.api, PER_SECOND, (index) => heldObject(index % size.objects));

  /** A watch is in order, so an object that is made after the updates is deleted only once all of them are judged. */
  async function lag() {
    const { ended } = await watch(cluster, '/api/v1/namespaces/timed/configmaps', ({ type }) => type === 'DELETED');
    const start = performance.now();
    await cluster.api.create(configMap('timed', 'last'));
    return (await ended) - start;
  }

  await update();
  const baseline = { name: 'after the first burst', samples: [rss(operator)] };
  const { rate, cpu, behind, memory } = await rounds(async () => {
    const before = cpuSeconds(operator);
    const rate = await update();
    const cpu = (100 * (cpuSeconds(operator) - before)) / size.seconds;
    return { rate, cpu, behind: await lag(), memory: rss(operator) };
  });

  return [
    row('Updates to matched objects, as many as the machine makes', rate, '/s'),
    row('CPU under those updates', cpu, '% of a core'),
    row('Time to catch up after those updates', behind, 'ms', { atMost: 1000 }),
    row('RSS after the last burst of updates', memory, 'MiB', {
      pick: (samples) => samples.at(-1),
      baseline,
      atMost: 1.1,
    }),
  ];
}
