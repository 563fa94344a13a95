import { setTimeout as sleep } from 'node:timers/promises';
import { peakRss } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { holdingPolicies } from '../stage.ts';

/** For the commands. */
export const MEMORY_TARGET = { atMost: 160 };
const OPERATOR_TARGET = { atMost: 135 };

/** The peak from the start until a second after all ten policies are Ready. */
export async function peakUnder(stage, reach) {
  const operator = await stage.operate(holdingPolicies(reach));
  await sleep(1000);
  const peak = peakRss(operator);
  await stage.clear();
  return peak;
}

export async function memory(stage) {
  await stage.hold(size.objects);
  const { tenth, all } = await rounds(async () => ({
    tenth: await peakUnder(stage, 'tenth'),
    all: await peakUnder(stage, 'all'),
  }));
  const what = `Peak RSS, ${figure(size.objects)} objects of 2 KB, ten policies that each match`;
  return [row(`${what} a tenth`, tenth, 'MiB', OPERATOR_TARGET), row(`${what} all`, all, 'MiB', OPERATOR_TARGET)];
}
