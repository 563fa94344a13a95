import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { configMap, gadget, kinds, manifest, namespace, ownedBy, widget } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { program } from '../../support/kubesweep.ts';
import { RELEASE, releasedProgram } from '../../support/upgrade/history.ts';
import { measureRun, peakRss } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { OBJECT_BYTES, quick } from '../size.ts';
import { UNLIMITED } from '../stage.ts';
import { watch } from '../watch.ts';
import { eventually } from '../../support/wait.ts';

const OBJECTS = quick ? 400 : 5000;
const NAMESPACE = 'preview';
const TARGET = { atMost: 200 };
const KINDS = [kinds.Widget, kinds.Gadget, kinds.ConfigMap, { apiVersion: 'v1', kind: 'Secret' }];

/** Random, so that compression does not make the record smaller than a real one. */
const payload = () => ({ payload: randomBytes((OBJECT_BYTES * 3) / 4).toString('base64') });

/**
 * A quarter of each kind. Every Widget owns a Secret, which comes back before it and is then handed over. All are
 * applied on the server's side, so that each takes a second write to get its manager back.
 */
async function fill({ api }) {
  await api.create(namespace(NAMESPACE));
  const each = (make) => times(OBJECTS / KINDS.length, (index) => make(`object-${index}`, index));
  const applyAll = (objects) => pMap(objects, (object) => api.apply(object), { concurrency: 16 });
  const owners = await applyAll(each((name) => widget(NAMESPACE, name, { spec: payload() })));
  await applyAll([
    ...each((name) => gadget(NAMESPACE, name, { spec: payload() })),
    ...each((name) => configMap(NAMESPACE, name, { data: payload() })),
    ...each((name, index) =>
      manifest('v1', 'Secret', NAMESPACE, name, { data: payload(), ownerReferences: [ownedBy(owners[index])] }),
    ),
  ]);
}

/** What must be the same afterwards. Owners are found by uid, so a reference to an old one shows. */
async function contentsOf({ api }) {
  const lists = await Promise.all(KINDS.map((kind) => api.list({ ...kind, namespace: NAMESPACE })));
  const objects = lists.flat().filter(({ metadata }) => metadata.name.startsWith('object-'));
  const names = new Map(objects.map(({ kind, metadata }) => [metadata.uid, `${kind}/${metadata.name}`]));
  return objects.map(({ metadata: { uid, ownerReferences }, spec, data }) => ({
    name: names.get(uid),
    owners: ownerReferences?.map((owner) => names.get(owner.uid)),
    body: spec ?? data,
  }));
}

export async function restoring(stage) {
  const cluster = await stage.replace({ audit: false, controllerManagerFlags: UNLIMITED });
  await fill(cluster);
  const before = await contentsOf(cluster);
  assert.equal(before.length, OBJECTS);
  const spec = { targets: [kinds.Namespace], namespaces: [NAMESPACE], ttl: '0s', archive: { keepFor: '1d' } };
  await cluster.enforce('previews', spec);

  const isDeleted = ({ object: { metadata } }) => metadata.name === NAMESPACE && metadata.deletionTimestamp;
  const { ended } = await watch(cluster, '/api/v1/namespaces', isDeleted);
  const start = performance.now();
  const operator = cluster.startOperator();
  const untilDeleted = ((await ended) - start) / 1000;
  await cluster.expectStatus('previews', { deleted: 1 });
  const peak = peakRss(operator);
  assert.deepEqual(await contentsOf(cluster), []);

  await operator.stop('SIGKILL');

  async function restoreWith(build) {
    const measured = await measureRun([build, '--kubeconfig', cluster.kubeconfig, 'restore', `ns/${NAMESPACE}`]);
    const after = await contentsOf(cluster);
    assert.equal(after.length, OBJECTS, 'objects that came back');
    after.forEach((object, index) => assert.deepEqual(object, before[index]));
    await cluster.api.delete(namespace(NAMESPACE));
    await eventually(async () => assert(!(await cluster.api.get(namespace(NAMESPACE)))));
    return measured;
  }
  const released = await releasedProgram();
  const { peaks, seconds, formerly } = await rounds(
    async () => {
      const [old, current] = [await restoreWith(released), await restoreWith(program)];
      return { peaks: current.peak, seconds: current.seconds, formerly: old.seconds };
    },
    quick ? 1 : 3,
  );

  const what = `a Namespace of ${figure(OBJECTS)} objects`;
  return [
    row(`Peak RSS, saving ${what}`, [peak], 'MiB', TARGET),
    row('From the start until that Namespace is saved and its DELETE accepted', [untilDeleted], 's'),
    row(`Peak RSS of restore, ${what}`, peaks, 'MiB', TARGET),
    row('Restoring that Namespace', seconds, 's', { baseline: { name: RELEASE.name, samples: formerly }, atMost: 1 }),
  ];
}
