import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { readPolicyFiles } from '../../src/cli/policy-files.ts';
import { kinds, policy } from '../support/fixtures.ts';
import { temporaryFolder } from '../support/processes.ts';

const spec = { targets: [kinds.Job], namespaces: ['ci'], ttl: '1h', dryRun: true };
const clean = `apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: jobs
spec:
  targets:
    - {apiVersion: batch/v1, kind: Job}
  namespaces: [ci]
  ttl: 1h
  dryRun: true
`;

describe('reading policy files', () => {
  async function read(files) {
    const folder = temporaryFolder('kubesweep-files-');
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder.path, name)), { recursive: true });
      writeFileSync(join(folder.path, name), content);
    }
    const [only, another] = Object.keys(files);
    const { policies, faults } = await readPolicyFiles([another ? folder.path : join(folder.path, only)]);
    await folder.remove();
    return {
      specs: policies.map((one) => one.spec),
      faults: faults.map((fault) => fault.replaceAll(`${folder.path}/`, '')),
    };
  }

  const stored = { ...policy('jobs', spec, { uid: 'u', generation: 3, managedFields: [] }), status: { deleted: 5 } };
  const forms = {
    'with empty documents and comments': `---\n# nothing\n---\n${clean}--- # end\n`,
    'among other kinds': `apiVersion: v1\nkind: ConfigMap\n---\n${clean}---\napiVersion: kyverno.io/v2\nkind: CleanupPolicy\n`,
    'with anchors and merges': `apiVersion: x/v1\nkind: Y\n---\n${clean.replace('  ttl: 1h', '  <<: &a {ttl: 1h}')}`,
    'with CRLF and a byte-order mark': `\ufeff${clean.replaceAll('\n', '\r\n')}`,
    'joined to another that has a byte-order mark': `kind: ConfigMap\n---\n\ufeff${clean}`,
    'with yes for true': clean.replace('true', 'yes'),
    'as JSON with tabs': JSON.stringify(policy('jobs', spec), null, '\t'),
    'as kubectl prints a List': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [stored] }),
  };
  for (const [form, text] of Object.entries(forms)) {
    it(`reads the same policy ${form}`, async () =>
      expect(await read({ 'a.yaml': text })).to.eql({ specs: [spec], faults: [] }));
  }

  it('reads a folder to its depth, and passes over templates, hidden folders and other files', async () => {
    const files = { 'team/jobs.yml': clean, 'chart.yaml': '{{ if }}: [', 'README.md': clean, '.git/old.yaml': clean };
    expect(await read(files)).to.eql({ specs: [spec], faults: [] });
  });

  const bomb = Array.from({ length: 9 }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`).join('\n');
  const refusals = {
    'a key left empty': [
      `${clean}  selector:\n`,
      'a.yaml: document 1 (jobs): spec.selector: is empty; give it a value or remove it',
    ],
    'a misspelt field': [clean.replace('dryRun', 'dryrun'), 'spec.dryrun: unknown field; did you mean dryRun?'],
    'a field indented too little': [clean.replace('  dryRun', 'dryRun'), 'dryRun: unknown field; indent it under spec'],
    'a misspelt group': [clean.replace('kubesweep.io', 'kubeswep.io'), 'apiVersion: must be kubesweep.io/v1'],
    'a plural for a kind': [clean.replace('Job}', 'jobs}'), 'did you mean {apiVersion: batch/v1, kind: Job}?'],
    'a slip in cascadeKinds': [
      `${clean}  cascadeKinds: [{apiVersion: v1, kind: Secert}]\n`,
      'spec.cascadeKinds[0]: no such kind; did you mean {apiVersion: v1, kind: Secret}?',
    ],
    'namespaces on a cluster-scoped kind': [
      clean.replace('batch/v1, kind: Job', 'v1, kind: Node'),
      'Node is cluster-scoped',
    ],
    'a version that is no longer served': [
      clean.replace('batch/v1', 'batch/v1beta1'),
      'did you mean {apiVersion: batch/v1,',
    ],
    'a key given twice': [`${clean}  ttl: 1s\n`, 'a.yaml:11:3: not valid YAML: duplicated mapping key'],
    'an exclusion without quotes': [clean.replace('[ci]', '[ci, !demo]'), 'starts with * or ! needs quotes'],
    'no-break spaces': [clean.replace(': ', ':\u00a0'), 'It has no-break spaces'],
    'a Markdown fence': [`\`\`\`yaml\n${clean}\`\`\`\n`, 'Remove the ``` lines'],
    'a name used twice': [
      `${clean}---\n${clean}`,
      'document 2 (jobs): metadata.name: is also used in a.yaml: document 1',
    ],
    'UTF-16': [Buffer.from(`\ufeff${clean}`, 'utf16le'), 'not UTF-8 text'],
    'a file past the size limit': [clean + '#'.repeat(2 ** 22), 'larger than the limit of 4 MiB'],
    'aliases that expand without end': [`a0: &a0 x\n${bomb}`, 'expands to more than 1000000 values'],
    'a file with no policy': ['apiVersion: v1\nkind: Pod\n', 'no CleanupPolicy of kubesweep.io/v1 found'],
  };
  for (const [fault, [text, message]] of Object.entries(refusals)) {
    it(`names ${fault}`, async () => {
      const { faults } = await read({ 'a.yaml': text });
      expect(faults).to.have.length(1);
      expect(faults[0]).to.include(message);
    });
  }

  it('reports every fault of every file, with its place', async () => {
    const list = { kind: 'List', items: [{}, policy('b', { ...spec, ttl: 3600, where: 'object.', timeZone: 'Mars' })] };
    const { faults } = await read({
      'a.yaml': `---\n---\n${clean.replace('1h', '1 h')}`,
      'b.json': JSON.stringify(list),
    });
    expect(faults.map((fault) => fault.split(': ').slice(0, 3).join(': '))).to.eql([
      'a.yaml: document 2 (jobs): spec.ttl',
      ...['ttl', 'timeZone', 'where'].map((field) => `b.json: document 1 (b): items[1].spec.${field}`),
    ]);
  });
});
