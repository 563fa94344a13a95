import { LOOK_INSIDE, policyArguments } from '../../api/cleanup-policy.ts';
import { is, listKinds, type Kind } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import { apiServiceName } from '../../kube/discovery.ts';
import type { Policy } from '../../policy/policy.ts';
import { grantHint } from '../../policy/rights.ts';
import { isAlwaysSearched } from './kinds.ts';

/** What a search has to pass over. A keep mark may be there. */
export interface Unsearched {
  readonly forbidden: readonly Kind[];
  /** The apiVersions of aggregated APIs that are down. */
  readonly unavailable: readonly string[];
}

/** Why this policy may delete nothing on the word of such a search. `isInCluster` is false for a file. */
export function cannotLookInside(
  { forbidden, unavailable: [down] }: Unsearched,
  policy: Pick<Policy, 'name' | 'spec' | 'targetsNamespaces' | 'needsAllContents'>,
  isInCluster: boolean,
): Readiness | undefined {
  const [subject, effect] = policy.targetsNamespaces
    ? ['what is inside a Namespace', 'so no Namespace is deleted']
    : ['what a deletion takes along', 'so nothing is deleted'];
  const mayNarrow = !policy.needsAllContents && !(forbidden.length > 0 && forbidden.every(isAlwaysSearched));
  const otherwise =
    policy.targetsNamespaces && policy.spec.archive
      ? 'Its archive cannot do without'
      : `Or ${mayNarrow ? 'name fewer kinds in cascadeKinds, or ' : ''}go on without it: ` +
        howToWaive(isInCluster ? policy.name : undefined);
  if (forbidden.length > 0) {
    const what = `the right to list and watch ${subject} is missing, ${effect}`;
    const mends = [
      grantHint(),
      ...(forbidden.some(isAlwaysSearched)
        ? ['The install grants workloads, claims and volumes, so apply it again']
        : []),
      ...(forbidden.some((kind) => is(kind, 'PersistentVolume')) ? ['Volumes need a ClusterRole'] : []),
    ];
    return {
      reason: 'Forbidden',
      message: [what, ...mends, otherwise, `The kinds: ${listKinds(forbidden)}`].join('. '),
    };
  }
  if (down === undefined) return undefined;
  const what = `the API ${down} is down, and may serve some of ${subject}, ${effect}`;
  const mend = `Mend or remove it; see: kubectl get apiservice ${apiServiceName(down)}`;
  return { reason: 'ListFailed', message: `${what}. ${mend}. ${otherwise}` };
}

/** For a policy in the cluster, or else in a file. */
export function howToWaive(name: string | undefined): string {
  return name === undefined
    ? `give the policy the annotation ${LOOK_INSIDE}: optional`
    : `kubectl annotate ${policyArguments(name)} ${LOOK_INSIDE}=optional`;
}
