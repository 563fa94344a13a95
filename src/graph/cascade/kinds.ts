import { builtInKind, groupOf, is, isCustom, isEvent, type Kind } from '../../api/kind.ts';
import type { Target } from '../../api/schema.ts';
import { supports, type Catalog, type ServedKind } from '../../kube/discovery.ts';
import { showsDeploys } from '../../policy/evaluate/deploys.ts';
import type { Policy } from '../../policy/policy.ts';
import { namesKind } from '../../policy/teardown.ts';
import { isContainer } from './node.ts';

/** Both installs may list and watch these. */
export const ALWAYS_SEARCHED: readonly Kind[] = [
  ...['Pod', 'PersistentVolumeClaim', 'PersistentVolume', 'ReplicationController'],
  ...['DaemonSet', 'Deployment', 'ReplicaSet', 'StatefulSet', 'CronJob', 'Job'],
].map(builtInKind);

const OWNED_CONFIGURATION: readonly Target[] = ['ConfigMap', 'Secret'].map((kind) => ({ apiVersion: 'v1', kind }));

export function isAlwaysSearched(kind: Kind): boolean {
  return ALWAYS_SEARCHED.some((other) => is(kind, other.kind, other.group));
}

/** Where a policy looks, beside its targets, for what a deletion would take along. It follows from the policy alone. */
export interface Search {
  readonly kinds: readonly ServedKind[];
  readonly isOfEveryKind: boolean;
  /** Its deletions can take objects outside the namespaces in which it acts. */
  readonly isClusterWide: boolean;
  /** The apiVersions of aggregated APIs that are down, and may serve what it is to search. */
  readonly unavailable: readonly string[];
}

const NO_SEARCH: Search = { kinds: [], isOfEveryKind: false, isClusterWide: false, unavailable: [] };

/** `named` are the kinds that its targets spell out. */
export function searchOf(policy: Policy, named: readonly Kind[], catalog: Catalog): Search {
  if (!policy.deletes) return NO_SEARCH;
  const { cascadeKinds, keepInUse } = policy.spec;
  const hasWildcard = cascadeKinds?.some(({ kind }) => kind === '*');
  const isOfEveryKind =
    policy.needsAllContents || (hasWildcard ?? named.some((kind) => isContainer(kind) || isCustom(kind)));
  const targets = [
    ...(cascadeKinds ?? (keepInUse ? OWNED_CONFIGURATION : [])),
    // A release's records and its extension.
    ...(policy.deletesReleases ? [...OWNED_CONFIGURATION, ...(policy.spec.helm?.outsideKinds ?? [])] : []),
  ];
  const isClusterWide = reachesBeyondItsNamespaces(policy) || named.some((kind) => !kind.namespaced);

  function isSearched(kind: ServedKind): boolean {
    if (isAlwaysSearched(kind)) return true;
    if (!supports(kind, 'list', 'delete') || isEvent(kind) || catalog.unavailable.includes(kind.apiVersion)) {
      return false;
    }
    if (followsDeploys(policy) && showsDeploys(kind)) return true;
    if (namesKind({ targets }, kind)) return kind.namespaced || policy.tenant === undefined;
    // Every policy reads the Namespaces anyway.
    return isOfEveryKind ? kind.namespaced || isClusterWide : isClusterWide && is(kind, 'Namespace');
  }

  const isNamed = (apiVersion: string) => targets.some((one) => groupOf(one.apiVersion) === groupOf(apiVersion));
  return {
    kinds: catalog.preferred.filter(isSearched),
    isOfEveryKind,
    isClusterWide,
    unavailable: isOfEveryKind ? unsearchableApis(catalog) : catalog.unavailable.filter(isNamed),
  };
}

/** Its clocks depend on other objects. */
export function followsDeploys({ since, targetsNamespaces }: Policy): boolean {
  return targetsNamespaces && since.from === 'lastDeploy';
}

/** A namespaced object owns nothing outside its namespace, but an Application or a release deploys anywhere. */
export function reachesBeyondItsNamespaces(policy: Policy): boolean {
  const { spec, deletes, tenant, targetsNamespaces, deletesReleases } = policy;
  const searchesAll = spec.cascadeKinds?.some(({ kind }) => kind === '*') ?? false;
  const namesApplications = namesKind(spec, { group: 'argoproj.io', kind: 'Application' });
  const takesOutside = deletesReleases && !!spec.helm?.outsideKinds?.length;
  return deletes && tenant === undefined && (targetsNamespaces || namesApplications || searchesAll || takesOutside);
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
