import { is, objectName } from '../../api/kind.ts';
import { isClaim } from '../../api/volume.ts';
import type { Cascade, Sight } from '../cascade/cascade.ts';
import type { Node } from '../cascade/node.ts';
import type { Graph } from '../cascade/graph.ts';

/** What a release brought into the cluster, and its deletion or that of its Namespace leaves there. */
export function leftoversOf(cascade: Cascade, graph: Graph, sight: Sight): string[] {
  if (cascade.root.links?.release) return leftByRelease(cascade, graph, sight);
  const isLeft = ({ key, tag }: Node) => tag?.role !== 'record' && !cascade.nodes.has(key);
  const left = cascade.releases.flatMap((release) => [...graph.taggedFor(release)].filter(isLeft));
  return [...new Set(left.map((node) => objectName(node.source.kind, node)))];
}

function leftByRelease({ root, nodes, members }: Cascade, graph: Graph, { sources }: Sight): string[] {
  const { stays = [] } = root.links?.release ?? {};
  const sets = members.filter(({ source }) => is(source.kind, 'StatefulSet', 'apps'));
  const claims = [...sources]
    .flatMap((source) => (isClaim(source.kind) && sets[0] ? [...graph.within(source, root.namespace)] : []))
    .filter(
      ({ key, name }) => !nodes.has(key) && sets.some((set) => name.replace(/-\d+$/, '').endsWith(`-${set.name}`)),
    );
  const left = [...stays, ...claims.map(({ source, name }) => ({ kind: source.kind.kind, name }))];
  return left.map(({ kind, name }) => objectName({ kind }, { name }));
}
