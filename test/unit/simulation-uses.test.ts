import { expect } from 'chai';
import { explore } from '../simulation/explore.ts';
import { useHistory } from '../simulation/histories.ts';
import { MANAGED_BY } from '../simulation/references.ts';
import { idle, later, leave, playSettled, playUses, provide, refuse, use } from '../simulation/use-scripts.ts';
import { kinds } from '../support/fixtures.ts';
import { usable } from '../support/uses.ts';

const SEED = 1;
const HISTORIES = 60;
const DEAD = 'example.com/dead';

const silence = (kind) => ({ do: 'stall', kind, delay: Infinity });
const disturb = (verb, times, fault, kind) => ({ do: 'disturb', verb, times, fault, kind });
const selector = { matchLabels: { env: 'test' } };
const labelled = { metadata: { labels: selector.matchLabels } };

const play = playSettled;
/** Without `keepInUse`, an object has no first minute. */
const playByDefault = (spec, parts) => playUses({ keepInUse: undefined, ...spec }, parts);
const reasonsIn = (statuses) => statuses.map(({ conditions }) => conditions[0].reason);

describe('a use in a simulated cluster', () => {
  for (const kind of ['Pod', 'StatefulSet', 'Ingress', 'Widget', 'Gizmo']) {
    it(`by the kind ${kind} keeps its object, which goes once that ends`, async () => {
      const objects = [provide('a'), provide('b'), use(kind, 'a'), use(kind, 'b', { name: 'web', lasts: 4000 })];
      const { left, statuses } = await play({}, { objects });
      expect(left).to.eql(['a']);
      expect(statuses.at(-1)).to.deep.include({ keptBy: { InUse: 1 }, deleted: 1 });
    });
  }

  it('does not count if the policy ignores its kind, which need not be readable', async () => {
    const objects = [provide('a'), use('Pod', 'a'), use('Widget', 'a')];
    const faults = [refuse('Widget', 403, 100_000)];
    const { statuses } = await play({ ignoreUsesBy: [kinds.Pod, kinds.Widget] }, { objects, faults });
    expect(statuses.at(-1)).to.include({ deleted: 1 });
    expect(reasonsIn(statuses)).not.to.include('Forbidden');
  });

  it('is none if the object owns the resource that names it', async () => {
    const { left } = await play({}, { objects: [provide('a'), use('Widget', 'a', { isReport: true })] });
    expect(left).to.eql([]);
  });

  it("is shown by an operator's label", async () => {
    const change = { metadata: { labels: { [MANAGED_BY]: 'shop-operator' } } };
    expect((await play({}, { objects: [provide('a', { change }), provide('b')] })).left).to.eql(['a']);
  });

  it("is shown by the name of a StatefulSet's claim", async () => {
    const claims = ['data-db-7', 'data-db-old'].map((name) => provide(name, { kind: 'PersistentVolumeClaim' }));
    const objects = [...claims, use('StatefulSet', 'data-db-0')];
    expect((await play({}, { objects }, usable.PersistentVolumeClaim)).left).to.eql(['data-db-7']);
  });

  it('keeps a Namespace that holds it, or that it names', async () => {
    const objects = [
      use('Pod', 'a'),
      use('Gizmo', 'pr-2'),
      ...['pr-2', 'pr-3'].map((namespace) => use('Pod', 'a', { namespace, lasts: 300 })),
    ];
    const { statuses } = await play({}, { objects }, kinds.Namespace);
    expect(statuses.at(-1)).to.deep.include({ keptBy: { InUse: 2 }, deleted: 1 });
  });

  it('outlasts the replacement of its Pod', async () => {
    const objects = [provide('a'), use('Pod', 'a')];
    const { left } = await playByDefault({}, { objects, steps: [later(2000, leave), later(3000, use('Pod', 'a'))] });
    expect(left).to.eql(['a']);
  });

  it('keeps a finalizer on its object until it ends', async () => {
    const finalizers = { remove: [{ name: DEAD, after: '1s' }] };
    const objects = [provide('a', { finalizers: [DEAD] }), use('Pod', 'a'), { do: 'handle', pick: 0 }];
    expect((await play({ finalizers }, { objects })).left).to.eql(['a']);
    expect((await play({ finalizers }, { objects, steps: [later(5000, leave)] })).counts).to.include({ releases: 1 });
  });
});

describe('the search for users in a simulated cluster', () => {
  it('finds a custom resource that came just before the deadline, and after the last search', async () => {
    const objects = [provide('a', { dueIn: 5 }), provide('b', { dueIn: 6 })];
    expect((await play({}, { objects, steps: [later(5800, use('Widget', 'b'))] })).left).to.eql(['b']);
  });

  it('is made anew for an object that has long been due', async () => {
    const steps = [later(2000, use('Widget', 'a')), later(0, use('Widget', 'b', { name: 'web' }))];
    const parts = { objects: [provide('a'), provide('b')], steps };
    expect((await play({ limits: { deletesPerMinute: 10 } }, parts)).left).to.have.length(1);
  });

  it('finds a resource of a kind that came just before the deadline', async () => {
    const parts = { faults: [{ do: 'uninstall' }], steps: [later(4800, use('Gizmo', 'a'))] };
    expect((await play({}, { ...parts, dueIn: 5 })).left).to.eql(['a']);
  });

  it('finds a resource of a kind that was uninstalled a moment ago, and is back', async () => {
    const steps = [later(900, { do: 'uninstall' }), later(1000, use('Gizmo', 'a'))];
    expect((await play({}, { dueIn: 2, steps })).left).to.eql(['a']);
  });

  it('does not rest on a read of discovery that was under way at the deadline', async () => {
    const steps = [later(1000, disturb('get', 1, { reply: 4000 })), later(11_000, use('Gizmo', 'a'))];
    expect((await play({}, { dueIn: 13, faults: [{ do: 'uninstall' }], steps })).left).to.eql(['a']);
  });

  for (const kind of ['Pod', 'Ingress']) {
    it(`finds what a silent watch of the kind ${kind} has missed`, async () => {
      const steps = [later(1000, silence(kind)), later(0, use(kind, 'a'))];
      expect((await play({}, { dueIn: 5, steps })).left).to.eql(['a']);
    });
  }

  it('finds a Pod that a silent watch has missed, while the use by the one before it lingers', async () => {
    const objects = [provide('a'), use('Pod', 'a')];
    const steps = [
      later(1000, leave),
      later(100, silence('Pod')),
      later(0, use('Pod', 'a')),
      later(4000, provide('b')),
    ];
    expect((await playByDefault({}, { objects, steps })).left).to.eql(['a']);
  });

  it('finds a Pod that a silent watch has missed, for an object that is matched only after a search', async () => {
    const objects = [provide('a', { isUnlabelled: true }), provide('b')];
    const match = { do: 'handle', pick: 0, change: labelled };
    const steps = [later(1000, silence('Pod')), later(0, use('Pod', 'a')), later(4500, match)];
    expect((await playByDefault({ ttl: '5s', selector }, { objects, steps })).left).to.eql(['a']);
  });

  for (const [kind, status, reason] of [
    ['Pod', 403, 'Forbidden'],
    ['Pod', 500, 'DeleteFailed'],
    ['Widget', 403, 'Forbidden'],
    ['Widget', 500, 'ListFailed'],
  ]) {
    it(`keeps everything while lists of ${kind}s get ${status}, and says so`, async () => {
      const steps = [later(1000, refuse(kind, status, 20_000)), later(20_000, idle)];
      const { left, statuses } = await play({}, { dueIn: 5, steps });
      expect(reasonsIn(statuses)).to.include(reason);
      expect(left).to.eql([]);
    });
  }

  it('counts nothing as due before every kind has been read', async () => {
    const parts = { objects: [provide('a'), use('Widget', 'a')], faults: [refuse('Widget', 403, 8000)] };
    const { statuses } = await play({}, parts);
    expect(statuses.map(({ keptBy }) => keptBy)).to.deep.include({ Unreadable: 1 });
    expect(statuses.filter(({ due }) => due > 0)).to.eql([]);
  });

  it('keeps everything while an aggregated API is down, whether or not that has been noticed', async () => {
    const down = { do: 'apiDown', group: 'example.org', lasts: 20_000 };
    const early = await play({}, { faults: [down] });
    expect(early.statuses.map(({ keptBy }) => keptBy)).to.deep.include({ Unreadable: 1 });
    const late = await play({}, { dueIn: 5, steps: [later(4900, down)] });
    expect(reasonsIn(late.statuses)).to.include('ListFailed');
    expect([...early.left, ...late.left]).to.eql([]);
  });

  it('lists a kind that discovery leaves out, until its list says that it is gone', async () => {
    const omit = { do: 'omit', kind: 'Gizmo', lasts: 100_000 };
    const objects = [provide('a'), use('Gizmo', 'a')];
    expect((await play({}, { objects, steps: [later(1000, omit), later(100_000, idle)] })).left).to.eql(['a']);
    expect((await play({}, { objects, steps: [later(1000, { do: 'uninstall' })] })).left).to.eql([]);
  });

  it('looks inside a Namespace for a kind that discovery leaves out', async () => {
    const parts = {
      objects: [use('Widget', 'a')],
      steps: [later(1000, { do: 'omit', kind: 'Widget', lasts: 100_000 }), later(100_000, idle)],
    };
    expect((await play({}, parts, kinds.Namespace)).counts).not.to.have.property('deletes');
  });

  it('lets writes through at a pace that is as long as a search is good', async () => {
    const objects = [provide('a'), provide('a', { namespace: 'pr-2' })];
    expect((await play({ limits: { deletesPerMinute: 30 } }, { objects })).left).to.eql([]);
  });

  it('lets paced writes through if the custom kinds take longer than the search of a namespace is good', async () => {
    expect((await play({ limits: { deletesPerMinute: 6 } }, { listTime: 3000 })).left).to.eql([]);
  });
});

describe('a Namespace under keepInUse in a simulated cluster', () => {
  it('stays at its tick if something has come into it while it was due', async () => {
    const objects = [use('Gadget', 'a', { lasts: 100 })];
    const steps = [later(30_000, use('Gadget', 'a')), later(60_000, idle)];
    const { counts, statuses } = await play({ schedule: '3 * * * *' }, { objects, steps }, kinds.Namespace);
    expect(statuses.map(({ due }) => due)).to.include(1);
    expect(statuses.at(-1)).to.deep.include({ due: 0, keptBy: { InUse: 1 } });
    expect(counts).not.to.have.property('deletes');
  });
});

describe('a notice under keepInUse in a simulated cluster', () => {
  const brief = use('Pod', 'a', { lasts: 300 });

  it('starts afresh after a use', async () => {
    const { counts } = await play({ notice: '9s' }, { dueIn: 9, steps: [later(1000, brief)] });
    expect(counts).to.include({ notices: 2, deletes: 1 });
  });

  it('starts afresh after a use that was seen while another kind could not be read', async () => {
    const failing = [later(1000, refuse('StatefulSet', 500, 12_000)), later(0, { do: 'expire', kind: 'StatefulSet' })];
    const steps = [...failing, later(1000, brief), later(10_000, idle)];
    const { counts } = await playByDefault({ notice: '9s' }, { steps });
    expect(counts).to.include({ notices: 2, deletes: 1 });
  });

  it('outlasts a crash, and a kind that could not be read', async () => {
    const crash = { do: 'restart', clean: false, downFor: 0 };
    const { counts } = await play(
      { notice: '9s' },
      { dueIn: 9, steps: [later(3000, refuse('Widget', 500, 2000)), later(0, crash)] },
    );
    expect(counts).to.include({ notices: 1, deletes: 1 });
  });
});

// The slow test comes last, since `make mutants` stops at the first failure.
describe('keepInUse in a simulated cluster', () => {
  it('writes only after a fresh search that found no user, counts truly, and takes what is unused', async () => {
    const shrink = !process.env.NO_SHRINK;
    const { failure, figures } = await explore({ seed: SEED, count: HISTORIES, shrink, histories: useHistory });
    if (failure) expect.fail(failure);

    const least = {
      ...{ 'deletes under keepInUse': 60, 'deletes after a use': 25, 'notices after a use': 10 },
      ...{ 'clocks started': 40, 'clocks stopped': 5, 'clocks replayed': 3 },
      ...{ 'releases after a use': 3, 'notices removed': 3, 'gone in time': 10, 'disturbed requests': 100, crashes: 3 },
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });
});
