import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { openResults } from '../bench/results.ts';
import { row } from '../bench/row.ts';
import { table } from '../bench/table.ts';
import { temporaryFolder } from '../support/processes.ts';

describe("the benchmark's results", () => {
  const machine = { node: 'Node 20' };
  const order = ['speed', 'memory'];
  const speed = row('Speed', [30, 90, 60], '/s', { baseline: { name: 'bare', samples: [100, 900, 80] }, atLeast: 0.8 });
  const memory = (peak) => row('Memory', [peak], 'MiB', { atMost: 160 });

  it('judges the median, by its ratio if there is a baseline', () => {
    const lines = table([speed, memory(160), row('Rate', [5], '/s')])
      .split('\n')
      .slice(2);
    expect(lines.map((line) => line.split(/ *\| */).slice(1, -1))).to.eql([
      ['Speed', '60/s', '100/s, bare', '0.6×', '≥ 0.8×', 'MISSED'],
      ['Memory', '160 MiB', '', '', '≤ 160 MiB', 'met'],
      ['Rate', '5/s', '', '', '', ''],
    ]);
  });

  it('merges a partial run into the earlier results and their chart, each with its own machine', async () => {
    const { path: dir } = temporaryFolder('kubesweep-results-');
    await openResults(dir, machine, { merge: false }).save({ speed: [speed], memory: [memory(200)] }, order);
    await openResults(dir, { node: 'Node 24' }, { merge: true }).save({ memory: [memory(80)] }, order);

    const { scenarios } = JSON.parse(readFileSync(join(dir, 'results.json'), 'utf8'));
    expect(Object.values(scenarios).map(({ rows }) => rows[0].value)).to.eql([60, 80]);
    const bars = [...readFileSync(join(dir, 'results.svg'), 'utf8').matchAll(/<rect x="\d+" y="\d+" width="(\d+)"/g)];
    expect(bars[0][1] / bars[1][1]).to.be.closeTo(0.8 / 0.6 / (80 / 160), 0.05);
    expect(Object.values(scenarios).map((scenario) => scenario.machine.node)).to.eql(['Node 20', 'Node 24']);
  });
});
