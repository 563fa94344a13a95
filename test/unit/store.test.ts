import { expect } from 'chai';
import fc from 'fast-check';
import { STATES } from '../../src/api/status.ts';
import { sumUp } from '../../src/cache/counts.ts';
import { Store } from '../../src/cache/store.ts';
import { evaluationOf } from '../../src/cache/view.ts';
import { dueAt } from '../../src/policy/evaluate/expiry.ts';
import { HOUR, MINUTE } from '../../src/runtime/duration.ts';
import { viewFor, storeWith, stored, T0, timeAt, WIDGET } from '../support/store.ts';

const bornAt = (name, offset, more) => stored(name, { creationTimestamp: timeAt(offset), ...more });

describe('Store', () => {
  it('moves an object from waiting through due and pending to stuck, each at its very moment', () => {
    const { observe, advanceTo, stateOf, ask, store } = storeWith({ ttl: '1h' });
    const object = stored('w');
    const stateAt = (offset) => (advanceTo(offset), stateOf(object));
    observe(object);
    expect([stateAt(HOUR - 1), stateAt(HOUR)]).to.eql(['waiting', 'due']);
    ask(object);
    expect([stateAt(HOUR + 5 * MINUTE - 1), stateAt(HOUR + 5 * MINUTE)]).to.eql(['pending', 'stuck']);
    expect(store.nextWakeUp).to.equal(Infinity);
  });

  it('knows the next deadline as objects come, are renewed, leave and fall due', () => {
    const { observe, forget, advanceTo, store, view } = storeWith({ ttl: '1h', warnBefore: '30m' });
    const next = () => (store.nextDeadline(view) - T0) / MINUTE;
    expect(next()).to.equal(Infinity);
    observe(bornAt('c', -10 * MINUTE), bornAt('a', -50 * MINUTE), bornAt('b', -40 * MINUTE));
    expect(next()).to.equal(10);
    observe(bornAt('a', -50 * MINUTE, { annotations: { 'kubesweep.io/renewed': timeAt(0) } }));
    expect(next()).to.equal(20);
    forget(stored('b'));
    expect(next()).to.equal(50);
    advanceTo(50 * MINUTE);
    expect(next()).to.equal(60);
  });

  it('knows the next deadline among thousands, as they leave in any order', () => {
    const minutes = fc.array(fc.nat(900), { minLength: 1500, maxLength: 1500 });
    const property = fc.property(minutes, fc.boolean(), (ages, oldestFirst) => {
      const { observe, forget, store, view } = storeWith({ ttl: '1000m' });
      const left = ages.map((age, index) => ({ age, object: bornAt(`w${index}`, -age * MINUTE) }));
      observe(...left.map(({ object }) => object));
      if (oldestFirst) left.sort((a, b) => a.age - b.age);
      for (; left.length > 0; forget(left.pop().object)) {
        expect(store.nextDeadline(view)).to.equal(T0 + (1000 - Math.max(...left.map(({ age }) => age))) * MINUTE);
      }
      expect(store.nextDeadline(view)).to.equal(Infinity);
    });
    fc.assert(property, { seed: 7, numRuns: 6 });
  });

  it('asks for no reconcile at a renewal, unless the next deadline has been read since the last', () => {
    const { observe, store, view } = storeWith({ ttl: '1h' }, { enqueue() {} });
    const object = stored('w');
    observe(object);
    view.takeChanges();
    const asksAtRenewal = (minutes) => {
      const annotations = { 'kubesweep.io/renewed': timeAt(-minutes * MINUTE) };
      observe(stored('w', { ...object.metadata, creationTimestamp: timeAt(-50 * MINUTE), annotations }));
      return view.takeChanges() !== undefined;
    };
    store.nextDeadline(view);
    expect([asksAtRenewal(30), asksAtRenewal(20)]).to.eql([true, false]);
    store.nextDeadline(view);
    expect(asksAtRenewal(10)).to.equal(true);
  });

  it("finds a small policy's next deadline without looking at the objects of the others", () => {
    const store = new Store();
    const collection = store.collection(WIDGET);
    const [large, small] = [viewFor({ ttl: '1h' }), viewFor({ ttl: '2h', names: ['few-*'] })];
    store.assign(collection, [large, small], T0);
    store.setNamespace('ci', { name: 'ci' }, T0);
    for (const object of [stored('other'), stored('few-1'), bornAt('few-2', -MINUTE)]) {
      store.observe(collection, object, T0);
    }
    Object.defineProperty(collection.find(stored('other').metadata), 'evaluations', { get: expect.fail });
    store.forget(collection, stored('few-2').metadata, T0);
    expect(store.nextDeadline(small)).to.equal(T0 + 2 * HOUR);
  });

  describe('through a relist', () => {
    it('forgets what a list did not show only once that list is whole', () => {
      const { observe, counts, store, collection, view } = storeWith({ ttl: '1h' });
      observe(stored('a'), stored('b'));
      store.beginList(collection);
      observe(stored('b'));
      store.beginList(collection);
      observe(stored('a'));
      expect([counts().matched, view.listed]).to.eql([2, false]);
      store.endList(collection, T0);
      expect([counts().matched, view.listed]).to.eql([1, true]);
      expect(collection.find(stored('b').metadata)).to.equal(undefined);
    });

    it('confirms a deletion once, when the name has passed to a new uid', () => {
      const { observe, ask, forget, stateOf, store, collection } = storeWith({ ttl: '1h' });
      const [old, successor] = [bornAt('w', -HOUR), stored('w', { uid: 'new' })];
      let deleted = 0;
      observe(old);
      ask(old).credit(() => deleted++);
      store.beginList(collection);
      observe(successor);
      expect(deleted).to.equal(0);
      store.endList(collection, T0);
      forget(old);
      expect([deleted, stateOf(successor)]).to.eql([1, 'waiting']);
    });

    it('does not take an object that stopped matching for one that is gone', () => {
      const { observe, ask, forget } = storeWith({ ttl: '0s', selector: { matchLabels: { a: 'b' } } });
      const object = stored('w', { labels: { a: 'b' } });
      let deleted = 0;
      observe(object);
      ask(object).credit(() => deleted++);
      observe(stored('w', { deletionTimestamp: timeAt(0) }));
      expect(deleted).to.equal(0);
      forget(object);
      expect(deleted).to.equal(1);
    });
  });

  describe('as namespaces change', () => {
    it('holds an object back until its namespace is known, and while that has a keep mark', () => {
      const { observe, setNamespace, stateOf } = storeWith({ ttl: '0s' });
      const object = stored('w', { namespace: 'new' });
      observe(object);
      expect(stateOf(object)).to.equal('waiting');
      setNamespace('new', { keepMark: 'kubesweep.io/keep' });
      expect(stateOf(object)).to.equal('KeepMark');
      setNamespace('new');
      expect(stateOf(object)).to.equal('due');
    });

    it('follows namespaceSelector without seeing the object again', () => {
      const { observe, setNamespace, counts } = storeWith({
        ttl: '0s',
        namespaceSelector: { matchLabels: { a: 'b' } },
      });
      observe(stored('w'));
      expect(counts().matched).to.equal(0);
      setNamespace('ci', { labels: { a: 'b' } });
      expect(counts()).to.include({ matched: 1, due: 1 });
      setNamespace('ci');
      expect(counts().matched).to.equal(0);
    });
  });

  it('ranks a renewed object by its renewal', () => {
    const renewed = bornAt('old', -HOUR, { annotations: { 'kubesweep.io/renewed': timeAt(HOUR) } });
    const { observe, advanceTo, stateOf } = storeWith({ ttl: '0s', keepLast: { count: 1 } });
    observe(renewed, stored('new'));
    advanceTo(HOUR);
    expect([renewed, stored('new')].map(stateOf)).to.eql(['KeepLast', 'due']);
  });

  describe('with a name that keeps coming back', () => {
    /** Each life is the versions of one uid. Returns the state in which each ended; those that are due are deleted. */
    function live(spec, lives, { every = 10 * MINUTE, beside } = {}) {
      const { observe, advanceTo, stateOf, ask, forget, store, collection, view } = storeWith(spec);
      if (beside) store.assign(collection, [view, viewFor(beside, { name: 'other' })], T0);
      return lives.map((versions, round) => {
        const [first, ...later] = versions.map((more) => bornAt('w', round * every, { uid: `uid-${round}`, ...more }));
        advanceTo(round * every);
        observe(first);
        advanceTo(round * every + 5 * MINUTE);
        observe(...later);
        const state = stateOf(first);
        if (state === 'due') ask(first);
        forget(first);
        return state;
      });
    }
    const atOnce = [{}];

    it('is Recreated when it came back due after each of three deletions', () => {
      expect(live({ ttl: '0s' }, Array(4).fill(atOnce))).to.eql(['due', 'due', 'due', 'Recreated']);
    });

    for (const [title, spec, options] of [
      ['a schedule rotates it', { ttl: '0s', schedule: '*/10 * * * *' }],
      ["only another policy's dry run finds it due at once", { ttl: '1m' }, { beside: { ttl: '0s', dryRun: true } }],
      ['it is merely used again, hours later', { ttl: '0s' }, { every: 3 * HOUR }],
    ]) {
      it(`is not Recreated if ${title}`, () => {
        expect(live(spec, Array(6).fill(atOnce), options)).to.eql(Array(6).fill('due'));
      });
    }

    it('is not Recreated if it once had time to live', () => {
      const lasting = [{ annotations: { 'kubesweep.io/ttl': '1m' } }];
      expect(live({ ttl: '0s' }, [atOnce, atOnce, atOnce, lasting, atOnce])).to.eql(Array(5).fill('due'));
    });

    it('is not Recreated if it starts to match only when its work is done', () => {
      const run = [{}, { labels: { done: 'yes' } }];
      const spec = { ttl: '0s', selector: { matchLabels: { done: 'yes' } } };
      expect(live(spec, Array(5).fill(run))).to.eql(Array(5).fill('due'));
    });
  });

  describe('after any history', () => {
    const specs = [
      { ttl: '10m', warnBefore: '5m' },
      { ttl: '0s', since: 'completion', keepLast: { count: 2, by: 'label:group' } },
      { trustMarks: ['kubesweep'], namespaceSelector: { matchLabels: { swept: 'yes' } } },
      { ttl: '5m', where: "object.metadata.labels.group == 'a'", keepLast: { count: 1 } },
    ];
    const minute = fc.integer({ min: -20, max: 40 }).map((minutes) => timeAt(minutes * MINUTE));
    const rarely = (value) =>
      fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, { arbitrary: value, weight: 1 });
    const version = fc.record({
      labels: fc.constantFrom({}, { group: 'a' }, { group: 'a' }, { group: 'b' }),
      annotations: rarely(
        fc.oneof(
          fc.record({ 'kubesweep.io/ttl': fc.constantFrom('1m', '30m', 'forever', '1M') }),
          fc.record({ 'kubesweep.io/renewed': minute }),
          fc.constant({ 'kubesweep.io/keep': 'true' }),
        ),
      ),
      deletionTimestamp: rarely(minute),
      status: fc.record({ completionTime: fc.option(minute) }),
    });
    const facts = fc.record({
      keepMark: fc.constantFrom(undefined, 'kubesweep.io/keep'),
      labels: fc.constantFrom({}, { swept: 'yes' }),
    });
    const step = fc.oneof(
      { arbitrary: fc.record({ put: fc.nat(7), version }), weight: 6 },
      { arbitrary: fc.record({ drop: fc.nat(7), unseen: fc.boolean() }), weight: 1 },
      { arbitrary: fc.record({ wait: fc.nat(8) }), weight: 2 },
      {
        arbitrary: fc.record({ space: fc.constantFrom('even', 'odd'), facts: fc.option(facts, { nil: undefined }) }),
        weight: 2,
      },
    );

    function open() {
      const store = new Store();
      const collection = store.collection(WIDGET);
      const views = specs.map((spec) => viewFor(spec));
      store.assign(collection, views, T0);
      return { store, collection, views };
    }

    function expectRecount(store, collection, view) {
      const evaluations = [...collection].map((entry) => ({ entry, ...evaluationOf(entry, view) }));
      const inState = (state) => evaluations.filter(({ objectState }) => objectState?.state === state);
      const counts = sumUp([view.counters]);
      for (const state of STATES) expect(counts[state], state).to.equal(inState(state).length);
      expect(counts.matched).to.equal(evaluations.filter(({ objectState }) => objectState).length);
      expect(Object.values(counts.keptBy ?? {}).reduce((sum, count) => sum + count, 0)).to.equal(counts.kept);
      expect([...view.entries(['due', 'failed'])]).to.have.members(inState('due').map(({ entry }) => entry));
      const deadlines = inState('waiting').map(({ entry, expiry }) => dueAt(entry.summary, expiry));
      const known = inState('waiting').map(({ entry }) => store.namespace(entry.summary.namespace));
      // What waits for its namespace has no alarm, so its deadline may or may not be announced.
      if (known.every(Boolean)) expect(store.nextDeadline(view)).to.equal(Math.min(...deadlines));
    }

    it('has counts that add up, and that equal both a recount and a fresh store', () => {
      const property = fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
        const { store, collection, views } = open();
        const objects = new Map();
        const spaces = new Map();
        let now = T0;
        for (const { put, version, drop, unseen, wait, space, facts } of steps) {
          if (put !== undefined) {
            objects.set(put, bornAt(`w${put}`, -put * MINUTE, { namespace: put % 2 ? 'odd' : 'even', ...version }));
            store.observe(collection, objects.get(put), now);
          } else if (space) {
            spaces.set(space, facts && { name: space, ...facts });
            store.setNamespace(space, spaces.get(space), now);
          } else if (wait !== undefined) {
            store.advance((now += wait * MINUTE));
          } else if (unseen) {
            objects.delete(drop);
            store.beginList(collection);
            for (const object of objects.values()) store.observe(collection, object, now);
            store.endList(collection, now);
          } else if (objects.has(drop)) {
            store.forget(collection, objects.get(drop).metadata, now);
            objects.delete(drop);
          }
          for (const view of views) expectRecount(store, collection, view);
        }

        const fresh = open();
        for (const [name, known] of spaces) fresh.store.setNamespace(name, known, now);
        for (const object of objects.values()) fresh.store.observe(fresh.collection, object, now);
        const countsOf = (list) => list.map(({ counters }) => counters);
        expect(countsOf(views)).to.eql(countsOf(fresh.views));

        store.close(collection, now);
        expect(sumUp(countsOf(views)).matched).to.equal(0);
        expect(store.nextWakeUp).to.equal(Infinity);
      });
      fc.assert(property, { seed: 3, numRuns: 50 });
    });
  });
});
