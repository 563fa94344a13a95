import type { Kind, Named } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { deployOf } from '../policy/evaluate/deploys.ts';
import { applicationSetOf } from '../policy/evaluate/gitops.ts';
import { match } from '../policy/evaluate/match.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import type { Consumer } from './listing.ts';

/** An Application that an ApplicationSet would make again if it were deleted. */
export interface Generated extends Named {
  readonly applicationSet: string;
  readonly lastDeploy: string;
}

export const WAY_OUT_IN_GIT =
  "A deleted one comes back, so the way out is in Git: close its pull request, or take it out of the set's generator.";

/** Adds to `found` those that this scope's policy would delete by now, but for their ApplicationSet. */
export function staleAmong(scope: Scope, namespace: string | undefined, now: Instant, found: Generated[]): Consumer {
  const put = (object: KubeObject) => {
    const generated = match(scope, object) === true ? generatedOf(scope.kind, object) : undefined;
    if (generated && Date.parse(generated.lastDeploy) + (scope.policy.ttl ?? Infinity) <= now) found.push(generated);
  };
  return { kind: scope.kind, whole: true, namespace, begin: () => ({ put }) };
}

export function generatedOf(kind: Kind, object: KubeObject): Generated | undefined {
  const { namespace, name } = object.metadata;
  const applicationSet = applicationSetOf(kind, object);
  if (applicationSet === undefined) return undefined;
  return { namespace, name, applicationSet, lastDeploy: formatTime(deployOf(kind, object)?.at ?? 0) };
}
