import { resourceName } from '../api/kind.ts';
import { decide } from '../decide/decide.ts';
import { isDryRun } from '../policy/policy.ts';
import { SECOND } from '../runtime/duration.ts';
import { SAME_TIME } from './fates.ts';
import { DEFERRED, TO_DELETE } from './phase.ts';
import type { Store } from './store.ts';
import type { Entry, View } from './view.ts';

/** A policy with `archive` that is about to delete this object, some of what goes with it, or something that takes it along. */
export function archivingRivalOf(store: Store, view: View, entry: Entry): string | undefined {
  const { cascades } = store;
  const { tenant } = view.scope.policy;
  const rivals = cascades.views.filter(({ scope: { policy } }) => policy.spec.archive && !isDryRun(policy.spec));
  if (rivals.length === 0 || tenant !== undefined) return undefined;

  const node = cascades.nodeFor(view, entry.summary);
  const taken = [...(cascades.cascadeOf(view, entry)?.nodes.values() ?? [node])];
  const above = cascades.graph.above(node);
  const rival = rivals.find((other) => {
    const collection = store.collectionOf(other);
    const parts = taken.filter(({ source }) => resourceName(source.kind) === resourceName(collection.kind));
    // It has come with this policy, and has yet to see the objects.
    if (parts.length > 0 && !other.listed && !other.error) return true;
    const takesIt = (one: Entry | undefined) =>
      one && goesNow(other, one) && cascades.cascadeOf(other, one)?.nodes.has(node.key);
    return (
      parts.some(({ namespace, key }) => goesNow(other, collection.findByKey(namespace, key))) ||
      [...above].some(([key, home]) => takesIt(collection.findByKey(home, key)))
    );
  });
  return rival?.scope.policy.name;
}

/** A copy that fails must not let the object go without one, so that counts too. */
function goesNow(view: View, entry: Entry | undefined): boolean {
  if (entry && view.has(entry, DEFERRED)) return true;
  const [subject, facts] = [entry && view.has(entry, TO_DELETE) && view.subjectOf(entry), view.facts?.()];
  if (!entry || !subject || !facts) return false;
  const decision = decide(subject, facts);
  if (decision.is !== 'delete' && decision.reason !== 'Syncing' && decision.reason !== 'ArchiveFailed') return false;
  const [{ schedule }, now] = [facts.policy, facts.clock.now()];
  if (!schedule) return true;
  const { mayBeUnderWay, lastStartedAt = -Infinity } = facts.sweeps;
  const isInSweep = mayBeUnderWay && view.dueAt(entry) < lastStartedAt + SECOND;
  return isInSweep || schedule.next(now - SAME_TIME) <= now;
}
