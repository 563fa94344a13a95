import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { run, spawnTracked } from './processes.ts';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const program = `${root}dist/kubesweep.js`;

/** Without a home folder or KUBECONFIG, the program can find no cluster but the one that it is given. */
const isolated = (env) => ({ PATH: process.env.PATH, HOME: '/nonexistent', ...env });

/** Runs the built program to its end. */
export function kubesweep(args, { kubeconfig, env, ...options } = {}) {
  const cluster = kubeconfig ? ['--kubeconfig', kubeconfig] : [];
  return run(process.execPath, [program, ...cluster, ...args], { cwd: root, ...options, env: isolated(env) });
}

/**
 * Starts `kubesweep run`. The process gains `logs`, its parsed log lines, `output`, all that it printed, and
 * `frozenDuring(action)`, with which a test can set things up that the operator would otherwise race it for.
 */
export function startOperator(kubeconfig, args = [], { env, nodeArgs = [], script = program } = {}) {
  const cluster = kubeconfig ? ['--kubeconfig', kubeconfig] : [];
  const child = spawnTracked(process.execPath, [...nodeArgs, script, 'run', ...cluster, ...args], {
    env: isolated(env),
  });
  async function frozenDuring(action) {
    child.kill('SIGSTOP');
    return action().finally(() => child.kill('SIGCONT'));
  }
  const operator = Object.assign(child, { logs: [], output: '', frozenDuring });
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      operator.output += `${line}\n`;
      if (line.startsWith('{')) operator.logs.push(JSON.parse(line));
    });
  }
  return operator;
}
