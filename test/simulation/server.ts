import { parse } from 'node:querystring';
import { startControllers } from './controllers.ts';
import { Rights } from './rights.ts';
import { CASCADE_KINDS, finalizersOf, keyOf, KINDS, merged, replacing, Store, TEAM_KINDS, USE_KINDS } from './store.ts';

const PATH = /^\/api(?:s\/[^/]+)?\/v1\/(?:namespaces\/([^/]+)\/)?([^/]+)(?:\/([^/]+))?(\/status)?$/;
/** Most of a cluster's CRDs have no objects in most namespaces. */
const CRDS = Array.from({ length: 150 }, (_, index) => ({
  ...{ apiVersion: 'crds.example.com/v1', kind: `Kind${index}`, plural: `kind${index}s`, namespaced: true },
}));
const BY_PLURAL = new Map(KINDS.concat(USE_KINDS, TEAM_KINDS, CASCADE_KINDS, CRDS).map((kind) => [kind.plural, kind]));
const REASONS = { 403: 'Forbidden', 404: 'NotFound', 409: 'Conflict', 410: 'Expired', 422: 'Invalid' };

export function failure(code, message) {
  return { status: code, body: { kind: 'Status', status: 'Failure', code, reason: REASONS[code], message } };
}

/** What a request addresses. */
export function addressOf({ path }) {
  const [location, search] = path.split('?');
  const [, namespace, plural, name, status] = PATH.exec(location) ?? [];
  const { apiVersion, kind } = BY_PLURAL.get(plural) ?? {};
  return { apiVersion, kind, metadata: { namespace, name }, isStatus: status !== undefined, query: parse(search) };
}

/** As much of an API server as the operator uses. test/cluster/contract.test.ts holds it to the real one. */
export class MemoryServer {
  /** Watches and continue tokens from before this resourceVersion have expired. */
  #compacted = 0;
  /** An API group that discovery shows as down. */
  staleGroup;
  /** Kinds that are served, and that discovery leaves out. */
  omitted = new Set();
  /** Kinds whose CRD has gone. */
  uninstalled = new Set();

  /** A server may give fewer items than were asked for, so `pageSize` makes small lists take several pages. */
  constructor(clock, { pageSize = Infinity, hasUses = false, hasTeams = false, hasCascades = false, crds = 0 } = {}) {
    this.pageSize = pageSize;
    this.kinds = KINDS.concat(
      hasUses ? USE_KINDS : [],
      hasTeams ? TEAM_KINDS : [],
      hasCascades ? CASCADE_KINDS : [],
      CRDS.slice(0, crds),
    );
    this.store = new Store(clock);
    this.rights = new Rights(this.store, clock);
    for (const name of ['default', 'kube-system']) {
      this.store.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    }
    startControllers(this.store, clock);
  }

  /** The kinds that discovery shows, unless their group is down. */
  get discoverable() {
    return this.kinds.filter(({ kind }) => !this.uninstalled.has(kind) && !this.omitted.has(kind));
  }

  compact() {
    this.#compacted = this.store.version;
  }

  /** Answers anything but a watch that is allowed. */
  answer(request, address) {
    const { verb, path, body, headers } = request;
    if (path === '/api' || path === '/apis') return discovery(path, headers, this);
    if (!this.kinds.some(({ kind }) => kind === address.kind) || this.uninstalled.has(address.kind)) {
      return failure(404, 'the server could not find the requested resource');
    }
    if (!this.rights.allows(request, address)) {
      return failure(403, `User "${request.as ?? 'kubesweep'}" cannot ${verb} resource "${address.kind}"`);
    }
    if (verb === 'list') return this.#list(request, address);
    if (verb === 'create') return this.#create(body, address);

    const object = this.store.get(address);
    if (!object) return failure(404, `${keyOf(address)} not found`);
    if (verb === 'get') return { status: 200, body: shown(object, request) };
    const { uid, resourceVersion } = (verb === 'delete' ? body?.preconditions : body.metadata) ?? {};
    if (resourceVersion && resourceVersion !== object.metadata.resourceVersion) {
      return failure(409, 'the object has been modified');
    }
    if (uid && uid !== object.metadata.uid) return failure(verb === 'patch' ? 422 : 409, 'the uid differs');
    return verb === 'delete' ? this.#delete(request, object) : this.#change(request, address, object);
  }

  /** Sends the changes since a resourceVersion, and then each new one. Returns how to stop, unless it has expired. */
  watch(request, { kind, metadata: { namespace }, query }, send) {
    const from = Number(query.resourceVersion);
    if (from < this.#compacted) return send({ type: 'ERROR', object: failure(410, 'too old resource version').body });
    const listener = ({ type, object }) =>
      object.kind === kind &&
      (!namespace || object.metadata.namespace === namespace) &&
      isSelected(object, query) &&
      send({ type, object: shown(object, request) });
    this.store.log.slice(from).forEach(listener);
    this.store.listeners.add(listener);
    return () => this.store.listeners.delete(listener);
  }

  #list(request, { kind, metadata: { namespace }, query }) {
    const [version, offset] = query.continue?.split('-').map(Number) ?? [this.store.version, 0];
    if (version < this.#compacted) return failure(410, 'the continue token is too old');
    const objects = this.store
      .snapshot(kind, version)
      .filter(({ metadata }) => !namespace || metadata.namespace === namespace)
      .filter((object) => isSelected(object, query))
      .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    const end = offset + Math.min(this.pageSize, Number(query.limit ?? Infinity));
    const metadata = {
      resourceVersion: String(version),
      ...(end < objects.length && { continue: `${version}-${end}` }),
    };
    return { status: 200, body: { metadata, items: objects.slice(offset, end).map((item) => shown(item, request)) } };
  }

  #create(body, { metadata: { namespace } }) {
    const object = { ...body, metadata: { ...body.metadata, ...(namespace && { namespace }) } };
    const home = namespace && this.store.namespace(namespace);
    if (namespace && !home) return failure(404, `namespaces "${namespace}" not found`);
    if (home?.metadata.deletionTimestamp) return failure(403, `namespace ${namespace} is being terminated`);
    if (this.store.get(object)) return failure(409, `${keyOf(object)} already exists`);
    return { status: 201, body: this.store.create(object) };
  }

  #delete(request, object) {
    const last = this.store.delete(object, request.body?.propagationPolicy);
    return { status: 200, body: this.store.get(object) ? shown(last, request) : { kind: 'Status', status: 'Success' } };
  }

  #change(request, { isStatus, query }, object) {
    const patch = isStatus ? { status: replacing(object.status, request.body.status) } : request.body;
    const adds = patch.metadata?.finalizers?.some((name) => !finalizersOf(object).includes(name));
    if (adds && object.metadata.deletionTimestamp) return failure(422, 'no new finalizers can be added');
    const stored = this.store.patch(object, patch, query.fieldManager);
    // An object that goes with this patch is answered as patched, though a watch shows it as it was.
    return { status: 200, body: shown(this.store.get(object) ? stored : merged(object, patch), request) };
  }
}

function isSelected({ metadata }, { fieldSelector }) {
  return !fieldSelector || fieldSelector === `metadata.name=${metadata.name}`;
}

function shown(object, { headers }) {
  if (!headers?.Accept?.includes('as=PartialObjectMetadata')) return object;
  return { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata', metadata: object.metadata };
}

function discovery(path, headers, { discoverable, staleGroup }) {
  const etag = `"${staleGroup} ${discoverable.map(({ plural }) => plural)}"`;
  if (headers?.['If-None-Match'] === etag) return { status: 304, etag };
  const named = discoverable.flatMap(({ apiVersion }) => apiVersion.split('/').slice(0, -1));
  const groups = path === '/api' ? [''] : [...new Set([...named, staleGroup ?? named[0]])];
  const items = groups.map((name) => {
    const resources = discoverable
      .filter(({ apiVersion }) => apiVersion === (name ? `${name}/v1` : 'v1'))
      .map((kind) => ({
        resource: kind.plural,
        responseKind: { kind: kind.kind },
        scope: kind.namespaced ? 'Namespaced' : 'Cluster',
        verbs: ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'],
      }));
    const served = name === staleGroup ? { freshness: 'Stale' } : { resources };
    return { metadata: { name }, versions: [{ version: 'v1', ...served }] };
  });
  return { status: 200, etag, body: { items } };
}
