import { program } from '../../support/kubesweep.ts';
import { measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { holdingPolicies } from '../stage.ts';
import { MEMORY_TARGET } from './memory.ts';

/** Every object goes within this, so that each needs a decision and a row. */
const WITHIN = ['--within', '60d'];

const CALLS = {
  plan: ['plan', '--all', '-o', 'json'],
  json: ['report', ...WITHIN, '-o', 'json'],
  page: ['report', ...WITHIN, '-o', 'html'],
  unscanned: ['report', ...WITHIN, '--no-scan', '-o', 'html'],
};

export async function report(stage) {
  const cluster = await stage.hold(size.objects);
  await cluster.api.createAll(holdingPolicies('tenth'));
  const runs = await rounds(async () => {
    const measured = {};
    for (const [name, args] of Object.entries(CALLS)) {
      measured[name] = await measureRun([program, '--kubeconfig', cluster.kubeconfig, ...args]);
    }
    return measured;
  });

  const samples = (name, field) => runs[name].map((run) => run[field]);
  const baseline = (field) => ({ name: 'plan --all -o json', samples: samples('plan', field) });
  const among = `${figure(size.objects)} objects that all go`;
  const titles = { json: 'report -o json', page: 'report -o html', unscanned: 'report --no-scan -o html' };
  return [
    ...Object.entries(titles).flatMap(([name, title]) => [
      row(`${title}, ${among}`, samples(name, 'seconds'), 's', { baseline: baseline('seconds'), atMost: 1.5 }),
      row(`Peak RSS of ${title}, ${among}`, samples(name, 'peak'), 'MiB', MEMORY_TARGET),
    ]),
    row(`Peak RSS of plan --all -o json, ${among}`, samples('plan', 'peak'), 'MiB', MEMORY_TARGET),
    row(
      `Size of the page, ${among}`,
      samples('page', 'bytes').map((bytes) => bytes / 1e6),
      'MB',
      { atMost: 5 },
    ),
  ];
}
