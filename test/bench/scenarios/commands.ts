import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { program } from '../../support/kubesweep.ts';
import { measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { holdingPolicies } from '../stage.ts';
import { MEMORY_TARGET } from './memory.ts';

export async function commands(stage) {
  const cluster = await stage.hold(size.objects);

  async function peakOf(...args) {
    const { peak, output } = await measureRun([program, '--kubeconfig', cluster.kubeconfig, ...args]);
    assert.match(output, /holding-\d|object-\d/);
    return peak;
  }

  /** Only a ServiceAccount's requests are audited. */
  async function measureAsOperator(...args) {
    const start = Date.now();
    const { peak } = await measureRun([program, '--kubeconfig', cluster.account.kubeconfig, ...args]);
    return { peak, lists: stage.requestsSince(start).lists('configmaps').length };
  }

  function fileOf(reach) {
    const file = join(cluster.dir, `${reach}.json`);
    writeFileSync(file, JSON.stringify(holdingPolicies(reach)));
    return file;
  }

  const plans = await rounds(async () => ({
    json: await peakOf('plan', '-f', fileOf('tenth'), '-o', 'json'),
    text: await peakOf('plan', '-f', fileOf('all')),
  }));
  await cluster.api.createAll(holdingPolicies('all'));
  const { why } = await rounds(async () => ({ why: await peakOf('why', 'configmap/object-0', '-n', 'held-0') }));

  const stricter = holdingPolicies('all').map((one) => ({ ...one, spec: { ...one.spec, ttl: '0s', dryRun: true } }));
  const changed = join(cluster.dir, 'changed.json');
  writeFileSync(changed, JSON.stringify(stricter.slice(0, 1)));
  const pipeline = await rounds(async () => {
    const diff = await measureAsOperator('plan', '--diff', '-f', changed, '-o', 'json');
    const once = await measureAsOperator('run', '--once', '-f', fileOf('all'));
    return { diff: diff.peak, once: once.peak, lists: Math.max(diff.lists, once.lists) };
  });

  const among = `${figure(size.objects)} objects, ten policies that each match`;
  return [
    row(`Peak RSS of plan -o json, ${among} a tenth`, plans.json, 'MiB', MEMORY_TARGET),
    row(`Peak RSS of plan, ${among} all`, plans.text, 'MiB', MEMORY_TARGET),
    row(`Peak RSS of why, ${among} all`, why, 'MiB', MEMORY_TARGET),
    row(
      `Peak RSS of plan --diff -o json, ${figure(size.objects)} objects that all become due`,
      pipeline.diff,
      'MiB',
      MEMORY_TARGET,
    ),
    row(`Peak RSS of run --once, ${among} all`, pipeline.once, 'MiB', MEMORY_TARGET),
    row('Lists of that kind by plan --diff or run --once', pipeline.lists, '', { atLeast: 1, atMost: 1 }),
  ];
}
