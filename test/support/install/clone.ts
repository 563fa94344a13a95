import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { controllers } from '../components.ts';
import { namespace, policy } from '../fixtures.ts';
import { program, root } from '../kubesweep.ts';
import { startPlane } from '../plane.ts';
import { run } from '../processes.ts';
import { programs } from '../programs.ts';
import { PATIENCE } from '../wait.ts';
import { installCommands } from './guide.ts';
import { startKubelet } from './kubelet.ts';
import { outputOf } from './manifests.ts';

export const IMAGE = 'registry.example.com/platform/kubesweep';

/**
 * Gives a suite what a reader of the install guide has: a `plane` with a `kubelet` and the namespace `scratch`, and a
 * shell at `path`, with these `files` of the repository. `helm` is the catalog's program that goes by that name there.
 */
export function useClone({ helm = 'helm', files = ['config', 'crds', 'Makefile'] } = {}) {
  let env;
  const attempt = (commands) => run('bash', ['--norc', '-euo', 'pipefail', '-c', commands], { cwd: clone.path, env });
  const shell = async (commands) => outputOf(await attempt(commands));
  const names = async (kind, ns) =>
    (await clone.plane.api.list({ ...kind, namespace: ns })).map(({ metadata }) => metadata.name);
  const clone = {
    /** Gives the shell more variables. */
    export: (variables) => Object.assign(env, variables),
    attempt,
    shell,
    names,
    follow: (heading) => shell(installCommands(heading)),
    policyNames: () => names(policy('any')),
    statusOf: async (name) => (await clone.plane.api.get(policy(name))).status,
    operatorRoles: async () => (await shell('kubectl get clusterroles -o name')).match(/kubesweep.*/g) ?? [],
  };

  before(async () => {
    const real = await programs(['kubectl', 'age-keygen', helm]);
    const controllerManagerFlags = [`--controllers=${[...controllers, 'disruption']}`];
    const plane = (clone.plane = await startPlane({ controllerManagerFlags }));
    clone.kubelet = startKubelet(plane);
    clone.path = join(plane.dir, 'clone');
    const bin = join(clone.path, 'bin');
    mkdirSync(bin, { recursive: true });
    for (const path of files) cpSync(root + path, join(clone.path, path), { recursive: true });
    const commands = {
      kubesweep: `exec "${process.execPath}" "${program}" "$@"`,
      // By itself, `kubectl wait` gives up after 30 s.
      kubectl: `[ "$1" = wait ] && set -- "$@" --timeout=${PATIENCE}ms; exec "${real.kubectl}" "$@"`,
      helm: `exec "${real[helm]}" "$@"`,
      'age-keygen': `exec "${real['age-keygen']}" "$@"`,
      docker: 'echo "$*" > docker.log',
    };
    for (const [name, body] of Object.entries(commands)) {
      writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    }
    env = { PATH: [bin, process.env.PATH].join(delimiter), HOME: clone.path, KUBECONFIG: plane.kubeconfig, IMAGE };
    await plane.api.create(namespace('scratch'));
  });
  after(() => clone.kubelet?.stop().finally(() => clone.plane.stop()));
  return clone;
}
