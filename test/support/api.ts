import { Agent, request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { eventually } from './wait.ts';

const CONCURRENCY = 16;

/**
 * A small Kubernetes client for plain objects. It shares no code with the operator's, so that a fault there cannot
 * hide in both. A `ref` is anything with apiVersion, kind and metadata; its namespace is `default` if it has none.
 */
export function apiClient({ url, ca, token }) {
  // The server closes a connection that has been idle for 90 s, and a request can meet that.
  const agent = new Agent({ ca, keepAlive: true, timeout: 30_000 });
  const discovered = new Map();

  async function request(method, path, { body, headers } = {}) {
    const payload = typeof body === 'object' ? JSON.stringify(body) : (body ?? '');
    const defaults = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      // Without it Node sends the body of a DELETE unframed, and the server never sees the options.
      'content-length': Buffer.byteLength(payload),
    };
    const response = await new Promise((resolve, reject) => {
      httpsRequest(url + path, { method, agent, headers: { ...defaults, ...headers } }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const reply = await text(response);
    const isJson = response.headers['content-type']?.startsWith('application/json');
    return { status: response.statusCode, body: isJson && reply ? JSON.parse(reply) : reply };
  }

  async function call(method, path, options) {
    const { status, body, error } = await eventually(async () => {
      const reply = await request(method, path, options).catch((error) => ({ error }));
      // The server answers 429 while it fills the watch cache of a new kind.
      if (reply.status === 429) throw new Error(`${method} ${path}: 429 ${reply.body.message ?? reply.body}`);
      return reply;
    });
    if (error) throw error;
    if (status < 300) return body;
    throw Object.assign(new Error(`${method} ${path}: ${status} ${body.message ?? body}`), { status, body });
  }

  async function collectionPath({ apiVersion, kind }, namespace) {
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const find = () => discovered.get(root)?.find((entry) => entry.kind === kind && !entry.name.includes('/'));
    if (!find()) discovered.set(root, (await call('GET', root)).resources);
    const resource = find();
    if (!resource) throw Object.assign(new Error(`${apiVersion} has no kind ${kind}`), { status: 404 });
    return `${root}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ''}/${resource.name}`;
  }

  const parentPath = (ref) => collectionPath(ref, ref.metadata.namespace ?? 'default');

  async function objectPath(ref) {
    // An empty name would address the whole collection.
    if (!ref.metadata?.name) throw new Error(`this ${ref.kind} has no metadata.name`);
    return `${await parentPath(ref)}/${encodeURIComponent(ref.metadata.name)}`;
  }

  const create = async (object) => call('POST', await parentPath(object), { body: object });

  return {
    request,
    create,

    async createAll(objects) {
      const queue = [...objects].entries();
      const created = [];
      async function drain() {
        for (const [index, object] of queue) created[index] = await create(object);
      }
      await Promise.all(Array.from({ length: CONCURRENCY }, drain));
      return created;
    },

    async apply(object) {
      const headers = { 'content-type': 'application/apply-patch+yaml' };
      return call('PATCH', `${await objectPath(object)}?fieldManager=test&force=true`, { body: object, headers });
    },

    async get(ref) {
      // Resolved outside the catch: a misspelt kind must not pass for a deleted object.
      const path = await objectPath(ref);
      return call('GET', path).catch((error) => {
        if (error.status !== 404) throw error;
      });
    },

    async list({ apiVersion, kind, namespace }, query = {}) {
      const path = await collectionPath({ apiVersion, kind }, namespace);
      const { items } = await call('GET', `${path}?${new URLSearchParams(query)}`);
      // Items of built-in kinds come without their type, which a ref needs.
      return items.map((item) => ({ apiVersion, kind, ...item }));
    },

    async patch(ref, mergePatch, { subresource } = {}) {
      const path = (await objectPath(ref)) + (subresource ? `/${subresource}` : '');
      return call('PATCH', path, { body: mergePatch, headers: { 'content-type': 'application/merge-patch+json' } });
    },

    async delete(ref, deleteOptions) {
      return call('DELETE', await objectPath(ref), { body: deleteOptions });
    },

    forgetKinds: () => discovered.clear(),
    close: () => agent.destroy(),
  };
}
