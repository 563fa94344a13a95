import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { programTerms } from './programs.ts';
import { bindingTerms, roleTerms } from './readers.ts';
import type { Term } from './terms.ts';
import { termFor } from './ties.ts';
import { isWorkload } from './users.ts';

/** What the general rules need to know of a built-in object. */
export function termsIn(kind: Kind, object: KubeObject): Term[] {
  if (isWorkload(kind)) return programTerms(object);
  switch (kind.kind) {
    case 'Role':
    case 'ClusterRole':
      return roleTerms(object);
    case 'RoleBinding':
    case 'ClusterRoleBinding':
      return bindingTerms(object);
    case 'Service':
    case 'ServiceAccount':
      return [termFor({ kind: kind.kind, name: object.metadata.name })];
    default:
      return [];
  }
}
