import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { dump, loadAll } from 'js-yaml';
import { configMap, policy } from '../support/fixtures.ts';
import { kubesweep } from '../support/kubesweep.ts';
import { anyOf, cleanupPolicy } from '../support/kyverno.ts';

const SAVED = 'test/fixtures/kyverno/saved.yaml';
const convert = (args, input) => kubesweep(['convert', 'kyverno', ...args], { input });
const pods = (name, more) => cleanupPolicy({ match: anyOf({ kinds: ['Pod'] }), ...more }, { name });

describe('the input of convert kyverno', () => {
  it('may be what kubectl get prints, and gives valid policies without asking a cluster', async () => {
    const { code, stdout, stderr } = await convert(['-f', SAVED]);
    expect(code).to.equal(0);
    expect(stderr).to.match(/^(difference: .*\n)+$/);
    expect(loadAll(stdout)).to.eql([
      policy('old-drafts', {
        targets: [{ apiVersion: 'v1', kind: 'ConfigMap' }],
        namespaces: ['docs-*'],
        selector: { matchExpressions: [{ key: 'pinned', operator: 'DoesNotExist' }] },
        jmespath: "(data.state || 'draft') == 'draft'\n",
        ttl: '3d',
        schedule: '15 2 * * *',
        keepInUse: false,
        includeGitOpsManaged: true,
      }),
      policy('shop.imports', {
        targets: [{ apiVersion: 'batch/v1', kind: 'Job' }],
        namespaces: ['shop'],
        where: 'has(object.status.completionTime)\n',
        since: 'field:status.completionTime',
        ttl: '1h30m',
        schedule: '*/10 * * * *',
        propagationPolicy: 'Foreground',
        includeGitOpsManaged: true,
      }),
    ]);
    expect((await kubesweep(['validate', '-f', '-'], { input: stdout })).code).to.equal(0);
  });

  it('gives valid policies for teams with --tenants', async () => {
    const { stdout } = await convert(['-f', SAVED, '--tenants']);
    expect(loadAll(stdout).map(({ kind }) => kind)).to.eql(['CleanupPolicy', 'NamespacedCleanupPolicy']);
    expect((await kubesweep(['validate', '-f', '-'], { input: stdout })).code).to.equal(0);
  });

  it("may be a folder with other files, and with Kyverno's ConfigMap, which a flag overrules", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'kyverno-'));
    try {
      writeFileSync(join(folder, 'a.yaml'), dump(pods('a')));
      writeFileSync(join(folder, 'again.json'), JSON.stringify(pods('a')));
      writeFileSync(join(folder, 'ours.yaml'), dump(policy('b', {})));
      writeFileSync(join(folder, 'template.yaml'), '{{- if .Values.a }}\n: [');
      writeFileSync(
        join(folder, 'settings.yml'),
        dump(configMap('kyverno', 'kyverno', { data: { resourceFilters: '[*/*,vault,*]' } })),
      );
      const results = await Promise.all([convert(['-f', folder]), convert(['-f', folder, '--resource-filters', ''])]);
      expect(results.map(({ code, stdout }) => [code, ...loadAll(stdout).map(({ spec }) => spec.namespaces)])).to.eql([
        [0, ['*', '!vault']],
        [0, ['*']],
      ]);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it('is refused if it holds a Kustomization, whose patches could spare more', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'kyverno-'));
    try {
      writeFileSync(join(folder, 'a.yaml'), dump(pods('a')));
      writeFileSync(join(folder, 'kustomization.yaml'), dump({ resources: ['a.yaml'], patches: [{ path: 'p' }] }));
      const { code, stdout, stderr } = await convert(['-f', folder]);
      expect([code, stdout]).to.eql([1, '']);
      expect(stderr).to.include('pipe kubectl kustomize');
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it('names a policy whose kind is misspelt, and a field that Kyverno ignores', async () => {
    const onCreate = pods('b', { match: anyOf({ kinds: ['Pod'], operations: ['CREATE'] }) });
    const input = JSON.stringify([{ ...pods('a'), kind: 'ClusterCleanUpPolicy' }, onCreate]);
    const { code, stderr } = await convert(['-f', '-'], input);
    expect(code).to.equal(1);
    expect(stderr).to.include('a is left out: kind: must be spelt ClusterCleanupPolicy');
    expect(stderr).to.include('operations is dropped');
  });

  it('gives the rest and exit code 1 if a policy is left out', async () => {
    const { code, stdout, stderr } = await convert(
      ['-f', '-'],
      JSON.stringify([pods('a', { exclude: {} }), pods('b')]),
    );
    expect(code).to.equal(1);
    expect(stderr).to.include('not carried over: ClusterCleanupPolicy a is left out: spec.exclude');
    expect(loadAll(stdout).map(({ metadata }) => metadata.name)).to.eql(['b']);
  });

  it('gives no policy if a file cannot be read, or none is found', async () => {
    const results = await Promise.all([
      convert(['-f', SAVED, '-f', 'absent.yaml']),
      convert(['-f', '-'], dump(policy('b', {}))),
    ]);
    expect(results.map(({ code, stdout }) => [code, stdout])).to.eql([
      [1, ''],
      [1, ''],
    ]);
    expect(results[0].stderr).to.include('absent.yaml: cannot read it');
    expect(results[1].stderr).to.include('no cleanup or deleting policy of Kyverno found');
  });
});
