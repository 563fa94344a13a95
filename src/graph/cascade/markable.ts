import { is, isBuiltIn, type Named, resourceName } from '../../api/kind.ts';
import { extensionOf, isRelease } from '../../api/release.ts';
import { EXTENSION } from '../../policy/evaluate/extension.ts';
import { isApplication } from '../../policy/evaluate/gitops.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Cascade, Sight } from './cascade.ts';
import type { Node } from './node.ts';

/** An object on which the `admin` of a namespace can put a mark that postpones another. */
export interface Markable extends Named {
  /** Its kind as kubectl takes it. */
  readonly resource: string;
  /** It is a ConfigMap that may have to be made first. */
  readonly isMissing?: boolean;
}

/** The role `admin` may write these, and no controller makes them anew. */
const KINDS = ['Deployment', 'StatefulSet', 'CronJob', 'Service', 'PersistentVolumeClaim', 'ConfigMap'];

/** Nothing if the object itself will do, or nothing else would. */
export function markableFor(
  { kind, summary }: Item,
  cascade: Cascade | undefined,
  sight: Sight | undefined,
): Markable | undefined {
  const isNamespace = is(kind, 'Namespace');
  if (!isNamespace && !isRelease(kind) && !isApplication(kind)) return undefined;
  const members = cascade?.members ?? [];
  const readsConfigMaps = !sight?.isWaived && [...(sight?.sources ?? [])].some((one) => is(one.kind, 'ConfigMap'));
  if (isRelease(kind) || (isNamespace && readsConfigMaps)) {
    const place = isNamespace ? { namespace: summary.name, name: EXTENSION } : extensionOf(summary);
    const isThere = members.some(({ source, name }) => name === place.name && is(source.kind, 'ConfigMap'));
    return { ...place, resource: 'configmaps', isMissing: !isThere };
  }
  const fits = (wanted: string) => (node: Node) =>
    node.source.kind.kind === wanted && isBuiltIn(node.source.kind) && node.owners.length === 0;
  const [member] = KINDS.flatMap((wanted) => members.find(fits(wanted)) ?? []);
  return member && { namespace: member.namespace, name: member.name, resource: resourceName(member.source.kind) };
}
