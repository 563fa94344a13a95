import { expect } from 'chai';
import { clusterOn } from '../cluster.ts';
import { kinds, manifest } from '../fixtures.ts';
import { outputOf } from '../install/manifests.ts';
import { root } from '../kubesweep.ts';
import { eventually } from '../wait.ts';

export const HOME = 'kubesweep-system';

/** Waits until a rollout has ended, with no old Pod left, and one of its Pods holds the Lease. Resolves to that Pod. */
export function leader({ api }) {
  return eventually(async () => {
    const { metadata, spec, status } = await api.get(manifest('apps/v1', 'Deployment', HOME, 'kubesweep'));
    const selector = { labelSelector: 'app.kubernetes.io/name=kubesweep' };
    const pods = await api.list({ ...kinds.Pod, namespace: HOME }, selector);
    const states = JSON.stringify(pods.map(({ status }) => status.containerStatuses ?? status));
    const { replicas } = spec;
    const rolledOut = { replicas, updatedReplicas: replicas, readyReplicas: replicas };
    expect(status, states).to.include({ observedGeneration: metadata.generation, ...rolledOut });
    expect(pods.length, states).to.equal(replicas);

    const [lease] = await api.list({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: HOME });
    const holder = pods.find(({ metadata }) => lease?.spec.holderIdentity?.startsWith(metadata.name));
    expect(holder, `the Pod that holds ${JSON.stringify(lease?.spec)}`).to.not.equal(undefined);
    return holder;
  });
}

/**
 * Loads the image, applies a kustomization, by default the shipped one, and waits until the operator leads.
 * Resolves to the node with all that a cluster has, such as `enforce` and `expectStatus`.
 */
export async function installOperator(node, kustomization = `${root}config`) {
  await node.loadKubesweep();
  outputOf(await node.kubectl(['apply', '--kustomize', kustomization]));
  await leader(node);
  return clusterOn(node);
}
