import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { ago, configMap, kinds, namespace, policy } from '../support/fixtures.ts';
import { noticed, noticeOn, receivedAt, unnoticed } from '../support/notices.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const KEEP = { 'kubesweep.io/keep': 'true' };
const LONG = { ttl: '0s', notice: '1h' };

describe('notice', () => {
  const cluster = useCluster({ operator: [] });
  before(() => cluster.grantAll([kinds.Widget]));
  const it = together(6);
  const accepted = (writes, verb) => writes.filter((write) => write.verb === verb && write.responseStatus.code === 200);

  it('is one patch, and old objects go only once it has stood its whole length', async () => {
    const { ns, addMany, apply, status, writes } = await scene(cluster);
    await addMany('old', 5);
    await apply({ ttl: '0s', notice: '4s' });
    await status({ deleted: 5, matched: 0, noticed: 0 });
    const [patches, deletes] = ['patch', 'delete'].map((verb) => accepted(writes(), verb));
    expect(patches).to.have.length(5);
    for (const patch of patches) {
      const notice = noticeOn(patch.requestObject, ns);
      const deleted = receivedAt(deletes.find(({ objectRef }) => objectRef.name === patch.objectRef.name));
      expect(deleted).to.be.at.least(Date.parse(notice.deleteAt));
      expect(Date.parse(notice.deleteAt) - Date.parse(notice.placedAt)).to.equal(4000);
    }
  });

  it('is placed that long before the deadline, and on nothing that would be kept', async () => {
    const { ns, add, apply, status, ref, writes } = await scene(cluster);
    await add({ soon: {}, kept: { annotations: KEEP }, later: { annotations: { 'kubesweep.io/ttl': '3h' } } });
    await apply({ ttl: '30m', notice: '1h' });
    await noticed(cluster, ref('soon'), ns);
    await status({ waiting: 3, noticed: 1 });
    expect(writes().map(({ objectRef }) => objectRef.name)).to.eql(['soon']);
  });

  it('plan and why give the time that the notice does', async () => {
    const { ns, add, apply, status, ref } = await scene(cluster);
    await add({ one: { labels: { team: 'payments' } } });
    const spec = { ...LONG, maxTtl: '1w', owner: 'label:team', schedule: '0 3 * * *', window: '2h' };
    const stored = await apply(spec);
    const { deleteAt, placedAt, extendUpTo } = await noticed(cluster, ref('one'), ns);
    await status({ noticed: 1 });
    const expected = { state: 'waiting', deleteAt, noticedAt: placedAt, extendUpTo, owner: 'payments' };
    const json = async (args, input) =>
      JSON.parse((await cluster.kubesweep([...args, '-o', 'json'], { input })).stdout);
    expect((await json(['plan', ns])).policies[0].objects[0]).to.include(expected);
    expect(
      (await json(['plan', '-f', '-'], JSON.stringify(policy(ns, stored.spec)))).policies[0].objects[0],
    ).to.include(expected);
    const { policies } = await json(['why', 'widget/one', '-n', ns]);
    expect(policies.find(({ name }) => name === ns)).to.include(expected);
    expect((await cluster.kubesweep(['plan', ns])).stdout).to.include(`one   ${deleteAt}`);
    expect((await cluster.kubesweep(['why', 'widget/one', '-n', ns])).stdout).to.include(`until ${deleteAt}`);
  });

  for (const [what, change, undo] of [
    ['is kept', { annotations: KEEP }, { annotations: { 'kubesweep.io/keep': null } }],
    [
      'is extended',
      { annotations: { 'kubesweep.io/not-before': ago(-86_400) } },
      { annotations: { 'kubesweep.io/not-before': null } },
    ],
    ['no longer matches', { labels: { junk: 'no' } }, { labels: { junk: 'yes' } }],
  ]) {
    it(`is removed when the object ${what}, and the next starts afresh`, async () => {
      const { ns, add, apply, ref } = await scene(cluster);
      await add({ one: { labels: { junk: 'yes' } } });
      await apply({ ...LONG, selector: { matchLabels: { junk: 'yes' } } });
      const first = await noticed(cluster, ref('one'), ns);
      await eventually(() => expect(Date.now()).to.be.above(Date.parse(first.placedAt)));
      await cluster.api.patch(ref('one'), { metadata: change });
      await unnoticed(cluster, ref('one'), ns);
      await cluster.api.patch(ref('one'), { metadata: undo });
      expect((await noticed(cluster, ref('one'), ns)).placedAt > first.placedAt).to.equal(true);
    });
  }

  it('is removed from a namespace that an edit takes out, and kept in the others', async () => {
    const [stays, leaves] = [await scene(cluster), await scene(cluster)];
    for (const { add } of [stays, leaves]) await add({ one: {} });
    await stays.apply({ ...LONG, namespaces: [stays.ns, leaves.ns] });
    await stays.status({ noticed: 2 });
    await stays.apply(LONG);
    await unnoticed(cluster, leaves.ref('one'), stays.ns);
    await stays.status({ matched: 1, noticed: 1 });
    expect(accepted(stays.writes(), 'patch')).to.have.length(1);
  });

  it('does not count as a copy, however long it has stood', async () => {
    const { ns, add, apply, ref, status, left } = await scene(cluster);
    await add({ original: { spec: { size: 1 } } });
    await apply(LONG);
    const old = { placedAt: ago(7200), expiresAt: ago(-60) };
    old.deleteAt = new Date(Date.parse(old.placedAt) + 3_600_000).toISOString();
    const notice = await noticed(cluster, ref('original'), ns);
    const served = { annotations: { 'kubesweep.io/expires': ago(9000) } };
    const forged = { [`notice.kubesweep.io/${ns}`]: JSON.stringify({ ...notice, ...old }) };
    await apply({ ...LONG, trustMarks: ['kubesweep'] });
    await status({ noticed: 1 });
    await add({ copy: { annotations: { ...served.annotations, ...forged } } });
    expect((await noticed(cluster, ref('copy'), ns)).placedAt >= notice.placedAt).to.equal(true);
    // The same text does count on the object that it was written for, under the operator's name.
    const annotations = { ...served.annotations, ...forged };
    const asOperator = [
      '--type=merge',
      '--field-manager=kubesweep',
      '-p',
      JSON.stringify({ metadata: { annotations } }),
    ];
    await cluster.kubectl(['patch', 'widget/original', '-n', ns, ...asOperator]);
    await left(['copy']);
  });

  for (const [what, interrupt] of [
    ['a suspend', ({ apply, status }) => apply({ ...LONG, suspend: true }).then(() => status({ noticed: 0 }))],
    ['a dry run', ({ apply, status }) => apply({ ...LONG, dryRun: true }).then(() => status({ noticed: 0 }))],
    ['another target', ({ apply, status }) => apply({ ...LONG, targets: [kinds.Gadget] }).then(() => status({}))],
  ]) {
    it(`stands through ${what}`, async () => {
      const own = await scene(cluster);
      await own.add({ one: {} });
      await own.apply(LONG);
      await own.status({ noticed: 1 });
      await interrupt(own);
      await own.apply(LONG);
      await own.status({ noticed: 1 });
      expect(own.writes()).to.have.length(1);
    });
  }

  for (const [what, interrupt] of [
    ['an earlier policy of the same name', ({ ns }) => cluster.api.delete(policy(ns))],
    ['a version with no notice', ({ apply, status }) => apply({ ttl: '1w' }).then(() => status({}))],
  ]) {
    it(`from before ${what} is void, and is given again`, async () => {
      const own = await scene(cluster);
      await own.add({ one: {} });
      await own.apply(LONG);
      const first = await noticed(cluster, own.ref('one'), own.ns);
      await eventually(() => expect(Date.now()).to.be.above(Date.parse(first.placedAt)));
      await interrupt(own);
      await own.apply(LONG);
      await eventually(async () =>
        expect((await noticed(cluster, own.ref('one'), own.ns)).deleteAt > first.deleteAt).to.equal(true),
      );
    });
  }

  it('is not given in a dry run, which logs it', async () => {
    const { add, apply, status, writes, logs } = await scene(cluster);
    await add({ one: {} });
    await apply({ ...LONG, dryRun: true });
    await eventually(() => expect(logs('dry run: would give notice')).to.have.length(1));
    await status({ waiting: 1, noticed: 0, 'Ready.reason': 'DryRun' });
    expect(writes()).to.eql([]);
  });

  it('is not given by a halted policy, until its backlog is approved', async () => {
    const { addMany, apply, status, writes, sweepNow } = await scene(cluster);
    await addMany('old', 4);
    await apply({ ttl: '0s', notice: '2s', limits: { haltAbove: 3 } });
    await status({ waiting: 4, noticed: 0, 'Ready.reason': 'Halted' });
    expect(writes()).to.eql([]);
    await sweepNow('go');
    await status({ deleted: 4, 'Ready.reason': 'Active' });
  });

  it('is hidden from expressions, so that it cannot undo a match', async () => {
    const { add, apply, status } = await scene(cluster);
    await add({ bare: {} });
    await apply({ ttl: '0s', notice: '1s', where: '!has(object.metadata.annotations)' });
    await status({ deleted: 1 });
  });

  it("is given up on, and reported as that one object's failure, if something keeps taking it off", async () => {
    const { ns, add, apply, status, annotate, ref } = await scene(cluster);
    await add({ one: {} });
    await apply(LONG);
    for (let round = 0; round < 3; round++) {
      await noticed(cluster, ref('one'), ns);
      await annotate(ref('one'), null);
    }
    const { Ready } = await status({ waiting: 1, noticed: 0, 'failures[0].name': 'one', 'Ready.reason': 'Active' });
    expect(Ready.message).to.include('keeps removing');
  });

  it('needs patch, and says how to grant it', async () => {
    const { ns, add, apply, status } = await scene(cluster, { kind: kinds.Gadget });
    await add({ one: {} });
    await cluster.grant(policy(ns, { targets: [kinds.Gadget], namespaces: [ns], ttl: '0s' }));
    const { spec } = await apply({ ttl: '0s', notice: '1s' });
    const { Ready } = await status({ waiting: 1, 'Ready.reason': 'Forbidden' });
    expect(Ready.message).to.include('cannot patch gadgets.example.com').and.include('kubesweep rbac');
    await cluster.grant(policy(ns, spec));
    await status({ deleted: 1, 'Ready.reason': 'Active' });
  });

  it('is withheld from a Namespace that something inside keeps, and given once that has gone', async () => {
    const name = await cluster.newNamespace('preview');
    const data = await cluster.api.create(configMap(name, 'data', { labels: KEEP }));
    await cluster.enforce(name, { targets: [kinds.Namespace], namespaces: [name], ...LONG });
    await cluster.expectStatus(name, { keptBy: { KeepMark: 1 }, noticed: 0 });
    expect(cluster.targetWrites(({ objectRef }) => objectRef.name === name)).to.eql([]);
    await cluster.api.delete(data);
    await noticed(cluster, namespace(name), name);
  });
});

describe('notice, across a restart', () => {
  const cluster = useCluster();
  before(() => cluster.grantAll([kinds.Widget]));

  it('still counts, unless an edit meanwhile has named somebody who was not told', async () => {
    const [untouched, edited] = [await scene(cluster), await scene(cluster)];
    const operator = cluster.startOperator();
    for (const { add, apply } of [untouched, edited]) await add({ one: {} }).then(() => apply(LONG));
    const [first, second] = [await untouched.status({ noticed: 1 }), await edited.status({ noticed: 1 })];
    await operator.stop('SIGKILL');
    for (const suspend of [true, false]) await untouched.apply({ ...LONG, suspend });
    await edited.apply({ ...LONG, notify: [{ channel: 'absent' }] });
    await untouched.add({ two: {} });

    cluster.startOperator();
    await untouched.status({ noticed: 2, noticesSince: first.noticesSince });
    expect(untouched.writes().map(({ objectRef }) => objectRef.name)).to.eql(['one', 'two']);
    expect((await edited.status({ noticed: 0 })).noticesSince > second.noticesSince).to.equal(true);
  });
});
