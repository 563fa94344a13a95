import { expect } from 'chai';
import fc from 'fast-check';
import { keepMarkOf, readMarks } from '../../src/policy/evaluate/marks.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/runtime/duration.ts';
import { TOOLS } from '../../src/api/schema.ts';
import { storeWith, stored, timeAt } from '../support/store.ts';

const TTL = 'kubesweep.io/ttl';
const EXPIRES = 'kubesweep.io/expires';
const RENEWED = 'kubesweep.io/renewed';
const JANITOR_TTL = 'janitor/ttl';
const JANITOR_EXPIRES = 'janitor/expires';
const KYVERNO = 'cleanup.kyverno.io/ttl';

function marked({ [KYVERNO]: label, ...annotations }, more) {
  return stored('w', { annotations, labels: label === undefined ? {} : { [KYVERNO]: label }, ...more });
}

const faultIn = (object) => [...readMarks(object).unreadable.values()][0];
const hasMark = (object) => keepMarkOf(object) !== undefined;

describe('reading marks', () => {
  const midnight = { expires: Date.UTC(2027, 0, 5) };
  const ten = { expires: Date.UTC(2027, 0, 5, 10) };
  const lasting = (ttl) => ({ ttl });
  const readable = {
    [TTL]: [
      [lasting(0), '0s'],
      [lasting(MINUTE), '1m', '60 seconds', '1 min', '1 MINUTE'],
      [lasting(90 * MINUTE), '90m', '1h30m', '1H30M', '1.5h', ' 1 hour, 30 minutes '],
      [lasting(30 * HOUR), '1 day and 6 hours'],
      [lasting(7 * DAY), '7d', '7D', '1w', '1 week'],
      [lasting(Infinity), 'forever', ' Forever '],
    ],
    [EXPIRES]: [
      [midnight, '2027-01-05', ' 2027-01-05 '],
      [ten, '2027-01-05T10:00:00Z', '2027-01-05t10:00z', '2027-01-05 10:00 UTC'],
      [ten, '2027-01-05T15:30:00+05:30', '2027-01-05T02:00:00-0800'],
    ],
    [JANITOR_TTL]: [
      [lasting(30 * SECOND), '30s'],
      [lasting(14 * DAY), '2w', '14d'],
      [lasting(Infinity), 'forever', '0s', '00d'],
    ],
    [JANITOR_EXPIRES]: [
      [midnight, '2027-01-05'],
      [ten, '2027-01-05T10:00:00Z', '2027-01-05T10:00'],
    ],
    [KYVERNO]: [
      [lasting(90 * MINUTE), '90m', '1h30m', '1.5h'],
      [lasting(7 * DAY), '7d'],
      [midnight, '2027-01-05'],
      [ten, '2027-01-05T100000Z'],
    ],
  };
  for (const [key, rows] of Object.entries(readable)) {
    it(`gives each form of ${key} its value`, () => {
      for (const [meaning, ...texts] of rows) {
        for (const text of texts) expect(readMarks(marked({ [key]: text })).deadlines?.[0], text).to.include(meaning);
      }
    });
  }

  const unreadable = {
    [TTL]: ['', '7', '1M', '1d 1M', '1 month', '1y', '5ms', '-1h', '1,5h', '1e3s', '1h or so', 'never', '2027-01-05'],
    [EXPIRES]: [
      '',
      '7d',
      '2027',
      '2027-01-05T10:00:00',
      '2027-02-30',
      '2027-01-05T24:00:00Z',
      '01/05/2027',
      '0001-01-01',
    ],
    [RENEWED]: ['', 'now', '1798761600', '2027-01-05T10:00:00'],
    [JANITOR_TTL]: ['', '7', '7D', '1h30m', '1.5h', '2 hours', '-1d'],
    [JANITOR_EXPIRES]: ['', '2027-01-05T10:00:00', '2027-01-05T10:00:00+02:00', '2027-13-01', '1970-01-01'],
    [KYVERNO]: ['', '7', '1M', 'forever', '2027-01-05T1000Z', '2027-01-05T250000Z'],
  };
  for (const [key, texts] of Object.entries(unreadable)) {
    it(`guesses at no doubtful form of ${key}, and says what to write`, () => {
      for (const text of texts) {
        expect(faultIn(marked({ [key]: text })), text).to.include(`${key} is "${text}"; write `);
      }
    });
  }

  it('keeps an object with a near miss of one of its own marks, and ignores other keys', () => {
    const read = (place, key) => faultIn(stored('w', { [place]: { [key]: 'forever' } }));
    expect(read('labels', TTL)).to.equal(`${TTL} is a label; make it an annotation`);
    expect(read('labels', 'kubesweep.io/Keep')).to.include('write kubesweep.io/keep');
    expect(read('annotations', 'kubesweep.io/expire')).to.include(`write ${EXPIRES}`);
    for (const key of ['kubesweep.io/keep', 'kubesweep.io/aggregate-to-operator', 'kubesweep.io/team', 'ttl']) {
      expect(read('labels', key), key).to.equal(undefined);
    }
  });

  it('quotes only the start of a long mark, on one line', () => {
    const unreadable = faultIn(marked({ [TTL]: '1s\n'.repeat(50_000) }));
    expect(unreadable).to.have.length.below(250).and.not.include('\n');
  });

  it('takes any keep mark but "false" as a wish to keep, in either place', () => {
    const keep = (value) => ({ 'kubesweep.io/keep': value });
    for (const place of ['annotations', 'labels']) {
      for (const value of ['true', '', 'no', '0', 'False']) {
        expect(hasMark(stored('w', { [place]: keep(value) })), value).to.equal(true);
      }
      expect(hasMark(stored('w', { [place]: keep('false') }))).to.equal(false);
    }
    expect(hasMark(stored('w', { annotations: keep('false'), labels: keep('true') }))).to.equal(true);
  });
});

describe('the deadline of a marked object', () => {
  function deadline(spec, marks, more) {
    const { observe, deadlineOf } = storeWith(spec);
    const object = marked(marks, more);
    observe(object);
    return deadlineOf(object);
  }
  const day = { ttl: '1d' };
  const trusting = (...trustMarks) => ({ ...day, trustMarks });

  for (const [behaviour, spec, marks, expected] of [
    ["is the policy's without a mark", trusting('kubesweep'), {}, DAY],
    ['is hastened by a trusted mark', trusting('kubesweep'), { [TTL]: '1h' }, HOUR],
    ["is not hastened by another tool's mark", trusting('kubesweep'), { [JANITOR_TTL]: '1h' }, DAY],
    ['is postponed by an untrusted mark', day, { [KYVERNO]: '3d' }, 3 * DAY],
    ['is never, with no ttl and no trusted mark', { trustMarks: ['kyverno'] }, { [TTL]: '1h' }, Infinity],
    ["is the earlier of one tool's two", trusting('kubesweep'), { [TTL]: '5h', [EXPIRES]: timeAt(HOUR) }, HOUR],
    ['is never if either says forever', trusting('kubesweep'), { [TTL]: 'forever', [EXPIRES]: timeAt(0) }, Infinity],
    ['is the later of two trusted tools', trusting(...TOOLS), { [TTL]: '1h', [KYVERNO]: '2h' }, 2 * HOUR],
    ['is the later, though untrusted', trusting('kubesweep'), { [TTL]: '1h', [JANITOR_TTL]: '2h' }, 2 * HOUR],
    ['runs from a renewal', day, { [RENEWED]: timeAt(HOUR) }, DAY + HOUR],
    [
      "runs from a renewal for a mark's ttl too",
      trusting('kyverno'),
      { [RENEWED]: timeAt(DAY), [KYVERNO]: '1h' },
      DAY + HOUR,
    ],
    ['ignores a renewal from before the start', day, { [RENEWED]: timeAt(-HOUR) }, DAY],
    [
      'stays at a fixed time when renewed',
      trusting('kubesweep'),
      { [RENEWED]: timeAt(DAY), [EXPIRES]: timeAt(HOUR) },
      HOUR,
    ],
    ['is never past the year 9999', day, { [TTL]: '999999999w' }, Infinity],
    [
      'is never while the clock has not started',
      { ...trusting('kubesweep'), since: 'completion' },
      { [EXPIRES]: timeAt(0) },
      Infinity,
    ],
  ]) {
    it(behaviour, () => expect(deadline(spec, marks)).to.equal(expected));
  }

  it("runs a mark's ttl from where since starts the clock", () => {
    const spec = { trustMarks: ['kube-janitor'], since: 'completion' };
    expect(deadline(spec, { [JANITOR_TTL]: '1h' }, { status: { finishedAt: timeAt(DAY) } })).to.equal(DAY + HOUR);
  });

  describe('for any string in any mark', () => {
    const date = fc
      .date({ min: new Date(-1e11), max: new Date(4e12), noInvalidDate: true })
      .map((d) => d.toISOString());
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.stringMatching(/^(-?\d{1,12}(\.\d{1,3})? ?[smhdwMy]){1,3}$/),
      fc.stringMatching(/^\d{1,2}[smhd]$/),
      date,
      date.map((time) => time.slice(0, 10)),
      fc.constantFrom('forever', '0s', '', 'NaN', 'Infinity', '__proto__'),
    );
    const keysOf = { kubesweep: [TTL, EXPIRES], 'kube-janitor': [JANITOR_TTL, JANITOR_EXPIRES], kyverno: [KYVERNO] };
    const marksOf = (keys) => fc.dictionary(fc.constantFrom(...keys), text, { maxKeys: 2 });
    const runs = { seed: 3, numRuns: 500 };

    it('is a number, and reading it never throws', () => {
      const property = fc.property(marksOf([RENEWED, ...Object.values(keysOf).flat()]), (marks) => {
        expect(deadline(trusting(...TOOLS), marks)).to.be.above(-Infinity);
      });
      fc.assert(property, runs);
    });

    for (const tool of TOOLS) {
      it(`is never brought forward by ${tool}'s marks or a renewal, unless ${tool} is trusted`, () => {
        const others = TOOLS.filter((other) => other !== tool);
        const specs = fc.constantFrom(day, trusting(...others), { trustMarks: others });
        const before = marksOf(others.flatMap((other) => keysOf[other]));
        const property = fc.property(specs, before, marksOf([RENEWED, ...keysOf[tool]]), (spec, marks, added) => {
          expect(deadline(spec, { ...marks, ...added })).to.be.at.least(deadline(spec, marks));
        });
        fc.assert(property, runs);
      });
    }
  });
});
