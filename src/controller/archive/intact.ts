import type { ContentsHeader } from '../../archive/format.ts';
import type { Contents } from '../../graph/contents/reader.ts';
import { planSteps } from '../../graph/teardown/steps.ts';
import type { Teardown } from '../../policy/teardown.ts';
import { DAY, type Instant } from '../../runtime/duration.ts';
import type { Deletion } from '../delete/deletion.ts';

/** A teardown that has left no trace for this long was stopped. */
const OVER_AFTER = DAY;

/** The latest copy of a Namespace that a policy with a teardown has made. */
export interface EarlierCopy {
  readonly time: Instant;
  readonly intact: ContentsHeader['intact'];
}

/**
 * Says which files of a record show a Namespace as it was before its teardown. Finalizers change what is left, so once
 * the first DELETE has left, each copy repeats what the one before it said. Status may not have had the time to record that.
 */
export function intactFor(
  { view, entry, summary, permit }: Deletion,
  teardown: Teardown,
  { earlier, hasBegun, time }: { earlier: EarlierCopy | undefined; hasBegun: boolean; time: Instant },
): ContentsHeader['intact'] {
  const { contents } = permit.inspection ?? {};
  if (earlier && hasBegun) return earlier.intact;
  if (earlier && contents && hasLostItsFirst(earlier, contents)) {
    const { at = earlier.time, version = summary.resourceVersion } = earlier.intact ?? {};
    // To mark or extend a Namespace stops its teardown. The next one is a new beginning.
    const wasStopped = version !== summary.resourceVersion || view.dueAt(entry) > at || time - at > OVER_AFTER;
    if (!wasStopped || contents.objects.some((one) => one.summary.termination)) return earlier.intact;
  }
  const inOrder = contents ? planSteps(teardown, contents).flatMap(({ objects }) => objects) : [];
  const firstToGo = inOrder.find((one) => !one.summary.termination)?.summary.uid;
  return { at: time, version: summary.resourceVersion, ...(firstToGo && { firstToGo }) };
}

/** A copy that does not say which was to go first may have had its DELETE too. */
function hasLostItsFirst({ intact }: EarlierCopy, { objects }: Contents): boolean {
  if (intact && intact.firstToGo === undefined) return false;
  return !objects.some(({ summary }) => summary.uid === intact?.firstToGo && !summary.termination);
}
