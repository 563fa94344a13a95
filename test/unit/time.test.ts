import { expect } from 'chai';
import fc from 'fast-check';
import { END_OF_TIME, formatTime, parseTime } from '../../src/runtime/timestamp.ts';

describe('times', () => {
  it('reads one moment in any zone', () => {
    for (const text of [
      '2027-01-05T10:00:00Z',
      '2027-01-05t10:00z',
      '2027-01-05 10:00:00 UTC',
      '2027-01-05T15:45:00+05:45',
      '2027-01-04T23:30:00-1030',
    ]) {
      expect(parseTime(text), text).to.equal(Date.UTC(2027, 0, 5, 10));
    }
  });

  it('takes a date as midnight UTC', () => {
    expect(parseTime('2028-02-29')).to.equal(Date.UTC(2028, 1, 29));
  });

  it('rounds a fraction up, so that nothing falls due early', () => {
    expect(parseTime('1970-01-01T00:00:01.000000001Z')).to.equal(1001);
  });

  it("reads Go's zero time as the year 1, not as 1901 or 2001", () => {
    expect(new Date(parseTime('0001-01-01T00:00:00Z')).getUTCFullYear()).to.equal(1);
  });

  it('refuses what Date.parse would guess at', () => {
    const impossible = ['2027-02-29', '2027-13-01', '2027-01-00', '2027-01-05T24:00:00Z', '2027-01-05T10:00:00+25:00'];
    const vague = [
      '',
      '1',
      '2027',
      '05/01/2027',
      'Jan 5 2027',
      '2027-01-05T10:00:00',
      '2027-01-05 10:00 CET',
      1799143200,
      null,
      ['2027-01-05'],
    ];
    for (const text of [...impossible, ...vague]) expect(parseTime(text), String(text)).to.equal(undefined);
  });

  it('reads back what it writes', () => {
    const seconds = fc.integer({ min: 0, max: END_OF_TIME / 1000 });
    fc.assert(
      fc.property(seconds, (time) => parseTime(formatTime(time * 1000)) === time * 1000),
      { seed: 1, numRuns: 1000 },
    );
  });

  it('writes nothing later than the API server can read', () => {
    expect(formatTime(Infinity)).to.equal('9999-12-31T23:59:59Z');
  });
});
