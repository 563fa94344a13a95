import { row, rounds } from '../row.ts';
import { peakUnder } from './memory.ts';

export async function idle(stage) {
  await stage.hold(0);
  const { peak } = await rounds(async () => ({ peak: await peakUnder(stage, 'tenth') }));
  return [row('Peak RSS, ten policies and no objects', peak, 'MiB', { atMost: 90 })];
}
