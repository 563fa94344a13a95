import { expect } from 'chai';
import fc from 'fast-check';
import { Heap, NOWHERE } from '../../src/cache/heap.ts';
import { Ranking } from '../../src/cache/ranking.ts';
import { storeWith, stored, timeAt } from '../support/store.ts';

const runs = { seed: 3, numRuns: 60 };
const changes = (value) => fc.array(fc.tuple(fc.nat(19), fc.option(value, { nil: undefined })), { size: 'medium' });

describe('Heap', () => {
  it('agrees with a sort through any run of additions, moves and removals', () => {
    const property = fc.property(changes(fc.nat(30)), (steps) => {
      const heap = new Heap((a, b) => a.key < b.key);
      const items = Array.from({ length: 20 }, () => ({ key: undefined, position: NOWHERE }));
      const sorted = () => items.flatMap(({ key }) => key ?? []).sort((a, b) => a - b);
      for (const [index, key] of steps) {
        if (key === undefined) heap.remove(items[index]);
        items[index].key = key;
        if (key !== undefined) heap.put(items[index]);
        expect([heap.first?.key, heap.size]).to.eql([sorted()[0], sorted().length]);
      }
      const drained = [];
      for (; heap.first; heap.remove(heap.first)) drained.push(heap.first.key);
      expect(drained).to.eql(sorted());
    });
    fc.assert(property, runs);
  });

  it('is not disturbed by removing an item of another heap', () => {
    const [heap, other] = [new Heap(() => false), new Heap(() => false)];
    const [own, foreign] = [{ position: NOWHERE }, { position: NOWHERE }];
    heap.put(own);
    other.put(foreign);
    heap.remove(foreign);
    expect([heap.has(own), other.has(foreign)]).to.eql([true, true]);
  });

  it('moves an item with a logarithmic number of comparisons', () => {
    let comparisons = 0;
    const heap = new Heap((a, b) => ++comparisons && a.key < b.key);
    for (let key = 0; key < 2 ** 14; key++) heap.put({ key, position: NOWHERE });
    comparisons = 0;
    heap.remove(heap.first);
    expect(comparisons).to.be.at.most(2 * 14);
    expect(heap.first.key).to.equal(1);
  });
});

describe('Ranking', () => {
  const summarize = (key) => ({ createdAt: key % 3, name: String(key).padStart(2, '0') });

  function lastBySorting(ranks, count) {
    const newestFirst = [...ranks].sort(([a, x], [b, y]) => y.order - x.order || (b % 3) - (a % 3) || b - a);
    const lastOf = (name) => newestFirst.filter(([, { group }]) => group === name).slice(0, count);
    return [...lastOf('a'), ...lastOf('b')].map(([key]) => key);
  }

  it('agrees with a sort by start, creation and name, and names every other member that crossed the cut', () => {
    const rank = fc.record({ group: fc.constantFrom('a', 'b'), order: fc.nat(4) });
    const property = fc.property(fc.integer({ min: 1, max: 4 }), changes(rank), (count, steps) => {
      const ranking = new Ranking(count);
      const ranks = new Map();
      const keys = [...Array(20).keys()];
      for (const [key, next] of steps) {
        const before = lastBySorting(ranks, count);
        if (next) ranks.set(key, next);
        else ranks.delete(key);
        const named = ranking.set(key, summarize(key), next);

        const after = lastBySorting(ranks, count);
        expect(keys.filter((other) => ranking.isAmongLast(other))).to.have.members(after);
        const crossed = keys.filter((other) => other !== key && before.includes(other) !== after.includes(other));
        expect(named).to.include.members(crossed).and.have.length.at.most(2);
      }
    });
    fc.assert(property, runs);
  });
});

describe('keepLast.rankBy', () => {
  function keptOf(numbers, rankBy, place) {
    const { observe, stateOf } = storeWith({ ttl: '0s', keepLast: { count: 2, rankBy } });
    const objects = numbers.map((number, index) =>
      stored(`r${index}`, { creationTimestamp: timeAt(-1000 * index), [place]: number && { version: number } }),
    );
    observe(...objects);
    return numbers.filter((_, index) => stateOf(objects[index]) === 'KeepLast');
  }

  it('keeps the highest numbers, though they are the oldest objects and sort first as text', () => {
    expect(keptOf(['8', '9', '10', '11'], 'label:version', 'labels')).to.eql(['10', '11']);
  });

  it('tells apart numbers that a double would round alike', () => {
    const numbers = ['1767225600000000001', '1767225600000000002', '1767225600000000003'];
    expect(keptOf(numbers, 'annotation:version', 'annotations')).to.eql(numbers.slice(1));
  });

  it('keeps an object without a whole number, and gives it no place', () => {
    const odd = [undefined, 'v9', '9.5', '-9', '1e3', '0x10'];
    expect(keptOf([...odd, '1', '2', '3'], 'annotation:version', 'annotations')).to.eql([...odd, '2', '3']);
  });
});
