import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, kinds } from '../../support/fixtures.ts';
import { justTicked, missTick, times } from '../../support/isolation.ts';
import { rounds, row } from '../row.ts';
import { sweepingPolicy } from '../stage.ts';
import { watch } from '../watch.ts';

const COUNT = 100;
const EDIT_AFTER = 10;
/** Ten times what the rest takes at the new pace. */
const GIVE_UP_AFTER = 10_000;

/** The pace of a sweep under a daily schedule is raised when a tenth of it is done. */
export async function schedule(stage) {
  const cluster = await stage.hold(0);
  const { api } = cluster;

  const { left, seconds } = await rounds(async () => {
    const ns = await cluster.newNamespace('nightly');
    await api.createAll(times(COUNT, (index) => configMap(ns, `old-${index}`)));
    const { schedule, tick } = justTicked();
    const nightly = sweepingPolicy(ns, { ttl: '0s', schedule, limits: { deletesPerMinute: 600 } });
    await missTick(api, await api.create(nightly), tick);

    const untilGone = (count) =>
      watch(cluster, `/api/v1/namespaces/${ns}/configmaps`, ({ type }) => type === 'DELETED' && --count === 0);
    const [begun, finished] = [await untilGone(EDIT_AFTER), await untilGone(COUNT)];
    cluster.startOperator();
    const editedAt = await begun.ended;
    await api.patch(nightly, { spec: { limits: { deletesPerMinute: 6000 } } });
    await Promise.race([finished.ended, sleep(GIVE_UP_AFTER, undefined, { ref: false })]);
    const seconds = (performance.now() - editedAt) / 1000;
    await stage.clear();
    return { left: (await cluster.names(kinds.ConfigMap, ns)).length, seconds };
  });

  const what = `A scheduled sweep of ${COUNT} whose pace is edited`;
  const pick = (samples) => Math.max(...samples);
  return [
    row(`${what}: left for the next tick`, left, '', { pick, atLeast: 0, atMost: 0 }),
    ...(pick(left) === 0 ? [row(`${what}: from the edit to its end`, seconds, 's')] : []),
  ];
}
