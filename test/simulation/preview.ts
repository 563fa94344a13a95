import { isDeepStrictEqual } from 'node:util';
import { policyKey } from '../../src/api/cleanup-policy.ts';
import { Client } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { compileStored } from '../../src/policy/policy.ts';
import { plansOf } from '../../src/preview/preview.ts';
import { Snapshot } from '../../src/preview/snapshot.ts';
import { protectedNamespaces } from './operator.ts';
import { isActive, POLICY_KINDS, shownReason } from './oracle.ts';
import { MemoryTransport } from './transport.ts';

/**
 * Runs `plan` on the cluster as it is, over a connection that meets no fault. Gives the first way in which it differs
 * from what an operator at rest has done and reported, or undefined.
 */
export async function disagreementWithPlan(server, clock, figures) {
  const client = new Client(new MemoryTransport(server, clock));
  const discovery = new Discovery(client);
  const stored = server.store.all().filter(({ kind }) => POLICY_KINDS.includes(kind));
  // A plan reads with the user's rights, and knows nothing of what the operator was refused or has seen come back.
  const comparable = stored.filter(
    (policy) =>
      ['Active', 'Halted', 'Frozen', 'DryRun'].includes(shownReason(policy)) && !policy.status.keptBy?.Recreated,
  );
  const snapshot = new Snapshot(client, discovery, await discovery.read(), () => undefined).remember(stored);
  const policies = comparable.map((policy) => compileStored(policy).policy);
  const plans = await plansOf(
    { snapshot, protectedNamespaces, stored, leaders: [], readAt: clock.now },
    policies,
    false,
  );

  for (const [index, policy] of comparable.entries()) {
    const [name, plan] = [policyKey(policy.metadata), plans[index]];
    if (plan.problem) continue;
    figures.add('plans compared');
    // Status can lag behind a Namespace's contents, which the operator reads again only before it acts.
    const difference = !policies[index].targetsNamespaces && differenceFromStatus(plan, policy);
    if (difference) return `the plan of ${name} ${difference}`;
    if (!isActive(policy.spec) || shownReason(policy) === 'Halted') continue;
    const next = [...plan.objects()].find(
      ({ state, deleteAt }) => state === 'due' && Date.parse(deleteAt) <= clock.now,
    );
    if (next) return `the plan of ${name} deletes ${next.name} now, and the operator does not`;
  }
  return undefined;
}

function differenceFromStatus({ counts, notes }, policy) {
  const [planned, reported] = [counts, policy.status].map(summed);
  if (!isDeepStrictEqual(planned, reported)) {
    return `has ${JSON.stringify(planned)}, and its status ${JSON.stringify(reported)}`;
  }
  const [halts, reason] = [notes.some((note) => note.includes('would halt')), shownReason(policy)];
  return reason === (halts ? 'Active' : 'Halted') && `${halts ? 'halts' : 'does not halt'}, and it is ${reason}`;
}

/** A plan sends no DELETE, so what was refused is due there. */
function summed({ waiting, kept, due, failed, pending, stuck }) {
  return { waiting, kept, due: due + failed, terminating: pending + stuck };
}
