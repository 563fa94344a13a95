import { expect } from 'chai';
import { compileCel } from '../../src/expression/cel.ts';
import { compileJmesPath } from '../../src/expression/jmespath.ts';
import { InvalidValue } from '../../src/api/fault.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

const object = {
  kind: 'Widget',
  metadata: { name: 'pr-12', labels: { 'app.kubernetes.io/name': 'shop', constructor: 'acme' } },
  spec: { size: 3, ratio: 0.5, zero: 0, empty: '', none: [], ports: [{ port: 80 }, { port: 443 }] },
};
const numbers = (length) => ({ items: Array.from({ length }, (_, index) => index) });

function itGives(compile, results) {
  for (const [source, result] of results) {
    it(`gives ${result} for ${source}`, () => expect(compile(source).test(object)).to.equal(result));
  }
}

function itRefuses(compile, faults) {
  for (const [source, message] of faults) {
    it(`refuses ${JSON.stringify(source)}`, () => expect(() => compile(source)).to.throw(InvalidValue, message));
  }
}

function itKnowsWhatReadsTheBody(compile, { head, body }) {
  it('asks for whole objects only if it reads beyond metadata', () => {
    for (const source of head) expect(compile(source).readsBody, source).to.equal(false);
    for (const source of body) expect(compile(source).readsBody, source).to.equal(true);
  });
}

function itQuotesNoData(compile, sources) {
  it('fails without quoting the object', () => {
    const secret = { data: { text: 'hunter2', list: ['hunter2', 7], map: { hunter2: 'hunter2' } } };
    for (const source of sources) {
      expect(compile(source).test(secret).error, source).to.be.a('string').and.not.include('hunter2');
    }
  });
}

describe('where', () => {
  itGives(compileCel, [
    ['object.spec.size + 1 == 4', true],
    ['object.spec.ratio < 1.0', true],
    ['object.spec.size > 2.5', true],
    ["object.metadata.labels['app.kubernetes.io/name'] == 'shop'", true],
    ["object.metadata.labels.constructor == 'acme'", true],
    ['has(object.spec.toString)', false],
    ["object.?status.?phase.orValue('') == 'Failed'", false],
    ["object.metadata.?annotations[?'a/b'].hasValue()", false],
    ['object.spec.ports.exists(p, p.port == 443)', true],
    ["object.metadata.name.matches('^pr-[0-9]+$')", true],
    ["object.metadata.name.matches('(?i)R-')", true],
    ['object.status.gone || object.spec.size == 3', true],
    ["bytes('task') == b'task'", true],
    ['bytes(object.kind) == B"DISK"', false],
  ]);

  it('takes every printable character of ASCII in a bytes literal, and none that only folds to one', () => {
    const ascii = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index));
    const compiled = (one) => compileCel(`b'${one}' == bytes('${one}')`);
    for (const one of ascii.filter((one) => !`'\\`.includes(one))) {
      expect(compiled(one).test(object), one).to.equal(true);
    }
    for (const one of ['\u017f', '\u212a']) expect(() => compiled(one), one).to.throw('beyond ASCII');
  });

  itRefuses(compileCel, [
    ['object.spec.size = 3', /at line 1, column 18$/],
    ['true &&\n  nothing == 1', /nothing.* at line 2, column 3$/],
    ["'text'", /must give a boolean, but gives string/],
    ['size(object.spec.ports)', /must give a boolean, but gives int/],
    ['now() > timestamp(object.status.at)', /now.* at line 1, column 1$/],
    ['object.a.all(a, a.all(b, b.all(c, c)))', /loops nest deeper than 2/],
    ['matches(object.a, object.b)', /quoted pattern.* column 19$/],
    ['object.a.findAll(object.b) == []', /quoted pattern.* column 18$/],
    ["quantity('1Gi') == object.a", /unknown function quantity\(\)/],
    ["object.a.charAt('1') == 'a'", /charAt\(\) does not take dyn, string/],
    ['object.a.matches(object.b)', /quoted pattern.* column 18$/],
    ["object.a.matches('(?=x)')", /column 18$/],
    ["object.a.matches('(a)\\\\1')", /column 18$/],
  ]);

  itKnowsWhatReadsTheBody(compileCel, {
    head: ['true', "object.kind == 'Job'", 'has(object.metadata.labels)', "object.?metadata.?name.orValue('') == 'a'"],
    body: [
      'has(object.spec)',
      "object['spec'].x",
      'size(object) > 3',
      "'spec' in object",
      '[object].exists(o, o.spec.x)',
      'object.metadata.finalizers.exists(f, f == object.spec.x)',
    ],
  });

  itQuotesNoData(compileCel, [
    'object.data.text',
    'int(object.data.text) > 1',
    'object.data[object.data.text] == 1',
    'object.data.map.all(key, object.data[key] == 1)',
    'object.data.text + 1 == 2',
    "timestamp(object.data.text) > timestamp('2020-01-01T00:00:00Z')",
    "duration(object.data.text) > duration('1s')",
    "timestamp('2020-01-01T00:00:00Z').getHours(object.data.text) == 1",
    'double(object.data.text) > 1.0 || bool(object.data.text)',
    "'%d'.format([object.data.text]) == ''",
    "object.data.list.join() == ''",
    '{object.data.text: 1, object.data.list[0]: 2}.size() == 1',
  ]);

  it('points at a missing field, and at the way to read it', () => {
    expect(compileCel("object.status.phase == 'Failed'").test(object).error).to.match(/no such key at "status".*\.\?/);
  });

  it('answers a pattern on which a backtracking engine would never end', () => {
    const text = `${'a'.repeat(5000)}!`;
    for (const source of ["object.text.matches('^(a+)+$')", "[object.text].all(t, t.matches('^(a|aa)*$'))"]) {
      expect(compileCel(source).test({ text }), source).to.equal(false);
    }
  });

  it('gives up on a costly object, even where CEL would absorb the error, and judges the next', () => {
    const expression = compileCel('object.items.all(a, object.items.all(b, a + b >= 0)) || true');
    expect(expression.test(numbers(5000)).error).to.include('too many steps');
    expect(expression.test(numbers(5))).to.equal(true);
  });

  it('gives up on a value that grows without any loop', () => {
    const text = 'a'.repeat(100_000);
    for (const source of [
      `optional.of([1])${'.optMap(v, v + v)'.repeat(30)}.hasValue()`,
      `optional.of([1])${'.optMap(v, [v, v])'.repeat(12)}.optMap(v, dyn(v))${'.optMap(v, [v, v])'.repeat(12)}.hasValue()`,
      "object.text.replace('a', object.text) == ''",
      "object.text.split('').join(object.text) == ''",
      "sets.contains(object.text.split(''), object.text.split(''))",
      "object.text.findAll('a.*b|a') == []",
    ]) {
      expect(compileCel(source).test({ text }).error, source).to.include('too many steps');
    }
  });

  it('is refused if Kubernetes would refuse it', () => {
    for (const [source, cause] of [
      ['cel.bind(size, object.spec.size, size == 3)', /unknown function cel\.bind\(\) at line 1, column 1$/],
      ["bytes(object.kind).base64() != ''", /unknown function base64\(\)/],
      ["object.spec.size in [3, 'three']", /one type; wrap each in dyn\(\) at line 1, column 21$/],
      ["int('') == 0 || true", /not an integer/],
      ["true == 'size' in object.spec", /parentheses/],
      [`0${' + 1'.repeat(300)} > 0`, /nests deeper/],
    ]) {
      expect(() => compileCel(source), source).to.throw(cause);
    }
  });

  it('reads no more of an object than it names', () => {
    const spec = Object.defineProperty({ size: 3 }, 'other', { enumerable: true, get: () => expect.fail('was read') });
    expect(compileCel('object.spec.size == 3').test({ spec })).to.equal(true);
  });

  it('gives one answer for an object, whatever came before it', () => {
    const expression = compileCel('object.items.all(a, a >= 0)');
    const [large, huge] = [numbers(20_000), numbers(400_000)];
    for (let round = 0; round < 20; round++) expect(expression.test(large)).to.equal(true);
    expect(expression.test(huge).error).to.include('too many steps');
    expect(expression.test(large)).to.equal(true);
  });
});

describe('jmespath', () => {
  itGives(compileJmesPath, [
    ['spec.zero', true],
    ['spec.empty', false],
    ['spec.none', false],
    ['`{}`', false],
    ['status.phase', false],
    ['spec.constructor', false],
    ['!(spec.template.metadata.labels.app)', true],
    ['metadata.labels."app.kubernetes.io/name" == \'shop\'', true],
    ["starts_with(metadata.name, 'pr-')", true],
    ['spec.ports[?port == `443`]', true],
    ['spec.ports[?port > `443`]', false],
    ["metadata.name > 'pr-1'", true],
    ['status.count < `1`', false],
    ['status.[phase]', false],
  ]);

  describe('reads a constant as kube-janitor does:', () => {
    const constants = [
      [String.raw`'\\files'`, String.raw`\\files`],
      [String.raw`'a\\'`, String.raw`a\\`],
      [String.raw`'\z\u0041'`, String.raw`\z\u0041`],
      [String.raw`'it\'s \'so\''`, "it's 'so'"],
      [String.raw`'a\\\'b'`, String.raw`a\\'b`],
      ['\' `a` \\` "b"\n\'', ' `a` \\` "b"\n'],
      ['`"\\\\\\\\files"`', String.raw`\\files`],
      ['`"\\`a\\` \\`b\\`"`', '`a` `b`'],
      ['`["\\`", "\\`"]`', ['`', '`']],
      ['`"\'\\\\\\\\\'"`', String.raw`'\\'`],
      ['`true `', true],
      ['` null\n`', null],
      ['` old \\`style\\` `', 'old `style` '],
      ['``', ''],
    ];
    for (const [constant, value] of constants) {
      it(JSON.stringify(constant), () => {
        const differs = compileJmesPath(`value != ${constant}`);
        expect([differs.test({ value }), differs.test({ value: 'other' })]).to.eql([false, true]);
      });
    }
  });

  it('reads a quoted identifier as JSON, whatever quotes it holds', () => {
    const key = String.raw`\'\\'"` + '`a`';
    expect(compileJmesPath(`data.${JSON.stringify(key)} == 'x'`).test({ data: { [key]: 'x' } })).to.equal(true);
  });

  itRefuses(compileJmesPath, [
    ["spec.a == 'one\\\\two' && spec.b spec.c", /at line 1, column 35$/],
    ['spec.a == `"a`', /JSON/],
    ['spec.size = `3`', /at line 1, column \d+$/],
    ["metadata.name != 'prod && spec.temporary", /at line 1, column \d+$/],
    ['spec.size != `3', /at line 1, column \d+$/],
    ['spec.size &&\n ', /at line 1, column 13$/],
    ['spec.a || lower(spec.b)', /unknown function lower\(\) at line 1, column 11$/],
    ['spec.size + `1`', /not standard JMESPath/],
    ['&spec', /at line 1/],
    ['a[?b[?c[?d]]]', /nest deeper than 2/],
  ]);

  itKnowsWhatReadsTheBody(compileJmesPath, {
    head: ['metadata.labels.spec', "kind == 'Job'", 'metadata.ownerReferences[?controller]', 'metadata | keys(@)'],
    body: ['spec', 'keys(@)', '*.name', 'metadata.name == spec.name', '[metadata, status]', '!status'],
  });

  itQuotesNoData(compileJmesPath, [
    'abs(data.text)',
    'sum(data.list)',
    'sort_by(data.list, &@)',
    'join(data.map, data.list)',
  ]);

  it('gives up on a value that doubles at each pipe, and judges the next object', () => {
    const expression = compileJmesPath(`items${' | [@, @][]'.repeat(30)}`);
    expect(expression.test(numbers(10)).error).to.include('too many steps');
    expect(expression.test(numbers(0))).to.equal(false);
  });
});

describe('the length of an expression', () => {
  for (const field of ['where', 'jmespath']) {
    const compile = (source) => compilePolicy('p', { targets: [{ apiVersion: 'v1', kind: 'Pod' }], [field]: source });

    it(`is at most 4096 characters in ${field}`, () => {
      expect(compile('true'.padEnd(4096))).to.have.property('policy');
      expect(compile('true'.padEnd(4097))).to.have.nested.property('faults[0].field', `spec.${field}`);
    });

    it(`cannot be spent on brackets to crash or stall the compiler of ${field}`, function () {
      // Compiling blocks all policies, whose status must follow a change within 5 s.
      expect(compile('('.repeat(4096))).to.have.nested.property('faults[0].field', `spec.${field}`);
    });

    it(`cannot be spent on negations to crash the compiler of ${field}`, () => {
      expect(() => compile('true'.padStart(4096, '!'))).not.to.throw();
    });
  }
});
