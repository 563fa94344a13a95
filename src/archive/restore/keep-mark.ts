import { is, type Kind } from '../../api/kind.ts';

/** Where a restored object gets its keep mark. Annotations would be copied to its ReplicaSets, and stay there. */
export function placeOfKeepMark(kind: Pick<Kind, 'group' | 'kind'>): 'labels' | 'annotations' {
  return is(kind, 'Deployment', 'apps') || is(kind, 'Rollout', 'argoproj.io') ? 'labels' : 'annotations';
}
