import { expect } from 'chai';
import { MAX_IN_FLIGHT } from '../../../src/queue/work-queue.ts';
import {
  answer,
  cutWithin,
  delay,
  EXPIRED,
  gather,
  hang,
  htmlPage,
  pagesOf,
  precede,
  refuse,
} from '../../support/faults/faults.ts';
import { FINALIZER, KEEP, overlapping, useFaultStage } from '../../support/faults/stage.ts';
import { kinds, namespace } from '../../support/fixtures.ts';

const gaps = (requests) => requests.slice(1).map(({ at }, i) => at - requests[i].at);

describe('a faulty network', () => {
  const { cluster, stage } = useFaultStage();
  const it = overlapping();

  async function atRest(settings) {
    const scene = await stage(settings);
    scene.start();
    await scene.settle();
    return scene;
  }

  async function silenceWatch(scene, resource) {
    const watches = await scene.watches(resource);
    for (const watch of watches) watch.silence();
    return watches;
  }

  /** Gadgets are few, so that their lists can be taken two at a time. */
  async function paged() {
    const scene = await stage({ kind: kinds.Gadget, due: 6 });
    scene.proxy.inject({ verb: 'list', resource: 'gadgets' }, pagesOf(2));
    return scene;
  }

  it('notices that every connection has gone silent', async () => {
    const scene = await atRest();
    scene.proxy.silence();
    await scene.create('unseen');
    await scene.settle({ deleted: 1 });
  });

  for (const [what, change, values] of [
    ['a suspend', { suspend: true }, { due: 1, 'Ready.reason': 'Suspended' }],
    ['a longer ttl', { ttl: '1d' }, { waiting: 3 }],
  ]) {
    it(`honours ${what} that its silent watch never showed`, async () => {
      const scene = await atRest();
      await silenceWatch(scene, 'cleanuppolicies');
      await scene.apply(change);
      await scene.create('spared');
      await scene.settle({ survivors: ['spared'], deleted: 0, ...values });
    });
  }

  it("honours a Namespace's keep mark that its silent watch never showed", async () => {
    const scene = await atRest();
    await silenceWatch(scene, 'namespaces');
    await cluster.api.patch(namespace(scene.ns), { metadata: { annotations: KEEP } });
    await scene.create('spared');
    await scene.settle({ survivors: ['spared'], deleted: 0, kept: 2 });
  });

  for (const [what, match] of [
    ['discovery', { verb: 'discover' }],
    ['a list', { verb: 'list', resource: 'widgets' }],
    ['a watch', { verb: 'watch', resource: 'widgets' }],
    ['a read of the policy', { verb: 'get', resource: 'cleanuppolicies' }],
    ['a DELETE', { verb: 'delete' }],
    ['a status write', { subresource: 'status' }],
  ]) {
    it(`gives up on ${what} that is never answered, and asks again`, async () => {
      const scene = await stage({ due: 3 });
      const fault = scene.proxy.inject(match, hang, { times: 1 });
      scene.start();
      await scene.settle({ deleted: 3 });
      expect(fault.hits).to.equal(1);
    });
  }

  it('lists again after 410 Gone in a watch, and drops what vanished meanwhile without counting it', async () => {
    const scene = await atRest();
    const vanishing = await scene.create('vanishing', { annotations: KEEP });
    await scene.expectStatus({ matched: 3 });
    const watches = await silenceWatch(scene, 'widgets');
    await cluster.api.delete(vanishing);
    await scene.create('unseen');
    for (const watch of watches) watch.end(EXPIRED);
    await scene.settle({ deleted: 1 });
  });

  it('starts a list over after 410 Gone on its next page, and forgets the pages before', async () => {
    const scene = await paged();
    const isNextPage = ({ query }) => query.continue;
    const vanish = precede(() => cluster.api.delete(scene.object('due-0')));
    const isAfterIt = (request) => isNextPage(request) && atob(request.query.continue).includes(`${scene.ns}/`);
    scene.proxy.inject(isAfterIt, vanish, { times: 1 });
    const fault = scene.proxy.inject(isAfterIt, refuse(410), { times: 1 });
    scene.start();
    await scene.settle({ deleted: 5 });
    expect(fault.hits).to.equal(1);
  });

  it('deletes nothing from a list whose later pages fail', async () => {
    const scene = await paged();
    const fault = scene.proxy.inject(({ query }) => atob(query.continue ?? '').includes(`${scene.ns}/`), refuse(500));
    scene.start();
    await scene.expectStatus({ 'Ready.reason': 'ListFailed', matched: 0, deleted: 0 });
    await scene.until(() => expect(fault.hits).to.be.above(2));
    expect(scene.proxy.requests({ verb: 'delete' })).to.eql([]);
    fault.lift();
    await scene.settle({ deleted: 6 });
  });

  it('reads on past an empty page that has a continue token', async () => {
    const scene = await stage({ due: 3 });
    const emptyPage = { metadata: { resourceVersion: '1', continue: 'more' }, items: [] };
    scene.proxy.inject({ verb: 'list', resource: 'widgets' }, (request, next) => {
      const { continue: token, ...query } = request.query;
      return token ? next(token === 'more' ? { ...request, query } : request) : answer(200, emptyPage)();
    });
    scene.start();
    await scene.settle({ deleted: 3 });
  });

  it('loses no event when a watch is cut in mid-line', async () => {
    const scene = await stage();
    scene.proxy.inject({ verb: 'watch', resource: 'widgets' }, cutWithin(`halved-in-${scene.ns}`), { times: 1 });
    scene.start();
    await scene.settle();
    await scene.create(`halved-in-${scene.ns}`);
    await scene.settle({ deleted: 1 });
    expect(scene.proxy.requests({ verb: 'watch', resource: 'widgets' })).to.have.length.above(1);
  });

  for (const [what, page] of [
    ['an HTML error page', htmlPage(502)],
    ['an HTML page that says 200', htmlPage(200)],
    ['JSON that is no list', answer(200, {})],
  ]) {
    it(`does not take ${what} for an empty list`, async () => {
      const scene = await atRest();
      await scene.create('held', { finalizers: [FINALIZER] });
      await scene.expectStatus({ pending: 1 });
      const fault = scene.proxy.inject({ resource: 'widgets' }, page);
      for (const watch of await scene.watches('widgets')) watch.end(EXPIRED);
      await scene.expectStatus({ 'Ready.reason': 'ListFailed', matched: 3, pending: 1, deleted: 0 });
      fault.lift();
      await cluster.api.patch(scene.object('held'), { metadata: { finalizers: [] } });
      await scene.settle({ deleted: 1 });
    });
  }

  it('does not take an HTML page that says 200 for an accepted DELETE', async () => {
    const scene = await stage({ due: 1 });
    const fault = scene.proxy.inject({ verb: 'delete' }, htmlPage(200));
    scene.start();
    await scene.expectStatus({ 'Ready.reason': 'DeleteFailed', failed: 1, pending: 0, deleted: 0 });
    fault.lift();
    await scene.settle({ deleted: 1 });
  });

  it('deletes nothing while it cannot read namespaces, whose keep marks it needs', async () => {
    const scene = await stage({ due: 3 });
    const fault = scene.proxy.inject({ resource: 'namespaces' }, refuse(500));
    scene.start();
    await scene.watches('widgets');
    await scene.expectStatus({ 'Ready.reason': 'ListFailed', matched: 5 });
    expect(scene.proxy.requests({ verb: 'delete' })).to.eql([]);
    fault.lift();
    await scene.settle({ deleted: 3 });
  });

  for (const [what, refusal, leastGaps] of [
    ['429, for as long as Retry-After says', refuse(429, { 'retry-after': '2' }), [2000, 2000, 2000]],
    ['503, for longer each time', refuse(503), [0, 0, 250, 500, 1000, 2000]],
  ]) {
    it(`backs off after ${what}, and comes back one request at a time`, async () => {
      const scene = await stage({ due: 2 * MAX_IN_FLIGHT });
      const deletes = () => scene.proxy.requests({ verb: 'delete' });
      const refused = MAX_IN_FLIGHT + leastGaps.length;
      scene.proxy.inject({ verb: 'delete' }, gather(MAX_IN_FLIGHT), { times: MAX_IN_FLIGHT });
      scene.proxy.inject({ verb: 'delete' }, refusal, { times: refused });
      scene.proxy.inject({ verb: 'delete' }, delay(100));
      scene.start(['--max-deletes-per-second', '0']);
      await scene.settle({ deleted: 2 * MAX_IN_FLIGHT });

      const waits = gaps(deletes().slice(MAX_IN_FLIGHT - 1, refused));
      for (const [i, least] of leastGaps.entries()) expect(waits[i], `wait ${i}`).to.be.at.least(least);
      const inFlight = deletes().map((request) => request.inFlight);
      expect(inFlight[MAX_IN_FLIGHT - 1]).to.equal(MAX_IN_FLIGHT);
      expect(inFlight.slice(MAX_IN_FLIGHT, refused + 1), 'in trouble').to.eql([...leastGaps.map(() => 1), 1]);
      expect(Math.max(...inFlight.slice(refused, refused + 5)), 'on recovery').to.be.at.most(4);
      expect(inFlight).to.have.length(refused + 2 * MAX_IN_FLIGHT);
    });
  }

  it('spreads out the retries of lists that failed together', async () => {
    const names = [
      'Pod',
      'ServiceAccount',
      'Service',
      'ConfigMap',
      'LimitRange',
      'PodTemplate',
      'ResourceQuota',
      'Event',
    ];
    const targets = names.map((kind) => ({ apiVersion: 'v1', kind }));
    const scene = await stage({ spec: { targets, keepInUse: false } });
    const resources = names.map((kind) => `${kind.toLowerCase()}s`);
    scene.proxy.inject(({ resource }) => resources.includes(resource), refuse(503));
    scene.start();
    const fifthWaits = await scene.until(() => {
      const waits = resources.map((resource) => gaps(scene.proxy.requests({ verb: 'list', resource }))[4]);
      expect(waits).not.to.include(undefined);
      return waits;
    });
    expect(Math.min(...fifthWaits)).to.be.at.least(4000);
    expect(Math.max(...fifthWaits) - Math.min(...fifthWaits)).to.be.above(400);
  });
});
