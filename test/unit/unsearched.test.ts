import { expect } from 'chai';
import { unsearchableApis } from '../../src/graph/cascade/kinds.ts';
import { cannotLookInside } from '../../src/graph/cascade/unsearched.ts';

describe('an aggregated API that is down', () => {
  const served = (namespaced, ...verbs) => ({ apiVersion: 'example.com/v1', namespaced, verbs });

  for (const [what, stops, apiVersion, ...kinds] of [
    ['its kinds are not known', true, 'example.com/v1'],
    ['it serves a namespaced kind that can be deleted', true, 'example.com/v1', served(true, 'list', 'delete')],
    [
      'its kinds are cluster-scoped, or only read',
      false,
      'example.com/v1',
      served(false, 'delete'),
      served(true, 'list'),
    ],
    ...['', 'custom.', 'external.'].map((prefix) => [
      `it is ${prefix}metrics.k8s.io`,
      false,
      `${prefix}metrics.k8s.io/v1beta1`,
    ]),
  ]) {
    it(`${stops ? 'may hide' : 'hides none of'} a Namespace's contents if ${what}`, () => {
      expect(unsearchableApis({ kinds, unavailable: [apiVersion] })).to.eql(stops ? [apiVersion] : []);
    });
  }

  it('is offered no waiver where an archive would still fail', () => {
    const policy = { name: 'previews', spec: { archive: { keepFor: '1d' } }, targetsNamespaces: true };
    const { message } = cannotLookInside({ forbidden: [], unavailable: ['example.com/v1'] }, policy, true);
    expect(message).to.include('archive cannot do without').and.not.include('go on');
  });
});
