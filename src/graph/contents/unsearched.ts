import { LOOK_INSIDE } from '../../api/cleanup-policy.ts';
import { groupOf, listKinds, type Kind } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import { apiServiceName, supports, type Catalog } from '../../kube/discovery.ts';
import { grantHint } from '../../policy/rights.ts';

/** What a search of a Namespace has to pass over. A keep mark may be there. */
export interface Unsearched {
  readonly forbidden: readonly Kind[];
  /** The apiVersions of aggregated APIs that are down, and may serve something that a Namespace holds. */
  readonly unavailable: readonly string[];
}

/** They serve measurements, and nothing that can be deleted. */
const METRICS_GROUPS = ['metrics.k8s.io', 'custom.metrics.k8s.io', 'external.metrics.k8s.io'];

/** Discovery goes on showing the kinds of an API that is down, if it has ever learnt them. */
export function unsearchableApis({ kinds, unavailable }: Catalog): string[] {
  return unavailable.filter((apiVersion) => {
    const known = kinds.filter((kind) => kind.apiVersion === apiVersion);
    const mayHoldContents = known.length === 0 || known.some((kind) => kind.namespaced && supports(kind, 'delete'));
    return mayHoldContents && !METRICS_GROUPS.includes(groupOf(apiVersion));
  });
}

/** Why no Namespace may be deleted on the word of such a search. `waiver` is how to go on all the same, if one can. */
export function cannotLookInside(
  { forbidden, unavailable: [down] }: Unsearched,
  waiver: string | undefined,
): Readiness | undefined {
  const effect = 'so no Namespace is deleted';
  const otherwise = waiver ? `Or go on without it: ${waiver}` : 'Its archive cannot do without';
  if (forbidden.length > 0) {
    const what = `the right to list what is inside a Namespace is missing, ${effect}`;
    const message = `${what}. ${grantHint()}. ${otherwise}. The kinds: ${listKinds(forbidden)}`;
    return { reason: 'Forbidden', message };
  }
  if (down === undefined) return undefined;
  const what = `the API ${down} is down, and a Namespace may hold its objects, ${effect}`;
  const mend = `Mend or remove it; see: kubectl get apiservice ${apiServiceName(down)}`;
  return { reason: 'ListFailed', message: `${what}. ${mend}. ${otherwise}` };
}

/** For a policy in the cluster, or else in a file. */
export function howToWaive(name: string | undefined): string {
  return name === undefined
    ? `give the policy the annotation ${LOOK_INSIDE}: optional`
    : `kubectl annotate cleanuppolicy ${name} ${LOOK_INSIDE}=optional`;
}
