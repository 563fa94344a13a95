import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { program } from '../../support/kubesweep.ts';
import { RELEASE, releasedProgram } from '../../support/upgrade/history.ts';
import { measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { holdingPolicies } from '../stage.ts';

/** The commands that read every object, by this version and the last release in turn. */
export async function listing(stage) {
  const earlier = await releasedProgram();
  const { dir, kubeconfig } = await stage.hold(size.objects);
  // Nothing counts as unused in its first minute, and scan is to find them all.
  await sleep(62_000);
  const file = join(dir, 'listing.json');
  writeFileSync(file, JSON.stringify(holdingPolicies('tenth')));
  const calls = { plan: ['plan', '-f', file], scan: ['scan'], 'run --once': ['run', '--once', '-f', file] };

  const rows = [];
  for (const [name, args] of Object.entries(calls)) {
    async function secondsOf(script) {
      const { seconds, output } = await measureRun([script, '--kubeconfig', kubeconfig, ...args]);
      assert.match(output, name === 'scan' ? /Nothing was changed/ : /\d{3} waiting/);
      return seconds;
    }
    const { own, released } = await rounds(async () => ({
      own: await secondsOf(program),
      released: await secondsOf(earlier),
    }));
    const baseline = { name: RELEASE.name, samples: released };
    rows.push(row(`${name}, ${figure(size.objects)} objects`, own, 's', { baseline, atMost: 0.5 }));
  }
  return rows;
}
