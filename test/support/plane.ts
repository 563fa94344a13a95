import assert from 'node:assert/strict';
import { join } from 'node:path';
import { apiClient } from './api.ts';
import { auditLog } from './audit.ts';
import { checkpoint } from './checkpoint.ts';
import { startApiServer, startControllerManager, startEtcd, writeCredentials } from './components.ts';
import { onFreePort } from './daemon.ts';
import { identities } from './identities.ts';
import { run, temporaryFolder } from './processes.ts';
import { programs } from './programs.ts';
import { eventually } from './wait.ts';

/** Starts etcd, kube-apiserver and kube-controller-manager on loopback. There is no scheduler and no kubelet. */
export async function startPlane({ crds = [], audit = true, controllerManagerFlags = [], apiServerFlags = [] } = {}) {
  const bin = await programs();
  const { path: dir, remove } = temporaryFolder('kubesweep-plane-');
  let etcd, apiServer, controllerManager, api;

  async function stopApiServer() {
    await controllerManager?.stop();
    await apiServer?.stop();
    api?.close();
  }

  async function stop() {
    await stopApiServer();
    await etcd?.stop();
    await remove();
  }

  try {
    const token = writeCredentials(dir);
    const log = audit ? auditLog(dir) : { flags: [], events: () => assert.fail('this plane has audit: false') };
    const serve = (port) => startApiServer({ bin, dir, port, etcd, token, flags: [...log.flags, ...apiServerFlags] });
    etcd = await onFreePort((port) => startEtcd({ bin, dir, port }));
    apiServer = await onFreePort(serve);

    const { url, port, tls } = apiServer;
    const ca = tls.cert;
    api = apiClient({ url, ca, token });
    const access = identities({ api, dir, url, ca, adminToken: token });
    const kubeconfig = access.writeKubeconfig();

    // CRDs come first, because a running garbage collector takes up to 30 s to notice a new one.
    await installCrds(api, crds);
    const control = (flags = controllerManagerFlags) => startControllerManager({ bin, dir, kubeconfig, api, flags });
    controllerManager = await control();

    return {
      url,
      ca,
      tls,
      dir,
      kubeconfig,
      api,
      ...access,
      audit: log.events,
      installCrds: (more) => installCrds(api, more),
      kubectl: (args, options) =>
        kubectl(bin, dir, args, { ...options, kubeconfig: options?.kubeconfig ?? kubeconfig }),
      stopControllerManager: () => controllerManager.stop(),
      stopApiServer,
      // A controller manager that sat through the outage would still be backing off, so it starts afresh too.
      async startApiServer() {
        apiServer = await serve(port);
        controllerManager = await control();
      },

      /** Returns a function that makes the plane what it is now, with an empty audit log, and then adds CRDs. */
      async checkpoint() {
        const [rollBack, kinds] = [await checkpoint(etcd.url), await servedKinds(api)];
        return async (more) => {
          await controllerManager.stop();
          await rollBack();
          await eventually(async () => assert.deepEqual(await servedKinds(api), kinds));
          api.forgetKinds();
          await installCrds(api, more.crds ?? []);
          controllerManager = await control((controllerManagerFlags = more.controllerManagerFlags ?? []));
          log.clear();
        };
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function servedKinds(api) {
  const headers = { accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList' };
  const { body } = await api.request('GET', '/apis', { headers });
  const kindsIn = ({ metadata, versions }) =>
    versions.flatMap(({ version, resources = [{}] }) =>
      resources.map(({ resource }) => `${resource}.${version}.${metadata.name}`),
    );
  return body.items.flatMap(kindsIn).sort();
}

export async function installCrds(api, crds) {
  for (const crd of crds) await api.apply(crd);
  for (const crd of crds) {
    const { group, names, versions } = crd.spec;
    await eventually(async () => {
      const { conditions } = (await api.get(crd)).status;
      const established = conditions?.some(({ type, status }) => type === 'Established' && status === 'True');
      assert(established, `${crd.metadata.name} is not Established: ${JSON.stringify(conditions)}`);
      // Discovery lags behind the condition.
      await api.list({ apiVersion: `${group}/${versions.find(({ served }) => served).name}`, kind: names.kind });
    });
  }
}

export function kubectl(bin, dir, args, { kubeconfig, env, ...options }) {
  // Only PATH is inherited, so the user's own kubeconfig, kuberc and discovery cache are out of reach.
  const isolated = { PATH: process.env.PATH, HOME: join(dir, 'home'), KUBECONFIG: kubeconfig, ...env };
  return run(bin.kubectl, args, { ...options, env: isolated });
}
