/*
 * Measures the built program on a real control plane, beside its baselines. Linux only, since it reads /proc.
 * QUICK=1 runs a small size and records nothing. ONLY=drain,memory runs some scenarios.
 */
import { root } from '../support/kubesweep.ts';
import { describeMachine, openResults } from './results.ts';
import { archiving } from './scenarios/archiving.ts';
import { assorted } from './scenarios/assorted.ts';
import { churn } from './scenarios/churn.ts';
import { commands } from './scenarios/commands.ts';
import { contents } from './scenarios/contents.ts';
import { converting } from './scenarios/converting.ts';
import { dependents } from './scenarios/dependents.ts';
import { drain } from './scenarios/drain.ts';
import { edits } from './scenarios/edits.ts';
import { history } from './scenarios/history.ts';
import { idle } from './scenarios/idle.ts';
import { large } from './scenarios/large.ts';
import { lateness } from './scenarios/lateness.ts';
import { listing } from './scenarios/listing.ts';
import { manyPolicies } from './scenarios/many-policies.ts';
import { memory } from './scenarios/memory.ts';
import { million } from './scenarios/million.ts';
import { namespaces } from './scenarios/namespaces.ts';
import { notices } from './scenarios/notices.ts';
import { policies } from './scenarios/policies.ts';
import { refusals } from './scenarios/refusals.ts';
import { remote } from './scenarios/remote.ts';
import { report } from './scenarios/report.ts';
import { rest } from './scenarios/rest.ts';
import { restoring } from './scenarios/restoring.ts';
import { schedule } from './scenarios/schedule.ts';
import { startup } from './scenarios/startup.ts';
import { teardown } from './scenarios/teardown.ts';
import { tenants } from './scenarios/tenants.ts';
import { uses } from './scenarios/uses.ts';
import { validate } from './scenarios/validate.ts';
import { releases } from './scenarios/releases.ts';
import { volumes } from './scenarios/volumes.ts';
import { workloads } from './scenarios/workloads.ts';
import { quick } from './size.ts';
import { Stage } from './stage.ts';
import { table } from './table.ts';

/** In this order the cluster only fills up, so the objects are loaded once. `large` needs a cluster of its own. */
const scale = {
  idle,
  drain,
  workloads,
  large,
  startup,
  memory,
  listing,
  commands,
  report,
  rest,
  policies,
  lateness,
  churn,
};
/** These share a new cluster, in an order in which what one leaves behind does not weigh on the next. */
const isolation = {
  validate,
  converting,
  assorted,
  schedule,
  refusals,
  'many-policies': manyPolicies,
  edits,
  namespaces,
};
/** These start clusters of their own, which no other can use. */
const apart = {
  notices,
  teardown,
  archiving,
  restoring,
  volumes,
  releases,
  history,
  uses,
  dependents,
  contents,
  tenants,
  remote,
  million,
};
const scenarios = { ...scale, ...isolation, ...apart };

const names = Object.keys(scenarios);
const chosen = process.env.ONLY ? process.env.ONLY.split(',').map((name) => name.trim()) : names;
const unknown = chosen.filter((name) => !names.includes(name));
if (unknown.length > 0) {
  console.error(`There is no scenario ${unknown.join(', ')}. ONLY takes some of: ${names.join(',')}`);
  process.exit(2);
}

const machine = await describeMachine();
const results = quick ? undefined : openResults(`${root}test/bench/results`, machine, { merge: chosen !== names });
const stage = new Stage();
const measured = {};

for (const name of names.filter((one) => chosen.includes(one))) {
  const start = performance.now();
  try {
    measured[name] = await scenarios[name](stage);
    console.error(`${name}: ${Math.round((performance.now() - start) / 1000)} s`);
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
  await stage.clear();
}
await stage.stop();

console.log(`\n${table(Object.values(measured).flat())}\n\n${Object.values(machine).join(', ')}`);
if (quick) {
  console.log('This is one round at the quick size. The targets are set for the full one, and nothing was recorded.');
}
await results?.save(measured, names);
