import { expect } from 'chai';
import { policy } from '../support/fixtures.ts';
import { MemoryArchive } from './archive.ts';
import { FakeClock } from './clock.ts';
import { startManager } from './operator.ts';
import { MemoryServer } from './server.ts';
import { MemoryTransport } from './transport.ts';

const MINUTE = 60_000;

/**
 * Plays with the operator and a MemoryServer on a clock of their own, and with no referee. `start(fault)` runs the
 * operator, whose calls meet the fault as in MemoryTransport, and gives its transport.
 */
export async function inWorld(options, play) {
  const clock = new FakeClock();
  const server = new MemoryServer(clock, options);
  const archive = new MemoryArchive();
  const requests = [];

  async function requestsDuring(wait) {
    const before = requests.length;
    await wait();
    return requests.slice(before);
  }

  const world = {
    ...{ clock, server, archive, requestsDuring },
    store: server.store,
    start(fault) {
      const transport = new MemoryTransport(server, clock, fault);
      transport.on('sent', ({ request }) => requests.push(request));
      startManager(transport, archive, options);
      return transport;
    },
    status: (name) => server.store.get(policy(name)).status,
    /** The busiest of some minutes. */
    async requestsPerMinute(minutes = 6) {
      let most = 0;
      for (let minute = 0; minute < minutes; minute++) {
        most = Math.max(most, (await requestsDuring(() => clock.run(MINUTE))).length);
      }
      return most;
    },
    async expectWithinAMinute(isDone) {
      expect(isDone(), 'done beforehand').to.equal(false);
      await clock.run(MINUTE, isDone);
      expect(isDone(), 'done within a minute').to.equal(true);
    },
  };
  const restore = clock.install();
  return play(world).finally(restore);
}
