import { expect } from 'chai';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useCluster } from '../support/cluster.ts';
import { kinds } from '../support/fixtures.ts';
import { run, temporaryFolder } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { idle } from '../support/uses.ts';

describe('a Helm release that came back with its Namespace', () => {
  const cluster = useCluster({ operator: [] });
  const chart = temporaryFolder('kubesweep-chart-').path;
  const env = [{ name: 'WHO', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
  const web = (ns) =>
    idle('Deployment', ns, 'web', { containers: [{ name: 'main', image: '{{ .Values.image }}', env }] });

  before(() => {
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    writeFileSync(join(chart, 'templates/web.yaml'), JSON.stringify(web(undefined), null, 1));
  });

  for (const [major, name] of Object.entries({ 3: 'helm3', 4: 'helm' })) {
    it(`can be upgraded and rolled back by Helm ${major}`, async () => {
      const ns = await cluster.newNamespace('release');
      const program = (await programs([name]))[name];
      async function imageAfter(...args) {
        const flags = ['--namespace', ns, '--kubeconfig', cluster.kubeconfig];
        const { code, stderr } = await run(program, [...args, ...flags], { env: { HOME: cluster.dir } });
        expect(code, stderr).to.equal(0);
        return (await cluster.api.get(web(ns))).spec.template.spec.containers[0].image;
      }
      await imageAfter('install', 'web', chart, '--set', 'image=web:1');
      await cluster.enforce(ns, {
        targets: [kinds.Namespace],
        namespaces: [ns],
        ttl: '0s',
        archive: { keepFor: '1h' },
      });
      await cluster.expectStatus(ns, { deleted: 1 });
      expect((await cluster.kubesweep(['restore', `ns/${ns}`])).code).to.equal(0);

      expect(await imageAfter('upgrade', 'web', chart, '--set', 'image=web:2')).to.equal('web:2');
      expect(await imageAfter('rollback', 'web', '1')).to.equal('web:1');
    });
  }
});
