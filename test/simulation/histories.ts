import fc from 'fast-check';
import { kinds } from '../support/fixtures.ts';
import { usable } from '../support/uses.ts';
import { WORKING } from './controllers.ts';
import { EXPRESSIONS } from './oracle.ts';
import { MANAGED_BY } from './references.ts';
import { timestamp } from './store.ts';

/* Few names and short times, so that things collide. Each choice shrinks towards its first value. */

const DAY = 86_400_000;
const [DEAD, SLOW] = ['example.com/dead', 'example.com/slow'];

/** Histories begin at `START`, seven seconds before the first tick of a schedule. */
const at = (seconds) => timestamp(START + seconds * 1000);
export const START = Date.parse('2030-01-01T00:00:53Z');

const SINCE = ['annotation:example.com/used', 'condition:Done=True', 'field:status.idle.since', 'completion'];

const oneOf = fc.constantFrom;
const record = (model) => fc.record(model, { noNullPrototype: true });
/** Absent, except once in `odds` times. */
const rarely = (odds, ...values) => oneOf(...Array((odds - 1) * values.length).fill(undefined), ...values);
const plain = (value) => JSON.parse(JSON.stringify(value));

const removals = [
  [{ name: DEAD, after: '1s' }],
  [
    { name: DEAD, after: '4s' },
    { name: SLOW, after: '2s' },
  ],
  [
    { name: 'foregroundDeletion', after: '3s' },
    { name: SLOW, after: '1h' },
  ],
];

const spec = record({
  targets: oneOf(...[['Widget'], ['Widget', 'Gadget'], ['Namespace'], ['Widget', 'Namespace'], ['any']]),
  reach: oneOf(
    { namespaces: ['*'] },
    { namespaces: ['pr-*'] },
    { namespaces: ['*', '!pr-2'] },
    { namespaces: ['pr-1', 'kube-system'] },
    { namespaceSelector: { matchLabels: { env: 'test' } } },
  ),
  selector: rarely(5, { matchLabels: { env: 'test' } }),
  where: rarely(10, ...Object.keys(EXPRESSIONS)),
  ttl: oneOf('0s', '0s', '2s', '2s', '5s', '9s', '1h', undefined),
  trustMarks: rarely(3, ['kubesweep'], ['kube-janitor'], ['kubesweep', 'kube-janitor']),
  since: rarely(4, ...SINCE),
  schedule: rarely(8, '1 * * * *', '1 * * * *', '30 * * * *', '* * * * *'),
  keepLast: rarely(
    4,
    { count: 1 },
    { count: 2 },
    { count: 1, by: 'owner' },
    { count: 1, by: 'label:env' },
    { count: 1, rankBy: 'label:build' },
  ),
  propagationPolicy: rarely(2, 'Foreground', 'Foreground', 'Orphan'),
  cascadeKinds: rarely(8, [], [kinds.Gadget]),
  finalizers: oneOf(undefined, { stuckAfter: '2s' }, ...removals.map((remove) => ({ stuckAfter: '3s', remove }))),
  limits: rarely(4, { haltAbove: 1 }, { haltAbove: 3 }, { deletesPerMinute: 30 }),
  mode: rarely(6, { dryRun: true }, { suspend: true }, { includeGitOpsManaged: true }, { ttl: 'soon' }),
}).map(({ targets, reach, mode, ...rest }) => {
  const selector = targets[0] === 'any' ? { matchLabels: { env: 'test' } } : rest.selector;
  const keepLast = rest.ttl && rest.keepLast;
  // The referee holds every Namespace to a search of all that is in it.
  const cascadeKinds = targets.includes('Namespace') ? undefined : rest.cascadeKinds;
  const named = targets.map((name) => kinds[name]);
  return plain({ targets: named, ...reach, ...rest, selector, keepLast, cascadeKinds, ...mode });
});

/** Policies whose backlog waits for a sweep or an approval, which a `spec` above seldom has objects enough for. */
const patientSpec = record({
  targets: oneOf([kinds.Widget], [kinds.Widget, kinds.Gadget]),
  ttl: oneOf('0s', '2s', '5s'),
  keepLast: rarely(4, { count: 1, rankBy: 'label:build' }),
  since: rarely(2, ...SINCE),
  waits: oneOf(
    { schedule: '30 * * * *' },
    { schedule: '30 * * * *', limits: { deletesPerMinute: 60 } },
    { schedule: '1 * * * *', limits: { deletesPerMinute: 60 } },
    { schedule: '1 * * * *', limits: { haltAbove: 2 } },
    { schedule: '30 * * * *', dryRun: true },
    { limits: { haltAbove: 1 } },
    { limits: { haltAbove: 1, deletesPerMinute: 60 } },
  ),
}).map(({ waits, ...rest }) => plain({ namespaces: ['*'], ...rest, ...waits }));

const annotation = (key, ...values) => values.map((value) => ({ metadata: { annotations: { [key]: value } } }));
const label = (key, ...values) => values.map((value) => ({ metadata: { labels: { [key]: value } } }));

const time = oneOf(at(-20), at(-20), at(-1), at(0), at(3), at(8), null, '0001-01-01T00:00:00Z', '2030-01-01T00:00:00');

/** A merge patch of all that `since` and `rankBy` read. */
const clocks = fc
  .tuple(
    time,
    time,
    time,
    time,
    time,
    oneOf('True', 'True', 'True', 'True', 'False'),
    oneOf('9', '10', '10', '2', 'x', null),
  )
  .map(([used, since, completionTime, finishedAt, transition, status, build]) => ({
    metadata: { annotations: { 'example.com/used': used }, labels: { build } },
    status: {
      ...{ idle: { since }, completionTime, finishedAt },
      conditions: [
        { type: 'Ready', status: 'True', lastTransitionTime: at(-20) },
        { type: 'Done', status, ...(transition && { lastTransitionTime: transition }) },
      ],
    },
  }));

/** Merge patches. */
const change = oneOf(
  ...annotation('note', 'touched'),
  ...annotation('kubesweep.io/keep', 'true', 'true', 'false', null, null),
  ...annotation('kubesweep.io/Keep', 'true'),
  ...label('kubesweep.io/keep', '', null),
  ...label('env', 'test', 'prod', 'prod', null),
  ...label('kustomize.toolkit.fluxcd.io/name', 'apps'),
  ...annotation('kubesweep.io/ttl', '1s', '7s', 'forever', '1M', null),
  ...annotation('kubesweep.io/expires', at(12)),
  ...annotation('kubesweep.io/renewed', at(4)),
  ...annotation('janitor/ttl', '4s', '1h', '0s'),
  ...[[DEAD], [], []].map((finalizers) => ({ metadata: { finalizers } })),
  { metadata: { ownerReferences: null } },
  { spec: { size: 1 } },
);

/** Picks among the objects that exist at the time. */
const pick = fc.nat(11);
const policyName = oneOf('first', 'second');
const watched = oneOf('Widget', 'Namespace', 'CleanupPolicy', 'Gadget');
const delay = oneOf(300, 1500, 4000, 13_000);
const step = (name, model) => record({ do: fc.constant(name), ...model });

const create = step('create', {
  kind: oneOf('Widget', 'Widget', 'Gadget'),
  namespace: oneOf('pr-1', 'pr-1', 'pr-1', 'pr-2', 'pr-2', 'kube-system'),
  name: oneOf('a', 'b', 'c', 'd'),
  finalizers: rarely(2, [DEAD], [DEAD], [SLOW], [DEAD, SLOW]),
  owner: rarely(2, 0, 1, 2),
  change: fc.option(change, { nil: undefined, freq: 2 }),
  clocks,
});
const apply = step('apply', { name: policyName, spec });

const fault = fc.oneof(
  oneOf(
    { cut: 'reply' },
    { cut: 'reply' },
    { cut: 'request' },
    { reply: Infinity },
    { status: 500 },
    { status: 429 },
    { status: 403 },
  ),
  record({ leg: oneOf('reply', 'request', 'connect'), delay }).map(({ leg, delay }) => ({ [leg]: delay })),
);

const race = step('race', { change: fc.option(change, { nil: undefined, freq: 3 }) });
const disturb = step('disturb', {
  verb: oneOf('delete', 'delete', 'patch', 'update', 'get', 'list', 'watch', 'any'),
  times: oneOf(1, 2, 6),
  fault,
});

const restart = step('restart', { clean: fc.boolean(), downFor: oneOf(0, 3000) });

const churn = step('churn', { by: oneOf('ttl', 'where', 'recreating'), every: oneOf(500, 1000, 250) });
const edit = oneOf({ suspend: true }, { dryRun: true }, { ttl: '1h' }, { ttl: '0s' }, { suspend: null, dryRun: null });

const pace = oneOf(50, 40, 120).map((deletesPerMinute) => ({ limits: { deletesPerMinute } }));
const sweepNow = step('sweepNow', { pick, spec: rarely(5, { ttl: '0s' }, { limits: { haltAbove: 2 } }) });

const changes = [
  [9, create],
  [6, step('change', { pick, change })],
  [2, step('delete', { pick, propagation: oneOf('Background', 'Foreground', 'Foreground', 'Orphan') })],
  [1, step('recreate', { pick })],
  [2, race],
  [2, apply],
  [1, step('edit', { name: policyName, spec: edit })],
  [1, step('withdraw', { name: policyName })],
  [2, step('change', { pick, change: clocks })],
  [1, sweepNow],
];

const sweeping = [
  [6, create],
  [3, step('change', { pick, change })],
  [3, sweepNow],
  [1, step('edit', { name: fc.constant('first'), spec: edit })],
  [3, step('edit', { name: fc.constant('first'), spec: pace })],
  [1, race],
];

const faults = [
  [5, disturb],
  [3, step('stall', { kind: watched, delay: oneOf(300, 1500, 4000, 4000, 13_000, Infinity) })],
  [2, step('hide', { kind: watched, pick, delay: oneOf(4000, 13_000, Infinity) })],
  [1, step('cut', { kind: watched })],
  [1, step('expire', { kind: watched })],
  [1, restart],
];

const timed = (steps) =>
  record({
    wait: oneOf(0, 0, 5, 30, 200, 700, 1000, 2500),
    step: fc.oneof(...steps.map(([weight, arbitrary]) => ({ weight, arbitrary }))),
  }).map(({ wait, step }) => ({ wait, ...step }));

const historyOf = (policies, early, steps, object = create) =>
  record({
    seed: fc.nat(),
    skew: oneOf(0, DAY, -DAY),
    pageSize: oneOf(500, 2),
    listTime: oneOf(0, 0, 1200),
    policies,
    objects: fc.array(object, { maxLength: 16, size: 'max' }),
    faults: fc.array(early, { maxLength: 3 }),
    steps: fc.array(timed(steps), { maxLength: 30, size: 'max' }),
  });

const anyPolicies = fc.array(apply, { minLength: 1, maxLength: 3 });
const patientPolicy = fc.tuple(step('apply', { name: fc.constant('first'), spec: patientSpec }));
const earlyFault = fc.oneof(disturb, race);

/**
 * A cluster at the operator's start, and all that happens to it. `seed` drives the operator's own jitter, and `listTime`
 * is how long it takes to list all Widgets or Gadgets. Time limits hold until the first fault, so some histories have none.
 */
export const history = fc.oneof(
  { weight: 2, arbitrary: historyOf(anyPolicies, race, [...changes, [1, churn]]) },
  { weight: 3, arbitrary: historyOf(patientPolicy, race, [...sweeping, [1, churn]]) },
  { weight: 1, arbitrary: historyOf(patientPolicy, earlyFault, [...sweeping, ...faults]) },
  { weight: 8, arbitrary: historyOf(anyPolicies, earlyFault, [...changes, ...faults]) },
);

const { Widget, Gadget, Pod } = kinds;
const ORDERS = [
  [{ targets: [Widget] }, { targets: [Gadget] }],
  [{ targets: [Gadget] }, { targets: [Widget] }],
  [{ withFinalizers: true }],
  [{ withFinalizers: true }, { targets: [kinds.any] }],
  [{ targets: [Widget], withFinalizers: true }, { targets: [Gadget] }, { targets: [Widget] }],
];
/** The simulated cluster serves no Pods. */
const UNLISTABLE = [{ targets: [Pod] }, { targets: [Widget] }];

const teardownSpec = record({
  ttl: oneOf('0s', '2s', '5s'),
  teardown: record({ steps: oneOf(...ORDERS, ...ORDERS, UNLISTABLE), timeout: rarely(2, '2s', '6s', '1h') }),
  finalizers: oneOf(undefined, { stuckAfter: '2s' }, { stuckAfter: '3s', remove: removals[0] }),
  limits: rarely(5, { deletesPerMinute: 30 }),
}).map((rest) => plain({ targets: [kinds.Namespace], namespaces: ['pr-*'], ...rest }));
const applyTeardown = step('apply', { name: fc.constant('first'), spec: teardownSpec });

const createContent = step('create', {
  kind: oneOf('Widget', 'Gadget'),
  namespace: oneOf('pr-1', 'pr-1', 'pr-2'),
  name: oneOf('a', 'b', 'c'),
  finalizers: oneOf(undefined, undefined, [WORKING], [WORKING], [WORKING], [DEAD], ['kubernetes.io/protection']),
  owner: rarely(4, 0, 1, 2),
});
const reprieve = oneOf(...annotation('kubesweep.io/keep', 'true'), ...annotation('kubesweep.io/ttl', 'forever'));

const tearingDown = [
  [3, createContent],
  [3, step('change', { pick, change })],
  [2, step('change', { pick, change: reprieve })],
  [1, step('delete', { pick, propagation: oneOf('Background', 'Foreground', 'Orphan') })],
  [1, step('recreate', { pick })],
  [1, race],
  [1, applyTeardown],
  [1, step('edit', { name: fc.constant('first'), spec: edit })],
];
const teardownFaults = [
  ...faults,
  [2, step('hide', { kind: fc.constant('Namespace'), pick, delay: oneOf(13_000, Infinity), change: reprieve })],
  [2, step('restart', { clean: fc.constant(false), downFor: oneOf(0, 3000) })],
];

/** A history of one policy that empties its Namespaces in order. */
export const teardownHistory = fc.oneof(
  { weight: 1, arbitrary: historyOf(fc.tuple(applyTeardown), race, tearingDown, createContent) },
  {
    weight: 2,
    arbitrary: historyOf(fc.tuple(applyTeardown), earlyFault, [...tearingDown, ...teardownFaults], createContent),
  },
);

const windows = [
  { schedule: '1 * * * *', window: '3s', limits: { deletesPerMinute: 60 } },
  { schedule: '1 * * * *', window: '6s' },
  { schedule: '30 * * * *', window: '2s', limits: { deletesPerMinute: 60 } },
  { schedule: '30 * * * *', window: '5s' },
  { schedule: '* * * * *', window: '4s' },
  { schedule: '1 * * * *' },
];
const restraints = {
  ttl: oneOf('0s', '2s', '5s'),
  maxTtl: rarely(2, '6s', '12s', '1h'),
  notice: oneOf('2s', '4s', '4s', undefined, undefined, '1h'),
  timing: rarely(2, ...windows),
};
const restrainedSpec = fc
  .oneof(
    {
      weight: 3,
      arbitrary: record({
        ...restraints,
        targets: oneOf([Widget], [Widget], [Widget, Gadget], [kinds.Namespace]),
        namespaces: oneOf(['pr-*'], ['*'], ['pr-*'], ['*', '!pr-2']),
        selector: rarely(3, { matchLabels: { env: 'test' } }),
        namespaceSelector: rarely(6, { matchLabels: { env: 'test' } }),
        trustMarks: rarely(4, ['kubesweep']),
        since: rarely(8, ...SINCE),
        keepLast: rarely(8, { count: 1, rankBy: 'label:build' }),
        finalizers: rarely(3, { stuckAfter: '3s', remove: removals[0] }),
        limits: rarely(3, { haltAbove: 1 }, { haltAbove: 3 }, { deletesPerMinute: 60 }),
      }),
    },
    {
      weight: 1,
      arbitrary: record({
        ...restraints,
        targets: fc.constant([kinds.Namespace]),
        namespaces: fc.constant(['pr-*']),
        teardown: record({ steps: oneOf(...ORDERS.slice(0, 3)), timeout: rarely(2, '6s') }),
        finalizers: rarely(2, { stuckAfter: '3s', remove: removals[0] }),
      }),
    },
  )
  .map(({ timing, ...rest }) => plain({ ...rest, ...timing }));

const first = fc.constant('first');
const applyRestrained = step('apply', { name: first, spec: restrainedSpec });
const lasts = oneOf(300, 0, 1500, 4000, 7000);
const until = oneOf(4, 1, 8, 3600, -5, 'soon', null);
const extendInside = step('extendInside', { namespace: oneOf('pr-1', 'pr-2'), name: rarely(8, 'other'), until });
const freeze = step('freeze', {
  name: oneOf('incident', 'release'),
  namespaces: rarely(2, ['pr-1'], ['pr-*'], ['*', '!pr-1']),
  from: rarely(4, 2),
  until: oneOf(undefined, 4, 4, 8, 8, 3600, '2030-13-01T00:00:00Z'),
});
const lapse = oneOf(
  ...annotation('kubesweep.io/keep', 'true'),
  ...annotation('kubesweep.io/ttl', 'forever'),
  ...label('env', 'prod'),
);
const pause = oneOf(
  ...[{ suspend: true }, { dryRun: true }, { ttl: 'soon' }, { ttl: '1h' }, { notice: '6s' }, { notice: null }],
  ...[{ namespaces: ['pr-2'] }, { selector: { matchLabels: { env: 'prod' } } }, { where: Object.keys(EXPRESSIONS)[0] }],
);

const restraining = [
  [5, create],
  [3, step('change', { pick, change })],
  [3, step('extend', { pick, until })],
  [2, extendInside],
  [3, step('waver', { pick, change: lapse, lasts })],
  [2, step('tamper', { pick, copyTo: rarely(2, 0, 1, 2, 3) })],
  [2, freeze],
  [2, step('thaw', {})],
  [2, sweepNow],
  [3, step('interrupt', { name: first, spec: pause, lasts })],
  [1, step('remake', { name: first })],
  [1, applyRestrained],
  [1, step('delete', { pick, propagation: oneOf('Background', 'Foreground') })],
  [1, race],
];
const silence = oneOf(4000, 13_000, Infinity);
const restraint = oneOf('CleanupFreeze', 'ConfigMap');
const restraintFaults = [
  ...faults,
  [2, step('conceal', { kind: fc.constant('CleanupFreeze'), delay: silence, step: freeze })],
  [1, step('conceal', { kind: fc.constant('ConfigMap'), delay: silence, step: extendInside })],
  [2, step('disturb', { verb: oneOf('list', 'any'), kind: restraint, times: oneOf(1, 2, 6), fault })],
  [2, step('disturb', { verb: fc.constant('patch'), times: oneOf(1, 2, 6), fault })],
  [1, step('expire', { kind: restraint })],
  [1, restart],
];
const anyContent = fc.oneof(create, createContent);

/** A history of one policy with a notice, a cap or a window, in a cluster that is frozen now and then. */
export const restrainedHistory = fc.oneof(
  historyOf(fc.tuple(applyRestrained), fc.oneof(race, freeze), restraining, anyContent),
  historyOf(fc.tuple(applyRestrained), fc.oneof(earlyFault, freeze), [...restraining, ...restraintFaults], anyContent),
);

const misdate = step('misdate', { by: oneOf(2 * DAY, -2 * DAY, 5000, -5000), times: oneOf(1, 1, 2, 6) });

/** Other people delete things inside Namespaces that wait for a sweep, and now and then the policy is made stricter. */
const raidedHistory = historyOf(
  fc.tuple(
    step('apply', {
      name: first,
      spec: record({
        ttl: oneOf('1h', '2s', '9s'),
        steps: oneOf(...ORDERS.slice(0, 3)),
        timing: oneOf(...windows),
      }).map(({ ttl, steps, timing }) => ({
        targets: [kinds.Namespace],
        namespaces: ['pr-*'],
        ttl,
        teardown: { steps },
        ...timing,
      })),
    }),
  ),
  race,
  [
    [3, createContent],
    [5, step('deleteInside', { pick })],
    [2, step('change', { pick, change: fc.constant({ metadata: { finalizers: [] } }) })],
    [2, step('edit', { name: first, spec: oneOf({ ttl: '0s' }, { ttl: '1s' }) })],
    [1, step('sweepNow', { pick })],
    [1, restart],
  ],
  createContent,
);

const createNoticed = step('create', {
  kind: fc.constant('Widget'),
  namespace: fc.constant('pr-1'),
  name: oneOf('a', 'b', 'c'),
  isBare: rarely(3, true),
});
const applyNoticing = step('apply', {
  name: first,
  spec: record({ ttl: oneOf('0s', '2s', '1h'), notice: oneOf('2s', '4s', undefined) }).map((rest) =>
    plain({ targets: [Widget], namespaces: ['pr-*'], ...rest }),
  ),
});
const noticing = [
  [2, createNoticed],
  [4, step('extend', { pick, until: oneOf(3600, 8) })],
  [1, step('tamper', { pick })],
  [3, step('rollBack', { pick })],
];

/** A history with strangers, who delete things inside a Namespace, write back old annotations, and send wrong dates. */
export const strangerHistory = fc.oneof(
  { weight: 2, arbitrary: raidedHistory },
  { weight: 1, arbitrary: historyOf(fc.tuple(applyNoticing), race, noticing, createNoticed) },
  { weight: 1, arbitrary: historyOf(fc.tuple(applyNoticing), race, [...noticing, [2, restart]], createNoticed) },
  {
    weight: 1,
    arbitrary: historyOf(
      fc.tuple(applyNoticing),
      misdate,
      [
        [3, createNoticed],
        [2, misdate],
        [1, restart],
      ],
      createNoticed,
    ),
  },
);

const archive = record({ keepFor: oneOf('4s', '20s') });
const archiving = (name, specs) =>
  step('apply', { name, spec: fc.tuple(specs, archive).map(([rest, archive]) => plain({ ...rest, archive })) });
const eagerSpec = (...targets) =>
  record({
    targets: oneOf(...targets),
    namespaces: fc.constant(['pr-*']),
    ttl: oneOf('0s', '2s', '5s'),
    propagationPolicy: rarely(4, 'Foreground', 'Orphan'),
    finalizers: rarely(2, { stuckAfter: '3s', remove: removals[1] }),
    dryRun: rarely(12, true),
    suspend: rarely(12, true),
  });
const archiveObjects = archiving(policyName, fc.oneof(eagerSpec([Widget], [Widget, Gadget]), spec));
const archiveNamespaces = archiving(policyName, eagerSpec([kinds.Namespace]));
const archiveTeardown = archiving(first, teardownSpec);

const outage = step('outage', { lasts: oneOf(8000, 1500, 8000, 13_000) });
const disturbArchive = step('disturbArchive', {
  verb: oneOf('put', 'put', 'put', 'any', 'remove', 'list', 'get'),
  times: oneOf(1, 2, 6),
  fault: fc.oneof(
    oneOf({ fails: 'request' }, { fails: 'reply' }, { crash: true }),
    record({ leg: oneOf('request', 'reply'), delay }).map(({ leg, delay }) => ({ [leg]: delay })),
  ),
});
const archiveEdit = oneOf({ archive: { keepFor: '9s' } }, { archive: null }, { teardown: null }, { ttl: '1s' });

/** Nothing else happens during this one, so status must come to show it. */
const afterOutage = ({ steps, ...rest }) => ({
  ...rest,
  steps: [{ wait: 1500, do: 'outage', lasts: 12_000 }, { wait: 12_000, do: 'outage', lasts: 300 }, ...steps],
});

function archivedHistories(applying, most, steps, object) {
  const policies = fc.array(applying, { minLength: 1, maxLength: most });
  const calm = [
    ...steps.filter(([, arbitrary]) => arbitrary !== apply && arbitrary !== applyTeardown),
    [2, applying],
    [1, step('edit', { name: first, spec: archiveEdit })],
    [1, step('withdraw', { name: first })],
  ];
  const troubled = [...calm, ...faults, [5, disturbArchive], [1, outage]];
  return [
    { weight: 1, arbitrary: historyOf(policies, race, calm, object) },
    { weight: 1, arbitrary: historyOf(policies, race, [...calm, [2, outage]], object).map(afterOutage) },
    { weight: 3, arbitrary: historyOf(policies, fc.oneof(earlyFault, disturbArchive), troubled, object) },
  ];
}

/** A history of policies with an `archive`, on plain kinds, on Namespaces or with a teardown, and of a store with faults. */
export const archiveHistory = fc.oneof(
  ...archivedHistories(archiveObjects, 2, changes, create),
  ...archivedHistories(archiveNamespaces, 2, tearingDown, createContent),
  ...archivedHistories(archiveTeardown, 1, tearingDown, createContent),
);

const { Secret, PersistentVolumeClaim } = usable;
const ignoreUsesBy = rarely(
  3,
  [Pod],
  [Widget],
  [{ apiVersion: 'example.org/*', kind: '*' }],
  [{ apiVersion: 'apps/v1', kind: 'StatefulSet' }, Gadget],
  [kinds.any],
);
const unusedSpec = (notice) =>
  record({
    targets: oneOf([Secret], [Secret], [PersistentVolumeClaim], [Secret, PersistentVolumeClaim], [kinds.Namespace]),
    ttl: oneOf('0s', '5s', '9s', '20s'),
    selector: rarely(2, { matchLabels: { env: 'test' } }),
    notice,
    ignoreUsesBy,
    schedule: rarely(5, '1 * * * *', '30 * * * *'),
    finalizers: rarely(2, { stuckAfter: '3s', remove: removals[0] }, { stuckAfter: '3s', remove: removals[1] }),
    limits: rarely(6, { deletesPerMinute: 30 }),
    dryRun: rarely(10, true),
    uses: rarely(5, { keepInUse: undefined, ignoreUsesBy: undefined }),
  }).map(({ uses, ...rest }) => plain({ namespaces: ['pr-*'], keepInUse: true, ...rest, ...uses }));
const applyUnused = step('apply', { name: first, spec: unusedSpec(rarely(2, '4s', '4s', '9s')) });
const applySecondUnused = step('apply', { name: fc.constant('second'), spec: unusedSpec(fc.constant(undefined)) });

const usedName = oneOf('a', 'a', 'b', 'data-db-0');
const home = oneOf('pr-1', 'pr-1', 'pr-1', 'pr-2');
const userKind = oneOf('Pod', 'Pod', 'Widget', 'Widget', 'StatefulSet', 'Ingress', 'Gizmo', 'Gadget');
const builtInUser = oneOf('Pod', 'Pod', 'StatefulSet', 'Ingress');
const ownChange = oneOf(
  ...label('env', 'test', 'test', 'test', 'prod'),
  ...label(MANAGED_BY, 'shop-operator', null),
  ...annotation('kubesweep.io/keep', 'true', null),
  ...annotation('note', 'touched'),
);
const provide = step('provide', {
  kind: oneOf('Secret', 'Secret', 'PersistentVolumeClaim'),
  namespace: home,
  name: usedName,
  finalizers: rarely(3, [DEAD]),
  isUnlabelled: rarely(5, true),
  change: fc.oneof(fc.constant(undefined), fc.constant(undefined), fc.constant(undefined), ownChange),
});
const useBy = (kind) =>
  step('use', {
    kind,
    namespace: home,
    name: oneOf('db', 'db', 'web'),
    to: fc.oneof({ weight: 9, arbitrary: usedName }, { weight: 1, arbitrary: oneOf('pr-1', 'pr-2') }),
    at: rarely(4, 'pr-1', 'pr-2'),
    isReport: rarely(8, true),
    lasts: oneOf(undefined, undefined, 300, 1500, 4000, 7000),
  });
const use = useBy(userKind);

const using = [
  [6, provide],
  [6, use],
  [3, step('leave', { pick })],
  [2, step('handle', { pick, change: ownChange })],
  [2, step('handle', { pick })],
  [3, step('replay', { pick, copyTo: rarely(2, 0, 1, 2) })],
  [1, step('interrupt', { name: first, spec: oneOf({ suspend: true }, { dryRun: true }), lasts: oneOf(300, 9000) })],
  // What has just been made or used is near its end only after a minute.
  [2, step('idle', { wait: oneOf(58_000, 63_000) })],
  [
    1,
    step('edit', { name: first, spec: record({ ignoreUsesBy }).map(({ ignoreUsesBy = null }) => ({ ignoreUsesBy })) }),
  ],
  [
    1,
    fc.oneof(
      applyUnused,
      applySecondUnused,
      step('edit', { name: first, spec: edit }),
      step('remake', { name: first }),
    ),
  ],
  [1, step('sweepNow', { pick })],
];
const awhile = oneOf(1500, 4000, 13_000, 30_000);
const userFaults = [
  [2, disturb],
  [2, step('disturb', { verb: oneOf('list', 'any'), kind: userKind, times: oneOf(1, 2, 6), fault })],
  [3, step('refuse', { kind: userKind, status: oneOf(403, 500), lasts: awhile })],
  [
    2,
    step('stall', {
      kind: fc.oneof(builtInUser, oneOf('Secret', 'Namespace', 'CleanupPolicy')),
      delay: fc.oneof(delay, silence),
    }),
  ],
  [
    4,
    builtInUser.chain((kind) =>
      step('conceal', { kind: fc.constant(kind), delay: silence, step: useBy(fc.constant(kind)) }),
    ),
  ],
  [1, fc.oneof(step('cut', { kind: builtInUser }), step('expire', { kind: builtInUser }))],
  [1, step('apiDown', { group: oneOf('example.org', 'example.com'), lasts: awhile })],
  [1, step('omit', { kind: oneOf('Gizmo', 'Widget'), lasts: awhile })],
  [1, step('uninstall', {})],
  [1, restart],
];
const unusedPolicies = fc.oneof(fc.tuple(applyUnused), fc.tuple(applyUnused), fc.tuple(applyUnused, applySecondUnused));
const providedOrUsed = fc.oneof({ weight: 3, arbitrary: provide }, { weight: 1, arbitrary: use });

/** A history of policies with `keepInUse` or its default, and of users that come, change and go. */
export const useHistory = fc
  .oneof(
    { weight: 1, arbitrary: historyOf(unusedPolicies, race, using, providedOrUsed) },
    {
      weight: 3,
      arbitrary: historyOf(
        unusedPolicies,
        fc.oneof(earlyFault, step('uninstall', {})),
        [...using, ...userFaults],
        providedOrUsed,
      ),
    },
  )
  .map(({ steps, ...parts }) => ({ ...parts, steps: [{ wait: 58_000, do: 'idle' }, ...steps], hasUses: true }));

const teamSpec = fc
  .oneof(
    { weight: 3, arbitrary: spec },
    { weight: 1, arbitrary: patientSpec },
    { weight: 2, arbitrary: eagerSpec([Widget], [Widget, Gadget]) },
    { weight: 2, arbitrary: restrainedSpec },
  )
  .filter(({ teardown }) => !teardown)
  .map((rest) => plain({ ...rest, namespaces: undefined, namespaceSelector: undefined }));
const enforce = step('enforce', {
  namespace: oneOf(...Array(6).fill('pr-1'), 'pr-2', 'pr-2', 'pr-2', 'kube-system'),
  name: policyName,
  spec: teamSpec,
});
const exactly = oneOf(['pr-1'], ['pr-1', 'pr-2'], ['pr-1', 'pr-2'], ['pr-2', 'kube-system']);
const applyExact = step('apply', {
  name: policyName,
  spec: fc.tuple(teamSpec, exactly).map(([rest, namespaces]) => ({ ...rest, namespaces })),
});
/** What a Namespace takes along is watched in the whole cluster. */
const applyUnderRoles = applyExact.filter(({ spec }) => !spec.targets.some(({ kind }) => kind === 'Namespace'));
const withoutRight = oneOf(1500, 4000, 13_000, 35_000);
const revoke = fc.oneof(
  step('revoke', { namespace: home, lasts: fc.option(withoutRight, { nil: undefined, freq: 2 }) }),
  step('revoke', {
    namespace: home,
    kinds: rarely(2, ['Widget'], ['Gadget']),
    verbs: oneOf(['list'], ['list', 'watch'], ['list', 'watch'], ['watch'], ['delete', 'patch']),
    lasts: withoutRight,
  }),
);
const confine = step('confine', { namespace: rarely(3, 'pr-1', 'pr-2'), lasts: withoutRight });

const sharing = [
  ...changes.filter(([, arbitrary]) => arbitrary !== apply),
  [2, enforce],
  [2, step('revise', { pick, spec: fc.option(edit, { nil: undefined, freq: 3 }) })],
  [1, step('waver', { pick, change: lapse, lasts })],
  [1, fc.oneof(freeze, step('thaw', {}))],
];
const teamPolicies = fc.constant('NamespacedCleanupPolicy');
const teamFaults = [
  ...faults,
  [1, step('hide', { kind: teamPolicies, pick, delay: silence })],
  [1, fc.oneof(step('cut', { kind: teamPolicies }), step('expire', { kind: teamPolicies }))],
];

/** `applying` makes the CleanupPolicies, `install` gives the operator its rights, and `withholding` takes some away. */
function sharedHistories({ applying, install = [], withholding }) {
  const policies = fc
    .tuple(
      fc.array(enforce, { minLength: 1, maxLength: 2 }),
      applying ? fc.array(applying, { minLength: 1, maxLength: 2 }) : fc.constant([]),
    )
    .map((both) => [...install, ...both.flat()]);
  const calm = applying ? [...sharing, [2, applying]] : sharing;
  const changing = [...calm, [4, withholding]];
  return [
    historyOf(policies, race, calm),
    historyOf(policies, fc.oneof(race, withholding), changing),
    historyOf(policies, fc.oneof(earlyFault, withholding), [...changing, ...teamFaults]),
  ];
}

/** A history of teams' own policies, alone or beside CleanupPolicies, and of rights that come and go. */
export const teamHistory = fc
  .oneof(
    ...sharedHistories({ withholding: revoke }),
    ...sharedHistories({ applying: fc.oneof(apply, applyExact), withholding: fc.oneof(revoke, confine) }),
    ...sharedHistories({
      applying: applyUnderRoles,
      install: [{ do: 'confine' }],
      withholding: fc.oneof(revoke, confine),
    }),
  )
  .map((parts) => ({ ...parts, hasTeams: true }));

export const anyHistory = fc.oneof(
  { weight: 2, arbitrary: history },
  { weight: 1, arbitrary: teardownHistory },
  { weight: 1, arbitrary: restrainedHistory },
  { weight: 1, arbitrary: archiveHistory },
  { weight: 1, arbitrary: useHistory },
  { weight: 1, arbitrary: teamHistory },
  { weight: 1, arbitrary: strangerHistory },
);
