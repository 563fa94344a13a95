import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { IMAGE } from '../install/clone.ts';
import { installCommands } from '../install/guide.ts';
import { outputOf } from '../install/manifests.ts';
import { run } from '../processes.ts';
import { programs } from '../programs.ts';

/** An administrator's shell for a node, with kubectl and Helm, in a clone that can be moved to another version. */
export async function workstation(node) {
  const tools = await programs(['kubectl', 'helm']);
  const path = join(node.dir, 'clone');
  const bin = join(path, 'bin');
  mkdirSync(bin, { recursive: true });
  const PATH = [bin, tools.dir, process.env.PATH].join(delimiter);
  const env = { PATH, HOME: path, KUBECONFIG: node.kubeconfig, IMAGE };
  const shell = async (commands, input) =>
    outputOf(await run('bash', ['--norc', '-euo', 'pipefail', '-c', commands], { cwd: path, env, input }));

  return {
    shell,
    follow: (heading) => shell(installCommands(heading)),

    /** Takes the manifests and the command of a built checkout, and gives the node its image. */
    async checkOut(checkout, version) {
      for (const folder of ['config', 'crds']) {
        rmSync(join(path, folder), { recursive: true, force: true });
        cpSync(join(checkout, folder), join(path, folder), { recursive: true });
      }
      const dist = join(checkout, 'dist');
      const command = `#!/bin/sh\nexec "${process.execPath}" "${dist}/kubesweep.js" "$@"\n`;
      writeFileSync(join(bin, 'kubesweep'), command, { mode: 0o755 });
      await node.loadKubesweep({ name: `${IMAGE}:${version}`, dist });
    },
  };
}
