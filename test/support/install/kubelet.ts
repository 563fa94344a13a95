import { setTimeout as sleep } from 'node:timers/promises';
import { onFreePort } from '../daemon.ts';
import { kinds } from '../fixtures.ts';
import { startOperator } from '../kubesweep.ts';
import { eventually } from '../wait.ts';

/**
 * Does a kubelet's part for the operator's Pods: runs the built program with each Pod's arguments, environment and
 * ServiceAccount, on loopback, and marks the Pod ready once both of its probes pass. Stops it when the Pod goes.
 */
export function startKubelet(plane, namespace = 'kubesweep-system') {
  const running = new Map();
  const started = [];
  let stopped = false;

  async function start(pod, port) {
    const [{ args, env, ports, livenessProbe, readinessProbe }] = pod.spec.containers;
    const { kubeconfig } = await plane.serviceAccount(namespace, pod.spec.serviceAccountName);
    const probed = ports.find(({ name }) => name === readinessProbe.httpGet.port).containerPort;
    const flags = args.slice(1).map((flag) => (flag === `--listen=:${probed}` ? `--listen=127.0.0.1:${port}` : flag));
    if (!flags.join().includes('127.0.0.1')) throw new Error(`the Pod does not listen on the probed port ${probed}`);
    const operator = startOperator(kubeconfig, [...flags, `--namespace=${namespace}`], {
      env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
    });
    running.set(pod.metadata.uid, operator);
    started.push(operator);

    for (const { httpGet } of [livenessProbe, readinessProbe]) {
      const probe = async () => {
        const { ok } = await fetch(`http://127.0.0.1:${port}${httpGet.path}`).catch(() => ({}));
        if (!ok) throw new Error(`${httpGet.path} fails:\n${operator.output}`);
      };
      await eventually(probe);
    }
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await plane.api.patch(pod, { status }, { subresource: 'status' });
  }

  async function sync() {
    const pods = await plane.api.list({ ...kinds.Pod, namespace });
    for (const [uid, operator] of running) {
      if (pods.some(({ metadata }) => metadata.uid === uid)) continue;
      running.delete(uid);
      await operator.stop();
    }
    for (const pod of pods.filter(({ metadata }) => !running.has(metadata.uid) && !metadata.deletionTimestamp)) {
      await onFreePort((port) => start(pod, port));
    }
  }

  const loop = (async () => {
    while (!stopped) await sync().then(() => sleep(200));
  })();
  // stop() reports it.
  loop.catch(() => {});

  return {
    running,
    started,
    async stop() {
      stopped = true;
      await loop.finally(() => Promise.all(started.map((operator) => operator.stop('SIGKILL'))));
    },
  };
}
