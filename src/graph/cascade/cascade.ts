import { is, namespaceOf, objectName } from '../../api/kind.ts';
import type { Propagation } from '../../api/schema.ts';
import type { KeptReason } from '../../api/status.ts';
import type { Kept } from '../../decide/protections.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { isOutOfBounds } from '../../policy/evaluate/scope.ts';
import type { Graph } from './graph.ts';
import type { Postponement } from './holds.ts';
import { containerKey, type Node, type Source } from './node.ts';
/** The object that a policy would delete. */
export interface Root {
  readonly scope: Scope;
  readonly name: string;
  readonly key: string;
  readonly propagation: Propagation;
}

/** What is known beside the graph. */
export interface Surroundings {
  readonly searches: (source: Source) => boolean;
  /** An owner outside the cascade is known to be there, and nothing is about to delete it. */
  readonly willStay: (owner: string, dependent: Node) => boolean;
  readonly hasKeepMark: (namespace: string) => boolean;
}

/** What the objects that a deletion takes along say against it. */
export interface Verdict {
  readonly kept: Kept | undefined;
  readonly until: Postponement | undefined;
  /** It rests on something of which the graph hears nothing: the fate of another owner, or discovery. */
  readonly isProvisional: boolean;
}

const STRONGEST_FIRST: readonly KeptReason[] = ['KeepMark', 'Protected', 'GitOpsManaged', 'Unreadable'];

/** Each object that deleting the root removes, once. A circle of owners ends. */
export function* cascadeOf(root: Root, graph: Graph, { searches, willStay }: Surroundings): Generator<Node> {
  const container = containerKey(root.scope.kind, root.name);
  // By key, whether its dependents are orphaned.
  const taken = new Map([[root.key, root.propagation === 'Orphan']]);
  if (container) taken.set(container, true);
  for (const [key, orphans] of taken) {
    for (const node of graph.below(key)) {
      if (taken.has(node.key) || !searches(node.source)) continue;
      const outlasts = () => orphans || node.owners.some((owner) => !taken.has(owner) && willStay(owner, node));
      if (!node.containers.includes(key) && outlasts()) continue;
      taken.set(node.key, node.orphans);
      const own = containerKey(node.source.kind, node.name);
      if (own) taken.set(own, true);
      yield node;
    }
  }
}

/** Nothing if the cascade holds nothing back. */
export function verdictOn(root: Root, graph: Graph, surroundings: Surroundings): Verdict | undefined {
  let kept: Kept | undefined;
  let until: Postponement | undefined;
  let isProvisional = false;
  for (const node of cascadeOf(root, graph, surroundings)) {
    const [found, asked] = [keeps(node, root, surroundings), node.holds?.until];
    if (found && (!kept || precedes(found, kept))) kept = found;
    if (asked && asked.at > (until?.at ?? -Infinity)) {
      until = { at: asked.at, cause: `${asked.cause} on ${nameOf(node)}` };
    }
    isProvisional ||= node.owners.length > 1;
  }
  return (kept ?? until) && { kept, until, isProvisional };
}

function keeps(node: Node, { scope, name }: Root, { hasKeepMark }: Surroundings): Kept | undefined {
  const [{ holds }, namespace] = [node, namespaceOf(node.source.kind, node)];
  const kept = (reason: KeptReason, why: string): Kept => {
    return { state: 'kept', reason, detail: `${nameOf(node)} would go with it, and ${why}` };
  };
  // The inspection of a Namespace judges its contents for all else, and in every kind.
  const isInspected = is(scope.kind, 'Namespace') && namespace === name;
  if (!isInspected) {
    const elsewhere = scope.kind.namespaced ? undefined : namespace;
    if (holds?.keepMark) return kept('KeepMark', `carries ${holds.keepMark}`);
    if (elsewhere && hasKeepMark(elsewhere)) return kept('KeepMark', `its namespace carries ${KEEP}`);
    if (elsewhere && isOutOfBounds(scope, elsewhere)) return kept('Protected', 'its namespace is protected');
    if (holds?.isOwn) return kept('Protected', 'is a record or a channel of kubesweep');
    const tool = scope.policy.spec.includeGitOpsManaged ? undefined : holds?.gitOps;
    if (tool) return kept('GitOpsManaged', `${tool} manages it; see includeGitOpsManaged`);
  }
  const unreadable = holds?.keepMark ? undefined : holds?.unreadable;
  return unreadable === undefined ? undefined : kept('Unreadable', `has a mark that cannot be read: ${unreadable}`);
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
