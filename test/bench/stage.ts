import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster } from '../support/cluster.ts';
import { configMap, kinds, namespace, policy } from '../support/fixtures.ts';
import { temporaryFolder } from '../support/processes.ts';
import { receivedAt, requestsIn } from '../support/requests.ts';
import { putConfigMaps } from './etcd.ts';
import { OBJECT_BYTES, PATIENCE } from './size.ts';
import { watch } from './watch.ts';

export const POLICIES = '/apis/kubesweep.io/v1/cleanuppolicies';
export const UNLIMITED = ['--kube-api-qps=100000', '--kube-api-burst=100000'];
const TENANTS = 10;

/** Auditing a backlog's DELETEs would slow down what is measured. Only those that are timed are logged. */
const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'Metadata', verbs: ['delete'], namespaces: ['timed'] },
    { level: 'None', verbs: ['delete'] },
    { level: 'Metadata', userGroups: ['system:serviceaccounts'] },
  ],
};

const labelsOf = (index) => ({ app: 'bench', build: String(index) });

export const heldObject = (index, more) => configMap(`held-${index % TENANTS}`, `object-${index}`, more);

/** Policies that match the held objects and delete none: each a `tenth` of them, or each `all`. */
export function holdingPolicies(reach, count = TENANTS) {
  return Array.from({ length: count }, (_, index) => {
    const namespaces = [reach === 'all' ? 'held-*' : `held-${index % TENANTS}`];
    return policy(`holding-${index}`, { targets: [kinds.ConfigMap], namespaces, ttl: `${30 + index}d` });
  });
}

export const sweepingPolicy = (ns, spec) => policy(ns, { targets: [kinds.ConfigMap], namespaces: [ns], ...spec });

/** The control plane that the scenarios share, and the ConfigMaps in it. */
export class Stage {
  cluster;
  #held = { count: 0, bytes: 0 };

  /** Gives a cluster that holds exactly these objects: the present one if adding to it will do. */
  async hold(count, bytes = OBJECT_BYTES) {
    if (!this.cluster || count < this.#held.count || (this.#held.count > 0 && bytes !== this.#held.bytes)) {
      await this.restart();
    }
    const data = { payload: 'x'.repeat(bytes) };
    await putConfigMaps(this.cluster, this.#held.count, count, (index) =>
      heldObject(index, { data, labels: labelsOf(index) }),
    );
    this.#held = { count, bytes };
    return this.cluster;
  }

  /** Gives a new cluster with this many small objects, and no controllers, whose caches would only compete for the cores. */
  async holdVeryMany(count) {
    await this.restart();
    await this.cluster.stopControllerManager();
    const objectAt = (index) => heldObject(index, { data: { build: String(index) }, labels: labelsOf(index) });
    await putConfigMaps(this.cluster, 0, count, objectAt);
    this.#held = { count, bytes: 0 };
    return this.cluster;
  }

  /** Creates the policies and starts a plain `kubesweep run`. It gains `readyAfter`, the seconds until all were Ready. */
  async operate(policies, flags = [], options = {}) {
    await this.cluster.api.createAll(policies);
    const { ended } = await this.watchReadiness(policies);
    const start = performance.now();
    const operator = this.cluster.startOperator(flags, options);
    return Object.assign(operator, { readyAfter: ((await ended) - start) / 1000 });
  }

  /** The seconds from the start of a program until these policies are Ready. */
  async timeToReady(policies, script) {
    const { readyAfter } = await this.operate(policies, [], { script });
    await this.clear();
    return readyAfter;
  }

  /** Being Ready counts only with every object judged, so that no figure comes from an operator that saw too few. */
  watchReadiness(policies) {
    const shares = { 'held-*': 1, 'held-N': 1 / TENANTS };
    const awaited = new Set(policies.map(({ metadata }) => metadata.name));
    const isLast = ({ object: { metadata, spec, status } }) => {
      const share = shares[spec.namespaces[0].replace(/\d+$/, 'N')];
      const ready = status?.conditions.some((condition) => condition.type === 'Ready' && condition.status === 'True');
      if (ready && (!share || status.waiting >= Math.round(this.#held.count * share))) awaited.delete(metadata.name);
      return awaited.size === 0;
    };
    return watch(this.cluster, POLICIES, isLast, { whole: true, patience: PATIENCE + this.#held.count });
  }

  /** What the operator has asked for since this time, less the DELETEs that are not audited. */
  requestsSince(time) {
    return requestsIn(this.cluster.audit((event) => receivedAt(event) >= time));
  }

  /** Leaves the objects, with no operator and no policy. */
  async clear() {
    if (!this.cluster) return;
    await Promise.all(this.cluster.operators.splice(0).map((operator) => operator.stop('SIGKILL')));
    await this.cluster.api.request('DELETE', POLICIES);
  }

  async stop() {
    await this.cluster?.stop();
  }

  /** Gives an empty cluster, started with these options, in place of the present one. */
  async replace(options) {
    await this.stop();
    this.cluster = await startCluster(options);
    this.#held = { count: 0, bytes: 0 };
    return this.cluster;
  }

  /** Like `replace`, with the light audit log and the namespaces that most scenarios use. */
  async restart(options) {
    const file = join(temporaryFolder('kubesweep-bench-').path, 'audit-policy.json');
    writeFileSync(file, JSON.stringify(auditPolicy));
    await this.replace({
      apiServerFlags: [`--audit-policy-file=${file}`],
      controllerManagerFlags: UNLIMITED,
      ...options,
    });
    const tenants = Array.from({ length: TENANTS }, (_, index) => `held-${index}`);
    await this.cluster.api.createAll([...tenants, 'backlog', 'timed'].map((name) => namespace(name)));
    await this.cluster.grant(holdingPolicies('all', 1));
  }
}
