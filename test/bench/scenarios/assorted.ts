import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, namespace } from '../../support/fixtures.ts';
import { largeConfigMaps, times } from '../../support/isolation.ts';
import { peakRss } from '../proc.ts';
import { rounds, row } from '../row.ts';
import { quick } from '../size.ts';
import { sweepingPolicy } from '../stage.ts';

const SMALL = 100;
const LARGE = quick ? 10 : 60;
/** A list is in the order of namespaces and names, and this namespace is the cluster's first. */
const NS = 'assorted';

export async function assorted(stage) {
  const cluster = await stage.hold(0);
  const { api } = cluster;
  const reading = sweepingPolicy(NS, { ttl: '30d', where: '"payload" in object.data' });
  await api.create(namespace(NS));
  await api.createAll(largeConfigMaps(NS, 'large', LARGE));

  async function peaksWithSmall(prefix) {
    const small = times(SMALL, (index) => configMap(NS, `${prefix}-${index}`, { data: { payload: 'x' } }));
    await api.createAll(small);
    const { peak } = await rounds(async () => {
      const operator = await stage.operate([reading]);
      await cluster.expectStatus(NS, { waiting: SMALL + LARGE });
      await sleep(1000);
      const peak = peakRss(operator);
      await stage.clear();
      return { peak };
    });
    await Promise.all(small.map((object) => api.delete(object)));
    return peak;
  }
  const [smallFirst, largeFirst] = [await peaksWithSmall('early'), await peaksWithSmall('next')];
  await api.request('DELETE', `/api/v1/namespaces/${NS}/configmaps`);

  const [small, large] = [`${SMALL} small objects`, `${LARGE} of 1 MB`];
  return [
    row(`Peak RSS, a where on data, ${small} before ${large}`, smallFirst, 'MiB', { atMost: 200 }),
    row(`Peak RSS, a where on data, ${small} after ${large}`, largeFirst, 'MiB', { atMost: 200 }),
  ];
}
