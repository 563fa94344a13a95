import { at, listAt, textAt } from '../api/json.ts';
import { builtInKind } from '../api/kind.ts';
import { summarize, type Item } from '../evaluate/summary.ts';
import type { Client } from '../kube/client.ts';
import { objects } from '../kube/list.ts';

const POD = builtInKind('Pod');
const MAX_USERS = 100;

/** By the name of a claim, the Pods that keep it from going. Only a Pod on a node does, finished or not. */
export async function claimUsers(client: Client, namespace: string): Promise<Map<string, Item[]>> {
  const users = new Map<string, Item[]>();
  for await (const pod of objects(client, POD, { namespace, whole: true })) {
    if (!textAt(pod, 'spec', 'nodeName')) continue;
    for (const volume of listAt(pod, 'spec', 'volumes')) {
      const generated = at(volume, 'ephemeral') ? `${pod.metadata.name}-${textAt(volume, 'name') ?? ''}` : undefined;
      const claim = textAt(volume, 'persistentVolumeClaim', 'claimName') ?? generated;
      if (claim === undefined) continue;
      users.set(claim, [...(users.get(claim) ?? []), { kind: POD, summary: summarize(POD, pod) }].slice(0, MAX_USERS));
    }
  }
  return users;
}
