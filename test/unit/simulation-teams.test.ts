import { expect } from 'chai';
import { explore } from '../simulation/explore.ts';
import { teamHistory } from '../simulation/histories.ts';
import { marked } from '../simulation/scripts.ts';
import { Simulation } from '../simulation/simulation.ts';
import { kinds } from '../support/fixtures.ts';

const SEED = 1;
const HISTORIES = 60;

const sweeping = (spec) => ({ targets: [kinds.Widget], ttl: '0s', ...spec });
const enforce = (spec, more) => ({ do: 'enforce', spec: sweeping(spec), ...more });
const apply = (namespaces, spec, name = 'first') => ({ do: 'apply', name, spec: sweeping({ namespaces, ...spec }) });
const create = (name, more) => ({ do: 'create', kind: 'Widget', namespace: 'pr-1', name, ...more });
const lasting = (name, ttl) => create(name, { change: { metadata: { annotations: { 'kubesweep.io/ttl': ttl } } } });
const after = (wait, step) => ({ wait, ...step });
const revoke = (more) => ({ do: 'revoke', ...more });
const loseList = revoke({ verbs: ['list'], lasts: 8000 });

/** Plays a history that chance seldom finds. `statuses` are those that its policies have shown. */
async function play(policies, parts) {
  const simulation = new Simulation({
    hasTeams: true,
    policies,
    objects: [create('a')],
    faults: [],
    steps: [],
    ...parts,
  });
  await simulation.play();
  const { store, figures } = simulation;
  const statuses = store.log.flatMap(({ type, object }) => (type === 'MODIFIED' && object.status) || []);
  return {
    counts: figures.counts,
    left: store.snapshot('Widget').map(({ metadata }) => metadata.name),
    statuses,
    reasons: statuses.map(({ conditions }) => conditions[0].reason),
  };
}

describe("a team's policy in a simulated cluster", () => {
  it('stays Forbidden when a check of its right, sent before it lost that, times out', async () => {
    const slowLists = { do: 'disturb', verb: 'list', times: 6, fault: { reply: 13_000 } };
    const { reasons } = await play([enforce({ schedule: '1 * * * *', limits: { haltAbove: 2 } }), apply(['pr-1'])], {
      objects: [],
      steps: [after(2500, slowLists), after(0, create('a')), after(0, revoke())],
    });
    expect(reasons).to.include('Forbidden').and.not.include('ListFailed');
  });

  it('acts as its account, in its namespace, and leaves nothing behind', async () => {
    const { counts, left } = await play([enforce()], {
      objects: [create('a'), create('b', { namespace: 'pr-2' }), lasting('c', '1h')],
    });
    expect(counts).to.include({ 'team deletes': 1 });
    expect(left).to.eql(['b', 'c']);
  });

  it('reads nothing in a protected namespace', async () => {
    const namespace = 'kube-system';
    const { left, reasons } = await play([enforce({}, { namespace })], { objects: [create('a', { namespace })] });
    expect([left, reasons]).to.eql([['a'], ['InvalidSpec']]);
  });

  it('reads nothing if it names a cluster-scoped kind', async () => {
    const { left, reasons } = await play([enforce({ targets: [kinds.Widget, kinds.Namespace] })]);
    expect([left, reasons]).to.eql([['a'], ['InvalidSpec']]);
  });
});

describe('a right that a team loses in a simulated cluster', () => {
  it('stops the write for an object that it had listed', async () => {
    const { counts } = await play([enforce({ ttl: '5s' })], { steps: [after(2000, loseList)] });
    expect(counts).to.include({ 'team deletes': 1 });
  });

  it('is asked about again after a second, though the watch has shown nothing', async () => {
    const objects = [create('a'), lasting('b', '6s')];
    expect((await play([enforce()], { objects, steps: [after(4000, loseList)] })).counts).to.include({
      'team deletes': 2,
    });
  });

  it('stops the write for an object that came within that second', async () => {
    const steps = [after(5100, create('b')), after(200, loseList), after(0, create('c'))];
    expect((await play([enforce()], { steps })).counts).to.include({ 'team deletes': 3 });
  });

  it('keeps out of status what the open watch shows', async () => {
    const steps = [after(3000, revoke()), after(0, create('b'))];
    const { statuses, reasons } = await play([enforce({ ttl: '1h' })], { steps });
    expect(statuses.map(({ matched }) => matched)).to.eql([1, 0]);
    expect(reasons).to.eql(['Active', 'Forbidden']);
  });

  it('shows within 30 s though nothing changes', async () => {
    const { counts } = await play([enforce({ ttl: '1h' })], { steps: [after(1000, revoke())] });
    expect(counts).to.include({ 'Forbidden in time': 1 });
  });
});

describe('a CleanupPolicy with Roles in a simulated cluster', () => {
  const confine = { do: 'confine' };
  const objects = [create('a'), create('b', { namespace: 'pr-2' })];

  it('sweeps each of its namespaces', async () => {
    expect((await play([confine, apply(['pr-1', 'pr-2'])], { objects })).counts).to.include({
      'writes under Roles': 2,
    });
  });

  it('judges a cascade again when it falls back on Roles for a kind that another policy reads already', async () => {
    const { statuses } = await play([confine, apply(['pr-1'])], {
      listTime: 1200,
      objects: [
        create('owner', { kind: 'Gadget', change: marked('keep', 'true') }),
        create('dependent', { owner: 0, change: marked('ttl', 'forever') }),
      ],
      steps: [after(1000, apply(['pr-1'], { targets: [kinds.Widget, kinds.Gadget] }, 'second'))],
    });
    expect(statuses.at(-1)).to.include({ waiting: 2, kept: 0 });
  });
});

// The slow test comes last, since `make mutants` stops at the first failure.
describe('teams in a simulated cluster', () => {
  it('keep every promise beside CleanupPolicies, with no more than their rights', async () => {
    const shrink = !process.env.NO_SHRINK;
    const { failure, figures } = await explore({ seed: SEED, count: HISTORIES, shrink, histories: teamHistory });
    if (failure) expect.fail(failure);

    const least = {
      ...{ 'team deletes': 30, 'team releases': 5, 'team notice patches': 5, 'writes under Roles': 15 },
      ...{ 'gone in time': 30, 'disturbed requests': 20, 'Forbidden in time': 1 },
    };
    for (const [name, count] of Object.entries(least)) expect(figures.counts[name], name).to.be.at.least(count);
  });
});
