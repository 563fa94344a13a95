import { at, listAt } from '../../api/json.ts';
import { builtInKind } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { lookUp } from '../../kube/list.ts';
import { describeUnread } from './inventory.ts';

export const NODE = builtInKind('Node');

export interface NodeState {
  readonly health: 'ready' | 'down' | 'unread';
  /** What is the matter if a Pod has waited too long for it, as the rest of a sentence about the node. */
  readonly detail: string;
}

export async function nodeState(client: Client, name: string): Promise<NodeState> {
  const silent = 'has not confirmed that the containers stopped';
  try {
    const node = await lookUp(client, NODE, { name });
    if (!node) return { health: 'down', detail: 'no longer exists' };
    const ready = listAt(node, 'status', 'conditions').find((condition) => at(condition, 'type') === 'Ready');
    return at(ready, 'status') === 'True'
      ? { health: 'ready', detail: `is Ready, but its kubelet ${silent}` }
      : { health: 'down', detail: 'is not Ready' };
  } catch (error) {
    return { health: 'unread', detail: `${silent} (${describeUnread([{ kind: NODE, error: toApiError(error) }])})` };
  }
}
