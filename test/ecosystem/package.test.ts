import { expect } from 'chai';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { newAgeKey } from '../support/age.ts';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds, manifest } from '../support/fixtures.ts';
import { copyCheckout, npmEnvironment as env, version } from '../support/install/checkout.ts';
import { useClone } from '../support/install/clone.ts';
import { buildWithoutEngine } from '../support/install/dockerfile.ts';
import { commandsUnder } from '../support/install/guide.ts';
import { outputOf } from '../support/install/manifests.ts';
import { expectRestores, leaveRecord, restoreCommand } from '../support/install/records.ts';
import { root } from '../support/kubesweep.ts';
import { startMinio } from '../support/minio.ts';
import { run, spawnTracked, temporaryFolder } from '../support/processes.ts';

describe('what is shipped', () => {
  const cluster = useCluster();
  let scratch, minio, built;

  const shell = async (commands, cwd, more) =>
    outputOf(await run('bash', ['--norc', '-euc', commands], { cwd, env: { ...env, ...more } }));

  const buildImage = () => (built ??= buildWithoutEngine(root, join(scratch.path, 'stages'), env));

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

    // These two flags load the files beside the program.
    const flags = ['--archive', `${minio.bucket}/empty`, '--identity', (await newAgeKey()).file];
    const { code, stderr } = await run(join(prefix, 'bin', 'kubesweep'), ['history', ...flags], {
      env: { PATH: process.env.PATH, HOME: '/nonexistent', KUBECONFIG: cluster.kubeconfig, ...minio.env },
    });
    expect(code, stderr).to.equal(0);
  }

  before(async () => {
    scratch = temporaryFolder('kubesweep-package-');
    minio = await startMinio();
  });
  after(() => Promise.all([scratch.remove(), minio?.stop()]));

  it('installs the command from a clone, as the guide says', async () => {
    const clone = copyCheckout(join(scratch.path, 'packed'));
    const prefix = join(scratch.path, 'from-pack');
    symlinkSync(`${root}node_modules`, join(clone, 'node_modules'));
    await shell(commandsUnder('install.md', 'Install the command'), clone, { npm_config_prefix: prefix });
    await shell(`rm -r "${clone}"`, scratch.path);
    expect(await shell(`"${prefix}/bin/kubesweep" --version`, scratch.path)).to.equal(`${version}\n`);
  });

  it('installs from a Git URL a program that sweeps, with its manifests', async () => {
    const clone = copyCheckout(join(scratch.path, 'repository'));
    const prefix = join(scratch.path, 'from-git');
    const settings = '-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false';
    await shell(`git init -q; git add -A; git ${settings} commit -qm test`, clone);
    await shell(`npm install --global --prefix "${prefix}" "git+file://${clone}"`, scratch.path);
    await expectInstalled(prefix);
  });

  it("builds by the Dockerfile's commands an entry point that sweeps, for a user who is not root", async () => {
    const image = await buildImage();
    expect(image.FROM).to.match(/^node:24-/);
    expect(image.USER).to.match(/^[1-9]\d*:[1-9]\d*$/);
    const [node, script] = image.ENTRYPOINT;
    // Node keeps some warnings to itself for code under node_modules, which this is not.
    expect(await run(node, [join(image.root, script), '--version'])).to.include({ code: 0, stderr: '' });
    await expectItSweeps(node, [join(image.root, script), ...image.CMD]);
  });

  for (const installer of ['kustomize', 'Helm']) {
    describe(`the image's files, installed with ${installer} as the guide says`, () => {
      const clone = useClone();
      const { follow } = clone;
      before(async () => {
        const image = await buildImage();
        clone.kubelet.script = join(image.root, image.ENTRYPOINT[1]);
        clone.export(minio.env);
      });
      beforeEach(() => follow(`With ${installer}`));
      afterEach(() => clone.shell('rm -rf deploy values.yaml'));

      it('encrypt to a real bucket with credentials from a Secret, and the record outlives everything else', async () => {
        const isPatched = installer === 'kustomize';
        if (isPatched) await follow('Flags and memory with kustomize');
        await follow('A bucket');
        await follow(`A bucket with ${installer}`);
        const secret = await leaveRecord(clone, `login-${installer.toLowerCase()}`, {
          apiVersion: 'v1',
          kind: 'Secret',
        });
        const deployed = await clone.shell('kubectl -n kubesweep-system get deployments -o json');
        expect(deployed).to.not.include(minio.env.AWS_SECRET_ACCESS_KEY);
        if (isPatched) expect(deployed).to.include('--protect-namespace=prod-*').and.include('old-space-size=704');
        await follow(`Uninstall with ${installer}`);
        await follow('Remove the rest');

        const store = '--archive s3://records/prod';
        expect((await clone.attempt(restoreCommand(secret, store))).stderr).to.include('is encrypted');
        await expectRestores(clone, secret, `${store} --identity ~/kubesweep-key.txt`);
      });

      it('write to a claim, which an uninstall leaves', async () => {
        await follow('A volume');
        await follow(`A volume with ${installer}`);
        const saved = await leaveRecord(clone, 'saved');
        await follow(`Uninstall with ${installer}`);
        const claim = await clone.plane.api.get(
          manifest('v1', 'PersistentVolumeClaim', 'kubesweep-system', 'kubesweep-archive'),
        );
        expect(claim.metadata).to.not.have.property('deletionTimestamp');
        await expectRestores(clone, saved, `--archive file://${clone.kubelet.folderOf('kubesweep-archive')}`);
      });
    });
  }
});
