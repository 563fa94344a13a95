import { expect } from 'chai';
import { Client } from '../../src/kube/client.ts';
import { Election } from '../../src/kube/write/lease.ts';
import { FakeClock } from '../simulation/clock.ts';
import { startManager } from '../simulation/operator.ts';
import { MemoryServer } from '../simulation/server.ts';
import { MemoryTransport } from '../simulation/transport.ts';
import { kinds, namespace, policy, widget } from '../support/fixtures.ts';

const SECOND = 1000;
/** Back-off and the length of a watch are left to chance. */
const SEEDS = Array.from({ length: 20 }, (_, index) => 1 + index * 104_729);
const ignore = () => {};

/** A test that is played once for each seed, on a clock of its own. */
function timed(title, play) {
  it(title, async () => {
    for (const seed of SEEDS) {
      const clock = new FakeClock();
      const restore = clock.install({ seed });
      await play(clock).finally(restore);
    }
  });
}

async function expectWithin(clock, seconds, isDone) {
  await clock.run(seconds * SECOND, isDone);
  expect(isDone(), `done within ${seconds} s`).to.equal(true);
}

/** An operator whose policy deletes every Widget. Its calls meet `fault(call)`, as MemoryTransport describes it. */
function start(clock, fault = ignore) {
  const server = new MemoryServer(clock);
  const { store } = server;
  store.create(namespace('ci'));
  store.create(policy('widgets', { targets: [kinds.Widget], namespaces: ['ci'], ttl: '0s' }));
  const transport = new MemoryTransport(server, clock, (call) => world.fault(call));
  let made = 0;
  const world = {
    fault,
    server,
    transport,
    litter: (count) => Array.from({ length: count }, () => store.create(widget('ci', `old-${made++}`))),
    left: () => store.snapshot('Widget').length,
    status: () => store.get(policy('widgets')).status,
    reason: () => world.status()?.conditions[0].reason,
    isSettled: () => world.reason() === 'Active' && world.status().matched === 0 && world.status().deleted === made,
  };
  world.operator = startManager(transport);
  return world;
}

async function atRest(clock) {
  const world = start(clock);
  await expectWithin(clock, 5, world.isSettled);
  return world;
}

describe('the time limits of the operator', () => {
  timed('a slow server delays the first list, and makes it neither fail nor start over', async (clock) => {
    const reads = [];
    const world = start(clock, ({ request: { verb }, address }) => {
      if (verb === 'list' && address.kind !== 'CleanupFreeze') reads.push(address.kind);
      return { reply: 9 * SECOND };
    });
    await expectWithin(clock, 75, world.isSettled);
    expect(reads).to.have.members(['CleanupPolicy', 'Namespace', 'Widget', 'Gadget', 'ConfigMap', 'PersistentVolume']);
  });

  for (const when of ['before the start', 'at rest', 'in mid-sweep']) {
    timed(`work goes on within 30 s of the end of an outage that began ${when}`, async (clock) => {
      const world = when === 'before the start' ? start(clock, () => ({ cut: 'request' })) : await atRest(clock);
      world.litter(when === 'in mid-sweep' ? 60 : 0);
      await clock.run(200);
      world.fault = () => ({ cut: 'request' });
      for (const watch of world.transport.watches) world.transport.cut(watch);
      world.litter(3);
      await clock.run(120 * SECOND);
      expect(world.left()).to.be.at.least(when === 'in mid-sweep' ? 10 : 3);
      world.fault = ignore;
      await expectWithin(clock, 30, () => world.left() === 0 && world.reason() === 'Active' && !world.status().matched);
    });
  }

  for (const verb of ['list', 'watch', 'delete']) {
    timed(`a policy recovers within 30 s of being granted the right to ${verb}`, async (clock) => {
      const world = start(clock, ({ request, address }) =>
        request.verb === verb && address.kind === 'Widget' ? { status: 403 } : undefined,
      );
      world.litter(3);
      await clock.run(600 * SECOND);
      expect(world.reason()).to.equal('Forbidden');
      world.fault = ignore;
      await expectWithin(clock, 30, world.isSettled);
    });
  }

  timed('a kind is swept within 30 s of its being installed', async (clock) => {
    const world = start(clock);
    const answer = world.server.answer.bind(world.server);
    const withoutWidgets = (request, address) => {
      const { body, ...head } = answer({ ...request, headers: {} }, address);
      const items = body.items.filter(({ metadata }) => metadata.name !== 'example.com');
      return { ...head, etag: '"earlier"', body: { items } };
    };
    world.server.answer = (request, address) => (request.path === '/apis' ? withoutWidgets : answer)(request, address);
    await clock.run(600 * SECOND);
    expect(world.reason()).to.equal('TargetNotFound');
    world.server.answer = answer;
    world.litter(3);
    await expectWithin(clock, 30, world.isSettled);
  });

  timed('watches that have gone silent are given up within 90 s, and made up for within two minutes', async (clock) => {
    const world = await atRest(clock);
    const silent = [...world.transport.watches];
    for (const watch of silent) world.transport.stall(watch, Infinity);
    world.litter(3);
    await expectWithin(clock, 90, () => silent.every(({ open }) => !open));
    await expectWithin(clock, 30, world.isSettled);
  });

  for (const [what, verb, kind] of [
    ['discovery', 'get', undefined],
    ['a list', 'list', 'Widget'],
    ['a watch', 'watch', 'Widget'],
    ['a read of the policy', 'get', 'CleanupPolicy'],
    ['a DELETE', 'delete', 'Widget'],
    ['a status write', 'update', 'CleanupPolicy'],
  ]) {
    timed(`${what} that gets no answer costs less than two minutes`, async (clock) => {
      let hits = 0;
      const world = start(clock, ({ request, address }) =>
        request.verb === verb && address.kind === kind && hits++ === 0 ? { connect: 3600 * SECOND } : undefined,
      );
      world.litter(3);
      await expectWithin(clock, 120, world.isSettled);
      expect(hits).to.be.above(1);
    });
  }

  timed('a clean stop in mid-sweep writes the exact total within 10 s', async (clock) => {
    const world = await atRest(clock);
    world.fault = ({ request }) => (request.verb === 'delete' ? { reply: 3 * SECOND } : undefined);
    world.litter(100);
    await expectWithin(clock, 5, () => world.left() < 70);
    let drained = false;
    void world.operator.drain().then(() => (drained = true));
    await expectWithin(clock, 9.5, () => drained);
    expect(world.left()).to.be.above(0);
    expect(world.status().deleted).to.equal(100 - world.left());
  });
});

describe('the time limits of an election', () => {
  /** A leader and a standby, at any point of their rounds. `isCutOff` takes one's connection away. */
  async function elect(clock) {
    let lease;
    let version = 0;
    function answer({ verb, body }) {
      if (verb === 'get') return lease ? 200 : 404;
      if (body.metadata.resourceVersion !== lease?.metadata.resourceVersion) return 409;
      lease = { ...body, metadata: { ...body.metadata, resourceVersion: String(++version) } };
      return 200;
    }
    async function join(identity) {
      const over = new AbortController();
      const candidate = {
        namespace: 'home',
        name: 'kubesweep',
        identity,
        elected: ignore,
        deposed: ignore,
        failed: ignore,
      };
      const exchange = async (request) => ({
        status: election.isCutOff ? 503 : answer(request),
        body: JSON.stringify(lease ?? {}),
      });
      const election = new Election(new Client({ exchange }), candidate);
      void election.run(over.signal);
      await clock.run(5000 + 2000 * Math.random());
      return Object.assign(election, { stop: () => over.abort() });
    }
    const [leader, standby] = [await join('leader'), await join('standby')];
    expect([leader.leading, standby.leading]).to.eql([true, false]);
    return { leader, standby };
  }

  timed('a standby leads within 3 s of a clean stop', async (clock) => {
    const { leader, standby } = await elect(clock);
    leader.stop();
    await leader.resign();
    await expectWithin(clock, 3, () => standby.leading);
  });

  timed('a standby leads within 20 s of a kill', async (clock) => {
    const { leader, standby } = await elect(clock);
    leader.stop();
    await expectWithin(clock, 20, () => standby.leading);
  });

  timed('a leader that cannot renew stops within 10 s, and at least 4 s before the standby starts', async (clock) => {
    const { leader, standby } = await elect(clock);
    leader.isCutOff = true;
    await expectWithin(clock, 10, () => !leader.leading);
    await clock.run(4 * SECOND);
    expect(standby.leading).to.equal(false);
    await expectWithin(clock, 6, () => standby.leading);
  });
});
