import { is, namespaceOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { withoutPolicyAnnotations } from '../../api/policy-annotations.ts';
import type { ExpressionError } from '../../expression/expression.ts';
import { isOutOfBounds, type Scope } from './scope.ts';

/** A test that an object failed. */
export interface Mismatch {
  readonly field: string;
  readonly wanted: string;
  readonly found: string;
}

/** Words are made only on request: most objects fail most policies, and nobody asks why. */
interface Criterion {
  readonly field: string;
  passes(scope: Scope, object: KubeObject): boolean;
  contrast(scope: Scope, object: KubeObject): Omit<Mismatch, 'field'> | undefined;
}

/** The tests on an object's own metadata. `namespaceSelector` depends on another object, so the store applies it. */
const criteria: readonly Criterion[] = [
  {
    field: 'selector',
    passes: ({ policy }, { metadata }) => policy.selector?.matches(metadata.labels) ?? true,
    contrast: ({ policy }, { metadata }) => policy.selector?.contrast(metadata.labels),
  },
  {
    field: 'namespaces',
    passes(scope, object) {
      const namespace = namespaceOf(scope.kind, object.metadata);
      // A report that is limited to namespaces does not cover what lies in none.
      if (namespace === undefined) return !scope.policy.namespaces && !scope.policy.namespaceSelector;
      return scope.policy.namespaces?.matches(namespace) ?? true;
    },
    contrast: (scope, object) => ({
      wanted: scope.policy.namespaces?.patterns.join(', ') ?? 'a namespace',
      found: namespaceOf(scope.kind, object.metadata) ?? 'a cluster-scoped object',
    }),
  },
  {
    field: 'namespaces',
    passes: (scope, { metadata: { namespace } }) =>
      scope.policy.reportOnly || !namespace || !isOutOfBounds(scope, namespace),
    contrast: (_, { metadata }) => ({
      wanted: 'an unprotected namespace, or one that the policy names exactly',
      found: `the protected namespace ${metadata.namespace ?? ''}`,
    }),
  },
  {
    field: 'namespaceSelector',
    passes: ({ policy, kind }, { metadata }) =>
      !is(kind, 'Namespace') || (policy.namespaceSelector?.matches(metadata.labels) ?? true),
    contrast: ({ policy }, { metadata }) => policy.namespaceSelector?.contrast(metadata.labels),
  },
  {
    field: 'names',
    passes: ({ policy }, { metadata }) => policy.names?.matches(metadata.name) ?? true,
    contrast: ({ policy }, { metadata }) =>
      policy.names && { wanted: policy.names.patterns.join(', '), found: metadata.name },
  },
  {
    field: 'ownerless',
    passes: ({ policy }, { metadata }) => !policy.spec.ownerless || !metadata.ownerReferences?.length,
    contrast: (_, { metadata: { ownerReferences = [] } }) => ({
      wanted: 'no owner',
      found: ownerReferences.map(({ kind, name }) => `${kind ?? ''} ${name ?? ''}`).join(', '),
    }),
  },
];

/** An object on which an expression fails is matched, so that it shows, unless another test rules it out. */
export function match(scope: Scope, object: KubeObject, maxSteps?: number): boolean | ExpressionError {
  if (!criteria.every((criterion) => criterion.passes(scope, object))) return false;
  let failure: ExpressionError | undefined;
  for (const { field, expression } of scope.policy.expressions) {
    const result = expression.test(withoutPolicyAnnotations(object), maxSteps);
    if (result === false) return false;
    if (result !== true && (!failure || result.overBudget)) {
      failure = { ...result, error: `${field} failed: ${result.error}` };
    }
  }
  return failure ?? true;
}

/** Whether an object in this namespace can match at all, or carry an annotation from before the policy was narrowed. */
export function reachesInto({ policy }: Scope, namespace: string): boolean {
  return (
    policy.notice !== undefined || policy.unusedKey !== undefined || (policy.namespaces?.matches(namespace) ?? true)
  );
}

/** The first test that keeps `match` from being true. */
export function mismatch(scope: Scope, object: KubeObject): Mismatch | undefined {
  const failed = criteria.find((criterion) => !criterion.passes(scope, object));
  if (failed) return { field: failed.field, wanted: '', found: '', ...failed.contrast(scope, object) };
  const untrue = scope.policy.expressions.find(
    ({ expression }) => expression.test(withoutPolicyAnnotations(object)) === false,
  );
  return (
    untrue && {
      field: untrue.field,
      wanted: untrue.expression.source
        .replace(/^\s*\/\/.*/gm, '')
        .replace(/\s+/g, ' ')
        .trim(),
      found: 'false',
    }
  );
}
