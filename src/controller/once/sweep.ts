import { NAMESPACE } from '../../api/kind.ts';
import { reachesBeyondItsNamespaces } from '../../graph/cascade/kinds.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Freeze } from '../../policy/freeze.ts';
import { isDryRun, type Policy } from '../../policy/policy.ts';
import { until } from '../../runtime/clock.ts';
import type { Duration } from '../../runtime/duration.ts';
import type { Environment } from '../cluster-context.ts';
import { Manager } from '../manager.ts';
import { FilePolicies } from './file-policies.ts';
import { outcomeOf, type Outcome } from './outcome.ts';
import { isUnderWay } from './progress.ts';

export interface Sweep {
  readonly endedBy: 'completion' | 'timeout' | 'signal';
  readonly outcomes: readonly Outcome[];
}

/** Runs the operator itself on these policies, until nothing more can come of them. */
export async function sweepOnce(
  environment: Environment,
  { policies, freezes }: { readonly policies: readonly Policy[]; readonly freezes: readonly Freeze[] },
  timeout: Duration,
  interrupted: AbortSignal,
): Promise<Sweep> {
  const { client, settings, log } = environment;
  const deleted = new Map<string, Item[]>(policies.map(({ name }) => [name, []]));
  const keepsArchive = policies.some(({ spec }) => spec.archive && !isDryRun(spec) && !settings.dryRun);
  const manager = new Manager(environment, () => true, {
    policies: (events) => new FilePolicies(policies, events, (policy, item) => deleted.get(policy)?.push(item)),
    namespaces: namespacesOf(policies),
    keepsArchive,
    freezes,
  });

  const span = { startedAt: client.clock.now(), endsAt: client.clock.now() + timeout };
  const isOver = () =>
    manager.reconcilers.size === policies.length &&
    (!keepsArchive || (manager.cluster.collector.hasPassed && manager.cluster.holds.isIdle)) &&
    [...manager.reconcilers.values()].every((reconciler) => !isUnderWay(reconciler.facts(), span));
  const isInTime = await until(() => interrupted.aborted || isOver(), timeout);

  const endedBy = interrupted.aborted ? 'signal' : isInTime ? 'completion' : 'timeout';
  const outcomes: Outcome[] = [];
  await manager.drain(async () => {
    for (const [name, reconciler] of manager.reconcilers) {
      const { account, store } = reconciler.context;
      for (const namespace of policies.find((policy) => policy.name === name)?.exactNamespaces ?? []) {
        const isMissing =
          store.collection(NAMESPACE).synced && !store.namespace(namespace) && deleted.get(name)?.length === 0;
        if (isMissing) log.warn('the cluster has no such namespace', { policy: name, namespace });
      }
      const search = interrupted.aborted ? undefined : await account.blockerSearch();
      const ending = { deleted: deleted.get(name) ?? [], search };
      outcomes.push(await outcomeOf(name, reconciler.facts(), ending));
    }
  });
  return { endedBy, outcomes };
}

function namespacesOf(policies: readonly Policy[]): string[] | undefined {
  const needsAll = (policy: Policy) => policy.targetsNamespaces || reachesBeyondItsNamespaces(policy);
  if (policies.some((policy) => !policy.exactNamespaces || needsAll(policy))) return undefined;
  return [...new Set(policies.flatMap(({ exactNamespaces = [] }) => exactNamespaces))];
}
