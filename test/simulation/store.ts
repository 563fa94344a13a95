export const KINDS = [
  { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces', namespaced: false },
  { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true },
  { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true },
  { apiVersion: 'example.com/v1', kind: 'Widget', plural: 'widgets', namespaced: true },
  { apiVersion: 'example.com/v1', kind: 'Gadget', plural: 'gadgets', namespaced: true },
  { apiVersion: 'kubesweep.io/v1', kind: 'CleanupPolicy', plural: 'cleanuppolicies', namespaced: false },
  { apiVersion: 'kubesweep.io/v1', kind: 'CleanupFreeze', plural: 'cleanupfreezes', namespaced: false },
];

/** Served only in histories with `keepInUse`. */
export const USE_KINDS = [
  { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true },
  { apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims', namespaced: true },
  { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true },
  { apiVersion: 'apps/v1', kind: 'StatefulSet', plural: 'statefulsets', namespaced: true },
  { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', plural: 'ingresses', namespaced: true },
  { apiVersion: 'example.org/v1', kind: 'Gizmo', plural: 'gizmos', namespaced: false },
];

/** Served only where cascades are played. */
export const CASCADE_KINDS = [
  { apiVersion: 'v1', kind: 'PersistentVolume', plural: 'persistentvolumes', namespaced: false },
  { apiVersion: 'argoproj.io/v1', kind: 'Application', plural: 'applications', namespaced: true },
  {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    plural: 'customresourcedefinitions',
    namespaced: false,
  },
];

/** Served only in histories with teams. */
export const TEAM_KINDS = [
  {
    apiVersion: 'kubesweep.io/v1',
    kind: 'NamespacedCleanupPolicy',
    plural: 'namespacedcleanuppolicies',
    namespaced: true,
  },
];

const PROPAGATION_FINALIZERS = { Foreground: 'foregroundDeletion', Orphan: 'orphan' };

export const keyOf = ({ kind, metadata: { namespace = '', name } }) => `${kind}/${namespace}/${name}`;
export const finalizersOf = ({ metadata }) => metadata.finalizers ?? [];
export const timestamp = (time) => `${new Date(time).toISOString().slice(0, 19)}Z`;

/** The cluster's objects and all their past. A stored version is never changed. */
export class Store {
  /** Entry N is the change that made resourceVersion N + 1. */
  log = [];
  listeners = new Set();
  #objects = new Map();

  constructor(clock) {
    this.clock = clock;
  }

  get version() {
    return this.log.length;
  }

  get(ref) {
    return this.#objects.get(keyOf(ref));
  }

  namespace(name) {
    return this.get({ kind: 'Namespace', metadata: { name } });
  }

  all() {
    return [...this.#objects.values()];
  }

  /** The objects of a kind as they were at a resourceVersion. */
  snapshot(kind, version = this.version) {
    const objects = new Map();
    for (let index = 0; index < version; index++) {
      const { type, object } = this.log[index];
      if (object.kind !== kind) continue;
      if (type === 'DELETED') objects.delete(object.metadata.uid);
      else objects.set(object.metadata.uid, object);
    }
    return [...objects.values()];
  }

  /** The resourceVersion just before a moment. */
  versionBefore(time) {
    return this.log.findLastIndex(({ at }) => at < time) + 1;
  }

  /** Every version of a kind's objects that was current at some point between two resourceVersions. */
  between(kind, from, to) {
    const later = this.log.slice(from, to).filter(({ type, object }) => type !== 'DELETED' && object.kind === kind);
    return [...this.snapshot(kind, from), ...later.map(({ object }) => object)];
  }

  /** `from`, and each resourceVersion up to `to` at which an object of the kind changed. */
  versionsOf(kind, from, to) {
    const changes = this.log.slice(from, to).filter(({ object }) => object.kind === kind);
    return [from, ...changes.map(({ object }) => Number(object.metadata.resourceVersion))];
  }

  create(object) {
    const uid = `00000000-0000-4000-8000-${String(this.version + 1).padStart(12, '0')}`;
    const isBare = !object.spec && !object.metadata.labels;
    const managers = !isBare && { managedFields: [{ manager: 'somebody', time: timestamp(this.clock.now) }] };
    const born = { uid, creationTimestamp: timestamp(this.clock.now), generation: 1, ...managers };
    const spec = object.kind === 'Namespace' && { spec: { finalizers: ['kubernetes'] } };
    return this.#commit('ADDED', { ...object, ...spec, metadata: { ...object.metadata, ...born } });
  }

  /** Applies a JSON merge patch. A terminating object goes with its last finalizer. */
  patch(object, patch, manager) {
    const patched = merged(object, patch);
    if (JSON.stringify(patched) === JSON.stringify(object)) return object;
    const next = withManagers(object, patched, manager, timestamp(this.clock.now));
    if (next.metadata.deletionTimestamp && !isHeld(next)) return this.#commit('DELETED', object);
    const edited = next.spec !== object.spec && JSON.stringify(next.spec) !== JSON.stringify(object.spec);
    const generation = object.metadata.generation + Number(edited);
    return this.#commit('MODIFIED', { ...next, metadata: { ...next.metadata, generation } });
  }

  delete(object, propagation = 'Background') {
    const own = finalizersOf(object).filter((name) => !Object.values(PROPAGATION_FINALIZERS).includes(name));
    const finalizers = own.concat(PROPAGATION_FINALIZERS[propagation] ?? []);
    const { deletionTimestamp = timestamp(this.clock.now) } = object.metadata;
    return this.patch(object, { metadata: { deletionTimestamp, finalizers } });
  }

  #commit(type, content) {
    const object = { ...content, metadata: { ...content.metadata, resourceVersion: String(this.version + 1) } };
    const change = { type, object, at: this.clock.now };
    if (type === 'DELETED') this.#objects.delete(keyOf(object));
    else this.#objects.set(keyOf(object), object);
    this.log.push(change);
    for (const listener of this.listeners) listener(change);
    return object;
  }
}

/**
 * As `managedFields` does, but for annotations alone. An object that has no managers never gains one, and a removal
 * leaves no time.
 */
function withManagers(old, next, manager = 'somebody', time) {
  const { managedFields, annotations = {} } = next.metadata;
  const before = old.metadata.annotations ?? {};
  const changed = Object.keys({ ...before, ...annotations }).filter((key) => before[key] !== annotations[key]);
  if (!managedFields || changed.length === 0) return next;
  const isNew = !managedFields.some((entry) => entry.manager === manager);
  const adds = changed.some((key) => key in annotations);
  const entries = [...managedFields, ...(isNew && adds ? [{ manager }] : [])].map((entry) => {
    const owned = changed.map((key) => [`f:${key}`, entry.manager === manager && key in annotations ? {} : null]);
    const fieldsV1 = { 'f:metadata': { 'f:annotations': Object.fromEntries(owned) } };
    return merged(entry, { fieldsV1, ...(adds && entry.manager === manager && { time }) });
  });
  return { ...next, metadata: { ...next.metadata, managedFields: entries } };
}

function isHeld(object) {
  return finalizersOf(object).length > 0 || (object.kind === 'Namespace' && object.spec.finalizers !== undefined);
}

/** Kubernetes stores an empty list as none. */
export function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null || (Array.isArray(value) && value.length === 0)) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

/** The merge patch that turns one value into another. */
export function replacing(old, next) {
  const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
  if (!isMap(old) || !isMap(next)) return next ?? null;
  return Object.fromEntries(Object.keys({ ...old, ...next }).map((key) => [key, replacing(old[key], next[key])]));
}
