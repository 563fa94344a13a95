/*
 * Rewrites test/fixtures/released/ by running a release, and adds what it stores to test/fixtures/formats/:
 * npx tsx test/support/upgrade/record.ts CHECKOUT/dist/kubesweep.js
 */
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { loadAll } from 'js-yaml';
import { startCluster } from '../cluster.ts';
import { policy } from '../fixtures.ts';
import { outputOf } from '../install/manifests.ts';
import { buildAt } from './build.ts';
import { sorted } from './facts.ts';
import { outputs } from './outputs.ts';
import { policies, UNGRANTED } from './policies.ts';
import { installReleased, RELEASED, releasedVersion, storedPath } from './released.ts';
import { atRest, crds, grant, populate, sweepOnce } from './scenario.ts';

const [program] = process.argv.slice(2);
if (!program) throw new Error('give the path of dist/kubesweep.js in a built checkout of the release');
const checkout = resolve(program, '../..');
const build = buildAt(resolve(program));

const read = (path) => readFileSync(`${checkout}/${path}`, 'utf8');
const write = (path, value) => writeFileSync(path, `${JSON.stringify(value, null, 2)}\n`);
const save = (name, value) => write(`${RELEASED}/${name}.json`, value);

// What a recipe with keepInUse finds depends on how long the operator has run, and on what the cluster comes with.
const recipes = readdirSync(`${checkout}/examples`, { recursive: true })
  .filter((file) => file.endsWith('.yaml'))
  .flatMap((file) => loadAll(read(`examples/${file}`)))
  .filter((document) => document?.kind === 'CleanupPolicy' && !document.spec.keepInUse);
const all = [...policies, ...recipes];

rmSync(`${RELEASED}/chart`, { recursive: true, force: true });
cpSync(`${checkout}/config/chart`, `${RELEASED}/chart`, { recursive: true });
save('flags', await build.flags());
save('alerts', sorted(read('config/monitoring/alerts.yaml').match(/(?<=alert: )\w+/g)));
const statusWords = read('src/api/status.ts').match(/(?<=')[A-Z][a-z]\w+(?=')|(?<=^ {2})[A-Z][a-z]\w+(?=: ')/gm);
const documented = ['troubleshooting', 'reference/policy', 'reference/operator'].flatMap((page) =>
  read(`docs/${page}.md`).match(/(?<=`)[A-Z][a-z]\w+(?=`)/g),
);
save('reasons', build.knows(sorted([...statusWords, ...documented])));

const cluster = await startCluster({ crds, install: installReleased });
try {
  const granted = JSON.stringify(all.filter(({ metadata }) => !UNGRANTED.includes(metadata.name)));
  const roles = loadAll(outputOf(await build.run(cluster, ['rbac', '-f', '-'], granted)));
  save('roles', roles);
  await grant(cluster, roles);
  await populate(cluster);
  await cluster.api.createAll(all);
  const operator = build.start(cluster);
  await sweepOnce(cluster, 'released');
  await atRest(cluster);
  const stored = await cluster.api.list(policy('any'));
  for (const { metadata } of stored) delete metadata.managedFields;
  write(storedPath(releasedVersion()), stored);

  const run = { cluster, build, operator, names: all.map(({ metadata }) => metadata.name) };
  for (const name of ['plan', 'why', 'metrics', 'events', 'leases']) save(name, await outputs[name](run));
  await operator.stop();
  save('log', outputs.log(run));
} finally {
  await cluster.stop();
}
