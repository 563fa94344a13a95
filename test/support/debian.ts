import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run } from './processes.ts';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const FETCH_WITH_DEPENDENCIES = [
  'install',
  '--download-only',
  '--reinstall',
  '--no-install-recommends',
  '--yes',
  '-oDebug::NoLocking=1',
];
/** PulseAudio finds a library of its own by an absolute path. */
const LIBRARY_FOLDERS = ['usr/lib/*-linux-*', 'usr/lib/*-linux-*/pulseaudio', 'lib/*-linux-*'];

/**
 * Unpacks the first of `packages` that apt has, with what it `needs`, and returns the path of the program, or nothing if
 * apt cannot help. The package lists are its own, so it needs no root and changes nothing in the system. A program that
 * `reads` a folder of its package by a built-in path is run in the unpacked tree, so give it absolute paths. With a
 * `suite`, the packages are those of that release of Debian, from the mirror that the system uses. `withLibraries`
 * adds every dependency that the system lacks. `path` is that of a program outside usr/bin.
 */
export async function fromDebian(name, source, folder, env) {
  const { packages, needs = [], reads, suite, withLibraries, path = `usr/bin/${name}` } = source;
  const work = join(folder, 'apt');
  const root = join(folder, 'root');
  mkdirSync(join(work, 'lists', 'partial'), { recursive: true });
  const succeeds = async (command, ...args) => (await run(command, args, { cwd: work, env })).code === 0;
  const options = [`-oDir::State::Lists=${work}/lists`, `-oDir::Cache=${work}`];
  const apt = (...args) => succeeds('apt-get', ...options, ...args);

  try {
    if (suite) {
      const { stdout } = await run('apt-get', [...options, 'update', '--print-uris'], { cwd: work, env });
      const [, mirror] = /^'(\S+\/debian)\/dists\//m.exec(stdout) ?? [];
      if (!mirror) return;
      writeFileSync(join(work, 'sources.list'), `deb [signed-by=${KEYRING}] ${mirror} ${suite} main\n`);
      options.push(`-oDir::Etc::SourceList=${work}/sources.list`, '-oDir::Etc::SourceParts=/dev/null');
    }
    // One broken third-party source fails the update, and leaves the others usable.
    await apt('update');
    const fetch = withLibraries ? [...FETCH_WITH_DEPENDENCIES, `-oDir::Cache::Archives=${work}`] : ['download'];
    for (const wanted of packages) {
      if (await apt(...fetch, wanted, ...needs)) break;
    }
    for (const archive of readdirSync(work).filter((file) => file.endsWith('.deb'))) {
      if (!(await succeeds('dpkg-deb', '--extract', archive, root))) return;
    }
    const unpacked = join(root, path);
    if (!existsSync(unpacked)) return;
    if (reads) makeRelative(unpacked, reads);
    const enter = reads ? `cd "${root}" || exit\n` : '';
    const libraries = LIBRARY_FOLDERS.map((pattern) => `$(echo "${root}"/${pattern})`).join(':');
    const launcher = `#!/bin/sh\n${enter}LD_LIBRARY_PATH=${libraries} exec "${unpacked}" "$@"\n`;
    writeFileSync(join(folder, name), launcher, { mode: 0o755 });
    return join(folder, name);
  } finally {
    rmSync(work, { recursive: true });
  }
}

/** The tree into which a program from `fromDebian` was unpacked, with all that it needs. */
export const unpackedWith = (program) => join(dirname(realpathSync(program)), 'root');

/** `/usr/share` becomes `usr//share`: of the same length, so that nothing else in the program moves. */
function makeRelative(program, path) {
  const bytes = readFileSync(program);
  const relative = path.slice(1).replace('/', '//');
  for (let at = bytes.indexOf(path); at >= 0; at = bytes.indexOf(path, at + 1)) bytes.write(relative, at);
  writeFileSync(program, bytes);
}
