import { NAMESPACE } from '../../api/kind.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Freeze } from '../../policy/freeze.ts';
import type { Policy } from '../../policy/policy.ts';
import { monotonic, sleep } from '../../runtime/clock.ts';
import type { Duration } from '../../runtime/duration.ts';
import { Manager } from '../manager.ts';
import { writesNothing, type Environment } from '../environment.ts';
import { FilePolicies } from './file-policies.ts';
import { outcomeOf, type Outcome } from './outcome.ts';
import { isUnderWay } from './progress.ts';

const LOOK_EVERY = 100;
/** One part hands work to the next through a timer, so a single quiet moment proves nothing. */
const QUIET_LOOKS = 4;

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
  const keepsArchive = policies.some(({ spec }) => spec.archive && !writesNothing(spec, settings));
  const manager = new Manager(environment, () => true, {
    policies: (events) => new FilePolicies(policies, events),
    namespaces: namespacesOf(policies),
    keepsArchive,
    freezes,
    confirmedGone: (policy, item) => deleted.get(policy)?.push(item),
  });

  const span = { startedAt: client.clock.now(), endsAt: client.clock.now() + timeout };
  const isBusy = () =>
    manager.reconcilers.size < policies.length ||
    [...manager.reconcilers.values()].some(
      (reconciler) => isUnderWay(reconciler.facts(), span) || (keepsArchive && !reconciler.cluster.collector.hasPassed),
    );
  let quiet = 0;
  for (const end = monotonic.now() + timeout; quiet < QUIET_LOOKS && monotonic.now() < end && !interrupted.aborted;) {
    await sleep(LOOK_EVERY, interrupted);
    quiet = isBusy() ? 0 : quiet + 1;
  }

  const endedBy = interrupted.aborted ? 'signal' : quiet > 0 ? 'completion' : 'timeout';
  const outcomes: Outcome[] = [];
  await manager.drain(async () => {
    for (const [name, reconciler] of manager.reconcilers) {
      const { access } = reconciler.cluster;
      const { store } = access.informers;
      for (const namespace of policies.find((policy) => policy.name === name)?.exactNamespaces ?? []) {
        const isMissing =
          store.collection(NAMESPACE).synced && !store.namespace(namespace) && deleted.get(name)?.length === 0;
        if (isMissing) log.warn('the cluster has no such namespace', { policy: name, namespace });
      }
      const search = interrupted.aborted ? undefined : await access.blockerSearch();
      const ending = { deleted: deleted.get(name) ?? [], search };
      outcomes.push(await outcomeOf(name, reconciler.facts(), ending));
    }
  });
  return { endedBy, outcomes };
}

function namespacesOf(policies: readonly Policy[]): string[] | undefined {
  if (policies.some((policy) => !policy.exactNamespaces || policy.targetsNamespaces)) return undefined;
  return [...new Set(policies.flatMap(({ exactNamespaces = [] }) => exactNamespaces))];
}
