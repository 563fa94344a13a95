import { configMap } from '../../support/fixtures.ts';
import { rateOf } from '../backlog.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { sweepingPolicy } from '../stage.ts';

const CONFIG_MAPS = {
  path: '/api/v1/namespaces/backlog/configmaps',
  create: ({ api }, count) =>
    api.createAll(Array.from({ length: count }, (_, index) => configMap('backlog', `config-${index}`))),
};

/** What it costs to look for the workloads that use a ConfigMap, as a policy does by default. */
export async function workloads(stage) {
  const cluster = await stage.hold(0);
  const rateUnder = (spec) => {
    async function operator(drained) {
      await cluster.api.create(sweepingPolicy('backlog', { ttl: '0s', ...spec }));
      cluster.startOperator(['--max-deletes-per-second', '0']);
      await drained;
      await stage.clear();
    }
    return rateOf(cluster, size.jobs, operator, CONFIG_MAPS);
  };
  const { looking, blind } = await rounds(async () => ({
    looking: await rateUnder({}),
    blind: await rateUnder({ keepInUse: false }),
  }));
  const baseline = { name: 'keepInUse: false', samples: blind };
  return [row(`Draining ${figure(size.jobs)} ConfigMaps that no workload uses`, looking, '/s', { baseline })];
}
