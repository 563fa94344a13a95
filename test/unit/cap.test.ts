import { expect } from 'chai';
import fc from 'fast-check';
import { builtInKind } from '../../src/api/kind.ts';
import { DAY, HOUR } from '../../src/runtime/duration.ts';
import { storeWith, stored, T0, timeAt } from '../support/store.ts';

const NOT_BEFORE = 'kubesweep.io/not-before';
const CAPPED = { ttl: '1d', maxTtl: '3d' };

function judged(spec, annotations, more) {
  const store = storeWith(spec);
  const object = stored('w', { annotations, ...more });
  store.observe(object);
  store.advanceTo(100 * DAY);
  return { deadline: store.deadlineOf(object), state: store.stateOf(object) };
}

describe('the mark not-before', () => {
  it('postpones a deadline, trusted or not, and never hastens one', () => {
    for (const trustMarks of [undefined, ['kubesweep']]) {
      expect(judged({ ttl: '1d', trustMarks }, { [NOT_BEFORE]: timeAt(2 * DAY) }).deadline).to.equal(2 * DAY);
      expect(judged({ ttl: '1d', trustMarks }, { [NOT_BEFORE]: timeAt(HOUR) }).deadline).to.equal(DAY);
    }
  });

  it('gives no object a deadline', () => {
    expect(judged({ trustMarks: ['kubesweep'] }, { [NOT_BEFORE]: timeAt(HOUR) }).deadline).to.equal(Infinity);
  });

  it('changes no rank', () => {
    const { observe, advanceTo, stateOf } = storeWith({ ttl: '0s', keepLast: { count: 1 } });
    const old = stored('old', { annotations: { [NOT_BEFORE]: timeAt(DAY) } });
    const young = stored('young', { creationTimestamp: timeAt(HOUR) });
    observe(old, young);
    advanceTo(2 * DAY);
    expect([old, young].map(stateOf)).to.eql(['due', 'KeepLast']);
  });

  it('keeps an object on which it cannot be read, or is nearly written', () => {
    for (const marks of [{ [NOT_BEFORE]: 'friday' }, { 'kubesweep.io/notbefore': timeAt(DAY) }]) {
      expect(judged({ ttl: '1d' }, marks).state).to.equal('Unreadable');
    }
  });
});

describe('maxTtl', () => {
  it('caps every time mark, read or not', () => {
    for (const marks of [
      { 'kubesweep.io/ttl': 'forever' },
      { 'kubesweep.io/expires': timeAt(9 * DAY) },
      { 'kubesweep.io/renewed': timeAt(9 * DAY) },
      { [NOT_BEFORE]: timeAt(9 * DAY) },
      { 'janitor/ttl': '0s' },
      { 'kubesweep.io/ttl': '1M' },
      { 'kubesweep.io/TTL': '2d' },
    ]) {
      expect(judged(CAPPED, marks), JSON.stringify(marks)).to.eql({ deadline: 3 * DAY, state: 'due' });
    }
  });

  it('counts from the start of the clock, and is the earlier of itself and the deadline without it', () => {
    const hours = fc.integer({ min: 0, max: 200 }).map((count) => timeAt(count * HOUR));
    const keys = ['kubesweep.io/expires', 'kubesweep.io/renewed', NOT_BEFORE, 'example.com/used'];
    const marks = fc.record(Object.fromEntries(keys.map((key) => [key, hours])), {
      requiredKeys: ['example.com/used'],
    });
    const spec = { ttl: '1d', since: 'annotation:example.com/used', trustMarks: ['kubesweep'] };
    fc.assert(
      fc.property(marks, (annotations) => {
        const cap = Date.parse(annotations['example.com/used']) - T0 + 3 * DAY;
        const uncapped = judged(spec, annotations).deadline;
        expect(judged({ ...spec, maxTtl: '3d' }, annotations).deadline).to.equal(Math.min(cap, uncapped));
      }),
      { seed: 13, numRuns: 200 },
    );
  });

  it('yields to a keep mark, and to a near miss of one beside a mark that cannot be read', () => {
    expect(judged(CAPPED, { 'kubesweep.io/keep': 'true' }).state).to.equal('KeepMark');
    expect(judged(CAPPED, { 'kubesweep.io/TTL': '1', 'kubesweep.io/Keep': 'false' }).state).to.equal('Unreadable');
  });

  it('keeps an object whose clock, or whose rank, cannot be read', () => {
    expect(judged({ ...CAPPED, since: 'annotation:used' }, { used: 'friday' }).state).to.equal('Unreadable');
    const ranked = { ...CAPPED, keepLast: { count: 1 } };
    expect(judged(ranked, { 'kubesweep.io/renewed': 'friday' }).state).to.equal('Unreadable');
  });

  it('does not let a renewal hold a place under keepLast for ever', () => {
    const { observe, advanceTo, stateOf } = storeWith({ ...CAPPED, keepLast: { count: 1 } });
    const renewed = stored('renewed', { annotations: { 'kubesweep.io/renewed': timeAt(900 * DAY) } });
    const young = stored('young', { creationTimestamp: timeAt(5 * DAY) });
    observe(renewed, young);
    advanceTo(9 * DAY);
    expect([renewed, young].map(stateOf)).to.eql(['due', 'KeepLast']);
  });
});

describe('the ConfigMap kubesweep-extension', () => {
  const extension = (time) => stored('kubesweep-extension', { annotations: { [NOT_BEFORE]: time } });

  it('is Protected until its time, whatever the cap of a policy on ConfigMaps', () => {
    const { observe, advanceTo, stateOf } = storeWith({ ttl: '1h', maxTtl: '2h' }, { kind: builtInKind('ConfigMap') });
    const configMap = extension(timeAt(2 * DAY));
    observe(configMap);
    advanceTo(2 * DAY - 1);
    expect(stateOf(configMap)).to.equal('Protected');
    advanceTo(2 * DAY);
    expect(stateOf(configMap)).to.equal('due');
  });
});
