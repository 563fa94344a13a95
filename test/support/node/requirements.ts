import { run } from '../processes.ts';
import { programs } from '../programs.ts';

const PROGRAMS = [
  ...['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'],
  ...['kubelet', 'kube-proxy', 'containerd', 'image-node'],
];

/** The first of the 65,536 ids that a node has on this machine. Neither useradd nor systemd gives out ids this high. */
export const FIRST_ID = 0x7000_0000;
export const AS_FIRST_ID = ['setpriv', `--reuid=${FIRST_ID}`, `--regid=${FIRST_ID}`, '--clear-groups'];
export const NAMESPACES = ['--mount', '--net', '--pid', '--uts', '--ipc'];

const succeeds = async (command, ...args) => (await run(command, args).catch(() => ({}))).code === 0;

/** What a node needs and this machine lacks, if anything. */
export async function lackForNode() {
  if (process.platform !== 'linux') return 'Linux';
  if (process.getuid() !== 0) return 'root, to map a range of ids';
  const trial = ['unshare', '--map-root-user', ...NAMESPACES, '--fork', '--mount-proc', 'true'];
  if (!(await succeeds('unshare', '--mount', ...AS_FIRST_ID, ...trial))) return 'user namespaces';
  if (!(await succeeds('sh', '-c', 'command -v apt-get && command -v micromamba'))) return 'apt-get and micromamba';
}

export async function nodePrograms() {
  const lack = await lackForNode();
  if (lack) throw new Error(`A node needs ${lack}.`);
  return programs(PROGRAMS);
}
