import { expect } from 'chai';
import fc from 'fast-check';
import { ARGO_CD, CRD_CLEANUP } from '../simulation/controllers.ts';
import { marked } from '../simulation/scripts.ts';
import { keyOf, timestamp } from '../simulation/store.ts';
import { inWorld } from '../simulation/world.ts';
import { crd, gadget, kinds, manifest, namespace, ownedBy, policy, teamPolicy, widget } from '../support/fixtures.ts';

/*
 * The model's own controllers carry out what a DELETE takes along. Nothing here works a cascade out: it only looks at what
 * is left, so it shares no mistake with the operator.
 */

const TARGETS = {
  ...{ Widget: kinds.Widget, Gadget: kinds.Gadget, Namespace: kinds.Namespace },
  PersistentVolumeClaim: { apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
  Application: { apiVersion: 'argoproj.io/v1', kind: 'Application' },
  CustomResourceDefinition: { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
};
const MEMBERS = { ...TARGETS, Secret: { apiVersion: 'v1', kind: 'Secret' }, Pod: kinds.Pod };
const HOMES = ['pr-1', 'pr-2'];
const DUE_AFTER = 4000;

const oneOf = fc.constantFrom;
const mark = oneOf(...Array(9).fill(undefined), 'keep', 'not-before', 'ttl');
const index = fc.nat(11);

const cluster = fc.record({
  objects: fc.array(
    fc.record({
      kind: oneOf('Widget', 'Widget', 'Gadget', 'Gadget', 'Secret', 'Pod', 'PersistentVolumeClaim', 'Application'),
      home: oneOf('pr-1', ...HOMES),
      owners: fc.uniqueArray(index, { maxLength: 2 }),
      resources: fc.array(index, { maxLength: 3 }),
      isSpared: oneOf(false, false, false, true),
      reclaim: oneOf('Delete', 'Delete', 'Retain'),
      mark,
      volumeMark: oneOf(undefined, 'keep', 'not-before'),
    }),
    { minLength: 3, maxLength: 12, size: 'max' },
  ),
  hasMarkedHome: oneOf(false, false, false, true),
  policies: fc.array(
    fc.record({ kind: oneOf(...Object.keys(TARGETS)), propagationPolicy: oneOf('Background', 'Foreground', 'Orphan') }),
    { minLength: 1, maxLength: 3 },
  ),
  marksComeLate: fc.boolean(),
});

/** Gives each object that is to be marked, with its mark. */
function populate(store, { objects, hasMarkedHome }) {
  const homes = HOMES.map((name) => store.create(namespace(name)));
  const definition = crd('example.com/v1', 'Gadget');
  store.create({ ...definition, metadata: { ...definition.metadata, finalizers: [CRD_CLEANUP] } });
  const made = objects.map(({ kind, home, isSpared }, at) => {
    const annotations = isSpared ? { 'argocd.argoproj.io/sync-options': 'Delete=false' } : undefined;
    return store.create(manifest(MEMBERS[kind].apiVersion, kind, home, `object-${at}`, { annotations }));
  });
  const marks = hasMarkedHome ? [[homes[1], 'keep']] : [];
  for (const [at, { kind, home, owners, resources, reclaim, mark, volumeMark }] of objects.entries()) {
    const others = (picks) => picks.flatMap((pick) => (pick === at ? [] : (made[pick] ?? [])));
    const ownerReferences = others(owners)
      .filter(({ metadata }) => metadata.namespace === home)
      .map((owner) => ownedBy(owner, { controller: false, blockOwnerDeletion: false }));
    store.patch(made[at], { metadata: { ownerReferences } });
    if (mark) marks.push([made[at], mark]);
    if (kind === 'Application') {
      const listed = others(resources).map(({ apiVersion, kind, metadata: { namespace, name } }) => ({
        ...{ group: apiVersion.split('/').at(-2), kind, namespace, name },
      }));
      store.patch(store.get(made[at]), { metadata: { finalizers: [ARGO_CD] }, status: { resources: listed } });
    } else if (kind === 'PersistentVolumeClaim') {
      const { name, uid } = made[at].metadata;
      const spec = { claimRef: { namespace: home, name, uid }, persistentVolumeReclaimPolicy: reclaim };
      const volume = store.create(manifest('v1', 'PersistentVolume', undefined, name, { spec }));
      if (volumeMark) marks.push([volume, volumeMark]);
    }
  }
  return marks;
}

function specOf({ kind, propagationPolicy }) {
  const reach = kind === 'CustomResourceDefinition' ? { names: ['*'] } : { namespaces: ['pr-*'] };
  return {
    targets: [TARGETS[kind]],
    ttl: `${DUE_AFTER / 1000}s`,
    cascadeKinds: [kinds.any],
    keepInUse: false,
    propagationPolicy,
    ...reach,
  };
}

function play(given, figures) {
  return inWorld({ hasUses: true, hasCascades: true }, async ({ clock, store, start }) => {
    const marks = populate(store, given);
    const values = { keep: 'true', ttl: 'forever', 'not-before': timestamp(clock.now + 3_600_000) };
    const setMarks = (valueOf) => {
      for (const [object, mark] of marks) {
        store.patch(store.get(object), { metadata: { annotations: { [`kubesweep.io/${mark}`]: valueOf(mark) } } });
      }
    };
    const isThere = (object) => store.get(object) && !store.get(object).metadata.deletionTimestamp;
    const isInMarkedHome = ({ metadata }) => given.hasMarkedHome && metadata.namespace === HOMES[1];
    const promised = [...marks.map(([object]) => object), ...store.all().filter(isInMarkedHome)];
    const targeted = given.policies.map(({ kind }) => kind);
    const matched = store
      .all()
      .filter(({ kind, metadata }) => targeted.includes(kind) && !/^(default|kube-)/.test(metadata.name));

    if (!given.marksComeLate) setMarks((mark) => values[mark]);
    for (const [at, one] of given.policies.entries()) store.create(policy(`policy-${at}`, specOf(one)));
    start();
    await clock.run(DUE_AFTER - 1500);
    setMarks((mark) => values[mark]);
    await clock.run(30_000);
    expect(promised.filter((object) => !isThere(object)).map(keyOf), 'marked, and gone').to.eql([]);

    const isHeldByOthers = (object) => isThere(object) && !promised.some((one) => keyOf(one) === keyOf(object));
    for (const { kind } of matched.filter(isHeldByOthers)) figures.add(`${kind} kept`);
    for (const { kind } of matched.filter((object) => !isThere(object))) figures.add(`${kind} deleted`);
    setMarks(() => null);
    await clock.run(60_000, () => !matched.some(isThere));
    expect(matched.filter(isThere).map(keyOf), 'expired, and left a minute after the last mark').to.eql([]);
  });
}

describe('cascades in a simulated cluster', () => {
  it('lose nothing that is marked, through owners, claims, Namespaces, CRDs or Applications, and go once nothing is', async () => {
    const figures = new Set();
    const [seed, numRuns] = [process.env.SEED ?? 27, process.env.HISTORIES ?? 200].map(Number);
    const holds = fc.asyncProperty(cluster, (given) => play(given, figures));
    await fc.assert(holds, {
      seed,
      numRuns,
      unbiased: true,
      endOnFailure: !!process.env.NO_SHRINK,
      includeErrorInReport: true,
    });
    expect([...figures]).to.have.members(Object.keys(TARGETS).flatMap((kind) => [`${kind} kept`, `${kind} deleted`]));
  });

  /** Plays a cluster that chance seldom finds, under one policy on the kind of its first object. */
  function playOne(objects, more) {
    const policies = [{ kind: objects[0].kind, propagationPolicy: 'Background' }];
    const full = objects.map((object) => ({ home: 'pr-1', owners: [], resources: [], ...object }));
    return play({ objects: full, policies, ...more }, new Set());
  }

  it('spare what an Application deployed to a marked namespace', () =>
    playOne(
      [
        { kind: 'Application', resources: [1] },
        { kind: 'Widget', home: 'pr-2' },
      ],
      { hasMarkedHome: true },
    ));

  it('spare a marked dependent whose two owners fall due together', () =>
    playOne([{ kind: 'Widget' }, { kind: 'Widget' }, { kind: 'Gadget', owners: [0, 1], mark: 'keep' }]));

  it("are searched under a team's policy, which watches none of them", () =>
    inWorld({ hasUses: true, hasCascades: true, hasTeams: true }, async ({ clock, store, start }) => {
      store.create(namespace('team'));
      const [owner, other] = ['owner', 'other'].map((name) => store.create(widget('team', name)));
      const dependent = store.create(gadget('team', 'dependent', { ownerReferences: [ownedBy(owner)] }));
      const stored = store.create(teamPolicy('team', 'own', { targets: [kinds.Widget], ttl: '1m' }));
      start();
      await clock.run(45_000);
      store.patch(dependent, marked('keep', 'true'));
      await clock.run(60_000);
      expect([owner, dependent, other].map((one) => store.get(one) !== undefined)).to.eql([true, true, false]);
      expect(store.get(stored).status.keptBy).to.eql({ KeepMark: 1 });
    }));

  it('that could not be searched in a dry run are no failure once they can be', () =>
    inWorld({ hasUses: true, hasCascades: true, hasTeams: true }, async ({ clock, store, start }) => {
      for (const object of [namespace('team'), widget('team', 'owner')]) store.create(object);
      const stored = store.create(teamPolicy('team', 'own', { targets: [kinds.Widget], ttl: '10s', dryRun: true }));
      let fault = { status: 500 };
      start(({ request }) => (request.as && request.path.includes('/gadgets') ? fault : undefined));
      await clock.run(60_000);
      expect(store.get(stored).status).to.include({ failed: 1, due: 0 });
      fault = undefined;
      await clock.run(600_000);
      expect(store.get(stored).status).to.include({ failed: 0, due: 1 });
    }));

  it("spare an object that is marked as its step's DELETE arrives, though no watch shows that", () =>
    inWorld({ hasUses: true, hasCascades: true }, async ({ clock, store, start }) => {
      store.create(namespace('pr-1'));
      const database = store.create(widget('pr-1', 'database'));
      const teardown = { steps: [{ targets: [kinds.Widget] }] };
      store.create(policy('previews', { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '10s', teardown }));
      const transport = start();
      const sent = [];
      transport.on('arriving', ({ request }) => {
        if (request.verb !== 'delete' || sent.push(request) > 1) return;
        for (const watch of transport.watches) transport.stall(watch, 30_000);
        store.patch(database, marked('keep', 'true'));
      });
      await clock.run(60_000);
      expect(sent).to.have.length(1);
      expect(store.get(database)).not.to.equal(undefined);
    }));
});
