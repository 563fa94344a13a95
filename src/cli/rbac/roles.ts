import { LOOK_INSIDE, waivesLookInside } from '../../api/cleanup-policy.ts';
import { builtInKind, is, isCustom, isEvent, type Kind, listKinds, NAMESPACE } from '../../api/kind.ts';
import { RECORD, RELEASE } from '../../api/release.ts';
import { isClaim, VOLUME } from '../../api/volume.ts';
import type { Resolved } from '../../cache/targets.ts';
import {
  ALWAYS_SEARCHED,
  isAlwaysSearched,
  reachesBeyondItsNamespaces,
  type Search,
  searchOf,
} from '../../graph/cascade/kinds.ts';
import { isContainer } from '../../graph/cascade/node.ts';
import { howToWaive } from '../../graph/cascade/unsearched.ts';
import { searchableKinds } from '../../graph/contents/reader.ts';
import { usersAreDown } from '../../graph/uses/use.ts';
import { ignoresUsesBy, isLeftover, userKinds } from '../../graph/uses/users.ts';
import { type Catalog, supports } from '../../kube/discovery.ts';
import { EXTENSION, readsExtensions } from '../../policy/evaluate/extension.ts';
import type { Policy } from '../../policy/policy.ts';
import { expectsBlockers, type Grant, grantsOn, kindsTornDown, verbsOnTargets } from '../../policy/rights.ts';
import { coversEveryKind, namesKind, takesOutside, type Teardown } from '../../policy/teardown.ts';
import { warn } from '../terminal.ts';
import type { Role } from './manifests.ts';

/** One policy, and what the flags say about its rights. */
export interface Wanted {
  readonly policy: Policy;
  readonly targets: readonly Resolved[];
  readonly catalog: Catalog;
  readonly lookInside: boolean | undefined;
  readonly blockers: readonly Kind[] | undefined;
}

const READ_EXTENSIONS: Grant = {
  apiGroups: [''],
  resources: ['configmaps'],
  resourceNames: [EXTENSION],
  verbs: ['get', 'list', 'watch'],
};

export function* operatorRoles(wanted: Wanted): Generator<Role> {
  const { policy, catalog } = wanted;
  const kinds = wanted.targets.map(({ kind }) => kind);
  yield targetsRole(wanted);
  if (policy.spec.keepInUse) yield usesRole(policy, kinds, catalog);
  if (verbsOnTargets(policy).includes('patch')) yield* escalatingRoles(policy, kinds);
  if (policy.teardown && policy.deletes) yield teardownRole(policy.name, policy.teardown, catalog);

  if (policy.deletesReleases) yield releasesRole(wanted);
  if (policy.holdsVolumes) yield holdsRole(policy, kinds);

  yield* searchRoles(wanted);

  const blockers = blockersToPatch(wanted);
  if (blockers.length === 0) return;
  const comment = [
    `Lets the policy ${policy.name} remove its listed finalizers from objects that hold up its targets.`,
    ...(wanted.blockers
      ? []
      : ['This is a wide right: patch can change anything in these objects. Narrow it with --blocker KIND.']),
  ];
  yield { name: `kubesweep:blockers:${policy.name}`, comment, rules: grantsOn(blockers, ['patch']), isWaivable: true };
}

/** Kubernetes refuses any change to a binding, even to an annotation, from whoever could not grant its role. */
function* escalatingRoles({ name }: Policy, targets: readonly Kind[]): Generator<Role> {
  const bindings = targets.filter((kind) => isLeftover(kind) && kind.kind.endsWith('Binding'));
  const roles = ['ClusterRole', ...(bindings.some(({ namespaced }) => namespaced) ? ['Role'] : [])].map(builtInKind);
  const comment = [
    `Lets the policy ${name} annotate a binding, which Kubernetes allows only with the right to bind its role.`,
    'Together with patch on bindings, this amounts to EVERY right wherever they apply.',
  ];
  if (bindings.length > 0) yield { name: `kubesweep:bind:${name}`, comment, rules: grantsOn(roles, ['bind']) };
}

/** Why these rights on a policy's targets are far wider than they look. */
export function escalationBy({ policy, targets }: Wanted): string | undefined {
  const kinds = targets.map(({ kind }) => kind).filter(isLeftover);
  if (kinds.length === 0 || !verbsOnTargets(policy).includes('patch')) return undefined;
  return `patch on ${listKinds(kinds)} amounts to every right in the cluster. The policy needs it for its annotations`;
}

/** The kinds that the members of a release may have. */
export function memberKinds(wanted: Wanted): Kind[] {
  const { policy } = wanted;
  return policy.deletesReleases
    ? searchFor(wanted).kinds.filter((kind) => kind.namespaced || takesOutside(policy, kind))
    : [];
}

function releasesRole(wanted: Wanted): Role {
  const { name, spec } = wanted.policy;
  const comment = [
    `Lets the policy ${name} delete the members of a Helm release. A chart can hold any kind, so this is a wide right.`,
    'Take out what your charts never hold. Print this again after installing a CRD.',
  ];
  const isClusterWide = !!spec.helm?.outsideKinds?.length;
  return {
    name: `kubesweep:releases:${name}`,
    comment,
    rules: grantsOn(memberKinds(wanted), ['delete']),
    isClusterWide,
  };
}

/** Any object can own a claim, but most kinds never do. */
function holdsRole({ name }: Policy, targets: readonly Kind[]): Role {
  const takesClaims = (kind: Kind) =>
    isClaim(kind) || isContainer(kind) || isCustom(kind) || kind.kind === 'StatefulSet';
  return {
    name: `kubesweep:hold-volumes:${name}`,
    comment: [
      `Lets the policy ${name} keep the data of a claim that it deletes, by setting its volume to Retain for keepFor.`,
      'Leave it in place until the last hold has ended. With archive.volumes: Delete it is not needed.',
    ],
    rules: grantsOn([VOLUME], ['list', 'watch', 'patch']),
    isClusterWide: true,
    isSeldomNeeded: !targets.some(takesClaims),
  };
}

export function searchFor({ policy, targets, catalog }: Wanted): Search {
  return searchOf(
    policy,
    targets.flatMap(({ kind, byWildcard }) => (byWildcard ? [] : kind)),
    catalog,
  );
}

/** Each policy has its own, so that removing one policy's roles takes nothing from another. */
function* searchRoles(wanted: Wanted): Generator<Role> {
  const { policy, targets, lookInside } = wanted;
  const { kinds, isOfEveryKind, isClusterWide } = searchFor(wanted);
  const everything = (...verbs: string[]) => [{ apiGroups: ['*'], resources: ['*'], verbs }];
  const name = `kubesweep:look-inside:${policy.name}`;
  const withoutIt = `Without it the policy deletes nothing, unless it has the annotation ${LOOK_INSIDE}: optional.`;
  if (isOfEveryKind && lookInside === false) {
    warnOfBlindness(policy);
    return;
  }
  if (isOfEveryKind) {
    const comment = [
      'Lets the operator list and watch EVERY kind, Secrets included, to see what a deletion takes along.',
      ...(policy.needsAllContents ? [] : ['Name the kinds in cascadeKinds to narrow it.']),
      policy.targetsNamespaces && policy.spec.archive ? 'Without it the policy deletes nothing.' : withoutIt,
    ];
    yield { name, comment, rules: everything('list', 'watch'), isClusterWide, isWaivable: true };
    return;
  }

  const isGranted = (kind: Kind) =>
    isAlwaysSearched(kind) || is(kind, 'Namespace') || (!isClusterWide && targets.some((one) => one.kind === kind));
  const rules = grantsOn(
    kinds.filter((kind) => !isGranted(kind)),
    ['list', 'watch'],
  );
  if (rules.length > 0) {
    const comment = [
      `The further kinds in which the policy ${policy.name} looks for what a deletion takes along.`,
      withoutIt,
    ];
    yield { name: `kubesweep:cascade:${policy.name}`, comment, rules, isClusterWide, isWaivable: true };
  }
  if (!looksInside(wanted)) return;
  const comment = [
    'Optional. Lets the operator list EVERY kind, Secrets included, to look inside namespaces and for dependents.',
    'Leave it out with --no-look-inside. Blockers then go unnamed and unreleased.',
  ];
  yield { name, comment, rules: everything('list'), isWaivable: true };
}

function warnOfBlindness(policy: Policy): void {
  if (policy.targetsNamespaces && policy.spec.archive) {
    warn(`${policy.name}: its archive must list every kind inside a Namespace, or none is deleted`);
  } else if (!waivesLookInside(policy)) {
    const what = policy.targetsNamespaces ? 'no Namespace' : 'nothing';
    warn(`${policy.name}: without the right to look inside, it deletes ${what} unless you ${howToWaive(undefined)}`);
  }
}

/** What the operator has from its install. */
export function* sweepRoles({ policy, targets }: Wanted, inRoles: boolean): Generator<Role> {
  const isClusterWide = reachesBeyondItsNamespaces(policy);
  const isNamespaced = inRoles && !isClusterWide;
  const { name, tenant, deletes, exactNamespaces, warnBefore, targetsNamespaces } = policy;
  const searched =
    deletes && tenant === undefined ? ALWAYS_SEARCHED.filter((kind) => kind.namespaced || !isNamespaced) : [];
  const rules = [
    ...grantsOn(searched, ['list', 'watch']),
    ...grantsOn(
      [NAMESPACE],
      exactNamespaces && !targetsNamespaces && !isClusterWide ? ['get'] : ['get', 'list', 'watch'],
    ),
    ...(warnBefore ? grantsOn([builtInKind('Event')], ['create']) : []),
  ];
  yield {
    name: `kubesweep:base:${name}`,
    comment: ['To see a mark on a Namespace, or on what a deletion takes along. Nothing is deleted without it.'],
    rules,
    isClusterWide,
  };
  if (!isNamespaced || searched.length === 0 || !targets.some(({ kind }) => is(kind, 'PersistentVolumeClaim'))) return;
  yield {
    name: `kubesweep:volumes:${name}`,
    comment: ["To see a mark on a claim's volume. Volumes are in no namespace, so a Role will not do."],
    rules: grantsOn([builtInKind('PersistentVolume')], ['list', 'watch']),
    isClusterWide: true,
  };
}

function waits({ policy, targets }: Wanted): boolean {
  return expectsBlockers(
    policy,
    targets.map(({ kind }) => kind),
  );
}

export function looksInside(wanted: Wanted): boolean {
  const { spec, removals } = wanted.policy;
  // Whoever names the kinds does not want the right on all others.
  const isNarrowed = spec.cascadeKinds !== undefined && removals.size === 0;
  return wanted.lookInside ?? ((waits(wanted) && !isNarrowed) || wanted.blockers !== undefined);
}

export function blockersToPatch(wanted: Wanted): readonly Kind[] {
  if (wanted.policy.removals.size === 0) return [];
  const any = wanted.catalog.preferred.filter((kind) => kind.namespaced && supports(kind, 'list', 'patch'));
  return wanted.blockers ?? (waits(wanted) ? any.filter((kind) => !isEvent(kind)) : []);
}

export function targetsRole(wanted: Wanted): Role {
  const { policy, targets } = wanted;
  const comment = [`What the policy ${policy.name} needs on its targets.`];
  if (targets.some(({ byWildcard }) => byWildcard)) {
    comment.push(
      'Its wildcard is spelt out as the kinds served now, Secrets included. It passes over any that you',
      'take out. Print this again after installing a CRD.',
    );
  }
  const escalation = escalationBy(wanted);
  if (escalation) comment.push(`WARNING: ${escalation}.`);
  const kinds = targets.map(({ kind }) => kind);
  const onExtensions = readsExtensions(policy) ? [READ_EXTENSIONS] : [];
  const onWorkloads = grantsOn(workloadsToRead(wanted), ['list', 'watch']);
  if (onWorkloads.length > 0) comment.push(READS_WORKLOADS);
  const rules = [...onExtensions, ...onWorkloads, ...grantsOn(kinds, verbsOnTargets(policy))];
  return { name: `kubesweep:policy:${policy.name}`, comment, rules };
}

function teardownRole(policy: string, teardown: Teardown, { preferred }: Catalog): Role {
  const deletable = preferred.filter((kind) => kind.namespaced && supports(kind, 'list', 'delete'));
  const comment = [`What the teardown of the policy ${policy} deletes, and the built-in kinds that can own it.`];
  if (teardown.steps.some(coversEveryKind)) {
    comment.push('A step with no targets can meet any kind, Secrets included. Give it targets to narrow this.');
  }
  const records = teardown.steps.some((step) => namesKind(step, RELEASE)) ? [RECORD] : [];
  const rules = grantsOn([...kindsTornDown(teardown, deletable), ...records], ['list', 'watch', 'delete']);
  return { name: `kubesweep:teardown:${policy}`, comment, rules };
}

/** What a policy without `keepInUse` reads, to keep what those refer to. */
export function workloadsToRead({ policy, targets, catalog }: Wanted): Kind[] {
  if (policy.spec.keepInUse) return [];
  return [...new Set(targets.flatMap(({ kind }) => userKinds(policy, kind, catalog).builtIn))];
}

export const READS_WORKLOADS = 'It reads workloads, to keep what they refer to. With keepInUse: false it does not.';

function usesRole(policy: Policy, targets: readonly Kind[], catalog: Catalog): Role {
  const users = targets.map((target) => userKinds(policy, target, catalog));
  const watched = [...new Set(users.flatMap(({ builtIn, data }) => (data ? [...builtIn, data] : builtIn)))];
  const contents = targets.some((kind) => is(kind, 'Namespace')) ? searchableKinds(catalog, 'any') : [];
  const listed = [...new Set([...users.flatMap(({ custom }) => custom), ...contents])].filter(
    (kind) => !watched.includes(kind) && !isEvent(kind) && !ignoresUsesBy(policy, kind),
  );
  const down = usersAreDown(users.flatMap(({ unavailable }) => unavailable));
  if (down) warn(`${policy.name}: ${down.message}`);
  const all = [...watched, ...listed];
  const secrets = all.some((kind) => is(kind, 'Secret')) ? ', Secrets included' : '';
  const rules = [...grantsOn(listed, ['list']), ...grantsOn(watched, ['list', 'watch'])];
  const role = { name: `kubesweep:uses:${policy.name}`, rules, isClusterWide: true };
  if (targets.every(isLeftover)) {
    return { ...role, comment: [`Lets the policy ${policy.name} see whether what its targets name still exists.`] };
  }
  const comment = [
    `What the policy ${policy.name} reads to see what is in use. This is a wide right: it reads every object of`,
    `${all.length} kinds, ${all.filter(isCustom).length} of them custom, in every namespace${secrets}. It writes nothing.`,
    'Narrow it with ignoreUsesBy. A CRD that is installed later stops the policy until you print this again.',
  ];
  return { ...role, comment };
}
