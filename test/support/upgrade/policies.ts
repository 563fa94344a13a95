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
    cascadeKinds: [kinds.Gadget],
    limits: { deletesPerMinute: 600, haltAbove: 100 },
    includeGitOpsManaged: true,
    dryRun: false,
    suspend: false,
  },
  keeping: { keepLast: { count: 1, by: 'namespace' } },
  ranking: { keepLast: { count: 1, rankBy: 'label:build' }, schedule: '0 3 29 2 *', window: '2h' },
  noticing: { notice: '1d', maxTtl: '7d' },
  // There is no such channel.
  notifying: {
    notice: '1d',
    owner: 'label:team',
    notify: [{ channel: 'absent', events: ['Notice', 'Spared'] }],
    contact: '#platform',
  },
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
  'tearing-down': {
    targets: [kinds.Namespace],
    namespaces: ['review-*'],
    ttl: '2d',
    archive: { keepFor: '7d', volumes: 'Delete' },
    teardown: {
      steps: [{ targets: [{ apiVersion: 'helm.sh/v1', kind: 'Release' }] }, { withFinalizers: true }],
      timeout: '1h',
    },
    helm: { outsideKinds: [kinds.Gadget], skipHooks: true },
  },
  unused: {
    targets: [kinds.ConfigMap],
    namespaces: ['waiting'],
    names: ['tmp-*'],
    ttl: '30d',
    keepInUse: true,
    ignoreUsesBy: [kinds.any],
  },
  reclaiming: {
    targets: [{ apiVersion: 'v1', kind: 'PersistentVolume' }],
    names: ['scratch-*'],
    ttl: '30d',
    reclaimVolumes: true,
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
