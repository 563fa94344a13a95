import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';

const RUNNER = 'controller/delete/teardown-runner.ts';

/** Each takes one safeguard out of src/: a name, a file, what to find there once, and what to put in its place. */
const MUTANTS = [
  ['no preconditions on a DELETE', 'kube/write/guarded.ts', ', preconditions: guardOf(write)', ''],
  ['no guard on a finalizer patch', 'kube/write/guarded.ts', '...guardOf(write), finalizers', 'finalizers'],
  ['no keep check', 'evaluate/protections.ts', '=> summary.traits.keepMark', '=> false'],
  ['no keep check on the namespace', 'evaluate/namespace.ts', 'keepMarkOf(namespace)', 'undefined'],
  ['no keep check inside a Namespace', 'usage/namespace.ts', 'if (keepMark) return', 'if (false) return'],
  ['no GitOps check inside a Namespace', 'usage/namespace.ts', 'return tool && kept(', 'return undefined && kept('],
  ['no keep check before a release', 'evaluate/release.ts', 'if (summary.traits.keepMark)', 'if (false)'],
  ['no confirmation of deletion', 'cache/expectation.ts', 'if (this.#gone) count();', 'this.confirmGone();'],
  ['no confirmation of the policy', 'controller/delete/checks.ts', '{ read: policyIsUnchanged },', ''],
  ['no confirmation of the namespace', 'controller/delete/checks.ts', '{ read: namespaceIsUnchanged },', ''],
  ['no test of a blocker', 'blockers/releases.ts', "typeof match(scope, object) === 'boolean'", 'true'],
  ['no dry run', 'controller/generation.ts', 'dryRun || suspend ||', 'suspend ||'],
  ['no halt', 'controller/delete/checks.ts', '{ holds: isNotHalted, explain: halted },', ''],
  ['no keepLast', 'evaluate/protections.ts', '=> amongLast', '=> false'],
  ['no wait before a release', 'evaluate/release.ts', 'termination.since + wait', 'termination.since'],
  ['no protected namespaces', 'evaluate/scope.ts', 'return protectedNamespaces.matches(namespace)', 'return false'],
  ["no use of the server's clock", 'kube/server-clock.ts', 'this.#offset === undefined ? ', 'true ? '],
  ['no end to a failure in a dry run', 'controller/delete/deleter.ts', " || result.is === 'done'", ''],
  ['no retry of a refused write', 'controller/work-queue.ts', 'this.#delay(key, backoff(', 'void (key, backoff('],
  ['no wait for a sweep', 'controller/delete/deleter.ts', '!view.scope.policy.schedule ||', 'true ||'],
  ['no wait for a tick', 'controller/scheduler.ts', 'now >= this.nextTick', 'now >= this.nextTick - 5000'],
  ['no sweep after an edit', 'controller/scheduler.ts', 'unfinished.length > 0', 'false'],
  ['no bound on a sweep after an edit', 'controller/delete/deleter.ts', 'only?.has(entry.summary.uid)', 'true'],
  ["no end to a dry run's sweep", 'controller/generation.ts', 'previous.dryRun || ', ''],
  ['no approval', 'controller/scheduler.ts', 'backlog.approve();', ''],
  ['no halt needed for an approval', 'controller/reconciler.ts', 'showsHalted(this.#stored)', 'true'],
  ['no spec tied to an approval', 'controller/reconciler.ts', '=== stored.metadata.generation', '> 0'],
  ['no bound on an approval', 'controller/delete/backlog.ts', '- approved.size', '- approved.size * 1000'],
  ['no since', 'evaluate/expiry.ts', 'clockStart(policy.since', "clockStart({ from: 'creation' }"],
  ["no test of a condition's status", 'evaluate/start.ts', " && at(condition, 'status') === status", ''],
  ['no zero time', 'evaluate/start.ts', "time > 0 ? time : 'not started'", 'time'],
  ['no rankBy', 'evaluate/rank.ts', 'rankBy ? wholeNumber', 'false ? wholeNumber'],
  ['no join without a restart of the watch', 'cache/informer.ts', 'this.#reflector.error && ', ''],
  ["no precedence of the watch over a join's list", 'cache/informer.ts', '!join.watched.has(', '![].includes('],
  ['no teardown', 'controller/delete/steps.ts', '[tearDown, sendDelete]', '[sendDelete]'],
  ['no order of steps', 'teardown/progress.ts', 'steps.find(({ objects })', 'steps.findLast(({ objects })'],
  ['no wait for a step', 'teardown/progress.ts', 'objects.length > 0', 'objects.some((o) => !o.summary.termination)'],
  ['no owner for a dependent', 'teardown/steps.ts', 'owners.at(-1) ?? object', 'object'],
  ["no stop for a later step's owner", 'teardown/steps.ts', 'later < 0 ||', 'true ||'],
  ['no withFinalizers', 'teardown/steps.ts', '!step.withFinalizers ||', 'true ||'],
  ['no memory of a DELETE in a step', RUNNER, '=> !summary.termination', '=> true'],
  ['no confirmation of the Namespace before a step', RUNNER, 'await this.#confirm(deletion)', 'DONE'],
  ['no check within a step', RUNNER, 'isStillWanted: permit.stillHolds', 'isStillWanted: () => true'],
  ['no keep check after a conflict in a step', RUNNER, '|| keepsNamespace(', '|| false && keepsNamespace('],
  [
    'no keep check between steps or at the timeout',
    'controller/usage-tracker.ts',
    'this.#record(entry, usage.kept);',
    "if (this.view.teardownOf(entry)) return { is: 'done', usage }; this.#record(entry, usage.kept);",
  ],
  [
    'no confirmation of the policy at the timeout',
    'controller/delete/preflight.ts',
    'if (!reading) continue;',
    "if (!reading || (usage && 'entry' in write && write.view.teardownOf(write.entry))) continue;",
  ],
  ['no wait for the timeout', RUNNER, 'clock.now() < timesOutAt', 'false'],
  ['no timeout', RUNNER, 'clock.now() < timesOutAt', 'true'],
  ['no end to the wait for a step', RUNNER, '() => this.wake(entry)', '() => undefined'],
  ['no stop for a kind that may not be listed', 'teardown/progress.ts', 'needed.length > 0', 'false'],
  ['no stop for a kind that is not served', 'teardown/progress.ts', 'return cause ?', 'return false ?'],
];

/** These run the source, so a mutant needs neither a build nor a cluster. The quickest come first. */
const TESTS = ['test/unit/work-queue.test.ts', 'test/unit/server-clock.test.ts', 'test/unit/simulation.test.ts'];

const copy = temporaryFolder('kubesweep-mutants-');
for (const name of ['src', 'test', 'package.json', 'tsconfig.json', '.mocharc.json']) {
  cpSync(join(root, name), join(copy.path, name), { recursive: true });
}
symlinkSync(join(root, 'node_modules'), join(copy.path, 'node_modules'));

/** A mutant that does not even load has proved nothing, so that is an error. */
async function failingTests() {
  const mocha = [join(root, 'node_modules/mocha/bin/mocha.js'), '--exit', '--bail', '--reporter=json', ...TESTS];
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

const chosen = MUTANTS.filter(([name]) => new RegExp(process.env.ONLY ?? '').test(name));

assert.deepEqual(await failingTests(), [], 'the tests must pass before anything is broken');
let caught = 0;
for (const [name, ...edit] of chosen) {
  const { verdict, lines } = await trial(...edit);
  console.log([`${verdict}: ${name}`, ...lines].join('\n    '));
  if (verdict === 'caught') caught++;
}
await copy.remove();
console.log(`${caught} of ${chosen.length} mutants were caught`);
process.exitCode = caught === chosen.length ? 0 : 1;
