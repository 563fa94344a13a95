import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { RE2JS } from 're2js';
import { formatDuration, parseDuration } from '../../src/runtime/duration.ts';

describe('durations', () => {
  it('adds up its parts', () => {
    const seconds = { '0s': 0, '90m': 5400, '1h30m': 5400, '30m1h': 5400, '7d': 604_800, '1w1s': 604_801, '010s': 10 };
    for (const [text, length] of Object.entries(seconds)) expect(parseDuration(text), text).to.equal(length * 1000);
  });

  it('refuses whatever could be meant in two ways', () => {
    for (const text of ['', '7', 'd', '1M', '1y', '1.5h', '-1h', '5ms', '1h 30m', ' 1h', '1h\n', '1e3s', '١s']) {
      expect(parseDuration(text), JSON.stringify(text)).to.equal(undefined);
    }
  });

  it("takes the very strings that the committed CRD takes, under Go's rules for patterns", () => {
    const crd = load(readFileSync(new URL('../../crds/cleanuppolicies.kubesweep.io.yaml', import.meta.url), 'utf8'));
    const { ttl, warnBefore, finalizers } = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
    const fields = [
      ttl,
      warnBefore,
      finalizers.properties.stuckAfter,
      finalizers.properties.remove.items.properties.after,
    ];
    const patterns = fields.map(({ pattern }) => RE2JS.compile(pattern));

    const part = fc.tuple(fc.nat(1_100_000_000), fc.constantFrom(...'smhdw')).map((pair) => pair.join(''));
    const noise = fc.constantFrom(...'0smMy.-+ \n\0٣');
    const piece = fc.oneof({ arbitrary: part, weight: 4 }, { arbitrary: noise, weight: 1 });
    const outcomes = new Set();
    const agree = fc.property(fc.string({ unit: piece, maxLength: 7 }), (text) => {
      const parsed = Number.isFinite(parseDuration(text));
      outcomes.add(parsed);
      for (const pattern of patterns) expect(pattern.matcher(text).find()).to.equal(parsed);
    });
    fc.assert(agree, { seed: 1, numRuns: 2000 });
    expect([...outcomes]).to.have.members([true, false]);
  });

  it('reads back what it writes', () => {
    const roundTrip = fc.property(
      fc.nat(),
      (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000,
    );
    fc.assert(roundTrip, { seed: 1 });
  });

  it('writes only the largest units on request', () => {
    expect(formatDuration(parseDuration('1w2d3h4m'), 2)).to.equal('9d3h');
  });
});
