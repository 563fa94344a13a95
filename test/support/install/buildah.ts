import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../processes.ts';
import { outputOf } from './manifests.ts';

/** What npm and the Dockerfile's commands call, besides Node. */
const TOOLS = ['/bin/sh', '/bin/mv', '/usr/bin/env'];
const CERTIFICATES = '/etc/extra-ca.crt';

const output = async (command, args) => outputOf(await run(command, args)).trim();

export const librariesOf = async (...programs) => (await output('ldd', programs)).match(/\/\S+(?= \(0x)/g);

/** Fills a folder with conda-forge's Node, and this machine's shell and C library. */
async function assembleRoot(folder, nodeVersion) {
  const prefix = join(folder, 'usr', 'local');
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await output('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, `nodejs=${nodeVersion}`]);
  const linked = await librariesOf(join(prefix, 'bin', 'node'), ...TOOLS);
  const libraries = linked.filter((path) => !path.startsWith(prefix));
  for (const path of new Set([...TOOLS, ...libraries])) cpSync(path, join(folder, path), { dereference: true });
  for (const name of ['etc', 'root', 'run', 'tmp', 'var']) mkdirSync(join(folder, name), { recursive: true });
  symlinkSync('../run', join(folder, 'var', 'run'));
  await output('chmod', ['-R', 'a+rX', folder]);
  await output('chmod', ['1777', join(folder, 'tmp')]);
}

/**
 * Builds the Dockerfile of `context` with buildah, in a storage of its own under `dir`. Unless `pull` is set, no
 * registry of images is asked, and a stand-in takes the name of the base image. Resolves to the image's `config`, and
 * the `root` folder of a container made from it.
 */
export async function buildImage(context, dir, { pull }) {
  const storage = ['--storage-driver', 'vfs', '--root', join(dir, 'storage'), '--runroot', join(dir, 'run')];
  const buildah = (...args) => output('buildah', [...storage, ...args]);

  async function standInForBase() {
    const [, name, nodeVersion] = /^FROM (node:(\d+)\S*)$/m.exec(readFileSync(join(context, 'Dockerfile'), 'utf8'));
    const base = await buildah('from', 'scratch');
    const folder = await buildah('mount', base);
    await assembleRoot(folder, nodeVersion);
    await buildah('config', '--env', 'PATH=/usr/local/bin:/usr/bin:/bin', base);
    // Inside the build, npm has to trust whatever it trusts outside.
    if (process.env.NODE_EXTRA_CA_CERTS) {
      await buildah('copy', '--chmod', '644', base, process.env.NODE_EXTRA_CA_CERTS, CERTIFICATES);
      await buildah('config', '--env', `NODE_EXTRA_CA_CERTS=${CERTIFICATES}`, base);
    }
    await buildah('commit', '--rm', base, `docker.io/library/${name}`);
  }

  if (!pull) await standInForBase();
  await buildah('build', '--isolation', 'chroot', pull ? '--pull' : '--pull-never', '--tag', 'kubesweep', context);
  const { config } = JSON.parse(await buildah('inspect', '--type', 'image', 'localhost/kubesweep')).OCIv1;
  return { config, root: await buildah('mount', await buildah('from', '--pull-never', 'localhost/kubesweep')) };
}
