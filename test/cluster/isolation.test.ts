import { expect } from 'chai';
import { hang, precede } from '../support/faults/faults.ts';
import { overlapping, useFaultStage } from '../support/faults/stage.ts';
import { kinds, policy } from '../support/fixtures.ts';
import { justTicked, largeConfigMaps, missTick, refuseDeletes, times } from '../support/isolation.ts';

/** With this many of a policy's retries under way, the others have to queue. */
const RETRIES_AT_ONCE = 31;

/** Holds matching requests in the proxy. `releaseOne` lets the oldest go on, and `release` all, later ones too. */
function hold(proxy, match) {
  const held = [];
  const rule = proxy.inject(
    match,
    precede(() => new Promise((resolve) => held.push(resolve))),
  );
  return {
    held,
    releaseOne: () => held.shift()(),
    release() {
      rule.lift();
      for (const resume of held.splice(0)) resume();
    },
  };
}

describe('isolation between policies, and between objects', () => {
  const { cluster, stage } = useFaultStage({ targets: [kinds.Widget, kinds.Gadget, kinds.ConfigMap] });
  const it = overlapping();

  /** Applies a second policy for the operator of a scene, and returns its name. */
  async function applyOther({ ns }, spec) {
    const whole = { targets: [kinds.Widget], namespaces: [ns], ...cluster.defaults, ...spec };
    return (await cluster.api.apply(policy(`${ns}-other`, whole, { labels: { scene: ns } }))).metadata.name;
  }

  for (const [whose, earlier, spec] of [
    ['a new policy', undefined, { ttl: '1d' }],
    ['a new policy that reads whole objects', undefined, { ttl: '1d', where: '!has(object.spec)' }],
    ['an edited policy', { ttl: '2d' }, { ttl: '1d' }],
  ]) {
    it(`a policy goes on deleting while the list of ${whose} is held up, and lists nothing again`, async () => {
      const s = await stage({ due: 3 });
      if (earlier) await applyOther(s, earlier);
      await s.start();
      await s.settle({ deleted: 3 });
      if (earlier) await cluster.expectStatus(`${s.ns}-other`, { waiting: 2 });

      const isList = ({ verb, resource, query }) => verb === 'list' && resource === 'widgets' && !query.continue;
      // A first page that has been asked for twice, as after a time-out, was answered once.
      const lists = () => s.proxy.requests(isList).filter(({ status }) => status === 200).length;
      const before = lists();
      const { held, release } = hold(s.proxy, isList);
      const other = await applyOther(s, spec);
      await s.until(() => expect(held).not.to.eql([]));
      await s.createMany(5, 'meanwhile');
      await s.settle({ deleted: 8 });

      release();
      await cluster.expectStatus(other, { waiting: 2, 'Ready.reason': 'Active' });
      await s.create('afterwards');
      await s.settle({ deleted: 9 });
      expect(lists() - before).to.equal(1);
      await s.until(() => expect(s.proxy.open({ verb: 'watch', resource: 'widgets' })).to.have.length(1));
    });
  }

  for (const [cause, begin] of [
    ['a tick', (s, tick) => missTick(cluster.api, s.policy, tick)],
    ['sweep-now', (s) => cluster.api.patch(s.policy, { metadata: { annotations: { 'kubesweep.io/sweep-now': '1' } } })],
  ]) {
    it(`a sweep that ${cause} began outlasts an edit, with what both the old and the new spec select`, async () => {
      const { schedule, tick } = justTicked();
      const selecting = (...values) => ({ selector: { matchExpressions: [{ key: 'in', operator: 'In', values }] } });
      const s = await stage({ spec: { schedule, ...selecting('both', 'old'), limits: { deletesPerMinute: 1 } } });
      for (const set of ['both', 'old', 'new']) await s.createMany(10, set, { labels: { in: set } });
      await begin(s, tick);

      // The edit is made as the first DELETE passes, a minute before the second may.
      const edit = () => s.apply({ ...selecting('both', 'new'), limits: { deletesPerMinute: 6000 } });
      let edited;
      s.proxy.inject(
        { verb: 'delete' },
        precede(() => (edited ??= edit())),
      );
      await s.start();
      await s.until(() => expect(edited).not.to.equal(undefined));
      await edited;
      await s.expectStatus({ matched: 10, due: 10 });

      const [first] = s.proxy.requests({ verb: 'delete' });
      const spared = ['old', 'new'].flatMap((set) => times(10, (index) => `${set}-${index}`));
      expect(await s.names()).to.have.members(['kept', 'young', ...spared.filter((name) => name !== first.name)]);
    });
  }

  it('a newly due object takes the next turn, before hundreds of refused ones are tried again', async () => {
    const s = await stage();
    const [sample] = await s.createMany(200, 'refused');
    await refuseDeletes(cluster.api, sample);
    await s.start();
    await s.expectStatus({ failed: 200 });

    const { held, releaseOne, release } = hold(s.proxy, { verb: 'delete' });
    await s.until(() => expect(held.length).to.be.at.least(RETRIES_AT_ONCE));
    await s.create('fresh');
    await s.expectStatus({ due: 1 });
    const sent = () => s.proxy.requests({ verb: 'delete' }).map(({ name }) => name);
    const before = sent().length;
    releaseOne();
    await s.until(() => expect(sent().includes('fresh') || sent().length > before).to.equal(true));
    expect(sent().slice(0, before + 1)).to.include('fresh');

    release();
    await s.until(async () => expect(await s.names()).not.to.include('fresh'));
  });

  it('large objects after small ones are all judged, from replies of less than 5 MiB', async () => {
    const s = await stage({ kind: kinds.ConfigMap, spec: { ttl: '1d', where: 'has(object.data.payload)' } });
    await s.createMany(100, 'early', { data: { payload: 'x' } });
    await cluster.api.createAll(largeConfigMaps(s.ns, 'large', 20));

    // The proxy cannot see how far a reply is read. So a longer one never ends, and to wait for its end is to hang.
    async function* capped(body) {
      let bytes = 0;
      for await (const chunk of body) {
        if ((bytes += chunk.length) > 5 * 2 ** 20) await hang();
        yield chunk;
      }
    }
    s.proxy.inject({ verb: 'list', resource: 'configmaps' }, async (request, next) => {
      const reply = await next({ ...request, headers: { ...request.headers, 'accept-encoding': 'identity' } });
      return { ...reply, body: capped(reply.body) };
    });
    await s.start();
    await s.expectStatus({ waiting: 120, 'Ready.reason': 'Active' });
  });

  describe('under a costly where', () => {
    const it = overlapping();
    const where =
      'has(object.spec) && object.spec.items.all(a, object.spec.items.all(b, a + b >= 0)) && object.spec.old';
    const withItems = (count, old) => ({ spec: { items: times(count, (index) => index), old } });

    /** Each object takes some 50,000 steps. The first in a list takes more than any is allowed. */
    async function costly() {
      const s = await stage({ kind: kinds.Gadget, spec: { where } });
      await s.create('boundless', withItems(5000, true));
      const old = await s.createMany(40, 'old', withItems(100, true));
      const recent = await s.createMany(10, 'recent', withItems(100, false));
      const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
      return { s, goes: namesOf(old), stays: ['boundless', 'kept', 'young', ...namesOf(recent)] };
    }

    it('objects that are alike get one verdict, whatever came before them, from plan and the operator', async () => {
      const { s, goes, stays } = await costly();
      const { stdout } = await cluster.kubesweep(['plan', s.ns, '-o', 'json']);
      const [{ objects, counts }] = JSON.parse(stdout).policies;
      expect(objects.filter(({ state }) => state === 'due').map(({ name }) => name)).to.have.members(goes);
      expect(counts.keptBy).to.eql({ Unreadable: 1 });

      await s.start();
      await s.expectStatus({ deleted: goes.length, matched: 1, keptBy: counts.keptBy });
      await s.createMany(40, 'watched', withItems(100, true));
      await s.expectStatus({ deleted: goes.length + 40, matched: 1, keptBy: counts.keptBy });
      expect(await s.names()).to.have.members(stays);
    });

    it('another policy on the kind deletes while those objects wait for their verdict', async () => {
      const { s, goes, stays } = await costly();
      const selector = { matchLabels: { cheap: 'true' } };
      const other = await applyOther(s, { targets: [kinds.Gadget], selector, ttl: '0s' });
      const { held, release } = hold(s.proxy, ({ resource, query }) => resource === 'gadgets' && query.fieldSelector);
      await s.start();
      await s.until(() => expect(held).not.to.eql([]));

      await s.createMany(5, 'cheap', { labels: selector.matchLabels });
      await cluster.expectStatus(other, { deleted: 5, matched: 0, 'Ready.reason': 'Active' });
      expect(await s.names()).to.have.members([...goes, ...stays]);

      release();
      await s.expectStatus({ deleted: goes.length, matched: 1 });
      expect(await s.names()).to.have.members(stays);
    });
  });
});
