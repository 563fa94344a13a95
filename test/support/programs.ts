import { createHash } from 'node:crypto';
import { accessSync, chmodSync, constants, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, relative, resolve } from 'node:path';
import { catalog, kubernetesVersion } from './catalog.ts';
import { fromDebian } from './debian.ts';
import { download } from './download.ts';
import { run, temporaryFolder } from './processes.ts';

const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'];
export const EVERY_PROGRAM = [
  ...CONTROL_PLANE,
  'helm',
  'helm3',
  'argocd',
  'redis-server',
  'promtool',
  'prometheus-alertmanager',
  'lua',
  'minio',
  'age',
  'age-keygen',
  'chromium',
];

/** Resolves to the path of each named program, and the `dir` that holds them all. Fetches what is not cached. */
export async function programs(
  names = CONTROL_PLANE,
  { env = process.env, os = process.platform, arch = process.arch, origins, log = console.error } = {},
) {
  const version = kubernetesVersion(env);
  const sources = catalog({ version, os, arch: arch === 'x64' ? 'amd64' : arch, origins });
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubesweep');
  const dir = resolve(env.KUBESWEEP_BIN_DIR || join(cache, cacheName(version, sources)));
  const missing = names.filter((name) => !isExecutable(join(dir, name)));

  if (missing.length > 0) {
    if (env.KUBESWEEP_BIN_DIR) {
      throw new Error(`KUBESWEEP_BIN_DIR is ${dir}, which lacks ${missing.join(', ')}. Add them there, or unset it.`);
    }
    const wanted = missing.map((name) => ({ name, ...sources[name] }));
    log(`Fetching ${missing.join(', ')} into ${dir}`);
    await install(dir, (folder) => fetchAll(wanted, folder, os, env));
  }
  return { dir, ...Object.fromEntries(names.map((name) => [name, join(dir, name)])) };
}

/** A changed catalog gets a new folder, so that no program is ever found there at another version. */
export function cacheName(version, sources) {
  return `kubernetes-${version}-${createHash('sha256').update(JSON.stringify(sources)).digest('hex').slice(0, 8)}`;
}

/**
 * A program counts as cached once its link exists, and links are made last, so an interrupted install leaves nothing
 * that looks finished. Renaming the whole folder would do the same, but a conda environment cannot be moved.
 */
async function install(dir, fetchInto) {
  mkdirSync(dir, { recursive: true });
  const folder = temporaryFolder('.install-', dir);
  const fetched = await fetchInto(folder.path).catch(async (error) => {
    await folder.remove();
    throw error;
  });
  folder.keep();
  // A node runs these programs under other ids.
  chmodSync(folder.path, 0o755);
  for (const { name, path } of fetched) {
    // Unlike symlink, rename replaces a dangling link, or that of an install that ran at the same time.
    const link = join(folder.path, `${name}.link`);
    symlinkSync(relative(dir, path), link);
    renameSync(link, join(dir, name));
  }
}

async function fetchAll(wanted, folder, os, env) {
  const conda = ['micromamba', 'mamba', 'conda'].find((name) => isOnPath(name, env));
  const packaged = wanted.filter((program) => conda && program.conda);
  const others = wanted.filter((program) => !packaged.includes(program));
  // An environment holds one version of a package.
  const apart = packaged.filter(({ packagedAs }) => packagedAs);
  const environments = [packaged.filter((program) => !apart.includes(program)), ...apart.map((program) => [program])];
  const fetched = [];
  for (const [index, members] of environments.entries()) {
    if (members.length > 0) fetched.push(...(await fromConda(members, join(folder, `env-${index}`), conda, env)));
  }
  fetched.push(...(await withoutConda(others, folder, os, env)));
  const absent = fetched.find(({ path }) => !isExecutable(path));
  if (absent) throw new Error(`the package for ${absent.name} does not hold it. Put it in KUBESWEEP_BIN_DIR.`);
  return fetched;
}

async function fromConda(wanted, prefix, conda, env) {
  const packages = [...new Set(wanted.map((program) => program.conda))];
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { code, stdout, stderr } = await run(conda, [...args, ...packages], { env });
  if (code !== 0) {
    const wayOut = 'Choose another KUBERNETES_VERSION, or put the programs in a folder named by KUBESWEEP_BIN_DIR.';
    throw new Error(`${conda} cannot install ${packages.join(', ')}. ${wayOut}\n${stdout}${stderr}`);
  }
  return wanted.map(({ name, packagedAs = name }) => ({ name, path: join(prefix, 'bin', packagedAs) }));
}

async function withoutConda(wanted, folder, os, env) {
  const unavailable = wanted.filter(({ release }) => release && !release.systems.includes(os));
  if (unavailable.length > 0) throw noDownload(unavailable, `on ${os}`);
  const fetched = [];
  for (const { name, debian, release, npm } of wanted) {
    const own = join(folder, name);
    mkdirSync(own);
    const unpacked = debian && isOnPath('apt-get', env) ? await fromDebian(name, debian, own, env) : undefined;
    if (!unpacked && !npm && !release) throw noDownload([{ name }], 'without conda or apt');
    fetched.push({ name, path: unpacked ?? (await (npm ? fromNpm(npm, own, env) : download(release, own))) });
  }
  return fetched;
}

function noDownload(wanted, where) {
  const wayOut = 'Put micromamba on PATH, or put your own builds in a folder named by KUBESWEEP_BIN_DIR.';
  return new Error(
    `There is no download of ${wanted.map(({ name }) => name).join(', ')} that works ${where}. ${wayOut}`,
  );
}

async function fromNpm({ package: wanted, command }, folder, env) {
  const args = ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', wanted];
  const { code, stderr } = await run('npm', args, { env });
  if (code !== 0) throw new Error(`npm cannot install ${wanted}.\n${stderr}`);
  return join(folder, 'node_modules', '.bin', command);
}

function isOnPath(name, { PATH = '' }) {
  return PATH.split(delimiter).some((folder) => isExecutable(join(folder, name)));
}

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
