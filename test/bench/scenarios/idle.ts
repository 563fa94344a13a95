import { row, rounds } from '../row.ts';
import { peakUnder } from './memory.ts';

/** A later Node takes more for itself. */
const TARGET = parseInt(process.versions.node) >= 24 ? 90 : 75;

export async function idle(stage) {
  await stage.hold(0);
  const { peak } = await rounds(async () => ({ peak: await peakUnder(stage, 'tenth') }));
  return [row('Peak RSS, ten policies and no objects', peak, 'MiB', { atMost: TARGET })];
}
