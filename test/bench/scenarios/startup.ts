import assert from 'node:assert/strict';
import { root } from '../../support/kubesweep.ts';
import { RELEASE, releasedProgram } from '../../support/upgrade/history.ts';
import { measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { size } from '../size.ts';
import { holdingPolicies } from '../stage.ts';

/** Both the operator and the bare list are timed from the start of their process. */
export async function startup(stage) {
  const earlier = await releasedProgram();
  const timeToReady = (script) => stage.timeToReady(holdingPolicies('tenth'), script);

  await stage.hold(size.objects / 10);
  const { few } = await rounds(async () => ({ few: await timeToReady() }));

  const { account } = await stage.hold(size.objects);
  const { bare, many, released } = await rounds(async () => {
    const { seconds, output } = await measureRun([
      `${root}test/bench/bare-client.js`,
      account.kubeconfig,
      '/api/v1/configmaps',
    ]);
    assert(Number(output) >= size.objects, `the bare client listed ${output}`);
    return { bare: seconds, many: await timeToReady(), released: await timeToReady(earlier) };
  });

  const what = `Start to ten policies Ready, ${figure(size.objects)} objects`;
  return [
    row(what, many, 's', { baseline: { name: RELEASE.name, samples: released }, atMost: 0.5 }),
    row(what, many, 's', { baseline: { name: 'a bare paged list', samples: bare }, atMost: 2 }),
    row(what, many, 's', { baseline: { name: 'a tenth as many', samples: few }, atMost: 12 }),
  ];
}
