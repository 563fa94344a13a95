import { namespaceOf, type Kind } from '../api/kind.ts';
import type { Instant } from '../runtime/duration.ts';
import type { NamespaceSummary } from '../policy/evaluate/namespace.ts';
import { isOutOfBounds, type Scope } from '../policy/evaluate/scope.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';

/** Why a policy may not touch this object's finalizers, nor those of whatever holds it up. */
export function removalGuard(
  scope: Scope,
  kind: Kind,
  summary: ObjectSummary,
  home: NamespaceSummary | undefined,
): string | undefined {
  const namespace = namespaceOf(kind, summary);
  if (summary.traits.keepMark) return 'it carries a keep mark';
  if (!summary.uid || !summary.resourceVersion) return 'it has no uid or resourceVersion';
  if (namespace !== undefined && isOutOfBounds(scope, namespace)) return 'its namespace is protected';
  if (summary.namespace === undefined) return undefined;
  if (!home) return 'its namespace is not known';
  return home.keepMark ? 'its namespace carries a keep mark' : undefined;
}

export interface Removal {
  readonly finalizer: string;
  readonly at: Instant;
}

/** The finalizers of a terminating object that the policy names, and when each one's wait is over. */
export function removalsFor({ policy }: Scope, { termination }: ObjectSummary): Removal[] {
  if (!termination) return [];
  return [...new Set(termination.finalizers)].flatMap((finalizer) => {
    const wait = policy.removals.get(finalizer);
    return wait === undefined ? [] : [{ finalizer, at: termination.since + wait }];
  });
}
