import { at, listAt, textAt } from '../../api/json.ts';
import { builtInKind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { summarize, type Item } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { objects } from '../../kube/list.ts';

const POD = builtInKind('Pod');
const MAX_USERS = 100;

/** What the metadata of a namespace's Pods does not tell. Only a Pod on a node holds anything, finished or not. */
export interface ScheduledPods {
  /** By uid, the node of each terminating Pod whose kubelet has yet to confirm. It does so by zeroing the grace period. */
  readonly awaitedNodes: ReadonlyMap<string, string>;
  /** By the name of a claim, the Pods that keep it from going. */
  readonly claimUsers: ReadonlyMap<string, readonly Item[]>;
}

export async function scheduledPods(client: Client, namespace: string | undefined): Promise<ScheduledPods> {
  const awaitedNodes = new Map<string, string>();
  const claimUsers = new Map<string, Item[]>();
  for await (const pod of objects(client, POD, { namespace, whole: true })) {
    const node = textAt(pod, 'spec', 'nodeName');
    if (!node) continue;
    if (at(pod, 'metadata', 'deletionGracePeriodSeconds')) awaitedNodes.set(pod.metadata.uid ?? '', node);
    for (const claim of claimsOf(pod)) {
      const users = [...(claimUsers.get(claim) ?? []), { kind: POD, summary: summarize(POD, pod) }];
      claimUsers.set(claim, users.slice(0, MAX_USERS));
    }
  }
  return { awaitedNodes, claimUsers };
}

function claimsOf(pod: KubeObject): string[] {
  return listAt(pod, 'spec', 'volumes').flatMap((volume) => {
    const generated = at(volume, 'ephemeral') ? `${pod.metadata.name}-${textAt(volume, 'name') ?? ''}` : undefined;
    return textAt(volume, 'persistentVolumeClaim', 'claimName') ?? generated ?? [];
  });
}
