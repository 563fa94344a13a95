import { expect } from 'chai';
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { kinds, pod, policy } from '../support/fixtures.ts';
import { copyCheckout, npmEnvironment, version } from '../support/install/checkout.ts';
import { IMAGE, useClone } from '../support/install/clone.ts';
import { outputOf } from '../support/install/manifests.ts';
import { useShop } from '../support/install/shop.ts';
import { root } from '../support/kubesweep.ts';
import { run } from '../support/processes.ts';
import { eventually } from '../support/wait.ts';

const SCHEMAS = readdirSync(`${root}config/schema`);

/* One story, in which a test goes on from where the one before it ended. */
describe('a release', () => {
  const clone = useClone({ files: [] });
  const shop = useShop(clone);
  const { attempt, shell, follow, names, statusOf } = clone;
  let checkout, out, installed;
  before(() => {
    checkout = copyCheckout(join(clone.plane.dir, 'checkout'));
    symlinkSync(`${root}node_modules`, join(checkout, 'node_modules'));
    out = join(clone.plane.dir, 'the release');
    installed = join(clone.path, 'lib/node_modules/kubesweep');
  });

  // The copy's lock file is new, so make would install the linked node_modules again.
  const make = (...variables) =>
    run('make', ['--old-file=node_modules/.package-lock.json', 'release', `OUT=${out}`, ...variables], {
      cwd: checkout,
      env: { ...npmEnvironment, PATH: [join(clone.path, 'bin'), process.env.PATH].join(delimiter) },
    });

  async function expectItSweeps(name) {
    const { api } = clone.plane;
    const [{ spec }] = await api.list({ ...kinds.Pod, namespace: 'kubesweep-system' });
    expect(spec.containers[0].image).to.equal(`${IMAGE}:${version}`);
    await api.createAll([pod('scratch', `${name}-tmp`), pod('scratch', `${name}-web`)]);
    await api.create(policy(name, { targets: [kinds.Pod], namespaces: ['scratch'], names: ['*-tmp'], ttl: '0s' }));
    await eventually(async () => expect(await statusOf(name)).to.include({ deleted: 1, matched: 0 }));
    expect(await names(kinds.Pod, 'scratch'))
      .to.include(`${name}-web`)
      .and.not.include(`${name}-tmp`);
  }

  it('is not made without a repository, or for one with a tag', async () => {
    for (const image of ['', `${IMAGE}:latest`]) {
      expect((await make(`IMAGE=${image}`)).stderr).to.include('Give a repository with no tag');
      expect(existsSync(out)).to.equal(false);
    }
  });

  it('names the programs that it lacks', async () => {
    const args = ['--import', 'tsx', 'scripts/release.ts', IMAGE, out];
    const { code, stderr } = await run(process.execPath, args, { cwd: root, env: { PATH: '/nonexistent' } });
    expect([code, stderr.split('.')[0]]).to.eql([1, 'Not on PATH: helm, kubectl']);
  });

  it('is the package, the chart, a manifest, the schemas and checksums, and leaves the checkout as it was', async () => {
    const contents = () => shell(`cd "${checkout}"; find . | sort; find . -type f -exec cksum {} + | sort`);
    const before = await contents();
    outputOf(await make(`IMAGE=${IMAGE}`));
    expect(await contents()).to.equal(before);
    const archives = [`kubesweep-${version}.tgz`, `kubesweep-chart-${version}.tgz`];
    expect(readdirSync(out)).to.have.members([...archives, 'kubesweep.yaml', ...SCHEMAS, 'SHA256SUMS']);
  });

  it('is not mixed with the files of an earlier one', async () => {
    const { code, stderr } = await make('IMAGE=registry.example.com/other');
    expect(code).to.not.equal(0);
    expect(stderr).to.include('is not empty');
  });

  it('has a checksum for every file', async () => {
    rmSync(checkout, { recursive: true });
    await shell(`cp "${out}"/* .`);
    const verified = (await follow('Check the files')).match(/.+(?=: OK)/g);
    expect([...verified, 'SHA256SUMS']).to.have.members(readdirSync(out));
    for (const name of SCHEMAS) await shell(`cmp ${name} "${root}config/schema/${name}"`);
  });

  it('installs the command, which is the program that the other tests run', async () => {
    await shell('rm bin/kubesweep');
    clone.export({ npm_config_prefix: clone.path, npm_config_offline: 'true', npm_config_update_notifier: 'false' });
    await follow('The command from a release');
    expect(await attempt('kubectl sweep --version')).to.eql({ code: 0, stdout: `${version}\n`, stderr: '' });
    const manual = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'docs'];
    expect(readdirSync(installed)).to.have.members([...manual, 'config', 'crds', 'dist', 'examples', 'package.json']);
    expect(JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'))).to.not.have.property('scripts');
    await shell(`diff -rq "${installed}/dist" "${root}dist"`);
    expect(await shell(`kubectl kustomize "${installed}/config"`)).to.equal(
      readFileSync(`${out}/kubesweep.yaml`, 'utf8'),
    );
    expect(await shell(`kubectl kustomize "${installed}/examples/cronjob"`)).to.include(`image: ${IMAGE}:${version}\n`);
    clone.kubelet.script = join(installed, 'dist/kubesweep.js');
  });

  it('has in its package every file that a page there links to', () => {
    const pages = readdirSync(installed, { recursive: true }).filter((path) => path.endsWith('.md'));
    const linked = pages.flatMap((page) =>
      [...readFileSync(join(installed, page), 'utf8').matchAll(/\]\((?!\w+:)([\w./-]+)[#)]/g)].map(([, target]) =>
        join(dirname(page), target),
      ),
    );
    expect(linked).to.include('docs/install.md');
    expect(linked.filter((path) => !existsSync(join(installed, path)))).to.eql([]);
  });

  it('installs from its manifest an operator that sweeps', async () => {
    await follow('The manifest');
    await expectItSweeps('manifest');
  });

  it('adds tenants to its manifest', async () => {
    await shop.expectOff();
    await follow('Tenants with the manifest');
    await shop.expectOn();
  });

  it('installs from its chart an operator that sweeps', async () => {
    await follow('Uninstall with kustomize');
    await follow('Remove the rest');
    await follow('The chart');
    await expectItSweeps('chart');
  });
});
