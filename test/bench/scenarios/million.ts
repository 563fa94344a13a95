import { RELEASE, releasedProgram } from '../../support/upgrade/history.ts';
import { peakRss } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { quick } from '../size.ts';
import { holdingPolicies } from '../stage.ts';
import { timeDeletes, TIMED_POLICIES } from './lateness.ts';

const OBJECTS = quick ? 10_000 : 1_000_000;

export async function million(stage) {
  const earlier = await releasedProgram();
  await stage.holdVeryMany(OBJECTS / 10);
  const { few } = await rounds(async () => ({ few: await stage.timeToReady(holdingPolicies('all')) }));

  await stage.holdVeryMany(OBJECTS);
  const released = await stage.timeToReady(holdingPolicies('all'), earlier);
  const operator = await stage.operate([...holdingPolicies('all'), ...TIMED_POLICIES]);
  const { p99 } = await timeDeletes(stage);
  const held = `${figure(OBJECTS)} small ConfigMaps`;
  const start = (baseline, atMost) =>
    row('Start until those are Ready', [operator.readyAfter], 's', { baseline, atMost });
  return [
    row(`Peak RSS, ${held}, ten policies that each match all`, [peakRss(operator)], 'MiB', { atMost: 384 }),
    start({ name: RELEASE.name, samples: [released] }, 0.25),
    start({ name: 'a tenth as many', samples: few }, 12),
    row(`Deadline to DELETE, ${held} held, a backlog draining: p99`, p99, 'ms', { atMost: 100 }),
  ];
}
