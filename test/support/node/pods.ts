import { expect } from 'chai';
import { kinds } from '../fixtures.ts';
import { eventually } from '../wait.ts';

/** The spec of a Pod that runs a shell script. As PID 1 it ignores SIGTERM, so by default it is given no time to stop. */
export function running(script, { volumeMounts, ...spec } = {}) {
  const containers = [
    { name: 'main', image: 'busybox', imagePullPolicy: 'Never', command: ['sh', '-ec', script], volumeMounts },
  ];
  return { containers, terminationGracePeriodSeconds: 0, ...spec };
}

/** Waits until a namespace has so many Pods, all in this phase, and resolves to them in the order of their names. */
export function podsIn({ api }, namespace, { count = 1, phase = 'Running' } = {}) {
  return eventually(async () => {
    const pods = await api.list({ ...kinds.Pod, namespace });
    const statuses = pods.map(({ status }) => status);
    expect(
      statuses.map((status) => status.phase),
      JSON.stringify(statuses),
    ).to.eql(Array(count).fill(phase));
    return pods;
  });
}

export const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };

/** For `running`: the claim is mounted at /data. */
export const mounting = (claimName) => ({
  volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }],
  volumeMounts: [{ name: 'data', mountPath: '/data' }],
});
