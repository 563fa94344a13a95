import { expect } from 'chai';
import fc from 'fast-check';
import { DAY } from '../../src/runtime/duration.ts';
import { compileCel } from '../../src/expression/cel.ts';
import { InvalidValue } from '../../src/api/fault.ts';
import { parseSchedule } from '../../src/policy/schedule.ts';
import { kubernetesMinor } from '../support/catalog.ts';
import { generateExpressions } from '../support/cel/generate.ts';
import { askKubernetes } from '../support/cel/judge.ts';
import { beyondUs, failing, holding, subject } from '../support/cel/table.ts';
import { exampleCrds, podSpec } from '../support/fixtures.ts';
import { startPlane } from '../support/plane.ts';
import { eventually } from '../support/wait.ts';

const SEED = Number(process.env.SEED ?? 1);
const EXPRESSIONS = Number(process.env.EXPRESSIONS ?? 1000);
/** It has no `ip()` yet, and its type checker trips over `optMap`. */
const REFUSED_BY_1_30 = /undeclared reference to '(ip|family)'|incompatible type already exists/;

/** What `attempt` gives, or `{ error }` if the value is refused. */
function orRefusal(attempt) {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof InvalidValue) return { error: error.message };
    throw error;
  }
}

describe('beside Kubernetes', function () {
  let plane;
  before(async () => (plane = await startPlane({ crds: exampleCrds, audit: false })));
  after(() => plane?.stop());

  describe('where', () => {
    async function judged(sources) {
      const verdicts = await askKubernetes(plane.api, subject, sources);
      const rows = sources.map((source, index) => ({
        source,
        ours: orRefusal(() => compileCel(source).test(subject)),
        theirs: verdicts[index],
      }));
      const isOldest = kubernetesMinor() === 30;
      return rows.filter(({ theirs }) => !isOldest || !REFUSED_BY_1_30.test(theirs.error));
    }
    const answers = (verdict) => typeof verdict === 'boolean';
    const expectNone = (rows) =>
      expect(rows.length, rows.map((row) => `\n${JSON.stringify(row)}`).join('')).to.equal(0);

    it('holds where Kubernetes says so', async () => {
      expectNone((await judged(holding)).filter(({ ours, theirs }) => ours !== true || theirs !== true));
    });

    it('fails where Kubernetes does', async () => {
      expectNone((await judged(failing)).filter(({ ours, theirs }) => answers(ours) || answers(theirs)));
    });

    it('gives no answer where the reference says that only Kubernetes does', async () => {
      expectNone((await judged(beyondUs)).filter(({ ours, theirs }) => answers(ours) || !answers(theirs)));
    });

    it("gives Kubernetes' answer or none to generated expressions, and seldom none", async () => {
      const rows = await judged(generateExpressions(SEED, EXPRESSIONS));
      const answered = rows.filter(({ theirs }) => answers(theirs));
      const unanswered = answered.filter(({ ours }) => !answers(ours));
      expectNone(rows.filter(({ ours, theirs }) => answers(ours) && ours !== theirs));
      expect(answered.length).to.be.above(rows.length / 3);
      expect(unanswered.length).to.be.below(answered.length / 10);
    });
  });

  describe('schedule', () => {
    const cronJob = (name, schedule, more) => ({
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { namespace: 'default', name },
      spec: { schedule, jobTemplate: { spec: { template: { spec: podSpec } } }, ...more },
    });

    it('is valid wherever a CronJob is, unless it can never tick', async () => {
      const atom = fc.constantFrom(...'* ? 0 1 2 5 06 7 12 23 31 59 60 sun MON Sat jan DEC L'.split(' '));
      const step = fc.constantFrom('', '', '/1', '/2', '/01', '/0', '/90', '/');
      const range = fc
        .tuple(fc.array(atom, { minLength: 1, maxLength: 2 }), step)
        .map(([ends, by]) => ends.join('-') + by);
      const field = fc.array(fc.oneof({ arbitrary: range, weight: 9 }, fc.constant('')), {
        minLength: 1,
        maxLength: 2,
      });
      const schedules = fc
        .sample(fc.noBias(fc.tuple(fc.nat(4), field)), { seed: SEED, numRuns: 400 })
        .filter(([, parts]) => parts.some(Boolean))
        .map(([index, parts]) => ['0', '3', '*', '*', '*'].with(index, parts.join()).join(' '));

      const accepted = [];
      for (const schedule of new Set(schedules)) {
        const path = '/apis/batch/v1/namespaces/default/cronjobs?dryRun=All';
        const { status } = await plane.api.request('POST', path, { body: cronJob('any', schedule) });
        expect(status, schedule).to.be.oneOf([201, 422]);
        if (status === 201) accepted.push(schedule);
      }
      expect(accepted.length).to.be.above(30);
      expect(accepted.filter((schedule) => orRefusal(() => parseSchedule(schedule)).error)).to.eql([]);
    });

    /** The tick that the controller makes up for, once it is told that the CronJob last ran at `since`. */
    async function caughtUp(name, schedule, timeZone, since) {
      const created = await plane.api.create(cronJob(name, schedule, { timeZone, suspend: true }));
      const lastScheduleTime = new Date(since).toISOString();
      await plane.api.patch(created, { status: { lastScheduleTime } }, { subresource: 'status' });
      await plane.api.patch(created, { spec: { suspend: false } });
      return eventually(async () => {
        const tick = Date.parse((await plane.api.get(created)).status.lastScheduleTime);
        expect(tick, schedule).to.be.above(since);
        return tick;
      });
    }

    function lastTwoTicks(schedule) {
      const ticks = [schedule.next(Date.now() - 3 * 366 * DAY)];
      while (ticks.at(-1) <= Date.now()) ticks.push(schedule.next(ticks.at(-1)));
      return ticks.slice(-3, -1);
    }

    /** The day of this month on which Europe last changed its clocks. */
    function dayOfChange(month) {
      const lastSunday = (year) => Date.UTC(year, month - 1, 31 - new Date(Date.UTC(year, month - 1, 31)).getUTCDay());
      const year = new Date().getUTCFullYear();
      return new Date([lastSunday(year), lastSunday(year - 1)].find((day) => day + DAY < Date.now())).getUTCDate();
    }

    // Only the latest tick shows, so each is tried in two months that end on different days of the week.
    const inTwoMonths = (days, weekdays) => [5, 6].map((month) => [`0 3 ${days} ${month} ${weekdays}`]);
    const cases = [
      ...'*/1 ?/1 */01 1,* *-5 1-31 */2 10/7 ,9,'.split(' ').flatMap((days) => inTwoMonths(days, '2')),
      ...'*/1 3,? 0-6 */4 5/1 tue/3 0-sun Mon-WED 1/90'.split(' ').flatMap((weekdays) => inTwoMonths('9', weekdays)),
      ...['5/20 1/9 9 6 *', '*/90 */30 9 feb/3 ?', '@weekly', '@monthly', '@annually'].map((text) => [text]),
      ['30 23 9 6 *', 'Asia/Kathmandu'],
      [`30 1,2 ${dayOfChange(3)} 3 *`, 'Europe/Berlin'],
      [`30 2 ${dayOfChange(3)} 3 *`, 'Europe/Berlin'],
      [`30 2 ${dayOfChange(10)} 10 *`, 'Europe/Berlin'],
    ];

    it('ticks when the CronJob controller does', async () => {
      await Promise.all(
        cases.map(async ([text, zone = 'UTC'], index) => {
          const schedule = parseSchedule(text, zone);
          const [previous, latest] = lastTwoTicks(schedule);
          const theirs = await caughtUp(`job-${index}`, text, zone, previous);
          const cameMeanwhile = [schedule.next(latest)].filter((tick) => tick <= Date.now());
          expect(theirs, text).to.be.oneOf([latest, ...cameMeanwhile]);
        }),
      );
    });
  });
});
