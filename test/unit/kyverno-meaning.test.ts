import { expect } from 'chai';
import fc from 'fast-check';
import { builtInKind } from '../../src/api/kind.ts';
import { expiryOf } from '../../src/policy/evaluate/expiry.ts';
import { match } from '../../src/policy/evaluate/match.ts';
import { summarize } from '../../src/policy/evaluate/summary.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { cleanupDeletes, constraintsTake, NOW, operators } from '../support/kyverno-model.ts';
import {
  anyOf,
  cleanupPolicy,
  condition,
  convert,
  deletingPolicy,
  expressions,
  protectedNamespaces,
  rule,
} from '../support/kyverno.ts';

const SEED = Number(process.env.SEED ?? 17);
const HOUR = 3_600_000;
const hoursAgo = (hours) => new Date(NOW - hours * HOUR).toISOString().replace('.000', '');
const oneOf = fc.constantFrom;
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const listOf = (item, minLength = 1) => fc.array(item, { minLength, maxLength: 2 });

function objectOf(name, { metadata, ...body }) {
  const { apiVersion, kind, namespaced } = builtInKind(name);
  const identity = { name: 'a', uid: 'u', resourceVersion: '1', creationTimestamp: hoursAgo(99) };
  const namespace = namespaced ? (metadata?.namespace ?? 'ci') : undefined;
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { ...identity, ...metadata, namespace }, ...body }));
}

/** Converts, and gives the test of whether the result deletes an object at NOW. */
function converted(source) {
  const { policies, omissions } = convert(source);
  const compiled = policies.map(({ metadata, spec }) => compilePolicy(metadata.name, spec).policy);
  const deletes = (object, namespaceLabels) =>
    compiled.some((policy) => {
      const kind = builtInKind(object.kind);
      if (!policy.spec.targets.some((target) => target.kind === kind.kind)) return false;
      if (kind.namespaced && policy.namespaceSelector?.matches(namespaceLabels) === false) return false;
      const scope = { policy, kind, byWildcard: false, protectedNamespaces };
      const matched = match(scope, object);
      const expiry = matched && expiryOf(scope, object, summarize(kind, object), matched);
      return expiry.is === 'timed' && Date.parse(object.metadata.creationTimestamp) + expiry.lifetime <= NOW;
    });
  return { deletes, omissions, policies };
}

const onPods = (conditions) => cleanupPolicy({ match: anyOf({ kinds: ['Pod'] }), conditions });

/** Gives how many of the objects went. */
function compare(source, objects, { exactly }) {
  const { deletes, omissions, policies } = converted(source);
  const show = (object) => JSON.stringify({ source: source.spec, object, policies, omissions });
  if (exactly && omissions) expect.fail(show());
  return objects.filter((object) => {
    const [ours, theirs] = [deletes(object), cleanupDeletes(source.spec, object)];
    if (ours !== theirs && (ours || exactly)) expect.fail(`here ${ours}, there ${theirs}: ${show(object)}`);
    return ours;
  }).length;
}

describe("convert kyverno, beside a model of Kyverno's meaning", () => {
  const TEXTS = ['', 'dev', 'dev-1', 'prod', 'true', '0', '1', '5', '1.0', '10', '1k', 'M', 'e3', '5m', '2h', '0s'];
  const ODD = [null, true, false, 0, 1, 5, 2.5, 7200, 'd*', '?', '*', [], {}, ['dev'], ['dev', 'x'], [1, 'd*'], [null]];
  const field = oneOf(...TEXTS, ...ODD);
  const conditions = fc.subarray(['Ready', 'Done']).chain((types) =>
    fc.tuple(
      ...types.map((type) =>
        fc.record({
          type: oneOf(type),
          status: oneOf('True', 'False'),
          lastTransitionTime: oneOf(0.5, 1.5, 30).map(hoursAgo),
        }),
      ),
    ),
  );
  const pods = (metadata, spec) =>
    fc
      .record({
        metadata: some({
          name: oneOf('dev', 'dev-1', '10', 'prod'),
          creationTimestamp: oneOf(40, 50).map(hoursAgo),
          ownerReferences: oneOf([{ kind: 'Job' }], [{ kind: 'Job' }, { kind: 'Node' }]),
          finalizers: oneOf(['dev'], ['dev', 'prod'], ['other']),
          ...metadata,
        }),
        spec: some(spec),
        status: some({
          phase: oneOf('Failed', 'Running', 'Succeeded'),
          conditions,
          startTime: oneOf(0.5, 1.5, 30).map(hoursAgo),
        }),
      })
      .map((parts) => objectOf('Pod', parts));
  const times = [0.5, 1.5, 30, -5].map(hoursAgo);
  const anyPods = fc.sample(
    pods(
      {
        labels: fc.record({ tier: oneOf(...TEXTS) }),
        annotations: some({
          note: oneOf(...TEXTS, 'd*', '*'),
          at: oneOf(...times, hoursAgo(500), '2020-01-01', '2020-01-01 10:00Z', '', 'soon'),
        }),
      },
      { a: field, b: field },
    ),
    { seed: SEED, numRuns: 80 },
  );
  const wellFormedPods = fc.sample(
    pods(
      {
        labels: some({ tier: oneOf('', 'dev', 'dev-1', 'prod', '1', 'M'), count: oneOf('0', '1', '5', '10') }),
        annotations: some({
          note: oneOf('', 'dev', 'some text', '5'),
          wait: oneOf('30m', '1h', '90m', '3h'),
          at: oneOf(...times),
        }),
      },
      {
        count: fc.nat(3),
        wanted: fc.nat(3),
        paused: fc.boolean(),
        mode: oneOf('dev', 'prod'),
        modes: fc.subarray(['dev', 'prod', 'x']),
      },
    ),
    { seed: SEED, numRuns: 100 },
  );

  const [TIER, NOTE, AT] = [
    'target.metadata.labels.tier',
    'target.metadata.annotations.note',
    'target.metadata.annotations.at',
  ];
  const READY = "target.status.conditions[?type == 'Ready']";
  const AGES = [
    "time_since('', '{{ target.metadata.creationTimestamp }}', '')",
    "time_diff('{{target.status.startTime}}', '{{ time_now_utc() }}')",
    `time_since('', '{{ ${AT} }}', '')`,
    `time_since('', ${AT} || target.metadata.creationTimestamp, '')`,
    `time_since('', '{{ ${READY}.lastTransitionTime | [0] }}', '')`,
  ];
  const KEYS = [
    ...['target.spec.a', TIER, NOTE].flatMap((path) => [
      path,
      ...["''", "'dev'", "'0'", '`0`', '`[]`'].map((fallback) => `${path} || ${fallback}`),
    ]),
    ...[
      'target.metadata.name',
      'target.status.phase',
      'target.metadata.finalizers',
      'length(target.spec.a)',
      'target.spec.a || target.spec.b',
    ],
    ...['target.metadata.ownerReferences[].kind', `${READY}.status | [0]`, "target.spec.a == 'dev'", ...AGES],
    ...[`time_before('{{ ${AT} }}', '{{ time_now_utc() }}')`, `time_diff('{{ time_now_utc() }}', '{{ ${AT} }}')`],
  ];
  const VALUES = [
    ...[
      ...TEXTS,
      null,
      true,
      false,
      0,
      1,
      5,
      7200,
      '7d',
      '1h',
      '-1h',
      'Failed',
      'True',
      [],
      ['dev'],
      ['dev', 'prod'],
      ['Job', 1, '5'],
    ],
    ...['*', '?*', 'dev*', '*-1', '1*', 'd?v', ['dev*', 'prod'], ['*'], ['d?v', '1'], '{{ target.spec.b }}'],
  ];

  for (const operator of Object.keys(operators)) {
    it(`deletes nothing under ${operator} that Kyverno would not, whatever the key, value and object`, () => {
      let deleted = 0;
      const property = fc.property(oneOf(...KEYS), oneOf(...VALUES), fc.nat(7), (key, value, chance) => {
        const test = chance > 0 ? condition(key, operator, value) : { key: value, operator, value: `{{ ${key} }}` };
        deleted += compare(onPods({ all: [test] }), anyPods, { exactly: false });
      });
      fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 80) });
      expect(deleted).to.be.above(0);
    });
  }

  const cross = (keys, values) => keys.flatMap((key) => values.map((value) => [key, value]));
  const COUNTS = ['target.spec.count', 'target.spec.count || `0`', 'length(target.metadata.finalizers || `[]`)'];
  const WORDS = [TIER, `${TIER} || 'dev'`, `${TIER} || ''`, `${NOTE} || 'other'`, 'target.metadata.name'];
  const equalities = [
    ...cross(COUNTS, [0, 1, '1']),
    ...cross([...WORDS, 'target.spec.mode'], ['dev', 'dev*', 'd?v']),
    ...cross(WORDS, ['', '?*']).filter(([key]) => key !== 'target.metadata.name'),
    ...cross(['target.spec.paused', 'target.spec.paused || `false`'], [true, false]),
    ['target.metadata.labels.count', '5'],
    ['target.status.phase', 'Failed'],
    [`${READY}.status | [0]`, 'True'],
    ['target.metadata.ownerReferences[] || `[]`', []],
    ['target.metadata.ownerReferences[] || `[]` | length(@)', 0],
    ['target.spec.count', '{{ target.spec.wanted }}'],
  ];
  const sets = [
    ...cross([TIER, `${TIER} || 'dev'`, `${NOTE} || 'other'`], [['dev', 'prod'], ['dev*', '1'], ['d?v'], 'dev']),
    ...cross(
      ['target.spec.mode', 'target.spec.modes', 'target.metadata.finalizers || `[]`'],
      [['dev', 'prod'], ['dev'], ['d*']],
    ),
    ...cross(COUNTS, [[0, 2], ['1']]),
    ['target.status.phase', ['Failed', 'Succeeded']],
    ['target.metadata.ownerReferences[].kind', ['Job']],
  ];
  const lengths = cross(['target.metadata.annotations.wait', "target.metadata.annotations.wait || '2h'"], ['1h']);
  const numbers = [
    ...cross(
      [...COUNTS, "target.spec.count || '0'", 'target.metadata.labels.count', "target.metadata.labels.count || '0'"],
      [1, '1'],
    ),
    ['target.spec.count', '{{ target.spec.wanted }}'],
  ];
  const casesFor = (operator) => {
    if (operator.endsWith('In')) return sets;
    if (!operator.includes('Than')) return equalities;
    const ages = operator.includes('Greater') ? cross(AGES, ['45h', '0h45m0s', 3600]) : [];
    return [...lengths, ...ages, ...(operator.startsWith('Duration') ? [] : numbers)];
  };

  for (const operator of Object.keys(operators)) {
    it(`agrees with Kyverno's ${operator} on well-formed objects`, () => {
      const deleted = casesFor(operator).map(([key, value]) =>
        compare(onPods({ all: [condition(key, operator, value)] }), wellFormedPods, { exactly: true }),
      );
      expect(deleted.filter((count) => count > 0 && count < wellFormedPods.length).length).to.be.above(
        deleted.length / 2,
      );
    });
  }

  it('agrees on a time that has passed, however that is asked', () => {
    const now = "'{{ time_now_utc() }}'";
    for (const test of [
      condition(`time_before('{{ ${AT} }}', ${now})`, 'Equals', true),
      condition(`time_after('{{ ${AT} }}', ${now})`, 'Equals', false),
      condition(`time_after(${now}, '{{ time_add('{{ ${AT} }}', '1h') }}')`, 'NotEquals', false),
      condition(`time_diff(${now}, '{{ ${AT} }}')`, 'LessThan', '-1h'),
      { key: '1h', operator: 'LessThan', value: `{{ ${AGES[2]} }}` },
      { key: 'dev', operator: 'AnyNotIn', value: '{{ target.metadata.finalizers || `[]` }}' },
      { key: 'dev', operator: 'AnyIn', value: '{{ target.spec.modes }}' },
    ]) {
      expect(compare(onPods({ all: [test] }), wellFormedPods, { exactly: true })).to.be.above(0);
    }
  });

  const mixes = (tests) => some({ all: listOf(tests, 0), any: fc.array(tests, { maxLength: 3 }) });

  it('agrees under all and any, where a condition that fails stops those after it', () => {
    const tests = Object.keys(operators).flatMap((operator) =>
      casesFor(operator)
        .filter(([key]) => !AGES.slice(1).includes(key))
        .map(([key, value]) => condition(key, operator, value)),
    );
    const property = fc.property(mixes(oneOf(...tests)), (mix) => {
      compare(onPods(mix), wellFormedPods.slice(0, 60), { exactly: true });
    });
    fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 80) });
  });

  it('deletes no more under all and any when some of them are left out', () => {
    const tests = fc.tuple(oneOf(...KEYS), oneOf(...Object.keys(operators)), oneOf(...VALUES));
    const last = condition('target.metadata.name', 'Equals', 'dev');
    const property = fc.property(listOf(tests.map((parts) => condition(...parts))), (first) => {
      compare(onPods({ any: [...first, last] }), anyPods.slice(0, 60), { exactly: false });
    });
    fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 120) });
  });

  const labels = some({ tier: oneOf('dev', 'prod', ''), 'a.io/team': oneOf('red', 'blue') });
  const things = fc.sample(
    fc
      .tuple(
        oneOf('Pod', 'Job', 'Namespace', 'PersistentVolume'),
        oneOf('ci', 'pr-1', 'pr-2'),
        oneOf('ci', 'pr-1', 'tmp.a'),
        labels,
        labels,
        labels,
      )
      .map(([kind, namespace, name, own, annotations, ofNamespace]) => {
        const object = objectOf(kind, { metadata: { namespace, name, labels: own, annotations } });
        const around =
          kind === 'Namespace'
            ? { ...own, 'kubernetes.io/metadata.name': name }
            : { ...ofNamespace, 'kubernetes.io/metadata.name': namespace };
        return { object, namespaceLabels: kind === 'PersistentVolume' ? undefined : around };
      }),
    { seed: SEED, numRuns: 150 },
  );
  const requirements = listOf(
    oneOf(
      { key: 'tier', operator: 'In', values: ['dev', ''] },
      { key: 'tier', operator: 'NotIn', values: ['prod'] },
      { key: 'a.io/team', operator: 'Exists' },
      { key: 'a.io/team', operator: 'DoesNotExist' },
    ),
  );
  const selectorOf = (...matchLabels) =>
    some({ matchLabels: oneOf({ tier: 'dev' }, ...matchLabels), matchExpressions: requirements });
  const BY_NAME = { 'kubernetes.io/metadata.name': 'pr-1' };
  const seldom = (fields) =>
    fc
      .subarray(Object.keys(fields), { maxLength: 2 })
      .chain((keys) => fc.record(Object.fromEntries(keys.map((key) => [key, fields[key]]))));

  it('agrees on match and exclude, but narrows Namespaces by a namespaceSelector', () => {
    const globs = [{ tier: '*' }, { tier: '?*' }, { tier: 'd*' }, { 'a.io/*': 'r?d' }, { '*': '*' }];
    const jobs = ['batch/v1/Job', 'batch/*/Job', 'v1/Job', 'b*/v1/Job'];
    const kinds = listOf(oneOf('Pod', 'v1/Pod', ...jobs, 'Namespace', 'PersistentVolume'));
    const resources = seldom({
      names: listOf(oneOf('ci', 'pr-*', '*.?', 'tmp.a', '*')),
      namespaces: listOf(oneOf('ci', 'pr-*', '*-1', 'pr-2', '*')),
      annotations: oneOf({ tier: 'dev' }, { tier: '' }, ...globs),
      selector: selectorOf(...globs),
      namespaceSelector: selectorOf({ tier: '?*' }, BY_NAME),
    });
    const filter = (kindsOf) =>
      fc.tuple(kindsOf, resources, fc.nat(9)).map(([named, more, chance]) => ({
        resources: { ...(named && { kinds: named }), ...more },
        ...(chance === 9 && { clusterRoles: ['admin'] }),
      }));
    const block = (entry) =>
      fc.tuple(oneOf('any', 'any', 'all'), listOf(entry)).map(([how, list]) => ({ [how]: list }));
    const spec = fc.record(
      { match: block(filter(kinds)), exclude: block(filter(fc.oneof(kinds, oneOf(undefined, ['*'], ['P*'])))) },
      { requiredKeys: ['match'] },
    );
    let deleted = 0;
    const property = fc.property(spec, (one) => {
      const { deletes, omissions } = converted(cleanupPolicy(one));
      const narrows = JSON.stringify(one.match).includes('namespaceSelector');
      for (const { object, namespaceLabels } of things) {
        const [ours, theirs] = [deletes(object, namespaceLabels), cleanupDeletes(one, object, namespaceLabels)];
        const mayKeep = (narrows && object.kind === 'Namespace') || omissions.includes('over 32 policies');
        if (ours !== theirs && (ours || !mayKeep)) {
          expect.fail(`here ${ours}: ${JSON.stringify({ object, namespaceLabels, omissions })}`);
        }
        deleted += ours;
      }
    });
    fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 120) });
    expect(deleted).to.be.above(1000);
  });

  it('agrees on matchConstraints', () => {
    const more = seldom({
      resourceNames: listOf(oneOf('ci', 'pr-1')),
      scope: oneOf('Namespaced', 'Cluster', '*'),
      apiVersions: oneOf(['*'], ['v1', '*']),
    });
    const rules = (...others) =>
      listOf(
        fc
          .tuple(
            oneOf(
              ['', 'pods'],
              ['batch', 'jobs'],
              ['*', 'jobs'],
              ['', 'namespaces'],
              ['', 'persistentvolumes'],
              ...others,
            ),
            more,
          )
          .map(([names, rest]) => rule(...names, rest)),
      );
    const constraints = fc.record(
      {
        resourceRules: rules(),
        excludeResourceRules: rules(['*', '*']),
        objectSelector: selectorOf(),
        namespaceSelector: selectorOf(BY_NAME),
      },
      { requiredKeys: ['resourceRules'] },
    );
    const property = fc.property(constraints, (matchConstraints) => {
      const { deletes } = converted(deletingPolicy({ matchConstraints }));
      const wrong = things.filter(
        ({ object, namespaceLabels }) =>
          deletes(object, namespaceLabels) !==
          constraintsTake(matchConstraints, object, builtInKind(object.kind), namespaceLabels),
      );
      expect(wrong).to.eql([]);
    });
    fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 80) });
  });

  it('deletes no more than CEL would, and as much where no age is turned round', () => {
    const FAILS = 'fails';
    const created = 'timestamp(object.metadata.creationTimestamp)';
    const age = ({ metadata }) => (NOW - Date.parse(metadata.creationTimestamp)) / HOUR;
    const read = (value, test) => (value === undefined ? FAILS : test(value));
    const leaves = oneOf(
      ["object.status.phase == 'Failed'", ({ status }) => read(status.phase, (phase) => phase === 'Failed')],
      ['(object.spec.count + 1) * 2 > 4', ({ spec }) => read(spec.count, (count) => count > 1)],
      ['variables.paused', ({ spec }) => spec.paused ?? false],
      [`time.now() - ${created} > duration('45h')`, (pod) => age(pod) > 45],
      [`${created} + duration('45h') >= time.now()`, (pod) => age(pod) <= 45],
      ['variables.age.getHours() > 40', (pod) => age(pod) >= 41],
      ["namespaceObject.metadata.labels['tier'] != 'dev'", (_, { tier }) => read(tier, (one) => one !== 'dev')],
      ["'tier' in namespaceObject.metadata.labels", (_, { tier }) => tier !== undefined],
      [
        "namespaceObject.metadata.?labels.?tier.orValue('dev') in ['dev', 'x']",
        (_, { tier = 'dev' }) => tier === 'dev',
      ],
      ["namespaceObject.metadata.name.startsWith('c')", () => true],
    );
    const joined =
      (operator, decisive) =>
      ([[a, first], [b, second]]) => [
        `(${a} ${operator} ${b})`,
        (...given) => {
          const results = [first(...given), second(...given)];
          return results.includes(decisive) ? decisive : results.includes(FAILS) ? FAILS : !decisive;
        },
      ];
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        leaves,
        fc.tuple(tie('tree'), tie('tree')).map(joined('&&', false)),
        fc.tuple(tie('tree'), tie('tree')).map(joined('||', true)),
        tie('tree').map(([text, test]) => [
          `!(${text})`,
          (...given) => ({ true: false, false: true })[test(...given)] ?? FAILS,
        ]),
      ),
    }));
    const variables = [
      { name: 'spec', expression: 'object.spec' },
      { name: 'paused', expression: 'has(variables.spec.paused) ? variables.spec.paused : false' },
      { name: 'age', expression: `time.now() - ${created}` },
    ];
    const property = fc.property(tree, ([text, test]) => {
      const matchConstraints = { resourceRules: [rule('', 'pods')] };
      const { deletes, omissions } = converted(
        deletingPolicy({ matchConstraints, variables, conditions: expressions(text) }),
      );
      expect(omissions).to.match(/^$|while they are young/);
      for (const [index, pod] of wellFormedPods.slice(0, 60).entries()) {
        const namespaceLabels = [{}, { tier: 'dev' }, { tier: 'prod' }][index % 3];
        const [ours, theirs] = [deletes(pod, namespaceLabels), test(pod, namespaceLabels) === true];
        if (ours !== theirs && (ours || !omissions)) {
          expect.fail(`here ${ours}: ${JSON.stringify({ pod, namespaceLabels })}`);
        }
      }
    });
    fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 80) });
  });
});
