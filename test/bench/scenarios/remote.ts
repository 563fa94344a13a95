import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configMap, crd, job, manifest, namespace, ownedBy, pod, policy } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { program } from '../../support/kubesweep.ts';
import { recipeNamed } from '../../support/recipes.ts';
import { atADistance } from '../distance.ts';
import { measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { quick } from '../size.ts';

const ROUND_TRIP = 50;
const OWNERS_DEEP = 12;
const SHAPES = [{ namespaces: 5, crds: 2, large: 1 }, ...(quick ? [] : [{ namespaces: 600, crds: 150, large: 60 }])];
const RECIPES = ['preview-namespaces', 'stale-releases', 'succeeded-jobs', 'unused-configmaps'];

const home = (index) => `${index % 2 ? 'team' : 'pr'}-${index}`;
const custom = (index, ns, name, more) => manifest('bench.example.com/v1', `Kind${index}`, ns, name, more);

/** Each namespace has a few objects of several kinds. The first two also have a long chain of owners. */
async function fill({ api, installCrds }, { namespaces, crds, large }) {
  await installCrds(times(crds, (index) => crd('bench.example.com/v1', `Kind${index}`)));
  await api.createAll(times(namespaces, (index) => namespace(home(index))));
  const contents = (index) => [
    ...times(5, (one) => configMap(home(index), `config-${one}`, { data: { key: 'value' } })),
    ...times(4, (one) => custom((index + one) % crds, home(index), `thing-${one}`)),
    ...times(3, (one) => pod(home(index), `pod-${one}`)),
    job(home(index), 'build', { spec: { suspend: true } }),
  ];
  await api.createAll(times(namespaces, contents).flat());
  const data = { payload: 'x'.repeat(500_000) };
  await api.createAll(times(large, (index) => configMap(home(index), 'large', { data })));
  for (const ns of times(2, home)) {
    let owner = await api.create(custom(0, ns, 'root'));
    for (let depth = 1; depth < OWNERS_DEEP; depth++) {
      owner = await api.create(custom(depth % crds, ns, `link-${depth}`, { ownerReferences: [ownedBy(owner)] }));
    }
  }
  const stuck = await api.create(custom(0, home(1), 'stuck', { finalizers: ['example.com/never'] }));
  await api.delete(stuck);
}

/** Every command that talks to a cluster, as from a laptop. */
export async function remote(stage) {
  const rows = [];
  for (const shape of SHAPES) {
    const cluster = await stage.replace({ audit: false });
    await fill(cluster, shape);
    await cluster.stopControllerManager();
    const roots = { targets: [{ apiVersion: 'bench.example.com/v1', kind: 'Kind0' }], namespaces: ['*'], ttl: '30d' };
    const policies = [...RECIPES.map((name) => recipeNamed(name)), policy('roots', roots)];
    await cluster.api.createAll(policies);
    const file = join(cluster.dir, 'policies.json');
    writeFileSync(file, JSON.stringify(policies));
    const kubeconfig = await atADistance(cluster, ROUND_TRIP);

    const calls = {
      'why, a Job': ['why', 'job/build', '-n', 'team-1'],
      'why, a Job in a preview': ['why', 'job/build', '-n', 'pr-0'],
      'why, a ConfigMap': ['why', 'cm/config-0', '-n', 'team-1'],
      'why, a Namespace': ['why', 'ns/pr-0'],
      'why, the end of a chain of owners': [
        'why',
        `kind${(OWNERS_DEEP - 1) % shape.crds}/link-${OWNERS_DEEP - 1}`,
        '-n',
        'team-1',
      ],
      'why, a terminating object': ['why', 'kind0/stuck', '-n', 'team-1'],
      extend: ['extend', 'ns/pr-2', '--by', '1h'],
      'plan --all': ['plan', '--all'],
      'plan --diff': ['plan', '--diff', '-f', file],
      scan: ['scan'],
      report: ['report'],
      rbac: ['rbac', '-f', file],
      history: ['history'],
    };
    const where = `${figure(shape.namespaces)} namespaces and ${shape.crds} CRDs, ${ROUND_TRIP} ms away`;
    for (const [name, args] of Object.entries(calls)) {
      const { seconds } = await rounds(() => measureRun([program, '--kubeconfig', kubeconfig, ...args]));
      rows.push(row(`${name}: ${where}`, seconds, 's', args[0] === 'why' ? { atMost: 1.2 } : {}));
    }
  }
  return rows;
}
