import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, crd, kinds, namespace, widget } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { channelSecret } from '../../support/messages.ts';
import { startProxy } from '../../support/proxy.ts';
import { startReceiver } from '../../support/receiver.ts';
import { receivedAt } from '../../support/requests.ts';
import { figure, highest, row } from '../row.ts';
import { quick } from '../size.ts';
import { UNLIMITED } from '../stage.ts';

const { CRDS, FEW, WAITING, MANY } = quick
  ? { CRDS: 5, FEW: 4, WAITING: 3, MANY: 40 }
  : { CRDS: 150, FEW: 40, WAITING: 30, MANY: 2000 };
const OWNERS = 20;
/** Longer than a watch lasts, so that each is renewed in it. */
const AT_REST = quick ? 5000 : 90_000;
const archive = { keepFor: '1d' };

/** What it costs to know the contents of Namespaces. Each set has an operator and a proxy of its own. */
export async function contents(stage) {
  const cluster = await stage.replace({ controllerManagerFlags: UNLIMITED });
  const { api } = cluster;
  await cluster.installCrds(times(CRDS, (index) => crd('bench.example.com/v1', `Kind${index}`)));
  const receiver = await startReceiver();
  const proxies = [];

  async function operate(set, count, more, flags = []) {
    const names = times(count, (index) => `${set}-${index}`);
    await api.createAll(names.map((name, index) => namespace(name, { labels: { team: `team-${index % OWNERS}` } })));
    await api.createAll(names.flatMap((name) => [configMap(name, 'settings'), widget(name, 'db')]));
    await cluster.enforce(set, { targets: [kinds.Namespace], namespaces: [`${set}-*`], ...more }, { labels: { set } });
    const proxy = await startProxy(cluster);
    proxies.push(proxy);
    const operator = cluster.startOperator(['--policy-selector', `set=${set}`, ...flags], {
      kubeconfig: proxy.kubeconfig,
    });

    async function requestsDuring(action) {
      const start = performance.now();
      await action();
      return proxy.requests(({ at }) => at >= start).length;
    }
    const perMinute = async () => ((await requestsDuring(() => sleep(AT_REST))) * 60_000) / AT_REST;
    return { operator, requestsDuring, perMinute };
  }

  async function atRest() {
    const noticed = await operate('noticed', FEW, { ttl: '1d', notice: '1d' });
    const full = await operate('full', WAITING, { ttl: '0s', archive }, ['--archive-max-size', '1Ki']);
    await cluster.expectStatus('noticed', { noticed: FEW });
    await cluster.expectStatus('full', { failed: WAITING });
    return Promise.all([noticed.perMinute(), full.perMinute()]);
  }

  async function oneAmongFew() {
    const { requestsDuring } = await operate('one', FEW, {
      ttl: '1d',
      notice: '2s',
      archive,
      trustMarks: ['kubesweep'],
    });
    await cluster.expectStatus('one', { waiting: FEW, 'Ready.reason': 'Active' });
    return requestsDuring(async () => {
      await api.patch(namespace('one-1'), { metadata: { annotations: { 'kubesweep.io/ttl': '1s' } } });
      await cluster.expectStatus('one', { waiting: FEW - 1, due: 0 });
      assert.equal(cluster.targetWrites(({ verb }) => verb === 'delete').length, 1, 'DELETEs');
    });
  }

  async function manyTold() {
    await api.create(
      channelSecret({ type: 'webhook', url: receiver.url }, { namespace: 'kubesweep-system', name: 'team' }),
    );
    const spec = { ttl: '1d', notice: '1d', owner: 'label:team', notify: [{ channel: 'team' }] };
    const { perMinute } = await operate('told', MANY, spec);
    await cluster.expectStatus('told', { noticed: MANY });
    const toldAt = new Map(
      receiver.taken().flatMap(({ time, data }) => data.objects.map(({ name }) => [name, Date.parse(time)])),
    );
    const patches = cluster.targetWrites(({ verb, objectRef }) => verb === 'patch' && toldAt.has(objectRef.name));
    assert.equal(patches.length, MANY, 'notices');
    return [patches.map((patch) => (receivedAt(patch) - toldAt.get(patch.objectRef.name)) / 1000), await perMinute()];
  }

  try {
    const [noticed, full] = await atRest().finally(() => stage.clear());
    const one = await oneAmongFew().finally(() => stage.clear());
    const [delays, many] = await manyTold();
    const carrying = (count) => `Requests while ${figure(count)} Namespaces carry a notice, ${CRDS} CRDs`;
    return [
      row(carrying(FEW), [noticed], '/min', { atMost: 300 }),
      row(carrying(MANY), [many], '/min', { atMost: 300 }),
      row(`Requests while ${WAITING} Namespaces wait for a full archive`, [full], '/min', { atMost: 300 }),
      row(`Requests to notice, save and delete one Namespace among ${FEW}`, [one], '', { atMost: 250 }),
      row(`${figure(MANY)} Namespaces fall due: longest from a message to its notice`, [highest(delays)], 's', {
        atMost: 10,
      }),
    ];
  } finally {
    for (const proxy of proxies) proxy.stop();
    await receiver.down();
  }
}
