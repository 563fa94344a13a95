import { parsePolicyKey, TENANT_ACCOUNT } from '../../api/cleanup-policy.ts';
import { at, listAt } from '../../api/json.ts';
import { builtInKind, listKinds, type Kind } from '../../api/kind.ts';
import { storedKind } from '../../api/release.ts';
import { isAlwaysSearched } from '../../graph/cascade/kinds.ts';
import { searchableKinds } from '../../graph/contents/reader.ts';
import type { Client } from '../../kube/client.ts';
import { create } from '../../kube/write/records.ts';
import { allows, grantsOn, verbsOnTargets, type Grant } from '../../policy/rights.ts';
import { warn } from '../terminal.ts';
import { commented, boundRole } from './manifests.ts';
import {
  blockersToPatch,
  looksInside,
  memberKinds,
  READS_WORKLOADS,
  searchFor,
  workloadsToRead,
  type Wanted,
} from './roles.ts';

const RULES_REVIEW = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SelfSubjectRulesReview',
  plural: 'selfsubjectrulesreviews',
};

/** The ServiceAccount of a namespace's policies, and the Role and binding for one of them. */
export async function tenantManifests(client: Client, namespace: string, wanted: Wanted): Promise<string[]> {
  const { policy, targets, catalog } = wanted;
  const holds = await rightsHeld(client, namespace);
  const verbs = verbsOnTargets(policy);
  const granted = targets.filter(({ kind, byWildcard }) => !byWildcard || holds(kind, verbs));
  const kinds = granted.map(({ kind }) => kind);
  const unheld = kinds.filter((kind) => !holds(kind, verbs));
  if (unheld.length > 0) {
    warn(
      `${policy.name}: Kubernetes lets you grant only what you hold, and you may not ${verbs.join(', ')} ${listKinds(unheld)}`,
    );
  }
  const searched = searchFor(wanted).kinds.filter(
    (kind) => !kinds.includes(kind) && holds(kind, ['list']) && (isAlwaysSearched(kind) || wanted.lookInside !== false),
  );
  const inside = looksInside(wanted) ? searchableKinds(catalog, namespace).filter((kind) => holds(kind, ['list'])) : [];
  // One that the user may not grant would have the whole Role refused.
  const needed = workloadsToRead({ ...wanted, targets: granted });
  const workloads = needed.filter((kind) => holds(kind, ['list', 'watch']));
  const unreadable = needed.filter((kind) => !workloads.includes(kind));
  if (unreadable.length > 0) {
    warn(`${policy.name}: it needs keepInUse: false, since you may not list and watch ${listKinds(unreadable)}`);
  }
  const blockers = blockersToPatch(wanted).filter((kind) => holds(kind, ['patch']));
  const members = memberKinds(wanted).filter((kind) => holds(kind, ['watch', 'delete']));
  const channels = policy.spec.notify?.map(({ channel }) => channel) ?? [];
  const rules: Grant[] = [
    ...grantsOn(kinds, verbs),
    ...grantsOn(workloads, ['list', 'watch']),
    ...grantsOn(
      [...searched, ...inside].filter((kind) => kind.namespaced && !workloads.includes(kind)),
      ['list'],
    ),
    ...grantsOn(blockers, ['patch']),
    ...grantsOn(members, ['watch', 'delete']),
    ...(policy.warnBefore ? grantsOn([builtInKind('Event')], ['create']) : []),
    ...(channels.length > 0
      ? [{ apiGroups: [''], resources: ['secrets'], resourceNames: channels, verbs: ['get'] }]
      : []),
  ];
  const comment = [
    `What the policy ${policy.name} needs.`,
    targets.some(({ byWildcard }) => byWildcard) &&
      'Its wildcard is spelt out as the kinds that you may delete now. It passes over any that you take out.',
    workloads.length > 0 && READS_WORKLOADS,
    searched.length > 0 &&
      'It lists the kinds that a deletion can take along, as far as you may. cascadeKinds sets which.',
    inside.length > 0 && 'It lists every kind that you may, to name blockers. Leave that out with --no-look-inside.',
    members.length > 0 && 'It deletes the members of a Helm release, of any kind that you may.',
    blockers.length > 0 && 'It patches blockers, to remove the listed finalizers. Narrow that with --blocker KIND.',
  ].filter((line) => typeof line === 'string');

  const account = { name: TENANT_ACCOUNT, namespace };
  const purpose =
    'Every policy of this namespace acts as this account, so each has the rights of all. It needs no token.';
  return [
    commented([purpose], {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: account,
      automountServiceAccountToken: false,
    }),
    boundRole(namespace, { name: `kubesweep:tenant:${parsePolicyKey(policy.name).name}`, comment, rules }, account),
  ];
}

/** What the user may do in a namespace, and so may grant. The review is a question, and stores nothing. */
async function rightsHeld(client: Client, namespace: string) {
  const review = await create(client, RULES_REVIEW, { metadata: {}, spec: { namespace } });
  const rules = listAt(review, 'status', 'resourceRules');
  const mayDelete = rules.some((rule) => listAt(rule, 'verbs').some((verb) => verb === 'delete' || verb === '*'));
  // An authorizer other than RBAC cannot say what it allows.
  const isKnown = at(review, 'status', 'incomplete') !== true || mayDelete;
  return (kind: Kind, verbs: readonly string[]) =>
    !isKnown || verbs.every((verb) => allows(rules, storedKind(kind), verb));
}
