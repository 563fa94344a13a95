import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { precede } from '../support/faults/faults.ts';
import { ago, job, kinds, podSpec, policy } from '../support/fixtures.ts';
import { startProxy } from '../support/proxy.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { workloads } from '../support/workloads.ts';

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const marked = (annotations) => ({ annotations });
const condition = (type, status, lastTransitionTime) => ({ type, status, lastTransitionTime });
const sentAt = ({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp);

/** The first whole minute that is at least this many seconds away, with a daily schedule that ticks then. */
function tickIn(seconds, zoneOffsetMinutes = 0) {
  const at = Math.ceil((Date.now() + seconds * 1000) / 60_000) * 60_000;
  const local = new Date(at + zoneOffsetMinutes * 60_000);
  const written = (time) => new Date(time).toISOString().replace('.000', '');
  const schedule = `${local.getUTCMinutes()} ${local.getUTCHours()} * * *`;
  return { at, schedule, time: written(at), dayAfter: written(at + DAY * 1000) };
}

describe('when an object falls due', () => {
  const cluster = useCluster();
  const whileDown = {};
  let proxy;

  /** Leaves a policy as an operator would have that stopped before this tick. */
  async function missTick(secondsAgo) {
    const s = await scene(cluster);
    const tick = tickIn(-secondsAgo);
    await s.add({ old: {} });
    await s.apply({ ttl: '0s', schedule: tick.schedule });
    const status = { observedGeneration: 1, nextSweepTime: tick.time };
    await cluster.api.patch(policy(s.ns), { status }, { subresource: 'status' });
    return { s, tick };
  }

  before(async () => {
    await cluster.grantAll([kinds.Widget]);
    whileDown.lately = await missTick(10 * MINUTE);
    whileDown.longAgo = await missTick(70 * MINUTE);
    whileDown.expired = await scene(cluster);
    await whileDown.expired.add({ old: { status: { finishedAt: ago(30 * DAY) } } });
    await whileDown.expired.apply({ ttl: '1w', since: 'completion' });
    proxy = await startProxy(cluster);
    cluster.startOperator([], { kubeconfig: proxy.kubeconfig });
  });
  const it = together();
  after(() => proxy?.stop());
  const sweep = async (plot) => (await scene(cluster)).sweep(plot);

  /** A policy that the operator has taken up before its tick. If the tick came first, another gets more notice. */
  async function awaitingTick(seconds) {
    const s = await scene(cluster);
    await s.add({ old: {} });
    // Nepal is 5:45 ahead of UTC all year.
    const tick = tickIn(seconds, 5 * 60 + 45);
    await s.apply({ ttl: '0s', schedule: tick.schedule, timeZone: 'Asia/Kathmandu' });
    await s.status({ 'Ready.reason': 'Active' });
    return Date.now() < tick.at ? { s, tick } : awaitingTick(2 * seconds);
  }

  it("sweeps at the schedule's tick in its time zone, not before, and plans the next", async () => {
    const { s, tick } = await awaitingTick(10);
    const { lastSweepTime } = await s.status({ deleted: 1, nextSweepTime: tick.dayAfter });
    expect(sentAt(s.writes()[0])).to.be.at.least(tick.at);
    expect(Date.parse(lastSweepTime)).to.be.at.least(tick.at);
  });

  it('makes up, once, a tick that was missed while it was down', async () => {
    const { s, tick } = whileDown.lately;
    await s.status({ deleted: 1, nextSweepTime: tick.dayAfter });
    await s.add({ later: {} });
    await s.status({ deleted: 1, due: 1 });
    await s.left(['later']);
  });

  it('lets a tick go that was missed by over an hour', async () => {
    const { s, tick } = whileDown.longAgo;
    await s.status({ deleted: 0, due: 1, nextSweepTime: tick.dayAfter });
    expect(s.writes()).to.eql([]);
  });

  it('sweeps at once what expired before it started', () => whileDown.expired.status({ deleted: 1, matched: 0 }));

  it('holds what is due for the schedule, until sweep-now gets a new value', async () => {
    const s = await scene(cluster);
    const { schedule, time } = tickIn(6 * HOUR);
    const request = (value) => s.apply({ ttl: '0s', schedule }, marked({ 'kubesweep.io/sweep-now': value }));
    await s.sweep({ spec: { ttl: '0s', schedule }, stays: { first: {} }, counts: { due: 1, nextSweepTime: time } });
    await request('one');
    await s.status({ deleted: 1, lastSweepRequest: 'one', nextSweepTime: time });
    await s.add({ second: {} });
    await s.status({ deleted: 1, due: 1 });
    await request('two');
    await s.status({ deleted: 2, lastSweepRequest: 'two' });
  });

  it('finishes a requested sweep through a relist, and spares what gained a keep mark meanwhile', async () => {
    const s = await scene(cluster);
    const created = await s.add({ a: {}, b: {}, c: {}, d: {}, e: {}, f: {} });
    const spec = { ttl: '0s', schedule: tickIn(6 * HOUR).schedule, limits: { deletesPerMinute: 30 } };
    let spared, interference;
    async function interfere(first) {
      const [last, changed] = created.filter(({ metadata }) => metadata.name !== first.name).reverse();
      spared = await cluster.api.patch(last, { metadata: marked({ 'kubesweep.io/keep': 'true' }) });
      await cluster.api.patch(changed, { metadata: marked({ note: 'a new resourceVersion' }) });
      await cluster.api.apply(policy('newcomer', { targets: [kinds.Widget], namespaces: [s.ns] }));
    }
    // The first DELETE sets it off, and none arrives before it is done.
    const isOwn = ({ verb, path }) => verb === 'delete' && path.includes(`/${s.ns}/`);
    proxy.inject(
      isOwn,
      precede((request) => (interference ??= interfere(request))),
    );

    await s.apply(spec, marked({ 'kubesweep.io/sweep-now': 'go' }));
    await s.status({ deleted: created.length - 1, kept: 1, due: 0 });
    await s.left([spared.metadata.name]);
  });

  it('deletes an object when its ttl has run out, and not before', async () => {
    const s = await scene(cluster);
    await s.apply({ ttl: '6s', since: 'creation' });
    await s.status({ 'Ready.reason': 'Active' });
    const [{ metadata }] = await s.add({ brief: {} });
    await s.status({ deleted: 1 });
    expect(sentAt(s.writes()[0])).to.be.at.least(Date.parse(metadata.creationTimestamp) + 6000);
  });

  it('plans the next sweep for the next deadline, even one beyond the range of a timer', async () => {
    const s = await scene(cluster);
    const [{ metadata }] = await s.add({ young: {} });
    await s.apply({ ttl: '5w1d' });
    const { nextSweepTime } = await s.status({ waiting: 1, deleted: 0 });
    expect(Date.parse(nextSweepTime)).to.equal(Date.parse(metadata.creationTimestamp) + 36 * DAY * 1000);
  });

  it("starts a Job's clock when it completes or fails", async () => {
    const s = await scene(cluster, { kind: kinds.Job });
    const { endedJob, failingJob } = workloads(cluster);
    await Promise.all([
      endedJob(s.ns, 'complete', 'Complete', 2 * HOUR),
      endedJob(s.ns, 'failed', 'Failed', 2 * HOUR),
      endedJob(s.ns, 'recent', 'Complete', MINUTE),
      failingJob(s.ns, 'failing', 2 * HOUR),
      cluster.api.create(job(s.ns, 'running')),
    ]);
    await s.apply({ since: 'completion', ttl: '1h' });
    await s.status({ deleted: 2, waiting: 3 });
    await s.left(['recent', 'failing', 'running']);
    // A Job's start cannot be backdated, so only no ttl at all shows that a running one has no clock.
    await s.apply({ since: 'completion', ttl: '0s', names: ['running'] });
    await s.status({ deleted: 2, matched: 1, waiting: 1 });
  });

  it("starts a Pod's clock when it has ended, even with no container status", async () => {
    const s = await scene(cluster, { kind: kinds.Pod });
    const phases = { succeeded: 'Succeeded', evicted: 'Failed', running: 'Running', pending: 'Pending' };
    for (const [name, phase] of Object.entries(phases)) {
      await s.add({ [name]: { spec: podSpec } });
      await cluster.api.patch(s.ref(name), { status: { phase } }, { subresource: 'status' });
    }
    await s.apply({ since: 'completion', ttl: '0s' });
    await s.status({ deleted: 2, waiting: 2 });
    await s.left(['running', 'pending']);
  });

  it('reads completionTime or finishedAt of other kinds, and waits without one whatever the marks say', () =>
    sweep({
      spec: { since: 'completion', ttl: '1h', trustMarks: ['kubesweep'] },
      goes: { tekton: { status: { completionTime: ago(DAY) } }, argo: { status: { finishedAt: ago(DAY) } } },
      stays: {
        recent: { status: { finishedAt: ago(MINUTE) } },
        zero: { status: { finishedAt: '0001-01-01T00:00:00Z' } },
        running: marked({ 'kubesweep.io/expires': '2020-01-01' }),
        garbled: { status: { finishedAt: 'yesterday' } },
      },
      counts: { waiting: 3, keptBy: { Unreadable: 1 } },
    }));

  it('starts the clock at an annotation, or at creation if it is absent', () =>
    sweep({
      spec: { since: 'annotation:example.com/used', ttl: '0s' },
      goes: { absent: {}, past: marked({ 'example.com/used': ago(DAY) }) },
      stays: { future: marked({ 'example.com/used': ago(-DAY) }), garbled: marked({ 'example.com/used': '17' }) },
      counts: { waiting: 1, keptBy: { Unreadable: 1 } },
    }));

  it('never lets an annotation start the clock before creation', () =>
    sweep({
      spec: { since: 'annotation:example.com/used', ttl: '1h' },
      stays: { copied: marked({ 'example.com/used': ago(DAY) }) },
      counts: { waiting: 1 },
    }));

  it('starts the clock when a condition took the given status', () => {
    const having = (...args) => ({
      status: { conditions: [condition('Synced', 'False', ago(DAY)), condition(...args)] },
    });
    return sweep({
      spec: { since: 'condition:Ready=False', ttl: '1h' },
      goes: { broken: having('Ready', 'False', ago(DAY)) },
      stays: {
        ready: having('Ready', 'True', ago(DAY)),
        blip: having('Ready', 'False', ago(MINUTE)),
        undated: having('Ready', 'False'),
        bare: {},
      },
      counts: { waiting: 4 },
    });
  });

  it('starts the clock at a field, and follows it as it changes', async () => {
    const s = await scene(cluster);
    const renewed = (at) => ({ spec: { lease: { at } } });
    await s.sweep({
      spec: { since: 'field:spec.lease.at', ttl: '1h' },
      goes: { lapsed: renewed(ago(DAY)) },
      stays: { held: renewed(ago(MINUTE)), unset: {}, number: renewed(1), local: renewed('2020-01-01T00:00:00') },
      counts: { waiting: 2, keptBy: { Unreadable: 2 } },
    });
    await cluster.api.patch(s.ref('held'), renewed(ago(DAY)));
    await s.status({ deleted: 2, waiting: 1 });
  });

  it("expires by kubesweep's marks when it trusts them, and keeps what is ambiguous", () =>
    sweep({
      spec: { trustMarks: ['kubesweep'] },
      goes: {
        ttl: marked({ 'kubesweep.io/ttl': '1 Second' }),
        date: marked({ 'kubesweep.io/expires': '2020-01-01' }),
        earlier: marked({ 'kubesweep.io/ttl': '7d', 'kubesweep.io/expires': ago(HOUR) }),
      },
      stays: {
        unmarked: {},
        young: marked({ 'kubesweep.io/ttl': '7D' }),
        forever: marked({ 'kubesweep.io/ttl': 'forever', 'kubesweep.io/expires': '2020-01-01' }),
        renewed: marked({ 'kubesweep.io/ttl': '1s', 'kubesweep.io/renewed': ago(-HOUR) }),
        untrusted: marked({ 'janitor/expires': '2020-01-01' }),
        month: marked({ 'kubesweep.io/ttl': '1M' }),
        bare: marked({ 'kubesweep.io/ttl': '1' }),
        zoneless: marked({ 'kubesweep.io/expires': '2020-01-01T10:00:00' }),
      },
      counts: { waiting: 5, keptBy: { Unreadable: 3 } },
    }));

  it("expires by kube-janitor's marks as that tool reads them", () =>
    sweep({
      spec: { trustMarks: ['kube-janitor'] },
      goes: { ttl: marked({ 'janitor/ttl': '1s' }), minute: marked({ 'janitor/expires': '2020-01-05T10:00' }) },
      stays: {
        zero: marked({ 'janitor/ttl': '0s' }),
        forever: marked({ 'janitor/ttl': 'forever' }),
        postponed: marked({ 'janitor/ttl': '1s', 'kubesweep.io/ttl': '1d' }),
        compound: marked({ 'janitor/ttl': '0m1s' }),
      },
      counts: { waiting: 3, keptBy: { Unreadable: 1 } },
    }));

  it('lets a mark that it does not trust postpone a deletion', () =>
    sweep({
      spec: { ttl: '0s' },
      goes: { unmarked: {} },
      stays: { later: marked({ 'janitor/ttl': '1d' }), garbled: marked({ 'janitor/ttl': 'soon' }) },
      counts: { waiting: 1, keptBy: { Unreadable: 1 } },
    }));

  it('never lets a mark that it does not trust hasten a deletion', () =>
    sweep({
      spec: { ttl: '1h' },
      stays: { one: marked({ 'kubesweep.io/expires': '2020-01-01' }) },
      counts: { waiting: 1 },
    }));

  it("lets a trusted mark hasten the policy's ttl", () =>
    sweep({
      spec: { ttl: '1h', trustMarks: ['kubesweep'] },
      goes: { marked: marked({ 'kubesweep.io/ttl': '0s' }) },
      stays: { unmarked: {} },
      counts: { waiting: 1 },
    }));
});
