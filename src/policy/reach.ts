import { hasNamespace, type Kind } from '../api/kind.ts';
import type { Fault } from '../api/fault.ts';
import type { Policy } from './policy.ts';

/** The rules on reach that depend on a kind's scope, which the schema cannot know. */
export function reachFaults(policy: Policy, kinds: readonly Pick<Kind, 'kind' | 'group' | 'namespaced'>[]): Fault[] {
  const outside = policy.tenant === undefined ? undefined : kinds.find(({ namespaced }) => !namespaced);
  if (outside) {
    const message = `${outside.kind} is cluster-scoped, and a NamespacedCleanupPolicy stays within its own namespace`;
    return [{ field: 'spec.targets', message }];
  }
  const { namespaces, namespaceSelector, selector, names, reportOnly } = policy;
  const limitsNamespaces = namespaces !== undefined || namespaceSelector !== undefined;
  const inNamespaces = kinds.find(hasNamespace);
  const clusterScoped = kinds.find((kind) => !hasNamespace(kind));
  const faults: Fault[] = [];

  if (inNamespaces && !reportOnly && !limitsNamespaces) {
    faults.push({
      field: 'spec.namespaces',
      message: `say where ${inNamespaces.kind} may be swept: give namespaces (["*"] for everywhere) or namespaceSelector`,
    });
  }
  if (clusterScoped && !reportOnly && limitsNamespaces) {
    faults.push({
      field: namespaces ? 'spec.namespaces' : 'spec.namespaceSelector',
      message: `${clusterScoped.kind} is cluster-scoped, so namespaces cannot limit it; give it a policy of its own, with selector or names`,
    });
  } else if (clusterScoped && !reportOnly && !selector && !names) {
    faults.push({ field: 'spec.selector', message: `${clusterScoped.kind} is cluster-scoped: give selector or names` });
  }
  return faults;
}
