import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { configMap, namespace, policy } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { program } from '../../support/kubesweep.ts';
import { memberOf, RELEASE, releaseRecord } from '../../support/releases.ts';
import { measureRun, peakRss } from '../proc.ts';
import { row } from '../row.ts';
import { quick } from '../size.ts';

const RELEASES = quick ? 50 : 2000;
const REVISIONS = 10;
const NAMESPACES = 20;
const MEMBERS = 2;
const DELETED = RELEASES / NAMESPACES;

/** 100 KB that packs to a tenth, as a real manifest does. */
const text = () => times(700, () => `${randomBytes(6).toString('hex')}: ${'a setting '.repeat(13)}`).join('\n');

export async function releases(stage) {
  const cluster = await stage.replace({ audit: false });
  const { api } = cluster;
  await api.createAll(times(NAMESPACES, (index) => namespace(`dev-${index}`)));
  const data = { settings: text() };
  async function install(index) {
    const [ns, name] = [`dev-${index % NAMESPACES}`, `web-${index}`];
    const members = (more) => times(MEMBERS, (number) => configMap(ns, `${name}-${number}`, more));
    const record = releaseRecord(ns, name, members({ data }), { revision: REVISIONS });
    for (let revision = 1; revision < REVISIONS; revision++) {
      await api.create({ ...releaseRecord(ns, name, [], { revision, status: 'superseded' }), data: record.data });
    }
    await api.createAll([...members().map((member) => memberOf(ns, name, member)), record]);
  }
  await pMap(times(RELEASES, Number), install, { concurrency: 8 });

  const spec = { targets: [RELEASE], namespaces: ['dev-*'], ttl: '7d' };
  await cluster.enforce('releases', spec);
  const secondsUntil = async (status) => {
    const start = performance.now();
    await cluster.expectStatus('releases', status);
    return (performance.now() - start) / 1000;
  };
  const operator = cluster.startOperator(['--max-deletes-per-second', '0']);
  const untilReady = await secondsUntil({ 'Ready.reason': 'Active', waiting: RELEASES });
  const peak = peakRss(operator);
  const plan = await measureRun([program, '--kubeconfig', cluster.kubeconfig, 'plan', 'releases']);
  await api.apply(policy('releases', { ...spec, namespaces: ['dev-0'], ttl: '0s' }));
  const untilDeleted = await secondsUntil({ deleted: DELETED });
  const count = RELEASES.toLocaleString('en-US');
  return [
    row(`Peak RSS, ${count} Helm releases of ${REVISIONS} revisions`, [peak], 'MiB', { atMost: 150 }),
    row('Start until Ready, with those', [untilReady], 's'),
    row('plan, with those', [plan.seconds], 's'),
    row(`Deleting ${DELETED} of those`, [untilDeleted], 's'),
  ];
}
