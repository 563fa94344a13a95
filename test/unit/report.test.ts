import { expect } from 'chai';
import { kubectlIn, whyCommand } from '../../src/cli/report/commands.ts';
import { Overview } from '../../src/cli/report/overview.ts';
import { asPage } from '../../src/cli/report/page/page.ts';
import { asMarkdown } from '../../src/cli/report/text.ts';
import { DAY, SECOND } from '../../src/runtime/duration.ts';
import { formatTime } from '../../src/runtime/timestamp.ts';
import { times } from '../support/isolation.ts';

const NOW = Date.UTC(2027, 0, 4, 12);
const NOTHING = { at: NOW, upcoming: [], stuck: [], kept: [], daily: [], uncovered: [], gaps: [], notes: [] };

function deletion(index, owner, name = `object-${index}`) {
  const deleteAt = NOW + index * SECOND;
  const row = {
    kind: 'Job',
    name,
    owner,
    deleteAt: formatTime(deleteAt),
    policy: 'jobs',
    message: name,
    command: name,
  };
  return { owner, deleteAt, storageBytes: 0, row: () => row };
}

function overviewOf(reports, within = 7 * DAY) {
  const overview = new Overview(NOW, within, true);
  for (const [name, report] of Object.entries(reports)) {
    overview.add({ name, context: name, report: { ...NOTHING, ...report } });
  }
  return overview;
}

describe('the sums of a report', () => {
  it('keep the page under 5 MB and Markdown within a comment, with 100,000 objects, owners and the longest names', () => {
    const long = (index) => `${index}`.padEnd(253, '"');
    const kept = (index) => ({ ...deletion(index, long(index), long(index)).row(), resource: 'jobs', since: null });
    const overview = overviewOf({
      large: {
        upcoming: times(100_000, (index) => deletion(index, long(index), long(index))),
        kept: times(2000, (index) => ({ owner: long(index), row: () => kept(index) })),
        stuck: times(2000, (index) => ({ ...kept(index), causes: [] })),
        notes: times(2000, long),
      },
    });
    const page = asPage(overview).join('\n');
    expect(Buffer.byteLength(page)).to.be.below(5e6);
    expect(page)
      .to.include('100,000 objects go')
      .and.match(/\d+ of 100,000 are listed/);
    expect(Buffer.byteLength([...asMarkdown(overview)].join('\n'))).to.be.below(65_536);
  });

  it('list the earliest objects over all clusters, and those of an owner whom a busy one would hide', () => {
    const { upcoming, totals } = overviewOf({
      east: { upcoming: [...times(5000, (index) => deletion(2 * index, 'busy')), deletion(20_000, 'quiet')] },
      west: { upcoming: times(5000, (index) => deletion(2 * index + 1, 'busy')) },
    });
    expect([totals.upcoming, upcoming.length]).to.eql([10_001, 1500]);
    expect(upcoming.slice(0, 700).map(({ name }) => name)).to.eql(times(700, (index) => `object-${index}`));
    expect(upcoming.at(-1).owner).to.equal('quiet');
  });

  it('add up the last 30 days of all clusters', () => {
    const day = (date, deleted) => ({ date, deleted, storageBytes: deleted, cpuMillis: deleted, memoryBytes: deleted });
    const { daily } = overviewOf({
      east: { daily: [day('2026-12-05', 100), day('2026-12-06', 1), day('2027-01-04', 2)] },
      west: { daily: [day('2027-01-04', 3)] },
    });
    expect(daily).to.eql([day('2026-12-06', 1), day('2027-01-04', 5)]);
  });

  it('draw a period of any length', () => {
    for (const within of [SECOND, 400 * DAY, 999_999_999 * 7 * DAY]) {
      const page = asPage(overviewOf({ east: { upcoming: [deletion(0, 'web')] } }, within)).join('\n');
      expect(page)
        .to.include('4 Jan, web: 1 object')
        .and.not.match(/NaN|undefined/);
    }
  });
});

describe("a report's commands", () => {
  it('quote the name of a context and of an object', () => {
    expect(kubectlIn("$& 'x", 'kubectl a; kubectl b')).to.equal(
      String.raw`kubectl --context '$& '\''x' a; kubectl --context '$& '\''x' b`,
    );
    expect(whyCommand('east', { resource: 'roles', namespace: 'ci', name: '$(id)' })).to.equal(
      "kubesweep why --context east 'roles/$(id)' -n ci",
    );
  });
});
