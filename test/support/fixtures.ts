/* Builders of plain objects. `more` is merged into metadata, except for its `spec`, `status` and `data`. */

export function manifest(apiVersion, kind, namespace, name, { spec, status, data, ...metadata } = {}) {
  return JSON.parse(
    JSON.stringify({ apiVersion, kind, metadata: { namespace, name, ...metadata }, spec, status, data }),
  );
}

export const namespace = (name, more) => manifest('v1', 'Namespace', undefined, name, more);
export const configMap = (ns, name, more) => manifest('v1', 'ConfigMap', ns, name, more);
export const widget = (ns, name, more) => manifest('example.com/v1', 'Widget', ns, name, more);
export const gadget = (ns, name, more) => manifest('example.com/v1', 'Gadget', ns, name, more);
export const clusterWidget = (name, more) => manifest('example.com/v1', 'ClusterWidget', undefined, name, more);
export const policy = (name, spec, more) =>
  manifest('kubesweep.io/v1', 'CleanupPolicy', undefined, name, { ...more, spec });
export const teamPolicy = (ns, name, spec, more) =>
  manifest('kubesweep.io/v1', 'NamespacedCleanupPolicy', ns, name, { ...more, spec });
export const freeze = (name, spec) => manifest('kubesweep.io/v1', 'CleanupFreeze', undefined, name, { spec });

/** For a policy that is to delete Namespaces without a whole search of them. */
export const WAIVED = { annotations: { 'kubesweep.io/look-inside': 'optional' } };

/** The resources that every policy which deletes follows, to see what a deletion takes along. */
export const SEARCHED = [
  ...['pods', 'persistentvolumeclaims', 'persistentvolumes', 'replicationcontrollers'],
  ...['daemonsets', 'deployments', 'replicasets', 'statefulsets', 'cronjobs', 'jobs'],
];

export const podSpec = { restartPolicy: 'Never', containers: [{ name: 'main', image: 'busybox' }] };
export const pod = (ns, name, more = {}) =>
  manifest('v1', 'Pod', ns, name, { ...more, spec: { ...podSpec, ...more.spec } });
export const job = (ns, name, more = {}) =>
  manifest('batch/v1', 'Job', ns, name, { ...more, spec: { template: { spec: podSpec }, ...more.spec } });

/** Entries for `spec.targets`. */
export const kinds = {
  Namespace: { apiVersion: 'v1', kind: 'Namespace' },
  ConfigMap: { apiVersion: 'v1', kind: 'ConfigMap' },
  Pod: { apiVersion: 'v1', kind: 'Pod' },
  Job: { apiVersion: 'batch/v1', kind: 'Job' },
  Widget: { apiVersion: 'example.com/v1', kind: 'Widget' },
  Gadget: { apiVersion: 'example.com/v1', kind: 'Gadget' },
  ClusterWidget: { apiVersion: 'example.com/v1', kind: 'ClusterWidget' },
  any: { apiVersion: '*', kind: '*' },
};

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }, more = {}) {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true, ...more };
}

/** A time as Kubernetes writes it. Negative seconds give one in the future. */
export const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString().replace(/\.\d+/, '');

/** A kind that takes any fields. By default it has no status subresource, so an object can be created with its status. */
export function crd(apiVersion, kind, { scope = 'Namespaced', plural = `${kind.toLowerCase()}s`, subresources } = {}) {
  const [group, version] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: version, served: true, storage: true, schema, subresources }];
  return manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, `${plural}.${group}`, {
    spec: { group, scope, names: { kind, plural }, versions },
  });
}

export const exampleCrds = [
  crd('example.com/v1', 'Widget'),
  crd('example.com/v1', 'Gadget'),
  crd('example.com/v1', 'ClusterWidget', { scope: 'Cluster' }),
];
