import { expect } from 'chai';
import fc from 'fast-check';
import { identityKey } from '../../src/cache/collection.ts';
import { PackedSummary } from '../../src/cache/packed-summary.ts';
import { summarize } from '../../src/policy/evaluate/summary.ts';
import { stored, WIDGET } from '../support/store.ts';

const FIELDS = [
  'name',
  'namespace',
  'uid',
  'resourceVersion',
  'createdAt',
  'traits',
  'termination',
  'notices',
  'protectedUntil',
];
const UID = '0b5e7c1a-52d4-4f0e-9a57-3d1c8e6f2b90';

describe('a packed summary', () => {
  it('reads as the summary that it was made from, and is found by the same key', () => {
    const time = fc
      .date({ min: new Date(0), max: new Date('2200-01-01'), noInvalidDate: true })
      .map((date) => date.toISOString());
    const metadata = fc.record({
      uid: fc.oneof(
        fc.uuid(),
        fc.uuid().map((uid) => uid.toUpperCase()),
        fc.string(),
      ),
      resourceVersion: fc.oneof(
        fc.nat().map(String),
        fc.constantFrom('', '007', '1e3', '-0', ' 1', '2147483648', '9007199254740993'),
      ),
      creationTimestamp: fc.oneof(
        time,
        time.map((text) => text.replace(/\.\d+/, '')),
        fc.constant('never'),
      ),
      deletionTimestamp: fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, time),
    });
    const isFaithful = fc.property(metadata, (given) => {
      const object = stored('a', given);
      const summary = summarize(WIDGET, object);
      const packed = PackedSummary.of(summary);
      for (const field of FIELDS) expect(packed[field], field).to.eql(summary[field]);
      expect(identityKey(packed)).to.equal(identityKey(object.metadata));
    });
    fc.assert(isFaithful, { seed: 1, numRuns: 2000 });
  });

  it('is what an ordinary object gets', () => {
    expect(PackedSummary.of(summarize(WIDGET, stored('a', { uid: UID })))).to.be.instanceOf(PackedSummary);
  });
});
