import { expect } from 'chai';
import { ago, job, kinds, manifest, podSpec } from './fixtures.ts';
import { eventually } from './wait.ts';

/** Takes workloads through their lives on a plane that has no kubelet. */
export function workloads(cluster) {
  const setStatus = (object, status) => cluster.api.patch(object, { status }, { subresource: 'status' });

  const podOf = ({ metadata: { namespace, name } }) =>
    eventually(async () => {
      const pods = await cluster.api.list({ ...kinds.Pod, namespace }, { labelSelector: `job-name=${name}` });
      expect(pods).to.have.length(1);
      return pods[0];
    });

  return {
    endPod: setStatus,
    podOf,

    /**
     * A Job that became `Complete` or `Failed` this many seconds ago. The Job controller ends it, since it cannot be
     * kept off a Job before 1.32, and which conditions are allowed depends on the version.
     */
    async endedJob(ns, name, outcome, seconds, metadata) {
      const created = await cluster.api.create(job(ns, name, { ...metadata, spec: { backoffLimit: 0 } }));
      await setStatus(await podOf(created), { phase: outcome === 'Complete' ? 'Succeeded' : 'Failed' });
      return eventually(async () => {
        const { conditions = [] } = (await cluster.api.get(created)).status;
        expect(conditions.map(({ type }) => type)).to.include(outcome);
        const lastTransitionTime = ago(seconds);
        return setStatus(created, {
          conditions: conditions.map((condition) => ({ ...condition, lastTransitionTime })),
        });
      });
    },

    /** A Job that began to fail this many seconds ago. From 1.31 it is not `Failed` while its Pod lingers. */
    async failingJob(ns, name, seconds) {
      const template = { metadata: { finalizers: ['example.com/slow'] }, spec: podSpec };
      const created = await cluster.api.create(job(ns, name, { spec: { template } }));
      await podOf(created);
      return setStatus(created, {
        conditions: [{ type: 'FailureTarget', status: 'True', lastTransitionTime: ago(seconds) }],
      });
    },

    /** Has a Deployment run this version, and returns its ReplicaSet once the next one would be a second younger. */
    async rollOut(namespace, app, version, replicas = 1) {
      const template = {
        metadata: { labels: { app, version: String(version) } },
        spec: { containers: podSpec.containers },
      };
      // A rolling update would wait for Pods to become ready.
      const spec = { replicas, strategy: { type: 'Recreate' }, selector: { matchLabels: { app } }, template };
      await cluster.api.apply(manifest('apps/v1', 'Deployment', namespace, app, { spec }));
      return eventually(async () => {
        const kind = { apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace };
        const sets = await cluster.api.list(kind, { labelSelector: `app=${app}` });
        const revision = ({ metadata }) => Number(metadata.annotations['deployment.kubernetes.io/revision']);
        const [current] = sets.sort((a, b) => revision(b) - revision(a));
        expect(current?.metadata.labels.version).to.equal(String(version));
        expect(current.status.replicas).to.equal(replicas);
        expect(Date.parse(current.metadata.creationTimestamp)).to.be.below(Date.now() - 1000);
        return current;
      });
    },
  };
}
