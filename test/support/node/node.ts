import { join } from 'node:path';
import { apiClient } from '../api.ts';
import { identities } from '../identities.ts';
import { outputOf, tool } from '../install/manifests.ts';
import { kubesweep } from '../kubesweep.ts';
import { installCrds, kubectl } from '../plane.ts';
import { temporaryFolder } from '../processes.ts';
import { configureControlPlane, startApiServer, startControllers } from './control-plane.ts';
import { images } from './images.ts';
import { exposeApiServer, startNetwork } from './network.ts';
import { nodePrograms } from './requirements.ts';
import { startSandbox } from './sandbox.ts';
import { configureWorker, startRuntime, startWorker } from './worker.ts';

/**
 * Starts a cluster of one node, which runs Pods of the image `busybox` and gives each claim a folder. It has what a
 * plane has for talking to it. It has no DNS and no way out, and enforces no limit on memory or CPU.
 */
export async function startNode({ crds = [] } = {}) {
  const bin = await nodePrograms();
  const { path: dir, remove } = temporaryFolder('kubesweep-node-');
  const root = join(dir, 'root');
  let sandbox, relay, api;

  async function stop() {
    api?.close();
    relay?.close();
    await sandbox?.stop();
    await remove();
  }

  try {
    const { token, ca, audit } = configureControlPlane(root);
    configureWorker(root);
    sandbox = await startSandbox({ root, logs: dir, bin });
    await startNetwork(sandbox);
    relay = await exposeApiServer(sandbox, root);
    const { url } = relay;
    api = apiClient({ url, ca, token });
    const { loadBasics, loadKubesweep } = images({ sandbox, root, bin });
    await Promise.all([startApiServer(sandbox, api, audit), startRuntime(sandbox).then(loadBasics)]);
    await installCrds(api, crds);
    await Promise.all([startControllers(sandbox, api), startWorker(sandbox, api)]);

    const access = identities({ api, dir, url, ca, adminToken: token });
    const kubeconfig = access.writeKubeconfig();
    const node = {
      url,
      ca,
      dir,
      kubeconfig,
      api,
      ...access,
      audit: audit.events,
      kubectl: (args, options) => kubectl(bin, dir, args, { kubeconfig, ...options }),
      helm: (args, options) => tool('helm', args, { kubeconfig, home: join(dir, 'home'), ...options }),
      kubesweep: (args, options) => kubesweep(args, { kubeconfig, ...options }),
      loadKubesweep,

      /** Runs a command in a Pod, and resolves to its output. */
      exec: async ({ metadata: { namespace, name } }, ...command) =>
        outputOf(await node.kubectl(['exec', '--namespace', namespace, name, '--', ...command])),
      logs: async ({ metadata: { namespace, name } }) =>
        outputOf(await node.kubectl(['logs', '--namespace', namespace, name])),

      /** Where this machine has the data of a PersistentVolume. */
      folderOf: (volume) => join(root, volume.spec.hostPath.path),
      /** Runs a command as the node's root, and resolves to its output. */
      inside: (...command) => sandbox.run(command),
      stop,
    };
    return node;
  } catch (error) {
    await stop();
    throw error;
  }
}
