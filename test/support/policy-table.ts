import { kinds, policy } from './fixtures.ts';

const requirement = { key: 'tier', operator: 'In', values: ['a'] };
const selector = { matchLabels: { app: 'ci' }, matchExpressions: [requirement] };

const minimal = { targets: [kinds.Job], namespaces: ['ci'], ttl: '1h' };

/** Every field, at every depth. */
export const complete = {
  targets: [kinds.Job, kinds.Namespace],
  namespaces: ['pr-*', '!pr-demo'],
  namespaceSelector: selector,
  selector,
  names: ['tmp-?'],
  ownerless: true,
  where: 'has(object.status)',
  jmespath: 'status',
  ttl: '1h30m',
  maxTtl: '2w',
  trustMarks: ['kubesweep', 'kube-janitor', 'kyverno'],
  since: 'completion',
  keepLast: { count: 3, by: 'label:app', rankBy: 'annotation:example.com/revision' },
  schedule: '*/5 1-3 * * MON',
  timeZone: 'Europe/Berlin',
  window: '3h',
  warnBefore: '10m',
  notice: '12h',
  owner: 'label:team',
  contact: 'https://chat.example.com/platform',
  notify: [{ channel: 'chat', events: ['Notice', 'Stuck'] }],
  propagationPolicy: 'Foreground',
  cascadeKinds: [{ apiVersion: 'v1', kind: 'Secret' }],
  archive: { keepFor: '7d', volumes: 'Delete' },
  reclaimVolumes: false,
  teardown: { steps: [{ targets: [kinds.Job], withFinalizers: true }], timeout: '1h' },
  helm: { outsideKinds: [{ apiVersion: 'v1', kind: 'PersistentVolume' }], skipHooks: true },
  finalizers: { stuckAfter: '5m', remove: [{ name: 'example.com/dead', after: '30m' }] },
  limits: { deletesPerMinute: 60, haltAbove: 0 },
  includeGitOpsManaged: false,
  dryRun: false,
  suspend: false,
};

/** The fields that a policy over Jobs cannot have. */
export const unused = {
  targets: [kinds.ConfigMap],
  keepInUse: true,
  ignoreUsesBy: [{ apiVersion: 'example.com/v1', kind: 'Backup' }],
};

const withSpec = (change) => [
  JSON.stringify(change, (_, value) => (value === undefined ? '(absent)' : value)),
  policy('', { ...minimal, ...change }),
];
const each = (field, values) => values.map((value) => ({ [field]: value }));
const removing = (...remove) => ({ finalizers: { remove } });

function* placesIn(value, path = []) {
  yield { path, value };
  if (typeof value === 'object') for (const key of Object.keys(value)) yield* placesIn(value[key], [...path, key]);
}

/** The complete policy, with one value set. */
function altered(path, value) {
  const document = policy('', complete);
  path.slice(0, -1).reduce((parent, key) => parent[key], document)[path.at(-1)] = value;
  return [`${path.join('.')}: ${JSON.stringify(value)}`, document];
}

const places = [...placesIn(complete, ['spec'])];
const hasFields = ({ path, value }) => value.constructor === Object && path.at(-1) !== 'matchLabels';

/** Lists of `[title, document]`. The documents have no names yet. */
export const good = [
  ['every field', policy('', complete)],
  ...[
    {},
    { ttl: undefined, namespaces: undefined },
    { maxTtl: '60m' },
    { notify: [{ channel: 'chat' }] },
    { names: ['sh.helm.release.v1.*'] },
    { targets: [kinds.ClusterWidget], namespaces: undefined, names: ['tmp-*'] },
    { targets: [kinds.any], selector },
    { targets: [kinds.any], ttl: undefined, trustMarks: ['kubesweep'] },
    { targets: [{ apiVersion: 'batch/*', kind: 'job' }] },
    { selector: { matchLabels: { 'app.kubernetes.io/name': '' } } },
    removing({ name: 'foregroundDeletion', after: '0s' }),
    ...each('ttl', ['0s', '90m', '1w2d3h4m5s']),
    ...each('since', ['creation', 'annotation:example.com/used', 'condition:Ready=False', 'field:status.a.b']),
    ...each('schedule', ['@hourly', '0 3 * * *']),
    unused,
    { keepInUse: false },
    { ...unused, targets: [{ apiVersion: 'v1', kind: 'secret' }, kinds.Namespace] },
    { ...unused, ignoreUsesBy: [kinds.any, kinds.Pod, { apiVersion: 'example.com/*', kind: '*' }] },
  ].map(withSpec),
];

export const bad = {
  'an unknown field at any depth': [
    ...[[], ...places.filter(hasFields).map(({ path }) => path)].map((path) => altered([...path, 'extra'], 'x')),
    ...[['selectr'], ['dryrun'], ['Suspend']].map((path) => altered(['spec', ...path], true)),
    altered(['dryRun'], true),
    altered(['spec', 'selectr'], null),
    altered(['selector'], null),
  ],
  'a key or list entry left empty at any depth': places.map(({ path }) => altered(path, null)),
  'a value of the wrong type at any depth': places.map(({ path, value }) =>
    altered(path, typeof value === 'string' ? 7 : 'true'),
  ),
  'a selector that is empty or invalid': ['selector', 'namespaceSelector']
    .flatMap((field) =>
      each(field, [
        {},
        { matchLabels: {} },
        { matchExpressions: [] },
        { app: 'ci' },
        { matchLabels: { 'no spaces': 'x' } },
        { matchLabels: { app: 'a,b' } },
        ...[{ values: [] }, { values: undefined }, { operator: 'Exists' }, { operator: 'in' }, { key: '' }].map(
          (change) => ({
            matchExpressions: [{ ...requirement, ...change }],
          }),
        ),
      ]),
    )
    .map(withSpec),
  'a bad value': [
    ...each('ttl', ['', '7', '1.5h', '-1h', '1M', '7D', '1h ', '1h\n', '500ms', 'forever']),
    ...each('targets', [
      undefined,
      [],
      [{ kind: 'Job' }],
      [{ apiVersion: 'v1', kind: '*' }],
      Array(33).fill(kinds.Job),
    ]),
    ...each('namespaces', [[], [''], ['!ci'], ['a,b'], ['CI'], ['^pr-.*$']]),
    ...each('names', [[], ['!keep'], ['*', '!prod-.*'], ['.*-tmp']]),
    ...each('since', ['', 'Completion', 'annotation:', 'condition:Ready', 'condition:Ready=true', 'field:.status']),
    ...each('schedule', ['', '* * * *', '0 0 3 * * *', '@every 1h', 'TZ=UTC 0 3 * * *']),
    { timeZone: '+02:00' },
    { trustMarks: ['janitor'] },
    { propagationPolicy: 'background' },
    { keepLast: { count: 0 } },
    ...['', 'version', 'label:', 'field:spec.revision'].map((rankBy) => ({ keepLast: { count: 1, rankBy } })),
    { keepLast: { count: 1 }, ttl: undefined },
    { maxTtl: '1d', ttl: undefined },
    { maxTtl: 'forever' },
    { window: '3h' },
    { notice: '0s' },
    ...each('archive', [{}, true, { keepFor: '0s' }, { keepFor: 'forever' }, { keepFor: '7d', url: 's3://records' }]),
    ...['retain', 'Keep', true].map((volumes) => ({ archive: { keepFor: '7d', volumes } })),
    { reclaimVolumes: true },
    ...each('owner', ['team', 'label:', 'field:spec.team']),
    ...each('notify', [
      [{ channel: 'https://chat.example.com/hook' }],
      [{ channel: 'chat', events: [] }],
      [{ channel: 'chat', events: ['deleted'] }],
      [{ channel: 'chat', events: ['Notice'] }],
      [{ channel: 'chat' }, { channel: 'chat' }],
      Array.from({ length: 9 }, (_, index) => ({ channel: `chat-${index}` })),
    ]),
    { schedule: '@daily', window: '0h0m' },
    { limits: { deletesPerMinute: 0 } },
    { limits: { haltAbove: 1.5 } },
  ].map(withSpec),
  'a removal that is vague or would lose data': [
    removing({ name: 'example.com/dead' }),
    removing({ name: 'example.com/dead', after: '1m' }, { name: 'example.com/dead', after: '2m' }),
    ...[
      '*',
      'orphan',
      'kubernetes',
      'kubernetes.io/pvc-protection',
      'kubernetes.io/pv-protection',
      'customresourcecleanup.apiextensions.k8s.io',
    ].map((name) => removing({ name, after: '1h' })),
  ].map(withSpec),
  'a teardown that takes nothing, or has no Namespace to empty': [
    ...[[], [{}], [{ withFinalizers: false }], [{ targets: [] }], Array(9).fill({ withFinalizers: true })].map(
      (steps) => ({
        targets: [kinds.Namespace],
        teardown: { steps },
      }),
    ),
    { teardown: { steps: [{ withFinalizers: true }] } },
  ].map(withSpec),
  'a search for uses that could not do what it seems to': [
    { keepInUse: true },
    ...[
      ...each('targets', [[kinds.ConfigMap, kinds.Job], [{ apiVersion: 'example.com/v1', kind: 'Secret' }]]),
      { targets: [kinds.any], selector },
      ...each('keepInUse', [undefined, false, null, 'true']),
      ...each('ignoreUsesBy', [
        null,
        [null],
        ['Pod'],
        [{ kind: 'Pod' }],
        [{ apiVersion: '*', kind: 'Backup' }],
        [{ apiVersion: 'example.com', kind: '*' }],
        [{ ...kinds.Pod, name: 'one' }],
      ]),
    ].map((change) => ({ ...unused, ...change })),
  ].map(withSpec),
  'a policy that acts without stating its reach': [
    { namespaces: undefined },
    { namespaces: undefined, ttl: undefined, trustMarks: ['kubesweep'] },
    { namespaces: undefined, ttl: undefined, ...removing({ name: 'example.com/dead', after: '1h' }) },
    { targets: [kinds.any] },
  ].map(withSpec),
};

/** Faults that no schema can see. The API server stores these, and the operator reports them in status. */
export const beyondSchema = [
  { schedule: '61 * * * *' },
  { schedule: '0 0 30 2 *' },
  { schedule: '@daily', timeZone: 'Mars/Olympus' },
  { ttl: '2d', maxTtl: '47h' },
  { where: 'object.(' },
  { targets: [kinds.ConfigMap], since: 'lastDeploy' },
  { targets: [kinds.Namespace], teardown: { steps: [{ targets: [{ apiVersion: 'v1', kind: 'Node' }] }] } },
  { targets: [{ apiVersion: 'v1', kind: 'Node' }] },
  { targets: [{ apiVersion: 'batch/v1', kind: 'jobs' }] },
  { namespaces: undefined, names: ['tmp-*'] },
].map(withSpec);
