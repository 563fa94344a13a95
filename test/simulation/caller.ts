import { expect } from 'chai';
import { manifest, namespace, widget } from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';
import { KINDS } from './store.ts';

export const asking = (as) => ({ Accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` });

export function collectionOf({ apiVersion, kind, metadata: { namespace: ns } }) {
  const { plural } = KINDS.find((served) => served.kind === kind);
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${ns ? `/namespaces/${ns}` : ''}/${plural}`;
}

const pathOf = (object) => `${collectionOf(object)}/${object.metadata.name}`;

/** Plain calls over any Transport, so that one test can question two servers. */
export function caller(transport) {
  let namespaces = 0;

  async function send(verb, path, more) {
    const reply = await transport.exchange({ verb, path, ...more });
    return { ...reply, body: reply.body.startsWith('{') ? JSON.parse(reply.body) : reply.body };
  }

  async function create(object) {
    const { status, body } = await send('create', collectionOf(object), { body: object });
    expect(status, body.message).to.equal(201);
    return body;
  }

  async function get(object) {
    const { status, body } = await send('get', pathOf(object));
    expect(status).to.be.oneOf([200, 404]);
    return status === 200 ? body : undefined;
  }

  const newNamespace = async () => (await create(namespace(`contract-${++namespaces}`))).metadata.name;
  const list = (ns, query = {}, more = {}) =>
    send('list', `${collectionOf(widget(ns, ''))}?${new URLSearchParams(query)}`, more);

  return {
    ...{ send, create, get, list, newNamespace },
    newWidget: async (more) => create(widget(await newNamespace(), 'w', more)),
    gone: (object) => eventually(async () => expect(await get(object)).to.equal(undefined)),

    patch: (object, body) =>
      send('patch', pathOf(object), { body, headers: { 'Content-Type': 'application/merge-patch+json' } }),

    delete: (object, options = {}, more = {}) =>
      send('delete', pathOf(object), { body: { apiVersion: 'v1', kind: 'DeleteOptions', ...options }, ...more }),

    putStatus({ apiVersion, kind, metadata: { name, uid, resourceVersion } }, status) {
      const body = manifest(apiVersion, kind, undefined, name, { uid, resourceVersion, status });
      return send('update', `${pathOf(body)}/status`, { body });
    },

    /** Watches Widgets. `ended` gives the reply or the error. */
    watch(resourceVersion, { seconds = 60, fieldSelector, ...more } = {}) {
      const events = [];
      const stop = new AbortController();
      const query = new URLSearchParams({ watch: 'true', resourceVersion, timeoutSeconds: seconds });
      if (fieldSelector) query.set('fieldSelector', fieldSelector);
      const onLine = (line) => events.push(JSON.parse(line));
      const path = `${collectionOf(widget(undefined, ''))}?${query}`;
      const ended = send('watch', path, { onLine, signal: stop.signal, ...more }).catch((error) => error);
      return { events, ended, stop: () => stop.abort() };
    },
  };
}
