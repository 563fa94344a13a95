import { kinds, policy } from '../fixtures.ts';

export const FINALIZER = 'example.com/cleanup';

/** Each has the namespace of its own name. */
const onWidgets = {
  'every-filter': {
    namespaceSelector: {
      matchLabels: { team: 'ci' },
      matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['production'] }],
    },
    selector: {
      matchLabels: { app: 'build' },
      matchExpressions: [{ key: 'branch', operator: 'NotIn', values: ['main'] }],
    },
    names: ['tmp-*', '!tmp-pinned'],
    ownerless: true,
    where: 'object.spec.size > 0',
    jmespath: "spec.colour == 'red'",
    since: 'annotation:example.com/deployed',
    trustMarks: ['kubesweep', 'kube-janitor', 'kyverno'],
    propagationPolicy: 'Orphan',
    limits: { deletesPerMinute: 600, haltAbove: 100 },
    includeGitOpsManaged: true,
    dryRun: false,
    suspend: false,
  },
  keeping: { keepLast: { count: 1, by: 'namespace' } },
  waiting: { ttl: '1d', since: 'field:spec.finished', warnBefore: '2d' },
  // A tick comes once in four years, so that only a request starts a sweep.
  scheduled: { schedule: '0 3 29 2 *', timeZone: 'Europe/Berlin' },
  releasing: { finalizers: { remove: [{ name: FINALIZER, after: '0s' }] } },
  refused: { finalizers: { stuckAfter: '1d', remove: [{ name: FINALIZER, after: '0s' }] } },
  halted: { limits: { haltAbove: 0 } },
  'dry-run': { dryRun: true },
  suspended: { suspend: true },
  invalid: { where: 'object.spec.size >' },
};

const others = {
  'deleting-namespaces': { targets: [kinds.Namespace], namespaces: ['env-*'], ttl: '0s' },
  'releasing-contents': {
    targets: [kinds.Namespace],
    namespaces: ['ending'],
    finalizers: { stuckAfter: '0s', remove: [{ name: FINALIZER, after: '0s' }] },
    dryRun: true,
  },
  wildcard: { targets: [kinds.any], namespaces: ['wildcard'], selector: { matchLabels: { app: 'child' } }, ttl: '0s' },
  stuck: {
    targets: [kinds.Widget, kinds.Pod, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' }],
    namespaces: ['stuck'],
    ttl: '52w',
    finalizers: { stuckAfter: '0s' },
  },
  protected: { targets: [kinds.Namespace], namespaces: ['kube-pub*'], ttl: '0s', dryRun: true },
  forbidden: { targets: [kinds.ClusterWidget], names: ['*'], ttl: '0s' },
  'not-served': { targets: [{ apiVersion: 'down.example.com/v1', kind: 'Thing' }], namespaces: ['*'], ttl: '1h' },
};

export const WIDGET_NAMESPACES = Object.keys(onWidgets);

/** The objects of this recipe turn from pending to stuck after 15 minutes, which a slow machine may reach. */
export const AGEING = 'stuck-report';

/** These get no role. */
export const UNGRANTED = ['invalid', 'forbidden', 'not-served'];

/** Between them they set every field of the spec. */
export const policies = [
  ...Object.entries(onWidgets).map(([name, spec]) =>
    policy(name, { targets: [kinds.Widget], namespaces: [name], ttl: '0s', ...spec }),
  ),
  ...Object.entries(others).map(([name, spec]) => policy(name, spec)),
];
