import { expect } from 'chai';
import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds } from '../support/fixtures.ts';
import { buildWithoutEngine } from '../support/install/dockerfile.ts';
import { commandsUnder } from '../support/install/guide.ts';
import { outputOf } from '../support/install/manifests.ts';
import { root } from '../support/kubesweep.ts';
import { run, spawnTracked, temporaryFolder } from '../support/processes.ts';

const UNTRACKED = ['.git', 'node_modules', 'dist', 'coverage', '.cache'];
const { version } = JSON.parse(readFileSync(`${root}package.json`, 'utf8'));

describe('what is shipped', () => {
  const cluster = useCluster();
  let scratch;

  // Under `npm test` these would point a nested npm at the checkout.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_(package|config_local)|GIT_)/.test(name));
  const env = { ...Object.fromEntries(inherited), npm_config_prefer_offline: 'true', npm_config_audit: 'false' };
  const shell = async (commands, cwd, more) =>
    outputOf(await run('bash', ['--norc', '-euc', commands], { cwd, env: { ...env, ...more } }));

  function freshClone(name) {
    const clone = join(scratch.path, name);
    cpSync(root, clone, { recursive: true, filter: (path) => !UNTRACKED.includes(relative(root, path)) });
    return clone;
  }

  async function expectItSweeps(command, args) {
    const ns = await cluster.newNamespace();
    await cluster.api.createAll([configMap(ns, 'tmp-1'), configMap(ns, 'settings')]);
    await cluster.enforce(ns, { targets: [kinds.ConfigMap], namespaces: [ns], names: ['tmp-*'], ttl: '0s' });
    const isolated = { PATH: process.env.PATH, HOME: '/nonexistent', KUBECONFIG: cluster.account.kubeconfig };
    const operator = spawnTracked(command, args, { cwd: '/', env: isolated, stdio: 'ignore' });
    await cluster.expectStatus(ns, { deleted: 1, matched: 0 }).finally(operator.stop);
    expect(await operator.exited).to.include({ code: 0 });
    expect(await cluster.names(kinds.ConfigMap, ns)).to.eql(['settings']);
  }

  async function expectInstalled(prefix) {
    const installed = join(prefix, 'lib', 'node_modules', 'kubesweep');
    expect(readdirSync(installed)).to.include.members(['config', 'crds', 'dist', 'examples']);
    for (const folder of ['src', 'test', 'node_modules']) expect(readdirSync(installed)).to.not.include(folder);
    outputOf(await cluster.kubectl(['diff', '-k', join(installed, 'config')]));
    for (const folder of ['config', 'crds']) await shell(`diff -r ${folder} "${installed}/${folder}"`, root);
    const printed = await run(join(prefix, 'bin', 'kubectl-sweep'), ['--version']);
    expect(printed).to.eql({ code: 0, stdout: `${version}\n`, stderr: '' });
    await expectItSweeps(join(prefix, 'bin', 'kubesweep'), ['run']);
  }

  before(() => (scratch = temporaryFolder('kubesweep-package-')));
  after(() => scratch.remove());

  it('installs from npm pack a program that sweeps, with its manifests', async () => {
    const clone = freshClone('packed');
    const prefix = join(scratch.path, 'from-pack');
    symlinkSync(`${root}node_modules`, join(clone, 'node_modules'));
    await shell(commandsUnder('install.md', 'Install the command'), clone, { npm_config_prefix: prefix });
    await shell(`rm -r "${clone}"`, scratch.path);
    await expectInstalled(prefix);
  });

  it('installs the same from a Git URL', async () => {
    const clone = freshClone('repository');
    const prefix = join(scratch.path, 'from-git');
    const settings = '-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false';
    await shell(`git init -q; git add -A; git ${settings} commit -qm test`, clone);
    await shell(`npm install --global --prefix "${prefix}" "git+file://${clone}"`, scratch.path);
    await expectInstalled(prefix);
  });

  it("builds by the Dockerfile's commands an entry point that sweeps, for a user who is not root", async () => {
    const image = await buildWithoutEngine(root, join(scratch.path, 'stages'), env);
    expect(image.FROM).to.match(/^node:24-/);
    expect(image.USER).to.match(/^[1-9]\d*:[1-9]\d*$/);
    const [node, script] = image.ENTRYPOINT;
    // Node keeps some warnings to itself for code under node_modules, which this is not.
    expect(await run(node, [join(image.root, script), '--version'])).to.include({ code: 0, stderr: '' });
    await expectItSweeps(node, [join(image.root, script), ...image.CMD]);
  });
});
