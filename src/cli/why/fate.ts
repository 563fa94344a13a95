import { objectName } from '../../api/kind.ts';
import { earliest } from '../../graph/cascade/lineage.ts';
import type { Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { Answer } from './answer.ts';

/** The first deletion that removes the object, over all policies. */
export function fateOf({ deadline, along, around }: Answer): { deleteAt: Instant; with?: string } | undefined {
  return earliest([
    deadline && { deleteAt: deadline.deleteAt },
    along.first && { deleteAt: along.first.deleteAt, with: objectName(along.first.root, along.first.root) },
    around && { deleteAt: around.deleteAt, with: 'its Namespace' },
  ]);
}

/** Of an object that is not terminating. */
export function describeFate(answer: Answer): string {
  const { reports, along, policyGap, now } = answer;
  const fate = fateOf(answer);
  if (fate) {
    const when = fate.deleteAt > now ? `goes at ${formatTime(fate.deleteAt)}` : 'is due to go';
    return fate.with ? `${when}, with ${fate.with}` : when;
  }
  if (answer.hold?.until) return 'is held';
  if (policyGap || along.doubts.length > 0) return 'is not terminating, and whether it will go is not known';
  const isUnsettled = reports.some(
    (report) => report.matched && report.acts && report.state !== 'kept' && report.dueAt,
  );
  return isUnsettled ? 'has a deadline, but no time of deletion' : 'is not being deleted';
}
