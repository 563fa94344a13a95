import { resourceName, type Kind } from '../../api/kind.ts';
import { describeCause, type Timed } from '../../policy/evaluate/expiry.ts';
import { referenceTo, type ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { MessageObject } from '../../notify/message.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Instant } from '../../runtime/duration.ts';
import type { NoticeText } from '../../api/notice.ts';
import { describeTaking } from '../../cache/fates.ts';
import { OVERDUE } from '../../cache/phase.ts';
import type { Store } from '../../cache/store.ts';
import { evaluationOf, View, type Entry } from '../../cache/view.ts';
import type { Taking } from '../../graph/cascade/lineage.ts';
import { takenBy } from '../../graph/cascade/taken.ts';

export function messageObject(kind: Kind, summary: ObjectSummary, deleteAt: Instant, message: string): MessageObject {
  // Thousands can wait for a channel, and a spread would give each its own hidden class.
  return Object.assign(referenceTo(kind, summary), {
    uid: summary.uid,
    resource: resourceName(kind),
    deleteAt,
    message,
  });
}

/** What a `Notice` message says of one object. */
export function noticeObject(
  store: Store,
  view: View,
  entry: Entry,
  { deleteAt, extendUpTo }: NoticeText,
  sooner: Taking | undefined,
): MessageObject | undefined {
  const [{ kind, policy }, { summary }] = [view.scope, entry];
  const expiry = evaluationOf(entry, view)?.expiry;
  if (expiry?.is !== 'timed') return undefined;
  const why = sooner ? describeTaking(sooner, kind, summary) : whyItGoes(policy, expiry, view.has(entry, OVERDUE));
  return Object.assign(messageObject(kind, summary, sooner?.deleteAt ?? deleteAt, why), {
    extendUpTo: extendUpTo < Infinity ? extendUpTo : undefined,
    cascade: takenBy(store.cascades.cascadeOf(view, entry), policy, sooner?.deleteAt ?? deleteAt),
  });
}

/** `its ttl of 7d since completion ends`. */
export function whyItGoes({ spec, unusedKey }: Policy, { cause, markOn }: Timed, isPast: boolean): string {
  const since = spec.since ?? (spec.reclaimVolumes ? 'it became Released' : undefined);
  const verb = isPast ? 'ended' : 'ends';
  if (unusedKey !== undefined && cause === 'ttl') {
    return `it ${isPast ? 'has' : 'will have'} been unused and unchanged for ${spec.ttl ?? ''}`;
  }
  const unused = spec.keepInUse ? `nothing ${isPast ? 'used' : 'uses'} it, and ` : '';
  if (cause !== 'ttl' && cause !== 'maxTtl') return `${unused}the time set by ${describeCause(cause, markOn)} ${verb}`;
  return `${unused}its ${cause} of ${spec[cause] ?? ''}${since ? ` since ${since}` : ''} ${verb}`;
}
