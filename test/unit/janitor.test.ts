import { search } from '@jmespath-community/jmespath';
import { expect } from 'chai';
import fc from 'fast-check';
import { BUILT_IN_KINDS } from '../../src/api/kind.ts';
import { convertJanitor } from '../../src/convert/janitor/convert.ts';
import { parseRule } from '../../src/convert/janitor/rules.ts';
import { expiryOf } from '../../src/policy/evaluate/expiry.ts';
import { match } from '../../src/policy/evaluate/match.ts';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';
import { summarize } from '../../src/policy/evaluate/summary.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

const defaults = {
  ...{ includeResources: ['all'], excludeResources: ['events', 'controllerrevisions'] },
  ...{ includeNamespaces: ['all'], excludeNamespaces: ['kube-system'] },
};
const convert = ({ rules = [], ...flags }) =>
  convertJanitor({ ...defaults, ...flags, rules: rules.map(parseRule) }, BUILT_IN_KINDS);
/** A custom kind that the conversion is not told about. */
const UNKNOWN = { group: 'a.io', apiVersion: 'a.io/v1', kind: 'Mystery', plural: 'unknowns', namespaced: true };
const CLAIMS = 'persistentvolumeclaims';
const [NOT_MOUNTED, NOT_REFERENCED] = ['_context.pvc_is_not_mounted', '_context.pvc_is_not_referenced'];
const UNUSED = `${NOT_MOUNTED} && ${NOT_REFERENCED}`;
const hours = (ttl) => (parseInt(ttl) > 0 ? parseInt(ttl) : Infinity);

/** kube-janitor, as its documentation and source describe it: after how many hours it deletes an object. */
function janitorLifetime({ rules, ...flags }, kind, object, { unused, use }) {
  const ofClaim = { pvc_is_not_mounted: use !== 'mounted', pvc_is_not_referenced: use !== 'referenced' };
  const _context = { unused, ...(kind.plural === CLAIMS && ofClaim) };
  const passes = (value, included, excluded) =>
    (included.includes('all') || included.includes(value)) && !excluded.includes(value);
  const { name, namespace = name, annotations } = object.metadata;
  if (!passes(kind.plural, flags.includeResources, flags.excludeResources)) return Infinity;
  if (!passes(namespace, flags.includeNamespaces, flags.excludeNamespaces)) return Infinity;
  const applies = ({ resources, jmespath }) =>
    (resources.includes('*') || resources.includes(kind.plural)) && search({ ...object, _context }, jmespath);
  return hours(annotations['janitor/ttl'] ?? rules.find(applies)?.ttl);
}

function kubesweepLifetime(policies, kind, object, use) {
  const lifetimes = policies.map(({ metadata, spec }) => {
    if (spec.keepInUse && use) return Infinity;
    const named = spec.targets.some((target) => target.kind === kind.kind);
    if (!named && !(kind.namespaced && spec.targets.some((target) => target.kind === '*'))) return Infinity;
    const scope = {
      ...compilePolicy(metadata.name, spec),
      kind,
      byWildcard: !named,
      protectedNamespaces: protectNamespaces('own', []),
    };
    const matched = match(scope, object);
    return (matched && expiryOf(scope, object, summarize(kind, object), matched).lifetime) || Infinity;
  });
  return Math.min(...lifetimes) / 3_600_000;
}

describe('convert kube-janitor', () => {
  const plurals = ['configmaps', 'deployments', 'namespaces', 'controllerrevisions'];
  const some = (values) => fc.subarray(values, { minLength: 1 });
  const ttl = fc.constantFrom('1h', '2h', '3h', '0h', 'forever');
  const tests = [
    "metadata.labels.tier == 'dev'",
    "metadata.labels.tier == 'prod' && spec.paused",
    "starts_with(to_string(metadata.labels.tier), 'd')",
    "starts_with(to_string(metadata.labels.tier), 'de')",
    "starts_with(to_string(metadata.labels.tier), 'p')",
    'metadata.labels.tier',
    'spec.replicas',
    '!(spec.paused) || spec.replicas > `1`',
  ];
  const janitors = (expressions, resources) =>
    fc.record({
      rules: fc.array(
        fc.record({ id: fc.constantFrom('a', 'b'), resources, jmespath: fc.constantFrom(...expressions), ttl }),
        { maxLength: 4 },
      ),
      includeResources: fc.oneof(fc.constant(['all']), some(plurals)),
      excludeResources: fc.subarray(plurals, { maxLength: 1 }),
      includeNamespaces: fc.constantFrom(['all'], ['all'], ['a'], ['a*', 'b']),
      excludeNamespaces: fc.subarray(['b']),
    });
  const thingsOf = (kinds) =>
    fc
      .tuple(
        fc.constantFrom(...kinds),
        fc.constantFrom('a', 'b'),
        fc.constantFrom('dev', 'prod', undefined),
        fc.option(ttl, { freq: 2 }),
        fc.nat(2),
        fc.boolean(),
      )
      .map(([plural, place, tier, mark, replicas, paused]) => {
        const kind = [...BUILT_IN_KINDS, UNKNOWN].find((one) => one.plural === plural);
        const identity = {
          ...(kind.namespaced ? { namespace: place, name: 'x' } : { name: place }),
          uid: 'u',
          resourceVersion: '1',
        };
        const marks = { labels: tier ? { tier } : {}, annotations: mark ? { 'janitor/ttl': mark } : {} };
        const metadata = { ...identity, ...marks, creationTimestamp: '2027-01-01T00:00:00Z' };
        return { kind, object: { kind: kind.kind, metadata, spec: { replicas, paused } } };
      });

  const things = thingsOf([...plurals, UNKNOWN.plural]);

  function compare(setups, check, population = things, uses = [undefined]) {
    let deleted = 0;
    const property = fc.property(
      setups,
      fc.array(population, { minLength: 6, maxLength: 6 }),
      fc.boolean(),
      (janitor, objects, unused) => {
        const { policies, omissions } = convert(janitor);
        for (const { kind, object } of objects) {
          for (const use of uses) {
            const ours = kubesweepLifetime(policies, kind, object, use);
            if (ours < Infinity) deleted++;
            check(ours, janitorLifetime(janitor, kind, object, { unused, use }), omissions);
          }
        }
      },
    );
    fc.assert(property, { seed: 4, numRuns: 250 });
    expect(deleted).to.be.above(100);
  }

  it('never deletes sooner than kube-janitor, even around rules that cannot be carried over', () => {
    const resources = fc.oneof(fc.constant(['*']), some([...plurals, 'unknowns']));
    compare(janitors([...tests, '_context.unused'], resources), (ours, theirs) => expect(ours).to.be.at.least(theirs));
  });

  it('deletes exactly when kube-janitor would, if every rule can be carried over', () => {
    compare(janitors(tests, fc.oneof(fc.constant(['*']), some(plurals))), (ours, theirs) =>
      expect(ours).to.equal(theirs),
    );
  });

  it('repeats no earlier rule that deletes sooner, or that matches other objects, so 500 rules stay short', () => {
    const shapes = [
      (index) => ({ jmespath: `metadata.labels.flag${index}`, ttl: `${1 + index}h` }),
      (index) => ({ jmespath: `metadata.labels.team == 't${index}' && spec.paused`, ttl: `${500 - index}h` }),
      (index) => ({ jmespath: `starts_with(metadata.name, 'app${index}-')`, ttl: `${500 - index}h` }),
    ];
    for (const shape of shapes) {
      const rules = Array.from({ length: 500 }, (_, index) => ({ id: `r${index}`, resources: ['*'], ...shape(index) }));
      const { policies, omissions } = convert({ rules });
      expect([policies.length, [...omissions]]).to.eql([501, []]);
      expect(policies.at(-1).spec.jmespath.length).to.be.below(300);
    }
  });

  it('lets a rule that names an unknown plural shield no known kind that it does not name', () => {
    const first = { id: 'first', resources: ['unknowns', 'deployments'], jmespath: 'metadata.name', ttl: 'forever' };
    const objects = fc.sample(things, { seed: 4, numRuns: 200 });
    for (const resources of [['*'], ['unknowns', 'deployments', 'configmaps', 'namespaces']]) {
      const { policies } = convert({ rules: [first, { ...first, id: 'rest', resources, ttl: '1h' }] });
      const swept = objects
        .filter(({ object }) => !object.metadata.annotations['janitor/ttl'])
        .filter(({ kind, object }) => kubesweepLifetime(policies, kind, object) === 1);
      expect([...new Set(swept.map(({ kind }) => kind.plural))]).to.have.members(['configmaps', 'namespaces']);
    }
  });

  it('says that a rule with an unknown plural shields the kinds that are not known', () => {
    const rule = (id, resources, ttl) => ({ id, resources, jmespath: 'metadata.labels.tier', ttl });
    const { differences } = convert({ rules: [rule('first', ['unknowns'], '2h'), rule('rest', ['*'], '1h')] });
    expect([...differences].join()).to.include('rule first names unknowns, and no such kind is known, so rule rest');
  });

  it('says that kube-janitor does not start with an id in capitals', () => {
    const { differences } = convert({ rules: [{ id: 'Old', resources: ['pods'], jmespath: 'spec', ttl: '1h' }] });
    expect([...differences].join()).to.include('does not start with the id of rule Old');
  });

  it('spares an object by a raw string with two backslashes, in its own rule and in a later one', () => {
    const rule = (id, jmespath, ttl) => ({ id, resources: ['configmaps'], jmespath, ttl });
    const [{ kind, object }] = fc.sample(thingsOf(['configmaps']), { seed: 4, numRuns: 1 });
    const lifetimes = (...rules) =>
      [String.raw`\\files`, String.raw`\files`].map((path) =>
        kubesweepLifetime(convert({ rules }).policies, kind, {
          ...{ kind: kind.kind, data: { path } },
          metadata: { ...object.metadata, annotations: {} },
        }),
      );
    expect(lifetimes(rule('a', String.raw`data.path != '\\files'`, '1h'))).to.eql([Infinity, 1]);
    const shield = rule('a', String.raw`data.path == '\\files'`, 'forever');
    expect(lifetimes(shield, rule('b', 'data', '1h'))).to.eql([Infinity, 1]);
  });

  it('carries the flags over', () => {
    const flags = {
      includeResources: ['jobs'],
      deploymentTimeAnnotation: 'deployed-at',
      deleteNotification: 5400,
      dryRun: true,
    };
    expect(convert(flags).policies.map(({ spec }) => spec)).to.eql([
      {
        ...{
          targets: [{ apiVersion: 'batch/v1', kind: 'Job' }],
          namespaces: ['*', '!kube-system'],
          trustMarks: ['kube-janitor'],
        },
        ...{ since: 'annotation:deployed-at', warnBefore: '1h30m', includeGitOpsManaged: true, dryRun: true },
      },
    ]);
  });

  describe('where kubesweep would keep more by default', () => {
    const APPLICATION = {
      ...UNKNOWN,
      group: 'argoproj.io',
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      plural: 'applications',
    };
    /** The policy for the marks, and that for one rule. */
    function only(...includeResources) {
      const rules = [parseRule({ id: 'a', resources: ['*'], jmespath: 'metadata', ttl: '1h' }, 0)];
      const conversion = convertJanitor({ ...defaults, includeResources, rules }, [...BUILT_IN_KINDS, APPLICATION]);
      expect([conversion.policies.length, ...conversion.omissions]).to.eql([2]);
      return { policies: conversion.policies, differences: [...conversion.differences].join('\n') };
    }

    const cases = [
      [['all'], { since: 'creation', keepInUse: false }],
      [['jobs'], { since: 'creation' }],
      [['pods', 'secrets'], { since: 'creation', keepInUse: false }],
      [['configmaps'], { keepInUse: false }],
      [[CLAIMS], { keepInUse: false }],
      [['applications'], { propagationPolicy: 'Orphan' }],
      [['applications', 'deployments'], {}],
    ];
    for (const [resources, fields] of cases) {
      it(`writes ${JSON.stringify(fields)} for ${resources.join()}`, () => {
        for (const { spec } of only(...resources).policies) {
          const unset = { since: undefined, keepInUse: undefined, propagationPolicy: undefined };
          expect({ ...unset, ...spec }).to.include({ ...unset, ...fields, includeGitOpsManaged: true });
        }
      });
    }

    it('names the Applications that stay, where Orphan would change what goes with other kinds', () => {
      const scopes = [['all'], ['applications', 'deployments'], ['applications'], ['deployments']];
      const named = scopes.map((resources) => only(...resources).differences.includes('kept as WouldOrphan'));
      expect(named).to.eql([true, true, false, false]);
    });

    it('names the rights that deleting a Namespace needs, and does not waive them', () => {
      for (const { policies, differences } of [only('all'), only('namespaces')]) {
        expect(differences).to.match(/no Namespace is deleted until .* kubesweep rbac/);
        expect(JSON.stringify(policies)).not.to.include('look-inside');
      }
      expect(only('pods').differences).not.to.include('no Namespace is deleted');
    });
  });

  it('leaves out a rule on kind, which kube-janitor sees only on custom resources', () => {
    const { policies, omissions } = convert({
      rules: [{ id: 'a', resources: ['*'], jmespath: "kind == 'Pod'", ttl: '1h' }],
    });
    expect(policies.map(({ metadata }) => metadata.name)).to.eql(['kube-janitor-marks']);
    expect([...omissions].join()).to.include('rule a is left out: it reads kind');
  });

  it('spares a custom kind called Event, as the default --exclude-resources does', () => {
    const kind = { ...UNKNOWN, kind: 'Event', plural: 'events' };
    const metadata = { name: 'a', namespace: 'ci', uid: 'u', resourceVersion: '1', creationTimestamp: '2020-01-01' };
    const annotations = { 'janitor/ttl': '1h' };
    const lifetime = (one) =>
      kubesweepLifetime(convert({}).policies, one, { kind: one.kind, metadata: { ...metadata, annotations } });
    expect([lifetime(kind), lifetime(UNKNOWN)]).to.eql([Infinity, 1]);
  });

  it('prints no wildcard policy if it cannot tell what an excluded plural is', () => {
    const { policies, omissions } = convert({ excludeResources: ['databases'] });
    expect(policies).to.eql([]);
    expect([...omissions].join()).to.include('must spare databases');
  });

  describe('a rule for unused claims', () => {
    const rule = (jmespath, more) => ({ id: 'unused', resources: [CLAIMS], jmespath, ttl: '2h', ...more });
    const specsOf = ({ policies }) => policies.slice(1).map(({ spec }) => spec);
    const UNMARKED = '!(metadata.annotations."janitor/ttl")\n';

    const expressions = [
      ...[UNUSED, `${UNUSED} && spec.replicas`, `spec.replicas && ${UNUSED}`, `${UNUSED} || spec.paused`],
      ...[`(${NOT_REFERENCED} && (spec.paused || ${tests[0]})) && ${NOT_MOUNTED}`, ...tests],
    ];
    const setups = janitors(expressions, fc.oneof(fc.constant(['*']), some([CLAIMS, 'configmaps']))).map((janitor) => ({
      ...janitor,
      ...defaults,
    }));
    const claims = thingsOf([CLAIMS, CLAIMS, 'configmaps']);

    it('never deletes sooner than kube-janitor, in any order of rules, whoever finds the claim in use', () => {
      const uses = [undefined, 'mounted', 'referenced', 'only to kubesweep'];
      compare(setups, (ours, theirs) => expect(ours).to.be.at.least(theirs), claims, uses);
    });

    it('deletes exactly when kube-janitor would, unless it names what is not carried over', () => {
      const check = (ours, theirs, omissions) => expect(ours === theirs || omissions.size > 0).to.equal(true);
      compare(setups, check, claims, [undefined, 'mounted', 'referenced']);
    });

    const carried = [
      [UNUSED],
      [`${NOT_REFERENCED}&&${NOT_MOUNTED}`],
      [`(( ${NOT_MOUNTED} )\r\n\t&& ("_context" . "pvc_is_not_referenced"))\n`],
      [`a && (${NOT_MOUNTED} && (b == 'x' && ${NOT_REFERENCED}))`, "a && b == 'x'"],
      [`(a || b) && ${UNUSED} && (c | d) && !(e && f)`, '(a || b) && (c | d) && !(e && f)'],
      [`${UNUSED} && a[?b && c || d] && e == ') && (|'`, "a[?b && c || d] && e == ') && (|'"],
      [`(a) == (b) && ${UNUSED}`, '(a) == (b)'],
    ];
    for (const [jmespath, rest] of carried) {
      it(`becomes keepInUse from ${JSON.stringify(jmespath)}`, () => {
        const conversion = convert({ rules: [rule(jmespath)] });
        expect([...conversion.omissions]).to.eql([]);
        const [spec] = specsOf(conversion);
        expect(spec).to.include({ keepInUse: true, ttl: '2h', jmespath: UNMARKED + (rest ? `&& (${rest})\n` : '') });
      });
    }

    const leftOut = [
      ...[NOT_MOUNTED, NOT_REFERENCED, `${NOT_MOUNTED} && ${NOT_MOUNTED}`, `${NOT_MOUNTED} || ${NOT_REFERENCED}`],
      ...[`!(${UNUSED})`, `!${UNUSED}`, `${UNUSED} || a`, `a || b && ${UNUSED}`, `a && (b || ${UNUSED})`],
      ...[`${UNUSED} && a | !@`, `(${UNUSED}) == \`false\``, `[${UNUSED}]`, `${UNUSED}_yet`],
      ...[`${UNUSED} && _context.random_dice == \`6\``, `${UNUSED} && !(@._context.pvc_is_not_mounted)`],
    ];
    for (const jmespath of leftOut) {
      it(`is left out, and named, as ${jmespath}`, () => {
        const conversion = convert({ rules: [rule(jmespath)] });
        expect(specsOf(conversion)).to.eql([]);
        expect([...conversion.omissions].join()).to.include('rule unused is left out: it reads _context');
        expect([...conversion.differences].join()).not.to.include('keepInUse');
      });
    }

    it('takes the number zero for false only as the last test, as Python does', () => {
      const [{ kind, object }] = fc.sample(thingsOf([CLAIMS]), { seed: 4, numRuns: 1 });
      const claim = { ...object, metadata: { ...object.metadata, annotations: {} }, spec: { replicas: 0 } };
      const lifetime = (jmespath) => kubesweepLifetime(convert({ rules: [rule(jmespath)] }).policies, kind, claim);
      expect([`${UNUSED} && spec.replicas`, `spec.replicas && ${UNUSED}`].map(lifetime)).to.eql([Infinity, 2]);
    });

    it('targets claims alone, whatever else it lists, and nothing if it lists no claims', () => {
      const targets = (resources) =>
        specsOf(convert({ rules: [rule(UNUSED, { resources })] })).flatMap((spec) => spec.targets);
      const onlyClaims = [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' }];
      expect([['*'], ['secrets', CLAIMS], ['secrets']].map(targets)).to.eql([onlyClaims, onlyClaims, []]);
    });

    it('takes claims from a later rule only if that would delete them sooner, and says so', () => {
      const later = (ttl) => ({ id: 'later', resources: [CLAIMS, 'pods'], jmespath: 'spec', ttl });
      const [same, sooner] = ['120m', '119m'].map((ttl) => convert({ rules: [rule(UNUSED), later(ttl)] }));
      const kinds = (conversion) => specsOf(conversion)[1].targets.map(({ kind }) => kind);
      expect([kinds(same), kinds(sooner)]).to.eql([['PersistentVolumeClaim', 'Pod'], ['Pod']]);
      expect([...same.omissions]).to.eql([]);
      expect([...sooner.omissions].join()).to.include('rule later leaves alone the claims that rule unused');
    });
  });
});
