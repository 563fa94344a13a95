import { resourceName, type Kind } from '../../api/kind.ts';

import { markableFor } from '../../graph/cascade/markable.ts';
import { describeUse } from '../../graph/uses/use.ts';
import { dueAt } from '../../policy/evaluate/expiry.ts';
import { referenceTo, type ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { MessageObject } from '../../notify/message.ts';
import type { Instant } from '../../runtime/duration.ts';
import type { NoticeText } from '../../api/notice.ts';
import { describeTaking } from '../../cache/fates.ts';
import type { Store } from '../../cache/store.ts';
import { evaluationOf, View, type Entry } from '../../cache/view.ts';
import type { Taking } from '../../graph/cascade/lineage.ts';
import { takenBy } from '../../graph/cascade/taken.ts';
import { END_OF_TIME, formatTime } from '../../runtime/timestamp.ts';
import { whyItGoes } from './reason.ts';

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
  const own = [whyItGoes(view.scope, expiry), view.users?.missingOf(entry)].filter(Boolean).join('; ');
  const why = sooner ? describeTaking(sooner, kind, summary) : own;
  const cascade = store.cascades.cascadeOf(view, entry);
  return Object.assign(messageObject(kind, summary, sooner?.deleteAt ?? deleteAt, why), {
    extendUpTo: extendUpTo < Infinity ? extendUpTo : undefined,
    cascade: takenBy(cascade, policy, sooner?.deleteAt ?? deleteAt),
    markable: markableFor({ kind, summary }, cascade, store.cascades.searched.get(view)),
  });
}

/** What a `Spared` message says of one object. Nothing if it is on its way out after all. */
export function sparedObject(
  store: Store,
  view: View,
  entry: Entry,
  { deleteAt, soonerAt = deleteAt }: NoticeText,
  now: Instant,
  damage: string | undefined,
): MessageObject | undefined {
  const { objectState } = evaluationOf(entry, view) ?? {};
  if (objectState && objectState.state !== 'kept' && objectState.state !== 'waiting') return undefined;
  const why = objectState ? whyItStays(store, view, entry, now) : 'the policy no longer covers it';
  return messageObject(view.scope.kind, entry.summary, soonerAt, damage ? `${why}. But ${damage}` : why);
}

function whyItStays(store: Store, view: View, entry: Entry, now: Instant): string {
  const [use, expiry] = [view.users?.useOf(entry), evaluationOf(entry, view)?.expiry];
  if (use) return `it is in use again: ${describeUse(use)}`;
  const kept = store.protectionAhead(view, entry, now);
  if (kept) return kept.detail;
  if (expiry && 'detail' in expiry) return expiry.detail;
  const deadline = expiry ? dueAt(entry.summary, expiry) : Infinity;
  if (expiry?.is !== 'timed' || deadline > END_OF_TIME) return 'it no longer has a deadline';
  const extended = expiry.cause === 'maxTtl' ? 'it was extended as far as the policy allows' : 'it was extended';
  const cause = expiry.cause !== 'ttl' ? extended : expiry.deploys ? 'it was deployed again' : 'its time began again';
  return `${cause}, and now stays until ${formatTime(deadline)}`;
}
