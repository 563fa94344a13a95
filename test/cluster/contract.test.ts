import { expect } from 'chai';
import { managersOf, metadataField } from '../../src/api/managed-fields.ts';
import { Client } from '../../src/kube/client.ts';
import { findCluster } from '../../src/kube/config.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { ApiError, Withdrawn } from '../../src/kube/errors.ts';
import { HttpTransport } from '../../src/kube/http.ts';
import { asking, caller, collectionOf } from '../simulation/caller.ts';
import { FakeClock } from '../simulation/clock.ts';
import { MemoryServer } from '../simulation/server.ts';
import { KINDS } from '../simulation/store.ts';
import { MemoryTransport } from '../simulation/transport.ts';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import { compact as compactEtcd } from '../support/faults/etcd.ts';
import { gadget, kinds, manifest, namespace, ownedBy, policy, widget } from '../support/fixtures.ts';
import { consistently, eventually } from '../support/wait.ts';

const DEAD = 'example.com/dead';
const guard = ({ metadata: { uid, resourceVersion } }) => ({ uid, resourceVersion });
const namesIn = ({ body }) => body.items.map(({ metadata }) => metadata.name);
const touch = { metadata: { labels: { touched: 'yes' } } };
const release = { metadata: { finalizers: [] } };

describe("the simulation's API server", () => {
  const clock = new FakeClock(Date.now());
  const server = new MemoryServer(clock);
  let ticker;
  before(() => (ticker = setInterval(() => clock.run(Date.now() - clock.now), 2)));
  after(() => clearInterval(ticker));
  contract(
    () => new MemoryTransport(server, clock),
    () => server.compact(),
  );
});

describe('the real API server', () => {
  // Without its cache, and never compacting by itself, the server lets versions expire when a test says so.
  const cluster = useCluster({ apiServerFlags: ['--watch-cache=false', '--etcd-compaction-interval=0'] });
  contract(
    () => new HttpTransport(findCluster({ kubeconfig: cluster.kubeconfig }), 'contract'),
    () => compactEtcd(cluster),
  );
});

function contract(connect, compact) {
  let transport, api;
  before(() => (api = caller((transport = connect()))));

  it('describes its kinds by aggregated discovery, and answers 304 while they stay', async () => {
    const codes = [];
    const discovery = new Discovery(new Client(transport, (_, code) => codes.push(code)));
    await eventually(async () => {
      const { preferred } = await discovery.read();
      for (const kind of KINDS) {
        const found = preferred.find(
          ({ apiVersion, plural }) => apiVersion === kind.apiVersion && plural === kind.plural,
        );
        expect(found).to.include(kind);
        expect(found.verbs).to.include.members(['list', 'watch', 'delete', 'patch']);
      }
      expect(codes.slice(-2)).to.eql([304, 304]);
    });
  });

  it('dates its replies and its objects, cut to the second', async () => {
    const start = Date.now();
    const object = widget(await api.newNamespace(), 'w');
    const earliest = Date.parse((await api.list('default')).date);
    const { date, body } = await api.send('create', collectionOf(object), { body: object });
    expect(body.metadata.creationTimestamp).to.match(/:\d\dZ$/);
    expect(Date.parse(body.metadata.creationTimestamp)).to.be.within(earliest, Date.parse(date));
    expect(Date.parse(date)).to.be.within(start - 30_000, Date.now());
  });

  it('lists in pages that all show the moment of the first', async () => {
    const ns = await api.newNamespace();
    for (const name of ['c', 'a', 'b']) await api.create(widget(ns, name));
    const first = await api.list(ns, { limit: 2 });
    await api.delete(widget(ns, 'c'));
    await api.create(widget(ns, 'd'));
    const second = await api.list(ns, { limit: 2, continue: first.body.metadata.continue });
    expect([namesIn(first), namesIn(second)]).to.eql([['a', 'b'], ['c']]);
    expect(second.body.metadata.resourceVersion).to.equal(first.body.metadata.resourceVersion);
    expect(second.body.metadata.continue ?? '').to.equal('');
  });

  it('lists one object by its name', async () => {
    const ns = await api.newNamespace();
    for (const name of ['a', 'b']) await api.create(widget(ns, name));
    expect(namesIn(await api.list(ns, { fieldSelector: 'metadata.name=b' }))).to.eql(['b']);
  });

  it('leaves out all but metadata when asked to', async () => {
    const { metadata } = await api.newWidget({ spec: { size: 2 } });
    const [whole] = (await api.list(metadata.namespace)).body.items;
    const [part] = (await api.list(metadata.namespace, {}, { headers: asking('PartialObjectMetadataList') })).body
      .items;
    expect(whole.spec).to.eql({ size: 2 });
    expect(part).to.eql({ apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata', metadata: whole.metadata });
  });

  it('sends a watch every change since its version, in order', async () => {
    const old = await api.newWidget();
    await api.patch(old, touch);
    const watch = api.watch(old.metadata.resourceVersion, { headers: asking('PartialObjectMetadata') });
    await api.delete(old);
    const fresh = await api.create(widget(old.metadata.namespace, 'w', { spec: { size: 2 } }));
    await eventually(() => expect(watch.events.map(({ type }) => type)).to.eql(['MODIFIED', 'DELETED', 'ADDED']));
    watch.stop();
    const objects = watch.events.map(({ object }) => object);
    expect(objects.map(({ metadata }) => metadata.uid)).to.eql([old, old, fresh].map(({ metadata }) => metadata.uid));
    expect(fresh.metadata.uid).not.to.equal(old.metadata.uid);
    expect(new Set(objects.map(({ metadata }) => metadata.resourceVersion)).size).to.equal(3);
    expect(objects[2]).not.to.have.property('spec');
    expect(await watch.ended).to.be.instanceOf(ApiError);
  });

  it('watches one name in every namespace', async () => {
    const { resourceVersion, namespace: ns } = (await api.newWidget()).metadata;
    const watch = api.watch(resourceVersion, { fieldSelector: 'metadata.name=wanted' });
    await api.create(widget(ns, 'other'));
    const wanted = [
      await api.create(widget(ns, 'wanted')),
      await api.create(widget(await api.newNamespace(), 'wanted')),
    ];
    await eventually(() => expect(watch.events.map(({ object }) => guard(object))).to.eql(wanted.map(guard)));
    watch.stop();
  });

  it('ends a watch when its time is up, unless the caller gives up first', async () => {
    const { resourceVersion } = (await api.newWidget()).metadata;
    const [patient, hasty] = [{ seconds: 1 }, { timeout: 200 }].map((more) => api.watch(resourceVersion, more).ended);
    expect(await patient).to.include({ status: 200 });
    expect(await hasty)
      .to.be.instanceOf(ApiError)
      .and.include({ status: 0, message: 'no answer within 0.2 s' });
  });

  it('answers 410 to an old continue token, and inside the stream to an old watch', async () => {
    const { namespace: ns } = (await api.newWidget()).metadata;
    const other = await api.create(widget(ns, 'other'));
    const { metadata } = (await api.list(ns, { limit: 1 })).body;
    await api.patch(other, touch);
    await api.delete(other);
    await compact();
    const expired = async () => {
      expect((await api.list(ns, { limit: 1, continue: metadata.continue })).status).to.equal(410);
      const watch = api.watch(metadata.resourceVersion, { seconds: 1 });
      expect(await watch.ended).to.include({ status: 200 });
      expect(watch.events.map(({ type, object }) => [type, object.code])).to.eql([['ERROR', 410]]);
    };
    await eventually(expired);
  });

  it('sends nothing that is not permitted at the last moment', async () => {
    const object = await api.newWidget();
    let permitted = true;
    const outcome = api.delete(object, {}, { permitted: () => permitted }).catch((error) => error);
    permitted = false;
    expect(await outcome).to.be.instanceOf(Withdrawn);
    expect(await api.get(object)).to.eql(object);
  });

  it('deletes only the version that the preconditions name', async () => {
    const old = await api.newWidget();
    const { body: current } = await api.patch(old, touch);
    for (const preconditions of [guard(old), { ...guard(current), uid: 'another' }]) {
      expect((await api.delete(old, { preconditions })).status).to.equal(409);
    }
    const { status, body } = await api.delete(old, { preconditions: guard(current), propagationPolicy: 'Background' });
    expect([status, body.kind, body.status]).to.eql([200, 'Status', 'Success']);
    expect((await api.delete(old)).status).to.equal(404);
    expect((await api.patch(old, touch)).status).to.equal(404);
  });

  it('keeps a deleted object until a guarded patch takes its last finalizer', async () => {
    const live = await api.newWidget({ finalizers: [DEAD, 'example.com/slow'] });
    const { status, body: ending } = await api.delete(live);
    expect([status, typeof ending.metadata.deletionTimestamp]).to.eql([200, 'string']);
    const patch = async (metadata) => (await api.patch(live, { metadata })).status;
    expect(await patch({ ...guard(live), finalizers: [] }), 'an old version').to.equal(409);
    expect(await patch({ ...guard(ending), uid: 'another', finalizers: [] }), 'another uid').to.equal(422);
    expect(await patch({ finalizers: ['example.com/new'] }), 'a new finalizer').to.equal(422);
    expect(await patch({ ...guard(ending), finalizers: [DEAD] })).to.equal(200);
    expect((await api.get(live)).metadata.finalizers).to.eql([DEAD]);
    const last = await api.patch(live, { metadata: { finalizers: [] } });
    expect([last.status, last.body.metadata.finalizers ?? []], 'the last reply').to.eql([200, []]);
    expect(await api.get(live)).to.equal(undefined);
  });

  it('sets and removes one annotation under guard, and leaves the others', async () => {
    const old = await api.newWidget({ annotations: { other: 'stays' } });
    const key = 'notice.kubesweep.io/contract';
    const annotate = (version, text) =>
      api.patch(old, { metadata: { ...guard(version), annotations: { [key]: text } } });
    const { body: noticed } = await annotate(old, '{}');
    expect(noticed.metadata.annotations).to.eql({ other: 'stays', [key]: '{}' });
    expect((await annotate(old, null)).status).to.equal(409);
    expect((await annotate(noticed, null)).body.metadata.annotations).to.eql({ other: 'stays' });
  });

  it('stores and lists a freeze that ends on a date that does not exist', async () => {
    const spec = { reason: 'a slip', until: '2030-13-01T00:00:00Z' };
    const freeze = await api.create(manifest('kubesweep.io/v1', 'CleanupFreeze', undefined, 'contract', { spec }));
    const { body } = await api.send('list', collectionOf(freeze));
    expect(body.items.map((item) => item.spec)).to.eql([spec]);
    await api.delete(freeze);
  });

  async function deleteOwner(propagationPolicy, more) {
    const owner = await api.newWidget();
    const part = await api.create(
      gadget(owner.metadata.namespace, 'g', { ownerReferences: [ownedBy(owner)], ...more }),
    );
    await collectorCaughtUp(api, kinds.Gadget);
    expect(await api.get(part)).to.eql(part);
    await api.delete(owner, { propagationPolicy });
    return { owner, part };
  }

  async function expectHeldUntilReleased(holder, held) {
    const ending = async (object) => expect((await api.get(object)).metadata).to.have.property('deletionTimestamp');
    await eventually(() => ending(holder));
    await consistently(() => ending(held), 1000);
    const { finalizers } = (await api.get(held)).metadata;
    await api.patch(holder, release);
    await api.gone(held);
    return finalizers;
  }

  it('lets an owner go first in the background, and then its dependents', async () => {
    const { owner, part } = await deleteOwner('Background');
    expect(await api.get(owner)).to.equal(undefined);
    await api.gone(part);
  });

  it('holds an owner in the foreground until its dependents are gone', async () => {
    const { owner, part } = await deleteOwner('Foreground', { finalizers: [DEAD] });
    expect(await expectHeldUntilReleased(part, owner)).to.eql(['foregroundDeletion']);
  });

  it('leaves orphans without an owner', async () => {
    const { owner, part } = await deleteOwner('Orphan');
    await api.gone(owner);
    expect((await api.get(part)).metadata).to.not.have.any.keys('ownerReferences', 'deletionTimestamp');
  });

  it('holds a namespace, without a finalizer in its metadata, until its contents are gone', async () => {
    const held = await api.newWidget({ finalizers: [DEAD] });
    const home = namespace(held.metadata.namespace);
    await api.delete(home, { propagationPolicy: 'Background' });
    const late = widget(home.metadata.name, 'late');
    await eventually(async () =>
      expect((await api.send('create', collectionOf(late), { body: late })).status).to.equal(403),
    );
    expect(await expectHeldUntilReleased(held, home)).to.equal(undefined);
  });

  it("replaces a policy's status under guard, and counts only edits of its spec as generations", async () => {
    const created = await api.create(policy('contract', { targets: [kinds.Widget], namespaces: ['*'], ttl: '1h' }));
    const { body: first } = await api.putStatus(created, { deleted: 1, matched: 2 });
    expect((await api.putStatus(created, { deleted: 9 })).status).to.equal(409);
    const { body: second } = await api.putStatus(first, { deleted: 2 });
    expect(second).to.deep.include({ spec: created.spec, status: { deleted: 2 } });
    expect(guard((await api.putStatus(second, { deleted: 2 })).body), 'a write without change').to.eql(guard(second));
    expect((await api.patch(created, touch)).body.metadata.generation).to.equal(1);
    const { body: edited } = await api.patch(created, { spec: { ttl: '2h' } });
    expect([edited.metadata.generation, edited.status]).to.eql([2, { deleted: 2 }]);
    await api.delete(created);
    // Kubernetes 1.30 reports the missing object as a failed precondition on its uid.
    expect((await api.putStatus(edited, { deleted: 3 })).status).to.be.oneOf([404, 409]);
    expect(await api.get(created)).to.equal(undefined);
  });

  it('records who last changed an annotation, unless the object was created with nothing but a name', async () => {
    async function managersAfter(object, ...writes) {
      for (const [manager, note] of writes) {
        const path = `${collectionOf(object)}/${object.metadata.name}?fieldManager=${manager}`;
        const headers = { 'Content-Type': 'application/merge-patch+json' };
        await api.send('patch', path, { headers, body: { metadata: { annotations: { note } } } });
      }
      return managersOf(await api.get(object), ...metadataField('annotations', 'note'));
    }
    const tracked = await api.newWidget({ spec: { size: 1 } });
    expect(await managersAfter(tracked, ['one', 'a'], ['other', 'a'])).to.eql(['one']);
    expect(await managersAfter(tracked, ['one', null], ['other', 'a'])).to.eql(['other']);
    expect(await managersAfter(await api.newWidget(), ['one', 'a'])).to.eql([]);
  });

  it('records when a manager last added or changed something', async () => {
    const { metadata } = await api.newWidget({ spec: { size: 1 } });
    const [{ time }] = metadata.managedFields;
    expect(Date.parse(time) - Date.parse(metadata.creationTimestamp)).to.be.within(-1000, 1000);
  });

  it('takes an event once under each name', async () => {
    const involvedObject = { apiVersion: 'kubesweep.io/v1', kind: 'CleanupPolicy', name: 'contract' };
    const event = { ...manifest('v1', 'Event', 'default', 'once'), involvedObject, reason: 'Swept' };
    await api.create(event);
    expect((await api.send('create', collectionOf(event), { body: event })).status).to.equal(409);
  });
}
