import { BUILT_IN_KINDS } from '../../src/api/kind.ts';
import { convertKyverno } from '../../src/convert/kyverno/convert.ts';
import { sourceOf } from '../../src/convert/kyverno/source.ts';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';

export const protectedNamespaces = protectNamespaces('own', []);

const source = (apiVersion, kind, spec, metadata) => ({
  apiVersion,
  kind,
  metadata: { name: 'p', ...metadata },
  spec: { schedule: '0 3 * * *', ...spec },
});

export const cleanupPolicy = (spec, metadata) =>
  source('kyverno.io/v2', metadata?.namespace ? 'CleanupPolicy' : 'ClusterCleanupPolicy', spec, metadata);

export const deletingPolicy = (spec, metadata) =>
  source('policies.kyverno.io/v1', `${metadata?.namespace ? 'Namespaced' : ''}DeletingPolicy`, spec, metadata);

export const anyOf = (...entries) => ({ any: entries.map((resources) => ({ resources })) });
export const condition = (key, operator, value) => ({ key: `{{ ${key} }}`, operator, value });
export const rule = (group, resource, more) => ({
  apiGroups: [group],
  apiVersions: ['v1'],
  resources: [resource],
  ...more,
});
export const expressions = (...texts) => texts.map((expression, index) => ({ name: `c${index}`, expression }));

/** With no resourceFilters, unless `kyverno` has some. */
export function convert(manifests, choices, kyverno) {
  const { policies, omissions, differences } = convertKyverno(
    { sources: [manifests].flat().map(sourceOf), exceptions: [], filters: [], ...kyverno },
    { kinds: BUILT_IN_KINDS, protectedNamespaces, ...choices },
  );
  return { policies, omissions: [...omissions].join('\n'), differences: [...differences].join('\n') };
}
