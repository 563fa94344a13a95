import { expect } from 'chai';
import { BUILT_IN_KINDS } from '../../src/api/kind.ts';
import { parseFilters } from '../../src/convert/kyverno/resource-filters.ts';
import { anyOf, cleanupPolicy, condition, convert, deletingPolicy, expressions, rule } from '../support/kyverno.ts';

const PODS = { kinds: ['Pod'] };
const AGE = "time_since('', '{{ target.metadata.creationTimestamp }}', '')";
const CEL_AGE = 'time.now() - timestamp(object.metadata.creationTimestamp)';
const FAILED = condition('target.status.phase', 'Equals', 'Failed');
const pods = (more, metadata) => cleanupPolicy({ match: anyOf(PODS), ...more }, metadata);
const podsIf = (...all) => pods({ conditions: { all } });
const ofKinds = (...kinds) => cleanupPolicy({ match: anyOf({ kinds }) });
const byRule = (one) => deletingPolicy({ matchConstraints: { resourceRules: [one] } });
const podsWhere = (text, more) =>
  deletingPolicy({ matchConstraints: { resourceRules: [rule('', 'pods')] }, conditions: expressions(text), ...more });
const custom = (apiVersion, kind, namespaced = true) => ({
  group: apiVersion.split('/')[0],
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

function specsOf(...given) {
  const { policies, omissions } = convert(...given);
  expect(omissions).to.equal('');
  return policies.map(({ spec }) => spec);
}

describe('convert kyverno', () => {
  describe('writes as a person would', () => {
    const READY = "target.status.conditions[?type == 'Ready']";
    const cases = {
      'no age as a ttl of zero, on the schedule': [pods(), { ttl: '0s', schedule: '0 3 * * *', namespaces: ['*'] }],
      'an age as a ttl, rounded up': [podsIf(condition(AGE, 'GreaterThan', '36h0.5s')), { ttl: '1d12h1s' }],
      'the longer of two ages': [
        podsIf(condition(AGE, 'GreaterThan', '2h'), condition(AGE, 'GreaterThan', 60)),
        { ttl: '2h' },
      ],
      'an age through a pipe': [
        podsIf(condition("target.status.startTime | time_since('', @, '')", 'GreaterThan', '1h')),
        { since: 'field:status.startTime', ttl: '1h' },
      ],
      'a date in an annotation': [
        podsIf(condition("time_since('2006-01-02', '{{ target.metadata.annotations.due }}', '')", 'GreaterThan', '0s')),
        {
          since: 'annotation:due',
          where: "object.metadata.?annotations[?'due'].orValue('').matches('^[0-9-]{10}$')\n",
        },
      ],
      'the age of a condition, with the status that is asked of it': [
        podsIf(
          condition(`${READY}.status | [0]`, 'Equals', 'False'),
          condition(`time_since('', '{{ ${READY} | [0].lastTransitionTime }}', '')`, 'GreaterThan', '1h'),
        ),
        { since: 'condition:Ready=False', ttl: '1h' },
      ],
      'the same in CEL': [
        podsWhere(
          "object.status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' && time.now() - timestamp(c.lastTransitionTime) > duration('1h'))",
        ),
        { since: 'condition:Ready=False', ttl: '1h' },
      ],
      'no owner as ownerless': [
        podsIf(condition('length(target.metadata.ownerReferences || `[]`)', 'Equals', 0)),
        { ownerless: true },
      ],
      'a condition in its own JMESPath, where a field called target stays': [
        podsIf(FAILED, condition("length(target.spec.links[?target.kind == 'target.x'])", 'LessThan', 2)),
        { jmespath: "status.phase == 'Failed'\n&& length(spec.links[?target.kind == 'target.x']) < `2`\n" },
      ],
      'request.namespace as that of the object': [
        podsIf(condition('request.namespace', 'Equals', 'ci')),
        { jmespath: "metadata.namespace == 'ci'\n" },
      ],
      'regex_match as matches': [
        podsIf(condition("regex_match('^a[0-9]+$', '{{ target.metadata.name }}')", 'Equals', false)),
        { where: "!object.metadata.name.matches('^a[0-9]+$')\n" },
      ],
      'a pattern with the backslashes that it has': [
        podsIf(condition('regex_match(`"\\\\\\\\\\\\d"`, target.metadata.name)', 'Equals', true)),
        { where: String.raw`object.metadata.name.matches('\\\\\\d')` + '\n' },
      ],
      'a test that text survives being pasted between quotes': [
        podsIf(condition("regex_match('a', '{{ target.spec.note }}')", 'Equals', true)),
        {
          where: String.raw`object.?spec.?note.orValue('').matches('a')
&& !object.?spec.?note.orValue('').matches('[\'\\\\{}]')
`,
        },
      ],
      'a line end in quotes as it is, and any other as a space': [
        podsIf(condition("contains(target.spec.note,\n  'a \n b')", 'Equals', true)),
        { jmespath: "contains(spec.note, 'a \n b') == `true`\n" },
      ],
      'a field of target in quotes': [
        podsIf(condition('target."status".phase', 'Equals', 'Failed')),
        { jmespath: `"status".phase == 'Failed'\n` },
      ],
      'a value with backslashes as JSON': [
        podsIf(condition('target.spec.path', 'Equals', String.raw`\\files`)),
        { jmespath: 'spec.path == `"\\\\\\\\files"`\n' },
      ],
      'exclusions in the fields that they are about': [
        pods({
          exclude: anyOf({ namespaces: ['prod-*'] }, { names: ['db'] }, { selector: { matchLabels: { keep: '*' } } }),
        }),
        {
          namespaces: ['*', '!prod-*'],
          names: ['*', '!db'],
          selector: { matchExpressions: [{ key: 'keep', operator: 'DoesNotExist' }] },
        },
      ],
      'CEL with its variables written out, and only the parentheses that it needs': [
        podsWhere('(variables.sum * 2 > 3) && (variables.either)', {
          variables: [
            { name: 'sum', expression: 'object.spec.a + 1' },
            { name: 'either', expression: 'variables.sum == 2 || !(object.spec.b in ["x"]) // why' },
          ],
        }),
        { where: '(object.spec.a + 1) * 2 > 3\n&& (object.spec.a + 1 == 2 || !(object.spec.b in ["x"]))\n' },
      ],
      'a label of namespaceObject as a namespaceSelector': [
        podsWhere(
          "has(namespaceObject.metadata.labels) && has(namespaceObject.metadata.labels.env) && namespaceObject.metadata.labels.env == 'qa'",
        ),
        { namespaceSelector: { matchLabels: { env: 'qa' } } },
      ],
    };
    for (const [what, [source, fields]] of Object.entries(cases)) {
      it(what, () => {
        const specs = specsOf(source);
        expect(specs).to.have.length(1);
        expect(specs[0]).to.deep.include(fields);
      });
    }
  });

  describe('leaves out, with the reason,', () => {
    const cases = {
      'days, which Go lacks': [
        podsIf(condition(AGE, 'GreaterThan', '7d')),
        'never true there. If it should delete, write 168h',
      ],
      'days in CEL, though another alternative is sound': [
        podsWhere(`object.spec.a || ${CEL_AGE} > duration('7d')`),
        'write 168h',
      ],
      'seconds in quotes': [podsIf(condition(AGE, 'GreaterThan', '3600')), 'never true there'],
      'a time that is compared as an age': [
        podsIf(condition('target.status.startTime', 'GreaterThan', '1h')),
        'without time_since',
      ],
      'two times that are ordered as text': [
        podsIf(condition('target.spec.end', 'LessThan', '{{ time_now() }}')),
        'only with time_before',
      ],
      'a label that is compared with a boolean': [
        podsIf(condition('target.metadata.labels.a', 'Equals', true)),
        'needs quotes',
      ],
      'a young age': [podsIf(condition(AGE, 'LessThan', '1h')), 'while they are young'],
      'an age that differs by object': [
        podsIf(condition(AGE, 'GreaterThan', '{{ target.spec.ttl }}')),
        'the same for every object',
      ],
      'two clocks': [
        podsWhere(`${CEL_AGE} > duration('1h') && timestamp(object.status.startTime) < time.now()`),
        'one clock',
      ],
      'a time without timestamp()': [
        podsWhere("time.now() - object.metadata.creationTimestamp > duration('1h')"),
        'is text until',
      ],
      'now()': [podsWhere("now() - timestamp(object.status.startTime) > duration('1h')"), 'write time.now()'],
      'request.object': [podsIf(condition('request.object.spec.a', 'NotEquals', 1)), 'a cleanup has no request'],
      'a negation that JMESPath binds to target alone': [
        podsIf(condition('!target.spec.a', 'Equals', true)),
        'write !(target.a)',
      ],
      'an order of texts inside JMESPath': [
        podsIf(condition("target.spec.a < 'b'", 'Equals', true)),
        'orders only numbers',
      ],
      "a function of Kyverno's own": [
        podsIf(condition('to_upper(target.spec.a)', 'Equals', 'A')),
        'unknown function to_upper',
      ],
      'two backslashes in a raw string': [
        podsIf(condition(String.raw`target.spec.path != '\\files'`, 'Equals', true)),
        'as a JSON string in backticks',
      ],
      'two backslashes in a pattern': [
        podsIf(condition(String.raw`regex_match('^\\d', target.metadata.name)`, 'Equals', true)),
        'releases of JMESPath differ',
      ],
      'text in backticks that is not JSON': [
        podsIf(condition('target.spec.tier != `prod`', 'Equals', true)),
        'takes only JSON in backticks',
      ],
      'an unpaired brace, which hides a variable from Kyverno': [
        podsIf(condition("starts_with(target.spec.note, '{')", 'Equals', false)),
        'for plain text',
      ],
      'a range': [podsIf(condition('target.spec.a', 'AnyNotIn', '1-5')), 'as a range'],
      'a quantity': [podsIf(condition('target.spec.size', 'LessThan', '1Gi')), 'cannot order quantities'],
      'an operator that Kyverno refuses, even last in any': [
        pods({ conditions: { any: [FAILED, condition('target.spec.a', 'In', ['a'])] } }),
        'did you mean AnyIn?',
      ],
      'a context': [pods({ context: [{ name: 'all', apiCall: { urlPath: '/api/v1/pods' } }] }), 'calls no API'],
      ...Object.fromEntries(
        [
          "http.Get('u').ok",
          "resource.Get('v1', 'pods', 'a', 'b').ok",
          "globalContext.Get('a', '').ok",
          "image('a').tag() == 'b'",
        ].map((call) => [
          call,
          [
            podsWhere(`${CEL_AGE} > duration('1h') || variables.a`, { variables: [{ name: 'a', expression: call }] }),
            'sees only the object',
          ],
        ]),
      ),
      'an annotation of namespaceObject': [
        podsWhere("namespaceObject.metadata.annotations.a == 'b'"),
        'of namespaceObject, only',
      ],
      'CEL that where lacks': [podsWhere('quantity(object.spec.a).isInteger()'), 'where cannot say it'],
      'variables that multiply': [
        podsWhere('variables.v40', {
          variables: Array.from({ length: 41 }, (_, n) => ({
            name: `v${n}`,
            expression: n ? `variables.v${n - 1} == variables.v${n - 1}` : 'object.a',
          })),
        }),
        'too long',
      ],
      'an empty exclude': [pods({ exclude: {} }), 'excludes everything'],
      'a misspelt field': [
        pods({ exclude: anyOf({ namespace: ['prod'] }) }),
        'resources.namespace: unknown field; did you mean namespaces?',
      ],
      'an exclude that is not under spec': [{ ...pods(), exclude: anyOf({ names: ['a'] }) }, 'exclude: unknown field'],
      'a template': [pods({ exclude: anyOf({ names: ['${KEEP}'] }) }), 'holds a template'],
      'a regular expression for namespaces': [
        pods({ exclude: anyOf({ namespaces: ['prod-.*'] }) }),
        'no namespace can fit',
      ],
      'a kind in lower case': [ofKinds('pod'), 'only the spelling Pod'],
      'a group without a version': [ofKinds('apps/Deployment'), 'as the subresource'],
      'a version that is gone': [ofKinds('batch/v1beta1/CronJob'), 'serves it as batch/v1'],
      'a wildcard kind': [ofKinds('*'), 'name the kinds'],
      'a wildcard resource': [byRule(rule('apps', '*')), 'name the kinds'],
      'a wildcard in apiVersions': [
        byRule(rule('', 'persistentvolumeclaims', { apiVersions: ['*'] })),
        'passes the * in apiVersions to the API server as it is',
      ],
      'a wildcard in apiGroups': [byRule(rule('*', 'persistentvolumeclaims')), 'passes the * in apiGroups'],
      'a wildcard in the apiVersions of a custom kind': [
        byRule(rule('a.io', 'widgets', { apiVersions: ['*'] })),
        'name the version',
      ],
      'a singular resource': [byRule(rule('a.io', 'widget')), 'write the plural'],
      'a resource that ends in a slash': [byRule(rule('', 'pods/')), 'its last character'],
      'a kind that ends in a slash': [ofKinds('Pod/'), 'its last character'],
      'a version without the group that the kind is in': [ofKinds('v1/Deployment'), 'in the core group alone'],
      'a glob for a group': [ofKinds('*.k8s.io/v1/Ingress'), 'only at the end of its version'],
      'a glob inside a version': [ofKinds('apps/v?/Deployment'), 'only at the end of its version'],
      'the start of a version of a kind that nobody knows': [ofKinds('a.io/v1*/Widget'), 'Write its version out'],
      'a bare kind that nobody knows': [ofKinds('Widget'), 'Give its group and version'],
      'a cluster-scoped kind in a namespaced policy': [
        cleanupPolicy({ match: anyOf({ kinds: ['Namespace'] }) }, { namespace: 'a' }),
        'cluster-scoped',
      ],
      'no schedule': [pods({ schedule: undefined }), 'spec.schedule: is missing'],
      'a schedule that is no crontab': [pods({ schedule: '@every 5m' }), 'spec.schedule'],
      'namesakes that differ': [[pods(), podsIf(FAILED)], 'several that differ'],
    };
    for (const [what, [source, reason]] of Object.entries(cases)) {
      it(what, () => {
        const { policies, omissions } = convert(source);
        expect(omissions).to.include(reason);
        expect(policies).to.eql([]);
      });
    }
  });

  it('keeps the other alternatives and kinds when one is left out', () => {
    const { policies, omissions } = convert(
      cleanupPolicy({
        match: anyOf({ kinds: ['Pod', 'secret'] }),
        conditions: { any: [condition(AGE, 'GreaterThan', '7d'), FAILED] },
      }),
    );
    expect(policies.map(({ spec }) => [spec.targets.length, spec.jmespath])).to.eql([
      [1, "status.phase == 'Failed'\n"],
    ]);
    expect(omissions)
      .to.include('an alternative is left out: spec.conditions.any[0]')
      .and.include('the kind secret is left out');
  });

  it('keeps the rules that Kyverno lists objects for, beside one with a wildcard', () => {
    const resourceRules = [rule('', 'secrets', { apiVersions: ['*'] }), rule('', 'pods')];
    const { policies, omissions } = convert(deletingPolicy({ matchConstraints: { resourceRules } }));
    expect(policies.map(({ spec }) => spec.targets)).to.eql([[{ apiVersion: 'v1', kind: 'Pod' }]]);
    expect(omissions).to.include('the kind */secrets is left out');
  });

  it('takes the wildcards with which Kyverno does list a kind', () => {
    for (const written of ['*/Deployment', 'apps/*/Deployment', 'apps/v1*/Deployment']) {
      expect(specsOf(ofKinds(written))[0].targets, written).to.eql([{ apiVersion: 'apps/v1', kind: 'Deployment' }]);
    }
  });

  it('drops the alternatives after one that may fail in ways it cannot tell', () => {
    const unknown = condition('to_upper(target.spec.a)', 'Equals', 'A');
    const { policies, omissions } = convert(
      pods({ conditions: { any: [FAILED, unknown, condition(AGE, 'GreaterThan', '1h')] } }),
    );
    expect(policies.map(({ spec }) => spec.ttl)).to.eql(['0s']);
    expect(omissions).to.include('with those after it');
  });

  it('leaves the Pods of a Job, as Kyverno does unless it is told a propagation', () => {
    const { policies, differences } = convert(ofKinds('Job', 'Pod', 'Secret'));
    expect(policies.map(({ metadata, spec }) => [metadata.name, spec.targets.length, spec.propagationPolicy])).to.eql([
      ['p-1', 1, 'Orphan'],
      ['p-2', 2, undefined],
    ]);
    expect(differences).to.include('Remove propagationPolicy: Orphan').and.include('it becomes p-1, p-2');
    const told = cleanupPolicy({ match: anyOf({ kinds: ['Job', 'Pod'] }), deletionPropagationPolicy: 'Background' });
    expect(specsOf(told).map((spec) => spec.propagationPolicy)).to.eql(['Background']);
  });

  describe('where kubesweep would keep more by default', () => {
    const APPLICATION = 'argoproj.io/v1alpha1/Application';
    const written = (...given) => specsOf(...given).map(({ since, keepInUse }) => ({ since, keepInUse }));
    const propagations = ({ policies }) =>
      policies.map(({ spec }) => [spec.targets.map(({ kind }) => kind).join(), spec.propagationPolicy]);

    it('does not wait for a Job or its Pods to finish', () => {
      for (const kind of ['Job', 'Pod']) {
        expect(written(ofKinds(kind)), kind).to.eql([{ since: 'creation', keepInUse: undefined }]);
      }
      expect(specsOf(podsIf(condition(AGE, 'GreaterThan', '1h')))[0]).to.include({ since: 'creation', ttl: '1h' });
    });

    it('deletes a claim, a ConfigMap or a Secret that is in use', () => {
      for (const kind of ['PersistentVolumeClaim', 'ConfigMap', 'Secret']) {
        expect(written(ofKinds(kind)), kind).to.eql([{ since: undefined, keepInUse: false }]);
      }
    });

    it("does so in a team's policy too", () => {
      const secrets = cleanupPolicy({ match: anyOf({ kinds: ['Secret'] }) }, { namespace: 'a' });
      expect(specsOf(secrets, { tenants: true })[0]).to.include({ keepInUse: false });
    });

    it('writes both fields in one policy for several kinds, and neither for other kinds', () => {
      expect(written(ofKinds('Pod', 'Secret', 'Service'))).to.eql([{ since: 'creation', keepInUse: false }]);
      const others = ofKinds('Service', 'a.io/v1/Job', 'a.io/v1/Secret');
      expect(written(others)).to.eql([{ since: undefined, keepInUse: undefined }]);
    });

    it('names the rights that deleting a Namespace needs, and does not waive them', () => {
      const { policies, differences } = convert(ofKinds('Namespace'));
      expect(differences).to.match(/no Namespace is deleted until .* kubesweep rbac/);
      expect(policies.map(({ metadata }) => metadata)).to.eql([{ name: 'p' }]);
      expect(convert(pods()).differences).not.to.include('no Namespace is deleted');
    });

    it('gives Applications a policy of their own, which orphans and takes those of an ApplicationSet', () => {
      const conversion = convert(ofKinds(APPLICATION, 'Deployment', 'app.k8s.io/v1beta1/Application'));
      expect(propagations(conversion)).to.eql([
        ['Application', 'Orphan'],
        ['Deployment,Application', undefined],
      ]);
      expect(conversion.policies[0].spec).to.include({ includeGitOpsManaged: true });
      expect(conversion.differences).to.include('has an ownerReference').and.not.include('WouldOrphan');
      expect(propagations(convert(byRule(rule('argoproj.io', 'applications'))))).to.eql([['application', 'Orphan']]);
    });

    it('keeps the propagation that a policy for Applications gives, and names what then stays', () => {
      const given = (deletionPropagationPolicy) =>
        convert(cleanupPolicy({ match: anyOf({ kinds: [APPLICATION] }), deletionPropagationPolicy }));
      expect(propagations(given('Foreground'))).to.eql([['Application', 'Foreground']]);
      expect(given('Foreground').differences).to.include('kept as WouldOrphan');
      expect(given('Orphan').differences).not.to.include('Orphan');
    });
  });

  describe('with a clock that a kind does not have', () => {
    const olderThanAnHour = (time) => condition(`time_since('', ${time}, '')`, 'GreaterThan', '1h');
    const STARTED = olderThanAnHour('target.status.startTime');
    const READY = olderThanAnHour("target.status.conditions[?type == 'Ready'] | [0].lastTransitionTime");
    const clocks = (kinds, conditions) => {
      const { policies, omissions } = convert(cleanupPolicy({ match: anyOf({ kinds }), conditions }));
      return { left: policies.map(({ spec }) => [spec.targets.map(({ kind }) => kind).join(), spec.since]), omissions };
    };

    for (const [kind, age, field] of [
      ['ConfigMap', STARTED, 'status'],
      ['Secret', READY, 'status'],
      ['CronJob', READY, 'status.conditions'],
      ['Role', olderThanAnHour('target.spec.endTime'), 'spec'],
    ]) {
      it(`leaves out an age in the ${field} of a ${kind}`, () => {
        const { left, omissions } = clocks([kind], { all: [age] });
        expect(left).to.eql([]);
        expect(omissions).to.include(`in ${field}, which no ${kind} has`);
      });
    }

    it('keeps the kinds that may have it', () => {
      const { left } = clocks(['ConfigMap', 'Pod', 'CronJob', 'a.io/v1/Secret'], { all: [STARTED] });
      expect(left).to.eql([['Pod,CronJob,Secret', 'field:status.startTime']]);
    });

    it('keeps the other alternatives', () => {
      const { left, omissions } = clocks(['ConfigMap'], { any: [condition(AGE, 'GreaterThan', '1h'), STARTED] });
      expect(left).to.eql([['ConfigMap', undefined]]);
      expect(omissions).to.include('an alternative is left out: its age counts from a time in status');
    });
  });

  it('says that an exclusion by user spares nothing', () => {
    const { policies, differences } = convert(
      pods({ exclude: { any: [{ subjects: [{ kind: 'User', name: 'a' }] }] } }),
    );
    expect(policies).to.eql(convert(pods()).policies);
    expect(differences).to.include('spec.exclude.any[0].subjects spares nothing');
  });

  it('spares what a PolicyException for that policy does', () => {
    const exception = (name, ...texts) => ({
      metadata: { name: 'e' },
      spec: { policyRefs: [{ kind: 'DeletingPolicy', name }], matchConditions: expressions(...texts) },
    });
    const exceptions = [exception('p', 'object.spec.a', 'object.spec.b'), exception('other', 'object.spec.c')];
    expect(specsOf(podsWhere('true'), {}, { exceptions })[0].where).to.equal('!(object.spec.a) || !(object.spec.b)\n');
  });

  describe('with custom kinds', () => {
    const kinds = [
      ...BUILT_IN_KINDS,
      custom('a.io/v2', 'Widget', false),
      custom('a.io/v1', 'Job'),
      custom('a.io/v1', 'Run'),
      custom('b.io/v1', 'Run'),
    ];

    it('needs no cluster if the group and version are given, and says what it assumes', () => {
      const { policies, differences } = convert([ofKinds('a.io/v1/Widget'), byRule(rule('a.io', 'proxies'))]);
      expect(policies.map(({ spec }) => spec.targets)).to.eql([
        [{ apiVersion: 'a.io/v1', kind: 'Widget' }],
        [{ apiVersion: 'a.io/v1', kind: 'proxy' }],
      ]);
      expect(differences).to.include('taken as the namespaced kind Widget');
    });

    it('takes their scope from the cluster, and keeps the version that is given', () => {
      const [spec] = specsOf(ofKinds('a.io/v1/Widget'), { kinds });
      expect(spec).to.deep.include({ targets: [{ apiVersion: 'a.io/v1', kind: 'Widget' }], names: ['*'] });
      expect(spec).not.to.have.property('namespaces');
    });

    it('leaves out a wrong plural, though its singular is a kind of the cluster', () => {
      const proxy = { ...custom('a.io/v1', 'Proxy'), plural: 'proxies' };
      const { policies, omissions } = convert(byRule(rule('a.io', 'proxys')), { kinds: [proxy] });
      expect(policies).to.eql([]);
      expect(omissions).to.include('only the spelling proxies');
    });

    describe('for a kind that is not known', () => {
      const known = [
        ...BUILT_IN_KINDS,
        ...['Cluster', 'GCECluster', 'S3Bucket'].map((name) => custom('db.io/v1', name)),
      ];
      const suggestionFor = (name) => {
        const { policies, omissions } = convert(ofKinds(name), { kinds: known });
        expect(policies).to.eql([]);
        expect(omissions).to.include('no such kind is known');
        return /Write (\w+)/.exec(omissions)?.[1];
      };

      for (const name of 'GpuCluster XCluster GKECluster S4Bucket CronTab Release Rule ReplicaJob'.split(' ')) {
        it(`suggests no other kind for ${name}`, () => expect(suggestionFor(name)).to.equal(undefined));
      }

      const slips = {
        Clustr: 'Cluster',
        Deploymnet: 'Deployment',
        Configmapp: 'ConfigMap',
        Secrat: 'Secret',
        Pdo: 'Pod',
      };
      for (const [name, meant] of Object.entries(slips)) {
        it(`suggests ${meant} for ${name}`, () => expect(suggestionFor(name)).to.equal(meant));
      }
    });

    it("takes a bare kind as Kubernetes' own, and does not choose between two custom ones", () => {
      const { policies, omissions } = convert(ofKinds('Job', 'Run'), { kinds });
      expect(policies.map(({ spec }) => spec.targets)).to.eql([[{ apiVersion: 'batch/v1', kind: 'Job' }]]);
      expect(omissions).to.include('both a.io/v1 and b.io/v1 have it');
    });
  });

  describe('with a namespaced policy', () => {
    const inside = (namespace, name = 'p') => pods({}, { namespace, name });

    it('gives a CleanupPolicy for exactly that namespace, under a name of its own', () => {
      const { policies } = convert([inside('a-b', 'c'), inside('a', 'b-c'), pods({}, { name: 'a.b-c' })]);
      expect(policies.map(({ kind, metadata, spec }) => [kind, metadata, spec.namespaces])).to.eql([
        ['CleanupPolicy', { name: 'a-b.c' }, ['a-b']],
        ['CleanupPolicy', { name: 'a.b-c' }, ['a']],
        ['CleanupPolicy', { name: 'a.b-c-2' }, ['*']],
      ]);
    });

    it('gives a NamespacedCleanupPolicy on request, but none in a protected namespace', () => {
      const { policies, omissions } = convert([inside('a'), inside('b'), inside('own')], { tenants: true });
      expect(policies.map(({ kind, metadata }) => [kind, metadata])).to.eql(
        ['a', 'b'].map((namespace) => ['NamespacedCleanupPolicy', { name: 'p', namespace }]),
      );
      expect(omissions).to.include('own/p is left out: no NamespacedCleanupPolicy runs in a protected namespace');
    });

    it('never guesses its namespace', () => {
      const homeless = { ...pods(), kind: 'CleanupPolicy' };
      expect(convert(homeless).omissions).to.include('give one with -n');
      expect(specsOf(homeless, { namespace: 'a' })[0].namespaces).to.eql(['a']);
      expect(convert(inside('b'), { namespace: 'a' }).omissions).to.include('-n gives another');
    });
  });

  describe("with Kyverno's resourceFilters", () => {
    const inSystem = cleanupPolicy({ match: anyOf({ ...PODS, namespaces: ['kube-system', 'ci'] }) });

    it('spares the usual namespaces while they are unknown, even one that is named', () => {
      const { policies, omissions, differences } = convert(
        [inSystem, pods({}, { name: 'all' })],
        {},
        { filters: undefined },
      );
      expect(policies.map(({ spec }) => spec.namespaces)).to.eql([
        ['ci'],
        ['*', '!kube-system', '!kube-public', '!kube-node-lease', '!kyverno'],
      ]);
      expect(omissions).to.include('the namespace kube-system is left out');
      expect(differences).to.include('resourceFilters are not in the input');
    });

    it('reaches a protected namespace that they do not spare, and says so', () => {
      expect(convert(inSystem).differences).to.include('names the protected namespace kube-system');
    });

    it('follows those that are given', () => {
      const filters = parseFilters('[*/*,vault,*] [Pod,vault,a] [Pod/binding,*,*] [Pod,ci,db-*] [ReplicaSet/?*,*,*]');
      const { policies, omissions } = convert(ofKinds('Pod', 'ReplicaSet'), {}, { filters });
      expect(policies.map(({ spec }) => [spec.namespaces, spec.where])).to.eql([
        [['*', '!vault'], "!(object.metadata.namespace == 'ci') || !(object.metadata.name.startsWith('db-'))\n"],
      ]);
      expect(omissions).to.include("the kind ReplicaSet is left out: Kyverno's resourceFilters spare all");
    });
  });
});
