import { manifest, namespace, ownedBy } from '../support/fixtures.ts';
import { isTerminating, UNUSED } from './oracle.ts';
import { AUTH_SECRET, USABLE_KINDS, USER_KINDS } from './references.ts';
import { replacing, USE_KINDS } from './store.ts';

const labels = { env: 'test' };

/** A volume for each kind that a name may stand for. */
const mounting = (name) => ({
  volumes: [
    { name: 'secret', secret: { secretName: name } },
    { name: 'claim', persistentVolumeClaim: { claimName: name } },
  ],
});

/** What a user of each kind holds in order to refer to `to`, which lies in the namespace `at`. */
const BODIES = {
  Pod: (to) => ({ spec: mounting(to) }),
  StatefulSet: (to) => ({
    spec: { template: { spec: to.startsWith('data-') ? {} : mounting(to) }, ...claimTemplatesFor(to) },
  }),
  Ingress: (to, at) => ({ annotations: { [AUTH_SECRET]: `${at}/${to}` } }),
};
const claimTemplatesFor = (to) => to.startsWith('data-') && { volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
const customBody = (to, at, home) => ({ spec: { ref: { name: to, ...(at !== home && { namespace: at }) } } });

const apiVersionOf = (kind) => USE_KINDS.find((served) => served.kind === kind)?.apiVersion ?? 'example.com/v1';

/** Makes the namespace if need be. False if it takes no new objects. */
function isOpen(store, name) {
  return !isTerminating(store.namespace(name) ?? store.create(namespace(name, { labels })));
}

/** The steps of histories with `keepInUse`. */
export const USE_STEPS = {
  /** Makes an object that can be used. */
  provide({ store }, { kind = 'Secret', namespace: ns = 'pr-1', name, finalizers, change, isUnlabelled }) {
    const object = manifest('v1', kind, ns, name, { labels: isUnlabelled ? undefined : labels, finalizers });
    if (!isOpen(store, ns) || store.get(object)) return;
    store.patch(store.create({ ...object, ...(kind === 'Secret' && { type: 'Opaque' }) }), change ?? {});
  },

  /** Makes a user, or points it at something else. With `isReport`, what it refers to owns it. */
  use({ store, server, clock }, { kind, namespace: ns = 'pr-1', name = 'db', to, at = ns, isReport, lasts }) {
    const home = kind === 'Gizmo' ? undefined : ns;
    if (home && !isOpen(store, home)) return;
    server.uninstalled.delete(kind);
    const owner =
      isReport && home && USABLE_KINDS.map((kind) => store.get(manifest('v1', kind, home, to))).find(Boolean);
    const next = manifest(apiVersionOf(kind), kind, home, name, {
      ...(BODIES[kind] ?? customBody)(to, at, home),
      ownerReferences: owner ? [ownedBy(owner, { blockOwnerDeletion: false })] : undefined,
    });
    const old = store.get(next);
    const { annotations = null } = next.metadata;
    const user = old
      ? store.patch(old, { metadata: { annotations }, spec: replacing(old.spec, next.spec) })
      : store.create(next);
    if (lasts !== undefined) clock.after(lasts, () => store.get(user) === user && store.delete(user));
  },

  /** Deletes a user. */
  leave({ store }, { pick }) {
    const users = store.all().filter((one) => USER_KINDS.includes(one.kind) && !isTerminating(one));
    if (users.length > 0) store.delete(users[pick % users.length]);
  },

  /** Changes an object that can be used, or else deletes it. */
  handle({ store }, { pick, change }) {
    const objects = store.all().filter((one) => USABLE_KINDS.includes(one.kind) && !isTerminating(one));
    const object = objects[pick % objects.length];
    if (object && change) store.patch(object, change);
    else if (object) store.delete(object);
  },

  /** Somebody writes an earlier clock back, or puts it on another object. */
  replay({ store, figures }, { pick, copyTo }) {
    const clocksOn = ({ metadata }) =>
      Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(UNUSED));
    const versions = store.log.map(({ object }) => object).filter((old) => clocksOn(old).length > 0);
    const old = versions[pick % versions.length];
    const others = store.all().filter(({ kind }) => USABLE_KINDS.includes(kind));
    const target = old && (copyTo === undefined ? store.get(old) : others[copyTo % others.length]);
    if (!target) return;
    store.patch(target, { metadata: { annotations: Object.fromEntries(clocksOn(old)) } });
    figures.add('clocks replayed');
  },

  /** The CRD of Gizmos goes, with its objects. The next Gizmo brings it back. */
  uninstall({ store, server, timeline }) {
    timeline.end();
    for (const gizmo of store.snapshot('Gizmo')) store.delete(gizmo);
    server.uninstalled.add('Gizmo');
  },

  /** Discovery leaves out a kind that is still served, as an API server that is starting does. */
  omit({ server, clock }, { kind, lasts }) {
    server.omitted.add(kind);
    clock.after(lasts, () => server.omitted.delete(kind));
  },

  /** Every new request for a kind fails, for this long or until faults stop. A watch that is open goes on. */
  refuse({ disturbances, clock }, { kind, status, lasts }) {
    const disturbance = { verb: 'any', kind, times: Infinity, fault: { status } };
    disturbances.unshift(disturbance);
    clock.after(lasts, () => (disturbance.times = 0));
  },
};
