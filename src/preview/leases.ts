import { policyKey, POLICY_SELECTOR } from '../api/cleanup-policy.ts';
import { at, textAt } from '../api/json.ts';
import { builtInKind, CLEANUP_POLICY, NAMESPACED_POLICY, type Kind } from '../api/kind.ts';
import { valueOf } from '../api/labels.ts';
import type { KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import { objects } from '../kube/list.ts';
import { SECOND, type Instant } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';

/** An operator that runs with `--leader-elect`, or once did, as its Lease shows it. */
export interface Leader {
  readonly isAlive: boolean;
  readonly renewedAt: Instant;
  runs(policy: string): boolean;
}

/** Empty if the Leases cannot be read. */
export async function leadersIn(client: Client, namespace: string): Promise<Leader[]> {
  const leaders: Leader[] = [];
  try {
    for await (const lease of objects(client, builtInKind('Lease'), { namespace, whole: true })) {
      if (/^kubesweep(-[0-9a-f]{10})?$/.test(lease.metadata.name)) leaders.push(await leaderOf(client, lease));
    }
    return leaders;
  } catch {
    return [];
  }
}

async function leaderOf(client: Client, lease: KubeObject): Promise<Leader> {
  const renewedAt = parseTime(at(lease, 'spec', 'renewTime')) ?? 0;
  const lasts = Number(at(lease, 'spec', 'leaseDurationSeconds')) * SECOND;
  const isAlive = Boolean(textAt(lease, 'spec', 'holderIdentity')) && client.clock.now() < renewedAt + lasts;
  const labelSelector = valueOf(lease.metadata.annotations, POLICY_SELECTOR);
  if (!labelSelector) return { isAlive, renewedAt, runs: () => true };
  const names = new Set<string>();
  const read = async (kind: Kind) => {
    for await (const { metadata } of objects(client, kind, { labelSelector })) names.add(policyKey(metadata));
  };
  await read(CLEANUP_POLICY);
  await read(NAMESPACED_POLICY).catch(() => undefined);
  return { isAlive, renewedAt, runs: (policy) => names.has(policy) };
}
