import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';
import { TRIALS } from './trials.ts';

/** One for each core. */
const copies = Array.from({ length: availableParallelism() }, () => {
  const copy = temporaryFolder('kubesweep-mutants-');
  for (const name of ['src', 'test', 'package.json', 'tsconfig.json', '.mocharc.json']) {
    cpSync(join(root, name), join(copy.path, name), { recursive: true });
  }
  symlinkSync(join(root, 'node_modules'), join(copy.path, 'node_modules'));
  return copy;
});

function onAllCores(items, work) {
  async function inFreeCopy(item) {
    const copy = copies.pop();
    return work(copy, item).finally(() => copies.push(copy));
  }
  return pMap(items, inFreeCopy, { concurrency: copies.length });
}

/** A mutant that does not even load has proved nothing, so that is an error. */
async function failingTests(copy, tests) {
  const mocha = [join(root, 'node_modules/mocha/bin/mocha.js'), '--exit', '--bail', '--reporter=json', ...tests];
  const env = { ...process.env, NO_SHRINK: '1' };
  const { stdout, stderr } = await run(process.execPath, mocha, { cwd: copy.path, env });
  assert(stdout.startsWith('{'), `the tests did not run: ${stderr}`);
  return JSON.parse(stdout).failures.map(({ fullTitle, err }) => `${fullTitle}\n      ${err.message.split('\n')[0]}`);
}

async function trial(copy, { tests, killer, file, safeguard, replacement }) {
  const path = join(copy.path, 'src', file);
  const source = readFileSync(path, 'utf8');
  const parts = source.split(safeguard);
  if (parts.length !== 2) {
    return { verdict: 'STALE', lines: [`src/${file} has "${safeguard}" ${parts.length - 1} times`] };
  }
  writeFileSync(path, parts.join(replacement));
  const lines = await failingTests(copy, killer ? [...tests, '--fgrep', killer] : tests).finally(() =>
    writeFileSync(path, source),
  );
  return { verdict: lines.length > 0 ? 'caught' : 'SURVIVED', lines };
}

const chosen = TRIALS.filter(({ name }) => new RegExp(process.env.ONLY ?? '').test(name));

await onAllCores(new Set(chosen.map(({ tests }) => tests)), async (copy, tests) => {
  assert.deepEqual(await failingTests(copy, tests), [], 'the tests must pass before anything is broken');
});
let caught = 0;
await onAllCores(chosen, async (copy, mutant) => {
  const { verdict, lines } = await trial(copy, mutant);
  console.log([`${verdict}: ${mutant.name}`, ...lines].join('\n    '));
  if (verdict === 'caught') caught++;
});
await Promise.all(copies.map((copy) => copy.remove()));
console.log(`${caught} of ${chosen.length} mutants were caught`);
process.exitCode = caught === chosen.length ? 0 : 1;
