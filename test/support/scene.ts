import { expect } from 'chai';
import { kinds, manifest, policy } from './fixtures.ts';
import { eventually } from './wait.ts';

/** A namespace, and a policy of the same name that by default targets the objects of one kind in it. */
export async function scene(cluster, { kind = kinds.Widget, prefix = 'scene', ...namespaceMetadata } = {}) {
  const { api } = cluster;
  const ns = await cluster.newNamespace(prefix, namespaceMetadata);
  const ref = (name, of = kind, more) => manifest(of.apiVersion, of.kind, ns, name, more);
  const status = (values) => cluster.expectStatus(ns, values);
  const apply = (spec, more) =>
    api.apply(policy(ns, { targets: [kind], namespaces: [ns], ...cluster.defaults, ...spec }, more));
  const add = (objects, of) => api.createAll(Object.entries(objects).map(([name, more]) => ref(name, of, more)));
  const left = (names, of = kind) => eventually(async () => expect(await cluster.names(of, ns)).to.have.members(names));
  const annotate = (object, annotations) => api.patch(object, { metadata: { annotations } });

  return {
    ns,
    ref,
    apply,
    status,
    annotate,
    sweepNow: (value) => annotate(policy(ns), { 'kubesweep.io/sweep-now': value }),
    /** Creates objects from `{ name: more }`, where `more` is as for the builders in fixtures.ts. */
    add,
    addMany: (stem, count, more) =>
      api.createAll(Array.from({ length: count }, (_, index) => ref(`${stem}-${index}`, kind, more))),
    /** Waits until exactly these names are left. */
    left,

    /** As `add`, and then deletes them, as somebody other than the operator. */
    async addTerminating(objects, of) {
      const created = await add(objects, of);
      return Promise.all(created.map((object) => api.delete(object)));
    },

    /** Plays a whole sweep: all of `goes` is deleted and counted, all of `stays` is left, and status is `counts`. */
    async sweep({ spec, goes = {}, stays = {}, counts }) {
      await add({ ...goes, ...stays });
      await apply(spec);
      const found = await status({ deleted: Object.keys(goes).length, due: 0, 'Ready.reason': 'Active', ...counts });
      expect(await cluster.names(kind, ns)).to.have.members(Object.keys(stays));
      return found;
    },

    writes: () => cluster.targetWrites(({ objectRef }) => objectRef.namespace === ns),

    /** The policy's log lines whose message is this string, or matches this pattern. */
    logs(wanted) {
      const fits = (message) => (wanted instanceof RegExp ? wanted.test(message) : message === wanted);
      return cluster.operators.flatMap(({ logs }) => logs).filter((line) => line.policy === ns && fits(line.message));
    },
  };
}
