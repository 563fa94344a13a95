/* Assembles the files of a release, for one image. It works in a copy, so the checkout stays as it is. */
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import manifest from '../package.json' with { type: 'json' };

const SHIPPED = manifest.files.filter((path) => path !== 'dist');
const SOURCES = ['package.json', 'tsconfig.json', 'README.md', 'scripts', 'src', ...SHIPPED];
const NO_CLUSTER = { ...process.env, KUBECONFIG: '/dev/null' };
const REPOSITORY = /^([a-z0-9.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._-]*(\/[a-z0-9][a-z0-9._-]*)*$/;

function copyCheckout(copy: string): void {
  for (const path of SOURCES) cpSync(path, join(copy, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
}

function nameImage(copy: string, image: string): void {
  const edits = [
    ['config/chart/values.yaml', /# No image is published.*\n +repository: kubesweep$/m, `repository: ${image}`],
    ['config/deployment.yaml', /image: kubesweep:/, `image: ${image}:`],
    ['examples/cronjob/kustomization.yaml', /newName: [^}]+/, `newName: ${image}`],
  ] as const;
  for (const [path, placeholder, replacement] of edits) {
    const text = readFileSync(join(copy, path), 'utf8');
    if (!placeholder.test(text)) throw new Error(`cannot name the image in ${path}: nothing matches ${placeholder}`);
    writeFileSync(join(copy, path), text.replace(placeholder, replacement));
  }
}

function pack(copy: string, files: string): void {
  const run = (command: string, ...args: string[]) =>
    execFileSync(command, args, { cwd: copy, env: NO_CLUSTER, stdio: ['ignore', 'pipe', 'inherit'] });
  mkdirSync(files);
  // Helm gives the chart's archive the name that npm gives the package's.
  run('helm', 'package', 'config/chart');
  const { version } = manifest;
  renameSync(join(copy, `kubesweep-${version}.tgz`), join(files, `kubesweep-chart-${version}.tgz`));
  writeFileSync(join(files, 'kubesweep.yaml'), run('kubectl', 'kustomize', 'config'));
  run('npm', 'run', 'build');
  // The package comes built, and npm warns about a script that it would have to allow.
  run('npm', 'pkg', 'delete', 'scripts');
  run('npm', 'pack', '--loglevel=error', '--pack-destination', files);
  cpSync(join(copy, 'config/schema'), files, { recursive: true });
}

function writeChecksums(files: string): void {
  const sumOf = (name: string) =>
    createHash('sha256')
      .update(readFileSync(join(files, name)))
      .digest('hex');
  const lines = readdirSync(files)
    .sort()
    .map((name) => `${sumOf(name)}  ${name}\n`);
  writeFileSync(join(files, 'SHA256SUMS'), lines.join(''));
}

function release(image: string, out: string): void {
  if (!REPOSITORY.test(image)) {
    throw new Error(
      `IMAGE is "${image}". Give a repository with no tag, such as registry.example.com/platform/kubesweep`,
    );
  }
  if (existsSync(out) && readdirSync(out).length > 0) {
    throw new Error(`${out} is not empty. Remove it, or name another folder with OUT=`);
  }
  const missing = ['helm', 'kubectl'].filter((program) => spawnSync(program, ['--help'], { env: NO_CLUSTER }).error);
  if (missing.length > 0) {
    throw new Error(`Not on PATH: ${missing.join(', ')}. To use those of the tests: PATH=$(make -s programs):$PATH`);
  }
  const copy = mkdtempSync(join(tmpdir(), 'kubesweep-release-'));
  try {
    const files = join(copy, 'release');
    copyCheckout(copy);
    nameImage(copy, image);
    pack(copy, files);
    writeChecksums(files);
    cpSync(files, out, { recursive: true });
  } finally {
    rmSync(copy, { recursive: true });
  }
}

try {
  const [image = '', out = 'release'] = process.argv.slice(2);
  release(image, out);
  for (const name of readdirSync(out)) console.log(join(out, name));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
