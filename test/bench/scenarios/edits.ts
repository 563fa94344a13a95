import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, kinds, policy } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { figure, rounds, row } from '../row.ts';
import { quick } from '../size.ts';
import { sweepingPolicy } from '../stage.ts';

const BACKLOG = quick ? 1000 : 15_000;
const PER_MINUTE = 1200;
/** The pace is even, so a short time is enough for the baseline. */
const SECONDS = quick ? { edited: 3, quiet: 2 } : { edited: 15, quiet: 5 };

export async function edits(stage) {
  const { api } = await stage.hold(0);
  await api.createAll(times(BACKLOG, (index) => configMap('backlog', `old-${index}`)));
  let days = 30;
  const edited = policy('edited', { targets: [kinds.ConfigMap], namespaces: ['held-0'], ttl: `${days}d` });
  const draining = sweepingPolicy('backlog', { ttl: '0s', limits: { deletesPerMinute: PER_MINUTE } });
  const { logs } = await stage.operate([draining, edited]);
  const deleted = () => logs.filter(({ message }) => message === 'deletion accepted').length;

  async function rateDuring(seconds, eachSecond) {
    const [start, before] = [performance.now(), deleted()];
    for (let second = 0; second < seconds; second++) await Promise.all([eachSecond?.(), sleep(1000)]);
    return { rate: (60_000 * (deleted() - before)) / (performance.now() - start) };
  }
  const quiet = await rounds(() => rateDuring(SECONDS.quiet));
  const { rate } = await rounds(() =>
    rateDuring(SECONDS.edited, () => api.patch(edited, { spec: { ttl: `${++days}d` } })),
  );

  const what = `Draining ${figure(BACKLOG)} objects while another policy is edited every second`;
  return [row(what, rate, '/min', { baseline: { name: 'no edits', samples: quiet.rate }, atLeast: 0.9 })];
}
