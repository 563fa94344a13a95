import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';

/** Each takes one safeguard out of src/: a name, a file, what to find there once, and what to put in its place. */
const MUTANTS = [
  ['no preconditions on a DELETE', 'kube/write/guarded.ts', ', preconditions: guardOf(write)', ''],
  ['no guard on a finalizer patch', 'kube/write/guarded.ts', '...guardOf(write), finalizers', 'finalizers'],
  ['no keep check', 'decide/standing.ts', '=> subject.traits.keepMark', '=> false'],
  ['no keep check on the namespace', 'decide/standing.ts', '=> namespace?.keepMark === KEEP', '=> false'],
  ['no keep check inside a Namespace', 'inspect/contents.ts', 'if (mark) return', 'if (false) return'],
  ['no GitOps check inside a Namespace', 'inspect/contents.ts', 'return tool && kept(', 'return undefined && kept('],
  ['no keep check before a release', 'decide/release.ts', 'if (subject.traits.keepMark)', 'if (false)'],
  ['no confirmation of deletion', 'decide/receipt.ts', 'if (this.#gone) count();', 'this.confirmGone();'],
  ['no confirmation of the policy', 'controller/gate.ts', 'await this.checks.isUnchanged()', 'true'],
  ['no confirmation of the namespace', 'controller/namespace-check.ts', 'if (name === undefined)', 'if (true)'],
  ['no test of a blocker', 'inspect/releases.ts', "typeof match(scope, object) === 'boolean'", 'true'],
  ['no dry run', 'controller/gate.ts', 'dryRun || suspend ||', 'suspend ||'],
  ['no halt', 'controller/gate.ts', 'this.checks.isWithinLimit()', 'true'],
  ['no keepLast', 'decide/standing.ts', '=> amongLast', '=> false'],
  ['no wait before a release', 'decide/release.ts', 'ending.since + wait', 'ending.since'],
  ['no protected namespaces', 'decide/scope.ts', 'return protectedNamespaces.matches(namespace)', 'return false'],
  ["no use of the server's clock", 'kube/server-clock.ts', 'this.#offset === undefined ? ', 'true ? '],
  ['no end to a failure in a dry run', 'controller/sweep.ts', "failure || outcome.is === 'rehearsed'", 'failure'],
  ['no retry of a refused write', 'controller/work-queue.ts', 'retryIn(backoff(', 'void (backoff('],
];

/** These run the source, so a mutant needs neither a build nor a cluster. */
const TESTS = ['test/unit/simulation.test.ts', 'test/unit/work-queue.test.ts', 'test/unit/server-clock.test.ts'];

const copy = temporaryFolder('kubesweep-mutants-');
for (const name of ['src', 'test', 'package.json', 'tsconfig.json', '.mocharc.json']) {
  cpSync(join(root, name), join(copy.path, name), { recursive: true });
}
symlinkSync(join(root, 'node_modules'), join(copy.path, 'node_modules'));

/** A mutant that does not even load has proved nothing, so that is an error. */
async function failingTests() {
  const mocha = [join(root, 'node_modules/mocha/bin/mocha.js'), '--exit', '--reporter=json', ...TESTS];
  const env = { ...process.env, NO_SHRINK: '1' };
  const { stdout, stderr } = await run(process.execPath, mocha, { cwd: copy.path, env });
  assert(stdout.startsWith('{'), `the tests did not run: ${stderr}`);
  return JSON.parse(stdout).failures.map(({ fullTitle, err }) => `${fullTitle}\n      ${err.message.split('\n')[0]}`);
}

async function trial(file, safeguard, replacement) {
  const path = join(copy.path, 'src', file);
  const source = readFileSync(path, 'utf8');
  const parts = source.split(safeguard);
  if (parts.length !== 2) {
    return { verdict: 'STALE', lines: [`src/${file} has "${safeguard}" ${parts.length - 1} times`] };
  }
  writeFileSync(path, parts.join(replacement));
  const lines = await failingTests().finally(() => writeFileSync(path, source));
  return { verdict: lines.length > 0 ? 'caught' : 'SURVIVED', lines };
}

assert.deepEqual(await failingTests(), [], 'the tests must pass before anything is broken');
let caught = 0;
for (const [name, ...edit] of MUTANTS) {
  const { verdict, lines } = await trial(...edit);
  console.log([`${verdict}: ${name}`, ...lines].join('\n    '));
  if (verdict === 'caught') caught++;
}
await copy.remove();
console.log(`${caught} of ${MUTANTS.length} mutants were caught`);
process.exitCode = caught === MUTANTS.length ? 0 : 1;
