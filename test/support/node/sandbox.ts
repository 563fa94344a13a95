import { chownSync, cpSync, lchownSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { startDaemon } from '../daemon.ts';
import { unpackedWith } from '../debian.ts';
import { outputOf } from '../install/manifests.ts';
import { run, spawnTracked } from '../processes.ts';
import { AS_FIRST_ID, FIRST_ID, NAMESPACES } from './requirements.ts';

const SYSTEM_PATH = '/usr/sbin:/usr/bin:/sbin:/bin';

/*
 * All that root does, in a mount namespace of its own: the node's ids may not pass through the folders above its root
 * and its programs. The programs keep their path, because their launchers name it.
 */
const AS_ROOT = `
  mount --bind "$1" /mnt
  mount --bind -o ro "$2" "/mnt$2"
  cd /mnt
  shift 2
  exec "$@"`;

/** A process gets the capabilities of its user namespace from an exec, and only once its ids are mapped. */
const AWAIT_IDS = 'echo unmapped; read -r _; exec "$@"';

function layOut(root, bin) {
  for (const folder of [bin.dir, 'etc', 'opt/bin', 'root', 'tmp', 'var/lib', 'var/log']) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  symlinkSync('/run', join(root, 'var/run'));
  symlinkSync(unpackedWith(bin.containerd), join(root, 'opt/debian'));
  // Debian makes these links when it installs iptables, which unpacking does not.
  for (const name of ['iptables', 'ip6tables'].flatMap((one) => [one, `${one}-save`, `${one}-restore`])) {
    symlinkSync('/opt/debian/usr/sbin/xtables-nft-multi', join(root, 'opt/bin', name));
  }
  cpSync(new URL('init.sh', import.meta.url), join(root, 'init.sh'));
  cpSync('/etc/ld.so.cache', join(root, 'etc/ld.so.cache'));
}

function handOver(folder) {
  chownSync(folder, FIRST_ID, FIRST_ID);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) handOver(join(folder, entry.name));
    else lchownSync(join(folder, entry.name), FIRST_ID, FIRST_ID);
  }
}

function environmentIn(bin) {
  const debian = unpackedWith(bin.containerd);
  const libraries = join(
    debian,
    'usr/lib',
    readdirSync(join(debian, 'usr/lib')).find((name) => /-linux-/.test(name)),
  );
  return {
    PATH: [bin.dir, '/opt/bin', ...SYSTEM_PATH.split(':').map((folder) => debian + folder), SYSTEM_PATH].join(':'),
    HOME: '/root',
    LD_LIBRARY_PATH: libraries,
    XTABLES_LIBDIR: join(libraries, 'xtables'),
  };
}

/** Writes files, given by their paths in the node, under its `root`. Anything but text is written as JSON. */
export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
}

/**
 * Makes `root` the root folder of new user, mount, network, PID, UTS and IPC namespaces, which see the machine's /usr
 * and the programs of `bin`, read-only. The kernel ends all that is in them with their PID 1, and that with this process.
 */
export async function startSandbox({ root, logs, bin }) {
  layOut(root, bin);
  handOver(root);
  const command = [
    ...['--mount', '--propagation=private', 'sh', '-ec', AS_ROOT, 'sh', root, bin.dir],
    ...[...AS_FIRST_ID, 'unshare', '--user', 'sh', '-ec', AWAIT_IDS, 'sh'],
    ...['unshare', ...NAMESPACES, '--kill-child', 'sh', 'init.sh'],
  ];
  const parent = spawnTracked('unshare', command, { env: { PATH: SYSTEM_PATH } });
  const complaint = text(parent.stderr);
  const lines = createInterface({ input: parent.stdout })[Symbol.asyncIterator]();
  async function nextLine() {
    const { value, done } = await lines.next();
    if (done) throw new Error(`the node's namespaces did not start: ${await complaint}`);
    return value;
  }

  await nextLine();
  for (const map of ['uid_map', 'gid_map']) writeFileSync(`/proc/${parent.pid}/${map}`, `0 ${FIRST_ID} 65536\n`);
  parent.stdin.end('\n');
  const init = Number(await nextLine());

  const variables = Object.entries(environmentIn(bin)).map((entry) => entry.join('='));
  const enter = [`--target=${init}`, '--user', ...NAMESPACES, '--root', '--wd', 'env', ...variables];
  const env = { PATH: SYSTEM_PATH };
  return {
    /** Runs a command as the node's root, and resolves to its output. */
    run: async (args, options) => outputOf(await run('nsenter', [...enter, ...args], { ...options, env })),

    /** Starts a server, and waits until `ready` stops throwing. */
    start: (name, flags, ready = () => {}) =>
      startDaemon('nsenter', [...enter, name, ...flags], { dir: logs, name, ready, env }),

    /** PID 1 ends last, and its parent waits for it. */
    async stop() {
      if (parent.exitCode === null && parent.signalCode === null) process.kill(init, 'SIGKILL');
      await parent.exited;
    },
  };
}
