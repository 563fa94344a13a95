import { resourceName, type Kind, type Named } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import { nameSelector, objects, type ListOptions } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';

/** Up to this many are asked for one by one, since their namespace may hold very many of their kind. */
const FEW = 10;

/** Those of these objects that are there. It needs only the right to list. */
export async function* objectsAmong(
  client: Client,
  kind: Kind,
  wanted: readonly Named[],
  options: Pick<ListOptions, 'whole' | 'exact'> = {},
): AsyncGenerator<ApiObject> {
  const byNamespace = new Map<string | undefined, Set<string>>();
  for (const { namespace, name } of wanted) {
    byNamespace.set(namespace, (byNamespace.get(namespace) ?? new Set()).add(name));
  }
  for (const [namespace, names] of byNamespace) {
    const selectors = names.size > FEW ? [undefined] : [...names].map(nameSelector);
    for (const fieldSelector of selectors) {
      for await (const object of objects(client, kind, { ...options, namespace, fieldSelector })) {
        if (names.has(object.metadata.name)) yield object;
      }
    }
  }
}

/** Keeps the order in which the kinds first occur. */
export function byKind<One>(all: readonly One[], kindOf: (one: One) => Kind): [Kind, One[]][] {
  const groups = new Map<string, [Kind, One[]]>();
  for (const one of all) {
    const kind = kindOf(one);
    if (!groups.get(resourceName(kind))?.[1].push(one)) groups.set(resourceName(kind), [kind, [one]]);
  }
  return [...groups.values()];
}
