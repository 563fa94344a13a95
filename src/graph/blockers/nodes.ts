import { at, listAt } from '../../api/json.ts';
import { builtInKind } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { lookUp } from '../../kube/list.ts';
import { describeUnread } from './inventory.ts';

export const NODE = builtInKind('Node');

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
