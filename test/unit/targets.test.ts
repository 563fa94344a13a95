import { expect } from 'chai';
import { BUILT_IN_KINDS } from '../../src/api/kind.ts';
import { guessKind } from '../../src/cache/targets.ts';

describe('the guess at an unknown target', () => {
  const database = { group: 'db.example.com', apiVersion: 'db.example.com/v1', kind: 'Cluster', plural: 'clusters' };
  const kinds = [...BUILT_IN_KINDS, database].map((kind) => ({ ...kind, shortNames: [] }));

  for (const [kind, group, guess] of [
    ['Job', '', 'Job'],
    ['Deploymnet', 'apps', 'Deployment'],
    ['Ingress', 'extensions', 'Ingress'],
    ['clusters', 'db.example.com', 'Cluster'],
    ['Cluster', 'db.exampl.com', 'Cluster'],
    ['Cluster', 'gpu.example.com', undefined],
    ['GpuCluster', 'db.example.com', undefined],
    ['CronTab', 'batch', undefined],
  ]) {
    it(`${kind} in "${group}" is ${guess ?? 'none'}`, () => {
      expect(guessKind(kind, { kinds, preferred: kinds }, group)?.kind).to.equal(guess);
    });
  }
});
