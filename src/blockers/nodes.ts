import { at, listAt, textAt } from '../api/json.ts';
import { builtInKind } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { toApiError } from '../kube/errors.ts';
import { lookUp, objects } from '../kube/list.ts';
import { describeUnread } from './inventory.ts';

export const NODE = builtInKind('Node');

/** By uid, the node of each terminating Pod whose kubelet has yet to confirm. It does so by zeroing the grace period. */
export async function awaitedNodes(client: Client, namespace: string | undefined): Promise<Map<string, string>> {
  const nodes = new Map<string, string>();
  for await (const pod of objects(client, builtInKind('Pod'), { namespace, whole: true })) {
    const node = textAt(pod, 'spec', 'nodeName');
    if (node && at(pod, 'metadata', 'deletionGracePeriodSeconds')) nodes.set(pod.metadata.uid ?? '', node);
  }
  return nodes;
}

/** What is the matter with a node that a Pod waits for, as the rest of a sentence about it. */
export async function nodeTrouble(client: Client, name: string): Promise<string> {
  const silent = 'has not confirmed that the containers stopped';
  try {
    const node = await lookUp(client, NODE, { name });
    if (!node) return 'no longer exists';
    const ready = listAt(node, 'status', 'conditions').find((condition) => at(condition, 'type') === 'Ready');
    return at(ready, 'status') === 'True' ? `is Ready, but its kubelet ${silent}` : 'is not Ready';
  } catch (error) {
    return `${silent} (${describeUnread([{ kind: NODE, error: toApiError(error) }])})`;
  }
}
