import { expect } from 'chai';
import fc from 'fast-check';
import { inWorld } from '../simulation/world.ts';
import { configMap, gadget, kinds, namespace, policy, widget } from '../support/fixtures.ts';
import { memberOf, RELEASE, releaseRecord } from '../support/releases.ts';

const [SECOND, MINUTE] = [1000, 60_000];
const TTL = 10 * MINUTE;
const MEMBERS = [widget('pr-1', 'database'), configMap('pr-1', 'settings'), configMap('pr-1', 'more')];
const SPECS = {
  release: { targets: [RELEASE] },
  teardown: { targets: [kinds.Namespace], since: 'lastDeploy', teardown: { steps: [{ targets: [RELEASE] }] } },
};

/** pr-1 holds the release `web`, at its second revision. The operator has yet to start. */
function scene(root, play, spec) {
  return inWorld({ hasUses: true, hasCascades: true }, (world) => {
    const { store } = world;
    const home = store.create(namespace('pr-1'));
    const members = MEMBERS.map((member) => store.create(memberOf('pr-1', 'web', member)));
    const deploy = (revision, status) => store.create(releaseRecord('pr-1', 'web', MEMBERS, { revision, status }));
    const records = [deploy(1, 'superseded'), deploy(2)];
    store.create(policy('sweep', { ...SPECS[root], namespaces: ['pr-*'], ttl: '10m', ...spec }));
    const deletion = ({ metadata: { uid } }) =>
      store.log.findIndex(({ type, object }) => type === 'DELETED' && object.metadata.uid === uid);
    return play({ ...world, home, members, records, deploy, deletion });
  });
}

describe('a Helm release in a simulated cluster', () => {
  const fault = fc.constantFrom(
    ...[{ status: 403 }, { status: 409 }, { status: 500 }, { cut: 'request' }, { cut: 'reply' }],
    ...[{ request: 3 * SECOND }, { reply: 20 * SECOND }, { connect: 20 * SECOND }],
  );
  const history = fc.record({
    root: fc.constantFrom(...Object.keys(SPECS)),
    /** What the first DELETEs meet, and at which of them the process is killed. */
    faults: fc.array(fc.option(fault, { freq: 2 }), { maxLength: 6 }),
    crashes: fc.array(fc.nat(5), { maxLength: 2 }),
  });

  it('goes whole and in order, whatever fails and whenever the operator is killed', async () => {
    const play = ({ root, faults, crashes }) =>
      scene(root, async ({ clock, start, members, records, deletion }) => {
        let deletes = 0;
        const ahead = [...faults];
        function run() {
          const transport = start(({ request }) => (request.verb === 'delete' && ahead.shift()) || undefined);
          transport.on('sent', ({ request }) => {
            if (request.verb !== 'delete' || !crashes.includes(deletes++)) return;
            transport.kill();
            clock.after(2 * SECOND, run);
          });
        }
        run();
        await clock.run(TTL - SECOND);
        expect(deletes).to.equal(0);
        await clock.run(30 * MINUTE, () => deletion(records[1]) >= 0);

        const [custom, ...others] = members.map(deletion);
        const order = [-1, custom, ...others.sort((a, b) => a - b), ...records.map(deletion)];
        for (const [index, place] of order.slice(1).entries()) expect(place, `${order}`).to.be.above(order[index]);
      });
    await fc.assert(fc.asyncProperty(history, play), {
      seed: Number(process.env.SEED ?? 29),
      numRuns: Number(process.env.HISTORIES ?? 60),
      unbiased: true,
      endOnFailure: !!process.env.NO_SHRINK,
      includeErrorInReport: true,
    });
  });

  for (const root of Object.keys(SPECS)) {
    it(`is saved by an upgrade that no watch has shown (${root})`, () =>
      scene(root, async ({ clock, start, deploy, requestsDuring }) => {
        const transport = start();
        await clock.run(TTL - 10 * SECOND);
        for (const watch of transport.watches) if (watch.address.kind === 'Secret') transport.stall(watch, MINUTE);
        deploy(3);
        const requests = await requestsDuring(() => clock.run(TTL - MINUTE));
        expect(requests.filter(({ verb }) => verb === 'delete')).to.eql([]);
      }));

    it(`is stopped by an upgrade after its first DELETE, and status says so (${root})`, () =>
      scene(root, async ({ clock, store, start, deploy, members, status }) => {
        store.patch(members[0], { metadata: { finalizers: ['example.com/hold'] } });
        start();
        await clock.run(TTL + MINUTE);
        deploy(3);
        store.patch(members[1], { metadata: { labels: { 'kubesweep.io/keep': 'true' } } });
        store.patch(store.get(members[0]), { metadata: { finalizers: null } });
        await clock.run(MINUTE);
        expect(members.map((member) => store.get(member) !== undefined)).to.eql([false, true, true]);
        expect(status('sweep').teardowns[0].stopped).to.equal(true);
        expect(status('sweep').conditions[0].message).to.include('after its deletion began');
      }));
  }

  for (const [when, earlier] of Object.entries({ first: [], second: [{ targets: [kinds.Gadget] }] })) {
    const teardown = { steps: [...earlier, { targets: [RELEASE] }] };

    /** Runs until the step reads the release's records. Just then an upgrade comes, which no watch shows for a while. */
    async function upgradeAsItIsRead({ clock, store, start, deploy }) {
      const [first, transport] = [store.create(gadget('pr-1', 'first')), start()];
      let upgrade;
      transport.on('arriving', ({ request }) => {
        const isItsTurn = earlier.length === 0 || !store.get(first);
        if (upgrade || !isItsTurn || !request.path.includes('name%3Dweb')) return;
        for (const watch of transport.watches) transport.stall(watch, 20 * SECOND);
        upgrade = deploy(3);
      });
      await clock.run(TTL + MINUTE, () => upgrade !== undefined);
      expect(upgrade).not.to.equal(undefined);
    }

    it(`is saved by an upgrade that comes as the ${when} step of a teardown reads it`, () =>
      scene(
        'teardown',
        async (world) => {
          await upgradeAsItIsRead(world);
          await world.clock.run(MINUTE);
          expect(world.members.map(world.deletion)).to.eql([-1, -1, -1]);
        },
        { teardown },
      ));

    it(`is judged again after such an upgrade in the ${when} step, if its clock does not move`, () =>
      scene(
        'teardown',
        async (world) => {
          await upgradeAsItIsRead(world);
          await world.clock.run(5 * SECOND);
          expect(world.members.map(world.deletion)).to.eql([-1, -1, -1]);
          await world.expectWithinAMinute(() => !world.store.get(world.home));
        },
        { teardown, since: 'creation' },
      ));
  }

  it("moves its Namespace's clock for good, though it is uninstalled and the operator is killed", () =>
    scene('teardown', async ({ clock, store, start, home, deploy }) => {
      const transport = start();
      await clock.run(TTL / 2);
      const record = deploy(3);
      await clock.run(5 * SECOND);
      transport.kill();
      store.delete(record);
      start();
      await clock.run(TTL - MINUTE);
      expect(store.get(home).metadata.deletionTimestamp).to.equal(undefined);
      await clock.run(2 * MINUTE);
      expect(store.get(home)).to.equal(undefined);
    }));
});
