import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { kubesweep } from '../support/kubesweep.ts';
import { run } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { chart } from './chart.ts';
import { table } from './table.ts';

export async function describeMachine() {
  const bin = await programs();
  const versionIn = ({ stdout }) => /\d+\.\d+\.\d+/.exec(stdout)[0];
  return {
    processor: `${availableParallelism()} cores of ${cpus()[0].model} (${process.arch})`,
    memory: `${Math.round(totalmem() / 2 ** 30)} GiB`,
    kubesweep: `kubesweep ${versionIn(await kubesweep(['--version']))}`,
    node: `Node ${process.versions.node}`,
    kubernetes: `Kubernetes ${versionIn(await run(bin['kube-apiserver'], ['--version']))}`,
    etcd: `etcd ${versionIn(await run(bin.etcd, ['--version']))}`,
  };
}

function page(scenarios) {
  const sections = Object.entries(scenarios).map(
    ([name, { date, machine, rows }]) =>
      `## ${name}\n\n${[date, ...Object.values(machine)].join(', ')}\n\n${table(rows)}\n`,
  );
  const head = '# Results\n\nWritten by `make bench`.\n\n![Each measurement as a share of its target](results.svg)\n';
  return [head, ...sections].join('\n');
}

/** The recorded results in `dir`. With `merge`, the scenarios that are not measured again keep their rows and machine. */
export function openResults(dir, machine, { merge }) {
  const file = join(dir, 'results.json');
  const earlier = merge && existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : { scenarios: {} };

  async function save(measured, order) {
    const date = new Date().toISOString().slice(0, 10);
    const entries = order.map((name) => [
      name,
      measured[name] ? { date, machine, rows: measured[name] } : earlier.scenarios[name],
    ]);
    const scenarios = Object.fromEntries(entries.filter(([, scenario]) => scenario));
    const rounded = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(4)) : value);
    const json = JSON.stringify({ scenarios }, rounded);
    mkdirSync(dir, { recursive: true });
    writeFileSync(file, await format(json, { ...(await resolveConfig(file)), parser: 'json' }));
    writeFileSync(join(dir, 'README.md'), page(scenarios));
    writeFileSync(join(dir, 'results.svg'), chart(Object.values(scenarios).flatMap(({ rows }) => rows)));
  }
  return { save };
}
