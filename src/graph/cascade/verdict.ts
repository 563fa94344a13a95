import { LOOK_INSIDE } from '../../api/cleanup-policy.ts';
import { is, type Kind, NAMESPACE, namespaceOf, objectName } from '../../api/kind.ts';
import type { KeptReason } from '../../api/status.ts';
import type { Kept } from '../../decide/protections.ts';
import type { Deadline } from '../../policy/evaluate/deadline.ts';
import { EXTENSION } from '../../policy/evaluate/extension.ts';
import { isApplication } from '../../policy/evaluate/gitops.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { isOutOfBounds, type Scope } from '../../policy/evaluate/scope.ts';
import type { Instant } from '../../runtime/duration.ts';
import { objectionsToRelease } from '../releases/objections.ts';
import type { User } from '../uses/reference.ts';
import { describeUse } from '../uses/use.ts';
import { ignoresByName, isWorkload, liesBesideWorkloads } from '../uses/users.ts';
import { isInEveryNamespace } from '../uses/well-known.ts';
import type { Cascade, Sight } from './cascade.ts';
import type { Graph } from './graph.ts';
import type { Node } from './node.ts';

export interface KeptByCascade extends Kept {
  /** The kind of the member that keeps it. */
  readonly by?: Kind;
  /** Present if the reason is InUse. */
  readonly user?: User;
}

/** What the objects that a deletion takes along say against it. */
export interface Verdict {
  readonly kept: KeptByCascade | undefined;
  readonly until: Deadline | undefined;
  /** It rests on something of which the graph hears nothing, such as the fate of another owner, or a waiver. */
  readonly isProvisional: boolean;
}

/** A cascade, and all that it is judged by. */
export interface Case {
  readonly cascade: Cascade;
  readonly scope: Scope;
  readonly graph: Graph;
  readonly sight: Sight;
  readonly hasKeepMark: (namespace: string) => boolean;
  readonly now: Instant;
}

/** Says why one member keeps the root, as the rest of a sentence about that member. */
type Objection = (member: Node, given: Case) => string | false | undefined;

/** Strongest first. */
const objections: readonly (readonly [KeptReason, Objection])[] = [
  ['KeepMark', ({ holds }) => holds?.keepMark && `carries ${holds.keepMark}`],
  ['KeepMark', inMarkedNamespace],
  ['Protected', inProtectedNamespace],
  ['Protected', ({ holds }) => holds?.isOwn && 'is a CRD, a record or a channel of kubesweep'],
  ['Protected', ({ holds }) => holds?.isHeldVolume && 'is a held volume'],
  ['GitOpsManaged', managedByGitOps],
  ['Unreadable', unreadableMark],
];

const STRONGEST_FIRST: readonly KeptReason[] = [
  'KeepMark',
  'Protected',
  'GitOpsManaged',
  'InUse',
  'WouldOrphan',
  'DeleteHooks',
  'Unreadable',
];

export function verdictOn(given: Case): Verdict {
  const { cascade, scope } = given;
  const { members } = cascade;
  const settings = destinationsOf(given);
  let kept: KeptByCascade | undefined;
  for (const found of [
    ...membersThatKeep(members, given),
    ...usesOf(members, given),
    ...doubtsOn(settings, given),
    ...objectionsToRelease(cascade.root, scope.policy, given.sight),
  ]) {
    if (!kept || precedes(found, kept)) kept = found;
  }
  let until: Deadline | undefined;
  for (const node of [...members, ...settings]) {
    const asked = node.holds?.until;
    if (asked && asked.at > (until?.at ?? -Infinity)) until = { ...asked, markOn: nameOf(node) };
  }
  const isWaitingForHook = kept?.reason === 'GitOpsManaged' && members.some(({ holds }) => holds?.hookRunsUntil);
  const hasOtherUses = kept?.reason === 'InUse' && !scope.policy.spec.keepInUse;
  return {
    kept,
    until,
    isProvisional: cascade.hasSharedDependent || cascade.unread.size > 0 || isWaitingForHook || hasOtherUses,
  };
}

function* membersThatKeep(members: readonly Node[], given: Case): Generator<KeptByCascade> {
  for (const member of members) {
    if (!member.holds && otherNamespaceOf(member, given) === undefined) continue;
    for (const [reason, objection] of objections) {
      const why = objection(member, given);
      if (!why) continue;
      yield { state: 'kept', reason, detail: sentence(member, why, given), by: member.source.kind };
      break;
    }
  }
}

function sentence(node: Node, why: string, { cascade: { root } }: Case): string {
  if (node === root) return `it ${why}`;
  const isInside = is(root.source.kind, 'Namespace') && node.namespace === root.name;
  return `${nameOf(node)} ${isInside ? 'inside it' : 'would go with it, and'} ${why}`;
}

/** The root's own namespace is judged with the root. */
function otherNamespaceOf(member: Node, { cascade: { root } }: Case): string | undefined {
  const namespace = namespaceOf(member.source.kind, member);
  return namespace === namespaceOf(root.source.kind, root) ? undefined : namespace;
}

function inMarkedNamespace(member: Node, given: Case) {
  const namespace = otherNamespaceOf(member, given);
  return namespace !== undefined && given.hasKeepMark(namespace) && `its namespace carries ${KEEP}`;
}

function inProtectedNamespace(member: Node, given: Case) {
  const { scope } = given;
  if (is(member.source.kind, 'Namespace')) {
    return (member.name === 'default' || scope.protectedNamespaces.matches(member.name)) && 'is protected';
  }
  const namespace = otherNamespaceOf(member, given);
  return namespace !== undefined && isOutOfBounds(scope, namespace) && 'its namespace is protected';
}

function managedByGitOps({ key, holds }: Node, { scope, cascade, now }: Case) {
  const { gitOps, hookRunsUntil } = holds ?? {};
  if (!gitOps || scope.policy.spec.includeGitOpsManaged) return undefined;
  if (gitOps === 'Argo CD' && isApplication(scope.kind) && cascade.deployed.has(key)) return undefined;
  if (hookRunsUntil === undefined) return `is managed by ${gitOps}; see includeGitOpsManaged`;
  return !(now > hookRunsUntil) && 'is a PostDelete hook of Argo CD, which is given an hour to run';
}

function unreadableMark({ holds }: Node) {
  return !holds?.keepMark && holds?.unreadable && `has a mark that cannot be read: ${holds.unreadable}`;
}

/** The uses that the graph alone can show. Workloads outside the cascade take an inspection. */
function* usesOf(members: readonly Node[], given: Case): Generator<KeptByCascade> {
  const { cascade, scope } = given;
  const { keepInUse } = scope.policy.spec;
  if (keepInUse === false) return;
  for (const node of cascade.nodes.values()) if (is(node.source.kind, 'Namespace')) yield* callersInto(node, given);
  for (const member of keepInUse ? members : []) {
    const { kind } = member.source;
    const user = { kind, namespace: member.namespace, name: member.name, field: '' };
    if (is(scope.kind, 'Namespace') && member.namespace === cascade.root.name) {
      // Only a kind that is named does not count, and never one that a wildcard covers.
      if (ignoresByName(scope.policy, kind) || isInEveryNamespace(kind, member)) continue;
      yield { state: 'kept', reason: 'InUse', detail: describeUse({ user }), user };
    } else if (liesBesideWorkloads(kind) || isWorkload(kind)) {
      if (is(scope.kind, 'Namespace')) continue;
      yield { state: 'kept', reason: 'InUse', detail: `it owns ${nameOf(member)}, which would go with it`, user };
    }
  }
}

/** A webhook without its backend can stop every write in the cluster. */
function* callersInto({ name: namespace }: Node, { cascade, graph, sight }: Case): Generator<KeptByCascade> {
  for (const caller of graph.callersInto(namespace)) {
    if (cascade.nodes.has(caller.key) || !sight.sources.has(caller.source)) continue;
    const names = new Set(caller.links?.backends?.flatMap((one) => (one.namespace === namespace ? one.name : [])));
    const services = [...sight.sources].filter(({ kind }) => is(kind, 'Service'));
    const [held] =
      services.length === 0 ? names : services.flatMap((one) => namesIn(graph.within(one, namespace, names)));
    if (held === undefined) continue;
    const detail = `${nameOf(caller)} would stay behind without its Service ${namespace}/${held}`;
    const user = { kind: caller.source.kind, name: caller.name, field: '' };
    yield { state: 'kept', reason: 'InUse', detail, user };
  }
}

function namesIn(nodes: Iterable<Node>): string[] {
  return [...nodes].map(({ name }) => name).sort();
}

function* doubtsOn(settings: readonly Node[], given: Case): Generator<Kept> {
  const unreadable = (detail: string): Kept => ({ state: 'kept', reason: 'Unreadable', detail });
  for (const node of settings) {
    const why = unreadableMark(node);
    if (why) yield unreadable(`${nameOf(node)}, at its destination, ${why}`);
  }
  for (const [node, why] of given.sight.isWaived ? [] : given.cascade.unread) {
    yield unreadable(`${sentence(node, why, given)}, where no mark can be seen; ${LOOK_INSIDE}=optional waives that`);
  }
}

const EXTENSIONS: ReadonlySet<string> = new Set([EXTENSION]);

/** People extend a preview by its Namespace, so the times there hold for the Applications that deploy to it. */
function destinationsOf({ cascade, graph, sight }: Case): Node[] {
  const found: Node[] = [];
  for (const { links } of cascade.nodes.values()) {
    const namespace = links?.destination === undefined ? undefined : graph.container(NAMESPACE, links.destination);
    if (!namespace || namespace === cascade.root) continue;
    const configMaps = [...sight.sources].filter(({ kind }) => is(kind, 'ConfigMap'));
    found.push(namespace, ...configMaps.flatMap((source) => [...graph.within(source, namespace.name, EXTENSIONS)]));
  }
  return found;
}

function nameOf(node: Node): string {
  return objectName(node.source.kind, node);
}

/** Objects arrive in any order, and the answer should not depend on that. */
function precedes(a: Kept, b: Kept): boolean {
  return a.reason === b.reason
    ? a.detail < b.detail
    : STRONGEST_FIRST.indexOf(a.reason) < STRONGEST_FIRST.indexOf(b.reason);
}
