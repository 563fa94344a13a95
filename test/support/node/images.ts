import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync } from 'node:fs';
import { chmodSync, createReadStream, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { unpackedWith } from '../debian.ts';
import { librariesOf } from '../install/buildah.ts';
import { version } from '../install/checkout.ts';
import { outputOf } from '../install/manifests.ts';
import { root as checkout } from '../kubesweep.ts';
import { run } from '../processes.ts';

export const PAUSE = 'docker.io/library/pause:latest';
const PATH = 'PATH=/usr/local/bin:/bin';

const output = async (command, ...args) => outputOf(await run(command, args));

async function addBusybox(folder, bin) {
  const places = ['bin', 'usr/bin'].map((place) => join(unpackedWith(bin.containerd), place, 'busybox'));
  const busybox = places.find(existsSync);
  for (const name of ['bin', 'etc', 'run', 'tmp', 'var']) mkdirSync(join(folder, name));
  chmodSync(join(folder, 'tmp'), 0o1777);
  symlinkSync('../run', join(folder, 'var/run'));
  cpSync(busybox, join(folder, 'bin/busybox'));
  for (const applet of (await output(busybox, '--list')).match(/.+/g)) {
    if (applet !== 'busybox') symlinkSync('busybox', join(folder, 'bin', applet));
  }
}

/** conda-forge's Node finds its own libraries in ../lib, and the C library where this machine has it. */
async function addNode(folder, bin) {
  const node = realpathSync(bin['image-node']);
  cpSync(node, join(folder, 'usr/local/bin/node'));
  for (const library of await librariesOf(node)) {
    const isOwn = library.startsWith(dirname(dirname(node)));
    cpSync(realpathSync(library), join(folder, isOwn ? `usr/local/lib/${basename(library)}` : library));
  }
}

function addProgram(folder, dist) {
  cpSync(dist, join(folder, 'app'), { recursive: true });
  renameSync(join(folder, 'app/kubesweep.js'), join(folder, 'app/kubesweep.mjs'));
}

function settingsOfDockerfile() {
  const lastStage = readFileSync(`${checkout}Dockerfile`, 'utf8')
    .split(/^FROM /m)
    .at(-1);
  const argumentOf = (instruction) => new RegExp(`^${instruction} (.*)`, 'm').exec(lastStage)[1];
  return {
    User: argumentOf('USER'),
    Entrypoint: JSON.parse(argumentOf('ENTRYPOINT')),
    Cmd: JSON.parse(argumentOf('CMD')),
  };
}

/** The means to make images and give them to the node's containerd. There is no registry to pull from. */
export function images({ sandbox, root, bin }) {
  /** `fill` puts the image's files in a folder, which becomes the one layer of an archive such as `docker save` writes. */
  async function load(name, settings, fill) {
    const work = mkdtempSync(join(root, 'tmp', 'image-'));
    const [files, layer] = [join(work, 'files'), join(work, 'layer.tar')];
    mkdirSync(files);
    await fill(files);
    await output('tar', '--create', '--mode=a+rX', '--file', layer, '--directory', files, '.');
    const digest = createHash('sha256');
    for await (const chunk of createReadStream(layer)) digest.update(chunk);

    const image = {
      os: 'linux',
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      config: { Env: [PATH], ...settings },
      rootfs: { type: 'layers', diff_ids: [`sha256:${digest.digest('hex')}`] },
    };
    const contents = [{ RepoTags: [name], Config: 'image.json', Layers: ['layer.tar'] }];
    writeFileSync(join(work, 'image.json'), JSON.stringify(image));
    writeFileSync(join(work, 'manifest.json'), JSON.stringify(contents));
    const archive = join(work, 'image.tar');
    await output('tar', '--create', '--file', archive, '--directory', work, 'manifest.json', 'image.json', 'layer.tar');
    await output('chmod', 'a+rX', work, archive);
    await sandbox.run(['ctr', '--namespace=k8s.io', 'images', 'import', archive.slice(root.length)]);
    rmSync(work, { recursive: true });
    return name;
  }

  return {
    async loadBasics() {
      const fill = (folder) => addBusybox(folder, bin);
      await load(PAUSE, { Entrypoint: ['sleep', 'inf'] }, fill);
      await load('busybox:latest', { Cmd: ['sh'] }, fill);
    },

    /** Does what the Dockerfile's last stage does with a built `dist`, on a stand-in base. Resolves to the `name`. */
    loadKubesweep: ({ name = `kubesweep:${version}`, dist = `${checkout}dist` } = {}) =>
      load(name, settingsOfDockerfile(), async (folder) => {
        await addBusybox(folder, bin);
        await addNode(folder, bin);
        addProgram(folder, dist);
      }),
  };
}
